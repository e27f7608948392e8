"""A model or an environment as a network meets it: vectors in, numbered actions out."""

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

MAX_INPUTS = 20_000
_USUAL_EPISODE_LIMIT = 1000
_STATES_AT_ONCE = 1000


class FeatureEnv(LiveEnv):
    """A point is an observation's numbers, or a finite state's coordinates, fed in one-hot."""

    def __init__(self, job: Job) -> None:
        if job.bins is not None or job.state is not None:
            raise BellmapError("DQN takes observations as they are; leave out bins and state")
        self.model = job.source if isinstance(job.source, MDP) else None
        env = to_gymnasium(job.source) if isinstance(job.source, MDP) else job.source
        observations = env.observation_space
        finite = not isinstance(observations, spaces.Box)
        states = finite_labels(observations, "observations") if finite else None
        self.n_inputs = self.point_size = math.prod(observations.shape or ())
        if states is not None:
            self._coordinates = _coordinates_of(states)
            self.n_inputs = int(self._coordinates.max()) + 1
            self.point_size = self._coordinates.shape[1]
        if self.n_inputs > MAX_INPUTS:
            raise BellmapError(
                f"the network would have {self.n_inputs:,} inputs; the limit is {MAX_INPUTS:,}"
            )
        limit = self.model.step_limit if self.model else None
        super().__init__(
            env, job, ListedNumbering(states) if states else None, limit or _USUAL_EPISODE_LIMIT
        )
        self._visits = np.zeros(self.ever_legal.shape, np.int64)
        if self.model:
            # A model's environment has already turned costs into rewards.
            self.name, self.sign = self.model.name, 1.0

    def point(self, observation: Any) -> Any:
        """Return an observation as the replay buffer keeps it."""
        if self.states is None:
            return np.array(observation, np.float32).ravel()
        return self._coordinates[self.position(observation)]

    def inputs(self, points: Any) -> Any:
        """Return points as the network takes them."""
        if self.states is None:
            return points
        hot = np.zeros((*points.shape[:-1], self.n_inputs), np.float32)
        np.put_along_axis(hot, points.astype(np.intp), 1, axis=-1)
        return hot

    def greedy_action(self, network: Network, point: Any, legal: Flags | None) -> int:
        """Return the position of the legal action with the highest Q-value."""
        q = network(self.inputs(point))
        return int((q if legal is None else np.where(legal, q, -np.inf)).argmax())

    def note(self, observation: Any, legal: Flags | None, action: int, starts: bool) -> None:
        """Count a step in a finite state, for the table."""
        if self.states is not None:
            state = self.position(observation)
            self.ever_legal[state] |= True if legal is None else legal
            self._visits[state, action] += 1
            self.starts[state] += starts

    def table(self, network: Network) -> tuple[ValueTable, Ints]:
        """Return the network's Q-values over all finite states, and each pair's visits."""
        over = self.model or self.scope()
        space, count = over.space, math.ceil(len(self._coordinates) / _STATES_AT_ONCE)
        blocks = np.array_split(self._coordinates, count)
        q: Floats = np.concatenate(
            [network(self.inputs(each)) for each in blocks], dtype=np.float64
        )
        pairs = space.pair_state, space.pair_action
        table = ValueTable.greedy(over, q[pairs], self._visits.any(axis=1) | space.terminal)
        return table, self._visits[pairs]


def _coordinates_of(states: Labels) -> Ints:
    """Return states x coordinates, each with inputs of its own, so that tuples share them."""
    shape = states.shape if isinstance(states, Product) else (len(states),)
    places = np.column_stack(np.unravel_index(np.arange(len(states)), shape))
    return np.asarray(places + offsets_of(np.array(shape))[:-1])
