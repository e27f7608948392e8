"""`compare`: learners and settings, over many seeds.

1. `arguments.py` checks the request, and `plan.py` spells it out as entries, jobs and runs.
2. `journal.py` gives the runs that an earlier attempt has finished.
3. `workers.py` or `cluster.py` shares out the others, in the batches of `batches.py`.
4. `one_run.py` carries out a run, which `grading.py` grades. Many short runs go together through
   `short_runs.py` and `stacked_models.py` instead. Either way, `trials.py` makes their trials.
5. `statistics.py` ranks the entries.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.cluster import connect_to
from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.progress import Progress
from bellmap.analysis.comparing.cluster import run_on_cluster
from bellmap.analysis.comparing.entries import Vary
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.journal import Journal
from bellmap.analysis.comparing.own_code import pickling_user_code
from bellmap.analysis.comparing.plan import ComparisonPlan, plan_comparison
from bellmap.analysis.comparing.statistics import rank_entries
from bellmap.analysis.comparing.trials import FinishedRun, RunKey
from bellmap.analysis.comparing.workers import FinishedBatches, run_locally
from bellmap.learning.learner import BinsLike, Learner, observed_counts
from bellmap.model.mdp import MDP, refuse_unlisted
from bellmap.results.comparison import Comparison, Entry

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env


@with_keyword_hints
def compare(
    source: "MDP | Env | Callable[[int], MDP]",
    learners: Learner | Iterable[Learner | Any] | Mapping[str, Any] | Any = None,
    *,
    seeds: int | Iterable[int] = 20,
    steps: int | None = None,
    episodes: int | None = None,
    vary: Vary | None = None,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    minimize: bool | None = None,
    bins: BinsLike = None,
    state: Callable[[Any], Any] | None = None,
    episode_limit: int | None = None,
    start_from: Any = None,
    exploring_starts: bool = False,
    changes: Mapping[int, MDP] | None = None,
    model: MDP | None = None,
    policy: Any = None,
    state_weights: Any = None,
    checkpoints: int | Iterable[int] | None = None,
    workers: int | None = None,
    cluster: Any = None,
    journal: PathLike | bool = True,
) -> Comparison:
    """Run each learner with each seed, grade the runs as they go, and rank the learners.

    Each run is the one that `learn` gives with its seed, wherever it is carried out. Ctrl-C
    returns the runs that are finished, and the same call later resumes from them.

    Args:
        source: A model, a function that makes a model from each seed, or a Gymnasium environment.
            Without `model`, an environment's runs are graded by greedy play.
        learners: One or several, each as for `learn`. By default it is the one that `learn` takes.
            A mapping from names to learners gives the entries those names.
        seeds: How many seeds, counting from 0, or which ones.
        steps: Every run's budget. By default it is 500 steps for each pair of a model and at least
            a million, or 100,000 in an environment.
        episodes: The budget in episodes instead.
        vary: Lists of values for any of the learners' settings, or for gamma. Every combination is
            tried, on the learners that have those settings.
        gamma: The discount, which replaces a model's own. An environment needs one, a `horizon` or
            `average`, unless it takes the objective of `model`.
        horizon: The number of decisions in an episode, as for `learn`.
        average: Aim for the best long-run reward per step, instead of a gamma.
        minimize: Whether the rewards are costs.
        bins: For Box observations: how many bins to cut each dimension into, or for each
            dimension a count or a list of edges.
        state: For an environment: a function that keeps what matters of an observation.
        episode_limit: The steps after which an episode is cut short, as for `learn`.
        start_from: A run to continue, or a solution or a Q-table to take the first values from.
        exploring_starts: Whether each episode begins in a random state with a random action.
        changes: For a world that changes, as for `learn`. The runs are graded on its last model.
        model: The model to grade on, by default the source. Its states and actions are matched
            by label. It keeps its own objective, apart from what the arguments here replace.
        policy: A policy whose values are to be estimated. The learners are then methods of
            `estimate`, by name or from `predictor`, and are ranked by their RMS error.
        state_weights: With `policy`, the weight of each state in that error, such as `model.start`.
            By default, all the states that the policy can reach count alike.
        checkpoints: When to grade each run: a number of evenly spaced moments, or a list of steps
            or episodes. By default there are 40, closest together at the start, or one for each
            step or episode of a budget of up to 100.
        workers: How many cores to use; by default all.
        cluster: A Dask client, or the address of a scheduler, to run on instead.
        journal: The folder in which to keep finished runs until all are done; by default the
            user's cache. False keeps none.

    Returns:
        A `Comparison`, with every run in `runs`, and the entries ranked in `summary`. A run that
        raised an error is among its `failures`.

    Raises:
        BellmapError: If an argument is refused, if the runs cannot be graded on `model`, if the
            cluster cannot be reached or the journal cannot be written, or if every run fails.

    Example:
        >>> import bellmap as bm
        >>> rows = [("s", "good", "end", 1, 1), ("s", "bad", "end", 1, 0)]
        >>> mdp = bm.from_table(rows, terminal=["end"], gamma=0.9)
        >>> comparison = bm.compare(
        ...     mdp, bm.QLearning(), seeds=2, steps=500, vary={"alpha": [0.1, 0.5]}, journal=False
        ... )
        >>> [(row.entry.label, round(row.mean, 3)) for row in comparison.summary]
        [('q-learning alpha=0.1', 0.0), ('q-learning alpha=0.5', 0.0)]
    """
    refuse_unlisted(source, "compare")
    if cluster is not None and workers is not None:
        raise BellmapError("workers counts this machine's cores, so leave it out with a cluster")
    plan = plan_comparison(
        source,
        learners,
        seeds=seeds,
        workers=workers,
        vary=vary,
        model=model,
        steps=steps,
        episodes=episodes,
        gamma=gamma,
        horizon=horizon,
        average=average,
        minimize=minimize,
        bins=bins,
        state=state,
        episode_limit=episode_limit,
        start_from=start_from,
        exploring_starts=exploring_starts,
        changes=changes,
        policy=policy,
        state_weights=state_weights,
        checkpoints=checkpoints,
    )
    finished, n_resumed = _carry_out_plan(plan, cluster, journal)
    return _assemble_comparison(plan, finished, n_resumed)


def _carry_out_plan(
    plan: ComparisonPlan, cluster: Any, journal_folder: PathLike | bool
) -> tuple[list[FinishedRun], int]:
    """Return the finished runs, by entry and then by seed, and how many the journal gave."""
    connection = contextlib.nullcontext() if cluster is None else connect_to(cluster)
    with connection as client:
        experiment = plan.prepare_experiment()
        journal = _open_journal(experiment, journal_folder)
        earlier = {} if journal is None else journal.read()
        finished = {key: earlier[key] for key in plan.keys if key in earlier}
        n_resumed = len(finished)
        waiting = [key for key in plan.keys if key not in finished]
        if client is None:
            batches = run_locally(experiment, waiting, plan.workers)
        else:
            batches = run_on_cluster(client, experiment, waiting)
        with pickling_user_code(experiment):
            _collect_runs(batches, finished, len(plan.keys), journal)

    errors = [run.trial.error for _, run in sorted(finished.items()) if run.trial.error]
    all_succeeded = len(finished) == len(plan.keys) and not errors
    all_failed = len(errors) == len(plan.keys)
    # In any other case the journal holds runs that the next attempt need not repeat.
    if journal is not None and (all_succeeded or all_failed):
        journal.discard()
    elif journal is not None:
        journal.flush()
    if all_failed:
        first_error = errors[0].removeprefix("BellmapError: ")
        raise BellmapError(f"every run failed; the first with {first_error}")
    return [finished[key] for key in sorted(finished)], n_resumed


def _open_journal(experiment: Experiment, folder: PathLike | bool) -> Journal | None:
    """Open the journal in a folder. True stands for the user's cache, and False for no journal."""
    if folder is False:
        return None
    if folder is True:
        return Journal(experiment, folder=None)
    return Journal(experiment, folder)


def _collect_runs(
    batches: FinishedBatches,
    finished: dict[RunKey, FinishedRun],
    n_planned: int,
    journal: Journal | None,
) -> None:
    """Add runs to `finished` and to the journal as they arrive, until the last or until Ctrl-C."""
    with (
        contextlib.suppress(KeyboardInterrupt),
        contextlib.closing(batches),
        Progress("Comparing") as progress,
    ):
        for batch in batches:
            if journal is not None:
                journal.add(batch)
            for run in batch:
                finished[run.key] = run
            progress.update(len(finished) / n_planned, f"{len(finished):,} of {n_planned:,} runs")


def _assemble_comparison(
    plan: ComparisonPlan, finished: Sequence[FinishedRun], n_resumed: int
) -> Comparison:
    """Rank the entries by their finished runs, and return the result."""
    trials = [run.trial for run in finished]
    entries = _with_used_settings(plan.entries, finished)
    # A loss is always better low. A greedy return is so only if it counts costs.
    lower_is_better = plan.model is not None or plan.objective.minimize
    job = plan.jobs[0]
    if job.episodes is not None:
        unit = "episodes"
        budget = job.episodes
    else:
        assert job.steps is not None
        unit = "steps"
        budget = job.steps
    return Comparison(
        name=_name_of(plan),
        objective=plan.objective,
        measure=plan.measure.value,
        unit=unit,
        checkpoints=np.array(observed_counts(job, budget), np.float64),
        varied=plan.varied,
        entries=entries,
        runs=trials,
        summary=rank_entries(entries, trials, lower_is_better),
        planned=len(plan.keys),
        resumed=n_resumed,
        path=None if plan.model is None else plan.model.path,
    )


def _with_used_settings(entries: Sequence[Entry], finished: Sequence[FinishedRun]) -> list[Entry]:
    """Give each entry the settings that its first successful run really had."""
    used_settings: dict[int, Mapping[str, Any]] = {}
    for run in finished:
        if run.settings:
            used_settings.setdefault(run.trial.entry, run.settings)
    return [
        dataclasses.replace(entry, used=used_settings.get(position, {}))
        for position, entry in enumerate(entries)
    ]


def _name_of(plan: ComparisonPlan) -> str:
    """Return the name of the model that grades, or else of the environment."""
    if plan.model is not None:
        return plan.model.name
    from bellmap.sources.gym.environment import env_name

    assert not isinstance(plan.source, MDP)
    return env_name(plan.source)
