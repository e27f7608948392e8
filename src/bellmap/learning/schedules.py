"""Describe settings that change as training goes on, such as a decaying epsilon.

A schedule is data and not a function, so that a run can be printed, saved and repeated. It has
three forms: the number, `Exponential` or `Linear` that a user gives; its text, such as
"linear(1,0)"; and the `Curve` that training reads.
"""

import math
import re
from dataclasses import astuple, dataclass
from typing import NamedTuple

from bellmap._util.errors import BellmapError, require_count, require_number


@dataclass(frozen=True)
class Exponential:
    """A setting that decays exponentially: max(end, start x exp(-rate x episode)).

    Give it to a learner as `alpha`, `epsilon`, `temperature` or `bonus`. Episodes count from 0.
    Its printed form can be given in its place, as on the command line.

    Args:
        start: The value in the first episode.
        end: The value below which it never falls.
        rate: How fast it decays. The value halves about every 0.69 / rate episodes.

    Raises:
        BellmapError: If a number is negative or not finite, or `end` is above `start`.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.QLearning(epsilon=bm.Exponential(1, 0.01, 0.001))
        >>> print(learner.epsilon)
        exponential(1,0.01,0.001)
    """

    start: float
    end: float
    rate: float

    def __post_init__(self) -> None:
        require_number("rate", self.rate, 0)
        end = require_number("end", self.end, 0)
        start = require_number("start", self.start, 0)
        if end > start:
            raise BellmapError(f"{self} would not decay: its end is above its start")

    def __str__(self) -> str:
        return _format_schedule(self)


@dataclass(frozen=True)
class Linear:
    """A setting that moves in a straight line from `start` to `end`, and then stays there.

    Give it to a learner as `alpha`, `epsilon`, `temperature` or `bonus`. It may rise or fall.
    Its printed form can be given in its place, as on the command line.

    Args:
        start: The value at the start of training.
        end: The value at the end of the line.
        episodes: The number of episodes that the line takes. By default it takes the whole budget.

    Raises:
        BellmapError: If `start` or `end` is negative or not finite, or `episodes` is not a whole
            number of at least 1.

    Example:
        >>> import bellmap as bm
        >>> learner = bm.Sarsa(alpha=bm.Linear(0.5, 0), epsilon=bm.Linear(1, 0.1, episodes=200))
        >>> print(learner.alpha, learner.epsilon)
        linear(0.5,0) linear(1,0.1,200)
    """

    start: float
    end: float
    episodes: int | None = None

    def __post_init__(self) -> None:
        require_number("start", self.start, 0)
        require_number("end", self.end, 0)
        if self.episodes is not None:
            require_count("episodes", self.episodes)

    def __str__(self) -> str:
        return _format_schedule(self)


Schedule = float | Exponential | Linear


class Curve(NamedTuple):
    """Any schedule in one form, so that the loop need not be compiled anew for each kind.

    At most one of `decay`, `per_episode` and `per_budget` is above 0. If none is, the value stays
    at `start`.

    Attributes:
        start: The first value.
        end: The last value.
        decay: The rate of an exponential schedule.
        per_episode: The share of a straight line that each episode covers.
        per_budget: The share of a straight line that the whole budget covers.
        is_cubic: Whether the distance from `end` is cubed, which bends the line towards it.
    """

    start: float
    end: float
    decay: float = 0.0
    per_episode: float = 0.0
    per_budget: float = 0.0
    is_cubic: bool = False


def curve_of(schedule: Schedule) -> Curve:
    """Return a schedule in the form that `value_at` reads."""
    if not isinstance(schedule, Exponential | Linear):
        return Curve(start=float(schedule), end=float(schedule))
    start = float(schedule.start)
    end = float(schedule.end)
    if isinstance(schedule, Exponential):
        return Curve(start, end, decay=float(schedule.rate))
    if schedule.episodes is None:
        return Curve(start, end, per_budget=1.0)
    return Curve(start, end, per_episode=1 / schedule.episodes)


def value_at(curve: Curve, episode: int, share_spent: float) -> float:
    """Return a schedule's value in `episode`, once `share_spent` of the budget is gone.

    The tabular loop compiles this function, so it must keep to what Numba supports.
    """
    if curve.decay:
        return max(curve.end, curve.start * math.exp(-curve.decay * episode))
    share_of_line = min(1.0, curve.per_episode * episode + curve.per_budget * share_spent)
    if curve.is_cubic:
        return curve.end + (curve.start - curve.end) * (1 - share_of_line) ** 3
    return curve.start + (curve.end - curve.start) * share_of_line


def checked_schedule(name: str, value: object, high: float = math.inf) -> Schedule:
    """Return the setting `name` as a schedule, refusing one that leaves [0, high].

    `value` may be a number, a schedule, or the printed form of either.
    """
    if callable(value):
        raise BellmapError(f"{name} must be a number, Exponential or Linear, not a function")
    if isinstance(value, str):
        value = _parse_schedule(name, value)
    if isinstance(value, Exponential | Linear):
        require_number(name, max(value.start, value.end), 0, high)
        return value
    return require_number(name, value, 0, high)


def _format_schedule(schedule: Exponential | Linear) -> str:
    """Return text such as "linear(1,0.1)", which `_parse_schedule` reads back."""
    kind = type(schedule).__name__.lower()
    numbers = [float(number) for number in astuple(schedule) if number is not None]
    arguments = ",".join(repr(number).removesuffix(".0") for number in numbers)
    return f"{kind}({arguments})"


def _parse_schedule(name: str, text: str) -> Schedule:
    """Read a number, or text such as "linear(1,0.1)". Colons or spaces may separate the parts."""
    normalised = text.strip().rstrip(")").casefold()
    kind, *arguments = re.split(r"[\s(),:]+", normalised)
    try:
        if kind in ("exponential", "exp"):
            start, end, rate = map(float, arguments)
            return Exponential(start, end, rate)
        if kind == "linear":
            start, end, *optional = map(float, arguments)
            episodes = [require_count("episodes", number) for number in optional]
            return Linear(start, end, *episodes)
        return float(text)
    except BellmapError:
        # It is a ValueError too, but its message says more than the one below.
        raise
    except (TypeError, ValueError):
        raise BellmapError(
            f"cannot read {name} {text!r}; give a number, exponential(START,END,RATE) "
            "or linear(START,END[,EPISODES])"
        ) from None
