"""Carrying out runs on a Dask cluster."""

import contextlib
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.extras import require_extra
from bellmap.analysis.comparing.batches import run_batch, split_into_batches
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.trials import RunKey, failed_run
from bellmap.analysis.comparing.workers import FinishedBatches

# A scheduler that is running answers well within this, and a wrong address is soon reported.
_CONNECT_SECONDS = 4
# Batches are sized for at least this many workers, since more may join a cluster that is starting.
_MIN_WORKERS_ASSUMED = 8


@contextlib.contextmanager
def connect_to(cluster: Any) -> Iterator[Any]:
    """Yield the user's own client, or one for an address, which is closed afterwards."""
    require_extra("cluster", "a comparison on a cluster", "distributed")
    from distributed import Client

    if isinstance(cluster, Client):
        yield cluster
        return
    if not cluster:
        raise BellmapError("give the cluster's address, such as tcp://127.0.0.1:8786")
    try:
        client: Any = Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise BellmapError(
            f"cannot reach a Dask scheduler at {cluster} ({error}); "
            "is `dask scheduler` running there?"
        ) from None
    with client:
        yield client


def run_on_cluster(client: Any, experiment: Experiment, keys: Sequence[RunKey]) -> FinishedBatches:
    """Yield the runs of `keys` in batches, as the cluster finishes them."""
    import distributed

    n_threads = sum(client.nthreads().values())
    if n_threads == 0 and sys.stderr.isatty():
        print("Waiting for the cluster's first worker.", file=sys.stderr)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task's result it reaches each worker once, and is made again if all that hold it die.
        experiment_future = client.submit(_ExperimentTask(experiment), pure=False)

    pending_batches = {}
    for batch in split_into_batches(experiment, keys, max(n_threads, _MIN_WORKERS_ASSUMED)):
        future = client.submit(run_batch, experiment_future, batch, pure=False)
        pending_batches[future] = batch
    try:
        for future in distributed.as_completed(list(pending_batches), loop=client.loop):  # type: ignore[no-untyped-call]
            batch = pending_batches.pop(future)
            try:
                yield future.result()
            except distributed.CancelledError:
                raise BellmapError(
                    "lost the Dask scheduler; finished runs are kept, so run again"
                ) from None
            except Exception as error:  # The batch may have killed several workers, for example.
                yield [failed_run(key, error) for key in batch]
    finally:
        if client.status == "running":
            client.cancel([*pending_batches, experiment_future])


class _ExperimentTask:
    """A task that returns the experiment.

    If the experiment were a task's argument, Dask would search all of its fields for more tasks.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment

    def __call__(self) -> Experiment:
        return self._experiment
