"""A model's state as text or as a picture, for its environment to render."""

from typing import Any

import numpy as np

from bellmap._util.spelling import visible
from bellmap.model.layout import Layout, Mark
from bellmap.model.mdp import MDP

_LETTERS = {Mark.FREE: ".", Mark.WALL: "#", Mark.GOAL: "G", Mark.HOLE: "H"}
# In the order of `Mark`.
_COLOURS = np.array([(238, 241, 245), (123, 128, 138), (0, 158, 115), (20, 22, 28)], np.uint8)
_AGENT, _INK = "#E69F00", "#1B1F27"
_SIDE, _LARGEST_CELL, _CARD = 512, 96, (512, 128)


def as_text(mdp: MDP, state: int) -> str:
    """Return the map with an @ for the agent, or else the state's name."""
    if (layout := mdp.layout) is None:
        return visible(mdp.space.state_names(np.array([state]))[0]) + "\n"
    cells = np.array([_LETTERS[mark] for mark in Mark])[layout.marks]
    cells[tuple(layout.cell_of[state])] = "@"
    return "".join("".join(row) + "\n" for row in cells)


def as_picture(mdp: MDP, state: int) -> Any:
    """Return the same as an array of red, green and blue."""
    from PIL import Image, ImageDraw, ImageFont

    if mdp.layout is not None:
        return _on_map(mdp.layout, state)
    card, name = Image.new("RGB", _CARD, "white"), as_text(mdp, state).strip()[:80]
    font = ImageFont.load_default(min(40, 900 // max(len(name), 1)))
    ImageDraw.Draw(card).text((_CARD[0] / 2, _CARD[1] / 2), name, _INK, font, "mm")
    return np.array(card)


def _on_map(layout: Layout, state: int) -> Any:
    from PIL import Image, ImageDraw

    unit = min(max(_SIDE // max(layout.shape), 1), _LARGEST_CELL)
    pixels = _COLOURS[layout.marks].repeat(unit, axis=0).repeat(unit, axis=1)
    if unit >= 8:
        pixels[::unit], pixels[:, ::unit] = 255, 255
    picture = Image.fromarray(pixels)
    (y, x), reach = (layout.cell_of[state] + 0.5) * unit, max(0.33 * unit, 4)
    ImageDraw.Draw(picture).ellipse((x - reach, y - reach, x + reach, y + reach), _AGENT, _INK)
    return np.array(picture)
