"""The replay of a solve or of a run, as an animated GIF."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike
from bellmap.results.replay import Frame, Replay
from bellmap.views.figures import page, style
from bellmap.views.figures.gif import write_gif
from bellmap.views.figures.maps import MapDrawing
from bellmap.views.figures.panels import Panels
from bellmap.views.figures.state_panels import state_panels
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.base import Presenter
from bellmap.views.presenters.parts import ChartSlice, StatesView
from bellmap.views.presenters.wording import number

# Each frame is a whole figure, so their number and resolution are limited to save time and space.
# Values change fastest at first, so the early frames are all kept, and the later ones are spread.
_EARLY_FRAMES = 15
_LATER_FRAMES = 15
_DPI = 80

_FRAME_MS = 300
# The result stays long enough to be read before the animation repeats.
_LAST_FRAME_MS = 2500


def save_animation(presenter: Presenter[Any], path: PathLike, section: ChartSlice) -> None:
    """Write a GIF with a picture for each of up to 30 frames of a result's replay."""
    view = presenter.states()
    if view is not None:
        # An animation goes through every stage.
        _, section = section.split_stage(view.table.space)
    replay = presenter.replay_in(section)
    if replay is None:
        raise BellmapError("this result has no animation; write .html or .png")
    is_estimate = view is not None and view.is_estimate
    frames = [replay.frames[position] for position in _frames_to_show(len(replay.frames))]
    heading = presenter.heading()
    images = [_render_frame(heading, replay, frame, is_estimate, section) for frame in frames]
    # A first frame with nothing visited can be set out differently from the last.
    images = [image.resize(images[-1].size) for image in images]
    durations = [_FRAME_MS] * len(images)
    durations[-1] = _LAST_FRAME_MS
    write_gif(images, durations, path)


def _frames_to_show(n_frames: int) -> Ints:
    """Return the positions of the early frames and of an even spread of the rest, in order."""
    last = n_frames - 1
    early = np.arange(min(_EARLY_FRAMES, n_frames))
    later = np.linspace(min(_EARLY_FRAMES, last), last, _LATER_FRAMES)
    return np.union1d(early, later.round().astype(int))


def _render_frame(
    heading: str, replay: Replay, frame: Frame, is_estimate: bool, section: ChartSlice
) -> Image.Image:
    """Draw one frame under the heading and its caption."""
    caption = frame.caption
    if frame.worth is not None and replay.optimal:
        optimum = number(replay.optimal.table.start_value)
        caption += f": {number(frame.worth)} from the start; the optimum is {optimum}"

    figure = Figure(layout="constrained", dpi=_DPI)
    body_size = page.lay_out(figure, _frame_panels(replay, frame, is_estimate, section))
    page.add_heading(figure, body_size, heading, [caption])
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _frame_panels(replay: Replay, frame: Frame, is_estimate: bool, section: ChartSlice) -> Panels:
    """Return a frame's panels, so drawn that only what changes between frames moves."""
    view = StatesView(frame.table, "Values", is_estimate=is_estimate)
    panels = state_panels(view, "auto", section)
    # A legend's entries would come and go, and shift the layout.
    panels.legend = []
    layout = frame.table.space.layout
    if layout is None:
        return panels

    all_values = [other.table.V[coloured_states(other.table)] for other in replay.frames]
    shared_scale = style.colour_scale(*all_values)

    def draw_map(ax: Axes) -> None:
        drawing = MapDrawing(ax, frame.table, layout, shared_scale)
        drawing.draw_values(below_arrows=True)
        drawing.draw_arrows(above_values=drawing.has_room_for_values)
        if frame.wrong is not None:
            drawing.draw_mistakes(frame.wrong & frame.table.visited)

    panels.main = [draw_map]
    panels.scale = shared_scale
    return panels
