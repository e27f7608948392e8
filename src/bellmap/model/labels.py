"""The names that users give to states and actions, and their positions in arrays.

A label can be looked up in three ways. `find` wants the label itself. `match` also takes it as a
person would type it. `locate` is `match` with an error in place of None.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.spelling import fold_text, label_text

# A label is any hashable value. It is typed loosely so that callers can use what they put in.
Label = Any

_INTEGER_TYPES = (int, np.integer)
# A `repr` shows this many labels, which is about a line of short ones.
_MAX_LABELS_SHOWN = 12
# If the states are named tuples, one is expected among this many first states.
_LABELS_SAMPLED = 8
_IGNORED_IN_LOOSE_FORM = re.compile(
    r"""
    ^'              # the apostrophe that an export puts before a label
    | ^[(\[]        # the brackets around a tuple
    | [)\]]$
    | (?<=,)[ ]+    # spaces after a comma
    | (?<=\d)\.0$   # the end of a whole number that was written as a float
    """,
    re.VERBOSE,
)


def is_labelled(item: object) -> bool:
    """Whether `item` is a pandas Series or DataFrame. This does not import pandas."""
    return hasattr(item, "axes") and hasattr(item, "iloc")


def _loose_form(text: str) -> str:
    """Drop the differences between ways of typing one label: "(2, True)" becomes "2,1"."""
    text = fold_text(text)
    is_tuple = "," in text
    if is_tuple:
        text = text.replace("false", "0").replace("true", "1")
    return _IGNORED_IN_LOOSE_FORM.sub("", text)


class Labels(Sequence[Label]):
    """An immutable sequence of distinct labels, with constant-time lookup.

    A range stays a range, and needs no dictionary to find a number. A subclass that computes its
    labels stores no items, and overrides `find`, `at`, `__len__`, `__iter__` and `__getitem__`.
    """

    def __init__(self, items: Iterable[Label]) -> None:
        self._items: Sequence[Label]
        if isinstance(items, range) and items.step == 1:
            self._items = items
        else:
            self._items = tuple(items)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self)}

    @cached_property
    def _printed_positions(self) -> dict[str, int]:
        return {label_text(label): position for position, label in enumerate(self)}

    @cached_property
    def _loose_positions(self) -> dict[str, int]:
        """Positions by the loose form of a label, for the forms that only one label has."""
        loose_forms = [_loose_form(text) for text in self._printed_positions]
        n_labels_with = Counter(loose_forms)
        positions = {}
        for form, position in zip(loose_forms, self._printed_positions.values(), strict=True):
            if n_labels_with[form] == 1:
                positions[form] = position
        # A label that is printed as exactly such a form has the first claim to it.
        positions.update(self._printed_positions)
        return positions

    def find(self, label: Label) -> int | None:
        """Return the position of `label`, or None. An array or a list stands for a tuple."""
        if type(self._items) is range and isinstance(label, _INTEGER_TYPES):
            position = int(label) - self._items.start
            return position if 0 <= position < len(self._items) else None

        if isinstance(label, np.ndarray):
            label = label.tolist()
        if isinstance(label, list):
            label = tuple(label)
        if type(self._items) is range and isinstance(label, tuple | str):
            # These cannot equal a number, so the dictionary need not be built.
            return None
        try:
            return self._positions.get(label)
        except TypeError:  # The label is not hashable.
            return None

    def match(self, label: Label) -> int | None:
        """Like `find`, but also as people type labels: 3 for "3", "(2, 3)" for (2, 3), any case."""
        position = self.find(label)
        if position is not None:
            return position
        text = label_text(label)
        if text in self._printed_positions:
            return self._printed_positions[text]
        if text in self._loose_positions:
            return self._loose_positions[text]
        return self._loose_positions.get(_loose_form(text))

    def locate(self, label: Label, noun: str) -> int:
        """Like `match`, but refuse a label that is not here as an unknown `noun`."""
        position = self.match(label)
        if position is not None:
            return position
        hint = ""
        if isinstance(label, str):
            hint = suggestion(label, map(repr, self))
        raise BellmapError(f"there is no {noun} {label!r}{hint}")

    def state_of(self, observation: Any) -> Label:
        """Return the label of the state for an environment's observation."""
        return observation

    def may_be_unvisited(self, label: Label) -> bool:
        """Whether `label`, which is not here, may be a state that a learner never visited."""
        return False

    @property
    def span(self) -> range | None:
        """The labels as a range, if they were given as one."""
        return self._items if isinstance(self._items, range) else None

    def at(self, positions: Ints) -> list[Label]:
        """Return the labels at `positions`."""
        return list(map(self._items.__getitem__, positions.tolist()))

    def index(self, value: Label, start: int = 0, stop: int | None = None) -> int:
        """Return the position of a label. `start` and `stop` are ignored."""
        return self.locate(value, "label")

    def __contains__(self, label: object) -> bool:
        return self.find(label) is not None

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Label]:
        return iter(self._items)

    @overload
    def __getitem__(self, position: int) -> Label: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Label]: ...
    def __getitem__(self, position: int | slice) -> Label:
        return self._items[position]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        text = ", ".join(map(repr, self[:_MAX_LABELS_SHOWN]))
        if len(self) > _MAX_LABELS_SHOWN:
            text += f", ... {len(self):,} in all"
        return f"[{text}]"


class GridLabels(Labels):
    """The (row, col) labels of a grid, stored as arrays so that a million cost no tuples."""

    def __init__(self, state_at: Ints) -> None:
        """`state_at[row, col]` is the state's position, in reading order, or -1 for a wall."""
        super().__init__(())
        self.state_at = state_at
        self._n_states = int(np.count_nonzero(state_at >= 0))

    @cached_property
    def _cells(self) -> Ints:
        """States x 2: the row and column of each state."""
        return np.argwhere(self.state_at >= 0).astype(np.int32)

    def find(self, label: Label) -> int | None:
        if isinstance(label, np.ndarray):
            label = label.tolist()
        match label:
            case (int() | np.integer() as row, int() | np.integer() as col):
                n_rows, n_cols = self.state_at.shape
                is_on_grid = 0 <= row < n_rows and 0 <= col < n_cols
                if is_on_grid and self.state_at[row, col] >= 0:
                    return int(self.state_at[row, col])
        return None

    def at(self, positions: Ints) -> list[Label]:
        rows, cols = self._cells[positions].T.tolist()
        return list(zip(rows, cols, strict=True))

    def __len__(self) -> int:
        return self._n_states

    def __iter__(self) -> Iterator[Label]:
        rows, cols = self._cells.T.tolist()
        return zip(rows, cols, strict=True)

    def __getitem__(self, position: int | slice) -> Label:
        if isinstance(position, slice):
            return [tuple(cell) for cell in self._cells[position].tolist()]
        return tuple(self._cells[position].tolist())


def named_tuple_fields(labels: Sequence[Label]) -> tuple[str, ...] | None:
    """Return the fields of the states that are named tuples, if they all have the same."""
    if not any(hasattr(label, "_fields") for label in labels[:_LABELS_SAMPLED]):
        return None
    label_types = set(map(type, labels))
    distinct_fields = {kind._fields for kind in label_types if hasattr(kind, "_fields")}
    return distinct_fields.pop() if len(distinct_fields) == 1 else None
