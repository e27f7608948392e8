"""The policy of anything with the `predict` method of Stable-Baselines3's models."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.sources.policies.observed import observation_of


def predicted_choices(mdp: MDP, agent: Any) -> Callable[[Label], Label]:
    """Return the action of `predict(observation, deterministic=True)` in each state.

    The agent sees what the model's environment shows: Gymnasium's own, or `to_gymnasium`'s.
    """
    takes = inspect.signature(agent.predict).parameters
    anything = any(each.kind is each.VAR_KEYWORD for each in takes.values())
    options = {"deterministic": True} if anything or "deterministic" in takes else {}
    observe = _observer(mdp, getattr(agent, "observation_space", None))
    first = int(getattr(getattr(agent, "action_space", None), "start", 0))

    def choice(state: Label) -> Label:
        offered = mdp.actions_in(state)
        mask = np.array([action in offered for action in mdp.actions])
        masks = {"action_masks": mask} if "action_masks" in takes else {}
        answer = agent.predict(observe(state), **options, **masks)
        chosen = np.asarray(answer[0] if isinstance(answer, tuple) else answer)
        if chosen.size != 1 or chosen.item() not in range(first, first + mdp.n_actions):
            raise BellmapError(
                f"predict gave {answer!r} in state {state!r}, which is not one of the "
                f"{mdp.n_actions} actions of {mdp.name}"
            )
        # This is what `to_gymnasium` plays for an action that the state lacks.
        position = int(chosen.item()) - first
        return mdp.actions[position] if mask[position] else offered[0]

    return choice


def _observer(mdp: MDP, space: Any) -> Callable[[Label], Any]:
    from gymnasium import spaces

    is_own = bool(mdp.space.observed_as)
    own: Any = spaces.Tuple(map(spaces.Discrete, (32, 11, 2))) if is_own else None

    def shown(state: Label) -> Any:
        return observation_of(mdp, state) if is_own else mdp.states.index(state)

    if isinstance(space, spaces.Discrete) and space.n == mdp.n_states:
        return lambda state: np.int64(space.start + mdp.states.index(state))
    if space is None or (is_own and isinstance(space, spaces.Tuple | spaces.MultiDiscrete)):
        return shown
    # Gymnasium's FlattenObservation makes a state one-hot.
    flattened = own or spaces.Discrete(mdp.n_states)
    if isinstance(space, spaces.Box) and space.shape == (spaces.flatdim(flattened),):
        return lambda state: np.asarray(spaces.flatten(flattened, shown(state)), space.dtype)
    raise BellmapError(
        f"the agent observes {space}, which is not how {mdp.name} shows its {mdp.n_states:,} "
        "states; pass a function from a state to the agent's action as the policy"
    )
