"""Printing a result and writing it to files, having checked them before the work began."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, check_writable
from bellmap.cli import arguments
from bellmap.cli.options import OutputOptions
from bellmap.model.mdp import MDP
from bellmap.results.comparison import Compared
from bellmap.results.solution import Audit, Run
from bellmap.storage import json as as_json
from bellmap.storage.archive import Saved

_PICTURES, _REPORTS = (".png", ".svg", ".pdf"), (".html", ".gif")
_DATA = ".npz", ".csv", ".tsv", ".xlsx"
_PLOTS = {
    "solve": ("auto", "values", "policy", "path", "q", "convergence"),
    "learn": ("auto", "values", "policy", "path", "q", "audit", "learning", "epsilon"),
    "audit": ("auto", "values", "policy", "path", "q", "audit"),
    "compare": ("auto", "learning"),
}


def check_outputs(
    out: OutputOptions, inputs: Iterable[PathLike | None], command: str | None = None
) -> None:
    arguments.dims(out.dims)
    kept = [each for each in inputs if each is not None]
    known = *_PICTURES, *_DATA, *_REPORTS[: 1 if command == "compare" else 2]
    for path in out.output:
        if path.suffix.lower() not in known:
            raise BellmapError(f"cannot write {path}: end the name in {', '.join(known)}")
        check_writable(path, kept)
    if command and out.plot not in _PLOTS[command]:
        raise BellmapError(f"{command} has no plot {out.plot!r}; use {', '.join(_PLOTS[command])}")


def check_fit(out: OutputOptions, mdp: MDP) -> None:
    """Refuse outputs that this model cannot have."""
    if out.plot in ("path", "q") and mdp.layout is None:
        raise BellmapError(f"a {out.plot} plot needs a map, which {mdp.name} lacks")
    if any(path.suffix.lower() == ".xlsx" for path in out.output):
        from bellmap.storage.export import check_workbook_rows

        check_workbook_rows(mdp.n_states * (mdp.horizon or 1))


def deliver(out: OutputOptions, result: Saved, audit: Audit | None = None) -> None:
    """Write the files first, so that a closed pipe cannot lose them; then print."""
    for path in sorted(out.output, key=lambda path: path.suffix.lower() not in _DATA):
        _write(path, result, audit, out)
    if out.json:
        print(as_json.dumps(_document(result, audit)))
        return
    from bellmap.views.show import show

    show(result, audit, q=out.q_table)
    report_written(out)


def report_written(out: OutputOptions) -> None:
    from bellmap.views.terminal.printer import Printer

    if out.output:
        Printer(sys.stdout).say(f"Wrote {', '.join(map(str, out.output))}", "dim")


def _document(result: Saved, audit: Audit | None) -> dict[str, Any]:
    if isinstance(result, Compared):
        return as_json.of_comparison(result)
    if isinstance(result, Run):
        return as_json.of_run(result, audit)
    return as_json.of_audit(result) if isinstance(result, Audit) else as_json.of_solution(result)


def _write(path: Path, result: Saved, audit: Audit | None, out: OutputOptions) -> None:
    if path.suffix.lower() in _PICTURES:
        from bellmap.views.plot import plot

        kind: Any = out.plot
        plot(result, audit, kind=kind, path=path, dims=arguments.dims(out.dims))
    elif path.suffix.lower() in _REPORTS:
        from bellmap.views.report import report

        report(result, audit, path=path)
    else:
        from bellmap.views.save import save

        save(result, path)
