"""The settings that all tabular learners share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from bellmap._util.errors import BellmapError, require_number, suggestion
from bellmap.learning.defaults import Defaults
from bellmap.learning.learner import Learner
from bellmap.learning.schedules import Schedule, checked_schedule

if TYPE_CHECKING:
    from bellmap.learning.engine.loop import Rule
    from bellmap.learning.engine.task import Task

Strategy = Literal["epsilon-greedy", "softmax", "count-bonus"]
# Each way to explore, and the setting that says how much.
STRATEGIES: dict[str, str] = {
    "epsilon-greedy": "epsilon",
    "softmax": "temperature",
    "count-bonus": "bonus",
}


@dataclass(frozen=True, kw_only=True)
class TabularSettings(Learner):
    """A setting left at None is chosen to suit the task."""

    alpha: Schedule | None = None
    """The step size. By default it shrinks with a pair's visits, and to 0 over the budget."""
    epsilon: Schedule | None = None
    """The chance of a random action."""
    exploration: Strategy | None = None
    """How to explore; epsilon-greedy, unless `temperature` or `bonus` is given."""
    temperature: Schedule | None = None
    """For softmax: actions are drawn in proportion to exp(Q / temperature)."""
    bonus: Schedule | None = None
    """For count-bonus: the action with the highest Q + bonus / sqrt(visits) is played."""
    initial_value: float | None = None
    """Where Q starts: at 0 if `alpha` is given, as in textbooks, and otherwise optimistically."""

    defaults: ClassVar[Defaults] = Defaults()
    looks_ahead: ClassVar[bool] = False
    """Whether the rule needs the next action before it can update."""

    def __post_init__(self) -> None:
        for name, high in ("alpha", 1), ("epsilon", 1), ("temperature", 1e100), ("bonus", 1e100):
            if (given := getattr(self, name)) is not None:
                self._keep(name, checked_schedule(name, given, high))
        if self.alpha == 0:
            raise BellmapError("alpha must be above 0, or nothing is learned")
        if self.initial_value is not None:
            self._keep("initial_value", require_number("initial_value", self.initial_value))
        if self.exploration is not None and self.exploration not in STRATEGIES:
            hint = suggestion(str(self.exploration), STRATEGIES)
            raise BellmapError(
                f"there is no exploration {self.exploration!r}{hint}; use {', '.join(STRATEGIES)}"
            )
        for strategy, amount in STRATEGIES.items():
            if strategy != self.strategy and getattr(self, amount) is not None:
                raise BellmapError(f"{amount} has no effect on {self.strategy} exploration")

    @property
    def strategy(self) -> str:
        """The way to explore, as named or as the other settings imply."""
        implied = (name for name, amount in STRATEGIES.items() if getattr(self, amount) is not None)
        return self.exploration or next(implied, "epsilon-greedy")

    @abstractmethod
    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        """Return the update rule, and the empty memory that it works with."""
