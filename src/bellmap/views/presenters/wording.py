"""Numbers and users' labels as every view writes them."""

import math

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.spelling import number as number
from bellmap._util.spelling import visible
from bellmap.model.layout import DIRECTIONS
from bellmap.model.objective import Objective
from bellmap.model.space import Space
from bellmap.results.value_table import ValueTable

LABEL_WIDTH = 40
_FINEST_BOUND = 1e-9
ARROWS = dict(zip(DIRECTIONS.values(), "↑↓←→", strict=True))


def shortened(text: str, width: int) -> str:
    """Return a label, made visible and cut to `width` characters."""
    text = visible(text)
    return text if len(text) <= width else text[: width - 1] + "…"


def upper_bound(bound: float) -> str:
    """Write a bound to two digits, never rounding it down, nor below what anybody needs."""
    return number(
        _FINEST_BOUND if 1.05 * bound < _FINEST_BOUND else float(f"{1.05 * bound:.1e}"), 2
    )


def numbers(values: Floats, digits: int = 4) -> list[str]:
    """Write numbers to be read side by side: to the same decimals, and no more than they need."""
    finite = np.abs(values[np.isfinite(values)])
    size = float(finite.max(initial=0))
    if size and not 1e-3 <= size < 1e9:
        return [number(value, digits - 1).replace("Infinity", "inf") for value in values.tolist()]
    decimals = max(0, digits - 1 - math.floor(math.log10(max(size, 1))))
    if len(finite) > 1 and (spread := float(np.ptp(finite))) > 1e-9 * size:
        # Values that are large but close together need more digits to be told apart.
        decimals = max(decimals, min(1 - math.floor(math.log10(spread)), decimals + 2))
    while decimals and np.array_equal(finite.round(decimals), finite.round(decimals - 1)):
        decimals -= 1
    return [f"{round(value, decimals) + 0.0:,.{decimals}f}" for value in values.tolist()]


def counted(count: int | np.integer, noun: str, verb: str = "") -> str:
    """Return "1 state chooses" or "3 states choose"."""
    return (
        f"1 {noun} {verb and verb + 's'}" if count == 1 else f"{count:,} {noun}s {verb}"
    ).strip()


def percent(share: float) -> str:
    """Write a share to two digits, or more where it would otherwise look like 100%."""
    if share < 0.1:
        return f"{float(f'{100 * share:.2g}'):g}%"
    texts = (f"{share:.{decimals}%}" for decimals in range(5))
    return next((text for text in texts if float(text[:-1]) != 100), "100%")


def sentence(text: str) -> str:
    """Give a clause its capital and its full stop."""
    return f"{text[:1].upper()}{text[1:]}."


def worth(objective: Objective, value: str) -> str:
    """Say what the start is worth, or what it costs."""
    per_step = " a step" * objective.average
    return f"{'costs' if objective.minimize else 'worth'} {value}{per_step} from the start"


def reading_notes(table: ValueTable) -> list[str]:
    """Say how the start was understood, where a user may have meant otherwise."""
    notes, starts = [], table.start[~table.space.terminal]
    if len(starts) > 1 and starts.min() == starts.max() > 0 and not table.objective.average:
        notes.append("the start is any state, with equal chances, so its figure is their mean")
    return notes


def state_names(table: ValueTable, states: Ints) -> list[str]:
    """Name the states at some positions, as shortly as a table needs."""
    width = LABEL_WIDTH + 30 * bool(table.space.variable_names)
    return [shortened(name, width) for name in table.space.state_names(states)]


def plain_names(table: ValueTable, states: Ints) -> list[str]:
    """Name some states for a sentence, without the name of their only variable."""
    if len(table.space.variable_names or ()) != 1:
        return state_names(table, states)
    (variable,) = table.space.variables
    values = [variable.values[code] for code in variable.codes[states].tolist()]
    if not all(isinstance(each, str) and each[:1].isalpha() for each in values):
        return state_names(table, states)
    return [shortened(each, LABEL_WIDTH) for each in values]


def play_of(table: ValueTable, state: int, stage: int = 0, width: int = LABEL_WIDTH) -> str:
    """Name the action of the state at position `state`, or each action with its share."""
    space = table.space
    pair = table.chosen[state] if table.stages is None else table.stages.chosen[stage, state]
    if pair < 0:
        return "-"
    if not table.is_random or (weights := table.weights_at(stage))[pair] == 1:
        return shortened(space.action_name(space.pair_action[pair]), width)
    return mixture(space, state, weights, width=width)


def mixture(
    space: Space, state: int, weights: Floats, most: int = 4, width: int = LABEL_WIDTH
) -> str:
    """Name the likeliest actions of the state at a position, with their shares of `weights`."""
    pairs = np.array(space.pairs_of(state))
    pairs = pairs[np.argsort(-weights[pairs], kind="stable")][: np.count_nonzero(weights[pairs])]
    names = (shortened(space.action_name(each), width) for each in space.pair_action[pairs[:most]])
    shares = map(percent, weights[pairs] / weights[pairs].sum())
    listed = ", ".join(f"{name} {share}" for name, share in zip(names, shares, strict=False))
    return listed + f" and {len(pairs) - most:,} more" * (len(pairs) > most)
