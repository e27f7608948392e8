"""Learners with features give a table's numbers where they should, and lose what they must."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm

LAKE = bm.load("FrozenLake-v1")


def one_hot(state):
    return np.eye(16)[state]


@pytest.mark.parametrize(
    "learner",
    [
        bm.QLearning(alpha=0.2, epsilon=0.4),
        bm.Sarsa(alpha=0.2, epsilon=0.4),
        bm.ExpectedSarsa(alpha=0.2, epsilon=0.4),
        bm.SarsaLambda(alpha=0.2, epsilon=0.4, lam=0.7),
    ],
    ids=lambda learner: learner.name,
)
def test_one_hot_features_give_the_numbers_of_the_table(learner):
    table = bm.learn(LAKE, learner, steps=30_000)
    linear = bm.learn(LAKE, learner.replace(features=one_hot), steps=30_000)
    assert table.Q.max() > 0.3
    assert pytest.approx(table.Q, abs=1e-12) == linear.Q
    assert linear.weights == pytest.approx(table.Q, abs=1e-12)


def test_one_hot_features_give_the_numbers_of_the_table_live():
    learner = bm.QLearning(alpha=0.2, epsilon=0.5)
    table, linear = (
        bm.learn(gym.make("FrozenLake-v1"), each, gamma=0.9, steps=10_000)
        for each in (learner, learner.replace(features=one_hot))
    )
    assert table.Q.max() > 0.1
    assert pytest.approx(table.Q, abs=1e-12) == linear.Q


def test_an_audit_shows_what_features_that_merge_two_states_lose():
    # The best actions differ, so one of the two must be given up: 1 in half of the episodes.
    rows = [
        ("a", "x", "end", 1, 3),
        ("a", "y", "end", 1, 0),
        ("b", "x", "end", 1, 0),
        ("b", "y", "end", 1, 1),
    ]
    mdp = bm.from_table(rows, terminal=["end"], gamma=0.9)
    learner = bm.QLearning(epsilon=1, features=lambda state: [1])
    run = bm.learn(mdp, learner, steps=200_000)
    assert run.Q[:2] == pytest.approx(np.array([[1.5, 0.5], [1.5, 0.5]]), abs=0.1)
    assert bm.audit(mdp, run).loss == pytest.approx(0.5)
    assert bm.compare(mdp, learner, seeds=2, steps=20_000).summary[0].mean == pytest.approx(0.5)


@pytest.mark.parametrize("kind", [bm.QLearning, bm.SarsaLambda])
def test_default_tiles_cross_a_slippery_room(kind):
    text = "\n".join(["S" + "." * 11, *["." * 12] * 10, "." * 11 + "G"])
    room = bm.gridworld(text, slip=0.2, step_reward=-1, gamma=0.99)
    run = bm.learn(room, kind(features=bm.Tiles()), steps=200_000)
    assert bm.audit(room, run).relative_loss < 0.05


def test_costs_first_values_and_actions_that_only_some_states_have():
    rows = [(0, "pay", 1, 1, 4), (1, "pay", 2, 1, 2), (1, "haggle", 2, 1, 1)]
    mdp = bm.from_table(rows, terminal=[2], gamma=0.5, minimize=True)
    learner = bm.Sarsa(alpha=0.1, features=lambda state: [1, state], initial_value=7)
    assert bm.learn(mdp, learner, steps=1).q_value(1, "haggle") == pytest.approx(7, abs=1.3)
    run = bm.learn(mdp, learner, steps=20_000)
    assert [run.value(0), run.value(1), run.action(1)] == [
        pytest.approx(4.5, abs=0.02),
        pytest.approx(1),
        "haggle",
    ]


def test_going_on_from_a_solution_fits_the_weights_to_it():
    best = bm.solve(LAKE)
    run = bm.learn(LAKE, bm.QLearning(alpha=1e-9, features=one_hot), steps=1, start_from=best)
    assert pytest.approx(best.Q, abs=1e-8) == run.Q


def test_the_default_step_size_does_not_depend_on_the_size_of_the_features():
    small, large = (
        bm.learn(LAKE, bm.Sarsa(features=lambda s, size=size: size * one_hot(s)), steps=20_000)
        for size in (2, 1024)
    )
    assert small.Q.max() > 0.1
    assert pytest.approx(small.Q) == large.Q


def test_a_saved_run_keeps_its_weights(folder):
    run = bm.learn(LAKE, bm.QLearning(features=one_hot), steps=20_000)
    bm.save(run, "run.npz")
    opened = bm.open_result("run.npz")
    assert np.array_equal(opened.weights, run.weights)
    assert opened.settings["features"] == "one_hot"


def test_two_functions_of_the_same_name_are_two_entries():
    functions = [lambda state: [1], one_hot, lambda state: [1, state]]
    comparison = bm.compare(LAKE, bm.Sarsa(), vary={"features": functions}, seeds=1, steps=100)
    assert len(comparison.entries) == 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"features": 3}, "features must be Tiles"),
        ({"features": one_hot, "alpha": "1/n"}, "sample averages need a table"),
        ({"features": lambda state: [1] * (state + 1)}, "2 features for 1, but 1 for other"),
        ({"features": lambda state: [np.nan]}, "must be finite"),
        ({"features": lambda state: "wide"}, "must be real numbers"),
        ({"features": lambda state: [0, 0]}, "0 in every state"),
        ({"features": one_hot, "initial_weights": [1, 2]}, "must be 16 numbers"),
        ({"initial_weights": [1, 2]}, "need a function"),
        ({"features": bm.Tiles(tiles=[2, 3])}, "tiles has 2 numbers, but a state has 1"),
    ],
)
def test_unusable_features_are_refused(settings, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.learn(LAKE, bm.QLearning(**settings), steps=10)


def test_tiles_name_a_state_that_is_not_a_number():
    mdp = bm.from_table([("home", "stay", "home", 1, 1)], gamma=0.9)
    with pytest.raises(bm.BellmapError, match=r"tiles need states that are numbers.* home"):
        bm.learn(mdp, bm.QLearning(features=bm.Tiles()))
