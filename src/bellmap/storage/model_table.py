"""Turns a model into a table that loads again as the same model. docs/formats.md specifies it.

The table has a row for each outcome, in order of state. A terminal state has no outcomes, so it
gets one row without an action, and so does a state that is reached only as the stages run out. What
does not fit into rows, such as gamma, goes into the settings.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import label_text
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.payments import Payments
from bellmap.model.plain import model_at_stage
from bellmap.model.space import Space
from bellmap.model.weights import format_weights
from bellmap.parsing.names import plain_name
from bellmap.parsing.periods import EVENT_SUFFIX, RATE_SUFFIX, split_period
from bellmap.parsing.settings import LABEL_KINDS
from bellmap.results.columns import Columns

# A setting this long is left out. It is a round figure below the 32,767 characters of Excel's cell.
_MAX_SETTING_LENGTH = 32_000
# A label that starts so would be taken for an escaped label, a comment or a formula, or be trimmed.
_STARTS_THAT_NEED_ESCAPING = ("'", "#", "=", "+", "@", " ", "\t", "\r")
# A difference this small, relative to its terms, is what rounding leaves of 0.
_ROUNDING = 1e-15


def row_count(mdp: MDP) -> int:
    """Return the number of rows: one for each outcome, and one for each state without actions."""
    return len(mdp.stored_dynamics.next_state) + int(np.count_nonzero(mdp.space.terminal))


def model_columns(mdp: MDP) -> Columns:
    """Return the table's columns, by heading.

    Raises:
        BellmapError: If two labels, or a named reward and a column, could not be told apart.
    """
    space = mdp.space
    dynamics = mdp.stored_dynamics
    state_texts = np.array(_label_texts(space.states, "states"), object)
    action_texts = np.array(_label_texts(space.actions, "actions"), object)
    outcome_pair = dynamics.outcome_pair()
    if mdp.staging is not None:
        outcome_pair = mdp.staging.row_pair[outcome_pair]
    states_without_actions = np.flatnonzero(space.terminal)
    is_terminal = _terminal_flags(mdp)[states_without_actions]
    row_state = np.concatenate([space.pair_state[outcome_pair], states_without_actions])
    order = np.argsort(row_state, kind="stable")
    row_state = row_state[order]

    def column(per_outcome: Any, without_actions: Any = None) -> list[Any]:
        cells = np.empty(len(order), object)
        cells[: len(outcome_pair)] = per_outcome
        cells[len(outcome_pair) :] = without_actions
        return list(cells[order].tolist())

    columns = {}
    if mdp.staging is not None:
        outcomes_per_stage = np.diff(dynamics.offsets[mdp.staging.row_offsets])
        columns["stage"] = column(np.repeat(np.arange(mdp.staging.n_stages), outcomes_per_stage))
    columns["state"] = state_texts[row_state].tolist()
    columns["action"] = column(action_texts[space.pair_action[outcome_pair]])
    columns["next_state"] = column(state_texts[dynamics.next_state])
    for name, numbers in _numbers_by_heading(mdp):
        is_taken_for_time = plain_name(name) in columns.keys() & {"stage", "rate"}
        if name in columns or name == "terminated" or is_taken_for_time:
            raise BellmapError(f"a reward is called {name}, like another column; rename it")
        columns[name] = column(numbers)
    columns["terminated"] = column(dynamics.terminated, without_actions=is_terminal)

    if not _has_default_start(mdp):
        columns["start_probability"] = _column_by_state(row_state, mdp.start, mdp.start != 0)
    # The row of a state that has no actions, and is not terminal, is known by its final value.
    needs_value = space.terminal & ~_terminal_flags(mdp)
    if mdp.final_values is not None or needs_value.any():
        values = np.zeros(mdp.n_states) if mdp.final_values is None else mdp.final_values
        columns["final_value"] = _column_by_state(row_state, values, needs_value | (values != 0))
    return columns


def _terminal_flags(mdp: MDP) -> Flags:
    return mdp.space.terminal if mdp.staging is None else mdp.staging.terminal


def _numbers_by_heading(mdp: MDP) -> list[tuple[str, Floats]]:
    """Return the headings and the columns of each outcome's probability, time and amounts."""
    dynamics = mdp.stored_dynamics
    amounts = _amounts_by_name(mdp, dynamics.payments)
    if mdp.timing is None:
        return [("probability", dynamics.probability), *amounts.items()]
    duration = mdp.timing.duration
    if not mdp.timing.is_exponential:
        heading = "step duration" if "duration" in map(plain_name, amounts) else "duration"
        return [("probability", dynamics.probability), (heading, duration), *amounts.items()]

    columns = [("rate", _without_rounding_noise(dynamics.probability / duration))]
    reward_rates = {}
    if mdp.timing.reward_rate is not None:
        reward_rates = _amounts_by_name(mdp, mdp.timing.reward_rate)
    for name, step_amounts in amounts.items():
        # A step's reward is its event's, plus what its reward rate pays on average.
        reward_rate = reward_rates.get(name, np.zeros(len(duration)))
        event_amounts = step_amounts - reward_rate * duration
        event_amounts[np.abs(event_amounts) <= _ROUNDING * np.abs(step_amounts)] = 0
        heading = name if split_period(name).period is None else name + EVENT_SUFFIX
        columns.append((heading, _without_rounding_noise(event_amounts)))
        if reward_rate.any():
            columns.append((name + RATE_SUFFIX, reward_rate))
    return columns


def _amounts_by_name(mdp: MDP, payments: Payments) -> dict[str, Floats]:
    """Return each outcome's named rewards, or else its only one, as "reward" or "cost"."""
    dynamics = mdp.stored_dynamics
    parts = payments.parts or {mdp.objective.noun: payments.amounts}
    return {
        name: Payments(amounts, payments.per).per_outcome(dynamics.offsets, dynamics.next_state)
        for name, amounts in parts.items()
    }


def _without_rounding_noise(numbers: Floats) -> Floats:
    """Round to 15 digits, so that a rate which was given as 0.3 is written so again."""
    distinct, positions = np.unique(numbers, return_inverse=True)
    rounded = np.array([float(f"{number:.15g}") for number in distinct.tolist()])
    return np.asarray(rounded[positions])


def _has_default_start(mdp: MDP) -> bool:
    """Whether episodes start in all the states that have actions then, with equal probability."""
    is_start = mdp.start > 0
    if not np.array_equal(is_start, ~model_at_stage(mdp, 0).space.terminal):
        return False
    return bool(np.ptp(mdp.start[is_start]) == 0)


def _column_by_state(row_state: Ints, values: Floats, is_written: Flags) -> list[Any]:
    """Return a column with the value of each flagged state in its first row."""
    states = np.flatnonzero(is_written)
    cells = np.full(len(row_state), None, object)
    cells[np.searchsorted(row_state, states)] = values[states].tolist()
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
    if objective.on_grid:
        settings["on_grid"] = objective.on_grid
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
    # Within a state, a staged model's rows go by stage, and not by action.
    if mdp.staging is not None or not _actions_appear_in_order(space):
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
