"""Plays a model as a Gymnasium environment."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from bellmap._util.arrays import Flags, Floats, cumulative, draw_from_ranges
from bellmap._util.errors import BellmapError
from bellmap.model.mdp import MDP, require_model
from bellmap.sources.gym import rendering
from bellmap.sources.gym.environment import Env, base_if_not_relabelled
from bellmap.sources.policies.positions import MODEL_ENV_ID


class ModelEnv(gymnasium.Env[int, int]):
    """The environment that `to_gymnasium` returns and describes.

    Attributes:
        mdp: The model that is played.
        render_mode: "ansi", "rgb_array" or None.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, mdp: MDP, render_mode: str | None = None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise BellmapError(
                f"render_mode must be ansi or rgb_array, not {render_mode!r}; for a window, wrap "
                "the latter in gymnasium.wrappers.HumanRendering"
            )
        _refuse_stages_and_time(mdp)
        self.mdp = mdp
        self.render_mode = render_mode
        self.observation_space: Any = gymnasium.spaces.Discrete(mdp.n_states)
        self.action_space: Any = gymnasium.spaces.Discrete(mdp.n_actions)
        # Gymnasium has no way to say that an episode is over before its first step.
        self._cumulative_start = cumulative(np.where(mdp.space.terminal, 0.0, mdp.start))
        self._state: int | None = None
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Start an episode, and return the first observation and `info`. `options` is ignored."""
        super().reset(seed=seed)
        self._state = self._draw(self._cumulative_start)
        self._steps = 0
        return self._state, self._info(self._state)

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Take an action, and return the observation, reward, terminated, truncated and `info`."""
        mdp = self.mdp
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if isinstance(action, str) or not 0 <= action < mdp.n_actions:
            raise BellmapError(f"action {action!r} is not a position in {mdp.actions}")
        pairs = mdp.space.pairs_of(self._state)
        if not pairs:
            # A terminal state stays as it is, and pays nothing.
            return self._state, 0.0, True, False, self._info(self._state)

        # If the state lacks the action, no flag is set, and `argmax` gives its first action.
        has_action = mdp.space.pair_action[pairs.start : pairs.stop] == action
        pair = pairs[int(has_action.argmax())]
        dynamics = mdp.dynamics
        first, stop = dynamics.offsets[pair : pair + 2]
        outcome = first + self._draw(cumulative(dynamics.probability[first:stop]))
        self._state = int(dynamics.next_state[outcome])
        self._steps += 1
        reward = dynamics.reward[outcome]
        if mdp.noise is not None:
            reward += self.np_random.normal(scale=mdp.noise[pair])
        terminated = bool(dynamics.terminated[outcome])

        horizon = mdp.horizon
        if horizon is not None and self._steps >= horizon:
            if self._steps == horizon and mdp.final_values is not None and not terminated:
                reward += mdp.gamma * mdp.final_values[self._state]
            terminated = True
        truncated = mdp.step_limit is not None and self._steps >= mdp.step_limit
        info = self._info(self._state)
        info["illegal_action"] = not has_action.any()
        return self._state, float(mdp.objective.sign * reward), terminated, truncated, info

    def render(self) -> Any:
        """Return the current state as text or as a picture, or None without a `render_mode`."""
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset() before render()")
        if not self.render_mode:
            return None
        if self.render_mode == "ansi":
            return rendering.as_text(self.mdp, self._state)
        return rendering.as_picture(self.mdp, self._state)

    def action_masks(self) -> Flags:
        """Flag the current state's actions. Maskable agents look for a method of this name."""
        state = 0 if self._state is None else self._state
        return np.asarray(self._action_mask(state), bool)

    def _draw(self, cumulative_probabilities: Floats) -> int:
        """Draw a position from a whole distribution, with the environment's own generator."""
        return int(draw_from_ranges(cumulative_probabilities, 0, -1, self.np_random.random()))

    def _action_mask(self, state: int) -> Any:
        """Return 1 for each action of a state and 0 for the others, as Gymnasium's int8."""
        pairs = self.mdp.space.pairs_of(state)
        mask = np.zeros(self.mdp.n_actions, np.int8)
        mask[self.mdp.space.pair_action[pairs.start : pairs.stop]] = 1
        return mask

    def _info(self, state: int) -> dict[str, Any]:
        return {"state": self.mdp.states[state], "action_mask": self._action_mask(state)}


def _refuse_stages_and_time(mdp: MDP) -> None:
    """Refuse a model in which an agent that sees only states and rewards would learn wrongly."""
    if mdp.staging is not None:
        raise BellmapError(
            "the model varies by stage, which an environment's observation would not show; make "
            "the stage a part of the state, or play a policy with simulate"
        )
    if mdp.timing is not None:
        raise BellmapError(
            "the model has durations or rates, but an environment's steps all count alike, so an "
            "agent would optimise something else; use solve, or play a policy with simulate"
        )


def model_played_by(env: Env) -> MDP | None:
    """Return the model whose positions an environment shows and takes, if there is one."""
    base = base_if_not_relabelled(env)
    return base.mdp if isinstance(base, ModelEnv) else None


def to_gymnasium(mdp: MDP, render_mode: str | None = None) -> ModelEnv:
    """Return a Gymnasium environment that plays a model.

    Observations and actions are positions in `mdp.states` and `mdp.actions`, and `info` holds the
    state's label under "state" and its actions under "action_mask". Gymnasium lets any action be
    sent, so one that the state lacks plays the state's first action instead, and
    `info["illegal_action"]` says so.

    Costs become negative rewards, since agents maximise. A horizon terminates an episode, with
    its final value paid, and a step limit truncates it.

    Args:
        mdp: The model.
        render_mode: "ansi" for text or "rgb_array" for a picture. `render` then draws the agent
            on the map, or names the state if the model has no map.

    Returns:
        The environment, whose attribute `mdp` is the model.

    Raises:
        BellmapError: If `mdp` is not a model, if it varies by stage or has durations or rates, or
            if `render_mode` is unknown.

    Example:
        >>> import bellmap as bm
        >>> env = bm.to_gymnasium(bm.lineworld(3, start=1))
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(1)
        >>> observation, reward, terminated
        (2, 1.0, True)
    """
    require_model(mdp, "to_gymnasium")
    env = ModelEnv(mdp, render_mode)
    env.spec = EnvSpec(MODEL_ENV_ID, entry_point=partial(ModelEnv, mdp))
    return env
