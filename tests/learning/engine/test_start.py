"""A run starts from a solution, a table or an earlier run."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from tests.support.models import LARGE_LAKE, WALLED_ROOM

BEST = bm.solve(LARGE_LAKE)


@pytest.mark.parametrize(
    "given",
    [BEST, BEST.Q, BEST.table, {state: BEST.Q[state] for state in LARGE_LAKE.states}],
    ids=["solution", "array", "table", "mapping"],
)
@pytest.mark.parametrize(
    "source", [LARGE_LAKE, gym.make("FrozenLake8x8-v1")], ids=["model", "live"]
)
def test_values_start_where_they_are_given(source, given):
    run = bm.learn(source, gamma=0.99, steps=1, start_from=given)
    assert np.count_nonzero(run.Q != BEST.Q) <= 1
    assert np.abs(run.Q - BEST.Q).max() < 0.01


@pytest.mark.parametrize("kind", [bm.QLearning, bm.DoubleQ, bm.ActorCritic, bm.DynaQ])
def test_a_little_more_learning_does_not_spoil_a_solution(kind):
    taxi = bm.load("Taxi-v4")
    run = bm.learn(taxi, kind(), steps=3000, start_from=bm.solve(taxi))
    assert bm.audit(taxi, run).is_near


def test_a_run_goes_on_with_its_visits_and_its_schedule(run_cli):
    learner = bm.QLearning(alpha=0.1, epsilon=bm.Exponential(1, 0, 0.01))
    first = bm.learn(LARGE_LAKE, learner, episodes=50)
    bm.save(first, "first.npz")
    second = bm.learn(LARGE_LAKE, learner, episodes=50, start_from=bm.open_result("first.npz"))
    third = bm.learn(LARGE_LAKE, learner, episodes=1, start_from=second)
    assert [second.epsilons[0], third.epsilons[0]] == pytest.approx(np.exp([-0.5, -1]))
    assert third.visits.sum() == first.steps + second.steps + third.steps
    assert first.episode_lengths[:3].tolist() != second.episode_lengths[:3].tolist()
    status, printed, _ = run_cli("learn FrozenLake8x8-v1 --steps 9 --start-from first.npz --json")
    assert (status, f'"earlier_steps": {first.steps}' in printed) == (0, True)


def test_costs_keep_their_sign_and_states_are_matched_by_label():
    rows = [("a", "wait", "a", 1, 3), ("a", "move", "b", 1, 4), ("b", "stay", "b", 1, 1)]
    one, other = (bm.from_table(each, gamma=0.8, minimize=True) for each in (rows, rows[::-1]))
    run = bm.learn(other, steps=50, start_from=bm.solve(one))
    assert [run.value("a"), run.value("b")] == pytest.approx([8, 5])


@pytest.mark.parametrize(
    ("learner", "given", "cause"),
    [
        (None, bm.solve(bm.gridworld("SG")), "has none of the states"),
        (None, np.zeros((3, 3)), "shape"),
        (bm.PSRL(), BEST, "cannot start from"),
    ],
)
def test_what_cannot_be_started_from(learner, given, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.learn(LARGE_LAKE, learner, start_from=given)


def ring(order):
    """Its labels differ from their positions. Action a in state s costs 10 s + a."""

    def outcomes(state, action):
        return [(1, order[(order.index(state) + 1) % 3], 10 * state + action)]

    return bm.from_function(order[0], order[:2], outcomes, gamma=0.5, minimize=True)


def test_an_environment_starts_from_the_solution_of_its_model():
    model = ring([2, 3, 1])
    best = bm.solve(model)
    assert list(model.states) != [0, 1, 2]
    run = bm.learn(bm.to_gymnasium(model), gamma=0.5, steps=1, start_from=best)
    assert pytest.approx(-best.Q, abs=1e-4) == run.Q


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_model_starts_from_a_run_on_its_environment(folder, is_saved):
    model = ring([2, 3, 1])
    first = bm.learn(bm.to_gymnasium(model), gamma=0.5, steps=3000)
    if is_saved:
        bm.save(first, "first.npz")
        first = bm.open_result("first.npz")
    run = bm.learn(model, steps=1, start_from=first)
    assert pytest.approx(bm.solve(model).Q, abs=0.3) == run.Q
    again = bm.learn(bm.to_gymnasium(model), gamma=0.5, steps=1, start_from=first)
    assert pytest.approx(first.Q, abs=0.3) == again.Q


def test_environments_of_different_models_are_matched_by_their_labels():
    one = ring([2, 3, 1])
    other = bm.from_function(
        1, [3], lambda s, a: [(1, s % 3 + 1, 10 * s + a)], gamma=0.5, minimize=True
    )
    first = bm.learn(bm.to_gymnasium(one), gamma=0.5, steps=3000)
    run = bm.learn(bm.to_gymnasium(other), gamma=0.5, steps=1, start_from=first)
    # Action 3 is the second of one model and the first of the other. One step moves one value.
    assert np.count_nonzero(run.Q[:, 0] != first.Q[:, 1]) <= 1


def test_a_mapping_for_an_environment_is_by_position():
    env = bm.to_gymnasium(ring([2, 3, 1]))
    run = bm.learn(env, gamma=0.5, steps=1, start_from={0: [1, 2], 1: [3, 4], 2: [5, 6]})
    assert np.count_nonzero(run.Q != [[1, 2], [3, 4], [5, 6]]) <= 1


def test_a_run_starts_from_a_saved_file(folder):
    bm.save(bm.solve(WALLED_ROOM), "best.npz")
    assert bm.audit(WALLED_ROOM, bm.learn(WALLED_ROOM, steps=1, start_from="best.npz")).loss == 0
