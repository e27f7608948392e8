"""The commands, apart from those in `explaining.py`. `ALL` lists every one.

Most take the same steps: check the outputs, load the model, call the library, and deliver the
result. A command that returns nothing has succeeded.
"""

import dataclasses
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import bellmap
from bellmap._util.errors import BellmapError, naming_file
from bellmap._util.extras import require_extra
from bellmap.cli import arguments
from bellmap.cli.applying import apply
from bellmap.cli.exit_status import ExitStatus
from bellmap.cli.explaining import explain, improve, simulate
from bellmap.cli.grading import grade
from bellmap.cli.options import (
    DEFAULT_BUDGET_OPTIONS,
    DEFAULT_LEARNER_OPTIONS,
    DEFAULT_OUTPUT_OPTIONS,
    DEFAULT_SOURCE_OPTIONS,
    BudgetOptions,
    LearnerOptions,
    OptionalWholeNumber,
    OutputOptions,
    RepeatedText,
    Source,
    SourceOptions,
    Threads,
    WholeNumber,
)
from bellmap.cli.output import (
    EpisodeWriter,
    check_outputs,
    check_outputs_fit,
    deliver,
    load_model,
)

# This repeats the default of `bellmap.compare`, which is too slow to import for `--help`.
_DEFAULT_SEEDS = 20
# The width of the list of examples in a file or a pipe. It is enough that no line wraps.
_PIPED_WIDTH = 160


def solve(
    source: Source,
    /,
    *,
    method: str = "auto",
    tol: float | None = None,
    sweeps: OptionalWholeNumber = None,
    start_from: Path | None = None,
    at_most: RepeatedText = (),
    at_least: RepeatedText = (),
    each_stage: bool = False,
    threads: Threads = None,
    cluster: str | None = None,
    options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
    out: OutputOptions = DEFAULT_OUTPUT_OPTIONS,
) -> None:
    """Find the optimal policy and values, with a proved error bound.

    Args:
        method: auto, value-iteration, gauss-seidel, policy-iteration, modified-policy-iteration
            or linear-program.
        tol: The largest error to allow in any value: 1e-6, or a billionth of a larger value.
        sweeps: Stop after this many iterations, to watch values spread.
        start_from: Run policy iteration from this policy file, or from uniform.
        at_most: NAME=LIMIT, a budget for a named reward's expected total; may repeat.
        at_least: NAME=LIMIT, the least that such a total must be; may repeat.
        each_stage: Hold the expected amount of every stage of the horizon to those limits. A
            LIMIT may then be a list, such as [90,80,None].
        cluster: The address of a Dask scheduler, whose workers share a large model's outcomes.
    """
    with arguments.applying_threads(threads):
        check_outputs(out, [source, start_from], "solve")
        upper_limits = arguments.parse_limits("--at-most", at_most)
        lower_limits = arguments.parse_limits("--at-least", at_least)
        mdp = load_model(source, options, out, totals=[*upper_limits, *lower_limits])
        arguments.refuse_percent_twice([*at_most, *at_least], mdp.rewards)
        first_policy = None
        if start_from is not None:
            first_policy = _read_policy_or_uniform(mdp, start_from, options.encoding)
        solution = bellmap.solve(
            mdp,
            method,
            tol,
            sweeps,
            start_from=first_policy,
            at_most=upper_limits,
            at_least=lower_limits,
            each_stage=each_stage,
            cluster=cluster,
        )
        deliver(out, solution, write_episode=_episode_writer(out, lambda: mdp, solution))


def _read_policy_or_uniform(mdp: "bellmap.MDP", path: Path, encoding: str | None) -> object:
    """Read a policy. The word "uniform" is the random policy, unless a file has that name."""
    from bellmap.sources.policies.files import read_policy
    from bellmap.sources.policies.policy import is_uniform

    if is_uniform(str(path)) and not path.exists():
        return str(path)
    return read_policy(mdp, path, encoding=encoding)


def learn(
    source: Source,
    /,
    *,
    learner: str | None = None,
    seed: WholeNumber = 0,
    as_of: OptionalWholeNumber = None,
    budget: BudgetOptions = DEFAULT_BUDGET_OPTIONS,
    settings: LearnerOptions = DEFAULT_LEARNER_OPTIONS,
    options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
    out: OutputOptions = DEFAULT_OUTPUT_OPTIONS,
) -> ExitStatus:
    """Learn a policy by trial and error, and grade it against the optimum.

    Args:
        learner: q-learning (the default), sarsa, expected-sarsa, double-q, n-step-sarsa,
            sarsa-lambda (the default for continuous observations), q-lambda, monte-carlo,
            actor-critic, reinforce, dyna-q, prioritized-sweeping, psrl, differential-q (the
            default with --average), ucb and gradient-bandit (for a bandit), dqn, or module:Name for
            your own.
        seed: The same seed gives the same result.
        as_of: Show the values as they stood after this many steps, as a report's slider does.
    """
    from bellmap.catalog.learners import any_learner_named
    from bellmap.catalog.training_source import TrainingSource

    check_outputs(out, [source, budget.start_from], "learn")
    named_learner = any_learner_named(learner) if learner else None
    learner_settings = arguments.learner_settings(settings)
    training = TrainingSource.of(source, arguments.load_keywords(options), live=budget.live)
    if training.model is not None:
        check_outputs_fit(out, training.model)

    keywords = training.options | arguments.budget_keywords(budget)
    if named_learner is None:
        named_learner = training.default_learner(keywords["bins"], budget.start_from)
    configured_learner = named_learner.replace(**learner_settings)
    run = bellmap.learn(training.source, configured_learner, seed=seed, **keywords)
    if training.why_live:
        note = training.why_live
        if run.note:
            note += f"; {run.note}"
        run = dataclasses.replace(run, note=note)

    result = run if as_of is None or run.interrupted else run.as_of(as_of)
    grade = None
    if training.model is not None:
        grade = bellmap.audit(training.model, result)
    write_episode = _episode_writer(out, training.drawable_source, result)
    deliver(out, result, grade, write_episode=write_episode)
    if run.interrupted:
        return ExitStatus.INTERRUPTED
    return ExitStatus.SUCCESS


def audit(
    source: Source,
    /,
    *,
    q: Path | None = None,
    policy: Path | None = None,
    run: Path | None = None,
    actions: str | None = None,
    negated: Annotated[bool | None, Parameter(negative="--no-negated")] = None,
    threads: Threads = None,
    options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
    out: OutputOptions = DEFAULT_OUTPUT_OPTIONS,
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
    with arguments.applying_threads(threads):
        from bellmap.sources.policies.policy import is_uniform

        paths = [path for path in (q, policy, run) if path is not None]
        if len(paths) != 1:
            raise BellmapError("audit needs exactly one of --q, --policy and --run")
        check_outputs(out, [source, *paths], "audit")
        mdp = load_model(source, options, out)

        saved_result = None
        if run is not None:
            saved_result = bellmap.open_result(run)
            # A saved audit stands for the policy that it graded.
            saved_result = getattr(saved_result, "played", saved_result)
        # The word "uniform" is the random policy, unless a file has that name.
        policy_or_path: Path | str | None = policy
        if policy is not None and is_uniform(str(policy)) and not policy.exists():
            policy_or_path = str(policy)

        grade = bellmap.audit(
            mdp,
            saved_result,
            q=q,
            policy=policy_or_path,
            actions=actions,
            negated=negated,
            encoding=options.encoding,
        )
        deliver(out, grade, write_episode=_episode_writer(out, lambda: mdp, grade.played))


def compare(
    source: Source,
    /,
    *,
    learner: RepeatedText = (),
    policy: Path | None = None,
    seeds: WholeNumber = _DEFAULT_SEEDS,
    checkpoints: str | None = None,
    vary: RepeatedText = (),
    method: RepeatedText = (),
    workers: OptionalWholeNumber = None,
    threads: OptionalWholeNumber = None,
    cluster: str | None = None,
    journal: Path | None = None,
    budget: BudgetOptions = DEFAULT_BUDGET_OPTIONS,
    settings: LearnerOptions = DEFAULT_LEARNER_OPTIONS,
    options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
    out: OutputOptions = DEFAULT_OUTPUT_OPTIONS,
) -> ExitStatus:
    """Rank learners and settings over many seeds, or compare solver methods.

    Args:
        learner: A learner's name, or module:Name, as for learn; may repeat. With --policy: td0 (the
            default), n-step, td-lambda, lambda-return, monte-carlo, weighted-importance-sampling
            or ordinary-importance-sampling.
        policy: A policy file, or uniform. Its values are estimated, and ranked by their RMS error.
        seeds: How many seeds to run, counting from 0.
        checkpoints: When to grade: a number of evenly spaced moments, or a list of steps or
            episodes, such as 10,100,1000.
        vary: NAME=A,B,C to try several values of a setting or of gamma; may repeat.
        method: A solver method to compare instead of learners, or all; may repeat.
        workers: How many cores to use. The default is all.
        threads: With --method, the most threads to solve with.
        cluster: The address of a Dask scheduler to run on.
        journal: The folder that keeps finished runs, for resuming. The default is your cache.
    """
    if method and learner:
        raise BellmapError("compare learners or solver methods, not both at once")
    if method:
        arguments.refuse_unused("on solver methods", budget, settings)
        if seeds != _DEFAULT_SEEDS or workers or cluster or journal:
            raise BellmapError("--seeds, --workers, --cluster and --journal are for learners")
        if policy is not None or checkpoints is not None:
            raise BellmapError("--policy and --checkpoints have no effect on solver methods")
        with arguments.applying_threads(threads):
            _compare_methods(source, method, vary, options, out)
        return ExitStatus.SUCCESS
    if threads is not None:
        raise BellmapError("--threads is for solver methods; for learners, use --workers")

    from bellmap.analysis.comparing.entries import with_settings
    from bellmap.catalog.learners import any_learner_named, predictor_named
    from bellmap.catalog.training_source import TrainingSource
    from bellmap.learning.learner import Learner

    check_outputs(out, [source, budget.start_from, policy], "compare")
    varied = arguments.parse_varied_settings(vary)
    load_keywords = arguments.load_keywords(options, varied)
    learners: list[Learner]
    if policy is None:
        learners = [any_learner_named(name) for name in learner]
    else:
        learners = [predictor_named(name) for name in learner or ["td0"]]
    learner_settings = arguments.learner_settings(settings)
    training = TrainingSource.of(source, load_keywords, live=budget.live)
    keywords = training.options | arguments.budget_keywords(budget)
    if policy is not None:
        if training.source is not training.model or training.model is None:
            raise BellmapError(f"--policy needs a model to learn on, and {source} is learned live")
        keywords["policy"] = _read_policy_or_uniform(training.model, policy, options.encoding)
    if not learners:
        learners = [training.default_learner(keywords["bins"], budget.start_from)]
    comparison = bellmap.compare(
        training.source,
        with_settings(learners, learner_settings),
        seeds=seeds,
        vary=varied,
        model=training.model,
        checkpoints=arguments.parse_checkpoints(checkpoints),
        workers=workers,
        cluster=cluster,
        # True keeps the journal in the user's cache.
        journal=True if journal is None else journal,
        **keywords,
    )
    deliver(out, comparison)
    if len(comparison.runs) < comparison.planned:
        return ExitStatus.INTERRUPTED
    if comparison.failures:
        return ExitStatus.SOME_RUNS_FAILED
    return ExitStatus.SUCCESS


def _compare_methods(
    source: str,
    names: Sequence[str],
    vary: Sequence[str],
    options: SourceOptions,
    out: OutputOptions,
) -> None:
    check_outputs(out, [source], "compare")
    varied = arguments.parse_varied_settings(vary)
    mdp = bellmap.load(source, **arguments.load_keywords(options, varied))
    methods = None if "all" in names else names
    deliver(out, bellmap.compare_methods(mdp, methods, vary=varied))


def show(
    file: str,
    /,
    *,
    options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
    out: OutputOptions = DEFAULT_OUTPUT_OPTIONS,
) -> None:
    """Print, draw or export a saved result; or print and draw a model without solving it.

    Args:
        file: A result saved as .npz, or any SOURCE.
    """
    from bellmap.parsing.formats import is_saved_result

    check_outputs(out, [file])
    # A .npz file is taken for a result, unless an option says how to read it as arrays.
    has_array_options = bool(options.layout or options.members)
    is_named_like_a_result = file.lower().endswith(".npz") and not has_array_options
    if is_saved_result(Path(file)) or is_named_like_a_result:
        result = bellmap.open_result(file)
        arguments.refuse_unused("on a saved result; solve its model again instead", options)
        deliver(out, result)
    else:
        mdp = load_model(file, options, out, is_only_shown=True)
        deliver(out, mdp)


def play(
    map: Path | None = None,
    /,
    *,
    port: OptionalWholeNumber = None,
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
    if map is None:
        app = server.create_app(None, arguments.load_keywords(options))
    else:
        with naming_file(map):
            app = server.create_app(read_text(map, encoding), arguments.load_keywords(options))
    server.serve(app, port, announce)


def warm_up(*, no_learners: bool = False) -> None:
    """Compile the solver, the simulator and the usual learners now, so that later runs need not.

    This is for container images and clusters. NUMBA_CACHE_DIR may name the folder for the code.

    Args:
        no_learners: Leave out the learners, which take most of the time.
    """
    bellmap.warm_up(learners=not no_learners)


def examples() -> None:
    """List the textbook models that a SOURCE can name."""
    from rich.console import Console
    from rich.table import Table

    from bellmap.catalog.examples import EXAMPLES

    table = Table.grid(padding=(0, 2))
    for example in EXAMPLES.values():
        table.add_row(example.name, f"{example.about}\nfrom {example.credit}")
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    console.print(table)


def _episode_writer(
    out: OutputOptions, make_source: Callable[[], Any], policy: object
) -> EpisodeWriter | None:
    """Return what writes a GIF of one episode under --plot episode, and otherwise None.

    `make_source` gives the model or the environment to play in. It is called only if a GIF is
    written, since it may have to make an environment again.
    """
    if out.plot != "episode":
        return None

    def write_episode(path: Path) -> None:
        bellmap.animate(make_source(), policy, path)

    return write_episode


# In the order of `bellmap --help`.
ALL: tuple[Callable[..., ExitStatus | None], ...] = (
    solve,
    explain,
    improve,
    apply,
    simulate,
    learn,
    audit,
    grade,
    compare,
    show,
    play,
    warm_up,
    examples,
)
