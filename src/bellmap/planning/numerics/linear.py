"""The values of one policy: V = r + gamma P V (Sutton and Barto, section 4.1), solved as a system.

`_util/chain_solver.py` chooses the method. This module translates between a problem's states and
pairs and the rows of its chain.
"""

from collections.abc import Collection

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.chain_solver import ALL_METHODS, ChainSolver, SolveMethod
from bellmap.planning.numerics.array_chain import policy_chain
from bellmap.planning.numerics.kernel_chain import EliminationBudget
from bellmap.planning.problem import Problem

# This is enough for a few dozen states with dense rows, and for a narrow band of any length. A
# failed try costs about as much as a short run of BiCGSTAB, and is not repeated for later policies.
_QUICK_BUDGET = EliminationBudget(fixed=50_000, per_entry=40)
# The callers of `values_if_cheap` fall back on a whole evaluation with a proof, so more is worth
# trying.
_CHEAP_BUDGET = EliminationBudget(fixed=5_000_000, per_entry=40)


class PolicyEquations:
    """The equations of playing pair `chosen[s]` in each state `s`, for any rewards.

    A state with `chosen[s] == -1` has the value 0. `methods` limits the solver to some of its
    methods. Solving raises `ArithmeticError` if the equations are singular as far as floats can
    tell, as when a policy never ends at gamma 1.
    """

    def __init__(
        self, problem: Problem, chosen: Ints, methods: Collection[SolveMethod] = ALL_METHODS
    ) -> None:
        self._chosen = chosen.astype(np.int32)
        self._chain = policy_chain(problem, chosen, _QUICK_BUDGET)
        self._solver = ChainSolver(self._chain, methods)

    def play(self, chosen: Ints) -> None:
        """Take another policy for the same states. Methods that proved slow are not tried again."""
        self._chosen = chosen.astype(np.int32)
        self._chain.load(chosen)
        self._solver.discard_factors()

    def values(self, per_pair: Floats) -> Floats:
        """Return each state's expected discounted sum of a reward that is given for each pair."""
        return self.accumulate(np.where(self._chosen >= 0, per_pair[self._chosen], 0.0))

    @np.errstate(all="ignore")
    def accumulate(self, per_state: Floats) -> Floats:
        """Return each state's expected discounted sum of a reward that is given for each state."""
        chain = self._chain
        values = np.zeros(len(per_state))
        values[chain.states] = self._solver.solve(per_state[chain.states] * chain.scale)
        return values

    def values_if_cheap(self, per_pair: Floats) -> Floats | None:
        """Return `values(per_pair)` if elimination is quick and finds them finite, or else None."""
        chain = self._chain
        reward = per_pair[self._chosen[chain.states]] * chain.scale
        row_values = chain.eliminate_within(_CHEAP_BUDGET, reward, transposed=False)
        if row_values is None or not np.isfinite(row_values).all():
            return None
        values = np.zeros(len(self._chosen))
        values[chain.states] = row_values
        return values
