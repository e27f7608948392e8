"""Reading which parameter of a model is to vary, and over what."""

import dataclasses
import inspect
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from bellmap._util.errors import BellmapError, require_number, suggestion
from bellmap.model.mdp import MDP, require_model
from bellmap.model.weights import name_among, spelled


@dataclass(frozen=True)
class Family:
    """Models that differ in one number."""

    parameter: str
    make: Callable[[float], MDP]
    today: float | None
    values: list[float]
    """The two ends of the range; or every value, if it takes no others."""
    is_discrete: bool
    is_function: bool


def family_of(source: Any, between: Any, ranges: dict[str, Any]) -> Family:
    """Validate the arguments of `sensitivity`."""
    ranges = {name: each for name, each in ranges.items() if each is not None}
    if len(ranges) + (between is not None) != 1:
        raise BellmapError("give one range, such as gamma=(0.5, 0.99), or for a function between=")
    name, given = ranges.popitem() if ranges else (None, between)
    make: Callable[[float], MDP]
    if callable(source):
        name, make, today = _of_function(source, name)
        values, is_discrete = _values(name, given)
    else:
        require_model(source, "sensitivity")
        if name is None:
            raise BellmapError(
                "between is for a function; for a model, name it, as in gamma=(0.5, 0.99)"
            )
        values, is_discrete = _values(name, given)
        make, today = _of_model(source, name)
    return Family(name, make, today, values, is_discrete, callable(source))


def _of_function(
    function: Any, name: str | None
) -> tuple[str, Callable[[float], MDP], float | None]:
    parameters = inspect.signature(function).parameters
    own = parameters.get(name) if name else next(iter(parameters.values()), None)
    if own is None:
        raise BellmapError(
            f"the function has no parameter {name or 'to vary'}{suggestion(name or '', parameters)}"
        )
    for other in parameters.values():
        is_single = other.kind not in (other.VAR_KEYWORD, other.VAR_POSITIONAL)
        if other is not own and is_single and other.default is other.empty:
            raise BellmapError(f"the function also needs {other.name}; give that a default")
    today: Any = own.default if isinstance(own.default, numbers.Real) else None
    by_name = own.kind in (own.KEYWORD_ONLY, own.POSITIONAL_OR_KEYWORD)
    return own.name, (lambda value: function(**{own.name: value})) if by_name else function, today


def _of_weight(mdp: MDP, name: str) -> tuple[Callable[[float], MDP], float]:
    """Vary w in "revenue - w * cost": the weight, behind the sign that the sum gives the name."""
    if mdp.rewards[name] == 0:
        raise BellmapError(
            f"{name} is not part of what is optimised, so its weight has no sign; add or subtract "
            f'it first, as with --reward "{spelled(mdp.rewards)} - {name}"'
        )
    sign = -1 if mdp.rewards[name] < 0 else 1

    def make(value: float) -> MDP:
        weights = mdp.rewards | {name: sign * value}
        # Whatever the weight, the amounts stay as the model has them.
        return mdp.replace(reward=weights, minimize=mdp.objective.minimize, negative_costs="earned")

    return make, sign * mdp.rewards[name]


def _of_model(mdp: MDP, name: str) -> tuple[Callable[[float], MDP], float | None]:
    if name == "gamma":
        return partial(_with_gamma, mdp), None if mdp.objective.average else mdp.gamma
    remake = mdp.remake
    if (reward := name_among(name, mdp.rewards)) is not None:
        return _of_weight(mdp, reward)
    options = [each for each in remake.keywords if each not in ("legend", "goal")] if remake else []
    options += mdp.rewards
    if remake is None or name not in options:
        raise BellmapError(
            f"{mdp.name} has no parameter {name}{suggestion(name, ['gamma', *options])}; vary "
            f"{' or '.join(['gamma', *options])}, or give a function that makes the model"
        )

    def make(value: float) -> MDP:
        return dataclasses.replace(mdp, dynamics=remake(**{name: value}).dynamics)

    return make, float(remake.keywords[name])


def _with_gamma(mdp: MDP, gamma: float) -> MDP:
    return mdp.replace(gamma=gamma)


def _values(name: str, given: Any) -> tuple[list[float], bool]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise BellmapError(f"give the two ends of the range of {name}, not {given!r}")
    values = [each.item() if hasattr(each, "item") else each for each in given]
    for each in values:
        require_number(name, each, *((0, 1) if name in ("gamma", "slip") else ()))
    if len(values) < 2 or sorted(set(values)) != values:
        raise BellmapError(f"the range of {name} is empty: give a low value and then a higher one")
    return values, len(values) > 2 or isinstance(given, range)
