"""Finds the columns that give each unit's state, and the state in each row.

A list may have a million rows but few distinct cells, so each distinct cell is read only once.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError, suggestion
from bellmap.analysis.applying.reasons import Reasons
from bellmap.model.labels import Labels
from bellmap.model.variables import Variable
from bellmap.parsing.columns import Column
from bellmap.parsing.names import cell_text, plain_name
from bellmap.parsing.numbers import read_number
from bellmap.results.scope import Scope
from bellmap.sources.policies.state_columns import (
    codes_of_cells,
    refuse_missing_variables,
    variable_columns,
    variables_of,
)

_STATE_HEADINGS = "state", "currentstate"
_HOW_TO_NAME = "name it with --state (in Python, state=)"
# This many rows tell whether a column holds states.
_ROWS_SAMPLED = 1000


class StateColumns(NamedTuple):
    """Where a table gives the state."""

    positions: list[int]
    are_variables: bool
    """Whether there is a column for each variable, or else one column for the whole label."""


def names_state(scope: Scope, given: Sequence[str], header: Sequence[Any]) -> bool:
    """Whether a row has the headings of the state: those `given`, or else the usual ones."""
    names = [plain_name(cell) for cell in header]
    if given:
        return all(plain_name(name) in names for name in given)
    return bool(variable_columns(scope, header)) or any(name in names for name in _STATE_HEADINGS)


def locate_column(frame: pandas.DataFrame, name: str) -> int:
    """Return the position of a heading, as it is written or else in any case and spacing."""
    headings = [cell_text(cell) for cell in frame.columns]
    positions = [position for position, each in enumerate(headings) if each == name]
    if not positions:
        plain = plain_name(name)
        positions = [
            position for position, each in enumerate(headings) if plain_name(each) == plain
        ]
    if not positions:
        raise BellmapError(f"there is no column {name!r}{suggestion(name, headings)}")
    if len(positions) > 1:
        raise BellmapError(f"{len(positions)} columns are headed {name!r}; keep one")
    return positions[0]


def find_state_columns(scope: Scope, frame: pandas.DataFrame, given: Sequence[str]) -> StateColumns:
    """Find the state by the headings `given`, by its variables' or its own, or else by content."""
    if given:
        return _given_columns(scope, [locate_column(frame, name) for name in given])
    header = list(frame.columns)
    variables = variable_columns(scope, header)
    if variables:
        for position in variables:
            # This refuses a heading that stands twice.
            locate_column(frame, cell_text(header[position]))
        return StateColumns(variables, are_variables=True)

    headed = [index for index, cell in enumerate(header) if plain_name(cell) in _STATE_HEADINGS]
    with_states = [index for index in range(len(header)) if _has_states(scope, frame, index)]
    # A column that is headed state may instead be part of an address.
    candidates = [index for index in headed if index in with_states] or with_states or headed
    if not set(candidates) & set(headed):
        refuse_missing_variables(scope, header)
    if len(candidates) == 1:
        return StateColumns(candidates, are_variables=False)
    if candidates:
        names = " or ".join(repr(cell_text(header[index])) for index in candidates)
        raise BellmapError(f"the state may be in the column {names}; {_HOW_TO_NAME}")
    example = scope.space.state_names(np.flatnonzero(~scope.space.terminal)[:1])[0]
    raise BellmapError(f"no column holds the model's states, such as {example}; {_HOW_TO_NAME}")


def _given_columns(scope: Scope, positions: list[int]) -> StateColumns:
    if len(positions) == 1:
        has_one_variable = len(scope.space.variable_names or ()) == 1
        return StateColumns(positions, are_variables=has_one_variable)
    names = [variable.name for variable in variables_of(scope)]
    if len(positions) != len(names):
        raise BellmapError(
            f"{len(positions)} columns were named, but a state is ({', '.join(names)})"
        )
    return StateColumns(positions, are_variables=True)


def _has_states(scope: Scope, frame: pandas.DataFrame, position: int) -> bool:
    texts, _ = distinct_texts(frame.head(_ROWS_SAMPLED), position)
    return any(_position_among(scope.states, text) >= 0 for text in texts)


def distinct_texts(frame: pandas.DataFrame, position: int) -> tuple[list[str], Ints]:
    """Return a column's distinct cells as they would be typed, and which of them each row has."""
    column = Column.of_series(frame.iloc[:, position]).with_distinct_cells()
    return [cell_text(cell) for cell in column.cells], column.codes


def _position_among(labels: Labels, text: str) -> int:
    """Return the position of the label that a cell names, or -1. "03" and "3,00" both name 3."""
    if not text:
        return -1
    position = labels.match(text)
    if position is None:
        number, _ = read_number(text)
        if math.isfinite(number):
            position = labels.match(int(number) if number.is_integer() else number)
    return -1 if position is None else position


def states_of_rows(
    scope: Scope, frame: pandas.DataFrame, columns: StateColumns, reasons: Reasons
) -> Ints:
    """Return the position of each row's state. Where there is none, give -1 and add a reason."""
    if columns.are_variables:
        return _states_by_variables(scope, frame, columns.positions, reasons)
    (position,) = columns.positions
    texts, text_of_row = distinct_texts(frame, position)
    state_of_text = np.array([_position_among(scope.states, text) for text in texts])
    explain_unknown(reasons, frame.columns[position], texts, text_of_row, state_of_text < 0)
    return state_of_text[text_of_row]


def explain_unknown(
    reasons: Reasons, heading: object, texts: list[str], text_of_row: Ints, is_unknown: Any
) -> None:
    """Give a reason to the rows whose text is flagged in `is_unknown`."""
    name = cell_text(heading) or "state"
    is_empty = np.array([not text for text in texts])
    reasons.add(is_empty[text_of_row], f"its {name} is missing")
    reasons.add(is_unknown[text_of_row], f"its {name} is unknown to the model")


def _states_by_variables(
    scope: Scope, frame: pandas.DataFrame, positions: list[int], reasons: Reasons
) -> Ints:
    variables = variables_of(scope)
    # A state such as "scrapped" has no variables, and is written in one of their columns.
    plain_states = np.flatnonzero(variables[0].codes < 0)
    plain_labels = Labels(scope.states.at(plain_states))
    plain_state_of_row = np.full(len(frame), -1)
    columns = [distinct_texts(frame, position) for position in positions]
    if len(plain_states) > 0:
        for texts, text_of_row in columns:
            matches = np.array([_position_among(plain_labels, text) for text in texts])
            plain_state_of_text = np.where(matches >= 0, plain_states[matches], -1)
            plain_state_of_row = np.maximum(plain_state_of_row, plain_state_of_text[text_of_row])

    codes = [
        codes_of_rows(scope, variable, frame.columns[position], column, reasons)
        for variable, position, column in zip(variables, positions, columns, strict=True)
    ]
    states = _states_with_codes(scope, variables, codes)
    reasons.add(states < 0, "the model has no state with these values together")
    reasons.clear(plain_state_of_row >= 0)
    return np.where(plain_state_of_row >= 0, plain_state_of_row, states)


def codes_of_rows(
    scope: Scope,
    variable: Variable,
    heading: object,
    column: tuple[list[str], Ints],
    reasons: Reasons,
) -> Ints:
    """Look up a column of `distinct_texts` among a variable's values. What is unknown gets -1."""
    texts, text_of_row = column
    code_of_text = _codes_of_texts(scope, variable, texts)
    explain_unknown(reasons, heading, texts, text_of_row, code_of_text < 0)
    return code_of_text[text_of_row]


def _codes_of_texts(scope: Scope, variable: Variable, texts: list[str]) -> Ints:
    """Return the position of each text among a variable's values, or -1."""
    values = Labels(variable.values)
    codes = codes_of_cells(scope, variable, texts)
    return np.array(
        [
            _position_among(values, text) if code is None else code
            for text, code in zip(texts, codes, strict=True)
        ]
    )


def _states_with_codes(scope: Scope, variables: Sequence[Variable], codes: list[Ints]) -> Ints:
    """Return the state that has each row's code for every variable, or -1."""
    is_listed = variables[0].codes >= 0
    for label in scope.space.observed_as:
        is_listed[scope.states.index(label)] = False
    listed = np.flatnonzero(is_listed)
    known = pandas.MultiIndex.from_arrays([variable.codes[listed] for variable in variables])
    matches = known.get_indexer(pandas.MultiIndex.from_arrays(codes))
    return np.where(matches >= 0, listed[matches], -1)
