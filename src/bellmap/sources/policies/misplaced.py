"""Refusing a table whose rows belong to other states than those that it would be read for.

A row is *filled* if it prefers one action to another. Learning fills only the rows of states in
which it acts. So filled rows on walls, holes, goals or impossible hands, beside empty rows on real
states, show that the table is numbered in another way. A constant first guess fills no row, and
a random one fills all, so neither is taken for that.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label
from bellmap.results.value_table import Domain
from bellmap.sources.policies.observed import is_blackjack, observation_of
from bellmap.sources.policies.places import Places

# So many rows that another numbering puts right are no accident.
_CONVINCING_ROWS = 3
# Any action may stand in a policy's unused rows, so its fit to another numbering must be this rare.
_CONVINCING_CHANCE = 1e-4
_MEND = "Put the table in the model's order; or, if it is so already,"


class StrayRow(NamedTuple):
    """A row whose key is no state."""

    key: Label
    values: Floats


def refuse_stray_keys(mdp: Domain, keys: Sequence[Label], n_listed: int) -> None:
    """Refuse `keys` that are no states, unless they are spare rows beside `n_listed` states."""
    if not keys:
        return
    places = Places.of(mdp)
    coordinates = places.of_keys(keys)
    outside = np.flatnonzero(~places.are_inside(coordinates))
    if n_listed > len(outside):
        return
    example = keys[outside[0]] if len(outside) else keys[0]
    state = observation_of(mdp, mdp.states[int(np.argmax(places.acting))])
    message = (
        f"{len(keys):,} of the table's {len(keys) + n_listed:,} keys, such as "
        f"{in_prose(example)}, are no states of {mdp.name}. A state is "
        f"({', '.join(places.axes)}), such as {in_prose(state)}"
    )
    for cause, meant in places.other_readings(coordinates) if is_blackjack(mdp) else ():
        if places.are_possible(meant).all():
            raise BellmapError(f"{message}; it looks as if {cause}")
    raise BellmapError(message)


def refuse_misplaced_q(
    mdp: Domain, values: Floats, strays: Sequence[StrayRow] = (), listed: Flags | None = None
) -> None:
    """Refuse Q-values whose filled rows show that they are not in the model's order.

    `values` has the actions on its last axis. A table with keys also has the rows `strays`, and
    says which states it `listed`.
    """
    places = Places.of(mdp)
    rows = values.reshape(-1, mdp.n_actions)
    row_places = places.of_rows(values.shape[:-1])
    if listed is None:
        _refuse_actions_first(places, rows, row_places)
    elif strays:
        keys = [stray.key for stray in strays]
        refuse_stray_keys(mdp, keys, int(listed.sum()))
        rows = np.vstack([rows, *(stray.values for stray in strays)])
        row_places = np.vstack([row_places, places.of_keys(keys)])
    is_filled = _are_filled(rows)
    filled = row_places[is_filled]
    is_misplaced = ~places.are_possible(filled)
    if not is_misplaced.any():
        return
    cause = _cause(places, filled, rows[is_filled], listed)
    if cause:
        count = _count(places, filled, "Q-table", "filled rows")
        raise BellmapError(f"{count}; {cause}. {_MEND} set those rows to 0")


def refuse_misplaced_policy(mdp: Domain, policy: Any) -> None:
    """Refuse action numbers, or probabilities, that were taken from a Q-table in another order.

    The argmax of an empty row is 0, so any other action marks a filled row.
    """
    places = Places.of(mdp)
    numbers = _action_numbers(places, policy) if len(places.shape) > 1 else None
    if numbers is None:
        return
    is_filled = numbers.ravel() > 0
    filled = places.of_rows(numbers.shape)[is_filled]
    if places.are_possible(filled).all() or _is_rule(mdp, numbers.reshape(-1, 1)[is_filled]):
        return
    if _chance_of_fitting(places, len(filled)) > _CONVINCING_CHANCE:
        return
    cause = _slip(places, filled)
    if cause:
        count = _count(places, filled, "policy", "actions other than 0")
        raise BellmapError(f"{count}; {cause}. {_MEND} play action 0 there")


def _action_numbers(places: Places, policy: Any) -> Ints | None:
    """Return the likeliest action at each place, or None if `policy` is no such array."""
    try:
        array = np.asarray(policy, np.float64)
    except (TypeError, ValueError):
        return None
    shapes = places.shape, (math.prod(places.shape),), (places.mdp.n_states,)
    if array.shape in shapes:
        return np.where(np.isin(array, range(places.mdp.n_actions)), array, 0).astype(np.int64)
    if array.shape[:-1] in shapes and array.shape[-1] == places.mdp.n_actions:
        return np.asarray(array.argmax(axis=-1))
    return None


def _are_filled(rows: Floats) -> Flags:
    is_finite = np.isfinite(rows)
    highest = rows.max(axis=1, where=is_finite, initial=-np.inf)
    lowest = rows.min(axis=1, where=is_finite, initial=np.inf)
    return np.asarray(highest > lowest)


def _is_rule(mdp: Domain, filled_rows: Floats | Ints) -> bool:
    """Whether one row was written over a region of a map, as in Q[2:, :, right] = 1."""
    return mdp.layout is not None and _are_alike(filled_rows)


def _are_alike(rows: Floats | Ints) -> bool:
    return np.array_equal(rows, np.broadcast_to(rows[0], rows.shape), equal_nan=True)


def _cause(places: Places, filled: Ints, filled_rows: Floats, listed: Flags | None) -> str | None:
    """Say what is likely wrong with a table that has misplaced rows, or None if it is sound."""
    mdp = places.mdp
    slip = None if _is_rule(mdp, filled_rows) else _slip(places, filled)
    if slip:
        return slip
    if mdp.layout and listed is not None and not listed[places.acting].all():
        is_on_wall = mdp.layout.state_at[tuple(filled.T)] < 0
        if is_on_wall.any():
            return "it has values for walls and lacks free cells, so it may be for another map"
    n_placed = np.count_nonzero(places.are_possible(filled))
    is_mostly_misplaced = 2 * n_placed < len(filled)
    is_mostly_empty = 2 * n_placed < np.count_nonzero(places.possible)
    # A rule such as Q[17:, :, :, stick] = 1 fills more impossible rows than possible ones.
    is_rule = n_placed > 0 and _are_alike(filled_rows)
    if is_mostly_misplaced and is_mostly_empty and not is_rule:
        return "most real states have none, so it is in another order, or for another model"
    return None


def _slip(places: Places, filled: Ints) -> str | None:
    """Name a usual slip in numbering that would put every filled row on a possible place."""
    n_possible = np.count_nonzero(places.possible)
    n_misplaced = np.count_nonzero(~places.are_possible(filled))
    # Blackjack's dealt 21 shares its place with a drawn one.
    n_filled = len(np.unique(filled, axis=0)) if is_blackjack(places.mdp) else len(filled)
    if n_filled > n_possible or (n_misplaced < _CONVINCING_ROWS and n_filled < n_possible):
        return None
    for cause, meant in places.other_readings(filled):
        if places.are_possible(meant).all():
            return f"it looks as if {cause}"
    return None


def _chance_of_fitting(places: Places, n_filled: int) -> float:
    """Return the chance that so many places, drawn without replacement, are all possible."""
    n_places = math.prod(places.shape)
    n_possible = np.count_nonzero(places.possible)
    drawn = np.arange(min(n_filled, n_places))
    return float(np.prod(np.maximum(n_possible - drawn, 0) / (n_places - drawn)))


def _count(places: Places, filled: Ints, table: str, what: str) -> str:
    misplaced = filled[~places.are_possible(filled)]
    return (
        f"the {table} has {len(misplaced):,} of its {len(filled):,} {what} where no episode of "
        f"{places.mdp.name} acts, such as at {places.name(misplaced[0])}"
    )


def _refuse_actions_first(places: Places, rows: Floats, row_places: Ints) -> None:
    """Refuse a table that has the right shape, but was laid out as actions x states.

    Read in that way, it has no values for the pairs that do not exist. As it stands, it has.
    """
    space = places.mdp.space
    exists = np.broadcast_to(places.are_possible(row_places)[:, None], rows.shape).copy()
    if len(rows) == len(space.states):
        is_pair = np.zeros(rows.shape, bool)
        is_pair[space.pair_state, space.pair_action] = True
        exists &= is_pair
    has_value = np.isfinite(rows) & (rows != 0)
    has_value_transposed = has_value.reshape(rows.shape[::-1]).T
    is_surplus = has_value & ~exists & _are_filled(rows)[:, None]
    if np.count_nonzero(is_surplus) < 2 or has_value_transposed[~exists].any():
        return
    if 2 * np.count_nonzero(has_value_transposed) > np.count_nonzero(exists):
        place = places.name(row_places[is_surplus.any(axis=1)][0])
        raise BellmapError(
            f"the Q-table has values for actions that cannot be taken, such as at {place}; it "
            "looks as if it is transposed. Give it the states first and the actions last; or, "
            "if it is so already, set those values to 0"
        )
