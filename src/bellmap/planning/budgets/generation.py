"""Column generation, which adds policies to the master program until none can improve on it.

It has the two phases of the simplex method. `meet_budgets` adds columns until some mixture meets
the floors, and `optimise` then adds columns until the best such mixture is the best of all.
"""

from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.planning.budgets.limits import unmet_budgets_error
from bellmap.planning.budgets.master import Mixture, best_mixture, nearest_mixture
from bellmap.planning.budgets.pricing import PolicyColumn, Pricing
from bellmap.results.budgets import Budget

# A score that misses its floor by this share of its scale still meets it (docs/budgets.md).
ROUNDING_SHARE = 1e-9
# A column that improves on a mixture by less than this share is not worth another round. It is a
# round figure, well below what counts as rounding, so that stopping cannot make a budget fail.
FINEST_PRECISION = ROUNDING_SHARE / 100
# Precision is relative to the value. A value near 0 counts as this share of the objective's scale,
# a round figure that keeps the search from chasing digits which cancellation has destroyed.
_LEAST_VALUE_SHARE = 1e-3
# This round figure ends a search that converges slowly. The gap that it reports is still proved.
_MOST_COLUMNS = 500


class ColumnGeneration:
    """The search for the best mixture of policies within some budgets.

    Attributes:
        columns: The policies and loops that have been found so far.
        upper_bound: The lowest bound proved so far on the objective of any policy within the
            budgets.
    """

    def __init__(self, pricing: Pricing, budgets: Sequence[Budget], progress: Progress) -> None:
        self._pricing = pricing
        self._budgets = budgets
        self._progress = progress
        self._floors = np.array([budget.sign * budget.limit for budget in budgets])
        self.columns: list[PolicyColumn] = []
        self.upper_bound = np.inf
        self._add_first_policy()

    def _add_first_policy(self) -> None:
        """Add columns until one is a policy, since loops alone make no mixture."""
        n_budgets = len(self._budgets)
        objective_alone = np.append(1.0, np.zeros(n_budgets))
        budgets_alone = np.append(0, 1 / self._pricing.criterion_sizes[1:])
        # No loop gains if every weight is 0, so the last try cannot give one.
        nothing = np.zeros(n_budgets + 1)
        for weights in (objective_alone, budgets_alone, nothing):
            column = self._add_best_column(weights)
            if not column.is_loop:
                return

    @property
    def scales(self) -> Floats:
        """For each criterion, the size of its largest score so far, or else of its rewards."""
        largest_scores = np.abs([column.scores for column in self.columns]).max(axis=0)
        return np.where(largest_scores > 0, largest_scores, self._pricing.criterion_sizes)

    def scores_of(self, mixture: Mixture) -> Floats:
        """Return a mixture's score in each criterion."""
        return mixture.shares @ [column.scores for column in self.columns]

    def meet_budgets(self, mdp: MDP) -> None:
        """Add columns until some mixture meets the floors. Raise `BudgetError` if none can."""
        while True:
            mixture = nearest_mixture(self.columns, self._floors, self.scales)
            reachable_floors = self._floors - mixture.shortfalls
            if (mixture.shortfalls <= ROUNDING_SHARE * self.scales[1:]).all():
                # The floors give way by that rounding, so that the second phase is feasible.
                self._floors = reachable_floors
                return

            # The objective has no weight in this phase. The weighted rewards are scaled to about 1.
            weights = np.append(0, mixture.prices)
            unit = (weights * self._pricing.criterion_sizes).max()
            if not self._try_to_improve(mixture, weights / unit, FINEST_PRECISION / unit):
                raise unmet_budgets_error(mdp, self._budgets, reachable_floors)

    def optimise(self, precision: float) -> Mixture:
        """Return the best mixture, to within the share `precision` of its value."""
        while True:
            mixture = best_mixture(self.columns, self._floors, self.scales)
            if mixture is None:
                if self._pricing.unbounded_error is not None:
                    raise self._pricing.unbounded_error
                raise ArithmeticError("the value has no bound")

            value = mixture.shares @ [column.scores[0] for column in self.columns]
            margin = precision * max(abs(value), _LEAST_VALUE_SHARE * self.scales[0])
            if self.upper_bound - value <= margin:
                return mixture
            weights = np.append(1, mixture.prices)
            if not self._try_to_improve(mixture, weights, margin):
                # The column that was just added takes no part in the mixture.
                return mixture._replace(shares=np.append(mixture.shares, 0))

    def _try_to_improve(self, mixture: Mixture, weights: Floats, margin: float) -> bool:
        """Add the best column for `weights`, and return whether another round is worthwhile.

        It is if the column is new, and its weighted score beats the mixture's by over `margin`.
        """
        mixture_score = weights @ self.scores_of(mixture)
        column = self._add_best_column(weights)
        if len(self.columns) >= _MOST_COLUMNS:
            return False
        if any(np.array_equal(column.scores, earlier.scores) for earlier in self.columns[:-1]):
            return False
        column_score = weights @ column.scores
        if column.is_loop:
            # A loop adds to a mixture, whereas a policy replaces a part of it.
            return bool(column_score > margin)
        return bool(column_score - mixture_score > margin)

    def _add_best_column(self, weights: Floats) -> PolicyColumn:
        """Add and return the best column for `weights`, and lower `upper_bound` if it can."""
        self._progress.update(None, f"{len(self.columns)} policies")
        column = self._pricing.best_column(weights)
        self.columns.append(column)
        if weights[0] != 0:
            # Every policy has w_0 v + w . c <= U, and one within the budgets has c >= floors.
            # Since w >= 0, its objective v is at most (U - w . floors) / w_0.
            weighted_floors = column.weights[1:] @ self._floors
            upper_bound = (column.upper_bound - weighted_floors) / column.weights[0]
            self.upper_bound = min(self.upper_bound, upper_bound)
        return column
