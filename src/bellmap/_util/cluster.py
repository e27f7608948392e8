"""Reaching a Dask cluster, and sending it data and the user's own code."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.extras import require_extra

# A scheduler that is running answers well within this, and a wrong address is soon reported.
_CONNECT_SECONDS = 4


@contextlib.contextmanager
def connect_to(cluster: Any) -> Iterator[Any]:
    """Yield the user's own client, or one for an address, which is closed afterwards."""
    require_extra("cluster", "working on a cluster", "distributed")
    from distributed import Client

    if isinstance(cluster, Client):
        if cluster.asynchronous or cluster.status != "running":
            state = "asynchronous" if cluster.asynchronous else cluster.status
            raise BellmapError(f"the Dask client is {state}; give its scheduler's address instead")
        yield cluster
        return
    is_address = isinstance(cluster, str) or hasattr(cluster, "scheduler_address")
    if not is_address or not cluster:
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


def send(client: Any, item: Any, workers: list[str] | None = None) -> Any:
    """Return a future of an item, which goes to one of `workers`, or to any.

    As a task's result it reaches each worker once, and is made again if all that hold it die.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_ConstantTask(item), pure=False, workers=workers)


class _ConstantTask:
    """A task that returns an item.

    If the item were a task's argument, Dask would search all of its fields for more tasks.
    """

    __name__ = "bellmap-data"

    def __init__(self, item: Any) -> None:
        self._item = item

    def __call__(self) -> Any:
        return self._item


@contextlib.contextmanager
def pickling_by_value(modules: Iterable[ModuleType]) -> Iterator[None]:
    """Within this block, pickle the code of some modules whole, as a script's always is.

    Otherwise a pickle holds only the name of a module, which a worker may be unable to import.
    """
    import cloudpickle

    already_registered = cloudpickle.list_registry_pickle_by_value()
    new_modules = [module for module in modules if module.__name__ not in already_registered]
    for module in new_modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in new_modules:
            cloudpickle.unregister_pickle_by_value(module)
