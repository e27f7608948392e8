"""Endings are told by their state, in simulations and explanations alike."""

import re

import numpy as np
import pytest

import bellmap as bm
from bellmap.views.presenters.base import present


def described(mdp):
    return [present(bm.explain(mdp)), present(bm.simulate(mdp, bm.solve(mdp), 20_000))]


def test_endings_with_the_same_last_reward_are_told_apart():
    rows = [
        ("ill", "treat", "dead", 0.2, 0, True),
        ("ill", "treat", "ill", 0.5, 0, True),
        ("ill", "treat", "cured", 0.3, 1, True),
    ]
    for presenter in described(bm.from_table(rows, start="ill", gamma=1)):
        assert "in dead (20%)" in presenter.verdict()
        expected = {"ill": 0.5, "cured": 0.3, "dead": 0.2}
        assert presenter.document()["endings"] == pytest.approx(expected, abs=0.015)


def test_the_horizon_is_said_to_run_out_and_where():
    def outcomes(state, action, stage):
        return [(0.5, "dead", 0), (0.5, "old" if stage else "young", 1)]

    mdp = bm.from_function("young", ["live"], outcomes, terminal=["dead"], horizon=2, by_stage=True)
    for presenter in described(mdp):
        assert re.search(r"when the horizon runs out \(2[456]%\)", presenter.verdict())
        assert presenter.result.unfinished_states == pytest.approx({"old": 0.25}, abs=0.01)
        assert presenter.result.endings == pytest.approx({"dead": 0.75}, abs=0.01)


def test_many_last_states_are_pooled_and_blackjack_is_told_by_its_rewards():
    for presenter in described(bm.load("Blackjack-v1", gamma=1)):
        assert "with a reward of 1 (43%)" in presenter.verdict()
        tables = {table.title: table for table in presenter.tables()}
        names = tables["How an episode ends"].cells["ending"]
        assert (len(names), names[-1].endswith("other states")) == (7, True)


def test_death_at_any_age_is_told_from_survival_by_the_state():
    def step(state, action, dies):
        next_state = state._replace(age=np.minimum(state.age + 1, 29), dead=dies)
        return next_state, 1 - dies, (dies == 1) | (state.age == 29)

    mdp = bm.from_variables(
        {"age": range(30), "dead": [0, 1]},
        ["wait"],
        {0: 0.95, 1: 0.05},
        step,
        start=(0, 0),
        gamma=1,
    )
    # The chance of surviving is 0.95^30, or 21.5%.
    for presenter in described(mdp):
        assert re.search(r"dead = 1 \(7[89]%\) or with dead = 0 \(2[12]%\)", presenter.verdict())
        assert presenter.result.last_rewards == {}
        assert "How it ends, by dead" in [table.title for table in presenter.tables()]
