"""Advice from logs, judged in the model that made them."""

import numpy as np
import pandas as pd

import bellmap as bm
from tests.support.logs import TODAY, holds, machine, steps


def test_intervals_cover_the_truth_and_the_advice_helps():
    mdp, covered, savings = machine(), [], []
    today = bm.evaluate(mdp, TODAY).start_value
    for seed in range(40):
        better = bm.improve(steps(20, 30, seed), gamma=0.95)
        cost = bm.evaluate(mdp, better).start_value
        covered.append(
            [
                holds(better.current, today),
                holds(better.value, cost),
                holds(better.gain, today - cost),
            ]
        )
        savings.append(today - cost)
    assert (np.mean(covered, axis=0) >= 0.875).all()
    assert min(savings) > 0
    assert np.median(savings) > 0.9 * (today - bm.solve(mdp).start_value)


def test_luck_is_not_taken_for_skill():
    claimed, changed, covered = [], [], []
    for seed in range(20):
        random = np.random.default_rng(seed)
        log = pd.DataFrame(random.integers(12, size=(1500, 3)), columns=["s", "a", "sp"])
        log["r"] = random.normal(size=len(log))
        claimed.append(bm.solve(bm.from_log(log, gamma=0.9)).start_value)
        better = bm.improve(log, gamma=0.9)
        changed.append(bool(better.changes))
        covered.append(holds(better.value, 0))
    assert (min(claimed) > 3, sum(changed) <= 3, sum(covered) >= 18) == (True, True, True)


def test_only_tried_actions_are_advised_and_one_seed_gives_one_result():
    log = steps(6)
    better = bm.improve(log, gamma=0.95, seed=1)
    for state in better.states:
        assert set(better.probabilities(state)) <= set(log.action[log.state == state])
    assert (better.action("never met"), better.probabilities("failed")) == (None, {"replace": 1})
    again = bm.improve(log.sample(frac=1, random_state=0), gamma=0.95, seed=1)
    assert (again.value, again.gain, again.changes) == (better.value, better.gain, better.changes)
