"""Choosing the mistake that fits a table far better than the truth does, if there is one.

Sound learning leaves errors of its own, which some mistakes resemble. After too few steps, values
lag behind their targets, as if gamma were smaller. Under a large step size, unlucky entries stay
low, as SARSA's are. So a suspect needs one of three kinds of evidence that neither would leave:

- The entries have settled at its targets, and are far likelier under its equation.
- They have settled at its solution, and that is further from Q* than their noise can explain.
- They lie where no sound learner could have taken them, and it accounts for that.

SARSA differs from Q-learning too little for these. If nothing else is proved, it is enough that its
equation and its solution both fit somewhat better.

The thresholds were set on the tuning worlds of benchmarks/diagnosis.py. Run that after any change.
"""

import math
from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.analysis.diagnosis.suspects import Suspect

# Sound learning never resembles these, so they need less support than the others.
_DISTINCTIVE_CAUSES = ("past-the-end", "rows-for-columns", "action-order")

# Numbers that have nothing to do with the model still fit some equation better than others. So a
# suspect needs this log-likelihood for each entry.
_LEAST_FIT = 0.6
_FEW_ENTRIES = 8

# A slow descent from an optimistic start looks like a larger gamma, while the entries have come
# less than this share of the way to Q*, and miss their targets by this share of what they came.
_EARLY_DESCENT = 1 / 3
_UNSETTLED = 0.2
# Values that grow without end are soon this many times the true ones, as few optimistic starts are.
_GROWN = 3

# The evidence for SARSA: its support, and how many times nearer its solution must be.
_ON_POLICY_SUPPORT = 12
_ON_POLICY_NEARER = 1.3
# A large step size leaves values as low as SARSA's, so their scatter must be below this.
_ON_POLICY_SCATTER = 0.3
# No more than this share of the greedy entries may be below their targets, as a lag would put them.
_ON_POLICY_BELOW = 0.65

# The evidence of the equation. Support is a log-likelihood ratio, and scatter is a median.
_DISTINCTIVE_SUPPORT = 8
_DISTINCTIVE_GREEDY_SUPPORT = 1.6
_DISTINCTIVE_SCATTER = 0.55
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


def likeliest_suspect(sound: Suspect, suspects: Sequence[Suspect]) -> Suspect | None:
    """Return the best of the suspects that the evidence singles out against `sound`, or None."""
    cases = [SuspectEvidence(sound, suspect) for suspect in suspects]
    cases.sort(key=lambda case: -case.support)
    plausible = [case for case in cases if case.is_plausible()]
    proved = [case for case in plausible[:_MOST_WEIGHED] if case.is_proved()]
    if not proved:
        proved = [case for case in cases if case.shows_exploring()]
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
        is_doubtful = suspect.scores.mean() < _LEAST_FIT or self._is_near_start()
        if is_doubtful and not self._has_shunned_rewards():
            return False
        estimates = suspect.backups.estimates
        n_reachable = int(np.count_nonzero(estimates.truth.reachable))
        if len(suspect.scores) < min(_FEW_ENTRIES, n_reachable):
            # So little was learned that only a wrong sign can show.
            return suspect.cause == "negated" and self._is_out_of_range()
        return self._fits_equation() or self._has_settled_elsewhere() or self._is_out_of_range()

    def is_proved(self) -> bool:
        """Whether any kind of evidence holds."""
        if self._should_have_grown():
            return False
        if self._fits_equation():
            return True
        if self._has_settled_elsewhere() and self._is_at_solution():
            return True
        return self._is_out_of_range() and self._explains_range()

    def shows_exploring(self) -> bool:
        """Whether the suspect is SARSA, and both its equation and its solution fit better."""
        suspect = self.suspect
        if suspect.cause != "on-policy" or suspect.scores.mean() < _LEAST_FIT:
            return False
        share_below = np.mean(suspect.residuals[suspect.is_telling] < 0)
        if suspect.greedy_scatter > _ON_POLICY_SCATTER or share_below > _ON_POLICY_BELOW:
            return False
        if self.overall_support <= _ON_POLICY_SUPPORT:
            return False
        return self._times_nearer() > _ON_POLICY_NEARER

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
        travelled = np.abs(suspect.backups.q - estimates.initial).sum()
        remaining = np.abs(suspect.residuals).sum()
        if remaining > travelled:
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
        if suspect.solution is None:
            return False
        if suspect.cause == "on-policy" and suspect.greedy_scatter > _ON_POLICY_SCATTER:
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
