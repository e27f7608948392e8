"""Settings that change as training goes on. They are data, so runs can be saved and repeated."""

import math
import re
from dataclasses import astuple, dataclass
from typing import NamedTuple

from bellmap._util.errors import BellmapError, require_count, require_number


class Curve(NamedTuple):
    """Any schedule, in the one form that the compiled loop reads."""

    start: float
    end: float
    decay: float = 0.0
    per_episode: float = 0.0
    per_budget: float = 0.0


@dataclass(frozen=True)
class Exponential:
    """max(end, start x exp(-rate x episode)), with episodes counted from 0."""

    start: float
    end: float
    rate: float

    def __post_init__(self) -> None:
        require_number("rate", self.rate, 0)
        if require_number("end", self.end, 0) > require_number("start", self.start, 0):
            raise BellmapError(f"{self} would not decay: its end is above its start")

    def __str__(self) -> str:
        return _printed(self)


@dataclass(frozen=True)
class Linear:
    """A straight line from `start` to `end` over `episodes`, or else over the whole budget."""

    start: float
    end: float
    episodes: int | None = None

    def __post_init__(self) -> None:
        require_number("start", self.start, 0)
        require_number("end", self.end, 0)
        if self.episodes is not None:
            require_count("episodes", self.episodes)

    def __str__(self) -> str:
        return _printed(self)


Schedule = float | Exponential | Linear


def checked_schedule(name: str, given: object, high: float = math.inf) -> Schedule:
    """Return a schedule that stays in [0, high], from itself or from its printed form."""
    if callable(given):
        raise BellmapError(f"{name} must be a number, Exponential or Linear, not a function")
    schedule = _parsed(name, given) if isinstance(given, str) else given
    if not isinstance(schedule, Exponential | Linear):
        return require_number(name, schedule, 0, high)
    require_number(name, max(schedule.start, schedule.end), 0, high)
    return schedule


def curve_of(schedule: Schedule) -> Curve:
    """Return a schedule in the form that the compiled loop reads."""
    if isinstance(schedule, Exponential):
        return Curve(float(schedule.start), float(schedule.end), decay=float(schedule.rate))
    if not isinstance(schedule, Linear):
        return Curve(float(schedule), float(schedule))
    ends = float(schedule.start), float(schedule.end)
    if schedule.episodes is None:
        return Curve(*ends, per_budget=1.0)
    return Curve(*ends, per_episode=1 / schedule.episodes)


def level(curve: Curve, episode: int, used: float) -> float:
    """Return a schedule's value in `episode`, once the share `used` of the budget is gone."""
    if curve.decay:
        return max(curve.end, curve.start * math.exp(-curve.decay * episode))
    done = min(1.0, curve.per_episode * episode + curve.per_budget * used)
    return curve.start + (curve.end - curve.start) * done


def _printed(schedule: Exponential | Linear) -> str:
    numbers = (
        repr(float(each)).removesuffix(".0") for each in astuple(schedule) if each is not None
    )
    return f"{type(schedule).__name__.lower()}({','.join(numbers)})"


def _parsed(name: str, text: str) -> Schedule:
    kind, *numbers = re.split(r"[\s(),:]+", text.strip().rstrip(")").casefold())
    try:
        if kind in ("exponential", "exp"):
            return Exponential(*map(float, numbers))
        if kind == "linear":
            start, end, *episodes = map(float, numbers)
            return Linear(start, end, *(require_count("episodes", each) for each in episodes))
        return float(text)
    except BellmapError:
        raise
    except (TypeError, ValueError):
        raise BellmapError(
            f"cannot read {name} {text!r}; give a number, exponential(START,END,RATE) "
            "or linear(START,END[,EPISODES])"
        ) from None
