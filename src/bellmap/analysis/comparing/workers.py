"""Carrying out runs on this machine's cores."""

import multiprocessing
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from typing import Any

from bellmap._util.processes import follow_parent
from bellmap._util.signals import unwinding_on_termination
from bellmap.analysis.comparing.experiment import Experiment, Finished, Key, failed, run_batch
from bellmap.learning.python_agent import AgentLearner
from bellmap.learning.tabular import TabularLearner
from bellmap.model.mdp import MDP

Arrivals = Generator[list[Finished], None, None]

# Compiled loops let go of the interpreter, so a few threads do as well as processes, and start
# at once. More would queue for the Python between the bursts.
_MOST_THREADS = 4
_STEPS_PER_BATCH, _LIVE_SLOWDOWN, _STEPS_PER_EPISODE = 20_000_000, 300, 100

_experiment_of_this_process: list[Experiment] = []


def batches(experiment: Experiment, keys: Sequence[Key], workers: int) -> list[Sequence[Key]]:
    """Group small runs into about a second's work, leaving several batches for each worker."""
    job = experiment.jobs[0]
    steps = job.steps or _STEPS_PER_EPISODE * (job.episodes or 1)
    cost = max(steps * (1 if _is_compiled(experiment) else _LIVE_SLOWDOWN), _STEPS_PER_BATCH // 50)
    size = max(1, min(_STEPS_PER_BATCH // cost, len(keys) // (8 * workers)))
    return [keys[first : first + size] for first in range(0, len(keys), size)]


def run_locally(experiment: Experiment, keys: Sequence[Key], workers: int) -> Arrivals:
    """Yield the trials of `keys` as they finish, from threads or from processes."""
    if workers == 1 or len(keys) <= 1:
        return (run_batch(experiment, [key]) for key in keys)
    threaded = _is_compiled(experiment) and workers <= _MOST_THREADS
    return (_in_threads if threaded else _in_processes)(experiment, keys, min(workers, len(keys)))


def _is_compiled(experiment: Experiment) -> bool:
    tabular = all(
        isinstance(learner, TabularLearner) and not isinstance(learner, AgentLearner)
        for learner in experiment.learners
    )
    return tabular and isinstance(experiment.jobs[0].source, MDP)


def _in_threads(experiment: Experiment, keys: Sequence[Key], workers: int) -> Arrivals:
    cancel, pool = threading.Event(), ThreadPoolExecutor(workers)
    try:
        for future in as_completed(
            pool.submit(run_batch, experiment, [key], cancel) for key in keys
        ):
            yield future.result()
    finally:
        cancel.set()
        pool.shutdown(cancel_futures=True)


def _in_processes(experiment: Experiment, keys: Sequence[Key], workers: int) -> Arrivals:
    """If a run takes its process down, the pool goes with it; each run then gets its own try."""
    remaining = dict.fromkeys(keys)
    while remaining:
        try:
            for trials in _in_one_pool(
                experiment, batches(experiment, list(remaining), workers), workers
            ):
                for trial, _ in trials:
                    del remaining[trial.entry, trial.seed]
                yield trials
        except BrokenExecutor:
            for key in list(remaining)[: 2 * workers]:
                del remaining[key]
                try:
                    yield from _in_one_pool(experiment, [[key]], 1)
                except BrokenExecutor:
                    yield [failed(key, ChildProcessError("its process died"))]


def _in_one_pool(experiment: Experiment, groups: Sequence[Sequence[Key]], workers: int) -> Arrivals:
    # Unlike the standard pool, loky can send classes that a script or a notebook defines.
    from loky import ProcessPoolExecutor

    # A parent that is killed outright cannot shut its pool down, so the workers watch this pipe.
    # `multiprocessing.parent_process().sentinel` would do, but loky sets it only on Windows.
    workers_end, parents_end = multiprocessing.Pipe(duplex=False)
    # Without its exit handlers, loky would warn of leaked semaphores.
    with unwinding_on_termination(exit_normally=True), workers_end, parents_end:
        pool = ProcessPoolExecutor(workers, initializer=_adopt, initargs=(experiment, workers_end))
        try:
            for future in as_completed(pool.submit(_run_adopted, group) for group in groups):
                yield future.result()
        finally:
            pool.shutdown(kill_workers=True)


def _adopt(experiment: Experiment, pipe_from_parent: Any) -> None:
    follow_parent(pipe_from_parent.recv_bytes)
    _experiment_of_this_process.append(experiment)


def _run_adopted(keys: Sequence[Key]) -> list[Finished]:
    return run_batch(_experiment_of_this_process[0], keys)
