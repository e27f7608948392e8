"""Average reward in models that mix slowly or have several gains."""

from decimal import Decimal

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.methods.table import AVERAGE_METHODS
from benchmarks import families
from tests.support.models import drifting_corridor, river
from tests.support.rings import optimum, ring


def test_bias_is_the_total_beyond_the_gain():
    swing = bm.from_table([(0, "go", 1, 1, 0), (1, "go", 0, 1, 2)], average=True)
    assert bm.solve(swing).bias == pytest.approx([-0.5, 0.5])


@pytest.mark.parametrize("method", AVERAGE_METHODS)
def test_average_reward_with_two_deep_wells(method):
    drifts = [(1, 0.2), (-1, 0.8)], [(1, 0.8), (-1, 0.2)]
    wells = river(1200, drifts, lambda state, _: (state == 0) + 1.1 * (state == 1199), average=True)
    best = bm.solve(wells, method)
    assert (best.start_value, best.converged) == (pytest.approx(0.75 * 1.1), True)
    assert bm.solve(drifting_corridor(600, -1, average=True), method).gain == pytest.approx(0)


@pytest.mark.parametrize("method", AVERAGE_METHODS)
@pytest.mark.parametrize("chance", [1e-6, 1e-13])
def test_a_tiny_chance_of_a_better_gain_counts_beside_huge_gains(method, chance):
    rows = [
        (0, "stay", 0, 1, 1),
        (0, "try", 0, 1 - chance, 0),
        (0, "try", 1, chance, 0),
        (1, "stay", 1, 1, 2),
        (2, "stay", 2, 1, -1e6),
    ]
    assert bm.solve(bm.from_table(rows, average=True), method).gain == pytest.approx([2, 2, -1e6])


@pytest.mark.parametrize(("seed", "gain"), [(1, -0.108977), (2, -0.108044)])
def test_average_reward_among_many_wells(seed, gain):
    n, (state, action) = 4200, families.grid_of(4200, 3)
    reached = np.clip(np.column_stack([state - 1, state + 1, state + action - 1]), 0, n - 1)
    reward = -np.random.default_rng(seed).random(3 * n)
    mdp = families.model_of(n, reached, 1 / 3, reward, 0.5).replace(average=True)
    best = bm.solve(mdp)
    advantages = (reward + best.bias[reached].mean(axis=1)).reshape(n, 3).max(axis=1) - best.bias
    assert advantages == pytest.approx(gain, abs=1e-6)
    assert best.gain == pytest.approx(gain, abs=1e-6)


@pytest.mark.parametrize("method", ["auto", "policy-iteration"])
@pytest.mark.parametrize(
    ("n", "seed", "sticky"), [(300, 1, True), (2000, 0, True), (9000, 0, True), (3000, 0, False)]
)
def test_the_gain_on_a_ring_is_within_its_bound(n, seed, sticky, method):
    mdp, matrices, rewards = ring(n, seed, sticky, average=True)
    best = bm.solve(mdp, method)
    policy = [best.action(state) for state in range(n)]
    gain, values = optimum(matrices, rewards, policy, average=True)
    assert best.error_bound <= 2e-9
    assert abs(Decimal(best.gain[0]) - gain) <= best.error_bound
    assert best.bias - best.bias[0] == pytest.approx(np.array(values, float), rel=1e-6, abs=1e-3)


@pytest.mark.parametrize("way", ["arrays", "switching"], indirect=True)
@pytest.mark.parametrize(
    ("n", "seed", "sticky"), [(300, 1, True), (2000, 0, True), (3000, 0, False)]
)
def test_the_gain_on_a_ring_before_anything_is_compiled(n, seed, sticky, way):
    mdp, matrices, rewards = ring(n, seed, sticky, average=True)
    best = bm.solve(mdp)
    policy = [best.action(state) for state in range(n)]
    gain, values = optimum(matrices, rewards, policy, average=True)
    assert best.converged
    assert abs(Decimal(best.gain[0]) - gain) <= best.error_bound
    assert best.bias - best.bias[0] == pytest.approx(np.array(values, float), rel=1e-6, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_long_sticky_ring_takes_few_rounds(seed):
    best = bm.solve(ring(12_000, seed, sticky=True, average=True)[0])
    assert best.converged
    assert best.iterations <= 70


def test_a_gain_of_zero_is_not_left_as_rounding():
    def outcomes(length, admitted):
        yield 4 / 9, min(length + admitted, 12), length
        yield 5 / 9, max(length - 1, 0), length

    queue = bm.from_function(0, [1, 0], outcomes, minimize=True, average=True)
    assert bm.solve(queue).start_value == 0
    assert bm.audit(queue, policy=lambda length: 0).loss == 0
