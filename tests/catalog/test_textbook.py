"""The figures that the books print, by every method that applies."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from bellmap.catalog.examples import EXAMPLES
from bellmap.planning.solve import methods_for


def long_walk_values():
    """Solve the equations of example 9.1, in which each of 200 jumps has the same chance."""
    states = np.arange(1, 1001)
    distances = np.abs(states[:, None] - states)
    moves = ((distances > 0) & (distances <= 100)) / 200
    rewards = (np.maximum(states - 900, 0) - np.maximum(101 - states, 0)) / 200
    return np.linalg.solve(np.eye(1000) - moves, rewards)


FIGURES = {
    "bandit": {0: 1.5},
    "jump-grid": {(0, 1): 24.419428},
    "corner-grid": {(0, 1): -1, (0, 3): -3},
    "car-rental": {(0, 0): 421.414063, (20, 20): 636.989607},
    "gambler": {50: 0.4},
    "infinite-variance": {"s": 1},
    # One cell before the finish. test_racetrack.py checks the rules.
    "racetrack": {(12, 13, 0, 1): -1},
    "random-walk": {state: state / 6 for state in range(1, 6)},
    "random-walk-19": {state: state / 10 - 1 for state in range(1, 20)},
    "random-walk-1000": dict(enumerate(long_walk_values(), start=1)),
    "maximization-bias": {"A": 0, "B": -0.1},
    "blocking-maze": {(5, 3): 0.95**9},
    "shortcut-maze": {(5, 3): 0.95**15},
    "baird": dict.fromkeys(range(1, 8), 0),
    "short-corridor": {0: -3},
    "windy-grid": {(3, 0): -15},
    "dyna-maze": {(2, 0): 0.513342},
    "russell-norvig": {(2, 0): 0.705308},
    # No book prints it: this solves (I - 0.99 P) V = r for always going right.
    "river-swim": {0: 22.712821},
    "forest": {0: 26.244, 1: 29.484, 2: 33.484},
    "inventory": {0: 4.1875, 1: 8.0625, 2: 12.125, 3: 14.1875},
}


# The mountain car is too large for the linear program, and has a test of its own.
@pytest.mark.parametrize("name", [name for name in EXAMPLES if name != "mountain-car"])
def test_optimal_values(name):
    mdp = bm.load(name)
    for method in methods_for(mdp):
        best = bm.solve(mdp, method)
        assert {state: best.value(state) for state in FIGURES[name]} == pytest.approx(
            FIGURES[name], abs=2e-6
        )


def test_values_of_the_uniform_policy():
    assert bm.evaluate(bm.load("jump-grid"), "uniform").value((0, 1)) == pytest.approx(8.789292)
    assert bm.evaluate(bm.load("corner-grid"), "uniform").V[:4] == pytest.approx([0, -14, -20, -22])


def test_the_gambler_has_tied_stakes_in_72_states():
    mdp = bm.load("gambler")
    for method in methods_for(mdp):
        best = bm.solve(mdp, method)
        assert sum(len(best.best_actions(money)) > 1 for money in range(1, 100)) == 72
        assert [best.action(money) for money in (25, 26, 50, 51)] == [25, 1, 50, 1]


def test_the_forest_gains_3_24():
    mdp = bm.load("forest", average=True)
    for method in methods_for(mdp):
        assert bm.solve(mdp, method).gain == pytest.approx([3.24] * 3)


@pytest.mark.parametrize(
    ("name", "start"), [("random-walk", 3), ("random-walk-19", 10), ("random-walk-1000", 500)]
)
def test_a_walk_starts_in_the_middle(name, start):
    assert bm.load(name).start[start] == 1


def test_an_example_takes_its_own_options_and_no_others():
    walk = bm.load("random-walk-19", n=3, gamma=1)
    assert pytest.approx([0, -0.5, 0, 0.5, 0]) == bm.solve(walk).V
    with pytest.raises(bm.BellmapError, match=r"no option jumps.*jump"):
        bm.load("random-walk", jumps=2)
    with pytest.raises(bm.BellmapError, match="no option jump"):
        bm.load("forest", jump=2)
    with pytest.raises(bm.BellmapError, match="n must"):
        bm.load("random-walk", n=0)


@pytest.mark.parametrize(
    ("name", "steps", "closed"), [("blocking-maze", 16, (3, 0)), ("shortcut-maze", 10, (3, 8))]
)
def test_a_changed_maze_has_the_same_states_and_another_shortest_path(name, steps, closed):
    before = bm.load(name)
    after = bm.load(name, changed=True)
    assert (before.states, before.actions) == (after.states, after.actions)
    assert bm.solve(after).start_value == pytest.approx(0.95 ** (steps - 1))
    below = (4, closed[1])
    assert [maze.outcomes(below, "up")[0].next_state for maze in (before, after)] == [below, closed]


def test_the_rewards_in_b_have_the_books_mean_and_variance():
    mdp = bm.load("maximization-bias")
    for action in mdp.actions_in("B"):
        chances, _, rewards, _ = zip(*mdp.outcomes("B", action), strict=True)
        assert np.dot(chances, rewards) == pytest.approx(-0.1)
        assert np.dot(chances, np.add(rewards, 0.1) ** 2) == pytest.approx(1)


def test_random_play_in_the_one_state_is_worth_an_eleventh():
    # V = 0.5 (0.9 V + 0.1)
    mdp = bm.load("infinite-variance")
    assert bm.evaluate(mdp, "uniform").start_value == pytest.approx(1 / 11)


def test_bairds_behaviour_policy_goes_to_every_state_alike():
    mdp = bm.load("baird")
    for state in mdp.states:
        chances = np.zeros(8)
        for action, share in {"dashed": 6 / 7, "solid": 1 / 7}.items():
            for outcome in mdp.outcomes(state, action):
                chances[outcome.next_state] += share * outcome.probability
        assert chances[1:] == pytest.approx([1 / 7] * 7)


@pytest.mark.parametrize(("right", "printed"), [(0.05, -82), (0.59, -11.6), (0.95, -44)])
def test_the_short_corridor_under_one_coin_for_all_states(right, printed):
    policy = {state: {"left": 1 - right, "right": right} for state in range(3)}
    value = bm.evaluate(bm.load("short-corridor"), policy).start_value
    assert value == pytest.approx(-2 * (2 - right) / (right * (1 - right)))
    assert value == pytest.approx(printed, rel=0.01)


def test_the_blackjack_state_of_example_5_4():
    # The book's figure is a mean of 100 million episodes, whose standard error is about 1e-4.
    evaluation = bm.evaluate(bm.load("Blackjack-v1", gamma=1), lambda state: int(state[0] < 20))
    assert evaluation.value((13, 2, 1)) == pytest.approx(-0.27726, abs=1e-4)


def test_the_mountain_car_moves_as_gymnasiums_does_on_average():
    car = bm.load("mountain-car")
    env = gym.make("MountainCar-v0").unwrapped
    env.reset(seed=0)
    for state in [(-0.5, 0.0), (0.3, -0.041), (-0.9, 0.07), (-1.19, -0.03)]:
        for throttle in (-1, 0, 1):
            env.state = state
            observation, *_ = env.step(throttle + 1)
            mean = sum(p * np.array(after) for p, after, _, _ in car.outcomes(state, throttle))
            assert mean == pytest.approx(observation, abs=1e-6)
    # Gymnasium counts the task as solved at a mean return of -110.
    assert -110 < bm.solve(car).start_value < -90


@pytest.mark.parametrize(
    ("name", "state", "action", "state_name", "action_name"),
    [
        ("gambler", 50, 50, "dollars held 50", "stake $50"),
        ("inventory", 0, 3, "units in stock 0", "order 3"),
        ("forest", 2, "wait", "age class 2", "wait"),
        ("car-rental", (20, 0), 5, "first lot 20, second lot 0", "move 5 to second lot"),
    ],
)
def test_examples_have_names_and_keep_their_labels(name, state, action, state_name, action_name):
    mdp = bm.load(name)
    assert bm.solve(mdp).action(state) == action
    assert mdp.space.state_names(np.array([mdp.states.index(state)])) == [state_name]
    assert mdp.space.action_name(mdp.actions.index(action)) == action_name
    assert mdp.outcomes(state, action_name) == mdp.outcomes(state, action)
    assert str(action) in bm.solve(mdp).columns()["best_actions"]
