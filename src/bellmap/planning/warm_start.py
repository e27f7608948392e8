"""Solving a problem from a guess at its values, such as the values of a similar problem.

A guess changes only the work. Each objective proves the result as it proves any other.
"""

import dataclasses
from functools import partial

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats
from bellmap.model.mdp import MDP
from bellmap.model.objective import Kind
from bellmap.planning.answer import Aim, Answer
from bellmap.planning.methods.auto import auto, solve_to_threshold, threshold_for
from bellmap.planning.objectives.discounted import solve_discounted
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.objectives.total import solve_total
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures, solution_of
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy

# On the maze and the lake of `benchmarks/families.py`, a whole solve by the wavefront costs as much
# as the engine needs to shrink a residual by about this factor.
_MAX_REDUCTION_ON_A_MAP = 1000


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
    threshold = threshold_for(problem, target)
    residual = float(np.abs(problem.best(problem.bellman_q(values)) - values).max())
    if residual <= threshold:
        tracker.record(residual)
        return values
    is_far = residual > _MAX_REDUCTION_ON_A_MAP * threshold
    return solve_to_threshold(problem, threshold, tracker, values, may_use_wavefront=is_far)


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
