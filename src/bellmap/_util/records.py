"""Mutable records with named, typed fields, which Python and compiled code share.

Compiled code cannot change a named tuple, and cannot take an ordinary object. It can read and set
the fields of a NumPy record by name, as Python can. It can also take a tuple that holds a record,
but Numba cannot return one.
"""

import functools
import inspect
import operator
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

# NumPy lets a record type derive from `np.void`, as `np.record` does, but its type stubs do not.
if TYPE_CHECKING:
    _Void = object
else:
    _Void = np.void

RecordT_co = TypeVar("RecordT_co", covariant=True)


class RecordArray(Protocol[RecordT_co]):
    """A NumPy array of records, as the type checker should see it."""

    @overload
    def __getitem__(self, position: int, /) -> RecordT_co: ...
    @overload
    def __getitem__(self, field: str, /) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, positions: slice, /) -> Self: ...

    def __len__(self) -> int: ...

    def copy(self) -> Self:
        """Return a copy of the array."""


class Record(_Void):
    """A NumPy record whose fields are declared as a dataclass's are.

    A field is a `float`, an `int`, a `bool` or another `Record`. Numba passes a record by
    reference, so Python sees what a kernel sets. Fields are read as NumPy scalars, so a division
    by 0 gives infinity in Python just as it does in compiled code.

    `np.record` would serve too, but it looks fields up in Python, which was measured to take 3 to
    6 times as long.

    >>> class Score(Record):
    ...     games: int
    ...     points: float
    >>> score = Score.zeros()
    >>> score.games += 1
    >>> print(score.games, score.points)
    1 0.0
    """

    _layout: ClassVar[np.dtype[Any]]
    __setattr__ = np.void.__setitem__

    def __init_subclass__(cls) -> None:
        fields = []
        for name, field_type in inspect.get_annotations(cls).items():
            is_nested = issubclass(field_type, Record)
            fields.append((name, field_type._layout if is_nested else field_type))
            setattr(cls, name, property(operator.itemgetter(name)))
        cls._layout = np.dtype((cls, np.dtype(fields, align=True)))

    @classmethod
    def zeros(cls) -> Self:
        """Return a record whose fields are all 0 or False."""
        return cls.array(1)[0]

    @classmethod
    def array(cls, length: int) -> RecordArray[Self]:
        """Return an array of such records. Those that are never written take no memory."""
        return cast(RecordArray[Self], np.zeros(length, cls._layout))

    @classmethod
    def zeros_with_view(cls) -> tuple[Self, Self]:
        """Return a record for compiled code, and a view of the same memory for Python.

        The view is a ctypes structure. Its fields are plain Python numbers, and are quicker to
        reach than a record's, which matters where Python reads them at every step.
        """
        records = cls.array(1)
        return records[0], _structure_of(cls._layout).from_buffer(records)


class MutableCount(Record):
    """A record of one whole number, for a count that a named tuple holds and a kernel changes."""

    value: int


@functools.cache
def _structure_of(layout: np.dtype[Any]) -> Any:
    return np.ctypeslib.as_ctypes_type(layout)
