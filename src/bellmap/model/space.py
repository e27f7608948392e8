"""The states of a model and the actions open in each, without its dynamics.

A result keeps its model's space, and so can name and draw its states after the model is gone.
"""

import re
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze, owners
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose, label_text
from bellmap.model.labels import Label, Labels, named_tuple_fields
from bellmap.model.layout import Chart, Layout, direction_named
from bellmap.model.limits import MAX_DENSE_ENTRIES

if TYPE_CHECKING:
    from bellmap.model.variables import Variable

# A state is named as "age 3, wear 2" if it has up to this many variables. More would be too long.
_MAX_VARIABLES_NAMED = 6
# A message lists this many of a state's actions, which is about a line of short ones.
MAX_ACTIONS_LISTED = 12
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
# The groups are the text before a number, the number, and the text after it.
_TEXT_WITH_ONE_NUMBER = re.compile(r"(\D*?)([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(\D*)")


@cache
def named_tuple_type(names: tuple[str, ...]) -> Any:
    """Return a class of named tuples that print as plain ones, since a text may serve as a key."""
    fields = [re.sub(r"\W", "_", name) for name in names]
    named_type = namedtuple("State", fields, rename=True)  # type: ignore[misc]
    return type("State", (named_type,), {"__slots__": (), "__repr__": tuple.__repr__})


@dataclass(frozen=True, eq=False, repr=False)
class Space:
    """States, actions and the (state, action) pairs that exist.

    Pairs are numbered in order of state, and within a state in the order of `actions`.
    """

    states: Labels
    actions: Labels
    pair_offsets: Ints
    """The pairs of state `s` are `pair_offsets[s]:pair_offsets[s + 1]`."""
    pair_action: Ints
    """Per pair: the position of its action."""
    layout: Layout | None = None
    """The map of the states, if they have one."""
    action_names: tuple[str, ...] | None = None
    """Names for display, where they differ from the labels: "left" for Gymnasium's 0."""
    chart: Chart | None = None
    """How to draw states that have no map."""
    observed_as: Mapping[Label, Label] = field(default_factory=dict)
    """For states that the environment does not tell apart from another: that observation."""
    known_variable_names: tuple[str, ...] | None = None
    """What the states' variables are called, where their labels do not say."""
    decoded: Labels | None = None
    """For states that are numbers which encode several variables: each as a tuple."""

    @property
    def n_pairs(self) -> int:
        """The number of (state, action) pairs."""
        return len(self.pair_action)

    @cached_property
    def pair_state(self) -> Ints:
        """Per pair: the position of its state."""
        return freeze(owners(self.pair_offsets))

    @cached_property
    def terminal(self) -> Flags:
        """Per state: whether it has no actions."""
        return freeze(self.pair_offsets[1:] == self.pair_offsets[:-1])

    def with_field_names(self, state: Label) -> Label:
        """Return a state as a user's function gets it, with each named variable as a field."""
        names = self.known_variable_names
        if names and type(state) is tuple and len(state) == len(names):
            return named_tuple_type(names)(*state)
        return state

    @cached_property
    def variable_names(self) -> tuple[str, ...] | None:
        """What the states' variables are called, if they have names."""
        if self.known_variable_names:
            return self.known_variable_names
        return named_tuple_fields(self.states)

    @cached_property
    def variables(self) -> "Sequence[Variable]":
        """The variables that the states are made of. A state without parts is one variable."""
        # Solving needs no variables, so their reader is imported on first use.
        from bellmap.model.variables import variables_of_labels, variables_of_map

        if self.layout and not self.variable_names:
            return variables_of_map(self.layout)
        labels: Sequence[Label] = self.decoded if self.decoded else self.states
        if self.observed_as:
            labels = [self.observed_as.get(state, state) for state in labels]
        return variables_of_labels(labels, self.variable_names)

    @cached_property
    def action_amounts(self) -> tuple[Floats, str, str] | None:
        """The number in each action's name, the text before it, and the text after it.

        This is None unless the names differ only in one number, as "order 5" and "order 10" do.
        """
        amounts = []
        surrounding_texts = set()
        for action in range(len(self.actions)):
            match = _TEXT_WITH_ONE_NUMBER.fullmatch(self.action_name(action))
            if match is None:
                return None
            prefix, number, suffix = match.groups()
            amounts.append(float(number))
            surrounding_texts.add((prefix, suffix))
        if len(surrounding_texts) != 1:
            return None
        prefix, suffix = surrounding_texts.pop()
        return np.array(amounts), prefix, suffix

    @cached_property
    def has_coded_actions(self) -> bool:
        """Whether the actions' labels mean little without their names, as 0 does for "left".

        That is not so where a name only adds words to its label's numbers, as "order 3" does to 3.
        """
        if not self.action_names:
            return False
        for action, name in zip(self.actions, self.action_names, strict=False):
            if _NUMBER.findall(name) != label_text(action).split(","):
                return True
        return False

    def exported_action_names(self) -> list[str]:
        """Return what data, which programs read, calls each action: its label, unless coded."""
        if self.has_coded_actions:
            return [self.action_name(action) for action in range(len(self.actions))]
        return list(map(label_text, self.actions))

    def action_name(self, action: int) -> str:
        """Return the display name of the action at position `action`."""
        if self.action_names:
            return self.action_names[action]
        return label_text(self.actions[action])

    def state_names(self, states: Ints) -> list[str]:
        """Name the states at some positions, by their variables or cells where that helps."""
        labels = self.states.at(states)
        if self.variable_names and len(self.variables) <= _MAX_VARIABLES_NAMED:
            return [
                self._name_by_variables(state, label)
                for state, label in zip(states.tolist(), labels, strict=True)
            ]

        # A state on a map is given its cell too, unless its label is that cell already.
        if self.layout and self.layout.shape[0] > 1 and not isinstance(self.states[0], tuple):
            cells = self.layout.cell_of[states].tolist()
            return [
                f"{in_prose(label)} at {in_prose(tuple(cell))}"
                for label, cell in zip(labels, cells, strict=True)
            ]
        return [in_prose(label) for label in labels]

    def _name_by_variables(self, state: int, label: Label) -> str:
        """Name a state as in "age 3, wear 2", after its label if that is only a code."""
        parts = []
        for variable in self.variables:
            code = variable.codes[state]
            if code >= 0:
                parts.append(f"{variable.name} {in_prose(variable.values[code])}")
        # A state that is observed as another has the other's variables, which would misname it.
        if not parts or label in self.observed_as:
            return in_prose(label)
        text = ", ".join(parts)
        if self.decoded:
            return f"{in_prose(label)}: {text}"
        return text

    def describe_states(self, states: Ints) -> str:
        """Name one state, or count several and name the first."""
        first_name = self.state_names(states[:1])[0]
        if len(states) == 1:
            return f"state {first_name}"
        return f"{len(states):,} states, such as {first_name}"

    def pairs_of(self, state: int) -> range:
        """Return the pairs of the state at position `state`."""
        return range(self.pair_offsets[state], self.pair_offsets[state + 1])

    def find_action(self, action: Label) -> int | None:
        """Return the position of an action, given its label, direction or display name, or None."""
        position = self.actions.match(action)
        if position is not None or not isinstance(action, str):
            return position
        if self.layout:
            direction = direction_named(action)
            if direction is not None and direction in self.layout.directions:
                return self.layout.directions.index(direction)
        if self.action_names:
            return Labels(self.action_names).match(action)
        return None

    def locate_action(self, action: Label) -> int:
        """Like `find_action`, but refuse an action that the model lacks."""
        position = self.find_action(action)
        if position is not None:
            return position
        # This fails too, with a message that suggests the nearest label.
        return self.actions.locate(action, "action")

    def locate_pair(self, state: int, action: Label) -> int:
        """Return the pair for `action` in the state at position `state`, or refuse it."""
        pairs = self.pairs_of(state)
        available = self.pair_action[pairs.start : pairs.stop].tolist()
        return pairs.start + self.locate_among(available, state, action)

    def locate_among(self, available: list[int], state: int, action: Label) -> int:
        """Return where `action` comes among a state's `available` actions, or refuse it."""
        position = self.find_action(action)
        if position is not None and position in available:
            return available.index(position)

        names = ", ".join(
            label_text(self.actions[index]) for index in available[:MAX_ACTIONS_LISTED]
        )
        if len(available) > MAX_ACTIONS_LISTED:
            names += ", ..."
        raise BellmapError(
            f"state {in_prose(self.states[state])} has no action {action!r}; "
            f"it has {names or 'none'}"
        )

    def find_pairs(self, actions: Ints) -> Ints:
        """Return each state's pair for the action at position `actions[state]`, or -1."""
        matching_pairs = np.flatnonzero(self.pair_action == actions[self.pair_state])
        pair_of_state = np.full(len(actions), -1)
        pair_of_state[self.pair_state[matching_pairs]] = matching_pairs
        return pair_of_state

    def pairs_in(self, other: "Space") -> Ints:
        """Return for each pair the one of `other` that has the same labels, or -1."""
        if other is self:
            return np.arange(self.n_pairs)
        state_in_other = _as_positions(map(other.states.match, self.states))
        action_in_other = _as_positions(map(other.find_action, self.actions))
        state = state_in_other[self.pair_state]
        action = action_in_other[self.pair_action]
        return other.pairs_with(state, action)

    def pairs_with(self, state: Ints, action: Ints) -> Ints:
        """Return the pair of each state and action, or -1 if there is none or either is -1."""
        # A state or an action that is missing gives a negative key, which matches none.
        keys = np.where(action < 0, -1, state.astype(np.int64) * len(self.actions) + action)
        candidates = np.minimum(np.searchsorted(self._pair_keys, keys), self.n_pairs - 1)
        return np.where(self._pair_keys[candidates] == keys, candidates, -1)

    @cached_property
    def _pair_keys(self) -> Ints:
        """Per pair: state x n_actions + action, so these are sorted."""
        return freeze(self.pair_state.astype(np.int64) * len(self.actions) + self.pair_action)

    def visits_by_state(self, per_pair: Ints) -> Ints:
        """Add up the visits to each state's pairs."""
        visits = np.bincount(self.pair_state, weights=per_pair, minlength=len(self.states))
        return visits.astype(np.int64)

    def spread(self, per_pair: Floats, missing: float) -> Floats:
        """Return a states x actions array of `per_pair`, with `missing` where no pair exists."""
        n_states = len(self.states)
        n_actions = len(self.actions)
        check_dense_size(n_states, n_actions)
        dense = np.full((n_states, n_actions), missing)
        dense[self.pair_state, self.pair_action] = per_pair
        return dense


def check_dense_size(n_states: int, n_actions: int) -> None:
    """Refuse to make too large an array of states x actions."""
    if n_states * n_actions > MAX_DENSE_ENTRIES:
        raise BellmapError(
            f"{n_states:,} states x {n_actions:,} actions is too large for a dense table; "
            f"the limit is {MAX_DENSE_ENTRIES:,} entries"
        )


def _as_positions(matches: Iterable[int | None]) -> Ints:
    """Return the results of some lookups as an array, with -1 in place of None."""
    return np.array([-1 if position is None else position for position in matches], np.int64)
