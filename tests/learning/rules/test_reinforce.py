"""The updates of REINFORCE, against numbers worked by hand."""

import pytest
from scipy.special import expit

from bellmap.learning.rules import actor, novelty, reinforce
from tests.support.updates import ENDING, FIRST, changes, learner_with


def after(rule, *steps, has_baseline=True, learner=None):
    memory = actor.ActorAndCritic.empty(3, 6)
    memory.critic_weights[:] = [2, 10, 1]
    memory.policy[:] = 0.5
    settings = [reinforce.RememberedEpisode.empty(5), 0.2, has_baseline]
    changes(rule, memory, *steps, settings=settings, learner=learner)
    return memory


@pytest.mark.parametrize(("has_baseline", "advantages"), [(True, [3.5, 4]), (False, [5.5, 5])])
def test_each_step_follows_its_discounted_return(has_baseline, advantages):
    memory = after(reinforce.reinforce, FIRST, ENDING, has_baseline=has_baseline)
    first = 0.2 * advantages[0] * 0.5
    second = 0.2 * 0.9 * advantages[1] * 0.5
    assert memory.preferences == pytest.approx([first, -first, 0, 0, second, -second])
    assert memory.critic_weights == pytest.approx([3.75, 10, 3])


def test_a_second_visit_sees_the_first_ones_update():
    memory = after(reinforce.reinforce, FIRST, ENDING._replace(state=0, pair=0))
    first = 0.2 * (5.5 - 2) * 0.5
    second = 0.2 * 0.9 * (5 - 3.75) * (1 - expit(2 * first))
    assert memory.preferences[0] == pytest.approx(first + second)


def test_an_episode_that_is_cut_short_ends_with_the_critics_value():
    memory = after(reinforce.reinforce, FIRST._replace(last=True))
    assert memory.critic_weights[0] == pytest.approx((2 + 1 + 0.9 * 10) / 2)


def test_the_default_baseline_has_not_seen_the_episode():
    # The second return is 2, as V was during the episode, so only the first moves the policy.
    steps = FIRST._replace(reward=50.0), ENDING._replace(state=0, pair=1, reward=2.0)
    memory = after(reinforce.scaled_reinforce, *steps)
    first_step_alone = 0.2 * 0.5 / 1001**0.5
    assert memory.preferences[0] == pytest.approx(first_step_alone, rel=0.01)


def test_nothing_is_learned_from_an_exploring_start():
    learner = learner_with()._replace(scheme_memory=novelty.Novelty.empty(6, 5))
    memory = after(reinforce.reinforce_after_exploring, FIRST, ENDING, learner=learner)
    assert not memory.preferences.any()
    assert memory.critic_weights.tolist() == [2, 10, 1]
