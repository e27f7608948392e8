"""Endings are told by their state, in simulations and explanations alike."""

import re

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
