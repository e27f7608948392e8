"""Colours, and text that stays text and fits its cell."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import Normalize
from matplotlib.text import Text
from matplotlib.ticker import ScalarFormatter

from bellmap._util.arrays import Floats
from bellmap.views.presenters.wording import number, shortened

VALUES = mpl.colormaps["viridis"]
# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999"
WRONG, PATH, INK, MUTED = "#FF5A1F", "#FF7BC0", "#1B1F27", "#5B6270"
WALL, HOLE, GOAL, UNVISITED, LOST = "#7B808A", "#14161C", "#FFFFFF", "#E3E5E9", "#5A1010"

# The corners of a square around the origin.
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_SMALLEST_POINTS, _LARGEST_POINTS = 5.0, 26.0
_CHARACTER_WIDTH = 0.62


def escaped(text: str, width: int = 60) -> str:
    """Return a user's label so that matplotlib does not read it as a formula."""
    return shortened(text, width).replace("$", r"\$")


def scale_of(*values: Floats) -> Normalize:
    """Return one colour scale for all the finite numbers in `values`."""
    finite = np.concatenate([each[np.isfinite(each)] for each in values])
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    margin = 0.0 if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1.0
    return Normalize(low - margin, high + margin)


def ink_on(colours: Any) -> Any:
    """Return black or white for each of some RGBA colours, whichever reads better on it."""
    light = np.asarray(colours)[..., :3] @ [0.299, 0.587, 0.114] > 0.52
    return np.where(light[..., None], mpl.colors.to_rgba(INK), 1.0)


class Grouped(ScalarFormatter):
    """Writes ticks of a thousand and more as the text does: 50,000."""

    def _is_large(self) -> bool:
        return self.axis is not None and max(map(abs, self.axis.get_view_interval())) >= 1000

    def __call__(self, x: float, pos: int | None = None) -> str:
        return number(round(x, 6), 10) if self._is_large() else super().__call__(x, pos)

    def get_offset(self) -> str:
        return "" if self._is_large() else super().get_offset()


def tidy(ax: Axes, title: str, xlabel: str, ylabel: str) -> None:
    """Dress a plot of curves or bars."""
    for axis in (ax.xaxis, ax.yaxis):
        if type(axis.get_major_formatter()) is ScalarFormatter:
            axis.set_major_formatter(Grouped())
    if np.abs(ax.get_xlim()).max() >= 10_000:
        ax.locator_params("x", nbins=5)
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#E6E8EC", linewidth=0.8)


class CellText(Text):
    """Text sized to the cells when it is drawn, so that it suits any axes; hidden if too small."""

    def __init__(
        self, x: float, y: float, text: str, room: tuple[float, float], **style: Any
    ) -> None:
        """`room` is the height of the text and the width of one character, in cells."""
        super().__init__(x, y, text, ha="center", va="center_baseline", clip_on=True, **style)
        self._room = room
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        corners = self.axes.transData.transform([(0, 0), (1, 1)])
        width, height = np.abs(corners[1] - corners[0]) / renderer.points_to_pixels(1.0)
        points = min(height * self._room[0], width * self._room[1] / _CHARACTER_WIDTH)
        if points >= _SMALLEST_POINTS:
            self.get_fontproperties().set_size(min(points, _LARGEST_POINTS))
            super().draw(renderer)
