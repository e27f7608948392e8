"""`load`: turn a name or a path into a model."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bellmap._util.errors import BellmapError, naming_file
from bellmap._util.files import PathLike, expanded
from bellmap._util.keywords import hint_for
from bellmap._util.user_modules import object_named, user_imports
from bellmap.catalog.examples import EXAMPLES
from bellmap.model.mdp import MDP
from bellmap.parsing.array_files import ARRAY_FILES
from bellmap.parsing.formats import (
    foreign_format,
    head_of,
    is_saved_result,
    unsupported_format_error,
)
from bellmap.parsing.text import checked_input
from bellmap.parsing.workbook import OTHER_WORKBOOKS, WORKBOOKS
from bellmap.sources.program import program_in, run_program
from bellmap.sources.table.column_options import names_in
from bellmap.sources.table.finding import HOW_TO_CONVERT, holds_table
from bellmap.sources.table.reader import from_table

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

Kind = Literal["example", "program", "Gymnasium id", "map", "table", "log", "file of arrays"]

_OBJECTIVE = {"gamma", "horizon", "average", "minimize"}
_ANY_SOURCE = _OBJECTIVE | {"start"}
_BUILDING = {"terminal", "terminal_rewards", "ignore", "reward", "totals", "negative_costs"}
_OF_TABLES = {"sheet", "state", "columns", "reward_table", "reward_columns", "default_reward"}
_OF_MAPS = {"slip", "step_reward", "goal_reward", "hole_reward", "legend"}
_OWN_OPTIONS: dict[Kind, set[str]] = {
    "example": set(),
    "Gymnasium id": {"env_args", "explore"},
    "table": _BUILDING | _OF_TABLES | {"encoding"},
    "map": _OF_MAPS | {"goal", "require_reward", "encoding"},
    "log": _BUILDING | _OF_TABLES | {"encoding", "log", "last_step", "dates"},
    "file of arrays": _BUILDING | {"layout", "reward_layout", "members"},
    "program": {"reward", "negative_costs"},
}
_FILE_SUFFIXES = {
    *WORKBOOKS,
    *OTHER_WORKBOOKS,
    *ARRAY_FILES,
    ".csv",
    ".tsv",
    ".txt",
    ".map",
    ".npy",
}
# An environment may have keywords of its own by any other name.
_NEVER_FOR_GYMNASIUM = _OF_MAPS | {
    *("terminal", "terminal_rewards", "ignore", "sheet", "reward_table")
}


@user_imports()
def load(source: PathLike, **options: Any) -> MDP:
    """Return the model of an example's name, a Gymnasium id, or a file.

    A file is a map, a table, arrays (.npz, .mat), or a program to run (model.py, model.py:name).
    With `log=True` it is a log, as for `from_log`; and `explore=STEPS` fits an environment.
    Any source takes `gamma`, `horizon`, `average`, `minimize` and `start`. A map takes the
    options of `gridworld`, a table those of `from_table`, and arrays `layout` and `members`. For a
    Gymnasium id, other keywords, or an `env_args` mapping, go to `gymnasium.make`.
    """
    options = {
        name: value
        for name, value in options.items()
        if value is not None and (name, value) != ("log", False)
    }
    kind = kind_of(source, options)
    if "encoding" not in _OWN_OPTIONS[kind]:
        # It says how to read any text, and a command may have other files than its source.
        options.pop("encoding", None)
    shared = {name: options.pop(name) for name in _ANY_SOURCE & options.keys()}
    if kind == "Gymnasium id":
        from bellmap.catalog.environments import from_gymnasium

        if "explore" in options:
            names = {"explore", "state", "bins", "seed"} & options.keys()
            shared |= {name: options.pop(name) for name in names}
            if isinstance(state := shared.get("state"), list | str):
                shared["state"] = object_named(",".join(names_in(state)))
        elif "state" in options:
            raise BellmapError(
                "a model cannot use a state function, unless it is fitted with --explore"
            )
        return from_gymnasium(environment(str(source), **options), **shared)
    _check_options(source, kind, options)
    if kind == "example":
        return EXAMPLES[_example_name(source)].build().replace(**shared)
    if kind == "table":
        return from_table(source, **shared, **options)
    if kind == "log":
        from bellmap.offline.improve import from_log

        del options["log"]
        return from_log(source, **shared, **options)
    if kind == "program":
        return _from_program(str(source), options, shared)
    if kind == "file of arrays":
        from bellmap.sources.array_file import from_array_file

        return from_array_file(source, **shared, **options)
    from bellmap.sources.maps.grid import gridworld

    start = {"start": shared.pop("start")} if "start" in shared else {}
    with naming_file(source):
        return gridworld(Path(source), **shared, **options).replace(**start)


def _from_program(source: str, options: Mapping[str, Any], shared: Mapping[str, Any]) -> MDP:
    file, name = program_in(source) or ("", None)
    found = run_program(file, name)
    if not isinstance(found, MDP) and not hasattr(found, "action_space"):
        raise BellmapError(f"{source} gives a {type(found).__name__}, not a model")
    if not isinstance(found, MDP):
        from bellmap.catalog.environments import from_gymnasium

        for option in options:
            raise BellmapError(f"{option} applies to a model, but {source} gives an environment")
        return from_gymnasium(found, **shared)
    is_unnamed = found.name in ("function", "variables", "arrays", "table", "grid world")
    return found.replace(**shared, **options, name=Path(source).name if is_unnamed else found.name)


def environment(env_id: str, env_args: Mapping[str, Any] | None = None, **options: Any) -> "Env":
    """Make the Gymnasium environment that `load` would read."""
    from bellmap.sources.gym.registry import make_env

    _check_options(env_id, "Gymnasium id", dict.fromkeys(_NEVER_FOR_GYMNASIUM & options.keys()))
    return make_env(env_id, {**(env_args or {}), **options}, other_names=EXAMPLES)


def kind_of(source: PathLike, options: Collection[str] = ()) -> Kind:
    """Tell what a name or a path refers to, refusing a format that bellmap lacks."""
    if not isinstance(source, str | os.PathLike):
        raise BellmapError(f"a source is a name or a path, not a {type(source).__name__}")
    if "\n" in str(source):
        raise BellmapError("a source is a name or a path; give a map's text to gridworld()")
    path = expanded(source)
    if program := program_in(str(source)):
        is_environment = "-v" in (program[1] or "") or {"env_args", "state", "explore"} & {*options}
        return "Gymnasium id" if program[1] and is_environment else "program"
    if isinstance(source, str) and not os.path.isfile(path):  # noqa: PTH113 (takes any name)
        if _example_name(source) in EXAMPLES:
            return "example"
        if path.suffix.lower() not in _FILE_SUFFIXES and not os.path.isdir(path):  # noqa: PTH112
            return "Gymnasium id"
    return _kind_of_file(checked_input(path), options)


def _kind_of_file(path: Path, options: Collection[str]) -> Kind:
    if path.suffix.lower() in ARRAY_FILES:
        if is_saved_result(path):
            raise BellmapError(f"{path} is not a model; a saved result opens with `bellmap show`")
        return "file of arrays"
    if "log" in options:
        return "log"
    if "legend" not in options and holds_table(path):
        return "table"
    if name := foreign_format(path):
        raise unsupported_format_error(path, name, HOW_TO_CONVERT)
    if path.suffix.lower() == ".npy":
        raise unsupported_format_error(path, "one NumPy array, not a model", HOW_TO_CONVERT)
    if "legend" in options:
        return "map"
    return "table" if _OF_TABLES.intersection(options) or _is_wordy(path) else "map"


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
            hint = hint_for(name, _ANY_SOURCE | _OWN_OPTIONS[kind])
            raise BellmapError(f"there is no option {name}{hint}")
        article = "an" if kind == "example" else "a"
        raise BellmapError(f"{name} applies to a {owner}, but {source} is {article} {kind}")
