"""Printing a result and writing it to files.

A solve or a run may be long, so outputs are refused as early as possible. `check_outputs` runs
before anything is read, `check_outputs_fit` once the model is loaded, and `deliver` at the end.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bellmap
from bellmap._util.errors import BellmapError, require_count
from bellmap._util.files import PathLike, check_writable
from bellmap.cli import arguments
from bellmap.cli.options import OutputOptions, SourceOptions

if TYPE_CHECKING:
    from bellmap.model.mdp import MDP
    from bellmap.model.space import Space

# A function that plays one episode, and writes it to a path as a GIF.
EpisodeWriter = Callable[[Path], None]

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_DATA_SUFFIXES = (".npz", ".csv", ".tsv", ".xlsx")
_REPORT_SUFFIXES = (".html", ".gif")

# The values of --plot for any result with a value table, and then those of each command.
_TABLE_PLOTS = ("auto", "values", "policy", "path", "q", "shares", "stages", "episode")
_PLOTS_BY_COMMAND = {
    "solve": (*_TABLE_PLOTS, "convergence", "trade-off"),
    "learn": (*_TABLE_PLOTS, "audit", "learning", "epsilon"),
    "audit": (*_TABLE_PLOTS, "audit"),
    "explain": _TABLE_PLOTS,
    "improve": ("auto", "values", "policy", "shares"),
    "simulate": ("auto", "episode"),
    "compare": ("auto", "learning", "returns", "total", "lengths", "optimal-actions", "regret"),
}
_PLOTS_THAT_NEED_A_MAP = ("path", "q")
_SOURCES_WITH_NAMED_REWARDS = ("table", "log", "file of arrays")


def check_outputs(
    out: OutputOptions, inputs: Iterable[PathLike | None], command: str | None = None
) -> None:
    """Refuse output options that are wrong whatever the model is.

    Args:
        out: The output options.
        inputs: The files that the command reads, which no output may replace. None is skipped.
        command: The command's name, if that settles which plots there are.
    """
    # These are parsed here only to refuse mistakes before the work begins.
    arguments.parse_dims(out.dims)
    arguments.parse_assignments("--at", out.at)

    input_paths = [path for path in inputs if path is not None]
    suffixes = [*_PICTURE_SUFFIXES, *_DATA_SUFFIXES, *_REPORT_SUFFIXES]
    if command == "compare":
        suffixes.remove(".gif")
    for path in out.output:
        if path.suffix.lower() not in suffixes:
            raise BellmapError(f"cannot write {path}: end the name in {', '.join(suffixes)}")
        check_writable(path, input_paths)

    if command is not None:
        plots = _PLOTS_BY_COMMAND[command]
        if out.plot not in plots:
            raise BellmapError(f"{command} has no plot {out.plot!r}; use {', '.join(plots)}")


def load_model(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    totals: Sequence[str] = (),
    is_only_shown: bool = False,
) -> "MDP":
    """Load a SOURCE, and refuse outputs that the model cannot have.

    Args:
        source: The SOURCE as it was typed.
        options: How it becomes a model.
        out: The output options.
        totals: Named rewards to keep besides those of --total, such as the ones with a budget.
        is_only_shown: Whether the model is drawn without being solved, so that a map needs no
            reward.
    """
    from bellmap.catalog.load import kind_of

    keywords = arguments.load_keywords(options)
    kind = kind_of(source, keywords)
    if totals and kind in _SOURCES_WITH_NAMED_REWARDS:
        keywords["totals"] = [*options.total, *totals]
    if is_only_shown and kind == "map":
        keywords["require_reward"] = False
    mdp = bellmap.load(source, **keywords)
    check_outputs_fit(out, mdp)
    return mdp


def check_outputs_fit(out: OutputOptions, mdp: "MDP") -> None:
    """Refuse outputs that would replace a model's files, or that this model cannot have."""
    model_paths = [path for path in (mdp.path, *mdp.side_paths) if path is not None]
    for path in out.output:
        check_writable(path, model_paths)
    if out.plot in _PLOTS_THAT_NEED_A_MAP and mdp.layout is None:
        raise BellmapError(f"a {out.plot} plot needs a map, which {mdp.name} lacks")
    if any(path.suffix.lower() == ".xlsx" for path in out.output):
        from bellmap.storage.export import check_workbook_rows

        check_workbook_rows(_least_export_rows(mdp))
    stage = _chosen_stage(out, mdp.space)
    if stage is not None:
        if mdp.horizon is None:
            raise BellmapError(f"--at stage needs a horizon, which {mdp.name} lacks")
        require_count("stage", stage, 0, mdp.horizon - 1)


def _least_export_rows(mdp: "MDP") -> int:
    """Count the rows of a result's table: one for each stage and each state that it has."""
    stages = range(mdp.horizon or 1)
    staging = mdp.staging
    if staging is None:
        return mdp.n_states * len(stages)
    states_by_stage = (staging.acting_at(mdp.space, stage) | staging.terminal for stage in stages)
    return sum(int(is_present.sum()) for is_present in states_by_stage)


def _chosen_stage(out: OutputOptions, space: "Space") -> int | None:
    """Return the stage that --at gives, if it gives one."""
    if not out.at:
        return None
    from bellmap.views.presenters.parts import ChartSlice

    held_values: Any = arguments.parse_named_values("--at", out.at)
    stage, _ = ChartSlice(at=held_values).split_stage(space)
    return stage


def deliver(
    out: OutputOptions,
    result: Any,
    audit: object = None,
    write_episode: EpisodeWriter | None = None,
) -> None:
    """Write a result to each output file, and then print it.

    The files come first, so that a closed pipe cannot lose them.

    Args:
        out: The output options.
        result: The result, or a model that is only shown.
        audit: The audit of a run, to be shown together with it.
        write_episode: What writes a GIF. Without it, a GIF replays how the result came about.
    """
    from bellmap.storage.json import dumps
    from bellmap.views.presenters.base import present
    from bellmap.views.terminal.printer import Printer

    _write_files(out, result, audit, write_episode)
    if out.json:
        presenter = present(result, audit)
        print(dumps(presenter.document() | {"verdict": presenter.full_verdict()}))
        return
    view = present(result, audit).states() if out.at else None
    stage = None if view is None else _chosen_stage(out, view.table.space)
    if isinstance(result, bellmap.MDP):
        stage = _chosen_stage(out, result.space)
    bellmap.show(result, audit, q=out.q_table or None, stage=stage)
    if out.output:
        names = ", ".join(str(path) for path in out.output)
        Printer(sys.stdout).say(f"Wrote {names}", "dim")


def _write_files(
    out: OutputOptions, result: Any, audit: object, write_episode: EpisodeWriter | None
) -> None:
    """Write each output file in the format that its suffix names."""
    # Data is saved first, so that a figure which cannot be drawn does not lose the result.
    for path in out.output:
        if path.suffix.lower() in _DATA_SUFFIXES:
            bellmap.save(result, path)
    for path in out.output:
        suffix = path.suffix.lower()
        if suffix in _PICTURE_SUFFIXES:
            _write_picture(out, result, audit, path)
        elif suffix == ".gif" and write_episode is not None:
            write_episode(path)
        elif suffix in _REPORT_SUFFIXES:
            bellmap.report(result, audit, path=path, **_slice_keywords(out))


def _write_picture(out: OutputOptions, result: Any, audit: object, path: Path) -> None:
    # --plot episode is about GIFs alone, so a still picture beside one shows the usual plot.
    kind: Any = "auto" if out.plot == "episode" else out.plot
    bellmap.plot(result, audit, kind=kind, path=path, **_slice_keywords(out))


def _slice_keywords(out: OutputOptions) -> dict[str, Any]:
    """Return --dims and --at as `plot` and `report` take them."""
    return {
        "dims": arguments.parse_dims(out.dims),
        "at": arguments.parse_named_values("--at", out.at),
    }
