"""A policy's equations are solved by each method, against exact answers."""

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
from tests.support.chains import both_directions, dense_solution, each_method, random_moves, ring

NO_QUICK_ELIMINATION = EliminationBudget(fixed=0)


def problem_of(moves, gamma):
    """Return the problem with one action in each state, and its only policy."""
    states = np.arange(moves.shape[0])
    mdp = bm.from_pairs(moves.toarray(), np.ones(len(states)), states, gamma=gamma)
    return Problem.of(mdp), states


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
