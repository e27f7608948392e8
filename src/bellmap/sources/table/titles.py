"""What the title of a sheet or a file says: which action it is about, and if it holds rewards."""

import re

from bellmap.parsing.headers import recognised_roles
from bellmap.parsing.sheets import Sheet
from bellmap.sources.table.roles import AMOUNT_ROLES

# A word that says only that a sheet is a transition matrix.
_MATRIX_WORD = r"transitions?|probabilit(?:y|ies)|probs?|matrix|action"
# An action amid such words: repair in "P_repair", "T(repair)" or "Action repair - matrix".
_MATRIX_TITLE = re.compile(
    rf"""
    (?: (?: {_MATRIX_WORD} | [pt](?=[_(\[]) ) [\W_]+ )*   # Such words, or P or T as a prefix.
    (?P<action> .+? ) [)\]]?
    (?: [\W_]+ (?: {_MATRIX_WORD} ) )*
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A word for an amount, anywhere in a title: "Costs - repair" or "repair_profit".
_AMOUNT_WORD = re.compile(r"(?i)(?:reward|cost|payoff|profit|revenue|income|expense)s?")
# R or C, alone or as a prefix: the start of "R", "R_repair" or "C(repair)", but not of "Run".
_AMOUNT_LETTER = re.compile(r"(?i)[rc](?=$|[_(\[])")


def action_in_title(sheet: Sheet) -> str:
    """Return the action that a sheet's title names: repair for "P_repair" or "repair matrix"."""
    title = (sheet.title or "").strip()
    match = _MATRIX_TITLE.fullmatch(title)
    # The closing bracket of "order(2)" belongs to the action.
    if match and match["action"].count("(") == match["action"].count(")"):
        return match["action"]
    return title


def split_reward_title(title: str) -> tuple[str | None, str]:
    """Return the name of the amount that a title speaks of, or None, and the rest of the title.

    >>> split_reward_title("Costs - repair"), split_reward_title("R_run")
    (('cost', 'repair'), ('reward', 'run'))
    """
    match = _AMOUNT_WORD.search(title) or _AMOUNT_LETTER.match(title)
    if match is None:
        return None, title
    rest = f"{title[: match.start()]} {title[match.end() :]}".strip(" _-:()[]")
    roles = recognised_roles([match[0]], AMOUNT_ROLES)
    name = roles.pop() if roles else match[0].casefold()
    return name, rest


def is_titled_as_rewards(sheet: Sheet) -> bool:
    """Whether a sheet's title speaks of amounts. A lone R does not, since it may be an action."""
    title = sheet.title or ""
    amount_name, _ = split_reward_title(title)
    return amount_name is not None and len(title) > 1
