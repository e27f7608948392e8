"""The expected visits of one policy: d = inflow + gamma d P (Puterman, section 6.9).

These are the equations of its values, transposed. `_util/chain_solver.py` chooses the method.
"""

from collections.abc import Collection

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.chain_solver import ALL_METHODS, ChainSolver, SolveMethod
from bellmap.planning.numerics.array_chain import policy_chain
from bellmap.planning.numerics.kernel_chain import EliminationBudget
from bellmap.planning.problem import Problem

# Up to this many states, elimination often succeeds within the larger of the two budgets below.
MAX_SMALL_CHAIN_STATES = 5000
# Elimination gives even the rarest state its visits to full precision, which BiCGSTAB does not. On
# a small chain that is worth a generous try.
_SMALL_CHAIN_BUDGET = EliminationBudget(fixed=3_000_000, per_state=25)
# On a large chain, a try is kept to what narrow bands and acyclic chains need.
_LARGE_CHAIN_BUDGET = EliminationBudget(fixed=0, per_state=25)
# No proof checks the visits afterwards, so an error is better than a result with few true digits.
_ACCURATE_METHODS = frozenset(ALL_METHODS) - {SolveMethod.UNCHECKED_LU}


class VisitEquations:
    """The flow of playing pair `chosen[s]` in each state `s`, for any inflow.

    Flow that reaches a state with `chosen[s] == -1` is lost, and that state has no visits.
    `methods` limits the solver to some of its methods.
    """

    def __init__(
        self, problem: Problem, chosen: Ints, methods: Collection[SolveMethod] = _ACCURATE_METHODS
    ) -> None:
        is_small = np.count_nonzero(chosen >= 0) <= MAX_SMALL_CHAIN_STATES
        budget = _SMALL_CHAIN_BUDGET if is_small else _LARGE_CHAIN_BUDGET
        self._chain = policy_chain(problem, chosen, budget)
        self._solver = ChainSolver(self._chain, methods)

    @np.errstate(all="ignore")
    def visits(self, inflow: Floats) -> Floats:
        """Return each state's expected discounted visits, given what enters it from outside.

        Raises:
            ArithmeticError: If the visits are infinite, or too many to be computed accurately.
        """
        chain = self._chain
        arrivals = self._solver.solve(inflow[chain.states], transposed=True)
        # The chain has no diagonal, so it counts a stay in a state once, and `scale` is the
        # expected length of that stay. BiCGSTAB may leave a rare state slightly below 0.
        visits = np.zeros(len(inflow))
        visits[chain.states] = np.maximum(arrivals, 0) * chain.scale
        return visits
