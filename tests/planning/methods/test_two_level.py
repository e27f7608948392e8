"""The two-level solver evaluates policies that mix slowly, against exact answers."""

from fractions import Fraction

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.kernels.evaluation import EvaluationGoal, EvaluationState
from bellmap.planning.methods.two_level import TwoLevelSolver
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from benchmarks import families
from tests.support import exact
from tests.support.engine import OBJECTIVES, chain_of, worth


@pytest.mark.parametrize("name", ["patient", "average"])
def test_two_levels(name):
    n = 24
    chances = [[Fraction(1, 2)] * 2, [Fraction(2, 5), Fraction(3, 5)]]
    rows = [
        (s, a, min(max(s + step, 0), n - 1), chance, Fraction(s % 7 - a, 10), False)
        for s in range(n)
        for a in (0, 1)
        for step, chance in zip((-1, 1), chances[a], strict=True)
    ]
    problem = Problem.of(exact.as_model(rows, **OBJECTIVES[name]))
    solver = TwoLevelSolver(group_size=4, tracker=Tracker())
    goal = EvaluationGoal(problem.gamma, is_closed=True, damping=0.0, rtol=0.0, atol=1e-12)
    for policy in ([0] * n, [0, 1] * (n // 2)):
        chain = chain_of(problem, problem.pair_offsets[:-1] + policy)
        state = EvaluationState.zeros()
        assert solver.evaluate(chain, state, goal) <= 2e-12
        values = [state.gain] * n if name == "average" else chain.x
        assert exact.largest_gap(values, worth(name, rows, policy)) <= 1e-8


def test_two_levels_give_up_on_singular_equations():
    """A cycle that earns for ever has no total reward, and so no size of group helps."""
    rows = [(state, 0, (state + 1) % 12, 1, 1, False) for state in range(12)]
    chain = chain_of(Problem.of(exact.as_model(rows, average=True)), range(12))
    goal = EvaluationGoal(1.0, is_closed=False, damping=0.0, rtol=0.0, atol=1e-12)
    assert TwoLevelSolver(4, Tracker()).evaluate(chain, EvaluationState.zeros(), goal) is None


def test_groups_with_too_many_neighbours_are_made_larger():
    n = 5000
    random = np.random.default_rng(0)
    successors = random.integers(0, n, (n, 16))
    reward = random.random(n)
    chain = chain_of(Problem.of(families.model_of(n, successors, 1 / 16, reward, 0.99)), range(n))
    goal = EvaluationGoal(0.99, is_closed=True, damping=0.0, rtol=0.0, atol=1e-10)
    assert TwoLevelSolver(3, Tracker()).evaluate(chain, EvaluationState.zeros(), goal) <= 2e-10
    assert reward + 0.99 * chain.x[successors].mean(axis=1) == pytest.approx(chain.x, abs=1e-9)


@pytest.mark.parametrize("objective", [{"gamma": 0.99999}, {"average": True}], ids=str)
def test_diffusion_on_a_grid_takes_two_levels(objective, monkeypatch):
    """Rewards depend on the row alone, so the grid has the values of a walk on a line."""
    residuals = []
    evaluate = TwoLevelSolver.evaluate

    def watched_evaluate(*arguments):
        residuals.append(evaluate(*arguments))
        return residuals[-1]

    monkeypatch.setattr(TwoLevelSolver, "evaluate", watched_evaluate)
    side = 150
    row, column, action = families.grid_of(side, side, 2)
    next_row = np.clip(row[:, None] + [-1, 1, 0, 0], 0, side - 1)
    next_column = np.clip(column[:, None] + [0, 0, -1, 1], 0, side - 1)
    chances = np.array([[0.25, 0.25, 0.25, 0.25], [0.24, 0.26, 0.25, 0.25]])[action]
    reward = np.sin(row / 9) - 0.1 * action
    grid = families.model_of(side**2, next_row * side + next_column, chances, reward, 0.5)
    best = bm.solve(grid.replace(**objective))
    assert best.converged
    assert residuals
    assert None not in residuals

    edge = column == 0
    line = families.model_of(side, next_row[edge], chances[edge], reward[edge], 0.5)
    truth = bm.solve(line.replace(**objective), "policy-iteration")
    gap = np.abs(best.worth - np.repeat(truth.worth, side)).max()
    assert gap <= best.error_bound + truth.error_bound


def test_a_tangled_coarse_level_is_never_factorised():
    problem = Problem.of(families.random(0.3))
    chain = chain_of(problem, problem.pair_offsets[:-1])
    _, links = TwoLevelSolver(group_size=3, tracker=Tracker())._form_groups(chain)
    # Random links make the factors dense, so the groups must grow until they are few.
    assert links.shape[0] <= 1000
