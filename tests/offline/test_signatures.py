"""Neither labels nor the order of the rows change the advice."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmap as bm
from tests.support.logs import plant, plant_log

OPTIONS = {"gamma": 0.9, "last_step": "continues"}


def walk(seed, n_states, n_actions, length, noise):
    """A log of small whole numbers, in which exact ties are common."""
    random = np.random.default_rng(seed)
    means = random.integers(3, size=(n_states, n_actions))
    leads_to = random.integers(n_states, size=(n_states, n_actions, 2))
    rows = []
    for episode in range(8):
        state = random.integers(n_states)
        for step in range(length):
            action = random.integers(n_actions)
            reward = means[state, action] + random.integers(noise + 1)
            reached = leads_to[state, action, random.integers(noise + 1)]
            rows.append((episode, step, state, action, reward, reached))
            state = reached
    columns = ["episode", "step", "state", "action", "reward", "next_state"]
    return pd.DataFrame(rows, columns=columns)


def new_names(labels, prefix, random):
    labels = sorted(set(labels))
    numbers = random.permutation(len(labels))
    return {label: f"{prefix}{number}" for label, number in zip(labels, numbers, strict=True)}


def assert_the_same_when_renamed(log, seed, without=()):
    random = np.random.default_rng(seed)
    states = new_names([*log.state, *log.next_state], "place", random)
    actions = new_names(log.action, "move", random)
    renamed = log.assign(
        episode=log.episode.map(new_names(log.episode, "unit", random)),
        state=log.state.map(states),
        action=log.action.map(actions),
        next_state=log.next_state.map(states),
    ).sample(frac=1, random_state=random)
    log = log.drop(columns=list(without))
    renamed = renamed.drop(columns=list(without))
    try:
        first = bm.improve(log, **OPTIONS)
    except bm.ModelError:
        with pytest.raises(bm.ModelError, match="too short"):
            bm.improve(renamed, **OPTIONS)
        return
    second = bm.improve(renamed, **OPTIONS)

    for name in "value", "current", "gain":
        figures = astuple(getattr(first, name))
        assert astuple(getattr(second, name)) == pytest.approx(figures, rel=1e-6, abs=1e-9)
    for state, name in states.items():
        chances = {actions[action]: chance for action, chance in first.probabilities(state).items()}
        assert second.probabilities(name) == pytest.approx(chances)
    parts = {(states[one.state], actions[one.action]): one.worth for one in first.changes}
    assert {(one.state, one.action): one.worth for one in second.changes} == pytest.approx(parts)
    worths = [trial.worth for trial in first.trials]
    assert [trial.worth for trial in second.trials] == pytest.approx(worths)
    if first.rare_loss or second.rare_loss:
        assert second.rare_loss.size == pytest.approx(first.rare_loss.size)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    n_states=st.integers(1, 8),
    n_actions=st.integers(2, 4),
    length=st.integers(3, 30),
    noise=st.integers(0, 1),
)
def test_any_small_log(seed, n_states, n_actions, length, noise):
    assert_the_same_when_renamed(walk(seed, n_states, n_actions, length, noise), seed)


@pytest.mark.parametrize("seed", range(5))
def test_histories_that_end_or_are_cut_without_next_states(seed):
    random = np.random.default_rng(seed)
    log = pd.concat([walk(seed + 10 * part, 4, 2, 12, noise=1) for part in range(3)])
    log["episode"] = np.arange(len(log)) // 12
    lengths = random.integers(3, 13, 24)[log.episode]
    log["terminated"] = (log.step + 1 == lengths) & (log.episode % 2 == 0)
    assert_the_same_when_renamed(log[log.step < lengths], seed, without=["next_state"])


def test_a_log_whose_only_spread_is_rounding():
    assert_the_same_when_renamed(walk(298, 1, 4, 27, noise=0).assign(reward=1), seed=298)


def test_a_log_of_costs():
    assert_the_same_when_renamed(plant_log(plant(), 20, 40), seed=0)


def test_a_log_with_too_many_states_to_solve_directly():
    assert_the_same_when_renamed(walk(0, 300, 2, 1000, noise=1), seed=0)


def test_actions_with_the_same_evidence_share_the_advice():
    paid = {"first": (4, 6), "second": (4, 6), "poor": (0, 2)}
    rows = [("on", action, reward, "on") for action in paid for reward in paid[action]] * 20
    log = pd.DataFrame(rows, columns=["state", "action", "reward", "next_state"])
    advice = bm.improve(log, gamma=0.9)
    assert advice.probabilities("on") == {"first": 0.5, "second": 0.5}
    assert {change.action for change in advice.changes} == {"first", "second"}
    assert "Changing 1 decision " in bm.verdict(advice)
