"""`solve` finds the optimal values and policy of a model, under the model's own objective."""

import copy
import dataclasses
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from bellmap._util import lazy_jit
from bellmap._util.cluster import connect_to
from bellmap._util.errors import BellmapError, require_count, require_flag, suggestion
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.progress import Progress
from bellmap._util.threads import using_threads
from bellmap.model.factored import FactoredDynamics, needs_every_outcome
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.answer import Aim, Answer, NoTotalError
from bellmap.planning.methods.linear_program import LinearProgramError
from bellmap.planning.methods.table import METHODS
from bellmap.planning.objectives.drivers import DRIVERS, Driver
from bellmap.planning.on_demand import with_coarse_grid, with_totals_and_occupancy
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures, solution_of
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.solution import Solution

if TYPE_CHECKING:
    from bellmap.planning.budgets.limits import Limits
    from bellmap.sources.policies.policy import PolicyLike


@with_keyword_hints
def solve(
    mdp: MDP,
    method: str = "auto",
    tol: float | Tolerance | None = None,
    sweeps: int | None = None,
    *,
    start_from: "PolicyLike" = None,
    at_most: "Limits" = None,
    at_least: "Limits" = None,
    each_stage: bool = False,
    threads: int | None = None,
    cluster: Any = None,
) -> Solution:
    """Find a model's optimal values and policy, with a proved bound on the values' error.

    Under discounted or total reward, the values solve the Bellman optimality equation (Sutton and
    Barto, section 3.6), with min in place of max if the model's amounts are costs:

        V*(s) = max over a of r(s, a) + gamma x the sum over s' of P(s' | s, a) V*(s')

    A model with a horizon is solved by backward induction. Under average reward, the solution has
    each state's gain and bias.

    Args:
        mdp: The model, which includes its objective.
        method: "auto", "value-iteration", "gauss-seidel", "policy-iteration",
            "modified-policy-iteration" or "linear-program". Only some of them apply under a
            horizon or average reward.
        tol: The largest error to allow in any value. By default it is 1e-6, or a billionth of
            a value if that is more. If rewards are below 1, the solver aims proportionally
            lower, so that the policy does not depend on their unit.
        sweeps: Stop after this many iterations and return the values as they stand, to watch
            a method at work. With "auto", they are sweeps of value iteration. This applies to
            discounted and total reward only.
        start_from: A policy, in any form that `evaluate` takes, from which to run policy
            iteration. The result's `policies` are then this one and each improvement on it. This
            applies to discounted and total reward only.
        at_most: Budgets for the expected totals of named rewards, from the start, such as
            {"cost": 90_000}. Under average reward they are per step, or per unit of time. The
            best policy within them may have to play at random. Budgets cannot go with `method`,
            `sweeps` or `start_from`.
        at_least: Likewise, the least that some totals must be.
        each_stage: Under a horizon, hold the expected, undiscounted amount of every stage to the
            limits. A limit may then be a sequence, with a number or None for each stage.
        threads: The most threads to use, which only a large model does. By default it is the
            number of cores that the process may use, up to 8. Values may differ within their
            error bounds from one number to another, and between runs, as may the iterations.
        cluster: A Dask client, or the address of a scheduler, whose workers share the outcomes of a
            large model of `from_variables`. Any other model is solved here, and `note` says so.

    Returns:
        A `Solution`, or under budgets a `BudgetedSolution`. If the bound could not be brought
        within `tol`, then `converged` is False and `note` says why.

    Raises:
        BudgetError: If no policy meets the budgets. Its `nearest` has limits that can be met.
        ModelError: If the objective has no answer, as when a cycle gains without bound at gamma 1.
        BellmapError: If an argument is invalid, or does not apply to the model's objective.

    Example:
        >>> import bellmap as bm
        >>> line = bm.lineworld(3, gamma=0.9)
        >>> best = bm.solve(line)
        >>> best.V.round(2).tolist(), best.converged
        ([0.9, 1.0, 0.0], True)
        >>> bm.solve(line, sweeps=1).V.round(2).tolist()
        [0.0, 1.0, 0.0]
    """
    require_model(mdp, "solve", may_be_unlisted=True)
    tol = Tolerance.of(tol)
    each_stage = require_flag("each_stage", each_stage)
    has_budgets = at_most or at_least or each_stage
    is_plain_solve = method == "auto" and sweeps is None and start_from is None and not has_budgets
    solve_here = partial(
        solve,
        method=method,
        tol=tol,
        sweeps=sweeps,
        start_from=start_from,
        at_most=at_most,
        at_least=at_least,
        each_stage=each_stage,
        threads=threads,
    )
    uses_blocks = is_plain_solve and isinstance(mdp.stored_dynamics, FactoredDynamics)
    if cluster is not None and mdp.unlisted is None and not uses_blocks:
        reason = "a cluster serves only a plain solve of a large model from from_variables"
        return _solve_without_cluster(cluster, partial(solve_here, mdp), reason)
    if mdp.timing is not None:
        from bellmap.sources.timed import translate

        translation = translate(mdp)
        return translation.put_solution_back(solve_here(translation.model))

    if mdp.unlisted is not None:
        if not is_plain_solve:
            raise needs_every_outcome("a named method, sweeps, start_from or a budget")
        from bellmap.planning.factored.solve import solve_unlisted

        with using_threads(threads, mdp.n_states):
            solution = with_totals_and_occupancy(solve_unlisted(mdp, tol, cluster))
        return with_coarse_grid(solution, partial(solve, tol=tol, threads=threads))

    with using_threads(threads, mdp.space.n_pairs):
        if start_from is not None:
            if has_budgets:
                raise BellmapError("a budget has its own method, so leave out start_from")
            solution = _solve_from_policy(mdp, method, tol, sweeps, start_from)
        elif not has_budgets:
            solution = _solve_without_budgets(mdp, method, tol, sweeps, cluster)
        elif method != "auto" or sweeps is not None:
            raise BellmapError("a budget has its own method, so leave out method and sweeps")
        else:
            # Imported only here, since most solves have no budget and start-up should stay quick.
            from bellmap.planning.budgets.solve import solve_within_budgets

            solution = dataclasses.replace(
                solve_within_budgets(mdp, at_most, at_least, each_stage, tol),
                known_unlimited_value=partial(_unlimited_value, mdp, tol, threads),
            )
    if not mdp.objective.on_grid:
        return solution
    # The limits are copied, since their owner may change them before they are used again.
    solve_again = partial(
        solve,
        tol=tol,
        at_most=copy.deepcopy(dict(at_most or {})),
        at_least=copy.deepcopy(dict(at_least or {})),
        each_stage=each_stage,
        threads=threads,
    )
    return with_coarse_grid(solution, solve_again)


def _unlimited_value(mdp: MDP, tol: Tolerance, threads: int | None) -> float | None:
    """Return the optimal value of the start. A model may have one only within its budgets."""
    try:
        solution = solve(mdp, tol=tol, threads=threads)
    except BellmapError:
        return None
    return solution.start_value if solution.converged else None


def _solve_from_policy(
    mdp: MDP, method: str, tol: Tolerance, sweeps: int | None, start_from: "PolicyLike"
) -> Solution:
    from bellmap.planning.from_policy import solve_from_policy

    if not DRIVERS[mdp.objective.kind].has_sweeps:
        raise BellmapError("start_from applies to discounted and total reward only")
    check_method(mdp, method)
    if method not in ("auto", "policy-iteration"):
        raise BellmapError(
            f"{method} does not start from a policy; use policy-iteration, or leave out start_from"
        )
    if sweeps is not None:
        sweeps = require_count("sweeps", sweeps, low=0)
    return solve_from_policy(mdp, start_from, tol, sweeps)


def _solve_without_budgets(
    mdp: MDP, method: str, tol: Tolerance, sweeps: int | None, cluster: Any
) -> Solution:
    if sweeps is not None:
        sweeps = require_count("sweeps", sweeps, low=0)
        if method == "auto":
            method = "value-iteration"
    check_method(mdp, method, sweeps)

    driver = DRIVERS[mdp.objective.kind]
    if method == "auto" and isinstance(mdp.stored_dynamics, FactoredDynamics):
        from bellmap.planning.factored.listable import solve_listable

        solved = solve_listable(mdp, tol, cluster)
        if solved is not None:
            answer, tracker = solved
            return solution_of(mdp, answer, driver.fixed_method or method, tol, tracker)
    if cluster is not None:
        solve_here = partial(_solve_listed, mdp, method, tol, sweeps)
        return _solve_without_cluster(cluster, solve_here, "this model needed its outcomes listed")
    return _solve_listed(mdp, method, tol, sweeps)


def _solve_without_cluster(
    cluster: Any, solve_here: Callable[[], Solution], reason: str
) -> Solution:
    """Check that a cluster can be reached, solve in this process, and say so in the note."""
    with connect_to(cluster):
        pass
    solution = solve_here()
    note = f"solved on this machine, since {reason}"
    if solution.note:
        note += f"; {solution.note}"
    return dataclasses.replace(solution, note=note)


def _solve_listed(mdp: MDP, method: str, tol: Tolerance, sweeps: int | None) -> Solution:
    driver = DRIVERS[mdp.objective.kind]
    lazy_jit.count_job()
    with Progress("Solving") as progress, explaining_failures(mdp):
        tracker = Tracker(progress, limit=sweeps)
        if mdp.staging is not None:
            from bellmap.planning.by_stage import induction_by_stage

            answer = induction_by_stage(mdp, tracker)
        elif sweeps is None:
            problem = Problem.of(mdp)
            answer = _solve_with_fallback(driver, problem, method, tol.aim_for(problem), tracker)
        else:
            from bellmap.planning.objectives.partial import run_to_limit, unfinished_answer

            problem = Problem.of(mdp)
            # With a target error of 0, the method runs up to the tracker's limit.
            iterate = run_to_limit(problem, method, 0, tracker)
            answer = unfinished_answer(problem, iterate, tracker.iterations, sweeps)
    return solution_of(mdp, answer, driver.fixed_method or method, tol, tracker)


def _solve_with_fallback(
    driver: Driver, problem: Problem, method: str, aim: Aim, tracker: Tracker
) -> Answer:
    """Solve by `method`. If that is a linear program and HiGHS fails, use "auto" and say so."""
    try:
        return _solve_compiling_if_needed(driver, problem, method, aim, tracker)
    except LinearProgramError as failure:
        answer = driver.solve(problem, "auto", aim, tracker)
        note = f"HiGHS failed ({failure}), so auto finished the job"
        if answer.note:
            note += f"; {answer.note}"
        # Any correction was to the values of "auto", and must not be blamed on the linear program.
        return dataclasses.replace(answer, note=note, correction=0.0)


def _solve_compiling_if_needed(
    driver: Driver, problem: Problem, method: str, aim: Aim, tracker: Tracker
) -> Answer:
    """Solve by `method`. If floating point defeats that on arrays, let the kernels try.

    They solve each component on its own scale, so a huge penalty in one cannot blur the others.
    """
    began_on_arrays = problem.uses_arrays
    try:
        return driver.solve(problem, method, aim, tracker)
    except NoTotalError:
        raise
    except ArithmeticError:
        if not began_on_arrays:
            raise
    lazy_jit.compile_from_now()
    return driver.solve(problem, method, aim, tracker)


def methods_for(mdp: MDP) -> tuple[str, ...]:
    """Return the names of the methods that apply to a model's objective."""
    return DRIVERS[mdp.objective.kind].methods


def check_optimum_exists(mdp: MDP) -> None:
    """Refuse a model that has no optimum at gamma 1, without solving it."""
    problem = Problem.of(mdp)
    # A cycle can gain without bound, or swing for ever, only if one of its pairs gains.
    never_ends = problem.ending == 0
    if (problem.reward[never_ends] > 0).any():
        from bellmap.planning.objectives.total import Reduction

        with explaining_failures(mdp):
            # Building the reduction examines the cycles, and raises an error for such a one.
            Reduction(problem, Tracker())


def check_method(mdp: MDP, method: str, sweeps: int | None = None) -> None:
    """Refuse a method that does not exist, does not suit the objective, or has no `sweeps`."""
    applicable = methods_for(mdp)
    if method not in METHODS:
        hint = suggestion(str(method), METHODS)
        raise BellmapError(f"there is no method {method!r}{hint}; use {', '.join(applicable)}")
    if method not in applicable:
        raise BellmapError(f"{method} cannot {mdp.objective}; use {', '.join(applicable)}")
    if sweeps is None:
        return
    if method == "linear-program":
        raise BellmapError("a linear program has no sweeps to stop after")
    if not DRIVERS[mdp.objective.kind].has_sweeps:
        raise BellmapError("sweeps applies to discounted and total reward only")
