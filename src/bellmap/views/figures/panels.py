"""The description of a figure's panels, before they are set out on a page."""

from collections.abc import Callable
from dataclasses import dataclass, field

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

# A panel is a function that draws on the axes that it is given.
DrawPanel = Callable[[Axes], None]

# The width over the height of a panel of curves.
PLOT_ASPECT = 1.3


@dataclass
class Panels:
    """What a figure shows below its heading."""

    main: list[DrawPanel] = field(default_factory=list)
    """The panels of equal size that go in a grid. They show the states, or else several plots."""
    extra: list[DrawPanel] = field(default_factory=list)
    """The plots that go beside or below the grid. Without a grid, this is the only plot."""
    scale: Normalize | None = None
    """The scale of the main panels' colour bar, if they have one."""
    first_scaled: int = 0
    """The position of the first main panel whose colours follow that scale."""
    value_name: str = "value"
    """The label of the colour bar."""
    aspect: float = 1.0
    """A main panel's width over its height."""
    n_columns: int | None = None
    """How many main panels belong in a row, if it matters."""
    legend: list[Artist] = field(default_factory=list)
    """The entries of the legend that all the panels share."""
