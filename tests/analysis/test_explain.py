"""What happens under a policy, in models whose answers are known."""

import pytest

import bellmap as bm
from tests.support.stages import RandomStages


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


def test_an_episode_with_durations_has_its_time_and_shares_of_it():
    def outcomes(state, action):
        return [(1, "test", 0)] if state == "build" else [(0.5, "build", 0), (0.5, "done", 1)]

    days = {"build": 3, "test": 1}
    mdp = bm.from_function(
        "build", ["go"], outcomes, duration=lambda s, a: days[s], terminal=["done"], gamma=0.9
    )
    story = bm.explain(mdp)
    assert (story.steps, story.duration, story.share("build")) == pytest.approx((4, 8, 0.75))
    assert story.transition_matrix().sum(axis=1) == pytest.approx(1)


def test_what_is_played_at_each_stage_follows_the_stages_own_chain():
    case = RandomStages(3)
    story = bm.explain(case.model(), "uniform")
    first_actions = case.uniform("a", 0)
    expected = [first_actions.get(action, 0) for action in story.actions]
    assert story.stage_action_shares[0] == pytest.approx(expected)
    is_going = [state != "end" for state in story.states]
    later = story.stage_shares[1] @ story.transition_matrix(1)
    assert later * is_going == pytest.approx(story.stage_shares[2])
