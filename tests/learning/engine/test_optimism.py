"""By default, tiles explore as well where rewards are positive as where they are negative."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.learning.engine.optimism import RecentRewards, add_reward
from tests.support.continuous import Conveyor, LongCorridor


def test_the_highest_sum_is_discounted_and_starts_again_after_a_loss_or_an_ending():
    recent = RecentRewards.zeros()
    recent.discount = 0.5
    for reward, terminated in [(-100, False), (4, False), (4, True), (5, False)]:
        add_reward(recent, reward, terminated)
    assert (recent.total, recent.highest) == (5, 6)


@pytest.mark.parametrize("reward", [1e-9, 1e9, -1.0])
def test_a_distant_reward_of_any_size_is_found(reward):
    run = bm.learn(LongCorridor(reward), gamma=0.99, minimize=reward < 0, steps=30_000)
    assert run.greedy_return.mean == pytest.approx(reward)
    assert run.start_value == pytest.approx(reward * 0.99**39, rel=0.1)
    assert run.settings["optimism"] == reward


def test_a_given_first_value_is_left_alone():
    learner = bm.SarsaLambda(initial_value=-7)
    run = bm.learn(Conveyor(), learner, gamma=0.9, steps=1000)
    assert run.q_values([500]) == pytest.approx([-7, -7])
    assert "optimism" not in run.settings


def test_values_stay_at_0_if_nothing_is_ever_paid():
    run = bm.learn(Conveyor(reward=0.0), gamma=0.9, steps=1000)
    assert np.abs(run.Q).max() < 1e-20
