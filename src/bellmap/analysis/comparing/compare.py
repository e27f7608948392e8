"""`compare`: learners and settings, over many seeds."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from loky import cpu_count

from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap._util.files import PathLike
from bellmap._util.keywords import hinting
from bellmap._util.progress import Progress
from bellmap.analysis.comparing.cluster import connected, run_on_cluster
from bellmap.analysis.comparing.entries import MAX_RUNS, Vary, entries_of, listed
from bellmap.analysis.comparing.experiment import Experiment, Finished, Key
from bellmap.analysis.comparing.grading import Reference
from bellmap.analysis.comparing.grading_model import grading_model
from bellmap.analysis.comparing.journal import Journal
from bellmap.analysis.comparing.own_code import sent_by_value
from bellmap.analysis.comparing.statistics import summaries
from bellmap.analysis.comparing.workers import Arrivals, run_locally
from bellmap.learning.learner import BinsLike, Learner, checkpoints
from bellmap.learning.request import aimed, check_fit, check_optimum, job_of, learner_of
from bellmap.model.mdp import MDP
from bellmap.results.comparison import Comparison

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env
    from bellmap.sources.gym.snapshot import Snapshot

_LIVE_STEPS, _MODEL_STEPS, _STEPS_PER_PAIR = 100_000, 1_000_000, 500


@hinting
def compare(
    source: "MDP | Env",
    learners: Learner | Iterable[Learner | Any] | Any = None,
    *,
    seeds: int | Iterable[int] = 20,
    steps: int | None = None,
    episodes: int | None = None,
    vary: Vary | None = None,
    gamma: float | None = None,
    average: bool = False,
    minimize: bool | None = None,
    bins: BinsLike = None,
    state: Callable[[Any], Any] | None = None,
    episode_limit: int | None = None,
    start_from: Any = None,
    model: MDP | None = None,
    workers: int | None = None,
    cluster: Any = None,
    journal: PathLike | bool = True,
) -> Comparison:
    """Run each learner with each seed, grade the runs as they go, and rank the learners.

    Each run is the one that `learn` gives with its seed, wherever it is carried out. Ctrl-C
    returns the runs that are finished, and the same call later resumes from them.

    Args:
        source: A model, or an environment, which is graded by greedy play.
        learners: One or several, each as for `learn`.
        seeds: How many, counting from 0, or which.
        steps: Every run's budget; or give `episodes`. From `gamma` to `start_from`, the
            arguments are those of `learn`.
        vary: Lists of values for any of the learners' settings, or for gamma.
        model: The model to grade on, by default the source. Its states and actions are matched
            by label. It keeps its own objective, apart from what the arguments here replace.
        workers: How many cores to use; by default all.
        cluster: A Dask client, or the address of a scheduler, to run on instead.
        journal: The folder in which to keep finished runs until all are done; by default the
            user's cache. False keeps none.
    """
    if isinstance(learners, Mapping):
        raise BellmapError("give the learners as a list; each is named after its class")
    if cluster is not None and workers is not None:
        raise BellmapError("workers counts this machine's cores, so leave it out with a cluster")
    given = (
        list(learners)
        if isinstance(learners, Iterable) and not isinstance(learners, str)
        else [learners]
    )
    varied = listed(vary)
    if gamma is not None and gamma not in varied.get("gamma", [gamma]):
        raise BellmapError(f"gamma is varied, so leave out gamma={gamma}, or add it to the list")
    model, minimize = grading_model(source, model, minimize)
    is_unaimed = gamma is None and not average and "gamma" not in varied
    if is_unaimed and model is not None and not isinstance(source, MDP):
        average = model.objective.average
        gamma = None if average else model.gamma
    own = source.objective.average and gamma is None if isinstance(source, MDP) else False
    is_average = (average or own) and "gamma" not in varied
    entries = entries_of([learner_of(each, is_average) for each in given], varied)
    keys = _keys(len(entries), seeds)
    workers = cpu_count() if workers is None else require_count("workers", workers, 1, 1024)
    if steps is None and episodes is None:
        steps = (
            max(_MODEL_STEPS, _STEPS_PER_PAIR * source.space.n_pairs)
            if isinstance(source, MDP)
            else _LIVE_STEPS
        )
    shared: dict[str, Any] = {"steps": steps, "episodes": episodes, "episode_limit": episode_limit}
    shared |= {"average": average, "minimize": minimize, "bins": bins, "state": state}
    jobs = [
        job_of(source, gamma=entry.settings.get("gamma", gamma), start_from=start_from, **shared)
        for entry, _ in entries
    ]
    for job, (_, learner) in zip(jobs, entries, strict=True):
        check_fit(learner, job)
    graded_on = {}
    for (entry, _), job in zip(entries, jobs, strict=True):
        if job.objective.gamma not in graded_on and model is not None:
            check_optimum(job)
            entry_gamma = entry.settings.get("gamma", gamma)
            graded_on[job.objective.gamma] = aimed(model, gamma=entry_gamma, average=average)
    objective = jobs[0].objective if model is None else graded_on[jobs[0].objective.gamma].objective
    measure = "greedy return" if model is None else "relative loss" if "gamma" in varied else "loss"

    with contextlib.nullcontext() if cluster is None else connected(cluster) as client:
        references = {key: Reference.of(graded) for key, graded in graded_on.items()}
        experiment = Experiment(
            [entry for entry, _ in entries],
            [each for _, each in entries],
            jobs,
            references,
            measure,
            None if isinstance(source, MDP) else _snapshot_of(source),
        )
        kept = _journal_of(experiment, journal)
        earlier = kept.finished() if kept else {}
        done = {key: earlier[key] for key in keys if key in earlier}
        resumed, waiting = len(done), [key for key in keys if key not in done]
        arrivals = (
            run_on_cluster(client, experiment, waiting)
            if client
            else run_locally(experiment, waiting, workers)
        )
        with sent_by_value(experiment):
            _collect(arrivals, done, len(keys), kept)

    trials = [done[key][0] for key in sorted(done)]
    used = {key[0]: done[key][1] for key in sorted(done, reverse=True) if done[key][1]}
    described = [
        dataclasses.replace(entry, used=used.get(at, {})) for at, (entry, _) in enumerate(entries)
    ]
    errors = [trial.error for trial in trials if trial.error]
    if kept and len(trials) == len(keys) and len(errors) in (0, len(keys)):
        kept.discard()
    if len(errors) == len(keys):
        raise BellmapError(
            f"every run failed; the first with {errors[0].removeprefix('BellmapError: ')}"
        )
    return Comparison(
        name=model.name if model else _name_of(source),
        objective=objective,
        measure=measure,
        unit="episodes" if episodes else "steps",
        checkpoints=np.round(checkpoints() * (jobs[0].episodes or jobs[0].steps or 0)),
        varied=varied,
        entries=described,
        runs=trials,
        summary=summaries(described, trials, model is not None or objective.minimize),
        planned=len(keys),
        resumed=resumed,
        path=model.path if model else None,
    )


def _journal_of(experiment: Experiment, journal: PathLike | bool) -> Journal | None:
    if journal is False:
        return None
    # The journal's name covers the measure, and with it whatever the measure is taken on.
    measured = dataclasses.replace(experiment, measure=experiment.full_measure())
    return Journal(measured, None if journal is True else journal)


def _keys(n_entries: int, seeds: int | Iterable[int]) -> list[Key]:
    """Return the runs seed by seed, so that a comparison cut short is still a fair one."""
    numbers: Sequence[int] = (
        range(require_count("seeds", seeds))
        if not isinstance(seeds, Iterable)
        else list(itertools.islice(seeds, MAX_RUNS + 1))
    )
    if not 0 < n_entries * len(numbers) <= MAX_RUNS:
        raise BellmapError(
            f"that is {n_entries * len(numbers):,} runs; a comparison takes 1 to {MAX_RUNS:,}"
        )
    distinct = dict.fromkeys(map(require_seed, numbers))
    return [(entry, seed) for seed in distinct for entry in range(n_entries)]


def _collect(
    arrivals: Arrivals, done: dict[Key, Finished], planned: int, journal: Journal | None
) -> None:
    with (
        contextlib.suppress(KeyboardInterrupt),
        contextlib.closing(arrivals),
        Progress("Comparing") as progress,
    ):
        for trials in arrivals:
            if journal:
                journal.add(trials)
            done.update(((each[0].entry, each[0].seed), each) for each in trials)
            progress.update(len(done) / planned, f"{len(done):,} of {planned:,} runs")


def _snapshot_of(env: "Env") -> "Snapshot":
    from bellmap.sources.gym.snapshot import Snapshot

    return Snapshot(env)


def _name_of(source: Any) -> str:
    from bellmap.sources.gym.environment import env_name

    return env_name(source)
