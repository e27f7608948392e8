"""The tabular learners: each is its settings, its defaults and the name of its update rule."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.errors import BellmapError, require_count, require_number
from bellmap.learning.defaults import Defaults
from bellmap.learning.schedules import Linear
from bellmap.learning.tabular import TabularLearner

if TYPE_CHECKING:
    from bellmap.learning.engine.loop import Rule
    from bellmap.learning.engine.task import Task

from bellmap.learning import rules

# A learner that values its own exploration finds the optimum only if exploration stops.
_FALLING = Linear(0.3, 0)


@dataclass(frozen=True, kw_only=True)
class QLearning(TabularLearner):
    """Q(s, a) moves towards r + gamma x max over a' of Q(s', a') (Watkins, 1989)."""

    name = "q-learning"

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        return rules.one_step.q_learning, None


@dataclass(frozen=True, kw_only=True)
class Sarsa(TabularLearner):
    """Q(s, a) moves towards r + gamma x Q(s', a'), for the action a' really taken next."""

    name = "sarsa"
    looks_ahead = True
    defaults = Defaults(epsilon=_FALLING)

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        return rules.one_step.sarsa, None


@dataclass(frozen=True, kw_only=True)
class ExpectedSarsa(TabularLearner):
    """Q(s, a) moves towards r + gamma x the mean of Q(s', a') under the exploring policy."""

    name = "expected-sarsa"
    defaults = Defaults(epsilon=_FALLING)

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        return rules.one_step.expected_sarsa, None


@dataclass(frozen=True, kw_only=True)
class DoubleQ(TabularLearner):
    """Q-learning with two tables, so that noise is not mistaken for value (van Hasselt, 2010)."""

    name = "double-q"
    defaults = Defaults(step_size_horizon=8)

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        return rules.one_step.double_q, np.full((2, task.space.n_pairs), initial_value)


@dataclass(frozen=True, kw_only=True)
class NStepSarsa(TabularLearner):
    """SARSA that waits for `n` rewards before it bootstraps."""

    n: int = 3
    """The number of real rewards in each target."""

    name = "n-step-sarsa"
    looks_ahead = True
    defaults = Defaults(epsilon=_FALLING)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("n", require_count("n", self.n, 1, 10_000))

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        return rules.multi_step.n_step_sarsa, rules.multi_step.Recent.empty(self.n)


@dataclass(frozen=True, kw_only=True)
class _Tracing(TabularLearner):
    lam: float = 0.6
    """Lambda: the share of an error that passes one step further back."""

    looks_ahead = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("lam", require_number("lam", self.lam, 0, 1))

    def _traces(self, task: "Task") -> Any:
        return rules.multi_step.Traces.empty(task.space.n_pairs, self.lam)


@dataclass(frozen=True, kw_only=True)
class SarsaLambda(_Tracing):
    """SARSA whose error also corrects recent pairs, through replacing eligibility traces."""

    name = "sarsa-lambda"
    defaults = Defaults(epsilon=_FALLING)

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        return rules.multi_step.sarsa_lambda, self._traces(task)


@dataclass(frozen=True, kw_only=True)
class QLambda(_Tracing):
    """Watkins' Q(lambda): Q-learning with traces, which an exploring action cuts."""

    name = "q-lambda"

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        return rules.multi_step.q_lambda, self._traces(task)


@dataclass(frozen=True, kw_only=True)
class MonteCarlo(TabularLearner):
    """Q(s, a) moves towards the whole return that followed it, once the episode is over."""

    first_visit: bool = True
    """Whether only a pair's first visit in an episode counts."""

    name = "monte-carlo"
    looks_ahead = True
    # Whole returns are noisy, so it averages more of them, and must see every state early.
    defaults = Defaults(step_size_horizon=0.2, epsilon=Linear(0.9, 0))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.first_visit not in (True, False):
            raise BellmapError(f"first_visit must be true or false, not {self.first_visit!r}")
        self._keep("first_visit", bool(self.first_visit))

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        sizes = task.episode_limit, task.space.n_pairs
        episode = rules.multi_step.Recent.empty(*sizes, self.first_visit)
        return rules.multi_step.monte_carlo, episode


@dataclass(frozen=True, kw_only=True)
class _Planning(TabularLearner):
    planning_steps: int = 5
    """The updates made from the learned model after each real step."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("planning_steps", require_count("planning_steps", self.planning_steps, 0, 10**6))

    def _experience(self, task: "Task") -> Any:
        space = task.space
        return rules.model_based.LearnedModel.empty(
            space.pair_state, len(space.states), task.most_outcomes, self.planning_steps
        )


@dataclass(frozen=True, kw_only=True)
class DynaQ(_Planning):
    """Q-learning that also learns a model, and replays transitions drawn from it (Sutton, 1990)."""

    name = "dyna-q"
    defaults = Defaults(effort=0.25)

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        return rules.model_based.dyna_q, self._experience(task)


@dataclass(frozen=True, kw_only=True)
class PrioritizedSweeping(_Planning):
    """Plans with a learned model, first where values change most (Moore and Atkeson, 1993)."""

    name = "prioritized-sweeping"
    # Its backups are already averages, so each can replace the old value.
    defaults = Defaults(step_size_horizon=np.inf, fades=False, effort=0.125)

    def rule(self, task: "Task", initial_value: float) -> "tuple[Rule, Any]":
        return rules.model_based.prioritized_sweeping, self._experience(task)


TABULAR_LEARNERS: tuple[type[TabularLearner], ...] = (
    QLearning,
    Sarsa,
    ExpectedSarsa,
    DoubleQ,
    NStepSarsa,
    SarsaLambda,
    QLambda,
    MonteCarlo,
    DynaQ,
    PrioritizedSweeping,
)
