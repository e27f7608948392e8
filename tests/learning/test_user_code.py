"""A user's functions are compiled with all that they read, or the error says why not."""

import random
from types import ModuleType

import numpy as np
import pytest

import bellmap as bm
from bellmap import extend
from tests.support.extensions import next_value
from tests.support.models import LAKE


def test_a_helper_in_a_submodule_may_read_the_next_pair():
    package = ModuleType("package")
    package.targets = ModuleType("package.targets")
    package.targets.on_policy = next_value

    @extend.update_rule
    def Nested(learner, step):
        future = package.targets.on_policy(learner, step)
        extend.td_update(learner, step.pair, step.reward + learner.gamma * future)

    nested, built_in = (bm.learn(LAKE, kind(), steps=50_000) for kind in (Nested, bm.Sarsa))
    assert np.array_equal(nested.Q, built_in.Q)


def failing_rules():
    def misspelled(learner, step):
        learner.q[step.pair] = step.rewrd

    def guessed(learner, step):
        learner.q[step.pair] = learner.alpha

    return [(misspelled, r"test_user_code.py, line \d+.*rewrd"), (guessed, "alpha.*step_size")]


@pytest.mark.parametrize(("function", "cause"), failing_rules())
def test_a_rule_that_cannot_compile_says_why(function, cause):
    with pytest.raises(bm.BellmapError, match=f"cannot compile {function.__name__}.*{cause}"):
        bm.learn(LAKE, extend.update_rule(function)(), steps=10)


def test_a_rule_may_use_numpy_and_its_draws_are_seeded():
    @extend.update_rule
    def Noisy(learner, step):
        pairs = extend.pairs_of(learner, step.next_state)
        future = 0.0 if step.terminated else np.max(learner.q[pairs.start : pairs.stop] + 0)
        noise = random.random() - np.random.random()  # noqa: NPY002
        extend.td_update(learner, step.pair, step.reward + noise + learner.gamma * future)

    first, again = (bm.learn(LAKE, Noisy, steps=500) for _ in range(2))
    assert np.array_equal(first.Q, again.Q)
