"""Carrying out runs on a Dask cluster."""

import contextlib
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.extras import require_extra
from bellmap.analysis.comparing.experiment import Experiment, Key, failed, run_batch
from bellmap.analysis.comparing.workers import Arrivals, batches

_CONNECT_SECONDS = 4


@contextlib.contextmanager
def connected(cluster: Any) -> Iterator[Any]:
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


def run_on_cluster(client: Any, experiment: Experiment, keys: Sequence[Key]) -> Arrivals:
    """Yield the trials of `keys` in batches, as the cluster finishes them."""
    import distributed

    threads = sum(client.nthreads().values())
    if not threads and sys.stderr.isatty():
        print("Waiting for the cluster's first worker.", file=sys.stderr)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task's result it reaches each worker once, and is made again if all that hold it die.
        shared = client.submit(_Sealed(experiment), pure=False)
    groups = {
        client.submit(run_batch, shared, group, pure=False): group
        for group in batches(experiment, keys, max(threads, 8))
    }
    try:
        for future in distributed.as_completed(list(groups), loop=client.loop):  # type: ignore[no-untyped-call]
            group = groups.pop(future)
            try:
                yield future.result()
            except distributed.CancelledError:
                raise BellmapError(
                    "lost the Dask scheduler; finished runs are kept, so run again"
                ) from None
            except Exception as error:  # Such as a batch that killed several workers.
                yield [failed(key, error) for key in group]
    finally:
        if client.status == "running":
            client.cancel([*groups, shared])


class _Sealed:
    """Keeps Dask from searching the experiment's fields for tasks."""

    def __init__(self, experiment: Experiment) -> None:
        self._study = experiment

    def __call__(self) -> Experiment:
        return self._study
