"""One machine gives the same model as matrices, and with a column for each next state."""

import pandas as pd
import pytest

import bellmap as bm
from tests.support.files import written_rows
from tests.support.layouts import BY_PAIR, NEW, REPAIR, RUN, WIDE, check_machine
from tests.support.tables import WEAR_VALUES, refusal, wear_values
from tests.support.workbooks import workbook


@pytest.mark.parametrize(
    "titles",
    [("run", "repair", "rewards"), ("P_run", "P(repair)", "R"), ("run matrix", "repair", "Payoff")],
)
def test_a_matrix_for_each_action(folder, titles):
    check_machine(workbook("m.xlsx", **dict(zip(titles, (RUN, REPAIR, BY_PAIR), strict=True))))


def test_matrices_with_titles_margins_sums_and_matrices_of_rewards(folder):
    run = [
        ("Running",),
        (),
        *((None, *row, total) for row, total in zip(RUN, ("Sum", 1, 1), strict=True)),
    ]
    paid = [("", "new", "worn", "broken"), ("new", 100, 100), ("worn", None, 50, 50)]
    fixing = [("", "new"), ("worn", -40), ("broken", -200)]
    check_machine(workbook("m.xlsx", run=run, repair=REPAIR, R_run=paid, R_repair=fixing))


def test_faults_in_matrices_name_the_sheet_and_the_cell(folder):
    def message(**sheets):
        return refusal(
            workbook("m.xlsx", **{"run": RUN, "repair": REPAIR, "rewards": BY_PAIR} | sheets)
        )

    assert "m.xlsx: sheet run, cell C3: the probability 'most'" in message(
        run=[*RUN[:2], ("new", 0.3, "most")]
    )
    assert "sheet repair, row 2: probabilities of state broken" in message(
        repair=[REPAIR[0], ("broken", 0.5), ("worn", 1)]
    )
    assert "'brkoen' holds numbers" in message(run=[("", "worn", "new", "brkoen"), *RUN[1:]])
    assert "--ignore extra" in message(extra=[("", "x"), ("new", 5)])
    assert "transpose" in message(run=[("to \\ from", *RUN[0][1:]), *RUN[1:]])
    check_machine(
        workbook("m.xlsx", run=RUN, repair=REPAIR, rewards=BY_PAIR, extra=[("new", 5)]),
        ignore="extra",
    )


@pytest.mark.parametrize("form", ["{}", "to {}", "P({})"])
def test_a_column_for_each_next_state(folder, form):
    head = "state", "action", "reward", *map(form.format, ("worn", "new", "broken"))
    check_machine(written_rows("wide.csv", [head, *WIDE]))
    assert bm.solve(bm.from_table(pd.DataFrame(WIDE, columns=head), gamma=0.95)).value(
        "new"
    ) == pytest.approx(NEW)


def test_states_called_like_columns(folder):
    rows = [
        ("state", "action", "A", "C", "R", "cost"),
        ("A", "x", 0, 1, 0, 1),
        ("C", "x", 0, 0, 1, 2),
        ("R", "x", 0, 0, 1, 0),
    ]
    assert bm.solve(bm.load(written_rows("w.csv", rows), gamma=0.5)).value("A") == pytest.approx(2)


def test_a_repeated_header_does_not_make_a_list_a_matrix(folder):
    head = "state", "action", "next_state"
    written_rows("m.csv", [head, ("new", "run", "worn"), head, ("worn", "run", "new")])
    with pytest.raises(bm.ModelError, match="csv: the column probability is missing"):
        bm.from_table("m.csv", gamma=0.9)


def test_the_state_column_of_a_matrix_comes_last(folder):
    rows = "run,.7,.3,,100,new\nrun,,.6,.4,50,worn\nrepair,1,,,-40,worn\nreplace,1,,,-200,broken\n"
    assert wear_values(f"action,new,worn,broken,reward,state\n{rows}") == WEAR_VALUES
