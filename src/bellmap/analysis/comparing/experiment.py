"""Everything that a worker needs to carry out any run of a comparison, and how it does so."""

import dataclasses
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bellmap.analysis.loss import AUDIT_TOLERANCE, loss_of
from bellmap.learning.learner import Checkpoint, Job, Learner
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.results.audit import relative_loss
from bellmap.results.comparison import NEAR, Entry, Trial
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import policy_of

if TYPE_CHECKING:
    from bellmap.sources.gym.snapshot import Snapshot

_EPISODES_PER_CHECKPOINT = 5

# The position of an entry, and a seed.
Key = tuple[int, int]


@dataclass(frozen=True)
class Experiment:
    """What is to be run, and how it is graded. It is sent to each worker once."""

    entries: Sequence[Entry]
    learners: Sequence[Learner]
    jobs: Sequence[Job]
    """For each entry; a run adds its seed."""
    model: MDP | None
    """What to grade against."""
    optima: Mapping[float, Solution]
    """The model's solution at each gamma."""
    measure: str
    snapshot: "Snapshot | None" = None
    """Of a live environment, of which each run gets a copy."""


def run_batch(
    experiment: Experiment, keys: Sequence[Key], cancel: threading.Event | None = None
) -> list[Trial]:
    """Carry out some runs. One that fails gives a trial that says why."""
    trials = []
    for key in keys:
        try:
            trials.append(_trial(experiment, *key, cancel))
        except Exception as error:  # A user's environment or learner can fail in any way.
            trials.append(failed(key, error))
    return trials


def failed(key: Key, error: BaseException) -> Trial:
    """Return the trial of a run that raised `error`."""
    return Trial(*key, error=f"{type(error).__name__}: {error}")


def _trial(experiment: Experiment, entry: int, seed: int, cancel: threading.Event | None) -> Trial:
    job = experiment.jobs[entry]
    gamma = job.objective.gamma
    model = experiment.model.replace(gamma=gamma) if experiment.model else None
    grade = _by_play if model is None else _exactly(model, experiment.optima[gamma])
    moments: list[tuple[int, int, float]] = []
    grading = 0.0

    def observe(checkpoint: Checkpoint) -> None:
        nonlocal grading
        paused = time.perf_counter()
        moments.append((checkpoint.steps, checkpoint.episodes, grade(checkpoint)))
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
    trial = Trial(
        entry,
        seed,
        run.steps,
        run.episodes,
        greedy_return=greedy,
        seconds=seconds,
        online=tuple(run.means_between(run.episode_returns, np.append(0, episodes)).tolist()),
    )
    if model is None:
        return dataclasses.replace(
            trial, curve=(*curve[:-1].tolist(), curve[-1] if greedy is None else greedy)
        )

    # The final grade is the audit's own, so that `learn` reproduces it to the last digit.
    optimal, played = experiment.optima[gamma], evaluate(model, run, AUDIT_TOLERANCE)
    curve[-1] = loss = loss_of(optimal, played.worth, played.errors)
    shares = np.array([relative_loss(each, optimal) for each in curve.tolist()])
    settled = np.flatnonzero(shares > NEAR).max(initial=-1) + 1
    return dataclasses.replace(
        trial,
        loss=loss,
        relative_loss=float(shares[-1]),
        policy_value=played.start_value,
        optimal_value=optimal.start_value,
        steps_to_near=int(steps[settled]) if settled < len(steps) else None,
        curve=tuple((curve if experiment.measure == "loss" else shares).tolist()),
    )


def _by_play(checkpoint: Checkpoint) -> float:
    return float(checkpoint.play(_EPISODES_PER_CHECKPOINT).mean())


def _exactly(model: MDP, optimal: Solution) -> Callable[[Checkpoint], float]:
    from bellmap.planning.policy_values import PolicyValues

    values = PolicyValues(model)
    latest: dict[bytes, float] = {}

    def loss(checkpoint: Checkpoint) -> float:
        table = checkpoint.table()
        chosen = table.chosen
        if table.space is not model.space:
            chosen = np.full(model.n_states, -1)
            chosen[~model.space.terminal] = np.flatnonzero(policy_of(model, table).weights)
        if (key := chosen.tobytes()) not in latest:
            latest.clear()
            latest[key] = loss_of(optimal, values.of(chosen))
        return latest[key]

    return loss
