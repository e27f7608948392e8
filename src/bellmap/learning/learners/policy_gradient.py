"""The learners that keep a policy apart from its values, by `rules/actor.py`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.arrays import Floats, group_max, owners
from bellmap._util.errors import require_flag, require_number
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Rule, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.learner import Setting
from bellmap.learning.linear import LinearLearner
from bellmap.learning.schedules import Schedule

if TYPE_CHECKING:
    from bellmap.learning.rules.actor import ActorAndCritic
    from bellmap.learning.rules.learner_state import LearnerState

# The rule takes this value of `actor_alpha` to mean the default actor.
_DEFAULT_ACTOR = 0.0
# So a user's value must be above that. Huge rewards need a tiny one, and the limit allows for it.
_MIN_ACTOR_ALPHA = 1e-300


@dataclass(frozen=True, kw_only=True)
class _PolicyGradientLearner(LinearLearner):
    """What the learners with an actor share."""

    has_actor = True
    lacks = ("exploration", "temperature", "bonus")
    # The critic's step size falls sooner than Q-learning's. That makes its values less noisy, and
    # slower to follow the actor.
    defaults = Defaults(step_size_horizon=1, epsilon=0, exploring_share=0)

    def _algorithm_of(
        self,
        rule: Rule,
        setup: Setup,
        actor_alpha: float | None,
        reported: dict[str, Setting],
        memory: Any = None,
        settings: tuple[Any, ...] = (),
    ) -> Algorithm:
        """Return the rule, with the actor as the way to explore and as the run's policy."""
        actor = _initial_actor_and_critic(setup, self.initial_weights)
        if actor_alpha is None:
            actor_alpha = _DEFAULT_ACTOR
        elif setup.approximation is not None:
            actor_alpha *= setup.approximation.step_scale(is_default=False)

        def actor_weights(learner: "LearnerState") -> Floats:
            return actor.actor_weights

        return Algorithm(
            rule,
            memory=memory,
            settings=(actor_alpha, *settings),
            scheme=Scheme(rules.actor.choose, memory=actor),
            refresh_q=actor_weights,
            reported_settings={"exploration": "the actor's softmax", **reported},
        )


@dataclass(frozen=True, kw_only=True)
class ActorCritic(_PolicyGradientLearner):
    """The one-step actor-critic: a softmax policy follows the TD error of learned state values.

        delta = r + gamma x V(s') - V(s)
        V(s) += alpha x delta
        h(s, b) += actor_alpha x delta x ((1 if b was played, else 0) - pi(b | s)), for every b

    The critic keeps V. The actor keeps the preferences h, and plays their softmax pi. It is from
    Barto et al. (1983); see Sutton and Barto, section 13.5.

    The run's policy is the actor's likeliest action, so use `run.action` and not the argmax of
    `run.Q`. By default the actor explores only by its own policy, and can settle in a poor one.

    Args:
        actor_alpha: The actor's step size, which must be above 0. By default it is 0.1 x alpha,
            divided by the root mean square of the state's recent TD errors, so that the scale of
            rewards does not matter.
        alpha: The critic's step size: a number in (0, 1], a schedule, or "1/n" for sample averages.
            By default it shrinks with a state's visits, and with the budget that is left.
        epsilon: The chance of a random action in place of the actor's, which is 0 by default.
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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.actor_alpha is not None:
            actor_alpha = require_number("actor_alpha", self.actor_alpha, _MIN_ACTOR_ALPHA)
            self._set_attribute("actor_alpha", actor_alpha)

    def algorithm(self, setup: Setup) -> Algorithm:
        reported: dict[str, Setting] = {"actor_alpha": _describe(self.actor_alpha)}
        rule = rules.actor_critic.actor_critic
        return self._algorithm_of(rule, setup, self.actor_alpha, reported)


@dataclass(frozen=True, kw_only=True)
class Reinforce(_PolicyGradientLearner):
    """REINFORCE: once an episode is over, a softmax policy follows the return of each of its steps.

        G = r1 + gamma x r2 + gamma^2 x r3 + ...
        A = G - V(s) with a baseline, and otherwise A = G
        h(s, b) += alpha x A x ((1 if b was played, else 0) - pi(b | s)), for every b
        V(s) += baseline_alpha x (G - V(s))

    The policy pi is the softmax of the preferences h. If an episode is cut short, V of its last
    state stands in for the rest of G. It is from Williams (1992); see Sutton and Barto, sections
    13.3 and 13.4. Use `run.action` or `run.probabilities`, and not the argmax of `run.Q`.

    Args:
        baseline: Whether to subtract V(s), which leaves the mean step as it is and lessens its
            noise.
        alpha: The policy's step size, a number in (0, 1]. By default it follows the size of A, so
            that the scale of rewards does not matter.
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

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("baseline", require_flag("baseline", self.baseline))
        for name in ("alpha", "baseline_alpha"):
            step_size = getattr(self, name)
            if step_size is not None:
                self._set_attribute(name, require_number(name, step_size, _MIN_ACTOR_ALPHA, 1))

    @property
    def value_alpha(self) -> Schedule | None:
        return self.baseline_alpha

    def algorithm(self, setup: Setup) -> Algorithm:
        assert self.alpha is None or isinstance(self.alpha, float)
        return self._algorithm_of(
            rules.reinforce.reinforce,
            setup,
            actor_alpha=self.alpha,
            reported={"alpha": _describe(self.alpha)},
            memory=rules.reinforce.RememberedEpisode.empty(setup.episode_limit),
            settings=(self.baseline,),
        )


def _describe(actor_alpha: float | None) -> Setting:
    """Return an actor's step size as `run.settings` gives it."""
    if actor_alpha is not None:
        return actor_alpha
    return f"{rules.actor.RELATIVE_STEP} x the values' step size / the RMS advantage"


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
        state_of_pair = owners(setup.offsets)
        is_below_best = setup.q < memory.critic_weights[state_of_pair]
        memory.preferences[is_below_best] = -rules.actor.WIDEST_GAP
    return memory
