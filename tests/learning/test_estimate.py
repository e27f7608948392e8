"""An estimate is the policy's value, wherever its episodes are cut."""

import gymnasium as gym
import pytest

import bellmap as bm
from tests.support.learners import AVERAGING_METHODS
from tests.support.models import LAKE, LATE_REWARD, paying_loop

METHODS = ["td0", "n-step", *AVERAGING_METHODS]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gamma", [0.99, 0.999])
def test_cut_episodes_leave_no_bias(method, gamma):
    for run in (
        bm.estimate(paying_loop(gamma).replace(step_limit=10), "uniform", method, steps=400_000),
        bm.estimate(paying_loop(gamma), "uniform", method, steps=400_000, episode_limit=10),
    ):
        assert run.start_value == pytest.approx(1 / (1 - gamma), rel=0.002)
        assert run.note is None


def test_a_live_step_limit_leaves_no_bias():
    env = bm.to_gymnasium(paying_loop(0.99).replace(step_limit=10))
    run = bm.estimate(env, "uniform", "monte-carlo", gamma=0.99, steps=10_000)
    assert run.start_value == pytest.approx(100, rel=0.002)


def test_noise_is_averaged_where_every_return_is_cut():
    rows = [(cell, "go", cell + 1, 0.5, pay, cell == 5) for cell in range(6) for pay in (0, 2)]
    line = bm.from_table(rows, gamma=1)
    run = bm.estimate(line, "uniform", "monte-carlo", episode_limit=2)
    assert [run.value(cell) for cell in range(6)] == pytest.approx([6, 5, 4, 3, 2, 1], abs=0.25)


@pytest.mark.parametrize("method", METHODS)
def test_a_model_is_played_past_its_step_limit(method):
    run = bm.estimate(LATE_REWARD, "uniform", method, steps=20_000)
    assert run.start_value == pytest.approx(0.99**19)


def test_long_undiscounted_episodes_are_played_to_their_end():
    taxi = bm.load("Taxi-v4", gamma=1)
    run = bm.estimate(taxi, "uniform", "monte-carlo")
    assert run.start_value == pytest.approx(bm.evaluate(taxi, "uniform").start_value, rel=0.08)


def test_uncut_returns_are_plainly_averaged():
    coin = bm.from_table([(0, "go", 0, 0.5, 1, False), (0, "go", 0, 0.5, 3, True)], gamma=1)
    run = bm.estimate(coin, "uniform", "monte-carlo", episodes=50)
    assert run.start_value == pytest.approx(run.episode_returns.mean())


@pytest.mark.parametrize("method", METHODS)
def test_endless_loss_is_given_no_value(method):
    grid = bm.load("corner-grid")
    with pytest.raises(bm.BellmapError, match=r"never ends from state.*gamma below 1"):
        bm.estimate(grid, lambda cell: "up", method)
    run = bm.estimate(grid, lambda cell: "up", method, gamma=0.5, episode_limit=2, steps=400_000)
    assert run.value((0, 1)) == pytest.approx(-2, rel=0.25)


@pytest.mark.parametrize("method", ["td0", "monte-carlo"])
def test_waiting_for_ever_at_no_cost_is_worth_nothing(method):
    rows = [(0, "go", 1, 0.5, 1, False), (0, "go", 2, 0.5, 3, True), (1, "go", 1, 1, 0, False)]
    mdp = bm.from_table(rows, start=0, gamma=1)
    run = bm.estimate(mdp, "uniform", method, initial_value=7, steps=100_000)
    assert (run.value(0), run.value(1)) == pytest.approx((2, 0), abs=0.05)
    assert run.note is None


def test_a_learner_is_not_an_option():
    with pytest.raises(bm.BellmapError, match="estimate has no option learner"):
        bm.estimate(LATE_REWARD, "uniform", learner=bm.Sarsa())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("initial_value", ["high", float("nan")])
def test_the_first_guess_must_be_a_finite_number(method, initial_value):
    with pytest.raises(bm.BellmapError, match="initial_value must be a finite number"):
        bm.estimate(LATE_REWARD, "uniform", method, initial_value=initial_value)


@pytest.mark.parametrize("method", ["td0", "n-step", "monte-carlo"])
def test_estimates_of_a_given_policy(method):
    grid = bm.load("corner-grid")
    assert bm.estimate(grid, "uniform", method).V[:4] == pytest.approx([0, -14, -20, -22], rel=0.02)
    best = bm.solve(LAKE)
    live = bm.estimate(gym.make("FrozenLake-v1"), best, method, gamma=0.99, steps=100_000)
    assert live.value(0) == pytest.approx(0.542026, abs=0.05)


@pytest.mark.parametrize("method", ["td0", "monte-carlo"])
@pytest.mark.parametrize("gamma", [0.999, 0.9999])
def test_estimates_near_gamma_one(method, gamma):
    loop = bm.from_table([(0, "a", 0, 1, 1)], gamma=gamma)
    assert bm.estimate(loop, "uniform", method).value(0) == pytest.approx(1 / (1 - gamma), rel=0.01)
