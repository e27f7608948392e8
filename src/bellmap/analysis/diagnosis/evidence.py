"""Choosing the mistake that fits a table far better than the truth does, if there is one.

Sound learning leaves errors of its own, which some mistakes resemble. After too few steps, values
lag behind their targets, as if gamma were smaller. Under a large step size, unlucky entries stay
low, as SARSA's are. So a suspect needs one of four kinds of evidence that neither would leave:

- The entries have settled at its targets, and are far likelier under its equation.
- They have settled at its solution, and that is further from Q* than their noise can explain.
- They lie where no sound learner could have taken them, and it accounts for that.
- The most played entries have shifted towards its targets, and its equation and its solution both
  fit better. This finds mistakes whose effect on each entry is small, as SARSA's is.

Neither the equation nor the solution is believed if the other speaks against it.

The thresholds were set on the tuning worlds of benchmarks/diagnosis.py. Run that after any change.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.analysis.diagnosis.suspects import Suspect
from bellmap.analysis.diagnosis.visits import standard_shift

# Sound learning never resembles these, so they need less support than the others.
_LAYOUT_CAUSES = ("rows-for-columns", "action-order")
_DISTINCTIVE_CAUSES = ("past-the-end", *_LAYOUT_CAUSES)

# Numbers that have nothing to do with the model still fit some equation better than others. So a
# suspect needs this log-likelihood for each entry.
_LEAST_FIT = 0.6
# Such numbers seldom give one equation strong support, so with that it needs less.
_LEAST_SUPPORTED_FIT = 0.3
# Fewer learned entries than this fit some mistake by chance, unless they are half of all there are.
_FEW_ENTRIES = 20
# A table has left its start if this share of its entries are over halfway to their targets.
_MOSTLY_ARRIVED = 0.5

# A slow descent from an optimistic start looks like a larger gamma, while the entries have come
# less than this share of the way to Q*, and miss their targets by this share of what they came.
_EARLY_DESCENT = 1 / 3
_UNSETTLED = 0.2
# Values that grow without end are soon this many times the true ones, as few optimistic starts are.
_GROWN = 3

# The evidence of the shift, which is in standard errors.
_LEAST_SHIFT = 0.8
# A large step size leaves values as low as SARSA's, so their scatter must be below this.
_SHIFT_SCATTER = 0.45
# No more than this share of the entries may be behind their targets, as a lag would put them.
_MOSTLY_BEHIND = 0.8
# Nearness to the solution and support add to the shift with these weights, and scatter takes off.
_NEARNESS_WEIGHT = 0.6
_SUPPORT_WEIGHT = 0.5
_SUPPORT_SCALE = 5
_SCATTER_WEIGHT = 2
_SHIFT_SCORE = 2
# A target's standard deviation is taken to be at least this share of the entry...
_SMALLEST_NOISE = 1e-3
# ...and this share of the table's size.
_ROUNDING = 1e-12

# The evidence of the equation. Support is a log-likelihood ratio, and scatter is a median.
_DISTINCTIVE_SUPPORT = 14
_DISTINCTIVE_GREEDY_SUPPORT = 1.6
_DISTINCTIVE_SCATTER = 0.55
# A layout with strong support is accepted up to this scatter, which a step size near 1 gives.
_LAYOUT_SCATTER = 1.5
_SUPPORT = 21
_GREEDY_SUPPORT = 8
_SCATTER = 0.35
# The greedy entries may support a suspect by only this much more than all entries together do.
_GREEDY_LEAD = 15
# With this much support in all and for each entry, a table need not have settled.
_OVERWHELMING_SUPPORT = 300
_OVERWHELMING_SUPPORT_PER_ENTRY = 2.5
_NEGATED_SUPPORT = 30
_NEGATED_SUPPORT_PER_ENTRY = 1.3
# A table that is nearer to Q* than to the suspect's solution needs this much support.
_SUPPORT_AGAINST_SOLUTION = 90
_FURTHER = 0.8

# The evidence of the solution. Noise moves a sound table from Q* by less than
# _NOISE_REACH x scatter ^ _NOISE_EXPONENT standard deviations of a target.
_NOISE_REACH = 6
_NOISE_EXPONENT = 0.7
_LEAST_SUPPORT = -10
_SOLUTION_SCATTER = 0.5
# The table is within this share of its size from the solution, and this much nearer than to Q*...
_NEAR_SOLUTION = 0.13
_NEARER = 1.35
# ...or else its scatter is below this, and it is this much nearer.
_TIGHT_SCATTER = 0.25
_FAR_NEARER = 4.5
# Distances below this share of the table's size all count alike.
_SMALLEST_DISTANCE = 3e-3
# Where nothing is random, this share of the table's size stands in for a standard deviation.
_SMALLEST_DEVIATION = 0.01

# The evidence of the range. This share of the entries lie outside it, by two standard deviations
# and by a share of its width.
_SHARE_OUT_OF_RANGE = 0.3
_RANGE_MARGIN = 0.02
_RANGE_SUPPORT = 0.5
# Values that grow without end are within this share of their targets.
_GROWING_RESIDUAL = 0.1

# Each of the best supported suspects may take a solve, so no more than this many are weighed.
_MOST_WEIGHED = 8
# These causes have several variants, of which one may fit by chance, so their ranks are lowered.
_CAUSES_WITH_VARIANTS = (None, "gamma", "on-policy", "negated")
_VARIANT_PENALTY = 0.3
# Few learners end with more exploration than this, and its wide scatter fits other mistakes too.
_LARGE_EPSILON = 0.35
_LARGE_EPSILON_PENALTY = 1
# A suspect that could not have led to any of the entries has its rank lowered by this much.
_OUT_OF_RANGE_PENALTY = 4


def likeliest_suspect(sound: Suspect, suspects: Sequence[Suspect]) -> Suspect | None:
    """Return the best of the suspects that the evidence singles out against `sound`, or None."""
    cases = [SuspectEvidence(sound, suspect) for suspect in suspects]
    cases.sort(key=lambda case: -case.support)
    plausible = [case for case in cases if case.is_plausible()]
    proved = [case for case in plausible[:_MOST_WEIGHED] if case.is_proved()]
    if not proved:
        return None
    return max(proved, key=SuspectEvidence.rank).suspect


class SuspectEvidence:
    """The evidence for one suspect, against Q-learning without a mistake."""

    def __init__(self, sound: Suspect, suspect: Suspect) -> None:
        self.sound = sound
        self.suspect = suspect
        self.overall_support = float(suspect.scores.sum() - sound.scores.sum())
        greedy_support = suspect.scores[suspect.is_greedy].sum()
        greedy_support -= sound.scores[sound.is_greedy].sum()
        self.greedy_support = min(greedy_support, max(self.overall_support, 0) + _GREEDY_LEAD)
        # The greedy entries count twice.
        self.support = self.overall_support + self.greedy_support

    def is_plausible(self) -> bool:
        """Whether any kind of evidence may hold, as far as can be told without a solve."""
        suspect = self.suspect
        if self.support <= _LEAST_SUPPORT:
            return False
        least_fit = _LEAST_SUPPORTED_FIT if self.support > _SUPPORT else _LEAST_FIT
        is_doubtful = suspect.scores.mean() < least_fit or self._is_near_start()
        if is_doubtful and not self._has_shunned_rewards():
            return False
        truth = suspect.backups.estimates.truth
        n_reachable = np.count_nonzero(truth.reachable[truth.mdp.space.pair_state])
        if len(suspect.scores) < min(_FEW_ENTRIES, int(n_reachable) / 2):
            # So little was learned that only a wrong sign can show.
            return suspect.cause == "negated" and self._is_out_of_range()
        if self._fits_equation() or self._has_settled_elsewhere() or self._is_out_of_range():
            return True
        return self._has_shifted()

    def is_proved(self) -> bool:
        """Whether any kind of evidence holds."""
        if self._should_have_grown():
            return False
        if self._has_shifted() and self._confirms_shift():
            return True
        if self._fits_equation() and self._solution_agrees():
            return True
        if self.suspect.cause == "on-policy":
            # Noise alone takes values as far from Q* as exploring does, and in the same direction.
            return False
        if self._has_settled_elsewhere() and self._is_at_solution():
            return True
        return self._is_out_of_range() and self._explains_range()

    @cached_property
    def _shift(self) -> float:
        """How far the most played entries are from their sound targets, towards the suspect's."""
        sound = self.sound
        suspect = self.suspect
        deviation = np.maximum(sound.targets.deviation, suspect.targets.deviation)
        deviation += _SMALLEST_NOISE * np.abs(sound.backups.q) + _ROUNDING * sound.size
        effects = suspect.targets.mean - sound.targets.mean
        return standard_shift(sound.residuals / deviation, effects / deviation, sound.visits)

    def _has_shifted(self) -> bool:
        """Whether the most played entries have moved towards the suspect's targets, and settled."""
        suspect = self.suspect
        if suspect.cause is None or suspect.reading.cause is not None or self.overall_support <= 0:
            return False
        if suspect.greedy_scatter > _SHIFT_SCATTER or suspect.share_behind > _MOSTLY_BEHIND:
            return False
        return self._shift > _LEAST_SHIFT

    def _confirms_shift(self) -> bool:
        """Whether the shift, the solution and the equation are enough together."""
        times_nearer = self._times_nearer()
        score = self._shift
        score += _NEARNESS_WEIGHT * math.log(times_nearer)
        score += _SUPPORT_WEIGHT * math.asinh(self.overall_support / _SUPPORT_SCALE)
        score -= _SCATTER_WEIGHT * self.suspect.greedy_scatter
        return times_nearer > 1 and score > _SHIFT_SCORE

    def _solution_agrees(self) -> bool:
        """Whether the suspect's solution leaves the evidence of its equation standing.

        Many entries may lean slightly towards a larger gamma or a world without slip, in a table
        that is where a sound learner would have left it.
        """
        suspect = self.suspect
        if suspect.cause in _LAYOUT_CAUSES:
            return True
        if suspect.cause == "on-policy":
            return self._times_nearer() > _NEARER
        if self._is_out_of_range():
            return True
        if suspect.reading.kind == "negated" or suspect.cause == "gamma":
            # Where values are flat, these gain support from every entry, so no amount is enough.
            return self._times_nearer() >= 1
        return self._times_nearer() > _FURTHER or self.support > _SUPPORT_AGAINST_SOLUTION

    def _has_shunned_rewards(self) -> bool:
        """Whether the suspect is a turned sign, and just the few pairs that pay were learned.

        A learner that is punished for the only reward avoids it, so its entries never settle.
        """
        suspect = self.suspect
        mdp = suspect.backups.estimates.truth.mdp
        pays = mdp.dynamics.reward_size > 0
        if suspect.cause != "negated" or pays.all():
            return False
        return bool(pays[suspect.backups.pairs].all())

    def _is_near_start(self) -> bool:
        """Whether the entries have moved too little to show where they were going."""
        suspect = self.suspect
        estimates = suspect.backups.estimates
        moves = np.abs(suspect.backups.q - estimates.initial)
        travelled = moves.sum()
        remaining = np.abs(suspect.residuals).sum()
        # A few seldom played entries beside a large reward can outweigh all the others in a sum.
        has_arrived = np.abs(suspect.residuals) < moves
        if remaining > travelled and has_arrived.mean() < _MOSTLY_ARRIVED:
            return True
        is_optimistic = estimates.initial >= estimates.truth.largest_value
        if not is_optimistic or suspect.update.gamma <= self.sound.update.gamma:
            return False
        whole_way = np.abs(estimates.true_q[suspect.backups.pairs] - estimates.initial).sum()
        return bool(travelled < _EARLY_DESCENT * whole_way and remaining > _UNSETTLED * travelled)

    def _should_have_grown(self) -> bool:
        """Whether the suspect is a forgotten gamma, under which the values would be far larger."""
        suspect = self.suspect
        if suspect.cause != "gamma" or suspect.update.gamma < 1 or suspect.solution is not None:
            return False
        true_size = suspect.backups.estimates.truth.size
        return bool(np.median(np.abs(suspect.backups.q)) < _GROWN * true_size)

    def rank(self) -> float:
        """Return a score by which to choose among proved cases.

        Support grows with the number of entries, so a large one counts by its logarithm.
        """
        rank = 4 * math.asinh(self.support / 10) + math.log(self._times_nearer())
        if self.suspect.cause in _CAUSES_WITH_VARIANTS:
            rank -= _VARIANT_PENALTY
        if self.suspect.cause == "on-policy" and self.suspect.update.epsilon > _LARGE_EPSILON:
            rank -= _LARGE_EPSILON_PENALTY
        if self.suspect.solution is not None:
            rank -= _OUT_OF_RANGE_PENALTY * _share_out_of_range(self.suspect)
        return rank

    def _fits_equation(self) -> bool:
        suspect = self.suspect
        support_per_entry = self.support / len(self.sound.scores)
        is_overwhelming = support_per_entry > _OVERWHELMING_SUPPORT_PER_ENTRY
        if is_overwhelming and self.support > _OVERWHELMING_SUPPORT:
            return True
        is_negated = suspect.cause == "negated" and support_per_entry > _NEGATED_SUPPORT_PER_ENTRY
        if is_negated and self.support > _NEGATED_SUPPORT:
            return True
        if suspect.cause in _LAYOUT_CAUSES and self.support > _SUPPORT:
            return suspect.greedy_scatter < _LAYOUT_SCATTER
        if suspect.cause in _DISTINCTIVE_CAUSES:
            return (
                self.support > _DISTINCTIVE_SUPPORT
                and self.greedy_support > _DISTINCTIVE_GREEDY_SUPPORT
                and suspect.greedy_scatter < _DISTINCTIVE_SCATTER
            )
        return (
            self.support > _SUPPORT
            and self.greedy_support > _GREEDY_SUPPORT
            and suspect.greedy_scatter < _SCATTER
        )

    def _has_settled_elsewhere(self) -> bool:
        """Whether the table has stopped moving, further from Q* than its noise would take it."""
        sound = self.sound
        if sound.typical_distance <= _SMALLEST_DISTANCE * sound.size:
            return False
        deviation = sound.typical_deviation + _SMALLEST_DEVIATION * sound.size
        reach = _NOISE_REACH * min(self.suspect.overall_scatter, 1) ** _NOISE_EXPONENT
        is_far = sound.typical_distance > reach * deviation
        return is_far and self.suspect.greedy_scatter < _SOLUTION_SCATTER

    def _is_at_solution(self) -> bool:
        suspect = self.suspect
        if self.support <= 0 or suspect.solution is None:
            return False
        typical_size = np.median(suspect.sizes[suspect.is_telling])
        if suspect.typical_distance < _NEAR_SOLUTION * typical_size:
            return self._times_nearer() > _NEARER
        return suspect.overall_scatter < _TIGHT_SCATTER and self._times_nearer() > _FAR_NEARER

    def _times_nearer(self) -> float:
        """Return how many times nearer the table is to the suspect's solution than to Q*.

        It is the geometric mean of the ratio of the medians and the ratio of the means.
        """
        sound = self.sound
        suspect = self.suspect
        if suspect.distances is None or sound.distances is None:
            return 1.0
        floor = _SMALLEST_DISTANCE * sound.size
        by_median = (sound.typical_distance + floor) / (suspect.typical_distance + floor)
        by_mean = (sound.distances.mean() + floor) / (suspect.distances.mean() + floor)
        return math.sqrt(by_median * by_mean)

    def _is_out_of_range(self) -> bool:
        if self.overall_support <= _RANGE_SUPPORT:
            return False
        return _share_out_of_range(self.sound) > _SHARE_OUT_OF_RANGE

    def _explains_range(self) -> bool:
        suspect = self.suspect
        if suspect.solution is None:
            is_close = np.abs(suspect.residuals) < _GROWING_RESIDUAL * suspect.sizes
            return bool(is_close[suspect.is_telling].mean() > 1 / 2)
        is_start_hidden = suspect.backups.estimates.truth.reachable.all()
        if is_start_hidden and suspect.update.gamma > self.sound.update.gamma:
            # No unused row shows the initial value, so high values may be left from the start.
            return False
        return _share_out_of_range(suspect) < _share_out_of_range(self.sound) / 4


def _share_out_of_range(suspect: Suspect) -> float:
    """Return the share of the entries that are not between the initial value and the solution."""
    estimates = suspect.backups.estimates
    assert suspect.solution is not None
    values: Floats = suspect.solution[np.isfinite(suspect.solution)]
    lowest = values.min(initial=estimates.initial)
    highest = values.max(initial=estimates.initial)
    q = suspect.backups.q
    margin = 2 * suspect.targets.deviation + _RANGE_MARGIN * (highest - lowest)
    is_outside = np.maximum(lowest - q, q - highest) > margin

    # Noise cannot give a value a sign that no reward has.
    mdp = estimates.truth.mdp
    scale = suspect.update.reward_scale * mdp.objective.sign
    rewards = [scale * reward for reward in estimates.truth.reward_range]
    if min(*rewards, estimates.initial) >= 0 and not mdp.objective.average:
        is_outside |= q < 0
    return float(is_outside.mean())
