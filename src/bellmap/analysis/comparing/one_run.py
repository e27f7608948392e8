"""Carrying out any one run of a comparison, and grading it at each checkpoint as it goes."""

import dataclasses
import threading
import time

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.grading import CheckpointGrader, Reference
from bellmap.analysis.comparing.prediction import TrueValues
from bellmap.analysis.comparing.trials import (
    Experience,
    Fields,
    FinishedRun,
    Measure,
    RunKey,
    policy_fields,
    trials_of,
)
from bellmap.learning.horizon.training import train
from bellmap.learning.learner import Checkpoint
from bellmap.results.run import Run

# Without a model, a checkpoint is graded by this many greedy episodes. More would smooth one run's
# curve, but they are played at every checkpoint, and the curves are averaged over seeds anyway.
_EPISODES_PER_CHECKPOINT = 5


def carry_out(experiment: Experiment, key: RunKey, cancel: threading.Event | None) -> FinishedRun:
    """Train one entry's learner with one seed, and grade it as it goes."""
    learner, job, reference = experiment.case(key)
    recorder = _CheckpointRecorder(reference)
    source = job.source
    if experiment.snapshot is not None:
        # With a fresh copy, no run depends on which ran before it in the same process.
        source = experiment.snapshot.copy()
    job = dataclasses.replace(
        job, source=source, seed=key.seed, observe=recorder.observe, cancel=cancel
    )

    start_time = time.perf_counter()
    run = train(learner, job)
    seconds = time.perf_counter() - start_time - recorder.seconds_grading
    if run.interrupted:
        raise KeyboardInterrupt
    if not recorder.grades:
        raise ValueError("the learner reported no checkpoints")

    # A comparison speaks in the terms of the model that grades it: rewards, or else costs.
    sign = 1.0
    if reference is not None and reference.model.objective.minimize != job.objective.minimize:
        sign = -1.0
    experience = recorder.experience(run, sign, seconds)
    fields = recorder.fields(run, sign, experiment.measure, has_changed=bool(job.earlier_models))
    [trial] = trials_of([key], experience, fields)
    return FinishedRun(trial, run.settings)


class _CheckpointRecorder:
    """Grades one run at each checkpoint, and keeps the grades."""

    def __init__(self, reference: Reference | TrueValues | None) -> None:
        self._truth = reference if isinstance(reference, TrueValues) else None
        self._grader = CheckpointGrader(reference) if isinstance(reference, Reference) else None
        self._steps: list[int] = []
        self._episodes: list[int] = []
        self.grades: list[float] = []
        self.seconds_grading = 0.0

    def observe(self, checkpoint: Checkpoint) -> None:
        """Note the exact loss or error, or without a model the return of a few greedy episodes."""
        start_time = time.perf_counter()
        if self._grader is not None:
            grade = self._grader.grade_checkpoint(*checkpoint.table())
        elif self._truth is not None:
            table, _ = checkpoint.table()
            grade = float(self._truth.rms_error(table.V))
        else:
            grade = float(checkpoint.play(_EPISODES_PER_CHECKPOINT).mean())
        self._steps.append(checkpoint.steps)
        self._episodes.append(checkpoint.episodes)
        self.grades.append(grade)
        self.seconds_grading += time.perf_counter() - start_time

    def experience(self, run: Run, sign: float, seconds: float) -> Experience:
        """Return what the finished run did, with its returns multiplied by `sign`."""

        def sums_until(history: Floats, episodes: list[int]) -> Floats:
            return run.sums_until(history, np.array(episodes))

        returns = sign * run.episode_returns
        return Experience(
            steps=np.array([self._steps]),
            episodes=np.array([self._episodes]),
            return_sums=np.array([sums_until(returns, self._episodes)]),
            length_sums=np.array([sums_until(run.episode_lengths, self._episodes)]),
            earlier_half_sums=sums_until(returns, [run.episodes // 2]),
            seconds=np.array([seconds]),
        )

    def fields(self, run: Run, sign: float, measure: Measure, has_changed: bool) -> Fields:
        """Return the fields of the trial that grade the finished run."""
        curve = list(self.grades)
        fields: Fields = {}
        if run.greedy_return is not None:
            fields["greedy_return"] = [sign * run.greedy_return.mean]
            # The run's own final estimate rests on more episodes than a checkpoint's.
            curve[-1] = sign * run.greedy_return.mean
        if self._grader is None:
            return fields | {"curve": [tuple(curve)]}

        grades = self._grader.final_grades(run)
        if has_changed:
            # The gaps are those of the last world, and would misjudge the steps before it.
            grades = grades._replace(regrets=None, optimal_steps=None)
        return fields | policy_fields(grades, np.array([self._steps]), measure)
