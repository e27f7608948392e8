"""Making a decision list easier to read, without changing what it plays where that matters."""

import numpy as np

from bellmap._util.arrays import Flags
from bellmap.analysis.rule_lists.decisions import Decisions
from bellmap.analysis.rule_lists.search import Box, Clause, followed, inside

_MOST_SORTED = 60


def tidied(decisions: Decisions, clauses: list[Clause]) -> list[Clause]:
    """Return a list that makes the same choices in `decisions`."""
    choice, made_by = followed(decisions, clauses)
    tight = [
        Clause(_tightened(decisions, box, made_by == at), play)
        for at, (box, play) in enumerate(clauses)
        if (made_by == at).any()
    ] or clauses[-1:]
    tight = (
        tight
        if tight[-1].box == {} or (made_by < 0).any()
        else [*tight[:-1], Clause({}, tight[-1].play)]
    )
    for found in _as_ranges(decisions, tight), _sorted(decisions, tight):
        if found and np.array_equal(followed(decisions, found)[0], choice):
            return found
    return clauses


def _tightened(decisions: Decisions, box: Box, made: Flags) -> Box:
    """End each range at a decision that it makes, unless it is open; name the fewest of a set."""
    found = {}
    for at, passes in box.items():
        feature, used = decisions.features[at], np.zeros(len(passes), bool)
        used[feature.codes[made]] = True
        if feature.amounts is not None and not used[-1]:
            first, last = np.flatnonzero(used)[[0, -1]]
            if first < last or not (used[0] or used[-2]):
                used[0 if passes[0] else first : len(used) - 1 if passes[-2] else last + 1] = True
        elif used[-1] or np.count_nonzero(~passes) < np.count_nonzero(used) / 2:
            used = passes.copy()
            used[-1] |= feature.amounts is None
        found[at] = used
    return found


def _as_ranges(decisions: Decisions, clauses: list[Clause]) -> list[Clause] | None:
    """Where one quantity decides all, list its ranges in order, if they are no more."""
    tested = {at for clause in clauses for at in clause.box}
    if len(tested) != 1 or len(clauses) < 3:
        return None
    feature = decisions.features[at := tested.pop()]
    order = np.argsort(feature.codes, kind="stable")
    made_by = followed(decisions, clauses)[1][order]
    starts = np.flatnonzero(np.diff(made_by, prepend=-2))
    if feature.amounts is None or len(starts) > len(clauses) or (made_by < 0).any():
        return None
    edges, codes = (
        [0, *feature.codes[order][starts[1:]], len(feature.values)],
        np.arange(len(feature.values) + 1),
    )
    return [
        Clause({at: (codes >= low) & (codes < high)}, clauses[made].play)
        for low, high, made in zip(edges, edges[1:], made_by[starts], strict=False)
    ]


def _sorted(decisions: Decisions, clauses: list[Clause]) -> list[Clause]:
    """Put rules in the order of their conditions, as far as those that overlap allow."""
    if len(clauses) > _MOST_SORTED:
        return clauses
    fits = [inside(decisions, each.box) for each in clauses]

    def is_free(at: int) -> bool:
        earlier = (
            other for other in left if other < at and clauses[other].play != clauses[at].play
        )
        return not any((fits[at] & fits[other]).any() for other in earlier)

    def key(at: int) -> list[tuple[int, int]]:
        return [
            (feature, int(passes.argmax())) for feature, passes in sorted(clauses[at].box.items())
        ]

    left, order = list(range(len(clauses) - 1)), []
    while left:
        order.append(next(filter(is_free, sorted(left, key=key))))
        left.remove(order[-1])
    return [clauses[at] for at in (*order, -1)]
