"""Fitting a model to an environment that has none, by trying its actions.

The explorer ignores rewards. It always plays the action with the highest *novelty* E(s, a), which
starts at 1 and is learned as an action value is. After the n-th try of a pair:

    E(s, a) <- E(s, a) + step size x (max(1 / (1 + n), discount x max E(next state, .)) - E(s, a))

So a pair stays attractive while it has few tries, or while it leads towards pairs that have.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError, require_count
from bellmap._util.progress import Progress
from bellmap.learning.envs.live_env import LiveEnv
from bellmap.learning.envs.numbering import numbering_of
from bellmap.learning.learner import BinsLike
from bellmap.learning.request import job_of
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective
from bellmap.model.outcomes import Transitions
from bellmap.model.payments import Payments
from bellmap.model.start import Start
from bellmap.offline.fit import fit_model
from bellmap.offline.steps import Steps
from bellmap.sources.gym.environment import Env, appearance_of, step_limit_of

# An environment without a step limit gets this one. The explorer can go far, but not stay trapped.
_EPISODE_LIMIT = 1000
# Near 1, novelty is felt from far away. Below 1, it fades from a loop that is fully explored.
_NOVELTY_DISCOUNT = 0.99
# A larger step spreads news faster, and a smaller one is less misled by one random outcome.
_STEP_SIZE = 0.3
# Progress is reported seldom enough to cost nothing beside the steps.
_STEPS_PER_REPORT = 1024


@dataclass(frozen=True, eq=False)
class _ExploredSteps:
    """The steps of an exploration, in order. States and actions are given by their positions."""

    state: Ints
    action: Ints
    next_state: Ints
    reward: Floats
    terminated: Flags
    start_states: list[int]
    """Per episode: its first state."""


def fit_by_exploring(
    env: Env,
    steps: int,
    objective: Objective,
    start: Start,
    seed: int,
    state: Callable[[Any], Any] | None,
    bins: BinsLike,
) -> MDP:
    """Take `steps` steps in an environment, and return the model that counting them gives.

    The other arguments are those of `from_gymnasium`.
    """
    steps = require_count("explore", steps, 1, MAX_OUTCOMES)
    job = job_of(env, steps=steps, seed=seed, gamma=DEFAULT_GAMMA, state=state, bins=bins)
    numbering = numbering_of(job)
    world = LiveEnv(env, job, numbering, _EPISODE_LIMIT)
    explored = _explore(world, steps, np.random.default_rng(job.seed))
    if not explored.reward.any():
        raise ModelError(
            f"{steps:,} steps of exploring met {len(numbering):,} states and no reward, so every "
            "policy would look alike; explore for longer"
        )

    states = numbering.labels()
    rows = Transitions(
        states=states,
        actions=world.actions,
        state=explored.state,
        action=explored.action,
        next_state=explored.next_state,
        probability=np.ones(steps),
        payments=Payments(explored.reward),
        terminated=explored.terminated,
    )
    starts = np.bincount(explored.start_states, minlength=len(states)).astype(np.float64)
    seen = Steps(rows=rows, terminal=np.zeros(len(states), bool), starts=starts)
    # A policy must be playable in the environment, so an average step takes its real actions.
    all_actions = np.arange(len(world.actions))
    mdp = fit_model(seen, objective, start, stand_in_actions=all_actions).mdp
    mdp = mdp.displayed(**appearance_of(env, states))
    return mdp.replace(name=world.name, step_limit=step_limit_of(env))


def _explore(world: LiveEnv, n_steps: int, random: np.random.Generator) -> _ExploredSteps:
    """Take steps that are greedy in the novelty, and return them."""
    explored = _ExploredSteps(
        state=np.empty(n_steps, np.int32),
        action=np.empty(n_steps, np.int32),
        next_state=np.empty(n_steps, np.int32),
        reward=np.empty(n_steps),
        terminated=np.empty(n_steps, bool),
        start_states=[],
    )
    novelty = _NoveltyTable(len(world.actions), random)
    tries: dict[tuple[int, int], int] = {}
    steps_to_reset = 0
    with Progress("Exploring") as progress:
        for step in range(n_steps):
            if steps_to_reset == 0:
                observation, mask = world.reset()
                state = world.position(observation)
                explored.start_states.append(state)
                steps_to_reset = world.episode_limit

            choices = novelty.of_allowed_actions(state, mask)
            action = max(choices, key=choices.__getitem__)
            observation, mask, reward, terminated, truncated = world.step(action)
            next_state = world.position(observation)
            explored.state[step] = state
            explored.action[step] = action
            explored.next_state[step] = next_state
            explored.reward[step] = reward
            explored.terminated[step] = terminated

            n_tries = tries.get((state, action), 0) + 1
            tries[state, action] = n_tries
            target = 1 / (1 + n_tries)
            if not terminated:
                best_ahead = max(novelty.of_allowed_actions(next_state, mask).values())
                target = max(target, _NOVELTY_DISCOUNT * best_ahead)
            row = novelty.by_state[state]
            row[action] += _STEP_SIZE * (target - row[action])

            state = next_state
            steps_to_reset = 0 if terminated or truncated else steps_to_reset - 1
            if step % _STEPS_PER_REPORT == 0:
                progress.update(step / n_steps)
    return explored


class _NoveltyTable:
    """The novelty of each action, in each state that has been met."""

    def __init__(self, n_actions: int, random: np.random.Generator) -> None:
        self.by_state: dict[int, dict[int, float]] = {}
        self._n_actions = n_actions
        self._random = random

    def of_allowed_actions(self, state: int, mask: Any) -> dict[int, float]:
        """Return the novelty of each action that the environment's `mask` allows, if it has one."""
        if state not in self.by_state:
            # Ties go to the first action, so each state lists its actions in a random order.
            actions = self._random.permutation(self._n_actions).tolist()
            self.by_state[state] = dict.fromkeys(actions, 1.0)
        row = self.by_state[state]
        if mask is None:
            return row
        return {action: row[action] for action in row if mask[action]}
