"""Reading a policy for a model that is too large to list, and so has no list of its pairs.

Such a policy is kept over only the pairs that it plays. The ordinary readers are given a
*stand-in*, which is the model with the pairs of some states listed, and still no outcomes.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, offsets_of, ranges, sizes_of_sorted
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.model.factored import UnlistedSpace
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.product import Product
from bellmap.model.space import Space
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.choices import Chooser, weights_of_choices
from bellmap.sources.policies.other_tables import table_choices

# Reading a policy takes about 40 bytes for each pair that is listed, so this many take 2 GB.
MAX_LISTED_PAIRS = 50_000_000


class PlayedPairs(NamedTuple):
    """The pairs that a policy plays at one stage, in order."""

    key: Ints
    """The position of the state x the number of actions + the position of the action."""
    weight: Floats

    @classmethod
    def of(cls, space: Space, weights: Floats) -> "PlayedPairs":
        """Pick the pairs whose weight is above 0."""
        pairs = np.flatnonzero(weights)
        key = space.pair_state[pairs] * np.int64(len(space.actions)) + space.pair_action[pairs]
        return cls(key, weights[pairs])

    @classmethod
    def joined(cls, parts: Iterable["PlayedPairs"]) -> "PlayedPairs":
        """Put together the plays of consecutive states."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def equals(self, other: "PlayedPairs") -> bool:
        """Whether both are the same policy."""
        return self is other or all(map(np.array_equal, self, other))


def stand_in(mdp: MDP) -> MDP:
    """Return the model with all its pairs listed. One that lists them is returned as it is.

    If the model varies by stage, every state gets every action.
    """
    if not isinstance(mdp.space, UnlistedSpace):
        return mdp
    _check_listable(mdp.n_states * mdp.n_actions, "a policy in this form")
    return _with_pairs_of(mdp, mdp.space.acting_chunks())


def _check_listable(n_pairs: int, subject: str) -> None:
    if n_pairs > MAX_LISTED_PAIRS:
        raise BellmapError(
            f"{subject} needs a list of {n_pairs:,} states and actions, and the limit is "
            f"{MAX_LISTED_PAIRS:,}; give a result, or a function that plays few actions in a state"
        )


def _with_pairs_of(mdp: MDP, chunks: Iterable[Ints], stage: int | None = None) -> MDP:
    """Return a stand-in in which all states but those of `chunks` look terminal."""
    dynamics = mdp.unlisted
    assert dynamics is not None
    assert isinstance(mdp.space, UnlistedSpace)
    sizes = np.zeros(mdp.n_states, np.int32)
    actions = []
    for states in chunks:
        if stage is None and dynamics.n_stages is not None:
            is_allowed = np.ones((len(states), mdp.n_actions), bool)
        else:
            is_allowed = dynamics.allowed(states, stage or 0)
        sizes[states] = is_allowed.sum(axis=1)
        actions.append(is_allowed.nonzero()[1].astype(np.int32))
    space = mdp.space.with_pairs(offsets_of(sizes), np.concatenate(actions))
    return dataclasses.replace(mdp, space=space)


def _plays_in_chunks(
    mdp: MDP, read: Callable[[MDP], Floats], stage: int | None = None
) -> Iterator[PlayedPairs]:
    assert isinstance(mdp.space, UnlistedSpace)
    n_plays = 0
    for states in mdp.space.acting_chunks():
        model = _with_pairs_of(mdp, [states], stage)
        plays = PlayedPairs.of(model.space, read(model))
        n_plays += len(plays.key)
        _check_listable(n_plays, "this policy")
        yield plays


def plays_of_choices(mdp: MDP, choose: Chooser) -> PlayedPairs:
    """Ask `choose` once for each state that is not terminal."""
    return PlayedPairs.joined(
        _plays_in_chunks(mdp, lambda model: weights_of_choices(model, choose))
    )


def uniform_plays(mdp: MDP) -> list[PlayedPairs]:
    """Return the policy that plays all actions alike, for each stage if the stages differ."""
    dynamics = mdp.unlisted
    assert dynamics is not None
    n_stages = 1
    if dynamics.n_stages is not None and dynamics.restricts_actions:
        n_stages = mdp.horizon or 1
    if n_stages > 1 or not dynamics.restricts_actions:
        _check_listable(n_stages * mdp.n_states * mdp.n_actions, "uniform play")

    def read(model: MDP) -> Floats:
        n_actions = np.diff(model.space.pair_offsets)
        return np.asarray(1 / n_actions[model.space.pair_state])

    return [PlayedPairs.joined(_plays_in_chunks(mdp, read, stage)) for stage in range(n_stages)]


def plays_of_table(mdp: MDP, table: ValueTable, stage: int) -> PlayedPairs:
    """Return what a table plays at a stage, by the labels of its states and actions."""
    plays = _plays_by_matching_axes(mdp, table, stage)
    if plays is None:
        plays = plays_of_choices(mdp, table_choices(mdp, table, stage))
    return plays


def _plays_by_matching_axes(mdp: MDP, table: ValueTable, stage: int) -> PlayedPairs | None:
    """Read all states at once, or give None if the table lacks one, or plays an unknown action."""
    space = table.space
    state_in_table = _positions_among(mdp.states, space.states)
    if state_in_table is None:
        return None
    states = np.flatnonzero(~mdp.space.terminal)
    weights = table.weights_at(stage)
    played_pairs = np.flatnonzero(weights)
    offsets = np.searchsorted(played_pairs, space.pair_offsets)
    first = offsets[state_in_table[states]]
    stop = offsets[state_in_table[states] + 1]
    pairs = played_pairs[ranges(first, stop)]

    matches = map(mdp.space.find_action, space.actions)
    action_in_model = np.array([-1 if match is None else match for match in matches])
    actions = action_in_model[space.pair_action[pairs]]
    if (first == stop).any() or (actions < 0).any():
        return None
    key = np.repeat(states, stop - first) * mdp.n_actions + actions
    order = np.argsort(key, kind="stable")
    return PlayedPairs(key[order], weights[pairs[order]])


def _positions_among(states: Labels, others: Labels) -> Ints | None:
    """Return each state's position among `others`, if those are combinations that include all."""
    assert isinstance(states, Product)
    if type(others) is not Product or len(others.axes) != len(states.axes):
        return None
    positions = np.zeros(1, np.int64)
    for axis, other_axis in zip(states.axes, others.axes, strict=True):
        matches = list(map(other_axis.match, axis))
        if None in matches:
            return None
        positions = np.add.outer(positions * len(other_axis), np.array(matches)).ravel()
    return positions


def check_allowed(mdp: MDP, plays_by_stage: list[PlayedPairs]) -> None:
    """Refuse an action that a state lacks. A single item of the list holds at every stage."""
    dynamics = mdp.unlisted
    assert dynamics is not None
    assert isinstance(mdp.space, UnlistedSpace)
    if not dynamics.restricts_actions:
        return
    is_stationary = len(plays_by_stage) == 1
    n_stages = 1 if is_stationary and dynamics.n_stages is None else mdp.horizon or 1
    for stage in range(n_stages):
        state, action = np.divmod(plays_by_stage[0 if is_stationary else stage].key, mdp.n_actions)
        for states in mdp.space.acting_chunks():
            chunk = slice(*np.searchsorted(state, [states[0], states[-1] + 1]))
            rows = np.searchsorted(states, state[chunk])
            is_allowed = dynamics.allowed(states, stage)[rows, action[chunk]]
            if not is_allowed.all():
                play = chunk.start + is_allowed.argmin()
                when = f" at stage {stage}" if n_stages > 1 else ""
                raise BellmapError(
                    f"the policy plays {in_prose(mdp.actions[int(action[play])])} in "
                    f"{mdp.space.describe_states(state[[play]])}, which lacks that action{when}"
                )


def over_played_pairs(
    mdp: MDP, plays_by_stage: list[PlayedPairs]
) -> tuple[Space, Callable[[int], Floats]]:
    """Return the space of the pairs that some stage plays, and each stage's weights over it."""
    assert isinstance(mdp.space, UnlistedSpace)
    keys = plays_by_stage[0].key
    for plays in plays_by_stage[1:]:
        keys = np.sort(np.append(keys, plays.key), kind="stable")
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
    state, action = np.divmod(keys, mdp.n_actions)

    def weights_at(stage: int) -> Floats:
        plays = plays_by_stage[stage]
        if len(plays.key) == len(keys):
            return plays.weight
        weights = np.zeros(len(keys))
        weights[np.searchsorted(keys, plays.key)] = plays.weight
        return weights

    offsets = offsets_of(sizes_of_sorted(state, mdp.n_states))
    return mdp.space.with_pairs(offsets, action), weights_at
