"""Playing a finished policy in a live environment."""

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from bellmap.core.arrays import Floats
from bellmap.core.environment import Env

# Within these limits, episodes are played until they add a small share to the run's steps.
_FEWEST_EPISODES, _MOST_EPISODES = 20, 10_000
_SHARE_OF_STEPS = 0.03

Act = Callable[[Any, dict[str, Any]], Any]


def episode_return(env: Env, act: Act, limit: int, seed: int | None = None) -> tuple[float, int]:
    """Play one episode of at most `limit` steps; return its total reward and its length."""
    observation, info = env.reset(seed=seed)
    total, steps, over = 0.0, 0, False
    while not over and steps < limit:
        observation, reward, terminated, truncated, info = env.step(act(observation, info))
        total, steps, over = total + float(reward), steps + 1, terminated or truncated
    return total, steps


def spare_copy(env: Env) -> Env | None:
    """Copy an environment, so that trials do not show in the user's own counters and logs."""
    with contextlib.suppress(Exception):  # Anything may go wrong in copying a user's object.
        table = getattr(env.unwrapped, "P", None)
        return copy.deepcopy(env, {id(table): table}) if env.render_mode is None else None
    return None


def greedy_returns(env: Env, act: Act, limit: int, seed: int, trained: int) -> Floats:
    """Return the totals of fresh episodes after `trained` steps. Ctrl-C keeps those that are finished."""
    first_seed = int(np.random.SeedSequence(seed, spawn_key=(2,)).generate_state(1)[0])
    returns: list[float] = []
    spent = 0
    with contextlib.suppress(KeyboardInterrupt):
        while len(returns) < _FEWEST_EPISODES or (
            spent < _SHARE_OF_STEPS * trained and len(returns) < _MOST_EPISODES
        ):
            total, steps = episode_return(env, act, limit, None if returns else first_seed)
            returns.append(total)
            spent += steps
    return np.array(returns)
