"""A policy's chance of reaching a goal, or where the model marks none, of any ending."""

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap.model.layout import Mark
from bellmap.model.mdp import MDP
from bellmap.planning.answer import Aim
from bellmap.planning.graph.reachability import steps_to
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from bellmap.results.audit import Success
from bellmap.sources.policies.policy import Policy


def success_of(mdp: MDP, problem: Problem, policy: Policy, endless: Flags) -> Success | None:
    """Return the chance from the start, within any step limit. `endless` states never finish."""
    if not problem.can_end:
        return None
    dynamics, last = mdp.dynamics, np.flatnonzero(mdp.dynamics.terminated).astype(np.int32)
    goals = mdp.layout.states_marked(Mark.GOAL) if mdp.layout else np.zeros(0, int)
    good = np.isin(dynamics.next_state[last], goals) if len(goals) else np.ones(len(last), bool)
    if not good.any():
        return None
    pair = np.searchsorted(dynamics.offsets, last, "right") - 1
    arriving = np.bincount(pair, dynamics.last_chances * good, problem.n_pairs).astype(np.float64)
    chances = problem.with_rewards(arriving).with_gamma(1)
    if limit := min(filter(None, (mdp.horizon, mdp.step_limit)), default=None):
        values = _within(limit, chances, policy)
    else:
        failing, used = endless.copy(), policy.weights > 0
        failing[problem.pair_state[pair[~good & used[pair]]]] = True
        values = (problem.acting & ~endless).astype(np.float64)
        # Only a start that can both succeed and fail needs more than the graph.
        if (
            failing.any()
            and ((steps_to(problem, used, failing) >= 0) & ~endless)[mdp.start > 0].any()
        ):
            try:
                values = DRIVERS["total"].evaluate(chances, policy, Aim(1e-5), Tracker()).values
            except ArithmeticError:
                return None
    return Success(float(np.clip(mdp.start @ values, 0, 1)), len(goals) > 0, limit)


def _within(limit: int, chances: Problem, policy: Policy) -> Floats:
    values = np.zeros(chances.n_states)
    for stage in reversed(range(limit)):
        values, previous = chances.mean(policy.at(stage), chances.bellman_q(values)), values
        if policy.stages is None and np.array_equal(values, previous):
            break
    return values
