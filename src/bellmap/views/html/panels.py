"""A chart of states that have several variables, encoded for assets/panels.js.

The page gets every slice of the states as a panel, and shows those in which some variables have the
values that the reader holds them at.
"""

import math
from typing import Any

import numpy as np

from bellmap._util.spelling import escape_controls
from bellmap.model.layout import Chart
from bellmap.model.space import Space
from bellmap.results.value_table import ValueTable
from bellmap.views.html.packing import pack
from bellmap.views.presenters.arrangement import chart_for, value_texts
from bellmap.views.presenters.parts import ChartSlice
from bellmap.views.presenters.shortening import action_symbols, symbol_meanings, whole

# Up to this many states are read more easily in their table than in a chart or on a curve.
FEW_STATES = 12
# A chart is thinned to this many rows and columns, so that its cells can still be clicked.
_MOST_CHART_SIDE = 40


def encode_panels(table: ValueTable, section: ChartSlice) -> dict[str, Any] | None:
    """Encode the states' chart, if one suits them. A large one keeps every few rows and columns."""
    space = table.space
    is_asked_for = section.dims or section.at
    if space.layout or (len(table.V) <= FEW_STATES and not is_asked_for):
        return None
    first_shown = chart_for(table, section)
    if first_shown is None:
        return None
    chart = first_shown
    is_only_chart = len(space.variables) <= 2 or first_shown is space.chart
    if not is_only_chart:
        chart = chart_for(table, section, every_slice=True) or first_shown

    _, n_rows, n_columns = chart.state_at.shape
    row_stride = math.ceil(n_rows / _MOST_CHART_SIDE)
    column_stride = math.ceil(n_columns / _MOST_CHART_SIDE)
    amounts = space.action_amounts
    return {
        "titles": chart.titles,
        "rowName": _thinned_axis_name(chart.row_name, row_stride),
        "rows": chart.rows[::row_stride],
        "columnName": _thinned_axis_name(chart.column_name, column_stride),
        "columns": chart.columns[::column_stride],
        "stateAt": pack(chart.state_at[:, ::row_stride, ::column_stride], "i4"),
        "held": [] if chart is first_shown else _held_variables(space, chart, first_shown),
        "symbols": action_symbols(space, chart),
        "meanings": [f"{symbol} {name}" for symbol, name in symbol_meanings(space, chart).items()],
        "fences": [f"{row},{column}" for row, column in chart.fences],
        "amounts": pack(amounts[0], "f8") if amounts else None,
    }


def _held_variables(space: Space, chart: Chart, first_shown: Chart) -> list[dict[str, Any]]:
    """Encode the variables that differ between the chart's panels, but not in those first shown."""
    has_state = chart.state_at >= 0
    a_state_by_panel = chart.state_at.max(axis=(1, 2))
    shown_states = first_shown.state_at[first_shown.state_at >= 0]
    held = []
    for variable in space.variables:
        codes = variable.codes[a_state_by_panel]
        differs_within_panel = (variable.codes[chart.state_at] != codes[:, None, None]) & has_state
        shown_codes = np.unique(variable.codes[shown_states])
        if differs_within_panel.any() or len(shown_codes) != 1 or (codes == shown_codes).all():
            continue
        held.append(
            {
                "name": escape_controls(variable.name),
                "values": list(map(whole, value_texts(variable))),
                "codes": pack(codes, "i4"),
                "first": int(shown_codes[0]),
            }
        )
    return held


def _thinned_axis_name(name: str, stride: int) -> str:
    return f"{name} (one in {stride} shown)" if stride > 1 else name
