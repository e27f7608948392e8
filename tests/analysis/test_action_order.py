"""A table whose columns are in another program's order is refused, and a poor one is graded."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.models import LAKE

DRAWN = bm.gridworld("SFFF\nFHFH\nFFFH\nHFFG", slip=2 / 3)


@pytest.mark.parametrize(("made_on", "graded_on"), [(LAKE, DRAWN), (DRAWN, LAKE)])
def test_a_table_in_another_usual_order_is_refused(made_on, graded_on):
    q = bm.solve(made_on).Q
    order = "left,down,right,up" if made_on is LAKE else "up,down,left,right"
    chosen = q.argmax(axis=1)
    for given in (
        {"q": q},
        {"q": pd.DataFrame(q)},
        {"policy": chosen},
        {"policy": np.eye(4)[chosen]},
    ):
        with pytest.raises(bm.BellmapError, match=f"--actions {order} or"):
            bm.audit(graded_on, **given)
        assert bm.audit(graded_on, actions=order, **given).loss == 0
    assert (
        bm.audit(graded_on, q=q, actions=[graded_on.space.action_name(a) for a in range(4)]).loss
        > 0.4
    )


def test_the_command_line_says_and_takes_the_order(run_cli, folder):
    (folder / "lake.txt").write_text("SFFF\nFHFH\nFFFH\nHFFG")
    pd.DataFrame(bm.solve(LAKE).Q).to_csv("gym.csv")
    np.save("own.npy", bm.solve(DRAWN).Q)
    line = "audit lake.txt --slip 2/3 --q"
    assert "in the order up, down, left, right" in run_cli(f"{line} own.npy")[1]
    assert run_cli(f"{line} gym.csv")[0] == 2
    assert "which is the optimum" in run_cli(f"{line} gym.csv --actions left,down,right,up")[1]
    assert "must list each of" in run_cli(f"{line} gym.csv --actions left,down")[2]
    assert bm.read_q(DRAWN, "gym.csv", actions="LDRU".replace("", ",")[1:-1]) == pytest.approx(
        bm.solve(DRAWN).Q, abs=1e-9
    )


def test_tables_that_are_merely_poor_are_graded():
    random = np.random.default_rng(0)
    tables = [np.zeros((16, 4)), -bm.solve(DRAWN).Q, *random.random((30, 16, 4))]
    assert all(bm.audit(DRAWN, q=q).loss > 0 for q in tables)


def test_a_tie_goes_to_the_first_column_as_it_was_kept():
    grade = bm.audit(DRAWN, q=np.zeros((16, 4)), actions="right,up,left,down")
    named = bm.audit(DRAWN, q=pd.DataFrame(0, range(16), ["right", "up", "left", "down"]))
    assert grade.played.action((0, 0)) == named.played.action((0, 0)) == "right"
