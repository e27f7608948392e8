"""Policies and Q-tables as programs dump them to JSON, whose keys are always text.

A state such as (0, 1) may have become "(0, 1)", "0_1" or "(np.int64(0), np.int64(1))". This module
finds the table in a document and turns its keys back into states. The values are checked later.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bellmap._util.errors import BellmapError, require_count
from bellmap._util.spelling import label_text
from bellmap.model.labels import GridLabels, Label
from bellmap.parsing.cell_grid import CellGrid, RowCells
from bellmap.parsing.names import plain_name
from bellmap.results.scope import Domain
from bellmap.sources.policies.observed import BLACKJACK_SHAPE, is_blackjack, is_wall
from bellmap.sources.policies.state_columns import variable_columns

# The plain names of the keys under which a document may hold its table. The first that it has wins.
POLICY_KEYS = "probabilities", "policy", "pi", "optimalpolicy", "bestactions"
Q_KEYS = "q", "qtable", "qvalues", "qs", "table", "actionvalues"

# A NumPy scalar as Python prints it: np.int64(3) or np.True_. One of the groups is its value.
_NUMPY_SCALAR = re.compile(r"(?:np|numpy)\.\w+\(([^()]*)\)|np\.(True|False)_")
# A quote, or the comma of a tuple of one, as in "(3,)".
_QUOTE_OR_LAST_COMMA = re.compile(r"""['"]|,(?=\)$)""")
# What stands between the numbers of "0_1", "0 1", "0-1" or "14|2|True".
_GAP_BETWEEN_NUMBERS = re.compile(r"(?<=\d)(?:[ _|:;]+|-)(?=-?\d|True|False)")
# A text in brackets. The group is what they hold.
_IN_BRACKETS = re.compile(r"^[(\[](.*)[)\]]$")
# What may stand between a state and an action, as in "3, left", "3_left" or "3 -> left".
_GAP_BEFORE_ACTION = re.compile(r"\s*(?:->|[,|_:;/ -])\s*")


@dataclass(frozen=True)
class StagePolicies:
    """A policy that changes over a horizon."""

    horizon: int
    first_choices: dict[Label, Any]
    """Each state's choice at stage 0."""
    changes: dict[int, dict[Label, Any]]
    """By stage: the choices that differ from those of the stage before."""


def policy_in_json(mdp: Domain, document: Any) -> Any:
    """Return a document's policy as a mapping, a list, a `CellGrid` or `StagePolicies`."""
    table = _find_table(mdp, document, POLICY_KEYS)
    if not isinstance(table, dict):
        return _read_list(mdp, table)
    choices = _read_choices(mdp, table)
    if table is not document and _has_plan(document):
        return _read_plan(mdp, document["plan"], choices)
    return choices


def q_in_json(mdp: Domain, document: Any) -> Any:
    """Return a document's Q-values as a mapping from states or pairs, a list or a `CellGrid`."""
    table = _find_table(mdp, document, Q_KEYS)
    if not isinstance(table, dict):
        return _read_list(mdp, table)
    if all(isinstance(row, list | dict) for row in table.values()):
        return _with_states_as_keys(mdp, table)
    value_of_pair = {_read_pair(mdp, key): value for key, value in table.items()}
    if len(value_of_pair) < len(table):
        raise BellmapError("two keys name the same state and action")
    return value_of_pair


def _find_table(mdp: Domain, document: Any, table_keys: Sequence[str]) -> Any:
    """Return the table of a document, which may hold it beside settings such as epsilon."""
    if not isinstance(document, dict | list) or not document:
        raise BellmapError("it must hold an object with a key for each state, or a list")
    if isinstance(document, list):
        return document

    # A key that names a state holds that state's row, even if the state is called "q".
    members = {
        plain_name(key): value
        for key, value in document.items()
        if isinstance(value, dict | list) and mdp.states.match(key) is None
    }
    table: Any = next((members[key] for key in table_keys if key in members), document)
    if isinstance(mdp.states, GridLabels) and mdp.layout and _has_numbers_as_keys(table):
        return _with_cells_as_keys(table, n_columns=mdp.layout.shape[1])
    return table


def _has_numbers_as_keys(table: Any) -> bool:
    return isinstance(table, dict) and all(map(str.isdigit, table))


def _with_cells_as_keys(table: dict[str, Any], n_columns: int) -> dict[str, Any]:
    """Give a map's table keys such as "(1, 2)", in place of its numbers.

    The numbers are rows that hold their columns, or else they count the cells in reading order.
    """
    entry_of_cell = {}
    if all(map(_is_row_of_cells, table.values())):
        for row, cells in table.items():
            for column, entry in cells.items():
                entry_of_cell[int(row), int(column)] = entry
    else:
        for number, entry in table.items():
            entry_of_cell[divmod(int(number), n_columns)] = entry
    return {label_text(cell): entry for cell, entry in entry_of_cell.items()}


def _is_row_of_cells(entry: Any) -> bool:
    """Whether an entry is keyed by columns. Floats show that it is keyed by actions instead."""
    if not _has_numbers_as_keys(entry):
        return False
    return not any(isinstance(value, float) for value in entry.values())


def _read_list(mdp: Domain, entries: list[Any]) -> list[Any] | CellGrid:
    """Return records that name their states as a table, and any other list as it stands."""
    if not all(isinstance(entry, dict) for entry in entries):
        return entries
    header = list(dict.fromkeys(key for record in entries for key in record))
    names_states = "state" in map(plain_name, header) or variable_columns(mdp, header)
    if not names_states:
        return entries

    rows: list[RowCells] = []
    for record in entries:
        cells = map(record.get, header)
        # JSON writes a tuple as a list.
        rows.append([tuple(cell) if isinstance(cell, list) else cell for cell in cells])
    places = [f"record {number}" for number in range(1, len(rows) + 1)]
    return CellGrid(header, rows, places)


def _has_plan(document: dict[str, Any]) -> bool:
    """Whether a document holds a first policy and its later changes, as bellmap writes a plan."""
    return isinstance(document.get("policy"), dict) and isinstance(document.get("plan"), dict)


def _read_plan(mdp: Domain, plan: dict[str, Any], first_choices: dict[Label, Any]) -> StagePolicies:
    """Read an object such as {"horizon": 3, "changes": {"2": {"worn": "run"}}}."""
    horizon = require_count("the plan's horizon", plan.get("horizon"))
    tables = plan.get("changes")
    if not isinstance(tables, dict):
        raise BellmapError("the plan must hold changes, with a key for each stage that has any")
    changes = {}
    for stage, table in tables.items():
        is_later_stage = stage.isdecimal() and 0 < int(stage) < horizon
        if not is_later_stage or not isinstance(table, dict):
            raise BellmapError(
                f"the plan's changes at {stage!r} must be for a stage from 1 to {horizon - 1}, "
                "and hold an action for each state that changes"
            )
        changes[int(stage)] = _read_choices(mdp, table)
    return StagePolicies(horizon, first_choices, changes)


def _read_choices(mdp: Domain, table: dict[str, Any]) -> dict[Label, Any]:
    """Return each state's choice, with None for the empty one that a terminal state is given."""
    choices = _with_states_as_keys(mdp, table)
    for state, choice in choices.items():
        if choice in ({}, ""):
            choices[state] = None
    return choices


def _with_states_as_keys(mdp: Domain, table: dict[str, Any]) -> dict[Label, Any]:
    """Return the same entries by state, refusing two spellings of one state."""
    entry_of_state = {}
    for key, entry in table.items():
        state = _read_state(mdp, key)
        if state in entry_of_state:
            first_key = next(earlier for earlier in table if _read_state(mdp, earlier) == state)
            raise BellmapError(f"the keys {first_key!r} and {key!r} name the same state")
        entry_of_state[state] = entry
    return entry_of_state


def _read_state(mdp: Domain, key: str) -> Label:
    """Like `_match_state`, but refuse an unknown key, with a suggestion of the nearest state."""
    state = _match_state(mdp, key)
    if state is None:
        return mdp.states.locate(key, "state")
    return state


def _match_state(mdp: Domain, key: str) -> Label | None:
    """Return the state that a key names, or None if it names nothing.

    A wall, or a hand of Blackjack that is no state, comes back as text such as "25,3,0".
    """
    plain_key = _without_python_syntax(key)
    with_commas = _GAP_BETWEEN_NUMBERS.sub(",", plain_key).strip("[ ]")
    for spelling in key, plain_key, with_commas:
        position = mdp.states.match(spelling)
        if position is not None:
            return mdp.states[position]
    is_hand = is_blackjack(mdp) and len(with_commas.split(",")) == len(BLACKJACK_SHAPE)
    if is_hand or is_wall(mdp, with_commas):
        return with_commas
    return None


def _read_pair(mdp: Domain, key: str) -> tuple[Label, Label]:
    """Split a key such as "((0, 1), 'up')" or "3_left" into a state and an action."""
    text = _IN_BRACKETS.sub(r"\1", _without_python_syntax(key))
    # Either name may hold a separator itself, so every cut is tried, starting from the right.
    for gap in reversed(list(_GAP_BEFORE_ACTION.finditer(text))):
        action_name = text[gap.end() :]
        action = mdp.space.find_action(action_name)
        if action is not None:
            state = _match_state(mdp, text[: gap.start()])
            if state is not None:
                return state, mdp.actions[action]
        elif action_name.isdigit() and int(action_name) < mdp.n_actions:
            raise BellmapError(
                f"the key {key!r} gives an action by number, but the model's have names; "
                "use those, or write each state's values as a list and give --actions"
            )
    raise BellmapError(f"the key {key!r} has one number, but is not a state and an action")


def _without_python_syntax(text: str) -> str:
    """Drop what Python prints around values: quotes, np.int64() and a 1-tuple's comma."""
    text = _NUMPY_SCALAR.sub(lambda scalar: scalar[1] or scalar[2], text)
    return _QUOTE_OR_LAST_COMMA.sub("", text).strip()
