"""`bellmap apply` reads a list as people save it, and writes every cell back as it was."""

import datetime

import openpyxl
import pytest

import bellmap as bm
from bellmap.cli.main import main


@pytest.fixture(autouse=True)
def plan(folder):
    (folder / "model.csv").write_text(
        "state,action,next_state,probability,reward\n1,use,2,1,5\n2,repair,1,1,-2\n"
    )
    bm.save(bm.solve(bm.load("model.csv", gamma=0.9)), "plan.npz")


def applied(folder, text, *options):
    (folder / "today.csv").write_text(text, "utf-8")
    assert main(["apply", "plan.npz", "today.csv", "-o", "out.csv", *options]) == 0
    return (folder / "out.csv").read_text("utf-8-sig")


def test_text_stays_text_and_unknown_states_are_counted(folder, capsys):
    text = "id,grade,price,note\n007,2,1.50,=1+1\n# 8,9,NA,\nPump 9,,,\n"
    assert applied(folder, text).splitlines() == [
        "id,grade,price,note,action,reason",
        "007,2,1.50,'=1+1,repair,",
        "# 8,9,NA,,,its grade is unknown to the model",
        "Pump 9,,,,,its grade is missing",
    ]
    summary = capsys.readouterr().out
    assert "1 of 3 rows have an action, matched by grade." in summary
    assert "1  no action, since its grade is unknown to the model" in summary


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffid,state\r\nA,2\r\nB,1\r\n",
        "Pumps, as of today\n\nid\tstate\nA\t2\n\t\nB\t1\n",
        "State\n,\nid,state,\nA,2,\n\nB,1,\n",
        '"id", "state"\n"A", "2"\n"B", "1"',
    ],
)
def test_files_as_people_save_them(folder, text):
    assert applied(folder, text) == "id,state,action\nA,2,repair\nB,1,use\n"


def test_semicolons_and_decimal_commas_are_kept(folder):
    assert applied(folder, "state;margin\n1;-1,5\n") == "state;margin;action\n1;-1,5;use\n"


def test_a_row_with_too_many_cells_is_refused(folder, capsys):
    (folder / "today.csv").write_text("name,state\nA,1\nB,1,2\n")
    assert main(["apply", "plan.npz", "today.csv"]) != 0
    assert "needs quotes" in capsys.readouterr().err


def test_a_workbook_keeps_its_dates_numbers_and_text(folder):
    book = openpyxl.Workbook()
    book.active.append(["Pumps"])
    rows = [
        ["id", "state", "seen", "note", "note"],
        ["007", 2, datetime.datetime(2020, 1, 2), "=1+1", 1.5],
        ["# 8", 1, None, "12", True],
    ]
    for row in rows:
        book.active.append(row)
    book.active["D3"].data_type = "s"
    book.create_sheet("notes").append(["nothing here"])
    book.save("today.xlsx")
    assert main(["apply", "plan.npz", "today.xlsx", "-o", "out.xlsx"]) == 0
    sheet = openpyxl.load_workbook("out.xlsx").active
    written = [list(row) for row in sheet.iter_rows(min_row=2, values_only=True)]
    assert written == [[*rows[1], "repair"], [*rows[2], "use"]]
    assert (sheet["D2"].data_type, sheet["C2"].number_format) == ("s", "yyyy-mm-dd")


def test_only_plain_numbers_of_a_text_file_become_numbers(folder):
    (folder / "today.csv").write_text("id,state,hours\n007,2,1.5\n8,1,\n")
    decided = bm.apply("plan.npz", "today.csv")
    assert decided.fillna(0).to_numpy().tolist() == [["007", 2, 1.5, "repair"], ["8", 1, 0, "use"]]


@pytest.mark.parametrize(
    ("last_cell", "expected"),
    [("1e-05", 1e-5), ("0.30000000000000004", 0.1 + 0.2), ("1e5", "1e5"), ('"1\n2"', "1\n2")],
)
def test_a_late_cell_decides_whether_its_column_is_of_numbers(folder, last_cell, expected):
    (folder / "today.csv").write_text("state,x\n1,\n" + "1,3\n" * 200 + f"2,{last_cell}\n")
    decided = bm.apply("plan.npz", "today.csv")
    assert decided["x"].iloc[-1] == expected


def test_the_input_is_never_written_over(folder, capsys):
    (folder / "today.csv").write_text("state\n1\n")
    assert main(["apply", "plan.npz", "today.csv", "-o", "today.csv"]) != 0
    assert "it is the input" in capsys.readouterr().err
    assert (folder / "today.csv").read_text() == "state\n1\n"
