"""Gathers labelled outcomes from a function or a nested table, one state at a time.

States are numbered as they first appear. Outcomes are appended to plain lists, which is the
fastest thing that Python can do for each. Now and then that batch is moved into typed arrays,
which take far less memory, and that move also checks that the numbers are numbers.
"""

import contextlib
import dataclasses
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import Outcome
from bellmap.model.outcomes import Pairs
from bellmap.model.payments import Payments
from bellmap.model.weights import Reward
from bellmap.sources.named_rewards import RewardName, named_rewards, payments_of

# A round figure. A larger batch keeps more Python objects alive, and a smaller is moved more often.
_OUTCOMES_PER_BATCH = 20_000
_BYTES_PER_FLOAT = 8
_LATEST_PAIR = -1
_FORM_OF_AN_OUTCOME = (
    "an outcome is (probability, next state, reward) or (probability, next state, reward, "
    "terminated), with a hashable state such as a tuple"
)


class Collector:
    """Collects outcomes. Call `add` for each state, and then `pairs` for the builder's input.

    Args:
        states: States to number first, in this order.
        starts: The distinct states from which a search begins.
        max_outcomes: The number of outcomes past which the model is refused.

    Attributes:
        reached: The starts, and then each state in which an episode can go on, in the order of
            discovery. `add` appends to it, so a loop over it is a breadth-first search.
    """

    def __init__(
        self,
        states: Iterable[Label] = (),
        starts: Iterable[Label] = (),
        max_outcomes: int = MAX_OUTCOMES,
    ) -> None:
        self.reached = list(starts)
        self._starts = set(self.reached)
        self._position_of_state = {state: position for position, state in enumerate(states)}
        # The positions of only those states that some outcome enters without ending the episode.
        self._position_of_continuing_state: dict[Label, int] = {}
        self._max_outcomes = min(max_outcomes, MAX_OUTCOMES)
        # The batch is moved once there are more outcomes than this in all.
        self._flush_after = min(_OUTCOMES_PER_BATCH, self._max_outcomes)

        # These have an item for each pair.
        self._pair_state: list[int] = []
        self._pair_action: list[Label] = []
        self._offsets = [0]

        # In a model that varies by stage, these have an item for each run of pairs of one stage.
        self._run_stage: list[int] = []
        self._run_first_pair: list[int] = []

        # These have an item for each outcome in the batch.
        self._batch_probability: list[Any] = []
        self._batch_next_state: list[int] = []
        self._batch_reward: list[Any] = []

        # These have an item for each outcome before the batch.
        self._probability = array("d")
        self._next_state = array("i")
        self._rewards: dict[RewardName, array[float]] = {}

        # These are the numbers of the outcomes that end the episode.
        self._ending_outcomes = array("i")

    @property
    def n_states(self) -> int:
        """The number of states so far."""
        return len(self._position_of_state)

    def has_state(self, state: Label) -> bool:
        """Whether a state has been added, or some outcome leads to it."""
        return state in self._position_of_state

    def begin_stage(self, stage: int) -> None:
        """Say which stage the next pairs belong to, and start `continuing_states` afresh."""
        self._run_stage.append(stage)
        self._run_first_pair.append(len(self._pair_state))
        self._position_of_continuing_state.clear()
        del self.reached[len(self._starts) :]

    def continuing_states(self) -> list[Label]:
        """Return the states that this stage's outcomes can enter without ending the episode."""
        return list(self._position_of_continuing_state)

    def add(
        self,
        state: Label,
        actions: Iterable[Label],
        outcomes: Callable[[Label, Label], Iterable[Any]],
    ) -> None:
        """Add `outcomes(state, action)` for each of a state's actions.

        This loop is most of what `from_function` costs. So it keeps what it needs in local names,
        and calls no method for the usual outcome: a possible one that goes on in a known state.
        """
        probabilities = self._batch_probability
        next_states = self._batch_next_state
        rewards = self._batch_reward
        offsets = self._offsets
        find_continuing_state = self._position_of_continuing_state.get
        flush_after = self._flush_after
        n_outcomes = offsets[-1]
        state_position = self._position_of_state.setdefault(state, len(self._position_of_state))

        for action in actions:
            self._pair_state.append(state_position)
            self._pair_action.append(action)
            entries = outcomes(state, action)
            if not hasattr(entries, "__iter__") and not hasattr(entries, "__getitem__"):
                raise self._error_in_pair(f"has {entries!r} instead of a list of outcomes")
            for entry in entries:
                try:
                    if len(entry) == 3:
                        chance, label, reward = entry
                        position = find_continuing_state(label)
                        if position is None or not chance > 0:
                            chance, position = self._enter(state, chance, label, False, n_outcomes)
                    else:
                        chance, label, reward, ends = entry
                        position = find_continuing_state(label)
                        if position is None or ends is not False or not chance > 0:
                            chance, position = self._enter(state, chance, label, ends, n_outcomes)
                except (TypeError, ValueError, OverflowError):
                    chance, position, reward = self._read_unusual(state, entry, n_outcomes)
                probabilities.append(chance)
                next_states.append(position)
                rewards.append(reward)
                n_outcomes += 1
                if n_outcomes > flush_after:
                    self._flush()
                    flush_after = self._flush_after
            if n_outcomes == offsets[-1]:
                raise self._error_in_pair("has no outcomes")
            offsets.append(n_outcomes)

    def _enter(
        self, state: Label, chance: Any, next_state: Label, terminated: Any, outcome_number: int
    ) -> tuple[Any, int]:
        """Record an outcome of `state` that is impossible, ends the episode or enters a new state.

        Returns:
            The outcome's probability, and the position of its next state.

        Raises:
            TypeError: If the outcome is malformed. `_read_unusual` makes a message of that.
        """
        if terminated not in (True, False):
            raise TypeError
        if -PROBABILITY_ROUNDING <= chance <= 0:
            # An impossible outcome must not bring its next state into the model.
            return 0, self._position_of_state[state]
        position = self._position_of_state.setdefault(next_state, len(self._position_of_state))
        if terminated:
            self._ending_outcomes.append(outcome_number)
        elif next_state not in self._position_of_continuing_state:
            self._position_of_continuing_state[next_state] = position
            if next_state not in self._starts:
                self.reached.append(next_state)
        return chance, position

    def _read_unusual(self, state: Label, entry: Any, outcome_number: int) -> tuple[Any, int, Any]:
        """Read an outcome that has no length, such as an iterator, or refuse a malformed one.

        Returns:
            Its probability, the position of its next state, and its reward.
        """
        try:
            chance, next_state, reward, terminated = Outcome(*entry)
            chance, position = self._enter(state, chance, next_state, terminated, outcome_number)
        except (TypeError, ValueError, OverflowError):
            raise self._error_in_pair(f"has the outcome {entry!r}; {_FORM_OF_AN_OUTCOME}") from None
        return chance, position, reward

    def _error_in_pair(self, fault: str, pair: int = _LATEST_PAIR) -> ModelError:
        return ModelError(f"{self._pair_name(pair)} {fault}")

    def _pair_name(self, pair: int) -> str:
        state = list(self._position_of_state)[self._pair_state[pair]]
        name = f"state {in_prose(state)} action {in_prose(self._pair_action[pair])}"
        stage = self._pair_stages()
        return name if stage is None else f"{name} at stage {stage[pair]}"

    def _pair_stages(self) -> Ints | None:
        if not self._run_stage:
            return None
        run_lengths = np.diff([*self._run_first_pair, len(self._pair_state)])
        return np.repeat(np.array(self._run_stage, np.int32), run_lengths)

    def _flush(self) -> None:
        """Move the batch into the typed arrays, or refuse a model with too many outcomes."""
        n_stored = len(self._next_state)
        batch_size = len(self._batch_next_state)
        if n_stored + batch_size > self._max_outcomes:
            raise ModelError(
                f"the model passed the limit of {self._max_outcomes:,} outcomes, at "
                f"{self._pair_name(_LATEST_PAIR)}; cap the state and the outcomes so that it is "
                "finite, or raise max_states"
            )
        self._probability += self._as_numbers(self._batch_probability, "probability")

        # A named reward is 0 for every outcome that does not mention it.
        batch_rewards = self._batch_rewards_by_name()
        for name in batch_rewards:
            if name not in self._rewards:
                self._rewards[name] = _zeros(n_stored)
        for name, stored_rewards in self._rewards.items():
            if name in batch_rewards:
                stored_rewards.extend(batch_rewards[name])
            else:
                stored_rewards.extend(_zeros(batch_size))
        self._next_state.fromlist(self._batch_next_state)

        # The lists are emptied in place, since `add` holds them in local names.
        self._batch_probability.clear()
        self._batch_next_state.clear()
        self._batch_reward.clear()
        self._flush_after = min(len(self._next_state) + _OUTCOMES_PER_BATCH, self._max_outcomes)

    def _batch_rewards_by_name(self) -> "dict[RewardName, array[float]]":
        """Return an array for each reward that the batch names, with bare numbers under None."""
        with contextlib.suppress(TypeError, OverflowError):
            # Usually all are bare numbers.
            return {None: array("d", self._batch_reward)}
        rewards_per_outcome = list(map(named_rewards, self._batch_reward))
        names = dict.fromkeys(name for rewards in rewards_per_outcome for name in rewards)
        arrays = {}
        for name in names:
            amounts = [rewards.get(name, 0) for rewards in rewards_per_outcome]
            arrays[name] = self._as_numbers(amounts, "reward")
        return arrays

    def _as_numbers(self, items: list[Any], noun: str) -> "array[float]":
        """Convert a column of the batch, which messages call `noun`, refusing what is no number."""
        numbers = array("d")
        try:
            numbers.fromlist(items)
        except (TypeError, OverflowError):
            # Unlike `fromlist`, `extend` keeps the items before the faulty one, which locates it.
            with contextlib.suppress(TypeError, OverflowError):
                numbers.extend(items)
            faulty_item = items[len(numbers)]
            outcome_number = len(self._next_state) + len(numbers)
            pair = bisect_right(self._offsets, outcome_number) - 1
            fault = f"has the {noun} {faulty_item!r}; {_FORM_OF_AN_OUTCOME}"
            raise self._error_in_pair(fault, pair) from None
        return numbers

    def pairs(self, reward: Reward | None = None) -> Pairs:
        """Return all the outcomes, over the states that they name and the starts.

        If the rewards have names, `reward` is the sum of them to optimise.
        """
        pairs, rewards = self.unpaid_pairs()
        return dataclasses.replace(pairs, payments=payments_of(rewards, reward))

    def unpaid_pairs(self) -> tuple[Pairs, dict[RewardName, Floats]]:
        """Return the outcomes as if they paid nothing, and apart from them, each named reward."""
        self._flush()
        for start in self.reached[: len(self._starts)]:
            self._position_of_state.setdefault(start, len(self._position_of_state))
        if np.float32 in set(map(type, self._position_of_state)):
            # The builder checks this too, but it sees plain floats, which round less coarsely.
            check_distinct(Labels(self._position_of_state), "states")
        try:
            distinct_actions = dict.fromkeys(self._pair_action)
        except TypeError:
            raise ModelError("an action is not hashable; use a tuple for a list") from None
        position_of_action = {action: position for position, action in enumerate(distinct_actions)}

        states, final_state = _sort_if_numeric(self._position_of_state)
        actions, final_action = _sort_if_numeric(position_of_action)
        action_positions = map(position_of_action.__getitem__, self._pair_action)
        rewards = {name: np.asarray(amounts) for name, amounts in self._rewards.items()}
        terminated = np.zeros(len(self._next_state), bool)
        terminated[np.array(self._ending_outcomes)] = True
        pairs = Pairs(
            states=states,
            actions=actions,
            state=final_state[np.array(self._pair_state, np.int32)],
            action=final_action[np.fromiter(action_positions, np.int32)],
            offsets=np.array(self._offsets, np.int32),
            next_state=final_state[np.asarray(self._next_state)],
            probability=np.asarray(self._probability),
            payments=Payments(np.zeros(len(terminated))),
            terminated=terminated,
            stage=self._pair_stages(),
        )
        return pairs, rewards


def _zeros(length: int) -> "array[float]":
    return array("d", bytes(_BYTES_PER_FLOAT * length))


def _sort_if_numeric(labels_as_found: Iterable[Label]) -> tuple[Labels, Ints]:
    """Sort numbers and tuples, so that row i of a Q array is state i however they were found.

    Returns:
        The labels in their final order, and for each old position, the final one.
    """
    labels = list(labels_as_found)
    if any(issubclass(kind, np.generic) for kind in set(map(type, labels))):
        labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    order = list(range(len(labels)))
    if all(issubclass(kind, int | float | tuple) for kind in set(map(type, labels))):
        # Labels that cannot be compared, such as a number and a tuple, keep their order.
        with contextlib.suppress(TypeError):
            order = sorted(order, key=labels.__getitem__)
    return Labels(map(labels.__getitem__, order)), np.argsort(order).astype(np.int32)
