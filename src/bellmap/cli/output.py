"""Printing a result and writing it to files, having checked them before the work began."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bellmap
from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, check_writable
from bellmap.cli import arguments
from bellmap.cli.options import OutputOptions, SourceOptions

if TYPE_CHECKING:
    from bellmap.model.mdp import MDP

_PICTURES, _REPORTS = (".png", ".svg", ".pdf"), (".html", ".gif")
_DATA = ".npz", ".csv", ".tsv", ".xlsx"
_OF_STATES = "auto", "values", "policy", "path", "q", "shares", "episode"
_PLOTS = {
    "solve": (*_OF_STATES, "convergence", "trade-off"),
    "learn": (*_OF_STATES, "audit", "learning", "epsilon"),
    "audit": (*_OF_STATES, "audit"),
    "explain": _OF_STATES,
    "improve": ("auto", "values", "policy", "shares"),
    "simulate": ("auto", "episode"),
    "compare": ("auto", "learning"),
}


def check_outputs(
    out: OutputOptions, inputs: Iterable[PathLike | None], command: str | None = None
) -> None:
    """Refuse outputs that cannot be written, or that would replace one of the `inputs`."""
    arguments.dims(out.dims)
    arguments.assignments("--at", out.at)
    kept = [each for each in inputs if each is not None]
    known = *_PICTURES, *_DATA, *_REPORTS[: 1 if command == "compare" else 2]
    for path in out.output:
        if path.suffix.lower() not in known:
            raise BellmapError(f"cannot write {path}: end the name in {', '.join(known)}")
        check_writable(path, kept)
    if command and out.plot not in _PLOTS[command]:
        raise BellmapError(f"{command} has no plot {out.plot!r}; use {', '.join(_PLOTS[command])}")


def model_for(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    totals: Sequence[str] = (),
    is_only_shown: bool = False,
) -> "MDP":
    """Load a SOURCE, keeping the columns `totals`, and refuse outputs that it cannot have."""
    from bellmap.catalog.load import kind_of

    loading = arguments.load_options(options)
    kind = kind_of(source, loading)
    if totals and kind in ("table", "log", "file of arrays"):
        loading["totals"] = [*options.total, *totals]
    if is_only_shown and kind == "map":
        loading["require_reward"] = False
    mdp = bellmap.load(source, **loading)
    check_fit(out, mdp)
    return mdp


def check_fit(out: OutputOptions, mdp: "MDP") -> None:
    """Refuse outputs that this model cannot have."""
    for path in out.output:
        check_writable(path, [*filter(None, [mdp.path]), *mdp.side_paths])
    if out.plot in ("path", "q") and mdp.layout is None:
        raise BellmapError(f"a {out.plot} plot needs a map, which {mdp.name} lacks")
    if any(path.suffix.lower() == ".xlsx" for path in out.output):
        from bellmap.storage.export import check_workbook_rows

        check_workbook_rows(mdp.n_states * (mdp.horizon or 1))


def deliver(
    out: OutputOptions,
    result: Any,
    audit: object = None,
    episode: Callable[[Path], None] | None = None,
) -> None:
    """Write the files first, so that a closed pipe cannot lose them; then print.

    A GIF is the result's replay, unless there is an `episode` to write it.
    """
    from bellmap.storage.json import dumps
    from bellmap.views.presenters.base import present
    from bellmap.views.terminal.printer import Printer

    kind: Any = "auto" if out.plot == "episode" else out.plot
    at: Any = {
        name: arguments.parsed_value(text)
        for name, text in arguments.assignments("--at", out.at).items()
    }
    for path in sorted(out.output, key=lambda path: path.suffix.lower() not in _DATA):
        if path.suffix.lower() in _PICTURES:
            bellmap.plot(result, audit, kind=kind, path=path, dims=arguments.dims(out.dims), at=at)
        elif episode and path.suffix.lower() == ".gif":
            episode(path)
        elif path.suffix.lower() in _REPORTS:
            bellmap.report(result, audit, path=path)
        else:
            bellmap.save(result, path)
    if out.json:
        print(dumps(present(result, audit).document()))
        return
    bellmap.show(result, audit, q=out.q_table)
    if out.output:
        Printer(sys.stdout).say(f"Wrote {', '.join(map(str, out.output))}", "dim")
