"""Fitting a model to an environment that has none, by trying its actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bellmap._util.errors import ModelError, require_count
from bellmap._util.progress import Progress
from bellmap.learning.envs.live_env import LiveEnv
from bellmap.learning.envs.numbering import numbering_of
from bellmap.learning.learner import BinsLike
from bellmap.learning.request import job_of
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective
from bellmap.model.outcomes import Payments, Transitions
from bellmap.model.start import Start
from bellmap.offline.fit import fitted
from bellmap.offline.steps import Steps
from bellmap.sources.gym.environment import Env, appearance_of, step_limit_of

_EPISODE_LIMIT, _REACH, _STEP_SIZE = 1000, 0.99, 0.3


def explored(
    env: Env,
    steps: int,
    objective: Objective,
    start: Start,
    seed: int,
    state: Callable[[Any], Any] | None,
    bins: BinsLike,
) -> MDP:
    """Take `steps` steps, heading always for the least tried pairs, and count what followed."""
    steps = require_count("explore", steps, 1, MAX_OUTCOMES)
    job = job_of(env, steps=steps, seed=seed, gamma=DEFAULT_GAMMA, state=state, bins=bins)
    world = LiveEnv(env, job, numbering := numbering_of(job), _EPISODE_LIMIT)
    places, rewards, starts = _walk(world, steps, np.random.default_rng(job.seed))
    if not rewards.any():
        raise ModelError(
            f"{steps:,} steps of exploring met {len(numbering):,} states and no reward, so every "
            "policy would look alike; explore for longer"
        )
    states, (at, action, reached, ended) = numbering.labels(), places.T
    rows = Transitions(
        states, world.actions, at, action, reached, np.ones(steps), Payments(rewards), ended > 0
    )
    seen = Steps(
        rows,
        np.zeros(len(states), bool),
        np.bincount(starts, minlength=len(states)).astype(np.float64),
    )
    mdp = fitted(seen, objective, start, unknown=np.arange(len(world.actions))).mdp
    return mdp.displayed(**appearance_of(env, states)).replace(
        name=world.name, step_limit=step_limit_of(env)
    )


def _walk(world: LiveEnv, steps: int, random: np.random.Generator) -> tuple[Any, Any, list[int]]:
    """Play greedily in E(s, a) <- max(1 / (1 + tries), 0.99 max E(next)), which starts at 1.

    Return each step's state, action, next state and ending, the rewards, and the starts.
    """
    places, rewards, starts = np.empty((steps, 4), np.int32), np.empty(steps), list[int]()
    novelty: dict[int, dict[int, float]] = {}
    tries: dict[tuple[int, int], int] = {}

    def offered(state: int, mask: Any) -> dict[int, float]:
        if state not in novelty:
            novelty[state] = dict.fromkeys(random.permutation(len(world.actions)).tolist(), 1.0)
        own = novelty[state]
        return own if mask is None else {action: own[action] for action in own if mask[action]}

    left = 0
    with Progress("Exploring") as progress:
        for step in range(steps):
            if left == 0:
                observation, mask = world.reset()
                starts.append(state := world.position(observation))
                left = world.episode_limit
            choices = offered(state, mask)
            action = max(choices, key=choices.__getitem__)
            observation, mask, rewards[step], terminated, truncated = world.step(action)
            reached = world.position(observation)
            places[step] = state, action, reached, terminated
            tries[state, action] = count = tries.get((state, action), 0) + 1
            ahead = 0.0 if terminated else _REACH * max(offered(reached, mask).values())
            own = novelty[state]
            own[action] += _STEP_SIZE * (max(1 / (1 + count), ahead) - own[action])
            state, left = reached, 0 if terminated or truncated else left - 1
            if step % 1024 == 0:
                progress.update(step / steps)
    return places, rewards, starts
