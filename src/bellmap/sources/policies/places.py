"""The places that a table can have rows for, and the usual ways to number them differently.

A place is a cell of a map, an observation of Blackjack or Taxi, or else a state. It is given by
its coordinates, and is *possible* if an episode can act there.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label
from bellmap.model.layout import Mark
from bellmap.model.product import Product
from bellmap.results.value_table import Domain
from bellmap.sources.policies.observed import (
    BLACKJACK_SHAPE,
    coordinates_in,
    is_blackjack,
    observation_of,
)

_TAXI_VARIABLES = "row", "col", "passenger", "destination"
_LOWEST_TOTALS = 1, 4, 12
_HIGH_ACE = 11


@dataclass(frozen=True, eq=False)
class Places:
    """One model's places."""

    mdp: Domain
    shape: tuple[int, ...]
    axes: tuple[str, ...]
    of_states: Ints
    """States x axes: the coordinates of each state."""
    acting: Flags
    """Per state: whether an episode can act there."""

    @classmethod
    def of(cls, mdp: Domain) -> "Places":
        """Lay out a model's states."""
        space = mdp.space
        acting = ~space.terminal
        names = space.known_variable_names or ()
        if mdp.layout:
            cells = mdp.layout.cell_of
            is_free = mdp.layout.marks[tuple(cells.T)] == Mark.FREE
            return cls(mdp, mdp.layout.shape, ("row", "col"), cells, acting & is_free)
        if is_blackjack(mdp):
            hands = np.array([observation_of(mdp, state) for state in mdp.states])
            return cls(mdp, BLACKJACK_SHAPE, names, hands, acting)
        positions = np.arange(mdp.n_states)
        if isinstance(space.decoded, Product) and names == _TAXI_VARIABLES:
            parts = _unravelled(positions, space.decoded.shape)
            is_delivered = parts[:, 2] == parts[:, 3]
            return cls(mdp, space.decoded.shape, names, parts, acting & ~is_delivered)
        return cls(mdp, (mdp.n_states,), ("state",), positions[:, None], acting)

    @cached_property
    def possible(self) -> Flags:
        """Per place: whether an episode can act there."""
        possible = np.zeros(self.shape, bool)
        possible[tuple(self.of_states[self.acting].T)] = True
        return possible

    def are_inside(self, places: Ints) -> Flags:
        """Per row of coordinates: whether it is a place at all."""
        return np.asarray(((places >= 0) & (places < self.shape)).all(axis=1))

    def are_possible(self, places: Ints) -> Flags:
        """Per row of coordinates: whether it is a possible place."""
        clipped = np.clip(places, 0, np.array(self.shape) - 1)
        return np.asarray(self.are_inside(places) & self.possible[tuple(clipped.T)])

    def of_rows(self, shape: Sequence[int]) -> Ints:
        """Return the place of each row of an array, whose axes before the actions' have `shape`."""
        rows = np.arange(np.prod(shape))
        if len(shape) > 1:
            return _unravelled(rows, shape)
        return self.of_states if len(rows) == self.mdp.n_states else _unravelled(rows, self.shape)

    def of_keys(self, keys: Sequence[Label]) -> Ints:
        """Return the coordinates in keys that are no states, or -1 for a key that has none."""
        places = np.full((len(keys), len(self.shape)), -1)
        for row, key in enumerate(keys):
            coordinates = coordinates_in(key)
            if len(coordinates) == len(self.shape):
                places[row] = coordinates
        return places

    def name(self, place: Ints) -> str:
        """Say which place some coordinates are."""
        if len(self.shape) == 1:
            return f"state {in_prose(self.mdp.states[int(place[0])])}"
        return ", ".join(f"{axis} {at}" for axis, at in zip(self.axes, place.tolist(), strict=True))

    def other_readings(self, places: Ints) -> Iterator[tuple[str, Ints]]:
        """Yield each usual slip in numbering, with the places that `places` then stand for."""
        yield from self._other_orders(places)
        if is_blackjack(self.mdp):
            yield from _other_hands(places)
            return
        numbers = np.ravel_multi_index(tuple(places.T), self.shape)
        if numbers.min() > 0:
            yield "it counts the states from 1, not from 0", _unravelled(numbers - 1, self.shape)
        if self.mdp.layout is None:
            return
        from_bottom = np.column_stack([self.shape[0] - 1 - places[:, 0], places[:, 1]])
        yield "it counts the map's rows from the bottom, not from the top", from_bottom
        if self.mdp.n_states == self.mdp.layout.marks.size:
            return
        if numbers.max() < self.mdp.n_states:
            yield "its numbers skip the walls, and were read as cells", self.of_states[numbers]
        states = self.mdp.layout.state_at[tuple(places.T)]
        if states.min() >= 0:
            by_column = self.of_states[np.lexsort(self.of_states.T)]
            yield "it lists the cells column by column, not row by row", by_column[states]

    def _other_orders(self, places: Ints) -> Iterator[tuple[str, Ints]]:
        own_order = ", ".join(self.axes)
        for order in list(itertools.permutations(range(len(self.shape))))[1:]:
            their_order = ", ".join(self.axes[axis] for axis in order)
            cause = f"it is indexed by ({their_order}), not by ({own_order})"
            back = np.argsort(order)
            yield cause, places[:, back]
            if self.are_inside(places).all():
                # The axes were in that order when the table was flattened.
                numbers = np.ravel_multi_index(tuple(places.T), self.shape)
                their_shape = [self.shape[axis] for axis in order]
                yield cause, _unravelled(numbers, their_shape)[:, back]


def _other_hands(hands: Ints) -> Iterator[tuple[str, Ints]]:
    """Yield the ways in which other programs count Blackjack's totals and the dealer's cards."""
    totals, cards, aces = hands.T
    dealers = {
        "": cards,
        "it counts the dealer's cards from 0, not from 1": cards + 1,
        "it writes the dealer's ace as 11, not as 1": np.where(cards == _HIGH_ACE, 1, cards),
    }
    for lowest in (0, *_LOWEST_TOTALS):
        total_cause = f"it writes a total of {lowest} as 0" if lowest else ""
        for dealer_cause, dealer in dealers.items():
            cause = " and ".join(filter(None, [total_cause, dealer_cause]))
            if cause:
                yield cause, np.column_stack([totals + lowest, dealer, aces])


def _unravelled(numbers: Ints, shape: Sequence[int]) -> Ints:
    return np.column_stack(np.unravel_index(numbers, shape))
