"""The compiled methods, against a linear program and against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

import bellmap as bm
from bellmap.planning.kernels.components import Moves
from bellmap.planning.kernels.gth import eliminate
from benchmarks import families
from tests.support import exact, paths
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


@given(
    rows=exact.models(most_states=5) | exact.models(ending_odds=0),
    gamma=st.sampled_from(["0", "0.9", "0.999"]),
    size=paths.sizes,
)
def test_the_compiled_proof_is_true(rows, gamma, size):
    best = bm.solve(paths.enlarged(rows, size, gamma=float(gamma)))
    true = exact.best(lambda policy: exact.discounted(rows, policy, Fraction(gamma)), rows)
    assert paths.largest_gap(best, true) <= best.error_bound <= 1e-6
    for policy in paths.policies_played(best, len(true)):
        earned = exact.discounted(rows, policy, Fraction(gamma))
        assert paths.largest_gap(best, earned) <= best.error_bound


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


def test_a_tolerance_below_rounding_ends_on_a_large_model():
    best = bm.solve(families.lake(scale=0.06), tol=1e-300)
    assert not best.converged
    assert best.error_bound < 1e-9


@given(n=st.integers(1, 30), density=st.floats(0.02, 0.3), seed=st.integers(0, 10**6))
def test_elimination_solves_the_equations(n, density, seed):
    random = np.random.default_rng(seed)
    P = sparse.random_array((n, n), density=density, rng=random, format="csr")
    P = sparse.csr_array(P / (P.sum(axis=1)[:, None] + random.random((n, 1))))
    reward = random.normal(size=n)
    offsets, found = P.indptr.astype(np.uint32), np.empty(n)
    moves = Moves(offsets[:-1], offsets[1:], P.indices.astype(np.uint32), 0.9 * P.data)
    assert eliminate(moves, 1 - 0.9 * P.sum(axis=1), reward, found, 10**6)
    assert found == pytest.approx(np.linalg.solve(np.eye(n) - 0.9 * P.toarray(), reward))
