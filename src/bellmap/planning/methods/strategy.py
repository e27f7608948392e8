"""Choosing a method from a large problem's structure, and another one if it stalls."""

import dataclasses

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.answer import Answer
from bellmap.planning.graph.reachability import make_proper
from bellmap.planning.kernels.backups import widest_row
from bellmap.planning.kernels.bfs_order import bfs_order_of
from bellmap.planning.kernels.proof import proved
from bellmap.planning.kernels.rows import Rows
from bellmap.planning.kernels.wavefront import WIDEST_ROW, sweep_outwards
from bellmap.planning.methods.policy_iteration import finish_from
from bellmap.planning.methods.policy_iterator import PolicyIterator
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.tracker import Tracker

# A shallower front has too little order in it to follow.
_LEAST_DEPTH = 16
# At gamma 1 the proof multiplies the residual by the length of an episode, as yet unknown.
_LONG_EPISODE = 100_000


def solve_large(problem: Problem, target: float, tracker: Tracker) -> Answer:
    """Solve a discounted problem. The bound is true, but rounding may hold it above `target`."""
    threshold = 0.8 * target * (1 - problem.gamma)
    if found := _by_wavefront(problem, threshold, tracker, exits_only=True):
        return proved(problem, found[0], target, found[1])
    rounds = PolicyIterator(problem, target, tracker)
    answer = rounds.by_sweeps() or rounds.by_elimination()
    if answer is None:
        found = _by_wavefront(problem, threshold, tracker, exits_only=False)
        values = found[0] if found else finish_from(problem, rounds.values, tracker)
        answer = proved(problem, values, target)
    if problem.ending.any() and np.count_nonzero(answer.is_best) > np.count_nonzero(problem.acting):
        noise = np.minimum(NOISE * np.abs(answer.pair_values), 0.01 * threshold)
        tied = problem.shortfall(answer.pair_values) <= noise
        answer = dataclasses.replace(answer, chosen=make_proper(problem, answer.chosen, tied))
    return answer


def discounted_values(problem: Problem, target: float, tracker: Tracker) -> Floats:
    return solve_large(problem, target, tracker).values


def shortest_path_values(problem: Problem, target: float, tracker: Tracker) -> Floats:
    found = _by_wavefront(problem, target / _LONG_EPISODE, tracker, exits_only=True)
    return found[0] if found else finish_from(problem, np.zeros(problem.n_states), tracker)


def _by_wavefront(
    problem: Problem, threshold: float, tracker: Tracker, exits_only: bool
) -> tuple[Floats, Ints] | None:
    """Return values and each state's depth, if value spreads from a few states over many steps."""
    rows = Rows.of(problem)
    if len(problem.probability) > WIDEST_ROW * problem.n_pairs:
        return None
    front = bfs_order_of(rows, exits_only=exits_only)
    if front is None or (width := widest_row(rows.offsets)) > WIDEST_ROW:
        return None
    if front.depth[front.depth < problem.n_states].max() < _LEAST_DEPTH:
        return None
    values, settled = sweep_outwards(rows, front, width, threshold, tracker)
    return values if settled else finish_from(problem, values, tracker), front.depth
