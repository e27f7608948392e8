"""A policy's chain in the form that `ChainSolver` takes, solved by the planner's kernels.

Elimination is that of `kernels/gth.py`, which never subtracts, and so stays accurate on the slowest
chains. BiCGSTAB is that of `kernels/krylov.py`, run again on its own residual until the solution is
accurate. What counts as accurate depends on the direction:

- A value may be tiny beside the others and still decide an action. So each equation of x = b + W x
  must hold on its own scale.
- Visits are reported as shares of a total. So x = b + x W must account for nearly all of the flow.
"""

from typing import Any, NamedTuple

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, Ints, offsets_of, owners, ranges
from bellmap._util.chain_solver import MAX_BICGSTAB_STEPS
from bellmap.planning.kernels import gth
from bellmap.planning.kernels.aggregates import multiply
from bellmap.planning.kernels.chain import Chain, allocate_chain, load_policy
from bellmap.planning.kernels.components import Moves
from bellmap.planning.kernels.krylov import allocate_work_vectors, bicgstab
from bellmap.planning.problem import Problem

# Ctrl-C is not heard during an elimination, so even a long one stops after this many operations.
_LONG_ELIMINATION_OPERATIONS = 300_000_000
# With fewer entries than this, sparse LU is too cheap for BiCGSTAB to repay loading Numba.
_MIN_ENTRIES_TO_ITERATE = lazy_jit.MAX_INTERPRETED_ENTRIES

# An equation of values holds if its residual is this share of its terms, which leaves room for the
# rounding of a sum of some hundreds of terms.
_EQUATION_RTOL = 1e-13
# BiCGSTAB measures the residual as a whole, so each run aims lower than any one equation needs.
_VALUE_RUN_RTOL = _EQUATION_RTOL / 100
# A run must gain about half of the digits that are needed, or else LU is likely to be quicker.
_SLOWEST_VALUE_RUN = 1e-7
# Two such runs settle the largest values. Each further one reaches values that are far smaller.
_MAX_VALUE_RUNS = 4
# With this few states, even dense LU factors are affordable, so no value is too small to matter.
_MAX_STATES_FOR_DENSE_LU = 2500

# The share of the entering flow that may be unaccounted for, as docs/explaining.md promises.
_FLOW_RTOL = 1e-9
# BiCGSTAB measures the residual by another norm, so each run aims for this share of that.
_FLOW_RUN_MARGIN = 0.1
# Each visit may also lose this much flow to rounding, which is a few units in the last place.
_FLOW_ROUNDING_PER_VISIT = 1e-15
# A wrong solution with huge visits would excuse any residual, so that allowance has a limit.
_MAX_FLOW_RTOL = 1e-6
# Runs are short, since each takes a new shadow residual and gives a chance to leave for LU early.
_STEPS_PER_FLOW_RUN = 150
# Flow that enters at a few states is a poor shadow residual, so the first run may even make the
# residual this many times larger.
_FIRST_FLOW_RUN_GROWTH = 10
# Each later run must shrink the residual by this factor on average, or else LU takes over.
_MIN_FLOW_PROGRESS = 30
# At that rate, this many runs reach the tolerance.
_MAX_FLOW_RUNS = 8


class EliminationBudget(NamedTuple):
    """The operations that a quick elimination may take, which are wasted if they are too few."""

    fixed: int
    per_state: int = 0
    per_entry: int = 0
    """This counts up to `_MAX_COUNTED_ENTRIES_PER_STATE` entries for each state."""


# Long rows fill the factors in, so that a budget in proportion to them would mostly be wasted.
_MAX_COUNTED_ENTRIES_PER_STATE = 8


class KernelChain:
    """The weights W of playing pair `chosen[s]` in each state `s`.

    There is a row for each state with `chosen[s] >= 0`, and a move to any other state counts as an
    ending. Each row is scaled so that W has no diagonal, as `kernels/chain.py` explains.

    Attributes:
        states: Per row: its state.
        scale: Per row: the factor by which it was multiplied, 1 / the chance of leaving its state.
    """

    def __init__(self, problem: Problem, chosen: Ints, quick_budget: EliminationBudget) -> None:
        states = np.flatnonzero(chosen >= 0).astype(np.uint32)
        row_of = np.full(problem.n_states, -1, np.int32)
        self._rows = problem.rows
        self._chain = allocate_chain(problem.rows, states, row_of)
        self._work = allocate_work_vectors(len(states))
        self._quick_budget = quick_budget
        self.states = states
        self.scale = self._chain.scale
        self.load(chosen)

    def load(self, chosen: Ints) -> None:
        """Take the weights of a policy that acts in the same states."""
        no_values = np.zeros(len(chosen))
        self._n_entries = load_policy(
            0, len(self.states), self._rows, self._chain, chosen.astype(np.int32), no_values
        )

    def eliminate(self, b: Floats, transposed: bool, quick: bool) -> Floats | None:
        """Solve by elimination without subtraction, within the quick budget or the long one."""
        if quick:
            return self.eliminate_within(self._quick_budget, b, transposed)
        return self._eliminate(_LONG_ELIMINATION_OPERATIONS, b, transposed)

    def eliminate_within(
        self, budget: EliminationBudget, b: Floats, transposed: bool
    ) -> Floats | None:
        """Return the solution, or None if the chain is singular or the budget is not enough."""
        n = len(b)
        counted_entries = min(self._n_entries, _MAX_COUNTED_ENTRIES_PER_STATE * n)
        operations = budget.fixed + budget.per_state * n + budget.per_entry * counted_entries
        return self._eliminate(operations, b, transposed)

    def _eliminate(self, operations: int, b: Floats, transposed: bool) -> Floats | None:
        chain = self._chain
        moves = Moves(chain.first, chain.stop, chain.column, chain.weight)
        if transposed:
            x = b.copy()
            is_solved = gth.eliminate_transposed(moves, chain.leak, x, operations)
        else:
            x = np.empty(len(b))
            is_solved = gth.eliminate(moves, chain.leak, b, x, operations)
        return x if is_solved else None

    def iterate(self, b: Floats, transposed: bool) -> Floats | None:
        """Solve by preconditioned BiCGSTAB. If `transposed`, b is a flow and so is not negative."""
        if self._n_entries < _MIN_ENTRIES_TO_ITERATE:
            return None
        if transposed:
            return self._iterate_flow(b)
        return self._iterate_values(b)

    def to_sparse(self) -> Any:
        """Return W as a SciPy sparse array."""
        from scipy.sparse import csr_array

        chain = self._chain
        n = len(self.states)
        offsets = offsets_of(chain.stop - chain.first)
        entries = ranges(chain.first, chain.stop)
        columns = chain.column[entries].astype(np.int32)
        return csr_array((chain.weight[entries], columns, offsets), shape=(n, n))

    def _correct(
        self, chain: Chain, x: Floats, residual: Floats, rtol: float, max_steps: int
    ) -> float:
        """Add to x what a run of BiCGSTAB makes of its residual. Return the share that remains."""
        # BiCGSTAB squares the residual, which could underflow or overflow if it were not scaled.
        size = np.abs(residual).max()
        self._work.step[:] = residual / size
        damping = 0.0
        is_closed = False
        _, remaining_share, _ = bicgstab(chain, self._work, damping, is_closed, rtol, max_steps)
        x += self._work.step * size
        return remaining_share

    def _iterate_values(self, b: Floats) -> Floats | None:
        """Solve x = b + W x until each equation holds on its own scale."""
        # On a large chain LU could cost too much. So there a value that is far below the smallest
        # reward need not be accurate on its own scale, and the last run's result is accepted.
        is_large = len(b) > _MAX_STATES_FOR_DENSE_LU
        least_scale = np.abs(b[b != 0]).min() if is_large else 0.0
        x = np.zeros(len(b))
        residual = b
        for _ in range(_MAX_VALUE_RUNS):
            remaining_share = self._correct(
                self._chain, x, residual, _VALUE_RUN_RTOL, MAX_BICGSTAB_STEPS
            )
            if not remaining_share < _SLOWEST_VALUE_RUN:
                return None
            residual = b - self._left_side(x)
            # The size of each equation's terms is |x| + W |x|, which is 2 |x| - (I - W) |x|.
            magnitude = np.abs(x)
            term_size = 2 * magnitude - self._left_side(magnitude)
            # The rounding of the equations that hold must not drown the others in the next run.
            residual[np.abs(residual) <= _EQUATION_RTOL * (term_size + least_scale)] = 0
            if not residual.any():
                return x
        return x if is_large else None

    def _left_side(self, x: Floats) -> Floats:
        """Return (I - W) x, in a work vector that the next call or run overwrites."""
        damping = 0.0
        gain = 0.0
        multiply(self._chain, damping, gain, x, self._work.step)
        return self._work.step

    def _iterate_flow(self, b: Floats) -> Floats | None:
        """Solve x = b + x W until nearly all of the entering flow b is accounted for."""
        backwards = self.to_sparse().T.tocsr()
        # BiCGSTAB reads the leak only as the diagonal of an empty row, which must be 1 here.
        chain = chain_with_weights(backwards, np.ones(len(b)), self.scale)
        entering = b.sum()
        tolerance = _FLOW_RTOL * entering
        x = np.zeros(len(b))
        residual = b
        unaccounted = entering
        for run in range(_MAX_FLOW_RUNS):
            rtol = _FLOW_RUN_MARGIN * tolerance / unaccounted
            self._correct(chain, x, residual, rtol, _STEPS_PER_FLOW_RUN)
            residual = b + backwards @ x - x
            unaccounted = np.abs(residual).sum()
            rounding = _FLOW_ROUNDING_PER_VISIT * x.sum()
            if unaccounted <= min(tolerance + rounding, _MAX_FLOW_RTOL * entering):
                return x
            if not unaccounted < _FIRST_FLOW_RUN_GROWTH * entering / _MIN_FLOW_PROGRESS**run:
                return None
        return None


def chain_with_weights(weights: Any, leak: Floats, scale: Floats) -> Chain:
    """Return a chain for the solvers, whose W is a CSR array with sorted rows and no diagonal."""
    offsets = weights.indptr.astype(np.uint32)
    column = weights.indices.astype(np.uint32)
    is_lower = column < owners(weights.indptr)
    n_lower_before = np.cumulative_sum(is_lower, include_initial=True)
    n_lower_in_row = np.diff(n_lower_before[offsets]).astype(np.uint32)
    # What only the engine reads is left empty.
    return Chain(
        states=np.zeros(0, np.uint32),
        row_of=np.zeros(0, np.int32),
        pair=np.zeros(0, np.int32),
        first=offsets[:-1],
        middle=offsets[:-1] + n_lower_in_row,
        stop=offsets[1:],
        column=column,
        weight=weights.data,
        reward=np.zeros(0),
        leak=leak,
        scale=scale,
        x=np.zeros(len(leak)),
    )
