"""A map's text as the page's drawing, and what a newcomer should be told about it."""

from typing import NamedTuple

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.model.layout import Mark
from bellmap.model.mdp import MDP
from bellmap.planning.graph.reachability import reachable_from
from bellmap.planning.problem import Problem
from bellmap.sources.maps.legend import Tile, make_tiles
from bellmap.sources.maps.text import read_rows, split_legend, split_settings

# The page solves the map again after each change, so its sides are limited to keep that quick.
MAX_SIDE = 60

_SYMBOLS = {Mark.FREE: ".", Mark.GOAL: "G", Mark.HOLE: "H", Mark.WALL: "#"}


class DrawingCell(NamedTuple):
    """One cell of the page's drawing. The page receives it as a list of these two fields."""

    symbol: str
    """One of the characters S, G, H, # and "."."""
    reward: float | None
    """The reward that the map's legend gives the cell, if it gives one."""


Drawing = list[list[DrawingCell]]


def read_drawing(text: str) -> Drawing:
    """Return the cells of a map's text, row by row, refusing a map too large for the page."""
    lines, legend = split_legend(text, ())
    # A drawing keeps only the legend's rewards, so the usual ones may be anything.
    tiles = make_tiles(legend, step_reward=0, goal_reward=0, hole_reward=0)
    map_lines, _ = split_settings(lines)
    rows = read_rows(map_lines, tiles)
    n_rows = len(rows)
    n_columns = len(rows[0])
    if max(n_rows, n_columns) > MAX_SIDE:
        raise BellmapError(
            f"the playground takes maps of up to {MAX_SIDE} x {MAX_SIDE}, "
            f"not {n_rows} x {n_columns}"
        )
    cells = {character: _cell_for(tile) for character, tile in tiles.items()}
    return [[cells[character] for character in row] for row in rows]


def _cell_for(tile: Tile) -> DrawingCell:
    symbol = "S" if tile.start else _SYMBOLS[tile.mark]
    reward = tile.reward if tile.own_reward else None
    return DrawingCell(symbol, reward)


def advice_on(drawing: Drawing, mdp: MDP) -> str | None:
    """Say what a map lacks or has twice, in terms of the page's tools, or else return None."""
    symbols = {cell.symbol for row in drawing for cell in row}
    if "G" not in symbols:
        return "There is no goal. Choose Goal and click a cell to add one."
    if "S" not in symbols:
        return (
            "There is no start, so any free cell is one. Choose Start and click a cell to set it."
        )
    if not _can_reach_goal(mdp):
        return "The start is walled in: no way leads to a goal. Choose Erase and open one."
    n_starts = sum(cell.symbol == "S" for row in drawing for cell in row)
    if n_starts > 1:
        return (
            f"There are {n_starts} starts. Each episode begins at one of them at random, so the "
            "verdict gives their mean value. Choose Erase to remove one."
        )
    return None


def _can_reach_goal(mdp: MDP) -> bool:
    """Return whether some outcome of a state that can be reached from the start enters a goal."""
    assert mdp.layout is not None
    is_reached = reachable_from(Problem.of(mdp), mdp.start > 0)
    pair_is_reached = is_reached[mdp.space.pair_state]
    outcome_is_reached = pair_is_reached[mdp.dynamics.outcome_pair()]
    entered_states = mdp.dynamics.next_state[outcome_is_reached]
    return bool(np.isin(mdp.layout.states_marked(Mark.GOAL), entered_states).any())
