"""Step a live environment in the terms that every learner uses, tabular or deep."""

from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, freeze, offsets_of
from bellmap._util.errors import BellmapError
from bellmap.learning.envs.greedy_play import GreedyPlay
from bellmap.learning.envs.numbering import SpaceNumbering
from bellmap.learning.envs.observations import finite_labels, to_env_action
from bellmap.learning.learner import Job
from bellmap.learning.streams import Stream
from bellmap.model.limits import MAX_DENSE_ENTRIES, MAX_REWARD
from bellmap.model.space import Space
from bellmap.results.scope import Scope
from bellmap.sources.gym import environment
from bellmap.sources.gym.adapter import model_played_by
from bellmap.sources.gym.masks import ActionMaskReader
from bellmap.sources.policies.positions import ActionPositions

# Unless a limit is given, a greedy episode stops after at most this many steps. It is a round
# figure: a higher one would cut fewer good episodes short, but a policy that circles would take
# longer to try.
_MAX_GREEDY_EPISODE_STEPS = 10_000


class LiveEnv:
    """An environment that takes actions by position, and whose rewards are to be maximised.

    Args:
        env: The Gymnasium environment.
        job: The run, which gives the objective, the seed and perhaps a limit on episodes.
        states: The numbering of the observations, or None if they are continuous.
        default_limit: The limit on an episode's steps, if neither `job` nor `env` has one.

    Attributes:
        sign: What the environment's rewards are multiplied by. It is -1 if they are costs.
        actions: The labels of the actions.
        moves: For each action's position, the value that the environment's `step` takes.
        episode_limit: The number of steps after which the caller should restart an episode.
        greedy_play: What plays trials of a learned policy.
        starts: For each state, how many episodes began there. The caller fills it in.
        ever_legal: An array of states x actions, which says what some mask has allowed. The caller
            fills it in too. A row that is all False means that no mask has been seen.
    """

    def __init__(
        self, env: environment.Env, job: Job, states: SpaceNumbering | None, default_limit: int
    ) -> None:
        self.env = env
        self.states = states
        self.objective = job.objective
        self.sign = job.objective.sign
        self.name = environment.env_name(env)

        self.actions = finite_labels(env.action_space, "actions")
        model = model_played_by(env)
        if model is not None:
            self.actions = ActionPositions(model.space)
        self.moves = [to_env_action(env.action_space, action) for action in self.actions]

        stated_limit = job.episode_limit or environment.step_limit_of(env)
        self.episode_limit = stated_limit or default_limit
        greedy_limit = stated_limit or min(default_limit, _MAX_GREEDY_EPISODE_STEPS)
        self.greedy_play = GreedyPlay(env, greedy_limit, job.seed, per_step=job.objective.average)
        self._masks = ActionMaskReader(env)
        self._next_seed: int | None = Stream.ENVIRONMENT.seeds(job.seed)[0]

        max_states = 0 if states is None else states.room
        n_entries = max_states * len(self.actions)
        if n_entries > MAX_DENSE_ENTRIES:
            raise BellmapError(
                f"the table has {n_entries:,} entries; the limit is {MAX_DENSE_ENTRIES:,}"
            )
        self.starts = np.zeros(max_states)
        self.ever_legal = np.zeros((max_states, len(self.actions)), bool)

    def reset(self) -> tuple[Any, Flags | None]:
        """Start an episode, and return the observation and its mask. Only the first is seeded."""
        observation, info = self.env.reset(seed=self._next_seed)
        self._next_seed = None
        return observation, self._masks.allowed_actions(observation, info)

    def step(self, action: int) -> tuple[Any, Flags | None, float, bool, bool]:
        """Act, and return the observation, its mask, the reward, terminated and truncated."""
        observation, reward, terminated, truncated, info = self.env.step(self.moves[action])
        # Each call is a noticeable share of a quick environment's step, so plain cases make none.
        mask = None
        may_have_mask = info or self._masks.has_method or isinstance(observation, dict)
        if may_have_mask and not terminated:
            mask = self._masks.allowed_actions(observation, info, truncated)
        if type(reward) is not float or not -MAX_REWARD <= reward <= MAX_REWARD:
            reward = environment.checked_reward(reward)
        return observation, mask, self.sign * reward, terminated, truncated

    def position(self, observation: Any) -> int:
        """Return the number of an observation's state, refusing one that is outside the space."""
        state = None if self.states is None else self.states.number(observation)
        if state is None:
            space = self.env.observation_space
            raise BellmapError(f"the observation {observation!r} is outside {space}")
        return state

    def playable(self) -> Flags:
        """Return an array of states x actions, which says what a policy may choose.

        That is whatever a mask has allowed, or every action in a state where no mask was seen.
        """
        n_states = 0 if self.states is None else len(self.states)
        legal = self.ever_legal[:n_states]
        has_no_mask = ~legal.any(axis=1, keepdims=True)
        return np.asarray(legal | has_no_mask)

    def scope(self) -> Scope:
        """Return the states, their playable actions and the starts, as seen so far."""
        assert self.states is not None
        playable = self.playable()
        states = self.states.labels()
        space = Space(
            states=states,
            actions=self.actions,
            pair_offsets=freeze(offsets_of(playable.sum(axis=1))),
            pair_action=freeze(np.nonzero(playable)[1].astype(np.int32)),
            **environment.appearance_of(self.env, states),
        )

        start_counts = self.starts[: len(states)]
        if not start_counts.any():
            # No episode has begun yet, so every state counts alike.
            start_counts = np.ones(len(states))
        start_probabilities = start_counts / max(start_counts.sum(), 1)
        return Scope(space, self.objective, start_probabilities, self.name)
