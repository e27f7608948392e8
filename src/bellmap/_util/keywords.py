"""Answering an unknown keyword with the one that was probably meant."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import ParamSpec, TypeVar

from bellmap._util.errors import BellmapError, suggestion

P = ParamSpec("P")
T = TypeVar("T")

# What textbooks and other libraries call bellmap's options.
_ELSEWHERE = {
    "gamma": "beta discount discount_factor discount_rate interest interest_rate",
    "horizon": "T N stages",
    "slip": "noise",
    "step_reward": "living_reward",
    "alpha": "lr learning_rate step_size",
    "epsilon": "eps",
    "sweeps": "iterations max_iter max_iterations",
    "tol": "theta threshold tolerance",
    "steps": "n_steps num_steps timesteps total_timesteps",
    "episodes": "n_episodes num_episodes",
    "seed": "random_state",
}
OWN_NAMES = {other: own for own, others in _ELSEWHERE.items() for other in others.split()}
_OF_MODEL = "; {0} belongs to the model, as in load(source, {0}=...) or mdp.replace({0}=...)"
_OF_LEARNER = "; {0} belongs to the learner, as in learn(mdp, QLearning({0}=0.1))"
_BELONGS = {"gamma": _OF_MODEL, "horizon": _OF_MODEL, "alpha": _OF_LEARNER, "epsilon": _OF_LEARNER}


def hint_for(name: str, known: Collection[str]) -> str:
    """Name the option among `known` that `name` may stand for, or say where it belongs."""
    own = OWN_NAMES.get(name, name)
    if own not in known and own in _BELONGS:
        return _BELONGS[own].format(own)
    return suggestion(own, known)


def refuse_unknown(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of the `given` keywords that `owner` does not take."""
    for name in (each for each in given if each not in known):
        raise BellmapError(f"{owner} has no option {name}{hint_for(name, known)}")


def hinting(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function refuse an unknown keyword with a hint, and not with a TypeError."""
    known = inspect.signature(function).parameters.keys() - {"self"}
    owner = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def checked(*values: P.args, **options: P.kwargs) -> T:
        refuse_unknown(owner, options, known)
        return function(*values, **options)

    return checked
