"""Column generation, which adds policies to the master program until none can improve on it.

It has the two phases of the simplex method. `meet_budgets` adds columns until some mixture meets
the floors, and `optimise` then adds columns until the best such mixture is the best of all.
`proposal.py` can give it a start that leaves little or nothing to do.
"""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BudgetError, ModelError
from bellmap._util.progress import Progress
from bellmap.planning.budgets.limits import unmet_budgets_error
from bellmap.planning.budgets.master import Mixture, best_mixture, nearest_mixture
from bellmap.planning.budgets.pricing import PolicyColumn, Pricing
from bellmap.planning.tolerance import Tolerance

# A score that misses its floor by this share of its scale still meets it (docs/budgets.md).
ROUNDING_SHARE = 1e-9
# A column that improves on a mixture by less than this share is not worth another round. It is a
# round figure, well below what counts as rounding, so that stopping cannot make a budget fail.
FINEST_PRECISION = ROUNDING_SHARE / 100
# Precision is relative to the value. A value near 0 counts as this share of the objective's scale,
# a round figure that keeps the search from chasing digits which cancellation has destroyed.
_LEAST_VALUE_SHARE = 1e-3
# This round figure ends a search that converges slowly. The gap that it reports is still proved.
MOST_SOLVES = 500
# Solves of rewards of about 1 are held to this, if the usual errors could hide a way to the floors.
_STRICT_TOLERANCE = Tolerance.of(FINEST_PRECISION)


class ColumnGeneration:
    """The search for the best mixture of policies within some budgets.

    Attributes:
        columns: The policies and loops that have been found so far.
        floors: The floors, which give way by rounding if only that keeps them from being met.
        upper_bound: The lowest bound proved so far on the objective of any policy within the
            budgets.
        bounding_column: The policy that was best at the prices which proved that bound.
    """

    def __init__(self, pricing: Pricing, progress: Progress) -> None:
        self.pricing = pricing
        self._progress = progress
        self.floors = pricing.constrained.floors
        self.columns: list[PolicyColumn] = []
        self.upper_bound = np.inf
        self._add_first_policy()
        self.bounding_column = self.columns[-1]

    def _add_first_policy(self) -> None:
        """Add columns until one is a policy, since loops alone make no mixture."""
        n_budgets = len(self.floors)
        objective_alone = np.append(1.0, np.zeros(n_budgets))
        budgets_alone = np.append(0, 1 / self.pricing.criterion_sizes[1:])
        # No loop gains if every weight is 0, so the last try cannot give one.
        nothing = np.zeros(n_budgets + 1)
        for weights in (objective_alone, budgets_alone, nothing):
            column = self.add_best_column(weights)
            if not column.is_loop:
                return

    @property
    def scales(self) -> Floats:
        """For each criterion, the size of its largest score so far, or else of its rewards."""
        largest_scores = np.abs([column.scores for column in self.columns]).max(axis=0)
        scales = np.where(largest_scores > 0, largest_scores, self.pricing.criterion_sizes)
        # A floor far below every score would otherwise swamp the master program.
        return np.asarray(np.maximum(scales, np.append(0, -self.floors)))

    @property
    def is_out_of_solves(self) -> bool:
        """Whether the search has made as many solves as it may."""
        return self.pricing.n_solves >= MOST_SOLVES

    def scores_of(self, mixture: Mixture) -> Floats:
        """Return a mixture's score in each criterion."""
        return mixture.shares @ [column.scores for column in self.columns]

    def is_rounding(self, shortfalls: Floats) -> bool:
        """Whether scores that miss the floors by `shortfalls` still count as meeting them."""
        return bool((shortfalls <= ROUNDING_SHARE * self.scales[1:]).all())

    def margin(self, value: float, precision: float) -> float:
        """Return the share `precision` of a value, which is an improvement too small to seek."""
        return float(precision * max(abs(value), _LEAST_VALUE_SHARE * self.scales[0]))

    def meet_budgets(self) -> None:
        """Add columns until some mixture meets the floors. Raise `BudgetError` if none can."""
        while True:
            mixture = nearest_mixture(self.columns, self.floors, self.scales)
            if self.is_rounding(mixture.shortfalls):
                # The floors give way by that rounding, so that the second phase is feasible.
                self.floors = self.floors - mixture.shortfalls
                return

            # The objective has no weight in this phase. The weighted rewards are scaled to about 1.
            weights = np.append(0, mixture.prices)
            unit = (weights * self.pricing.criterion_sizes).max()
            if self._try_to_improve(mixture, weights / unit, FINEST_PRECISION / unit):
                continue
            if self.proves_unmet(self.columns[-1]):
                raise self.unmet_error(self.floors - mixture.shortfalls)
            if self.is_out_of_solves:
                raise ModelError(
                    f"{MOST_SOLVES} solves neither found a policy within the budgets nor proved "
                    "that there is none; loosen the limits, or give fewer"
                )
            if self.pricing.tol.aim <= _STRICT_TOLERANCE.aim:
                raise self.unmet_error(self.floors - mixture.shortfalls)
            self.pricing.tol = _STRICT_TOLERANCE

    def proves_unmet(self, column: PolicyColumn) -> bool:
        """Whether a solve that gave the objective no weight shows the floors to be out of reach."""
        return bool(column.upper_bound < column.weights[1:] @ self.floors)

    def unmet_error(self, reachable_scores: Floats) -> BudgetError:
        """Return the refusal of the budgets, which offers those that `reachable_scores` meet."""
        constrained = self.pricing.constrained
        is_missed = self.floors - reachable_scores > FINEST_PRECISION * self.scales[1:]
        reachable_floors = np.where(is_missed, reachable_scores, constrained.floors)
        return unmet_budgets_error(constrained.mdp, constrained.budgets, reachable_floors)

    def optimise(self, precision: float) -> Mixture:
        """Return the best mixture, to within the share `precision` of its value."""
        while True:
            mixture = best_mixture(self.columns, self.floors, self.scales)
            if mixture is None:
                if self.pricing.unbounded_error is not None:
                    raise self.pricing.unbounded_error
                raise ArithmeticError("the value has no bound")

            value = mixture.shares @ [column.scores[0] for column in self.columns]
            margin = self.margin(value, precision)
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
        column = self.add_best_column(weights)
        if self.is_out_of_solves:
            return False
        if any(np.array_equal(column.scores, earlier.scores) for earlier in self.columns[:-1]):
            return False
        column_score = weights @ column.scores
        if column.is_loop:
            # A loop adds to a mixture, whereas a policy replaces a part of it.
            return bool(column_score > margin)
        return bool(column_score - mixture_score > margin)

    def add_best_column(self, weights: Floats) -> PolicyColumn:
        """Add and return the best column for `weights`, and lower `upper_bound` if it can."""
        self._progress.update(None, f"{len(self.columns)} policies")
        column = self.pricing.best_column(weights)
        self.columns.append(column)
        if weights[0] != 0:
            # Every policy has w_0 v + w . c <= U, and one within the budgets has c >= floors.
            # Since w >= 0, its objective v is at most (U - w . floors) / w_0.
            weighted_floors = column.weights[1:] @ self.floors
            upper_bound = (column.upper_bound - weighted_floors) / column.weights[0]
            if upper_bound <= self.upper_bound:
                self.upper_bound = upper_bound
                if not column.is_loop:
                    self.bounding_column = column
        return column
