"""Policies and Q-tables as programs dump them to JSON, whose keys are always text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bellmap._util.errors import BellmapError, require_count
from bellmap._util.spelling import printed
from bellmap.model.labels import GridLabels, Label
from bellmap.parsing.cell_grid import CellGrid
from bellmap.parsing.sheets import plain_name
from bellmap.results.value_table import Domain
from bellmap.sources.policies.observed import is_blackjack, is_wall
from bellmap.sources.policies.state_columns import variable_columns

_POLICY_KEYS = "probabilities", "policy", "pi", "optimalpolicy", "bestactions"
_Q_KEYS = "q", "qtable", "qvalues", "qs", "table", "actionvalues"
_SCALAR = re.compile(r"(?:np|numpy)\.\w+\(([^()]*)\)|np\.(True|False)_")
_SEPARATOR = re.compile(r"\s*(?:->|[,|_:;/ -])\s*")


@dataclass(frozen=True)
class StagePolicies:
    """A policy that changes over a horizon."""

    horizon: int
    first: dict[Label, Any]
    """Each state's choice at stage 0."""
    changes: dict[int, dict[Label, Any]]
    """By stage: the choices that differ from those of the stage before."""


def policy_in_json(mdp: Domain, document: Any) -> Any:
    """Return a mapping, a list in state order, a table of records, or one for each stage."""
    policy = _unwrapped(mdp, document, _POLICY_KEYS)
    if not isinstance(policy, dict):
        return _as_records(mdp, policy)
    choices = _choices(mdp, policy)
    is_wrapped = isinstance(document, dict) and isinstance(document.get("policy"), dict)
    if is_wrapped and isinstance(document.get("plan"), dict) and policy is not document:
        return _plan(mdp, document["plan"], choices)
    return choices


def _plan(mdp: Domain, plan: dict[str, Any], first: dict[Label, Any]) -> StagePolicies:
    horizon = require_count("the plan's horizon", plan.get("horizon"))
    listed = plan.get("changes")
    if not isinstance(listed, dict):
        raise BellmapError("the plan must hold changes, with a key for each stage that has any")
    changes = {}
    for stage, choices in listed.items():
        if not (stage.isdecimal() and 0 < int(stage) < horizon and isinstance(choices, dict)):
            raise BellmapError(
                f"the plan's changes at {stage!r} must be for a stage from 1 to {horizon - 1}, "
                "and hold an action for each state that changes"
            )
        changes[int(stage)] = _choices(mdp, choices)
    return StagePolicies(horizon, first, changes)


def _choices(mdp: Domain, policy: dict[str, Any]) -> dict[Label, Any]:
    # An object with nothing in it is how a terminal state's probabilities are written.
    return {
        _state(mdp, key): None if choice in ({}, "") else choice
        for key, choice in _distinct(mdp, policy).items()
    }


def q_in_json(mdp: Domain, document: Any) -> Any:
    """Return a mapping from states or from pairs, rows in state order, or a table of records."""
    found = _unwrapped(mdp, document, _Q_KEYS)
    if not isinstance(found, dict):
        return _as_records(mdp, found)
    if all(isinstance(each, list | dict) for each in found.values()):
        return {_state(mdp, key): row for key, row in _distinct(mdp, found).items()}
    pairs = {_pair(mdp, key): value for key, value in found.items()}
    if len(pairs) < len(found):
        raise BellmapError("two keys name the same state and action")
    return pairs


def _unwrapped(mdp: Domain, document: Any, keys: Sequence[str]) -> Any:
    """Take the table out of an object that also holds settings such as epsilon."""
    if not isinstance(document, dict | list) or not document:
        raise BellmapError("it must hold an object with a key for each state, or a list")
    inner = {
        plain_name(key): value
        for key, value in (document.items() if isinstance(document, dict) else ())
        if isinstance(value, dict | list) and mdp.states.match(key) is None
    }
    found = next((inner[key] for key in keys if key in inner), document)
    return _by_cell(mdp, found) if isinstance(mdp.states, GridLabels) else found


def _by_cell(mdp: Domain, found: Any) -> Any:
    """Turn a map's keys that are rows holding columns, or cells in reading order, into states."""
    if not isinstance(found, dict) or not all(map(str.isdigit, found)) or mdp.layout is None:
        return found
    is_nested = all(
        isinstance(row, dict)
        and all(map(str.isdigit, row))
        and not any(isinstance(each, float) for each in row.values())
        for row in found.values()
    )
    if is_nested:
        cells = {(int(r), int(c)): each for r, row in found.items() for c, each in row.items()}
    else:
        cells = {divmod(int(key), mdp.layout.shape[1]): each for key, each in found.items()}
    return {printed(cell): each for cell, each in cells.items()}


def _as_records(mdp: Domain, listed: list[Any]) -> Any:
    if not all(isinstance(each, dict) for each in listed):
        return listed
    header = list(dict.fromkeys(key for each in listed for key in each))
    if "state" not in map(plain_name, header) and not variable_columns(mdp, header):
        return listed
    rows: list[Any] = [
        [tuple(cell) if isinstance(cell, list) else cell for cell in map(each.get, header)]
        for each in listed
    ]
    return CellGrid(header, rows, [f"record {number}" for number in range(1, len(rows) + 1)])


def _distinct(mdp: Domain, entries: dict[str, Any]) -> dict[str, Any]:
    seen: dict[Label, str] = {}
    for key in entries:
        if (other := seen.setdefault(_state(mdp, key), key)) != key:
            raise BellmapError(f"the keys {other!r} and {key!r} name the same state")
    return entries


def _plain(text: str) -> str:
    """Drop what Python prints around values: quotes, np.int64() and a 1-tuple's comma."""
    text = _SCALAR.sub(lambda found: found[1] or found[2], text)
    return re.sub(r"""['"]|,(?=\)$)""", "", text).strip()


def _known_state(mdp: Domain, key: str) -> Label:
    """Return a spelling of `key` that names a state, a wall or a hand of Blackjack; or None."""
    plain = _plain(key)
    with_commas = re.sub(r"(?<=\d)(?:[ _|:;]+|-)(?=-?\d|True|False)", ",", plain).strip("[ ]")
    for text in (key, plain, with_commas):
        if (position := mdp.states.match(text)) is not None:
            return mdp.states[position]
    is_hand = is_blackjack(mdp) and with_commas.count(",") == 2
    return with_commas if is_hand or is_wall(mdp, with_commas) else None


def _state(mdp: Domain, key: str) -> Label:
    found = _known_state(mdp, key)
    return mdp.states.locate(key, "state") if found is None else found


def _pair(mdp: Domain, key: str) -> tuple[Label, Label]:
    """Split a key such as "((0, 1), 'up')" or "3_left" into a state and an action."""
    text = re.sub(r"^[(\[](.*)[)\]]$", r"\1", _plain(key))
    for cut in reversed(list(_SEPARATOR.finditer(text))):
        action = text[cut.end() :]
        position = mdp.space.find_action(action)
        if position is None and action.isdigit() and int(action) < mdp.n_actions:
            raise BellmapError(
                f"the key {key!r} gives an action by number, but the model's have names; "
                "use those, or write each state's values as a list and give --actions"
            )
        if position is not None and (state := _known_state(mdp, text[: cut.start()])) is not None:
            return state, mdp.actions[position]
    raise BellmapError(f"the key {key!r} has one number, but is not a state and an action")
