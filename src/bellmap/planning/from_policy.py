"""Policy iteration from a policy that the user gives (Sutton and Barto, section 4.3).

Each policy is evaluated as `evaluate` would, on the model as it stands. So the first may play at
random or never finish, and each is a result that can be shown. `methods/policy_iteration.py` is
quicker, but chooses its own first policy, and at gamma 1 works on a reduced problem.
"""

import dataclasses
import hashlib
from collections.abc import Iterator
from functools import partial

import numpy as np

from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate, evaluate_warm_started
from bellmap.planning.objectives.partial import Iterate, unfinished_answer
from bellmap.planning.problem import Problem
from bellmap.planning.solution import solution_of
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import solve_warm_started
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of

_METHOD = "policy-iteration"
# An action is changed only for a gain above the error of the values, so they are made very exact.
_EVALUATION_TOLERANCE = Tolerance(aim=1e-11)


def solve_from_policy(
    mdp: MDP, start_from: PolicyLike, tol: Tolerance, sweeps: int | None
) -> Solution:
    """Improve a policy until it is stable, or until `sweeps` policies have been evaluated."""
    first = Policy(policy_of(mdp, start_from).weights)
    problem = Problem.of(mdp)
    values = np.zeros(mdp.n_states)
    last = None
    with Progress("Solving") as progress:
        tracker = Tracker(progress)
        for last in _evaluations(mdp, first, sweeps):
            values = mdp.objective.sign * last.V
            best_q = problem.best(mdp.objective.sign * last.table.pair_values)
            is_finite = np.isfinite(values)
            tracker.record(float(np.abs(best_q[is_finite] - values[is_finite]).max(initial=0)))

        if sweeps is None:
            assert last is not None
            solution = solve_warm_started(mdp, problem, values, tol, tracker.aside())
            solution = _noting_shortfall(solution, last, tol)
        else:
            answer = unfinished_answer(problem, Iterate(values), tracker.iterations, asked=sweeps)
            # The table has the last values, and the policy that would be evaluated next.
            table = evaluate(mdp, first, sweeps=0).table if last is None else last.greedy()
            solution = solution_of(mdp, answer, _METHOD, tol, tracker)
            solution = dataclasses.replace(solution, table=table)

    return dataclasses.replace(
        solution,
        method=_METHOD,
        iterations=tracker.iterations,
        residuals=tracker.residuals,
        # A large model's policies would fill the memory, so they are found again if asked for.
        find_policies=partial(_evaluations, mdp, first, tracker.iterations),
    )


def _evaluations(mdp: MDP, policy: Policy, limit: int | None) -> Iterator[Solution]:
    """Yield the evaluation of a policy, and of each improvement on it, up to `limit` in all.

    It ends when a policy comes again. That is the last one, unless rounding swamps the values.
    """
    problem = Problem.of(mdp)
    evaluated: set[bytes] = set()
    while limit is None or len(evaluated) < limit:
        digest = hashlib.sha256(np.packbits(policy.weights > 0).tobytes()).digest()
        if digest in evaluated:
            return
        evaluated.add(digest)
        evaluation = evaluate_warm_started(mdp, problem, policy, None, _EVALUATION_TOLERANCE)
        yield evaluation
        policy = Policy(evaluation.greedy().weights_at())


def _noting_shortfall(optimal: Solution, last: Solution, tol: Tolerance) -> Solution:
    """Return the optimum, with a note if the last policy falls short of it.

    That can happen at gamma 1, where it may take changes in several states at once to escape an
    endless loss, or to circle for ever at no cost.
    """
    sign = optimal.objective.sign
    allowance = tol.absolute + optimal.errors + last.errors
    if not (sign * last.V < sign * optimal.V - allowance).any():
        return optimal
    note = (
        "policy iteration stopped short of the optimum, at a policy in which no other action has "
        "a clearly better Q-value, so auto finished the job"
    )
    if optimal.note:
        note += f"; {optimal.note}"
    return dataclasses.replace(optimal, note=note)
