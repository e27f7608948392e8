"""Running a Python file that the user names, and taking its model."""

import contextlib
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.user_modules import described, import_from, user_imports
from bellmap.model.mdp import MDP
from bellmap.parsing.text import checked_input

_USUAL_NAMES = "model", "mdp", "make_model", "build_model"


def program_in(source: str) -> tuple[str, str | None] | None:
    """Split file.py or file.py:name, if `source` is one."""
    file, _, name = source.rpartition(":")
    if file.lower().endswith(".py"):
        return file, name
    return (source, None) if source.lower().endswith(".py") else None


@user_imports()
def run_program(file: str, name: str | None) -> Any:
    """Run a file as if it were imported. Return its one model, or whatever `name` is.

    A function is called without arguments.
    """
    path = checked_input(file).resolve()
    import_from(path.parent)
    with _running(path):
        defined = runpy.run_path(str(path), run_name=path.stem.replace("__main__", "model"))
    models = {id(each): key for key, each in defined.items() if isinstance(each, MDP)}
    if name is None:
        usual = [each for each in _USUAL_NAMES if each in defined]
        names = list(models.values()) or [each for each in usual if callable(defined[each])]
        if len(names) != 1:
            has = f"the models {', '.join(names)}" if names else "no model at its top level"
            raise BellmapError(f"{file} has {has}; name one, or a function, as in {file}:NAME")
        name = names[0]
    if name not in defined:
        raise BellmapError(f"{file} has nothing called {name}{suggestion(name, defined)}")
    with _running(path):
        return defined[name]() if callable(defined[name]) else defined[name]


@contextlib.contextmanager
def _running(path: Path) -> Iterator[None]:
    """Hide the command's arguments from the program, and keep what it prints from the results."""
    arguments, sys.argv = sys.argv, [str(path)]
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:  # It is the user's code, which can fail in any way.
        raise BellmapError(f"cannot run {path.name}: {described(error)}") from error
    finally:
        sys.argv = arguments
