"""What `run.settings` says: every setting as the run really had it, in numbers or in words."""

import math
from collections.abc import Mapping

from bellmap.learning import feature_defaults
from bellmap.learning.defaults import (
    EXPLORING_FADE_DURATION,
    MIN_HORIZON_PER_EPISODE_STEP,
    min_horizon,
)
from bellmap.learning.engine import undiscounted
from bellmap.learning.engine.run_settings import FIRST_STEP_SIZE_FROM_TABLE, RunSettings
from bellmap.learning.learner import Setting, as_setting
from bellmap.learning.rules import novelty
from bellmap.learning.rules.learner_state import ENDING_HORIZON
from bellmap.learning.settings import SAMPLE_AVERAGE


def reported_settings(
    settings: RunSettings, from_algorithm: Mapping[str, Setting]
) -> dict[str, Setting]:
    """Return the settings of a run, including those that its `Algorithm` reported."""
    learner = settings.learner
    reported = _describe_step_size(settings)
    reported.update(_describe_exploration(settings))
    reported["initial_value"] = learner.initial_value or 0.0
    for name in learner.lacks:
        reported.pop(name, None)
    for name in learner.given:
        if name not in reported:
            reported[name] = learner.settings[name]
    approximation = settings.task.approximation
    if approximation is not None:
        reported["features"] = str(approximation.feature_set)
        reported["alpha_divided_by"] = 1 / settings.step_scale
    reported.update(from_algorithm)
    reported["episode_limit"] = settings.task.episode_limit
    if settings.job.exploring_starts:
        reported["exploring_starts"] = True
    if settings.job.earlier_models:
        counts = [f"{count}" for count, _ in settings.job.earlier_models]
        reported["world_changes_at"] = ", ".join(counts)
    if settings.fades_discount:
        reported["discount"] = undiscounted.SCHEDULE
    reported.update(settings.start.reported_settings)
    return reported


def _describe_step_size(settings: RunSettings) -> dict[str, Setting]:
    """Return the entry for alpha, and those for H if the step size has the default form."""
    learner = settings.learner
    name = learner.value_alpha_name
    if name in learner.lacks:
        return {}
    if learner.value_alpha is not None:
        return {name: as_setting(learner.value_alpha)}
    horizon = settings.step_size_horizon()
    if horizon == 0:
        return {name: SAMPLE_AVERAGE}
    if settings.has_cubic_alpha:
        return {name: f"{settings.alpha}, falling as a cube"}
    if horizon == math.inf:
        return {name: as_setting(settings.alpha)}

    visits = "n"
    if settings.prior_visits(horizon) > 0:
        visits = f"{1 / FIRST_STEP_SIZE_FROM_TABLE - 1:g}(H+1)+n"
    factor = learner.defaults.step_size_horizon
    noise_limit = ""
    if settings.limits_noise:
        noise_limit = (
            f"at most min({min_horizon(settings.task.objective, math.inf):g}, "
            f"{MIN_HORIZON_PER_EPISODE_STEP:g} x steps / endings) + "
            f"{learner.defaults.noise_tolerance:g} x (the largest |V|)^2 / (the pair's mean "
            "squared TD error); "
        )
    return {
        name: f"{settings.alpha} x (H+1)/(H+{visits})",
        "H": horizon,
        "H_limits": (
            f"once an episode has terminated, at most {factor:g} x max(the "
            f"longest episode, steps / endings); {noise_limit}at most {ENDING_HORIZON:g}, and no "
            "fading, for a pair that has always terminated"
        ),
    }


def _describe_exploration(settings: RunSettings) -> dict[str, Setting]:
    """Return the entries that say how the run explored, and how much."""
    learner = settings.learner
    amount = as_setting(settings.exploration)
    if learner.amount_name != "epsilon" and settings.has_default_exploration:
        amount = f"{amount} x the spread of the state's Q"
    if settings.has_continuous_epsilon:
        amount = f"{amount} over {feature_defaults.EPSILON_FADE_DURATION:.0%} of the budget"
    reported: dict[str, Setting] = {learner.amount_name: amount, "exploration": settings.strategy}

    share = settings.exploring_share
    if not isinstance(share, float):
        reported["exploring_share"] = f"{share} over {EXPLORING_FADE_DURATION:.0%} of the budget"
    elif share > 0:
        reported["exploring_share"] = share
    if settings.strategy == "deep":
        reported["novelty_alpha"] = novelty.STEP_SIZE
        reported["novelty_gamma"] = novelty.DISCOUNT
    return reported
