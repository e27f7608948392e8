"""Checking that runs on a source can be graded on the model that was given."""

from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.errors import BellmapError, NoModelError
from bellmap._util.spelling import in_prose
from bellmap.learning.request import check_environment, refuse_time, with_objective
from bellmap.model.mdp import MDP, require_model
from bellmap.sources.policies.positions import numbered_as

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env


def choose_grading_model(
    source: "MDP | Env", model: MDP | None, minimize: bool | None
) -> tuple[MDP | None, bool | None]:
    """Return the model to grade on, if there is one, and `minimize` as the runs should take it.

    The arguments are those of `compare`. Without `model`, a source that is a model grades its own
    runs, and an environment has no model to grade on.
    """
    if model is None:
        if isinstance(source, MDP):
            refuse_time(source)
            return with_objective(source, minimize=minimize), minimize
        return None, minimize
    require_model(model, "model=")
    refuse_time(model)
    if not isinstance(source, MDP):
        check_environment(source)
        return _match_to_environment(source, model, minimize)
    _check_labels(source, model)
    return with_objective(model, minimize=minimize), minimize


def check_same_horizon(horizon: int | None, model: MDP) -> None:
    """Refuse to grade runs with one horizon, or with none, on a model that has another."""
    if horizon != model.horizon:
        raise BellmapError(
            f"the runs have {_horizon_phrase(horizon)}, but the model {model.name} has "
            f"{_horizon_phrase(model.horizon)}; give horizon={horizon or model.horizon} for both"
        )


def _horizon_phrase(horizon: int | None) -> str:
    if horizon is None:
        return "no horizon"
    return f"a horizon of {horizon:,}"


def _check_labels(source: MDP, model: MDP) -> None:
    """Refuse a source in which a learner could find a policy that `model` cannot play."""
    if source.space is model.space:
        return
    refusal = f"runs on {source.name} cannot be graded on the model {model.name}"
    advice = "give their states and actions the same labels"
    # For each pair of the source, this is the model's pair with the same labels, or -1.
    model_pairs = source.space.pairs_in(model.space)

    # Wherever the model needs an action, the source must offer one of the model's.
    is_covered = model.space.terminal.copy()
    shared_pairs = model_pairs[model_pairs >= 0]
    is_covered[model.space.pair_state[shared_pairs]] = True
    if not is_covered.all():
        state = in_prose(model.states[int(is_covered.argmin())])
        raise BellmapError(
            f"{refusal}: the source has none of the model's actions in state {state}; {advice}"
        )

    # The source may have other actions only in states in which the model does not act.
    for pair in np.flatnonzero(model_pairs < 0).tolist():
        label = source.states[int(source.space.pair_state[pair])]
        position = model.states.match(label)
        if position is not None and not model.space.terminal[position]:
            action = source.space.action_name(int(source.space.pair_action[pair]))
            raise BellmapError(
                f"{refusal}: the model has no action {action} in state {in_prose(label)}; {advice}"
            )


def _match_to_environment(env: "Env", model: MDP, minimize: bool | None) -> tuple[MDP, bool]:
    """Return the model to grade on, and whether the environment's rewards are to be minimised."""
    from bellmap.sources.gym.adapter import ModelEnv
    from bellmap.sources.gym.environment import base_if_not_relabelled
    from bellmap.sources.gym.reader import exact_model

    try:
        env_model = exact_model(env)
    except NoModelError:
        env_model = None
    if env_model is not None:
        if env_model.fingerprint != model.fingerprint:
            raise BellmapError(f"the model {model.name} is not that of the environment")
        # Both pay the same numbers, so they share one direction.
        model = with_objective(model, minimize=minimize)
        return model, model.objective.minimize

    # The environment's table cannot be read, so the direction of its rewards has to be settled.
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
    base = base_if_not_relabelled(env)
    if isinstance(base, ModelEnv):
        _check_labels(base.mdp, model)
        model = numbered_as(base.mdp.space, model)
    return model, bool(minimize)
