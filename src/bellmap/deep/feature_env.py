"""Present a model or an environment to a network, which takes vectors and numbers its actions.

An observation has two further forms:

- Its *point* is what the replay buffer stores. For a Box, that is its numbers in one row. For a
  finite state, it is the positions of the ones in the state's one-hot vector.
- Its *inputs* are what the network takes. For a Box, they are the point itself. For a finite state,
  they are the one-hot vector.

A state that is a tuple is one-hot in each of its parts, so that states with a part in common share
an input, and the network can generalise between them.
"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of
from bellmap._util.errors import BellmapError
from bellmap.learning.envs.live_env import LiveEnv
from bellmap.learning.envs.numbering import ListedNumbering
from bellmap.learning.envs.observations import finite_labels
from bellmap.learning.learner import Job
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.product import Product
from bellmap.results.network import Network
from bellmap.results.value_table import ValueTable
from bellmap.sources.gym.adapter import to_gymnasium
from bellmap.sources.gym.environment import Env

# One-hot inputs are dense arrays, so the time and the memory of every batch grow with their number.
# This round figure keeps them within reach of a CPU.
MAX_INPUTS = 20_000
# An episode that nothing else limits restarts after this many steps. It is a round figure: long
# enough to reach a goal, and a hundredth of the default budget.
_DEFAULT_EPISODE_LIMIT = 1000
# The table is computed for this many states at a time, which keeps their inputs within 80 MB.
_STATES_PER_BLOCK = 1000


class FeatureEnv(LiveEnv):
    """A live environment whose observations can be fed to a network.

    Attributes:
        model: The model that is being played, or None if the source is an environment.
        point_size: The length of a point.
        n_inputs: The number of the network's inputs.
    """

    def __init__(self, job: Job) -> None:
        if job.bins is not None or job.state is not None:
            raise BellmapError("DQN takes observations as they are; leave out bins and state")

        env: Env
        self.model: MDP | None = None
        episode_limit = _DEFAULT_EPISODE_LIMIT
        if isinstance(job.source, MDP):
            self.model = job.source
            env = to_gymnasium(self.model)
            episode_limit = self.model.step_limit or _DEFAULT_EPISODE_LIMIT
        else:
            env = job.source

        observation_space = env.observation_space
        if isinstance(observation_space, spaces.Box):
            numbering = None
            self.point_size = math.prod(observation_space.shape)
            self.n_inputs = self.point_size
        else:
            states = finite_labels(observation_space, "observations")
            numbering = ListedNumbering(states)
            self._state_points = _one_hot_positions(states)
            self.point_size = self._state_points.shape[1]
            self.n_inputs = int(self._state_points.max()) + 1
        if self.n_inputs > MAX_INPUTS:
            raise BellmapError(
                f"the network would have {self.n_inputs:,} inputs; the limit is {MAX_INPUTS:,}"
            )

        super().__init__(env, job, numbering, episode_limit)
        self._visits = np.zeros(self.ever_legal.shape, np.int64)
        if self.model is not None:
            self.name = self.model.name
            # A model's environment has already turned costs into rewards.
            self.sign = 1.0

    def encode(self, observation: Any) -> Any:
        """Return the point of an observation."""
        if self.states is None:
            return np.array(observation, np.float32).ravel()
        return self._state_points[self.position(observation)]

    def inputs_of(self, points: Any) -> Any:
        """Return the network's inputs for one point, or for each row of points."""
        if self.states is None:
            return points
        one_hot = np.zeros((*points.shape[:-1], self.n_inputs), np.float32)
        np.put_along_axis(one_hot, points.astype(np.intp), 1, axis=-1)
        return one_hot

    def greedy_action(self, network: Network, point: Any, legal: Flags | None) -> int:
        """Return the position of the legal action with the highest Q-value."""
        q = network(self.inputs_of(point))
        if legal is not None:
            q = np.where(legal, q, -np.inf)
        return int(q.argmax())

    def count_visit(
        self, observation: Any, legal: Flags | None, action: int, is_start: bool
    ) -> None:
        """Record a step for the table of a finite space. Continuous observations have no counts."""
        if self.states is None:
            return
        state = self.position(observation)
        if legal is None:
            self.ever_legal[state] = True
        else:
            self.ever_legal[state] |= legal
        self._visits[state, action] += 1
        if is_start:
            self.starts[state] += 1

    def tabulate(self, network: Network) -> tuple[ValueTable, Ints]:
        """Return the network's Q-values over all finite states, and each pair's visits."""
        scope = self.scope() if self.model is None else self.model
        space = scope.space

        n_blocks = math.ceil(len(self._state_points) / _STATES_PER_BLOCK)
        blocks = np.array_split(self._state_points, n_blocks)
        q: Floats = np.concatenate(
            [network(self.inputs_of(points)) for points in blocks], dtype=np.float64
        )

        pair_values = q[space.pair_state, space.pair_action]
        is_visited = self._visits.any(axis=1) | space.terminal
        table = ValueTable.greedy(scope, pair_values, is_visited)
        return table, self._visits[space.pair_state, space.pair_action]


def _one_hot_positions(states: Labels) -> Ints:
    """Return an array of states x parts, with the input that each part of each state sets to 1.

    If states are pairs from 3 x 2 values, the first part owns inputs 0 to 2, and the second owns
    inputs 3 and 4. The state (1, 0) then has the row [1, 3].
    """
    part_sizes = states.shape if isinstance(states, Product) else (len(states),)
    coordinates = np.column_stack(np.unravel_index(np.arange(len(states)), part_sizes))
    first_input_of_part = offsets_of(np.array(part_sizes))[:-1]
    return np.asarray(coordinates + first_input_of_part)
