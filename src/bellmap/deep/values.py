"""Turn a trained network into values in the user's terms: a table, with costs as costs."""

import numpy as np

from bellmap._util.arrays import Ints
from bellmap.deep.feature_env import FeatureEnv
from bellmap.deep.replay_buffer import ReplayBuffer
from bellmap.results.continuous import extent_of, slice_table
from bellmap.results.network import Network
from bellmap.results.value_table import ValueTable
from bellmap.sources.gym.environment import action_names


def table_of(env: FeatureEnv, buffer: ReplayBuffer, network: Network) -> tuple[ValueTable, Ints]:
    """Return a network's table of Q-values, and how often each of its pairs was played.

    Finite states are all in the table. For continuous observations it is a slice over the last two
    dimensions, whose visits are all 0.
    """
    network = with_user_sign(env, network)
    if env.states is not None:
        return env.tabulate(network)
    last_two_dims = range(env.n_inputs)[-2:]
    table = slice_table(
        network,
        extent_of(buffer.points),
        last_two_dims,
        fixed_point=None,
        actions=env.actions,
        action_names=action_names(env.env),
        objective=env.objective,
        name=env.name,
    )
    return table, np.zeros(table.space.n_pairs, np.int64)


def with_user_sign(env: FeatureEnv, network: Network) -> Network:
    """Return the network with its outputs negated if they are costs, since training maximises."""
    sign = env.objective.sign
    weights = (*network.weights[:-1], sign * network.weights[-1])
    biases = (*network.biases[:-1], sign * network.biases[-1])
    return Network(weights, biases)
