"""Turns a model into a table that loads again as the same model. docs/formats.md specifies it.

The table has a row for each outcome, in order of state. A terminal state has no outcomes, so it
gets one row without an action. What does not fit into rows, such as gamma, goes into the settings.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import label_text
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.payments import Payments
from bellmap.model.space import Space
from bellmap.model.weights import format_weights
from bellmap.parsing.settings import LABEL_KINDS
from bellmap.results.columns import Columns

# A setting this long is left out. It is a round figure below the 32,767 characters of Excel's cell.
_MAX_SETTING_LENGTH = 32_000
# A label that starts so would be taken for an escaped label, a comment or a formula, or be trimmed.
_STARTS_THAT_NEED_ESCAPING = ("'", "#", "=", "+", "@", " ", "\t", "\r")


def row_count(mdp: MDP) -> int:
    """Return the number of rows: one for each outcome, and one for each terminal state."""
    return len(mdp.dynamics.next_state) + int(np.count_nonzero(mdp.space.terminal))


def model_columns(mdp: MDP) -> Columns:
    """Return the table's columns, by heading.

    Raises:
        BellmapError: If two labels, or a named reward and a column, could not be told apart.
    """
    space = mdp.space
    dynamics = mdp.dynamics
    state_texts = np.array(_label_texts(space.states, "states"), object)
    action_texts = np.array(_label_texts(space.actions, "actions"), object)
    outcome_pair = dynamics.outcome_pair()
    terminal_states = np.flatnonzero(space.terminal)
    # A terminal state's row is inserted where its outcomes would have been.
    insertion_points = dynamics.offsets[space.pair_offsets[terminal_states]]

    def column(per_outcome: Any, in_terminal_rows: Any = None) -> list[Any]:
        cells = np.insert(np.asarray(per_outcome, object), insertion_points, in_terminal_rows)
        return list(cells.tolist())

    columns = {
        "state": column(state_texts[space.pair_state[outcome_pair]], state_texts[terminal_states]),
        "action": column(action_texts[space.pair_action[outcome_pair]]),
        "next_state": column(state_texts[dynamics.next_state]),
        "probability": column(dynamics.probability),
    }
    for name, payments in _payments_by_heading(mdp).items():
        if name in columns or name == "terminated":
            raise BellmapError(f"a reward is called {name}, like another column; rename it")
        columns[name] = column(payments.per_outcome(dynamics.offsets, dynamics.next_state))
    columns["terminated"] = column(dynamics.terminated, in_terminal_rows=True)

    if not _has_default_start(mdp):
        columns["start_probability"] = _column_by_state(mdp, mdp.start)
    if mdp.final_values is not None:
        columns["final_value"] = _column_by_state(mdp, mdp.final_values)
    return columns


def _payments_by_heading(mdp: MDP) -> dict[str, Payments]:
    """Return each named reward, or else the only one, which is headed "reward" or "cost"."""
    payments = mdp.dynamics.payments
    if not payments.parts:
        return {mdp.objective.noun: payments}
    return {name: Payments(amounts, payments.per) for name, amounts in payments.parts.items()}


def _has_default_start(mdp: MDP) -> bool:
    """Whether episodes start in all the states that are not terminal, with equal probability."""
    is_start = mdp.start > 0
    if not np.array_equal(is_start, ~mdp.space.terminal):
        return False
    return bool(np.ptp(mdp.start[is_start]) == 0)


def _column_by_state(mdp: MDP, values: Floats) -> list[Any]:
    """Return a column with each state's value in its first row. Zeros are left empty."""
    states = np.flatnonzero(values != 0)
    outcome_rows_before = mdp.dynamics.offsets[mdp.space.pair_offsets[states]]
    terminal_rows_before = np.searchsorted(np.flatnonzero(mdp.space.terminal), states)
    cells = np.full(row_count(mdp), None, object)
    cells[outcome_rows_before + terminal_rows_before] = values[states].tolist()
    return list(cells.tolist())


def model_settings(mdp: MDP) -> dict[str, Any]:
    """Return what the table does not hold, as a text for each setting that is needed."""
    texts = {}
    for name, value in _setting_values(mdp).items():
        text = _as_setting_text(value)
        if len(text) < _MAX_SETTING_LENGTH:
            texts[name] = text
    return texts


def _as_setting_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def _setting_values(mdp: MDP) -> dict[str, Any]:
    """Return the settings that apply to a model, in the order in which they are written."""
    space = mdp.space
    objective = mdp.objective
    settings: dict[str, Any] = {}
    if not objective.average:
        settings["gamma"] = objective.gamma
    if objective.horizon is not None:
        settings["horizon"] = objective.horizon
    if objective.average:
        settings["average"] = True
    settings["minimize"] = objective.minimize
    if objective.fitted:
        settings["fitted"] = objective.fitted
    if objective.fitted_in_part:
        settings["fitted_in_part"] = objective.fitted_in_part
    if mdp.step_limit is not None:
        settings["step_limit"] = mdp.step_limit

    if mdp.rewards:
        settings["reward"] = format_weights(mdp.rewards)
    unweighted_rewards = [name for name, weight in mdp.rewards.items() if weight == 0]
    if unweighted_rewards:
        settings["totals"] = unweighted_rewards

    settings["states"] = _label_kind(space.states)
    settings["actions"] = _label_kind(space.actions)
    # The names of decoded variables would not fit the labels, which are single numbers.
    if not space.decoded and space.variable_names:
        settings["variables"] = space.variable_names
    if not _actions_appear_in_order(space):
        settings["action_order"] = _label_texts(space.actions, "actions")
    return settings


def _actions_appear_in_order(space: Space) -> bool:
    """Whether the order in which the rows first show the actions is that of `space.actions`."""
    _, first_pair_by_action = np.unique(space.pair_action, return_index=True)
    return bool((np.diff(first_pair_by_action) > 0).all())


def _label_texts(labels: Labels, noun: str) -> list[str]:
    """Print the labels, with an apostrophe before any that would not be read back as it stands."""
    texts = [label_text(label).rstrip() for label in labels]
    if len(set(texts)) < len(texts):
        raise BellmapError(f"two {noun} differ only in spaces at their ends; rename one")
    return [f"'{text}" if _needs_escaping(text) else text for text in texts]


def _needs_escaping(text: str) -> bool:
    if not text or text.startswith(_STARTS_THAT_NEED_ESCAPING):
        return True
    if text[0] != "-":
        return False
    is_negative_number = text[1:].replace(".", "", 1).isdigit()
    return not is_negative_number


def _label_kind(labels: Sequence[Label]) -> str:
    """Return the first of `LABEL_KINDS` that reads the printed labels back as they are.

    If none does, they come back as text.
    """
    for kind, read in LABEL_KINDS.items():
        if all(read(label_text(label)) == label for label in labels):
            return kind
    return "text"
