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
from bellmap._util.threads import using_threads
from bellmap.analysis.comparing.experiment import (
    Experiment,
    FinishedRun,
    RunKey,
    failed_run,
    run_batch,
)
from bellmap.learning.learner import Job
from bellmap.learning.python_agent import AgentLearner
from bellmap.learning.tabular import TabularLearner
from bellmap.model.mdp import MDP

FinishedBatches = Generator[list[FinishedRun], None, None]
"""Yields runs as they finish. Closing it stops those that are under way."""

# Compiled loops let go of the interpreter, so a few threads do as well as processes, and start
# at once. More would queue for the Python between the bursts.
_MAX_THREADS = 4

# The next five figures only size the batches, so they are rough. Work is counted in compiled steps.
# A batch holds about a second's work: enough to hide the cost of sending it, and little to lose.
_WORK_PER_BATCH = 20_000_000
# Even the shortest run has to be set up and graded, which limits a batch to 50 runs.
_MIN_WORK_PER_RUN = _WORK_PER_BATCH // 50
# A step that goes through Python takes microseconds, and a compiled one about 15 nanoseconds.
_WORK_PER_PYTHON_STEP = 300
# This is a guess, for a budget that is given in episodes.
_STEPS_PER_EPISODE = 100
# With several batches each, the workers finish at about the same time.
_MIN_BATCHES_PER_WORKER = 8

# The parent looks this often for notices from its worker processes.
_NOTICE_SECONDS = 0.2

# In a worker process, these are the experiment that it was started with, and a pipe for notices.
_worker_experiment: Experiment | None = None
_pipe_to_parent: Any = None


def split_into_batches(
    experiment: Experiment, keys: Sequence[RunKey], workers: int
) -> list[Sequence[RunKey]]:
    """Group small runs into about a second's work, leaving several batches for each worker."""
    work_per_run = _expected_steps(experiment.jobs[0])
    if not _is_fully_compiled(experiment):
        work_per_run *= _WORK_PER_PYTHON_STEP
    work_per_run = max(work_per_run, _MIN_WORK_PER_RUN)

    size_by_work = _WORK_PER_BATCH // work_per_run
    size_by_balance = len(keys) // (_MIN_BATCHES_PER_WORKER * workers)
    size = max(1, min(size_by_work, size_by_balance))
    return [keys[first : first + size] for first in range(0, len(keys), size)]


def _expected_steps(job: Job) -> int:
    if job.episodes is not None:
        return _STEPS_PER_EPISODE * job.episodes
    assert job.steps is not None
    return job.steps


def run_locally(experiment: Experiment, keys: Sequence[RunKey], workers: int) -> FinishedBatches:
    """Yield the runs of `keys` as they finish, using up to `workers` cores."""
    if workers == 1 or len(keys) <= 1:
        return (run_batch_on_one_core(experiment, [key]) for key in keys)
    workers_needed = min(workers, len(keys))
    if _is_fully_compiled(experiment) and workers <= _MAX_THREADS:
        return _run_in_threads(experiment, keys, workers_needed)
    return _run_in_processes(experiment, keys, workers_needed)


def run_batch_on_one_core(
    experiment: Experiment, keys: Sequence[RunKey], cancel: threading.Event | None = None
) -> list[FinishedRun]:
    """Carry out some runs, without threads for the solver or for BLAS.

    Other workers have the other cores. A lone worker does the same, so that no grade depends on
    the number of workers.
    """
    with using_threads(1):
        return run_batch(experiment, keys, cancel)


def _is_fully_compiled(experiment: Experiment) -> bool:
    """Whether no step of any run goes through Python."""
    for learner in experiment.learners:
        if not isinstance(learner, TabularLearner) or isinstance(learner, AgentLearner):
            return False
    return isinstance(experiment.jobs[0].source, MDP)


def _run_in_threads(
    experiment: Experiment, keys: Sequence[RunKey], workers: int
) -> FinishedBatches:
    cancel = threading.Event()
    pool = ThreadPoolExecutor(workers)
    try:
        futures = (pool.submit(run_batch_on_one_core, experiment, [key], cancel) for key in keys)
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
        return run_batch_on_one_core(_worker_experiment, keys)
