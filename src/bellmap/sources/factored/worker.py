"""The tasks that are done on one block at a time, by a thread here or by a worker of a cluster."""

import math
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Floats, Ints, group_argmax, offsets_of, owners
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.sources.factored.block import Block, BlockFacts, Coefficients
from bellmap.sources.factored.factoring import Factoring, MemoryAllowance
from bellmap.sources.factored.matrices import (
    Matrix,
    bytes_of,
    combined,
    entries_if_combined,
    longest_row,
    multiply_through,
)
from bellmap.sources.variable_step import at_stage

# The chains of one policy may take this much memory for each byte that blocks may take.
CHAIN_MEMORY_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class SparsePolicy:
    """A policy, as a sparse matrix of states x actions whose rows hold its probabilities."""

    matrix: Matrix

    @classmethod
    def playing(cls, actions: Ints, n_actions: int) -> "SparsePolicy":
        """Return the policy that plays one action in each state, or none where that is -1."""
        is_acting = actions >= 0
        played = actions[is_acting].astype(np.int32)
        arrays = (np.ones(len(played)), played, offsets_of(is_acting))
        return cls(sparse.csr_array(arrays, (len(actions), n_actions)))

    def likeliest_actions(self) -> Ints:
        """Return the action that each state plays most often, or -1 if it has none."""
        entry = group_argmax(self.matrix.data, self.matrix.indptr)
        return np.append(self.matrix.indices, -1)[entry].astype(np.int32)


class Greedy(NamedTuple):
    """The result of a Bellman backup for some states. A terminal state has 0, 0 and -1."""

    best: Floats
    """The largest Q-value."""
    played: Floats
    """The Q-value of `action`."""
    action: Ints
    """The first action whose Q-value is within a margin of the best."""
    facts: BlockFacts


class PolicyRewards(NamedTuple):
    """What a policy earns in one step from some states."""

    mean: Floats
    largest_size: float
    """The largest mean of |r(s, a)| over a state's actions, which scales the rounding of `mean`."""
    facts: BlockFacts
    """The facts of the blocks, whose number of terms covers the policy's chain."""


class BlockCosts(NamedTuple):
    """What one block was measured to take."""

    build_seconds: float
    backup_seconds: float
    sweep_seconds: float
    block_bytes: float
    chain_bytes: float


class BlockWorker:
    """Holds the chains of the latest policy. Each task takes the number of a block first.

    `arranged` is always gamma x V, as `Factoring.arrange` gives it.
    """

    def __init__(self, factoring: Factoring) -> None:
        self.factoring = factoring
        self._chains: dict[int, tuple[SparsePolicy, list[Matrix], int]] = {}
        self._allowance = MemoryAllowance(CHAIN_MEMORY_SHARE * factoring.max_bytes)

    def facts(self, index: int) -> BlockFacts:
        """Build a block, and so validate its outcomes."""
        return self.factoring.block(index).facts

    def measure(self, index: int) -> BlockCosts:
        """Time a block's building, one backup, and one sweep under some policy."""
        start = time.thread_time()
        block = self.factoring.block(index)
        built = time.thread_time()
        arranged = np.zeros(math.prod(self.factoring.plan.graph.next_lengths))
        q = block.q_values(arranged, {})
        actions = np.where(q.max(axis=1) > -np.inf, q.argmax(axis=1), -1)
        backed_up = time.thread_time()

        chain = block.chain(SparsePolicy.playing(actions, q.shape[1]).matrix)
        before_sweep = time.thread_time()
        multiply_through(chain, arranged)
        return BlockCosts(
            build_seconds=built - start,
            backup_seconds=backed_up - built,
            sweep_seconds=time.thread_time() - before_sweep,
            block_bytes=block.n_bytes,
            chain_bytes=self._own_bytes(index, chain, block),
        )

    def q_values(self, index: int, arranged: Floats, coefficients: Coefficients) -> Floats:
        """Return Q as an array of the block's states x actions."""
        return self.factoring.block(index).q_values(arranged, coefficients)

    def backup(
        self, index: int, arranged: Floats, coefficients: Coefficients, margin: float
    ) -> Greedy:
        """Find each state's best Q-value, and its first action within `margin` of that."""
        block = self.factoring.block(index)
        q, common = block.q_in_parts(arranged, coefficients)
        row_starts = np.arange(0, q.size, q.shape[1])
        action = q.argmax(axis=1)
        best = q.take(row_starts + action)
        played = best
        if margin > 0:
            action = (q >= (best - margin)[:, np.newaxis]).argmax(axis=1)
            played = q.take(row_starts + action) + common
        best += common
        if block.allowed.size > 1:
            is_terminal = best == -np.inf
            best[is_terminal] = 0
            played[is_terminal] = 0
            action[is_terminal] = -1
        return Greedy(best, played, action.astype(np.int32), block.facts)

    def rewards(
        self, index: int, policy: SparsePolicy, coefficients: Coefficients
    ) -> PolicyRewards:
        """Find a policy's mean reward in each state, refusing an action that a state lacks."""
        block = self.factoring.block(index)
        rows = self._rows_of(index, policy)
        self._check_allowed(index, block, rows)
        terms = rows.data * block.rewards_of(rows, coefficients)
        state = owners(rows.indptr)
        mean: Any = np.bincount(state, terms, rows.shape[0])
        largest_size = float(np.bincount(state, np.abs(terms)).max())
        chain = self._chain(index, policy, block)
        n_terms = block.facts.n_terms + sum(map(longest_row, chain))
        return PolicyRewards(mean, largest_size, block.facts._replace(n_terms=n_terms))

    def expect(self, index: int, arranged: Floats, policy: SparsePolicy) -> Floats:
        """Return each state's mean of `arranged` one step later, under a policy."""
        return multiply_through(self._chain(index, policy), arranged)

    def list_chain(self, index: int, policy: SparsePolicy, max_entries: float) -> Matrix | None:
        """Return a policy's chances of moving to each place in `arranged`, unless too many."""
        *earlier, last = self._chain(index, policy)
        while earlier:
            if entries_if_combined(earlier[-1], last) > max_entries:
                return None
            last = combined(earlier.pop(), last)
        return last if last.nnz <= max_entries else None

    def forget(self, index: int) -> None:
        """Free the memory of a block and of its chain, which another worker has taken over."""
        _, _, n_bytes = self._chains.pop(index, (None, [], 0))
        self._allowance.give_back(n_bytes)
        self.factoring.forget(index)

    def _rows_of(self, index: int, policy: SparsePolicy) -> Matrix:
        return policy.matrix[self.factoring.states_of(index)]

    def _chain(self, index: int, policy: SparsePolicy, block: Block | None = None) -> list[Matrix]:
        known_policy, chain, n_bytes = self._chains.get(index, (None, [], 0))
        if known_policy is policy:
            return chain
        self._chains.pop(index, None)
        self._allowance.give_back(n_bytes)

        if block is None:
            block = self.factoring.block(index)
        chain = block.chain(self._rows_of(index, policy))
        n_bytes = self._own_bytes(index, chain, block)
        if self._allowance.take(n_bytes):
            self._chains[index] = (policy, chain, n_bytes)
        return chain

    def _own_bytes(self, index: int, chain: list[Matrix], block: Block) -> int:
        """Return the memory that keeping a chain would add."""
        n_bytes = sum(map(bytes_of, chain))
        if self.factoring.is_kept(index):
            n_bytes -= _bytes_shared(chain, block.matrices)
        return n_bytes

    def _check_allowed(self, index: int, block: Block, rows: Matrix) -> None:
        is_allowed = block.allows(rows)
        if is_allowed.all():
            return
        entry = is_allowed.argmin()
        state = self.factoring.states_of(index)[owners(rows.indptr)[entry]]
        step = self.factoring.step
        raise BellmapError(
            f"the policy plays {in_prose(step.actions.labels[int(rows.indices[entry])])} in "
            f"{step.variables.name_of(int(state))}, which lacks that action{at_stage(step.stage)}"
        )


def _bytes_shared(matrices: list[Matrix], others: list[Matrix]) -> int:
    """Return the memory of those arrays of some matrices that other matrices hold too."""
    n_bytes = 0
    for matrix, other in zip(matrices, others, strict=False):
        if matrix is other:
            n_bytes += bytes_of(matrix)
        elif np.may_share_memory(matrix.data, other.data):
            n_bytes += matrix.data.nbytes
    return n_bytes
