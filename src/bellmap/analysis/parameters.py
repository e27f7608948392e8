"""Reading which parameter of a model `sensitivity` is to vary, and over what range."""

import dataclasses
import inspect
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from bellmap._util.errors import BellmapError, require_number, suggestion
from bellmap.model.mdp import MDP, require_model
from bellmap.model.weights import format_weights, name_among

# These options of a map are not numbers, so they cannot be varied.
_FIXED_OPTIONS = ("legend", "goal")
# These parameters must lie between 0 and 1.
_FRACTIONS = ("gamma", "slip")


class ModelParameter(NamedTuple):
    """A number on which a model depends."""

    name: str
    make_model: Callable[[float], MDP]
    """Returns the model for any value of the parameter."""
    today: float | None
    """The model's own value or the function's default, if there is one."""
    is_linear: bool = False
    """Whether it is known to change only the rewards, each by a multiple of its own change."""
    is_weight: bool = False
    """Whether it multiplies a named reward."""


@dataclass(frozen=True)
class Family:
    """The models that a parameter gives over a range of values."""

    parameter: ModelParameter
    values: list[float]
    """The two ends of the range, or every value if it is discrete. They rise."""
    is_discrete: bool
    """Whether the parameter takes only `values`, and nothing between them."""
    is_function: bool
    """Whether the models come from a user's function, which is slow to call."""


def family_of(source: Any, between: Any, ranges: dict[str, Any]) -> Family:
    """Check those arguments of `sensitivity`, and return the family that they describe."""
    named_ranges = [(name, span) for name, span in ranges.items() if span is not None]
    if between is not None and not named_ranges:
        name = None
        span = between
    elif between is None and len(named_ranges) == 1:
        name, span = named_ranges[0]
    else:
        raise BellmapError("give one range, such as gamma=(0.5, 0.99), or for a function between=")

    if callable(source):
        parameter = _function_parameter(source, name)
        values = _read_values(parameter.name, span)
    else:
        require_model(source, "sensitivity")
        if name is None:
            raise BellmapError(
                "between is for a function; for a model, name it, as in gamma=(0.5, 0.99)"
            )
        values = _read_values(name, span)
        parameter = _model_parameter(source, name)
    is_discrete = len(values) > 2 or isinstance(span, range)
    return Family(parameter, values, is_discrete, is_function=callable(source))


def _read_values(name: str, span: Any) -> list[float]:
    """Return the user's range for the parameter `name` as a list of rising Python numbers."""
    if isinstance(span, str) or not isinstance(span, Iterable):
        raise BellmapError(f"give the two ends of the range of {name}, not {span!r}")
    values = [value.item() if hasattr(value, "item") else value for value in span]
    for value in values:
        if name in _FRACTIONS:
            require_number(name, value, 0, 1)
        else:
            require_number(name, value)
    if len(values) < 2 or sorted(set(values)) != values:
        raise BellmapError(f"the range of {name} is empty: give a low value and then a higher one")
    return values


def _function_parameter(function: Any, name: str | None) -> ModelParameter:
    """Return the parameter `name` of a user's function, or else its first."""
    parameters = inspect.signature(function).parameters
    first_parameter = next(iter(parameters.values()), None)
    varied = parameters.get(name) if name else first_parameter
    if varied is None:
        raise BellmapError(
            f"the function has no parameter {name or 'to vary'}{suggestion(name or '', parameters)}"
        )
    for other in parameters.values():
        is_variadic = other.kind in (other.VAR_KEYWORD, other.VAR_POSITIONAL)
        if other is not varied and not is_variadic and other.default is other.empty:
            raise BellmapError(f"the function also needs {other.name}; give that a default")

    def make_model(value: float) -> Any:
        if varied.kind in (varied.KEYWORD_ONLY, varied.POSITIONAL_OR_KEYWORD):
            return function(**{varied.name: value})
        return function(value)

    today: Any = varied.default if isinstance(varied.default, numbers.Real) else None
    return ModelParameter(varied.name, make_model, today)


def _model_parameter(mdp: MDP, name: str) -> ModelParameter:
    """Return a model's gamma, the weight of one of its named rewards, or an option of its map."""
    if name == "gamma":
        today = None if mdp.objective.average else mdp.gamma
        return ModelParameter(name, lambda gamma: mdp.replace(gamma=gamma), today)
    reward_name = name_among(name, mdp.rewards)
    if reward_name is not None:
        return _weight_parameter(mdp, name, reward_name)

    remake = mdp.remake
    options = []
    if remake is not None:
        options = [option for option in remake.keywords if option not in _FIXED_OPTIONS]
    if remake is None or name not in options:
        known = ["gamma", *options, *mdp.rewards]
        raise BellmapError(
            f"{mdp.name} has no parameter {name}{suggestion(name, known)}; vary "
            f"{' or '.join(known)}, or give a function that makes the model"
        )

    def make_model(value: float) -> MDP:
        return dataclasses.replace(mdp, stored_dynamics=remake(**{name: value}).dynamics)

    is_reward = name.endswith("_reward")
    return ModelParameter(name, make_model, float(remake.keywords[name]), is_linear=is_reward)


def _weight_parameter(mdp: MDP, name: str, reward_name: str) -> ModelParameter:
    """Return w in "revenue - w * cost": a named reward's weight, without its sign in the sum.

    `name` is the user's spelling of `reward_name`.
    """
    weight = mdp.rewards[reward_name]
    if weight == 0:
        raise BellmapError(
            f"{reward_name} is not part of what is optimised, so its weight has no sign; add or "
            f'subtract it first, as with --reward "{format_weights(mdp.rewards)} - {reward_name}"'
        )
    sign = -1 if weight < 0 else 1

    def make_model(value: float) -> MDP:
        weights = mdp.rewards | {reward_name: sign * value}
        # "earned" keeps the amounts as the model has them, even if a weight turns costs negative.
        return mdp.replace(reward=weights, minimize=mdp.objective.minimize, negative_costs="earned")

    return ModelParameter(name, make_model, sign * weight, is_linear=True, is_weight=True)
