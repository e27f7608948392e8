"""Greedy play says when it had to cut episodes short."""

import bellmap as bm
from tests.support.environments import OneStep


def test_episodes_that_bellmap_cut_short_are_owned_up_to():
    env = OneStep()
    env.step = lambda action: (0, -1, False, False, {})
    assert "had not ended after 1,000 steps" in bm.learn(env, gamma=0.9, steps=10).note
