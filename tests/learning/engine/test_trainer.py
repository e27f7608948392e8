"""A long run keeps its history short, and can be interrupted."""

import _thread
import threading

import gymnasium as gym
import pytest

import bellmap as bm
from bellmap.learning.engine import trainer
from tests.support.models import LAKE


def test_a_long_history_is_merged_without_losing_its_mean(monkeypatch):
    whole = bm.learn(LAKE, episodes=1000)
    monkeypatch.setattr(trainer, "HISTORY_ENTRIES", 128)
    merged = bm.learn(LAKE, episodes=1000)
    assert merged.episodes_per_entry == 8
    assert merged.episode_returns == pytest.approx(
        whole.episode_returns.reshape(-1, 8).mean(axis=1)
    )


@pytest.mark.parametrize("source", [LAKE, gym.make("FrozenLake-v1")], ids=["model", "live"])
def test_ctrl_c_keeps_what_was_learned(source):
    bm.learn(source, steps=10, gamma=0.99)
    threading.Timer(0.5, _thread.interrupt_main).start()
    run = bm.learn(source, steps=10**14, gamma=0.99)
    assert run.interrupted
    assert run.visits.sum() == run.steps > 0
