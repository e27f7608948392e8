"""Comparing solver methods by iterations, time and error."""

import importlib
import itertools
import time
from collections.abc import Iterable

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, suggestion
from bellmap.analysis.comparing.entries import Vary, listed
from bellmap.analysis.loss import AUDIT_TOLERANCE
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.solve import check_method, methods_for, solve
from bellmap.results.comparison import MethodComparison, MethodTrial
from bellmap.results.solution import Solution

# A solve that is quicker than this is repeated, since loading and compiling would swamp it.
_WORTH_REPEATING = 3.0


def compare_methods(
    mdp: MDP, methods: Iterable[str] | None = None, *, tol: float = 1e-6, vary: Vary | None = None
) -> MethodComparison:
    """Solve by each of `methods`, or by all that apply. `vary` may list gammas and tolerances."""
    require_model(mdp, "comparing methods")
    varied = listed(vary)
    for name in varied.keys() - {"gamma", "tol"}:
        raise BellmapError(
            f"a solver has no setting {name}{suggestion(name, ['gamma', 'tol'])}; vary gamma or tol"
        )
    models = [mdp.replace(gamma=gamma) for gamma in varied.get("gamma", [])] or [mdp]
    methods = list(methods or methods_for(models[0]))
    for model, method in itertools.product(models, methods):
        check_method(model, method)
    # With Numba loaded, every method runs compiled, and none is timed as plain Python.
    importlib.import_module("numba")
    trials = []
    for model in models:
        tolerances = varied.get("tol", [tol])
        truth = _numbers(solve(model, tol=min(AUDIT_TOLERANCE.aim, *tolerances) / 1000))
        for method, tolerance in itertools.product(methods, tolerances):
            seconds, found = _timed(model, method, tolerance)
            if seconds < _WORTH_REPEATING:
                seconds = min(seconds, _timed(model, method, tolerance)[0])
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
                )
            )
    return MethodComparison(mdp.name, mdp.objective, trials, mdp.path)


def _timed(mdp: MDP, method: str, tol: float) -> tuple[float, Solution]:
    began = time.perf_counter()
    solution = solve(mdp, method, tol)
    return time.perf_counter() - began, solution


def _numbers(solution: Solution) -> Floats:
    """Return what the bound is about. Infinite values come from the graph, so they never differ."""
    return np.nan_to_num(solution.worth, posinf=0, neginf=0)
