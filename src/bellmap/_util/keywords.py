"""Answering an unknown keyword with the one that was probably meant."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import ParamSpec, TypeVar

from bellmap._util.errors import BellmapError, suggestion

P = ParamSpec("P")
T = TypeVar("T")

# What textbooks and other libraries call bellmap's options.
_SYNONYMS = {
    "gamma": ("beta", "discount", "discount_factor", "discount_rate", "interest", "interest_rate"),
    "horizon": ("T", "N", "stages"),
    "slip": ("noise",),
    "step_reward": ("living_reward",),
    "alpha": ("lr", "learning_rate", "step_size"),
    "epsilon": ("eps",),
    "sweeps": ("iterations", "max_iter", "max_iterations"),
    "tol": ("theta", "threshold", "tolerance"),
    "steps": ("n_steps", "num_steps", "timesteps", "total_timesteps"),
    "episodes": ("n_episodes", "num_episodes"),
    "seed": ("random_state",),
}
OPTION_BY_SYNONYM = {
    synonym: option for option, synonyms in _SYNONYMS.items() for synonym in synonyms
}
"""For each synonym, bellmap's name for the option."""

_MODEL_OPTIONS = ("gamma", "horizon")
_LEARNER_OPTIONS = ("alpha", "epsilon")


def hint_for(name: str, known: Collection[str]) -> str:
    """Return the end of a message about the unknown keyword `name`, or "" if there is no hint.

    It names the option among `known` that was probably meant, or says where the option belongs.
    """
    option = OPTION_BY_SYNONYM.get(name, name)
    if option not in known:
        if option in _MODEL_OPTIONS:
            return (
                f"; {option} belongs to the model, as in load(source, {option}=...) or "
                f"mdp.replace({option}=...)"
            )
        if option in _LEARNER_OPTIONS:
            return f"; {option} belongs to the learner, as in learn(mdp, QLearning({option}=0.1))"
    return suggestion(option, known)


def refuse_unknown(owner: str, keywords: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of `keywords` that the function or class named `owner` does not take."""
    for name in keywords:
        if name not in known:
            raise BellmapError(f"{owner} has no option {name}{hint_for(name, known)}")


def with_keyword_hints(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function refuse an unknown keyword with a hint, and not with a TypeError."""
    known = inspect.signature(function).parameters.keys() - {"self"}
    owner = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def checked(*values: P.args, **options: P.kwargs) -> T:
        refuse_unknown(owner, options, known)
        return function(*values, **options)

    return checked
