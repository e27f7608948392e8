"""All the blocks of a model, or of one of its stages, which are built when they are asked for."""

import math
import threading
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.limits import MAX_FACTORED_ENTRIES, MAX_OUTCOMES_PER_STATE
from bellmap.sources.factored.block import Block, build_block
from bellmap.sources.factored.plan import BlockPlan, DependencyGraph, plan_blocks
from bellmap.sources.factored.structure import Structure
from bellmap.sources.factored.tables import states_of
from bellmap.sources.variable_step import VectorisedStep

# Positions in a block's sums are int32.
_MAX_SUMS = 2**31 - 1


class MemoryAllowance:
    """Counts the bytes that are kept, from any thread, up to a limit."""

    def __init__(self, max_bytes: float) -> None:
        self.max_bytes = max_bytes
        self._used_bytes = 0
        self._lock = threading.Lock()

    def take(self, n_bytes: int) -> bool:
        """Count some more bytes and return True, unless they would pass the limit."""
        with self._lock:
            fits = self._used_bytes + n_bytes <= self.max_bytes
            if fits:
                self._used_bytes += n_bytes
            return fits

    def give_back(self, n_bytes: int) -> None:
        """Stop counting some bytes that `take` granted."""
        with self._lock:
            self._used_bytes -= n_bytes


class Factoring:
    """A plan for some functions, and as many of its blocks as fit in `max_bytes`.

    A pickled copy has no blocks, and builds those that it is asked for.

    Attributes:
        step: The user's functions.
        structure: What their results depend on.
        plan: How a block is made.
        boxes: The states of each block. A box whose states are all terminal is left out.
        max_bytes: The most memory that the kept blocks take.
    """

    def __init__(
        self,
        step: VectorisedStep,
        structure: Structure,
        max_bytes: float,
        plan: BlockPlan | None = None,
    ) -> None:
        self.step = step
        self.structure = structure
        self.max_bytes = max_bytes
        self.plan = plan or plan_blocks(DependencyGraph.of(step, structure))
        _check_plan(self.plan, structure.advice)
        self.boxes = list(self.plan.boxes())
        if step.terminal.any():
            terminal = step.terminal.reshape(step.variables.states.shape)
            self.boxes = [box for box in self.boxes if not terminal[_slices_of(box)].all()]
        self._kept: dict[int, Block] = {}
        self._allowance = MemoryAllowance(max_bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Factoring, (self.step, self.structure, self.max_bytes, self.plan)

    def block(self, index: int) -> Block:
        """Return one block. One that is not kept is built each time."""
        block = self._kept.get(index)
        if block is None:
            block = build_block(self.step, self.structure, self.plan, self.boxes[index])
            if self._allowance.take(block.n_bytes):
                self._kept[index] = block
        return block

    def forget(self, index: int) -> None:
        """Free a block's memory, if it is kept."""
        if index in self._kept:
            self._allowance.give_back(self._kept.pop(index).n_bytes)

    def is_kept(self, index: int) -> bool:
        """Whether a block has been built, and is still in memory."""
        return index in self._kept

    @property
    def is_whole(self) -> bool:
        """Whether every block is in memory, so that the user's functions are not needed."""
        return len(self._kept) == len(self.boxes)

    def block_of_one_state(self, state: int) -> Block:
        """Build the block of a single state that is not terminal."""
        positions = np.unravel_index(state, self.step.variables.states.shape)
        box = tuple(range(position, position + 1) for position in map(int, positions))
        return build_block(self.step, self.structure, self.plan, box)

    def states_of(self, index: int) -> Ints:
        """Return the numbers of a block's states."""
        return states_of(self.boxes[index], self.step.variables.states.shape)

    def place(self, index: int, per_box_state: Any, per_state: Any) -> None:
        """Write an array with an item for each of a block's states into one for all states."""
        item_shape = per_state.shape[1:]
        by_variable = per_state.reshape(self.step.variables.states.shape + item_shape)
        part = by_variable[_slices_of(self.boxes[index])]
        part[...] = per_box_state.reshape(part.shape)

    def arrange(self, values: Floats, factor: float = 1.0) -> Floats:
        """Return `factor` x V as blocks take it. An episode that ends is worth 0."""
        lengths = self.plan.graph.next_lengths
        order = self.plan.variable_order
        state_shape = self.step.variables.states.shape
        arranged = np.zeros([lengths[variable] for variable in order])
        by_variable = arranged.transpose(np.argsort(order))
        if len(lengths) > len(state_shape):
            by_variable = by_variable[..., 0]
        np.multiply(values.reshape(state_shape), factor, out=by_variable)
        return arranged.ravel()


def _slices_of(box: tuple[range, ...]) -> tuple[slice, ...]:
    return tuple(slice(span.start, span.stop) for span in box)


def _check_plan(plan: BlockPlan, advice: str) -> None:
    """Refuse a model that has too little structure for its size."""
    per_state = plan.largest_table((1,) * plan.graph.n_variables)
    if per_state > MAX_OUTCOMES_PER_STATE:
        raise ModelError(
            f"one state has {per_state:,} outcomes that cannot be taken apart; the limit is "
            f"{MAX_OUTCOMES_PER_STATE:,}. {advice}"
        )
    if plan.n_listed > MAX_FACTORED_ENTRIES:
        raise ModelError(
            f"the model has about {plan.n_listed:.0e} outcomes that cannot be taken apart; the "
            f"limit is {MAX_FACTORED_ENTRIES:.0e}. {advice}"
        )
    shape = (*plan.box_shape, *plan.graph.shape[len(plan.box_shape) :])
    for step in plan.eliminations:
        n_sums = step.width * math.prod(shape[axis] for axis in step.scope - step.summed)
        if n_sums > _MAX_SUMS:
            raise ModelError(
                f"one state needs {n_sums:,} partial sums; the limit is {_MAX_SUMS:,}. {advice}"
            )
