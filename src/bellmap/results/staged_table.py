"""The table of a run under a horizon, in which a state may be visited at some stages only."""

import dataclasses

import numpy as np

from bellmap._util.arrays import Floats, Ints, freeze
from bellmap.results.scope import Domain
from bellmap.results.stages import Stages
from bellmap.results.value_table import ValueTable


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
