"""Comparing solver methods by iterations, time and error."""

import importlib
import itertools
import time
from collections.abc import Iterable

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.keywords import hinting
from bellmap.analysis.comparing.entries import Vary, listed
from bellmap.analysis.loss import AUDIT_TOLERANCE
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.solve import check_method, methods_for, solve
from bellmap.results.comparison import MethodComparison, MethodTrial
from bellmap.results.solution import Solution

# A first solve of fewer seconds than this may be mostly compiling, so it is repeated instead.
_WORTH_REPEATING, _ENOUGH, _MOST_REPEATS = 30.0, 0.5, 9
# The simplex method's time grows as the square of this, and here it is already some seconds.
_MOST_PROGRAMMED_PAIRS = 20_000


@hinting
def compare_methods(
    mdp: MDP, methods: Iterable[str] | None = None, *, tol: float = 1e-6, vary: Vary | None = None
) -> MethodComparison:
    """Solve by each of `methods`. `vary` may list gammas and tolerances.

    By default all that apply are tried, but the linear program only up to 20,000 pairs.
    """
    require_model(mdp, "comparing methods")
    varied = listed(vary)
    for name in varied.keys() - {"gamma", "tol"}:
        raise BellmapError(
            f"a solver has no setting {name}{suggestion(name, ['gamma', 'tol'])}; vary gamma or tol"
        )
    models = [mdp.replace(gamma=gamma) for gamma in varied.get("gamma", [])] or [mdp]
    too_slow = ["linear-program"] * (mdp.space.n_pairs > _MOST_PROGRAMMED_PAIRS)
    methods = list(methods or (each for each in methods_for(models[0]) if each not in too_slow))
    for model, method in itertools.product(models, methods):
        check_method(model, method)
    # With Numba loaded, every method runs compiled, and none is timed as plain Python.
    importlib.import_module("numba")
    trials = []
    for model in models:
        tolerances = varied.get("tol", [tol])
        truth = _numbers(solve(model, tol=min(AUDIT_TOLERANCE.aim, *tolerances) / 1000))
        jobs = list(itertools.product(methods, tolerances))
        for (method, tolerance), (times, found) in zip(jobs, _timed(model, jobs), strict=True):
            seconds = min(times)
            error = float(np.abs(_numbers(found) - truth).max())
            trials.append(
                MethodTrial(
                    method,
                    model.gamma,
                    tolerance,
                    found.iterations,
                    seconds,
                    error,
                    found.error_bound,
                    found.note,
                    found.residuals,
                    float(np.quantile(times, 0.75)) - seconds,
                )
            )
    return MethodComparison(mdp.name, mdp.objective, trials, mdp.path)


def _timed(mdp: MDP, jobs: list[tuple[str, float]]) -> list[tuple[list[float], Solution]]:
    """Time the jobs in turn, round after round, so that a busy spell slows them all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    solutions = {}
    for _ in range(1 + _MOST_REPEATS):
        for at, (method, tol) in enumerate(jobs):
            spent = times[at]
            if not spent or (spent[0] < _WORTH_REPEATING and sum(spent[1:]) < _ENOUGH):
                began = time.perf_counter()
                solutions[at] = solve(mdp, method, tol)
                spent.append(time.perf_counter() - began)
    return [(spent[1:] or spent, solutions[at]) for at, spent in enumerate(times)]


def _numbers(solution: Solution) -> Floats:
    """Return what the bound is about. Infinite values come from the graph, so they never differ."""
    return np.nan_to_num(solution.worth, posinf=0, neginf=0)
