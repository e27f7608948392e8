"""Combining what a map's text says with the caller's arguments.

Both can give a legend and settings. An argument wins over the text, and the text over the defaults.
A reward that was stated but that no cell would pay is refused, so that it is not silently lost.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bellmap._util.errors import ModelError, require_count
from bellmap.model.layout import Mark
from bellmap.model.objective import DEFAULT_GAMMA, Objective, ObjectiveOptions
from bellmap.parsing.numbers import lone_number
from bellmap.sources.maps.legend import Legend, Tile, make_tiles, match_case_to_map
from bellmap.sources.maps.numeric_cells import replace_numeric_cells
from bellmap.sources.maps.text import read_rows, split_legend, split_settings

# The cells that the `goal` argument names get this character, so that a legend's G leaves them be.
ADDED_GOAL = "\N{BULLSEYE}"
DEFAULT_SETTINGS = {"slip": 0, "step_reward": 0, "goal_reward": 1, "hole_reward": 0}

# Textbooks write these settings with one letter, as in `r = -0.04` or `p = 0.8`.
_SETTING_OF_LETTER = {"r": "step_reward", "R": "step_reward", "p": "slip"}


class _TerminalKind(NamedTuple):
    """A kind of cell that ends an episode."""

    mark: Mark
    word: str
    character: str
    """The standard character for such a cell."""
    setting: str
    """The setting that gives its reward."""


_TERMINAL_KINDS = (
    _TerminalKind(Mark.GOAL, word="goal", character="G", setting="goal_reward"),
    _TerminalKind(Mark.HOLE, word="hole", character="H", setting="hole_reward"),
)


@dataclass(frozen=True)
class MapDefinition:
    """All that a map's text and the caller's arguments say about a grid world."""

    rows: list[str]
    """The rows from the top, with one character for each cell."""
    legend: Legend
    objective: Objective
    settings: dict[str, float]
    """The value of each of `DEFAULT_SETTINGS`. The values have not been checked."""
    stated_settings: dict[str, float]
    """The settings that the user chose to state, in the text or as arguments."""
    settings_from_legend: dict[str, float]
    """The settings that the text gives in the form `G = 10` or `H = -10`."""

    def tiles(self) -> dict[str, Tile]:
        """Return the tile of every character that the map may use."""
        return make_tiles(
            self.legend,
            step_reward=self.settings["step_reward"],
            goal_reward=self.settings["goal_reward"],
            hole_reward=self.settings["hole_reward"],
        )

    def refuse_unpaid_rewards(self, used_tiles: Mapping[str, Tile]) -> None:
        """Refuse a `goal_reward` or `hole_reward` that the legend overrules in every such cell."""
        for kind in _TERMINAL_KINDS:
            rewards = [tile.reward for tile in used_tiles.values() if tile.mark == kind.mark]
            stated_reward = self.stated_settings.get(kind.setting)
            if rewards and stated_reward is not None and stated_reward not in rewards:
                raise ModelError(
                    f"{kind.setting} is {stated_reward:g}, but no cell would pay it: the legend "
                    f"gives every {kind.word} a reward of its own, such as {rewards[0]:g}. Leave "
                    f"out {kind.setting}, or write just the word {kind.word} in the legend"
                )

    def variable_settings(self, used_tiles: Mapping[str, Tile]) -> dict[str, float]:
        """Return the settings that can be varied, which a reward that no cell pays cannot."""
        settings = dict(self.settings)
        for kind in _TERMINAL_KINDS:
            characters = [key for key, tile in used_tiles.items() if tile.mark == kind.mark]
            is_paid_as_setting = any(not used_tiles[key].own_reward for key in characters)
            is_standard_drawn = kind.character in map(str.upper, characters)
            is_paid_by_legend = is_standard_drawn and kind.setting in self.settings_from_legend
            if not is_paid_as_setting and not is_paid_by_legend:
                del settings[kind.setting]
        return settings


def define_map(
    text: str,
    caller_legend: Legend,
    arguments: Mapping[str, float | None],
    objective: ObjectiveOptions,
) -> MapDefinition:
    """Read a map's text, and let the caller's arguments overrule it.

    Args:
        text: The map, with any titles, settings and legend.
        caller_legend: The `legend` argument of `gridworld`, as a mapping.
        arguments: Its arguments for `DEFAULT_SETTINGS`, with None for those not given.
        objective: Its arguments for the objective.
    """
    text, caller_legend = replace_numeric_cells(text, caller_legend)
    lines, legend_entries = split_legend(text, caller_legend)
    lines, text_settings = split_settings(lines)
    alphabet = {ADDED_GOAL, *make_tiles({**legend_entries, **caller_legend})}
    rows = read_rows(lines, alphabet)
    _refuse_misnamed_settings(legend_entries, rows)
    drawn_characters = set("".join(rows))
    text_legend = match_case_to_map(legend_entries, drawn_characters)
    caller_legend = match_case_to_map(caller_legend, drawn_characters)

    caller_settings = {name: value for name, value in arguments.items() if value is not None}
    if text_settings.keys() - {"horizon"} == {"gamma", *DEFAULT_SETTINGS}:
        # The playground writes out every setting, whether or not a cell uses it.
        stated_settings = caller_settings
    else:
        stated_settings = text_settings | caller_settings

    settings_from_legend = _settings_in_legend(text_legend, caller_legend)
    for kind in _TERMINAL_KINDS:
        if kind.setting in settings_from_legend and kind.setting in caller_settings:
            # The argument wins over `G = 10`, as it would over `goal_reward = 10`.
            del text_legend[kind.character]

    # Of these, a later one wins over an earlier one.
    all_settings = {**DEFAULT_SETTINGS, **text_settings, **settings_from_legend, **caller_settings}
    return MapDefinition(
        rows=rows,
        legend={ADDED_GOAL: "goal", **text_legend, **caller_legend},
        objective=_choose_objective(text_settings, objective),
        settings={name: all_settings[name] for name in DEFAULT_SETTINGS},
        stated_settings=stated_settings,
        settings_from_legend=settings_from_legend,
    )


def _refuse_misnamed_settings(text_legend: Mapping[str, str], rows: Sequence[str]) -> None:
    """Refuse `r = -0.04` or `p = 0.8`, as textbooks write a setting, unless a cell is so drawn."""
    for letter, setting in _SETTING_OF_LETTER.items():
        is_number = lone_number(text_legend.get(letter, "")) is not None
        if is_number and not any(letter.lower() in row.lower() for row in rows):
            raise ModelError(
                f"the legend gives {letter} a reward, but no cell is {letter}; "
                f"delete that line, or set {setting}"
            )


def _settings_in_legend(text_legend: Legend, caller_legend: Legend) -> dict[str, float]:
    """Return the settings that the text gives as `G = 10` or `H = -10`.

    `G = 10` says the same as `goal_reward = 10` only if every other kind of goal has its reward in
    the legend too, so that the setting reaches no cell but G.
    """
    legend = {**text_legend, **caller_legend}
    tiles = make_tiles(legend)
    settings = {}
    for kind in _TERMINAL_KINDS:
        is_from_text = kind.character in text_legend and kind.character not in caller_legend
        tile = tiles[kind.character]
        if not is_from_text or tile.mark != kind.mark:
            continue
        tiles_of_kind = [tiles[key] for key in legend if tiles[key].mark == kind.mark]
        if all(other.own_reward for other in tiles_of_kind):
            settings[kind.setting] = tile.reward
    return settings


def _choose_objective(text_settings: Mapping[str, float], arguments: ObjectiveOptions) -> Objective:
    """Return the caller's objective, with the text's gamma and horizon where it gives none."""
    options: dict[str, Any] = dict(arguments)
    # Average reward has neither a gamma nor a horizon.
    if not options.get("average"):
        if "horizon" in text_settings and options.get("horizon") is None:
            options["horizon"] = require_count("the map's horizon", text_settings["horizon"])
        if "gamma" in text_settings and options.get("gamma") is None:
            options["gamma"] = text_settings["gamma"]
    return Objective.of(DEFAULT_GAMMA, **options)
