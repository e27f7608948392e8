"""Large models with known answers, which take the solver's paths for large ones.

Each is a ring of copies of a small model. An outcome leads to its next state in a copy a little
further on. So the copies are joined, yet every copy of a state has the value of the original.
"""

import itertools
import math

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

import bellmap as bm
from tests.support import exact

# With this many outcomes, evaluation is inexact and rows are shared.
LARGE = 25_000
# With this many, threads are used too.
HUGE = 250_000
# A huge model takes ten times as long, so it is drawn less often.
sizes = st.sampled_from([LARGE] * 5 + [HUGE])


def enlarged_pairs(P, R, state, size, spread=1, **options):
    """Return a model of at least `size` outcomes, from the arrays that `from_pairs` takes.

    Copy c of state s is numbered c x n + s. If `P` has a column beyond the n states, that ends the
    episode, and becomes one terminal state. There are `spread` rings, a power of 2 so that nothing
    rounds. Each outcome is split among them, so that many copies of a pair have the same outcomes.
    """
    P = sparse.coo_array(P)
    n = state.max() + 1
    ring_length = math.ceil(size / (P.nnz * spread**2))
    copies = spread * ring_length
    copy, entry, part = np.indices((copies, P.nnz, spread)).reshape(3, -1)
    steps = 1 + P.col[entry] % 3
    next_copy = (copy + steps) % ring_length + part * ring_length
    next_state = np.where(P.col[entry] < n, next_copy * n + P.col[entry], copies * n)
    terminal = [copies * n] if P.shape[1] > n else []
    large = sparse.csr_array(
        (P.data[entry] / spread, (copy * len(R) + P.row[entry], next_state)),
        shape=(copies * len(R), copies * n + len(terminal)),
    )
    states = np.add.outer(np.arange(copies) * n, state).ravel()
    return bm.from_pairs(large, np.tile(R, copies), states, terminal=terminal, **options)


def enlarged(rows, size, spread=1, **objective):
    """Return a model of at least `size` outcomes, from the rows of a model in `exact.py`."""
    pairs = sorted({row[:2] for row in rows})
    n = pairs[-1][0] + 1
    can_end = any(ended for *_, ended in rows)
    P = np.zeros((len(pairs), n + 1 if can_end else n), object)
    R = np.zeros(len(pairs), object)
    for state, action, next_state, chance, reward, ended in rows:
        pair = pairs.index((state, action))
        P[pair, n if ended else next_state] += chance
        R[pair] += chance * reward
    states = np.array([state for state, _ in pairs])
    return enlarged_pairs(P.astype(float), R.astype(float), states, size, spread, **objective)


def _by_copy(solution, per_state, n):
    """Return one row for each copy of a model of `n` states, leaving out the terminal state."""
    return per_state[solution.table.chosen >= 0].reshape(-1, n)


def extremes(solution, n):
    """Return the least worth of each original state's copies, and the greatest."""
    worth = _by_copy(solution, solution.worth, n)
    return worth.min(axis=0), worth.max(axis=0)


def largest_gap(solution, true_values):
    """Return how far the worth of any copy is from the exact value of its original."""
    least, greatest = extremes(solution, len(true_values))
    return max(exact.largest_gap(least, true_values), exact.largest_gap(greatest, true_values))


def policies_played(solution, n):
    """Return every policy of the original that plays only what some copy plays.

    The large policy is worth no less than the worst of these, and no more than the best.
    """
    labels = list(solution.actions)
    positions = _by_copy(solution, solution.table.chosen_action, n)
    played = [[labels[position] for position in np.unique(column)] for column in positions.T]
    return itertools.product(*played)
