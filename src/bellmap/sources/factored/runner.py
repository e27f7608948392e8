"""Does one task on every block, on the threads of this process."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, Self, TypeVar

from bellmap._util.threads import thread_count
from bellmap.sources.factored.factoring import Factoring
from bellmap.sources.factored.worker import BlockWorker

ResultT = TypeVar("ResultT")


class Runner(Protocol):
    """Whatever holds the blocks of a factoring: this process, or a cluster."""

    factoring: Factoring

    @property
    def n_threads(self) -> int:
        """How many blocks are worked on at a time."""

    @property
    def max_bytes(self) -> float:
        """The most memory that the kept blocks take, on all machines together."""

    def map(
        self, task: Callable[..., ResultT], *arguments: Any, only: Sequence[int] | None = None
    ) -> Iterator[tuple[int, ResultT]]:
        """Yield each block's number with `task(worker, number, *arguments)`, in any order.

        `task` is a method of `BlockWorker`. If `only` is given, it lists the blocks to work on.
        """


class ThreadRunner:
    """A `Runner`, to be used as a context manager. NumPy and SciPy let its threads run together."""

    def __init__(self, factoring: Factoring) -> None:
        self.factoring = factoring
        self.n_threads = min(thread_count(), len(factoring.boxes))
        self.max_bytes = factoring.max_bytes
        self._worker = BlockWorker(factoring)
        self._pool = ThreadPoolExecutor(self.n_threads)

    def map(
        self, task: Callable[..., ResultT], *arguments: Any, only: Sequence[int] | None = None
    ) -> Iterator[tuple[int, ResultT]]:
        """Yield each block's number with the result of a task."""

        def run(index: int) -> tuple[int, ResultT]:
            return index, task(self._worker, index, *arguments)

        indices = range(len(self.factoring.boxes)) if only is None else only
        if self.n_threads == 1:
            return map(run, indices)
        return self._pool.map(run, indices)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        # After Ctrl-C, this waits only for the blocks that have begun.
        self._pool.shutdown(cancel_futures=True)
