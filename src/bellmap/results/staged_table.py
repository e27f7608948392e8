"""A table under a horizon, taken at one stage, or with each state at a stage of its own.

A run may have visited a state at some stages only. In a model that varies by stage, a state or a
pair may exist at some stages only, and is *absent* at the others.
"""

import dataclasses

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap._util.errors import BellmapError, require_count
from bellmap.results.scope import Domain
from bellmap.results.stages import Stages
from bellmap.results.value_table import TIE_RTOL, ValueTable

# Up to this many Q-values of all stages are saved. That is 16 MB before compression.
_MOST_SAVED_Q_VALUES = 2_000_000


def table_of_stages(domain: Domain, stages: Stages) -> ValueTable:
    """Return the table that holds a run's `stages`, and whose other fields are their first."""
    assert stages.pair_values is not None
    assert stages.visited is not None
    values = stages.values[0]
    pair_values = stages.pair_values[0]
    is_best = pair_values == values[domain.space.pair_state]
    table = ValueTable.over(
        domain, values, pair_values, stages.chosen[0], is_best, stages.visited[0]
    )
    return dataclasses.replace(table, stages=stages)


def drawn_stages(table: ValueTable) -> Ints | None:
    """Return the stage at which to draw each state, or None if all are drawn at the first.

    At the first stage a learner sees only the start, so a map of that stage would be nearly blank.
    A run's states are therefore drawn at the earliest stage at which each was visited.
    """
    if table.stages is None or table.stages.visited is None:
        return None
    stage: Ints = table.stages.visited.argmax(axis=0)
    return stage if stage.any() else None


def values_at(table: ValueTable, stage: Ints | None) -> Floats:
    """Return each state's value at its own stage. None stands for the first stage."""
    if stage is None or table.stages is None:
        return table.V
    return np.asarray(table.stages.values[stage, np.arange(len(stage))])


def at_stages(table: ValueTable, stage: Ints | None) -> ValueTable:
    """Return a table to draw, with each state as it is at its own stage.

    Where the stages hold no Q-values, only that of the chosen action is known.
    """
    stages = table.stages
    if stage is None or stages is None:
        return table
    space = table.space
    states = np.arange(len(stage))
    values = values_at(table, stage)
    chosen = stages.chosen[stage, states]
    if stages.pair_values is None:
        is_chosen = chosen[space.pair_state] == np.arange(space.n_pairs)
        pair_values = np.where(is_chosen, values[space.pair_state], np.nan)
    else:
        pair_values = stages.pair_values[stage[space.pair_state], np.arange(space.n_pairs)]
    visited = table.visited
    if stages.visited is not None:
        visited = freeze(stages.visited[stage, states])
    return dataclasses.replace(
        table,
        V=freeze(values),
        pair_values=freeze(pair_values),
        chosen=freeze(chosen),
        is_best=freeze(pair_values == values[space.pair_state]),
        visited=visited,
    )


def at_earliest_visits(table: ValueTable) -> ValueTable:
    """Return a run's table at its `drawn_stages`, and any other table as it is."""
    return at_stages(table, drawn_stages(table))


def varies_by_stage(table: ValueTable) -> bool:
    """Whether a table holds true values of a model that varies by stage, even if it was saved."""
    stages = table.stages
    return stages is not None and stages.is_best is not None and stages.visited is None


def absent_states(table: ValueTable) -> Flags:
    """Flag the states that do not exist at the stage which the table's own fields describe."""
    return np.asarray(np.isnan(table.V) & (table.chosen < 0))


def present_states(table: ValueTable) -> Ints:
    """Return the positions of the states that are not absent."""
    return np.flatnonzero(~absent_states(table))


def pair_values_at(table: ValueTable, stage: int) -> Floats:
    """Return Q at a valid stage. It is NaN if it was not saved, and there is no model."""
    stages = table.stages
    if stages is None or table.has_only_played_pairs:
        return table.pair_values
    if stages.pair_values is not None:
        return np.asarray(stages.pair_values[stage])
    if stage > 0 and table.model is None:
        return np.full(table.space.n_pairs, np.nan)
    return table._q_in_stage(range(table.space.n_pairs), stage)


def table_at_stage(table: ValueTable, stage: int) -> ValueTable:
    """Return the table of one decision, which has no `stages` and no model, but every pair.

    Raises:
        BellmapError: If the table has no such stage.
    """
    stages = table.stages
    if stages is None and table.objective.horizon is not None:
        raise BellmapError("this table has no stages, since it gives the same values for them all")
    if stages is None:
        raise BellmapError("only a result with a horizon has stages")
    stage = require_count("stage", stage, 0, len(stages.chosen) - 1)
    chosen = stages.chosen[stage]
    pair_values = pair_values_at(table, stage)
    if stages.is_best is not None:
        is_best = stages.is_best[stage]
    elif stage == 0 and stages.visited is None:
        is_best = table.is_best
    else:
        is_best = _tied_with(chosen[table.space.pair_state], pair_values)
    return dataclasses.replace(
        table,
        V=stages.values[stage],
        pair_values=pair_values,
        chosen=chosen,
        is_best=is_best,
        visited=table.visited if stages.visited is None else stages.visited[stage],
        weights=table.weights_at(stage) if table.is_random else None,
        stages=None,
        model=None,
        known_route=table.route if stage == 0 else None,
    )


def _tied_with(played_pair: Ints, pair_values: Floats) -> Flags:
    """Flag the pairs that are played or are as good, given for each the pair of its state."""
    is_close = np.isclose(pair_values, pair_values[played_pair], rtol=TIE_RTOL, atol=0)
    is_played = played_pair == np.arange(len(pair_values))
    return np.asarray(is_played | (is_close & (played_pair >= 0)))


def without_absent_pairs(table: ValueTable) -> ValueTable:
    """Return a table to draw, whose space has only the pairs that exist at the stage shown."""
    # Under a horizon, only an absent pair has an infinite Q-value.
    if table.objective.horizon is None or not np.isinf(table.pair_values).any():
        return table
    space = table.space
    pairs = np.flatnonzero(~np.isinf(table.pair_values))
    space = dataclasses.replace(
        space,
        pair_offsets=np.searchsorted(pairs, space.pair_offsets).astype(np.int32),
        pair_action=space.pair_action[pairs],
    )
    return dataclasses.replace(
        table,
        space=space,
        pair_values=table.pair_values[pairs],
        chosen=np.where(table.chosen < 0, -1, np.searchsorted(pairs, table.chosen)),
        is_best=table.is_best[pairs],
        weights=table.weights_at(0)[pairs] if table.is_random else None,
        stages=None,
        model=None,
    )


def with_every_q_value(table: ValueTable) -> ValueTable:
    """Return a table that needs no model for the Q-values of later stages, if those are few."""
    stages = table.stages
    if stages is None or stages.pair_values is not None or table.model is None:
        return table
    horizon = len(stages.chosen)
    if table.has_only_played_pairs or horizon * table.space.n_pairs > _MOST_SAVED_Q_VALUES:
        return table
    pair_values = np.array([pair_values_at(table, stage) for stage in range(horizon)])
    return dataclasses.replace(table, stages=dataclasses.replace(stages, pair_values=pair_values))
