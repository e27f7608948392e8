"""Turning a user's function into a learner class, or into a way to explore.

The loop calls such a function with two arguments. Any further parameters are its settings.
"""

import dataclasses
import inspect
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, overload

from bellmap._util.errors import (
    MAX_COUNT,
    BellmapError,
    require_count,
    require_flag,
    require_number,
    suggestion,
)
from bellmap.learning.algorithm import Algorithm, Rule, Scheme, Setup
from bellmap.learning.learners import ON_POLICY
from bellmap.learning.settings import Exploration
from bellmap.learning.tabular import TabularLearner
from bellmap.learning.user_code import inlinable, may_read_attribute, seed_compiled_draws

if TYPE_CHECKING:
    from bellmap.learning.rules.learner_state import LearnerState

Memory = Callable[[int, int], Any]
"""Takes the numbers of states and of pairs, and returns the memory of one run."""


@dataclass(frozen=True, kw_only=True)
class OwnLearner(TabularLearner):
    """The base of the classes that `update_rule` makes."""

    function: ClassVar[Rule]
    make_memory: ClassVar[Memory | None]
    own_defaults: ClassVar[Mapping[str, Any]]
    """The default of each of the function's settings, in the order of its parameters."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, default in self.own_defaults.items():
            self._set_attribute(name, _require_setting(name, getattr(self, name), default))

    def algorithm(self, setup: Setup) -> Algorithm:
        """Return the user's rule, ready for one run."""
        function = type(self).function
        make_memory = type(self).make_memory
        seed_compiled_draws(setup.seed)
        rule = inlinable(function)
        memory = None
        if make_memory:
            memory = make_memory(setup.n_states, setup.n_pairs)
        return Algorithm(
            rule,
            memory=memory,
            settings=tuple(getattr(self, name) for name in self.own_defaults),
            looks_ahead=_reads_next_pair(function),
        )


@overload
def update_rule(function: Rule, /) -> type[OwnLearner]: ...
@overload
def update_rule(*, memory: Memory | None = None) -> Callable[[Rule], type[OwnLearner]]: ...
def update_rule(function: Rule | None = None, /, *, memory: Memory | None = None) -> Any:
    """Make a learner class of `function(learner, step)`, which is called after every step.

    Use it as a decorator, either bare or as `@update_rule(memory=...)`. The function is compiled
    when it is first run, with any plain functions that it calls.

    The class has the settings of `QLearning`, and one more for each further parameter of the
    function. A rule that reads `step.next_pair` has its next action chosen first, and gets the
    defaults of `Sarsa`.

    Args:
        function: The rule. It takes a `LearnerState`, a `Step`, and then any settings, whose
            defaults must be numbers. It changes `learner.q`, usually through `td_update`.
        memory: Given the numbers of states and of pairs, returns what each run finds in
            `learner.memory`: an array, or a tuple of them.

    Returns:
        A learner class with the function's name, or without `function`, a decorator that makes one.

    Raises:
        BellmapError: If `function` is not a function with such parameters, or if a setting has a
            name that every learner has, such as `alpha`.

    Example:
        >>> import bellmap as bm
        >>> from bellmap import extend
        >>> @extend.update_rule
        ... def Myopic(learner, step, scale=1.0):
        ...     extend.td_update(learner, step.pair, scale * step.reward)
        >>> mdp = bm.from_table([("home", "stay", "home", 1, 5)], gamma=0.9)
        >>> run = bm.learn(mdp, Myopic(alpha=0.5, scale=2), steps=100)
        >>> round(run.value("home"), 3)
        10.0
    """
    if function is None:
        return lambda function: _make_learner_class(function, memory)
    return _make_learner_class(function, memory)


def _make_learner_class(function: Rule, memory: Memory | None) -> type[OwnLearner]:
    """Return a frozen dataclass under `OwnLearner`, with a field for each setting of the rule."""
    function = _require_function(function)
    setting_defaults = _setting_defaults(function, "an update rule takes (learner, step)")
    for name in setting_defaults:
        if _is_reserved(name):
            raise BellmapError(
                f"{function.__name__} cannot have a setting {name}, since every learner has one; "
                "read learner.gamma, extend.step_size(learner, pair) or extend.epsilon(learner)"
            )
    class_attributes = {
        "name": function.__name__,
        "function": staticmethod(function),
        "make_memory": staticmethod(memory) if memory else None,
        "own_defaults": setting_defaults,
        "defaults": ON_POLICY if _reads_next_pair(function) else OwnLearner.defaults,
        "__doc__": function.__doc__,
    }
    fields = [
        (name, type(default), dataclasses.field(default=default))
        for name, default in setting_defaults.items()
    ]
    learner_class = dataclasses.make_dataclass(
        function.__name__,
        fields,
        bases=(OwnLearner,),
        namespace=class_attributes,
        frozen=True,
        kw_only=True,
    )
    # The class takes the function's place in the user's module, where pickling will look for it.
    learner_class.__module__ = function.__module__
    learner_class.__qualname__ = function.__qualname__
    return learner_class


def _is_reserved(name: str) -> bool:
    """Whether every learner already has something of this name."""
    if name in ("name", "gamma"):
        return True
    return hasattr(OwnLearner, name) or name in OwnLearner.__annotations__


def _reads_next_pair(function: Rule) -> bool:
    return may_read_attribute(function, "next_pair")


@dataclass(frozen=True)
class OwnExploration(Exploration):
    """What `exploration` makes. Calling it with other settings gives another."""

    function: Callable[..., int]
    settings: Mapping[str, Any]

    def __call__(self, **changes: Any) -> "OwnExploration":
        for name in changes:
            if name not in self.settings:
                raise BellmapError(f"{self} has no setting {name}{suggestion(name, self.settings)}")
        settings = dict(self.settings)
        for name, value in changes.items():
            settings[name] = _require_setting(name, value, self.settings[name])
        return OwnExploration(self.function, settings)

    def __str__(self) -> str:
        if not self.settings:
            return self.function.__name__
        arguments = ",".join(f"{name}={value}" for name, value in self.settings.items())
        return f"{self.function.__name__}({arguments})"

    def scheme(self, seed: int) -> Scheme:
        """Return the user's way to explore, ready for one run. Its memory holds the settings."""
        seed_compiled_draws(seed)
        choose = _with_checked_choice(inlinable(self.function))
        return Scheme(choose, memory=tuple(self.settings.values()))


def exploration(function: Callable[..., int], /) -> OwnExploration:
    """Make a way to explore of `function(learner, state)`, which returns the pair to play.

    Use it as a decorator. The function is compiled when it is first run, and a run is refused if
    the function returns anything but a legal pair of the state.

    Args:
        function: It takes a `LearnerState`, the number of a state, and then any settings, whose
            defaults must be numbers. It returns one of `pairs_of(learner, state)`.

    Returns:
        An object to pass to a learner as `exploration=`. Calling it with keywords gives another,
        with those settings changed.

    Raises:
        BellmapError: If `function` is not a function with such parameters.

    Example:
        >>> import bellmap as bm
        >>> from bellmap import extend
        >>> @extend.exploration
        ... def Always(learner, state, action=0):
        ...     return extend.pairs_of(learner, state).start + action
        >>> rows = [("home", "rest", "home", 1, 0), ("home", "work", "home", 1, 1)]
        >>> learner = bm.QLearning(exploration=Always(action=1))
        >>> bm.learn(bm.from_table(rows, gamma=0.9), learner, steps=100).visits.tolist()
        [0, 100]
    """
    function = _require_function(function)
    settings = _setting_defaults(function, "an exploration scheme takes (learner, state)")
    return OwnExploration(function, settings)


@cache
def _with_checked_choice(function: Callable[..., int]) -> "Callable[[LearnerState, int], int]":
    """Wrap a user's scheme for the loop, which passes no settings and trusts the pair it gets."""
    from bellmap._util.jit import inlined
    from bellmap.learning.rules.learner_state import is_legal, pairs_of

    def choose(learner: "LearnerState", state: int) -> int:
        pair = int(function(learner, state, *learner.scheme_memory))
        pairs = pairs_of(learner, state)
        if not (pairs.start <= pair < pairs.stop and is_legal(learner, pair)):
            raise BellmapError(
                "an exploration scheme must return one of extend.pairs_of(learner, state) that "
                "extend.is_legal allows, and not the number of an action"
            )
        return pair

    # If it does not compile, the message then names the user's function.
    choose.__name__ = function.__name__
    choose.__module__ = function.__module__
    return inlined(choose)


def _require_function(candidate: object) -> Callable[..., Any]:
    """Return a plain function, taking it out of `numba.njit` if the user has applied that."""
    function = getattr(candidate, "py_func", candidate)
    if not inspect.isfunction(function):
        raise BellmapError(f"expected a function, not {function!r}")
    return function


def _setting_defaults(function: Callable[..., Any], usage: str) -> dict[str, Any]:
    """Return the default of each parameter after the first two. `usage` begins any refusal."""
    parameters = list(inspect.signature(function).parameters.values())
    positional_kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    all_positional = all(parameter.kind in positional_kinds for parameter in parameters)
    if len(parameters) < 2 or not all_positional:
        raise BellmapError(f"{usage}, and then any settings, without a *")
    defaults = {}
    for setting in parameters[2:]:
        if not isinstance(setting.default, numbers.Real):
            raise BellmapError(f"{usage}; its setting {setting.name} needs a number as its default")
        defaults[setting.name] = setting.default
    return defaults


def _require_setting(name: str, value: Any, default: Any) -> Any:
    """Check a setting, and return it in the type of its default where it fits.

    A value of another type would make Numba compile the loop again.
    """
    if isinstance(default, bool):
        return require_flag(name, value)
    number = require_number(name, value)
    if isinstance(default, numbers.Integral) and number.is_integer():
        return require_count(name, value, low=-MAX_COUNT)
    return number
