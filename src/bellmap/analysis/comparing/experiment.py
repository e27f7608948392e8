"""Everything that a worker needs to carry out any run of a comparison, and how it does so."""

import dataclasses
import hashlib
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bellmap.analysis.comparing.grading import CheckpointGrader, Reference
from bellmap.learning.learner import Checkpoint, Job, Learner, Setting
from bellmap.model.mdp import MDP
from bellmap.results.comparison import Entry, Trial

if TYPE_CHECKING:
    from bellmap.sources.gym.snapshot import Snapshot

_EPISODES_PER_CHECKPOINT = 5

# The position of an entry, and a seed.
Key = tuple[int, int]
# A run's measurements, and the settings that it really had.
Finished = tuple[Trial, Mapping[str, Setting]]


@dataclass(frozen=True)
class Experiment:
    """What is to be run, and how it is graded. It is sent to each worker once."""

    entries: Sequence[Entry]
    learners: Sequence[Learner]
    jobs: Sequence[Job]
    """For each entry; a run adds its seed."""
    references: Mapping[float, Reference]
    """What to grade against, by each job's gamma; nothing if there is no model."""
    measure: str
    snapshot: "Snapshot | None" = None
    """Of a live environment, of which each run gets a copy."""

    def full_measure(self) -> str:
        """Return the measure, with the objectives that grade and any model that is learned from."""
        parts = [self.measure, *(repr(each.model.objective) for each in self.references.values())]
        source = self.jobs[0].source
        if isinstance(source, MDP):
            digest = hashlib.sha256()
            for array in source.dynamics.probability, source.dynamics.reward, source.start:
                digest.update(array.tobytes())
            parts += [source.fingerprint, str(source.step_limit), digest.hexdigest()]
        return " ".join(parts)


def run_batch(
    experiment: Experiment, keys: Sequence[Key], cancel: threading.Event | None = None
) -> list[Finished]:
    """Carry out some runs. One that fails gives a trial that says why."""
    trials = []
    for key in keys:
        try:
            trials.append(_trial(experiment, *key, cancel))
        except Exception as error:  # A user's environment or learner can fail in any way.
            trials.append(failed(key, error))
    return trials


def failed(key: Key, error: BaseException) -> Finished:
    """Return the trial of a run that raised `error`."""
    return Trial(*key, error=f"{type(error).__name__}: {error}"), {}


def _trial(
    experiment: Experiment, entry: int, seed: int, cancel: threading.Event | None
) -> Finished:
    job = experiment.jobs[entry]
    reference = experiment.references.get(job.objective.gamma)
    grader = CheckpointGrader(reference) if reference else None
    moments: list[tuple[int, int, float]] = []
    grading = 0.0

    def observe(checkpoint: Checkpoint) -> None:
        nonlocal grading
        paused = time.perf_counter()
        grade = grader.loss_of(*checkpoint.table()) if grader else _by_play(checkpoint)
        moments.append((checkpoint.steps, checkpoint.episodes, grade))
        grading += time.perf_counter() - paused

    # A fresh copy, so that no run depends on which ran before it in the same process.
    source = experiment.snapshot.copy() if experiment.snapshot else job.source
    began = time.perf_counter()
    run = experiment.learners[entry].train(
        dataclasses.replace(job, source=source, seed=seed, observe=observe, cancel=cancel)
    )
    seconds = time.perf_counter() - began - grading
    if run.interrupted:
        raise KeyboardInterrupt
    steps, episodes, curve = map(np.array, zip(*moments, strict=True))
    greedy = None if run.greedy_return is None else run.greedy_return.mean
    returns = run.episode_returns
    if reference and reference.model.objective.minimize != job.objective.minimize:
        # A comparison speaks in the terms of the model that grades it: rewards, or else costs.
        returns = -returns
        greedy = None if greedy is None else -greedy
    later = run.means_between(returns, np.array([run.episodes // 2, run.episodes]))
    trial = Trial(
        entry,
        seed,
        run.steps,
        run.episodes,
        greedy_return=greedy,
        seconds=seconds,
        curve=(*curve[:-1].tolist(), curve[-1] if greedy is None else greedy),
        online=tuple(run.means_between(returns, np.append(0, episodes)).tolist()),
        online_return=float(later[0]) if run.episodes else None,
    )
    if grader:
        trial = grader.completed(trial, run, steps, curve, experiment.measure)
    return trial, run.settings


def _by_play(checkpoint: Checkpoint) -> float:
    return float(checkpoint.play(_EPISODES_PER_CHECKPOINT).mean())
