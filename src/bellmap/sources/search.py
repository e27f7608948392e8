"""Finds the states that can be reached from the start, by calling the user's functions."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from bellmap._util.errors import ModelError, require_count
from bellmap._util.spelling import in_prose
from bellmap.model.aim import NegativeCosts, settle_direction
from bellmap.model.builder import build
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import MAX_STATES
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs
from bellmap.model.start import Start, States, named_states
from bellmap.sources.collector import Collector

# A function from a state, and perhaps the stage, to its actions; or one list for every state.
Actions = Callable[..., Iterable[Label]] | Iterable[Label]

# The search gives up past `max_states` times this many outcomes. It is a round figure, which
# balances room for models with many outcomes against the wait for one that never ends.
_MAX_OUTCOMES_PER_STATE = 50
# How alike two words must be, from 0 to 1, for one to count as a typo of the other. It is above
# difflib's default of 0.6, since a match here refuses the model and does not merely suggest.
_TYPO_SIMILARITY = 0.75


class Search:
    """The user's description of a model, and what has been found of it.

    The arguments are those of `from_function`.
    """

    def __init__(
        self,
        start: Start,
        actions: Actions,
        outcomes: Callable[..., Iterable[Iterable[Any]]],
        terminal: Callable[[Label], bool] | States,
        max_states: int,
    ) -> None:
        self._max_states = require_count("max_states", max_states, 1, MAX_STATES)
        if isinstance(start, np.ndarray | Iterator):
            start = list(start)
        self._start = start
        self._actions = actions if callable(actions) else _as_action_list(actions)
        self._listed_terminal = _listed_terminal_states(terminal)
        self.outcomes = outcomes
        self.is_terminal: Callable[[Label], bool] = frozenset(self._listed_terminal).__contains__
        if callable(terminal):
            self.is_terminal = terminal
        max_outcomes = _MAX_OUTCOMES_PER_STATE * self._max_states
        self.collector = Collector(starts=_distinct_starts(start), max_outcomes=max_outcomes)

    def actions_in(self, *state_and_stage: Any) -> list[Label]:
        """Return the actions of a state. In a model that varies by stage, give the stage too."""
        if callable(self._actions):
            return _as_action_list(self._actions(*state_and_stage))
        return self._actions

    def run(self) -> None:
        """Add every state that can be reached from the start to the collector, breadth first."""
        # The collector appends each new state to this list, so the loop comes to it in turn.
        reached = self.collector.reached
        for state in reached:
            if not self.is_terminal(state):
                self.collector.add(state, self.actions_in(state), self.outcomes)
            self.check_count(len(reached), reached[-1])

    def check_count(self, n_states: int, latest_state: Label) -> None:
        """Give up if too many states have been found."""
        if n_states <= self._max_states:
            return
        # States that differ only by rounding are a likely cause, with a message of their own.
        check_distinct(Labels(self.collector.reached), "states")
        raise ModelError(
            f"passed the limit of {self._max_states:,} states, at {in_prose(latest_state)}; "
            "cap the state so that the model is finite, or raise max_states"
        )

    def model(
        self, pairs: Pairs, objective: ObjectiveOptions, negative_costs: NegativeCosts, name: str
    ) -> MDP:
        """Return the model of the collector's `pairs`, once the search is over."""
        terminal = np.fromiter(map(self.is_terminal, pairs.states), bool, len(pairs.states))
        if self._listed_terminal:
            _check_terminal_states(self._listed_terminal, pairs.states, bool(terminal.any()))
        payments, objective = settle_direction(pairs.payments, objective, negative_costs)
        pairs = pairs.with_payments(payments)
        return build(
            pairs, Objective.of(**objective), start=self._start, terminal=terminal, name=name
        )


def for_each_pair(pairs: Pairs, function: Callable[[Label, Label], Any]) -> list[Any]:
    """Call a user's function with the state and the action of each pair."""
    return list(map(function, pairs.states.at(pairs.state), pairs.actions.at(pairs.action)))


def _distinct_starts(start: Start) -> Iterable[Label]:
    """Return each state that `start` names, once. A tuple is one state."""
    if isinstance(start, list | set | frozenset | range | Mapping):
        return dict.fromkeys(start)
    return [start]


def _as_action_list(actions: object) -> list[Label]:
    if isinstance(actions, str) or not hasattr(actions, "__iter__"):
        raise ModelError(f"a state's actions must be a list, not {actions!r}")
    return list(actions)


def _listed_terminal_states(terminal: Callable[[Label], bool] | States) -> Labels:
    """Return the states that `terminal` lists, which are none if it is a function."""
    if terminal is None or callable(terminal):
        return Labels([])
    states = named_states(terminal)
    return Labels(tuple(state) if isinstance(state, list) else state for state in states)


def _check_terminal_states(terminal: Labels, states: Labels, is_any_reached: bool) -> None:
    """Refuse a list of terminal states that seems misspelt, or of which none is among `states`.

    Otherwise some of the list may be out of reach.
    """
    unreached = [label for label in terminal if label not in states]
    for label in unreached:
        position = states.match(label)
        if position is not None:
            raise ModelError(
                f"no state is {label!r}, but one is {states[position]!r}; spell them alike"
            )

    other_words = [state for state in states if isinstance(state, str) and state not in terminal]
    for label in unreached:
        # Numbered labels such as s10 and s11 are alike on purpose.
        if not isinstance(label, str) or any(map(str.isdigit, label)):
            continue
        similar = difflib.get_close_matches(label, other_words, n=1, cutoff=_TYPO_SIMILARITY)
        if similar:
            raise ModelError(
                f"the terminal state {label!r} is never reached, but {similar[0]!r} is; spell "
                "them alike, or leave it out"
            )

    check_distinct(Labels([*states, *unreached]), "states")
    if not is_any_reached:
        raise ModelError(f"none of the terminal states, such as {unreached[0]!r}, can be reached")
