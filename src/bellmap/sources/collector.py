"""Gathering labelled outcomes one at a time."""

from array import array
from collections.abc import Iterable

import numpy as np

from bellmap.core.arrays import Flags
from bellmap.core.builder import Transitions
from bellmap.core.errors import ModelError
from bellmap.core.labels import Label, Labels, in_prose
from bellmap.core.model import Outcome


class Collector:
    """Numbers states and actions as they first appear, and keeps outcomes in compact columns."""

    def __init__(self, states: Iterable[Label] = (), actions: Iterable[Label] = ()) -> None:
        self.states = {state: position for position, state in enumerate(states)}
        self.actions = {action: position for position, action in enumerate(actions)}
        self._positions = array("i")
        self._numbers = array("d")

    def __len__(self) -> int:
        return len(self._positions) // 3

    def add(self, state: Label, action: Label, outcomes: Iterable[Iterable[Label]]) -> None:
        """Add an action's outcomes: (probability, next state, reward[, terminated]) each."""
        states, actions = self.states, self.actions
        count = len(self)
        for entry in outcomes:
            try:
                probability, next_state, reward, terminated = Outcome(*entry)
                if terminated not in (True, False):
                    raise TypeError
                self._numbers.extend((probability, reward, bool(terminated)))
                self._positions.extend(
                    (
                        states.setdefault(state, len(states)),
                        actions.setdefault(action, len(actions)),
                        states.setdefault(next_state, len(states)),
                    )
                )
            except (TypeError, ValueError, OverflowError):
                raise ModelError(
                    f"state {in_prose(state)} action {in_prose(action)} has the outcome {entry!r}; "
                    "an outcome is (probability, next state, reward) or (probability, next state, "
                    "reward, terminated), with a hashable state such as a tuple"
                ) from None
        if len(self) == count:
            raise ModelError(f"state {in_prose(state)} action {in_prose(action)} has no outcomes")

    def transitions(self) -> Transitions:
        state, action, next_state = np.reshape(self._positions, (-1, 3)).T.copy()
        probability, reward, terminated = np.reshape(self._numbers, (-1, 3)).T
        return Transitions(
            states=Labels(self.states),
            actions=Labels(self.actions),
            state=state,
            action=action,
            next_state=next_state,
            probability=probability.copy(),
            reward=reward.copy(),
            terminated=terminated != 0,
        )


def absorbing(transitions: Transitions) -> Flags:
    """Find the states that only end the episode, in place and unpaid, as Gymnasium's holes do."""
    stays = transitions.next_state == transitions.state
    idle = stays & transitions.terminated & (transitions.reward == 0)
    flags = np.zeros(len(transitions.states), bool)
    flags[transitions.state] = True
    flags[transitions.state[~idle]] = False
    return flags
