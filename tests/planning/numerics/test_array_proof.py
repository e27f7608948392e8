"""The proof's passes on arrays agree with their kernels, and their errors hold exactly."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bellmap.planning.answer import flag_tied_pairs
from bellmap.planning.numerics import array_proof
from bellmap.planning.numerics.advantage import examine
from tests.support.ragged import each_seed, ragged_problem
from tests.support.ways import compiled_and_on_arrays


def exact_advantage(problem, pair, values):
    onward = 0
    for entry in range(problem.offsets[pair], problem.offsets[pair + 1]):
        onward += Fraction(problem.probability[entry]) * Fraction(values[problem.next_state[entry]])
    reward = Fraction(str(problem.reward[pair]))
    return (
        reward + Fraction(str(problem.gamma)) * onward - Fraction(values[problem.pair_state[pair]])
    )


@each_seed
@pytest.mark.parametrize(("gamma", "offset"), [(0.9, 0), (0.999999, 1e9), (1.0, 1e6)])
def test_each_advantage_is_within_its_error(seed, gamma, offset, on_arrays, monkeypatch):
    monkeypatch.setattr(array_proof, "_BLOCK_ENTRIES", 17)
    problem = ragged_problem(seed, gamma)
    values = offset + np.random.default_rng(seed).normal(size=problem.n_states)
    errors = np.full(problem.n_pairs, np.nan)
    examined = examine(problem, values, errors)
    assert errors.max() <= 1e-14 * (10 + offset)
    for pair in range(problem.n_pairs):
        true = exact_advantage(problem, pair, values)
        assert abs(Fraction(examined.advantage[pair]) - true) <= errors[pair]


@each_seed
@pytest.mark.parametrize("gamma", [0.5, 1.0])
def test_the_summary_is_that_of_the_kernel(seed, gamma):
    problem = ragged_problem(seed, gamma)
    # Sums of whole numbers in sixteenths are exact in any order, so ties fall alike.
    values = np.random.default_rng(seed).integers(0, 2, problem.n_states).astype(float)
    by_kernels, by_arrays = compiled_and_on_arrays(lambda: examine(problem, values))
    for name in by_kernels._fields:
        assert_allclose(getattr(by_arrays, name), getattr(by_kernels, name), 1e-14, err_msg=name)


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
def test_values_that_are_not_finite_prove_nothing(value):
    problem = ragged_problem(1)
    values = np.zeros(problem.n_states)
    values[3] = value
    for examined in compiled_and_on_arrays(lambda: examine(problem, values)):
        assert not examined.high - examined.low < np.inf


@each_seed
@pytest.mark.parametrize("kind", ["rounding", "common", "per state"])
def test_the_ties_are_those_of_the_kernel(seed, kind):
    problem = ragged_problem(seed)
    random = np.random.default_rng(seed)
    values = random.choice([1, 1e4, -np.inf], problem.n_states)
    advantages = random.choice([0, -1e-15, -1e-11, -1e-8, -1, -np.inf], problem.n_pairs)
    errors = {"rounding": None, "common": 1e-10, "per state": 1e-8 * random.random(len(values))}

    def flags_and_q():
        q = advantages.copy()
        return flag_tied_pairs(problem, values, q, errors[kind], lift=True), q

    assert_array_equal(*compiled_and_on_arrays(flags_and_q))
