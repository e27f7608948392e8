"""Puts the answer for a factored model into a value table.

The table of an unlisted model has only the pairs that its policy plays, and asks the model for any
Q-value. That of a model which fits in memory is like any other.
"""

import dataclasses

import numpy as np

from bellmap._util.arrays import Floats, Ints, freeze, group_argmax, offsets_of, sizes_of_sorted
from bellmap.model.factored import UnlistedSpace
from bellmap.model.mdp import MDP
from bellmap.model.space import Space
from bellmap.results.stages import Mixes, Stages
from bellmap.results.value_table import ValueTable
from bellmap.sources.factored.worker import SparsePolicy


def table_of_policy(mdp: MDP, values: Floats, policy: SparsePolicy) -> ValueTable:
    """Return the table of an unlisted model, for a policy that does not change over time."""
    matrix = policy.matrix
    space = _space_of_pairs(mdp, matrix.indptr, matrix.indices)
    table = _table_over(mdp, space, values, _pairs_of(space, policy.likeliest_actions()))
    if (matrix.data == 1).all():
        return table
    return dataclasses.replace(table, weights=freeze(matrix.data))


def table_of_plan(mdp: MDP, values: Floats, actions: Ints) -> ValueTable:
    """Return the table of an unlisted model, given the values and the actions of every stage."""
    keys = np.zeros(0, np.int64)
    first_keys = np.arange(mdp.n_states, dtype=np.int64) * mdp.n_actions
    earlier_actions = np.full(mdp.n_states, -1)
    for stage_actions in actions:
        is_new = stage_actions != earlier_actions
        keys = np.append(keys, first_keys[is_new] + stage_actions[is_new])
        earlier_actions = stage_actions
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])]
    state, action = np.divmod(keys, mdp.n_actions)
    space = _space_of_pairs(mdp, offsets_of(sizes_of_sorted(state, mdp.n_states)), action)

    stages = stages_of(space, values, actions)
    table = _table_over(mdp, space, values[0].copy(), stages.chosen[0].copy())
    return dataclasses.replace(table, stages=stages)


def with_plan(
    table: ValueTable, space: Space, weights: Floats, chosen: Ints | None, mixes: Mixes | None
) -> ValueTable:
    """Give a horizon's table the whole of a policy. It is stationary if `chosen` is None."""
    assert table.model is not None
    assert table.stages is not None
    is_random = chosen is None and bool(((weights > 0) & (weights < 1)).any())
    if chosen is None:
        likeliest = group_argmax(weights, space.pair_offsets).astype(np.int32)
        chosen = np.broadcast_to(likeliest, table.stages.chosen.shape)
    return dataclasses.replace(
        _table_over(table.model, space, table.V, chosen[0].copy()),
        stages=Stages(table.stages.values, chosen, mixes),
        weights=weights if is_random else None,
    )


def stages_of(space: Space, values: Floats, actions: Ints) -> Stages:
    """Return the values and the chosen pairs of every stage. `actions` is overwritten."""
    for stage_actions in actions:
        stage_actions[:] = _pairs_of(space, stage_actions)
    return Stages(freeze(values), freeze(actions))


def _pairs_of(space: Space, actions: Ints) -> Ints:
    """Return each state's pair for an action that it has, or -1 where the action is -1."""
    pairs = space.pair_offsets[:-1].copy()
    pairs[actions < 0] = -1
    has_choice = np.flatnonzero(np.diff(space.pair_offsets) > 1)
    if len(has_choice) > 0:
        pairs[has_choice] = space.pairs_with(has_choice, actions[has_choice])
    return pairs


def _space_of_pairs(mdp: MDP, pair_offsets: Ints, pair_action: Ints) -> Space:
    assert isinstance(mdp.space, UnlistedSpace)
    return mdp.space.with_pairs(pair_offsets, pair_action)


def _table_over(mdp: MDP, space: Space, values: Floats, chosen: Ints) -> ValueTable:
    is_chosen = np.zeros(space.n_pairs, bool)
    is_chosen[chosen[chosen >= 0]] = True
    unknown_q = np.full(space.n_pairs, np.nan)
    table = ValueTable.over(mdp, values, unknown_q, chosen, is_chosen)
    return dataclasses.replace(table, space=space, has_only_played_pairs=True)
