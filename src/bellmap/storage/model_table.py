"""A model as a table that loads again as the same model. docs/formats.md specifies it."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import printed
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.weights import spelled
from bellmap.parsing.settings import LABEL_KINDS
from bellmap.results.columns import Columns

_LONGEST_CELL = 32_000


def row_count(mdp: MDP) -> int:
    """Return the number of rows: one for each outcome, and one for each terminal state."""
    return len(mdp.dynamics.next_state) + int(np.count_nonzero(mdp.space.terminal))


def model_columns(mdp: MDP) -> Columns:
    """Return the outcomes in order of state. A terminal state has one row, without an action."""
    space, dynamics, paid = mdp.space, mdp.dynamics, mdp.dynamics.payments
    pair, ends = dynamics.outcome_pair(), np.flatnonzero(space.terminal)
    at = dynamics.offsets[space.pair_offsets[ends]]
    states, actions = (
        np.array(_texts(labels, noun), object)
        for labels, noun in ((space.states, "states"), (space.actions, "actions"))
    )

    def column(values: Any, at_ends: Any = None) -> list[Any]:
        return list(np.insert(np.asarray(values, object), at, at_ends).tolist())

    def by_state(values: Floats) -> list[Any]:
        firsts = (
            dynamics.offsets[space.pair_offsets[:-1]] + np.cumsum(space.terminal) - space.terminal
        )
        cells = np.full(row_count(mdp), None, object)
        cells[firsts[values != 0]] = values[values != 0].tolist()
        return list(cells.tolist())

    columns = {
        "state": column(states[space.pair_state[pair]], states[ends]),
        "action": column(actions[space.pair_action[pair]]),
        "next_state": column(states[dynamics.next_state]),
        "probability": column(dynamics.probability),
    }
    for name, part in (paid.parts or {mdp.objective.noun: paid.amounts}).items():
        if name in (*columns, "terminated"):
            raise BellmapError(f"a reward is called {name}, like another column; rename it")
        amounts = type(paid)(part, paid.per).per_outcome(dynamics.offsets, dynamics.next_state)
        columns[name] = column(amounts)
    columns["terminated"] = column(dynamics.terminated, True)
    if not np.array_equal(mdp.start > 0, ~space.terminal) or np.ptp(mdp.start[mdp.start > 0]):
        columns["start_probability"] = by_state(mdp.start)
    if mdp.final_values is not None:
        columns["final_value"] = by_state(mdp.final_values)
    return columns


def model_settings(mdp: MDP) -> dict[str, Any]:
    """Return what the table does not hold."""
    space, objective = mdp.space, mdp.objective
    found: dict[str, Any] = {
        "gamma": None if objective.average else objective.gamma,
        "horizon": objective.horizon,
        "average": objective.average or None,
        "minimize": objective.minimize,
        "fitted": objective.fitted or None,
        "fitted_in_part": objective.fitted_in_part or None,
        "step_limit": mdp.step_limit,
        "reward": spelled(mdp.rewards) if mdp.rewards else None,
        "totals": [name for name, weight in mdp.rewards.items() if not weight] or None,
        "states": _kind(space.states),
        "actions": _kind(space.actions),
        "variables": None if space.decoded or not space.variable_names else space.variable_names,
    }
    first_used = space.pair_action[np.sort(np.unique(space.pair_action, return_index=True)[1])]
    if (np.diff(first_used) < 0).any():
        found["action_order"] = _texts(space.actions, "actions")
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in found.items()
        if value is not None
    }
    return {name: text for name, text in texts.items() if len(text) < _LONGEST_CELL}


def _texts(labels: Labels, noun: str) -> list[str]:
    """Put an apostrophe before a label that would not be read back as it stands."""
    texts = [printed(label).rstrip() for label in labels]
    if len(set(texts)) < len(texts):
        raise BellmapError(f"two {noun} differ only in spaces at their ends; rename one")
    return [f"'{text}" if text[:1] in "'#=+@ \t\r" or _is_odd(text) else text for text in texts]


def _is_odd(text: str) -> bool:
    return text[0] == "-" and not text[1:].replace(".", "", 1).isdigit()


def _kind(labels: Sequence[Label]) -> str:
    """Return the kind that gives the labels back; failing that, they come back as text."""
    fitting = (
        kind
        for kind, read in LABEL_KINDS.items()
        if all(read(printed(label)) == label for label in labels)
    )
    return next(fitting, "text")
