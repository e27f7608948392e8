"""Elimination agrees with a dense solver, and soon gives up where it would cost too much."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bellmap.planning.kernels import gth
from bellmap.planning.kernels.components import Moves
from bellmap.planning.kernels.gth import eliminate
from tests.support import ways
from tests.support.chains import walk


@given(n=st.integers(1, 30), density=st.floats(0.02, 0.3), seed=st.integers(0, 10**6))
def test_elimination_solves_the_equations(n, density, seed):
    random = np.random.default_rng(seed)
    P = sparse.random_array((n, n), density=density, rng=random, format="csr")
    P = sparse.csr_array(P / (P.sum(axis=1)[:, None] + random.random((n, 1))))
    reward = random.normal(size=n)
    offsets, found = P.indptr.astype(np.uint32), np.empty(n)
    moves = Moves(offsets[:-1], offsets[1:], P.indices.astype(np.uint32), 0.9 * P.data)
    assert eliminate(moves, 1 - 0.9 * P.sum(axis=1), reward, found, 10**6)
    assert found == pytest.approx(np.linalg.solve(np.eye(n) - 0.9 * P.toarray(), reward))


def eliminate_counting_work(P, max_operations, monkeypatch):
    """Return x for x = 1 + P x, or None, and the operations spent. Python lets them be counted."""
    operations = []
    reduce_row = gth._reduce_row

    def counted(*arguments):
        operations.append(reduce_row(*arguments))
        return operations[-1]

    offsets = P.indptr.astype(np.uint32)
    moves = Moves(offsets[:-1], offsets[1:], P.indices.astype(np.uint32), P.data)
    x = np.empty(P.shape[0])
    monkeypatch.setattr(gth, "_reduce_row", counted)
    with ways.as_plain_python():
        is_solved = eliminate(moves, 1 - P.sum(axis=1), np.ones(len(x)), x, max_operations)
    return x if is_solved else None, sum(operations)


def test_it_gives_up_early_on_a_grid(monkeypatch):
    x, operations = eliminate_counting_work(walk(70, 70), 300_000, monkeypatch)
    assert x is None
    assert operations < 100_000


def test_it_finishes_on_a_band_that_takes_the_whole_budget(monkeypatch):
    P = walk(1000, 3)
    _, needed = eliminate_counting_work(P, 10**6, monkeypatch)
    x, _ = eliminate_counting_work(P, needed, monkeypatch)
    assert x == pytest.approx(1 + P @ x)
