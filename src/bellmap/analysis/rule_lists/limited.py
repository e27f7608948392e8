"""Finding the list of at most so many rules that loses least, as far as a local search can.

The loss is the sum over the decisions of visits x regret, but the visits depend on the list. So
each search weights the decisions by the visits of the lists before it, and each list that it finds
is then judged by its own visits.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.progress import Progress
from bellmap.analysis.rule_lists.clauses import Clause, follow_clauses, without_clause
from bellmap.analysis.rule_lists.grading import RuleGrader, RuleList
from bellmap.analysis.rule_lists.search import SHORT_LIST, RuleSearch, is_due_for_adjusting
from bellmap.analysis.rule_lists.tidying import tidy
from bellmap.planning.reward_unit import ordinary_reward_size
from bellmap.planning.solve import solve

# All of these constants are round figures chosen by judgement.
# Pruning judges a list for each pair of rules. It is skipped if rules^2 x decisions is above this.
_MAX_PRUNING_WORK = 3_000_000
# Judging a list has an overhead, which is counted as this many decisions.
_JUDGING_OVERHEAD = 2000
# A short list is searched with up to this many weightings at each length. Each takes a solve.
_MAX_REWEIGHTINGS = 3
# The weights are good enough once a list's true loss is within this factor of its weighted cost.
_ACCEPTED_UNDERESTIMATE = 1.2
# A new weight is capped at this many times the largest old one, so that one list which gets stuck
# in a loop does not blot out all other decisions.
_MAX_WEIGHT_GROWTH = 10
# A decision with less than this share of the largest weight is left out of a search, for speed.
_NEGLIGIBLE_WEIGHT = 1e-9
# A list must lose this share less than the best so far, so that rounding favours no longer list.
_MIN_IMPROVEMENT = 1e-9
# An infinite gap counts as this many times the largest finite one, so that costs can be subtracted.
_INFINITE_GAP_FACTOR = 1e3
# Leaving a user's policy costs this share of the rewards' size, even for an action that is as good.
_DEPARTURE_COST = 1e-6
# At gamma 1, the gaps under this discount tell the actions that arrive from those that delay...
_TIE_BREAKING_DISCOUNT = 0.99
# ...and they get this weight, so that the true gaps still count for more.
_TIE_BREAKING_WEIGHT = 0.1


def limited_list(
    grader: RuleGrader, max_rules: int, exact: RuleList, progress: Progress
) -> RuleList:
    """Return the better of a list grown from nothing, and one pruned from the `exact` list."""
    search = _LimitedSearch(grader, max_rules)
    search.grow(progress)
    pruning_work = len(exact) ** 2 * (len(grader.decisions) + _JUDGING_OVERHEAD)
    if not exact.range_rules and pruning_work <= _MAX_PRUNING_WORK:
        search.prune(exact.clauses)
    return search.best


def _costs_per_visit(grader: RuleGrader) -> Floats:
    """Return what each choice costs each time that it is made. This is its gap, adjusted."""
    dynamics = grader.mdp.stored_dynamics
    reward_unit = ordinary_reward_size(dynamics.reward_size)
    largest_finite_gap = grader.gaps[grader.gaps < np.inf].max(initial=0)
    gaps = np.minimum(grader.gaps, _INFINITE_GAP_FACTOR * largest_finite_gap + reward_unit)
    if grader.has_user_policy:
        # Stay close to the user's policy, even where another action would be better.
        target_gaps = gaps[grader.target][grader.decisions.choice_decision]
        departure_costs = np.where(grader.is_target, 0.0, _DEPARTURE_COST * reward_unit)
        return np.asarray(np.abs(gaps - target_gaps) + departure_costs)
    has_free_steps = not dynamics.expected_reward.all()
    if grader.original.objective.kind == "total" and has_free_steps:
        # Going round a loop for ever ties with arriving, until there is a discount.
        discounted = solve(grader.mdp.replace(gamma=_TIE_BREAKING_DISCOUNT))
        return np.asarray(gaps + _TIE_BREAKING_WEIGHT * grader.gaps_in(discounted))
    return np.asarray(gaps)


class _JudgedList(NamedTuple):
    """A list with its loss, and the visits that it makes to each decision."""

    clauses: list[Clause]
    loss: float
    visits: Floats


class _LimitedSearch:
    """Tries many lists, and keeps in `best` the one that loses least of those short enough."""

    def __init__(self, grader: RuleGrader, max_rules: int) -> None:
        self._grader = grader
        self._max_rules = max_rules
        self._costs_per_visit = _costs_per_visit(grader)
        self._target_visits = grader.split_loss(grader.target).visits
        self._least_loss = math.inf
        self.best = RuleList([])

    def grow(self, progress: Progress) -> None:
        """Build a list up one rule at a time, moving the weights towards its own visits."""
        weights = self._target_visits
        clauses: list[Clause] = []
        for length in range(1, self._max_rules + 1):
            progress.update(length / self._max_rules, f"{length:,} rules")
            n_weightings = _MAX_REWEIGHTINGS if length <= SHORT_LIST else 1
            for _ in range(n_weightings):
                search = self._weighted_search(weights)
                clauses = _extend_and_adjust(search, clauses, length)
                judged = self._judge(clauses)
                weights = (weights + _cap_visits(judged.visits, weights)) / 2
                weighted_cost = search.costs(clauses).sum()
                are_weights_right = judged.loss <= _ACCEPTED_UNDERESTIMATE * weighted_cost
                if are_weights_right and len(clauses) == length:
                    break
            if self._least_loss == 0:
                return

    def prune(self, clauses: list[Clause]) -> None:
        """Cut a list down to its default, each time removing the rule that is missed least."""
        while len(clauses) > 1:
            shorter_lists = [without_clause(clauses, index) for index in range(len(clauses) - 1)]
            shorter = min(map(self._judge, shorter_lists), key=lambda judged: judged.loss)
            weights = self._target_visits + _cap_visits(shorter.visits, self._target_visits)
            adjusted = self._judge(self._weighted_search(weights).adjust(shorter.clauses))
            clauses = adjusted.clauses if adjusted.loss < shorter.loss else shorter.clauses

    def _weighted_search(self, weights: Floats) -> RuleSearch:
        """Return a search in which each decision counts by its weight."""
        decisions = self._grader.decisions
        matters = weights > _NEGLIGIBLE_WEIGHT * weights.max()
        costs = weights[decisions.choice_decision] * self._costs_per_visit
        costs = costs[matters[decisions.choice_decision]]
        return RuleSearch(decisions.subset(matters), costs)

    def _judge(self, clauses: list[Clause]) -> _JudgedList:
        """Find a list's loss and visits, and keep it if it is the best that is short enough."""
        grader = self._grader
        choices, _ = follow_clauses(grader.decisions, clauses)
        parts, visits = grader.split_loss(choices)
        if grader.has_user_policy:
            loss = float(visits @ self._costs_per_visit[choices])
        else:
            loss = float(parts.sum())
        # The first list is kept even if its loss is infinite.
        is_best = len(self.best) == 0 or loss < self._least_loss * (1 - _MIN_IMPROVEMENT)
        if is_best and len(clauses) <= self._max_rules:
            reached = grader.decisions.subset(grader.reached_by(choices))
            self.best = RuleList(tidy(reached, clauses))
            self._least_loss = loss
        return _JudgedList(clauses, loss, visits)


def _extend_and_adjust(search: RuleSearch, clauses: list[Clause], length: int) -> list[Clause]:
    """Add a rule to a list that is shorter than `length`, if one helps, and adjust it when due."""
    if not clauses:
        clauses = search.starting_lists()[0]
    if len(clauses) < length:
        longer = search.grow(clauses)
        if longer is not None:
            clauses = longer
    if is_due_for_adjusting(length):
        clauses = search.adjust(clauses)
    return clauses


def _cap_visits(visits: Floats, old_weights: Floats) -> Floats:
    return np.asarray(np.minimum(visits, _MAX_WEIGHT_GROWTH * old_weights.max()))
