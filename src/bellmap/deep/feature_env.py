"""A model or an environment as a network meets it: vectors in, numbered actions out."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from bellmap._util.arrays import Flags, Floats, Ints, frozen, offsets_of
from bellmap._util.errors import BellmapError
from bellmap.learning.envs.observations import as_sent, finite_labels
from bellmap.learning.learner import Job
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.product import Product
from bellmap.model.space import Space
from bellmap.results.network import Network
from bellmap.results.value_table import Scope, ValueTable
from bellmap.sources.gym import environment
from bellmap.sources.gym.adapter import to_gymnasium

MAX_INPUTS = 20_000
_USUAL_EPISODE_LIMIT = 1000
_STATES_AT_ONCE = 1000


class FeatureEnv:
    """A point is an observation's numbers, or a finite state's coordinates, fed in one-hot."""

    def __init__(self, job: Job) -> None:
        if job.bins is not None:
            raise BellmapError("DQN takes observations as they are; leave out bins")
        self.model = job.source if isinstance(job.source, MDP) else None
        self.env: environment.Env = (
            to_gymnasium(job.source) if isinstance(job.source, MDP) else job.source
        )
        self.objective, self.name = (
            job.objective,
            self.model.name if self.model else environment.env_name(self.env),
        )
        # A model's environment has already turned costs into rewards.
        self.sign = 1.0 if self.model else job.objective.sign
        own_limit = self.model.step_limit if self.model else environment.step_limit_of(self.env)
        self.episode_limit = job.episode_limit or own_limit or _USUAL_EPISODE_LIMIT
        self.actions = finite_labels(self.env.action_space, "actions")
        self.moves = [as_sent(self.env.action_space, action) for action in self.actions]
        self.anything = frozen(np.ones(len(self.actions), bool))

        self._masks = environment.Masks(self.env)
        observations = self.env.observation_space
        self.states = (
            None
            if isinstance(observations, spaces.Box)
            else finite_labels(observations, "observations")
        )
        self.n_inputs = self.point_size = math.prod(observations.shape or ())
        if self.states is not None:
            self._coordinates = self._coordinates_of(self.states)
            self.n_inputs, self.point_size = (
                int(self._coordinates.max()) + 1,
                self._coordinates.shape[1],
            )
            self._legal = np.ones((len(self.states), len(self.actions)), bool)
            self._visits, self._starts = (
                np.zeros(self._legal.shape, np.int64),
                np.zeros(len(self.states)),
            )
        if self.n_inputs > MAX_INPUTS:
            raise BellmapError(
                f"the network would have {self.n_inputs:,} inputs; the limit is {MAX_INPUTS:,}"
            )

    def point(self, observation: Any) -> Any:
        if self.states is None:
            return np.array(observation, np.float32).ravel()
        return self._coordinates[self.states.locate(observation, "observation")]

    def inputs(self, points: Any) -> Any:
        if self.states is None:
            return points
        hot = np.zeros((*points.shape[:-1], self.n_inputs), np.float32)
        np.put_along_axis(hot, points.astype(np.intp), 1, axis=-1)
        return hot

    def legal(self, info: dict[str, Any], last: bool = False) -> Flags:
        mask = self._masks.now(info, last)
        return self.anything if mask is None else mask

    def note(self, observation: Any, legal: Flags, action: int, starts: bool) -> None:
        """Count a step in a finite state, for the table."""
        if self.states is not None:
            state = self.states.index(observation)
            self._legal[state] = legal | (self._legal[state] & self._visits[state].any())
            self._visits[state, action] += 1
            self._starts[state] += starts

    def table(self, network: Network) -> tuple[ValueTable, Ints]:
        """Return the network's Q-values over all finite states, and each pair's visits."""
        over = self.model or self._scope()
        space = over.space
        blocks = np.array_split(
            self._coordinates, math.ceil(len(self._coordinates) / _STATES_AT_ONCE)
        )
        q: Floats = np.concatenate(
            [network(self.inputs(block)) for block in blocks], dtype=np.float64
        )
        pairs = space.pair_state, space.pair_action
        table = ValueTable.greedy(over, q[pairs], self._visits.any(axis=1) | space.terminal)
        return table, self._visits[pairs]

    def _scope(self) -> Scope:
        assert self.states is not None
        env, starts = self.env, self._starts if self._starts.any() else np.ones(len(self._starts))
        space = Space(
            self.states,
            self.actions,
            offsets_of(self._legal.sum(axis=1)),
            np.nonzero(self._legal)[1],
            environment.layout_of(env),
            environment.action_names(env),
            environment.chart_of(env, self.states),
        )
        return Scope(space, self.objective, starts / starts.sum(), self.name)

    def _coordinates_of(self, states: Labels) -> Ints:
        """Return states x coordinates, each with inputs of its own, so that tuples share them."""
        shape = states.shape if isinstance(states, Product) else (len(states),)
        places = np.column_stack(np.unravel_index(np.arange(len(states)), shape))
        return np.asarray(places + offsets_of(np.array(shape))[:-1])
