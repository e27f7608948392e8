"""The solver of a chain's equations, through each of its methods, against exact answers."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import bellmap as bm
from bellmap._util.chain_solver import ChainSolver, SolveMethod, SparseChain
from bellmap.planning.numerics.kernel_chain import EliminationBudget, KernelChain
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.numerics.visits import VisitEquations
from bellmap.planning.problem import Problem

each_method = pytest.mark.parametrize("method", SolveMethod, ids=lambda method: method.name)
both_directions = pytest.mark.parametrize("transposed", [False, True], ids=["values", "visits"])
NO_QUICK_ELIMINATION = EliminationBudget(fixed=0)


def random_moves(n, n_successors, seed=0):
    """Return a stochastic matrix, which has a diagonal and repeated entries."""
    random = np.random.default_rng(seed)
    chances = random.dirichlet(np.ones(n_successors), n).ravel()
    successors = random.integers(n, size=n * n_successors)
    return sparse.csr_array((chances, successors, np.arange(n + 1) * n_successors), shape=(n, n))


def ring(n):
    """Return the moves of a cycle through all states."""
    return sparse.csr_array((np.ones(n), np.roll(np.arange(n), -1), np.arange(n + 1)))


def ring_of_layers(n_layers, width):
    """Return moves that lead from each layer to random states of the next, round a cycle."""
    chances = np.random.default_rng(0).dirichlet(np.ones(width), n_layers * width)
    is_next_layer = np.kron(ring(n_layers).toarray(), np.ones((width, width))) > 0
    return sparse.csr_array(np.where(is_next_layer, np.tile(chances, n_layers), 0.0))


def problem_of(moves, gamma):
    """Return the problem with one action in each state, and its only policy."""
    states = np.arange(moves.shape[0])
    mdp = bm.from_pairs(moves.toarray(), np.ones(len(states)), states, gamma=gamma)
    return Problem.of(mdp), states


def dense_solution(weights, b, transposed):
    matrix = np.eye(len(b)) - weights.toarray()
    return np.linalg.solve(matrix.T if transposed else matrix, b)


def uphill_walk(n):
    """Return a walk that ends only after n net steps up, each with chance 1/4, and its policy."""
    rows = [(state, 0, state + 1, 0.25, -1) for state in range(n)]
    rows += [(state, 0, max(state - 1, 0), 0.75, -1) for state in range(n)]
    mdp = bm.from_table(rows, start=0, terminal=[n], gamma=1)
    return Problem.of(mdp), np.append(np.arange(n), -1)


def exact_uphill_steps(n):
    """Return each state's expected steps. Rising from s takes t(s) = 4 + 3 t(s - 1) of them."""
    rises = [Fraction(4)]
    for _ in range(n - 1):
        rises.append(4 + 3 * rises[-1])
    return [float(sum(rises[state:])) for state in range(n + 1)]


@each_method
@both_directions
def test_each_method_solves_a_sparse_matrix(method, transposed):
    weights = 0.95 * random_moves(80, 4)
    b = np.random.default_rng(1).normal(size=80)
    solver = ChainSolver(SparseChain(weights, rtol=1e-13), [method])
    assert solver.solve(b, transposed) == pytest.approx(dense_solution(weights, b, transposed))
    assert solver.last_method is method


@each_method
def test_each_method_gives_a_policys_values_and_visits(method):
    # BiCGSTAB takes only a chain with many entries, and quick elimination only a narrow one.
    n = 600
    band = sparse.diags_array([0.1, 0.2, 0.3, 0.4], offsets=[-2, -1, 1, 2], shape=(n, n))
    moves = band + sparse.diags_array(1 - band.sum(axis=1))
    problem, chosen = problem_of(moves, 0.9)
    reward = np.random.default_rng(0).normal(size=n)
    inflow = np.abs(reward)
    values = PolicyEquations(problem, chosen, [method]).values(reward)
    visits = VisitEquations(problem, chosen, [method]).visits(inflow)
    assert values == pytest.approx(dense_solution(0.9 * moves, reward, False), rel=1e-10)
    assert visits == pytest.approx(dense_solution(0.9 * moves, inflow, True), rel=1e-6)


@each_method
def test_each_method_gives_tiny_values_on_their_own_scale(method):
    # The second half earns 1e-20 as much as the first, and never leaves for it.
    half = sparse.csr_array(ring(400) + ring(400) @ ring(400)) / 2
    problem, chosen = problem_of(sparse.block_diag([half, half]), 0.5)
    reward = np.repeat([1, 1e-20], 400)
    values = PolicyEquations(problem, chosen, [method]).values(reward)
    assert values == pytest.approx(2 * reward, rel=1e-11, abs=0)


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


def test_a_nearly_singular_chain_goes_past_lu_to_elimination():
    problem, chosen = uphill_walk(60)
    exact = exact_uphill_steps(60)
    chain = KernelChain(problem, chosen, NO_QUICK_ELIMINATION)
    solver = ChainSolver(chain)
    assert solver.solve(chain.scale) == pytest.approx(exact[:-1], rel=1e-13)
    assert solver.last_method is SolveMethod.LONG_ELIMINATION
    arrivals = solver.solve(np.eye(60)[0], transposed=True)
    assert arrivals @ chain.scale == pytest.approx(exact[0], rel=1e-13)


def test_steps_beyond_the_range_of_floats_are_refused():
    problem, chosen = uphill_walk(700)
    with pytest.raises(ArithmeticError, match="singular"):
        PolicyEquations(problem, chosen).values(problem.reward)
    with pytest.raises(ArithmeticError, match="singular"):
        VisitEquations(problem, chosen).visits(np.eye(701)[0])
    assert PolicyEquations(problem, chosen).values_if_cheap(problem.reward) is None


@both_directions
@pytest.mark.parametrize("n", [3, 300])
def test_a_chain_that_never_ends_is_refused(n, transposed):
    problem, chosen = problem_of(ring(n), 0.5)
    kernel_chain = KernelChain(problem.with_gamma(1.0), chosen, EliminationBudget(fixed=10**6))
    for chain in kernel_chain, SparseChain(ring(n)):
        with pytest.raises(ArithmeticError, match="singular"):
            ChainSolver(chain).solve(np.ones(n), transposed)
        assert not ChainSolver(chain).solve(np.zeros(n), transposed).any()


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


def test_a_new_policy_gets_new_factors():
    moves = [random_moves(30, 3, seed) for seed in range(2)]
    rewards = np.random.default_rng(0).random((30, 2))
    by_pair = np.stack([matrix.toarray() for matrix in moves], axis=1).reshape(60, 30)
    problem = Problem.of(bm.from_pairs(by_pair, rewards.ravel(), np.arange(60) // 2, gamma=0.9))
    equations = PolicyEquations(problem, 2 * np.arange(30), [SolveMethod.SPARSE_LU])
    for action in range(2):
        equations.play(2 * np.arange(30) + action)
        expected = dense_solution(0.9 * moves[action], rewards[:, action], False)
        assert equations.values(problem.reward) == pytest.approx(expected)
        assert equations.values_if_cheap(problem.reward) == pytest.approx(expected)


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
from bellmap._util.chain_solver import ChainSolver, SolveMethod, SparseChain
for method in SolveMethod:
    ChainSolver(SparseChain(sparse.eye_array(5) / 2), [method]).solve(np.ones(5))
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
