"""What each character of a map means."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from bellmap._util.errors import ModelError, require_number
from bellmap.model.layout import Mark
from bellmap.parsing.numbers import lone_number

# A legend gives characters their meanings. A meaning is a reward, a word such as "wall", or both,
# as in "goal 10", "hole -5" or "end 3".
Legend = Mapping[str, str | float]

_STANDARD_LEGEND = {"S": "start", "G": "goal", "H": "hole", "#": "wall", ".": "free", "F": "free"}
_MARK_OF_WORD = {
    "wall": Mark.WALL,
    "goal": Mark.GOAL,
    "hole": Mark.HOLE,
    **dict.fromkeys(["start", "free", "floor", "empty", "open"], Mark.FREE),
}
# These words make a goal of a cell whose reward is positive, and a hole of any other.
_END_WORDS = {"end", "ends", "terminal"}
_KNOWN_WORDS = {*_MARK_OF_WORD, *_END_WORDS}
_KEYS_FOR_SPACE = {"space", "blank", "", " "}

# A comma or a semicolon parts two entries only if another key and its = follow.
_BETWEEN_ENTRIES = re.compile(r"[,;] ?(?=[^,;=]+=)")
# A comma before a digit belongs to a number, as in -0,5.
_BETWEEN_WORDS = re.compile(r"\s+|,(?!\d)|;")


@dataclass(frozen=True)
class Tile:
    """A kind of cell, and the reward for arriving in it."""

    mark: Mark
    reward: float
    start: bool = False
    """Whether an episode may begin in the cell."""
    own_reward: bool = False
    """Whether the reward comes from the legend, and not from a setting such as `step_reward`."""


def read_legend(argument: Legend | str | Iterable[str] | None) -> dict[str, str | float]:
    """Return a caller's legend, which is a mapping or one or more texts, as a dictionary.

    >>> read_legend("1=wall, space=free")
    {'1': 'wall', ' ': 'free'}
    """
    entries: Legend
    if isinstance(argument, Mapping):
        entries = argument
    elif isinstance(argument, str):
        entries = _split_entries([argument])
    else:
        entries = _split_entries(argument or ())
    return {_clean_key(key): meaning for key, meaning in entries.items()}


def _split_entries(texts: Iterable[str]) -> dict[str, str]:
    """Return the keys and meanings in texts such as "X=wall,0=free"."""
    entries = {}
    for text in texts:
        for entry in _BETWEEN_ENTRIES.split(text):
            # The search skips the first character, since the key itself may be =.
            equals_position = entry.find("=", 1)
            if equals_position < 0:
                raise ModelError(f"a legend is written like X=wall,0=free, not {entry!r}")
            entries[entry[:equals_position]] = entry[equals_position + 1 :]
    return entries


def _clean_key(key: object) -> str:
    """Return a key as text, without spaces or quotes around it. The word space is a space."""
    text = str(key)
    if len(text) > 1:
        text = text.strip().strip("'\"")
    if text.casefold() in _KEYS_FOR_SPACE:
        return " "
    return text


def make_tiles(
    legend: Legend, *, step_reward: float = 0, goal_reward: float = 0, hole_reward: float = 0
) -> dict[str, Tile]:
    """Return the tile of every character that a map may use: the standard ones and the legend's.

    The three rewards go to the tiles that the legend gives none. They may be left out where only
    the kinds of cell, or only the legend's rewards, matter.
    """
    default_rewards = {
        Mark.FREE: require_number("step_reward", step_reward),
        Mark.GOAL: require_number("goal_reward", goal_reward),
        Mark.HOLE: require_number("hole_reward", hole_reward),
        Mark.WALL: 0.0,
    }
    tiles = {}
    for character, meaning in {**_STANDARD_LEGEND, **legend}.items():
        tiles[character] = _make_tile(character, meaning, default_rewards)

    # The other letter case means the same, unless the legend says otherwise.
    tiles_in_other_case = {}
    for character, tile in tiles.items():
        other_case = character.swapcase()
        # The capital of a German sharp s, for one, is two letters.
        if len(other_case) == 1:
            tiles_in_other_case[other_case] = tile
    return tiles_in_other_case | tiles


def _make_tile(character: str, meaning: str | float, default_rewards: Mapping[Mark, float]) -> Tile:
    """Return the tile for one entry of a legend."""
    if len(character) != 1 or (character.isspace() and character != " "):
        raise ModelError(f"a legend key must be one character or a number, not {character!r}")
    word, legend_reward = _read_meaning(character, meaning)
    if word is None:
        # A reward alone leaves a standard character its kind, so G = 10 is still a goal.
        word = _STANDARD_LEGEND.get(character.upper(), "free")

    if word in _END_WORDS:
        reward = default_rewards[Mark.FREE] if legend_reward is None else legend_reward
        mark = Mark.GOAL if reward > 0 else Mark.HOLE
    else:
        mark = _MARK_OF_WORD[word]
        reward = default_rewards[mark] if legend_reward is None else legend_reward
    has_legend_reward = legend_reward is not None and mark != Mark.WALL
    return Tile(mark, reward, start=word == "start", own_reward=has_legend_reward)


def _read_meaning(character: str, meaning: str | float) -> tuple[str | None, float | None]:
    """Return the word and the reward in a meaning such as "goal 10". One of them may be None."""
    if not isinstance(meaning, str):
        meaning = repr(require_number(f"the legend's reward for {character!r}", meaning))
    words = []
    rewards = []
    for part in _BETWEEN_WORDS.split(meaning.casefold()):
        if part in ("", "reward"):
            continue
        number = lone_number(part)
        if number is None:
            words.append(part)
        else:
            rewards.append(number)

    is_empty = not words and not rewards
    if is_empty or len(rewards) > 1 or len(words) > 1 or not _KNOWN_WORDS.issuperset(words):
        raise ModelError(
            f"cannot read the legend for {character!r}: {meaning!r}. Give a reward such as -0.5, "
            "one of the words wall, goal, hole, end, start or free, or a word and a reward"
        )
    word = words[0] if words else None
    reward = rewards[0] if rewards else None
    return word, reward


def match_case_to_map(legend: Legend, drawn_characters: Collection[str]) -> dict[str, str | float]:
    """Return a legend with `g = 10` read as `G = 10`, and likewise for S, H and F.

    That is done only if no cell is drawn as g, and the entry leaves G the kind of cell that it is.
    """
    standard_tiles = make_tiles({})
    tiles = make_tiles(legend)
    entries = dict(legend)
    for capital in "SGHF":
        small = capital.lower()
        if small not in legend or small in drawn_characters or capital in legend:
            continue
        tile = tiles[small]
        standard_tile = standard_tiles[capital]
        if tile.mark == standard_tile.mark and tile.start == standard_tile.start:
            entries[capital] = entries.pop(small)
    return entries
