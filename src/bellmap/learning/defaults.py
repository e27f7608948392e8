"""Give the defaults of tabular learners, for the settings that a user leaves out.

They depend on the objective, the numbers of states and actions, and the learner's own experience.
The step sizes and the amounts of exploration were tuned, and "Default settings" in
docs/benchmarks.md reports the result. Run benchmarks/defaults.py after changing any of them.
"""

from dataclasses import dataclass, replace

from bellmap.learning.schedules import Linear, Schedule
from bellmap.model.objective import Objective

# The default budget on a model. The minimum takes Q-learning about a tenth of a second.
MODEL_STEPS_PER_PAIR = 2000
MIN_MODEL_STEPS = 4_000_000

# An on-policy learner, such as SARSA, learns the value of the policy that it explores with. So its
# exploration has to fade, for that policy to end up nearly greedy.

# For such a learner, this is the share of the steps that a default count bonus plays at random.
ON_POLICY_EXPLORING_SHARE = Linear(0.4, 0)
# That share reaches 0 after this much of the budget. The values settle during the rest.
EXPLORING_FADE_DURATION = 0.6

# However noisy a pair is, its H is at least this share of the span. With less, its value would lag
# behind while all values move together, as they do in a task that never ends.
MIN_HORIZON_PER_SPAN = 0.25
# Where episodes end, this share of their length is enough. Overestimates lengthen them, and a
# larger share would then keep the noise that causes those.
MIN_HORIZON_PER_EPISODE_STEP = 0.05

# Temperatures and bonuses are multiples of the spread of a state's Q-values, so that they do not
# depend on the scale of rewards. An off-policy learner can afford to explore far more.
_OFF_POLICY_TEMPERATURE = 1.0
_ON_POLICY_TEMPERATURE = Linear(0.3, 0.1)
_OFF_POLICY_BONUS = 100.0
_ON_POLICY_BONUS = 0.5

# Without a discount, rewards are taken to matter for as many steps as they do at gamma 0.99.
_UNDISCOUNTED_SPAN = 100.0
# `Defaults.for_undiscounted_noise` explains these three.
_NOISY_UNDISCOUNTED_SPAN = 10_000.0
_NOISY_EXPLORING_SHARE = 0.1
_NOISY_DEEP_EPSILON = 0.1
# A span is rounded to this many decimals, so that gamma 0.99 gives 100 and not 99.99999999999991.
_SPAN_DECIMALS = 6

# The limits on an episode are round figures. A longer episode lets random play reach distant
# states, and a shorter one wastes less of the budget in a part of the world that has no way out.
# A small world gets this many steps for each state, within the two bounds that follow.
_SMALL_WORLD_STEPS_PER_STATE = 100
_SMALL_WORLD_MIN_STEPS = 1000
_SMALL_WORLD_MAX_STEPS = 10_000
# Any world gets at least this many steps for each state.
_MIN_STEPS_PER_STATE = 20
# An episode lasts at least this many spans, after which any discount is below 0.0001.
_MIN_SPANS_PER_EPISODE = 10
_MAX_EPISODE_STEPS = 1_000_000


@dataclass(frozen=True)
class Defaults:
    """The defaults of one kind of learner. Those that are written here are Q-learning's.

    The default step size is (H + 1) / (H + visits), times the share of the budget that is left.
    So it stays near 1 for about H visits, while the targets are still changing, and then falls
    as 1 / visits does, which averages the noise away.

    The maximum over noisy Q-values is too high (Thrun and Schwartz, 1993), and an action whose
    outcomes differ little then passes that error on and looks best. So a noisy pair starts to
    average sooner: its H is at most `min_horizon` + `noise_tolerance` x V^2 / (mean squared TD
    error), where V is the largest size of any state's value.

    Attributes:
        step_size_horizon: H, as a multiple of the `span`. With 0, the step size is 1 / visits, and
            with infinity it does not depend on the visits.
        noise_tolerance: The factor in that limit on H. With infinity, there is no limit.
        alpha_fades: Whether the step size has the factor for the share of the budget that is left.
        epsilon: The chance of a random action in epsilon-greedy play. An on-policy learner needs a
            schedule that falls to 0, and `is_on_policy` tells it by that.
        deep_epsilon: Epsilon in those episodes of deep exploration that follow Q. It is lower,
            because the other episodes explore too.
        exploring_share: The share of the steps that deep exploration spends on seeking untried
            pairs. With 0, the learner explores epsilon-greedily by default.
        effort: The default budget, relative to Q-learning's.
        fades_discount: Whether, at gamma 1, the learner finds its policy under a discount, as
            `engine/undiscounted.py` describes.
        undiscounted_span: For H at gamma 1, the most steps that rewards are taken to matter for.
    """

    step_size_horizon: float = 4.0
    noise_tolerance: float = 0.2
    alpha_fades: bool = True
    epsilon: Schedule = 0.3
    deep_epsilon: Schedule = 0.2
    exploring_share: Schedule = 0.3
    effort: float = 1.0
    fades_discount: bool = True
    undiscounted_span: float = _UNDISCOUNTED_SPAN

    def for_undiscounted_noise(self) -> "Defaults":
        """Return the defaults for gamma 1, where the maximum is over many noisy actions.

        No discount then shrinks an overestimate. It falls only as fast as the greedy actions carry
        back the news of how episodes end, and those episodes may be very long. So H may grow with
        their length. The learner also explores less: greedy steps correct the values that are too
        high, while random ones keep drawing new noise for the maximum to choose from.
        """
        longer = replace(self, undiscounted_span=_NOISY_UNDISCOUNTED_SPAN)
        if self.is_on_policy:
            # Its epsilon soon falls to 0, so it needs more of the other kind of exploring.
            return replace(longer, exploring_share=2 * _NOISY_EXPLORING_SHARE)
        return replace(
            longer, exploring_share=_NOISY_EXPLORING_SHARE, deep_epsilon=_NOISY_DEEP_EPSILON
        )

    @property
    def is_on_policy(self) -> bool:
        """Whether the learner learns the values of its own play, so that exploring must fade."""
        return isinstance(self.epsilon, Linear)

    def amount(self, strategy: str) -> Schedule:
        """Return the default temperature, bonus or epsilon, whichever `strategy` explores by."""
        is_on_policy = self.is_on_policy
        if strategy == "softmax":
            return _ON_POLICY_TEMPERATURE if is_on_policy else _OFF_POLICY_TEMPERATURE
        if strategy == "count-bonus":
            return _ON_POLICY_BONUS if is_on_policy else _OFF_POLICY_BONUS
        if strategy == "deep":
            return self.deep_epsilon
        return self.epsilon


def span(objective: Objective, undiscounted: float = _UNDISCOUNTED_SPAN) -> float:
    """Return about how many steps rewards matter for, which is 1 / (1 - gamma) under a discount."""
    if objective.gamma == 1:
        return undiscounted
    return round(1 / (1 - objective.gamma), _SPAN_DECIMALS)


def min_horizon(objective: Objective, steps_per_ending: float) -> float:
    """Return the H of the default step size for a pair whose targets are nothing but noise."""
    for_discount = MIN_HORIZON_PER_SPAN * span(objective)
    return min(for_discount, MIN_HORIZON_PER_EPISODE_STEP * steps_per_ending)


def default_episode_limit(n_states: int, objective: Objective) -> int:
    """Return the steps after which an episode restarts, when nothing else would end it."""
    small_world_steps = _SMALL_WORLD_STEPS_PER_STATE * n_states
    small_world_steps = min(max(small_world_steps, _SMALL_WORLD_MIN_STEPS), _SMALL_WORLD_MAX_STEPS)
    steps_to_explore = max(small_world_steps, _MIN_STEPS_PER_STATE * n_states)
    steps_for_discount = round(_MIN_SPANS_PER_EPISODE * span(objective))
    return min(max(steps_to_explore, steps_for_discount), _MAX_EPISODE_STEPS)
