"""Wrap an environment so that it plays a fixed policy by itself.

The wrapper has a single action, which means "do as the policy says". A learner that is run on it
has nothing to choose, so the Q-values that it learns are the policy's state values. This is how
`estimate` works on a live environment.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from bellmap._util.arrays import Flags, cumulative, draw_from_ranges
from bellmap._util.errors import BellmapError
from bellmap.learning.envs.observations import finite_labels, to_env_action
from bellmap.learning.streams import Stream
from bellmap.model.labels import Label, Labels
from bellmap.model.observed import as_label
from bellmap.results.result import Result
from bellmap.sources.gym.adapter import model_played_by
from bellmap.sources.gym.environment import Env
from bellmap.sources.gym.masks import ActionMaskReader
from bellmap.sources.policies.policy import PolicyLike, is_uniform, policy_of
from bellmap.sources.policies.positions import is_by_position

# Seeds for the action space are drawn below this, so that they fit a signed 32-bit integer.
_SEED_LIMIT = 2**31


class PolicyFollower(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An environment whose one action is to follow `policy`, or `behavior` if there is one.

    Attributes:
        ratio: An array of one number, the importance sampling ratio pi(a | s) / b(a | s) of the
            latest action (Sutton and Barto, section 5.5). It is changed in place, so that a
            compiled learner can read it.
    """

    # This hides the environment's masks, which are about its own actions and not about this one.
    action_masks = None

    def __init__(
        self, env: Env, policy: PolicyLike, seed: int, behavior: PolicyLike = None
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise BellmapError(f"expected a model or an environment, not a {type(env).__name__}")
        super().__init__(env)
        self.action_space = gymnasium.spaces.Discrete(1)
        self._policy = _policy_in_env_terms(env, policy)
        self._behavior = _policy_in_env_terms(env, behavior)
        self._masks = ActionMaskReader(env)
        self._random = Stream.GIVEN_POLICY.generator(seed)
        env.action_space.seed(int(self._random.integers(_SEED_LIMIT)))
        self._observation: Any = None
        self._info: dict[str, Any] = {}
        self.ratio = np.ones(1)

    @cached_property
    def _actions(self) -> Labels:
        """The environment's actions. They are listed only if needed, as they may be continuous."""
        return finite_labels(self.env.action_space, "actions")

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        """Start an episode. The info is withheld, because it may hold an action mask."""
        self._observation, self._info = self.env.reset(**options)
        return self._observation, {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Play the policy's action, whatever `action` is. The info is withheld here too."""
        real_action = self._choose_action(self._observation, self._info)
        self._observation, reward, terminated, truncated, self._info = self.env.step(real_action)
        return self._observation, reward, terminated, truncated, {}

    def _choose_action(self, observation: Any, info: dict[str, Any]) -> Any:
        """Draw an action, set `ratio` for it, and return it in the form that `step` expects."""
        mask = self._masks.allowed_actions(observation, info)
        space = self.env.action_space
        if self._behavior is None and is_uniform(self._policy):
            if mask is None:
                return space.sample()
            legal = np.flatnonzero(mask)
            position = int(legal[self._random.integers(len(legal))])
            return to_env_action(space, self._actions[position])

        target = self._probabilities(self._policy, observation, mask)
        behavior = target
        if self._behavior is not None:
            behavior = self._probabilities(self._behavior, observation, mask)
            _require_coverage(target, behavior, observation)

        if len(behavior) > 1:
            sums = cumulative(np.array(list(behavior.values()), np.float64))
            action = list(behavior)[draw_from_ranges(sums, 0, -1, self._random.random())]
        else:
            action = next(iter(behavior))
        if mask is not None and not mask[self._actions.locate(action, "action")]:
            raise BellmapError(
                f"the policy plays {action!r} in state {observation!r}, against the action mask"
            )
        self.ratio[0] = target.get(action, 0) / behavior[action]
        return to_env_action(space, action)

    def _probabilities(
        self, policy: Any, observation: Any, mask: Flags | None
    ) -> Mapping[Label, float]:
        """Return a policy's probability for each action, whichever form the policy has."""
        if is_uniform(policy):
            actions = self._actions
            legal = list(actions) if mask is None else actions.at(np.flatnonzero(mask))
            return dict.fromkeys(legal, 1 / len(legal))
        if isinstance(policy, Result):
            return policy.probabilities(policy.states.state_of(observation))

        try:
            if callable(policy):
                choice = policy(observation)
            else:
                state = as_label(observation)
                choice = policy[state]
        except (KeyError, IndexError):
            raise BellmapError(f"the policy has no action for state {observation!r}") from None
        if isinstance(choice, Mapping):
            return choice
        return {as_label(choice): 1.0}


def _require_coverage(
    target: Mapping[Label, float], behavior: Mapping[Label, float], observation: Any
) -> None:
    """Refuse a behaviour that never plays an action which the target policy may play."""
    for action, probability in target.items():
        if probability and not behavior.get(action):
            raise BellmapError(
                f"the behavior never plays {action!r} in state {observation!r}, so it cannot "
                "show what the policy earns there"
            )


def _policy_in_env_terms(env: Env, policy: PolicyLike) -> PolicyLike:
    """Return a policy that takes the environment's observations, and gives its actions.

    An environment that was made from a model numbers the states and the actions, whereas a result
    for that model uses their labels. Such a result is translated. Any other policy is unchanged.
    """
    model = model_played_by(env)
    if model is None or not isinstance(policy, Result) or is_by_position(policy.table):
        return policy
    space = model.space
    weights = policy_of(model, policy).weights

    def probabilities(state: int) -> dict[int, float]:
        played_pairs = [pair for pair in space.pairs_of(state) if weights[pair] > 0]
        return {int(space.pair_action[pair]): float(weights[pair]) for pair in played_pairs}

    return probabilities
