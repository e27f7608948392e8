"""The method that needs no choosing."""

import numpy as np

from bellmap._util.arrays import Floats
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
_LARGE_SHARE, _CACHED_STATES = 6, 10_000


def auto(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Return values within about `target` of the optimum."""
    leak = 1 - problem.gamma or 1 / _LONG_EPISODE
    return to_residual(problem, 0.8 * target * leak * (problem.n_entries > FEW_ENTRIES), tracker)


def to_residual(problem: Problem, threshold: float, tracker: Tracker) -> Floats:
    """Return values that a backup changes by about `threshold` at most."""
    n, known = problem.n_states, vars(problem).get("components")
    # The search stops at a large component, which leaves too little to put in order.
    order, ends = known or strong_components(problem.moves, n // _LARGE_SHARE)
    sizes = (
        np.diff(ends, prepend=0)
        if 0 < len(ends) < 3 * n // 4
        else np.array([0 if len(ends) else n])
    )
    values, settled = (
        _by_wavefront(problem, threshold, tracker) if 2 * sizes.max() > n else (None, False)
    )
    if values is not None and settled:
        return values
    if len(ends) <= 1:
        (engine := Engine(problem, threshold, tracker, values)).solve_block()
        return engine.values
    if 4 * sizes[sizes > _CACHED_STATES].sum() < n:
        (engine := Engine(problem, threshold, tracker, values)).solve_in_order(order, ends)
        return engine.values
    # Sweeps over large components run several times faster once their states lie in order.
    engine = Engine(
        problem.renumbered(order), threshold, tracker, None if values is None else values[order]
    )
    engine.solve_in_order(np.arange(n, dtype=np.uint32), ends)
    (values := np.empty(n))[order] = engine.values
    return values


def _by_wavefront(
    problem: Problem, threshold: float, tracker: Tracker
) -> tuple[Floats | None, bool]:
    """Sweep outwards, if value spreads from a few exits over many steps; say if that settled."""
    import os

    if (
        os.environ.get("NOWAVE")
        or not FEW_ENTRIES < problem.n_entries <= WIDEST_ROW * problem.n_pairs
    ):
        return None, False
    front = bfs_order_of(problem.rows)
    if front is None or (width := int(np.diff(problem.offsets).max())) > WIDEST_ROW:
        return None, False
    if front.depth[front.depth < problem.n_states].max() < _LEAST_DEPTH:
        return None, False
    return sweep_outwards(problem.rows, front, width, threshold, tracker)
