"""Translating between the loop's numbers and the labels that a Python agent works in.

Agents come in many styles. docs/extending.md lists those that are understood here.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, as_floats
from bellmap._util.errors import BellmapError
from bellmap.learning.algorithm import Setup
from bellmap.learning.engine.callback import CallbackMessage, CallbackRequest
from bellmap.learning.rules.learner_state import LearnerState
from bellmap.model.labels import Label, Labels

# The parts of a step in their usual order, each with a pattern for its names in a `learn` method.
_STEP_PARTS = {
    "state": "s|state|obs|observation",
    "action": "a|act|action",
    "reward": "r|rew|reward",
    "next_state": r"(next|new)_?(s|state|obs\w*)|(s|state|obs)_?(2|next|prime|new|p)|ns|s_",
    "terminated": r"d|done|term(inated|inal)?|is_\w+",
}


class AgentAdapter:
    """Handles the loop's requests by calling an agent, and reads what the agent has learned."""

    def __init__(self, agent: Any, setup: Setup) -> None:
        self._agent = agent
        self._setup = setup
        self._learn_arguments = itemgetter(*_parts_taken_by(agent.learn))
        self._act_takes_actions = "actions" in inspect.signature(agent.act).parameters

        # An array can be indexed only by position, so positions then stand in for labels.
        table = self._q_table()
        has_array = isinstance(table, np.ndarray)
        numbers_states = has_array and table.ndim == 2
        lists_actions = hasattr(agent, "actions")
        numbers_actions = not lists_actions and (has_array or hasattr(agent, "n_actions"))

        def actions_of(state: int) -> Labels:
            actions = setup.actions_of(state)
            if numbers_actions:
                return Labels(map(setup.actions.index, actions))
            return Labels(actions)

        self._actions_of = cache(actions_of)
        self._label_of: Callable[[int], Label] = int if numbers_states else cache(setup.label_of)
        # The actions in the order in which a row of the agent's table holds them.
        if numbers_actions:
            self._row_actions = Labels(range(len(setup.actions)))
        else:
            self._row_actions = Labels(getattr(agent, "actions", setup.actions))

    def act_or_learn(self, request: int, message: CallbackMessage) -> int:
        """Handle a `CallbackRequest` of the loop, and return the pair that it is about."""
        if request == CallbackRequest.ACT:
            return self._act(message.state)
        self._learn(message)
        return message.pair

    def refresh_q(self, learner: LearnerState) -> Floats | None:
        """Copy the agent's Q-values into `learner.q`, if it has a table.

        If it has a method `greedy`, return 1 for each pair that this plays, and 0 for the others.
        """
        table = self._q_table()
        greedy = getattr(self._agent, "greedy", None)
        preferences = None if greedy is None else np.zeros(len(learner.q))
        for state in self._states_to_read(learner):
            label = self._label_of(state)
            actions = self._actions_of(state)
            first_pair = self._setup.offsets[state]
            pairs = slice(first_pair, first_pair + len(actions))
            if table is not None:
                learner.q[pairs] = self._read_row(table, label, actions)
            if greedy is None or preferences is None:
                continue
            try:
                preferences[first_pair + actions.locate(greedy(label), "action")] = 1
            except LookupError:
                # An agent may know nothing of a state that it never acted in.
                if learner.visits[pairs].any():
                    raise
        return preferences

    def _q_table(self) -> Any:
        """Return the agent's table, which it may have replaced, or None if it has none."""
        return getattr(self._agent, "Q", getattr(self._agent, "q", None))

    def _act(self, state: int) -> int:
        """Ask the agent for its action in `state`, and return that as a pair."""
        label = self._label_of(state)
        actions = self._actions_of(state)
        first_pair = int(self._setup.offsets[state])
        legal = self._setup.legal
        if legal is None:
            legal_actions = list(actions)
        else:
            numbered = enumerate(actions, start=first_pair)
            legal_actions = [action for pair, action in numbered if legal[pair]]

        if self._act_takes_actions:
            choice = self._agent.act(label, actions=legal_actions)
        else:
            choice = self._agent.act(label)
        position = actions.find(choice)
        if position is None and isinstance(choice, tuple) and len(choice) == 2:
            # Some agents return the action together with something else, such as its index.
            position = actions.find(choice[0])
        if position is None or (legal is not None and not legal[first_pair + position]):
            raise BellmapError(
                f"the agent plays {choice!r} in state {label!r}, which has only "
                f"{legal_actions}; give act a parameter called actions to be told them"
            )
        return first_pair + position

    def _learn(self, message: CallbackMessage) -> None:
        """Show the agent the step in `message`."""
        state = message.state
        position = message.pair - self._setup.offsets[state]
        step = {
            "state": self._label_of(state),
            "action": self._actions_of(state)[position],
            "reward": message.reward,
            "next_state": self._label_of(message.next_state),
            "terminated": message.terminated,
        }
        self._agent.learn(*self._learn_arguments(step))

    def _states_to_read(self, learner: LearnerState) -> list[int]:
        """Return every state of a model that has actions, or live, those that were acted in."""
        if self._setup.is_model:
            return [state for state in range(self._setup.n_states) if self._actions_of(state)]
        played_pairs = np.flatnonzero(learner.visits)
        played_states = np.searchsorted(self._setup.offsets, played_pairs, "right") - 1
        return list(np.unique(played_states).tolist())

    def _read_row(self, table: Any, state: Label, actions: Labels) -> Floats:
        """Return the agent's Q-values for these actions. A mapping's missing entries are 0."""
        if isinstance(table, Mapping) and state not in table:
            return as_floats("Q", [table.get((state, action), 0.0) for action in actions])
        row = table[state]
        if isinstance(row, Mapping):
            return as_floats("Q", [row.get(action, 0.0) for action in actions])
        positions = [self._row_actions.locate(action, "action") for action in actions]
        return as_floats("Q", [row[position] for position in positions])


def _parts_taken_by(learn: Callable[..., Any]) -> list[str]:
    """Return the parts of a step in the order in which `learn` takes them.

    A parameter with a usual name takes that part, and the others take the remaining parts in the
    usual order. If two names suggest the same part, all names are ignored.
    """
    usual_order = list(_STEP_PARTS)
    parameters = list(inspect.signature(learn).parameters)[: len(usual_order)]
    named_parts = {}
    for position, parameter in enumerate(parameters):
        part = _part_called(parameter)
        if part is not None:
            named_parts[position] = part
    if len(set(named_parts.values())) < len(named_parts):
        return usual_order

    parts = [part for part in usual_order if part not in named_parts.values()]
    for position, part in named_parts.items():
        parts.insert(position, part)
    return parts


def _part_called(parameter: str) -> str | None:
    """Return the part of a step that usually has this name, if there is one."""
    for part, pattern in _STEP_PARTS.items():
        if re.fullmatch(pattern, parameter, re.IGNORECASE):
            return part
    return None
