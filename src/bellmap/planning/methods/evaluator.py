"""Evaluating each policy of a large block, by the method that the earlier ones showed to be quick.

Each of these hands over to the next once its counted work shows it to be slow:

1. Plain sweeps (`span_sweeps.py`), which suit a closed chain that mixes fast.
2. BiCGSTAB and elimination in turns (`kernels/evaluation.py`), which suit most chains.
3. BiCGSTAB on two levels (`two_level.py`), which suits slow diffusion on a grid.

If the third fails, the second takes over for good.
"""

import math

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels.chain import Chain, allocate_chain, load_policy
from bellmap.planning.kernels.evaluation import EvaluationGoal, evaluate
from bellmap.planning.kernels.iteration import IterationState
from bellmap.planning.kernels.krylov import allocate_work_vectors
from bellmap.planning.kernels.rows import PairRows, in_threads
from bellmap.planning.methods.ordering import better_order, is_scattered
from bellmap.planning.methods.span_sweeps import evaluate_by_sweeps
from bellmap.planning.methods.two_level import TwoLevelSolver, initial_group_size
from bellmap.planning.tracker import Tracker

# Setting up two levels costs about as much as a turn of this many steps of plain BiCGSTAB.
_MAX_ONE_LEVEL_STEPS = 60
# On a smaller block, neither two levels nor a new order of the states would repay its set-up.
_MIN_LARGE_STATES = 4000
# Sweeps beat BiCGSTAB while each leaves at most this share of the span.
_SLOWEST_SWEEP_RATE = 0.75
# A scattered numbering weakens BiCGSTAB's preconditioner, so there sweeps win for longer. The
# benchmark `garnet` needs this.
_SLOWEST_SWEEP_RATE_IF_SCATTERED = 0.86
# Where the past is forgotten after some steps, the span holds for that long and then collapses. So
# once sweeps have served for one policy, their rate is judged only after this many. The benchmark
# `perishable` needs this.
_UNJUDGED_SWEEPS = 12


class Evaluator:
    """Step 3 of the engine, for the successive policies of one block.

    Attributes:
        chain: The equations of the latest policy, with its values in `chain.x`. An evaluation may
            replace it by one whose rows are in another order.
    """

    def __init__(
        self, rows: PairRows, chain: Chain, iteration: IterationState, tracker: Tracker
    ) -> None:
        n = len(chain.x)
        is_large = n >= _MIN_LARGE_STATES
        self.chain = chain
        self._rows = rows
        self._state = iteration.evaluation
        self._work = allocate_work_vectors(n)
        self._two_levels = TwoLevelSolver(initial_group_size(n), tracker)
        self._uses_sweeps = iteration.is_closed and not self._state.use_elimination
        self._unjudged_sweeps = 0
        self._may_reorder = is_large and not iteration.is_ordered
        if is_large:
            self._state.max_step_budget = _MAX_ONE_LEVEL_STEPS

    @np.errstate(all="ignore")
    def evaluate(self, chosen: Ints, values: Floats, goal: EvaluationGoal) -> float:
        """Evaluate the policy `chosen` into `chain.x`, from `values`, and return the residual."""
        state = self._state
        n_entries = self._load_policy(chosen, values)
        if self._uses_sweeps and goal.is_closed:
            residual = self._try_sweeps(goal)
            if residual is not None:
                return residual

        if self._may_reorder:
            self._reorder(chosen, values)
        residual = float(evaluate(self.chain, self._work, n_entries, state, goal))
        if state.step_budget <= state.max_step_budget or state.use_elimination:
            return residual

        residual = self._try_two_levels(goal)
        if residual is not None:
            return residual
        state.max_step_budget = math.inf
        return float(evaluate(self.chain, self._work, n_entries, state, goal))

    def _try_sweeps(self, goal: EvaluationGoal) -> float | None:
        """Return the residual after plain sweeps. If they are slow, return None and drop them."""
        slowest_rate = _SLOWEST_SWEEP_RATE
        if self._may_reorder and is_scattered(self.chain):
            slowest_rate = _SLOWEST_SWEEP_RATE_IF_SCATTERED
        residual = evaluate_by_sweeps(
            self.chain, self._work, self._state, goal, slowest_rate, self._unjudged_sweeps
        )
        if residual is None:
            self._uses_sweeps = False
        else:
            self._unjudged_sweeps = _UNJUDGED_SWEEPS
        return residual

    def _reorder(self, chosen: Ints, values: Floats) -> None:
        """Put the chain's rows into an order that suits Gauss-Seidel. That is tried only once."""
        self._may_reorder = False
        states = better_order(self._rows, self.chain)
        if states is not None:
            self.chain = allocate_chain(self._rows, states, self.chain.row_of)
            self._load_policy(chosen, values)

    def _try_two_levels(self, goal: EvaluationGoal) -> float | None:
        """Return the residual after a solve on two levels, or None if that fails."""
        state = self._state
        residual = self._two_levels.evaluate(self.chain, state, goal)
        # A turn is about as long as one level needs for two digits. If two levels cost more than
        # that, one level gets another chance with the next policy.
        if residual is not None and self._two_levels.steps_per_digit > state.step_budget / 2:
            state.max_step_budget = 2 * state.step_budget
        return residual

    def _load_policy(self, chosen: Ints, values: Floats) -> int:
        """Load a policy and its starting values into the chain, and return the chain's entries."""
        chain = self.chain
        # Each entry is both read and written.
        cost = 2 * len(chain.weight)
        return sum(in_threads(load_policy, len(chain.x), cost, self._rows, chain, chosen, values))
