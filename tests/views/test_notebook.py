"""What a real Jupyter kernel shows under a cell."""

import importlib.util

import pytest

CELLS = {
    "model": "import bellmap as bm\nroom = bm.gridworld('S.G', gamma=0.9)\nroom",
    "result": "best = bm.solve(room)\nbest",
    "plot as the last value": "bm.plot(best)",
    "plot before another line": "bm.plot(best)\nbm.plot(best, kind='q')\npass",
    "report": "bm.report(best)",
    "show": "bm.show(best)",
    "agent": "bm.QLearningAgent([-1, 1])",
}


@pytest.fixture(scope="module")
def outputs(needs, tmp_path_factory):
    """Run the cells in one kernel, and return the outputs of each."""
    for module in ("nbclient", "ipykernel"):
        needs(importlib.util.find_spec(module), module)
    import nbclient
    from nbformat.v4 import new_code_cell, new_notebook

    notebook = new_notebook(cells=[new_code_cell(code) for code in CELLS.values()])
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND", raising=False)
        patch.setenv("IPYTHONDIR", str(tmp_path_factory.mktemp("ipython")))
        nbclient.execute(notebook)
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def shown(outputs, kind):
    return [output.data[kind] for output in outputs if kind in output.get("data", {})]


def test_each_cell_shows_its_result_once(outputs):
    # One test holds all the checks, so that only one worker starts a kernel.
    for name in ("model", "result"):
        [html] = shown(outputs[name], "text/html")
        assert 'src="data:image/png' in html
    assert len(shown(outputs["plot as the last value"], "image/png")) == 1
    assert len(shown(outputs["plot before another line"], "image/png")) == 2
    [report] = shown(outputs["report"], "text/html")
    assert "<iframe" in report
    assert "0.9" in "".join(output.text for output in outputs["show"])
    assert "states seen: 0" in shown(outputs["agent"], "text/plain")[0]
