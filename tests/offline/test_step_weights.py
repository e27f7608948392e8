"""Endings count as often as they truly occur, however short the histories are."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.histories import GAMMA, histories, worth_of_staying


def customers(count, follow_up, seed):
    """Light users leave with the chance 0.3 and heavy ones with 0.1; leaving costs 5."""
    random = np.random.default_rng(seed)
    limits = follow_up(random, count)
    log = histories(limits, seed)
    log["terminated"] = random.random(len(log)) < np.where(log.state == "light", 0.3, 0.1)
    log["reward"] = random.normal(2, 1, len(log)) - 5 * log.terminated
    earlier_endings = log.groupby("unit").terminated.cumsum() - log.terminated
    log["step"] += (limits.max() - limits)[log.unit] * (follow_up is until_one_date)
    return log[earlier_endings == 0]


def for_two_steps(_, count):
    return np.full(count, 2)


def for_random_times(random, count):
    return random.geometric(0.5, count)


def until_one_date(random, count):
    return random.integers(1, 5, count)


@pytest.mark.parametrize("follow_up", [for_two_steps, for_random_times, until_one_date])
def test_endings_count_as_often_as_they_occur(follow_up):
    log = customers(20_000, follow_up, seed=0)
    mdp = bm.from_log(log, gamma=GAMMA)
    for state, leaving in {"light": 0.3, "heavy": 0.1}.items():
        outcomes = mdp.outcomes(state, "wait")
        ending = sum(outcome.probability for outcome in outcomes if outcome.terminated)
        reward = sum(outcome.probability * outcome.reward for outcome in outcomes)
        assert ending == pytest.approx(leaving, abs=0.02)
        assert reward == pytest.approx(2 - 5 * leaving, abs=0.1)


@pytest.mark.parametrize("follow_up", [for_two_steps, for_random_times, until_one_date])
def test_intervals_from_short_histories_hold(follow_up):
    held = 0
    for seed in range(20):
        current = bm.improve(customers(400, follow_up, seed), gamma=GAMMA).current
        held += current.low <= worth_of_staying(0.2) <= current.high
    assert held >= 17


def test_a_gain_from_fewer_endings_is_not_overstated():
    """Waiting loses 30% of the customers, and an offer 15%."""
    errors = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        log = histories(for_random_times(random, 3000), seed)
        log["terminated"] = random.random(len(log)) < np.where(log.action == "wait", 0.3, 0.15)
        log["reward"] = random.normal(1, 0.5, len(log))
        log = log[log.groupby("unit").terminated.cumsum() == log.terminated]
        advice = bm.improve(log, gamma=GAMMA)
        waiting = np.mean([advice.probabilities(state).get("wait", 0) for state in advice.states])
        errors.append(
            advice.gain.estimate
            - (worth_of_staying(0.15 + 0.15 * waiting) - worth_of_staying(0.225))
        )
    assert np.mean(errors) == pytest.approx(0, abs=0.2)
