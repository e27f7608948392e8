"""A run reports the settings that it really had."""

import pytest

import bellmap as bm
from bellmap.learning.learners import TABULAR_LEARNERS


@pytest.mark.parametrize("kind", TABULAR_LEARNERS, ids=lambda kind: kind.name)
def test_settings_are_those_really_used(kind, folder):
    run = bm.learn(bm.load("FrozenLake-v1"), kind(), steps=1000)
    assert None not in run.settings.values()
    assert run.settings["episode_limit"] == 100
    bm.save(run, "run.npz")
    assert bm.open_result("run.npz").settings == run.settings
