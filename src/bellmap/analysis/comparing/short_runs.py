"""Carrying out and grading a batch of short runs of one entry, without a fixed cost for each.

The trials are those that `one_run.py` would give, up to the accuracy of the grades.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.prediction import TrueValues
from bellmap.analysis.comparing.stacked_models import StackedModels
from bellmap.analysis.comparing.trials import (
    Experience,
    Fields,
    FinishedRun,
    RunKey,
    curves_of,
    policy_fields,
    trials_of,
)
from bellmap.learning.engine.short_runs import ShortRuns, run_short
from bellmap.learning.engine.task import in_users_sign
from bellmap.learning.tabular import TabularLearner
from bellmap.model.mdp import MDP


@dataclass(frozen=True, eq=False)
class _Worlds:
    """What the runs of a batch play on and are graded on. Entries with one gamma share it."""

    models: Sequence[MDP]
    """One for each seed, or one for all of them."""
    grading_models: Sequence[MDP]

    @cached_property
    def stacked(self) -> StackedModels:
        """The grading models, solved."""
        return StackedModels(self.grading_models)


def carry_out_short(
    experiment: Experiment, keys: Sequence[RunKey], cancel: threading.Event | None
) -> list[FinishedRun] | None:
    """Return the runs of `keys`, which share an entry, or None if their models differ in form."""
    entry = keys[0].entry
    seeds = tuple(key.seed for key in keys)
    learner = experiment.learners[entry]
    assert isinstance(learner, TabularLearner)
    job = experiment.jobs[entry]
    worlds = _worlds_of(experiment, entry, seeds)
    if worlds is None:
        return None
    model_of_run = np.arange(len(seeds)) % len(worlds.models)
    models = [worlds.models[position] for position in model_of_run.tolist()]
    runs = run_short(learner, job, models, seeds, cancel)

    reference = experiment.references[job.objective.gamma]
    if isinstance(reference, TrueValues):
        fields = _error_fields(reference, runs)
    else:
        grades = worlds.stacked.grade(model_of_run, runs.preferences, runs.visits)
        fields = policy_fields(grades, runs.steps, experiment.measure)
    experience = Experience(
        steps=runs.steps,
        episodes=runs.episodes,
        return_sums=in_users_sign(runs.return_sums, job.objective),
        length_sums=runs.length_sums,
        earlier_half_sums=in_users_sign(runs.earlier_half_sums, job.objective),
        seconds=runs.seconds,
    )
    return [FinishedRun(trial, runs.settings) for trial in trials_of(keys, experience, fields)]


def _worlds_of(experiment: Experiment, entry: int, seeds: tuple[int, ...]) -> _Worlds | None:
    """Return the worlds of a batch. The next batch often has the same, so the latest are kept."""
    job = experiment.jobs[entry]
    assert isinstance(job.source, MDP)
    grading_model = experiment.references[job.objective.gamma].model
    if experiment.seeded is None:
        return _Worlds([job.source], [grading_model])

    cache_key = (seeds, job.objective)
    worlds: _Worlds | None = experiment.latest_worlds.get(cache_key)
    if worlds is None:
        models = [experiment.seeded.model(entry, seed) for seed in seeds]
        if not all(_has_same_form(model, job.source) for model in models):
            return None
        worlds = _Worlds(models, models)
        experiment.latest_worlds.clear()
        experiment.latest_worlds[cache_key] = worlds
    return worlds


def _has_same_form(model: MDP, other: MDP) -> bool:
    """Whether two models differ only in their outcomes and their start."""
    if model.objective != other.objective or model.step_limit != other.step_limit:
        return False
    if (model.noise is None) != (other.noise is None):
        return False
    space = model.space
    return space is other.space or np.array_equal(space.pair_offsets, other.space.pair_offsets)


def _error_fields(truth: TrueValues, runs: ShortRuns) -> Fields:
    """Return the curves of the errors of a predictor, whose pairs of a state all hold its value."""
    model = truth.model
    n_runs, n_checkpoints, n_pairs = runs.preferences.shape
    acts = ~model.space.terminal
    first_pairs = model.space.pair_offsets[:-1][acts]
    if n_pairs < model.space.n_pairs:
        # It played the policy's chain, which has one pair for each state that acts.
        first_pairs = np.arange(n_pairs)
    estimates = np.zeros((n_runs, n_checkpoints, model.n_states))
    estimates[..., acts] = model.objective.sign * runs.preferences[..., first_pairs]
    return {"curve": curves_of(truth.rms_error(estimates))}
