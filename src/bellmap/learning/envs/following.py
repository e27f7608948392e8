"""An environment that plays a given policy by itself."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from bellmap._util.arrays import Flags, cumulative, drawn
from bellmap._util.errors import BellmapError
from bellmap.learning.envs.observations import as_sent, finite_labels
from bellmap.learning.streams import Stream
from bellmap.model.labels import Label, Labels
from bellmap.model.observed import as_label
from bellmap.results.result import Result
from bellmap.sources.gym.adapter import model_behind
from bellmap.sources.gym.environment import Env
from bellmap.sources.gym.masks import Masks
from bellmap.sources.policies.policy import PolicyLike, is_uniform, policy_of
from bellmap.sources.policies.positions import is_by_position


def _as_shown(env: Env, policy: PolicyLike) -> PolicyLike:
    """Turn a result that is in a model's labels into the positions of that model's environment."""
    model = model_behind(env)
    if model is None or not isinstance(policy, Result) or is_by_position(policy.table):
        return policy
    space = model.space
    weights = policy_of(model, policy).weights

    def chances(state: int) -> dict[int, float]:
        played = [pair for pair in space.pairs_of(state) if weights[pair] > 0]
        return {int(space.pair_action[pair]): float(weights[pair]) for pair in played}

    return chances


class Following(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Its one action is to follow the policy, or the `behavior` if there is one."""

    def __init__(
        self, env: Env, policy: PolicyLike, seed: int, behavior: PolicyLike = None
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise BellmapError(f"expected a model or an environment, not a {type(env).__name__}")
        super().__init__(env)
        self.action_space = gymnasium.spaces.Discrete(1)
        self._policy = _as_shown(env, policy)
        self._behavior = _as_shown(env, behavior)
        self._masks = Masks(env)
        self._random = Stream.GIVEN_POLICY.generator(seed)
        env.action_space.seed(int(self._random.integers(2**31)))
        self._seen: tuple[Any, dict[str, Any]] = None, {}
        self.ratio = np.ones(1)
        """How much likelier the policy was than the behaviour to play the latest action."""

    @cached_property
    def _actions(self) -> Labels:
        return finite_labels(self.env.action_space, "actions")

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self._seen = self.env.reset(**options)
        return self._seen[0], {}

    # The masks are about the environment's own actions, not about this one.
    action_masks = None

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        result = self.env.step(self._chosen(*self._seen))
        self._seen = result[0], result[4]
        return *result[:4], {}

    def _chosen(self, observation: Any, info: dict[str, Any]) -> Any:
        mask, space = self._masks.now(observation, info), self.env.action_space
        if self._behavior is None and is_uniform(self._policy):
            if mask is None:
                return space.sample()
            legal = np.flatnonzero(mask)
            return as_sent(space, self._actions[int(legal[self._random.integers(len(legal))])])
        played = target = self._chances(self._policy, observation, mask)
        if self._behavior is not None:
            played = self._chances(self._behavior, observation, mask)
        for action in (each for each in target if target[each] and not played.get(each)):
            raise BellmapError(
                f"the behavior never plays {action!r} in state {observation!r}, so it cannot "
                "show what the policy earns there"
            )
        choice = next(iter(played))
        if len(played) > 1:
            sums = cumulative(np.array(list(played.values()), np.float64))
            choice = list(played)[drawn(sums, 0, -1, self._random.random())]
        if mask is not None and not mask[self._actions.locate(choice, "action")]:
            raise BellmapError(
                f"the policy plays {choice!r} in state {observation!r}, against the action mask"
            )
        self.ratio[0] = target.get(choice, 0) / played[choice]
        return as_sent(space, choice)

    def _chances(self, policy: Any, observation: Any, mask: Flags | None) -> Mapping[Label, float]:
        if is_uniform(policy):
            legal = list(self._actions) if mask is None else self._actions.at(np.flatnonzero(mask))
            return dict.fromkeys(legal, 1 / len(legal))
        if isinstance(policy, Result):
            return policy.probabilities(policy.states.state_of(observation))
        try:
            choice = policy(observation) if callable(policy) else policy[as_label(observation)]
        except (KeyError, IndexError):
            raise BellmapError(f"the policy has no action for state {observation!r}") from None
        return choice if isinstance(choice, Mapping) else {as_label(choice): 1.0}
