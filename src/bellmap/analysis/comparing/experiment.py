"""Everything that a worker needs to carry out any run of a comparison, and how it does so."""

import dataclasses
import enum
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bellmap._util import lazy_jit
from bellmap.analysis.comparing.grading import CheckpointGrader, Reference
from bellmap.learning.horizon.training import train
from bellmap.learning.learner import Checkpoint, Job, Learner, Setting
from bellmap.results.comparison import Entry, Trial
from bellmap.results.run import Run

if TYPE_CHECKING:
    from bellmap.sources.gym.snapshot import Snapshot

# Without a model, a checkpoint is graded by this many greedy episodes. More would smooth one run's
# curve, but they are played at every checkpoint, and the curves are averaged over seeds anyway.
_EPISODES_PER_CHECKPOINT = 5


class Measure(enum.StrEnum):
    """What a comparison ranks by. The values are those of `Comparison.measure`."""

    LOSS = "loss"
    RELATIVE_LOSS = "relative loss"
    """Used if gamma varies, since losses under different gammas have different scales."""
    GREEDY_RETURN = "greedy return"
    """Used if there is no model to grade on."""


class RunKey(NamedTuple):
    """Names one run of a comparison."""

    entry: int
    """The position of the entry."""
    seed: int


class FinishedRun(NamedTuple):
    """What a worker sends back for one run."""

    trial: Trial
    settings: Mapping[str, Setting]
    """The settings that the run really had. A run that failed has none."""

    @property
    def key(self) -> RunKey:
        """Which run this is."""
        return RunKey(self.trial.entry, self.trial.seed)


@dataclass(frozen=True)
class Experiment:
    """What is to be run, and how it is graded. It is sent to each worker once."""

    entries: Sequence[Entry]
    learners: Sequence[Learner]
    """The learner of each entry."""
    jobs: Sequence[Job]
    """The job of each entry, to which a run adds its seed."""
    references: Mapping[float, Reference]
    """What to grade against, by each job's gamma. This is empty if there is no model."""
    measure: Measure
    snapshot: "Snapshot | None" = None
    """The live environment, if the source is one. Each run gets a copy."""


def run_batch(
    experiment: Experiment, keys: Sequence[RunKey], cancel: threading.Event | None = None
) -> list[FinishedRun]:
    """Carry out some runs. One that fails gives a trial that says why.

    Setting `cancel` from another thread stops the batch, as Ctrl-C does.
    """
    # Every worker must grade by the same code, so that not even last digits depend on the workers.
    lazy_jit.compile_from_now()
    finished = []
    for key in keys:
        try:
            finished.append(_carry_out(experiment, key, cancel))
        except Exception as error:  # A user's environment or learner can fail in any way.
            finished.append(failed_run(key, error))
    return finished


def failed_run(key: RunKey, error: BaseException) -> FinishedRun:
    """Return the record of a run that raised `error`."""
    trial = Trial(entry=key.entry, seed=key.seed, error=f"{type(error).__name__}: {error}")
    return FinishedRun(trial, settings={})


class _CheckpointRecorder:
    """Grades the greedy policy at each checkpoint of one run, and keeps the grades."""

    def __init__(self, grader: CheckpointGrader | None) -> None:
        self._grader = grader
        self.steps: list[int] = []
        self.episodes: list[int] = []
        self.grades: list[float] = []
        self.seconds_grading = 0.0

    def observe(self, checkpoint: Checkpoint) -> None:
        """Note the exact loss, or without a model the mean return of a few greedy episodes."""
        start_time = time.perf_counter()
        if self._grader is None:
            grade = float(checkpoint.play(_EPISODES_PER_CHECKPOINT).mean())
        else:
            table, visits = checkpoint.table()
            grade = self._grader.grade_checkpoint(table, visits)
        self.steps.append(checkpoint.steps)
        self.episodes.append(checkpoint.episodes)
        self.grades.append(grade)
        self.seconds_grading += time.perf_counter() - start_time


def _carry_out(experiment: Experiment, key: RunKey, cancel: threading.Event | None) -> FinishedRun:
    """Train one entry's learner with one seed, and grade it as it goes."""
    job = experiment.jobs[key.entry]
    reference = experiment.references.get(job.objective.gamma)
    grader = None if reference is None else CheckpointGrader(reference)
    recorder = _CheckpointRecorder(grader)
    source = job.source
    if experiment.snapshot is not None:
        # With a fresh copy, no run depends on which ran before it in the same process.
        source = experiment.snapshot.copy()
    job = dataclasses.replace(
        job, source=source, seed=key.seed, observe=recorder.observe, cancel=cancel
    )

    start_time = time.perf_counter()
    run = train(experiment.learners[key.entry], job)
    seconds = time.perf_counter() - start_time - recorder.seconds_grading
    if run.interrupted:
        raise KeyboardInterrupt
    if not recorder.grades:
        raise ValueError("the learner reported no checkpoints")

    # A comparison speaks in the terms of the model that grades it: rewards, or else costs.
    negate = reference is not None and reference.model.objective.minimize != job.objective.minimize
    trial = _measure_run(key, run, recorder, seconds, negate)
    if grader is not None:
        relative = experiment.measure is Measure.RELATIVE_LOSS
        trial = grader.add_grades(trial, run, recorder.steps, relative_curve=relative)
    return FinishedRun(trial, run.settings)


def _measure_run(
    key: RunKey, run: Run, recorder: _CheckpointRecorder, seconds: float, negate: bool
) -> Trial:
    """Return the trial of a run, with all that needs no model. `negate` flips its returns."""
    returns = -run.episode_returns if negate else run.episode_returns
    curve = np.array(recorder.grades).tolist()
    greedy_return = None
    if run.greedy_return is not None:
        greedy_return = -run.greedy_return.mean if negate else run.greedy_return.mean
        # The run's own final estimate rests on more episodes than a checkpoint's.
        curve[-1] = greedy_return

    online_curve = run.means_between(returns, np.append(0, recorder.episodes))
    online_return = None
    if run.episodes:
        later_half = np.array([run.episodes // 2, run.episodes])
        online_return = float(run.means_between(returns, later_half)[0])
    return Trial(
        entry=key.entry,
        seed=key.seed,
        steps=run.steps,
        episodes=run.episodes,
        greedy_return=greedy_return,
        seconds=seconds,
        curve=tuple(curve),
        online=tuple(online_curve.tolist()),
        online_return=online_return,
    )
