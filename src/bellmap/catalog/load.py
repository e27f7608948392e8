"""`load`: turn a name or a path into a model."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bellmap.catalog.examples import EXAMPLES
from bellmap.core.errors import BellmapError, naming_file, suggestion
from bellmap.core.files import PathLike
from bellmap.core.model import MDP
from bellmap.core.reading.headers import recognised
from bellmap.core.reading.text import checked_input
from bellmap.sources.table.header import COLUMNS

if TYPE_CHECKING:
    from bellmap.core.environment import Env

Kind = Literal["example", "Gymnasium id", "map", "table"]

_OBJECTIVE = {"gamma", "horizon", "average", "minimize"}
_ANY_SOURCE = _OBJECTIVE | {"start"}
_OWN_OPTIONS: dict[Kind, set[str]] = {
    "example": set(),
    "Gymnasium id": {"env_args"},
    "map": {"slip", "step_reward", "goal_reward", "hole_reward", "legend"},
    "table": {"terminal", "sheet"},
}
_TABLE_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
_FILE_SUFFIXES = {*_TABLE_SUFFIXES, ".csv", ".tsv", ".txt", ".map", ".npz", ".npy"}
_PEEK_BYTES = 20_000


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
        from bellmap.sources.table.reader import from_table

        return from_table(source, **shared, **options)
    from bellmap.sources.grid import gridworld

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
    if not isinstance(source, str | os.PathLike):
        raise BellmapError(f"a source is a name or a path, not a {type(source).__name__}")
    if "\n" in str(source):
        raise BellmapError("a source is a name or a path; give a map's text to gridworld()")
    path = Path(source).expanduser()
    if isinstance(source, str) and not os.path.isfile(path):  # noqa: PTH113 (takes any name)
        if _example_name(source) in EXAMPLES:
            return "example"
        if path.suffix.lower() not in _FILE_SUFFIXES and not os.path.isdir(path):  # noqa: PTH112
            return "Gymnasium id"
    if checked_input(path).suffix.lower() in (".npz", ".npy"):
        raise BellmapError(f"{source} is not a model; a saved result opens with `bellmap show`")
    return "table" if path.suffix.lower() in _TABLE_SUFFIXES or _holds_table(path) else "map"


def _example_name(source: PathLike) -> str:
    return str(source).casefold().replace("_", "-")


def _holds_table(path: Path) -> bool:
    """Tell a table from a map, since either may be saved as .csv or .txt."""
    with path.open("rb") as file:
        # Dropping zero bytes lets the same search see UTF-16.
        top = file.read(_PEEK_BYTES).replace(b"\0", b"").lower()
    lines = [re.findall(r"[^\s,;|\"]+", line) for line in top.decode("latin-1").splitlines()]
    if any(len(recognised(words, COLUMNS)) >= 4 for words in lines):
        return True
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
