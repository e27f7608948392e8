"""A network's values in the user's terms."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.deep.feature_env import World
from bellmap.deep.replay_buffer import Replay
from bellmap.results.network import Network, sliced
from bellmap.results.value_table import ValueTable
from bellmap.sources.gym.environment import action_names


def table_of(world: World, replay: Replay, network: Network) -> tuple[ValueTable, Ints]:
    """Return the table over all finite states, or else over a slice, and each pair's visits."""
    network = signed(world, network)
    if world.states is not None:
        return world.table(network)
    dims, names = range(world.n_inputs)[-2:], action_names(world.env)
    table = sliced(
        network, extent_of(replay), dims, None, world.actions, names, world.objective, world.name
    )
    return table, np.zeros(table.space.n_pairs, np.int64)


def signed(world: World, network: Network) -> Network:
    """Return a network whose costs are positive again."""
    sign = world.objective.sign
    weights, biases = network.weights, network.biases
    return Network((*weights[:-1], sign * weights[-1]), (*biases[:-1], sign * biases[-1]))


def extent_of(replay: Replay) -> Floats:
    """Return the low end, the median and the high end of each dimension of what was seen."""
    return np.asarray(np.percentile(replay.points.astype(np.float64), [1, 50, 99], axis=0))
