"""Numbers, phrases and users' labels, as every view writes them."""

import math
from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.spelling import number as number
from bellmap.model.layout import DIRECTIONS
from bellmap.model.objective import Objective, format_gamma
from bellmap.model.space import Space
from bellmap.results.staged_table import absent_states, drawn_stages
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.shortening import short_action_name, shortened_apart
from bellmap.views.presenters.shortening import shortened as shortened

ARROWS = dict(zip(DIRECTIONS.values(), "↑↓←→", strict=True))

# Every view calls a policy by where it came from.
ADVISED = "the advised policy"
GIVEN = "the given policy"
LEARNED = "the learned policy"

# A label is cut to this many characters, so that a few columns of labels fit on one line.
LABEL_WIDTH = 40
# A random choice is told by this many of its likeliest actions.
_MOST_ACTIONS_NAMED = 4
# A state's name needs more room if it also spells out the names of its variables.
_NAMED_VARIABLES_WIDTH = 70
# In a larger model, a name that is cut is told only from those that are shown with it.
_MOST_STATES_COMPARED = 5000

# A smaller error bound is written as this one, since nobody needs to know of a finer one.
_FINEST_BOUND = 1e-9
# Rounding to two digits takes off less than 5%, so a bound that is raised by 5% stays a bound.
_ROUNDING_ALLOWANCE = 1.05

# Outside these sizes, a column of numbers with fixed decimals would be mostly zeros or too wide.
_SMALLEST_FIXED_POINT = 1e-3
_LARGEST_FIXED_POINT = 1e9
# Numbers that differ by less than this share of their size are taken to differ by rounding alone.
_ROUNDING_SPREAD = 1e-9
# Close numbers get up to this many more decimals. More would make the column hard to read.
_MOST_EXTRA_DECIMALS = 2
# A share that rounds to 100% even with this many decimals is written as 100%.
_MOST_PERCENT_DECIMALS = 4
# A ratio of this size or more is not written in percent, since 1,000% is hard to picture.
LARGEST_RATIO_IN_PERCENT = 10


def upper_bound(bound: float) -> str:
    """Write an error bound to two digits, without ever rounding it down."""
    raised = _ROUNDING_ALLOWANCE * bound
    if raised < _FINEST_BOUND:
        return number(_FINEST_BOUND, 2)
    return number(float(f"{raised:.1e}"), 2)


def rounded(value: float, decimals: int) -> float:
    """Round a number. Adding 0.0 turns -0.0 into 0.0, which is written without a sign."""
    return round(value, decimals) + 0.0


def aligned_numbers(values: Floats, digits: int = 4) -> list[str]:
    """Write numbers that are read side by side, all to the same decimals.

    The largest gets about `digits` significant digits, less any zeros that all would end in.
    """
    sizes = np.abs(values[np.isfinite(values)])
    largest = float(sizes.max(initial=0))
    if largest and not _SMALLEST_FIXED_POINT <= largest < _LARGEST_FIXED_POINT:
        return [number(value, digits - 1).replace("Infinity", "inf") for value in values.tolist()]
    decimals = _shared_decimals(sizes, largest, digits)
    # This is `rounded`, written out because a column can be long.
    return [f"{round(value, decimals) + 0.0:,.{decimals}f}" for value in values.tolist()]


def _shared_decimals(sizes: Floats, largest: float, digits: int) -> int:
    """Return how many decimals to write numbers of these finite sizes to."""
    whole_digits = 1 + math.floor(math.log10(max(largest, 1)))
    decimals = max(0, digits - whole_digits)

    # Values that are large but close together need more digits to be told apart.
    spread = float(np.ptp(sizes)) if len(sizes) > 1 else 0.0
    if spread > _ROUNDING_SPREAD * largest:
        decimals_of_spread = 1 - math.floor(math.log10(spread))
        decimals = max(decimals, min(decimals_of_spread, decimals + _MOST_EXTRA_DECIMALS))

    while decimals and np.array_equal(sizes.round(decimals), sizes.round(decimals - 1)):
        decimals -= 1
    return decimals


def percent(share: float) -> str:
    """Write a share to two digits, or to more where it would otherwise look like 100%."""
    if share < 0.1:
        two_digits = float(f"{100 * share:.2g}")
        return f"{two_digits:g}%"
    for decimals in range(_MOST_PERCENT_DECIMALS + 1):
        text = f"{share:.{decimals}%}"
        if float(text.removesuffix("%")) != 100:
            return text
    return "100%"


def largest_first(shares: Floats) -> Ints:
    """Return the positions of the shares that are not 0, in the order in which views list them."""
    order = np.argsort(-shares, kind="stable")
    return order[: np.count_nonzero(shares)]


def counted(count: int | np.integer, noun: str, verb: str = "") -> str:
    """Write a count with its noun, and perhaps a verb: "1 state chooses" or "3 states choose"."""
    if count == 1:
        return f"1 {noun} {verb}s" if verb else f"1 {noun}"
    return f"{count:,} {noun}s {verb}" if verb else f"{count:,} {noun}s"


def and_more(n_left_out: int) -> str:
    """Return "and 3 more" for the end of a list, or "" if nothing was left out of it."""
    return f"and {n_left_out:,} more" if n_left_out > 0 else ""


def joined(names: Sequence[str], word: str = "and") -> str:
    """Write one or more names as "a, b and c"."""
    if len(names) == 1:
        return names[0]
    return f"{', '.join(names[:-1])} {word} {names[-1]}"


def capitalised(text: str) -> str:
    """Give a text a capital, and leave its other letters as they are."""
    return f"{text[:1].upper()}{text[1:]}"


def sentence(text: str) -> str:
    """Give a clause its capital and its full stop."""
    return f"{capitalised(text)}."


def sentences(*clauses: str | None) -> str:
    """Join the clauses that are not empty as sentences, less the first capital and the last stop.

    No clause may begin with a user's label, since its letter case would change.
    """
    kept = [clause for clause in clauses if clause]
    return ". ".join([*kept[:1], *map(capitalised, kept[1:])])


def subject_after(clause: str | None, policy: str) -> str:
    """Return "it" if the clause before has just named the policy, and else the policy's name."""
    return "it" if clause and clause.endswith(policy) else policy


def per_period(objective: Objective) -> str:
    """Return what follows a gain: "a step", or "per unit of time" if steps take time."""
    return f"per {objective.period}" if objective.timed else "a step"


def worth_verb(objective: Objective) -> str:
    """Return "is worth", or for costs, "costs"."""
    return "costs" if objective.minimize else "is worth"


def is_worth_phrase(objective: Objective, value: str) -> str:
    """Return "is worth 5 from the start" or "costs 5 from the start", to follow a subject."""
    return f"{worth_verb(objective)} {from_the_start(objective, value)}"


def from_the_start(objective: Objective, value: str) -> str:
    """Return "5 from the start", or for a gain, "5 a step from the start"."""
    if objective.average:
        return f"{value} {per_period(objective)} from the start"
    return f"{value} from the start"


def period_phrase(objective: Objective) -> str:
    """Say over what period a value is earned, as in "summed over 12 steps"."""
    if objective.average:
        return "on average in the long run"
    if objective.gamma == 0 or objective.horizon == 1:
        return "in one step"
    if objective.horizon is not None:
        span = f"{objective.horizon:,} steps"
    elif objective.gamma == 1:
        span = "a whole episode"
    else:
        span = "all future time" if objective.timed else "all future steps"
    if objective.gamma == 1:
        return f"summed over {span}"
    return f"summed over {span} and discounted at gamma {format_gamma(objective.gamma)}"


def worth_clause(subject: str, objective: Objective, value: str) -> str:
    """Say what a policy is worth, and over what period."""
    return f"{subject} {is_worth_phrase(objective, value)}, {period_phrase(objective)}"


def values_noun(table: ValueTable) -> str:
    """Say what a table's V holds: values, costs or the bias."""
    noun = "bias" if table.gain is not None else f"{table.objective.value_noun}s"
    if table.objective.horizon is not None:
        noun += f" {stage_phrase(table)}"
    return noun


def stage_phrase(table: ValueTable) -> str:
    """Say which stage of a horizon a drawing of the table shows."""
    if drawn_stages(table) is not None:
        return "at the earliest stage visited"
    return "at the first stage"


def start_notes(table: ValueTable) -> list[str]:
    """Say so if the start is any state, since a user who gave none may have meant otherwise."""
    chances = table.start[~table.space.terminal & ~absent_states(table)]
    is_uniform = len(chances) > 1 and chances.min() == chances.max() > 0
    if is_uniform and not table.objective.average:
        return ["the start is any state, with equal chances, so its figure is their mean"]
    return []


def state_names(table: ValueTable, states: Ints) -> list[str]:
    """Name the states at some positions, shortly enough for a table."""
    width = _NAMED_VARIABLES_WIDTH if table.space.variable_names else LABEL_WIDTH
    return short_state_names(table.space, states, width)


def short_state_names(space: Space, states: Ints, width: int) -> list[str]:
    """Name the states at some positions in about `width` characters, each unlike the others."""
    names = space.state_names(states)
    n_states = len(space.states)
    if n_states <= _MOST_STATES_COMPARED and any(len(name) > width for name in names):
        all_names = shortened_apart(space.state_names(np.arange(n_states)), width)
        return [all_names[state] for state in states.tolist()]
    return shortened_apart(names, width)


def state_names_in_prose(table: ValueTable, states: Ints) -> list[str]:
    """Name some states for a sentence. If their only variable holds words, its name is left out."""
    if len(table.space.variable_names or ()) == 1:
        (variable,) = table.space.variables
        values = [variable.values[code] for code in variable.codes[states].tolist()]
        if all(isinstance(value, str) and value[:1].isalpha() for value in values):
            return shortened_apart(values, LABEL_WIDTH)
    return state_names(table, states)


def place_in_prose(name: str) -> str:
    """Return a state's name to follow the word "in", as in "quiet" or "state 3"."""
    return name if name[:1].isalpha() else f"state {name}"


def places_in_prose(table: ValueTable, states: Ints) -> list[str]:
    """Name the states at some positions, to follow the word "in"."""
    return list(map(place_in_prose, state_names_in_prose(table, states)))


def play_in_prose(table: ValueTable, state: int, stage: int = 0) -> str:
    """Name a state's action for a sentence, or say that it is drawn at random, with the chances."""
    space = table.space
    pairs = np.array(space.pairs_of(state))
    chances = table.weights_at(stage)[pairs]
    played = largest_first(chances)
    names = []
    for pair in pairs[played[:_MOST_ACTIONS_NAMED]].tolist():
        name = short_action_name(space, space.pair_action[pair], LABEL_WIDTH)
        names.append(name if name[:1].isalpha() else f"action {name}")
    if len(played) == 1:
        return names[0]
    shares = [
        f"{name} {percent(chance)}" for name, chance in zip(names, chances[played], strict=False)
    ]
    if len(played) > len(names):
        shares.append(and_more(len(played) - len(names)))
    return f"at random ({', '.join(shares)})"


def describe_play(
    table: ValueTable, state: int, stage: int | None = None, width: int = LABEL_WIDTH
) -> str:
    """Name what the policy plays in the state at the position `state`.

    That is one action, or several with their shares, or "-" in a terminal state. Each action's
    name is cut to `width` characters. Without a `stage`, it is the one that the table is drawn at.
    """
    space = table.space
    chosen = table.chosen
    if stage is not None and table.stages is not None:
        chosen = table.stages.chosen[stage]
    pair = chosen[state]
    if pair < 0:
        return "-"
    if table.is_random:
        weights = table.weights_at(stage or 0)
        if weights[pair] != 1:
            return action_mixture(space, state, weights, width=width)
    return short_action_name(space, space.pair_action[pair], width)


def action_mixture(
    space: Space,
    state: int,
    weights: Floats,
    most_named: int = _MOST_ACTIONS_NAMED,
    width: int = LABEL_WIDTH,
) -> str:
    """Name a state's likeliest actions with their shares, as in "run 70%, repair 30%".

    `weights` has a probability or a count for each pair of the space.
    """
    pairs = np.array(space.pairs_of(state))
    pairs = pairs[largest_first(weights[pairs])]
    shares = weights[pairs] / weights[pairs].sum()

    entries = []
    for pair, share in zip(pairs[:most_named], shares[:most_named], strict=True):
        name = short_action_name(space, space.pair_action[pair], width)
        entries.append(f"{name} {percent(share)}")
    text = ", ".join(entries)
    if len(pairs) > most_named:
        text += " " + and_more(len(pairs) - most_named)
    return text
