"""Backward induction on a factored model, which builds one stage at a time if the stages differ.

The method is exact, so only rounding and ties add up. With e(t) for the largest error at stage t,

    e(t) <= (gamma + d) e(t + 1) + d |V(t + 1)| + the rounding of one backup + what ties give up,

where d is the gap between the gamma that the user wrote and its float. `objectives/horizon.py`
gives the reasons. The bound covers both the optimum and the values of the chosen policy.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.limits import check_horizon
from bellmap.model.mdp import MDP
from bellmap.planning.answer import Aim
from bellmap.planning.factored.bellman import BellmanOperator, FullBackup, largest_size
from bellmap.planning.factored.jobs import FactoredJob
from bellmap.planning.rounding import TIE_RTOL, gamma_error
from bellmap.sources.factored.worker import SparsePolicy

# Ties may give up this share of the allowed error over the whole horizon.
_TIE_SHARE = 0.0937
# The bound is itself a rounded sum. Over the longest horizon it is off by less than this share.
_BOUND_RTOL = 1e-9

PolicyByStage = Callable[[int], SparsePolicy]


class ProvedPlan(NamedTuple):
    """The values and the likeliest actions of every stage, and a bound on the values' error."""

    values: Floats
    """An array of (horizon + 1) x states."""
    actions: Ints
    """An array of horizon x states, with -1 in a terminal state."""
    bound: float


def induce(mdp: MDP, job: FactoredJob, aim: Aim, policy: PolicyByStage | None = None) -> ProvedPlan:
    """Set V(t) = max over a of r + gamma P V(t + 1), or the mean under a policy, backwards."""
    horizon = mdp.horizon
    assert horizon is not None
    check_horizon(horizon, mdp.n_states)
    values = np.zeros((horizon + 1, mdp.n_states))
    if job.final_values is not None:
        values[-1] = job.final_values
    actions = np.empty((horizon, mdp.n_states), np.int32)
    margin = min(_TIE_SHARE * aim.error / horizon, TIE_RTOL * job.reward_unit)

    def back_up(stage: int, operator: BellmanOperator) -> FullBackup:
        if policy is None:
            return operator.backup(values[stage + 1], margin)
        return operator.following(policy(stage))(values[stage + 1])

    error_in_gamma = gamma_error(mdp.gamma)
    bound = 0.0
    for stage in reversed(range(horizon)):
        backup = job.run(partial(back_up, stage), stage)
        values[stage] = backup.best
        actions[stage] = backup.policy.likeliest_actions()
        bound *= mdp.gamma + error_in_gamma
        bound += error_in_gamma * largest_size(values[stage + 1]) + backup.error
        bound += float((backup.best - backup.played).max())
        job.tracker.record(largest_size(values[stage] - values[stage + 1]))
    return ProvedPlan(values, actions, bound * (1 + _BOUND_RTOL))
