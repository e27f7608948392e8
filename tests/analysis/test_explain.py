"""What happens under a policy, in models whose answers are known."""

import pytest

import bellmap as bm


def test_gamblers_ruin():
    rows = [(s, "bet", s + step, 0.5, 0) for s in range(1, 100) for step in (-1, 1)]
    story = bm.explain(bm.from_table(rows, start=30, terminal=[0, 100], gamma=0.5))
    assert story.steps == pytest.approx(30 * 70)
    assert story.endings == pytest.approx({0: 0.7, 100: 0.3})
    assert story.share(30) == pytest.approx(2 * 30 * 70 / 100 / 2100)
    assert story.share(lambda state: state != 30) == pytest.approx(1 - story.share(30))


def test_stage_by_stage():
    story = bm.explain(bm.load("inventory"))
    assert story.stage_shares.tolist() == [
        [1, 0, 0, 0],
        [0, 0.25, 0.5, 0.25],
        [5 / 16, 6 / 16, 4 / 16, 1 / 16],
    ]
    assert (story.steps, story.unfinished, story.share(2, stage=1)) == (3, 1, 0.5)
    assert story.action_shares == pytest.approx({0: 2 / 3, 1: 0, 2: 0, 3: 1 / 3})
    # With no stock, it orders 2 at the second stage, and nothing at the last.
    assert [story.transition_matrix(stage)[0, 0] for stage in (1, 2)] == [0.25, 1]


def test_taxi_as_gymnasium_plays_it():
    story = bm.explain(taxi := bm.load("Taxi-v4", gamma=1))
    # Every step pays -1, but the last, which pays 20.
    assert story.steps == pytest.approx(21 - 7.93)
    assert story.action_shares[4] == pytest.approx(1 / story.steps)
    P, rewards = story.transition_matrix(), taxi.dynamics.expected_reward[story.table.chosen]
    assert rewards + P @ story.V == pytest.approx(story.V)
    assert story.to_frame().loc[328, ["[row]", "[col]", "[passenger]"]].tolist() == [3, 1, "yellow"]
