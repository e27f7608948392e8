"""`Grid` marks a variable of `from_variables` as continuous."""

from collections.abc import Iterable, Iterator

import numpy as np

from bellmap._util.arrays import Floats, as_floats, freeze
from bellmap._util.errors import ModelError
from bellmap.model.limits import check_size
from bellmap.model.points import Points

# Two points that differ by less than this share of their size were surely meant as one. It allows
# for some hundreds of roundings.
_LEAST_RELATIVE_GAP = 1e-13


class Grid:
    """A continuous variable of `from_variables`, which is computed at some points.

    `step` may lead to any value from the first point to the last. A value x between the neighbours
    a and b goes to b with the probability (x - a) / (b - a), and otherwise to a, so its mean is
    kept. Results take any point in the range. Their bounds hold for the grid, and not for the
    continuous problem, so a solution also says how far it moves on a grid half as fine.

    Args:
        points: At least two finite numbers in rising order. They need not be evenly spaced.

    Attributes:
        points: Those numbers, as an array.

    Raises:
        BellmapError: If the points are too few, are not finite numbers, or do not rise.

    Example:
        Half of a stock is sold in each step.

        >>> import bellmap as bm
        >>> def step(state, action, event):
        ...     return state.stock / 2, state.stock / 2
        >>> variables = {"stock": bm.Grid([0, 1, 4])}
        >>> mdp = bm.from_variables(variables, ["sell"], {0: 1}, step, gamma=0.5)
        >>> [(round(chance, 2), state) for chance, state, *_ in mdp.outcomes((4,), "sell")]
        [(0.67, (1.0,)), (0.33, (4.0,))]
        >>> round(bm.solve(mdp).value((3,)), 3)
        2.0
    """

    def __init__(self, points: Iterable[float]) -> None:
        if isinstance(points, str) or not isinstance(points, Iterable):
            raise ModelError(f"a Grid takes its points, as np.linspace(0, 1, 50), not {points!r}")
        if isinstance(points, range):
            check_size(states=len(points))
        if not isinstance(points, np.ndarray):
            points = list(points)
        self.points: Floats = freeze(np.array(as_floats("the points of a Grid", points)))
        _check_points(self.points)

    def __iter__(self) -> Iterator[float]:
        return map(float, self.points)

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<Grid of {len(self):,} points from {Points(self.points).range_text()}>"


def _check_points(points: Floats) -> None:
    if points.ndim != 1 or len(points) < 2:
        raise ModelError("a Grid needs one list of at least 2 points; give each variable its own")
    check_size(states=len(points))
    if not np.isfinite(points).all():
        raise ModelError(
            f"the points of a Grid must be finite, and one is {points[~np.isfinite(points)][0]}"
        )
    rises = np.diff(points) > _LEAST_RELATIVE_GAP * np.abs(points[1:])
    if not rises.all():
        position = int(rises.argmin())
        raise ModelError(
            f"the points of a Grid must rise, but {points[position]:.12g} is followed by "
            f"{points[position + 1]:.12g}; sort them, and give each only once"
        )
