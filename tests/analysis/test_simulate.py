"""Simulated episodes follow the model, and those that are cut short are reported."""

import itertools

import numpy as np
import pytest

import bellmap as bm
from tests.support.models import plan, room
from tests.support.stages import RandomStages
from tests.support.timed import RandomTimes


@pytest.mark.parametrize(
    "mdp",
    [plan(), bm.load("russell-norvig"), bm.load("inventory").replace(final_values=[0, 1, 2, 3])],
    ids=["discounted", "total", "horizon"],
)
@pytest.mark.parametrize("optimal", [True, False])
def test_the_mean_return_estimates_the_exact_value(mdp, optimal):
    policy = bm.solve(mdp) if optimal else "uniform"
    played = bm.simulate(mdp, policy, episodes=4000)
    low, high = played.interval
    assert abs(played.mean - bm.evaluate(mdp, policy).start_value) < high - low


def test_trajectories_join_up():
    moves = bm.simulate(room(), bm.solve(room()), episodes=2).trajectories[0]
    assert [move.reward for move in moves] == [-1, -1, -1, 10]
    assert all(a.next_state == b.state for a, b in itertools.pairwise(moves))
    assert moves[-1].terminated


def test_endless_episodes_are_cut_and_reported():
    played = bm.simulate(room().replace(gamma=1), lambda state: "up", episodes=3, episode_limit=50)
    assert played.totals.tolist() == [-50] * 3
    assert "3 cut short at 50 steps" in repr(played)


def test_long_episodes_are_simulated_to_their_end():
    slow = bm.from_table(
        [(0, "wait", 0, 0.9999, 1, False), (0, "wait", 0, 0.0001, 1, True)], gamma=1
    )
    played = bm.simulate(slow, "uniform", episodes=30)
    assert (played.cut_short.any(), played.lengths.max() > 10_000) == (False, True)


def near(interval, truth):
    """Whether the truth is within about four standard errors of the interval's middle."""
    low, high = interval
    return abs(truth - (low + high) / 2) <= high - low


@pytest.mark.parametrize("seed", range(4))
def test_stages_are_played_as_backward_induction_counts_them(seed):
    case = RandomStages(seed)
    mdp = case.model()
    value, _ = case.truth()
    assert near(bm.simulate(mdp, bm.solve(mdp), 4000).interval, value("a", 0))
    played = bm.simulate(mdp, "uniform", 4000)
    value, _ = case.truth(case.uniform)
    assert near(played.interval, value("a", 0))
    cost, _ = case.truth(case.uniform, {"cost": 1})
    assert near(played.total_intervals["cost"], cost("a", 0))
    assert played.named_totals["cost"] == pytest.approx(cost("a", 0), rel=0.05)
    for moves in played.trajectories:
        assert [move.stage for move in moves] == list(range(len(moves)))
        assert all(move.action in case.actions(move.state, move.stage) for move in moves)


@pytest.mark.parametrize("in_continuous_time", [False, True])
@pytest.mark.parametrize("objective", [{"gamma": 0.6}, {"average": True}])
def test_time_is_played_as_the_equations_count_it(in_continuous_time, objective):
    case = RandomTimes(2, in_continuous_time=in_continuous_time)
    uniform = np.full((4, 2), 0.5)
    limit = 50 if "average" in objective else None
    played = bm.simulate(case.model(**objective), "uniform", 4000, episode_limit=limit)

    def truth(**weights):
        if "average" in objective:
            return case.gain(uniform, **weights)
        return case.values(uniform, 0.6, **weights)[0]

    assert near(played.interval, truth())
    assert near(played.total_intervals["cost"], truth(revenue=0, cost=1))
    assert played.named_totals["cost"] == pytest.approx(truth(revenue=0, cost=1), rel=0.02)
    parts = played.named_samples
    assert parts["revenue"].returns - parts["cost"].returns == pytest.approx(played.returns)


def test_a_reward_rate_accrues_until_the_event_pays():
    mdp = bm.from_rates(
        "on",
        ["wait"],
        lambda state, action: [(2, "off", 10)],
        reward_rate=lambda state, action: 3,
        terminal=["off"],
        gamma=0.5,
    )
    played = bm.simulate(mdp, "uniform", 4000)
    discount = 0.5**played.durations
    assert played.returns == pytest.approx(3 * (1 - discount) / np.log(2) + 10 * discount)
    assert played.to_frame().reward.to_numpy() == pytest.approx(10 + 3 * played.durations)
    assert np.mean(played.durations > 1) == pytest.approx(np.exp(-2), abs=0.02)


def test_an_average_needs_some_time_to_pass():
    mdp = bm.from_function(
        0,
        ["go"],
        lambda state, action: [(1, 1 - state, 1)],
        duration=lambda state, action: 4 * state,
        average=True,
    )
    assert bm.simulate(mdp, "uniform", 2).mean == pytest.approx(0.5)
    with pytest.raises(bm.BellmapError, match="no time passes"):
        bm.simulate(mdp, "uniform", 2, episode_limit=1)
