"""A live environment as every learner meets it, tabular or deep."""

from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, frozen, offsets_of
from bellmap._util.errors import BellmapError
from bellmap.learning.envs.greedy_play import GreedyPlay
from bellmap.learning.envs.numbering import SpaceNumbering
from bellmap.learning.envs.observations import as_sent, finite_labels
from bellmap.learning.learner import Job
from bellmap.learning.streams import Stream
from bellmap.model.limits import MAX_DENSE_ENTRIES
from bellmap.model.space import Space
from bellmap.results.value_table import Scope
from bellmap.sources.gym import environment
from bellmap.sources.gym.adapter import model_behind
from bellmap.sources.gym.masks import Masks
from bellmap.sources.policies.positions import ActionPositions

_LONGEST_TRIAL = 10_000


class LiveEnv:
    """Takes actions by position, pays rewards to maximise, and notes what states allow."""

    def __init__(
        self, env: environment.Env, job: Job, states: SpaceNumbering | None, usual_limit: int
    ) -> None:
        """`states` number the observations, unless they are continuous."""
        self.env, self.states, self.objective = env, states, job.objective
        self.name, self.sign = environment.env_name(env), job.objective.sign
        self.actions = finite_labels(env.action_space, "actions")
        model = model_behind(env)
        if model is not None:
            self.actions = ActionPositions(model.space)
        self.moves = [as_sent(env.action_space, action) for action in self.actions]
        limit = job.episode_limit or environment.step_limit_of(env)
        self.episode_limit = limit or usual_limit
        trial_limit = limit or min(usual_limit, _LONGEST_TRIAL)
        self.greedy_play = GreedyPlay(env, trial_limit, job.seed, job.objective.average)
        self._masks = Masks(env)
        self._seed: int | None = Stream.ENVIRONMENT.seeds(job.seed)[0]
        shape = 0 if states is None else states.room, len(self.actions)
        if shape[0] * shape[1] > MAX_DENSE_ENTRIES:
            raise BellmapError(
                f"the table has {shape[0] * shape[1]:,} entries; the limit is {MAX_DENSE_ENTRIES:,}"
            )
        self.starts = np.zeros(shape[0])
        """Per state: how many episodes began there."""
        self.ever_legal = np.zeros(shape, bool)
        """States x actions: what some mask has allowed. A state without masks stays all False."""

    def reset(self) -> tuple[Any, Flags | None]:
        """Start an episode, seeding only the first; return the observation and its mask."""
        observation, info = self.env.reset(seed=self._seed)
        self._seed = None
        return observation, self._masks.now(observation, info)

    def step(self, action: int) -> tuple[Any, Flags | None, float, bool, bool]:
        """Return the observation, its mask, the reward, terminated and truncated."""
        observation, paid, terminated, truncated, info = self.env.step(self.moves[action])
        mask = None if terminated else self._masks.now(observation, info, truncated)
        return (
            observation,
            mask,
            self.sign * environment.checked_reward(paid),
            terminated,
            truncated,
        )

    def position(self, observation: Any) -> int:
        """Return the number of a finite observation."""
        state = None if self.states is None else self.states.number(observation)
        if state is None:
            space = self.env.observation_space
            raise BellmapError(f"the observation {observation!r} is outside {space}")
        return state

    def playable(self) -> Flags:
        """Return states x actions: what a policy may choose."""
        legal = self.ever_legal[: len(self.states or ())]
        return np.asarray(legal | ~legal.any(axis=1, keepdims=True))

    def scope(self) -> Scope:
        """Return the states, their playable actions and the starts, as seen so far."""
        assert self.states is not None
        env, legal, states = self.env, self.playable(), self.states.labels()
        pairs = frozen(offsets_of(legal.sum(axis=1))), frozen(np.nonzero(legal)[1].astype(np.int32))
        space = Space(states, self.actions, *pairs, **environment.appearance_of(env, states))
        starts = self.starts[: len(states)] + (not self.starts[: len(states)].any())
        return Scope(space, self.objective, starts / max(starts.sum(), 1), self.name)
