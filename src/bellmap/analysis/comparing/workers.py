"""Carrying out runs on this machine's cores, in threads or in processes."""

import multiprocessing
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Future,
    ThreadPoolExecutor,
    as_completed,
    wait,
)
from typing import Any

from bellmap._util.processes import follow_parent
from bellmap._util.progress import diverting_notices, notify
from bellmap._util.signals import unwinding_on_termination
from bellmap.analysis.comparing.batches import (
    expected_steps,
    is_fully_compiled,
    run_batch,
    split_into_batches,
)
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.trials import FinishedRun, RunKey, failed_run

FinishedBatches = Generator[list[FinishedRun], None, None]
"""Yields runs as they finish. Closing it stops those that are under way."""

# Compiled loops let go of the interpreter, so a few threads do as well as processes, and start
# at once. More would queue for the Python between the bursts.
_MAX_THREADS = 4

# A run of fewer steps than this spends most of its time in Python, where threads only queue.
_MIN_STEPS_FOR_THREADS = 20_000

# The parent looks this often for notices from its worker processes.
_NOTICE_SECONDS = 0.2

# In a worker process, these are the experiment that it was started with, and a pipe for notices.
_worker_experiment: Experiment | None = None
_pipe_to_parent: Any = None


def run_locally(experiment: Experiment, keys: Sequence[RunKey], workers: int) -> FinishedBatches:
    """Yield the runs of `keys` as they finish, using up to `workers` cores."""
    batches = split_into_batches(experiment, keys, workers=None)
    are_all_short = len(experiment.short_entries) == len(experiment.entries)
    is_mostly_python = are_all_short and expected_steps(experiment.jobs[0]) < _MIN_STEPS_FOR_THREADS
    if workers == 1 or len(batches) <= 1 or is_mostly_python:
        return (run_batch(experiment, batch) for batch in batches)
    workers_needed = min(workers, len(batches))
    if is_fully_compiled(experiment) and workers <= _MAX_THREADS:
        return _run_in_threads(experiment, batches, workers_needed)
    return _run_in_processes(experiment, keys, workers_needed)


def _run_in_threads(
    experiment: Experiment, batches: Sequence[Sequence[RunKey]], workers: int
) -> FinishedBatches:
    cancel = threading.Event()
    pool = ThreadPoolExecutor(workers)
    try:
        futures = (pool.submit(run_batch, experiment, batch, cancel) for batch in batches)
        for future in as_completed(futures):
            yield future.result()
    finally:
        cancel.set()
        pool.shutdown(cancel_futures=True)


def _run_in_processes(
    experiment: Experiment, keys: Sequence[RunKey], workers: int
) -> FinishedBatches:
    """Carry out runs in a pool of processes, and survive a run that kills its process.

    Such a run breaks the whole pool, which does not say which run it was. So the earliest
    unfinished runs are each tried alone, and then a new pool takes the rest.
    """
    unfinished = dict.fromkeys(keys)  # This serves as a set that keeps its order.
    while unfinished:
        batches = split_into_batches(experiment, list(unfinished), workers)
        try:
            for finished_runs in _run_in_one_pool(experiment, batches, workers):
                for finished in finished_runs:
                    del unfinished[finished.key]
                yield finished_runs
        except BrokenExecutor:
            # Each worker had about one task under way and one waiting.
            suspects = list(unfinished)[: 2 * workers]
            for key in suspects:
                del unfinished[key]
                yield from _run_alone(experiment, key)


def _run_alone(experiment: Experiment, key: RunKey) -> FinishedBatches:
    """Carry out one run in a process of its own. If that dies, the run has failed."""
    try:
        yield from _run_in_one_pool(experiment, [[key]], workers=1)
    except BrokenExecutor:
        yield [failed_run(key, ChildProcessError("its process died"))]


def _run_in_one_pool(
    experiment: Experiment, batches: Sequence[Sequence[RunKey]], workers: int
) -> FinishedBatches:
    """Carry out batches in a new pool, and raise `BrokenExecutor` if one of its processes dies."""
    # Unlike the standard pool, loky can send classes that a script or a notebook defines.
    from loky import ProcessPoolExecutor

    # A parent that is killed outright cannot shut its pool down, so the workers watch this pipe.
    # `multiprocessing.parent_process().sentinel` would do, but loky sets it only on Windows.
    workers_end, parents_end = multiprocessing.Pipe(duplex=False)
    # The parent shows the workers' notices, so that each comes once and spares the progress bar.
    notice_reader, notice_writer = multiprocessing.Pipe(duplex=False)
    # Without its exit handlers, loky would warn of leaked semaphores.
    with (
        unwinding_on_termination(exit_normally=True),
        workers_end,
        parents_end,
        notice_reader,
        notice_writer,
    ):
        pool = ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(experiment, workers_end, notice_writer)
        )
        try:
            futures = {pool.submit(_run_batch_in_worker, batch) for batch in batches}
            yield from _results_showing_notices(futures, notice_reader)
        finally:
            pool.shutdown(kill_workers=True)


def _results_showing_notices(
    futures: set[Future[list[FinishedRun]]], notice_reader: Any
) -> FinishedBatches:
    """Yield the results of `futures` as they finish, and show the notices that come meanwhile."""
    while futures:
        finished, futures = wait(futures, _NOTICE_SECONDS, FIRST_COMPLETED)
        while notice_reader.poll():
            notify(notice_reader.recv())
        # A failure ends the pool, so the results that came with it go first.
        for future in sorted(finished, key=lambda future: future.exception() is not None):
            yield future.result()


def _start_worker(experiment: Experiment, pipe_from_parent: Any, pipe_to_parent: Any) -> None:
    """Keep the experiment in a new process, so that it need not be sent with every batch."""
    global _worker_experiment, _pipe_to_parent
    follow_parent(pipe_from_parent.recv_bytes)
    _worker_experiment = experiment
    _pipe_to_parent = pipe_to_parent


def _run_batch_in_worker(keys: Sequence[RunKey]) -> list[FinishedRun]:
    assert _worker_experiment is not None
    with diverting_notices(_pipe_to_parent.send):
        return run_batch(_worker_experiment, keys)
