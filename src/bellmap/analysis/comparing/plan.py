"""Checking the arguments of `compare`, and turning them into the runs to be made.

Nothing here trains or connects, so a bad request is refused before any work is done.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bellmap._util import lazy_jit
from bellmap._util.errors import BellmapError, require_function
from bellmap.analysis.comparing.arguments import (
    check_prediction,
    checkpoint_counts,
    count_workers,
    default_steps,
    learners_of,
    names_and_candidates,
    run_keys,
    seed_list,
    settle_objective,
)
from bellmap.analysis.comparing.batches import is_compiled
from bellmap.analysis.comparing.cases import Requests, SeededModels, model_from_seed
from bellmap.analysis.comparing.entries import Vary, make_entries, varied_values
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.grading_model import check_same_horizon
from bellmap.analysis.comparing.trials import Measure, RunKey
from bellmap.learning.learner import Job, Learner
from bellmap.learning.request import (
    check_optimum,
    has_same_pairs,
    job_of,
    with_objective,
)
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.results.comparison import Entry

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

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
        is_small = len(self.model.stored_dynamics.next_state) <= _MAX_SHORT_RUN_OUTCOMES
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
    seeds = seed_list(seeds)
    make_model = None
    if callable(source):
        if model is not None or options["changes"] is not None:
            raise BellmapError("each seed has its own model, so leave out model and changes")
        hint = "; to compare in an environment, give one that is already made"
        require_function("a source that makes models", source, ["seed"], hint)
        make_model = source
        source = model_from_seed(source, seeds[0])
    check_prediction(source, policy, state_weights, model, options)

    varied = varied_values(vary)
    source, model, options = settle_objective(source, model, options, varied)
    names, candidates = names_and_candidates(learners)
    learners = learners_of(candidates, source, options, has_policy=policy is not None)
    entries, entry_learners = make_entries(learners, varied, names)
    keys = run_keys(len(entries), seeds)
    workers = count_workers(workers)

    if options["steps"] is None and options["episodes"] is None:
        options["steps"] = default_steps(source, options["average"])
    gammas = [entry.settings.get("gamma", options["gamma"]) for entry in entries]
    entry_options = [options | {"gamma": gamma} for gamma in gammas]
    first_job = job_of(source, **entry_options[0])
    counts = checkpoint_counts(checkpoints, first_job, len(keys))
    requests = Requests(entry_learners, entry_options, counts, policy, state_weights)
    jobs = [requests.job(entry, source) for entry in range(len(entries))]
    if first_job.earlier_models and model is not None and _is_source(model, source):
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


def _is_source(model: MDP, source: "MDP | Env") -> bool:
    return isinstance(source, MDP) and source.stored_dynamics is model.stored_dynamics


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
