"""Playing a finished policy in a live environment."""

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from bellmap.core.arrays import Floats
from bellmap.core.environment import Env

TRIAL_EPISODES = 100
# Short episodes are cheap and noisy, so more of them are played, up to these limits.
_MOST_EPISODES, _STEPS_TO_SPEND = 10_000, 20_000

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
        return copy.deepcopy(env) if env.render_mode is None else None
    return None


def greedy_returns(env: Env, act: Act, limit: int, seed: int) -> Floats:
    """Return the totals of fresh episodes. Ctrl-C keeps those that are finished."""
    first_seed = int(np.random.SeedSequence(seed, spawn_key=(2,)).generate_state(1)[0])
    returns: list[float] = []
    spent = 0
    with contextlib.suppress(KeyboardInterrupt):
        while len(returns) < TRIAL_EPISODES or (
            spent < _STEPS_TO_SPEND and len(returns) < _MOST_EPISODES
        ):
            total, steps = episode_return(env, act, limit, None if returns else first_seed)
            returns.append(total)
            spent += steps
    return np.array(returns)
