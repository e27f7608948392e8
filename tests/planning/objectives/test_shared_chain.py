"""Random play on a model whose pairs share their outcomes, against a dense solve."""

import numpy as np
import pytest
from scipy import sparse

import bellmap as bm
from bellmap.planning.answer import Aim
from bellmap.planning.objectives.shared_chain import evaluate_by_shared_rows
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker


@pytest.mark.parametrize("stride", [1, 7], ids=["a narrow band", "scattered"])
def test_a_stock_that_is_filled_at_random(stride):
    n_states = 600
    n_orders = 25
    n_demands = 8
    stock, order = np.divmod(np.arange(n_states * n_orders), n_orders)
    held = np.minimum(stock + order, n_states - 1)
    pairs = np.repeat(np.arange(len(held)), n_demands)
    left = np.maximum(held[:, np.newaxis] - np.arange(n_demands), 0).ravel()
    chances = np.full(len(pairs), 1 / n_demands)
    moves = sparse.csr_array((chances, (pairs, left * stride % n_states)), (len(held), n_states))
    rewards = np.sqrt(held) - order
    problem = Problem.of(bm.from_pairs(moves, rewards, stock, gamma=0.99))

    uniform = np.full(len(held), 1 / n_orders)
    answer = evaluate_by_shared_rows(problem, uniform, Aim(1e-7), Tracker())
    mixing = sparse.csr_array((uniform, (stock, np.arange(len(held)))))
    mean_moves = (mixing @ moves).toarray()
    mean_rewards = rewards.reshape(n_states, n_orders).mean(axis=1)
    exact = np.linalg.solve(np.eye(n_states) - 0.99 * mean_moves, mean_rewards)
    assert answer.values == pytest.approx(exact, abs=1e-7)
