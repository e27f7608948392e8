"""Grid worlds, drawn as text."""

import dataclasses
import os
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from bellmap._util.arrays import Floats, Ints, frozen
from bellmap._util.errors import ModelError, require_count, require_probability
from bellmap.model.builder import build
from bellmap.model.labels import GridLabels, Labels
from bellmap.model.layout import DIRECTIONS, Layout, Mark
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs, Payments
from bellmap.model.start import States, flags_of, named_states
from bellmap.parsing.sheets import cell_text, read_sheets
from bellmap.parsing.text import read_text
from bellmap.parsing.workbook import WORKBOOKS
from bellmap.sources.maps.legend import (
    ENDING_REWARDS,
    Legend,
    Tile,
    in_drawn_case,
    legend_of,
    make_tiles,
    refuse_unpaid_rewards,
    rewards_of_endings,
)
from bellmap.sources.maps.text import (
    read_rows,
    refuse_misnamed_settings,
    split_legend,
    split_settings,
    with_numbers_as_characters,
)

DEFAULTS = {"gamma": DEFAULT_GAMMA, "slip": 0, "step_reward": 0, "goal_reward": 1, "hole_reward": 0}
_ADDED_GOAL = "\N{BULLSEYE}"
# For up, down, left and right: the intended move, then the two to its sides.
_MOVES = np.array([[0, 2, 3], [1, 2, 3], [2, 0, 1], [3, 0, 1]])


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

    `S` is a start, `G` a goal, `H` a hole, `#` a wall, and `.` or `F` is free. States are
    `(row, col)`, and actions are "up", "down", "left" and "right". A move pays the reward of
    the cell that it arrives in; a move into a wall or the edge arrives where it began.

    Lines such as `slip = 0.2` give the map its own gamma, horizon, slip and rewards; arguments
    win. A title is skipped, unless it could be a setting.
    A size above the map, such as `4 4` or `4x4`, is checked against it.

    Args:
        slip: The chance of veering to a side, split evenly between the two; 0 by default.
        step_reward: The reward of a move, 0 by default. A move onto a goal pays `goal_reward`
            instead, 1 by default, and one into a hole `hole_reward`, 0 by default.
        legend: Other characters' meanings, such as `{"T": -5, "X": "wall", "$": "goal 10"}`,
            or "1=wall,0=free". A space can be a cell too.
        goal: A cell, or a list of cells, to make goals, in a map that marks none.
        require_reward: Whether to refuse a map with no goal and no reward, in which every policy
            is worth 0. Pass False to draw such a map, or to study a walk on it.
        encoding: The encoding of a file that is not Unicode, such as "cp1251".
        objective: `gamma` (0.99 unless given), `horizon`, `average` or `minimize`.
    """
    path = None
    if isinstance(text, os.PathLike):
        path = text
        text = _read(path, encoding)
    text = text if isinstance(text, str) else "\n".join(map(_as_line, text))
    drawn, legend = with_numbers_as_characters(text, given_legend := legend_of(legend))
    own_legend: dict[str, Any]
    lines, own_legend = split_legend(drawn, legend)
    lines, own_settings = split_settings(lines)
    known = make_tiles({**own_legend, **legend}, step_reward=0, goal_reward=0, hole_reward=0)
    rows = read_rows(lines, {_ADDED_GOAL, *known})
    refuse_misnamed_settings(own_legend, rows)
    drawn_characters = set("".join(rows))
    own_legend = in_drawn_case(own_legend, drawn_characters)
    legend = in_drawn_case(legend, drawn_characters)
    own_horizon = own_settings.pop("horizon", None)
    if (
        own_horizon is not None
        and objective.get("horizon") is None
        and not objective.get("average")
    ):
        objective["horizon"] = require_count("the map's horizon", own_horizon)
    given = {
        "slip": slip,
        "step_reward": step_reward,
        "goal_reward": goal_reward,
        "hole_reward": hole_reward,
    }
    given = {name: value for name, value in given.items() if value is not None}
    # The playground writes out every setting, whether or not a cell uses it.
    lists_every_setting = own_settings.keys() == DEFAULTS.keys()
    stated: dict[str, Any] = given if lists_every_setting else own_settings | given
    folded = rewards_of_endings(own_legend, legend)
    for name, (character, reward) in folded.items():
        own_settings[name] = reward
        if name in given:
            del own_legend[character]
    settings: dict[str, Any] = DEFAULTS | own_settings | given
    if "gamma" in own_settings and objective.get("gamma") is None and not objective.get("average"):
        objective["gamma"] = own_settings["gamma"]
    del settings["gamma"]
    aim = Objective.of(DEFAULT_GAMMA, **objective)
    options = {"legend": given_legend, "goal": goal, **settings}
    slip = require_probability("slip", settings.pop("slip"))
    tiles = make_tiles({_ADDED_GOAL: "goal", **own_legend, **legend}, **settings)

    characters = sorted(tiles)
    codes = np.frombuffer("".join(rows).encode("utf-32-le"), "<u4").reshape(len(rows), -1)
    tile_at = np.searchsorted([ord(character) for character in characters], codes)
    marks = np.array([tiles[character].mark for character in characters], np.int8)[tile_at]
    if named_states(goal):
        cells = GridLabels(grid_layout(marks.copy()).state_at)
        added = tuple(np.argwhere(marks != Mark.WALL)[flags_of(cells, goal)].T)
        marks[added], tile_at[added] = Mark.GOAL, characters.index(_ADDED_GOAL)
    if not (marks == Mark.FREE).any():
        raise ModelError("the map has no free cell to move from")
    tile_of = tile_at[marks != Mark.WALL]
    rewards = np.array([tiles[character].reward for character in characters])[tile_of]
    starts = np.array([tiles[character].start for character in characters])[tile_of]
    if require_reward and not rewards.any() and not (marks == Mark.GOAL).any():
        raise _refusal_without_reward(rows, tiles)
    used = {characters[at]: tiles[characters[at]] for at in np.flatnonzero(np.bincount(tile_of))}
    refuse_unpaid_rewards(stated, used)

    layout = grid_layout(marks)
    if any(tile.own_reward for tile in tiles.values()):
        own = np.array(
            [tiles[each].reward if tiles[each].own_reward else np.nan for each in characters]
        )
        layout = dataclasses.replace(layout, own_rewards=frozen(own[tile_at]))
    mdp = build(
        _moves(layout, rewards, slip),
        aim,
        start=starts / starts.sum() if starts.any() else None,
        terminal=marks[marks != Mark.WALL] != Mark.FREE,
        layout=layout,
        name="grid world",
        path=path,
    )
    # A reward that no cell pays cannot be varied.
    for mark, name in ENDING_REWARDS.items():
        endings = {character: tile for character, tile in used.items() if tile.mark == mark}
        is_paid = not all(tile.own_reward for tile in endings.values())
        is_folded = name in folded and folded[name][0] in map(str.upper, endings)
        if not is_paid and not is_folded:
            del options[name]
    return dataclasses.replace(mdp, remake=partial(_remade, text, **options))


def _remade(text: str, **options: Any) -> MDP:
    """Build a map again with other settings, which may pass through 0 as they are varied."""
    return gridworld(text, require_reward=False, **options)


def _refusal_without_reward(rows: Sequence[str], tiles: Mapping[str, Tile]) -> ModelError:
    """Suggest a cell and a character of this very map, so that each hint can be followed."""
    counts = Counter("".join(rows))
    free = [character for character in counts if tiles[character].mark == Mark.FREE]
    row, col = divmod(max(map("".join(rows).rindex, free)), len(rows[0]))
    floors = [character for character in free if not tiles[character].start]
    rarest = min(floors, key=counts.__getitem__, default="")
    legend_hint = "draw an X and give --legend X=goal"
    if len(floors) > 1 and rarest.isprintable() and not rarest.isspace():
        legend_hint = f"name a character, as in --legend {shlex.quote(f'{rarest}=goal')}"
    has_hole = any(tiles[character].mark == Mark.HOLE for character in counts)
    hole_hint = ". Or make holes costly with --hole-reward -1" if has_hole else ""
    return ModelError(
        "the map has no goal and no reward, so no policy is better than another. Draw a G; name a "
        f"cell, as in --goal {row},{col}; or {legend_hint}{hole_hint}"
    )


def _read(path: os.PathLike[str], encoding: str | None) -> str:
    """Return a text file, or the first sheet of a workbook with a line for each row."""
    if Path(path).suffix.lower() not in WORKBOOKS:
        return read_text(path, encoding)
    filled = dict(next(read_sheets(path)).rows())
    rows = [
        filled.get(line, ()) for line in range(min(filled, default=0), max(filled, default=0) + 1)
    ]
    width = max(map(len, rows), default=0)
    return "\n".join(_as_line([*cells, *[None] * (width - len(cells))]) for cells in rows)


def _as_line(row: Any) -> str:
    return row if isinstance(row, str) else "\t".join(map(cell_text, row))


def grid_layout(marks: Ints) -> Layout:
    """Number the cells that are not walls in reading order; actions are the four moves."""
    state_at = np.full(marks.shape, -1, np.int32)
    is_state = marks != Mark.WALL
    state_at[is_state] = np.arange(np.count_nonzero(is_state))
    return Layout(frozen(state_at), frozen(marks), tuple(DIRECTIONS.values()))


def neighbours(layout: Layout) -> Ints:
    """Return states x 4: the state above, below, left and right, or -1 where there is none."""
    padded = np.pad(layout.state_at, 1, constant_values=-1)
    (rows, cols), is_state = layout.shape, layout.state_at >= 0
    shifted = (padded[1 + down :, 1 + right :][:rows, :cols] for down, right in DIRECTIONS.values())
    return np.stack([each[is_state] for each in shifted], 1)


def _moves(layout: Layout, arrival_reward: Floats, slip: float) -> Pairs:
    chances = np.array([1 - slip, slip / 2, slip / 2])
    moves, chances = _MOVES[:, chances > 0], chances[chances > 0]
    free = layout.states_marked(Mark.FREE)
    check_size(outcomes=len(free) * moves.size)
    reached = neighbours(layout)[free]
    reached = np.where(reached < 0, free[:, None], reached)
    next_state = np.take(reached, moves.ravel(), axis=1).ravel()
    return Pairs(
        states=GridLabels(layout.state_at),
        actions=Labels(DIRECTIONS),
        state=np.repeat(free, 4),
        action=np.tile(np.arange(4, dtype=np.int8), len(free)),
        offsets=np.arange(0, len(next_state) + 1, len(chances), dtype=np.int32),
        next_state=next_state,
        probability=np.tile(chances, 4 * len(free)),
        payments=Payments(arrival_reward, "arrival"),
        terminated=np.zeros(len(next_state), bool),
    )
