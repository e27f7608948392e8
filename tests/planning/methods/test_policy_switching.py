"""Rings on which the border between going left and going right has far to move."""

from decimal import Decimal

import pytest

import bellmap as bm
from tests.support import ways
from tests.support.rings import optimum, ring


@ways.on_large_models
@pytest.mark.parametrize("sticky", [False, True])
@pytest.mark.parametrize(("n", "seed"), [(300, 0), (3000, 1)])
def test_the_total_on_a_ring_is_within_its_bound(n, seed, sticky, way):
    mdp, matrices, rewards = ring(n, seed, sticky, gamma=1, terminal=[0])
    best = bm.solve(mdp)
    policy = [0, *(best.action(state) for state in range(1, n))]
    _, values = optimum(matrices, rewards, policy, average=False)
    assert best.converged
    for value, error, true in zip(best.V, best.errors, values, strict=True):
        assert abs(Decimal(value) - true) <= error


@pytest.mark.parametrize("seed", [0, 1])
def test_a_long_ring_takes_few_more_rounds_at_gamma_one(seed):
    discounted = bm.solve(ring(50_000, seed, sticky=False, gamma=0.999)[0])
    total = bm.solve(ring(50_000, seed, sticky=False, gamma=1, terminal=[0])[0])
    assert total.converged
    assert total.iterations <= 6 * discounted.iterations
