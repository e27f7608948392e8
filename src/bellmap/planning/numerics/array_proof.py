"""The passes of `kernels/proof.py`, which explains them, by NumPy and SciPy.

The formulas are not repeated here. Both take an advantage and its error from `advantage_and_error`,
and the width of a tie from `tie_width`. Only the sums and extremes are taken in another way.
"""

import itertools

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.lazy_jit import on_arrays
from bellmap.planning.kernels.proof import tie_width
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import advantage_and_error
from bellmap.planning.vectorised.rows import sparse_rows

# Pairs are taken in blocks of about this many entries, whose temporary arrays stay in the cache.
_BLOCK_ENTRIES = 100_000


@on_arrays
def examine(
    problem: Problem,
    values: Floats,
    gamma_error: float,
    advantages: Floats,
    errors: Floats,
    chosen: Ints,
    leads: Floats,
) -> tuple[float, float, float]:
    """Fill in the last four arrays and return `low`, `high` and `finest`, as the kernel does."""
    if len(errors) == 0:
        errors = np.empty(problem.n_pairs)
    cuts = np.searchsorted(problem.offsets, np.arange(0, problem.n_entries, _BLOCK_ENTRIES))
    for first, stop in itertools.pairwise(sorted({*cuts.tolist(), problem.n_pairs})):
        advantages[first:stop], errors[first:stop] = _advantages(
            problem, first, stop, values, gamma_error
        )

    best_advantage, chosen[:] = problem.best_and_greedy(advantages)
    is_lower = advantages < np.repeat(best_advantage, np.diff(problem.pair_offsets))
    leads[:] = best_advantage - problem.best(np.where(is_lower, advantages, -np.inf))
    leads[~problem.acting] = np.inf

    leak = problem.leak if problem.gamma < 1 else np.ones(problem.n_pairs)
    played = chosen[problem.acting]
    low = ((advantages[played] - errors[played]) / leak[played]).min(initial=np.inf)
    high = ((advantages + errors) / leak).max(initial=-np.inf)
    finest = (errors[played] / leak[played]).min(initial=np.inf)
    if not high < np.inf:
        # An overflow can leave NaN, which every comparison would pass over.
        return -np.inf, np.inf, np.inf
    return float(low), float(high), float(finest)


def _advantages(
    problem: Problem, first: int, stop: int, values: Floats, gamma_error: float
) -> tuple[Floats, Floats]:
    """Return the advantages of the pairs from `first` up to `stop`, and limits on their errors."""
    offsets = problem.offsets[first : stop + 1]
    entries = slice(offsets[0], offsets[-1])
    row_lengths = np.diff(offsets)
    own_values = values.take(problem.pair_state[first:stop])
    differences = values.take(problem.next_state[entries])
    differences -= np.repeat(own_values, row_lengths)

    # Each entry has a column to itself, so a product sums probability x difference over each row.
    columns = np.arange(len(differences), dtype=np.int32)
    weights = sparse_rows(problem.probability[entries], columns, offsets - offsets[0], len(columns))
    change = weights @ differences
    spread = weights @ np.abs(differences, out=differences)
    return advantage_and_error(
        problem.reward[first:stop],
        problem.reward_size[first:stop],
        row_lengths + problem.merged,
        problem.leak[first:stop],
        own_values,
        change,
        spread,
        problem.gamma,
        gamma_error,
    )


@on_arrays
def flag_ties(
    problem: Problem, values: Floats, q: Floats, q_errors: Floats, add_values: bool
) -> Flags:
    """Flag the pairs that cannot be told from their state's best, as the kernel does."""
    n_actions = np.diff(problem.pair_offsets)
    value_sizes = np.where(np.isfinite(values), np.abs(values), 0.0)
    best_q = problem.best(q)

    # Few pairs come within even the widest tie, so only those are looked at closely.
    widest = tie_width(value_sizes + problem.reward_size.max(), q_errors.max())
    is_tied: Flags = q >= np.repeat(best_q - widest, n_actions)
    pairs = np.flatnonzero(is_tied)
    states = problem.pair_state[pairs]
    size = value_sizes[states] + problem.reward_size[pairs]
    pair_errors = q_errors[pairs] if len(q_errors) > 1 else q_errors
    is_tied[pairs] = q[pairs] >= best_q[states] - tie_width(size, pair_errors)
    if add_values:
        q += np.repeat(values, n_actions)
    return is_tied
