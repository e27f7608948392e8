"""How much of a policy's future lies beyond the states that a log has acted in.

If histories stop while the system is still moving on, as with young machines that wear, the log
has a frontier. The states past it may pay anything, and the variance of the logged steps does not
show that. A policy passes the frontier in two ways:

- It enters a state that the log entered and never acted in.
- It leaves a state with only n decisions by an outcome that they did not show. Laplace's rule of
  succession gives that a chance of about 1 / (n + 1) at each visit.

A log of any length has some rare states of both kinds, which are like the others. So a state is on
the frontier only if the policy's visits to it, for each time that it was logged, are more than a
log that has settled would give.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import ModelError
from bellmap.model.space import Space
from bellmap.offline.estimates import EmpiricalModel
from bellmap.offline.uncertainty import PolicyIntervals
from bellmap.results.intervals import Interval

# A log is too short if this share of the future lies past its frontier, or if the larger share lies
# in states without a decision, even ones that a small log could have missed by chance.
_MOST_PAST_FRONTIER = 0.05
_MOST_WITHOUT_DECISION = 0.5
# A state with this many decisions is taken to have shown where it leads.
_ENOUGH_DECISIONS = 30
# It is not by chance that a state without a decision was entered this often, or has this many
# times its share of the visits.
_MANY_ENTRIES = 3
_MANY_TIMES = 3
# A state without a decision is taken to be like the log's other rare states only if there are this
# many, and if less than this share of the future depends on it.
_MANY_RARE_STATES = 3
_MOST_TAKEN_AS_ALIKE = 0.25
# A step past the frontier may differ from the average step by this many times the logged range.
_RANGES = 3


@dataclass(frozen=True, eq=False)
class Exposure:
    """How far one policy goes beyond a log."""

    shares: Floats
    """Per state: the discounted chance that the policy passes the frontier there."""
    is_too_large: bool
    """Whether the log cannot tell what the policy is worth."""

    @property
    def total(self) -> float:
        """The share of the policy's future that lies past the frontier."""
        return float(self.shares.sum())

    def described(self, space: Space) -> str:
        """Say how much lies past the frontier, and name the state where most of it does."""
        states = np.argsort(-self.shares, kind="stable")[: np.count_nonzero(self.shares)]
        share = f"about {self.total:.0%}" if self.total >= 0.01 else "under 1%"
        return (
            f"{share} of its future may lie where the log has no decision, "
            f"at or past {space.some_states(states)}"
        )


@dataclass(frozen=True, eq=False)
class Frontier:
    """Where the log of a fitted model stops showing what happens."""

    model: EmpiricalModel

    def refuse_too_short(self, weights: Floats, whose: str) -> None:
        """Refuse to value a policy that goes far past the frontier."""
        exposure = self.exposure(weights)
        if exposure.is_too_large:
            raise ModelError(
                f"the log is too short to tell what {whose} comes to: "
                f"{exposure.described(self.model.counts.space)}, and anything may happen there. "
                "Log longer histories, or some that begin in such states; or look less far ahead, "
                "with a lower gamma"
            )

    def added_risk(self, weights: Floats) -> float:
        """Return what a policy may lose by going past the frontier more than today's practice."""
        exposure = self.exposure(weights)
        if exposure.is_too_large:
            return np.inf
        added = np.maximum(exposure.shares - self._today.shares, 0)
        return float(added.sum()) * self.largest_error

    def widened(
        self, figures: PolicyIntervals, weights: Floats
    ) -> tuple[PolicyIntervals, list[str]]:
        """Widen a policy's intervals by what may lie past the frontier, and say so if they are."""
        exposure, today = self.exposure(weights), self._today
        difference = float(np.abs(exposure.shares - today.shares).sum())
        widened = PolicyIntervals(
            self._wider_value(figures.value, exposure.total),
            self._wider_value(figures.current, today.total),
            _wider(figures.gain, difference * self.largest_error),
        )
        whose = "today's practice" if today.total >= exposure.total else "the policy"
        larger = max(today, exposure, key=lambda candidate: candidate.total)
        if larger.total == 0:
            return widened, []
        described = larger.described(self.model.counts.space)
        return widened, [f"the intervals are wider because, under {whose}, {described}"]

    def _wider_value(self, value: Interval, share: float) -> Interval:
        """Past the frontier, earnings may turn into losses, but costs do not turn into earnings."""
        wider = _wider(value, share * self.largest_error)
        if self.model.counts.reward.max() <= 0 and value.high <= 0:
            return Interval(wider.estimate, wider.low, min(wider.high, 0.0))
        return wider

    def exposure(self, weights: Floats) -> Exposure:
        """Return how far a policy goes past the frontier."""
        model, counts = self.model, self.model.counts
        visits = model.visits(weights)
        # The average step stays where it is, so what leaks from it is what entered it.
        leak = counts.per_state(~counts.is_known * (1 - model.moves.sum(axis=1)))
        entering = np.maximum(visits * leak, 0)
        times_entered = np.bincount(
            counts.next_state, counts.times_seen * counts.goes_on, len(visits)
        )
        is_systematic = (times_entered >= _MANY_ENTRIES) | (entering > self._usual_visits)

        # After its first way out, a run cannot take another.
        leaving = np.maximum(visits, 0) * self._is_thin / (self._decisions + 1)
        leaving /= 1 + leaving.sum()
        shares = leaving + entering * is_systematic
        is_too_large = shares.sum() > _MOST_PAST_FRONTIER
        is_too_large |= entering.sum() > _MOST_WITHOUT_DECISION
        n_rare_states = np.count_nonzero(self._decisions == 1)
        if n_rare_states < _MANY_RARE_STATES or entering.sum() > _MOST_TAKEN_AS_ALIKE:
            shares = leaving + entering
        return Exposure(shares / max(shares.sum(), 1), bool(is_too_large))

    @cached_property
    def largest_error(self) -> float:
        """How far the value of a state past the frontier is allowed to be from its fitted one."""
        counts = self.model.counts
        rewards = np.append(counts.reward[counts.times_seen > 0], 0.0)
        going_on = np.average(counts.goes_on, weights=counts.times_seen)
        steps_ahead = 1 / max(1 - counts.gamma * going_on, 1 / counts.times_seen.sum())
        return float(_RANGES * np.ptp(rewards) * steps_ahead)

    @cached_property
    def _today(self) -> Exposure:
        return self.exposure(self.model.behaviour)

    @cached_property
    def _decisions(self) -> Floats:
        """Per state: how often the log acted in it."""
        return self.model.counts.per_state(self.model.tries)

    @cached_property
    def _logged_visits(self) -> Floats:
        """Per state with a decision: today's discounted visits, from where the histories began."""
        model = self.model
        starts = model.counts.fit.starts
        as_logged = EmpiricalModel(model.counts, model.seen, starts / starts.sum())
        return as_logged.visits(model.behaviour) * (self._decisions > 0)

    @cached_property
    def _usual_visits(self) -> float:
        """The most visits that one logged step stands for, in a log that has settled.

        A step early in one of K histories stands for up to 1 / K visits. Later ones share the
        visits evenly.
        """
        early = 1 / self.model.counts.fit.starts.sum()
        late = self._logged_visits.sum() / self._decisions.sum()
        return float(max(early, _MANY_TIMES * late))

    @cached_property
    def _is_thin(self) -> Flags:
        """Flag the states that today's practice comes to mostly after the histories stop."""
        is_underlogged = self._logged_visits > self._usual_visits * (self._decisions + 1)
        return is_underlogged & (self._decisions < _ENOUGH_DECISIONS)


def _wider(interval: Interval, reach: float) -> Interval:
    return Interval(interval.estimate, interval.low - reach, interval.high + reach)
