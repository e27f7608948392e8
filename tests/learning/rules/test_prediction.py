"""The rules of `estimate` reach the fixed points that Sutton and Barto derive for them."""

import numpy as np
import pytest

import bellmap as bm

N = 7
WALK = bm.from_function(
    4,
    ["walk"],
    lambda state, action: [(0.5, state - 1, 0), (0.5, state + 1, float(state == N))],
    terminal=[0, N + 1],
    gamma=1,
)
STATES = range(1, N + 1)
TRUE_VALUES = np.array(STATES) / (N + 1)
STEP = (np.eye(N, k=1) + np.eye(N, k=-1)) / 2
REWARDS = np.eye(N)[-1] / 2
# The expected visits of each state in an episode from the middle.
VISITS = np.diag(np.linalg.inv(np.eye(N) - STEP)[3])


def features(state):
    return [float(state <= 2), float(2 < state <= 5), (state - 4) ** 2 / 9]


X = np.array([features(state) for state in STATES])


def fixed_point(lam):
    """Return the values at which TD(lambda) settles, by section 9.4 and its extension to traces."""
    traces = X.T @ VISITS @ np.linalg.inv(np.eye(N) - lam * STEP)
    return X @ np.linalg.solve(traces @ (np.eye(N) - STEP) @ X, traces @ REWARDS)


def values_of(run):
    return [run.value(state) for state in STATES]


def test_the_fixed_points_differ():
    assert np.abs(fixed_point(0) - fixed_point(0.8)).max() > 0.04
    least_squares = X @ np.linalg.solve(X.T @ VISITS @ X, X.T @ VISITS @ TRUE_VALUES)
    assert fixed_point(1) == pytest.approx(least_squares)


@pytest.mark.parametrize(
    ("method", "settings", "lam"),
    [
        ("td0", {}, 0),
        ("td-lambda", {"lam": 0.8}, 0.8),
        ("lambda-return", {"lam": 0.8}, 0.8),
        ("monte-carlo", {"first_visit": False}, 1),
    ],
)
def test_linear_prediction_reaches_its_fixed_point(method, settings, lam):
    run = bm.estimate(WALK, "uniform", method, features=features, **settings)
    assert values_of(run) == pytest.approx(fixed_point(lam), abs=0.015)


@pytest.mark.parametrize(
    ("method", "settings"),
    [("td-lambda", {}), ("lambda-return", {}), ("monte-carlo", {"first_visit": False})],
)
def test_a_table_reaches_the_true_values(method, settings):
    run = bm.estimate(WALK, "uniform", method, steps=1_000_000, **settings)
    assert values_of(run) == pytest.approx(TRUE_VALUES, abs=0.015)


def test_every_visit_counts_each_return():
    # The first episode stays k times and then ends, so its returns are k + 1, k, ..., 1.
    rows = [("s", "go", "s", 0.9, 1), ("s", "go", "end", 0.1, 1)]
    mdp = bm.from_table(rows, terminal=["end"], gamma=1)
    first, every = (
        bm.estimate(mdp, "uniform", "monte-carlo", first_visit=flag, episodes=1, seed=1)
        for flag in (True, False)
    )
    assert first.value("s") == first.steps > 1
    assert every.value("s") == pytest.approx((first.steps + 1) / 2)


def test_off_policy_td_finds_the_values_of_the_target_policy():
    forest = bm.load("forest")
    best = bm.solve(forest)
    run = bm.estimate(forest, best, "td0", behavior="uniform")
    assert pytest.approx(best.V, rel=0.02) == run.V
