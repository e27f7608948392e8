"""Finding the box of a rule: the conditions under which its play gains most.

Each decision has a gain, which is positive if the play would improve it and negative if it would do
harm. The condition on each feature in turn is set to the best range or set, given the others, as
in patient rule induction (Friedman and Fisher, 1999).
"""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.analysis.rule_lists.clauses import Box, in_box
from bellmap.analysis.rule_lists.decisions import Decisions
from bellmap.analysis.rule_lists.features import Feature
from bellmap.analysis.rule_lists.work import WorkCounter

# These two are chosen by judgement. More would find slightly better boxes, but leave less of the
# budget for further rules. A box is started from this many of the best single conditions...
_SINGLE_CONDITION_STARTS = 2
# ...and its conditions are all set again at most this many times.
_MAX_PASSES = 3
# A sum of variables is harder for a person to follow, so it must gain this many times as much.
_DERIVED_PENALTY = 1.15
# Each condition lowers a box's score by this share, which is only enough to break ties.
_CONDITION_PENALTY = 1e-6


class BoxSearch:
    """Searches for boxes over some decisions. A `gains` argument has an entry for each of them."""

    def __init__(self, decisions: Decisions, negligible: float, work: WorkCounter) -> None:
        """Take gains that differ by no more than `negligible` to be equal."""
        self._decisions = decisions
        self._negligible = negligible
        self._work = work

    def total_gain(self, gains: Floats, box: Box) -> float:
        """Return the sum of the gains inside a box."""
        return float(gains[in_box(self._decisions, box)].sum())

    def starting_boxes(self, gains: Floats) -> list[Box]:
        """Return the best single conditions, and a tight box around a decision that gains most."""
        features = self._decisions.features
        self._work.add(len(gains), n_passes=len(features))
        scored_boxes = []
        for index, feature in enumerate(features):
            score, passes = _best_condition(feature, feature.codes, gains)
            if feature.is_derived:
                score /= _DERIVED_PENALTY
            scored_boxes.append((score, {index: passes}))
        scored_boxes.sort(key=lambda scored: -scored[0])
        boxes = [box for _, box in scored_boxes[:_SINGLE_CONDITION_STARTS]]

        best_decisions = np.flatnonzero(gains == gains.max())
        centre = best_decisions[len(best_decisions) // 2]
        tight_box = {}
        for index, feature in enumerate(features):
            if not feature.is_derived:
                tight_box[index] = np.arange(feature.n_codes) == feature.codes[centre]
        return [*boxes, tight_box]

    def improve(self, gains: Floats, box: Box) -> tuple[float, Box]:
        """Set one condition at a time to its best, and return the new box's score and the box.

        The score is the box's total gain, less the penalties for being hard to read.
        """
        features = self._decisions.features
        box = box.copy()
        # A decision that neither gains nor loses has no say.
        affected = np.flatnonzero(gains)
        gains = gains[affected]
        codes = [feature.codes[affected] for feature in features]
        n_failed = np.zeros(len(gains), np.int64)  # Per decision: how many conditions it fails.
        for index, passes in box.items():
            n_failed += ~passes[codes[index]]
        total = float(gains[n_failed == 0].sum())

        for _ in range(_MAX_PASSES):
            total_before = total
            for index, feature in enumerate(features):
                self._work.add(len(gains))
                n_failed_here = ~box[index][codes[index]] if index in box else 0
                # This condition matters only to the decisions that pass all the others.
                at_stake = np.flatnonzero(n_failed == n_failed_here)
                gain, passes = _best_condition(feature, codes[index][at_stake], gains[at_stake])
                if feature.is_derived and index not in box:
                    required_gain = total * _DERIVED_PENALTY
                else:
                    required_gain = total - self._negligible
                if gain >= required_gain:
                    total = gain
                    n_failed -= n_failed_here
                    n_failed += ~passes[codes[index]]
                    box[index] = passes
                    box = _without_empty_conditions(box)
            if total <= total_before + self._negligible:
                break

        score = total / (1 + _CONDITION_PENALTY * len(box))
        if any(features[index].is_derived for index in box):
            score /= _DERIVED_PENALTY
        return score, box

    def simplify(self, gains: Floats, box: Box) -> Box:
        """Drop the conditions that add nothing to the gain, but never the only one."""
        required_gain = self.total_gain(gains, box) - self._negligible
        # Sums come after plain variables and are harder to follow, so they are tried first.
        for dropped in sorted(box, reverse=True):
            simpler = {index: passes for index, passes in box.items() if index != dropped}
            if simpler and self.total_gain(gains, simpler) >= required_gain:
                box = simpler
        return box


def _without_empty_conditions(box: Box) -> Box:
    """Leave out the conditions that everything passes."""
    return {index: passes for index, passes in box.items() if not passes.all()}


def _best_condition(feature: Feature, codes: Ints, gains: Floats) -> tuple[float, Flags]:
    """Return the gain of the best condition on one feature, and the widest that has that gain.

    `codes` and `gains` are those of the decisions that the condition is to select among.
    """
    gain_by_code = np.bincount(codes, gains, feature.n_codes)
    if feature.amounts is None:
        passes = gain_by_code >= 0
    else:
        # The best range is the maximum subarray. It starts where the running sum is lowest, and
        # stops where that sum has risen furthest above its lowest so far.
        sums = np.cumulative_sum(gain_by_code[:-1], include_initial=True)
        rises = sums - np.minimum.accumulate(sums)
        stop = len(sums) - 1 - int(rises[::-1].argmax())
        first = int(sums[: stop + 1].argmin())
        passes = np.zeros(len(gain_by_code), bool)
        passes[first:stop] = True
        # A decision without a value can pass only if there is no condition at all.
        passes[-1] = passes[:-1].all() and gain_by_code[-1] >= 0
    return float(gain_by_code[passes].sum()), passes
