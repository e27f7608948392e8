"""The default method once kernels run: it looks at a problem's graph, and chooses how to solve it.

Nearly everything goes to the engine, component by component where the graph splits. The exception
is a maze or the like, where value spreads from a few exits: there a wavefront of sweeps goes first.
"""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels.bfs_order import bfs_order_of
from bellmap.planning.kernels.components import strong_components
from bellmap.planning.kernels.wavefront import MAX_ROW_WIDTH, sweep_outwards
from bellmap.planning.methods.engine import Engine
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# If no state is this many steps from an exit, a wavefront has too little order to follow.
_MIN_WAVEFRONT_DEPTH = 16
# Maps are full of actions that nearly tie. Sweeping to this many times below the threshold costs
# less than settling the close calls afterwards would (the benchmarks `maze` and `lake`).
_WAVEFRONT_MARGIN = 10_000
# A component is dominant if it holds one state in this many. The search for components stops at
# such a one, since it leaves too little to put in order. A whole search would add a fifth or more
# to most benchmarks, and over double the time of `portfolio`.
_STATES_PER_DOMINANT_MEMBER = 6
# The rows of so few states stay in the processor's cache, wherever they lie in memory.
_CACHED_STATES = 10_000


def solve_by_kernels(
    problem: Problem,
    threshold: float,
    tracker: Tracker,
    values: Floats | None,
    may_use_wavefront: bool,
) -> Floats:
    """Return values that a backup changes by about `threshold` at most.

    `values` are those to start from, and may be changed. The wavefront makes its own start.
    """
    order, ends = _components_unless_dominated(problem)
    is_dominated = len(ends) == 0
    if not is_dominated:
        is_dominated = 2 * _component_sizes(ends, problem.n_states).max() > problem.n_states
    if is_dominated and may_use_wavefront:
        swept_values, has_converged = _try_wavefront(problem, threshold, tracker)
        if swept_values is not None:
            values = swept_values
            if has_converged:
                return values

    n = problem.n_states
    if len(ends) <= 1:
        engine = Engine(problem, threshold, tracker, values)
        engine.solve_as_one_block()
        return engine.values

    sizes = _component_sizes(ends, n)
    states_in_large_components = sizes[sizes > _CACHED_STATES].sum()
    if states_in_large_components < n / 4:
        engine = Engine(problem, threshold, tracker, values)
        engine.solve_in_order(order, ends)
        return engine.values

    # Sweeps over large components run several times faster once their states lie in order. The
    # public queries `zeroconf` and `firewire` need this.
    renumbered = problem.renumbered(order)
    engine = Engine(renumbered, threshold, tracker, None if values is None else values[order])
    engine.solve_in_order(np.arange(n, dtype=np.uint32), ends)
    values = np.empty(n)
    values[order] = engine.values
    return values


def _components_unless_dominated(problem: Problem) -> tuple[Ints, Ints]:
    """Return the components if they are cached. Else search, but give up at a dominant one."""
    if "components" in vars(problem):
        return problem.components
    return strong_components(problem.moves, problem.n_states // _STATES_PER_DOMINANT_MEMBER)


def _component_sizes(ends: Ints, n_states: int) -> Ints:
    """Return the components' sizes; or just [1], if they are too many for large ones to matter."""
    if 4 * len(ends) >= 3 * n_states:
        return np.ones(1, int)
    return np.diff(ends, prepend=0)


def _try_wavefront(
    problem: Problem, threshold: float, tracker: Tracker
) -> tuple[Floats | None, bool]:
    """Sweep outwards, if value spreads from a few exits over many steps.

    Return the values, or None if the problem is not of that kind, and whether they have converged.
    """
    # The mean length of a row is known at once, so it is tested before the longest.
    if problem.n_entries > MAX_ROW_WIDTH * problem.n_pairs:
        return None, False
    search = bfs_order_of(problem.rows)
    if search is None:
        return None, False
    longest_row = int(np.diff(problem.offsets).max())
    if longest_row > MAX_ROW_WIDTH:
        return None, False
    greatest_depth = search.depth[search.depth < problem.n_states].max()
    if greatest_depth < _MIN_WAVEFRONT_DEPTH:
        return None, False
    if problem.n_pairs > len(problem.acting_states):
        threshold /= _WAVEFRONT_MARGIN
    return sweep_outwards(problem.rows, search, longest_row, threshold, tracker)


def solve_small_problem(
    problem: Problem, threshold: float, tracker: Tracker, values: Floats | None
) -> Floats:
    """Do as `solve_by_kernels` does, for a problem that is too small for choices to matter."""
    engine = Engine(problem, threshold, tracker, values)
    engine.solve_in_order(*problem.components)
    return engine.values


def solve_for_gain_by_kernels(
    problem: Problem, threshold: float, tracker: Tracker, values: Floats | None
) -> tuple[Floats, float]:
    """Return a bias and a gain, for a problem at gamma 1 that never ends."""
    engine = Engine(problem, threshold, tracker, values)
    gain = engine.solve_as_one_block()
    return engine.values, gain
