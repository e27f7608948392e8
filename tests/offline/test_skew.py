"""Logs whose rare states cost far more than the usual ones."""

import numpy as np
import pandas as pd

import bellmap as bm


def queue(length, action):
    cost = length**2 + 5 * (action == "dear")
    return [
        (0.3, min(length + 1, 30), cost),
        (0.25, max(length - 1, 0), cost),
        (0.45, length, cost),
    ]


def test_the_noise_of_rare_states_does_not_hide_a_plain_saving():
    model = bm.from_function(0, ["cheap", "dear"], queue, gamma=0.8, minimize=True)
    today = bm.evaluate(model, "uniform").start_value
    for seed in range(10):
        log = bm.simulate(model, "uniform", episodes=20, episode_limit=40, seed=seed).to_frame()
        advice = bm.improve(log, gamma=0.8)
        # Always playing "cheap" saves 2.5 / (1 - 0.8).
        assert today - bm.evaluate(model, advice).start_value > 12.5 / 2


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
