"""The errors that bad input raises, and the checks and phrases that their messages share."""

import difflib
import inspect
import itertools
import math
import numbers
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# A message quotes this many problems: enough to show a pattern, and few enough to read.
PROBLEMS_LISTED = 10
# A probability this far outside [0, 1] is put down to rounding. That allows for thousands of
# roundings of 1e-16, and is far below any slip in typing.
PROBABILITY_ROUNDING = 1e-12
# A suggestion looks at no more names than this, so that a huge model does not delay its error.
_MAX_NAMES_COMPARED = 20_000
# Counts stay below 2^53, up to which a float holds every whole number.
MAX_COUNT = 10**15
# A seed must fit a signed 64-bit integer.
_MAX_SEED = 2**63 - 1


class BellmapError(ValueError):
    """Input that bellmap refuses. The message names the cause and the place.

    It is a `ValueError`, and the base of bellmap's other errors.

    Args:
        *args: The message, as for any exception.

    Example:
        >>> import bellmap as bm
        >>> try:
        ...     bm.QLearning(lr=0.1)
        ... except bm.BellmapError as error:
        ...     print(error)
        QLearning has no option lr (did you mean alpha?)
    """


class ModelError(BellmapError):
    """A model that is malformed, or whose objective has no answer.

    Args:
        *args: The message, as for any exception.

    Example:
        The probabilities of this state and action sum to a half.

        >>> import bellmap as bm
        >>> try:
        ...     bm.from_table([("home", "stay", "home", 0.5, 1)], gamma=0.9)
        ... except bm.ModelError:
        ...     print("refused")
        refused
    """


class NoModelError(ModelError):
    """An environment whose transitions cannot be read, so that it can only be learned live.

    Args:
        *args: The message, as for any exception.

    Example:
        >>> import bellmap as bm
        >>> try:
        ...     bm.from_gymnasium("CartPole-v1", gamma=0.99)
        ... except bm.NoModelError:
        ...     print("learn it live")
        learn it live
    """


class BudgetError(ModelError):
    """Budgets that no policy can meet.

    Attributes:
        nearest: The nearest limits that can be met, by name. With `each_stage`, a name has a list.

    Example:
        >>> import bellmap as bm
    >>> def outcomes(state, action):
    ...     return [(1.0, state, {"revenue": 5, "cost": 1})]
    >>> mdp = bm.from_function("shop", ["run"], outcomes, gamma=0.5, reward="revenue")
    >>> try:
    ...     bm.solve(mdp, at_most={"cost": 1})
    ... except bm.BudgetError as error:
    ...     print(round(error.nearest["cost"], 3))
    2.0
    """

    nearest: dict[str, float | list[float | None]]


@contextmanager
def naming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put a file's path before the message of any `BellmapError` that does not name the file."""
    try:
        yield
    except BellmapError as error:
        if Path(path).name in str(error):
            raise
        raise type(error)(f"{path}: {error}") from None


def list_problems(problems: Iterable[str], total: int | None = None) -> str:
    """Join problems into one message, which quotes the first few and counts the rest.

    If the `total` is given, only the problems that are quoted are taken from `problems`.
    """
    if total is None:
        problems = list(problems)
        total = len(problems)
    quoted = list(itertools.islice(problems, PROBLEMS_LISTED))
    if total == 1:
        return quoted[0]
    lines = [f"{total:,} problems:"]
    lines.extend(f"  {problem}" for problem in quoted)
    if total > PROBLEMS_LISTED:
        lines.append(f"  and {total - PROBLEMS_LISTED:,} more")
    return "\n".join(lines)


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " (did you mean X?)" for the known name nearest to `name`, or "" if none is near."""
    candidates = itertools.islice(known, _MAX_NAMES_COMPARED)
    by_folded_case = {candidate.casefold(): candidate for candidate in candidates}
    nearest = difflib.get_close_matches(name.casefold(), by_folded_case, n=1)
    if not nearest:
        return ""
    return f" (did you mean {by_folded_case[nearest[0]]}?)"


def require_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf
) -> float:
    """Return `value` as a float, refusing anything but a finite number in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise BellmapError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        raise BellmapError(f"{name} is {value}, outside [{low:g}, {high:g}]")
    return float(value)


def require_probability(name: str, value: object) -> float:
    """Return `value` as a float in [0, 1], forgiving the rounding of a sum like 1 - 0.8 - 0.2."""
    number = require_number(name, value)
    clipped = min(max(number, 0.0), 1.0)
    if abs(number - clipped) <= PROBABILITY_ROUNDING:
        return clipped
    raise BellmapError(f"{name} is {value}, outside [0, 1]")


def require_function(name: str, value: Any, arguments: Sequence[str], hint: str = "") -> None:
    """Refuse anything but a function that can be called with these arguments, by position."""
    wanted = f"{name} must be a function of ({', '.join(arguments)})"
    if not callable(value):
        raise BellmapError(f"{wanted}, not {value!r}")
    try:
        # A decorator may change the arguments of the function that it wraps.
        signature = inspect.signature(value, follow_wrapped=False)
    except (TypeError, ValueError):
        # Some functions that are written in C have no signature.
        return
    try:
        signature.bind(*arguments)
    except TypeError:
        raise BellmapError(f"{wanted}, but it takes {signature}{hint}") from None


def require_flag(name: str, value: object) -> bool:
    """Return a setting as a bool, refusing anything but true and false, or 1 and 0."""
    if value not in (True, False):
        raise BellmapError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def require_seed(value: object) -> int:
    """Return `value` as an int, refusing anything that cannot seed a run."""
    return require_count("seed", value, 0, _MAX_SEED)


def require_count(name: str, value: object, low: int = 1, high: int = MAX_COUNT) -> int:
    """Return `value` as an int, refusing anything but a whole number in [low, high]."""
    number = require_number(name, value)
    # An integer is taken as it is, since a float would lose the last digits of a large seed.
    count = int(value) if isinstance(value, numbers.Integral) else int(number)
    if not number.is_integer() or not low <= count <= high:
        raise BellmapError(f"{name} must be a whole number from {low:,} to {high:,}, not {value}")
    return count
