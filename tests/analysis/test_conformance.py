"""`check_learner` passes sound learners, and catches a usual mistake."""

import random

import numpy as np
import pytest

import bellmap as bm
from bellmap import extend
from tests.support.extensions import Mine, Tutorial
from tests.support.learners import every_learner


@every_learner
def test_the_checks_that_users_run_on_their_own(kind):
    assert "step limits" in bm.check_learner(kind)


def test_the_checks_pass_sound_learners_and_catch_a_confused_step_limit():
    @extend.update_rule
    def Confused(learner, step):
        future = 0.0 if step.last else extend.max_q(learner, step.next_state)
        extend.td_update(learner, step.pair, step.reward + learner.gamma * future)

    assert bm.check_learner(Mine(alpha=0.01)) == bm.check_learner(Tutorial, steps=5000)
    with pytest.raises(bm.BellmapError, match=r"step limits: a state worth 10.*step\.terminated"):
        bm.check_learner(Confused)


def agent_with(target, keeps_best=False):
    class Student:
        def __init__(self, n_states, n_actions):
            self.Q = np.zeros((n_states, n_actions))

        def act(self, state):
            if random.random() < 0.3:
                return random.randrange(self.Q.shape[1])
            return int(self.Q[state].argmax())

        def learn(self, state, action, reward, next_state, terminated):
            error = target(reward, self.Q[next_state], terminated) - self.Q[state, action]
            if error > 0 or not keeps_best:
                self.Q[state, action] += 0.1 * error

    return Student


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (lambda reward, row, done: reward + (0 if done else 0.9 * row.mean()), "not their mean"),
        (lambda reward, row, done: reward + (0 if done else 0.9 * row.argmax()), "not argmax"),
        (lambda reward, row, done: reward + (0 if done else row.max()), "gamma 1, not 0.9"),
        (lambda reward, row, done: reward + 0.9 * row.max(), "the target is the reward alone"),
        (lambda reward, row, done: -reward + (0 if done else 0.9 * row.max()), "opposite sign"),
    ],
)
def test_an_agent_is_told_its_own_mistake_and_no_other(target, words):
    with pytest.raises(bm.BellmapError, match=words) as failure:
        bm.check_learner(agent_with(target), steps=5000)
    assert "bootstrap" not in str(failure.value)
    assert "step." not in str(failure.value)


def test_an_agent_that_overestimates_fails():
    def sound(reward, row, done):
        return reward + (0 if done else 0.9 * row.max())

    assert "targets" in bm.check_learner(agent_with(sound), steps=5000)
    with pytest.raises(bm.BellmapError, match="chance: it overestimates"):
        bm.check_learner(agent_with(sound, keeps_best=True), steps=5000)
