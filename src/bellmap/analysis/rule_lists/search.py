"""The local search for a short decision list of low cost.

Each choice has a cost, and a list costs the sum of the choices that it makes. The search has two
moves, which its callers alternate: `grow` adds the best rule, and `adjust` refits each rule.

Both judge a rule by its gains. In a decision that no earlier rule takes, the gain is what the later
rules would cost there, less what this rule's play costs. `plays.py` proposes the plays, and
`boxes.py` finds the conditions under which one gains most.
"""

from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap.analysis.rule_lists.boxes import BoxSearch
from bellmap.analysis.rule_lists.clauses import Clause, in_box
from bellmap.analysis.rule_lists.decisions import Decisions, Play
from bellmap.analysis.rule_lists.plays import PlayProposer
from bellmap.analysis.rule_lists.work import WorkCounter

# Adjusting takes work in the square of a list's length. So a list is adjusted after every new rule
# only up to this length...
SHORT_LIST = 12
# ...and beyond it, after this many new rules.
_ADJUSTING_INTERVAL = 8
# A rule that is adjusted tries only this many proposals, since it usually has the right play.
_PROPOSALS_PER_ADJUSTMENT = 2
# Sums that differ by no more than this share differ only by rounding.
_ROUNDING_SHARE = 1e-12
# An amount that follows a feature loses this share of its score, so a fixed action wins a tie.
_FOLLOWING_PENALTY = 1e-9
# This weight lets a decision vote for a default even if all its choices cost nothing.
_TINY_WEIGHT = 1e-300


def is_due_for_adjusting(n_rules: int) -> bool:
    """Whether to adjust a list that has just grown to this length."""
    return n_rules <= SHORT_LIST or n_rules % _ADJUSTING_INTERVAL == 0


class RuleSearch:
    """Builds and improves lists for some decisions, given what each of their choices costs."""

    def __init__(self, decisions: Decisions, choice_costs: Floats, is_strict: bool = False) -> None:
        """Prepare a search.

        A decision that no rule makes costs as much as its worst choice, and a rule is passed over
        where its play is not available. If `is_strict`, either of these costs at least 1 instead,
        so a list that costs nothing names an available action for every decision.
        """
        self._decisions = decisions
        self._is_strict = is_strict
        # A play that is not available makes the choice -1, which picks the appended cost.
        self._choice_costs = np.append(choice_costs, 1.0)
        worst_costs = np.maximum.reduceat(choice_costs, decisions.offsets[:-1])
        self._undecided_costs = np.maximum(worst_costs, 1.0 if is_strict else 0.0)
        self._negligible = _ROUNDING_SHARE * float(self._undecided_costs.sum())
        self._work = WorkCounter()
        self._plays = PlayProposer(decisions, np.flatnonzero(choice_costs == 0), self._work)
        self._boxes = BoxSearch(decisions, self._negligible, self._work)

    @property
    def work(self) -> int:
        """The effort so far, in array items."""
        return self._work.total

    def costs(self, clauses: Sequence[Clause]) -> Floats:
        """Return what each decision costs under a list."""
        costs = self._undecided_costs
        for clause in reversed(clauses):
            costs = np.where(self._applies(clause), self._play_costs(clause.play), costs)
        return costs

    def starting_lists(self) -> list[list[Clause]]:
        """Return some lists of one rule without conditions, the cheapest first."""
        proposals = self._plays.propose(self._undecided_costs + _TINY_WEIGHT)
        # The first actions are included in case no choice is good, and so nothing is proposed.
        plays = dict.fromkeys([*proposals, *self._plays.neighbours(Play(0))])
        lists = [[Clause({}, play)] for play in plays]
        return sorted(lists, key=lambda clauses: self.costs(clauses).sum())

    def grow(self, clauses: list[Clause]) -> list[Clause] | None:
        """Return the list with the best new rule, or None if no rule would gain anything.

        The new rule goes either just before the default, or first.
        """
        positions = [len(clauses) - 1, 0] if len(clauses) > 1 else [0]
        best_score = self._negligible
        best_list = None
        for position in positions:
            earlier = clauses[:position]
            later = clauses[position:]
            is_open = self._left_open_by(earlier)
            later_costs = self.costs(later)
            for play in self._plays.propose(np.where(is_open, later_costs, 0.0)):
                gains = self._gains(play, is_open, later_costs)
                for starting_box in self._boxes.starting_boxes(gains):
                    score, box = self._boxes.improve(gains, starting_box)
                    if play.follows_feature:
                        score /= 1 + _FOLLOWING_PENALTY
                    if score > best_score * (1 + _ROUNDING_SHARE):
                        best_score = score
                        best_list = [*earlier, Clause(box, play), *later]
        return best_list

    def adjust(self, clauses: list[Clause]) -> list[Clause]:
        """Return a list in which each rule, from the last to the first, has been fitted again.

        A rule gets its best play and then its best box, given the other rules. If it then gains
        nothing, it is dropped. The default keeps its box, and is never dropped.
        """
        clauses = clauses.copy()
        for position in reversed(range(len(clauses))):
            is_open = self._left_open_by(clauses[:position])
            later_costs = self.costs(clauses[position + 1 :])
            box, old_play = clauses[position]
            is_covered = is_open & in_box(self._decisions, box)
            play, gain = self._best_play(old_play, is_covered, later_costs)
            if position == len(clauses) - 1:
                clauses[position] = Clause(box, play)
                continue

            gains = self._gains(play, is_open, later_costs)
            _, new_box = self._boxes.improve(gains, box)
            if self._boxes.total_gain(gains, new_box) >= gain - self._negligible:
                box = self._boxes.simplify(gains, new_box)
            if self._boxes.total_gain(gains, box) > self._negligible:
                clauses[position] = Clause(box, play)
            else:
                del clauses[position]
        return clauses

    def _best_play(
        self, old_play: Play, is_covered: Flags, later_costs: Floats
    ) -> tuple[Play, float]:
        """Return the best play for the decisions that a rule covers, and its total gain.

        Among equals, it prefers a fixed action, and then the play that the rule already has.
        """
        proposals = self._plays.propose(np.where(is_covered, self._undecided_costs, 0.0))
        candidates = [
            old_play,
            *proposals[:_PROPOSALS_PER_ADJUSTMENT],
            *self._plays.neighbours(old_play),
        ]
        totals = {}
        for play in dict.fromkeys(candidates):
            totals[play] = float(self._gains(play, is_covered, later_costs).sum())
        good_enough = max(totals.values()) - self._negligible
        best_plays = [play for play, total in totals.items() if total >= good_enough]
        simplest = min(best_plays, key=lambda play: play.follows_feature)
        return simplest, totals[simplest]

    def _applies(self, clause: Clause) -> Flags:
        """Flag the decisions that a clause makes, unless an earlier one has made them."""
        self._work.add(len(self._decisions))
        return self._where_playable(clause.play, in_box(self._decisions, clause.box))

    def _where_playable(self, play: Play, among: Flags) -> Flags:
        """Leave out of `among` the decisions in which a rule with this play is passed over."""
        if self._is_strict:
            return among
        return among & (self._decisions.choices_of_play(play) >= 0)

    def _play_costs(self, play: Play) -> Floats:
        return self._choice_costs[self._decisions.choices_of_play(play)]

    def _left_open_by(self, clauses: Sequence[Clause]) -> Flags:
        """Flag the decisions that none of the clauses makes."""
        is_open = np.ones(len(self._decisions), bool)
        for clause in clauses:
            is_open &= ~self._applies(clause)
        return is_open

    def _gains(self, play: Play, is_open: Flags, later_costs: Floats) -> Floats:
        """Return what each open decision would save if `play` made it, and 0 for the others."""
        self._work.add(len(self._decisions), n_passes=2)
        is_playable = self._where_playable(play, is_open)
        return np.where(is_playable, later_costs - self._play_costs(play), 0)
