"""What each character of a map means."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from bellmap._util.errors import ModelError, require_number
from bellmap.model.layout import Mark
from bellmap.parsing.numbers import lone_number

_KINDS = {"wall": Mark.WALL, "goal": Mark.GOAL, "hole": Mark.HOLE, "free": Mark.FREE}
_KINDS |= dict.fromkeys(("floor", "empty", "open"), Mark.FREE)
_ENDINGS = {"end", "ends", "terminal"}

ENDING_REWARDS = {Mark.GOAL: "goal_reward", Mark.HOLE: "hole_reward"}

# A reward, or words and a reward such as "wall", "goal 10", "hole -5" or "end 3".
Legend = Mapping[str, str | float]


@dataclass(frozen=True)
class Tile:
    """A kind of cell, and the reward for arriving in it."""

    mark: Mark
    reward: float
    start: bool = False
    own_reward: bool = False


def legend_of(given: Legend | str | Iterable[str] | None) -> dict[str, str | float]:
    """Read a mapping, or texts such as "1=wall,0=free". The key space stands for a space."""
    if not isinstance(given, Mapping):
        texts = [given] if isinstance(given, str) else list(given or ())
        parts = [part for text in texts for part in re.split(r"[,;] ?(?=[^,;=]+=)", text)]
        if wrong := [part for part in parts if "=" not in part[1:]]:
            raise ModelError(f"a legend is written like X=wall,0=free, not {wrong[0]!r}")
        given = {part[: part.index("=", 1)]: part[part.index("=", 1) + 1 :] for part in parts}
    keys = (str(key).strip().strip("'\"") if len(str(key)) > 1 else str(key) for key in given)
    spaces = ("space", "blank", "", " ")
    return dict(
        zip((" " if key.casefold() in spaces else key for key in keys), given.values(), strict=True)
    )


def make_tiles(
    legend: Legend, *, step_reward: float, goal_reward: float, hole_reward: float
) -> dict[str, Tile]:
    """Return the tile of every character that a map may use."""
    usual = {
        Mark.FREE: require_number("step_reward", step_reward),
        Mark.GOAL: require_number("goal_reward", goal_reward),
        Mark.HOLE: require_number("hole_reward", hole_reward),
        Mark.WALL: 0.0,
    }
    entries = {"S": "start", "G": "goal", "H": "hole", "#": "wall", ".": "free", "F": "free"}
    tiles = {
        character: _tile(
            character,
            meaning,
            usual,
            entries.get(character.upper() if isinstance(character, str) else "", "free"),
        )
        for character, meaning in {**entries, **legend}.items()
    }
    # The other letter case means the same, unless the legend says otherwise.
    return {other: tile for key, tile in tiles.items() if len(other := key.swapcase()) == 1} | tiles


def in_drawn_case(legend: Legend, drawn: Collection[str]) -> dict[str, str | float]:
    """Read `g = 10` as `G = 10`, if no cell is g and the line leaves G the kind that it is."""
    usual = make_tiles({}, step_reward=0, goal_reward=0, hole_reward=0)
    tiles = make_tiles(legend, step_reward=0, goal_reward=0, hole_reward=0)
    entries = dict(legend)
    for capital in "SGHF":
        small = capital.lower()
        if small not in legend or small in drawn or capital in legend:
            continue
        if (tiles[small].mark, tiles[small].start) == (usual[capital].mark, usual[capital].start):
            entries[capital] = entries.pop(small)
    return entries


def refuse_unpaid_rewards(stated: Mapping[str, float], drawn: Mapping[str, Tile]) -> None:
    """Refuse a `goal_reward` or `hole_reward` that the legend overrules in every such cell."""
    for mark, name in ENDING_REWARDS.items():
        endings = {character: tile for character, tile in drawn.items() if tile.mark == mark}
        if name not in stated or not endings:
            continue
        if all(tile.reward != stated[name] for tile in endings.values()):
            kind = name.removesuffix("_reward")
            reward = next(iter(endings.values())).reward
            raise ModelError(
                f"{name} is {stated[name]:g}, but no cell would pay it: the legend gives every "
                f"{kind} a reward of its own, such as {reward:g}. Leave out {name}, or write just "
                f"the word {kind} in the legend"
            )


def rewards_of_endings(own: Legend, given: Legend) -> dict[str, tuple[str, float]]:
    """Find the lines such as `G = 10` that say as much as `goal_reward = 10`, by that setting."""
    tiles = make_tiles({**own, **given}, step_reward=0, goal_reward=0, hole_reward=0)
    found = {}
    for character, (mark, name) in zip("GH", ENDING_REWARDS.items(), strict=True):
        alike = [tiles[each] for each in {*own, *given, character} if tiles[each].mark == mark]
        is_own = character in own and character not in given and tiles[character].mark == mark
        if is_own and all(tile.own_reward for tile in alike):
            found[name] = character, tiles[character].reward
    return found


def _tile(character: str, meaning: str | float, usual: Mapping[Mark, float], role: str) -> Tile:
    """A meaning that is only a reward leaves the character its `role`: G = 10 is still a goal."""
    if len(character) != 1 or (character.isspace() and character != " "):
        raise ModelError(f"a legend key must be one character or a number, not {character!r}")
    if not isinstance(meaning, str):
        meaning = repr(require_number(f"the legend's reward for {character!r}", meaning))
    parts = [
        part
        for part in re.split(r"\s+|,(?!\d)|;", meaning.casefold())
        if part not in ("", "reward")
    ]
    numbers = [number for part in parts if (number := lone_number(part)) is not None]
    words = [part for part in parts if lone_number(part) is None]
    known = {*_KINDS, *_ENDINGS, "start"}
    if not parts or len(numbers) > 1 or len(words) > 1 or not known.issuperset(words):
        raise ModelError(
            f"cannot read the legend for {character!r}: {meaning!r}. Give a reward such as -0.5, "
            "one of the words wall, goal, hole, end, start or free, or a word and a reward"
        )
    word = words[0] if words else role
    mark = _KINDS.get(word, Mark.FREE)
    reward = numbers[0] if numbers else usual[mark]
    if word in _ENDINGS:
        mark = Mark.GOAL if reward > 0 else Mark.HOLE
    return Tile(mark, reward, start=word == "start", own_reward=bool(numbers) and mark != Mark.WALL)
