"""Carry out many short runs of one learner, with as little Python as possible for each.

Each is the run that `training.py` would make with its seed. But no `Run` is built, and the loop
copies the tables at the checkpoints by itself. That needs a run which Python never has to steer.
"""

import dataclasses
import threading
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import restoring_compiled_draws
from bellmap._util.progress import Progress
from bellmap._util.records import MutableCount
from bellmap.learning.engine.preparation import prepare_trainer
from bellmap.learning.engine.recording import Recording
from bellmap.learning.engine.reported_settings import reported_settings
from bellmap.learning.engine.run_settings import RunSettings
from bellmap.learning.engine.start import starting_point
from bellmap.learning.engine.task import ModelTask
from bellmap.learning.engine.trainer import HISTORY_ENTRIES, Trainer
from bellmap.learning.learner import Job, Setting, observed_counts
from bellmap.learning.settings import TabularSettings
from bellmap.model.mdp import MDP


class ShortRuns(NamedTuple):
    """What some runs were like at each checkpoint. The first axis of every array is the run.

    Values and rewards are to be maximised, and pairs are the model's.
    """

    preferences: Floats
    """Runs x checkpoints x pairs: Q, or an actor's preferences."""
    visits: Ints
    """Runs x checkpoints x pairs."""
    steps: Ints
    episodes: Ints
    return_sums: Floats
    """The sum of the returns of the episodes so far."""
    length_sums: Floats
    """The sum of their lengths."""
    earlier_half_sums: Floats
    """For each run, the sum of the returns of the earlier half of all its episodes."""
    seconds: Floats
    settings: Mapping[str, Setting]


def can_be_short(learner: TabularSettings, job: Job) -> bool:
    """Return whether the loop can carry out a job with a budget from its start to its end."""
    if not isinstance(job.source, MDP) or job.objective.kind not in ("discounted", "total"):
        return False
    if job.start_from is not None or job.earlier_models:
        return False
    if learner.feature_set is not None or (job.steps or job.episodes or 0) >= HISTORY_ENTRIES:
        return False
    settings = _settings_of(learner, ModelTask(job.source, job), job)
    if settings.adapts_to_experience:
        return False
    return learner.has_actor or prepare_trainer(settings).algorithm.refresh_q is None


@restoring_compiled_draws()
def run_short(
    learner: TabularSettings,
    job: Job,
    models: Sequence[MDP],
    seeds: Sequence[int],
    cancel: threading.Event | None,
) -> ShortRuns:
    """Carry out `job` once for each seed, on its model, which is like the job's own in form."""
    budget = job.episodes or job.steps
    assert budget is not None
    counts = np.array(observed_counts(job, budget))
    shape = (len(seeds), len(counts))
    task = ModelTask(models[0], job)
    n_pairs = task.pairs_in_use
    preferences = np.zeros((*shape, n_pairs))
    visits = np.zeros((*shape, n_pairs), np.int64)
    steps = np.zeros(shape, np.int64)
    episodes = np.zeros(shape, np.int64)
    return_sums = np.zeros(shape)
    length_sums = np.zeros(shape)
    earlier_half_sums = np.zeros(len(seeds))
    seconds = np.zeros(len(seeds))

    progress = Progress("", quiet=True)
    previous: Trainer | None = None
    for run, (model, seed) in enumerate(zip(models, seeds, strict=True)):
        start_time = time.perf_counter()
        task.restart(model, seed)
        settings = _settings_of(learner, task, dataclasses.replace(job, seed=seed))
        trainer = prepare_trainer(settings, None if previous is None else previous.loop_settings)
        trainer.recording = Recording(
            counts=counts,
            n_recorded=MutableCount.zeros(),
            source=_live_preferences(trainer),
            preferences=preferences[run],
            visits=visits[run],
            steps=steps[run],
            episodes=episodes[run],
            return_sums=return_sums[run],
            length_sums=length_sums[run],
        )
        if previous is not None:
            trainer.reuse_loop_of(previous)
        trainer.run_until(budget, progress, cancel)
        previous = trainer

        earlier_half_sums[run] = trainer.return_sums[: trainer.episodes // 2].sum()
        seconds[run] = time.perf_counter() - start_time

    _, pairs = task.scope()
    return ShortRuns(
        preferences=preferences[..., pairs],
        visits=visits[..., pairs],
        steps=steps,
        episodes=episodes,
        return_sums=return_sums,
        length_sums=length_sums,
        earlier_half_sums=earlier_half_sums,
        seconds=seconds,
        settings=reported_settings(settings, trainer.algorithm.reported_settings),
    )


def _settings_of(learner: TabularSettings, task: ModelTask, job: Job) -> RunSettings:
    start = starting_point(task, None, learner.initial_value)
    return RunSettings(learner, task, job, start)


def _live_preferences(trainer: Trainer) -> Floats:
    """Return the array that the policy is greedy in, which the loop changes in place."""
    refresh_q = trainer.algorithm.refresh_q
    if refresh_q is None:
        return trainer.learner.q
    preferences = refresh_q(trainer.learner)
    assert preferences is not None
    return preferences
