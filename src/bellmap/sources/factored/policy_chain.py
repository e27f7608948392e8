"""A policy's chain in factored form, which moves chances forwards.

A block's chain is a product of matrices that gives P V. Their transposes, in the other order, give
x P, which is where the chances x are one step later. A block is built only once it has a chance.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Flags, Floats, Ints, owners
from bellmap.sources.factored.block import Coefficients
from bellmap.sources.factored.factoring import Factoring, MemoryAllowance
from bellmap.sources.factored.matrices import Matrix, bytes_of, multiply_through
from bellmap.sources.factored.worker import CHAIN_MEMORY_SHARE


class Arrivals(NamedTuple):
    """Where some chances are one step later, for each state."""

    going_on: Floats
    ended: Floats


class _BlockChain(NamedTuple):
    """A block's chain, whose first matrix has only the columns that it reads."""

    n_columns: int
    columns: Ints
    matrices: list[Matrix]


class PolicyChain:
    """The chain of one policy.

    Args:
        factoring: The model's blocks.
        rows_of: Gives the policy in some states, as a matrix of those states x actions.
        is_reused: Whether to keep the matrices for further steps, as far as memory allows.
    """

    def __init__(
        self, factoring: Factoring, rows_of: Callable[[Ints], Matrix], is_reused: bool = True
    ) -> None:
        self.factoring = factoring
        self._rows_of = rows_of
        self._states = [factoring.states_of(index) for index in range(len(factoring.boxes))]
        self._terminal = factoring.step.terminal
        self._chains: dict[int, _BlockChain] = {}
        self._allowance = MemoryAllowance(is_reused * CHAIN_MEMORY_SHARE * factoring.max_bytes)

    def step(self, chances: Floats) -> Arrivals:
        """Return x P, for the chances x of acting in each state."""
        arranged = np.zeros(math.prod(self.factoring.plan.graph.next_lengths))
        for index, flow in self._blocks_with(chances):
            chain = self._chain(index)
            for matrix in reversed(chain.matrices):
                flow = matrix.T @ flow.reshape(matrix.shape[0], -1)
            arranged.reshape(chain.n_columns, -1)[chain.columns] += flow

        plan = self.factoring.plan
        lengths = [plan.graph.next_lengths[variable] for variable in plan.variable_order]
        by_variable = arranged.reshape(lengths).transpose(np.argsort(plan.variable_order))
        # If `step` can end episodes, the last variable tells whether it did.
        by_state = by_variable.reshape(len(chances), -1)
        going_on = np.where(self._terminal, 0.0, by_state[:, 0])
        return Arrivals(going_on, by_state[:, 0] - going_on + by_state[:, 1:].sum(axis=1))

    def can_leave(self, is_inside: Flags) -> Flags:
        """Flag the states from which one step can end the episode, or lead to one not inside."""
        arranged = 1 - self.factoring.arrange((is_inside & ~self._terminal).astype(np.float64))
        can_leave = np.zeros(len(is_inside), bool)
        for index, _ in self._blocks_with(is_inside.astype(np.float64)):
            chain = self._chain(index)
            read = arranged.reshape(chain.n_columns, -1)[chain.columns]
            can_leave[self._states[index]] = multiply_through(chain.matrices, read) > 0
        return can_leave

    def reward(self, visits: Floats, coefficients: Coefficients) -> float:
        """Return the sum over the states of their visits x the policy's mean reward."""
        total = 0.0
        for index, block_visits in self._blocks_with(visits):
            rows = self._rows_of(self._states[index])
            rewards = self.factoring.block(index).rewards_of(rows, coefficients)
            total += float((block_visits[owners(rows.indptr)] * rows.data) @ rewards)
        return total

    def _blocks_with(self, per_state: Floats) -> Iterator[tuple[int, Floats]]:
        """Yield each block's number and its part of an array, unless that is all 0."""
        for index, states in enumerate(self._states):
            part = per_state[states]
            if part.any():
                yield index, part

    def _chain(self, index: int) -> _BlockChain:
        if index in self._chains:
            return self._chains[index]
        first, *others = self.factoring.block(index).chain(self._rows_of(self._states[index]))
        is_read = np.zeros(first.shape[1], bool)
        is_read[first.indices] = True
        columns = np.flatnonzero(is_read)
        new_indices = (np.cumsum(is_read, dtype=np.int32) - 1)[first.indices]
        shape = (first.shape[0], len(columns))
        narrow = sparse.csr_array((first.data, new_indices, first.indptr), shape)
        chain = _BlockChain(first.shape[1], columns, [narrow, *others])
        if self._allowance.take(columns.nbytes + sum(map(bytes_of, chain.matrices))):
            self._chains[index] = chain
        return chain
