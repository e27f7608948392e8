"""Naming the amounts in a matrix of rewards, which has no heading for them.

The name matters because `model.direction` tells from it whether more is better, and asks the user
if it cannot. So where the texts about a matrix disagree, the name must be one that leaves it open.
"""

from collections.abc import Sequence

from bellmap.model.direction import COST, direction_of_title, may_name_amounts
from bellmap.parsing.headers import recognised_roles
from bellmap.parsing.names import cell_text, plain_name, words_of
from bellmap.parsing.periods import split_period
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.matrices import LocatedMatrix
from bellmap.sources.table.roles import LABEL_ROLES
from bellmap.sources.table.titles import split_reward_title

_AXIS_WORDS = frozenset(
    ["state", "states", "action", "actions", "from", "condition", "status", "unnamed", "index"]
)


def name_of_amounts(matrix: LocatedMatrix, title: str | None, options: ColumnOptions) -> str:
    """Return what a matrix holds, by its corner cell, or else its title and the lines above it."""
    if options.is_timed and split_period(matrix.corner).period is not None:
        return matrix.corner
    texts = [title] if title else []
    for _, cells in matrix.table.sheet.rows_above_header(matrix.table.skip):
        texts.extend(filter(None, map(cell_text, cells)))

    # A text that `reward` or `totals` names is kept as it is. A lone word such as "Cost" is left
    # to the rules below, which compare it with the other texts.
    for text in [matrix.corner, *texts]:
        amount_name, _ = split_reward_title(text)
        is_lone_amount_word = amount_name == plain_name(text)
        if len(text) > 1 and options.mentions(text) and not is_lone_amount_word:
            return text

    if not names_only_the_axes(matrix.corner, options):
        if direction_of_title(matrix.corner) is None:
            return matrix.corner
        texts = [matrix.corner]
    about_amounts = [text for text in texts if direction_of_title(text) or may_name_amounts(text)]
    if not about_amounts:
        return title or "reward"
    return _common_name(about_amounts)


def _common_name(texts: Sequence[str]) -> str:
    """Return a name that settles the direction only if all the `texts` settle it the same way."""
    for text in texts:
        if direction_of_title(text) is None:
            return text
    directions = set(map(direction_of_title, texts))
    if len(directions) > 1:
        return " or ".join(texts)
    amount_name, _ = split_reward_title(texts[0])
    if amount_name is not None:
        return amount_name
    return "cost" if COST in directions else "reward"


def names_only_the_axes(corner: str, options: ColumnOptions) -> bool:
    """Whether a corner cell says no more than what the rows and the columns are."""
    if may_name_amounts(corner):
        return False
    words = set(words_of(corner))
    if not words or recognised_roles([corner], LABEL_ROLES):
        return True
    state_headings = options.role_headings.get("state", ())
    state_words = {word for heading in state_headings for word in words_of(heading)}
    return bool(words & (_AXIS_WORDS | state_words))
