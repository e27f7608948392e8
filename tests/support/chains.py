"""Markov chains as sparse matrices, and the dense solution of their equations."""

import numpy as np
import pytest
from scipy import sparse

from bellmap._util.chain_solver import SolveMethod

each_method = pytest.mark.parametrize("method", SolveMethod, ids=lambda method: method.name)
both_directions = pytest.mark.parametrize("transposed", [False, True], ids=["values", "visits"])


def random_moves(n, n_successors, seed=0):
    """Return a stochastic matrix, which has a diagonal and repeated entries."""
    random = np.random.default_rng(seed)
    chances = random.dirichlet(np.ones(n_successors), n).ravel()
    successors = random.integers(n, size=n * n_successors)
    return sparse.csr_array((chances, successors, np.arange(n + 1) * n_successors), shape=(n, n))


def ring(n):
    """Return the moves of a cycle through all states."""
    return sparse.csr_array((np.ones(n), np.roll(np.arange(n), -1), np.arange(n + 1)))


def dense_solution(weights, b, transposed):
    matrix = np.eye(len(b)) - weights.toarray()
    return np.linalg.solve(matrix.T if transposed else matrix, b)


def walk(height, width):
    """Return the moves of a random walk on a grid, which is a band if it is narrow."""
    along = sparse.diags_array([0.25, 0.25], offsets=[-1, 1], shape=(height, height))
    across = sparse.diags_array([0.25, 0.25], offsets=[-1, 1], shape=(width, width))
    return sparse.csr_array(sparse.kronsum(across, along))
