"""The list of at most so many rules that loses least, as far as a local search can find.

The loss is the sum of visits x regret, but the visits depend on the list. So each search uses those
of the lists before it, and each list that it finds is judged by its own.
"""

import math

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.progress import Progress
from bellmap.analysis.rule_lists.grading import RuleGrader, RuleList
from bellmap.analysis.rule_lists.search import Clause, Search
from bellmap.analysis.rule_lists.tidying import tidied
from bellmap.planning.solve import solve

_SHORT_LIST, _REWEIGHTINGS, _IMPATIENT = 12, 3, 0.99
# Pruning judges a list for each pair of rules, which must be affordable: rules^2 x decisions.
_MOST_PRUNING = 3_000_000


def limited_list(grader: RuleGrader, limit: int, exact: RuleList, progress: Progress) -> RuleList:
    """Return the better of a list grown from nothing, and one pruned from the `exact` list."""
    tries = _Tries(grader, limit)
    tries.grow(progress)
    if not exact.runs and len(exact) ** 2 * (len(grader.decisions) + 2000) <= _MOST_PRUNING:
        tries.prune(exact.clauses)
    return tries.best


class _Tries:
    def __init__(self, grader: RuleGrader, limit: int) -> None:
        self._grader, self._limit, self._least = grader, limit, math.inf
        self.best, self._gaps = RuleList([]), self._costs()
        self._first_weights = grader.parts(grader.target)[1]

    def _costs(self) -> Floats:
        grader, gaps, unit = self._grader, self._grader.gaps, self._grader.problem.reward_unit
        gaps = np.minimum(gaps, 1e3 * gaps[gaps < np.inf].max(initial=0) + unit)
        if grader.is_given:
            # Stay close to the given policy, even where another action would be better.
            own = gaps[grader.target][grader.decisions.owner]
            return np.asarray(np.abs(gaps - own) + 1e-6 * unit * ~grader.is_target)
        if grader.mdp.objective.kind == "total" and not grader.problem.reward.all():
            # Circling for ever ties with arriving, until there is a discount.
            impatient = grader.gaps_in(solve(grader.mdp.replace(gamma=_IMPATIENT)))
            return np.asarray(gaps + 0.1 * impatient)
        return np.asarray(gaps)

    def _search(self, weights: Floats) -> Search:
        every, among = self._grader.decisions, weights > 1e-9 * weights.max()
        return Search(every.only(among), (weights[every.owner] * self._gaps)[among[every.owner]])

    def _judged(self, clauses: list[Clause]) -> tuple[float, Floats]:
        """Return a list's loss and visits, and keep it if it is the best that is short enough."""
        grader = self._grader
        choice = RuleList(clauses).followed(grader.decisions)[0]
        parts, visits = grader.parts(choice)
        loss = float(visits @ self._gaps[choice] if grader.is_given else parts.sum())
        if len(clauses) <= self._limit and (loss < self._least * (1 - 1e-9) or not self.best):
            reached = grader.decisions.only(grader.reached(choice))
            self._least, self.best = loss, RuleList(tidied(reached, clauses))
        return loss, visits

    def grow(self, progress: Progress) -> None:
        weights, clauses = self._first_weights, list[Clause]()
        for size in range(1, self._limit + 1):
            progress.update(size / self._limit, f"{size:,} rules")
            for _ in range(_REWEIGHTINGS if size <= _SHORT_LIST else 1):
                search = self._search(weights)
                clauses = clauses or search.defaults()[0]
                if len(clauses) < size:
                    clauses = search.grown(clauses) or clauses
                if size <= _SHORT_LIST or size % 8 == 0:
                    clauses = search.adjusted(clauses)
                loss, visits = self._judged(clauses)
                weights = (weights + np.minimum(visits, 10 * weights.max())) / 2
                if loss <= 1.2 * search.costs(clauses).sum() and len(clauses) == size:
                    break
            if self._least == 0:
                return

    def prune(self, clauses: list[Clause]) -> None:
        while len(clauses) > 1:
            fewer = [[*clauses[:at], *clauses[at + 1 :]] for at in range(len(clauses) - 1)]
            (loss, visits), clauses = min(
                ((self._judged(each), each) for each in fewer), key=lambda each: each[0][0]
            )
            weights = self._first_weights + np.minimum(visits, 10 * self._first_weights.max())
            adjusted = self._search(weights).adjusted(clauses)
            clauses = adjusted if self._judged(adjusted)[0] < loss else clauses
