"""Workers and journals follow the user's code as it stands."""

import functools
import importlib
import importlib.util
import random
import sys

import numpy as np
import pytest

import bellmap as bm
from tests.support.extensions import Mine, Tutorial, Ucb
from tests.support.models import LAKE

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


def test_everything_can_be_compared_in_this_process_and_in_others():
    agent = bm.QLearningAgent(range(4), epsilon=0.3)
    learners = [Mine(), bm.Sarsa(exploration=Ucb), agent, functools.partial(Tutorial, rate=0.2)]
    before = random.getstate()
    here, apart = (bm.compare(LAKE, learners, seeds=2, steps=4000, workers=n) for n in (1, 2))
    assert [run.curve for run in here.runs] == [run.curve for run in apart.runs]
    assert not here.failures
    assert len({run.regret for run in here.runs}) == 8
    assert (agent.Q, random.getstate()) == ({}, before)
