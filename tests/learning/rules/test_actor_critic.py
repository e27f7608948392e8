"""The actor-critic updates, against numbers worked by hand."""

import numpy as np
import pytest

from bellmap.learning.rules import actor, actor_critic
from tests.support.updates import FIRST, changes, learner_with


def test_the_actor_follows_the_critics_error():
    memory = actor.ActorAndCritic.empty(3, 6)
    memory.critic_weights[:] = [1, 5, 0]
    memory.preferences[0] = np.log(3)
    actor.evaluate_policy(learner_with()._replace(memory=memory), 0)
    changes(actor_critic.actor_critic, memory, FIRST, settings=[0.2, True])
    error = 1 + 0.9 * 5 - 1
    assert memory.critic_weights[0] == 1 + 0.5 * error
    assert memory.preferences[:2] == pytest.approx([np.log(3) + 0.05 * error, -0.05 * error])


def test_the_natural_actor_values_its_own_policy_and_follows_q():
    memory = actor.ActorAndCritic.empty(3, 6)
    memory.preferences[2] = np.log(3)
    memory.visits[0] = 399
    target = 1 + 0.9 * (0.75 * 3 + 0.25 * 7)
    assert changes(actor_critic.natural_actor_critic, memory, FIRST) == {0: (1 + target) / 2}
    assert memory.preferences[:2] == pytest.approx([0, -20 / np.sqrt(400)])


def test_the_natural_actor_ignores_a_masked_action():
    memory = actor.ActorAndCritic.empty(3, 6)
    learner = learner_with()._replace(legal=np.arange(6) % 2 == 0)
    learned = changes(actor_critic.natural_actor_critic, memory, FIRST, learner=learner)
    assert learned == {0: (1 + 1 + 0.9 * 3) / 2}
    assert not memory.preferences.any()
