"""Measure a learned policy by playing it, without exploration, in a live environment."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError
from bellmap.learning.streams import Stream
from bellmap.sources.gym.environment import Env, checked_reward
from bellmap.sources.gym.masks import ActionMaskReader
from bellmap.sources.gym.snapshot import Snapshot

# These are round figures, which trade the error of the mean return against time.
# The closing trial of a run plays episodes until it has taken this share of the run's steps.
_FINAL_SHARE_OF_STEPS = 0.03
# It plays at least this many, so that even a short run has a mean with a usable error.
_MIN_FINAL_EPISODES = 20
# No trial plays more than this many. The standard error is then 1% of one return's spread.
_MAX_EPISODES = 10_000

# A policy takes an observation and its action mask, or None, and gives what `env.step` takes.
LivePolicy = Callable[[Any, Flags | None], Any]


class GreedyPlay:
    """Plays trials on copies of an environment, so that training and its logs are untouched.

    All trials during training start from one seed, so that their policies are compared on like
    episodes. The closing trial has another, so that picking the best of them does not bias it.

    Args:
        env: The environment that is being trained on.
        episode_limit: The number of steps after which an episode is cut short.
        seed: The run's seed.
        per_step: Whether an episode counts for its mean reward, and not for its total.
    """

    def __init__(self, env: Env, episode_limit: int, seed: int, per_step: bool) -> None:
        self._env = env
        self._episode_limit = episode_limit
        self._per_step = per_step
        self._final_seed, self._interim_seed = Stream.GREEDY_PLAY.seeds(seed, 2)
        self._n_cut_short = 0

    def some(
        self, act: LivePolicy, min_episodes: int, min_steps: int = 0, gamma: float = 1.0
    ) -> Floats:
        """Play a trial during training until both minimums are reached, and return its returns."""
        env = self._try_copy()
        if env is None:
            raise BellmapError("the environment must be one that can be copied, to try policies on")
        returns = self._play(env, act, self._interim_seed, min_episodes, min_steps, gamma)
        return np.array(list(returns))

    def final(self, act: LivePolicy, training_steps: int) -> Floats | None:
        """Play the closing trial of a run, and return its undiscounted returns.

        Ctrl-C keeps the episodes that are finished. If there are none, the result is None.
        """
        env = self._try_copy()
        if env is None:
            # Training is over, so playing in the original cannot disturb it.
            env = self._env
        self._n_cut_short = 0
        min_steps = _FINAL_SHARE_OF_STEPS * training_steps
        trial = self._play(env, act, self._final_seed, _MIN_FINAL_EPISODES, min_steps, gamma=1.0)

        returns = []
        with contextlib.suppress(KeyboardInterrupt):
            for episode_return in trial:
                returns.append(episode_return)
        return np.array(returns) if returns else None

    def observations(self, act: LivePolicy, seed: int) -> Iterator[Any]:
        """Play one episode after another, and yield each observation that is acted on."""
        env = self._try_copy()
        if env is None:
            # Training has not begun, and its first reset is seeded.
            env = self._env
        masks = ActionMaskReader(env)
        observation, info = env.reset(seed=seed)
        length = 0
        while True:
            yield observation
            action = act(observation, masks.allowed_actions(observation, info))
            observation, _, terminated, truncated, info = env.step(action)
            length += 1
            if terminated or truncated or length >= self._episode_limit:
                observation, info = env.reset()
                length = 0

    @property
    def note(self) -> str | None:
        """A warning if bellmap, and not the environment, ended episodes of the closing trial."""
        if self._per_step or self._n_cut_short == 0:
            return None
        return (
            f"{self._n_cut_short:,} greedy episodes had not ended after "
            f"{self._episode_limit:,} steps, and count only what they earned until then"
        )

    def _play(
        self,
        env: Env,
        act: LivePolicy,
        seed: int,
        min_episodes: int,
        min_steps: float,
        gamma: float,
    ) -> Iterator[float]:
        """Yield the return of one whole episode after another, until both minimums are reached."""
        masks = ActionMaskReader(env)
        steps = 0
        for episode in range(_MAX_EPISODES):
            if episode >= min_episodes and steps >= min_steps:
                return
            observation, info = env.reset(seed=seed if episode == 0 else None)
            total = 0.0
            discount = 1.0
            length = 0
            is_over = False
            while not is_over and length < self._episode_limit:
                action = act(observation, masks.allowed_actions(observation, info))
                observation, reward, terminated, truncated, info = env.step(action)
                total += discount * checked_reward(reward)
                discount *= gamma
                length += 1
                is_over = terminated or truncated

            steps += length
            if not is_over:
                self._n_cut_short += 1
            yield total / length if self._per_step else total

    def _try_copy(self) -> Env | None:
        """Return a copy of the environment, or None if it cannot be copied."""
        with contextlib.suppress(Exception):  # Anything may go wrong in copying a user's object.
            return Snapshot(self._env).copy()
        return None
