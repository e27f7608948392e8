"""`from_variables`: a large model from one step function that works on whole arrays."""

import dataclasses
import itertools
import math
import re
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, as_floats, offsets_of
from bellmap._util.errors import ModelError
from bellmap._util.progress import Progress
from bellmap._util.spelling import in_prose
from bellmap.model.aim import NegativeCosts, aimed
from bellmap.model.builder import build
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import MAX_OUTCOMES, check_size
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs
from bellmap.model.product import Product
from bellmap.model.start import SUM_TOLERANCE, Start, States, flags_of
from bellmap.model.weights import Reward
from bellmap.sources.axis import Axis
from bellmap.sources.collector import named_rewards, payments_of

# So many outcomes at a time stay in the cache, and make the cost of a call to `step` negligible.
_CHUNK = 100_000
_MOST_TRIED = 10 * MAX_OUTCOMES
Events = Mapping[Any, float] | Mapping[str, Mapping[Any, float]] | Iterable[Any]


def from_variables(
    variables: Mapping[str, Iterable[Any]],
    actions: Iterable[Label],
    events: Events,
    step: Callable[[Any, Any, Any], Any],
    *,
    allowed: Callable[[Any, Any], Any] | None = None,
    probability: Callable[[Any, Any, Any], Any] | None = None,
    terminal: Callable[[Any], Any] | States = (),
    start: Start = None,
    reward: Reward | None = None,
    negative_costs: NegativeCosts = None,
    name: str = "variables",
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model whose states are all combinations of some variables' values, as tuples.

    Each function gets arrays that broadcast, with the state as a named tuple of them. Actions or
    events that are tuples come as tuples of arrays.

    Args:
        variables: Each variable's values, by name.
        events: The chance of each event; or by name, those of several independent ones.
        step: From a state, an action and an event to the next state's variables and the reward,
            with `terminated` as an optional third. The reward may be several, by name.
        allowed: From a state and an action to whether the state has that action.
        probability: From a state, an action and an event to its chance, if that depends on them.
            `events` is then a list.
        terminal: The states in which nothing more happens, or a function that tells them.
        reward: Which sum of named rewards to optimise, as "revenue - cost".
        negative_costs: If a named cost is mostly negative: whether that is "spent" or "earned".
    """
    Objective.of(**objective)
    grid, choices = _Grid(variables), Axis("actions", actions)
    chance = _Chance(events, probability)
    ends = grid.flags(terminal) if callable(terminal) else flags_of(grid.states, terminal)
    state, action = _pairs(grid, choices, np.flatnonzero(~ends), allowed, chance.count)
    store = _Store(len(state), chance.count)
    size = max(1, _CHUNK // chance.count)
    with Progress("Building") as progress:
        for first in range(0, len(state), size):
            some = slice(first, first + size)
            store.add(_Chunk(grid, choices, chance, state[some], action[some], step))
            progress.update(first / len(state))
    rows = store.pairs(grid.states, choices.labels, state, action, reward)
    payments, objective = aimed(rows.payments, objective, negative_costs)
    rows = dataclasses.replace(rows, payments=payments)
    mdp = build(rows, Objective.of(**objective), start=start, terminal=ends, name=name)
    return mdp.displayed(known_variable_names=tuple(axis.name for axis in grid.axes))


def _as_flags(terminated: Any) -> Any:
    """Refuse a third result of `step` that is no truth value, such as a cost."""
    flags = np.asarray(terminated, bool)
    if not (flags == np.asarray(terminated)).all():
        raise ModelError(
            "the third result of step says whether the episode ends, so it must be true or false. "
            'Give several rewards by name, as in {"revenue": ..., "cost": ...}'
        )
    return flags


def _tuple_of(names: Iterable[str]) -> Any:
    return namedtuple("State", [re.sub(r"\W", "_", name) for name in names], rename=True)


class _Grid:
    """The states: every combination of the variables' values."""

    def __init__(self, variables: Mapping[str, Iterable[Any]]) -> None:
        if not isinstance(variables, Mapping) or not variables:
            raise ModelError('variables must map names to values, as {"stock": range(60)}')
        self.axes = [Axis(str(name), values) for name, values in variables.items()]
        check_size(states=math.prod(len(axis.labels) for axis in self.axes))
        self.states = Product([axis.labels for axis in self.axes])
        self._kind = _tuple_of(axis.name for axis in self.axes)

    def at(self, states: Ints) -> Any:
        """Return some states as a named tuple of arrays."""
        places = np.unravel_index(states, self.states.shape)
        return self._kind(*map(Axis.at, self.axes, places))

    def flags(self, test: Callable[[Any], Any]) -> Flags:
        every = np.arange(len(self.states))
        return np.array(_fitted("terminal", test(self.at(every)), every.shape), bool)

    def values_in(self, given: Any) -> Sequence[Any]:
        """Return the next state's variables in order, however `step` gave them."""
        names = [axis.name for axis in self.axes]
        given = given._asdict() if hasattr(given, "_asdict") else given
        for keys in (names, self._kind._fields) if isinstance(given, Mapping) else ():
            if given.keys() == set(keys):
                return [given[key] for key in keys]
        if isinstance(given, tuple | list) and len(given) == len(names):
            return given
        if len(names) == 1 and not isinstance(given, tuple | list | Mapping):
            return [given]
        raise ModelError(f"step must give the next state as a tuple of {', '.join(names)}")


class _Chance:
    """The events, and how likely each is."""

    def __init__(self, events: Events, function: Callable[[Any, Any, Any], Any] | None) -> None:
        self._function, self._chances = function, np.ones(1)
        if isinstance(events, Mapping) == (function is not None):
            raise ModelError(
                "events must map each event to its chance, or be a list beside probability="
            )
        if isinstance(events, Mapping):
            events = self._listed(events)
        self.axis = Axis("events", events)
        self.count = len(self.axis.labels)

    def _listed(self, events: Mapping[Any, Any]) -> list[Any]:
        is_named = bool(events) and all(isinstance(each, Mapping) for each in events.values())
        parts = events if is_named else {"events": events}
        check_size(outcomes=math.prod(map(len, parts.values())))
        for name, part in parts.items():
            chances = as_floats(f"the chances of {name}", list(part.values()))
            if not (abs(chances.sum() - 1) <= SUM_TOLERANCE and chances.min() >= 0):
                raise ModelError(
                    f"the chances of {name} must be at least 0 and sum to 1; the least is "
                    f"{chances.min(initial=1):g}, and the sum {chances.sum():.8g}"
                )
            self._chances = np.outer(self._chances, chances / chances.sum()).ravel()
        listed = (
            map(_tuple_of(parts)._make, itertools.product(*parts.values())) if is_named else events
        )
        possible, self._chances = self._chances > 0, self._chances[self._chances > 0]
        return list(itertools.compress(listed, possible))

    def of(self, arguments: Callable[[], tuple[Any, ...]], shape: tuple[int, int]) -> Any:
        chances = _called(self._function, arguments()) if self._function else self._chances
        return _fitted("probability", as_floats("probability", chances), shape)


def _fitted(name: str, given: Any, shape: tuple[int, ...]) -> Any:
    try:
        return np.broadcast_to(given, shape)
    except ValueError:
        raise ModelError(
            f"{name} gave an array that does not broadcast with its arguments"
        ) from None


def _pairs(
    grid: _Grid, actions: Axis, acting: Ints, allowed: Callable[[Any, Any], Any] | None, events: int
) -> tuple[Ints, Ints]:
    """Return the state and the action of each pair."""
    count, found = len(actions.labels), 0
    check_size(outcomes=len(acting) * (1 if allowed else count) * events)
    if len(acting) * count > _MOST_TRIED:
        raise ModelError(f"there are over {_MOST_TRIED:,} states x actions to try")
    states, choices, every = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)], np.arange(count)
    for first in range(0, len(acting), size := max(1, 10 * _CHUNK // count)):
        some = acting[first : first + size]
        flags = allowed(grid.at(some[:, None]), actions.at(every[None])) if allowed else True
        rows, columns = np.nonzero(flags := _fitted("allowed", flags, (len(some), count)))
        if len(stuck := some[~flags.any(axis=1)]):
            state = in_prose(grid.states[int(stuck[0])])
            raise ModelError(f"state {state} has no allowed action, and is not terminal")
        check_size(outcomes=(found := found + len(rows)) * events)
        states.append(some[rows].astype(np.int32))
        choices.append(columns.astype(np.int32))
    if not found:
        raise ModelError("every state is terminal")
    return np.concatenate(states), np.concatenate(choices)


class _Chunk:
    """The outcomes of some pairs, as arrays that broadcast to pairs x events."""

    def __init__(
        self, grid: _Grid, actions: Axis, chance: _Chance, state: Ints, action: Ints, step: Any
    ) -> None:
        self.shape, events = (len(state), chance.count), np.arange(chance.count)[None]

        def arguments() -> tuple[Any, Any, Any]:
            # Each call gets its own arrays, since it may change them in place.
            return grid.at(state[:, None]), actions.at(action[:, None]), chance.axis.at(events)

        self.chances = chance.of(arguments, self.shape)
        values, paid, ended = _parts(_called(step, arguments()))
        self.ended = _fitted("step", _as_flags(ended), self.shape) if np.any(ended) else None
        self.rewards = {
            name: as_floats("a reward", part) for name, part in named_rewards(paid).items()
        }
        self.next_state: Any = 0
        lost = np.zeros((), bool)
        for axis, value in zip(grid.axes, grid.values_in(values), strict=True):
            _fitted("step", value, self.shape)
            places, outside = axis.places(np.asarray(value))
            if outside is not None:
                lost = lost | outside
                # Nothing follows an outcome that is impossible or that ends the episode.
                matters = outside & (self.chances != 0) & (self.ended is None or ~self.ended)
                for pair, event in np.argwhere(matters)[:1].tolist():
                    own = zip(grid.axes, grid.states[int(state[pair])], strict=True)
                    raise ModelError(
                        f"in state ({', '.join(f'{each.name} {at}' for each, at in own)}), action "
                        f"{in_prose(actions.labels[action[pair]])} and event "
                        f"{in_prose(chance.axis.labels[event])} lead to {axis.name} "
                        f"{np.broadcast_to(value, self.shape)[pair, event].item()!r}, which is "
                        f"outside {axis}; cap it, widen the range, or rule the action out "
                        "with allowed="
                    )
            self.next_state = self.next_state * len(axis.labels) + places
        if lost.any():
            self.next_state = np.where(lost, state[:, None], self.next_state)


def _called(step: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return step(*arguments)
    except ValueError as error:
        if "truth value" not in str(error):
            raise
        raise ModelError(
            "step gets whole arrays: write np.minimum, np.maximum and np.where for min, max and if"
        ) from error


def _parts(returned: Any) -> Iterator[Any]:
    if not isinstance(returned, tuple | list) or len(returned) not in (2, 3):
        raise ModelError(
            "step must return (next state, reward) or (next state, reward, terminated)"
        )
    return iter([*returned, False][:3])


class _Store:
    """The model's arrays, which are filled in place. Pages never written take no memory."""

    def __init__(self, pairs: int, events: int) -> None:
        self._sizes, self._pairs, self._count = np.empty(pairs, np.int32), 0, 0
        self._next, self._chances = np.empty(pairs * events, np.int32), np.empty(pairs * events)
        self._ended, self._per = np.zeros(pairs * events, bool), "pair"
        self._parts: dict[str | None, Floats] = {}

    def add(self, chunk: _Chunk) -> None:
        shape, kept = chunk.shape, None if chunk.chances.all() else chunk.chances != 0
        if kept is not None:
            # A pair without any chance keeps one outcome, for the builder to refuse.
            kept[:, 0] |= ~kept.any(axis=1)
        pairs = slice(self._pairs, self._pairs + shape[0])
        self._sizes[pairs] = shape[1] if kept is None else kept.sum(axis=1)
        span = slice(self._count, self._count + int(self._sizes[pairs].sum()))

        def put(target: Any, values: Any) -> None:
            values = _fitted("step", values, shape)
            if kept is None:
                target[span].reshape(shape)[:] = values
            else:
                target[span] = values[kept]

        put(self._next, chunk.next_state)
        put(self._chances, chunk.chances)
        if chunk.ended is not None:
            put(self._ended, chunk.ended)
        if any(part.shape[-1:] not in ((), (1,)) for part in chunk.rewards.values()):
            self._pay_by_outcome()
        for name, part in chunk.rewards.items():
            if name not in self._parts:
                self._parts[name] = np.zeros(
                    len(self._sizes if self._per == "pair" else self._next)
                )
            if self._per == "pair":
                self._parts[name][pairs] = _fitted("step", part, (shape[0], 1))[:, 0]
            else:
                put(self._parts[name], part)
        self._pairs, self._count = pairs.stop, span.stop

    def _pay_by_outcome(self) -> None:
        """Hold a reward for each outcome from now on, since it depends on the event."""
        for name, part in self._parts.items() if self._per == "pair" else ():
            self._parts[name] = np.zeros(len(self._next))
            done = slice(self._pairs)
            self._parts[name][: self._count] = np.repeat(part[done], self._sizes[done])
        self._per = "outcome"

    def pairs(
        self, states: Labels, actions: Labels, state: Ints, action: Ints, reward: Reward | None
    ) -> Pairs:
        used = slice(self._count)
        parts = {name: part[used] for name, part in self._parts.items()}
        outcomes = self._next[used], self._chances[used], payments_of(parts, reward, self._per)
        return Pairs(
            states, actions, state, action, offsets_of(self._sizes), *outcomes, self._ended[used]
        )
