"""Finding an object in the user's own code, by a name such as `module:Name` or `file.py:Name`."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.files import expand_user
from bellmap._util.introspection import Origin, origin_of_file, package_of

# What is to be undone when the outermost `user_imports` block ends, or None outside any.
_cleanups: ContextVar[ExitStack | None] = ContextVar("cleanups", default=None)


@contextmanager
def user_imports() -> Iterator[None]:
    """Keep the folders given to `import_from` importable until the outermost such block ends.

    Their modules are then forgotten. Otherwise a program in one folder would get the `params.py`
    of a program that was loaded earlier from another.
    """
    if _cleanups.get() is not None:
        yield
        return
    with ExitStack() as cleanups:
        token = _cleanups.set(cleanups)
        cleanups.callback(_cleanups.reset, token)
        yield


def import_from(folder: Path) -> None:
    """Within `user_imports`, let `import` find the modules in `folder`."""
    cleanups = _cleanups.get()
    assert cleanups is not None
    # The folder goes last on the path, so that a stray file there cannot stand in for a library.
    sys.path.append(str(folder))
    cleanups.callback(_forget_folder, folder, set(sys.modules))
    importlib.invalidate_caches()


def _forget_folder(folder: Path, earlier_modules: set[str]) -> None:
    """Undo `import_from`: take the folder off the path, and forget what was imported from it."""
    if str(folder) in sys.path:
        last = len(sys.path) - 1 - sys.path[::-1].index(str(folder))
        del sys.path[last]
    if any(Path(entry).resolve() == folder for entry in sys.path):
        # The program itself imports from this folder, so the modules may be in use.
        return
    new_modules = set(sys.modules) - earlier_modules
    packages = {name for name in new_modules if _lies_in(folder, sys.modules.get(name))}
    for name in new_modules:
        if package_of(name) in packages:
            del sys.modules[name]


def _lies_in(folder: Path, module: ModuleType | None) -> bool:
    """Whether a module or a package lies directly in `folder`, unlike those of a .venv there."""
    spec = getattr(module, "__spec__", None)
    if spec is None or "." in spec.name:
        return False
    if spec.submodule_search_locations:
        return any(Path(place).parent == folder for place in spec.submodule_search_locations)
    return Path(spec.origin or "").parent == folder


@user_imports()
def import_user_module(name: str) -> ModuleType:
    """Import a Python file, a module in the current folder, or an installed one."""
    if name.endswith(".py"):
        file = expand_user(name).resolve()
        if not file.is_file():
            raise BellmapError(f"there is no file {name}")
        folder = file.parent
        module_name = file.stem
    else:
        folder = Path.cwd()
        module_name = name
        file = folder / f"{name}.py"
    import_from(folder)
    try:
        module = importlib.import_module(module_name)
    except Exception as error:  # It is the user's code, which can fail in any way.
        if isinstance(error, ModuleNotFoundError) and error.name == package_of(module_name):
            raise BellmapError(f"there is no module {module_name}, here or installed") from None
        raise BellmapError(f"cannot run {name}: {describe_error(error)}") from error
    # The folder is last on the path, so a library of the same name is imported instead.
    if file.is_file() and Path(module.__file__ or "").resolve() != file.resolve():
        raise BellmapError(f"{file.name} has the name of another module; rename it")
    return module


def import_user_object(reference: str) -> Any:
    """Return what `module:Name` or `file.py:Name` refers to."""
    module_name, _, name = reference.rpartition(":")
    if not module_name or not name:
        raise BellmapError(f"write {reference!r} as module:name, or as file.py:name")
    namespace = vars(import_user_module(module_name))
    if name not in namespace:
        raise BellmapError(f"{module_name} has nothing called {name}{suggestion(name, namespace)}")
    return namespace[name]


def describe_error(error: BaseException) -> str:
    """Describe an error in the user's code, with the last line of that code which it passed."""
    import traceback

    description = f"{type(error).__name__}: {error}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        # A name such as <string> or <frozen runpy> is no file that the user could open.
        is_file = "<" not in frame.filename
        if is_file and origin_of_file(frame.filename) is Origin.USER:
            return f"{description} ({Path(frame.filename).name}, line {frame.lineno})"
    return description
