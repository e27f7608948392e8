"""`load`: turn a name or a path into a model."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bellmap._util.errors import BellmapError, naming_file, suggestion
from bellmap._util.files import PathLike, expanded
from bellmap.catalog.examples import EXAMPLES
from bellmap.model.mdp import MDP
from bellmap.parsing.formats import foreign_format, head_of, lacking
from bellmap.parsing.text import checked_input
from bellmap.parsing.workbook import OTHER_WORKBOOKS, WORKBOOKS
from bellmap.sources.table.header import holds_table
from bellmap.sources.table.reader import CONVERTING, from_table

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

Kind = Literal["example", "Gymnasium id", "map", "table"]

_OBJECTIVE = {"gamma", "horizon", "average", "minimize"}
_ANY_SOURCE = _OBJECTIVE | {"start"}
_OWN_OPTIONS: dict[Kind, set[str]] = {
    "example": set(),
    "Gymnasium id": {"env_args"},
    "map": {"slip", "step_reward", "goal_reward", "hole_reward", "legend"},
    "table": {"terminal", "terminal_rewards", "ignore", "sheet"},
}
_FILE_SUFFIXES = {*WORKBOOKS, *OTHER_WORKBOOKS, ".csv", ".tsv", ".txt", ".map", ".npz", ".npy"}


def load(source: PathLike, **options: Any) -> MDP:
    """Return the model of an example's name, a Gymnasium id, a map file or a table file.

    Any source takes `gamma`, `horizon`, `average`, `minimize` and `start`. A map takes the
    options of `gridworld`, and a table those of `from_table`. For a Gymnasium id, other
    keywords, or an `env_args` mapping, go to `gymnasium.make`.
    """
    kind = kind_of(source)
    options = {name: value for name, value in options.items() if value is not None}
    shared = {name: options.pop(name) for name in _ANY_SOURCE & options.keys()}
    if kind == "Gymnasium id":
        from bellmap.sources.gym.reader import from_gymnasium

        return from_gymnasium(environment(str(source), **options), **shared)
    _check_options(source, kind, options)
    if kind == "example":
        return EXAMPLES[_example_name(source)].build().replace(**shared)
    if kind == "table":
        return from_table(source, **shared, **options)
    from bellmap.sources.maps.grid import gridworld

    start = {"start": shared.pop("start")} if "start" in shared else {}
    with naming_file(source):
        return gridworld(Path(source), **shared, **options).replace(**start)


def environment(env_id: str, env_args: Mapping[str, Any] | None = None, **options: Any) -> "Env":
    """Make the Gymnasium environment that `load` would read."""
    from bellmap.sources.gym.registry import make_env

    ours = _OWN_OPTIONS["map"] | _OWN_OPTIONS["table"]
    _check_options(env_id, "Gymnasium id", {name: options[name] for name in ours & options.keys()})
    return make_env(env_id, {**(env_args or {}), **options}, other_names=EXAMPLES)


def kind_of(source: PathLike) -> Kind:
    """Tell what a name or a path refers to, refusing a format that bellmap lacks."""
    if not isinstance(source, str | os.PathLike):
        raise BellmapError(f"a source is a name or a path, not a {type(source).__name__}")
    if "\n" in str(source):
        raise BellmapError("a source is a name or a path; give a map's text to gridworld()")
    path = expanded(source)
    if isinstance(source, str) and not os.path.isfile(path):  # noqa: PTH113 (takes any name)
        if _example_name(source) in EXAMPLES:
            return "example"
        if path.suffix.lower() not in _FILE_SUFFIXES and not os.path.isdir(path):  # noqa: PTH112
            return "Gymnasium id"
    if holds_table(checked_input(path)):
        return "table"
    if name := foreign_format(path):
        raise lacking(path, name, CONVERTING)
    if path.suffix.lower() == ".npy":
        raise lacking(path, "one NumPy array, not a model", CONVERTING)
    if path.suffix.lower() == ".npz":
        raise BellmapError(f"{source} is not a model; a saved result opens with `bellmap show`")
    return "table" if _is_wordy(path) else "map"


def _example_name(source: PathLike) -> str:
    return str(source).casefold().replace("_", "-")


def _is_wordy(path: Path) -> bool:
    """Tell a table that lacks its header from a map, since either may be saved as .csv."""
    text = head_of(path).decode("latin-1")
    lines = [re.findall(r"[^\s,;|\"]+", line) for line in text.splitlines()]
    # In a spreadsheet's file, a map has one character in each cell, or one row in each line.
    wordy = [len(words) >= 3 and max(map(len, words)) > 1 for words in lines if words]
    return path.suffix.lower() in (".csv", ".tsv") and 2 * sum(wordy) >= len(wordy)


def _check_options(source: PathLike, kind: Kind, options: Mapping[str, Any]) -> None:
    for name in options.keys() - _OWN_OPTIONS[kind]:
        owner = next((other for other, own in _OWN_OPTIONS.items() if name in own), None)
        if owner is None:
            hint = suggestion(name, _ANY_SOURCE | _OWN_OPTIONS[kind])
            raise BellmapError(f"there is no option {name}{hint}")
        article = "an" if kind == "example" else "a"
        raise BellmapError(f"{name} applies to a {owner}, but {source} is {article} {kind}")
