"""A bandit is solved by its means, and pays normal rewards wherever it is played."""

import numpy as np
import pytest
from scipy import stats

import bellmap as bm

ARMS = bm.bandit([1, -2, 0.5], noise=[3, 1, 0])


def test_solving_and_audits_use_the_means():
    assert bm.solve(ARMS).Q[0].tolist() == [1, -2, 0.5]
    assert bm.audit(ARMS, policy="uniform").loss == pytest.approx(1 + 0.5 / 3)
    assert bm.solve(bm.bandit([1, -2], minimize=True)).action(0) == 1


def rewards_in_gymnasium(bandit):
    env = bm.to_gymnasium(bandit)
    env.reset(seed=0)
    rewards = []
    for _ in range(5000):
        rewards.append(env.step(0)[1])
        env.reset()
    return rewards


@pytest.mark.parametrize(
    "play",
    [
        lambda bandit: bm.learn(bandit, steps=5000).episode_returns,
        lambda bandit: bm.simulate(bandit, "uniform", episodes=5000).returns,
        lambda bandit: bm.estimate(bandit, "uniform", episodes=5000).episode_returns,
        rewards_in_gymnasium,
    ],
)
def test_rewards_are_normal(play):
    assert stats.kstest(play(bm.bandit([1], noise=3)), stats.norm(1, 3).cdf).pvalue > 0.01


def test_each_arm_has_its_own_noise():
    run = bm.learn(ARMS, bm.QLearning(alpha="1/n", epsilon=1), steps=30_000)
    assert run.Q[0] == pytest.approx([1, -2, 0.5], abs=0.1)
    assert np.mean(run.episode_returns == 0.5) == pytest.approx(1 / 3, abs=0.02)


def test_the_means_are_copied():
    means = np.array([1.0, 2.0])
    bandit = bm.bandit(means)
    means[0] = 9
    assert bm.solve(bandit).start_value == 2


@pytest.mark.parametrize(
    ("means", "noise", "cause"),
    [
        ([], 1, "a number for each arm"),
        ([[1, 2]], 1, "a number for each arm"),
        ([1, np.nan], 1, "every mean"),
        ([1, 2], -1, "at least 0"),
        ([1, 2], [1, 2, 3], "one for each of 2 arms"),
    ],
)
def test_bad_input_is_refused(means, noise, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.bandit(means, noise)
