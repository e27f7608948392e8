"""Checking the arguments of `compare`, and turning them into the runs to be made.

Nothing here trains or connects, so a bad request is refused before any work is done.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from loky import cpu_count

from bellmap._util import lazy_jit
from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap.analysis.comparing.batches import is_compiled
from bellmap.analysis.comparing.cases import Requests, SeededModels, model_from_seed
from bellmap.analysis.comparing.entries import MAX_RUNS, Vary, make_entries, varied_values
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.grading_model import check_same_horizon, choose_grading_model
from bellmap.analysis.comparing.trials import Measure, RunKey
from bellmap.learning.estimate import predictor
from bellmap.learning.learner import Job, Learner
from bellmap.learning.predictors import Predictor
from bellmap.learning.request import (
    check_optimum,
    default_learner,
    has_same_pairs,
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
# A budget of up to this many steps or episodes is graded after each one.
_MAX_BUDGET_GRADED_THROUGHOUT = 100
# Each trial keeps six numbers for a checkpoint, so this many in all take about 10 GB.
_MAX_GRADES = 50_000_000
# Runs in batches need a loop of their own, and fewer than this would not repay compiling it.
_MIN_SHORT_RUNS = 100
# On a larger model, grading outweighs the fixed costs, and is quicker from the last checkpoint.
_MAX_SHORT_RUN_OUTCOMES = 2000


@dataclass(frozen=True)
class ComparisonPlan:
    """A request that has been checked. It has one learner and one job for each entry."""

    source: "MDP | Env"
    """The source, or the first seed's model if a function makes one for each seed."""
    make_model: Callable[[int], MDP] | None
    varied: Mapping[str, Sequence[Any]]
    entries: Sequence[Entry]
    requests: Requests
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
        if self.requests.policy is not None:
            return Measure.RMS_ERROR
        if "gamma" in self.varied:
            return Measure.RELATIVE_LOSS
        return Measure.LOSS

    def prepare_experiment(self) -> Experiment:
        """Solve the models that grade, take a snapshot of any environment, and return it all."""
        # A comparison repeats to the last digit, so it does not leave compiling to the clock.
        lazy_jit.compile_from_now()
        requests = self.requests
        trainings = [requests.training(entry, job) for entry, job in enumerate(self.jobs)]
        models = self.models_by_gamma
        snapshot = None
        if not isinstance(self.source, MDP):
            from bellmap.sources.gym.snapshot import Snapshot

            snapshot = Snapshot(self.source)
        return Experiment(
            entries=self.entries,
            learners=[learner for learner, _ in trainings],
            jobs=[job for _, job in trainings],
            references={gamma: requests.reference(model) for gamma, model in models.items()},
            measure=self.measure,
            snapshot=snapshot,
            seeded=None if self.make_model is None else SeededModels(self.make_model, requests),
            short_entries=self._short_entries(trainings),
        )

    def _short_entries(self, trainings: Sequence[tuple[Learner, Job]]) -> frozenset[int]:
        """Return the entries whose runs are quicker in batches, as `short_runs.py` makes them."""
        source = self.source
        if len(self.keys) < _MIN_SHORT_RUNS or not isinstance(source, MDP) or self.model is None:
            return frozenset()
        is_small = len(self.model.dynamics.next_state) <= _MAX_SHORT_RUN_OUTCOMES
        is_alike = has_same_pairs(source.space, self.model.space) and all(
            job.objective == self.models_by_gamma[job.objective.gamma].objective
            for job in self.jobs
        )
        # Each seed's model would have its own chain of the policy.
        has_many_chains = self.make_model is not None and self.requests.policy is not None
        if has_many_chains or not (is_small and is_alike):
            return frozenset()
        from bellmap.learning.engine.short_runs import can_be_short  # This loads Numba.

        entries = []
        for entry, (learner, job) in enumerate(trainings):
            if is_compiled(learner) and can_be_short(learner, job):
                entries.append(entry)
        return frozenset(entries)


def plan_comparison(
    source: "MDP | Env | Callable[[int], MDP]",
    learners: Any,
    *,
    seeds: int | Iterable[int],
    workers: int | None,
    vary: Vary | None,
    model: MDP | None,
    checkpoints: int | Iterable[int] | None,
    policy: Any,
    state_weights: Any,
    **options: Any,
) -> ComparisonPlan:
    """Check the arguments of `compare`. `options` are those that it shares with `learn`."""
    seed_list = _seed_list(seeds)
    make_model = None
    if callable(source):
        if model is not None or options["changes"] is not None:
            raise BellmapError("each seed has its own model, so leave out model and changes")
        make_model = source
        source = model_from_seed(source, seed_list[0])
    _check_prediction(source, policy, state_weights, model, options)

    varied = varied_values(vary)
    source, model, options = _settle_objective(source, model, options, varied)
    names, candidates = _names_and_candidates(learners)
    learners = _learners_of(candidates, source, options, has_policy=policy is not None)
    entries, entry_learners = make_entries(learners, varied, names)
    keys = _run_keys(len(entries), seed_list)
    workers = _count_workers(workers)

    if options["steps"] is None and options["episodes"] is None:
        options["steps"] = _default_steps(source, options["average"])
    gammas = [entry.settings.get("gamma", options["gamma"]) for entry in entries]
    entry_options = [options | {"gamma": gamma} for gamma in gammas]
    first_job = job_of(source, **entry_options[0])
    counts = _checkpoint_counts(checkpoints, first_job, len(keys))
    requests = Requests(entry_learners, entry_options, counts, policy, state_weights)
    jobs = [requests.job(entry, source) for entry in range(len(entries))]
    if first_job.earlier_models and model is not None and model.dynamics is _dynamics_of(source):
        # A world that changes is graded as it ends.
        assert isinstance(first_job.source, MDP)
        model = dataclasses.replace(first_job.source, objective=model.objective)
    return ComparisonPlan(
        source=source,
        make_model=make_model,
        varied=varied,
        entries=entries,
        requests=requests,
        jobs=jobs,
        keys=keys,
        workers=workers,
        model=model,
        models_by_gamma=_models_by_gamma(model, jobs, gammas, options["average"], policy),
    )


def _dynamics_of(source: "MDP | Env") -> object:
    return source.dynamics if isinstance(source, MDP) else None


def _check_prediction(
    source: "MDP | Env",
    policy: Any,
    state_weights: Any,
    model: MDP | None,
    options: Mapping[str, Any],
) -> None:
    """Refuse arguments that do not suit whether a policy is to be estimated or learned."""
    if policy is None:
        if state_weights is not None:
            raise BellmapError("state_weights weigh the errors of estimates, so they need a policy")
        return
    if not isinstance(source, MDP) or (model is not None and model is not source):
        raise BellmapError("estimates of a policy are compared on one model, which is the source")
    if options["exploring_starts"] or options["changes"] is not None:
        raise BellmapError("estimates of a policy take neither exploring_starts nor changes")


def _settle_objective(
    source: "MDP | Env", model: MDP | None, options: dict[str, Any], varied: Mapping[str, Any]
) -> "tuple[MDP | Env, MDP | None, dict[str, Any]]":
    """Return the source, the model that grades, and `options` with the objective of the runs.

    If the arguments name no objective, a model keeps its own, and an environment takes that of the
    model that grades it.
    """
    options = dict(options)
    gamma = options["gamma"]
    if gamma is not None and "gamma" in varied and gamma not in varied["gamma"]:
        raise BellmapError(f"gamma is varied, so leave out gamma={gamma}, or add it to the list")
    model, options["minimize"] = choose_grading_model(source, model, options["minimize"])
    if model is not None:
        model = with_objective(model, horizon=options["horizon"])
    if isinstance(source, MDP):
        source = with_objective(source, horizon=options["horizon"])
    elif model is not None and not options["average"]:
        options["horizon"] = model.horizon

    names_no_objective = gamma is None and not options["average"] and "gamma" not in varied
    if names_no_objective and isinstance(source, MDP):
        options["average"] = source.objective.average
    elif names_no_objective and model is not None:
        options["average"] = model.objective.average
        options["gamma"] = None if model.objective.average else model.gamma
    return source, model, options


def _names_and_candidates(learners: Any) -> tuple[list[str], list[Any]]:
    """Return the names that the user gave, if any, and one or several learners as a list."""
    if isinstance(learners, Mapping):
        return [str(name) for name in learners], list(learners.values())
    if isinstance(learners, Iterable) and not isinstance(learners, str):
        return [], list(learners)
    return [], [learners]


def _learners_of(
    candidates: Sequence[Any], source: "MDP | Env", options: Mapping[str, Any], has_policy: bool
) -> list[Learner]:
    """Return the learners, which must be predictors if there is a policy, and otherwise not."""
    learners = []
    for candidate in candidates:
        learner: Learner
        if has_policy and (candidate is None or isinstance(candidate, str)):
            learner = predictor(candidate or "td0")  # type: ignore[arg-type]
        elif candidate is None:
            table_options = {name: options[name] for name in ("bins", "state", "start_from")}
            learner = default_learner(source, options["average"], **table_options)
        else:
            learner = learner_of(candidate)
        if isinstance(learner, Predictor) and not has_policy:
            raise BellmapError(f'{learner.name} needs a policy to estimate, as in policy="uniform"')
        if has_policy and not isinstance(learner, Predictor):
            raise BellmapError(
                f"{learner.name} learns a policy of its own; with policy, give methods of "
                'estimate, such as predictor("td0")'
            )
        learners.append(learner)
    return learners


def _checkpoint_counts(
    checkpoints: int | Iterable[int] | None, job: Job, n_runs: int
) -> tuple[int, ...] | None:
    """Return the steps or episodes at which to grade, from 0 to the budget, or None if as usual."""
    budget = job.episodes or job.steps
    assert budget is not None
    if checkpoints is None:
        if budget > _MAX_BUDGET_GRADED_THROUGHOUT:
            return None
        checkpoints = budget
    limit = _MAX_GRADES // n_runs
    if isinstance(checkpoints, Iterable):
        given = list(itertools.islice(checkpoints, limit + 1))
        counts = [require_count("a checkpoint", count, 0, budget) for count in given]
        n_checkpoints = len(counts)
    else:
        n_checkpoints = min(require_count("checkpoints", checkpoints), budget)
        counts = np.linspace(0, budget, min(n_checkpoints, limit) + 1).round().astype(int).tolist()
    if n_checkpoints > limit:
        raise BellmapError(f"with {n_runs:,} runs, there can be at most {limit:,} checkpoints")
    return tuple(sorted({0, *counts, budget}))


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
    model: MDP | None,
    jobs: Sequence[Job],
    gammas: Sequence[float | None],
    average: bool,
    policy: Any,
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
            if policy is None:
                check_optimum(job)
            grading_model = with_objective(model, gamma=gamma, average=average)
            check_same_horizon(job.objective.horizon, grading_model)
            models[job.objective.gamma] = grading_model
    return models


def _seed_list(seeds: int | Iterable[int]) -> Sequence[int]:
    """Return the distinct seeds. One more than the limit is enough to refuse an endless list."""
    if not isinstance(seeds, Iterable):
        return range(require_count("seeds", seeds))
    distinct_seeds = dict.fromkeys(map(require_seed, itertools.islice(seeds, MAX_RUNS + 1)))
    if not distinct_seeds:
        raise _run_count_error(0)
    return list(distinct_seeds)


def _run_keys(n_entries: int, seeds: Sequence[int]) -> list[RunKey]:
    """Return the runs seed by seed, so that a comparison cut short is still a fair one."""
    n_runs = n_entries * len(seeds)
    if not 0 < n_runs <= MAX_RUNS:
        raise _run_count_error(n_runs)
    return [RunKey(entry, seed) for seed in seeds for entry in range(n_entries)]


def _run_count_error(n_runs: int) -> BellmapError:
    return BellmapError(f"that is {n_runs:,} runs; a comparison takes 1 to {MAX_RUNS:,}")
