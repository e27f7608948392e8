"""The names that users give to states and actions, and their positions in arrays."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.spelling import folded, printed

# Any hashable value; typed loosely so that callers can use what they put in.
Label = Any
_WHOLE = int, np.integer


def is_labelled(given: object) -> bool:
    """Whether `given` is a pandas Series or DataFrame, without importing pandas."""
    return hasattr(given, "axes") and hasattr(given, "iloc")


def _loose(text: str) -> str:
    """Drop letter case, brackets, spaces after commas, and the apostrophe of an export."""
    return re.sub(r"^'|^[(\[]|[)\]]$|(?<=,) +|(?<=\d)\.0$", "", _as_digits(folded(text)))


def _as_digits(text: str) -> str:
    return text.replace("false", "0").replace("true", "1") if "," in text else text


class Labels(Sequence[Label]):
    """An immutable sequence of distinct labels, with constant-time lookup."""

    def __init__(self, items: Iterable[Label]) -> None:
        self._items: Sequence[Label] = (
            items if isinstance(items, range) and items.step == 1 else tuple(items)
        )

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self)}

    def find(self, label: Label) -> int | None:
        """Return the position of `label`, or None if it is not here."""
        if type(self._items) is range and isinstance(label, _WHOLE):
            position = int(label) - self._items.start
            return position if 0 <= position < len(self._items) else None
        if isinstance(label, np.ndarray):
            label = label.tolist()
        label = tuple(label) if isinstance(label, list) else label
        if type(self._items) is range and isinstance(label, tuple | str):
            return None
        try:
            return self._positions.get(label)
        except TypeError:
            return None

    @cached_property
    def _printed_positions(self) -> dict[str, int]:
        return {printed(label): position for position, label in enumerate(self)}

    @cached_property
    def _loose_positions(self) -> dict[str, int]:
        """Positions by the loose form of a label, where only one has that."""
        exact = self._printed_positions
        sharing = Counter(loose := list(map(_loose, exact)))
        return {
            text: at for text, at in zip(loose, exact.values(), strict=True) if sharing[text] == 1
        } | exact

    def match(self, label: Label) -> int | None:
        """Like `find`, but also as people type labels: 3 for "3", "(2, 3)" for (2, 3), any case."""
        if (position := self.find(label)) is not None:
            return position
        if (text := printed(label)) in self._printed_positions:
            return self._printed_positions[text]
        return self._loose_positions.get(text, self._loose_positions.get(_loose(text)))

    def locate(self, label: Label, noun: str) -> int:
        """Return the position of `label`, or refuse it as an unknown `noun`."""
        position = self.match(label)
        if position is None:
            hint = suggestion(label, map(repr, self)) if isinstance(label, str) else ""
            raise BellmapError(f"there is no {noun} {label!r}{hint}")
        return position

    def state_of(self, observation: Any) -> Label:
        """Return the label for what an environment shows."""
        return observation

    def may_be_unmet(self, label: Label) -> bool:
        """Whether `label`, which is not here, may be a state that a learner never met."""
        return False

    @property
    def span(self) -> range | None:
        """The labels as a range, if they were given as one."""
        return self._items if isinstance(self._items, range) else None

    def at(self, positions: Ints) -> list[Label]:
        """Return the labels at `positions`."""
        return list(map((self._items or self).__getitem__, positions.tolist()))

    def index(self, value: Label, start: int = 0, stop: int | None = None) -> int:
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
        more = f", ... {len(self):,} in all" if len(self) > 12 else ""
        return f"[{', '.join(map(repr, self[:12]))}{more}]"


class GridLabels(Labels):
    """The (row, col) labels of a grid, held as arrays so that a million cost no tuples."""

    def __init__(self, state_at: Ints) -> None:
        """`state_at[row, col]` is the state's position, in reading order, or -1 for a wall."""
        super().__init__(())
        self.state_at = state_at
        self._count = int(np.count_nonzero(state_at >= 0))

    @cached_property
    def _cells(self) -> Ints:
        return np.argwhere(self.state_at >= 0).astype(np.int32)

    def find(self, label: Label) -> int | None:
        match label.tolist() if isinstance(label, np.ndarray) else label:
            case (int() | np.integer() as row, int() | np.integer() as col):
                rows, cols = self.state_at.shape
                if 0 <= row < rows and 0 <= col < cols and self.state_at[row, col] >= 0:
                    return int(self.state_at[row, col])
        return None

    def at(self, positions: Ints) -> list[Label]:
        return list(zip(*self._cells[positions].T.tolist(), strict=True))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Label]:
        return zip(*self._cells.T.tolist(), strict=True)

    def __getitem__(self, position: int | slice) -> Label:
        cells = self._cells[position].tolist()
        return [tuple(cell) for cell in cells] if isinstance(position, slice) else tuple(cells)
