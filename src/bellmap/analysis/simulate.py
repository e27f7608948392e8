"""`simulate`: play a policy on a model."""

import math
from functools import partial

import numpy as np

from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap._util.keywords import hinting
from bellmap.analysis.simulated_value import Sample, simulated_value
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.answer import Aim
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures
from bellmap.planning.tracker import Tracker
from bellmap.results.simulation import Simulation, StepLog, Trajectory
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of

MAX_EPISODES = 10_000_000
_NEGLIGIBLE_DISCOUNT = 1e-9
_USUAL_LIMIT = 10_000
_LONGEST_MEAN, _MEANS_ALLOWED = 1_000_000, 30


@hinting
def simulate(
    mdp: MDP,
    policy: PolicyLike,
    episodes: int = 1000,
    *,
    seed: int = 0,
    episode_limit: int | None = None,
    trajectories: int = 10,
) -> Simulation:
    """Play `policy`, which is anything that `evaluate` takes, from the start distribution.

    The result's `interval` holds the policy's value 95% of the time. It allows for episodes that
    were cut short, for rare rewards that never showed, and for the time a chain takes to settle.

    Args:
        episode_limit: The steps after which an episode is cut short. By default it is the
            model's horizon or step limit, or else where the discount leaves nothing. At gamma 1
            it is 10,000, or enough to finish if the policy surely does.
        trajectories: How many episodes to keep move by move.
    """
    require_model(mdp, "simulate")
    episodes = require_count("episodes", episodes, 1, MAX_EPISODES)
    kept = min(require_count("trajectories", trajectories, 0), episodes)
    played = policy_of(mdp, policy)
    limit = _limit(mdp, played) if episode_limit is None else episode_limit
    limit = require_count("episode_limit", limit)
    limit = min(limit, mdp.horizon or limit)
    from bellmap.analysis import episodes as sampler  # This loads Numba.

    log, outcomes = sampler.played(mdp, played, episodes, limit, kept, require_seed(seed))
    returns, undiscounted_returns, lengths, state = (
        log.returns,
        log.undiscounted_returns,
        log.lengths,
        log.last_state,
    )
    going = np.flatnonzero(state != sampler.ENDED)
    parts = np.split(outcomes, np.cumsum(lengths[:kept]))[:-1]
    moves = [Trajectory(mdp, part) for part in parts]
    cut_short = np.zeros(episodes, bool)
    cut_short[going] = limit != mdp.horizon
    if limit == mdp.horizon and mdp.final_values is not None:
        returns[going] += mdp.gamma**limit * mdp.final_values[state[going]]
        undiscounted_returns[going] += mdp.final_values[state[going]]
    if mdp.objective.average:
        returns = np.where(cut_short, undiscounted_returns / limit, 0)
    again = partial(_every_step, mdp, played, episodes, limit, seed)
    sample = Sample(returns, undiscounted_returns, cut_short, log.first_state, state, limit)
    estimate = partial(simulated_value, mdp, played, sample)
    arrays = returns, undiscounted_returns, lengths, cut_short
    return Simulation(mdp.objective, *arrays, limit, moves, mdp.name, mdp.path, again, estimate)


def _every_step(mdp: MDP, policy: Policy, episodes: int, limit: int, seed: int) -> StepLog:
    from bellmap.analysis.episodes import played

    return StepLog.of(mdp, played(mdp, policy, episodes, limit, episodes, seed)[1])


def _limit(mdp: MDP, policy: Policy) -> int:
    if limit := mdp.horizon or mdp.step_limit:
        return limit
    if mdp.gamma == 1:
        return max(_USUAL_LIMIT, mdp.n_states, 0 if mdp.objective.average else _ample(mdp, policy))
    return math.ceil(math.log(_NEGLIGIBLE_DISCOUNT, mdp.gamma)) if mdp.gamma else 1


def _ample(mdp: MDP, policy: Policy) -> int:
    """Return so many steps that an episode which is bound to end has all but surely done so."""
    counting = Problem.of(mdp).with_rewards(-np.ones(mdp.space.n_pairs))
    with explaining_failures(mdp):
        steps = (
            -DRIVERS["total"].evaluate(counting, policy, Aim(1.0), Tracker()).values[mdp.start > 0]
        )
    longest = float(steps[np.isfinite(steps)].max(initial=0))
    if longest > _LONGEST_MEAN:
        raise BellmapError(
            f"episodes last {longest:.3g} steps on average, which is too long to play out; "
            "give episode_limit to cut them short, or use evaluate"
        )
    return math.ceil(_MEANS_ALLOWED * longest)
