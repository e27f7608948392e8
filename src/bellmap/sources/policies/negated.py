"""Changing the sign of Q-values, for an agent that got a model's costs as negative rewards."""

import dataclasses

import numpy as np

from bellmap._util.arrays import freeze, group_max
from bellmap.model.mdp import MDP
from bellmap.results.value_table import Agent, ValueTable


def negated_table(table: ValueTable) -> ValueTable:
    """Return the table with every value negated, and the same policy."""
    # Subtracting from 0.0 leaves no -0.0, as a minus sign would.
    stages = table.stages
    if stages is not None:
        stages = dataclasses.replace(stages, values=freeze(0.0 - stages.values))
        if stages.pair_values is not None:
            stages = dataclasses.replace(stages, pair_values=freeze(0.0 - stages.pair_values))
    return dataclasses.replace(
        table,
        stages=stages,
        V=freeze(0.0 - table.V),
        pair_values=freeze(0.0 - table.pair_values),
        gain=None if table.gain is None else freeze(0.0 - table.gain),
    )


def table_of_agent(agent: Agent, world: MDP | None) -> ValueTable:
    """Return an agent's table, with costs as costs.

    An agent that plays its highest values in a model of costs must hold those costs negated.
    """
    table = agent.to_table(world)
    if not table.objective.minimize:
        return table
    highest = group_max(table.pair_values, table.space.pair_offsets)
    lowest = -group_max(-table.pair_values, table.space.pair_offsets)
    maximises = np.array_equal(table.V, highest) and not np.array_equal(table.V, lowest)
    return negated_table(table) if maximises else table
