"""Turning a user's function into a learner class, or into a way to explore."""

import dataclasses
import inspect
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, overload

from bellmap._util.errors import BellmapError, require_count, require_number, suggestion
from bellmap.learning.algorithm import Algorithm, Rule, Scheme, Setup
from bellmap.learning.learners import ON_POLICY
from bellmap.learning.settings import Exploration
from bellmap.learning.tabular import TabularLearner
from bellmap.learning.user_code import inlinable, reads, seed_compiled_draws

if TYPE_CHECKING:
    from bellmap.learning.rules.learner_state import LearnerState

Memory = Callable[[int, int], Any]


@dataclass(frozen=True, kw_only=True)
class OwnLearner(TabularLearner):
    """The base of the classes that `update_rule` makes."""

    function: ClassVar[Rule]
    make_memory: ClassVar[Memory | None]
    own_defaults: ClassVar[Mapping[str, Any]]

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, default in self.own_defaults.items():
            self._keep(name, _like(default, name, getattr(self, name)))

    def algorithm(self, setup: Setup) -> Algorithm:
        function, make_memory = type(self).function, type(self).make_memory
        seed_compiled_draws(setup.seed)
        return Algorithm(
            inlinable(function),
            make_memory and make_memory(setup.n_states, setup.n_pairs),
            tuple(getattr(self, name) for name in self.own_defaults),
            looks_ahead=reads(function, "next_pair"),
        )


@overload
def update_rule(function: Rule, /) -> type[OwnLearner]: ...
@overload
def update_rule(*, memory: Memory | None = None) -> Callable[[Rule], type[OwnLearner]]: ...
def update_rule(function: Rule | None = None, /, *, memory: Memory | None = None) -> Any:
    """Make a learner class of `function(learner, step)`, which is called after every step.

    The class has the settings of `QLearning`, and one more for each further parameter of the
    function, whose default must be a number. A rule that reads `step.next_pair` has its next
    action chosen first, and gets the defaults of `Sarsa`.

    Args:
        memory: Given the numbers of states and of pairs, returns what each run finds in
            `learner.memory`: an array, or a tuple of them.
    """
    if function is None:
        return lambda function: _learner_class(function, memory)
    return _learner_class(function, memory)


def _learner_class(function: Rule, memory: Memory | None) -> type[OwnLearner]:
    function, own = _own_settings(function, "an update rule takes (learner, step)")
    for name in own:
        if (
            hasattr(OwnLearner, name)
            or name in OwnLearner.__annotations__
            or name in ("name", "gamma")
        ):
            raise BellmapError(
                f"{function.__name__} cannot have a setting {name}, since every learner has one; "
                "read learner.gamma, extend.step_size(learner, pair) or extend.epsilon(learner)"
            )
    parts = {
        "name": function.__name__,
        "function": staticmethod(function),
        "make_memory": memory and staticmethod(memory),
        "own_defaults": own,
        "defaults": ON_POLICY if reads(function, "next_pair") else OwnLearner.defaults,
        "__doc__": function.__doc__,
    }
    fields = [(name, type(value), dataclasses.field(default=value)) for name, value in own.items()]
    kind = dataclasses.make_dataclass(
        function.__name__, fields, bases=(OwnLearner,), namespace=parts, frozen=True, kw_only=True
    )
    kind.__module__, kind.__qualname__ = function.__module__, function.__qualname__
    return kind


@dataclass(frozen=True)
class OwnExploration(Exploration):
    """What `exploration` makes. Calling it with other settings gives another."""

    function: Callable[..., int]
    settings: Mapping[str, Any]

    def __call__(self, **changes: Any) -> "OwnExploration":
        for name in changes.keys() - self.settings.keys():
            raise BellmapError(f"{self} has no setting {name}{suggestion(name, self.settings)}")
        changed = {name: _like(self.settings[name], name, each) for name, each in changes.items()}
        return OwnExploration(self.function, {**self.settings, **changed})

    def __str__(self) -> str:
        listed = ",".join(f"{name}={value}" for name, value in self.settings.items())
        return self.function.__name__ + f"({listed})" * bool(listed)

    def scheme(self, seed: int) -> Scheme:
        seed_compiled_draws(seed)
        return Scheme(_guarded(inlinable(self.function)), memory=tuple(self.settings.values()))


def exploration(function: Callable[..., int], /) -> OwnExploration:
    """Make a way to explore of `function(learner, state)`, which returns the pair to play.

    Pass it to any learner as `exploration=`. Further parameters of the function are its settings.
    """
    return OwnExploration(*_own_settings(function, "an exploration scheme takes (learner, state)"))


@cache
def _guarded(function: Callable[..., int]) -> "Callable[[LearnerState, int], int]":
    from bellmap._util.jit import inlined
    from bellmap.learning.rules.learner_state import is_legal, pairs_of

    def choose(learner: "LearnerState", state: int) -> int:
        pair, pairs = (
            int(function(learner, state, *learner.scheme_memory)),
            pairs_of(learner, state),
        )
        if not (pairs.start <= pair < pairs.stop and is_legal(learner, pair)):
            raise BellmapError(
                "an exploration scheme must return one of extend.pairs_of(learner, state) that "
                "extend.is_legal allows, and not the number of an action"
            )
        return pair

    choose.__name__, choose.__module__ = function.__name__, function.__module__
    return inlined(choose)


def _own_settings(function: Any, usage: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function):
        raise BellmapError(f"expected a function, not {function!r}")
    parameters = list(inspect.signature(function).parameters.values())
    if len(parameters) < 2 or any(each.kind > each.POSITIONAL_OR_KEYWORD for each in parameters):
        raise BellmapError(f"{usage}, and then any settings, without a *")
    for each in parameters[2:]:
        if not isinstance(each.default, numbers.Real):
            raise BellmapError(f"{usage}; its setting {each.name} needs a number as its default")
    return function, {each.name: each.default for each in parameters[2:]}


def _like(default: Any, name: str, value: Any) -> Any:
    """Return a setting in the type of its default where it fits, so that nothing compiles again."""
    if isinstance(default, bool):
        if value not in (True, False):
            raise BellmapError(f"{name} must be true or false, not {value!r}")
        return bool(value)
    number = require_number(name, value)
    whole = isinstance(default, numbers.Integral) and number.is_integer()
    return require_count(name, value, -(10**15)) if whole else number
