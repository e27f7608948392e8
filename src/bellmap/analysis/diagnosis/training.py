"""The signs of too few steps, and of too large a step size, in a table without a mistake."""

import math
from dataclasses import dataclass

import numpy as np

from bellmap.analysis.diagnosis.estimates import Estimates
from bellmap.analysis.diagnosis.suspects import Suspect
from bellmap.results.audit import Cause

# These thresholds were set on the tuning worlds of benchmarks/diagnosis.py.
#
# A table has had too few steps if this share of its entries are still on their way to their
# targets. By noise alone, about half are on that side.
_MOSTLY_LAGGING = 0.85
# Without noise, this share is enough.
_OFTEN_LAGGING = 0.25
# The same is true if the optimal policy takes this share of its steps by pairs that are unlearned.
_OFTEN_UNLEARNED = 0.15
# An entry is at its target if it is within this share of its size from it.
_AT_TARGET = 1e-3
# A target is random if its standard deviation is above this share of the entry's size.
_RANDOM_TARGET = 0.01
# A table is noisy if its entries are typically this many standard deviations from their targets.
_NOISY_SCATTER = 0.2
# Even a step size of 1 does not take them this far.
_LARGEST_SCATTER = 2
# This share of them must also be that far past their targets, where no lag could put them.
_OFTEN_OVERSHOOTING = 0.08


@dataclass(frozen=True)
class Signs:
    """How far a table's learning has come, and how noisy it is."""

    unlearned: float
    """The share of the optimal policy's steps that are in states with no best action learned."""
    lagging: float
    """The share of the learned entries that lie between their initial value and their target."""
    scatter: float
    """The median distance of an entry from a random target, in its standard deviations."""
    overshooting: float
    """The share of the entries with random targets that are well past them."""
    bias: float
    """The median of Q - Q* over the greedy entries, as a share of the median size of Q*."""

    @classmethod
    def of(cls, estimates: Estimates, sound: Suspect | None) -> "Signs":
        """Measure a table. `sound` is its fit to Q-learning, unless nothing was learned."""
        if sound is None:
            return cls(unlearned=1.0, lagging=0.0, scatter=0.0, overshooting=0.0, bias=0.0)
        q = sound.backups.q
        residuals = sound.residuals
        is_off = np.abs(residuals) > _AT_TARGET * sound.sizes
        is_behind = np.sign(residuals) == np.sign(estimates.initial - sound.targets.mean)
        is_random = sound.targets.deviation > _RANDOM_TARGET * sound.sizes
        scatter = 0.0
        overshooting = 0.0
        if is_random.any():
            is_past = ~is_behind & (sound.scatter > _NOISY_SCATTER)
            overshooting = float(is_past[is_random].mean())
            scatter = float(np.median(sound.scatter[is_random]))

        true_q = estimates.true_q[sound.backups.pairs]
        true_size = float(np.median(np.abs(true_q[sound.is_telling])))
        error = float(np.median((q - true_q)[sound.is_telling]))
        if true_size > 0:
            bias = error / true_size
        else:
            bias = math.copysign(math.inf, error) if error else 0.0
        lagging = float(np.mean(is_off & is_behind))
        return cls(_unlearned_share(estimates), lagging, scatter, overshooting, bias)

    @property
    def is_noisy(self) -> bool:
        """Whether the entries scatter widely around their targets, to both sides."""
        return (
            _NOISY_SCATTER < self.scatter < _LARGEST_SCATTER
            and self.overshooting > _OFTEN_OVERSHOOTING
        )

    @property
    def is_unexplored(self) -> bool:
        """Whether the best actions were never learned along much of the optimal policy's way."""
        return self.unlearned > _OFTEN_UNLEARNED

    @property
    def cause(self) -> Cause | None:
        """What the signs point to, given that the table is poor."""
        if self.is_noisy and self.lagging < _MOSTLY_LAGGING and self.unlearned < _MOSTLY_LAGGING:
            return "noisy"
        if self.is_unexplored or self.lagging > _OFTEN_LAGGING:
            return "too-few-steps"
        return None


def _unlearned_share(estimates: Estimates) -> float:
    truth = estimates.truth
    space = truth.mdp.space
    # An entry that is rightly at its initial value has nothing to learn.
    is_known = estimates.learned | np.isclose(estimates.q, truth.q)
    n_known = np.bincount(space.pair_state, is_known & truth.optimal.is_best, len(space.states))
    return float(truth.time_shares[n_known == 0].sum())
