"""A short list of rules that loses nothing against the policy that it describes."""

import numpy as np

from bellmap._util.arrays import Flags
from bellmap._util.progress import Progress
from bellmap.analysis.rule_lists.grading import RuleGrader, RuleList
from bellmap.analysis.rule_lists.range_rules import RangeRules
from bellmap.analysis.rule_lists.search import Clause, Search, followed
from bellmap.analysis.rule_lists.tidying import tidied

# The effort of a search, counted so that results repeat: a second or two.
_WORK = 200_000_000
_SHORT_LIST, _TIE_ROUNDS, _DEFAULTS_TRIED = 12, 3, 3


def exact_list(grader: RuleGrader, progress: Progress, *, everywhere: bool) -> RuleList:
    """Return a list that plays the given policy, or else any optimal actions.

    Unless it must be right `everywhere`, it need be right only where it leads from the start.
    """
    every = grader.decisions
    required = np.ones(len(every), bool) if everywhere else grader.reached(grader.target)
    start = grader.any_start if everywhere else grader.mdp.start
    is_good = grader.is_target if grader.is_given else grader.is_optimal
    has_ties = (is_good & ~grader.is_target).any()
    among = required
    work = _WORK
    for _ in range(_TIE_ROUNDS if has_ties else 0):
        # An action that ties can lead to other states, or round in a circle.
        candidate, spent = _shortest(grader, among, is_good, work, progress)
        work = max(work - spent, _WORK // 4)
        choice = candidate.followed(every)[0]
        reached = grader.reached(choice)
        if (reached & ~is_good[choice]).any():
            mended = np.where(is_good[choice], choice, grader.target)
            among = among | reached | grader.reached(mended)
        elif not grader.shortfalls(choice)[start > 0].any():
            return candidate
        else:
            circling = grader.parts(choice, start)[0] > 0
            is_good = np.where(circling[every.owner], grader.is_target, is_good)
    return _shortest(grader, required, grader.is_target, work, progress)[0]


def _shortest(
    grader: RuleGrader, among: Flags, is_good: Flags, work: int, progress: Progress
) -> tuple[RuleList, int]:
    every, some, found = grader.decisions, grader.decisions.only(among), list[RuleList]()
    search = Search(some, np.where(is_good[among[every.owner]], 0.0, 1.0), is_strict=True)
    for clauses in search.defaults()[:_DEFAULTS_TRIED]:
        most = 1.25 * min(map(len, found), default=len(some)) + 1
        while len(clauses) < most and search.work < work and search.costs(clauses).any():
            progress.update(None, f"{len(clauses):,} rules")
            if (longer := search.grown(clauses)) is None:
                break
            is_due = len(longer) <= _SHORT_LIST or len(longer) % 8 == 0
            clauses = search.adjusted(longer) if is_due else longer
        wrong = np.zeros(len(every), bool)
        wrong[among] = search.costs(clauses) > 0
        if wrong.any():
            action = every.action[np.where(wrong, grader.target, followed(every, clauses)[0])]
            found.append(RuleList(clauses, RangeRules.covering(every, among, action, wrong)))
        else:
            found.append(RuleList(tidied(some, _shortened(search, clauses, work))))
        if search.work > work / 2 or len(found[-1]) <= 2:
            break
    return min(found, key=len), search.work


def _shortened(search: Search, clauses: list[Clause], work: int) -> list[Clause]:
    """Try to let the others take over each rule's job."""
    clauses = search.adjusted(clauses)
    for at in range(len(clauses) - 2, -1, -1):
        if at < len(clauses) - 1 and len(clauses) <= 2 * _SHORT_LIST and search.work < work:
            fewer = search.adjusted(search.adjusted([*clauses[:at], *clauses[at + 1 :]]))
            clauses = clauses if search.costs(fewer).any() else fewer
    return clauses
