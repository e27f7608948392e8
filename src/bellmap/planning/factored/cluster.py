"""Does one task on every block, on the workers of a Dask cluster.

Each block has one owner, which builds it from the user's functions and keeps it. In a pass, every
worker gets the large arguments once, and is then asked for its blocks until all have come back. It
replies after a second at the latest, apart from the blocks that it has begun. So progress shows,
a worker that joins gets work at once, and all stop soon after the client stops asking.

Every Dask task is bound to one worker, since Dask would otherwise move it away from its blocks. So
it is this module that notices a lost worker, and gives its blocks to the others.
"""

import asyncio
import concurrent.futures
import contextlib
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from bellmap._util.cancelling import stop_if_cancelled
from bellmap._util.cluster import connect_to, send
from bellmap._util.errors import BellmapError
from bellmap._util.progress import notify
from bellmap.planning.factored.assignment import assign_blocks
from bellmap.planning.factored.remote import (
    BlockHost,
    BlockReply,
    BlockRequest,
    FactoringRecipe,
    Parcel,
    bellmap_version,
    pickle_step,
    relay_parcel,
    unpacked,
)
from bellmap.sources.factored.factoring import Factoring
from bellmap.sources.factored.sample import OutcomeSample
from bellmap.sources.factored.worker import CHAIN_MEMORY_SHARE, SparsePolicy
from bellmap.sources.variable_step import VectorisedStep

ResultT = TypeVar("ResultT")

_REPLY_SECONDS = 1.0
# The scheduler is asked for its workers this often.
_POLL_SECONDS = 0.25
# This allows for a worker that is starting, or restarting.
_WORKER_WAIT_SECONDS = 30
# A block that this many workers were lost over in one pass is taken to be the cause.
_MAX_LOSSES = 5
# Each worker passes a large argument on to this many, so the time grows as log(workers).
_FAN_OUT = 3
# Dask spills at 70% of a worker's limit, and pauses it at 80%. Building a block takes room too.
_MEMORY_LIMIT_SHARE = 0.5
# Besides blocks, a worker holds values, two policies and its replies.
_WORKER_BYTES_PER_STATE = 64
# A worker compares this many outcomes with the client's.
_COMPARED_OUTCOMES = 4096

_KILLS_WORKERS = (
    "the same blocks have stopped one worker after another. Their logs may say why; if they ran "
    "out of memory, give each more, or give the model a smaller memory_gb="
)


class WorkerSize(NamedTuple):
    """What one worker has to offer."""

    n_threads: int
    memory_limit: float


class ClusterConnection:
    """A client whose cluster has the user's functions. All the stages of a solve share it.

    Attributes:
        client: The Dask client.
        pickled_step: A future of the functions.
    """

    def __init__(self, client: Any, step: VectorisedStep) -> None:
        self.client = client
        self.pickled_step = send(client, pickle_step(step))
        self._workers: dict[str, WorkerSize] = {}
        self._next_poll_time = -math.inf

    def workers(self) -> dict[str, WorkerSize]:
        """Return the workers that can take tasks, by address, as the scheduler lately gave them."""
        if time.monotonic() >= self._next_poll_time:
            self.check_scheduler()
            described = self.client.scheduler_info(n_workers=-1).get("workers", {})
            self._workers = {
                address: WorkerSize(worker["nthreads"], worker["memory_limit"] or math.inf)
                for address, worker in described.items()
                if worker.get("status", "running") == "running"
            }
            self._next_poll_time = time.monotonic() + _POLL_SECONDS
        return self._workers

    def wait_for_workers(self) -> dict[str, WorkerSize]:
        """Return the workers once there is one, or refuse if none comes soon."""
        deadline = time.monotonic() + _WORKER_WAIT_SECONDS
        while not self.workers():
            if time.monotonic() > deadline:
                raise BellmapError(
                    f"the cluster has had no running worker for {_WORKER_WAIT_SECONDS} seconds. "
                    "Start one with `dask worker`; if they are queued, call "
                    "client.wait_for_workers first; if they died or paused, see their logs"
                )
            notify("Waiting for a worker of the cluster.")
            stop_if_cancelled()
            time.sleep(_POLL_SECONDS)
        return self._workers

    def check_scheduler(self) -> None:
        """Refuse to go on without the scheduler."""
        if self.client.status != "running":
            raise _lost_scheduler() from None

    def fetch(self, future: Any) -> concurrent.futures.Future[Any]:
        """Fetch a result in the background. `Future.result` would hang if its worker were lost."""

        async def gather() -> Any:
            return await self.client.gather(future, asynchronous=True)

        return asyncio.run_coroutine_threadsafe(gather(), self.client.loop.asyncio_loop)

    def release(self, futures: Iterable[Any]) -> None:
        """Let the cluster forget some results, and the tasks for them that have not begun."""
        if self.client.status == "running":
            for future in futures:
                future.release()


@contextlib.contextmanager
def connection_to(cluster: Any, step: VectorisedStep) -> Iterator[ClusterConnection]:
    """Yield a connection to a cluster, which forgets the functions afterwards."""
    with connect_to(cluster) as client:
        connection = ClusterConnection(client, step)
        try:
            yield connection
        finally:
            connection.release([connection.pickled_step])


def _lost_scheduler() -> BellmapError:
    return BellmapError(
        "lost the Dask scheduler, or the cluster was restarted, before the solve had finished"
    )


class _Broadcast:
    """A large argument, which the client sends to one worker and the workers pass on."""

    def __init__(self, connection: ClusterConnection, argument: Any) -> None:
        self.argument = argument
        self._connection = connection
        self._copies: dict[str, Any] = {}

    def copy_at(self, address: str) -> Any:
        """Return a future of the argument, which one worker holds."""
        if address not in self._copies:
            client = self._connection.client
            if self._copies:
                source = list(self._copies.values())[(len(self._copies) - 1) // _FAN_OUT]
                copy = client.submit(relay_parcel, source, workers=[address], pure=False)
            else:
                copy = send(client, Parcel.of(self.argument), [address])
            self._copies[address] = copy
        return self._copies[address]

    def release(self) -> None:
        """Drop all copies. The argument is sent again if it is asked for."""
        self._connection.release(self._copies.values())
        self._copies = {}


class _OpenRequest(NamedTuple):
    """A request whose reply has not yet come."""

    indices: Any
    future: Any
    fetched: concurrent.futures.Future[BlockReply]


class ClusterRunner:
    """A `Runner`, to be used as a context manager, after which the workers hold nothing."""

    def __init__(self, connection: ClusterConnection, factoring: Factoring) -> None:
        self.factoring = factoring
        self._connection = connection
        step = factoring.step
        sample = OutcomeSample.of(step, _COMPARED_OUTCOMES)
        self._recipe = FactoringRecipe(
            step.stage, factoring.structure, factoring.plan, sample, bellmap_version()
        )
        self._workers: dict[str, WorkerSize] = {}
        self._owned: dict[str, Any] = {}
        self._hosts: dict[str, Any] = {}
        self._policy: _Broadcast | None = None
        self._values: list[_Broadcast] = []
        self._requests: dict[str, _OpenRequest] = {}
        # For each block, the workers that were lost in this pass while they were asked for it.
        self._n_losses = np.zeros(len(factoring.boxes), np.int32)
        self._follow_workers()

    @property
    def n_threads(self) -> int:
        """How many blocks are worked on at a time."""
        n_threads = sum(size.n_threads for size in self._workers.values())
        return min(n_threads, len(self.factoring.boxes))

    @property
    def max_bytes(self) -> float:
        """The most memory that the kept blocks take, on all workers together."""
        return sum(map(self._max_bytes_on, self._workers.values()))

    def _max_bytes_on(self, size: WorkerSize) -> float:
        room = _MEMORY_LIMIT_SHARE * size.memory_limit
        room -= _WORKER_BYTES_PER_STATE * len(self.factoring.step.terminal)
        return min(self.factoring.max_bytes, max(room, 0) / (1 + CHAIN_MEMORY_SHARE))

    def map(
        self, task: Callable[..., ResultT], *arguments: Any, only: Sequence[int] | None = None
    ) -> Iterator[tuple[int, ResultT]]:
        """Yield each block's number with the result of a task."""
        # The caller may have left the last pass unfinished.
        self._end_pass()
        is_wanted = np.zeros(len(self.factoring.boxes), bool)
        is_wanted[slice(None) if only is None else list(only)] = True
        shared = [self._shared(argument) for argument in arguments]
        try:
            while is_wanted.any():
                self._follow_workers()
                for address in self._workers.keys() - self._requests.keys():
                    self._ask(address, task, shared, is_wanted)
                for reply in self._wait_for_replies():
                    for index, result in reply.results.items():
                        # A block that has just changed hands may come from both workers.
                        if is_wanted[index]:
                            is_wanted[index] = False
                            yield index, unpacked(result)
        except Exception:
            self._connection.check_scheduler()
            raise
        self._end_pass()

    def _shared(self, argument: Any) -> Any:
        """Return a broadcast in place of a large argument. A policy's is kept until it changes."""
        if isinstance(argument, np.ndarray):
            self._values.append(_Broadcast(self._connection, argument))
            return self._values[-1]
        if not isinstance(argument, SparsePolicy):
            return argument
        if self._policy is not None and self._policy.argument is not argument:
            self._policy.release()
            self._policy = None
        if self._policy is None:
            self._policy = _Broadcast(self._connection, argument)
        return self._policy

    def _follow_workers(self) -> None:
        """Share out the blocks again if workers have come or gone."""
        workers = self._connection.workers()
        lost = self._workers.keys() - workers.keys()
        if lost:
            self._drop_workers(lost)
        if not workers:
            self._workers = {}
            workers = self._connection.wait_for_workers()
        if workers.keys() != self._workers.keys():
            threads = {address: size.n_threads for address, size in workers.items()}
            owned = assign_blocks(self._owned, threads, len(self.factoring.boxes))
            self._owned = {address: np.array(blocks, np.int32) for address, blocks in owned.items()}
        self._workers = workers

    def _drop_workers(self, lost: set[str]) -> None:
        for address in lost & self._requests.keys():
            self._n_losses[self._requests[address].indices] += 1
        if self._n_losses.max() >= _MAX_LOSSES:
            raise BellmapError(_KILLS_WORKERS)
        notify("A worker of the cluster was lost, and others are building its blocks.")
        self._connection.release(self._hosts.pop(address) for address in lost & self._hosts.keys())
        # Any other worker may be waiting for an argument that a lost one was to pass on.
        self._drop_requests()
        self._drop_copies()

    def _ask(
        self, address: str, task: Callable[..., Any], shared: list[Any], is_wanted: Any
    ) -> None:
        """Ask a worker for those of its blocks that are still wanted, if there are any."""
        owned = self._owned[address]
        indices = owned[is_wanted[owned]]
        if len(indices) == 0:
            return
        client = self._connection.client
        there = {"workers": [address], "pure": False}
        if address not in self._hosts:
            size = self._workers[address]
            make_host = _Call(BlockHost, self._recipe, self._max_bytes_on(size), size.n_threads)
            self._hosts[address] = client.submit(make_host, self._connection.pickled_step, **there)
        serve = _Call(BlockHost.serve, BlockRequest(task, indices, owned, _REPLY_SECONDS))
        arguments = [
            each.copy_at(address) if isinstance(each, _Broadcast) else each for each in shared
        ]
        future = client.submit(serve, self._hosts[address], *arguments, **there)
        self._requests[address] = _OpenRequest(indices, future, self._connection.fetch(future))

    def _wait_for_replies(self) -> list[BlockReply]:
        """Return the replies that come within a short time, raising any error that they hold."""
        from distributed import KilledWorker

        stop_if_cancelled()
        fetches = {request.fetched: address for address, request in self._requests.items()}
        done, _ = concurrent.futures.wait(fetches, _POLL_SECONDS, "FIRST_COMPLETED")
        replies = []
        for fetched in done:
            self._connection.release([self._requests.pop(fetches[fetched]).future])
            try:
                reply = fetched.result()
            except (concurrent.futures.CancelledError, asyncio.CancelledError):
                raise _lost_scheduler() from None
            except KilledWorker:
                raise BellmapError(_KILLS_WORKERS) from None
            if reply.error is not None:
                raise reply.error
            replies.append(reply)
        return replies

    def _drop_requests(self) -> None:
        self._connection.release(request.future for request in self._requests.values())
        self._requests = {}

    def _drop_copies(self) -> None:
        for broadcast in [*self._values, self._policy]:
            if broadcast is not None:
                broadcast.release()

    def _end_pass(self) -> None:
        self._drop_requests()
        while self._values:
            self._values.pop().release()
        self._n_losses[:] = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._drop_requests()
        self._drop_copies()
        self._connection.release(self._hosts.values())


class _Call:
    """A function with the arguments that follow its first, which Dask then does not look into."""

    def __init__(self, function: Callable[..., Any], *fixed: Any) -> None:
        self.__name__ = function.__qualname__
        self._function = function
        self._fixed = fixed

    def __call__(self, first: Any, *rest: Any) -> Any:
        return self._function(first, *self._fixed, *rest)
