"""The defaults of a tabular learner. docs/benchmarks.md reports how well they do.

They depend on the objective and on the numbers of states and actions, never on rewards or outcomes.
"""

import math
from dataclasses import dataclass

from bellmap.learning.schedules import Linear, Schedule
from bellmap.model.objective import Objective

_LONGEST_EPISODE = 1_000_000
_USUAL_SPAN = 100.0
# For a learner that values its own exploration. It is over after this share of the budget.
FADING_SHARE, SHARE_FADES_IN = Linear(0.4, 0), 0.6


@dataclass(frozen=True)
class Defaults:
    """The default step size is (H + 1) / (H + visits) x the share of the budget left."""

    step_size_horizon: float = 4.0
    """H, in units of the number of steps over which rewards matter."""
    fades: bool = True
    epsilon: Schedule = 0.3
    exploring_share: Schedule = 0.3
    """Of the steps, under deep exploration. With 0, the default is epsilon-greedy."""
    effort: float = 1.0
    """The default budget, relative to Q-learning's."""
    fades_discount: bool = True
    """Whether at gamma 1 it finds its policy under a discount, as `undiscounted.py` describes."""

    def amount(self, strategy: str) -> Schedule:
        """Return how much to explore: epsilon, or else a share of the spread of a state's Q."""
        falls = isinstance(self.epsilon, Linear)
        if strategy == "softmax":
            return Linear(0.3, 0.1) if falls else 1.0
        if strategy == "count-bonus":
            return 0.5 if falls else 100.0
        return 0.2 if strategy == "deep" and not falls else self.epsilon


def span(objective: Objective, reach: float = math.inf) -> float:
    """Return about how many steps rewards matter for. Endings cut it short, whatever gamma is."""
    discounted = round(1 / (1 - objective.gamma), 6) if objective.gamma < 1 else _USUAL_SPAN
    return min(discounted, reach)


def usual_episode_limit(n_states: int, objective: Objective) -> int:
    """Return the steps after which an episode restarts, when nothing else would end it."""
    wandering = max(min(max(100 * n_states, 1000), 10_000), 20 * n_states)
    return min(max(wandering, round(10 * span(objective))), _LONGEST_EPISODE)
