"""Deterministic policies as the columns of a small linear program (Dantzig and Wolfe 1960).

The totals of any policy are a mixture of those of deterministic ones. So the master program
maximises the sum of w_i v_i subject to the sum of w_i c_i <= b, over weights w that sum to 1. Its
dual prices y ask for the next column: the optimal policy for the reward r - y c. For any y >= 0,
that policy's value + y b bounds the constrained optimum from above (Altman 1999, chapter 3).
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.mdp import MDP
from bellmap.planning.budgets.endless import escapable_pairs
from bellmap.planning.objectives.drivers import DRIVERS, solve_from_values
from bellmap.planning.objectives.total import NoTotalError
from bellmap.planning.problem import Problem
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.totals import Plays
from bellmap.planning.tracker import Tracker
from bellmap.results.budgets import Budget
from bellmap.sources.policies.policy import Policy

# Shares of a loop's rewards: within which it breaks even, and which it is then made to lose.
_EVEN, _TILT, _MOST_TILTS = 1e-10, 1e-8, 6
_EXACT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


@dataclass(frozen=True, eq=False)
class PolicyTotals:
    """A deterministic policy with its totals: first the objective, then each budget's."""

    totals: Floats
    """All are signed so that more is better."""
    chosen: Ints
    """The pair of each state, or under a horizon of each stage and state."""
    weights: Floats
    """The weights of the totals for which it is the best."""
    ceiling: float
    """Proved: no policy's totals have a larger weighted sum."""
    loop: Floats | None = None
    """For a cycle that can be repeated at will: its share of each pair. `totals` are per step."""


class Pricing:
    """Finds the best policy for any weighting of the objective and the budgets' rewards."""

    def __init__(self, mdp: MDP, budgets: Sequence[Budget], tol: Tolerance) -> None:
        self.problem, self._mdp, self._tol = Problem.of(mdp), mdp, tol
        parts = mdp.dynamics.expected_parts
        self.rewards = np.stack([self.problem.reward, *(b.sign * parts[b.name] for b in budgets)])
        self.sizes = np.array([np.abs(each).max() or 1.0 for each in self.rewards])
        self.count = 0
        self._values: Floats | None = None
        self._loops: list[Floats] = []
        self.unbounded: NoTotalError | None = None
        self.usable = np.ones(self.problem.n_pairs, bool)
        """The pairs after which some policy avoids an endless loss in every total."""
        if mdp.objective.kind == "total":
            self.usable = escapable_pairs(self.problem, self.rewards)

    def best_for(self, weights: Floats) -> PolicyTotals:
        """Solve for the reward weights x `rewards`."""
        first = column = self._solved(weights)
        tilted = weights
        for _ in range(_MOST_TILTS):
            if column is not None and (column.loop is None or _gains(column, weights)):
                # The ceiling holds for the budgets only if no weight is negative.
                proof = column if first is None or (tilted >= 0).all() else first
                ceiling = proof.ceiling if (proof.weights >= 0).all() else np.inf
                return dataclasses.replace(column, weights=proof.weights, ceiling=ceiling)
            # A loop that breaks even hides the best policy that ends, so make each lose a little.
            even = [each / self.sizes for each in self._loops if not self._loses(each, tilted)]
            if not even:
                break
            tilt = sum(each / np.abs(each).max() for each in even) / self.sizes
            tilted = tilted - _TILT * ((weights * self.sizes).max() or 1.0) * tilt
            column = self._solved(tilted)
        if self.unbounded and not weights[1:].any():
            raise self.unbounded
        raise ModelError(
            "these budgets cannot be weighed at gamma 1, since a loop can add to a total without "
            "end. Use a gamma below 1, or a horizon"
        )

    def _loses(self, loop: Floats, weights: Floats) -> bool:
        return bool(weights @ loop < -_EVEN * (np.abs(weights) @ np.abs(loop)))

    def _solved(self, weights: Floats) -> PolicyTotals | None:
        sizes = np.abs(weights) @ np.abs(self.rewards)
        problem = self.problem.with_rewards(weights @ self.rewards, sizes)
        problem = problem.with_final(weights[0] * self.problem.final)
        if not self.usable.all():
            problem = problem.restrict(np.flatnonzero(self.usable))
        kind, aim = self._mdp.objective.kind, self._tol.aim_for(problem)
        self.count += 1
        try:
            answer = solve_from_values(problem, kind, self._values, aim, Tracker())
        except NoTotalError as error:
            self.unbounded = error
            # A cycle that gains without end is one that the best policy for average reward has.
            chosen = DRIVERS["average"].solve(problem, "auto", aim, Tracker()).chosen
            column = self._column(self._among_all(chosen), weights, np.inf)
            return None if column.loop is None else column
        if self.usable.all():
            self.problem = self.problem.knowing(problem)
        self._values = answer.values
        chosen = answer.chosen if answer.stages is None else answer.stages.chosen
        possible = self._mdp.start > 0
        ceiling = self._mdp.start[possible] @ answer.values[possible]
        slack = np.inf if answer.bound is None else answer.bound
        return self._column(self._among_all(chosen), weights, float(ceiling + slack))

    def _among_all(self, chosen: Ints) -> Ints:
        """Turn positions among the usable pairs into pairs. A state without any is never met."""
        if self.usable.all():
            return chosen
        pairs = np.append(np.flatnonzero(self.usable), -1)[chosen]
        return np.where(pairs < 0, self.problem.greedy(self.problem.reward), pairs)

    def _column(self, chosen: Ints, weights: Floats, ceiling: float) -> PolicyTotals:
        """Return a policy's column; or that of its loop, if some total grows without end."""
        totals = self.totals(plays := self.plays(self.policy(chosen)))
        if plays.endless is None or np.isfinite(totals).all():
            return PolicyTotals(totals, chosen, weights, ceiling)
        self._loops.append(self.rewards @ plays.endless)
        return PolicyTotals(self._loops[-1], chosen, weights, ceiling, plays.endless)

    def policy(self, chosen: Ints) -> Policy:
        """Return the policy that plays the pairs `chosen`."""
        weights = self.problem.playing(np.atleast_2d(chosen)[0]).astype(np.float64)
        return Policy(weights, stages=chosen if chosen.ndim == 2 else None)

    def plays(self, policy: Policy) -> Plays:
        """Follow a policy from the start."""
        return Plays.of(self.problem, policy, self._mdp.start)

    def totals(self, plays: Plays) -> Floats:
        """Return the objective, with any final values, and each budget's total."""
        totals = np.array(list(map(plays.total, self.rewards)))
        if self.problem.horizon:
            totals[0] += (plays.visits[-1] * self.problem.final).sum()
        return totals


def _gains(loop: PolicyTotals, weights: Floats) -> bool:
    return bool(weights @ loop.totals > _EVEN * (weights @ np.abs(loop.totals)))


class Mixture(NamedTuple):
    """A solution of the master program."""

    shares: Floats
    prices: Floats
    """Per budget: what one more unit of it adds to the master's objective."""
    missing: Floats
    """Per budget: by how much the mixture falls short of it."""


def best_mixture(
    columns: Sequence[PolicyTotals], floors: Floats, scales: Floats, *, nearest: bool
) -> Mixture | None:
    """Maximise the objective with every other total at its floor; None if that has no end.

    With `nearest`, instead minimise the sum of the shortfalls, each in units of its scale.
    """
    from scipy.optimize import linprog

    totals = np.array([each.totals for each in columns]).T
    is_policy = np.array([each.loop is None for each in columns], np.float64)
    # Measured from the floors and the newest value, nearby columns differ in their first digits.
    origin = np.append(totals[0][is_policy > 0][-1], floors)
    totals = (totals - np.outer(origin, is_policy)) / scales[:, None]
    count, spare = len(columns), len(floors) * nearest
    found = linprog(
        np.append(np.zeros(count), np.ones(spare)) if nearest else -totals[0],
        A_ub=-np.hstack([totals[1:], np.eye(len(floors), spare)]),
        b_ub=np.zeros(len(floors)),
        A_eq=np.append(is_policy, np.zeros(spare))[None],
        b_eq=[1],
        method="highs-ds",
        options=_EXACT,  # type: ignore[call-overload]
    )
    if found.status == 3:
        return None
    if not found.success:
        raise ArithmeticError("the budgets are too close to what can be met")
    prices = np.maximum(-found.ineqlin.marginals, 0) / scales[1:] * (1 if nearest else scales[0])
    missing = found.x[count:] * scales[1:] if nearest else 0 * floors
    return Mixture(np.maximum(found.x[:count], 0), prices + 0.0, missing)
