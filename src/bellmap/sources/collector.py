"""Gathering labelled outcomes one at a time."""

import contextlib
from array import array
from collections.abc import Iterable

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import Outcome
from bellmap.model.outcomes import Transitions


class Collector:
    """Numbers states and actions as they first appear, and keeps outcomes in compact columns."""

    def __init__(self, states: Iterable[Label] = (), max_outcomes: int = MAX_OUTCOMES) -> None:
        self._states = {state: position for position, state in enumerate(states)}
        self._actions: dict[Label, int] = {}
        self._positions = array("i")
        self._numbers = array("d")
        self._max_outcomes = min(max_outcomes, MAX_OUTCOMES)

    def add(self, state: Label, action: Label, outcomes: Iterable[Iterable[Label]]) -> list[Label]:
        """Add an action's outcomes, and return the states in which play can go on."""
        place = f"state {in_prose(state)} action {in_prose(action)}"
        if not isinstance(outcomes, Iterable):
            raise ModelError(f"{place} has {outcomes!r} instead of a list of outcomes")
        states, actions, before, reached = self._states, self._actions, len(self._positions), []
        for entry in outcomes:
            try:
                probability, next_state, reward, terminated = Outcome(*entry)
                if terminated not in (True, False):
                    raise TypeError
                if -PROBABILITY_ROUNDING <= probability <= 0:
                    probability, next_state = 0, state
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
                    f"{place} has the outcome {entry!r}; an outcome is (probability, next state, "
                    "reward) or (probability, next state, reward, terminated), with a hashable "
                    "state such as a tuple"
                ) from None
            if not terminated:
                reached.append(next_state)
            if len(self._positions) > 3 * self._max_outcomes:
                raise ModelError(
                    f"the model passed the limit of {self._max_outcomes:,} outcomes, at {place}; "
                    "cap the state and the outcomes so that it is finite, or raise max_states"
                )
        if len(self._positions) == before:
            raise ModelError(f"{place} has no outcomes")
        return reached

    def transitions(self, also: Iterable[Label] = ()) -> Transitions:
        """Return the outcomes, over the states that they name and those in `also`."""
        for label in also:
            self._states.setdefault(label, len(self._states))
        if any(isinstance(label, np.float32) for label in self._states):
            # How coarsely they round is forgotten once they are plain floats.
            check_distinct(Labels(self._states), "states")
        states, new_state = _sorted_if_numeric(self._states)
        actions, new_action = _sorted_if_numeric(self._actions)
        state, action, next_state = np.reshape(self._positions, (-1, 3)).T
        probability, reward, terminated = np.reshape(self._numbers, (-1, 3)).T
        return Transitions(
            states=states,
            actions=actions,
            state=new_state[state],
            action=new_action[action],
            next_state=new_state[next_state],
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


def _sorted_if_numeric(numbered: dict[Label, int]) -> tuple[Labels, Ints]:
    """Sort numbers and tuples, so that row i of a Q array is state i however they were found."""
    labels = [label.item() if isinstance(label, np.generic) else label for label in numbered]
    order = list(range(len(labels)))
    if all(isinstance(label, int | float | tuple) for label in labels):
        with contextlib.suppress(TypeError):
            order = sorted(order, key=labels.__getitem__)
    return Labels(labels[position] for position in order), np.argsort(order).astype(np.int32)
