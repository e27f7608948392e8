"""Why some units get no action."""

from typing import Any

import numpy as np

from bellmap._util.arrays import Flags


class Reasons:
    """The first reason that was found for each row, if any."""

    def __init__(self, n_rows: int) -> None:
        self._texts: list[str | None] = [None]
        self._text_of_row = np.zeros(n_rows, np.int32)

    @property
    def has_none(self) -> Flags:
        """Per row: whether nothing stands in the way of an action so far."""
        return np.asarray(self._text_of_row == 0)

    def add(self, rows: Flags, text: str) -> None:
        """Give a reason to those of the flagged rows that have none yet."""
        self._text_of_row[rows & self.has_none] = len(self._texts)
        self._texts.append(text)

    def clear(self, rows: Flags) -> None:
        """Take back the reasons of the flagged rows."""
        self._text_of_row[rows] = 0

    def by_row(self) -> Any:
        """Return an array with each row's reason, or None."""
        return np.array(self._texts, object)[self._text_of_row]

    def counts(self) -> dict[str, int]:
        """Return how many rows have each reason."""
        counts = np.bincount(self._text_of_row, minlength=len(self._texts)).tolist()
        pairs = zip(self._texts, counts, strict=True)
        return {text: count for text, count in pairs if text is not None and count > 0}
