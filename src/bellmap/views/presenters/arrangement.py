"""Which states to draw, and where those without a map go: along a number, or in a chart."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose, visible
from bellmap.model.labels import Label, Labels
from bellmap.model.layout import Chart, Mark
from bellmap.model.variables import Variable
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import Section
from bellmap.views.presenters.wording import shortened

_MOST_PANELS = 4
_MOST_CELLS = 4_000_000


def coloured_states(table: ValueTable) -> Flags:
    """Flag the states whose value is worth a colour: acted in, and not a goal or a hole."""
    layout = table.space.layout
    free = True if layout is None else layout.marks[tuple(layout.cell_of.T)] == Mark.FREE
    return table.visited & ~table.space.terminal & free


def as_numbers(labels: Labels) -> Floats | None:
    """Return the labels as numbers, if that is what all but a few endings are; those are NaN."""
    found = np.array([_number(label) for label in labels])
    return found if np.isnan(found).sum() <= len(found) // 5 else None


def chart_for(table: ValueTable, section: Section = Section()) -> Chart | None:  # noqa: B008
    """Return the space's own chart, or one over two of its variables.

    Any others get a panel for each of their values if those are few. Otherwise they are held where
    `section` says, or where most states were visited.
    """
    space = table.space
    if space.chart and section.dims is None and not section.at:
        return space.chart
    variables = space.variables
    placed = np.min([each.codes for each in variables], axis=0) >= 0
    held = {
        (dim := _position(variables, key)): _code(variables[dim], value)
        for key, value in (section.at or {}).items()
    }
    if len(variables) < 2 or placed.mean() < 0.6:
        return None
    for dim, code in held.items():
        placed &= variables[dim].codes == code
    if space.chart and section.dims is None and (own := _panels_within(space.chart, placed)):
        return own
    free = [dim for dim in range(len(variables)) if dim not in held]
    dims = sorted(sorted(free, key=lambda dim: -len(variables[dim].values))[:2])
    dims = [_position(variables, each) for each in section.dims or dims]
    if len(dims) != 2 or len(set(dims)) != 2 or held.keys() & dims or not placed.any():
        raise BellmapError(
            "dims must be two different variables, with some states where at holds the others"
        )
    down, across = variables[dims[0]], variables[dims[1]]
    shape = len(down.values), len(across.values)
    if math.prod(shape) > min(_MOST_CELLS, 10 * len(placed)):
        return None

    others = [each for dim, each in enumerate(variables) if dim not in dims]
    states = np.flatnonzero(placed)
    codes = np.array([np.zeros(len(states), np.int64), *(each.codes[states] for each in others)])
    slices, slice_of = np.unique(codes, axis=1, return_inverse=True)
    shown = np.arange(slices.shape[1])
    if len(shown) > _MOST_PANELS:
        sizes = sum(
            np.abs(each.amounts[row])
            for each, row in zip(others, slices[1:], strict=True)
            if each.amounts is not None
        )
        shown = np.lexsort((shown * 0 + sizes, -np.bincount(slice_of, table.visited[states])))[:1]
    state_at = np.full((len(shown), *shape), -1)
    for panel, key in enumerate(shown):
        own = states[slice_of == key][::-1]
        state_at[panel, shape[0] - 1 - down.codes[own], across.codes[own]] = own
    titles = tuple(
        ", ".join(
            f"{each.name} = {_text(each.values[code])}"
            for each, code in zip(others, key, strict=True)
        )
        for key in slices[1:, shown].T.tolist()
    )
    rows, columns = tuple(map(_text, down.values))[::-1], tuple(map(_text, across.values))
    return Chart(state_at, titles, visible(down.name), rows, visible(across.name), columns)


def _panels_within(chart: Chart, placed: Flags) -> Chart | None:
    """Return those of a chart's panels that hold only `placed` states, if there are any."""
    kept = np.flatnonzero((placed[chart.state_at] | (chart.state_at < 0)).all(axis=(1, 2)))
    titles = tuple(chart.titles[panel] for panel in kept)
    return (
        dataclasses.replace(chart, state_at=chart.state_at[kept], titles=titles) if titles else None
    )


def _position(variables: Sequence[Variable], key: int | str) -> int:
    names = [each.name for each in variables]
    if isinstance(key, int | np.integer) and 0 <= key < len(names):
        return int(key)
    if (found := Labels(names).match(key)) is None:
        raise BellmapError(f"the states have no variable {key!r}; they have {', '.join(names)}")
    return found


def _code(variable: Variable, value: Label) -> int:
    amounts, found = variable.amounts, Labels(variable.values).match(value)
    if (
        found is None
        and amounts is not None
        and isinstance(value, int | float)
        and (amounts % 1).any()
    ):
        # Nobody knows the exact centre of a bin.
        return int(np.abs(amounts - value).argmin())
    if found is None:
        raise BellmapError(
            f"{variable.name} is never {value!r}; it takes {Labels(variable.values)!r}"
        )
    return found


def _text(value: Label) -> str:
    return f"{value:g}" if isinstance(value, float) else shortened(in_prose(value), 20)


def _number(label: Label) -> float:
    try:
        value = float(label[0] if isinstance(label, tuple) and len(label) == 1 else label)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return value if math.isfinite(value) else math.nan
