"""`load`: turn a name or a path into a model.

`kind_of` tells what kind of source it is. `load` then checks that the options suit that kind, and
calls its reader. Most readers are imported only when they are needed, to keep start-up quick.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bellmap._util.errors import BellmapError, naming_file
from bellmap._util.files import PathLike, expand_user
from bellmap._util.keywords import hint_for
from bellmap._util.user_modules import import_user_object, user_imports
from bellmap.catalog.examples import EXAMPLES
from bellmap.model.mdp import MDP
from bellmap.parsing.array_files import ARRAY_FILES
from bellmap.parsing.formats import (
    foreign_format,
    head_of,
    is_saved_result,
    unsupported_format_error,
)
from bellmap.parsing.text import require_readable_file
from bellmap.parsing.workbook import OTHER_WORKBOOKS, WORKBOOKS
from bellmap.sources.program import run_program, split_program_source
from bellmap.sources.table.column_options import Names, names_in

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

Kind = Literal["example", "program", "Gymnasium id", "map", "table", "log", "file of arrays"]

_COMMON_OPTIONS = {"gamma", "horizon", "average", "minimize", "start"}
# Tables, logs and files of arrays all take these.
_DATA_OPTIONS = {"terminal", "terminal_rewards", "ignore", "reward", "totals", "negative_costs"}
_TABLE_OPTIONS = {"sheet", "state", "columns", "reward_table", "reward_columns", "default_reward"}
_MAP_OPTIONS = {"slip", "step_reward", "goal_reward", "hole_reward", "legend"}
# Each kind takes these beside the common ones. A refusal names the first kind that has the option.
_OPTIONS_OF_KIND: dict[Kind, set[str]] = {
    "example": set(),
    "Gymnasium id": {"env_args", "explore"},
    "table": {*_DATA_OPTIONS, *_TABLE_OPTIONS, "encoding"},
    "map": {*_MAP_OPTIONS, "goal", "require_reward", "encoding"},
    "log": {*_DATA_OPTIONS, *_TABLE_OPTIONS, "encoding", "log", "last_step", "dates"},
    "file of arrays": {*_DATA_OPTIONS, "layout", "reward_layout", "members"},
    "program": {"reward", "negative_costs"},
}
# With `explore`, these go to `from_gymnasium`, and not to the environment.
_EXPLORING_OPTIONS = ("explore", "state", "bins", "seed")
# Any of these shows that "file.py:name" is meant as an environment.
_ENVIRONMENT_OPTIONS = {"env_args", "state", "explore"}
# These are refused for an environment, which may have keywords of its own by any other name.
_NEVER_FOR_GYMNASIUM = {
    *_MAP_OPTIONS,
    "terminal",
    "terminal_rewards",
    "ignore",
    "sheet",
    "reward_table",
}

# A name with one of these endings is a missing file, and not an unknown Gymnasium id.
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
# The builders give these names to a model that the user has not named.
_DEFAULT_MODEL_NAMES = ("function", "variables", "arrays", "table", "grid world")
# A table's row names at least a state, an action and a next state.
_MIN_CELLS_IN_TABLE_ROW = 3


@user_imports()
def load(source: PathLike, **options: Any) -> MDP:
    """Return the model of an example's name, a Gymnasium id, or a file.

    A file is a map, a table, arrays (.npz or .mat), or a program to run (model.py, or
    model.py:name). Its contents tell a map from a table. A file that exists wins over an example or
    an id of the same name.

    Args:
        source: An example's name, as `bellmap examples` lists them, a Gymnasium id, or a path.
        **options: Any source takes `gamma`, `horizon`, `average`, `minimize` and `start`. An option
            that is None counts as not given. The others depend on the source:

            - The random walks take `n`, `jump` and `left_reward`; the racetrack `track` and
              `noise`; the blocking and shortcut mazes `changed`; and RiverSwim `n`.
            - A map takes the options of `gridworld`.
            - A table takes those of `from_table`. With `log=True` it is read as a log, and takes
              those of `from_log`.
            - Arrays take `layout`, `reward_layout` and `members`, and also `terminal`,
              `terminal_rewards`, `ignore`, `reward`, `totals` and `negative_costs`.
            - A program that gives a model takes `reward` and `negative_costs`.
            - A Gymnasium id takes `explore=STEPS` to fit a model by exploring, and then `state`,
              `bins` and `seed`, as for `from_gymnasium`. Other keywords, and those in an
              `env_args` mapping, go to `gymnasium.make`.

    Returns:
        The model.

    Raises:
        BellmapError: If there is no such source, its format is not one that bellmap reads, or an
            option does not apply to it.
        ModelError: If the source does not describe a valid model.
        NoModelError: Without `explore`, if an environment has no model that can be trusted.

    Example:
        >>> import bellmap as bm
        >>> forest = bm.load("forest", gamma=0.5)
        >>> forest.n_states, forest.gamma
        (3, 0.5)
        >>> bm.load("FrozenLake-v1", map_name="8x8").n_states
        64
    """
    options = {name: value for name, value in options.items() if _is_set(name, value)}
    kind = kind_of(source, options)
    if "encoding" not in _OPTIONS_OF_KIND[kind]:
        # It says how to read any text, and a command may have other files than its source.
        options.pop("encoding", None)
    common_options = _pop_options(options, _COMMON_OPTIONS)
    if kind == "Gymnasium id":
        return _load_environment(str(source), common_options, options)

    if kind == "example":
        example = EXAMPLES[_example_name(source)]
        _check_options(source, kind, options, example.options)
        return example.build(**options).replace(**common_options)
    _check_options(source, kind, options)
    if kind == "table":
        from bellmap.sources.table.reader import from_table

        return from_table(source, **common_options, **options)
    if kind == "log":
        from bellmap.offline.improve import from_log

        del options["log"]
        return from_log(source, **common_options, **options)
    if kind == "program":
        return _load_program(str(source), common_options, options)
    if kind == "file of arrays":
        from bellmap.sources.array_file import from_array_file

        return from_array_file(source, **common_options, **options)
    return _load_map(source, common_options, options)


def _is_set(name: str, value: Any) -> bool:
    """Whether an option says anything. None does not, and nor does `log=False`."""
    if name == "log":
        return value not in (None, False)
    return value is not None


def _pop_options(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Remove the options that have one of the names, and return them."""
    return {name: options.pop(name) for name in names if name in options}


def _check_options(
    source: PathLike, kind: Kind, names: Iterable[str], example_options: Iterable[str] = ()
) -> None:
    """Refuse an option that this kind of source does not take, saying which kind does."""
    accepted = _OPTIONS_OF_KIND[kind].union(example_options)
    for name in names:
        if name in accepted:
            continue
        for other_kind, other_options in _OPTIONS_OF_KIND.items():
            if name in other_options:
                article = "an" if kind == "example" else "a"
                raise BellmapError(
                    f"{name} applies to a {other_kind}, but {source} is {article} {kind}"
                )
        hint = hint_for(name, _COMMON_OPTIONS | accepted)
        raise BellmapError(f"there is no option {name}{hint}")


def _load_map(path: PathLike, common_options: dict[str, Any], options: dict[str, Any]) -> MDP:
    from bellmap.sources.maps.grid import gridworld

    # `gridworld` takes no start, so that is set afterwards.
    start_option = _pop_options(common_options, ["start"])
    with naming_file(path):
        mdp = gridworld(Path(path), **common_options, **options)
        return mdp.replace(**start_option)


def _load_program(source: str, common_options: dict[str, Any], options: dict[str, Any]) -> MDP:
    """Run a program, and return the model that it gives, or the model of its environment."""
    program = split_program_source(source)
    assert program is not None
    file, object_name = program
    result = run_program(file, object_name)
    if isinstance(result, MDP):
        name = result.name
        if name in _DEFAULT_MODEL_NAMES:
            name = Path(source).name
        return result.replace(**common_options, **options, name=name)

    if not hasattr(result, "action_space"):
        raise BellmapError(f"{source} gives a {type(result).__name__}, not a model")
    if options:
        option = next(iter(options))
        raise BellmapError(f"{option} applies to a model, but {source} gives an environment")
    from bellmap.catalog.environments import from_gymnasium

    return from_gymnasium(result, **common_options)


def _load_environment(env_id: str, common_options: dict[str, Any], options: dict[str, Any]) -> MDP:
    """Return an environment's exact model, or with `explore`, one that is fitted to it."""
    from bellmap.catalog.environments import from_gymnasium

    exploring_options = {}
    if "explore" in options:
        exploring_options = _pop_options(options, _EXPLORING_OPTIONS)
        state = exploring_options.get("state")
        if isinstance(state, list | str):
            exploring_options["state"] = state_function_named(state)
    elif "state" in options:
        raise BellmapError(
            "a model cannot use a state function, unless it is fitted with --explore"
        )
    env = environment(env_id, **options)
    return from_gymnasium(env, **common_options, **exploring_options)


def state_function_named(name: Names) -> Any:
    """Return the user's function that the option `state` names, as `module:function`.

    The command line gives that option as a list, since for a table it names columns.
    """
    return import_user_object(",".join(names_in(name)))


def environment(env_id: str, env_args: Mapping[str, Any] | None = None, **options: Any) -> "Env":
    """Make the Gymnasium environment that `load` would read. `options` win over `env_args`."""
    from bellmap.sources.gym.registry import make_env

    misplaced_options = [name for name in options if name in _NEVER_FOR_GYMNASIUM]
    _check_options(env_id, "Gymnasium id", misplaced_options)
    keywords = dict(env_args or {})
    keywords.update(options)
    return make_env(env_id, keywords, other_names=EXAMPLES)


def kind_of(source: PathLike, options: Collection[str] = ()) -> Kind:
    """Tell what a name or a path refers to, refusing a format that bellmap lacks.

    `options` are the names of the options that come with it, which settle the doubtful cases.
    """
    if not isinstance(source, str | os.PathLike):
        raise BellmapError(f"a source is a name or a path, not a {type(source).__name__}")
    if "\n" in str(source):
        raise BellmapError("a source is a name or a path; give a map's text to gridworld()")
    path = expand_user(source)
    program = split_program_source(str(source))
    if program is not None:
        _, object_name = program
        return _kind_of_python_file(object_name, options)
    # Unlike the methods of `Path`, the tests in `os.path` take any name, even one that is too long.
    if isinstance(source, str) and not os.path.isfile(path):  # noqa: PTH113
        if _example_name(source) in EXAMPLES:
            return "example"
        if path.suffix.lower() not in _FILE_SUFFIXES and not os.path.isdir(path):  # noqa: PTH112
            return "Gymnasium id"
    return _kind_of_file(require_readable_file(path), options)


def _kind_of_python_file(object_name: str | None, options: Collection[str]) -> Kind:
    """Tell a program from an environment that a file defines, as in "env.py:Maze-v0"."""
    if not object_name:
        return "program"
    has_version = "-v" in object_name
    if has_version or _ENVIRONMENT_OPTIONS.intersection(options):
        return "Gymnasium id"
    return "program"


def _kind_of_file(path: Path, options: Collection[str]) -> Kind:
    """Tell what a file holds, from its suffix, the options and its first lines."""
    from bellmap.sources.table.finding import HOW_TO_CONVERT, holds_table

    if path.suffix.lower() in ARRAY_FILES:
        if is_saved_result(path):
            raise BellmapError(f"{path} is not a model; a saved result opens with `bellmap show`")
        return "file of arrays"
    if "log" in options:
        return "log"
    if "legend" not in options and holds_table(path):
        return "table"
    format_name = foreign_format(path)
    if format_name:
        raise unsupported_format_error(path, format_name, HOW_TO_CONVERT)
    if path.suffix.lower() == ".npy":
        raise unsupported_format_error(path, "one NumPy array, not a model", HOW_TO_CONVERT)
    if "legend" in options:
        return "map"
    if _TABLE_OPTIONS.intersection(options) or _looks_like_table(path):
        return "table"
    return "map"


def _example_name(source: PathLike) -> str:
    return str(source).casefold().replace("_", "-")


def _looks_like_table(path: Path) -> bool:
    """Tell a table that lacks its header from a map, since either may be saved as .csv or .tsv.

    A map has one character in each cell, or a whole row in one cell. The file is taken for a table
    if at least half of its first lines are unlike both.
    """
    if path.suffix.lower() not in (".csv", ".tsv"):
        return False
    # Latin-1 decodes any bytes, and only the lengths of the cells matter.
    text = head_of(path).decode("latin-1")
    n_lines = 0
    n_table_lines = 0
    for line in text.splitlines():
        cells = re.findall(r"[^\s,;|\"]+", line)
        if not cells:
            continue
        n_lines += 1
        if len(cells) >= _MIN_CELLS_IN_TABLE_ROW and max(map(len, cells)) > 1:
            n_table_lines += 1
    return 2 * n_table_lines >= n_lines
