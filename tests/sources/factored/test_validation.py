"""Every outcome of a model that is not listed is checked, and a fault is named."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.factored import small_blocks, unlisted

COIN = {"coin": {0: 0.5, 1: 0.5}, "die": {1: 0.5, 2: 0.25, 3: 0.25}}


def is_rare(state, action, event):
    return (state.x == 37) & (state.y == 11) & (action == 2) & (event == 3)


def solve(step, events=COIN, **options):
    variables = {"x": range(50), "y": range(20)}
    with small_blocks(500):
        model = unlisted(variables=variables, actions=range(3), events=events, step=step, **options)
        return bm.solve(model)


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (lambda s, a, e: ((s.x + 99 * is_rare(s, a, e.die), s.y), 0), "lead to x 136"),
        (lambda s, a, e: (s, np.where(is_rare(s, a, e.die), np.nan, 1)), "reward that is NaN"),
        (lambda s, a, e: (s, np.where(is_rare(s, a, e.die), -np.inf, 1)), "that is infinite"),
        (lambda s, a, e: (s, 1e200 * is_rare(s, a, e.die)), "the limit is 1e"),
    ],
)
def test_one_faulty_outcome_is_named_by_its_state_action_and_event(step, fault):
    with pytest.raises(bm.ModelError, match=rf"\(x 37, y 11\), action 2 and event .*3.*{fault}"):
        solve(step, gamma=0.9)


@pytest.mark.parametrize(
    ("chance", "fault"),
    [
        (-0.5, "event 3 have the negative probability -0.5"),
        (np.nan, "event 3 have a probability that is NaN"),
        (0.7, "sum to 1.2, not 1"),
    ],
)
def test_one_faulty_probability_is_named(chance, fault):
    def probability(state, action, event):
        return np.where(is_rare(state, action, event), chance, 0.5)

    with pytest.raises(bm.ModelError, match=rf"\(x 37, y 11\),? action 2 .*{fault}"):
        solve(lambda s, a, e: (s, 1), [1, 3], probability=probability, gamma=0.9)


def test_a_fault_names_its_stage():
    def step(state, action, event, stage):
        return (state.x + 99 * (stage == 1) * is_rare(state, action, event.die), state.y), 0

    with pytest.raises(bm.ModelError, match=r"\(x 37, y 11\) at stage 1"):
        solve(step, horizon=3, by_stage=True)


def test_what_cannot_happen_is_no_fault():
    def step(state, action, event):
        is_impossible = (event == 3) | (action == 2) | (state.x == 0)
        ends = action == 1
        return (state.x + 99 * (is_impossible | ends), state.y), 1 / ~is_impossible, ends

    def probability(state, action, event):
        return np.where(action == 2, np.nan, event == 1)

    with np.errstate(divide="ignore"):
        best = solve(
            step,
            [1, 3],
            probability=probability,
            allowed=lambda state, action: action < 2,
            terminal=lambda state: state.x == 0,
            gamma=0.5,
        )
    assert pytest.approx([0] * 20 + [2] * 980, abs=1e-6) == best.V


def test_a_state_without_actions_is_refused():
    with pytest.raises(bm.ModelError, match=r"\(37,11\) has no allowed action"):
        solve(lambda s, a, e: (s, 1), allowed=lambda s, a: ~is_rare(s, 2, 3), gamma=0.9)
