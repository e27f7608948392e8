"""Which states to draw, and where those without a map go: along a number line, or in a chart.

A chart sets the states out by two of their variables, one down and one across. Each combination
of values of the other variables is a slice of the states, and is drawn as one panel.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import escape_controls, in_prose
from bellmap.model.labels import Label, Labels
from bellmap.model.layout import Chart, Mark
from bellmap.model.variables import Variable
from bellmap.results.staged_table import absent_states
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import ChartSlice, Dims
from bellmap.views.presenters.shortening import shortened_apart

# A number line may leave out one label in this many, since endings often have words for names.
_LABELS_PER_NON_NUMBER = 5
# A chart leaves out the states that lack the variables, so it must hold a clear majority.
_LEAST_CHARTED_SHARE = 0.6
# More panels than this would each be too small to read, so then only one is drawn.
_MOST_PANELS = 4
# These limit a panel's memory, and keep it from being almost all blank.
_MOST_CELLS = 4_000_000
_MOST_CELLS_PER_STATE = 10
# A page that can switch its slice holds a title for each, so their number is limited too.
_MOST_SLICES = 20_000
# A variable's value labels a row or a column, so it gets less room than other labels.
_VALUE_WIDTH = 20


def coloured_states(table: ValueTable) -> Flags:
    """Flag the states whose value is worth a colour: acted in, and not a goal or a hole."""
    is_coloured = table.visited & ~table.space.terminal & ~absent_states(table)
    layout = table.space.layout
    if layout is not None:
        rows, columns = layout.cell_of.T
        is_coloured &= layout.marks[rows, columns] == Mark.FREE
    return is_coloured


def as_numbers(labels: Labels) -> Floats | None:
    """Return the labels as numbers, with NaN for any others, or None if those are too many."""
    values = np.array([_number_or_nan(label) for label in labels])
    if np.isnan(values).sum() > len(values) // _LABELS_PER_NON_NUMBER:
        return None
    return values


def _number_or_nan(label: Label) -> float:
    if isinstance(label, tuple) and len(label) == 1:
        label = label[0]
    try:
        value = float(label)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return value if math.isfinite(value) else math.nan


def chart_for(
    table: ValueTable,
    section: ChartSlice = ChartSlice(),  # noqa: B008
    every_slice: bool = False,
) -> Chart | None:
    """Return the space's own chart, or one over two of its variables, or None if neither suits.

    The other variables are held where `section` says. Any that remain get a panel for each of
    their values if those are few, and are otherwise held where most states were visited. With
    `every_slice`, the same chart has a panel for each slice, or is None if that is too large.

    Raises:
        BellmapError: If `section` names a variable or a value that the states lack, or does not
            leave two variables to draw.
    """
    space = table.space
    default_chart = space.chart if section.dims is None else None
    if default_chart and not section.at:
        return default_chart

    variables = space.variables
    # A state that lacks a variable has the code -1 for it.
    is_charted = np.min([variable.codes for variable in variables], axis=0) >= 0
    fixed_codes = _fixed_codes(variables, section.at or {})
    if len(variables) < 2 or is_charted.mean() < _LEAST_CHARTED_SHARE:
        return None
    is_held = is_charted & held_states(table, section)

    if default_chart:
        narrowed_chart = _panels_within(default_chart, is_held)
        if narrowed_chart:
            return default_chart if every_slice else narrowed_chart

    dims = _drawn_dims(variables, section.dims, fixed_codes)
    are_two_free_variables = len(dims) == 2 and dims[0] != dims[1] and not fixed_codes.keys() & dims
    if not are_two_free_variables or not is_held.any():
        raise BellmapError(
            "dims must be two different variables, with some states where at holds the others"
        )
    down = variables[dims[0]]
    across = variables[dims[1]]
    n_cells = len(down.values) * len(across.values)
    if n_cells > min(_MOST_CELLS, _MOST_CELLS_PER_STATE * len(is_charted)):
        return None
    others = [variable for dim, variable in enumerate(variables) if dim not in dims]
    states = np.flatnonzero(is_charted if every_slice else is_held)
    return _build_chart(table, states, down, across, others, every_slice)


def held_states(table: ValueTable, section: ChartSlice) -> Flags:
    """Flag the states whose variables have the values at which `section` holds them."""
    variables = table.space.variables
    is_held = np.ones(len(table.V), bool)
    for dim, code in _fixed_codes(variables, section.at or {}).items():
        is_held &= variables[dim].codes == code
    return is_held


def _fixed_codes(
    variables: Sequence[Variable], values: Mapping[int | str, Label]
) -> dict[int, int]:
    """Return, by the position of each variable that is held at a value, the code of that value."""
    codes = {}
    for key, value in values.items():
        dim = locate_variable(variables, key)
        codes[dim] = _locate_value(variables[dim], value)
    return codes


def _drawn_dims(
    variables: Sequence[Variable], requested: Dims, fixed_codes: Mapping[int, int]
) -> list[int]:
    """Return the positions of the requested variables, or of the two free ones with most values."""
    if requested:
        return [locate_variable(variables, key) for key in requested]
    free_dims = [dim for dim in range(len(variables)) if dim not in fixed_codes]
    free_dims.sort(key=lambda dim: -len(variables[dim].values))
    return sorted(free_dims[:2])


def _build_chart(
    table: ValueTable,
    states: Ints,
    down: Variable,
    across: Variable,
    others: Sequence[Variable],
    every_slice: bool,
) -> Chart | None:
    """Set `states` out by two variables, in panels by the values of the `others`."""
    # A first row of zeros leaves one slice even if there are no other variables.
    codes = np.array([np.zeros(len(states), np.int64), *(other.codes[states] for other in others)])
    slice_codes, slice_of_state = np.unique(codes, axis=1, return_inverse=True)
    n_slices = slice_codes.shape[1]
    slice_codes = slice_codes[1:]

    drawn_slices = list(range(n_slices))
    if every_slice:
        n_cells = n_slices * len(down.values) * len(across.values)
        if n_slices > _MOST_SLICES or n_cells > _MOST_CELLS:
            return None
    elif n_slices > _MOST_PANELS:
        n_visited = np.bincount(slice_of_state, table.visited[states])
        drawn_slices = [_most_visited_slice(n_visited, others, slice_codes)]

    panel_of_slice = np.full(n_slices, -1)
    panel_of_slice[drawn_slices] = np.arange(len(drawn_slices))
    panel_of_state = panel_of_slice[slice_of_state]
    # They are reversed so that, of two states in one cell, the first is written last.
    drawn = np.flatnonzero(panel_of_state >= 0)[::-1]
    n_rows = len(down.values)
    # The first value of `down` goes in the bottom row.
    rows = n_rows - 1 - down.codes[states[drawn]]
    state_at = np.full((len(drawn_slices), n_rows, len(across.values)), -1)
    state_at[panel_of_state[drawn], rows, across.codes[states[drawn]]] = states[drawn]

    settings = [[f"{other.name} = {text}" for text in value_texts(other)] for other in others]
    titles = [
        ", ".join(texts[code] for texts, code in zip(settings, panel_codes, strict=True))
        for panel_codes in slice_codes.T[drawn_slices].tolist()
    ]
    return Chart(
        state_at=state_at,
        titles=tuple(titles),
        row_name=escape_controls(down.name),
        rows=tuple(value_texts(down))[::-1],
        column_name=escape_controls(across.name),
        columns=tuple(value_texts(across)),
    )


def _most_visited_slice(n_visited: Floats | Ints, others: Sequence[Variable], codes: Ints) -> int:
    """Return the slice with the most visited states, and among equals, the one nearest to 0.

    `codes` has a row for each of the `others`, and a column for each slice.
    """
    distance_from_zero = np.zeros(len(n_visited))
    for variable, variable_codes in zip(others, codes, strict=True):
        if variable.amounts is not None:
            distance_from_zero += np.abs(variable.amounts[variable_codes])
    return int(np.lexsort((distance_from_zero, -n_visited))[0])


def _panels_within(chart: Chart, is_charted: Flags) -> Chart | None:
    """Return a chart of those panels that hold only flagged states, if there are any."""
    is_blank = chart.state_at < 0
    is_allowed = is_charted[chart.state_at] | is_blank
    panels = np.flatnonzero(is_allowed.all(axis=(1, 2)))
    if len(panels) == 0:
        return None
    titles = tuple(chart.titles[panel] for panel in panels)
    return dataclasses.replace(chart, state_at=chart.state_at[panels], titles=titles)


def locate_variable(variables: Sequence[Variable], key: int | str) -> int:
    """Return the position of the variable that a user gave by its position or its name."""
    names = [variable.name for variable in variables]
    if isinstance(key, int | np.integer) and 0 <= key < len(names):
        return int(key)
    position = Labels(names).match(key)
    if position is None:
        raise BellmapError(f"the states have no variable {key!r}; they have {', '.join(names)}")
    return position


def _locate_value(variable: Variable, value: Label) -> int:
    """Return the code of a variable's value, which is its position in `variable.values`."""
    code = Labels(variable.values).match(value)
    if code is not None:
        return code
    amounts = variable.amounts
    if amounts is not None and isinstance(value, int | float) and (amounts % 1).any():
        # Values with fractions are centres of bins, which nobody knows exactly: take the nearest.
        return int(np.abs(amounts - value).argmin())
    raise BellmapError(f"{variable.name} is never {value!r}; it takes {Labels(variable.values)!r}")


def value_texts(variable: Variable) -> list[str]:
    """Write each value of a variable shortly enough to label a row or a column."""
    texts = [
        f"{value:g}" if isinstance(value, float) else in_prose(value) for value in variable.values
    ]
    return shortened_apart(texts, _VALUE_WIDTH)
