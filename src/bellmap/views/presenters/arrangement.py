"""Which states to draw, and where those without a map go: along a number, or in a chart."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import printed
from bellmap.model.labels import Label, Labels
from bellmap.model.layout import Chart, Mark
from bellmap.results.value_table import ValueTable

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


def chart_for(table: ValueTable, dims: Sequence[int] | None = None) -> Chart | None:
    """Return the space's own chart, or one over two coordinates of states that are tuples.

    Other coordinates get a panel for each of their values if those are few, and are otherwise
    held where most states were visited.
    """
    if table.space.chart and dims is None:
        return table.space.chart
    points = [_coordinates(label) for label in table.space.states]
    width = max(map(len, points))
    placed = [state for state, point in enumerate(points) if len(point) == width]
    if width < 2 or len(placed) < 0.8 * len(points):
        return None
    axes = [sorted({points[state][dim] for state in placed}) for dim in range(width)]
    if dims is None:
        dims = sorted(sorted(range(width), key=lambda dim: -len(axes[dim]))[:2])
    if len(dims) != 2 or len(set(dims)) != 2 or not set(dims) <= set(range(width)):
        raise BellmapError(f"dims must be two different numbers from 0 to {width - 1}")
    rows, columns = axes[dims[0]][::-1], axes[dims[1]]
    if len(rows) * len(columns) > min(_MOST_CELLS, 10 * len(placed)):
        return None

    others = [dim for dim in range(width) if dim not in dims]
    slices: dict[tuple[float, ...], list[int]] = {}
    for state in placed:
        slices.setdefault(tuple(points[state][dim] for dim in others), []).append(state)
    shown = sorted(slices)
    if len(shown) > _MOST_PANELS:
        shown = [max(shown, key=lambda key: (table.visited[slices[key]].sum(), -np.abs(key).sum()))]
    row_of, column_of = ({value: at for at, value in enumerate(axis)} for axis in (rows, columns))
    state_at = np.full((len(shown), len(rows), len(columns)), -1)
    for panel, key in enumerate(shown):
        for state in slices[key]:
            state_at[panel, row_of[points[state][dims[0]]], column_of[points[state][dims[1]]]] = (
                state
            )
    return Chart(
        state_at,
        tuple(
            ", ".join(itertools.starmap("state[{}] = {:g}".format, zip(others, key, strict=True)))
            for key in shown
        ),
        f"state[{dims[0]}]",
        tuple(f"{value:g}" for value in rows),
        f"state[{dims[1]}]",
        tuple(f"{value:g}" for value in columns),
    )


def _number(label: Label) -> float:
    try:
        value = float(label[0] if isinstance(label, tuple) and len(label) == 1 else label)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return value if math.isfinite(value) else math.nan


def _coordinates(label: Label) -> tuple[float, ...]:
    """Read a tuple of numbers, or a table's label such as "2,3"; anything else has none."""
    point = tuple(map(_number, printed(label).strip("()").split(",")))
    return () if any(map(math.isnan, point)) else point
