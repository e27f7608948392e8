"""Turning a mixture of policies into one policy that plays at random.

A mixture draws one policy at the start and keeps to it. Suppose that it is expected to play the
pair (s, a) x(s, a) times. Then the policy

    pi(a | s) = x(s, a) / the sum over a' of x(s, a')

plays every pair just as often, and so has the same scores (Puterman, section 6.9). Under a horizon,
this is done for each stage. It can fail at gamma 1, which the caller checks. Average reward needs
more care, which `long_run.py` takes.
"""

from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.budgets.master import Mixture
from bellmap.planning.budgets.pricing import PolicyColumn, Pricing
from bellmap.planning.problem import Problem
from bellmap.sources.policies.policy import Policy

# The next two are round figures, a little above the rounding of numbers near 1. They keep that
# rounding from showing as random play. A column with no larger share than this is left out.
_NEGLIGIBLE_SHARE = 1e-14
# A probability that is this near to 0 or to 1 is made exactly so.
_NEGLIGIBLE_PROBABILITY = 1e-13


def used_columns(
    columns: Sequence[PolicyColumn], mixture: Mixture
) -> list[tuple[float, PolicyColumn]]:
    """Return the columns that take part in a mixture, each after its share."""
    shares = mixture.shares.tolist()
    return [each for each in zip(shares, columns, strict=True) if each[0] > _NEGLIGIBLE_SHARE]


def policy_of_mixture(
    pricing: Pricing, columns: Sequence[PolicyColumn], mixture: Mixture, default: Policy
) -> Policy:
    """Return the policy that plays each pair as often as a mixture of `columns` does.

    Where the mixture never goes, any pair will do, and that of `default` is taken.
    """
    problem = pricing.problem
    loop_counts = np.zeros(problem.n_pairs)
    policies_and_visits = []
    for share, column in used_columns(columns, mixture):
        if column.loop_shares is not None:
            loop_counts += share * column.loop_shares
            continue
        policy = column.make_policy()
        plays = pricing.plays_of(policy)
        policies_and_visits.append((policy, share * np.atleast_2d(plays.visits)))
        if plays.long_run_shares is not None:
            # It stays for ever in a loop that pays nothing, where its visits are not counted.
            stays_here = problem.states_with(plays.long_run_shares > 0)[problem.pair_state]
            default = Policy(np.where(stays_here, policy.weights, default.weights))

    def weights_at(stage: int) -> Floats:
        counts = loop_counts.copy()
        for policy, visits in policies_and_visits:
            counts += visits[stage, problem.pair_state] * policy.at(stage)
        return probabilities_of(problem, counts, default.at(stage))

    if problem.horizon:
        return Policy.by_stage(pricing.constrained.mdp.space, weights_at, problem.horizon)
    return Policy(weights_at(0))


def probabilities_of(problem: Problem, counts: Floats, default_weights: Floats) -> Floats:
    """Return each pair's share of its state's plays. A state without any has `default_weights`."""
    visits = np.bincount(problem.pair_state, counts, problem.n_states)[problem.pair_state]
    weights: Floats = np.divide(counts, visits, out=default_weights.copy(), where=visits > 0)
    weights[weights < _NEGLIGIBLE_PROBABILITY] = 0
    weights[weights > 1 - _NEGLIGIBLE_PROBABILITY] = 1
    return weights
