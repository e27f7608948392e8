"""An environment that plays a given policy by itself."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.learning.streams import Stream
from bellmap.results.result import Result
from bellmap.sources.gym.environment import Env, Masks
from bellmap.sources.policies.policy import PolicyLike


class Following(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Its one action is to follow the policy."""

    def __init__(self, env: Env, policy: PolicyLike, seed: int) -> None:
        if not isinstance(env, gymnasium.Env):
            raise BellmapError(f"expected a model or an environment, not a {type(env).__name__}")
        super().__init__(env)
        self.action_space = gymnasium.spaces.Discrete(1)
        self._policy = policy.probabilities if isinstance(policy, Result) else policy
        self._masks = Masks(env)
        self._random = Stream.GIVEN_POLICY.generator(seed)
        env.action_space.seed(int(self._random.integers(2**31)))
        self._seen: tuple[Any, dict[str, Any]] = None, {}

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
        policy = self._policy
        mask = self._masks.now(info)
        if isinstance(policy, str) and policy in ("uniform", "random"):
            return self.env.action_space.sample(None if mask is None else mask.astype(np.int8))
        try:
            choice = policy(observation) if callable(policy) else policy[observation]
        except (KeyError, IndexError):
            raise BellmapError(f"the policy has no action for state {observation!r}") from None
        if isinstance(choice, Mapping):
            choice = list(choice)[self._random.choice(len(choice), p=list(choice.values()))]
        if mask is not None and not mask[choice - getattr(self.env.action_space, "start", 0)]:
            raise BellmapError(
                f"the policy plays {choice!r} in state {observation!r}, against the action mask"
            )
        return choice
