"""`solve`: the optimal values and policy of a model, under its own objective."""

import dataclasses

from bellmap._util import lazy_jit
from bellmap._util.errors import BellmapError, require_count, suggestion
from bellmap._util.keywords import hinting
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.budgets.limits import Limits
from bellmap.planning.budgets.solve import solve_within
from bellmap.planning.methods.linear_program import LinearProgramError
from bellmap.planning.methods.table import METHODS
from bellmap.planning.objectives.drivers import DRIVERS, solve_from_values
from bellmap.planning.objectives.partial import as_they_stand, iterate
from bellmap.planning.objectives.total import Reduction
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures, solution_of
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.solution import Solution


@hinting
def solve(
    mdp: MDP,
    method: str = "auto",
    tol: float | Tolerance | None = None,
    sweeps: int | None = None,
    *,
    at_most: Limits = None,
    at_least: Limits = None,
) -> Solution:
    """Find V*(s) = max over a of r(s, a) + gamma x the sum of P(s' | s, a) V*(s'), with a proof.

    Args:
        method: "auto", "value-iteration", "gauss-seidel", "policy-iteration",
            "modified-policy-iteration" or "linear-program".
        tol: The largest error to allow in any value. By default it is 1e-6, or a billionth of
            a value if that is more. If rewards are below 1, the solver aims proportionally
            lower, so that the policy does not depend on their unit.
        sweeps: Stop after this many iterations and return the values as they stand, to watch
            a method at work. With "auto", they are sweeps of value iteration.
        at_most: Budgets for the expected totals of named rewards, from the start, such as
            {"cost": 90_000}. The best policy within them may have to play at random.
        at_least: Likewise, the least that some totals must be.
    """
    require_model(mdp, "solve")
    tol = Tolerance.of(tol)
    if at_most or at_least:
        if method != "auto" or sweeps is not None:
            raise BellmapError("a budget has its own method, so leave out method and sweeps")
        return solve_within(mdp, at_most, at_least, tol)
    if sweeps is not None:
        sweeps = require_count("sweeps", sweeps, low=0)
        method = "value-iteration" if method == "auto" else method
    check_method(mdp, method, sweeps)
    lazy_jit.count_job()
    problem, driver = Problem.of(mdp), DRIVERS[mdp.objective.kind]
    with Progress("Solving") as progress, explaining_failures(mdp):
        tracker, aim = Tracker(progress, limit=sweeps), tol.aim_for(problem)
        if sweeps is not None:
            values, lift = iterate(problem, method, 0, tracker)
            answer = as_they_stand(problem, lift(values), tracker.iterations)
        else:
            try:
                answer = driver.solve(problem, method, aim, tracker)
            except LinearProgramError as failure:
                answer = driver.solve(problem, "auto", aim, tracker)
                notes = f"HiGHS failed ({failure}), so auto finished the job", answer.note
                note = "; ".join(filter(None, notes))
                answer = dataclasses.replace(answer, note=note, correction=0.0)
    return solution_of(mdp, answer, driver.own_method or method, tol, tracker)


def solve_from(mdp: MDP, earlier: Solution | None, tol: Tolerance) -> Solution:
    """Solve a model that is much like the one solved `earlier`, going on from those values."""
    lazy_jit.count_job()
    problem, tracker = Problem.of(mdp), Tracker()
    first = None if earlier is None else earlier.objective.sign * earlier.V
    with explaining_failures(mdp):
        answer = solve_from_values(
            problem, mdp.objective.kind, first, tol.aim_for(problem), tracker
        )
    return solution_of(mdp, answer, "auto", tol, tracker)


def methods_for(mdp: MDP) -> tuple[str, ...]:
    """Return the methods that apply to a model's objective."""
    return DRIVERS[mdp.objective.kind].methods


def check_total(mdp: MDP) -> None:
    """Refuse a model whose total reward has no optimum, without solving it."""
    problem = Problem.of(mdp)
    if (problem.reward[problem.ending == 0] > 0).any():
        with explaining_failures(mdp):
            Reduction(problem, Tracker())


def check_method(mdp: MDP, method: str, sweeps: int | None = None) -> None:
    """Refuse a method that does not exist, or does not serve the model's objective."""
    fitting = methods_for(mdp)
    if method not in METHODS:
        hint = suggestion(str(method), METHODS)
        raise BellmapError(f"there is no method {method!r}{hint}; use {', '.join(fitting)}")
    if method not in fitting:
        raise BellmapError(f"{method} cannot {mdp.objective}; use {', '.join(fitting)}")
    if sweeps is not None and method == "linear-program":
        raise BellmapError("a linear program has no sweeps to stop after")
    if sweeps is not None and not DRIVERS[mdp.objective.kind].has_sweeps:
        raise BellmapError("sweeps applies to discounted and total reward only")
