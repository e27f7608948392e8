"""UCB and the gradient bandit play as the equations of Sutton and Barto's chapter 2 say."""

import numpy as np
import pytest

import bellmap as bm

MEANS = np.array([0.3, 1.0, 0.0, 0.8])
EXACT_ARMS = bm.bandit(MEANS, noise=0)


def test_ucb_makes_the_pulls_that_its_bounds_call_for():
    pulls = np.ones(4)
    for time in range(5, 301):
        pulls[np.argmax(MEANS + 1.5 * np.sqrt(np.log(time) / pulls))] += 1
    assert bm.learn(EXACT_ARMS, bm.UCB(c=1.5), steps=300).visits.tolist() == pulls.tolist()


@pytest.mark.parametrize("baseline", [True, False])
def test_the_gradient_bandit_plays_each_arm_as_often_as_its_preferences_say(baseline):
    learner = bm.GradientBandit(alpha=0.4, baseline=baseline)
    # The reward of each pull shows which arm it was, so the preferences can be followed by hand.
    surprises = []
    for seed in range(40):
        preferences = np.zeros(4)
        run = bm.learn(EXACT_ARMS, learner, steps=50, seed=seed)
        rewards = run.episode_returns
        for time, reward in enumerate(rewards):
            policy = np.exp(preferences) / np.exp(preferences).sum()
            is_played = reward == MEANS
            surprises.append(is_played - policy)
            mean = rewards[:time].mean() if baseline and time else 0
            preferences += 0.4 * (reward - mean) * (is_played - policy)
        assert run.action(0) == preferences.argmax()
    assert np.abs(np.mean(surprises, axis=0)).max() < 0.03


def test_only_the_baseline_makes_up_for_rewards_that_are_all_large():
    def testbed(seed):
        return bm.bandit(4 + np.random.default_rng(seed).normal(size=10))

    vary = {"baseline": [True, False]}
    comparison = bm.compare(testbed, bm.GradientBandit(), vary=vary, seeds=200, steps=1000)
    shares = {
        row.entry.settings["baseline"]: row.optimal_shares[0, -1] for row in comparison.summary
    }
    # These are the ends of the curves in the book's figure 2.5.
    assert shares == pytest.approx({True: 0.84, False: 0.5}, abs=0.08)
