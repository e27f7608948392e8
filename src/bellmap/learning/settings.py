"""The settings that all tabular learners share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self

from bellmap._util.errors import BellmapError, require_number, suggestion
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.learner import Learner, Setting
from bellmap.learning.schedules import Schedule, checked_schedule

Strategy = Literal["deep", "epsilon-greedy", "softmax", "count-bonus"]
# Each way to explore, and the setting that says how much.
STRATEGIES: dict[str, str] = {
    "epsilon-greedy": "epsilon",
    "deep": "epsilon",
    "softmax": "temperature",
    "count-bonus": "bonus",
}
SAMPLE_AVERAGE = "1/n"


class Exploration(ABC):
    """A user's own way to explore. Its `str` names it and its settings."""

    settings: Mapping[str, Any]

    @abstractmethod
    def __call__(self, **changes: Any) -> "Exploration":
        """Return it with other settings."""

    @abstractmethod
    def scheme(self, seed: int) -> Scheme:
        """Return it ready for one run."""


@dataclass(frozen=True, kw_only=True)
class TabularSettings(Learner):
    """A setting left at None has a default, which `run.settings` then reports."""

    alpha: Schedule | str | None = None
    """The step size, or "1/n" for sample averages. By default it shrinks with a pair's visits."""
    epsilon: Schedule | None = None
    """The chance of a random action."""
    exploration: Strategy | Exploration | None = None
    """How to explore: deep, unless `alpha`, `epsilon`, `temperature` or `bonus` is given."""
    temperature: Schedule | None = None
    """For softmax: actions are drawn in proportion to exp(Q / temperature)."""
    bonus: Schedule | None = None
    """For count-bonus: the action with the highest Q + bonus / sqrt(visits) is played."""
    initial_value: float | None = None
    """Where Q starts; 0 unless given."""

    defaults: ClassVar[Defaults] = Defaults()

    def __post_init__(self) -> None:
        if isinstance(self.alpha, str) and self.alpha.replace(" ", "").lower() == SAMPLE_AVERAGE:
            self._keep("alpha", SAMPLE_AVERAGE)
        for name, high in ("alpha", 1), ("epsilon", 1), ("temperature", 1e100), ("bonus", 1e100):
            given = getattr(self, name)
            if given is not None and not (name == "alpha" and given is SAMPLE_AVERAGE):
                self._keep(name, checked_schedule(name, given, high))
        if self.alpha == 0:
            raise BellmapError("alpha must be above 0, or nothing is learned")
        if self.initial_value is not None:
            self._keep("initial_value", require_number("initial_value", self.initial_value))
        self._check_exploration()

    def _check_exploration(self) -> None:
        for name in self.lacks:
            if getattr(self, name) is not None:
                raise BellmapError(f"{name} has no effect on {self.name}")
        named = self.exploration
        if not (named is None or isinstance(named, Exploration) or str(named) in STRATEGIES):
            raise BellmapError(
                f"there is no exploration {named!r}{suggestion(str(named), STRATEGIES)}; "
                f"use {', '.join(STRATEGIES)}, or a function marked @extend.exploration"
            )
        for amount in set(STRATEGIES.values()) - {self.amount_name}:
            if getattr(self, amount) is not None:
                raise BellmapError(f"{amount} has no effect on {self.strategy} exploration")

    @property
    def settings(self) -> dict[str, Setting]:
        """Every setting, with those of a user's way to explore. None means the default."""
        if not isinstance(scheme := self.exploration, Exploration):
            return super().settings
        return {**scheme.settings, **super().settings}

    def replace(self, **changes: Any) -> Self:
        scheme = changes.get("exploration", self.exploration)
        if isinstance(scheme, Exploration):
            own = scheme.settings.keys() & changes.keys() - {each.name for each in fields(self)}
            changes["exploration"] = scheme(**{name: changes.pop(name) for name in own})
        return super().replace(**changes)

    @property
    def strategy(self) -> str:
        """The way to explore, as named or as the other settings imply."""
        implied = (name for name, amount in STRATEGIES.items() if getattr(self, amount) is not None)
        usual = "deep" if self.alpha is None and self.defaults.exploring_share else "epsilon-greedy"
        return next(implied, usual) if self.exploration is None else str(self.exploration)

    @property
    def amount_name(self) -> str:
        """The setting that says how much to explore."""
        return STRATEGIES.get(self.strategy, "epsilon")

    @abstractmethod
    def algorithm(self, setup: Setup) -> Algorithm:
        """Return the update rule, with the empty memory that it works on."""
