"""Finding a short list of rules that loses nothing against the policy that it describes.

Some choices are allowed, and every other costs 1. Rules are added until the list costs nothing. If
the budget runs out first, range rules are put in front to cover the decisions that are still wrong.
"""

import numpy as np

from bellmap._util.arrays import Flags
from bellmap._util.progress import Progress
from bellmap.analysis.rule_lists.clauses import Clause, follow_clauses, without_clause
from bellmap.analysis.rule_lists.grading import RuleGrader, RuleList
from bellmap.analysis.rule_lists.range_rules import RangeRules
from bellmap.analysis.rule_lists.search import SHORT_LIST, RuleSearch, is_due_for_adjusting
from bellmap.analysis.rule_lists.tidying import tidy

# This is the effort of a search, in array items. It takes a second or two (docs/benchmarks.md).
_WORK_BUDGET = 200_000_000
# The other constants are chosen by judgement, and trade a longer search for a shorter list.
# A list that uses tied actions is tried this many times, before the ties are given up.
_MAX_TIE_ROUNDS = 3
# A list is grown from each of this many defaults, since the cheapest may not end up shortest.
_MAX_DEFAULTS = 3
# A list is abandoned at about this many times the length of the shortest so far. It gets that
# leeway because it may still be shortened.
_LENGTH_LEEWAY = 1.25
# Shortening adjusts the whole list twice for each rule, so it is tried only up to this length.
_MAX_SHORTENED_LENGTH = 2 * SHORT_LIST


def exact_list(grader: RuleGrader, progress: Progress, *, everywhere: bool) -> RuleList:
    """Return a list that plays the user's policy, or if there is none, any optimal actions.

    Unless it must be right `everywhere`, it need be right only where it leads from the start.
    """
    decisions = grader.decisions
    if everywhere:
        required = np.ones(len(decisions), bool)
        start = grader.uniform_start
    else:
        required = grader.reached_by(grader.target)
        start = grader.mdp.start
    is_allowed = grader.is_target if grader.has_user_policy else grader.is_optimal
    has_ties = (is_allowed & ~grader.is_target).any()
    tie_rounds = _MAX_TIE_ROUNDS if has_ties else 0

    # Allowing any action that ties makes a list shorter, but the list must then be checked.
    matters = required
    budget = _WORK_BUDGET
    for _ in range(tie_rounds):
        candidate, work = _shortest_list(grader, matters, is_allowed, budget, progress)
        # However much has been spent, the next search gets a quarter of the budget.
        budget = max(budget - work, _WORK_BUDGET // 4)
        choices, _ = candidate.follow(decisions)
        reached = grader.reached_by(choices)
        if (reached & ~is_allowed[choices]).any():
            # A tied action has led to decisions that were left out, so those matter too.
            corrected = np.where(is_allowed[choices], choices, grader.target)
            matters = matters | reached | grader.reached_by(corrected)
        elif grader.shortfalls(choices)[start > 0].any():
            # Tied actions go round a loop for ever, so in that loop only the target is allowed.
            is_in_loop = grader.split_loss(choices, start).parts > 0
            is_allowed = np.where(
                is_in_loop[decisions.choice_decision], grader.is_target, is_allowed
            )
        else:
            return candidate
    rule_list, _ = _shortest_list(grader, required, grader.is_target, budget, progress)
    return rule_list


def _shortest_list(
    grader: RuleGrader, matters: Flags, is_allowed: Flags, budget: int, progress: Progress
) -> tuple[RuleList, int]:
    """Search for a short list that makes an allowed choice in each decision that `matters`.

    Returns the list, and the work that it took.
    """
    decisions = grader.decisions
    searched = decisions.subset(matters)
    is_allowed = is_allowed[matters[decisions.choice_decision]]
    search = RuleSearch(searched, np.where(is_allowed, 0.0, 1.0), is_strict=True)
    candidates: list[RuleList] = []
    for clauses in search.starting_lists()[:_MAX_DEFAULTS]:
        length_to_beat = min(map(len, candidates), default=len(searched))
        max_length = _LENGTH_LEEWAY * length_to_beat + 1
        clauses = _grow_until_right(search, clauses, max_length, budget, progress)

        is_wrong = np.zeros(len(decisions), bool)
        is_wrong[matters] = search.costs(clauses) > 0
        if is_wrong.any():
            choices, _ = follow_clauses(decisions, clauses)
            actions = decisions.choice_action[np.where(is_wrong, grader.target, choices)]
            range_rules = RangeRules.covering(decisions, matters, actions, is_wrong)
            candidate = RuleList(clauses, range_rules)
        else:
            candidate = RuleList(tidy(searched, _shorten(search, clauses, budget)))
        candidates.append(candidate)
        # Another try would not fit into the budget, or could hardly be shorter.
        if search.work > budget / 2 or len(candidate) <= 2:
            break
    return min(candidates, key=len), search.work


def _grow_until_right(
    search: RuleSearch, clauses: list[Clause], max_length: float, budget: int, progress: Progress
) -> list[Clause]:
    """Add rules until the list costs nothing, no rule helps, or a limit is reached."""
    while len(clauses) < max_length and search.work < budget and search.costs(clauses).any():
        progress.update(None, f"{len(clauses):,} rules")
        longer = search.grow(clauses)
        if longer is None:
            break
        clauses = longer
        if is_due_for_adjusting(len(clauses)):
            clauses = search.adjust(clauses)
    return clauses


def _shorten(search: RuleSearch, clauses: list[Clause], budget: int) -> list[Clause]:
    """Remove each rule whose job the others can be adjusted to do. The list must cost nothing."""
    clauses = search.adjust(clauses)
    if len(clauses) > _MAX_SHORTENED_LENGTH:
        return clauses
    for position in reversed(range(len(clauses) - 1)):
        if search.work >= budget:
            break
        if position >= len(clauses) - 1:
            # Adjusting has dropped several rules at once.
            continue
        shorter = without_clause(clauses, position)
        shorter = search.adjust(search.adjust(shorter))
        if not search.costs(shorter).any():
            clauses = shorter
    return clauses
