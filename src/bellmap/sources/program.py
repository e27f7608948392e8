"""Runs a Python file that the user names, and takes its model."""

import contextlib
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.user_modules import describe_error, import_from, user_imports
from bellmap.model.mdp import MDP
from bellmap.parsing.text import require_readable_file

# In a file that has no model at its top level, a function with one of these names makes it.
_USUAL_FUNCTION_NAMES = ("model", "mdp", "make_model", "build_model")


def split_program_source(source: str) -> tuple[str, str | None] | None:
    """Split "file.py:name" or "file.py" into its file and its name. Return None for other text."""
    file, _, name = source.rpartition(":")
    if file.lower().endswith(".py"):
        return file, name
    if source.lower().endswith(".py"):
        return source, None
    return None


@user_imports()
def run_program(file: str, name: str | None) -> Any:
    """Run a file as if it were imported, and return its one model, or whatever `name` is.

    If that is a function, it is called without arguments and its result is returned.
    """
    path = require_readable_file(file).resolve()
    import_from(path.parent)
    # Code under `if __name__ == "__main__"` must not run, even if the file is __main__.py.
    module_name = path.stem.replace("__main__", "model")
    with _running(path):
        namespace = runpy.run_path(str(path), run_name=module_name)

    if name is None:
        name = _name_of_only_model(namespace, file)
    if name not in namespace:
        raise BellmapError(f"{file} has nothing called {name}{suggestion(name, namespace)}")
    definition = namespace[name]
    if not callable(definition):
        return definition
    with _running(path):
        return definition()


def _name_of_only_model(namespace: dict[str, Any], file: str) -> str:
    """Return the name of a file's one model, or else of its one function with a usual name."""
    # A model that has several names counts once.
    name_by_identity = {}
    for name, definition in namespace.items():
        if isinstance(definition, MDP):
            name_by_identity[id(definition)] = name
    names = list(name_by_identity.values())
    if not names:
        names = [name for name in _USUAL_FUNCTION_NAMES if callable(namespace.get(name))]
    if len(names) == 1:
        return names[0]

    contents = "no model at its top level"
    if names:
        contents = f"the models {', '.join(names)}"
    raise BellmapError(f"{file} has {contents}; name one, or a function, as in {file}:NAME")


@contextlib.contextmanager
def _running(path: Path) -> Iterator[None]:
    """Hide the command's arguments from the program, and keep what it prints from the results."""
    command_arguments = sys.argv
    sys.argv = [str(path)]
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:  # It is the user's code, which can fail in any way.
        raise BellmapError(f"cannot run {path.name}: {describe_error(error)}") from error
    finally:
        sys.argv = command_arguments
