"""The settings of one run: those that the user gave, and defaults for those left at None.

docs/learners.md describes the defaults, and `learning/defaults.py` holds most of their numbers.
"""

import math
from dataclasses import dataclass

from bellmap._util.errors import BellmapError
from bellmap.learning import feature_defaults
from bellmap.learning.defaults import ON_POLICY_EXPLORING_SHARE, Defaults, span
from bellmap.learning.engine.start import StartingPoint
from bellmap.learning.engine.task import Task
from bellmap.learning.learner import Job
from bellmap.learning.schedules import Linear, Schedule
from bellmap.learning.settings import TabularSettings

# Values that are given without their visits count for so many visits that the default step size
# starts here. From 1, the first update would overwrite them; far lower, wrong ones would linger.
FIRST_STEP_SIZE_FROM_TABLE = 0.1
# Under a fading discount the values keep moving while they are learned, so the budget is larger.
_FADING_DISCOUNT_EFFORT = 2
# The maximum over fewer actions has little bias, and lower step sizes would only slow a short run.
_MIN_ACTIONS_TO_LIMIT_NOISE = 8


@dataclass(frozen=True)
class RunSettings:
    """A learner's settings together with its defaults, for one task."""

    learner: TabularSettings
    task: Task
    job: Job
    start: StartingPoint

    def __post_init__(self) -> None:
        if self.task.counts_visits:
            return
        if self.strategy in ("deep", "count-bonus"):
            raise BellmapError(
                f"{self.strategy} exploration counts the visits of states, which continuous "
                "observations do not have; explore by epsilon or a temperature, or give bins"
            )
        if isinstance(self.learner.value_alpha, str):
            raise BellmapError(
                "sample averages count the visits of states, which continuous observations do not "
                "have; give a number or a schedule as alpha, or give bins"
            )

    @property
    def fades_discount(self) -> bool:
        """Whether the policy is found under a discount although gamma is 1: see `undiscounted`."""
        if self.task.approximation is not None:
            return False
        is_total = self.task.objective.kind == "total" and self.job.n_stages is None
        has_choice = len(self.task.actions) > 1
        has_default_alpha = self.learner.alpha is None
        return (
            is_total and has_choice and has_default_alpha and self.learner.defaults.fades_discount
        )

    @property
    def defaults(self) -> Defaults:
        """The learner's defaults for this task."""
        if self.fades_discount and self.limits_noise:
            return self.learner.defaults.for_undiscounted_noise()
        return self.learner.defaults

    @property
    def adapts_to_experience(self) -> bool:
        """Whether Python changes any setting at the checkpoints, by what the run has seen."""
        shortest_episodes = self.step_size_horizon(steps_between_endings=1)
        follows_episodes = shortest_episodes != self.step_size_horizon()
        return self.fades_discount or self.limits_noise or follows_episodes

    @property
    def budget(self) -> int:
        """The length of the run: in episodes if the job gives episodes, and otherwise in steps."""
        if self.job.episodes:
            return self.job.episodes
        if self.job.steps:
            return self.job.steps
        effort = self.learner.defaults.effort
        if self.fades_discount:
            effort *= _FADING_DISCOUNT_EFFORT
        return round(self.task.default_steps * effort)

    @property
    def alpha(self) -> Schedule:
        """The schedule of alpha in the step size alpha x (H + 1) / (H + prior visits + visits)."""
        alpha = self.learner.value_alpha
        if isinstance(alpha, str):  # Sample averages.
            return 1.0
        if alpha is not None:
            return alpha
        approximation = self.task.approximation
        gamma = self.task.objective.gamma
        if approximation is not None:
            factor = self.learner.step_size_factor(gamma, approximation.features.is_binary)
            return Linear(factor * approximation.defaults.first_step_size, 0)
        factor = self.learner.step_size_factor(gamma, has_binary_features=True)
        return Linear(factor, 0) if self.learner.defaults.alpha_fades else factor

    @property
    def has_cubic_alpha(self) -> bool:
        """Whether alpha falls as the cube of the budget that is left, as it does with features.

        The step size then cannot shrink with each pair's visits, and must average the noise away by
        itself. Continuous observations have too small a budget for that.
        """
        has_features = self.task.approximation is not None
        return has_features and self.task.counts_visits and self.learner.value_alpha is None

    @property
    def step_scale(self) -> float:
        """The factor for `alpha` that allows for the size of the features."""
        if self.task.approximation is None:
            return 1.0
        return self.task.approximation.step_scale(is_default=self.learner.value_alpha is None)

    def step_size_horizon(self, steps_between_endings: float = math.inf) -> float:
        """Return H in that step size. The default shrinks if episodes prove to be short."""
        if self.task.approximation is not None:
            return math.inf
        alpha = self.learner.value_alpha
        if alpha is None:
            defaults = self.defaults
            steps_that_matter = min(
                span(self.task.objective, defaults.undiscounted_span),
                steps_between_endings,
                self.job.n_stages or math.inf,
            )
            return defaults.step_size_horizon * steps_that_matter
        if isinstance(alpha, str):  # Sample averages.
            return 0.0
        return math.inf

    @property
    def limits_noise(self) -> bool:
        """Whether a pair with noisy targets has a lower H."""
        # At gamma 0, no target holds a maximum.
        if len(self.task.actions) < _MIN_ACTIONS_TO_LIMIT_NOISE or self.task.objective.gamma == 0:
            return False
        if self.task.approximation is not None or self.learner.value_alpha is not None:
            return False
        defaults = self.learner.defaults
        return defaults.step_size_horizon < math.inf and defaults.noise_tolerance < math.inf

    def prior_visits(self, horizon: float) -> float:
        """Return the prior visits in that step size, when H is `horizon`."""
        if self.start.lacks_visits and self.learner.value_alpha is None and horizon < math.inf:
            return (horizon + 1) * (1 / FIRST_STEP_SIZE_FROM_TABLE - 1)
        return 0.0

    @property
    def strategy(self) -> str:
        """The name of the way to explore. It is not deep by default if visits are not counted."""
        is_default = self.learner.exploration is None
        if is_default and self.learner.strategy == "deep" and not self.task.counts_visits:
            return "epsilon-greedy"
        return self.learner.strategy

    @property
    def has_continuous_epsilon(self) -> bool:
        """Whether epsilon is the default for continuous observations, which fades early."""
        needs_epsilon = self.strategy == "epsilon-greedy" and self.learner.defaults.epsilon != 0
        return needs_epsilon and self.has_default_exploration and not self.task.counts_visits

    @property
    def has_default_exploration(self) -> bool:
        """Whether the epsilon, temperature or bonus that applies was left at None."""
        return getattr(self.learner, self.learner.amount_name) is None

    @property
    def exploration(self) -> Schedule:
        """The schedule of epsilon, the temperature or the bonus, whichever applies."""
        if self.has_continuous_epsilon:
            return feature_defaults.EPSILON
        if self.has_default_exploration:
            return self.defaults.amount(self.strategy)
        schedule: Schedule = getattr(self.learner, self.learner.amount_name)
        return schedule

    @property
    def exploring_share(self) -> Schedule:
        """The schedule of the share of the steps that is set aside to explore."""
        learner = self.learner
        if self.strategy == "deep":
            # A learner whose default share is 0 gets one that falls to 0.
            return self.defaults.exploring_share or ON_POLICY_EXPLORING_SHARE
        # An on-policy learner's default bonus is small, and alone would find little.
        is_on_policy = learner.defaults.is_on_policy
        if self.strategy == "count-bonus" and learner.bonus is None and is_on_policy:
            return ON_POLICY_EXPLORING_SHARE
        return 0.0
