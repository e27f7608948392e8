"""Learners rest on what they saw, in the environment as the user set it up."""

import importlib
import importlib.util
import pickle
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from bellmap.learning.learners import TABULAR_LEARNERS


class OneStep(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, self.info()

    def step(self, action):
        return 0, self.pay(action), self.np_random.random() < 0.5, False, self.info()

    def info(self):
        return {}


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


class Rebuilt(OneStep, gym.utils.EzPickle):
    def __init__(self):
        gym.utils.EzPickle.__init__(self)
        self.prize, self.lock = 1.0, threading.Lock()

    def step(self, action):
        return 0, self.prize, True, False, {}


def test_ten_steps_cannot_solve_a_maze():
    maze = bm.load("dyna-maze", gamma=1)
    assert [bm.audit(maze, bm.learn(maze, steps=10, seed=seed)).loss for seed in range(10)] == [
        1
    ] * 10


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


def test_a_policy_or_a_table_that_defies_the_mask_is_refused():
    with pytest.raises(bm.BellmapError, match="against the action mask"):
        bm.estimate(Masked(), [2], gamma=0.9, steps=200)
    env = Masked()
    env.P = {0: {action: [(0.5, 0, action, False), (0.5, 0, action, True)] for action in range(3)}}
    with pytest.raises(bm.NoModelError, match="action mask forbids"):
        bm.from_gymnasium(env)


def test_episodes_that_bellmap_cut_short_are_owned_up_to():
    env = OneStep()
    env.step = lambda action: (0, -1, False, False, {})
    assert "had not ended after 1,000 steps" in bm.learn(env, gamma=0.9, steps=10).note


def test_a_horizon_terminates_and_the_environment_pickles():
    env = bm.to_gymnasium(bm.load("inventory").replace(final_values=lambda state: 10))
    for each in (env, pickle.loads(pickle.dumps(env)), gym.make(env.spec)):
        each.reset(seed=0)
        assert [each.step(0)[1:4] for _ in range(3)] == [(0, False, False)] * 2 + [
            (10, True, False)
        ]


MODULE = """
import gymnasium as gym
from pathlib import Path
from types import SimpleNamespace
import rates

PRIZE = 1
EXTRA = SimpleNamespace(factor=1)

class Prize(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        if Path("stop").exists() and seed == int(Path("stop").read_text()):
            raise KeyboardInterrupt
        return 0, {}

    def step(self, action):
        return 0, PRIZE * rates.RATE * EXTRA.factor, True, False, {}
"""


@pytest.fixture
def prize_module(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(source=MODULE, rate=1):
        (folder / "prize.py").write_text(source)
        (folder / "rates.py").write_text(f"RATE = {rate}")
        for name in ("prize", "rates"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        return importlib.import_module("prize")

    return load


@pytest.mark.parametrize("change", ["none", "edit", "edit of an import", "PRIZE", "RATE"])
def test_runs_by_other_code_are_never_resumed(folder, prize_module, change):
    def compare(module):
        return bm.compare(module.Prize(), bm.QLearning(), gamma=0.9, seeds=4, steps=20, workers=1)

    third = np.random.SeedSequence(2, spawn_key=(0,)).generate_state(1)[0]
    (folder / "stop").write_text(str(third))
    assert len(compare(prize_module()).runs) == 2
    (folder / "stop").unlink()
    source = MODULE.replace("PRIZE = 1", "PRIZE = 100") if change == "edit" else MODULE
    module = prize_module(source, 100 if change == "edit of an import" else 1)
    if change.isupper():
        setattr(module if change == "PRIZE" else module.rates, change, 100)
    found = compare(module)
    assert (found.resumed, {run.greedy_return for run in found.runs}) == (
        (2, {1}) if change == "none" else (0, {100})
    )


def test_workers_see_what_the_user_set_in_a_module(prize_module):
    module = prize_module()
    module.PRIZE, module.rates.RATE, module.EXTRA.factor = 2, 5, 10
    found = bm.compare(module.Prize(), bm.QLearning(), gamma=0.9, seeds=2, steps=20, workers=2)
    assert [run.greedy_return for run in found.runs] == [100, 100]
