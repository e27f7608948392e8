"""An audit lists the mistakes that cost most, with what was played and when."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.views.presenters.audit_mistakes import mistakes_tables
from tests.support.results import printed


@pytest.mark.parametrize("objective", [{"gamma": 0.9}, {"horizon": 10}])
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.npz"])
def test_a_random_policy_is_shown_and_exported_with_its_shares(folder, objective, name):
    mdp = bm.from_table([("s", "good", "s", 1, 1), ("s", "bad", "s", 1, 0)], **objective)
    grade = bm.audit(mdp, policy={"s": {"good": 0.7, "bad": 0.3}})
    assert "good 70%, bad 30% good 0.3" in printed(grade)
    assert ("as good" in printed(grade), grade.played.best_actions("s")) == (False, ["good"])
    bm.save(grade, name)
    assert bm.audit(mdp, policy=folder / name).loss == pytest.approx(3)


def test_a_staged_policy_is_blamed_at_its_stage(folder):
    shop = bm.load("inventory")
    frame = bm.solve(shop).to_frame()
    frame.loc[(frame.stage == 2) & (frame.state == 1), "action"] = 2
    grade = bm.audit(shop, policy=frame)
    # At the last stage, ordering 2 beside 1 in stock earns -3 and ordering none earns 5.
    assert "part of the loss units in stock 1 2 order 2 order 0 8 3" in printed(grade)
    assert grade.to_frame().query("wrong")[["stage", "state", "regret"]].values.tolist() == [
        [2, 1, 8]
    ]
    bm.save(grade, "out.csv")
    assert bm.audit(shop, policy=folder / "out.csv").loss == grade.loss > 0
    with pytest.raises(bm.BellmapError, match="needs that horizon"):
        bm.evaluate(shop.replace(horizon=None, gamma=0.9), bm.solve(shop))


def test_states_that_never_occur_do_not_lead_the_changes(capsys):
    rows = [("home", "fair", "home", 1, 1), ("home", "good", "home", 1, 2)]
    rows += [("home", "leave", far, 0.05, -1e6) for far in range(20)]
    rows += [
        (far, action, "home", 1, pay)
        for far in range(20)
        for action, pay in (("fair", 0), ("good", 99))
    ]
    bm.show(bm.audit(bm.from_table(rows, start="home", gamma=0.9), policy=lambda state: "fair"))
    assert capsys.readouterr().out.split("part of the loss")[1].split()[:5] == [
        "home",
        "fair",
        "good",
        "1",
        "10",
    ]


def test_a_policy_that_circles_is_said_to_and_its_listed_parts_add_up():
    # The first step is optimal, the second comes back, and the last row stands still.
    field = bm.gridworld("S.G\n...", gamma=1)
    grade = bm.audit(field, policy="RLG/DDU")
    (table,) = mistakes_tables(grade)
    assert sum(map(float, table.cells["part of the loss"])) == grade.loss == 1
    assert set(table.cells["loss each time"]) == {"circles"}
    assert "it circles: in 3 states" in bm.verdict(grade).lower()
    assert "worse" not in bm.verdict(grade)


@pytest.mark.parametrize("seed", range(10))
def test_at_gamma_one_only_wrong_states_have_parts_of_the_loss(seed):
    field = bm.gridworld("S...\n.H..\n...G", gamma=1, hole_reward=-1)
    moves = np.random.default_rng(seed).choice(["up", "down", "left", "right"], (3, 4))
    grade = bm.audit(field, policy=lambda cell: str(moves[cell]))
    assert grade.loss_by_state[grade.wrong].sum() == pytest.approx(grade.loss)
    assert not grade.played.V[grade.circling].any()
