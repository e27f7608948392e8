"""States from which no reward can be reached are worth exactly 0, and change nothing else."""

import numpy as np
import pytest
from scipy import optimize, sparse

import bellmap as bm
from bellmap.planning.objectives.worthless import WorthwhilePart
from bellmap.planning.problem import Problem
from tests.support import ways

N_WORTHLESS = 5000
N_TRAPPED = 100
N_WORTHWHILE = 200
END = N_WORTHLESS + N_WORTHWHILE


def prize_and_wasteland():
    """Return the rows of a model. The worthless states come first, so that the others renumber.

    In a worthless state the first action stays put. The lowest of them can never reach the end.
    """
    random = np.random.default_rng(0)
    rows = []
    for state in range(N_WORTHLESS):
        if state < N_TRAPPED:
            left, right = (state - 1) % N_TRAPPED, (state + 1) % N_TRAPPED
        else:
            left, right = max(state - 1, N_TRAPPED), state + 1
        rows += [(state, 0, state, 1, 0), (state, 1, left, 1, 0), (state, 2, state, 0.5, 0)]
        rows.append((state, 2, END if right == N_WORTHLESS else right, 0.5, 0))
    for state in range(N_WORTHLESS, END):
        for action in range(3):
            onward, lost, won = random.dirichlet([20, 1, 1])
            rows += [
                (state, action, int(random.integers(N_WORTHLESS, END)), onward, 0),
                (state, action, int(random.integers(N_WORTHLESS)), lost, 0),
                (state, action, END, won, 1),
            ]
    return rows


def model_of(rows):
    state, action, next_state, chance, reward = map(np.array, zip(*rows, strict=True))
    pairs, pair = np.unique(np.column_stack([state, action]), axis=0, return_inverse=True)
    P = sparse.csr_array((chance, (pair, next_state)))
    R = np.bincount(pair, chance * reward)
    mdp = bm.from_pairs(P, R, pairs[:, 0], terminal=[END], gamma=1)
    assert WorthwhilePart.of(Problem.of(mdp)).states.tolist() == list(range(N_WORTHLESS, END))
    return mdp, P, R, pairs[:, 0]


@pytest.fixture(scope="module")
def model_and_optimum():
    mdp, P, R, state = model_of(prize_and_wasteland())
    own_state = sparse.csr_array((np.ones(len(R)), (np.arange(len(R)), state)), shape=P.shape)
    # With no negative reward, V* is the least solution that is not negative (Puterman, 7.2.7).
    optimum = optimize.linprog(np.ones(END + 1), P - own_state, -R, bounds=(0, None)).x
    return mdp, optimum, R + P @ optimum


@ways.on_large_models
def test_the_values_are_those_of_a_linear_program(way, model_and_optimum):
    mdp, optimum, q = model_and_optimum
    best = bm.solve(mdp)
    assert best.converged
    assert not best.V[:N_WORTHLESS].any()
    np.testing.assert_allclose(best.V, optimum, rtol=0, atol=best.error_bound + 1e-10)
    np.testing.assert_allclose(best.Q[:END].ravel(), q, rtol=0, atol=best.error_bound + 1e-10)
    np.testing.assert_allclose(bm.evaluate(mdp, best).V, optimum, rtol=0, atol=1e-6)


@ways.on_large_models
def test_the_policy_finishes_wherever_it_can(way, model_and_optimum):
    best = bm.solve(model_and_optimum[0])
    assert {best.action(state) for state in range(N_TRAPPED, N_WORTHLESS)} == {2}
    assert best.best_actions(0) == best.best_actions(N_TRAPPED) == [0, 1, 2]


@ways.on_large_models
def test_a_refusal_names_the_state_of_the_whole_model(way):
    looping = N_WORTHLESS + 77
    mdp, *_ = model_of([*prize_and_wasteland(), (looping, 3, looping, 1, 1)])
    with pytest.raises(bm.ModelError, match=rf"unbounded.*\b{looping}\b|\b{looping}\b.*unbounded"):
        bm.solve(mdp)
