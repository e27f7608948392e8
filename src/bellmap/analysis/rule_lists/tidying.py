"""Making a decision list easier to read, without changing what it plays where that matters."""

import numpy as np

from bellmap._util.arrays import Flags
from bellmap.analysis.rule_lists.clauses import Box, Clause, follow_clauses, in_box
from bellmap.analysis.rule_lists.decisions import Decisions
from bellmap.analysis.rule_lists.features import Feature

# Sorting compares pairs of rules again and again, and nobody reads a longer list through anyway.
_MAX_SORTED_LENGTH = 60


def tidy(decisions: Decisions, clauses: list[Clause]) -> list[Clause]:
    """Return a list that makes the same choices in `decisions`, and is easier to read.

    Unused rules are dropped, conditions are narrowed to where they are used, and the rules are put
    in order. If that would change any choice, the list is returned as it was.
    """
    choices, deciding_clause = follow_clauses(decisions, clauses)
    narrowed = []
    for position, (box, play) in enumerate(clauses):
        is_decided_here = deciding_clause == position
        if is_decided_here.any():
            narrowed.append(Clause(_narrow_box(decisions, box, is_decided_here), play))
    if not narrowed:
        narrowed = clauses[-1:]
    if (deciding_clause >= 0).all():
        # The last rule takes all that is left, so it needs no conditions.
        narrowed[-1] = Clause({}, narrowed[-1].play)

    for arrange in (_as_consecutive_ranges, _sort_by_conditions):
        arranged = arrange(decisions, narrowed)
        if arranged:
            arranged_choices, _ = follow_clauses(decisions, arranged)
            if np.array_equal(arranged_choices, choices):
                return arranged
    return clauses


def _narrow_box(decisions: Decisions, box: Box, is_decided_here: Flags) -> Box:
    """Narrow each condition of a rule to the values of the decisions that the rule makes."""
    narrowed = {}
    for index, passes in box.items():
        feature = decisions.features[index]
        is_used = np.zeros(len(passes), bool)
        is_used[feature.codes[is_decided_here]] = True
        if feature.amounts is None:
            narrowed[index] = _narrow_set(feature, passes, is_used)
        else:
            narrowed[index] = _narrow_range(feature, passes, is_used)
    return narrowed


def _narrow_range(feature: Feature, passes: Flags, is_used: Flags) -> Flags:
    """End a range at its first and last values that are used, but leave an open end open."""
    if is_used[feature.missing_code]:
        return passes
    highest = len(feature.values) - 1
    first, last = np.flatnonzero(is_used)[[0, -1]]
    if first == last and first in (0, highest):
        # "stock = 0" says it best.
        return is_used
    if passes[0]:
        first = 0
    if passes[highest]:
        last = highest
    narrowed = np.zeros(len(passes), bool)
    narrowed[first : last + 1] = True
    return narrowed


def _narrow_set(feature: Feature, passes: Flags, is_used: Flags) -> Flags:
    """Name the values that are used, or else those that fail if they are under half as many."""
    has_few_exceptions = np.count_nonzero(~passes) < np.count_nonzero(is_used) / 2
    if not has_few_exceptions and not is_used[feature.missing_code]:
        return is_used
    # A condition that passes a missing value is written as "is not ...".
    all_but_exceptions = passes.copy()
    all_but_exceptions[feature.missing_code] = True
    return all_but_exceptions


def _as_consecutive_ranges(decisions: Decisions, clauses: list[Clause]) -> list[Clause] | None:
    """Where one quantity decides everything, return a rule for each of its ranges, in order.

    Return None if that is not so, or if it would take more rules. A single threshold is left as
    one rule and "otherwise".
    """
    tested_features = {index for clause in clauses for index in clause.box}
    if len(tested_features) != 1 or len(clauses) <= 2:
        return None
    index = tested_features.pop()
    feature = decisions.features[index]
    if feature.amounts is None:
        return None
    _, deciding_clause = follow_clauses(decisions, clauses)
    if (deciding_clause < 0).any():
        return None
    order = np.argsort(feature.codes, kind="stable")
    deciding_clause = deciding_clause[order]
    starts = np.flatnonzero(np.diff(deciding_clause, prepend=-1))
    if len(starts) > len(clauses):
        return None

    edges = [0, *feature.codes[order][starts[1:]], len(feature.values)]
    codes = np.arange(feature.n_codes)
    ranges = []
    for low, stop, position in zip(edges, edges[1:], deciding_clause[starts], strict=False):
        passes = (codes >= low) & (codes < stop)
        ranges.append(Clause({index: passes}, clauses[position].play))
    return ranges


def _sort_by_conditions(decisions: Decisions, clauses: list[Clause]) -> list[Clause]:
    """Put rules in the order of their conditions, as far as those that overlap allow.

    A rule cannot move ahead of one that plays otherwise in a decision that both fit. The default
    stays last.
    """
    if len(clauses) > _MAX_SORTED_LENGTH:
        return clauses
    fits = [in_box(decisions, clause.box) for clause in clauses]

    def lowest_values(position: int) -> list[tuple[int, int]]:
        box = clauses[position].box
        return [(index, int(box[index].argmax())) for index in sorted(box)]

    def must_follow(position: int, other: int) -> bool:
        if other >= position or clauses[other].play == clauses[position].play:
            return False
        return bool((fits[position] & fits[other]).any())

    unplaced = sorted(range(len(clauses) - 1), key=lowest_values)
    ordered = []
    while unplaced:
        # Some rule can always come next, since the earliest of those left follows none of them.
        for position in unplaced:
            if not any(must_follow(position, other) for other in unplaced):
                break
        unplaced.remove(position)
        ordered.append(clauses[position])
    return [*ordered, clauses[-1]]
