"""The default method. It begins on SciPy's arrays, unless kernels are compiled or the job is small.

`sparse_iteration.py` is the first way, and `by_kernels.py` the second. A solve may pass from the
first to the second, when `_util/lazy_jit.py` finds that compiling would pay. The second is imported
only then, so that a first solve starts quickly.
"""

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats
from bellmap.planning.methods.sparse_iteration import Proposal, sparse_iteration
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# Up to this size, solving to every digit costs little more than the few that were asked for.
FEW_ENTRIES = 20_000
# At gamma 1 the proof multiplies the residual by the length of an episode, which is not yet known.
# A longer guess costs digits that are seldom needed, and a shorter one risks a second solve.
_ASSUMED_EPISODE_LENGTH = 100_000
# The method aims at this share of the target, which leaves the rest for the proof's rounding.
_TARGET_SHARE = 0.8


def auto(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Return values within about `target` of the optimum."""
    threshold = threshold_for(problem, target)
    return solve_to_threshold(problem, threshold, tracker, may_use_wavefront=True)


def threshold_for(problem: Problem, target: float) -> float:
    """Return the Bellman residual to reach, for values that are within `target` of the optimum."""
    if problem.n_entries <= FEW_ENTRIES:
        return 0.0
    # Values with a Bellman residual of e are within e / (1 - gamma) of the optimum.
    leak = 1 - problem.gamma
    if leak == 0:
        leak = 1 / _ASSUMED_EPISODE_LENGTH
    return _TARGET_SHARE * target * leak


def solve_to_threshold(
    problem: Problem,
    threshold: float,
    tracker: Tracker,
    values: Floats | None = None,
    may_use_wavefront: bool = False,
) -> Floats:
    """Return values that a backup changes by about `threshold` at most.

    `values` are those to start from, and may be changed. The wavefront makes its own start, so
    leave it out where they are already close.
    """
    proposal = _propose_on_arrays(problem, threshold, tracker, values)
    if proposal is not None:
        if proposal.is_finished:
            return proposal.values
        values = proposal.values

    from bellmap.planning.methods import by_kernels

    if problem.n_entries <= FEW_ENTRIES:
        return by_kernels.solve_small_problem(problem, threshold, tracker, values)
    return by_kernels.solve_by_kernels(problem, threshold, tracker, values, may_use_wavefront)


def solve_for_gain(
    problem: Problem, threshold: float, tracker: Tracker, values: Floats | None = None
) -> tuple[Floats, float]:
    """Return a bias and a gain that all states share, for a problem at gamma 1 that never ends."""
    proposal = _propose_on_arrays(problem, threshold, tracker, values)
    if proposal is not None:
        if proposal.is_finished:
            return proposal.values, proposal.gain
        values = proposal.values

    from bellmap.planning.methods import by_kernels

    return by_kernels.solve_for_gain_by_kernels(problem, threshold, tracker, values)


def _propose_on_arrays(
    problem: Problem, threshold: float, tracker: Tracker, values: Floats | None
) -> Proposal | None:
    """Run SciPy's method, or return None if kernels are to do the work from the start."""
    lazy_jit.consider_switching()
    if not problem.uses_arrays:
        return None
    return sparse_iteration(problem, threshold, tracker, values)
