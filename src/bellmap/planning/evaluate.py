"""`evaluate`: the exact values of a given policy."""

import dataclasses

import numpy as np

from bellmap._util.keywords import hinting
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures, solution_of
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import PolicyLike, policy_of


@hinting
def evaluate(mdp: MDP, policy: PolicyLike, tol: float | Tolerance | None = None) -> Solution:
    """Solve V(s) = the sum over a of pi(a | s) (r(s, a) + gamma x the sum of P(s' | s, a) V(s')).

    Args:
        policy: A solution, run or agent; a mapping or function from each state to its action,
            or to a mapping from actions to probabilities; a list of actions in state order; a
            states x actions array of probabilities; or "uniform".
        tol: The largest error to allow in any value, as for `solve`.
    """
    require_model(mdp, "evaluate")
    tol = Tolerance.of(tol)
    played, problem = policy_of(mdp, policy), Problem.of(mdp)
    with Progress("Evaluating") as progress, explaining_failures(mdp):
        tracker = Tracker(progress)
        answer = DRIVERS[mdp.objective.kind].evaluate(
            problem, played, tol.aim_for(problem), tracker
        )
    chosen = problem.greedy(played.weights)
    answer = dataclasses.replace(answer, chosen=chosen, is_best=played.weights > 0)
    solution = solution_of(mdp, answer, "evaluation", tol, tracker)
    if played.mixes and solution.table.stages:
        stages = dataclasses.replace(solution.table.stages, mixes=played.mixes)
        table = dataclasses.replace(solution.table, stages=stages, is_best=problem.playing(chosen))
        return dataclasses.replace(solution, table=table)
    if np.count_nonzero(played.weights) == np.count_nonzero(problem.acting):
        return solution
    # Actions that are played together are not thereby as good as each other.
    likeliest = np.repeat(answer.pair_values[chosen], np.diff(problem.pair_offsets))
    tied = answer.is_best & (answer.pair_values == likeliest)
    table = dataclasses.replace(solution.table, weights=played.weights, is_best=tied)
    return dataclasses.replace(solution, table=table)
