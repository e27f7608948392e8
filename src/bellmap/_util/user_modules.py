"""Finding an object in the user's own code, by a name such as `module:Name` or `file.py:Name`."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.files import expanded


def module_named(name: str) -> ModuleType:
    """Import a Python file, a module in the current folder, or an installed one."""
    file = expanded(name).resolve() if name.endswith(".py") else None
    if file and not file.is_file():
        raise BellmapError(f"there is no file {name}")
    folder, module = (file.parent, file.stem) if file else (Path.cwd(), name)
    # Last on the path, so that a stray file there cannot stand in for a library.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        found = importlib.import_module(module)
    except Exception as error:  # It is the user's code, which can fail in any way.
        if isinstance(error, ModuleNotFoundError) and error.name == module.partition(".")[0]:
            raise BellmapError(f"there is no module {module}, here or installed") from None
        raise BellmapError(f"cannot run {name}: {described(error)}") from error
    own = file or folder / f"{module}.py"
    if own.is_file() and Path(found.__file__ or "").resolve() != own.resolve():
        raise BellmapError(f"{own.name} has the name of another module; rename it")
    return found


def object_named(reference: str) -> Any:
    """Return what `module:Name` refers to."""
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise BellmapError(f"write {reference!r} as module:name, or as file.py:name")
    found = vars(module_named(module))
    if name not in found:
        raise BellmapError(f"{module} has nothing called {name}{suggestion(name, found)}")
    return found[name]


def described(error: BaseException) -> str:
    """Return an error in the user's code with its kind, and the last line that it passed."""
    import traceback

    frames = [
        each for each in traceback.extract_tb(error.__traceback__)[1:] if "<" not in each.filename
    ]
    own = [
        each
        for each in frames
        if "-packages" not in each.filename and "importlib" not in each.filename
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"
