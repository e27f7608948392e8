"""What a cluster's worker holds and does, and the form in which things travel to it and back."""

import dataclasses
import pickle
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.cluster import pickling_by_value
from bellmap._util.errors import BellmapError, ModelError
from bellmap._util.introspection import Origin, file_of, origin_of
from bellmap._util.threads import one_blas_thread
from bellmap.sources.factored.factoring import Factoring
from bellmap.sources.factored.plan import BlockPlan
from bellmap.sources.factored.sample import OutcomeSample
from bellmap.sources.factored.structure import Structure, StructureError
from bellmap.sources.factored.worker import BlockWorker, Greedy, SparsePolicy
from bellmap.sources.variable_step import VectorisedStep


def bellmap_version() -> str:
    """Return this process's version. An import of it would reach the layers above."""
    return str(sys.modules["bellmap"].__version__)


def pickle_step(step: VectorisedStep) -> bytes:
    """Pickle the user's functions, with all that they use from modules that are not installed."""
    import cloudpickle

    own_modules = [
        module
        for name, module in sys.modules.copy().items()
        if isinstance(module, ModuleType)
        and vars(module).get("__name__") == name
        and (file_of(module) or "").endswith(".py")
        and origin_of(module) is Origin.USER
    ]
    try:
        with pickling_by_value(own_modules):
            return bytes(cloudpickle.dumps(step))
    except Exception as error:
        raise BellmapError(
            f"the model's functions cannot be sent to the cluster ({error}). They, and any module "
            "of yours that they name, must not hold an open file, a lock, a connection or a client"
        ) from None


@dataclass(frozen=True)
class FactoringRecipe:
    """All that a worker needs, besides the functions, to make the same blocks as the client."""

    stage: int | None
    structure: Structure
    plan: BlockPlan
    sample: OutcomeSample
    """What the functions give on the client."""
    version: str


class Parcel:
    """A large argument, in a short form. Each worker opens it once."""

    def __init__(self, contents: Any, unpack: Callable[..., Any], *options: Any) -> None:
        self._parts = (contents, unpack, *options)

    @classmethod
    def of(cls, argument: Floats | SparsePolicy) -> "Parcel":
        """Pack values, or a policy. One that does not play at random is sent as its actions."""
        if isinstance(argument, np.ndarray):
            # An array may arrive unaligned, and SciPy would then copy it for every product.
            return cls(argument, np.require, None, "A")
        matrix = argument.matrix
        if (matrix.data != 1).any():
            return cls(matrix, SparsePolicy)
        return cls(_shortened(argument.likeliest_actions()), SparsePolicy.playing, matrix.shape[1])

    @cached_property
    def opened(self) -> Any:
        """The argument. It is the same object each time, which is how chains know their policy."""
        contents, unpack, *options = self._parts
        return unpack(contents, *options)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, self._parts


def relay_parcel(parcel: Parcel) -> Parcel:
    """Return a parcel as it is, so that the worker holds it as a result of its own."""
    return parcel


class _PackedGreedy(NamedTuple):
    """A `Greedy` whose `played` is given only where it differs from `best`, which is rare."""

    greedy: Greedy
    differing_states: Ints


def _packed(result: Any) -> Any:
    if not isinstance(result, Greedy):
        return result
    differing_states = np.flatnonzero(result.played != result.best).astype(np.int32)
    played = result.played[differing_states]
    greedy = result._replace(played=played, action=_shortened(result.action))
    return _PackedGreedy(greedy, differing_states)


def unpacked(result: Any) -> Any:
    """Return a block's result as its task gave it."""
    if not isinstance(result, _PackedGreedy):
        return result
    greedy = result.greedy
    played = greedy.best.copy()
    played[result.differing_states] = greedy.played
    return greedy._replace(played=played, action=greedy.action.astype(np.int32))


def _shortened(actions: Ints) -> Ints:
    """Return actions, among which may be -1, in the shortest type that holds them."""
    return actions.astype(np.min_scalar_type(-2 - int(actions.max(initial=-1))))


@dataclass(frozen=True)
class BlockRequest:
    """A task for one worker to do on some of its blocks."""

    task: Callable[..., Any]
    indices: Ints
    owned: Ints
    """All the blocks that the worker owns. It forgets any others."""
    seconds: float
    """After this time, the worker begins no more blocks, and replies with what it has."""


@dataclass(frozen=True)
class BlockReply:
    """The packed results of some blocks, or the error that one of them raised."""

    results: dict[int, Any]
    error: Exception | None = None


class BlockHost:
    """One worker's blocks and chains.

    It is the result of a Dask task, so it is freed when the client lets go of it or disconnects. A
    pickled copy has no blocks, so they are simply dropped if Dask must make room on the worker.
    """

    def __init__(
        self, pickled_step: bytes, recipe: FactoringRecipe, max_bytes: float, n_threads: int
    ) -> None:
        self._pickled_step = pickled_step
        self._recipe = recipe
        self._max_bytes = max_bytes
        self._n_threads = n_threads
        self._owned: set[int] = set()
        # A request that the client has given up may still be running when the next one comes.
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockHost, (self._pickled_step, self._recipe, self._max_bytes, self._n_threads)

    @cached_property
    def worker(self) -> BlockWorker:
        """The holder of the blocks, once the functions have proved to be the client's."""
        recipe = self._recipe
        if recipe.version != bellmap_version():
            raise BellmapError(
                f"a worker has bellmap {bellmap_version()}, and this is {recipe.version}; "
                "install the same version everywhere"
            )
        try:
            step = dataclasses.replace(pickle.loads(self._pickled_step), stage=recipe.stage)
        except Exception as error:
            raise BellmapError(
                f"a worker cannot load the model's functions ({error}); "
                "install what they need on every worker"
            ) from None
        name = recipe.sample.function_that_differs(step)
        if name is not None:
            raise ModelError(
                f"{name} gives other results on a worker than here. It may read a file, an "
                "environment variable or an installed package that differs there"
            )
        return BlockWorker(Factoring(step, recipe.structure, self._max_bytes, recipe.plan))

    def serve(self, request: BlockRequest, *arguments: Any) -> BlockReply:
        """Do a task on as many blocks as the time allows, and on at least one."""
        opened = [each.opened if isinstance(each, Parcel) else each for each in arguments]
        with self._lock, one_blas_thread():
            try:
                self._own(set(request.owned.tolist()))
                return BlockReply(self._work(request, opened))
            except (BellmapError, StructureError) as error:
                # If these were raised, Dask would log them as crashes.
                return BlockReply({}, error.with_traceback(None))

    def _own(self, indices: set[int]) -> None:
        worker = self.worker
        for index in self._owned - indices:
            worker.forget(index)
        self._owned = indices

    def _work(self, request: BlockRequest, arguments: list[Any]) -> dict[int, Any]:
        deadline = time.monotonic() + request.seconds
        waiting = iter(request.indices.tolist())
        results = {}

        def take_blocks() -> None:
            for index in waiting:
                results[index] = _packed(request.task(self.worker, index, *arguments))
                if time.monotonic() > deadline:
                    return

        n_threads = min(self._n_threads, len(request.indices))
        with ThreadPoolExecutor(n_threads) as pool:
            for job in [pool.submit(take_blocks) for _ in range(n_threads)]:
                job.result()
        return results
