"""Policies for a model that varies by stage, and policy functions that take the stage."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.plain import pairs_at_stage


def takes_stage(function: Callable[..., Any]) -> bool:
    """Whether a policy function needs a second argument, or has a second that is called `stage`."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        # Some functions that are written in C have no signature.
        return False
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    if len(positional) < 2:
        return False
    return positional[1].default is inspect.Parameter.empty or positional[1].name == "stage"


def is_keyed_by_stage(mdp: MDP, mapping: Mapping[Any, Any]) -> bool:
    """Whether the keys are (state, stage) under a horizon, and are not simply states."""

    def is_state_and_stage(key: Any) -> bool:
        if not isinstance(key, tuple) or len(key) != 2:
            return False
        return isinstance(key[1], int | np.integer) and mdp.states.match(key[0]) is not None

    if mdp.horizon is None or not all(map(is_state_and_stage, mapping)):
        return False
    return any(mdp.states.match(key) is None for key in mapping)


def split_by_stage(mapping: Mapping[Any, Any], horizon: int) -> list[dict[Label, Any]]:
    """Return each stage's choices by state, from a mapping whose keys are (state, stage)."""
    choices: list[dict[Label, Any]] = [{} for _ in range(horizon)]
    for (state, stage), choice in mapping.items():
        if not 0 <= stage < horizon:
            raise BellmapError(
                f"the policy has state {in_prose(state)} at stage {stage}, but the stages are "
                f"0 to {horizon - 1:,}"
            )
        choices[stage][state] = choice
    return choices


def over_all_pairs(mdp: MDP, stage: int, stage_weights: Floats) -> Floats:
    """Spread probabilities for the pairs of `model_at_stage` over all of the model's pairs."""
    weights = np.zeros(mdp.space.n_pairs)
    weights[pairs_at_stage(mdp, stage)] = stage_weights
    return weights


def weights_within_stage(mdp: MDP, stage: int, weights: Floats) -> Floats:
    """Drop the states that a stage lacks, and refuse any action that it does not allow."""
    assert mdp.staging is not None
    space = mdp.space
    is_acting = mdp.staging.acting_at(space, stage)
    allowed_weights = over_all_pairs(mdp, stage, weights[pairs_at_stage(mdp, stage)])
    forbidden_pairs = np.flatnonzero((weights != allowed_weights) & is_acting[space.pair_state])
    if len(forbidden_pairs) > 0:
        pair = forbidden_pairs[0]
        action = in_prose(space.actions[space.pair_action[pair]])
        state = space.describe_states(space.pair_state[[pair]])
        raise BellmapError(
            f"the policy plays {action} in {state}, which is not allowed at stage {stage}; "
            "a policy function may take the stage as its second argument"
        )

    has_action = np.bincount(space.pair_state, allowed_weights, mdp.n_states) > 0
    states_without = np.flatnonzero(is_acting & ~has_action)
    if len(states_without) > 0:
        states = space.describe_states(states_without)
        raise BellmapError(f"at stage {stage}, the policy has no action for {states}")
    return allowed_weights
