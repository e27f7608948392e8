"""`gridworld`: the states and moves of a map."""

import dataclasses
import os
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap._util.errors import ModelError, require_probability
from bellmap.model.builder import build
from bellmap.model.labels import GridLabels, Labels
from bellmap.model.layout import DIRECTIONS, Layout, Mark
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, ObjectiveOptions
from bellmap.model.outcomes import Pairs
from bellmap.model.payments import Payments
from bellmap.model.start import States, named_states, terminal_flags
from bellmap.sources.maps.definition import ADDED_GOAL, DEFAULT_SETTINGS, define_map
from bellmap.sources.maps.legend import Legend, Tile, read_legend
from bellmap.sources.maps.map_source import text_of_map

# These are the settings of a map that states none.
MAP_DEFAULTS = {"gamma": DEFAULT_GAMMA, **DEFAULT_SETTINGS}

# These are the positions of the moves in `DIRECTIONS`.
_UP, _DOWN, _LEFT, _RIGHT = range(4)
# Each action has a row: the move that it intends, and then the two to which it can slip.
_POSSIBLE_MOVES = np.array(
    [
        [_UP, _LEFT, _RIGHT],
        [_DOWN, _LEFT, _RIGHT],
        [_LEFT, _UP, _DOWN],
        [_RIGHT, _UP, _DOWN],
    ]
)


class _TiledMap(NamedTuple):
    """A map's cells as arrays. Its states are the cells that are not walls, in reading order."""

    layout: Layout
    arrival_reward: Floats
    """For each state, the reward of a move that arrives in it."""
    is_start: Flags
    """For each state, whether it is drawn as a start."""
    used_tiles: dict[str, Tile]
    """The tiles that some state has, by their characters."""


def gridworld(
    text: str | Sequence[str] | os.PathLike[str],
    *,
    slip: float | None = None,
    step_reward: float | None = None,
    goal_reward: float | None = None,
    hole_reward: float | None = None,
    legend: Legend | str | Sequence[str] | None = None,
    goal: States = (),
    require_reward: bool = True,
    encoding: str | None = None,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model from a map: its text, a list of its rows, or a `Path` to it.

    `S` is a start, `G` a goal, `H` a hole, `#` a wall, and `.` or `F` is free. Goals and holes end
    the episode. Several starts are equally likely, and with none, any free cell is one.

    States are `(row, col)`, and actions are "up", "down", "left" and "right". A move pays the
    reward of the cell that it arrives in. A move into a wall or the edge arrives where it began.

    The text may also have a legend, in lines such as `T = -5`. Lines such as `slip = 0.2` give the
    map its own gamma, horizon, slip and rewards. Arguments win over both. A title is skipped,
    unless it could be a setting. A size above the map, such as `4 4` or `4x4`, is checked.

    Args:
        text: The map as a string or a list of rows, or the `Path` of a text file or a workbook. A
            string is never taken as the name of a file.
        slip: The chance of veering to a side, split evenly between the two. It is 0 by default.
        step_reward: The reward of a move that arrives in a free cell, 0 by default.
        goal_reward: What a move onto a goal pays instead, 1 by default.
        hole_reward: What a move into a hole pays instead, 0 by default.
        legend: The meanings of other characters, such as `{"T": -5, "X": "wall", "$": "goal 10"}`
            or "1=wall,0=free". A meaning is a reward, one of the words wall, goal, hole, end, start
            and free, or a word and a reward. A space can be a cell too.
        goal: A cell, or a list of cells, to make goals, as for a map that marks none.
        require_reward: Whether to refuse a map with no goal and no reward, in which every policy
            is worth 0. Pass False to draw such a map, or to study a walk on it.
        encoding: The encoding of a file that is not Unicode, such as "cp1251".
        **objective: `gamma`, `horizon` or `average`, and `minimize`. A map gets gamma 0.99 unless
            it or these say otherwise.

    Returns:
        The model, with the layout by which its results are drawn as a map.

    Raises:
        ModelError: If the map is empty or too large, or has an unknown character, rows of unequal
            lengths or no free cell; if its legend, a setting or its stated size is wrong; or if no
            cell would pay a stated `goal_reward` or `hole_reward`.
        BellmapError: If the file cannot be read, or another argument is not valid.

    Example:
        >>> import bellmap as bm
        >>> room = bm.gridworld(["S.G", ".#H"], step_reward=-1, goal_reward=10, gamma=1)
        >>> result = bm.solve(room)
        >>> result.action((0, 0)), round(result.start_value, 3)
        ('right', 9.0)
    """
    path = text if isinstance(text, os.PathLike) else None
    text = text_of_map(text, encoding)
    caller_legend = read_legend(legend)
    arguments = {
        "slip": slip,
        "step_reward": step_reward,
        "goal_reward": goal_reward,
        "hole_reward": hole_reward,
    }
    definition = define_map(text, caller_legend, arguments, objective)
    slip = require_probability("slip", definition.settings["slip"])
    tiles = definition.tiles()

    layout, arrival_reward, is_start, used_tiles = _tile_map(definition.rows, tiles, goal)
    marks = layout.marks
    if not (marks == Mark.FREE).any():
        raise ModelError("the map has no free cell to move from")
    if require_reward and not arrival_reward.any() and not (marks == Mark.GOAL).any():
        raise _no_reward_error(definition.rows, tiles)
    definition.refuse_unpaid_rewards(used_tiles)

    mdp = build(
        _make_pairs(layout, arrival_reward, slip),
        definition.objective,
        start=_start_distribution(is_start),
        terminal=marks[marks != Mark.WALL] != Mark.FREE,
        layout=layout,
        name="grid world",
        path=path,
    )
    # A sensitivity analysis finds the settings that it may vary among these keywords.
    settings = definition.variable_settings(used_tiles)
    remake = partial(_remake_map, text, legend=caller_legend, goal=goal, **settings)
    return dataclasses.replace(mdp, remake=remake)


def _remake_map(text: str, **options: Any) -> MDP:
    """Build a map again with other settings, which may pass through 0 as they are varied."""
    return gridworld(text, require_reward=False, **options)


def _tile_map(rows: Sequence[str], tiles: Mapping[str, Tile], added_goals: States) -> _TiledMap:
    """Look up the tile of every cell, and make goals of the cells in `added_goals`.

    A map may have millions of cells, so no step loops over them. The tiles are numbered in the
    order of their characters, and each property is looked up in a short array by that number.
    """
    characters = sorted(tiles)
    tile_list = [tiles[character] for character in characters]
    # UTF-32 writes each character as its code, in four bytes.
    cell_codes = np.frombuffer("".join(rows).encode("utf-32-le"), "<u4").reshape(len(rows), -1)
    tile_of_cell = np.searchsorted([ord(character) for character in characters], cell_codes)
    marks = np.array([tile.mark for tile in tile_list], np.int8)[tile_of_cell]
    if named_states(added_goals):
        goal_cells = _locate_cells(marks, added_goals)
        marks[goal_cells] = Mark.GOAL
        tile_of_cell[goal_cells] = characters.index(ADDED_GOAL)

    layout = grid_layout(marks)
    if any(tile.own_reward for tile in tile_list):
        legend_rewards = [tile.reward if tile.own_reward else np.nan for tile in tile_list]
        reward_of_cell = np.array(legend_rewards)[tile_of_cell]
        layout = dataclasses.replace(layout, own_rewards=freeze(reward_of_cell))

    tile_of_state = tile_of_cell[marks != Mark.WALL]
    used_numbers = np.flatnonzero(np.bincount(tile_of_state))
    return _TiledMap(
        layout=layout,
        arrival_reward=np.array([tile.reward for tile in tile_list])[tile_of_state],
        is_start=np.array([tile.start for tile in tile_list])[tile_of_state],
        used_tiles={characters[number]: tile_list[number] for number in used_numbers},
    )


def _locate_cells(marks: Ints, states: States) -> tuple[Ints, Ints]:
    """Return the rows and the columns of the cells that the user names, refusing a wall."""
    # A layout freezes the array that it is given.
    labels = GridLabels(grid_layout(marks.copy()).state_at)
    is_named = terminal_flags(labels, states)
    cells = np.argwhere(marks != Mark.WALL)[is_named]
    return cells[:, 0], cells[:, 1]


def _start_distribution(is_start: Flags) -> Floats | None:
    """Return equal chances for the states drawn as starts, or None if there are none."""
    n_starts = np.count_nonzero(is_start)
    if n_starts == 0:
        return None
    return np.where(is_start, 1 / n_starts, 0.0)


def _no_reward_error(rows: Sequence[str], tiles: Mapping[str, Tile]) -> ModelError:
    """Return the error for a map without a goal or a reward.

    It suggests a cell and a character of this very map, so that each hint can be followed.
    """
    cells = "".join(rows)
    counts = Counter(cells)
    free_characters = [character for character in counts if tiles[character].mark == Mark.FREE]
    last_free_cell = max(map(cells.rindex, free_characters))
    row, col = divmod(last_free_cell, len(rows[0]))

    legend_hint = "draw an X and give --legend X=goal"
    floor_characters = [character for character in free_characters if not tiles[character].start]
    if len(floor_characters) > 1:
        # Of several kinds of floor, the rarest is the likeliest to have been meant as the goal.
        rarest = min(floor_characters, key=lambda character: counts[character])
        if rarest.isprintable() and not rarest.isspace():
            example = shlex.quote(f"{rarest}=goal")
            legend_hint = f"name a character, as in --legend {example}"

    message = (
        "the map has no goal and no reward, so no policy is better than another. Draw a G; name a "
        f"cell, as in --goal {row},{col}; or {legend_hint}"
    )
    if any(tiles[character].mark == Mark.HOLE for character in counts):
        message += ". Or make holes costly with --hole-reward -1"
    return ModelError(message)


def grid_layout(marks: Ints) -> Layout:
    """Return the layout whose states are the cells that are not walls, in reading order.

    Its actions are the four moves. `marks` holds each cell's `Mark`, and is made read-only.
    """
    state_at = np.full(marks.shape, -1, np.int32)
    is_state = marks != Mark.WALL
    state_at[is_state] = np.arange(np.count_nonzero(is_state))
    return Layout(freeze(state_at), freeze(marks), tuple(DIRECTIONS.values()))


def neighbours(layout: Layout) -> Ints:
    """Return states x 4: the state above, below, left and right, or -1 where there is none."""
    n_rows, n_columns = layout.shape
    is_state = layout.state_at >= 0
    # With a border of walls, the grid can be shifted by one cell in any direction.
    bordered = np.pad(layout.state_at, 1, constant_values=-1)
    neighbours_by_direction = []
    for rows_down, columns_right in DIRECTIONS.values():
        top = 1 + rows_down
        left = 1 + columns_right
        shifted = bordered[top : top + n_rows, left : left + n_columns]
        neighbours_by_direction.append(shifted[is_state])
    return np.stack(neighbours_by_direction, axis=1)


def _make_pairs(layout: Layout, arrival_reward: Floats, slip: float) -> Pairs:
    """Return the outcomes of the four actions in every free cell. Goals and holes have none."""
    chances = np.array([1 - slip, slip / 2, slip / 2])
    can_happen = chances > 0
    moves = _POSSIBLE_MOVES[:, can_happen]
    chances = chances[can_happen]
    n_actions, outcomes_per_pair = moves.shape
    free_states = layout.states_marked(Mark.FREE)
    n_pairs = len(free_states) * n_actions
    n_outcomes = n_pairs * outcomes_per_pair
    check_size(outcomes=n_outcomes)

    destinations = neighbours(layout)[free_states]
    # A move into a wall or the edge arrives where it began.
    destinations = np.where(destinations < 0, free_states[:, None], destinations)
    # The outcomes are in order of state, then of action, then of move.
    next_state = np.take(destinations, moves.ravel(), axis=1).ravel()
    return Pairs(
        states=GridLabels(layout.state_at),
        actions=Labels(DIRECTIONS),
        state=np.repeat(free_states, n_actions),
        action=np.tile(np.arange(n_actions, dtype=np.int8), len(free_states)),
        offsets=np.arange(0, n_outcomes + 1, outcomes_per_pair, dtype=np.int32),
        next_state=next_state,
        probability=np.tile(chances, n_pairs),
        payments=Payments(arrival_reward, "arrival"),
        terminated=np.zeros(n_outcomes, bool),
    )
