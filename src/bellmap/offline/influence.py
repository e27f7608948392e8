"""The variance of a fitted value, from how far each part of the log moves it.

To first order, the error of a policy's fitted value is a sum of independent terms, so its variance
is the sum of their squares. With d for the policy's visits, there are three kinds of term:

    each logged step:  d(s) pi(a | s) / n(s, a) x (r + gamma V(next state) - Q(s, a))
    each pair:         d(s) pi(a | s) x the standard error that its own tries cannot show
    each history:      (V(its first state) - start . V) / the number of histories

The last kind counts only if the start was taken from the log. The terms of a gain are the
differences between those of two policies, so noise that both policies share cancels out.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.offline.estimates import EmpiricalModel

# Student's t has no finite variance with 2 degrees of freedom or fewer.
_MIN_FREEDOM = 3
# This many histories that all begin in one state show that the start is fixed. Fewer may be chance.
_HISTORIES_FOR_FIXED_START = 3


class SamplingVariance(NamedTuple):
    """The variance of an estimate, and how well that is itself known."""

    variance: float
    freedom: float
    """The degrees of freedom for Student's t."""


class Influence(NamedTuple):
    """How much an estimate moves with each part of the log."""

    steps: Floats
    """Per outcome: with one more step that has it."""
    pairs: Floats
    """Per pair: with its mean reward. This is its number of discounted plays."""
    starts: Floats
    """Per state: with all histories starting there."""

    @classmethod
    def of(
        cls,
        model: EmpiricalModel,
        values: Floats,
        visits: Floats,
        weights: Floats,
        is_behaviour: bool = False,
    ) -> "Influence":
        """Return the influence on the value of a policy that has these values, visits and weights.

        The behaviour's shares of the actions are estimates too. So if `is_behaviour`, a step's
        target is compared with V(s) in place of Q(s, a), which counts the luck of its action.
        """
        outcomes = model.outcomes
        pair_state = outcomes.space.pair_state
        plays = visits[pair_state] * weights
        plays_per_step = np.where(outcomes.is_tried, plays / np.maximum(model.tries, 1), 0.0)
        mean_targets = values[pair_state] if is_behaviour else model.q_values(values)
        residuals = outcomes.targets(values) - mean_targets[outcomes.pair]
        return cls(
            steps=plays_per_step[outcomes.pair] * residuals,
            pairs=plays,
            starts=values - model.start @ values,
        )

    def minus(self, other: "Influence") -> "Influence":
        """Return the influence on the difference between two estimates."""
        return Influence(
            steps=self.steps - other.steps,
            pairs=self.pairs - other.pairs,
            starts=self.starts - other.starts,
        )

    def variance_of_steps(self, model: EmpiricalModel) -> float:
        """Return the part of the variance that comes from the logged steps."""
        return float(model.counts @ self.steps**2)

    def sampling_variance(self, model: EmpiricalModel, unseen: Floats) -> SamplingVariance:
        """Return the whole variance, given the `unseen` variance of each pair's mean.

        For terms x, the variance is the sum of x^2, and it has 2 (sum of x^2)^2 / sum of x^4
        degrees of freedom (Satterthwaite 1946). So there are few if a few terms dominate.
        """
        fit = model.outcomes.fit
        # For each kind of term: how often each term occurs, and its square.
        terms = [
            (model.counts, self.steps**2),
            (np.ones(len(unseen)), self.pairs**2 * unseen),
        ]
        if not fit.is_start_given:
            terms.append((_start_counts(model), (self.starts / fit.starts.sum()) ** 2))

        variance = float(sum(times @ squares for times, squares in terms))
        scale = variance if variance != 0 else 1
        concentration = float(sum(times @ (squares / scale) ** 2 for times, squares in terms))
        freedom = 2 / concentration if concentration != 0 else _MIN_FREEDOM
        return SamplingVariance(variance=variance, freedom=max(freedom, _MIN_FREEDOM))


def _start_counts(model: EmpiricalModel) -> Floats:
    """Return how many histories began in each state, allowing for starts that were not seen.

    Unless the start looks fixed, one more history is added, which begins at any logged step.
    """
    starts = model.outcomes.fit.starts
    if np.count_nonzero(starts) <= 1 and starts.sum() >= _HISTORIES_FOR_FIXED_START:
        return starts
    return np.asarray(starts + model.decisions / model.decisions.sum())


def unseen_variance(model: EmpiricalModel, values: Floats) -> Floats:
    """Return the variance of each pair's mean target that its own tries do not show.

    A single try, for example, shows none. For a pair with n tries, this is

        max(smoothed variance - observed variance, 0) / n

    A state that was never acted in could be worth as much or as little as the others. Its average
    step repeats about 1 / leak times, so the variance of its value is scaled by leak^2.
    """
    observed, smoothed = model.target_variance(values)
    if_tried = np.maximum(smoothed - observed, 0) / np.maximum(model.tries, 1)

    mean_value = np.average(values, weights=model.decisions)
    variance_among_states = np.average((values - mean_value) ** 2, weights=model.decisions)
    if_untried = (variance_among_states + smoothed) * model.leak() ** 2
    return np.where(model.outcomes.is_tried, if_tried, if_untried)
