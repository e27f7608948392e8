"""The default method, which looks at a problem's graph and chooses how to solve it.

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

# Up to this size, solving to every digit costs little more than the few that were asked for.
FEW_ENTRIES = 20_000
# At gamma 1 the proof multiplies the residual by the length of an episode, which is not yet known.
# A longer guess costs digits that are seldom needed, and a shorter one risks a second solve.
_ASSUMED_EPISODE_LENGTH = 100_000
# The method aims at this share of the target, which leaves the rest for the proof's rounding.
TARGET_SHARE = 0.8
# If no state is this many steps from an exit, a wavefront has too little order to follow.
_MIN_WAVEFRONT_DEPTH = 16
# A component is dominant if it holds one state in this many. The search for components stops at
# such a one, since it leaves too little to put in order.
_STATES_PER_DOMINANT_MEMBER = 6
# The rows of so few states stay in the processor's cache, wherever they lie in memory.
_CACHED_STATES = 10_000


def auto(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Return values within about `target` of the optimum."""
    if problem.n_entries <= FEW_ENTRIES:
        engine = Engine(problem, 0.0, tracker)
        engine.solve_in_order(*problem.components)
        return engine.values

    # Values with a Bellman residual of e are within e / (1 - gamma) of the optimum.
    leak = 1 - problem.gamma
    if leak == 0:
        leak = 1 / _ASSUMED_EPISODE_LENGTH
    threshold = TARGET_SHARE * target * leak
    order, ends = _components_unless_dominated(problem)
    values = None
    if len(ends) == 0 or 2 * _component_sizes(ends, problem.n_states).max() > problem.n_states:
        values, has_converged = _try_wavefront(problem, threshold, tracker)
        if values is not None and has_converged:
            return values
    return solve_by_components(problem, threshold, tracker, (order, ends), values)


def solve_by_components(
    problem: Problem,
    threshold: float,
    tracker: Tracker,
    components: tuple[Ints, Ints] | None = None,
    values: Floats | None = None,
) -> Floats:
    """Return values that a backup changes by about `threshold` at most.

    `components` is what `strong_components` returned, if it has been called. `values` are the
    values to start from, and may be changed.
    """
    n = problem.n_states
    order, ends = problem.components if components is None else components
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

    # Sweeps over large components run several times faster once their states lie in order.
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
    return sweep_outwards(problem.rows, search, longest_row, threshold, tracker)
