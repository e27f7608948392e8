"""The intervals from a log hold the truth, even for skewed or constant amounts."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.log_forms import PLAIN_LOG
from tests.support.logs import holds


def test_the_interval_of_a_plain_mean_is_students():
    rewards = np.random.default_rng(0).normal(3, 2, 400)
    log = pd.DataFrame({"state": 0, "action": 0, "reward": rewards, "next_state": 0})
    found = bm.improve(log, gamma=0.5).current
    assert found.estimate == pytest.approx(2 * rewards.mean())
    assert found.high - found.estimate == pytest.approx(
        2 * 1.966 * rewards.std(ddof=1) / 20, rel=0.02
    )


def test_with_no_change_the_gain_allows_for_the_logged_shares_being_a_sample():
    rows = [("on", "a", "on", 0.5, 0), ("on", "a", "on", 0.5, 2), ("on", "b", "on", 1, 1.01)]
    mdp = bm.from_table(rows, gamma=0.9)
    today, held = bm.evaluate(mdp, "uniform").start_value, []
    for seed in range(20):
        log = bm.simulate(mdp, "uniform", 5, episode_limit=20, seed=seed).to_frame()
        found = bm.improve(log, gamma=0.9)
        if not found.changes:
            held.append(holds(found.gain, bm.evaluate(mdp, found).start_value - today))
    assert sum(held) >= 0.9 * len(held) > 5


def test_a_log_without_any_spread_still_leaves_doubt():
    log = pd.DataFrame({"episode": range(20), "s": "a", "a": "go", "r": 1, "done": True})
    assert bm.improve(log, gamma=1).current.low < 0.05 ** (1 / 20)


def test_an_interval_of_positive_costs_does_not_reach_below_zero():
    log = PLAIN_LOG.assign(cost=np.where(PLAIN_LOG.index == 5, 1e6, PLAIN_LOG.cost))
    found = bm.improve(log, gamma=0.9)
    assert found.current.low == found.value.low == 0
    mixed = bm.improve(log.assign(cost=log.cost - 11), gamma=0.9, negative_costs="earned")
    assert mixed.current.low < 0


def test_intervals_hold_for_skewed_costs():
    random = np.random.default_rng(0)
    truth = np.exp(1.25**2 / 2) / (1 - 0.5)
    n_held = 0
    for _ in range(200):
        costs = random.lognormal(0, 1.25, 40)
        log = pd.DataFrame({"state": "on", "action": "run", "next_state": "on", "cost": costs})
        current = bm.improve(log, gamma=0.5).current
        n_held += current.low <= truth <= current.high
    assert n_held >= 180
