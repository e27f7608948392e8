"""The errors that bad input raises."""

import difflib
import itertools
import math
import numbers
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

PROBLEMS_LISTED = 10
# A probability this far outside [0, 1] is put down to rounding.
PROBABILITY_ROUNDING = 1e-12
_NAMES_COMPARED = 20_000


class BellmapError(ValueError):
    """Input that bellmap refuses. The message names the cause and the place."""


class ModelError(BellmapError):
    """A model that is malformed, or whose objective has no answer."""


class NoModelError(ModelError):
    """An environment whose transitions cannot be read, so that it can only be learned live."""


class BudgetError(ModelError):
    """Budgets that no policy can meet."""

    nearest: dict[str, float]
    """The nearest limits that can be met, by name."""


@contextmanager
def naming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put a file's name before any message that lacks it."""
    try:
        yield
    except BellmapError as error:
        if Path(path).name in str(error):
            raise
        raise type(error)(f"{path}: {error}") from None


def listing(problems: Iterable[str], total: int | None = None) -> str:
    """Join problems into one message, which quotes the first few of `total`."""
    shown = list(problems if total is None else itertools.islice(problems, PROBLEMS_LISTED))
    total = len(shown) if total is None else total
    if total == 1:
        return shown[0]
    lines = [f"{total:,} problems:", *(f"  {problem}" for problem in shown[:PROBLEMS_LISTED])]
    if total > PROBLEMS_LISTED:
        lines.append(f"  and {total - PROBLEMS_LISTED:,} more")
    return "\n".join(lines)


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " (did you mean X?)" for the known name nearest to `name`, or nothing."""
    by_folded = {other.casefold(): other for other in itertools.islice(known, _NAMES_COMPARED)}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" (did you mean {by_folded[nearest[0]]}?)" if nearest else ""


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
    near = abs(number - clipped) <= PROBABILITY_ROUNDING
    return clipped if near else require_number(name, value, 0, 1)


def require_seed(value: object) -> int:
    """Return `value` as an int, refusing anything that cannot seed a run."""
    return require_count("seed", value, 0, 2**63 - 1)


def require_count(name: str, value: object, low: int = 1, high: int = 10**15) -> int:
    """Return `value` as an int, refusing anything but a whole number in [low, high]."""
    number = require_number(name, value)
    count = int(value) if isinstance(value, numbers.Integral) else int(number)
    if not number.is_integer() or not low <= count <= high:
        raise BellmapError(f"{name} must be a whole number from {low:,} to {high:,}, not {value}")
    return count
