"""The softmax policy and its steps, against calculus."""

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from bellmap.learning.rules import actor
from tests.support.updates import learner_with

# Uncompiled, a stream's counter warns as it wraps round.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


def learner_preferring(preferences):
    memory = actor.ActorAndCritic.empty(3, 6)
    memory.preferences[:2] = preferences
    learner = learner_with(amount=0)._replace(memory=memory)
    actor.evaluate_policy(learner, 0)
    return learner


def test_actions_are_drawn_from_the_softmax():
    learner = learner_preferring([0, np.log(3)])
    assert np.mean([actor.choose(learner, 0) for _ in range(2000)]) == pytest.approx(0.75, abs=0.03)


def test_a_masked_action_has_no_probability():
    learner = learner_preferring([0, 900])._replace(legal=np.arange(6) != 1)
    assert actor.choose(learner, 0) == 0
    assert learner.memory.policy[:2].tolist() == [1, 0]


def test_the_step_is_along_the_gradient_of_the_log_probability():
    start = np.array([0.3, -0.8])
    learner = learner_preferring(start)
    actor.gradient_step(learner, 0, 1, 0.1)
    rises = [log_softmax(start + nudge)[1] - log_softmax(start)[1] for nudge in 1e-6 * np.eye(2)]
    assert learner.memory.preferences[:2] - start == pytest.approx(1e5 * np.array(rises), rel=1e-4)


def test_the_default_step_counts_a_rare_loss_in_full():
    # An action gains 1 in 99 of 100 steps, and loses 150 in the other, so it is the worse.
    learner = learner_preferring([0, 0])
    learner.rates.budget_used = 0.5
    for step in range(1, 20_001):
        actor.scaled_gradient_step(learner, 0, 0, 1.0 if step % 100 else -150.0, 1.0)
    assert softmax(learner.memory.preferences[:2])[0] < 0.5


@pytest.mark.parametrize(("budget_used", "is_decayed"), [(0.0, True), (0.5, False)])
def test_preferences_decay_only_early_in_a_run(budget_used, is_decayed):
    learner = learner_preferring([2, -2])
    learner.rates.budget_used = budget_used
    actor.scaled_gradient_step(learner, 0, 0, 0.0, 1.0)
    assert (learner.memory.preferences[0] < 2) == is_decayed
