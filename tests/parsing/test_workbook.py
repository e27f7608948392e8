"""A workbook is read as it looks, or is refused."""

import zipfile

import openpyxl
import pytest

import bellmap as bm
from tests.support.layouts import WIDE, check_machine
from tests.support.models import HEADER
from tests.support.tables import PLAN_TEXT
from tests.support.workbooks import workbook


def workbook_with_flag(path, flag, cached=None):
    book = openpyxl.Workbook()
    for row in [*HEADER.split(","), "terminated"], ["a", "go", "a", 1, 10, flag]:
        book.active.append(row)
    book.save(path)
    if cached:
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in parts.items():
                data = data.replace(b"<v></v>", b"<v/>").replace(b"<v />", b"<v/>")
                data = data.replace(b'r="F2"', b'r="F2" t="%s"' % cached[0])
                archive.writestr(name, data.replace(b"<v/>", b"<v>%s</v>" % cached[1]))
    return path


def test_a_formula_counts_only_if_it_was_calculated(folder):
    for cached in (None, (b"n", b"0")):
        with pytest.raises(bm.BellmapError, match=r"cell F2 .* formula"):
            bm.load(workbook_with_flag("t.xlsx", '=C2="a"', cached), gamma=0.9)
    for cached, value in ((b"b", b"1"), 10), ((b"str", b""), 100):
        mdp = bm.load(workbook_with_flag("t.xlsx", '=C2="a"', cached), gamma=0.9)
        assert bm.solve(mdp).start_value == pytest.approx(value)
    assert (
        bm.load(workbook_with_flag("t.xlsx", "=1"), gamma=0.9, ignore=["terminated"]).n_states == 1
    )


def test_merged_cells_read_as_they_look(folder):
    top = [
        ("A machine",),
        ("state", "action", "reward", "next state"),
        (None, None, None, "worn", "new", "broken"),
    ]
    rows = [*top, *WIDE[:2], (None, *WIDE[2][1:]), WIDE[3], ("Source: the works",)]
    check_machine(
        workbook(
            "m.xlsx", ["A1:F1", "A2:A3", "B2:B3", "C2:C3", "D2:F2", "A5:A6", "A8:F8"], plan=rows
        )
    )


def test_a_damaged_workbook(folder):
    (folder / "plan.xlsx").write_text(PLAN_TEXT)
    with pytest.raises(bm.BellmapError, match="not an Excel workbook"):
        bm.load("plan.xlsx", gamma=0.9)
