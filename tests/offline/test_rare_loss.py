"""The loss that a verdict names, judged in a model that really has it."""

import json

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.logs import steps
from tests.support.results import printed

USUAL = {"ready": {"check": 0.9, "skip": 0.1}, "busy": {"wait": 1}}


def workshop(chance=0.0, loss=0.0):
    """Skipping a check earns 10 more, but with some chance it loses."""
    rows = [("ready", "check", "busy", 0.5, earned) for earned in (95, 105)]
    for earned in 105, 115:
        rows.append(("ready", "skip", "busy", (1 - chance) / 2, earned))
        rows.append(("ready", "skip", "busy", chance / 2, earned - loss))
    rows += [("busy", "wait", "ready", 0.5, 0), ("busy", "wait", "busy", 0.5, 0)]
    return bm.from_table([row for row in rows if row[3] > 0], gamma=0.95, start="ready")


def logged(mdp, seed=0):
    return bm.simulate(mdp, USUAL, 100, episode_limit=40, seed=seed).to_frame()


def true_gain(mdp, advice):
    return bm.evaluate(mdp, advice).start_value - bm.evaluate(mdp, USUAL).start_value


@pytest.mark.parametrize(
    "policy", [None, {"ready": "skip"}, {"ready": {"check": 0.5, "skip": 0.5}}]
)
def test_the_named_loss_cancels_the_gain(policy):
    log = logged(workshop())
    advice = bm.improve(log, gamma=0.95, policy=policy)
    loss = advice.rare_loss
    assert (loss.state, loss.action) == ("ready", "skip")
    assert loss.tries == (log.action == "skip").sum()
    assert (1 - loss.chance) ** loss.tries == pytest.approx(0.05)
    left = true_gain(workshop(loss.chance, loss.size), advice)
    assert abs(left) < 0.1 * true_gain(workshop(), advice)


def test_a_loss_that_the_log_missed_is_no_smaller_than_the_named_one():
    risky = workshop(chance=0.005, loss=8000)
    logs = (logged(risky, seed) for seed in range(20))
    advice = bm.improve(next(log for log in logs if log.reward.min() >= 0), gamma=0.95)
    assert true_gain(risky, advice) < 0 < advice.gain.low
    assert advice.rare_loss.size < 8000


def test_without_a_gain_there_is_nothing_to_cancel():
    for policy in {"ready": "check"}, {}:
        advice = bm.improve(logged(workshop()), gamma=0.95, policy=policy)
        assert advice.rare_loss is None
        assert "cancel" not in bm.verdict(advice)


def test_every_view_names_the_loss(run_cli, folder):
    steps().to_csv("log.csv", index=False)
    advice = bm.improve("log.csv", gamma=0.95)
    loss, verdict = advice.rare_loss, bm.verdict(advice)
    claim = f"it loses {float(f'{loss.size:.2g}'):,.0f} each time, it would cancel the saving"
    assert claim in verdict
    assert claim in bm.report(advice).html
    assert claim in printed(advice)

    document = json.loads(run_cli("improve log.csv --gamma 0.95 --json")[1])
    assert document["rare_loss"]["size"] == loss.size
    assert document["verdict"] == verdict
    for name in "advice.csv", "advice.xlsx", "advice.npz":
        bm.save(advice, name)
    row = pd.read_csv("advice.csv").dropna(subset="rare_loss").squeeze()
    assert (row.state, row.action) == (loss.state, loss.action)
    assert np.isclose(row.rare_loss, loss.size)
    assert verdict in pd.read_excel("advice.xlsx", "about", header=None)[1].tolist()
    assert bm.verdict(bm.open_result("advice.npz")) == verdict
