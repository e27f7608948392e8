"""A live environment under a horizon: it shows (observation, stage), and ends at the horizon."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError
from bellmap.learning.envs.live_env import LiveEnv
from bellmap.learning.envs.numbering import GrowingNumbering, SpaceNumbering, numbering_of
from bellmap.learning.envs.observations import is_integer_box
from bellmap.learning.horizon.folding import Folding, FoldingOf
from bellmap.learning.learner import Job
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import check_stage_table
from bellmap.model.mdp import MDP
from bellmap.model.product import Bins
from bellmap.results.value_table import ValueTable
from bellmap.sources.gym.environment import Env
from bellmap.sources.unrolled import Origins


class StagedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Shows (observation, stage), and terminates an episode after `horizon` steps."""

    def __init__(self, env: Env, horizon: int) -> None:
        super().__init__(env)
        self.observation_space = spaces.Tuple([env.observation_space, spaces.Discrete(horizon + 1)])
        self._horizon = horizon
        self._stage = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode at stage 0."""
        observation, info = self.env.reset(seed=seed, options=options)
        self._stage = 0
        return (observation, 0), _with_mask(info, observation)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Take an action, and go on to the next stage."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._stage += 1
        if self._stage == self._horizon:
            terminated = True
            truncated = False
        info = _with_mask(info, observation)
        return (observation, self._stage), reward, terminated, truncated, info


def _with_mask(info: dict[str, Any], observation: Any) -> dict[str, Any]:
    """Copy an observation's action mask to `info`, since it would not be found inside a tuple."""
    if isinstance(observation, dict) and info.get("action_mask") is None:
        return info | {"action_mask": observation.get("action_mask")}
    return info


def unroll_environment(job: Job) -> tuple[Job, FoldingOf]:
    """Return the job with stages in its observations, and the way back from its tables."""
    env = job.source
    horizon = job.objective.horizon
    assert not isinstance(env, MDP)
    assert horizon is not None
    space = env.observation_space
    is_continuous = isinstance(space, spaces.Box) and not is_integer_box(space)
    if is_continuous and job.bins is None and job.state is None:
        raise BellmapError(
            "a horizon is learned over finitely many states, but the observations are continuous; "
            "give a tabular learner bins, such as 10, or a state function"
        )
    states = numbering_of(job).labels()
    state_function = job.state
    if isinstance(states, Bins):
        state_function = partial(_bin_of, states)
    if state_function is not None:
        state_function = partial(_staged_state, state_function)
    staged = dataclasses.replace(
        job, source=StagedEnv(env, horizon), bins=None, state=state_function
    )
    return staged, partial(_folding_of, job)


def _bin_of(bins: Bins, observation: Any) -> Label:
    return bins[bins.locate(observation, "bin for the observation")]


def _staged_state(state_of: Callable[[Any], Label], staged_observation: Any) -> Label:
    observation, stage = staged_observation
    return state_of(observation), stage


def _folding_of(job: Job, table: ValueTable, visits: Ints) -> Folding:
    """Return the way from a table over (state, stage) to the states of the job's environment."""
    assert not isinstance(job.source, MDP)
    assert job.objective.horizon is not None
    unrolled = table.space
    numbering = numbering_of(job)
    stage = np.array([stage for _, stage in unrolled.states])
    state = _number_states(numbering, [label for label, _ in unrolled.states])
    check_stage_table(job.objective.horizon, len(numbering) * len(unrolled.actions))

    # A state has the actions that it had at any stage at which the learner acted in it.
    live = LiveEnv(job.source, job, numbering, job.objective.horizon)
    np.add.at(live.starts, state, table.start)
    pair_state = state[unrolled.pair_state]
    was_acted_in = unrolled.visits_by_state(visits) > 0
    is_seen = was_acted_in[unrolled.pair_state]
    live.ever_legal[pair_state[is_seen], unrolled.pair_action[is_seen]] = True
    scope = live.scope()

    space = scope.space
    pair_at = np.full((scope.n_states, scope.n_actions), -1)
    pair_at[space.pair_state, space.pair_action] = np.arange(space.n_pairs)
    pair = pair_at[pair_state, unrolled.pair_action]
    return Folding(scope, unrolled, Origins(stage, state, pair))


def _number_states(numbering: SpaceNumbering, labels: list[Label]) -> Ints:
    """Return the number of each label's state, which a growing numbering takes in."""
    if isinstance(numbering, GrowingNumbering):
        numbering.expect(dict.fromkeys(labels))
        # Its own labels would put a state through the user's function again.
        states = Labels(numbering.labels())
    else:
        states = numbering.labels()
    return np.array([states.locate(label, "state") for label in labels])
