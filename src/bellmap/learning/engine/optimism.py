"""Keep the values of untried actions optimistic, whatever the sign and the scale of the rewards.

Optimistic first values make a learner explore (Sutton and Barto, section 2.6). Where rewards are
negative, 0 is optimistic. Where they are positive, the first action that is tried looks best, and
nobody knows beforehand what value would be high enough. So the learner keeps the highest discounted
sum of recent rewards that it has seen, and whenever that grows, every Q-value is raised by as much.
"""

from bellmap._util.jit import inlined
from bellmap._util.records import Record
from bellmap.learning.defaults import span
from bellmap.learning.rules.learner_state import LearnerState
from bellmap.model.objective import Objective

# Nothing is raised after this share of the budget, so that the values have time to settle.
_RAISING_SHARE = 0.5
# Raising touches every weight, so it waits until the highest sum has grown by this factor.
_LEAST_GROWTH = 1.1
# While every reward has been 0, any value above 0 explores alike, since it fades where the learner
# has been. This one is too small to matter beside the first real reward.
_FAINT_VALUE = 1e-30


class RecentRewards(Record):
    """A record of the rewards since an episode last terminated, with the older ones discounted."""

    discount: float
    total: float
    """Their sum, which starts again wherever it would fall below 0."""
    highest: float
    """The highest that the sum has been."""


@inlined
def add_reward(recent: RecentRewards, reward: float, terminated: bool) -> None:
    """Set total <- max(0, discount x total + reward). An episode that is cut short would go on."""
    total = max(recent.discount * recent.total + reward, 0.0)
    recent.highest = max(recent.highest, total)
    recent.total = 0.0 if terminated else total


class Optimism:
    """Raises the values of a learner with tiles, at its checkpoints.

    Attributes:
        level: How much every value has been raised by, and so the value of what is untried.
    """

    def __init__(self, recent: RecentRewards, objective: Objective) -> None:
        self._recent = recent
        recent.discount = 1 - 1 / span(objective)
        self.level = 0.0

    def update(self, learner: LearnerState, budget_used: float) -> None:
        """Raise every value, if the rewards so far call for it."""
        features = learner.features
        assert features is not None
        level = float(self._recent.highest)
        if budget_used > 0 and features.rewards.largest == 0:
            level = _FAINT_VALUE
            # Without this, the watch for divergence would allow no value other than 0.
            features.rewards.largest = _FAINT_VALUE
        if budget_used > _RAISING_SHARE or level <= _LEAST_GROWTH * self.level:
            return

        rise = level - self.level
        n_tilings = features.number.shape[1]
        learner.weights[:] += rise / n_tilings
        # The loop has already worked out the Q-values of the state that it is in.
        learner.q[:] += rise
        self.level = level
