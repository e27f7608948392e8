"""A copy of an environment keeps what the user set in it."""

import threading

import gymnasium as gym

import bellmap as bm
from tests.support.environments import OneStep


class Rebuilt(OneStep, gym.utils.EzPickle):
    def __init__(self):
        gym.utils.EzPickle.__init__(self)
        self.prize, self.lock = 1.0, threading.Lock()

    def step(self, action):
        return 0, self.prize, True, False, {}


def test_copies_keep_what_was_set_after_construction():
    env = gym.wrappers.TimeLimit(Rebuilt(), 5)
    env.unwrapped.prize = 100.0
    assert bm.learn(env, gamma=0.9, steps=100).greedy_return.mean == 100
    for workers in (1, 2):
        found = bm.compare(env, bm.QLearning(), gamma=0.9, seeds=2, steps=50, workers=workers)
        assert [run.greedy_return for run in found.runs] == [100, 100]


def test_copies_keep_the_settings_of_an_inner_object():
    class Outer(OneStep):
        def step(self, action):
            return self.inner.step(action)

    env = Outer()
    env.inner = Rebuilt()
    env.inner.prize = 100.0
    assert bm.learn(env, gamma=0.9, steps=100).greedy_return.mean == 100
