"""A replay as an animated GIF."""

import dataclasses
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.results.replay import Frame, Replay
from bellmap.views.figures import page, style
from bellmap.views.figures.maps import MapDrawing
from bellmap.views.figures.panels import Panels, state_panels
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.base import Presenter
from bellmap.views.presenters.parts import ChartSlice, StatesView
from bellmap.views.presenters.wording import number

_MOST_FRAMES = 30
_FRAME_MS, _LAST_FRAME_MS = 300, 2500
_DPI = 80


def save_animation(presenter: Presenter[Any], path: PathLike) -> None:
    """Write a picture for each of up to 30 moments of a result's replay."""
    replay = presenter.replay()
    if replay is None:
        raise BellmapError("this result has no animation; write .html or .png")
    count, first = len(replay.frames), _MOST_FRAMES // 2
    later = np.linspace(min(first, count - 1), count - 1, _MOST_FRAMES - first).round().astype(int)
    picks = np.union1d(np.arange(min(first, count)), later)
    images = [_picture(presenter.heading(), replay, replay.frames[pick]) for pick in picks]
    # A first moment with nothing visited can be set out differently from the last.
    images = [image.resize(images[-1].size) for image in images]
    durations = [_FRAME_MS] * (len(images) - 1) + [_LAST_FRAME_MS]
    with replacing(path) as scratch:
        images[0].save(
            scratch, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0
        )


def _picture(heading: str, replay: Replay, frame: Frame) -> Image.Image:
    figure = Figure(layout="constrained", dpi=_DPI)
    line = frame.caption
    if frame.worth is not None and replay.optimal:
        best = number(replay.optimal.table.start_value)
        line += f": {number(frame.worth)} from the start; the optimum is {best}"
    page.add_heading(figure, page.lay_out(figure, _panels(replay, frame)), heading, [line])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]


def _panels(replay: Replay, frame: Frame) -> Panels:
    """Hold the colours to one scale for all moments, so that only what changes moves."""
    layout = frame.table.space.layout
    panels = dataclasses.replace(
        state_panels(StatesView(frame.table, "Values"), "auto", ChartSlice()), key=[]
    )
    if layout is None:
        return panels
    scale = style.scale_of(*(each.table.V[coloured_states(each.table)] for each in replay.frames))

    def draw(ax: Axes) -> None:
        drawing = MapDrawing(ax, frame.table, layout, scale)
        drawing.numbers(below_arrows=True)
        drawing.arrows(above_numbers=drawing.has_room_for_numbers)
        if frame.wrong is not None:
            drawing.mistakes(frame.wrong & frame.table.visited)

    return dataclasses.replace(panels, states=[draw], scale=scale)
