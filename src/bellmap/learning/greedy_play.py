"""Playing a finished policy in a live environment."""

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from bellmap.core.arrays import Floats
from bellmap.core.environment import Env
from bellmap.core.errors import BellmapError

# Within these limits, episodes are played until they add a small share to the run's steps.
_FEWEST_EPISODES, _MOST_EPISODES = 20, 10_000
_SHARE_OF_STEPS = 0.03

Act = Callable[[Any, dict[str, Any]], Any]


class Trials:
    """Greedy episodes on copies of an environment, so that training and its logs are untouched."""

    def __init__(self, env: Env, episode_limit: int, seed: int) -> None:
        self._env, self._limit = env, episode_limit
        seeds = np.random.SeedSequence(seed, spawn_key=(2,)).generate_state(2).tolist()
        self._final_seed, self._interim_seed = seeds

    def some(self, act: Act, episodes: int) -> Floats:
        """Return the totals of a few episodes in the middle of training, on their own seed."""
        env = self._copy()
        if env is None:
            raise BellmapError("the environment must be one that can be copied, to try policies on")
        seeds = [self._interim_seed, *[None] * (episodes - 1)]
        return np.array([self._episode(env, act, seed)[0] for seed in seeds])

    def final(self, act: Act, trained: int) -> Floats | None:
        """Return the totals of fresh episodes after `trained` steps. Ctrl-C keeps those done."""
        env = self._copy() or self._env
        returns: list[float] = []
        spent = 0
        with contextlib.suppress(KeyboardInterrupt):
            while len(returns) < _FEWEST_EPISODES or (
                spent < _SHARE_OF_STEPS * trained and len(returns) < _MOST_EPISODES
            ):
                total, steps = self._episode(env, act, None if returns else self._final_seed)
                returns.append(total)
                spent += steps
        return np.array(returns) if returns else None

    def _episode(self, env: Env, act: Act, seed: int | None) -> tuple[float, int]:
        observation, info = env.reset(seed=seed)
        total, steps, over = 0.0, 0, False
        while not over and steps < self._limit:
            observation, reward, terminated, truncated, info = env.step(act(observation, info))
            total, steps, over = total + float(reward), steps + 1, terminated or truncated
        return total, steps

    def _copy(self) -> Env | None:
        table = getattr(self._env.unwrapped, "P", None)
        with contextlib.suppress(Exception):  # Anything may go wrong in copying a user's object.
            return copy.deepcopy(self._env, {id(table): table})
        return None
