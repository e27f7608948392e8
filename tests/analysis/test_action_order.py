"""Actions in another program's order are noticed, and a table that is merely poor is graded."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.models import LAKE

DRAWN = bm.gridworld("SFFF\nFHFH\nFFFH\nHFFG", slip=2 / 3)


@pytest.mark.parametrize(("made_on", "graded_on"), [(LAKE, DRAWN), (DRAWN, LAKE)])
def test_in_another_usual_order_a_policy_is_refused_and_a_q_table_is_told(made_on, graded_on):
    q = bm.solve(made_on).Q
    order = "left,down,right,up" if made_on is LAKE else "up,down,left,right"
    chosen = q.argmax(axis=1)
    for table in (q, pd.DataFrame(q), q**3):
        grade = bm.audit(graded_on, q=table)
        assert (grade.cause, grade.loss > 0.4) == ("action-order", True)
        assert f"loses nothing. To grade it that way, give --actions {order} " in grade.diagnosis
        assert bm.audit(graded_on, q=table, actions=order).loss == 0
    for given in ({"policy": chosen}, {"policy": np.eye(4)[chosen]}):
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
    assert "seem to be in another order" in " ".join(run_cli(f"{line} gym.csv")[1].split())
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
