"""Passes over the pairs give on arrays what their kernels give, and what dense algebra does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bellmap._util.arrays import freeze, offsets_of
from bellmap.planning.kernels import forward
from bellmap.planning.vectorised import rows
from tests.support.ragged import dense_moves, each_seed, ragged_problem, random_weights
from tests.support.ways import compiled_and_on_arrays


@each_seed
def test_q_values_with_endless_losses(seed):
    problem = ragged_problem(seed)
    random = np.random.default_rng(seed)
    values = random.normal(size=problem.n_states)
    is_losing = random.random(problem.n_states) < 0.1
    moves = dense_moves(problem)
    expected = np.where(moves @ is_losing > 0, -np.inf, problem.reward + 0.9 * moves @ values)
    values[is_losing] = -np.inf
    for q in compiled_and_on_arrays(lambda: problem.bellman_q_with_losses(values)):
        assert_allclose(q, expected, atol=1e-14)


@each_seed
@pytest.mark.parametrize("items", [[0, 1, 2], [-np.inf, -1], [-np.inf], [-np.inf, 0, np.inf]])
def test_each_state_takes_its_first_best_pair(seed, items):
    problem = ragged_problem(seed)
    per_pair = np.random.default_rng(seed).choice(np.array(items, float), problem.n_pairs)
    expected = np.full(problem.n_states, -1)
    for state in np.flatnonzero(problem.acting):
        first, stop = problem.pair_offsets[state : state + 2]
        expected[state] = first + per_pair[first:stop].argmax()
    for best, chosen in compiled_and_on_arrays(lambda: problem.best_and_greedy(per_pair)):
        assert_array_equal(chosen, expected)
        assert_array_equal(best, np.where(problem.acting, per_pair[expected], 0))


@pytest.mark.parametrize("width", [3, 12])
def test_an_earlier_item_within_the_tolerance_is_preferred(width):
    items = np.zeros((2, width))
    items[:, -2:] = [[1 - 1e-12, 1], [1 - 1e-6, 1]]
    best, positions = rows.group_best(np.array([0, width, 2 * width]), items.ravel(), 1e-9)
    assert best.tolist() == [1, 1]
    assert positions.tolist() == [width - 2, 2 * width - 1]


@each_seed
def test_a_mean_ignores_infinite_pairs_that_are_not_played(seed):
    problem = ragged_problem(seed)
    weights = random_weights(problem, np.random.default_rng(seed))
    per_pair = np.where(weights > 0, problem.reward, -np.inf)
    expected = np.bincount(problem.pair_state, weights * problem.reward, problem.n_states)
    for means in compiled_and_on_arrays(lambda: problem.mean(weights, per_pair)):
        assert_allclose(means, expected, atol=1e-15)


@each_seed
def test_a_mixed_chain(seed):
    problem = ragged_problem(seed)
    weights = random_weights(problem, np.random.default_rng(seed))
    moves = dense_moves(problem)
    expected = np.zeros((problem.n_states, problem.n_states))
    np.add.at(expected, problem.pair_state, weights[:, None] * moves)
    for chain in compiled_and_on_arrays(lambda: problem.mixed_chain(weights)):
        assert_allclose(dense_moves(chain), expected[problem.acting], atol=1e-15)
        assert_allclose(dense_moves(chain).sum(axis=1) + chain.ending, 1)
        assert np.diff(chain.offsets).min() >= 1
    assert_array_equal(dense_moves(problem), moves)


@each_seed
@pytest.mark.parametrize("renumbers", [False, True])
def test_copies_of_pairs(seed, renumbers):
    problem = ragged_problem(seed)
    random = np.random.default_rng(seed)
    origin = np.append(random.integers(-1, problem.n_pairs, problem.n_states - 1), -1)
    pair_offsets = offsets_of(np.ones(problem.n_states, int))
    state_of = random.permutation(problem.n_states if renumbers else 0)
    by_kernels, by_arrays = compiled_and_on_arrays(
        lambda: problem.copy_pairs(pair_offsets, origin, state_of)
    )
    for name in ("offsets", "next_state", "probability"):
        assert_array_equal(getattr(by_arrays, name), getattr(by_kernels, name), strict=True)


@each_seed
@pytest.mark.parametrize("by_stage", [False, True])
def test_the_distribution_at_each_stage(seed, by_stage):
    problem = ragged_problem(seed)
    random = np.random.default_rng(seed)
    weights = freeze(random_weights(problem, random))
    chosen = np.zeros((0, 0), np.int32)
    if by_stage:
        chosen = np.array([problem.greedy(random.random(problem.n_pairs)) for _ in range(4)])
    mass = np.zeros((2, 5, problem.n_states))
    mass[:, 0] = random.dirichlet(np.ones(problem.n_states))
    plays = np.zeros((2, problem.n_pairs))
    forward.follow_stages(problem.rows, freeze(chosen), weights, 0.9, mass[0], plays[0])
    rows.follow_stages(problem.matrix, problem.pair_state, chosen, weights, 0.9, mass[1], plays[1])
    assert_allclose(mass[1], mass[0], rtol=1e-13)
    assert_allclose(plays[1], plays[0], rtol=1e-13)
