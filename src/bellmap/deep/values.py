"""A network's values in the user's terms."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.deep.feature_env import FeatureEnv
from bellmap.deep.replay_buffer import ReplayBuffer
from bellmap.results.network import Network, sliced
from bellmap.results.value_table import ValueTable
from bellmap.sources.gym.environment import action_names


def table_of(source: FeatureEnv, buffer: ReplayBuffer, network: Network) -> tuple[ValueTable, Ints]:
    """Return the table over all finite states, or else over a slice, and each pair's visits."""
    network = signed(source, network)
    if source.states is not None:
        return source.table(network)
    dims, names = range(source.n_inputs)[-2:], action_names(source.env)
    table = sliced(
        network, extent_of(buffer), dims, None, source.actions, names, source.objective, source.name
    )
    return table, np.zeros(table.space.n_pairs, np.int64)


def signed(source: FeatureEnv, network: Network) -> Network:
    """Return a network whose costs are positive again."""
    sign = source.objective.sign
    weights, biases = network.weights, network.biases
    return Network((*weights[:-1], sign * weights[-1]), (*biases[:-1], sign * biases[-1]))


def extent_of(buffer: ReplayBuffer) -> Floats:
    """Return the low end, the median and the high end of each dimension of what was seen."""
    return np.asarray(np.percentile(buffer.points.astype(np.float64), [1, 50, 99], axis=0))
