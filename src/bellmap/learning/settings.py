"""Hold and check the settings that all tabular learners share.

A *strategy* is the name of a way to explore, such as softmax, and a `Scheme` holds the functions
that carry it out. Its *amount* is the setting that says how much it explores, such as the
temperature. The strategy "deep" uses no network: it spends some whole episodes steering towards
rarely tried pairs (`rules/novelty.py`).
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self

from bellmap._util.errors import BellmapError, require_number, suggestion
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.features import FeatureSet
from bellmap.learning.learner import Learner, Setting
from bellmap.learning.schedules import Schedule, checked_schedule

Strategy = Literal["deep", "epsilon-greedy", "softmax", "count-bonus"]
# This gives the name of each strategy's amount. The order matters: an amount that is given without
# a strategy implies the first strategy that uses it.
STRATEGIES: dict[str, str] = {
    "epsilon-greedy": "epsilon",
    "deep": "epsilon",
    "softmax": "temperature",
    "count-bonus": "bonus",
}
# This value of `alpha` makes each Q-value the plain average of its targets.
SAMPLE_AVERAGE = "1/n"
# A temperature or a bonus is in the unit of rewards, so its limit only keeps it far from overflow.
_MAX_AMOUNT = 1e100


class Exploration(ABC):
    """A user's own way to explore, which `extend.exploration` makes from a function.

    Its `str` gives its name and its settings.

    Attributes:
        settings: The values of its own settings, by name.
    """

    settings: Mapping[str, Any]

    @abstractmethod
    def __call__(self, **changes: Any) -> "Exploration":
        """Return a copy in which these settings are changed."""

    @abstractmethod
    def scheme(self, seed: int) -> Scheme:
        """Return the functions and the memory with which the loop explores in one run."""


@dataclass(frozen=True, kw_only=True)
class TabularSettings(Learner):
    """The settings of every tabular learner.

    A setting that is left at None takes a default, which `run.settings` then reports. At most one
    of `epsilon`, `temperature` and `bonus` may be given, and it must suit the way to explore.

    Attributes:
        alpha: The step size, or "1/n" for sample averages. By default it shrinks with a pair's
            visits.
        epsilon: The chance of a random action.
        exploration: The way to explore: "deep", "epsilon-greedy", "softmax", "count-bonus", or a
            function marked `@extend.exploration`. If it is None, `strategy` says which is used.
        temperature: For softmax, which draws actions in proportion to exp(Q / temperature).
        bonus: For count-bonus, which plays the action with the highest Q + bonus / sqrt(visits).
        initial_value: The value at which Q starts, which is 0 by default.
    """

    alpha: Schedule | str | None = None
    epsilon: Schedule | None = None
    exploration: Strategy | Exploration | None = None
    temperature: Schedule | None = None
    bonus: Schedule | None = None
    initial_value: float | None = None

    defaults: ClassVar[Defaults] = Defaults()
    """What this kind of learner uses for the settings that are left at None."""
    max_alpha: ClassVar[float] = 1
    """The largest `alpha` that may be given."""
    value_alpha_name: ClassVar[str] = "alpha"
    """The name of the setting that is the step size of the values."""
    takes_features: ClassVar[bool] = False
    """Whether it has the settings of `linear.py`. The next four matter only if it has."""
    remembers_episode: ClassVar[bool] = False
    """Whether its rule goes back to earlier states of an episode, whose features must be kept."""
    values_states: ClassVar[bool] = False
    """Whether it learns V and not Q, so that the actions of a state share their weights."""
    has_actor: ClassVar[bool] = False
    """Whether its policy is the softmax of preferences that have weights of their own."""
    bootstraps_off_policy: ClassVar[bool] = False
    """Whether its values may diverge at any step size."""

    def __post_init__(self) -> None:
        """Check the settings, and store each in its standard form."""
        if isinstance(self.alpha, str) and self.alpha.replace(" ", "").lower() == SAMPLE_AVERAGE:
            self._set_attribute("alpha", SAMPLE_AVERAGE)
        else:
            self._check_schedule("alpha", high=self.max_alpha)
        self._check_schedule("epsilon", high=1)
        self._check_schedule("temperature", high=_MAX_AMOUNT)
        self._check_schedule("bonus", high=_MAX_AMOUNT)
        if self.alpha == 0:
            raise BellmapError("alpha must be above 0, or nothing is learned")
        if self.initial_value is not None:
            self._set_attribute(
                "initial_value", require_number("initial_value", self.initial_value)
            )

        for name in self.lacks:
            if getattr(self, name) is not None:
                raise BellmapError(f"{name} has no effect on {self.name}")
        self._check_exploration()

    def _check_schedule(self, name: str, high: float) -> None:
        """If the setting `name` is given, store it as a schedule within [0, high]."""
        value = getattr(self, name)
        if value is not None:
            self._set_attribute(name, checked_schedule(name, value, high))

    def _check_exploration(self) -> None:
        """Refuse an unknown strategy, and an amount that belongs to another strategy."""
        exploration = self.exploration
        is_named = exploration is not None and not isinstance(exploration, Exploration)
        if is_named and str(exploration) not in STRATEGIES:
            hint = suggestion(str(exploration), STRATEGIES)
            raise BellmapError(
                f"there is no exploration {exploration!r}{hint}; "
                f"use {', '.join(STRATEGIES)}, or a function marked @extend.exploration"
            )
        for amount_name in STRATEGIES.values():
            if amount_name != self.amount_name and getattr(self, amount_name) is not None:
                raise BellmapError(f"{amount_name} has no effect on {self.strategy} exploration")

    @property
    def settings(self) -> dict[str, Setting]:
        """Every setting, with those of a user's way to explore. None means the default."""
        if isinstance(self.exploration, Exploration):
            return {**self.exploration.settings, **super().settings}
        return super().settings

    def replace(self, **changes: Any) -> Self:
        """Return a copy of this learner with some settings changed.

        Args:
            **changes: New values, by the names in `settings`. These include the settings of a
                user's own way to explore. If both have a name, the learner's setting is meant.

        Returns:
            A new learner of the same class.

        Raises:
            BellmapError: If there is no such setting, or a value is not valid.

        Example:
            >>> import bellmap as bm
            >>> learner = bm.QLearning(alpha=0.5).replace(epsilon=0.1)
            >>> learner.alpha, learner.epsilon
            (0.5, 0.1)
        """
        exploration = changes.get("exploration", self.exploration)
        if isinstance(exploration, Exploration):
            learner_names = {field.name for field in fields(self)}
            exploration_changes = {}
            for name in exploration.settings:
                if name in changes and name not in learner_names:
                    exploration_changes[name] = changes.pop(name)
            changes["exploration"] = exploration(**exploration_changes)
        return super().replace(**changes)

    @property
    def value_alpha(self) -> Schedule | str | None:
        """The step size of the values, as it was given."""
        alpha: Schedule | str | None = getattr(self, self.value_alpha_name)
        return alpha

    @property
    def feature_set(self) -> FeatureSet | None:
        """The features that were given, if any."""
        return None

    @property
    def first_weights(self) -> Any:
        """The weights that were given to start from, if any."""
        return None

    def step_size_factor(self, gamma: float, has_binary_features: bool) -> float:
        """Return a factor for the default step size, which is below 1 if updates can add up."""
        return 1.0

    @property
    def strategy(self) -> str:
        """The name of the way to explore, as it was given or as the other settings imply."""
        if self.exploration is not None:
            return str(self.exploration)
        for strategy, amount_name in STRATEGIES.items():
            if getattr(self, amount_name) is not None:
                return strategy
        # Someone who gives a step size expects the textbook's algorithm, which is epsilon-greedy.
        if self.alpha is None and self.defaults.exploring_share:
            return "deep"
        return "epsilon-greedy"

    @property
    def amount_name(self) -> str:
        """The name of the setting that says how much to explore. A user's own way has epsilon."""
        return STRATEGIES.get(self.strategy, "epsilon")

    @abstractmethod
    def algorithm(self, setup: Setup) -> Algorithm:
        """Prepare the learner's update rule for one run. The engine calls this before training.

        Args:
            setup: The sizes, the objective and the seed of the run.

        Returns:
            The update rule, with the empty memory that it works on.
        """
