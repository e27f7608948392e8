"""Each form of a policy is worth the same in an unlisted model as in its listed twin."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.model import factored
from bellmap.sources.policies import unlisted as reader
from tests.support.factored import OBJECTIVES, shop, twins, unlisted


def assert_same_policy(found, expected):
    assert found.worth == pytest.approx(expected.worth, abs=1e-5)
    stage = 2 if expected.objective.horizon else 0
    for state in expected.states:
        chances = expected.probabilities(state, stage)
        assert found.probabilities(state, stage) == pytest.approx(chances)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(4))
def test_results_files_and_functions(folder, monkeypatch, objective, seed):
    monkeypatch.setattr(factored, "_PAIRS_PER_CHUNK", 25)
    large, listed = twins(seed, objective)
    best = bm.solve(listed)
    uniform = bm.evaluate(listed, "uniform")

    def mixed(state, stage):
        return (uniform if (sum(state) + stage) % 2 else best).probabilities(state, stage)

    function = mixed if listed.horizon else lambda state: mixed(state, 0)
    for policy in (best, uniform, "uniform", function):
        expected = bm.evaluate(listed, policy)
        found = bm.evaluate(large, policy)
        assert_same_policy(found, expected)
    assert_same_policy(bm.evaluate(listed, found), expected)
    assert_same_policy(bm.evaluate(large, found), expected)
    for name in ("policy.npz", "policy.csv"):
        bm.save(found, name)
        assert_same_policy(bm.evaluate(large, bm.read_policy(large, name)), expected)


def test_mappings_arrays_and_a_larger_twin():
    large = unlisted(**shop())
    listed = bm.from_variables(**shop())
    rng = np.random.default_rng(0)
    positions = rng.integers(4, size=28)
    wider = shop(variables={"stock": range(8, -1, -1), "due": range(4)}, actions=[3, 1, 0])
    policies = [
        positions,
        rng.dirichlet(np.ones(4), 28),
        dict(zip(listed.states, positions.tolist(), strict=True)),
        bm.solve(unlisted(**wider)),
    ]
    for policy in policies:
        assert_same_policy(bm.evaluate(large, policy), bm.evaluate(listed, policy))


def test_faulty_policies_are_refused(monkeypatch):
    model = unlisted(**shop(allowed=lambda state, order: order + state.stock <= 6))
    with pytest.raises(bm.BellmapError, match=r"state \(4,0\) has no action 3; it has 0, 1, 2"):
        bm.evaluate(model, lambda state: 3)
    greedy = bm.evaluate(unlisted(**shop()), lambda state: 3)
    with pytest.raises(bm.BellmapError, match="plays 3 in state stock 4, due 0, which lacks"):
        bm.simulate(model, greedy)
    fewer_states = shop(variables={"stock": range(7), "due": range(2)}, actions=[0, 1])
    with pytest.raises(bm.BellmapError, match=r"no state \(0, ?2\)"):
        bm.evaluate(model, bm.solve(unlisted(**fewer_states)))
    monkeypatch.setattr(reader, "MAX_LISTED_PAIRS", 50)
    for policy in ("uniform", np.zeros(28, int)):
        with pytest.raises(bm.BellmapError, match="the limit is 50"):
            bm.evaluate(model, policy)
