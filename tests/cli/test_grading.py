"""The command `grade` prints, exports and writes pages, and never replaces a submission."""

import json

import pandas as pd
import pytest

GRADE = "grade world.txt class --gamma 0.9"


@pytest.fixture
def submissions(folder):
    (folder / "world.txt").write_text("S.G\n")
    (folder / "class" / "a").mkdir(parents=True)
    (folder / "class" / "a" / "b.csv").write_text("R,R,G")
    (folder / "class" / "a_b.csv").write_text("L,R,G")
    (folder / "class" / "a_b.csv.html").write_text("my essay")
    return folder / "class"


def test_the_terminal_json_and_the_workbook_agree(run_cli, submissions):
    status, out, _ = run_cli(f"{GRADE} -o marks.xlsx")
    assert status == 0
    assert "Graded 2 of 3 files, of which 1 is optimal" in out
    assert "it is a document" in out
    marks = pd.read_excel("marks.xlsx")
    assert list(marks)[:5] == ["file", "loss", "value_error", "cause", "feedback"]
    rows = json.loads(run_cli(f"{GRADE} --json")[1])["rows"]
    assert [row["loss"] for row in rows] == [0, pytest.approx(0.9), None]
    assert [row["feedback"] for row in rows] == list(marks["feedback"])


def test_pages_among_the_submissions_collide_with_nothing_however_often(run_cli, submissions):
    line = f"{GRADE} --pages class -o class/marks.csv -o class/marks.html --json"
    first = json.loads(run_cli(line)[1])["rows"]
    assert json.loads(run_cli(line)[1])["rows"] == first
    assert len({row["page"] for row in first}) == 3
    for row in first:
        assert row["feedback"][:20] in (submissions / row["page"]).read_text("utf-8")
    assert (submissions / "a_b.csv.html").read_text() == "my essay"


def test_the_marks_never_replace_a_submission(run_cli, submissions):
    status, _, error = run_cli(f"{GRADE} -o class/a_b.csv")
    assert status == 2
    assert "it is the input" in error
    assert (submissions / "a_b.csv").read_text() == "L,R,G"
