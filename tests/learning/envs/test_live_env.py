"""Every learner respects the action masks of a live environment."""

import importlib
import importlib.util

import numpy as np
import pytest

import bellmap as bm
from bellmap.learning.learners import TABULAR_LEARNERS
from tests.support.environments import OneStep
from tests.support.models import plan


class Masked(OneStep):
    def info(self):
        self.mask = np.array([0, 0, 0], np.int8)
        self.mask[self.np_random.integers(0, 3, 2)] = 1
        return {"action_mask": self.mask}

    def pay(self, action):
        assert self.mask[action]
        return float(action)


class MaskedByMethod(Masked):
    def info(self):
        super().info()
        return {}

    def action_masks(self):
        return self.mask.astype(bool)


@pytest.mark.parametrize(
    "learner",
    [*(kind() for kind in TABULAR_LEARNERS), bm.ExpectedSarsa(temperature=1), bm.Sarsa(bonus=1)],
    ids=lambda learner: f"{learner.name}-{learner.strategy}",
)
def test_a_mask_that_changes_is_respected_at_every_step(learner):
    assert bm.learn(Masked(), learner, gamma=0.9, steps=2000).greedy_return.count >= 20


@pytest.mark.parametrize("env", [Masked, MaskedByMethod])
@pytest.mark.parametrize("gamma", [0.5, 1])
def test_values_allow_for_what_later_masks_will_offer(env, gamma):
    run = bm.learn(env(), gamma=gamma, steps=60_000)
    # The best of two draws from 0, 1 and 2 is 13/9 on average, and play goes on half the time.
    later = 13 / 9 / (1 - gamma / 2)
    assert run.Q[0] == pytest.approx(np.arange(3) + gamma / 2 * later, abs=0.15)


def test_dqn_and_estimates_respect_masks_too(needs):
    assert bm.estimate(Masked(), "uniform", gamma=0, steps=20_000).value(0) == pytest.approx(
        1, abs=0.1
    )
    needs(importlib.util.find_spec("torch"), "torch")
    assert np.isfinite(bm.learn(Masked(), bm.DQN(warmup=50), gamma=0.9, steps=300).Q).all()


@pytest.mark.parametrize(("mask", "cause"), [([1, 1], "does not fit"), ([0, 0, 0], "allows no")])
def test_a_mask_that_cannot_be_followed_is_refused(mask, cause):
    env = OneStep()
    env.info = lambda: {"action_mask": mask}
    with pytest.raises(bm.BellmapError, match=cause):
        bm.learn(env, gamma=0.9, steps=10)


def test_a_policy_or_a_table_that_defies_the_mask_is_refused():
    with pytest.raises(bm.BellmapError, match="against the action mask"):
        bm.estimate(Masked(), [2], gamma=0.9, steps=200)
    env = Masked()
    env.P = {0: {action: [(0.5, 0, action, False), (0.5, 0, action, True)] for action in range(3)}}
    with pytest.raises(bm.NoModelError, match="action mask forbids"):
        bm.from_gymnasium(env)


def test_action_masks_are_respected():
    mdp = plan(gamma=0.8)
    run = bm.learn(bm.to_gymnasium(mdp), gamma=0.8, steps=30_000, episode_limit=20)
    best = bm.solve(mdp)
    assert np.array_equal(np.isinf(run.Q), np.isinf(best.Q))
    assert run.Q.argmax(axis=1).tolist() == best.Q.argmax(axis=1).tolist()
