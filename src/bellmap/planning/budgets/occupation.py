"""The linear program over the occupation measure (Altman 1999, chapters 3 and 4).

Its variable x(s, a) is how often the pair is played. With the criteria r_0, r_1 ... and floors b:

    maximise    r_0 . x, with x >= 0
    subject to  r_k . x >= b_k, for each budget k
                the plays of state s = start(s) + gamma x the sum of x(s', a) P(s | s', a)

Under average reward, x is a share of the steps. The start then drops out, and x sums to 1.

HiGHS meets these only to its tolerances, and x may circle in states that no policy would get to. So
the answer is only a proposal, which `proposal.py` checks.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap.planning.budgets.constrained import ConstrainedProblem
from bellmap.planning.budgets.master import HIGHS_OPTIONS
from bellmap.planning.graph.reachability import reachable_from
from bellmap.planning.methods.linear_program import (
    LinearProgramError,
    pair_matrices,
    solve_interruptibly,
)
from bellmap.planning.tracker import Tracker

# A budget's row is measured in its limit, so that a small limit is met as closely as a large one.
# But that unit is at least this share of its largest reward, or HiGHS would be swamped by rounding.
_LEAST_UNIT_SHARE = 1e-4
# HiGHS cannot tell fewer plays than this from none.
_NEGLIGIBLE_PLAYS = 1e-13


class Occupation(NamedTuple):
    """A solution of the program.

    Attributes:
        plays: For each pair, how often it is played.
        prices: For each budget, how much the program gains if its floor is lowered by one unit.
    """

    plays: Floats
    prices: Floats


class OccupationProgram:
    """The program of a problem that has no horizon, over the `usable` pairs that can be reached."""

    def __init__(self, constrained: ConstrainedProblem, usable: Flags, tracker: Tracker) -> None:
        from scipy import sparse

        problem = constrained.problem
        self._problem = problem
        self._tracker = tracker
        is_reached = reachable_from(problem, constrained.start > 0) & problem.acting
        self._pairs = np.flatnonzero(usable & is_reached[problem.pair_state])

        own_state, transitions = pair_matrices(problem)
        net_outflow = (own_state - problem.gamma * transitions)[self._pairs]
        self._balance = net_outflow.T.tocsr()[is_reached]
        self._inflow = constrained.start[is_reached]
        if constrained.kind == "average":
            sum_row = sparse.csr_array(np.ones((1, len(self._pairs))))
            self._balance = sparse.vstack([self._balance, sum_row])
            self._inflow = np.append(np.zeros(len(self._inflow)), 1)

        sizes = constrained.criterion_sizes[1:]
        limit_sizes = np.where(constrained.floors == 0, sizes, np.abs(constrained.floors))
        self._units = np.clip(limit_sizes, _LEAST_UNIT_SHARE * sizes, sizes)
        budget_rewards = constrained.criteria[1:][:, self._pairs]
        self._floor_rows = sparse.diags_array(1 / self._units) @ budget_rewards

    def best(self, floors: Floats) -> Occupation | None:
        """Return the best occupation that meets `floors`, or None if HiGHS finds none."""
        unit = self._problem.reward_unit
        costs = -self._problem.reward[self._pairs] / unit
        return self._minimise(costs, unit, self._floor_rows, self._balance, floors)

    def nearest(self, floors: Floats) -> Occupation | None:
        """Return the occupation with the least sum of shortfalls, each relative to its floor."""
        from scipy import sparse

        n_budgets = len(floors)
        # The variables are the plays, followed by the shortfalls.
        shortfall_costs = self._units / np.maximum(self._units, np.abs(floors))
        costs = np.append(np.zeros(len(self._pairs)), shortfall_costs / shortfall_costs.max())
        floor_rows = sparse.hstack([self._floor_rows, sparse.eye_array(n_budgets)])
        balance = sparse.hstack([self._balance, sparse.csr_array((len(self._inflow), n_budgets))])
        return self._minimise(costs, 1.0, floor_rows, balance, floors)

    def _minimise(
        self, costs: Floats, cost_unit: float, floor_rows: Any, balance: Any, floors: Floats
    ) -> Occupation | None:
        from scipy.optimize import linprog

        program = partial(
            linprog,
            costs,
            A_ub=-floor_rows,
            b_ub=-floors / self._units,
            A_eq=balance,
            b_eq=self._inflow,
            # This is up to five times as quick as the simplex method, and also ends at a vertex.
            method="highs-ipm",
            options=HIGHS_OPTIONS,
        )
        try:
            result = solve_interruptibly(program, balance.nnz, self._tracker)
        except LinearProgramError:
            return None
        plays = np.zeros(self._problem.n_pairs)
        plays[self._pairs] = result.x[: len(self._pairs)]
        plays[plays < _NEGLIGIBLE_PLAYS] = 0
        # Adding 0 turns a negative zero into a plain one.
        prices = np.maximum(-result.ineqlin.marginals, 0) * cost_unit / self._units + 0.0
        return Occupation(plays, prices)
