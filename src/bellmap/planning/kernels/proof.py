"""`advantages` and the discounted `Bracket`, fused into one pass over a large problem."""

from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Index, Ints
from bellmap._util.jit import inlined, kernel
from bellmap.planning.answer import WIDEST_TIE, Answer
from bellmap.planning.kernels.rows import Rows, across_states
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, advantage_error, bracket_bound, gamma_error, roundings

inlined(roundings)
inlined(advantage_error)


def compiled_advantages(problem: Problem, values: Floats) -> tuple[Floats, Floats]:
    found, error = np.empty(problem.n_pairs), np.empty(problem.n_pairs)
    arguments = Rows.of(problem), values, gamma_error(problem.gamma), found, error
    across_states(_advantages, problem.n_states, len(problem.probability), *arguments)
    return found, error


def proved(problem: Problem, values: Floats, target: float, depth: Ints | None = None) -> Answer:
    """Bound the error of `values` as they stand. Among ties, play towards the least `depth`."""
    rows, n = Rows.of(problem), problem.n_states
    pair_values, chosen = np.empty(problem.n_pairs), np.empty(n, np.int32)
    depth = np.zeros(0, np.int32) if depth is None else depth
    arguments = rows, values, gamma_error(problem.gamma), target, depth, pair_values, chosen
    lows, highs = zip(
        *across_states(_bracket, n, len(problem.probability), *arguments), strict=True
    )
    size = float(max(values.max(), -values.min()))
    bound = bracket_bound(min(lows), max(highs), 0.0, size)
    is_best = np.empty(problem.n_pairs, bool)
    across_states(_ties, n, problem.n_pairs, rows, values, bound, chosen, pair_values, is_best)
    return Answer(values, pair_values, chosen, is_best, bound)


@inlined
def _advantage(
    rows: Rows, values: Floats, own: float, pair: Index, misread: float
) -> tuple[Any, Any, Any]:
    """Return a pair's advantage, the error of that, and its leak, as `advantages` defines them."""
    first, stop = rows.offsets[pair], rows.offsets[pair + np.uint32(1)]
    drift = spread = 0.0
    for entry in range(first, stop):
        term = rows.probability[entry] * (values[rows.next_state[entry]] - own)
        drift, spread = drift + term, spread + abs(term)
    leak = (1 - rows.gamma) + rows.gamma * rows.ending[pair]
    lost = leak * own
    error = advantage_error(
        roundings(stop - first), rows.reward_size[pair], spread, own, leak, misread
    )
    return rows.reward[pair] + rows.gamma * drift - lost, error, leak


@kernel
def _advantages(
    first: int, stop: int, rows: Rows, values: Floats, misread: float, found: Floats, error: Floats
) -> None:
    for state in range(first, stop):
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            found[pair], error[pair], _ = _advantage(rows, values, values[state], pair, misread)


@kernel
def _bracket(
    first: int,
    stop: int,
    rows: Rows,
    values: Floats,
    misread: float,
    target: float,
    depth: Ints,
    found: Floats,
    chosen: Ints,
) -> tuple[float, float]:
    low = high = 0.0
    for state in range(first, stop):
        own, begin, end = values[state], rows.pair_offsets[state], rows.pair_offsets[state + 1]
        top, second, best = -np.inf, -np.inf, -1
        for pair in range(begin, end):
            advantage, error, leak = _advantage(rows, values, own, pair, misread)
            found[pair] = advantage
            if advantage + error > high * leak:
                high = (advantage + error) / leak
            second, best = max(second, min(top, advantage)), pair if advantage > top else best
            top = max(top, advantage)
        if best >= 0:
            floor = top - min(NOISE * abs(own), 0.1 * target * (1 - rows.gamma))
            best = best if second < floor else _nearest(rows, found, floor, depth, begin, end)
            advantage, error, leak = _advantage(rows, values, own, np.uint32(best), misread)
            low = min(low, (advantage - error) / leak)
        chosen[state] = best
    return low, high


@inlined
def _nearest(rows: Rows, found: Floats, floor: float, depth: Ints, begin: int, end: int) -> int:
    """Return the first of the pairs that reach `floor` with the least expected depth."""
    least, best = np.inf, -1
    for pair in range(begin, end):
        if found[pair] >= floor:
            expected = 0.0
            for entry in range(rows.offsets[pair], rows.offsets[pair + 1] if len(depth) else 0):
                expected += rows.probability[entry] * depth[rows.next_state[entry]]
            if expected < least:
                least, best = expected, pair
    return best


@kernel
def _ties(
    first: int,
    stop: int,
    rows: Rows,
    values: Floats,
    bound: float,
    chosen: Ints,
    found: Floats,
    is_best: Flags,
) -> None:
    """Flag the ties, and turn the advantages in `found` into Q-values."""
    for state in range(first, stop):
        own, top = values[state], found[chosen[state]]
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            size = abs(own) + rows.reward_size[pair]
            is_best[pair] = top - found[pair] <= max(
                NOISE * size, min(2 * bound, WIDEST_TIE * size)
            )
            found[pair] += own
