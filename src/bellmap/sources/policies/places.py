"""The places that a table can have rows for, and the usual ways to number them differently.

A *place* here is a cell of a map, an observation of Blackjack or Taxi, or else a state. It is given
by its coordinates, so several places are an array of places x axes. An *acting* place is one where
an episode can take an action, as it cannot on a wall, on a goal or with a bust hand.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label
from bellmap.model.layout import Layout, Mark
from bellmap.model.product import Product
from bellmap.results.scope import Domain
from bellmap.sources.policies.observed import (
    BLACKJACK_SHAPE,
    blackjack_hands,
    coordinates_in,
    is_blackjack,
)

_TAXI_VARIABLES = "row", "col", "passenger", "destination"
# The totals that a program for Blackjack may write as 0: it counts from 1, or starts at the lowest
# hand of two cards, or at the lowest hand that can go bust.
_LOWEST_TOTALS = 1, 4, 12
_HIGH_ACE = 11

_BY_COLUMN = "it lists the cells column by column, not row by row"
# These are the descriptions of the numberings that swap a map's rows for its columns.
SWAPPED_MAP_NUMBERINGS = ("it is indexed by (col, row), not by (row, col)", _BY_COLUMN)


class _OtherNumbering(NamedTuple):
    """A way in which a table may be numbered, and the places that its rows then stand for."""

    description: str
    coordinates: Ints


@dataclass(frozen=True, eq=False)
class Places:
    """One model's places."""

    mdp: Domain
    shape: tuple[int, ...]
    """The number of places along each axis."""
    axes: tuple[str, ...]
    """The name of each axis, such as "row"."""
    state_coordinates: Ints
    """States x axes: the place of each state."""
    is_acting_state: Flags
    """For each state, whether an episode can act there."""

    @classmethod
    def of(cls, mdp: Domain) -> "Places":
        """Lay out a model's states."""
        space = mdp.space
        has_actions = ~space.terminal
        variable_names = space.known_variable_names or ()
        if mdp.layout:
            cells = mdp.layout.cell_of
            is_free = mdp.layout.marks[tuple(cells.T)] == Mark.FREE
            return cls(mdp, mdp.layout.shape, ("row", "col"), cells, has_actions & is_free)
        if is_blackjack(mdp):
            return cls(mdp, BLACKJACK_SHAPE, variable_names, blackjack_hands(mdp), has_actions)

        states = np.arange(mdp.n_states)
        if isinstance(space.decoded, Product) and variable_names == _TAXI_VARIABLES:
            shape = space.decoded.shape
            coordinates = _coordinates_of_numbers(states, shape)
            _, _, passenger, destination = coordinates.T
            # An episode ends once the passenger is at the destination.
            is_acting = has_actions & (passenger != destination)
            return cls(mdp, shape, variable_names, coordinates, is_acting)
        return cls(mdp, (mdp.n_states,), ("state",), states[:, None], has_actions)

    @cached_property
    def _is_acting_place(self) -> Flags:
        is_acting = np.zeros(self.shape, bool)
        is_acting[tuple(self.state_coordinates[self.is_acting_state].T)] = True
        return is_acting

    @property
    def n_acting(self) -> int:
        """The number of places where an episode can act."""
        return int(np.count_nonzero(self._is_acting_place))

    def contains(self, coordinates: Ints) -> Flags:
        """Flag the rows of `coordinates` that are places at all."""
        is_in_range = (coordinates >= 0) & (coordinates < self.shape)
        return np.asarray(is_in_range.all(axis=1))

    def can_act_at(self, coordinates: Ints) -> Flags:
        """Flag the rows of `coordinates` that are acting places."""
        clipped = np.clip(coordinates, 0, np.array(self.shape) - 1)
        return np.asarray(self.contains(coordinates) & self._is_acting_place[tuple(clipped.T)])

    def coordinates_of_rows(self, shape: Sequence[int]) -> Ints:
        """Return the place of each row of an array, whose axes before the actions' have `shape`."""
        rows = np.arange(np.prod(shape))
        if len(shape) > 1:
            return _coordinates_of_numbers(rows, shape)
        if len(rows) == self.mdp.n_states:
            return self.state_coordinates
        return _coordinates_of_numbers(rows, self.shape)

    def coordinates_of_keys(self, keys: Sequence[Label]) -> Ints:
        """Return the coordinates in keys that are no states, or -1 for a key that has none."""
        coordinates = np.full((len(keys), len(self.shape)), -1)
        for row, key in enumerate(keys):
            numbers = coordinates_in(key)
            if len(numbers) == len(self.shape):
                coordinates[row] = numbers
        return coordinates

    def describe(self, place: Ints) -> str:
        """Name one place for a message, as in "row 1, col 2"."""
        if len(self.shape) == 1:
            return f"state {in_prose(self.mdp.states[int(place[0])])}"
        parts = zip(self.axes, place.tolist(), strict=True)
        return ", ".join(f"{axis} {coordinate}" for axis, coordinate in parts)

    def numbering_that_fits(self, coordinates: Ints) -> str | None:
        """Describe the first usual numbering in which all of `coordinates` are acting places."""
        for renumbering in self._renumberings(coordinates):
            if self.can_act_at(renumbering.coordinates).all():
                return renumbering.description
        return None

    def _renumberings(self, coordinates: Ints) -> Iterator[_OtherNumbering]:
        """Yield each of the usual numberings that could apply to this model."""
        yield from self._other_axis_orders(coordinates)
        if is_blackjack(self.mdp):
            yield from _blackjack_renumberings(coordinates)
            return
        numbers = np.ravel_multi_index(tuple(coordinates.T), self.shape)
        if numbers.min() > 0:
            one_earlier = _coordinates_of_numbers(numbers - 1, self.shape)
            yield _OtherNumbering("it counts the states from 1, not from 0", one_earlier)
        if self.mdp.layout is not None:
            yield from self._map_renumberings(self.mdp.layout, coordinates, numbers)

    def _other_axis_orders(self, coordinates: Ints) -> Iterator[_OtherNumbering]:
        """Yield each other order of the axes, for a table that kept them or was flattened."""
        model_axes = ", ".join(self.axes)
        permutations = list(itertools.permutations(range(len(self.shape))))
        # The first permutation is the model's own.
        for permutation in permutations[1:]:
            table_axes = ", ".join(self.axes[axis] for axis in permutation)
            description = f"it is indexed by ({table_axes}), not by ({model_axes})"
            inverse = np.argsort(permutation)
            yield _OtherNumbering(description, coordinates[:, inverse])
            if self.contains(coordinates).all():
                # The axes were in that order when the table was flattened.
                numbers = np.ravel_multi_index(tuple(coordinates.T), self.shape)
                table_shape = [self.shape[axis] for axis in permutation]
                table_coordinates = _coordinates_of_numbers(numbers, table_shape)
                yield _OtherNumbering(description, table_coordinates[:, inverse])

    def _map_renumberings(
        self, layout: Layout, cells: Ints, numbers: Ints
    ) -> Iterator[_OtherNumbering]:
        """Yield the other ways to number a map. `numbers` counts the `cells` in reading order."""
        rows, columns = cells.T
        last_row = self.shape[0] - 1
        flipped = np.column_stack([last_row - rows, columns])
        yield _OtherNumbering("it counts the map's rows from the bottom, not from the top", flipped)

        # The others arise only if some cells are walls, and so are no states.
        if self.mdp.n_states == layout.marks.size:
            return
        if numbers.max() < self.mdp.n_states:
            description = "its numbers skip the walls, and were read as cells"
            yield _OtherNumbering(description, self.state_coordinates[numbers])
        states = layout.state_at[rows, columns]
        if states.min() >= 0:
            cells_by_column = self.state_coordinates[np.lexsort(self.state_coordinates.T)]
            yield _OtherNumbering(_BY_COLUMN, cells_by_column[states])


def _blackjack_renumberings(hands: Ints) -> Iterator[_OtherNumbering]:
    """Yield the other ways to count the totals, the dealer's cards, or both."""
    totals, cards, usable_aces = hands.T
    # In both dictionaries, the empty description stands for Gymnasium's own way.
    totals_by_description = {"": totals}
    for lowest in _LOWEST_TOTALS:
        totals_by_description[f"it writes a total of {lowest} as 0"] = totals + lowest
    cards_by_description = {
        "": cards,
        "it counts the dealer's cards from 0, not from 1": cards + 1,
        "it writes the dealer's ace as 11, not as 1": np.where(cards == _HIGH_ACE, 1, cards),
    }
    for about_totals, true_totals in totals_by_description.items():
        for about_cards, true_cards in cards_by_description.items():
            differences = [text for text in (about_totals, about_cards) if text]
            if differences:
                true_hands = np.column_stack([true_totals, true_cards, usable_aces])
                yield _OtherNumbering(" and ".join(differences), true_hands)


def _coordinates_of_numbers(numbers: Ints, shape: Sequence[int]) -> Ints:
    """Return the coordinates of entries of a flattened array, as entries x axes."""
    return np.column_stack(np.unravel_index(numbers, shape))
