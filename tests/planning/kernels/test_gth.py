"""Elimination agrees with a dense solver."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bellmap.planning.kernels.components import Moves
from bellmap.planning.kernels.gth import eliminate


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
