"""What the commands do: read the arguments, call the library, deliver the result."""

import contextlib
import dataclasses
import threading
import webbrowser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bellmap
from bellmap._util.errors import BellmapError, naming_file
from bellmap._util.extras import require_extra
from bellmap.catalog.learners import learner_named
from bellmap.catalog.load import load
from bellmap.catalog.training_source import TrainingSource
from bellmap.cli import arguments
from bellmap.cli.options import BudgetOptions, LearnerOptions, OutputOptions, SourceOptions
from bellmap.cli.output import check_fit, check_outputs, deliver
from bellmap.parsing.text import read_text

_INTERRUPTED = 130


def solve(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    method: str,
    tol: float | None,
    sweeps: int | None,
) -> None:
    check_outputs(out, [source], "solve")
    mdp = load(source, **arguments.load_options(options))
    check_fit(out, mdp)
    deliver(out, bellmap.solve(mdp, method, tol, sweeps))


def learn(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    name: str,
    settings: LearnerOptions,
    budget: BudgetOptions,
    seed: int,
) -> int:
    check_outputs(out, [source], "learn")
    learner = learner_named(name).replace(**arguments.learner_settings(settings))
    training = TrainingSource.of(source, arguments.load_options(options), live=budget.live)
    if training.model:
        check_fit(out, training.model)

    run = bellmap.learn(training.source, learner, seed=seed, **_training(training, budget))
    if training.why_live:
        run = dataclasses.replace(run, note="; ".join(filter(None, [training.why_live, run.note])))
    deliver(out, run, bellmap.audit(training.model, run) if training.model else None)
    return _INTERRUPTED if run.interrupted else 0


def audit(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    q: Path | None,
    policy: Path | None,
    run: Path | None,
    actions: str | None,
) -> None:
    if sum(path is not None for path in (q, policy, run)) != 1:
        raise BellmapError("audit needs exactly one of --q, --policy and --run")
    check_outputs(out, [source, q, policy, run], "audit")
    mdp = load(source, **arguments.load_options(options))
    check_fit(out, mdp)
    if run:
        saved = bellmap.open_result(run)
        saved = saved.played if isinstance(saved, bellmap.Audit) else saved
        grade = bellmap.audit(mdp, saved, actions=actions)
    else:
        grade = bellmap.audit(mdp, q=q, policy=policy, actions=actions)
    deliver(out, grade)


def compare(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    names: Sequence[str],
    settings: LearnerOptions,
    budget: BudgetOptions,
    vary: Sequence[str],
    where: Mapping[str, Any],
) -> int:
    from bellmap.analysis.comparing.entries import with_settings

    check_outputs(out, [source], "compare")
    named = [learner_named(name) for name in names or ["q-learning"]]
    learners = with_settings(named, arguments.learner_settings(settings))
    varied = arguments.varied(vary)
    training = TrainingSource.of(source, _loading(options, varied), live=budget.live)
    found = bellmap.compare(
        training.source,
        learners,
        vary=varied,
        model=training.model,
        **_training(training, budget),
        **where,
    )
    deliver(out, found)
    return _INTERRUPTED if len(found.runs) < found.planned else int(bool(found.failures))


def compare_methods(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    methods: Sequence[str],
    vary: Sequence[str],
    learners: Sequence[str],
) -> int:
    if learners:
        raise BellmapError("compare learners or solver methods, not both at once")
    check_outputs(out, [source], "compare")
    varied = arguments.varied(vary)
    mdp = load(source, **_loading(options, varied))
    deliver(out, bellmap.compare_methods(mdp, None if "all" in methods else methods, vary=varied))
    return 0


def show(file: Path, out: OutputOptions) -> None:
    check_outputs(out, [file])
    deliver(out, bellmap.open_result(file))


def play(file: Path | None, options: SourceOptions, port: int, browser: bool) -> None:
    require_extra("web", "the playground", "starlette", "uvicorn")
    from bellmap.web import server

    def announce(address: str) -> None:
        print(f"The playground is at {address} (Ctrl-C stops it)", flush=True)
        if browser:
            # A browser in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with naming_file(file) if file else contextlib.nullcontext():
        app = server.create_app(read_text(file) if file else None, arguments.load_options(options))
    server.serve(app, port, announce)


def _training(training: TrainingSource, budget: BudgetOptions) -> dict[str, Any]:
    return {
        "steps": arguments.count(budget.steps),
        "episodes": arguments.count(budget.episodes),
        "gamma": training.objective.gamma,
        "minimize": training.objective.minimize,
        "bins": arguments.bins(budget.bins),
        "episode_limit": budget.episode_limit,
    }


def _loading(options: SourceOptions, varied: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """Return the options for `load`. A table needs no gamma of its own if gamma is varied."""
    return arguments.load_options(options) | (
        {"gamma": varied["gamma"][0]} if "gamma" in varied else {}
    )
