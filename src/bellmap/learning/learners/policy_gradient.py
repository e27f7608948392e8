"""The learners that keep a policy apart from its values, by `rules/actor.py`."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bellmap._util.arrays import Floats, group_max, owners
from bellmap._util.errors import require_flag, require_number
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Rule, Scheme, Setup
from bellmap.learning.defaults import Defaults, default_episode_limit
from bellmap.learning.learner import Setting
from bellmap.learning.linear import LinearLearner

if TYPE_CHECKING:
    from bellmap.learning.rules.actor import ActorAndCritic
    from bellmap.learning.rules.learner_state import LearnerState

# An actor's step size must be above 0. Huge rewards need a tiny one, and the limit allows for it.
_MIN_ACTOR_ALPHA = 1e-300


@dataclass(frozen=True, kw_only=True)
class _PolicyGradientLearner(LinearLearner):
    """What the learners with an actor share."""

    has_actor = True
    lacks: ClassVar[tuple[str, ...]] = ("exploration", "temperature", "bonus")

    @property
    @abstractmethod
    def policy_alpha(self) -> float | None:
        """The step size of the actor, as it was given."""

    @property
    def strategy(self) -> str:
        """The way to explore. It is deep only for a table, and with the default actor."""
        if self.features is None and self.policy_alpha is None:
            return super().strategy
        return "epsilon-greedy"

    def _explores_deeply(self, setup: Setup) -> bool:
        """Tell whether this run does. Continuous observations get features without asking."""
        return self.strategy == "deep" and setup.approximation is None

    def _algorithm_of(
        self,
        setup: Setup,
        rule: Rule,
        settings: tuple[Any, ...],
        scheme: Scheme,
        reported: dict[str, Setting],
    ) -> Algorithm:
        """Return the rule, with the actor as its memory and as the run's policy."""
        actor = _initial_actor_and_critic(setup, self.initial_weights)

        def actor_weights(learner: "LearnerState") -> Floats:
            return actor.actor_weights

        if not self._explores_deeply(setup):
            reported = {"exploration": "the actor's softmax", **reported}
        return Algorithm(
            rule,
            memory=actor,
            settings=settings,
            scheme=scheme,
            refresh_q=actor_weights,
            reported_settings=reported,
        )

    def _actor_step_size(self, setup: Setup, relative_step: float) -> float:
        """Return the given step size, or else `relative_step`, allowing for the features' size."""
        step_size = self.policy_alpha or relative_step
        if setup.approximation is None:
            return step_size
        return step_size * setup.approximation.step_scale(is_default=self.policy_alpha is None)

    def _describe_step_size(self, relative_step: float) -> Setting:
        """Return the actor's step size as `run.settings` gives it."""
        return self.policy_alpha or rules.actor.describe_scaled_step(relative_step)


@dataclass(frozen=True, kw_only=True)
class ActorCritic(_PolicyGradientLearner):
    """The one-step actor-critic: a softmax policy follows the TD error of learned state values.

        delta = r + gamma x V(s') - V(s)
        V(s) += alpha x delta
        h(s, b) += actor_alpha x delta x ((1 if b was played, else 0) - pi(b | s))

    The critic keeps V. The actor keeps a preference h for every action b, and plays their softmax
    pi. It is from Barto et al. (1983); see Sutton and Barto, section 13.5. As is usual in practice,
    the step leaves out their factor gamma^t.

    With a table, and without `actor_alpha`, `alpha` or `epsilon`, it is a natural actor-critic
    (Kakade, 2001). The critic then keeps Q, every preference follows its action's Q, and
    exploration is deep, as Q-learning's is. Otherwise the actor explores only by its own policy,
    and can settle in a poor one.

    The run's policy is the actor's likeliest action, so use `run.action` and not the argmax of
    `run.Q`.

    Args:
        actor_alpha: The actor's step size, which must be above 0. By default it shrinks with visits
            and with the budget that is left, and does not depend on the scale of rewards.
        alpha: The critic's step size: a number in (0, 1], a schedule, or "1/n" for sample averages.
            By default it shrinks with a state's visits, and with the budget that is left.
        epsilon: The chance of a random action in place of the actor's. By default it is 0.2 for
            the natural actor-critic, and otherwise 0.
        initial_value: The value at which V and Q start, which is 0 by default.
        features: `Tiles`, or a function from a state to a vector, in which V and h are then linear.
            On finite states, the run's policy is then the softmax itself.
        initial_weights: For a function, the actor's first weights, with a row for each feature.

    Raises:
        BellmapError: If a setting is unknown or out of range, or if `exploration`, `temperature`
            or `bonus` is given.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> bm.learn(corridor, bm.ActorCritic(), steps=5000).action((0, 0))
        'right'
    """

    actor_alpha: float | None = None

    name = "actor-critic"
    # The critic's step size falls sooner than Q-learning's, which makes its values less noisy.
    defaults = Defaults(step_size_horizon=1, noise_tolerance=math.inf, epsilon=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.actor_alpha is not None:
            actor_alpha = require_number("actor_alpha", self.actor_alpha, _MIN_ACTOR_ALPHA)
            self._set_attribute("actor_alpha", actor_alpha)

    @property
    def policy_alpha(self) -> float | None:
        return self.actor_alpha

    def algorithm(self, setup: Setup) -> Algorithm:
        module = rules.actor_critic
        if self._explores_deeply(setup):
            max_phase_steps = default_episode_limit(setup.n_states, setup.objective)
            novelty = rules.novelty.Novelty.empty(setup.n_pairs, max_phase_steps)
            scheme = Scheme(module.explore_or_choose, rules.novelty.observe, novelty)
            step = f"{module.NATURAL_STEP:g} / sqrt(n) / the spread of Q, by the natural gradient"
            reported: dict[str, Setting] = {"actor_alpha": step}
            return self._algorithm_of(setup, module.natural_actor_critic, (), scheme, reported)

        is_textbook = self.actor_alpha is not None
        return self._algorithm_of(
            setup,
            module.actor_critic,
            settings=(self._actor_step_size(setup, module.RELATIVE_STEP), is_textbook),
            scheme=Scheme(rules.actor.choose),
            reported={"actor_alpha": self._describe_step_size(module.RELATIVE_STEP)},
        )


@dataclass(frozen=True, kw_only=True)
class Reinforce(_PolicyGradientLearner):
    """REINFORCE: once an episode is over, a softmax policy follows the return of each of its steps.

        G = r1 + gamma x r2 + gamma^2 x r3 + ...
        A = G - V(s) with a baseline, and otherwise A = G
        h(s, b) += alpha x gamma^t x A x ((1 if b was played, else 0) - pi(b | s)), for every b
        V(s) += baseline_alpha x (G - V(s))

    The policy pi is the softmax of the preferences h. If an episode is cut short, V of its last
    state stands in for the rest of G. It is from Williams (1992); see Sutton and Barto, sections
    13.3 and 13.4. Use `run.action` or `run.probabilities`, and not the argmax of `run.Q`.

    With a table, and without `alpha` or `epsilon`, some episodes begin with deep exploration, and
    only the policy's own steps after it are learned from.

    Args:
        baseline: Whether to subtract V(s), which leaves the mean step as it is and lessens its
            noise.
        alpha: The policy's step size, a number in (0, 1]. By default it shrinks with visits and
            with the budget that is left, and is divided by the usual size of A, so that the scale
            of rewards does not matter. A table then leaves out gamma^t.
        baseline_alpha: The step size of V, a number in (0, 1]. By default it shrinks with a state's
            visits, and with the budget that is left.
        epsilon: The chance of a random action in place of the policy's, which is 0 by default.
        initial_value: The value at which V and Q start, which is 0 by default.
        features: `Tiles`, or a function from a state to a vector, in which V and h are then linear.
            On finite states, the run's policy is then the softmax itself, and otherwise it is the
            likeliest action.
        initial_weights: For a function, the policy's first weights, with a row for each feature.

    Raises:
        BellmapError: If a setting is unknown or out of range, or if `exploration`, `temperature`
            or `bonus` is given.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> bm.learn(corridor, bm.Reinforce(baseline=True), steps=5000).action((0, 0))
        'right'
    """

    baseline: bool = True
    baseline_alpha: float | None = None

    name = "reinforce"
    remembers_episode = True
    value_alpha_name = "baseline_alpha"
    # Returns are noisy, and must be the policy's own.
    defaults = Defaults(
        step_size_horizon=0.5, noise_tolerance=math.inf, epsilon=0, deep_epsilon=0, effort=2
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("baseline", require_flag("baseline", self.baseline))
        for name in ("alpha", "baseline_alpha"):
            step_size = getattr(self, name)
            if step_size is not None:
                checked = require_number(name, step_size, _MIN_ACTOR_ALPHA, self.max_alpha)
                self._set_attribute(name, checked)

    @property
    def policy_alpha(self) -> float | None:
        assert self.alpha is None or isinstance(self.alpha, float)
        return self.alpha

    def algorithm(self, setup: Setup) -> Algorithm:
        module = rules.reinforce
        rule = module.scaled_reinforce if self.alpha is None else module.reinforce
        scheme = Scheme(rules.actor.choose)
        reported = {"alpha": self._describe_step_size(module.RELATIVE_STEP)}
        if self._explores_deeply(setup):
            reported["exploration"] = (
                "deep at the start of some episodes, until the policy takes over, with the chance "
                f"{module.TAKEOVER_CHANCE:g} at each step"
            )
            rule = module.reinforce_after_exploring
            # A phase must not end within an episode, whose later steps must all be the policy's.
            novelty = rules.novelty.Novelty.empty(setup.n_pairs, setup.episode_limit)
            scheme = Scheme(module.explore_then_choose, rules.novelty.observe, novelty)

        episode = module.RememberedEpisode.empty(setup.episode_limit)
        return self._algorithm_of(
            setup,
            rule,
            settings=(episode, self._actor_step_size(setup, module.RELATIVE_STEP), self.baseline),
            scheme=scheme,
            reported=reported,
        )


def _initial_actor_and_critic(setup: Setup, initial_weights: Any) -> "ActorAndCritic":
    """Return the actor and the critic that agree with the first Q-values.

    In a table, the critic starts at each state's highest Q, and the actor is nearly greedy. Where a
    state's first Q-values are all equal, as they usually are, the actor is uniform.
    """
    approximation = setup.approximation
    if approximation is not None:
        q_weights = approximation.by_feature(approximation.weights)
        memory = rules.actor.ActorAndCritic.empty(setup.n_states, setup.n_pairs, q_weights.shape)
        if q_weights.any():
            memory.critic_weights[:] = q_weights.mean(axis=1)
        if initial_weights is not None:
            memory.actor_weights[:] = approximation.given_weights(initial_weights)
        return memory

    memory = rules.actor.ActorAndCritic.empty(setup.n_states, setup.n_pairs)
    if setup.q.any():
        memory.critic_weights[:] = group_max(setup.q, setup.offsets)
        memory.visits[:] = np.add.reduceat(setup.visits, setup.offsets[:-1])
        memory.critic_visits[:] = memory.visits
        state_of_pair = owners(setup.offsets)
        is_below_best = setup.q < memory.critic_weights[state_of_pair]
        memory.preferences[is_below_best] = -rules.actor.WIDEST_GAP
    return memory
