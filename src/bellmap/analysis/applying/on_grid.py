"""Finds the states around each unit, where a variable is continuous and may have any value."""

import numpy as np
import pandas

from bellmap._util.arrays import Floats, Ints
from bellmap.analysis.applying.matching import (
    StateColumns,
    codes_of_rows,
    distinct_texts,
    explain_unknown,
)
from bellmap.analysis.applying.reasons import Reasons
from bellmap.model.points import Corners, Points, Split, corners_of, stride_of
from bellmap.model.product import Product
from bellmap.parsing.names import cell_text
from bellmap.parsing.numbers import lone_number
from bellmap.results.between_points import deciding_states
from bellmap.results.scope import Scope
from bellmap.results.value_table import ValueTable


def corners_of_rows(
    scope: Scope, frame: pandas.DataFrame, columns: StateColumns, reasons: Reasons
) -> Corners:
    """Return the states around each row. Where there are none, give any and add a reason."""
    states = scope.states
    assert isinstance(states, Product)
    positions = columns.positions
    if not columns.are_variables:
        frame = _parts_of_labels(scope, frame, positions[0], reasons)
        positions = list(range(len(states.axes)))

    lowest_state = np.zeros(len(frame), np.int64)
    splits = []
    for variable, (axis, position) in enumerate(zip(states.axes, positions, strict=True)):
        name = cell_text(frame.columns[position])
        if isinstance(axis, Points):
            numbers = _numbers_of_rows(frame, position, reasons)
            codes, upper_weight, is_outside = axis.bracket(axis.as_printed(numbers))
            if is_outside is not None:
                reasons.add(is_outside, f"its {name} is outside the range {axis.range_text()}")
            splits.append(Split(stride_of(states, variable), upper_weight))
        else:
            column = distinct_texts(frame, position)
            codes = codes_of_rows(scope, scope.space.variables[variable], name, column, reasons)
        lowest_state = lowest_state * len(axis) + np.maximum(codes, 0)
    return corners_of(lowest_state, splits)


def _parts_of_labels(
    scope: Scope, frame: pandas.DataFrame, position: int, reasons: Reasons
) -> pandas.DataFrame:
    """Split a column of whole states, such as "0.25,high", into a column for each variable."""
    names = [variable.name for variable in scope.space.variables]
    texts, text_of_row = distinct_texts(frame, position)
    parts = [_parts_of(text, len(names)) for text in texts]
    is_unknown = np.array([len(each) != len(names) for each in parts], bool)
    explain_unknown(reasons, frame.columns[position], texts, text_of_row, is_unknown)
    rows = [each if len(each) == len(names) else [""] * len(names) for each in parts]
    return pandas.DataFrame(rows, columns=names, dtype=object).iloc[text_of_row]


def _parts_of(text: str, n_variables: int) -> list[str]:
    """Split a state's text at its commas. That of a lone variable may be a decimal mark."""
    text = text.strip("()[]").removesuffix(",")
    if n_variables == 1:
        return [text]
    return [part.strip() for part in text.split(",")]


def _numbers_of_rows(frame: pandas.DataFrame, position: int, reasons: Reasons) -> Floats:
    """Read a column as numbers. A cell that is none gets NaN, and its row a reason."""
    cells = frame.iloc[:, position]
    numbers = np.full(len(frame), np.nan)
    if cells.dtype.kind in "fiuO":
        # Most cells are distinct, so pandas reads the plain ones, and only the rest go one by one.
        numbers[:] = pandas.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    other_rows = np.flatnonzero(np.isnan(numbers))
    if len(other_rows) == 0:
        return numbers

    texts, text_of_row = distinct_texts(frame.iloc[other_rows], position)
    numbers[other_rows] = np.array([lone_number(text) for text in texts], np.float64)[text_of_row]
    is_empty = np.zeros(len(frame), bool)
    is_empty[other_rows] = np.array([not text for text in texts])[text_of_row]
    name = cell_text(frame.columns[position])
    reasons.add(is_empty, f"its {name} is missing")
    reasons.add(np.isnan(numbers), f"its {name} is not a clear number")
    return numbers


def states_to_copy(plan: ValueTable, corners: Corners, stages: Ints) -> Ints:
    """Return the state whose decision each row copies at its stage."""
    states = np.empty(len(stages), np.int64)
    for stage in np.flatnonzero(np.bincount(stages)).tolist():
        rows = np.flatnonzero(stages == stage)
        stage_corners = Corners(corners.state[rows], corners.weight[rows])
        states[rows] = deciding_states(plan, stage_corners, stage)
    return states
