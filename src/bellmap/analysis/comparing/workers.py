"""Carrying out runs on this machine's cores."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from typing import Any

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

    pool: Any = ProcessPoolExecutor(workers, initializer=_adopt, initargs=(experiment, os.getpid()))
    try:
        with _unwinding_on_sigterm():
            for future in as_completed(pool.submit(_run_adopted, group) for group in groups):
                yield future.result()
    finally:
        pool.shutdown(kill_workers=True)


@contextlib.contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into an exit that shuts the pool down, unless the program handles it itself."""
    usual = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _adopt(experiment: Experiment, parent: int) -> None:
    # A parent that is killed outright cannot shut its pool down.
    if os.getppid() == parent:
        threading.Thread(target=_leave_with, args=[parent], daemon=True).start()
    elif os.name == "posix":
        os._exit(1)
    # Ctrl-C reaches every process in the terminal, and it is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _experiment_of_this_process.append(experiment)


def _run_adopted(keys: Sequence[Key]) -> list[Finished]:
    return run_batch(_experiment_of_this_process[0], keys)
