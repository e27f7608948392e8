"""How much of a policy's future lies beyond the states that a log has acted in.

If histories stop while the system is still moving on, as with young machines that wear, the log
has a frontier. The states past it may pay anything, and the variance of the logged steps does not
show that. A policy with the visits d passes the frontier in two ways:

- It *enters* a state that the log entered and never acted in. The discounted chance of that is
  d(s) x the leak of the average step that stands in there, where the leak is
  1 - gamma x P(the history goes on).
- It *leaves* a state with only n decisions by an outcome that they did not show. Laplace's rule of
  succession gives that a chance of about 1 / (n + 1) at each visit, so d(s) / (n + 1) in all.

A log of any length has some rare states of both kinds, which are like the others. So a state is on
the frontier only if the policy would visit it far more often than its few logged rows suggest, as
happens when histories stop just as they reach it. A *settled* log has no such state.

If much lies past the frontier, the log is refused. Otherwise each end of a value's interval moves
out by that share x `Frontier.largest_error`. The thresholds below are round figures. Stricter ones
refuse more logs that could be answered, and looser ones give more intervals that miss. The logs of
wearing machines and queues in docs/benchmarks.md show where the balance lies.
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

# A log is too short if more than this share of the future lies past its frontier.
_MAX_PAST_FRONTIER = 0.05
# It is also too short if more than this share lies in states without a decision, even in ones that
# a small log could have missed by chance.
_MAX_WITHOUT_DECISION = 0.5
# A state with this many decisions is taken to have shown where it leads.
_ENOUGH_DECISIONS = 30
# It is not by chance that a state was entered this often and never acted in.
_MANY_ENTRIES = 3
# Nor is it by chance that a state has this many times its share of the visits.
_EXCESS_VISITS_FACTOR = 3
# A state without a decision is taken to be like the log's other rare states only if there are at
# least this many of those.
_MANY_RARE_STATES = 3
# No more than this share of the future may rest on that likeness.
_MAX_TAKEN_AS_ALIKE = 0.25
# A step past the frontier may differ from the average step by this many times the logged range.
_REWARD_RANGES = 3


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

    def describe(self, space: Space) -> str:
        """Say how much lies past the frontier, and name the state where most of it does."""
        largest_first = np.argsort(-self.shares, kind="stable")
        states = largest_first[: np.count_nonzero(self.shares)]
        share = f"about {self.total:.0%}" if self.total >= 0.01 else "under 1%"
        return (
            f"{share} of its future may lie where the log has no decision, "
            f"at or past {space.describe_states(states)}"
        )


@dataclass(frozen=True, eq=False)
class Frontier:
    """Where the log of a fitted model stops showing what happens."""

    model: EmpiricalModel

    def exposure(self, weights: Floats) -> Exposure:
        """Return how far a policy goes past the frontier."""
        model = self.model
        outcomes = model.outcomes
        visits = model.visits(weights)

        # The average step stays where it is, so what leaks from it is what entered it.
        untried_leak = outcomes.sum_by_state(np.where(outcomes.is_tried, 0.0, model.leak()))
        entering = np.maximum(visits * untried_leak, 0)
        continuing_steps = np.where(outcomes.goes_on, outcomes.times_seen, 0)
        times_entered = np.bincount(outcomes.next_state, continuing_steps, len(visits))
        is_systematic = (times_entered >= _MANY_ENTRIES) | (entering > self._max_visits_per_step)

        leaving = np.where(self._is_underlogged, np.maximum(visits, 0) / (model.decisions + 1), 0.0)
        # After its first way out, a run cannot take another.
        leaving /= 1 + leaving.sum()

        shares = leaving + np.where(is_systematic, entering, 0.0)
        is_too_large = shares.sum() > _MAX_PAST_FRONTIER or entering.sum() > _MAX_WITHOUT_DECISION

        # States that were entered by chance still widen the intervals, unless the log has other
        # rare states that show what to expect of them.
        n_rare_states = np.count_nonzero(model.decisions == 1)
        if n_rare_states < _MANY_RARE_STATES or entering.sum() > _MAX_TAKEN_AS_ALIKE:
            shares = leaving + entering
        return Exposure(shares=shares / max(shares.sum(), 1), is_too_large=bool(is_too_large))

    def refuse_too_short(self, weights: Floats, policy_name: str) -> None:
        """Refuse to value a policy that goes far past the frontier."""
        exposure = self.exposure(weights)
        if exposure.is_too_large:
            raise ModelError(
                f"the log is too short to tell what {policy_name} comes to: "
                f"{exposure.describe(self.model.outcomes.space)}, and anything may happen there. "
                "Log longer histories, or some that begin in such states; or look less far ahead, "
                "with a lower gamma"
            )

    def added_risk(self, weights: Floats) -> float:
        """Return what a policy may lose by going past the frontier more than the behaviour does."""
        exposure = self.exposure(weights)
        if exposure.is_too_large:
            return np.inf
        added_shares = np.maximum(exposure.shares - self._behaviour_exposure.shares, 0)
        return float(added_shares.sum()) * self.largest_error

    def widen(
        self, intervals: PolicyIntervals, weights: Floats
    ) -> tuple[PolicyIntervals, list[str]]:
        """Widen a policy's intervals by what may lie past the frontier.

        Return them, with a remark for the user if anything does lie there.
        """
        of_policy = self.exposure(weights)
        of_behaviour = self._behaviour_exposure
        # Where both policies pass the frontier alike, the error cancels out of the gain.
        unshared = float(np.abs(of_policy.shares - of_behaviour.shares).sum())
        widened = PolicyIntervals(
            value=self._widen_value(intervals.value, of_policy.total),
            current=self._widen_value(intervals.current, of_behaviour.total),
            gain=_widen(intervals.gain, unshared * self.largest_error),
        )

        if of_behaviour.total >= of_policy.total:
            policy_name = "today's practice"
            larger = of_behaviour
        else:
            policy_name = "the policy"
            larger = of_policy
        if larger.total == 0:
            return widened, []
        description = larger.describe(self.model.outcomes.space)
        return widened, [f"the intervals are wider because, under {policy_name}, {description}"]

    def _widen_value(self, value: Interval, share: float) -> Interval:
        """Widen the interval of a value of which a `share` lies past the frontier."""
        wider = _widen(value, share * self.largest_error)
        # Past the frontier, earnings may turn into losses, but costs do not turn into earnings.
        if self.model.outcomes.reward.max() <= 0 and value.high <= 0:
            return Interval(wider.estimate, low=wider.low, high=min(wider.high, 0.0))
        return wider

    @cached_property
    def largest_error(self) -> float:
        """How far the value of a state past the frontier is allowed to be from its fitted one.

        It is a few times the range of the logged rewards, with 0 counted among them, multiplied by
        the expected discounted steps ahead. Those are capped at the number of steps in the log.
        """
        outcomes = self.model.outcomes
        rewards = np.append(outcomes.reward[outcomes.times_seen > 0], 0.0)
        chance_of_going_on = np.average(outcomes.goes_on, weights=outcomes.times_seen)
        leak = 1 - outcomes.gamma * chance_of_going_on
        steps_ahead = 1 / max(leak, 1 / outcomes.times_seen.sum())
        return float(_REWARD_RANGES * np.ptp(rewards) * steps_ahead)

    @cached_property
    def _behaviour_exposure(self) -> Exposure:
        return self.exposure(self.model.behaviour)

    @cached_property
    def _logged_visits(self) -> Floats:
        """Per state with a decision: the behaviour's visits, from where the histories began."""
        model = self.model
        starts = model.outcomes.fit.starts
        as_logged = EmpiricalModel(model.outcomes, model.counts, start=starts / starts.sum())
        return np.where(model.decisions > 0, as_logged.visits(model.behaviour), 0.0)

    @cached_property
    def _max_visits_per_step(self) -> float:
        """The most visits that one logged step stands for, in a log that has settled.

        A step early in one of K histories stands for up to 1 / K visits. Later ones share the
        visits evenly.
        """
        per_early_step = 1 / self.model.outcomes.fit.starts.sum()
        per_late_step = self._logged_visits.sum() / self.model.decisions.sum()
        return float(max(per_early_step, _EXCESS_VISITS_FACTOR * per_late_step))

    @cached_property
    def _is_underlogged(self) -> Flags:
        """Flag the states that the behaviour comes to mostly after the histories stop."""
        decisions = self.model.decisions
        has_excess_visits = self._logged_visits > self._max_visits_per_step * (decisions + 1)
        return has_excess_visits & (decisions < _ENOUGH_DECISIONS)


def _widen(interval: Interval, distance: float) -> Interval:
    return Interval(interval.estimate, low=interval.low - distance, high=interval.high + distance)
