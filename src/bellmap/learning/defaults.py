"""The defaults of a tabular learner. docs/learners.md reports how well they do."""

from dataclasses import dataclass, replace

from bellmap.learning.schedules import Linear, Schedule


@dataclass(frozen=True)
class Defaults:
    """The default step size is (H + 1) / (H + visits) x the share of the budget left."""

    step_size_horizon: float = 4.0
    """H, in units of the number of steps over which rewards matter."""
    fades: bool = True
    epsilon: Schedule = 0.3
    optimistic: bool = True
    effort: float = 1.0
    """The default budget, relative to Q-learning's."""

    def undiscounted(self, has_free_cycles: bool) -> "Defaults":
        """Return the defaults for gamma 1, which needs longer.

        Where every cycle costs, one neglected corner that traps the policy makes it infinitely
        bad, so play starts out wholly random.
        """
        epsilon = Linear(1, self.epsilon.end if isinstance(self.epsilon, Linear) else 0.1)
        return replace(
            self, effort=2 * self.effort, epsilon=self.epsilon if has_free_cycles else epsilon
        )

    def exploration(self, strategy: str) -> Schedule:
        """Return how much to explore: epsilon, or else a share of the spread of a state's Q."""
        if strategy == "epsilon-greedy":
            return self.epsilon
        falls = isinstance(self.epsilon, Linear)
        if strategy == "softmax":
            return Linear(0.3, 0.1) if falls else 1.0
        return 0.5 if falls else 100.0
