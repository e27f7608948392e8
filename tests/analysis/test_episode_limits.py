"""Default limits suit time, and a limit that covers little time is refused or reported."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.views.presenters.base import present


def flickering(**objective):
    """A machine that flickers a million times for each time that it breaks or is mended."""

    def events(state, action):
        works, phase = state
        return [(1e3, (works, 1 - phase)), (1e-3, (1 - works, phase))]

    return bm.from_rates((1, 0), ["run"], events, reward_rate=lambda s, a: s[0], **objective)


def test_a_discounted_episode_lasts_until_its_time_no_longer_counts():
    mdp = bm.from_function(
        0, ["go"], lambda s, a: [(1, 0, 1)], duration=lambda s, a: 0.01, gamma=0.5
    )
    played = bm.simulate(mdp, "uniform", 2)
    assert played.mean == pytest.approx(1 / (1 - 0.5**0.01))
    assert played.durations == pytest.approx(np.log2(1e9), abs=0.01)
    assert "29.9 units of time" in repr(played)


def test_too_many_steps_are_refused_or_else_the_time_covered_is_told():
    with pytest.raises(bm.BellmapError, match="too long to play out"):
        bm.simulate(flickering(gamma=0.999), "uniform")
    played = bm.simulate(flickering(gamma=0.999), "uniform", 10, episode_limit=100)
    assert "The mean stops at 100 steps (about 0." in present(played).verdict()


def test_an_average_over_too_little_time_says_so():
    played = bm.simulate(flickering(average=True), "uniform", 20)
    assert played.interval[0] <= 0.5 <= played.interval[1]
    assert "too little to show the long run" in present(played).verdict()
