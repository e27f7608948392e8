"""Episodes in an unlisted model follow its outcomes, and their mean is the policy's value."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.sources.factored import drawing
from tests.support.factored import OBJECTIVES, shop, twins, unlisted


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(5))
def test_the_mean_is_the_exact_value(objective, seed):
    large, listed = twins(seed, objective)
    exact = bm.evaluate(listed, "uniform" if seed % 2 else bm.solve(listed))
    limit = 100 if objective == "average" else None
    played = bm.simulate(large, exact, 400, seed=seed, episode_limit=limit, trajectories=2)
    if objective != "average":
        error = played.returns.std() / 20
        assert played.returns.mean() == pytest.approx(exact.start_value, abs=4 * error + 1e-6)
        parts = [
            weight * played.named_samples[name].returns for name, weight in large.rewards.items()
        ]
        assert sum(parts) == pytest.approx(played.returns)
    low, high = played.interval
    assert high - low < 1 + abs(exact.start_value)
    assert abs(played.mean - exact.start_value) <= high - low + 1e-6
    assert played.log.reward.sum() == pytest.approx(played.undiscounted_returns.sum())
    for stage, move in enumerate(played.trajectories[1][:4]):
        possible = listed.outcomes(move.state, move.action, stage)
        assert (move.next_state, move.terminated) in [(each[1], each[3]) for each in possible]


def test_a_step_that_takes_its_events_only_as_a_row():
    def step(state, order, demand):
        return (np.maximum(state.stock - demand[0], 0), order), 1.0 * demand[0] + 0 * order

    played = bm.simulate(unlisted(**shop(step=step, reward=None)), "uniform", episode_limit=1)
    shares = np.bincount(played.returns.astype(int)) / 1000
    assert shares == pytest.approx([0.2, 0.3, 0.3, 0, 0.2], abs=0.06)


def test_the_interval_holds_a_reward_that_is_too_rare_to_show():
    def step(state, _, event):
        return state, -1e9 * event

    model = unlisted(**shop(step=step, reward=None, events={0: 1 - 1e-9, 1: 1e-9}, horizon=3))
    played = bm.simulate(model, "uniform", 50)
    assert played.mean == 0
    assert played.interval[0] <= -3 + 1e-6


def test_chances_from_a_function_are_drawn_alike_whether_or_not_they_are_remembered(monkeypatch):
    def chance(state, _, demand):
        return np.where(demand == state.due, 0.7, np.where(demand == 4, 0.3, 0))

    arguments = shop(events=range(6), probability=chance, horizon=6, start=(6, 1))
    exact = bm.evaluate(bm.from_variables(**arguments), "uniform")
    played = bm.simulate(unlisted(**arguments), "uniform", 4000)
    assert played.mean == pytest.approx(exact.start_value, abs=4 * played.returns.std() / 63)
    monkeypatch.setattr(drawing, "_MAX_REMEMBERED_PAIRS", 5)
    again = bm.simulate(unlisted(**arguments), "uniform", 4000)
    assert np.array_equal(again.returns, played.returns)
