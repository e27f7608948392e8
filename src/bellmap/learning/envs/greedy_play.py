"""Playing a finished policy in a live environment."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError
from bellmap.learning.streams import Stream
from bellmap.sources.gym.environment import Env, checked_reward
from bellmap.sources.gym.masks import Masks
from bellmap.sources.gym.snapshot import Snapshot

# Within these limits, episodes are played until they add a small share to the run's steps.
_FEWEST_EPISODES, _MOST_EPISODES = 20, 10_000
_SHARE_OF_STEPS = 0.03

# From an observation and its action mask, if it has one, to an action.
Act = Callable[[Any, Flags | None], Any]


class GreedyPlay:
    """Greedy episodes on copies of an environment, so that training and its logs are untouched."""

    def __init__(self, env: Env, episode_limit: int, seed: int, per_step: bool) -> None:
        """With `per_step`, an episode's return is its mean reward."""
        self._env, self._limit, self._per_step = env, episode_limit, per_step
        self._final_seed, self._interim_seed = Stream.GREEDY_PLAY.seeds(seed, 2)
        self._cut_short = 0

    def some(self, act: Act, episodes: int, steps: int = 0, gamma: float = 1.0) -> Floats:
        """Return the returns of `episodes` in mid-training, and of more while `steps` last."""
        env = self._copy()
        if env is None:
            raise BellmapError("the environment must be one that can be copied, to try policies on")
        return np.array(list(self._returns(env, act, self._interim_seed, episodes, steps, gamma)))

    def final(self, act: Act, trained: int) -> Floats | None:
        """Return the totals of fresh episodes after `trained` steps. Ctrl-C keeps those done."""
        env, totals, self._cut_short = self._copy() or self._env, list[float](), 0
        with contextlib.suppress(KeyboardInterrupt):
            totals.extend(
                self._returns(
                    env, act, self._final_seed, _FEWEST_EPISODES, _SHARE_OF_STEPS * trained, 1.0
                )
            )
        return np.array(totals) if totals else None

    @property
    def note(self) -> str | None:
        """Says if bellmap, and not the environment, stopped some of the final episodes."""
        if self._per_step or not self._cut_short:
            return None
        return (
            f"{self._cut_short:,} greedy episodes had not ended after {self._limit:,} steps, "
            "and count only what they earned until then"
        )

    def _returns(
        self, env: Env, act: Act, seed: int, episodes: int, steps: float, gamma: float
    ) -> Iterator[float]:
        masks = Masks(env)
        for episode in range(_MOST_EPISODES):
            if episode >= episodes and steps <= 0:
                return
            observation, info = env.reset(seed=None if episode else seed)
            total, length, over = 0.0, 0, False
            while not over and length < self._limit:
                observation, reward, terminated, truncated, info = env.step(
                    act(observation, masks.now(observation, info))
                )
                total += gamma**length * checked_reward(reward)
                length, over = length + 1, terminated or truncated
            steps, self._cut_short = steps - length, self._cut_short + (not over)
            yield total / length if self._per_step else total

    def _copy(self) -> Env | None:
        with contextlib.suppress(Exception):  # Anything may go wrong in copying a user's object.
            return Snapshot(self._env).copy()
        return None
