"""Checking that runs on a source can be graded on the model that was given."""

from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.errors import BellmapError, NoModelError
from bellmap._util.spelling import in_prose
from bellmap.learning.request import aimed, check_environment
from bellmap.model.mdp import MDP, require_model
from bellmap.sources.policies.positions import numbered_as

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env


def grading_model(
    source: "MDP | Env", model: MDP | None, minimize: bool | None
) -> tuple[MDP | None, bool | None]:
    """Return the model to grade on, if there is one, and `minimize` as the runs should take it."""
    if model is None:
        own_model = aimed(source, minimize=minimize) if isinstance(source, MDP) else None
        return own_model, minimize
    require_model(model, "model=")
    if model is not source:
        _refuse_horizon(model)
    if not isinstance(source, MDP):
        check_environment(source)
        return _matched_to_environment(source, model, minimize)
    _check_labels(source, model)
    return aimed(model, minimize=minimize), minimize


def _refuse_horizon(model: MDP) -> None:
    if model.horizon is not None:
        raise BellmapError(
            f"learners' policies have no stages, so they cannot be graded over the horizon of "
            f"{model.name}; give model.replace(horizon=None, gamma=0.95), say"
        )


def _check_labels(source: MDP, model: MDP) -> None:
    """Refuse a source in which a learner could find a policy that `model` cannot play."""
    if source.space is model.space:
        return
    cannot = f"runs on {source.name} cannot be graded on the model {model.name}"
    pairs = source.space.pairs_in(model.space)
    is_covered = model.space.terminal.copy()
    is_covered[model.space.pair_state[pairs[pairs >= 0]]] = True
    if not is_covered.all():
        state = in_prose(model.states[int(is_covered.argmin())])
        raise BellmapError(
            f"{cannot}: the source has none of the model's actions in state {state}; "
            "give their states and actions the same labels"
        )
    for pair in np.flatnonzero(pairs < 0).tolist():
        label = source.states[int(source.space.pair_state[pair])]
        position = model.states.match(label)
        if position is not None and not model.space.terminal[position]:
            action = source.space.action_name(int(source.space.pair_action[pair]))
            raise BellmapError(
                f"{cannot}: the model has no action {action} in state {in_prose(label)}; "
                "give their states and actions the same labels"
            )


def _matched_to_environment(env: "Env", model: MDP, minimize: bool | None) -> tuple[MDP, bool]:
    """Return the model to grade on, and whether the environment's rewards are to be minimised."""
    from bellmap.sources.gym.adapter import ModelEnv
    from bellmap.sources.gym.environment import stock_base
    from bellmap.sources.gym.reader import exact_model

    try:
        own_model = exact_model(env)
    except NoModelError:
        own_model = None
    if own_model is not None:
        if own_model.fingerprint != model.fingerprint:
            raise BellmapError(f"the model {model.name} is not that of the environment")
        # Both pay the same numbers, so they share one direction.
        model = aimed(model, minimize=minimize)
        return model, model.objective.minimize
    if minimize and not model.objective.minimize:
        raise BellmapError(
            f"the runs would minimise what the model {model.name} maximises; "
            "give model.replace(minimize=True), or leave out minimize"
        )
    # An environment that was made from a model is known to pay its costs as negative rewards.
    if minimize is None and model.objective.minimize and not isinstance(env.unwrapped, ModelEnv):
        raise BellmapError(
            f"the model {model.name} holds costs; give minimize=True if the environment pays "
            "those costs too, or minimize=False if it pays them as negative rewards"
        )
    base = stock_base(env)
    if isinstance(base, ModelEnv):
        _check_labels(base.mdp, model)
        model = numbered_as(base.mdp.space, model)
    return model, bool(minimize)
