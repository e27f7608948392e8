"""A Python file that the user names is run for its model."""

import json

import pytest

import bellmap as bm
from bellmap.cli.main import main
from tests.support.models import FOREST_VALUES


def test_a_program_is_run_for_its_model(folder, capsys):
    (folder / "helper_of_mine.py").write_text("NAME = 'forest'")
    program = "import bellmap as bm\nfrom helper_of_mine import *\nprint(woods := bm.load(NAME))\n"
    (folder / "model.py").write_text(
        program + "if __name__ == '__main__':\n    raise SystemExit(3)\n"
    )
    assert main(["solve", "model.py", "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["values"].values()) == FOREST_VALUES
    (folder / "model.py").write_text(
        program + "other = woods.replace(gamma=0)\ndef make():\n    return other\n"
    )
    with pytest.raises(bm.BellmapError, match="woods, other"):
        bm.load("model.py")
    assert (bm.load("model.py:make").gamma, bm.load("model.py:woods", gamma=0.5).gamma) == (0, 0.5)
    (folder / "model.py").write_text("x = 1\n1 / 0")
    with pytest.raises(bm.BellmapError, match=r"ZeroDivisionError.*model.py, line 2"):
        bm.load("model.py")
