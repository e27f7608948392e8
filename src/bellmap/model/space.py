"""The states of a model and the actions open in each, without its dynamics."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen, owners
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose, printed
from bellmap.model import variables
from bellmap.model.labels import Label, Labels
from bellmap.model.layout import Chart, Layout, direction_named
from bellmap.model.limits import MAX_DENSE_ENTRIES
from bellmap.model.variables import Variable

_MOST_NAMED = 6
_AMOUNT = re.compile(r"(\D*?)([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(\D*)")


@dataclass(frozen=True, eq=False, repr=False)
class Space:
    """States, actions and the (state, action) pairs that exist.

    The pairs of state `s` are `pair_offsets[s]:pair_offsets[s + 1]`, in the order of `actions`.
    """

    states: Labels
    actions: Labels
    pair_offsets: Ints
    pair_action: Ints
    layout: Layout | None = None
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

    @cached_property
    def variable_names(self) -> tuple[str, ...] | None:
        """What the states' variables are called, if they have names."""
        return self.known_variable_names or variables.names_in(self.states)

    @cached_property
    def variables(self) -> Sequence[Variable]:
        """The parts of each state, or else the whole of it as one."""
        if self.layout and not self.variable_names:
            return variables.of_map(self.layout)
        labels: Sequence[Label] = self.decoded or self.states
        if self.observed_as:
            labels = [self.observed_as.get(state, state) for state in labels]
        return variables.of_labels(labels, self.variable_names)

    @property
    def n_pairs(self) -> int:
        """The number of (state, action) pairs."""
        return len(self.pair_action)

    @cached_property
    def pair_state(self) -> Ints:
        """Per pair: the position of its state."""
        return frozen(owners(self.pair_offsets))

    @cached_property
    def terminal(self) -> Flags:
        """Which states have no actions."""
        return frozen(self.pair_offsets[1:] == self.pair_offsets[:-1])

    def pairs_of(self, state: int) -> range:
        """Return the pairs of the state at position `state`."""
        return range(self.pair_offsets[state], self.pair_offsets[state + 1])

    def action_name(self, action: int) -> str:
        """Return the display name of the action at position `action`."""
        return self.action_names[action] if self.action_names else printed(self.actions[action])

    @cached_property
    def action_amounts(self) -> tuple[Floats, str, str] | None:
        """The actions as numbers, with the words around them, if all are like 5 or "order 5"."""
        names = map(self.action_name, range(len(self.actions)))
        parts = [found.groups() for name in names if (found := _AMOUNT.fullmatch(name))]
        words = {(before, after) for before, _, after in parts}
        if len(parts) != len(self.actions) or len(words) != 1:
            return None
        return np.array([float(number) for _, number, _ in parts]), *words.pop()

    def state_names(self, states: Ints) -> list[str]:
        """Name the states at some positions, by their variables or cells where that helps."""
        labels, layout = self.states.at(states), self.layout
        names = list(map(in_prose, labels))
        if self.variable_names and len(self.variables) <= _MOST_NAMED:
            for at, state in enumerate(states.tolist()):
                parts = [
                    (each.name, each.values[each.codes[state]])
                    for each in self.variables
                    if each.codes[state] >= 0
                ]
                if parts and labels[at] not in self.observed_as:
                    text = ", ".join(f"{name} {in_prose(value)}" for name, value in parts)
                    names[at] = f"{names[at]}: {text}" if self.decoded else text
        elif layout and layout.shape[0] > 1 and not isinstance(self.states[0], tuple):
            cells = layout.cell_of[states].tolist()
            names = [
                f"{name} at {in_prose(tuple(cell))}"
                for name, cell in zip(names, cells, strict=True)
            ]
        return names

    def some_states(self, states: Ints) -> str:
        """Name one state, or count several and name the first."""
        example = self.state_names(states[:1])[0]
        return (
            f"state {example}" if len(states) == 1 else f"{len(states):,} states, such as {example}"
        )

    def find_action(self, action: Label) -> int | None:
        """Return the position of an action given by its label or its display name."""
        position = self.actions.match(action)
        if position is not None or not isinstance(action, str):
            return position
        if self.layout and (direction := direction_named(action)) in {*self.layout.directions} - {
            None
        }:
            return self.layout.directions.index(direction)
        return Labels(self.action_names).match(action) if self.action_names else None

    def locate_action(self, action: Label) -> int:
        """Like `find_action`, but refuse an action that the model lacks."""
        position = self.find_action(action)
        return self.actions.locate(action, "action") if position is None else position

    def locate_pair(self, state: int, action: Label) -> int:
        """Return the pair for `action` in the state at position `state`, or refuse it."""
        pairs = self.pairs_of(state)
        offered = self.pair_action[pairs.start : pairs.stop].tolist()
        position = self.find_action(action)
        if position is None or position not in offered:
            names = ", ".join(printed(self.actions[each]) for each in offered[:12])
            raise BellmapError(
                f"state {in_prose(self.states[state])} has no action {action!r}; "
                f"it has {names or 'none'}{', ...' * (len(offered) > 12)}"
            )
        return pairs.start + int(offered.index(position))

    def find_pairs(self, actions: Ints) -> Ints:
        """Return each state's pair for the action at position `actions[s]`, or -1."""
        pairs = np.flatnonzero(self.pair_action == actions[self.pair_state])
        found = np.full(len(actions), -1)
        found[self.pair_state[pairs]] = pairs
        return found

    def pairs_in(self, other: "Space") -> Ints:
        """Return for each pair the one of `other` that has the same labels, or -1."""
        if other is self:
            return np.arange(self.n_pairs)
        matches = map(other.states.match, self.states), map(other.find_action, self.actions)
        states, actions = (
            np.array([-1 if at is None else at for at in each], np.int64) for each in matches
        )
        state, action = states[self.pair_state], actions[self.pair_action]
        known = other.pair_state.astype(np.int64) * len(other.actions) + other.pair_action
        wanted = np.where(action < 0, -1, state * len(other.actions) + action)
        at = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
        return np.where(known[at] == wanted, at, -1)

    def visits_by_state(self, per_pair: Ints) -> Ints:
        """Add up the visits to each state's pairs."""
        return np.bincount(self.pair_state, per_pair, len(self.states)).astype(np.int64)

    def spread(self, per_pair: Floats, missing: float) -> Floats:
        """Return a states x actions array of `per_pair`, with `missing` where no pair exists."""
        shape = len(self.states), len(self.actions)
        if shape[0] * shape[1] > MAX_DENSE_ENTRIES:
            raise BellmapError(
                f"{shape[0]:,} states x {shape[1]:,} actions is too large for a dense table; "
                f"the limit is {MAX_DENSE_ENTRIES:,} entries"
            )
        dense = np.full(shape, missing)
        dense[self.pair_state, self.pair_action] = per_pair
        return dense
