"""Refusing a table whose rows belong to other states than those that it would be read for.

A row is *filled* if it prefers one action to another. Learning fills only the rows of states in
which it acts, so a filled row on a wall, a hole, a goal or an impossible hand is *misplaced*.
Misplaced rows, beside empty rows on real states, show that the table is numbered in another way. A
constant first guess fills no row, and a random one fills all, so neither is taken for that.

The module `places` says where each row lies, and lists the other numberings that are tried.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label
from bellmap.results.scope import Domain
from bellmap.sources.policies.observed import is_blackjack, observation_of
from bellmap.sources.policies.places import SWAPPED_MAP_NUMBERINGS, Places

# These thresholds are round figures, chosen by judgement. Looser ones would catch more tables that
# are in another order, but would also refuse more that are sound.
#
# Another numbering must put this many misplaced rows right, since one or two can be an accident.
_MIN_MISPLACED_ROWS = 3
# Any action may stand in a policy's unused rows, so its fit to another numbering must be this rare.
_MAX_CHANCE_OF_ACCIDENTAL_FIT = 1e-4
# A table is taken for transposed only if this many of its values are for pairs that do not exist.
_MIN_SURPLUS_VALUES = 2

_HOW_TO_MEND = "Put the table in the model's order; or, if it is so already,"


class SwappedTableError(BellmapError):
    """A Q-table has the right shape, but its own rows and columns, or its map's, are swapped.

    An audit grades such a table as it stands, and names the mistake.
    """


class StrayRow(NamedTuple):
    """A row whose key is no state."""

    key: Label
    values: Floats


def refuse_stray_keys(mdp: Domain, keys: Sequence[Label], n_listed: int) -> None:
    """Refuse a table that has `keys` that are no states, beside `n_listed` keys that are.

    Keys for walls and bust hands are places, and do no harm. The table is refused if the keys that
    are not even places are at least as many as the states that it lists.
    """
    if not keys:
        return
    places = Places.of(mdp)
    coordinates = places.coordinates_of_keys(keys)
    keys_outside = np.flatnonzero(~places.contains(coordinates))
    if n_listed > len(keys_outside):
        return

    example_key = keys[keys_outside[0]] if len(keys_outside) else keys[0]
    first_acting_state = mdp.states[int(np.argmax(places.is_acting_state))]
    example_state = observation_of(mdp, first_acting_state)
    message = (
        f"{len(keys):,} of the table's {len(keys) + n_listed:,} keys, such as "
        f"{in_prose(example_key)}, are no states of {mdp.name}. A state is "
        f"({', '.join(places.axes)}), such as {in_prose(example_state)}"
    )
    if is_blackjack(mdp):
        numbering = places.numbering_that_fits(coordinates)
        if numbering:
            message += f"; it looks as if {numbering}"
    raise BellmapError(message)


def refuse_misplaced_q(
    mdp: Domain, values: Floats, strays: Sequence[StrayRow] = (), is_listed: Flags | None = None
) -> None:
    """Refuse Q-values whose filled rows show that they are not in the model's order.

    Args:
        mdp: The model.
        values: The Q-values by state, by cell or by observation, with the actions on the last axis.
        strays: If the table has keys, the rows whose keys are no states.
        is_listed: If the table has keys, whether it lists each state.
    """
    places = Places.of(mdp)
    rows = values.reshape(-1, mdp.n_actions)
    row_places = places.coordinates_of_rows(values.shape[:-1])
    if is_listed is None:
        _refuse_transposed(places, rows, row_places)
    elif strays:
        keys = [stray.key for stray in strays]
        refuse_stray_keys(mdp, keys, int(is_listed.sum()))
        rows = np.vstack([rows, *(stray.values for stray in strays)])
        row_places = np.vstack([row_places, places.coordinates_of_keys(keys)])

    is_filled = _are_filled(rows)
    filled_places = row_places[is_filled]
    if places.can_act_at(filled_places).all():
        return
    cause = _cause_of_misplaced_rows(places, filled_places, rows[is_filled], is_listed)
    if cause:
        finding = _describe_misplaced(places, filled_places, "Q-table", "filled rows")
        is_swapped = mdp.layout is not None and cause.endswith(SWAPPED_MAP_NUMBERINGS)
        error = SwappedTableError if is_swapped else BellmapError
        raise error(f"{finding}; {cause}. {_HOW_TO_MEND} set those rows to 0")


def refuse_misplaced_policy(mdp: Domain, policy: Any) -> None:
    """Refuse action numbers, or probabilities, that were taken from a Q-table in another order.

    The argmax of an empty row is 0, so any other action marks a filled row.
    """
    places = Places.of(mdp)
    if len(places.shape) == 1:
        return
    actions = _likeliest_actions(places, policy)
    if actions is None:
        return

    is_filled = actions.ravel() > 0
    filled_places = places.coordinates_of_rows(actions.shape)[is_filled]
    if places.can_act_at(filled_places).all():
        return
    if _is_rule_on_map(mdp, actions.reshape(-1, 1)[is_filled]):
        return
    if _chance_of_accidental_fit(places, len(filled_places)) > _MAX_CHANCE_OF_ACCIDENTAL_FIT:
        return
    cause = _other_numbering(places, filled_places)
    if cause:
        finding = _describe_misplaced(places, filled_places, "policy", "actions other than 0")
        raise BellmapError(f"{finding}; {cause}. {_HOW_TO_MEND} play action 0 there")


def _likeliest_actions(places: Places, policy: Any) -> Ints | None:
    """Return the likeliest action at each place, or None if `policy` is no array of numbers."""
    try:
        array = np.asarray(policy, np.float64)
    except (TypeError, ValueError):
        return None
    mdp = places.mdp
    shapes_of_places = [places.shape, (math.prod(places.shape),), (mdp.n_states,)]
    if array.shape in shapes_of_places:
        # A number that is no action, such as -1 on a wall, counts as an empty row.
        is_action = np.isin(array, range(mdp.n_actions))
        return np.where(is_action, array, 0).astype(np.int64)
    if array.shape[:-1] in shapes_of_places and array.shape[-1] == mdp.n_actions:
        return np.asarray(array.argmax(axis=-1))
    return None


def _are_filled(rows: Floats) -> Flags:
    """Flag the rows whose finite values are not all equal."""
    is_finite = np.isfinite(rows)
    highest = rows.max(axis=1, where=is_finite, initial=-np.inf)
    lowest = rows.min(axis=1, where=is_finite, initial=np.inf)
    return np.asarray(highest > lowest)


def _is_rule_on_map(mdp: Domain, filled_rows: Floats | Ints) -> bool:
    """Whether one row was written over a region of a map, as in Q[2:, :, right] = 1."""
    return mdp.layout is not None and _are_all_equal(filled_rows)


def _are_all_equal(rows: Floats | Ints) -> bool:
    return np.array_equal(rows, np.broadcast_to(rows[0], rows.shape), equal_nan=True)


def _cause_of_misplaced_rows(
    places: Places, filled_places: Ints, filled_rows: Floats, is_listed: Flags | None
) -> str | None:
    """Say what is likely wrong with a Q-table that has misplaced rows, or None if it is sound."""
    mdp = places.mdp
    if not _is_rule_on_map(mdp, filled_rows):
        cause = _other_numbering(places, filled_places)
        if cause:
            return cause

    lacks_states = is_listed is not None and not is_listed[places.is_acting_state].all()
    if mdp.layout and lacks_states:
        is_on_wall = mdp.layout.state_at[tuple(filled_places.T)] < 0
        if is_on_wall.any():
            return "it has values for walls and lacks free cells, so it may be for another map"

    n_well_placed = np.count_nonzero(places.can_act_at(filled_places))
    is_mostly_misplaced = n_well_placed < len(filled_places) / 2
    is_mostly_empty = n_well_placed < places.n_acting / 2
    # A rule such as Q[17:, :, :, stick] = 1 fills more rows of impossible hands than of real ones.
    is_rule = n_well_placed > 0 and _are_all_equal(filled_rows)
    if is_mostly_misplaced and is_mostly_empty and not is_rule:
        return "most real states have none, so it is in another order, or for another model"
    return None


def _other_numbering(places: Places, filled_places: Ints) -> str | None:
    """Name a usual numbering under which no row would be misplaced, if the evidence is enough."""
    if is_blackjack(places.mdp):
        # A dealt 21 shares its place with a drawn one.
        n_filled = len(np.unique(filled_places, axis=0))
    else:
        n_filled = len(filled_places)
    if n_filled > places.n_acting:
        # No numbering has room for them all.
        return None
    # Fewer misplaced rows will do if the filled ones are exactly as many as the acting places.
    n_misplaced = np.count_nonzero(~places.can_act_at(filled_places))
    if n_misplaced < _MIN_MISPLACED_ROWS and n_filled != places.n_acting:
        return None
    numbering = places.numbering_that_fits(filled_places)
    return f"it looks as if {numbering}" if numbering else None


def _chance_of_accidental_fit(places: Places, n_filled: int) -> float:
    """Return the chance that `n_filled` places, drawn without replacement, are all acting places.

    With K acting places among N, it is the product over i < `n_filled` of (K - i) / (N - i).
    """
    n_places = math.prod(places.shape)
    n_drawn = np.arange(min(n_filled, n_places))
    chances = np.maximum(places.n_acting - n_drawn, 0) / (n_places - n_drawn)
    return float(np.prod(chances))


def _describe_misplaced(places: Places, filled_places: Ints, table_noun: str, row_noun: str) -> str:
    """Say how many of a table's filled rows are misplaced, and where the first is."""
    misplaced = filled_places[~places.can_act_at(filled_places)]
    return (
        f"the {table_noun} has {len(misplaced):,} of its {len(filled_places):,} {row_noun} where "
        f"no episode of {places.mdp.name} acts, such as at {places.describe(misplaced[0])}"
    )


def _refuse_transposed(places: Places, rows: Floats, row_places: Ints) -> None:
    """Refuse a table that has the right shape, but was laid out as actions x states.

    As it stands, it has values for pairs that do not exist. Read the other way round, it has none
    of those, and has values for most of the pairs that do.
    """
    exists = _existing_pairs(places, row_places, rows.shape)
    has_value = np.isfinite(rows) & (rows != 0)
    is_surplus = has_value & ~exists & _are_filled(rows)[:, None]
    if np.count_nonzero(is_surplus) < _MIN_SURPLUS_VALUES:
        return

    has_value_if_transposed = has_value.reshape(rows.shape[::-1]).T
    if has_value_if_transposed[~exists].any():
        return
    if np.count_nonzero(has_value_if_transposed) > np.count_nonzero(exists) / 2:
        example = places.describe(row_places[is_surplus.any(axis=1)][0])
        raise SwappedTableError(
            f"the Q-table has values for actions that cannot be taken, such as at {example}; it "
            "looks as if it is transposed. Give it the states first and the actions last; or, "
            "if it is so already, set those values to 0"
        )


def _existing_pairs(places: Places, row_places: Ints, shape: tuple[int, ...]) -> Flags:
    """Flag, in a table of rows x actions, the entries that an episode can play."""
    space = places.mdp.space
    exists = np.broadcast_to(places.can_act_at(row_places)[:, None], shape).copy()
    if len(row_places) == len(space.states):
        # The rows are the states, so it is also known which actions each has.
        is_pair = np.zeros(shape, bool)
        is_pair[space.pair_state, space.pair_action] = True
        exists &= is_pair
    return exists
