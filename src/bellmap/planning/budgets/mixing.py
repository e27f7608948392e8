"""Turning a mixture of deterministic policies into one policy that plays at random.

A mixture draws one policy at the start and keeps to it. Suppose that it is expected to play the
pair (s, a) x(s, a) times. Then the policy

    pi(a | s) = x(s, a) / the sum over a' of x(s, a')

plays every pair just as often, and so has the same scores (Puterman, section 6.9). Under a horizon,
this is done for each stage. It can fail only at gamma 1, which the caller checks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.mdp import MDP
from bellmap.planning.budgets.master import Mixture
from bellmap.planning.budgets.pricing import PolicyColumn, Pricing
from bellmap.planning.problem import Problem
from bellmap.planning.totals import Plays
from bellmap.sources.policies.policy import Policy

# The next two are round figures, a little above the rounding of numbers near 1. They keep that
# rounding from showing as random play. A column with no larger share than this is left out.
_NEGLIGIBLE_SHARE = 1e-14
# A probability that is this near to 0 or to 1 is made exactly so.
_NEGLIGIBLE_PROBABILITY = 1e-13


class _UsedColumn(NamedTuple):
    """A column that takes part in the mixture, with its share and its policy's plays."""

    share: float
    column: PolicyColumn
    plays: Plays


def policy_of_mixture(
    mdp: MDP, pricing: Pricing, columns: Sequence[PolicyColumn], mixture: Mixture
) -> Policy:
    """Return the policy that plays each pair as often as a mixture of `columns` does."""
    problem = pricing.problem
    used_columns = []
    for share, column in zip(mixture.shares, columns, strict=True):
        if share > _NEGLIGIBLE_SHARE:
            plays = pricing.plays_of(pricing.deterministic_policy(column.chosen))
            used_columns.append(_UsedColumn(share, column, plays))
    default_pairs = _default_pairs(problem, columns, used_columns)

    def weights_at(stage: int) -> Floats:
        counts = _count_plays(problem, used_columns, stage)
        return _to_probabilities(problem, counts, default_pairs[stage])

    if mdp.horizon:
        return Policy.by_stage(mdp.space, weights_at, mdp.horizon)
    return Policy(weights_at(0))


def _default_pairs(
    problem: Problem, columns: Sequence[PolicyColumn], used_columns: Sequence[_UsedColumn]
) -> Ints:
    """Return the pairs to play where the mixture counts no visits, as stages x states.

    Where the mixture never goes, any pair will do, and the newest policy's is taken. Where one of
    its policies stays for ever in a loop that pays nothing, that policy's pair is taken.
    """
    policies = [column for column in columns if not column.is_loop]
    default_pairs = np.atleast_2d(policies[-1].chosen).copy()
    for _, column, plays in used_columns:
        if not column.is_loop and plays.long_run_shares is not None:
            stays_here = problem.states_with(plays.long_run_shares > 0)
            # This happens only without a horizon, so there is one stage.
            default_pairs[0, stays_here] = column.chosen[stays_here]
    return default_pairs


def _count_plays(problem: Problem, used_columns: Sequence[_UsedColumn], stage: int) -> Floats:
    """Return the mixture's expected plays of each pair at a stage, which is 0 without a horizon."""
    # Terminal states choose the pair -1, which lands in a spare last entry.
    counts = np.zeros(problem.n_pairs + 1)
    for share, column, plays in used_columns:
        if column.loop_shares is not None:
            counts[:-1] += share * column.loop_shares
        else:
            chosen = np.atleast_2d(column.chosen)[stage]
            visits = np.atleast_2d(plays.visits)[stage]
            counts[chosen] += share * visits
    return counts[:-1]


def _to_probabilities(problem: Problem, counts: Floats, default_pairs: Ints) -> Floats:
    """Turn each pair's plays into its probability within its state, in place, and return them.

    A state that has no plays gets its pair from `default_pairs`.
    """
    played_pairs = np.flatnonzero(counts > 0)
    their_states = problem.pair_state[played_pairs]
    visits = np.bincount(their_states, weights=counts[played_pairs], minlength=problem.n_states)
    probabilities = counts[played_pairs] / visits[their_states]
    probabilities[probabilities < _NEGLIGIBLE_PROBABILITY] = 0
    probabilities[probabilities > 1 - _NEGLIGIBLE_PROBABILITY] = 1
    counts[played_pairs] = probabilities

    is_unvisited = (visits == 0) & (default_pairs >= 0)
    counts[default_pairs[is_unvisited]] = 1
    return counts
