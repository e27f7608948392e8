"""Draws a model's state as text or as a picture, for its environment to render."""

from typing import Any

import numpy as np

from bellmap._util.spelling import escape_controls
from bellmap.model.layout import Layout, Mark
from bellmap.model.mdp import MDP

_LETTER_OF_MARK = {Mark.FREE: ".", Mark.WALL: "#", Mark.GOAL: "G", Mark.HOLE: "H"}
_RGB_OF_MARK = {
    Mark.FREE: (238, 241, 245),
    Mark.WALL: (123, 128, 138),
    Mark.GOAL: (0, 158, 115),
    Mark.HOLE: (20, 22, 28),
}
# These hold the same as arrays, which a whole map of marks can index.
_LETTERS = np.array([_LETTER_OF_MARK[mark] for mark in Mark])
_COLOURS = np.array([_RGB_OF_MARK[mark] for mark in Mark], np.uint8)
_AGENT_COLOUR = "#E69F00"
_INK_COLOUR = "#1B1F27"
_GRID_LINE_RGB = (255, 255, 255)

# The sizes below are in pixels, and are round figures chosen for their looks.
# A map's longer side is about this long, unless its cells would then be huge or under a pixel.
_MAP_SIDE = 512
_MAX_CELL_SIDE = 96
# Lines between smaller cells would hide the cells.
_MIN_CELL_SIDE_FOR_LINES = 8
# The agent is a disc inside its cell, but one that can still be seen on a large map.
_AGENT_RADIUS_PER_CELL_SIDE = 0.33
_MIN_AGENT_RADIUS = 4

# A model without a map shows the state's name on a card.
_CARD_WIDTH = 512
_CARD_HEIGHT = 128
_MAX_NAME_LENGTH = 80
_MAX_FONT_SIZE = 40
# A letter is a little over half as wide as its font size, so this makes a name fit the card.
_MAX_FONT_SIZE_TIMES_LENGTH = 900


def as_text(mdp: MDP, state: int) -> str:
    """Return the map with an @ for the agent, or else the state's name."""
    layout = mdp.layout
    if layout is None:
        (name,) = mdp.space.state_names(np.array([state]))
        return escape_controls(name) + "\n"
    letters = _LETTERS[layout.marks]
    row, column = layout.cell_of[state]
    letters[row, column] = "@"
    return "".join("".join(line) + "\n" for line in letters)


def as_picture(mdp: MDP, state: int) -> Any:
    """Return what `as_text` shows as an array of height x width x (red, green, blue)."""
    if mdp.layout is not None:
        return _draw_map(mdp.layout, state)
    name = as_text(mdp, state).strip()
    return _draw_card(name[:_MAX_NAME_LENGTH])


def _draw_card(name: str) -> Any:
    """Draw a name in the middle of a white card."""
    from PIL import Image, ImageDraw, ImageFont

    font_size = min(_MAX_FONT_SIZE, _MAX_FONT_SIZE_TIMES_LENGTH // max(len(name), 1))
    font = ImageFont.load_default(font_size)
    card = Image.new("RGB", (_CARD_WIDTH, _CARD_HEIGHT), "white")
    centre = (_CARD_WIDTH / 2, _CARD_HEIGHT / 2)
    ImageDraw.Draw(card).text(centre, name, fill=_INK_COLOUR, font=font, anchor="mm")
    return np.array(card)


def _draw_map(layout: Layout, state: int) -> Any:
    """Draw a map as coloured cells, with a disc for the agent."""
    from PIL import Image, ImageDraw

    cell_side = _MAP_SIDE // max(layout.shape)
    cell_side = min(max(cell_side, 1), _MAX_CELL_SIDE)
    pixels = _COLOURS[layout.marks].repeat(cell_side, axis=0).repeat(cell_side, axis=1)
    if cell_side >= _MIN_CELL_SIDE_FOR_LINES:
        pixels[::cell_side, :] = _GRID_LINE_RGB
        pixels[:, ::cell_side] = _GRID_LINE_RGB

    picture = Image.fromarray(pixels)
    y, x = (layout.cell_of[state] + 0.5) * cell_side
    radius = max(_AGENT_RADIUS_PER_CELL_SIDE * cell_side, _MIN_AGENT_RADIUS)
    bounding_box = (x - radius, y - radius, x + radius, y + radius)
    ImageDraw.Draw(picture).ellipse(bounding_box, fill=_AGENT_COLOUR, outline=_INK_COLOUR)
    return np.array(picture)
