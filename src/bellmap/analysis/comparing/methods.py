"""`compare_methods`: solver methods, by their iterations, time and error."""

import itertools
import time
from collections.abc import Iterable, Sequence

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.threads import using_threads
from bellmap.analysis.comparing.entries import Vary, varied_values
from bellmap.analysis.loss import AUDIT_TOLERANCE
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.solve import check_method, methods_for, solve
from bellmap.results.comparison import MethodComparison, MethodTrial
from bellmap.results.solution import Solution

_SOLVER_SETTINGS = ("gamma", "tol")
# A first solve of fewer seconds than this may be mostly compiling, so it is repeated instead.
_MAX_SECONDS_TO_REPEAT = 30.0
# Repeats stop once they have taken this long, since a longer solve suffers less from noise.
_ENOUGH_SECONDS_OF_REPEATS = 0.5
# This many repeats give a minimum and a quartile, without making the user wait for more.
_MAX_REPEATS = 9
# The simplex method's time grows as the square of the pairs, and here it is already some seconds.
_MAX_PAIRS_FOR_LINEAR_PROGRAM = 20_000
# Errors are measured against a solution this much tighter, whose own error then hardly shows.
_REFERENCE_TIGHTENING = 1000


@with_keyword_hints
def compare_methods(
    mdp: MDP,
    methods: Iterable[str] | None = None,
    *,
    tol: float = 1e-6,
    vary: Vary | None = None,
    threads: int | None = None,
) -> MethodComparison:
    """Solve a model by several methods, and give the iterations, time and true error of each.

    A quick solve is repeated, and its least time is given. The error is the largest difference from
    a solution with a far tighter tolerance.

    Args:
        mdp: The model.
        methods: The names of the methods, as for `solve`. By default all that apply are tried, but
            the linear program only up to 20,000 pairs.
        tol: The tolerance of every solve, unless it is varied.
        vary: Lists of values for "gamma", for "tol" or for both. Every combination is tried.
        threads: The most threads to use, as for `solve`.

    Returns:
        A `MethodComparison`, with one run for each gamma, method and tolerance.

    Raises:
        BellmapError: If `mdp` is not a model, if a method is unknown or does not apply, or if
            `vary` has another setting or no values.
        ModelError: If the model's objective has no answer.

    Example:
        >>> import bellmap as bm
        >>> methods = ["value-iteration", "policy-iteration"]
        >>> comparison = bm.compare_methods(bm.load("forest"), methods)
        >>> [(run.method, run.error < 1e-6) for run in comparison.runs]
        [('value-iteration', True), ('policy-iteration', True)]
    """
    require_model(mdp, "comparing methods")
    varied = varied_values(vary)
    for name in varied:
        if name not in _SOLVER_SETTINGS:
            hint = suggestion(name, _SOLVER_SETTINGS)
            raise BellmapError(f"a solver has no setting {name}{hint}; vary gamma or tol")
    models = [mdp]
    if "gamma" in varied:
        models = [mdp.replace(gamma=gamma) for gamma in varied["gamma"]]
    tolerances = varied.get("tol", [tol])
    methods = list(methods) if methods else _default_methods(models[0])
    for model, method in itertools.product(models, methods):
        check_method(model, method)

    # The times are to be those of compiled code, for every method alike.
    lazy_jit.compile_from_now()
    trials = []
    with using_threads(threads, mdp.space.n_pairs):
        for model in models:
            trials += _try_methods(model, methods, tolerances)
    return MethodComparison(name=mdp.name, objective=mdp.objective, runs=trials, path=mdp.path)


def _default_methods(mdp: MDP) -> list[str]:
    """Return the methods that apply to a model, and will not take too long."""
    methods = list(methods_for(mdp))
    if mdp.space.n_pairs > _MAX_PAIRS_FOR_LINEAR_PROGRAM:
        return [method for method in methods if method != "linear-program"]
    return methods


class _TimedSolve:
    """One method at one tolerance, with the time of each solve so far."""

    solution: Solution

    def __init__(self, mdp: MDP, method: str, tol: float) -> None:
        self._mdp = mdp
        self._method = method
        self._tol = tol
        self._seconds: list[float] = []

    def run(self) -> None:
        """Solve once, and note the time."""
        start_time = time.perf_counter()
        self.solution = solve(self._mdp, self._method, self._tol)
        self._seconds.append(time.perf_counter() - start_time)

    def needs_repeat(self) -> bool:
        """Whether another solve is worth its time."""
        first, *repeats = self._seconds
        return first < _MAX_SECONDS_TO_REPEAT and sum(repeats) < _ENOUGH_SECONDS_OF_REPEATS

    def to_trial(self, true_values: Floats) -> MethodTrial:
        """Return the measurements, with the error against `true_values`."""
        # The first solve counts only if it is the only one.
        seconds = self._seconds[1:] if len(self._seconds) > 1 else self._seconds
        quickest = min(seconds)
        upper_quartile = float(np.quantile(seconds, 0.75))
        errors = np.abs(_finite_values(self.solution) - true_values)
        return MethodTrial(
            method=self._method,
            gamma=self._mdp.gamma,
            tol=self._tol,
            iterations=self.solution.iterations,
            seconds=quickest,
            error=float(errors.max()),
            error_bound=self.solution.error_bound,
            note=self.solution.note,
            residuals=self.solution.residuals,
            noise=upper_quartile - quickest,
        )


def _try_methods(
    mdp: MDP, methods: Sequence[str], tolerances: Sequence[float]
) -> list[MethodTrial]:
    """Return a trial for each method at each tolerance."""
    tightest = min(AUDIT_TOLERANCE.aim, *tolerances)
    true_values = _finite_values(solve(mdp, tol=tightest / _REFERENCE_TIGHTENING))
    solves = [_TimedSolve(mdp, method, tol) for method in methods for tol in tolerances]
    for timed in solves:
        timed.run()
    # The repeats take turns, so that a busy spell on the machine slows them all alike.
    for _ in range(_MAX_REPEATS):
        for timed in solves:
            if timed.needs_repeat():
                timed.run()
    return [timed.to_trial(true_values) for timed in solves]


def _finite_values(solution: Solution) -> Floats:
    """Return the values that the error bound is about, with 0 for an infinite one.

    Infinite values come from the model's graph, so they never differ between methods.
    """
    return np.nan_to_num(solution.worth, posinf=0, neginf=0)
