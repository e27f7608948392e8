"""The policy of anything with the `predict` method of Stable-Baselines3's models.

The agent is shown each state as the model's environment would show it: Gymnasium's own environment
if the model came from one, or else that of `to_gymnasium`.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.sources.policies.choices import Chooser
from bellmap.sources.policies.observed import BLACKJACK_SHAPE, observation_of


def predicted_choices(mdp: MDP, agent: Any) -> Chooser:
    """Return a function from a state to the action of `predict(observation, deterministic=True)`.

    If `predict` has the parameter `action_masks`, it is told which actions the state has.
    """
    parameters = inspect.signature(agent.predict).parameters
    kinds = {parameter.kind for parameter in parameters.values()}
    options: dict[str, Any] = {}
    if "deterministic" in parameters or inspect.Parameter.VAR_KEYWORD in kinds:
        options["deterministic"] = True
    observe = _observation_function(mdp, getattr(agent, "observation_space", None))
    # A Discrete space need not count from 0.
    action_space = getattr(agent, "action_space", None)
    first_number = int(getattr(action_space, "start", 0))
    action_numbers = range(first_number, first_number + mdp.n_actions)

    def choose(state: Label) -> Label:
        """Ask the agent for its action, refusing an answer that is no action's number."""
        available_actions = mdp.actions_in(state)
        is_available = np.array([action in available_actions for action in mdp.actions])
        if "action_masks" in parameters:
            options["action_masks"] = is_available
        answer = agent.predict(observe(state), **options)

        # Stable-Baselines3 answers with the action and a recurrent network's hidden state.
        number = np.asarray(answer[0] if isinstance(answer, tuple) else answer)
        if number.size != 1 or number.item() not in action_numbers:
            raise BellmapError(
                f"predict gave {answer!r} in state {state!r}, which is not one of the "
                f"{mdp.n_actions} actions of {mdp.name}"
            )
        position = int(number.item()) - first_number
        if is_available[position]:
            return mdp.actions[position]
        # This is what `to_gymnasium` plays for an action that the state lacks.
        return available_actions[0]

    return choose


def _observation_function(mdp: MDP, agent_space: Any) -> Callable[[Label], Any]:
    """Return a function from a state to its observation in `agent_space`, which may be None."""
    from gymnasium import spaces

    if isinstance(agent_space, spaces.Discrete) and agent_space.n == mdp.n_states:
        return lambda state: np.int64(agent_space.start + mdp.states.index(state))

    # Only Blackjack has states that are observed as others. It shows hands, and not positions.
    shows_hands = bool(mdp.space.observed_as)
    env_space: Any
    observe: Callable[[Label], Any]
    if shows_hands:
        env_space = spaces.Tuple(map(spaces.Discrete, BLACKJACK_SHAPE))
        observe = partial(observation_of, mdp)
    else:
        env_space = spaces.Discrete(mdp.n_states)
        observe = mdp.states.index

    if agent_space is None:
        return observe
    if shows_hands and isinstance(agent_space, spaces.Tuple | spaces.MultiDiscrete):
        return observe
    # Gymnasium's FlattenObservation makes an observation one-hot.
    if isinstance(agent_space, spaces.Box) and agent_space.shape == (spaces.flatdim(env_space),):
        dtype = agent_space.dtype
        return lambda state: np.asarray(spaces.flatten(env_space, observe(state)), dtype)
    raise BellmapError(
        f"the agent observes {agent_space}, which is not how {mdp.name} shows its "
        f"{mdp.n_states:,} states; pass a function from a state to the agent's action as the policy"
    )
