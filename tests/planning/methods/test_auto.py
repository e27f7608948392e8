"""The default method on large models, against a linear program and the plain methods."""

import numpy as np
import pytest
from scipy import optimize, sparse

import bellmap as bm
from benchmarks import families
from tests.support import paths
from tests.support.models import random_map


def by_linear_program(mdp):
    P, R, state = families.as_pairs(mdp)
    own = sparse.csr_array((np.ones(len(R)), (np.arange(len(R)), state)), shape=P.shape)
    return optimize.linprog(np.ones(mdp.n_states), mdp.gamma * P - own, -R, bounds=(None, None)).x


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("name", families.FAMILIES)
def test_each_family_of_the_benchmark(name, shuffle):
    mdp = families.FAMILIES[name](scale=0.002 if name == "random" else 0.015, seed=1)
    mdp = families.shuffled(mdp) if shuffle else mdp
    true = by_linear_program(mdp)
    huge = paths.enlarged_pairs(*families.as_pairs(mdp), paths.HUGE, gamma=mdp.gamma)
    for model in (mdp, huge):
        best = bm.solve(model)
        assert best.converged
        copies = best.V.reshape(-1, mdp.n_states)
        assert pytest.approx(true, rel=1e-6, abs=1e-5) == copies.min(axis=0)
        assert pytest.approx(true, rel=1e-6, abs=1e-5) == copies.max(axis=0)
        assert bm.audit(model, best).loss <= 2e-6


@pytest.mark.parametrize(
    "options",
    [
        {"slip": 0.2, "step_reward": -1, "gamma": 1},
        {"slip": 0.2, "gamma": 1},
        {"slip": 0.2, "step_reward": 1, "gamma": 0.99, "minimize": True},
        {"slip": 0.2, "step_reward": -1, "gamma": 0.999999},
        {"slip": 0.2, "step_reward": 0.5, "gamma": 0.95},
        {"step_reward": -1, "gamma": 0.7},
        {"gamma": 0.7},
    ],
    ids=str,
)
def test_large_maps_agree_with_plain_policy_iteration(options):
    mdp = bm.gridworld(random_map(130, 3, walls=0.15), **options)
    best, plain = bm.solve(mdp, tol=1e-4), bm.solve(mdp, "policy-iteration", tol=1e-4)
    assert best.converged
    np.testing.assert_allclose(best.V, plain.V, rtol=0, atol=best.error_bound + plain.error_bound)
    assert options.get("step_reward", 0) == 0.5 or (0, 0) not in bm.audit(mdp, best).never_ends


def test_a_large_lake_at_gamma_one_where_giving_up_beats_waiting():
    mdp = families.lake(scale=0.1, gamma=1)
    best, plain = bm.solve(mdp), bm.solve(mdp, "policy-iteration")
    assert (best.converged, plain.converged) == (True, True)
    assert pytest.approx(plain.V, abs=2e-6) == best.V


def test_a_large_grid_that_never_ends():
    mdp = bm.from_rewards(np.random.default_rng(0).random((120, 120)), moves="grid", gamma=0.99)
    assert pytest.approx(bm.solve(mdp, "value-iteration").V, abs=2e-6) == bm.solve(mdp).V
