"""The commands: read the arguments, call the library, deliver the result.

The library loads on first use, so that help is instant.
"""

import contextlib
import dataclasses
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import bellmap
from bellmap._util.errors import BellmapError, naming_file
from bellmap._util.extras import require_extra
from bellmap.cli import arguments
from bellmap.cli.explaining import explain, improve, simulate
from bellmap.cli.options import (
    BudgetOptions,
    LearnerOptions,
    MaybeWhole,
    OutputOptions,
    Repeated,
    Source,
    SourceOptions,
    Whole,
)
from bellmap.cli.output import check_fit, check_outputs, deliver, model_for

INTERRUPTED = 130
_SEEDS = 20
_SOURCE, _OUTPUT, _LEARNER, _BUDGET = (
    SourceOptions(),
    OutputOptions(),
    LearnerOptions(),
    BudgetOptions(),
)


def solve(
    source: Source,
    /,
    *,
    method: str = "auto",
    tol: float | None = None,
    sweeps: MaybeWhole = None,
    at_most: Repeated = (),
    at_least: Repeated = (),
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> None:
    """Find the optimal policy and values, with a proved error bound.

    Args:
        method: auto, value-iteration, gauss-seidel, policy-iteration, modified-policy-iteration
            or linear-program.
        tol: The largest error to allow in any value: 1e-6, or a billionth of a larger value.
        sweeps: Stop after this many iterations, to watch values spread.
        at_most: NAME=LIMIT, a budget for a named reward's expected total; may repeat.
        at_least: NAME=LIMIT, the least that such a total must be; may repeat.
    """
    check_outputs(out, [source], "solve")
    most, least = arguments.limits("--at-most", at_most), arguments.limits("--at-least", at_least)
    mdp = model_for(source, options, out, totals=[*most, *least])
    arguments.refuse_percent_twice([*at_most, *at_least], mdp.rewards)
    best = bellmap.solve(mdp, method, tol, sweeps, at_most=most, at_least=least)
    deliver(out, best, episode=_episode(out, lambda: mdp, best))


def learn(
    source: Source,
    /,
    *,
    learner: str | None = None,
    seed: Whole = 0,
    budget: BudgetOptions = _BUDGET,
    settings: LearnerOptions = _LEARNER,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> int:
    """Learn a policy by trial and error, and grade it against the optimum.

    Args:
        learner: q-learning (the default), sarsa, expected-sarsa, double-q, n-step-sarsa,
            sarsa-lambda, q-lambda, monte-carlo, actor-critic, dyna-q, prioritized-sweeping, psrl,
            differential-q (the default with --average), dqn, or module:Name for your own.
        seed: The same seed gives the same result.
    """
    from bellmap.catalog.learners import any_learner_named
    from bellmap.catalog.training_source import TrainingSource

    check_outputs(out, [source, budget.start_from], "learn")
    chosen = any_learner_named(learner, options.average)
    chosen = chosen.replace(**arguments.learner_settings(settings))
    training = TrainingSource.of(source, arguments.load_options(options), live=budget.live)
    if training.model:
        check_fit(out, training.model)
    more = training.options | arguments.budget_options(budget)
    run = bellmap.learn(training.source, chosen, seed=seed, **more)
    if training.why_live:
        run = dataclasses.replace(run, note="; ".join(filter(None, [training.why_live, run.note])))
    grade = bellmap.audit(training.model, run) if training.model else None
    deliver(out, run, grade, _episode(out, training.to_draw, run))
    return INTERRUPTED if run.interrupted else 0


def audit(
    source: Source,
    /,
    *,
    q: Path | None = None,
    policy: Path | None = None,
    run: Path | None = None,
    actions: str | None = None,
    negated: Annotated[bool | None, Parameter(negative="--no-negated")] = None,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> None:
    """Say what a policy is really worth, and where it differs from the optimum.

    Args:
        q: A states x actions table (.npy, .csv, .xlsx, .json). Its first best actions are graded.
        policy: A table with the columns state and action, JSON, a map drawn in U, D, L and R,
            or uniform.
        run: A result saved as .npz.
        actions: What unnamed columns, or the numbers 0, 1, 2 ..., stand for: left,down,right,up.
        negated: Whether the Q-table holds the model's costs as negative rewards.
    """
    from bellmap.sources.policies.policy import is_uniform

    if sum(path is not None for path in (q, policy, run)) != 1:
        raise BellmapError("audit needs exactly one of --q, --policy and --run")
    check_outputs(out, [source, q, policy, run], "audit")
    mdp, saved = model_for(source, options, out), bellmap.open_result(run) if run else None
    given = str(policy) if policy and is_uniform(str(policy)) and not policy.exists() else policy
    played = getattr(saved, "played", saved)
    grade = bellmap.audit(
        mdp, played, q=q, policy=given, actions=actions, negated=negated, encoding=options.encoding
    )
    deliver(out, grade, episode=_episode(out, lambda: mdp, grade.played))


def compare(
    source: Source,
    /,
    *,
    learner: Repeated = (),
    seeds: Whole = _SEEDS,
    vary: Repeated = (),
    method: Repeated = (),
    workers: MaybeWhole = None,
    cluster: str | None = None,
    journal: Path | None = None,
    budget: BudgetOptions = _BUDGET,
    settings: LearnerOptions = _LEARNER,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> int:
    """Rank learners and settings over many seeds, or compare solver methods.

    Args:
        learner: A learner's name, or module:Name, as for learn; may repeat.
        seeds: How many seeds to run, counting from 0.
        vary: NAME=A,B,C to try several values of a setting or of gamma; may repeat.
        method: A solver method to compare instead of learners, or all; may repeat.
        workers: How many cores to use. The default is all.
        cluster: The address of a Dask scheduler to run on.
        journal: The folder that keeps finished runs, for resuming. The default is your cache.
    """
    from bellmap.analysis.comparing.entries import with_settings
    from bellmap.catalog.learners import any_learner_named
    from bellmap.catalog.training_source import TrainingSource

    if method and learner:
        raise BellmapError("compare learners or solver methods, not both at once")
    check_outputs(out, [source, budget.start_from], "compare")
    varied = arguments.varied(vary)
    loading = arguments.load_options(options, varied)
    if method:
        arguments.refuse_unused("on solver methods", budget, settings)
        if seeds != _SEEDS or workers or cluster or journal:
            raise BellmapError("--seeds, --workers, --cluster and --journal are for learners")
        methods = None if "all" in method else method
        deliver(out, bellmap.compare_methods(bellmap.load(source, **loading), methods, vary=varied))
        return 0
    named = [any_learner_named(name, options.average) for name in learner or [None]]
    learners = with_settings(named, arguments.learner_settings(settings))
    training = TrainingSource.of(source, loading, live=budget.live)
    more = training.options | arguments.budget_options(budget)
    more |= {"seeds": seeds, "workers": workers, "cluster": cluster, "journal": journal or True}
    found = bellmap.compare(training.source, learners, vary=varied, model=training.model, **more)
    deliver(out, found)
    return INTERRUPTED if len(found.runs) < found.planned else int(bool(found.failures))


def show(file: str, /, *, options: SourceOptions = _SOURCE, out: OutputOptions = _OUTPUT) -> None:
    """Print, draw or export a saved result; or print and draw a model without solving it.

    Args:
        file: A result saved as .npz, or any SOURCE.
    """
    from bellmap.parsing.formats import is_saved_result

    check_outputs(out, [file])
    is_arrays = options.layout or options.members
    is_saved = is_saved_result(Path(file)) or (file.lower().endswith(".npz") and not is_arrays)
    if not is_saved:
        deliver(out, model_for(file, options, out, is_only_shown=True))
        return
    result = bellmap.open_result(file)
    arguments.refuse_unused("on a saved result; solve its model again instead", options)
    deliver(out, result)


def play(
    map: Path | None = None,
    /,
    *,
    port: MaybeWhole = None,
    no_browser: bool = False,
    encoding: str | None = None,
    gamma: float | None = None,
    slip: str | None = None,
    step_reward: float | None = None,
    goal_reward: float | None = None,
    hole_reward: float | None = None,
) -> None:
    """Open a local page to paint a map on, and watch it being solved and learned.

    Args:
        map: A map file to start from.
        port: The port to listen on: 8357 if that is free. 0 takes any free one.
        no_browser: Only print the address.
        encoding: The encoding of a map that is not Unicode.
        gamma: The discount to start from. The page can change it, and the next four.
        slip: The chance of veering to a side.
        step_reward: The reward of a move.
        goal_reward: The reward of arriving at G.
        hole_reward: The reward of arriving at H.
    """
    require_extra("web", "the playground", "starlette", "uvicorn")
    import webbrowser

    from bellmap.parsing.text import read_text
    from bellmap.web import server

    def announce(address: str) -> None:
        print(f"The playground is at {address} (Ctrl-C stops it)", flush=True)
        if not no_browser:
            # A browser in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    options = SourceOptions(
        gamma=gamma,
        slip=slip,
        step_reward=step_reward,
        goal_reward=goal_reward,
        hole_reward=hole_reward,
    )
    with naming_file(map) if map else contextlib.nullcontext():
        text = read_text(map, encoding) if map else None
        app = server.create_app(text, arguments.load_options(options))
    server.serve(app, port, announce)


def examples() -> None:
    """List the textbook models that a SOURCE can name."""
    from rich.console import Console
    from rich.table import Table

    from bellmap.catalog.examples import EXAMPLES

    table, console = Table.grid(padding=(0, 2)), Console(markup=False, highlight=False)
    for example in EXAMPLES.values():
        table.add_row(example.name, f"{example.about}\nfrom {example.credit}")
    console.width = console.width if console.is_terminal else 160
    console.print(table)


def _episode(
    out: OutputOptions, source: Callable[[], Any], policy: object
) -> Callable[[Path], None] | None:
    return (lambda path: bellmap.animate(source(), policy, path)) if out.plot == "episode" else None


ALL: tuple[Callable[..., int | None], ...] = (
    solve,
    explain,
    improve,
    simulate,
    learn,
    audit,
    compare,
    show,
    play,
    examples,
)
