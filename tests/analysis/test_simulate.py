"""Simulated episodes follow the model, and those that are cut short are reported."""

import itertools

import pytest

import bellmap as bm
from tests.support.models import plan, room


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
