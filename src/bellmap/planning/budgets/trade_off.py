"""The best value as a function of one budget's limit, by the chord method (Aneja and Nair 1979).

That function is concave and piecewise linear, and its corners are deterministic policies. Take a
chord between two known corners, and the weights at which they are equally good. The best policy for
those weights either lies above the chord and is a new corner, or shows that the chord is a part of
the curve.
"""

import heapq
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.planning.budgets.constrained import ConstrainedProblem
from bellmap.planning.budgets.pricing import Pricing
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.unrolling import unrolled_entries
from bellmap.results.budgets import Budget

# The next three are round figures that trade the detail of a curve against the wait for it. The
# number of solves, times the outcomes in each, is kept to this.
_WORK_ALLOWED = 10_000_000
# Even a large model gets this many solves, so that its curve has a shape (docs/budgets.md).
_FEWEST_SOLVES = 16
# Even a small model gets no more than this, since a figure would not show more corners.
_MOST_SOLVES = 200

# Scores that differ by less than this share of the curve's extent count as equal. Limits are met
# to about the same share.
_NEGLIGIBLE_SHARE = 1e-9
# An extent is at least this share of its scores' size, so that it is not 0 for a flat curve.
_LEAST_EXTENT_SHARE = 1e-12


class _Corner(NamedTuple):
    """A policy's scores in the objective and in the budget. In both, more is better."""

    value: float
    budget_score: float


class _Chord(NamedTuple):
    """A line between two corners, above which there may be further corners.

    Attributes:
        priority: Its place in the heap, where the lowest comes first.
        tight: The corner that meets the tighter limit, and has the lower value.
        loose: The corner that needs the looser limit, and has the higher value.
    """

    priority: float
    tight: _Corner
    loose: _Corner


def trade_off(mdp: MDP, budget: Budget, tol: Tolerance) -> Floats | None:
    """Return rows of (limit, best value within it), from the tightest limit that can be met.

    They are every corner of the curve, or in a large model some of them. The result is None if a
    loop at gamma 1 gives the curve no end, or keeps some point of it from being solved for.
    """
    pricing = Pricing(ConstrainedProblem.of(mdp, [budget]), tol)
    work_per_solve = unrolled_entries(mdp)
    most_solves = min(max(_WORK_ALLOWED // work_per_solve, _FEWEST_SOLVES), _MOST_SOLVES)
    try:
        with Progress("Tracing the trade-off") as progress:
            corners, extents = _find_corners(pricing, most_solves, progress)
    except (ArithmeticError, ModelError):
        return None
    values, budget_scores = _drop_dominated(corners, extents)
    # Adding 0 turns a negative zero into a plain one.
    limits = budget.sign * budget_scores + 0.0
    best_values = mdp.objective.sign * values + 0.0
    return np.stack([limits, best_values], axis=1)


def _find_corners(
    pricing: Pricing, most_solves: int, progress: Progress
) -> tuple[list[_Corner], Floats]:
    """Return the corners that `most_solves` find, and how far the curve extends in each score."""
    tightest = _best_corner(pricing, np.array([0.0, 1.0]))
    loosest = _best_corner(pricing, np.array([1.0, 0.0]))
    corners = [tightest, loosest]
    score_sizes = np.abs(corners).max(axis=0)
    extents = np.abs(np.subtract(tightest, loosest)) + _LEAST_EXTENT_SHARE * score_sizes

    chords = [_Chord(0.0, tightest, loosest)]
    while chords and pricing.n_solves < most_solves:
        _, tight, loose = heapq.heappop(chords)
        width = tight.budget_score - loose.budget_score
        height = loose.value - tight.value
        if width <= _NEGLIGIBLE_SHARE * extents[1] or height <= _NEGLIGIBLE_SHARE * extents[0]:
            continue
        # At these weights, the two ends of the chord are equally good.
        weights = np.array([width, height])
        corner = _best_corner(pricing, weights)
        rise = weights @ np.subtract(corner, tight)
        if rise > (_NEGLIGIBLE_SHARE * weights) @ extents:
            corners.append(corner)
            # Where the curve rose most above its chord, it is refined first.
            heapq.heappush(chords, _Chord(-rise, tight, corner))
            heapq.heappush(chords, _Chord(-rise, corner, loose))
        progress.update(pricing.n_solves / most_solves)
    return corners, extents


def _best_corner(pricing: Pricing, weights: Floats) -> _Corner:
    """Return the scores of the best policy for `weights`. Raise `ArithmeticError` for a loop."""
    # The weighted rewards are scaled to the size of the objective's, which the tolerance suits.
    sizes = pricing.criterion_sizes
    column = pricing.best_column(weights / (weights * sizes).max() * sizes[0])
    if column.is_loop:
        raise ArithmeticError("the curve has no end")
    return _Corner(value=column.scores[0], budget_score=column.scores[1])


def _drop_dominated(corners: list[_Corner], extents: Floats) -> tuple[Floats, Floats]:
    """Return the values and the budget scores of the corners on the curve, the tightest first."""
    tightest_first = sorted(corners, key=lambda corner: (-corner.budget_score, corner.value))
    values, budget_scores = np.array(tightest_first).T
    value_margin, budget_margin = _NEGLIGIBLE_SHARE * extents

    # A corner must have a higher value than every tighter one.
    best_tighter_values = np.maximum.accumulate(values)[:-1]
    is_kept = np.append(True, values[1:] > best_tighter_values + value_margin)
    # It is also dropped if the next corner has a higher value, and is just as tight.
    next_is_looser = budget_scores[1:] < budget_scores[:-1] - budget_margin
    is_kept[:-1] &= ~is_kept[1:] | next_is_looser
    return values[is_kept], budget_scores[is_kept]
