"""Logs whose histories stop before they show where the system goes."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.logs import HABIT, holds, plant, plant_log, steps

CUT = {"last_step": "continues"}


@pytest.mark.parametrize("worn_out_cost", [600, 6000])
@pytest.mark.parametrize("months", [6, 10, 14])
def test_short_histories_are_covered_or_refused(months, worn_out_cost):
    mdp = plant(worn_out_cost)
    today = bm.evaluate(mdp, lambda grade: HABIT).start_value
    misses = 0
    for seed in range(10):
        try:
            advice = bm.improve(plant_log(mdp, 300, months, seed), gamma=0.95)
        except bm.ModelError as refusal:
            assert "too short" in str(refusal)  # noqa: PT017
            continue
        misses += not holds(advice.current, today)
        if advice.changes:
            assert bm.evaluate(mdp, advice).start_value < today
    assert misses <= 1


def test_each_hint_of_the_refusal_works():
    mdp = plant()
    short = plant_log(mdp, 300, 6)
    with pytest.raises(bm.ModelError, match=r"longer histories.*begin in such states.*lower gamma"):
        bm.improve(short, gamma=0.95)

    older = plant_log(mdp.replace(start=dict.fromkeys(range(4, 10), 1 / 6)), 300, 6, seed=1)
    both = pd.concat([short, older.assign(episode=older.episode + 300)])
    for log, gamma in (plant_log(mdp, 300, 40), 0.95), (both, 0.95), (short, 0.6):
        truth = bm.evaluate(mdp.replace(gamma=gamma), lambda grade: HABIT).start_value
        current = bm.improve(log, gamma=gamma, start=0).current
        assert current.estimate == pytest.approx(truth, rel=0.1)


def test_a_frontier_is_noticed_though_every_state_was_acted_in():
    logs = (plant_log(plant(), 300, 6, seed) for seed in range(50))
    closed = next(log for log in logs if set(log.next_state) <= set(log.state))
    with pytest.raises(bm.ModelError, match="too short"):
        bm.improve(closed, gamma=0.95)


@pytest.mark.parametrize("later_reward", [-10, 25])
def test_a_small_unseen_share_may_pay_outside_the_logged_range(later_reward):
    rows = [(unit, age, "run", 10, age + 1) for unit in range(50) for age in range(15)]
    log = pd.DataFrame(rows, columns=["unit", "state", "action", "reward", "next_state"])
    advice = bm.improve(log, gamma=0.8, **CUT)
    unseen = 0.8**15
    assert holds(advice.current, 5 * (10 * (1 - unseen) + later_reward * unseen))
    # Three times the value of the unseen share, and a little for the logged steps.
    assert 3 < (advice.current.high - 50) / (50 * unseen) < 4
    assert "about 4% of its future" in advice.remarks[-1]


def test_a_policy_that_goes_past_the_frontier_is_neither_advised_nor_valued():
    """Pushing pays more at once, but three pushes in a row lead to a state with no decision."""
    rows = []
    for strain in range(3):
        rows += [(strain, "rest", 1, 0, 10_000 // 10**strain)]
        rows += [(strain, "push", 3, strain + 1, 1000 // 10**strain)]
    log = pd.DataFrame(rows, columns=["state", "action", "reward", "next_state", "count"])
    options = {"gamma": 0.9, "start": 0} | CUT
    advice = bm.improve(log, **options)
    assert any(advice.action(strain) == "rest" for strain in range(3))
    with pytest.raises(bm.ModelError, match="what the policy comes to"):
        bm.improve(log, policy=dict.fromkeys(range(3), "push"), **options)


@pytest.mark.parametrize(("machines", "months"), [(1, 2000), (40, 30), (1000, 12)])
def test_an_ordinary_log_is_not_widened(machines, months):
    advice = bm.improve(steps(machines, months), gamma=0.95)
    assert not any("wider" in remark for remark in advice.remarks)
    assert advice.gain.low > 0


def test_rare_states_in_a_long_log_are_no_frontier():
    random = np.random.default_rng(0)
    visited = np.minimum(random.zipf(1.5, (200, 101)), 5000)
    log = pd.DataFrame({"state": visited[:, :-1].ravel(), "next_state": visited[:, 1:].ravel()})
    log = log.assign(unit=log.index // 100, action="go", reward=random.normal(1, 1, len(log)))
    assert set(log.next_state) - set(log.state)
    current = bm.improve(log, gamma=0.9, **CUT).current
    assert holds(current, 10)
    assert current.high - current.low < 0.5


@pytest.mark.parametrize("seed", range(8))
def test_every_verdict_on_a_model_from_short_histories_says_that_it_guesses(folder, seed):
    mdp = bm.from_log(plant_log(plant(), 300, 6, seed), gamma=0.95)
    bm.save(mdp, "model.csv")
    bm.save(bm.solve(mdp), "best.npz")
    models = mdp.replace(gamma=0.9), bm.load("model.csv")
    for result in (*map(bm.solve, models), bm.open_result("best.npz")):
        assert "is a guess" in bm.verdict(result)


def test_a_model_from_long_histories_does_not():
    mdp = bm.from_log(plant_log(plant(), 300, 40), gamma=0.95)
    assert "guess" not in bm.verdict(bm.solve(mdp))
