"""The solver of a chain's equations chooses a method that suits it, and gives exact answers."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from bellmap._util.chain_solver import ChainSolver, SolveMethod, SparseChain, lu_work
from tests.support.chains import (
    both_directions,
    dense_solution,
    each_method,
    random_moves,
    ring,
    walk,
)


def ring_of_layers(n_layers, width):
    """Return moves that lead from each layer to random states of the next, round a cycle."""
    chances = np.random.default_rng(0).dirichlet(np.ones(width), n_layers * width)
    is_next_layer = np.kron(ring(n_layers).toarray(), np.ones((width, width))) > 0
    return sparse.csr_array(np.where(is_next_layer, np.tile(chances, n_layers), 0.0))


@each_method
@both_directions
def test_each_method_solves_a_sparse_matrix(method, transposed):
    weights = 0.95 * random_moves(80, 4)
    b = np.random.default_rng(1).normal(size=80)
    solver = ChainSolver(SparseChain(weights, rtol=1e-13), [method])
    assert solver.solve(b, transposed) == pytest.approx(dense_solution(weights, b, transposed))
    assert solver.last_method is method


@both_directions
@pytest.mark.parametrize(
    ("moves", "gamma", "method"),
    [
        (random_moves(50, 5), 0.99, SolveMethod.QUICK_ELIMINATION),
        (random_moves(500, 5), 0.99, SolveMethod.BICGSTAB),
        (ring(500), 0.9999, SolveMethod.SPARSE_LU),
        (ring(500), 1 - 1e-10, SolveMethod.UNCHECKED_LU),
    ],
)
def test_a_sparse_matrix_gets_the_first_method_that_suits_it(moves, gamma, method, transposed):
    b = np.random.default_rng(0).random(moves.shape[0])
    solver = ChainSolver(SparseChain(gamma * moves))
    expected = dense_solution(gamma * moves, b, transposed)
    assert solver.solve(b, transposed) == pytest.approx(expected, rel=1e-5)
    assert solver.last_method is method


@both_directions
def test_a_chain_with_a_hub_is_factorised(transposed):
    n = 500
    to_first = sparse.csr_array((np.ones(n), np.zeros(n, int), np.arange(n + 1)), shape=(n, n))
    weights = 0.9 * ring(n) + 0.09 * to_first
    b = np.random.default_rng(0).random(n)
    solution = ChainSolver(SparseChain(weights), [SolveMethod.SPARSE_LU]).solve(b, transposed)
    assert solution == pytest.approx(dense_solution(weights, b, transposed), rel=1e-10)


def test_a_method_that_was_too_slow_is_not_tried_again():
    class CountingChain(SparseChain):
        n_tries = 0

        def iterate(self, b, transposed):
            self.n_tries += 1
            return super().iterate(b, transposed)

    chain = CountingChain(0.9999 * ring(500))
    solver = ChainSolver(chain)
    for b in np.random.default_rng(0).random((2, 500)):
        solver.solve(b)
    assert (chain.n_tries, solver.last_method) == (1, SolveMethod.SPARSE_LU)


@pytest.mark.parametrize("moves", [random_moves(400, 4), ring_of_layers(10, 40)])
def test_a_rough_solution_does_not_depend_on_the_numbering(moves):
    """On the ring, BiCGSTAB breaks down and starts again."""

    def rough_visits(order):
        weights = 0.8 * moves[order][:, order]
        solver = ChainSolver(SparseChain(weights, rtol=0.01, state_keys=lambda: order))
        visits = solver.solve(np.where(order == 0, 1.0, 0.0), transposed=True)
        assert solver.last_method is SolveMethod.BICGSTAB
        return visits[np.argsort(order)]

    shuffled = np.random.default_rng(0).permutation(400)
    assert rough_visits(shuffled) == pytest.approx(rough_visits(np.arange(400)), abs=1e-11)


def test_a_sparse_matrix_is_solved_without_numba():
    code = """
import sys
import numpy as np
from scipy import sparse
from bellmap._util.chain_solver import ChainSolver, SolveMethod, SparseChain, lu_work
for method in SolveMethod:
    ChainSolver(SparseChain(sparse.eye_array(5) / 2), [method]).solve(np.ones(5))
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_lu_is_ruled_out_on_a_tangled_graph_alone():
    n = 10_000
    order = np.random.default_rng(0).permutation(n)
    band = walk(n // 2, 2)[order][:, order]
    grid = walk(100, 100)[order][:, order]
    to_hub = sparse.csr_array((np.ones(n), np.zeros(n, int), np.arange(n + 1)), shape=(n, n))
    assert lu_work(band) < lu_work(grid) < np.inf
    assert lu_work((band + to_hub) / 2) < lu_work(grid)
    assert lu_work(to_hub) < np.inf
    assert lu_work(sparse.csr_array((n, n))) < np.inf
    assert lu_work(random_moves(n, 4)) == np.inf
