"""Labels stay text in a spreadsheet, and a lack of temporary room is survived or reported."""

import csv
import shutil

import openpyxl
import pytest

import bellmap as bm
from bellmap.storage import export
from tests.support.files import files_limited_to
from tests.support.models import RISKY_LABELS, risky_model


def test_labels_stay_text_in_a_spreadsheet(folder):
    for path in ("out.xlsx", "out.csv"):
        bm.save(bm.solve(risky_model()), path)
    states = openpyxl.load_workbook("out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in states] == [
        (label, "s") for label in RISKY_LABELS
    ]
    with (folder / "out.csv").open(newline="") as file:
        assert not [
            cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=@+-"))
        ]


@pytest.mark.parametrize("trouble", ["missing", "full"])
def test_a_workbook_needs_no_temporary_files(folder, monkeypatch, capfd, trouble):
    def cells_of(path):
        sheets = openpyxl.load_workbook(path)
        return [(cell.value, cell.quotePrefix) for sheet in sheets for row in sheet for cell in row]

    rows = [("=1+1", "<go> & é", " b", 1, 0.1), (" b", "stay", "=1+1", 1, 2)]
    model = bm.from_table(rows, gamma=0.5)
    bm.save(model, "usual.xlsx")
    monkeypatch.setenv("TMPDIR", str(folder / "missing"))
    if trouble == "full":
        usage = shutil.disk_usage(folder)._replace(free=0)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    bm.save(model, "out.xlsx")
    assert cells_of("out.xlsx") == cells_of("usual.xlsx")
    assert capfd.readouterr().err == ""


def test_temporary_room_that_runs_out_during_a_write(folder, linux, monkeypatch):
    best = bm.solve(bm.lineworld(1500, gamma=0.9))
    monkeypatch.setattr(export, "_has_temporary_room", lambda size: True)
    message = r"cannot write out\.xlsx: File too large in the folder for temporary files"
    with pytest.raises(bm.BellmapError, match=message), files_limited_to(20_000):
        bm.save(best, "out.xlsx")
    assert list(folder.iterdir()) == []
