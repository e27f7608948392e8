"""A model as a Gymnasium environment."""

import math
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from bellmap._util.arrays import Flags, cumulative, drawn
from bellmap._util.errors import BellmapError
from bellmap.model.mdp import MDP, require_model
from bellmap.sources.gym import rendering
from bellmap.sources.gym.environment import Env, stock_base
from bellmap.sources.policies.positions import MODEL_ENV_ID


class ModelEnv(gymnasium.Env[int, int]):
    """Observations and actions are positions in `mdp.states` and `mdp.actions`.

    `info` holds the state's label and `action_mask`. Gymnasium lets any action be sent, so one
    that the state lacks plays the state's first action instead, and `info["illegal_action"]`
    says so. Costs become negative rewards, since agents maximise. A horizon terminates an episode,
    with its final value paid; a step limit truncates it.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, mdp: MDP, render_mode: str | None = None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise BellmapError(
                f"render_mode must be ansi or rgb_array, not {render_mode!r}; for a window, wrap "
                "the latter in gymnasium.wrappers.HumanRendering"
            )
        self.mdp, self.render_mode = mdp, render_mode
        self.observation_space: Any = gymnasium.spaces.Discrete(mdp.n_states)
        self.action_space: Any = gymnasium.spaces.Discrete(mdp.n_actions)
        self._start = cumulative(mdp.start * ~mdp.space.terminal)
        self._state: int | None = None
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, self._steps = self._drawn(self._start), 0
        return self._state, self._info(self._state)

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if isinstance(action, str) or not 0 <= action < self.mdp.n_actions:
            raise BellmapError(f"action {action!r} is not a position in {self.mdp.actions}")
        mdp, pairs = self.mdp, self.mdp.space.pairs_of(self._state)
        if not pairs:
            return self._state, 0.0, True, False, self._info(self._state)
        offered = mdp.space.pair_action[pairs.start : pairs.stop] == action
        pair = pairs[int(offered.argmax())]
        first, stop = mdp.dynamics.offsets[pair : pair + 2]
        outcome = first + self._drawn(cumulative(mdp.dynamics.probability[first:stop]))
        self._state, self._steps = int(mdp.dynamics.next_state[outcome]), self._steps + 1
        reward, terminated = mdp.dynamics.reward[outcome], bool(mdp.dynamics.terminated[outcome])
        if self._steps == mdp.horizon and mdp.final_values is not None and not terminated:
            reward += mdp.gamma * mdp.final_values[self._state]
        terminated = terminated or self._steps >= (mdp.horizon or math.inf)
        truncated = self._steps >= (mdp.step_limit or math.inf)
        info = self._info(self._state) | {"illegal_action": not offered.any()}
        return self._state, float(mdp.objective.sign * reward), terminated, truncated, info

    def render(self) -> Any:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset() before render()")
        draw = rendering.as_text if self.render_mode == "ansi" else rendering.as_picture
        return draw(self.mdp, self._state) if self.render_mode else None

    def action_masks(self) -> Flags:
        """Which actions the current state has, under the name that maskable agents look for."""
        return np.asarray(self._mask(self._state or 0), bool)

    def _drawn(self, sums: Any) -> int:
        return int(drawn(sums, 0, -1, self.np_random.random()))

    def _mask(self, state: int) -> Any:
        pairs = self.mdp.space.pairs_of(state)
        mask = np.zeros(self.mdp.n_actions, np.int8)
        mask[self.mdp.space.pair_action[pairs.start : pairs.stop]] = 1
        return mask

    def _info(self, state: int) -> dict[str, Any]:
        return {"state": self.mdp.states[state], "action_mask": self._mask(state)}


def model_behind(env: Env) -> MDP | None:
    """Return the model whose positions an environment shows and takes, if there is one."""
    base = stock_base(env)
    return base.mdp if isinstance(base, ModelEnv) else None


def to_gymnasium(mdp: MDP, render_mode: str | None = None) -> ModelEnv:
    """Return an environment that plays the model; `ModelEnv` describes it.

    With `render_mode` "ansi" or "rgb_array", it draws the agent on the map, or names the state.
    """
    require_model(mdp, "to_gymnasium")
    env = ModelEnv(mdp, render_mode)
    env.spec = EnvSpec(MODEL_ENV_ID, entry_point=partial(ModelEnv, mdp))
    return env
