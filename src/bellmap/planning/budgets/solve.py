"""Generating columns until their best mixture is proved optimal, and making that one policy."""

import dataclasses
from collections.abc import Sequence
from functools import partial

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.planning.budgets.limits import Limits, budgets_of, endless, unmet
from bellmap.planning.budgets.pricing import Mixture, PolicyTotals, Pricing, best_mixture
from bellmap.planning.budgets.trade_off import trade_off
from bellmap.planning.evaluate import evaluate
from bellmap.planning.solution import explaining_failures
from bellmap.planning.tolerance import Tolerance
from bellmap.results.budgets import Budget, BudgetedSolution
from bellmap.sources.policies.policy import Policy

# Shares of a total's size: what counts as rounding, and the gap to stop at in a large model.
_ROUNDING, _CLOSE_ENOUGH = 1e-9, 1e-7
_SMALL_MODEL, _MOST_ROUNDS = 20_000, 500


def solve_within(mdp: MDP, at_most: Limits, at_least: Limits, tol: Tolerance) -> BudgetedSolution:
    """Return the best policy from the start whose expected totals keep to the budgets."""
    budgets = budgets_of(mdp, at_most, at_least)
    lazy_jit.count_job()
    with Progress("Solving") as progress, explaining_failures(mdp):
        pricing = Pricing(mdp, budgets, tol)
        is_trapped = pricing.problem.acting & ~pricing.problem.owning(pricing.usable)
        if is_trapped[mdp.start > 0].any():
            raise endless(mdp, budgets)
        search = _Search(pricing, budgets, progress)
        search.meet_budgets(mdp)
        is_small = search.pricing.problem.n_entries < _SMALL_MODEL or not tol.relative
        mixture = search.optimum(_ROUNDING / 100 if is_small else _CLOSE_ENOUGH)
        policy = search.policy_of(mixture, mdp)
        totals = search.pricing.totals(search.pricing.plays(policy))
    planned = mixture.shares @ [each.totals for each in search.columns]
    if not (np.abs(totals - planned) <= 1e3 * _ROUNDING * search.scales).all():
        if not np.isfinite(totals).all():
            raise ModelError(
                "these budgets cannot be weighed at gamma 1, since the best plan enters an endless "
                "loop that adds to a total. Use a gamma below 1, or a horizon"
            )
        raise ModelError(
            "the best plan within the budget decides by chance, once, whether to stay in a loop, "
            "which no policy over the states can do. Use a gamma below 1, or a horizon"
        )
    played = evaluate(mdp, policy, tol)
    gap = max(search.ceiling - mdp.objective.sign * played.start_value, 0) + (
        played.error_bound or 0
    )
    allowed = 10 * max(tol.absolute, _CLOSE_ENOUGH * search.scales[0] * bool(tol.relative))
    priced = zip(budgets, mixture.prices.tolist(), strict=True)
    own = {field.name: getattr(played, field.name) for field in dataclasses.fields(played)}
    own |= {"method": "column-generation", "iterations": search.pricing.count}
    own["converged"] = bool(played.converged and gap <= allowed)
    return BudgetedSolution(
        **own,
        budgets=tuple(dataclasses.replace(each, price=price) for each, price in priced),
        gap=gap,
        known_curve=partial(trade_off, mdp, budgets[0], tol) if len(budgets) == 1 else None,
    )


class _Search:
    """The columns so far, and the lowest ceiling that their prices have proved."""

    def __init__(self, pricing: Pricing, budgets: Sequence[Budget], progress: Progress) -> None:
        self.pricing, self._budgets, self._progress = pricing, budgets, progress
        self._floors = np.array([each.sign * each.limit for each in budgets])
        self.columns: list[PolicyTotals] = []
        self.ceiling, count = np.inf, len(budgets)
        for weights in (
            np.eye(1, count + 1)[0],
            np.append(0, 1 / pricing.sizes[1:]),
            np.zeros(count + 1),
        ):
            if self._add(weights).loop is None:
                break

    @property
    def scales(self) -> Floats:
        """The size of each total."""
        seen = np.abs([each.totals for each in self.columns]).max(axis=0)
        return np.where(seen > 0, seen, self.pricing.sizes)

    def _add(self, weights: Floats) -> PolicyTotals:
        self._progress.update(None, f"{len(self.columns)} policies")
        self.columns.append(column := self.pricing.best_for(weights))
        if weights[0]:
            ceiling = (column.ceiling - column.weights[1:] @ self._floors) / column.weights[0]
            self.ceiling = min(self.ceiling, ceiling)
        return column

    def _improves(self, mixture: Mixture, weights: Floats, margin: float) -> bool:
        """Add the best column at these prices; return whether it beats the mixture."""
        mixed = weights @ (mixture.shares @ [each.totals for each in self.columns])
        column = self._add(weights)
        is_new = not any(np.array_equal(column.totals, each.totals) for each in self.columns[:-1])
        gain = weights @ column.totals - mixed * (column.loop is None)
        return bool(is_new and gain > margin and len(self.columns) < _MOST_ROUNDS)

    def meet_budgets(self, mdp: MDP) -> None:
        """Find columns whose mixture keeps to the budgets, or refuse them."""
        while True:
            mixture = best_mixture(self.columns, self._floors, self.scales, nearest=True)
            assert mixture is not None
            if (mixture.missing <= _ROUNDING * self.scales[1:]).all():
                self._floors = self._floors - mixture.missing
                return
            weights = np.append(0, mixture.prices)
            unit = (weights * self.pricing.sizes).max()
            if not self._improves(mixture, weights / unit, _ROUNDING / 100 / unit):
                nearest = zip(self._budgets, (self._floors - mixture.missing).tolist(), strict=True)
                limits = [budget.sign * floor + 0.0 for budget, floor in nearest]
                raise unmet(mdp, self._budgets, limits)

    def optimum(self, precision: float) -> Mixture:
        """Add columns until none beats the best mixture by `precision` of the objective's size."""
        while True:
            mixture = best_mixture(self.columns, self._floors, self.scales, nearest=False)
            if mixture is None:
                raise self.pricing.unbounded or ArithmeticError("the value has no bound")
            value = mixture.shares @ [each.totals[0] for each in self.columns]
            margin = precision * max(abs(value), 1e-3 * self.scales[0])
            if self.ceiling - value <= margin:
                return mixture
            if not self._improves(mixture, np.append(1, mixture.prices), margin):
                return mixture._replace(shares=np.append(mixture.shares, 0))

    def policy_of(self, mixture: Mixture, mdp: MDP) -> Policy:
        """Play each pair in proportion to its visits in the mixture, which has the same totals."""
        pricing, problem = self.pricing, self.pricing.problem
        used = [
            (share, column, pricing.plays(pricing.policy(column.chosen)))
            for share, column in zip(mixture.shares, self.columns, strict=True)
            if share > 1e-14
        ]
        # Where the mixture never goes, or stays for good, any number of visits will do.
        usual = np.atleast_2d(next(c for c in self.columns[::-1] if c.loop is None).chosen).copy()
        for _, column, plays in used:
            if plays.endless is not None and column.loop is None:
                staying = problem.owning(plays.endless > 0)
                usual[0, staying] = column.chosen[staying]

        def weights(stage: int) -> Floats:
            found = np.zeros(problem.n_pairs + 1)
            for share, column, plays in used:
                if column.loop is None:
                    chosen, visits = (
                        np.atleast_2d(each)[stage] for each in (column.chosen, plays.visits)
                    )
                    found[chosen] += share * visits
                else:
                    found[:-1] += share * column.loop
            state = problem.pair_state[played := np.flatnonzero(found[:-1] > 0)]
            visits = np.bincount(state, found[played], problem.n_states)
            shares = found[played] / visits[state]
            found[played] = np.where(shares < 1e-13, 0, np.where(shares > 1 - 1e-13, 1, shares))
            found[usual[stage][visits == 0]] = 1
            return found[:-1]

        return (
            Policy.by_stage(mdp.space, weights, mdp.horizon) if mdp.horizon else Policy(weights(0))
        )
