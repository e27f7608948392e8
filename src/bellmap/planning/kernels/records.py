"""Mutable records with named, typed fields, which Python and compiled kernels share."""

import inspect
import operator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

# NumPy lets a record type derive from `np.void`, as `np.record` does, but its type stubs do not.
if TYPE_CHECKING:
    _Void = object
else:
    _Void = np.void


class Record(_Void):
    """A NumPy record whose fields are declared as a dataclass's are.

    A field is a `float`, an `int`, a `bool` or another `Record`. Numba passes a record by
    reference, so Python sees what a kernel sets. Fields are read as NumPy scalars, so a division
    by 0 gives infinity in Python just as it does in compiled code.

    `np.record` would serve too, but it looks fields up in Python, which was measured to take 3 to
    6 times as long.
    """

    _layout: ClassVar[np.dtype[Any]]
    __setattr__ = np.void.__setitem__

    def __init_subclass__(cls) -> None:
        fields = []
        for name, field_type in inspect.get_annotations(cls).items():
            is_nested = issubclass(field_type, Record)
            fields.append((name, field_type._layout if is_nested else field_type))
            setattr(cls, name, property(operator.itemgetter(name)))
        cls._layout = np.dtype((cls, fields))

    @classmethod
    def zeros(cls) -> Self:
        """Return a record whose fields are all 0 or False."""
        record: Self = np.zeros(1, cls._layout)[0]
        return record
