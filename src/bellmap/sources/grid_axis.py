"""What `from_variables` does for a continuous variable: it splits outcomes between points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.points import Neighbours, Points, Split, corners_of
from bellmap.sources.axis import Axis
from bellmap.sources.grid import Grid


class GridAxis(Axis):
    """The points of a `Grid`. Values are looked up with `bracket`, and not with `positions_of`."""

    labels: Points

    def __init__(self, name: str, grid: Grid) -> None:
        # The grid has checked its points, so the checks of an ordinary axis are skipped.
        self.name = name
        self.labels = Points(grid.points)
        self._array = grid.points

    def bracket(self, values: Any) -> Neighbours:
        """Find the neighbours of each of an array of next values."""
        if values.dtype.kind not in "fiub":
            raise ModelError(f"{self.name} is on a Grid, so step must give real numbers for it")
        return self.labels.bracket(values)

    def __str__(self) -> str:
        return self.labels.range_text()


def split_between_corners(
    probability: Floats, lowest_state: Ints, splits: Sequence[Split]
) -> tuple[Floats, Ints]:
    """Return the probabilities and next states with a column for each event and corner.

    The arguments broadcast to pairs x events. An event's corners are in consecutive columns.
    """
    corners = corners_of(lowest_state, splits)
    corner_probability = probability[..., np.newaxis] * corners.weight
    next_state = np.broadcast_to(corners.state, corner_probability.shape)
    n_pairs = len(probability)
    return corner_probability.reshape(n_pairs, -1), next_state.reshape(n_pairs, -1)


def repeat_for_corners(per_event: Any, n_corners: int) -> Any:
    """Give each corner its event's column. What does not depend on the event stays one column."""
    if per_event.ndim == 0 or per_event.shape[-1] == 1:
        return per_event
    return np.repeat(per_event, n_corners, axis=-1)
