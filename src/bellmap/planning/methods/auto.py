"""The method that needs no choosing."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels.bfs_order import bfs_order_of
from bellmap.planning.kernels.components import strong_components
from bellmap.planning.kernels.wavefront import WIDEST_ROW, sweep_outwards
from bellmap.planning.methods.engine import Engine
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# Up to this size, every digit costs little more than the few that were asked for.
FEW_ENTRIES = 20_000
# At gamma 1 the proof multiplies the residual by the length of an episode, as yet unknown.
_LONG_EPISODE = 100_000
# A shallower front has too little order in it to follow.
_LEAST_DEPTH = 16
# A component is large if it holds one state in this many.
_LARGE_SHARE = 6
# The rows of so few states stay in the cache, wherever they lie.
_CACHED_STATES = 10_000


def auto(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Return values within about `target` of the optimum."""
    leak = 1 - problem.gamma or 1 / _LONG_EPISODE
    threshold, n = 0.8 * target * leak, problem.n_states
    if problem.n_entries <= FEW_ENTRIES:
        (engine := Engine(problem, 0.0, tracker)).solve_in_order(*problem.components)
        return engine.values
    # The search stops at a large component, which leaves too little to put in order.
    order, ends = vars(problem).get("components") or strong_components(
        problem.moves, n // _LARGE_SHARE
    )
    values, is_settled = None, False
    if not len(ends) or 2 * _sizes(ends, n).max() > n:
        values, is_settled = _by_wavefront(problem, threshold, tracker)
    if values is not None and is_settled:
        return values
    return solve_by_components(problem, threshold, tracker, (order, ends), values)


def solve_by_components(
    problem: Problem,
    threshold: float,
    tracker: Tracker,
    components: tuple[Ints, Ints] | None = None,
    values: Floats | None = None,
) -> Floats:
    """Return values that a backup changes by about `threshold` at most, going on from `values`."""
    n, (order, ends) = problem.n_states, components or problem.components
    if len(ends) <= 1:
        (engine := Engine(problem, threshold, tracker, values)).solve_block()
        return engine.values
    if 4 * (sizes := _sizes(ends, n))[sizes > _CACHED_STATES].sum() < n:
        (engine := Engine(problem, threshold, tracker, values)).solve_in_order(order, ends)
        return engine.values
    # Sweeps over large components run several times faster once their states lie in order.
    engine = Engine(
        problem.renumbered(order), threshold, tracker, None if values is None else values[order]
    )
    engine.solve_in_order(np.arange(n, dtype=np.uint32), ends)
    (values := np.empty(n))[order] = engine.values
    return values


def _sizes(ends: Ints, n_states: int) -> Ints:
    """Return the sizes of the components, unless they are too many for any to be large."""
    return np.diff(ends, prepend=0) if 4 * len(ends) < 3 * n_states else np.ones(1, int)


def _by_wavefront(
    problem: Problem, threshold: float, tracker: Tracker
) -> tuple[Floats | None, bool]:
    """Sweep outwards, if value spreads from a few exits over many steps; say if that settled."""
    if problem.n_entries > WIDEST_ROW * problem.n_pairs:
        return None, False
    front = bfs_order_of(problem.rows)
    if front is None or (width := int(np.diff(problem.offsets).max())) > WIDEST_ROW:
        return None, False
    if front.depth[front.depth < problem.n_states].max() < _LEAST_DEPTH:
        return None, False
    return sweep_outwards(problem.rows, front, width, threshold, tracker)
