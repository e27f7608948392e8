"""The interval of a simulation holds the policy's value, whatever the episodes miss."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.models import room
from tests.support.timed import RandomTimes


def test_the_interval_covers_the_truth_95_times_in_100():
    coin = bm.from_table([(0, 0, 0, 0.5, 1, True), (0, 0, 0, 0.5, 0, True)], gamma=1)
    intervals = [bm.simulate(coin, "uniform", 200, seed=seed).interval for seed in range(400)]
    assert 360 <= sum(low <= 0.5 <= high for low, high in intervals) <= 395


def chain(rows, **objective):
    """Each row is a state, a next state, a probability, a reward, and perhaps an ending."""
    return bm.from_table([(row[0], "go", *row[1:]) for row in rows], start=0, **objective)


def queue(top):
    def outcomes(waiting, _):
        return [(0.49, min(waiting + 1, top), waiting), (0.51, max(waiting - 1, 0), waiting)]

    return bm.from_function(0, ["serve"], outcomes, average=True, minimize=True)


def mean_length(top):
    lengths = np.arange(top + 1)
    return np.average(lengths, weights=(0.49 / 0.51) ** lengths)


STICKY = [(0, 0, 0.9999, 0), (0, 1, 0.0001, 0), (1, 1, 0.9999, 1), (1, 0, 0.0001, 1)]
PERIODIC = [(0, 1, 1, 9), (1, 2, 0.5, 0), (1, 2, 0.5, 2), (2, 0, 1, 2)]
TWO_CLASSES = [(0, 0, 0.9, 50), (0, 1, 0.03, 0), (0, 2, 0.07, 0), (1, 1, 1, 10), (2, 2, 1, 0)]
RARE_CLASS = [(0, 1, 0.001, 0), (0, 2, 0.999, 0), (1, 1, 1, 1000), (2, 2, 1, 0)]
MAY_END = [(0, 0, 0.5, 7, True), (0, 1, 0.5, 0, False), (1, 1, 1, 4, False)]
LOTTERY = [(0, 0, 0.999, 0, True), (0, 0, 0.001, 1000, True)]
RUIN = [(0, 0, 0.9999, 1), (0, 0, 0.0001, -9999)]
SLOW_END = [(0, 0, 0.99, 1, False), (0, 0, 0.01, 1, True)]


@pytest.mark.parametrize(
    ("mdp", "limit", "truth"),
    [
        (queue(60), 300, mean_length(60)),
        (queue(60), 5, mean_length(60)),
        (chain(STICKY, average=True), 20, 0.5),
        (chain(PERIODIC, average=True), 4, 4),
        (chain(TWO_CLASSES, average=True), 8, 3),
        (chain(RARE_CLASS, average=True), 50, 1),
        (chain(MAY_END, average=True), 10, 2),
        (chain(LOTTERY, gamma=1), None, 1),
        (chain(RUIN, gamma=0.9), None, 0),
        (chain(RUIN, horizon=3), None, 0),
        (chain(RUIN, horizon=6), 2, 0),
        (chain(SLOW_END, gamma=1), 20, 100),
        (chain(SLOW_END, gamma=0.99).replace(step_limit=20), None, 1 / (1 - 0.99**2)),
    ],
)
def test_the_interval_holds_the_value_whatever_the_episodes_miss(mdp, limit, truth):
    intervals = [
        bm.simulate(mdp, "uniform", 200, seed=seed, episode_limit=limit).interval
        for seed in range(60)
    ]
    assert sum(low <= truth <= high for low, high in intervals) >= 53


def test_a_chain_that_settles_at_once_has_the_textbook_interval():
    coin = chain([(0, 0, 0.5, 0), (0, 1, 0.5, 1), (1, 0, 0.5, 0), (1, 1, 0.5, 1)], average=True)
    played = bm.simulate(coin, "uniform", 400, episode_limit=100)
    low, high = played.interval
    assert high - low == pytest.approx(2 * 1.96 * 0.5 / 200, rel=0.1)
    assert low < played.mean < high


def test_a_sure_return_is_held_by_an_interval_of_next_to_no_width():
    cycle = [(0, 1, 1, 0.1), (1, 2, 1, 0.7), (2, 0, 1, 0.3)]
    values = {"average": 1.1 / 3, "gamma": (0.1 + 0.35 + 0.075) / (1 - 0.125)}
    for name, setting in {"average": True, "gamma": 0.5}.items():
        low, high = bm.simulate(chain(cycle, **{name: setting}), "uniform", 5).interval
        assert low <= values[name] <= high < low + 1e-5


def test_a_cut_keeps_the_mean_as_played_and_says_so():
    played = bm.simulate(room().replace(gamma=1), lambda state: "up", episodes=3, episode_limit=50)
    assert (played.mean, played.interval) == (-50, (-np.inf, -50))
    assert "The mean stops at 50 steps" in bm.verdict(played)
    growing = bm.simulate(chain([(0, 0, 1, 1)], gamma=1), "uniform", 3, episode_limit=50)
    assert growing.interval[1] == np.inf


def test_a_saved_simulation_keeps_its_interval(folder):
    played = bm.simulate(queue(60), "uniform", 20, episode_limit=30)
    bm.save(played, "played.npz")
    saved = bm.open_result("played.npz")
    assert (saved.mean, saved.interval) == (played.mean, played.interval)


@pytest.mark.parametrize("in_continuous_time", [False, True])
def test_short_episodes_give_an_unbiased_average_per_unit_of_time(in_continuous_time):
    case = RandomTimes(5, in_continuous_time=in_continuous_time, spread=100)
    mdp = case.model(average=True)
    gain = case.gain(np.full((4, 2), 0.5))
    plays = [bm.simulate(mdp, "uniform", 500, seed=seed, episode_limit=5) for seed in range(100)]
    assert 88 <= sum(each.interval[0] <= gain <= each.interval[1] for each in plays) < 100
    assert np.mean([each.mean for each in plays]) == pytest.approx(gain, rel=0.02)


def test_closed_classes_count_by_their_chance_and_not_by_their_time():
    def outcomes(state, action):
        return [(1, action, 0)] if state == "start" else [(1, state, 1)]

    mdp = bm.from_function(
        "start",
        lambda state: ["quick", "slow"] if state == "start" else ["stay"],
        outcomes,
        duration=lambda state, action: 1 if "slow" not in (state, action) else 10,
        average=True,
    )
    played = bm.simulate(mdp, "uniform", 40_000, episode_limit=3)
    assert played.mean == pytest.approx((1 + 1 / 10) / 2, abs=0.01)
