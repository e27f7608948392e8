"""Mutable records with named, typed fields, which compiled code and Python can share.

Compiled code cannot change a named tuple, and cannot take an ordinary object. It can read and set
the fields of a NumPy record by name, as Python can. So a class that only annotates its fields, as
`bool`, `int` or `float`, describes a record, and `new_record` or `new_records` makes one:

    >>> class Score:
    ...     games: int
    ...     points: float
    >>> score = new_record(Score)
    >>> score.games += 1
    >>> print(score.games, score.points)
    1 0.0

A field must not be named like an attribute of NumPy's scalars, such as `size` or `mean`. A compiled
function can take a tuple that holds a record, but Numba cannot return one.
"""

import ctypes
from functools import cache
from typing import Any, Protocol, Self, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

FieldsT = TypeVar("FieldsT")
FieldsT_co = TypeVar("FieldsT_co", covariant=True)

_C_TYPES = {bool: ctypes.c_bool, int: ctypes.c_int64, float: ctypes.c_double}


class RecordArray(Protocol[FieldsT_co]):
    """A NumPy array of records, as the type checker should see it."""

    @overload
    def __getitem__(self, position: int, /) -> FieldsT_co: ...
    @overload
    def __getitem__(self, field: str, /) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, positions: slice, /) -> Self: ...

    def __len__(self) -> int: ...

    def copy(self) -> Self: ...


class MutableCount:
    """A record of one whole number, for a count that a named tuple holds and a rule changes."""

    value: int


def new_record(fields: type[FieldsT]) -> FieldsT:
    """Return a record with the fields that the class annotates, all zero or false."""
    return new_records(fields, 1)[0]


def new_records(fields: type[FieldsT], length: int) -> RecordArray[FieldsT]:
    """Return an array of such records. Those that are never written take no memory."""
    return cast(RecordArray[FieldsT], np.zeros(length, _dtype_of(_c_fields(fields))))


def new_record_and_view(fields: type[FieldsT]) -> tuple[FieldsT, FieldsT]:
    """Return a record for compiled code, and a view of the same memory for Python.

    The view is a ctypes structure, whose fields Python reaches much faster than a record's.
    """
    records = new_records(fields, 1)
    structure = _structure_of(_c_fields(fields))
    return records[0], structure.from_buffer(records)


def _c_fields(fields: type) -> tuple[tuple[str, type], ...]:
    return tuple((name, _C_TYPES[kind]) for name, kind in fields.__annotations__.items())


@cache
def _structure_of(c_fields: tuple[tuple[str, type], ...]) -> Any:
    return type("Structure", (ctypes.Structure,), {"_fields_": c_fields})


@cache
def _dtype_of(c_fields: tuple[tuple[str, type], ...]) -> np.dtype[Any]:
    """Return the type of a record that is laid out as the C structure is."""
    return np.dtype((np.record, np.dtype(_structure_of(c_fields))))
