"""The look that all figures share: colours, axes, and text that fits its cell.

The sizes in this package were chosen by eye. Lines and fonts are in points, as in matplotlib, and
the contents of a map or a chart are in cells.
"""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import Normalize
from matplotlib.text import Text
from matplotlib.ticker import ScalarFormatter

from bellmap._util.arrays import Floats
from bellmap.views.presenters.shortening import shortened_apart
from bellmap.views.presenters.wording import number, shortened

VALUE_COLOURS = mpl.colormaps["viridis"]
# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999"

# The colours of text, and of text that matters less.
INK = "#1B1F27"
MUTED = "#5B6270"
# The colours of the frame around a state that plays a worse action, and of the likeliest path.
WRONG = "#FF5A1F"
PATH = "#FF7BC0"
# The colours of cells that have no place on the scale of values.
WALL = "#7B808A"
HOLE = "#14161C"
GOAL = "#FFFFFF"
UNVISITED = "#E3E5E9"
ENDLESS_LOSS = "#5A1010"
_GRID_LINE = "#E6E8EC"

# The corners of a square around the origin.
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])

# Text in a cell cannot be read below the first size, and outweighs the heading above the second.
_SMALLEST_POINTS = 5.0
_LARGEST_POINTS = 26.0
# A digit's width, roughly, as a share of the font's size.
_CHARACTER_WIDTH = 0.62

# Values that agree to this share of their size get one colour, so that rounding does not show.
_EQUAL_RTOL = 1e-9
# The shares of red, green and blue in a colour's brightness, which is called its luma.
_LUMA_WEIGHTS = [0.299, 0.587, 0.114]
# Dark text is used on a colour that is brighter than this, which is about halfway.
_LIGHT_LUMA = 0.52
# From this size on, ticks are so wide that an x axis has room for only a few.
_WIDE_TICK = 10_000


def escaped(text: str, width: int = 60) -> str:
    """Return a user's label, cut to `width`, so that matplotlib does not read it as a formula."""
    return shortened(text, width).replace("$", r"\$")


def escaped_apart(texts: Sequence[str], width: int) -> list[str]:
    """Return some labels as `escaped` does, but cut so that no two look alike."""
    return [escaped(text, len(text)) for text in shortened_apart(texts, width)]


def colour_scale(*arrays: Floats) -> Normalize:
    """Return one colour scale that spans all the finite numbers in some arrays."""
    finite = np.concatenate([array[np.isfinite(array)] for array in arrays])
    if len(finite) == 0:
        return Normalize(0.0, 1.0)
    low = float(finite.min())
    high = float(finite.max())
    if high - low > _EQUAL_RTOL * abs(high):
        return Normalize(low, high)

    # All the values are equal, so they go in the middle of a scale of some width.
    margin = abs(high) / 10
    if margin == 0:
        margin = 1.0
    return Normalize(low - margin, high + margin)


def ink_on(backgrounds: Any) -> Any:
    """For one RGBA colour or an array of them, return dark or white, whichever reads better."""
    luma = np.asarray(backgrounds)[..., :3] @ _LUMA_WEIGHTS
    is_light = luma > _LIGHT_LUMA
    return np.where(is_light[..., None], mpl.colors.to_rgba(INK), 1.0)


class ThousandsFormatter(ScalarFormatter):
    """Writes the ticks of an axis that reaches a thousand as the text does, such as 50,000."""

    def _reaches_thousands(self) -> bool:
        if self.axis is None:
            return False
        low, high = self.axis.get_view_interval()
        return bool(max(abs(low), abs(high)) >= 1000)

    def __call__(self, x: float, pos: int | None = None) -> str:
        if self._reaches_thousands():
            # Rounding removes the floating-point noise in a tick's position.
            return number(round(x, 6), 10)
        return super().__call__(x, pos)

    def get_offset(self) -> str:
        return "" if self._reaches_thousands() else super().get_offset()


def finish_axes(ax: Axes, title: str, xlabel: str = "", ylabel: str = "") -> None:
    """Give a plot of curves or bars its labels, readable ticks, a grid and an open frame."""
    for axis in (ax.xaxis, ax.yaxis):
        # Only matplotlib's default is replaced, so that a formatter of the user's is kept.
        if type(axis.get_major_formatter()) is ScalarFormatter:
            axis.set_major_formatter(ThousandsFormatter())
    if np.abs(ax.get_xlim()).max() >= _WIDE_TICK:
        ax.locator_params("x", nbins=5)
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=_GRID_LINE, linewidth=0.8)


def limit_to_rows(ax: Axes, n_rows: int) -> None:
    """Make the y axis show rows 0 to `n_rows` - 1 from the top down, with a margin at each end."""
    ax.set_ylim(n_rows - 0.4, -0.6)


def longest_length(texts: list[str]) -> int:
    """Return the length of the longest text, or 1 if there are none, so that it can divide."""
    return max(map(len, texts), default=1)


class CellText(Text):
    """Text that is sized to the cells when it is drawn, and is left out if it would be too small.

    The size of a cell on the page is not known earlier, since it depends on the figure's layout.
    """

    def __init__(
        self, x: float, y: float, text: str, *, height: float, char_width: float, **style: Any
    ) -> None:
        """Centre text on (x, y). Its `height` and each character's width are limits, in cells."""
        super().__init__(x, y, text, ha="center", va="center_baseline", clip_on=True, **style)
        self._height_in_cells = height
        self._char_width_in_cells = char_width
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        corner, opposite_corner = self.axes.transData.transform([(0, 0), (1, 1)])
        cell_pixels = np.abs(opposite_corner - corner)
        cell_width, cell_height = cell_pixels / renderer.points_to_pixels(1.0)
        points_by_height = cell_height * self._height_in_cells
        points_by_width = cell_width * self._char_width_in_cells / _CHARACTER_WIDTH
        points = min(points_by_height, points_by_width)
        if points >= _SMALLEST_POINTS:
            self.get_fontproperties().set_size(min(points, _LARGEST_POINTS))
            super().draw(renderer)
