"""Giving an environment's observations the numbers of states."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from gymnasium import spaces

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import printed
from bellmap.learning.envs.observations import binned, finite_labels, is_whole, size_of
from bellmap.learning.learner import Job
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import MAX_STATES
from bellmap.model.mdp import MDP
from bellmap.model.observed import ObservedLabels, as_label, form_of

# A larger space seldom has more than a few of its states in reach.
_MOST_LISTED = 100_000
_MOST_MET, _MOST_PAIRS_MET = 2_000_000, 20_000_000


class SpaceNumbering(ABC):
    """The numbers run from 0 to its length, which may grow up to `room`."""

    room: int
    expected: int
    """How many states there are, as far as that is known beforehand."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def find(self, observation: Any) -> int | None:
        """Return an observation's number, if it has one."""

    def number(self, observation: Any) -> int | None:
        """Like `find`, but give a new state the next number. None is for one outside the space."""
        return self.find(observation)

    def expect(self, states: Iterable[Label]) -> None:
        """Number these states before they are met."""
        return

    @abstractmethod
    def label_of(self, state: int) -> Label:
        """Name a state."""

    @abstractmethod
    def labels(self) -> Labels:
        """Name them all."""


class ListedNumbering(SpaceNumbering):
    """Every member of a space, in its own order."""

    def __init__(self, labels: Labels) -> None:
        self._labels, self.room, self.expected = labels, len(labels), len(labels)

    def __len__(self) -> int:
        return self.room

    def find(self, observation: Any) -> int | None:
        return self._labels.find(observation)

    def label_of(self, state: int) -> Label:
        return self._labels[state]

    def labels(self) -> Labels:
        return self._labels


class Met(SpaceNumbering):
    """The states in the order in which they were met."""

    def __init__(
        self, space: spaces.Space[Any], function: Callable[[Any], Label] | None, room: int
    ) -> None:
        self._space, self._function, self.room, self.expected = space, function, room, 0
        self._numbers: dict[Label, int] = {}
        self._states: list[Label] = []
        self._inherited: dict[str, int] = {}
        """The states of an earlier run, as a saved file may spell them."""
        self._forms: set[object] = set()

    def __len__(self) -> int:
        return len(self._states)

    def _state_of(self, observation: Any) -> Label:
        return as_label(observation if self._function is None else self._function(observation))

    def find(self, observation: Any) -> int | None:
        return self._numbers.get(self._state_of(observation))

    def number(self, observation: Any) -> int:
        state = self._state_of(observation)
        if self._forms:
            if form_of(state) not in self._forms:
                raise BellmapError(
                    f"start_from has states such as {self._states[0]!r:.60}, but the first "
                    f"here is {state!r:.60}; give the same environment and state function as before"
                )
            self._forms.clear()
        is_new = self._inherited and state not in self._numbers
        if is_new and (known := self._inherited.pop(printed(state), None)) is not None:
            self._numbers[state], self._states[known] = known, state
        return self._number(state)

    def expect(self, states: Iterable[Label]) -> None:
        for state in map(as_label, states):
            self._inherited[printed(state)] = self._number(state)
            self._forms.add(form_of(state))

    def _number(self, state: Label) -> int:
        if (found := self._numbers.get(state)) is not None:
            return found
        if len(self._states) == self.room:
            raise BellmapError(
                f"over {self.room:,} states were met, too many for a table; give state=, a "
                "function that keeps only what matters of an observation"
            )
        self._numbers[state] = len(self._states)
        self._states.append(state)
        return len(self._states) - 1

    def label_of(self, state: int) -> Label:
        return self._states[state]

    def labels(self) -> Labels:
        if self._function is None:
            return ObservedLabels(self._states)
        return ObservedLabels(self._states, self._function, self._space.contains)


def numbering_of(job: Job) -> SpaceNumbering:
    """List a small space or a binned one. Number the states of any other as they are met."""
    env = job.source
    assert not isinstance(env, MDP)
    space = env.observation_space
    if job.state is None:
        if isinstance(space, spaces.Box) and not (is_whole(space) and job.bins is None):
            return ListedNumbering(binned(env, job.bins))
        if job.bins is not None:
            raise BellmapError(f"bins are for Box observations, but these are {space}")
        # People index a table by a Discrete observation, so its rows keep that order if they can.
        if size_of(space) <= (MAX_STATES if isinstance(space, spaces.Discrete) else _MOST_LISTED):
            return ListedNumbering(finite_labels(space, "observations"))
        _refuse_continuous(space)
    elif job.bins is not None:
        raise BellmapError("give bins or state, not both; the state function can do the binning")
    room = min(_MOST_MET, _MOST_PAIRS_MET // len(finite_labels(env.action_space, "actions")))
    unlimited = job.steps is None or job.start_from is not None
    return Met(space, job.state, int(min(room, math.inf if unlimited else 2 * (job.steps or 0))))


def _refuse_continuous(space: spaces.Space[Any], name: str = "") -> None:
    if isinstance(space, spaces.Box) and not is_whole(space):
        raise BellmapError(
            f"the part {name} of the observations is continuous; give state=, a function that "
            "rounds it or leaves it out (on the command line, --state module:function)"
        )
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            _refuse_continuous(part, f"{name}[{key!r}]")
