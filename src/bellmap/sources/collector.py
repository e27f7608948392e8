"""Gathering labelled outcomes from a function or a nested table."""

import contextlib
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Ints, owners
from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import Outcome
from bellmap.model.outcomes import Pairs, Payments
from bellmap.model.weights import Reward, weights_of

_BATCH = 20_000
_FORM = (
    "an outcome is (probability, next state, reward) or (probability, next state, reward, "
    "terminated), with a hashable state such as a tuple"
)


class Collector:
    """Numbers states and actions as they first appear, and keeps outcomes in compact columns."""

    def __init__(
        self,
        states: Iterable[Label] = (),
        starts: Iterable[Label] = (),
        max_outcomes: int = MAX_OUTCOMES,
    ) -> None:
        self.reached = list(starts)
        """The starts, and then each state in which play can go on, as it is found."""
        self._starts, self._going_on = set(self.reached), dict[Label, int]()
        self._states = {state: position for position, state in enumerate(states)}
        self._max_outcomes = min(max_outcomes, MAX_OUTCOMES)
        self._limit = min(_BATCH, self._max_outcomes)
        # Per pair: its state's position, its action, and where its outcomes stop.
        self._owners, self._actions, self._stops = list[int](), list[Label](), [0]
        # Per outcome: its probability, its next state's position and its reward, first in lists.
        self._batch: tuple[list[Any], list[Any], list[Any]] = [], [], []
        self._chances, self._next, self._ends = array("d"), array("i"), array("i")
        self._parts: dict[str | None, array[float]] = {}

    def add(
        self,
        state: Label,
        actions: Iterable[Label],
        outcomes: Callable[[Label, Label], Iterable[Any]],
    ) -> None:
        """Add each action's outcomes. This loop is most of what `from_function` costs."""
        (chances, reached, rewards), stops, known = self._batch, self._stops, self._going_on.get
        count, limit, own = (
            stops[-1],
            self._limit,
            self._states.setdefault(state, len(self._states)),
        )
        for action in actions:
            self._owners.append(own)
            self._actions.append(action)
            entries = outcomes(state, action)
            for entry in entries if hasattr(entries, "__iter__") else self._refuse(entries, "list"):
                try:
                    if len(entry) == 3:
                        chance, label, reward = entry
                        position = known(label)
                        if position is None or not chance > 0:
                            chance, position = self._place(state, chance, label, False, count)
                    else:
                        chance, label, reward, ended = entry
                        position = known(label)
                        if position is None or ended is not False or not chance > 0:
                            chance, position = self._place(state, chance, label, ended, count)
                except (TypeError, ValueError, OverflowError):
                    chance, position, reward = self._unusual(state, entry, count)
                chances.append(chance)
                reached.append(position)
                rewards.append(reward)
                count += 1
                if count > limit:
                    limit = self._flush()
            if count == stops[-1]:
                raise ModelError(f"{self._pair_name(-1)} has no outcomes")
            stops.append(count)

    def _place(
        self, state: Label, chance: Any, label: Label, ended: Any, at: int
    ) -> tuple[Any, int]:
        """Number a next state that is new, impossible, or entered as the episode ends."""
        if ended not in (True, False):
            raise TypeError
        if -PROBABILITY_ROUNDING <= chance <= 0:
            chance, label = 0, state
        position = self._states.setdefault(label, len(self._states))
        if ended:
            self._ends.append(at)
        elif label not in self._going_on:
            self._going_on[label] = position
            if label not in self._starts:
                self.reached.append(label)
        return chance, position

    def _unusual(self, state: Label, entry: Any, at: int) -> tuple[Any, int, Any]:
        """Take an outcome that has no length, or refuse one that is malformed."""
        try:
            chance, label, reward, ended = Outcome(*entry)
            return *self._place(state, chance, label, ended, at), reward
        except (TypeError, ValueError, OverflowError):
            raise ModelError(f"{self._pair_name(-1)} has the outcome {entry!r}; {_FORM}") from None

    def _refuse(self, given: Any, kind: str) -> Any:
        if hasattr(given, "__getitem__"):
            return given
        raise ModelError(f"{self._pair_name(-1)} has {given!r} instead of a {kind} of outcomes")

    def _pair_name(self, pair: int) -> str:
        state = list(self._states)[self._owners[pair]]
        return f"state {in_prose(state)} action {in_prose(self._actions[pair])}"

    def _flush(self) -> int:
        """Move the batch into the arrays; return the count at which to do so again."""
        (chances, reached, rewards), before = self._batch, len(self._next)
        if before + len(reached) > self._max_outcomes:
            raise ModelError(
                f"the model passed the limit of {self._max_outcomes:,} outcomes, at "
                f"{self._pair_name(-1)}; cap the state and the outcomes so that it is finite, "
                "or raise max_states"
            )
        self._chances += self._numbers(chances, "probability")
        try:
            paid: dict[str | None, array[float]] = {None: array("d", rewards)}
        except (TypeError, OverflowError):
            named = list(map(named_rewards, rewards))
            paid = {
                name: self._numbers([each.get(name, 0) for each in named], "reward")
                for name in dict.fromkeys(name for each in named for name in each)
            }
        for name in [*self._parts, *(name for name in paid if name not in self._parts)]:
            part = self._parts[name] if name in self._parts else array("d", bytes(8 * before))
            part += paid.get(name) or array("d", bytes(8 * len(reached)))
            self._parts[name] = part
        self._next.fromlist(reached)
        for each in self._batch:
            each.clear()
        self._limit = min(len(self._next) + _BATCH, self._max_outcomes)
        return self._limit

    def _numbers(self, items: list[Any], noun: str) -> "array[float]":
        found = array("d")
        try:
            found.fromlist(items)
        except (TypeError, OverflowError):
            with contextlib.suppress(TypeError, OverflowError):
                found.extend(items)  # This stops at the first that is no number.
            pair = bisect_right(self._stops, len(self._next) + len(found)) - 1
            raise ModelError(
                f"{self._pair_name(pair)} has the {noun} {items[len(found)]!r}; {_FORM}"
            ) from None
        return found

    def pairs(self, reward: Reward | None = None) -> Pairs:
        """Return the outcomes, over the states that they name and the starts."""
        self._flush()
        for label in self.reached[: len(self._starts)]:
            self._states.setdefault(label, len(self._states))
        if np.float32 in set(map(type, self._states)):
            # How coarsely they round is forgotten once they are plain floats.
            check_distinct(Labels(self._states), "states")
        try:
            numbered = {action: at for at, action in enumerate(dict.fromkeys(self._actions))}
        except TypeError:
            raise ModelError("an action is not hashable; use a tuple for a list") from None
        states, new_state = _sorted_if_numeric(self._states)
        actions, new_action = _sorted_if_numeric(numbered)
        terminated = np.zeros(len(self._next), bool)
        terminated[np.array(self._ends)] = True
        return Pairs(
            states,
            actions,
            new_state[np.array(self._owners, np.int32)],
            new_action[np.fromiter(map(numbered.__getitem__, self._actions), np.int32)],
            np.array(self._stops, np.int32),
            new_state[np.asarray(self._next)],
            np.asarray(self._chances),
            payments_of({name: np.asarray(part) for name, part in self._parts.items()}, reward),
            terminated,
        )


def named_rewards(given: Any) -> Mapping[str | None, Any]:
    """Return the rewards in a mapping or a named tuple by name, and a lone one under None."""
    if isinstance(given, Mapping):
        return given
    return given._asdict() if hasattr(given, "_asdict") else {None: given}


def payments_of(parts: Mapping[Any, Any], reward: Reward | None, per: Any = "outcome") -> Payments:
    """Weigh named rewards. One without a name is called reward, unless it is all that there is."""
    named = {str(name): part for name, part in parts.items() if name is not None}
    if not named and reward is None:
        return Payments(parts[None], per)
    has_bare_rewards = None in parts and (parts[None].any() or not named)
    if has_bare_rewards:
        named["reward"] = named.get("reward", 0) + parts[None]
    payments = Payments.of(named, reward, per)
    if has_bare_rewards and "reward" not in weights_of(reward or "reward", named):
        raise ModelError(
            "some outcomes pay a bare number, which would count for nothing beside the named "
            'rewards. Give it a name too, or add it to the sum as "reward"'
        )
    return payments


def absorbing(rows: Pairs) -> Flags:
    """Find the states that only end the episode, in place and unpaid, as Gymnasium's holes do."""
    state = rows.state[owners(rows.offsets)]
    idle = (rows.next_state == state) & rows.terminated & (rows.reward == 0)
    flags = np.zeros(len(rows.states), bool)
    flags[state] = True
    flags[state[~idle]] = False
    return flags


def _sorted_if_numeric(numbered: dict[Label, int]) -> tuple[Labels, Ints]:
    """Sort numbers and tuples, so that row i of a Q array is state i however they were found."""
    labels, order = list(numbered), list(range(len(numbered)))
    if any(issubclass(kind, np.generic) for kind in set(map(type, labels))):
        labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if all(issubclass(kind, int | float | tuple) for kind in set(map(type, labels))):
        with contextlib.suppress(TypeError):
            order = sorted(order, key=labels.__getitem__)
    return Labels(map(labels.__getitem__, order)), np.argsort(order).astype(np.int32)
