"""Solving a problem from a guess at its values, such as the values of a similar problem.

A guess changes only the work. Each objective proves the result as it proves any other.
"""

import dataclasses
from functools import partial

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, Ints
from bellmap.model.mdp import MDP
from bellmap.model.objective import Kind
from bellmap.planning.answer import Aim, Answer
from bellmap.planning.kernels.wavefront import MAX_ROW_WIDTH
from bellmap.planning.methods.auto import FEW_ENTRIES, TARGET_SHARE, auto, solve_by_components
from bellmap.planning.objectives.discounted import solve_discounted
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.objectives.total import solve_total
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures, solution_of
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy

# At gamma 1 an error is the residual x the length of an episode, which is taken to be this.
_ASSUMED_EPISODE_LENGTH = 100_000
# On the maze and the lake of `benchmarks/families.py`, a whole solve by the wavefront costs as much
# as the engine needs to shrink a residual by about this factor.
_MAX_REDUCTION_ON_A_MAP = 1000
# The wavefront stops right at its target, where the engine ends well below. So it aims this many
# times lower, and actions that nearly tie are told apart as finely whichever of the two has run.
_WAVEFRONT_MARGIN = 100


def solve_from_values(
    problem: Problem, kind: Kind, first: Floats | None, aim: Aim, tracker: Tracker
) -> Answer:
    """Solve, starting from the values `first` of a similar problem where that is possible.

    It is possible for discounted and total reward. Backward induction has nothing to guess, and
    the methods for average reward always make their own start.
    """
    if first is None or kind not in ("discounted", "total"):
        return DRIVERS[kind].solve(problem, "auto", aim, tracker)
    method = partial(_propose_from, first)
    if kind == "total":
        return solve_total(problem, method, aim, tracker)
    return solve_discounted(problem, method, aim, tracker)


def _propose_from(guess: Floats, problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Return values within about `target` of the optimum, starting from `guess` if that helps."""
    if len(guess) != problem.n_states:
        # At gamma 1, states that can reach each other for nothing have been merged and renumbered.
        return auto(problem, target, tracker)
    values = np.where(problem.acting & np.isfinite(guess), guess, 0.0)
    if problem.n_entries <= FEW_ENTRIES:
        # As in `auto`, a small problem is solved to every digit.
        return solve_by_components(problem, 0.0, tracker, values=values)

    leak = 1 - problem.gamma
    if leak == 0:
        leak = 1 / _ASSUMED_EPISODE_LENGTH
    threshold = TARGET_SHARE * target * leak
    backed_up = problem.best(problem.bellman_q(values))
    residual = float(np.abs(backed_up - values).max())
    if residual <= threshold:
        tracker.record(residual)
        return values
    is_like_a_map = problem.can_end and problem.n_entries <= MAX_ROW_WIDTH * problem.n_pairs
    if is_like_a_map and residual > _MAX_REDUCTION_ON_A_MAP * threshold:
        return auto(problem, target / _WAVEFRONT_MARGIN, tracker)
    return solve_by_components(problem, threshold, tracker, _useful_components(problem), values)


def _useful_components(problem: Problem) -> tuple[Ints, Ints]:
    """Return the components, or none if one holds most states, which makes a single block."""
    order, ends = problem.components
    if 2 * np.diff(ends, prepend=0).max() > problem.n_states:
        return order[:0], ends[:0]
    return order, ends


def evaluate_from_values(
    problem: Problem, kind: Kind, policy: Policy, first: Floats | None, aim: Aim, tracker: Tracker
) -> Answer:
    """Evaluate a policy, starting from the values `first` where that is possible."""
    if first is None or kind not in ("discounted", "total"):
        return DRIVERS[kind].evaluate(problem, policy, aim, tracker)
    answer = solve_from_values(problem.mixed_chain(policy.weights), kind, first, aim, tracker)
    # The chain has Q-values only for the policy, and the result needs them for every action.
    return dataclasses.replace(answer, pair_values=problem.bellman_q_with_losses(answer.values))


def solve_warm_started(
    mdp: MDP, problem: Problem, first: Floats | None, tol: Tolerance, tracker: Tracker
) -> Solution:
    """Solve a model, starting from `first`, which are values in the terms of its `problem`.

    The problem keeps what the solve finds out about the dynamics, for the caller's later work.
    """
    lazy_jit.count_job()
    with explaining_failures(mdp):
        answer = solve_from_values(
            problem, mdp.objective.kind, first, tol.aim_for(problem), tracker
        )
    return solution_of(mdp, answer, "auto", tol, tracker)
