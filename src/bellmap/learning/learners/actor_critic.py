"""The learner that keeps a policy apart from its values, by `rules/actor_critic.py`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.arrays import Floats, group_max, owners
from bellmap._util.errors import require_number
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.tabular import TabularLearner

if TYPE_CHECKING:
    from bellmap.learning.rules.actor_critic import ActorAndCritic
    from bellmap.learning.rules.learner_state import LearnerState

# The rule takes this value of `actor_alpha` to mean the default actor.
_DEFAULT_ACTOR = 0.0
# So a user's value must be above that. Huge rewards need a tiny one, and the limit allows for it.
_MIN_ACTOR_ALPHA = 1e-300


@dataclass(frozen=True, kw_only=True)
class ActorCritic(TabularLearner):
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
    lacks = ("exploration", "temperature", "bonus")
    # The critic's step size falls sooner than Q-learning's. That makes its values less noisy, and
    # slower to follow the actor.
    defaults = Defaults(step_size_horizon=1, epsilon=0, exploring_share=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.actor_alpha is not None:
            actor_alpha = require_number("actor_alpha", self.actor_alpha, _MIN_ACTOR_ALPHA)
            self._set_attribute("actor_alpha", actor_alpha)

    def algorithm(self, setup: Setup) -> Algorithm:
        """Return the rule, with the actor as the way to explore and as the run's policy."""
        memory = _initial_actor_and_critic(setup)
        reported_alpha: float | str
        if self.actor_alpha is None:
            actor_alpha = _DEFAULT_ACTOR
            relative_step = rules.actor_critic.RELATIVE_STEP
            reported_alpha = f"{relative_step} x alpha / the state's RMS TD error"
        else:
            actor_alpha = self.actor_alpha
            reported_alpha = self.actor_alpha

        def actor_preferences(learner: "LearnerState") -> Floats:
            return memory.preferences

        return Algorithm(
            rules.actor_critic.update,
            memory=memory,
            settings=(actor_alpha,),
            scheme=Scheme(rules.actor_critic.choose),
            refresh_q=actor_preferences,
            reported_settings={"exploration": "the actor's softmax", "actor_alpha": reported_alpha},
        )


def _initial_actor_and_critic(setup: Setup) -> "ActorAndCritic":
    """Return a critic that starts at each state's highest Q, and an actor that is nearly greedy.

    Where a state's first Q-values are all equal, as they usually are, the actor is uniform.
    """
    memory = rules.actor_critic.ActorAndCritic.empty(setup.n_states, setup.n_pairs)
    if setup.q.any():
        memory.values[:] = group_max(setup.q, setup.offsets)
        memory.visits[:] = np.add.reduceat(setup.visits, setup.offsets[:-1])
        state_of_pair = owners(setup.offsets)
        is_below_best = setup.q < memory.values[state_of_pair]
        memory.preferences[is_below_best] = -rules.actor_critic.WIDEST_GAP
    return memory
