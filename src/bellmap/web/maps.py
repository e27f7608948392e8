"""A map's text as the page's drawing, and what a newcomer should be told about it.

A drawing is rows of cells. A cell is one of the characters S, G, H, # and ".", with a reward
of its own or None.
"""

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.model.layout import Mark
from bellmap.model.mdp import MDP
from bellmap.planning.graph.reachability import reachable_from
from bellmap.planning.problem import Problem
from bellmap.sources.maps.legend import make_tiles
from bellmap.sources.maps.text import read_rows, split_legend, split_settings

MAX_SIDE = 60
Cell = tuple[str, float | None]

_SIGNS = {Mark.FREE: ".", Mark.GOAL: "G", Mark.HOLE: "H", Mark.WALL: "#"}


def drawing_of(text: str) -> list[list[Cell]]:
    """Return the cells of a map's text, refusing one that is too large for the page."""
    lines, legend = split_legend(text, ())
    tiles = make_tiles(legend, step_reward=0, goal_reward=0, hole_reward=0)

    def cell(character: str) -> Cell:
        tile = tiles[character]
        return "S" if tile.start else _SIGNS[tile.mark], tile.reward if tile.own_reward else None

    rows = read_rows(split_settings(lines)[0], tiles)
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise BellmapError(
            f"the playground takes maps of up to {MAX_SIDE} x {MAX_SIDE}, "
            f"not {len(rows)} x {len(rows[0])}"
        )
    return [list(map(cell, row)) for row in rows]


def advice_on(drawing: list[list[Cell]], mdp: MDP) -> str | None:
    """Say what a map lacks, in terms of the page's tools."""
    kinds = {kind for row in drawing for kind, _ in row}
    if "G" not in kinds:
        return "There is no goal. Choose Goal and click a cell to add one."
    if "S" not in kinds:
        return (
            "There is no start, so any free cell is one. Choose Start and click a cell to set it."
        )
    assert mdp.layout is not None
    dynamics, reached = mdp.dynamics, reachable_from(Problem.of(mdp), mdp.start > 0)
    entered = dynamics.next_state[reached[mdp.space.pair_state][dynamics.outcome_pair()]]
    if not np.isin(mdp.layout.states_marked(Mark.GOAL), entered).any():
        return "The start is walled in: no way leads to a goal. Choose Erase and open one."
    return None
