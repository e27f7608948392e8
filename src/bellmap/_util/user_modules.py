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
from bellmap._util.files import expanded

_undoing: ContextVar[ExitStack | None] = ContextVar("undoing", default=None)


@contextmanager
def user_imports() -> Iterator[None]:
    """Keep the folders given to `import_from` importable until the outermost such block ends.

    Their modules are then forgotten. Otherwise a program in one folder would get the `params.py`
    of a program that was loaded earlier from another.
    """
    if _undoing.get() is not None:
        yield
        return
    with ExitStack() as stack:
        stack.callback(_undoing.reset, _undoing.set(stack))
        yield


def import_from(folder: Path) -> None:
    """Within `user_imports`, let `import` find the modules in `folder`."""
    stack = _undoing.get()
    assert stack is not None
    # Last on the path, so that a stray file there cannot stand in for a library.
    sys.path.append(str(folder))
    stack.callback(_forget, folder, set(sys.modules))
    importlib.invalidate_caches()


def _forget(folder: Path, earlier_modules: set[str]) -> None:
    if str(folder) in sys.path:
        last = len(sys.path) - 1 - sys.path[::-1].index(str(folder))
        del sys.path[last]
    if any(Path(entry).resolve() == folder for entry in sys.path):
        return
    new_modules = set(sys.modules) - earlier_modules
    packages = {name for name in new_modules if _is_found_in(folder, sys.modules.get(name))}
    for name in new_modules:
        if name.partition(".")[0] in packages:
            del sys.modules[name]


def _is_found_in(folder: Path, module: ModuleType | None) -> bool:
    """Whether a module or a package lies directly in `folder`, unlike those of a .venv there."""
    spec = getattr(module, "__spec__", None)
    if spec is None or "." in spec.name:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return any(Path(place).parent == folder for place in places)


@user_imports()
def module_named(name: str) -> ModuleType:
    """Import a Python file, a module in the current folder, or an installed one."""
    file = expanded(name).resolve() if name.endswith(".py") else None
    if file and not file.is_file():
        raise BellmapError(f"there is no file {name}")
    folder, module = (file.parent, file.stem) if file else (Path.cwd(), name)
    import_from(folder)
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
