"""Carrying out runs on a Dask cluster."""

import sys
from collections.abc import Sequence
from typing import Any

from bellmap._util.cluster import send
from bellmap._util.errors import BellmapError
from bellmap.analysis.comparing.batches import run_batch, split_into_batches
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.trials import RunKey, failed_run
from bellmap.analysis.comparing.workers import FinishedBatches

# Batches are sized for at least this many workers, since more may join a cluster that is starting.
_MIN_WORKERS_ASSUMED = 8


def run_on_cluster(client: Any, experiment: Experiment, keys: Sequence[RunKey]) -> FinishedBatches:
    """Yield the runs of `keys` in batches, as the cluster finishes them."""
    import distributed

    n_threads = sum(client.nthreads().values())
    if n_threads == 0 and sys.stderr.isatty():
        print("Waiting for the cluster's first worker.", file=sys.stderr)
    experiment_future = send(client, experiment)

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
