"""Give each observation of an environment the number of a state, which is its row in a table.

A small space is listed whole, before training. In a large space, or with the user's `state`
function, states are numbered as they are first seen. `numbering_of` chooses between the two.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from gymnasium import spaces

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import label_text
from bellmap.learning.envs.observations import bins_of, finite_labels, is_integer_box, size_of
from bellmap.learning.learner import Job
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import MAX_STATES
from bellmap.model.mdp import MDP
from bellmap.model.observed import ObservedLabels, as_label, form_of

# A larger space is not listed, since it seldom has more than a few of its states in reach.
_MAX_LISTED_STATES = 100_000
# The tables for states that are numbered as they are seen are allocated before training. These
# round figures bound that memory: an array over the pairs takes at most 160 MB.
_MAX_SEEN_STATES = 2_000_000
_MAX_SEEN_PAIRS = 20_000_000
# A step can bring two new states: the start of its episode, and the state that it leads to.
_MAX_NEW_STATES_PER_STEP = 2


class SpaceNumbering(ABC):
    """A numbering of states from 0 up. Its length is the number of states that it has so far.

    Attributes:
        room: The most states that it can ever have, and so the rows that a table needs.
        expected: How many states there are, or 0 if that is not known beforehand.
    """

    room: int
    expected: int

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def find(self, observation: Any) -> int | None:
        """Return the number of an observation's state, or None if it has none."""

    def number(self, observation: Any) -> int | None:
        """Do as `find` does, but give a new state the next number if the numbering can grow."""
        return self.find(observation)

    def expect(self, states: Iterable[Label]) -> None:
        """Number the states of an earlier run before they are seen, if the numbering can grow."""
        return

    @abstractmethod
    def label_of(self, state: int) -> Label:
        """Return the label of the state with this number."""

    @abstractmethod
    def labels(self) -> Labels:
        """Return the labels of all the states so far, in the order of their numbers."""


class ListedNumbering(SpaceNumbering):
    """Numbers every member of a space beforehand, in the space's own order."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self.room = len(labels)
        self.expected = len(labels)

    def __len__(self) -> int:
        return self.room

    def find(self, observation: Any) -> int | None:
        return self._labels.find(observation)

    def label_of(self, state: int) -> Label:
        return self._labels[state]

    def labels(self) -> Labels:
        return self._labels


class GrowingNumbering(SpaceNumbering):
    """Numbers states in the order in which they are first seen.

    Args:
        space: The space of the observations.
        state_function: The user's function from an observation to its state. If it is None, each
            observation is a state.
        room: The most states to allow.
    """

    def __init__(
        self, space: spaces.Space[Any], state_function: Callable[[Any], Label] | None, room: int
    ) -> None:
        self._space = space
        self._state_function = state_function
        self.room = room
        self.expected = 0
        self._labels: list[Label] = []
        self._number_by_label: dict[Label, int] = {}
        # A saved file may hold only the text of a label, so the states of an earlier run are also
        # recognised by how they print.
        self._earlier_number_by_text: dict[str, int] = {}
        # These are the forms of the earlier run's labels, until the first state is checked by them.
        self._earlier_forms: set[object] = set()

    def __len__(self) -> int:
        return len(self._labels)

    def find(self, observation: Any) -> int | None:
        return self._number_by_label.get(self._label_of_observation(observation))

    def number(self, observation: Any) -> int:
        label = self._label_of_observation(observation)
        if self._earlier_forms:
            self._check_first_state(label)
        state = self._number_by_label.get(label)
        if state is None and self._earlier_number_by_text:
            state = self._match_earlier_state(label)
        if state is None:
            state = self._append(label)
        return state

    def expect(self, states: Iterable[Label]) -> None:
        for label in map(as_label, states):
            state = self._number_by_label.get(label)
            if state is None:
                state = self._append(label)
            self._earlier_number_by_text[label_text(label)] = state
            self._earlier_forms.add(form_of(label))

    def label_of(self, state: int) -> Label:
        return self._labels[state]

    def labels(self) -> Labels:
        if self._state_function is None:
            return ObservedLabels(self._labels)
        return ObservedLabels(self._labels, self._state_function, self._space.contains)

    def _label_of_observation(self, observation: Any) -> Label:
        if self._state_function is None:
            return as_label(observation)
        return as_label(self._state_function(observation))

    def _check_first_state(self, label: Label) -> None:
        """Refuse an earlier run whose states look nothing like the first state of this one."""
        if form_of(label) not in self._earlier_forms:
            raise BellmapError(
                f"start_from has states such as {self._labels[0]!r:.60}, but the first "
                f"here is {label!r:.60}; give the same environment and state function as before"
            )
        self._earlier_forms.clear()

    def _match_earlier_state(self, label: Label) -> int | None:
        """If an earlier run's state prints as `label` does, relabel it and return its number."""
        state = self._earlier_number_by_text.pop(label_text(label), None)
        if state is not None:
            self._number_by_label[label] = state
            self._labels[state] = label
        return state

    def _append(self, label: Label) -> int:
        """Give a label the next number, and return that."""
        state = len(self._labels)
        if state == self.room:
            raise BellmapError(
                f"over {self.room:,} states were met, too many for a table; give state=, a "
                "function that keeps only what matters of an observation"
            )
        self._number_by_label[label] = state
        self._labels.append(label)
        return state


def numbering_of(job: Job) -> SpaceNumbering:
    """Return the numbering that suits a job's environment, its `bins` and its `state` function."""
    env = job.source
    assert not isinstance(env, MDP)
    space = env.observation_space

    if job.state is not None:
        if job.bins is not None:
            raise BellmapError(
                "give bins or state, not both; the state function can do the binning"
            )
        return GrowingNumbering(space, job.state, _max_states(job, env.action_space))

    if isinstance(space, spaces.Box):
        if job.bins is not None or not is_integer_box(space):
            return ListedNumbering(bins_of(env, job.bins))
    elif job.bins is not None:
        raise BellmapError(f"bins are for Box observations, but these are {space}")

    if is_listed(space):
        return ListedNumbering(finite_labels(space, "observations"))
    _refuse_continuous_parts(space)
    return GrowingNumbering(space, None, _max_states(job, env.action_space))


def is_listed(space: spaces.Space[Any]) -> bool:
    """Return whether a space is small enough for all its members to be numbered beforehand."""
    # People index a table by a Discrete observation, so its rows keep that order if they can.
    is_discrete = isinstance(space, spaces.Discrete)
    max_listed = MAX_STATES if is_discrete else _MAX_LISTED_STATES
    return size_of(space) <= max_listed


def _max_states(job: Job, action_space: spaces.Space[Any]) -> int:
    """Return how many states a growing numbering should have room for."""
    n_actions = len(finite_labels(action_space, "actions"))
    max_states = min(_MAX_SEEN_STATES, _MAX_SEEN_PAIRS // n_actions)
    if job.steps is None or job.start_from is not None:
        return max_states
    return min(max_states, _MAX_NEW_STATES_PER_STEP * job.steps)


def _refuse_continuous_parts(space: spaces.Space[Any], path: str = "") -> None:
    """Refuse a space with a continuous part, in which hardly any state would be seen twice.

    `path` says where `space` lies within the whole observation, as in "['arm'][0]".
    """
    if isinstance(space, spaces.Box) and not is_integer_box(space):
        raise BellmapError(
            f"the part {path} of the observations is continuous; give state=, a function that "
            "rounds it or leaves it out (on the command line, --state module:function)"
        )
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            _refuse_continuous_parts(part, f"{path}[{key!r}]")
