"""Checking the arguments of `compare`, and turning them into the runs to be made.

Nothing here trains or connects, so a bad request is refused before any work is done.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from loky import cpu_count

from bellmap._util import lazy_jit
from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap.analysis.comparing.entries import MAX_RUNS, Vary, make_entries, varied_values
from bellmap.analysis.comparing.experiment import Experiment, Measure, RunKey
from bellmap.analysis.comparing.grading import Reference
from bellmap.analysis.comparing.grading_model import check_same_horizon, choose_grading_model
from bellmap.learning.learner import Job, Learner
from bellmap.learning.request import (
    check_learner_suits_job,
    check_optimum,
    default_learner,
    job_of,
    learner_of,
    with_objective,
)
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.results.comparison import Entry
from bellmap.sources.unrolled import unrolled_pair_count

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

# The default budgets are round figures, which weigh how much a run learns against the wait for all
# the seeds. On a model the budget grows with the table, so that each pair can be tried many times.
_DEFAULT_STEPS_PER_PAIR = 500
# Compiled steps are cheap, so even a small model gets this many.
_MIN_DEFAULT_MODEL_STEPS = 1_000_000
# An environment is stepped in Python, which is far slower.
_DEFAULT_LIVE_STEPS = 100_000
# Few machines have more cores, so a larger number of workers is taken for a mistake.
_MAX_WORKERS = 1024


@dataclass(frozen=True)
class ComparisonPlan:
    """A request that has been checked. It has one learner and one job for each entry."""

    source: "MDP | Env"
    varied: Mapping[str, Sequence[Any]]
    entries: Sequence[Entry]
    learners: Sequence[Learner]
    jobs: Sequence[Job]
    keys: Sequence[RunKey]
    """Every run, in the order in which they are started."""
    workers: int
    """How many cores to use, unless the runs go to a cluster."""
    model: MDP | None
    """The model that grades the runs, if there is one."""
    models_by_gamma: Mapping[float, MDP]
    """That model under the objective which grades each job, by the job's gamma."""

    @property
    def objective(self) -> Objective:
        """The objective by which the first entry is graded."""
        job_objective = self.jobs[0].objective
        if self.model is None:
            return job_objective
        return self.models_by_gamma[job_objective.gamma].objective

    @property
    def measure(self) -> Measure:
        """What the entries are ranked by."""
        if self.model is None:
            return Measure.GREEDY_RETURN
        if "gamma" in self.varied:
            return Measure.RELATIVE_LOSS
        return Measure.LOSS

    def prepare_experiment(self) -> Experiment:
        """Solve the models that grade, take a snapshot of any environment, and return it all."""
        # A comparison repeats to the last digit, so it does not leave compiling to the clock.
        lazy_jit.compile_from_now()
        references = {gamma: Reference.of(model) for gamma, model in self.models_by_gamma.items()}
        snapshot = None
        if not isinstance(self.source, MDP):
            from bellmap.sources.gym.snapshot import Snapshot

            snapshot = Snapshot(self.source)
        return Experiment(
            entries=self.entries,
            learners=self.learners,
            jobs=self.jobs,
            references=references,
            measure=self.measure,
            snapshot=snapshot,
        )


def plan_comparison(
    source: "MDP | Env",
    learners: Any,
    *,
    seeds: int | Iterable[int],
    workers: int | None,
    vary: Vary | None,
    model: MDP | None,
    steps: int | None,
    episodes: int | None,
    gamma: float | None,
    horizon: int | None,
    average: bool,
    minimize: bool | None,
    **job_options: Any,
) -> ComparisonPlan:
    """Check the arguments of `compare`. `job_options` are those that go to every job unchanged."""
    learners = _as_list(learners)
    varied = varied_values(vary)
    varies_gamma = "gamma" in varied
    if gamma is not None and varies_gamma and gamma not in varied["gamma"]:
        raise BellmapError(f"gamma is varied, so leave out gamma={gamma}, or add it to the list")
    model, minimize = choose_grading_model(source, model, minimize)
    if model is not None:
        model = with_objective(model, horizon=horizon)
    if isinstance(source, MDP):
        source = with_objective(source, horizon=horizon)
    elif model is not None and not average:
        horizon = model.horizon

    # If the arguments name no objective, a model keeps its own, and an environment takes that of
    # the model that grades it.
    learns_average = average and not varies_gamma
    if gamma is None and not average and not varies_gamma:
        if isinstance(source, MDP):
            learns_average = source.objective.average
        elif model is not None and model.objective.average:
            average = True
            learns_average = True
        elif model is not None:
            gamma = model.gamma

    if learners == [None]:
        table_options = {name: job_options[name] for name in ("bins", "state", "start_from")}
        learners = [default_learner(source, learns_average, **table_options)]
    learners = [learner_of(learner) for learner in learners]
    entries, entry_learners = make_entries(learners, varied)
    keys = _run_keys(len(entries), seeds)
    workers = _count_workers(workers)
    if steps is None and episodes is None:
        steps = _default_steps(source, average)
    job_options.update(
        steps=steps, episodes=episodes, horizon=horizon, average=average, minimize=minimize
    )
    gammas = [entry.settings.get("gamma", gamma) for entry in entries]
    jobs = [job_of(source, gamma=entry_gamma, **job_options) for entry_gamma in gammas]
    for learner, job in zip(entry_learners, jobs, strict=True):
        check_learner_suits_job(learner, job)
    return ComparisonPlan(
        source=source,
        varied=varied,
        entries=entries,
        learners=entry_learners,
        jobs=jobs,
        keys=keys,
        workers=workers,
        model=model,
        models_by_gamma=_models_by_gamma(model, jobs, gammas, average),
    )


def _as_list(learners: Any) -> list[Any]:
    """Return several learners as a list, and one, or None for the usual one, as a list of one."""
    if isinstance(learners, Iterable) and not isinstance(learners, str):
        return list(learners)
    return [learners]


def _count_workers(workers: int | None) -> int:
    if workers is None:
        return int(cpu_count())
    return require_count("workers", workers, 1, _MAX_WORKERS)


def _default_steps(source: "MDP | Env", average: bool) -> int:
    if not isinstance(source, MDP):
        return _DEFAULT_LIVE_STEPS
    n_pairs = source.space.n_pairs
    # Asking for average reward drops a model's horizon.
    if source.horizon is not None and not average:
        n_pairs = unrolled_pair_count(source)
    return max(_MIN_DEFAULT_MODEL_STEPS, _DEFAULT_STEPS_PER_PAIR * n_pairs)


def _models_by_gamma(
    model: MDP | None, jobs: Sequence[Job], gammas: Sequence[float | None], average: bool
) -> dict[float, MDP]:
    """Return the model that grades each job, by the job's gamma.

    `gammas` holds the gamma that was asked of each job. Where that is None, the model keeps its
    own, which may differ from the job's.
    """
    models: dict[float, MDP] = {}
    if model is None:
        return models
    for job, gamma in zip(jobs, gammas, strict=True):
        if job.objective.gamma not in models:
            check_optimum(job)
            grading_model = with_objective(model, gamma=gamma, average=average)
            check_same_horizon(job.objective.horizon, grading_model)
            models[job.objective.gamma] = grading_model
    return models


def _run_keys(n_entries: int, seeds: int | Iterable[int]) -> list[RunKey]:
    """Return the runs seed by seed, so that a comparison cut short is still a fair one."""
    seed_list: Sequence[int]
    if isinstance(seeds, Iterable):
        # One more than the limit is enough to refuse an endless iterator.
        seed_list = list(itertools.islice(seeds, MAX_RUNS + 1))
    else:
        seed_list = range(require_count("seeds", seeds))
    n_runs = n_entries * len(seed_list)
    if not 0 < n_runs <= MAX_RUNS:
        raise BellmapError(f"that is {n_runs:,} runs; a comparison takes 1 to {MAX_RUNS:,}")
    distinct_seeds = dict.fromkeys(map(require_seed, seed_list))
    return [RunKey(entry, seed) for seed in distinct_seeds for entry in range(n_entries)]
