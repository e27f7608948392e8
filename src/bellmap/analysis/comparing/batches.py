"""Sharing a comparison's runs out into batches, and carrying out a batch on one core."""

import contextlib
import itertools
import threading
from collections.abc import Sequence
from typing import TypeGuard

from bellmap._util import lazy_jit
from bellmap._util.threads import using_threads
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.one_run import carry_out
from bellmap.analysis.comparing.trials import FinishedRun, RunKey, failed_run
from bellmap.learning.learner import Job, Learner, observed_counts
from bellmap.learning.python_agent import AgentLearner
from bellmap.learning.tabular import TabularLearner
from bellmap.model.mdp import MDP

# These figures only size the batches, so they are rough. Work is counted in compiled steps.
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
# A batch of short runs copies at most this many Q-values at its checkpoints, or 8 MB.
_VALUES_PER_SHORT_BATCH = 1_000_000
_MAX_SHORT_RUNS_PER_BATCH = 1000


def split_into_batches(
    experiment: Experiment, keys: Sequence[RunKey], workers: int | None
) -> list[Sequence[RunKey]]:
    """Group runs into about a second's work, leaving several batches for each worker.

    Without `workers`, only short runs are grouped. Their batches never depend on the workers, so
    that not even the last digits of a grade do.
    """
    other_keys = [key for key in keys if key.entry not in experiment.short_entries]
    size = 1
    if workers is not None:
        work_per_run = expected_steps(experiment.jobs[0])
        if not is_fully_compiled(experiment):
            work_per_run *= _WORK_PER_PYTHON_STEP
        size_by_work = _WORK_PER_BATCH // max(work_per_run, _MIN_WORK_PER_RUN)
        size_by_balance = len(other_keys) // (_MIN_BATCHES_PER_WORKER * workers)
        size = max(1, min(size_by_work, size_by_balance))
    batches = [other_keys[first : first + size] for first in range(0, len(other_keys), size)]
    return [*_short_batches(experiment, keys), *batches]


def _short_batches(experiment: Experiment, keys: Sequence[RunKey]) -> list[Sequence[RunKey]]:
    """Return batches of one entry each. All entries get their first seeds before any gets more."""
    if not experiment.short_entries:
        return []
    job = experiment.jobs[0]
    model = experiment.references[job.objective.gamma].model
    n_checkpoints = len(observed_counts(job, job.episodes or job.steps or 0))
    size = min(
        _WORK_PER_BATCH // expected_steps(job),
        _VALUES_PER_SHORT_BATCH // (n_checkpoints * model.space.n_pairs),
        _MAX_SHORT_RUNS_PER_BATCH,
    )
    size = max(size, 1)

    keys_by_entry: dict[int, list[RunKey]] = {}
    for key in keys:
        if key.entry in experiment.short_entries:
            keys_by_entry.setdefault(key.entry, []).append(key)
    most_seeds = max(map(len, keys_by_entry.values()), default=0)
    firsts_and_keys = itertools.product(range(0, most_seeds, size), keys_by_entry.values())
    batches = (entry_keys[first : first + size] for first, entry_keys in firsts_and_keys)
    return [batch for batch in batches if batch]


def expected_steps(job: Job) -> int:
    """Return about how many steps a job with a budget will take."""
    if job.episodes is not None:
        return _STEPS_PER_EPISODE * job.episodes
    assert job.steps is not None
    return job.steps


def is_fully_compiled(experiment: Experiment) -> bool:
    """Return whether no step of any run goes through Python."""
    is_model = isinstance(experiment.jobs[0].source, MDP)
    return is_model and all(is_compiled(learner) for learner in experiment.learners)


def is_compiled(learner: Learner) -> TypeGuard[TabularLearner]:
    """Return whether a learner's steps are compiled."""
    return isinstance(learner, TabularLearner) and not isinstance(learner, AgentLearner)


def run_batch(
    experiment: Experiment, keys: Sequence[RunKey], cancel: threading.Event | None = None
) -> list[FinishedRun]:
    """Carry out a batch, without threads for the solver or for BLAS.

    A run that fails gives a trial that says why. Setting `cancel` from another thread stops the
    batch, as Ctrl-C does. Other workers have the other cores, and a lone worker does the same, so
    that no grade depends on the number of workers.
    """
    # Every worker must grade by the same code, so that not even last digits depend on the workers.
    lazy_jit.compile_from_now()
    with using_threads(1):
        finished = None
        if keys[0].entry in experiment.short_entries:
            from bellmap.analysis.comparing.short_runs import carry_out_short  # This loads Numba.

            # If any run fails, each is tried by itself, which shows which one it was.
            with contextlib.suppress(Exception):
                finished = carry_out_short(experiment, keys, cancel)
        if finished is None:
            finished = [_try_one_run(experiment, key, cancel) for key in keys]
    return finished


def _try_one_run(
    experiment: Experiment, key: RunKey, cancel: threading.Event | None
) -> FinishedRun:
    try:
        return carry_out(experiment, key, cancel)
    except Exception as error:  # A user's environment or learner can fail in any way.
        return failed_run(key, error)
