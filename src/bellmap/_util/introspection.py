"""Whose code something is, and what a function reads.

Whatever inspects code asks this module. `Origin` is the one definition of "the user's code", and
`everything_read_by` is the one walk over a function's helpers and constants.
"""

import enum
import importlib.util
import os
import sys
from collections.abc import Collection, Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

BELLMAP_FOLDER = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120
_RUNTIME_PACKAGES = ("numpy", "numba")


class Origin(enum.Enum):
    """Where a piece of code comes from."""

    RUNTIME = enum.auto()
    """Python's standard library, NumPy or Numba. Such code changes only with their versions."""
    BELLMAP = enum.auto()
    """This package, wherever it lies."""
    USER = enum.auto()
    """The running script or notebook, or any other file that is not installed."""
    THIRD_PARTY = enum.auto()
    """Any other installed package, or a module whose file is unknown."""


def origin_of(item: object) -> Origin:
    """Return where a module comes from, or the module that defines a function or a class."""
    if isinstance(item, FunctionType) and item.__code__.co_filename.startswith("<doctest "):
        # An example stands for the user's code, though it runs under its docstring's module name.
        return Origin.USER
    return origin_of_module(module_name_of(item))


def origin_of_module(name: str) -> Origin:
    """Return where the module of this name comes from."""
    package = package_of(name)
    if package == "bellmap":
        return Origin.BELLMAP
    if package in _RUNTIME_PACKAGES:
        return Origin.RUNTIME
    if name == "__main__":
        return Origin.USER
    # The file decides before the name does, since a user's module may be called statistics.py.
    file = file_of(sys.modules.get(name))
    if file is not None and not is_installed(file):
        return Origin.USER
    if package in sys.stdlib_module_names:
        return Origin.RUNTIME
    return Origin.THIRD_PARTY


def origin_of_file(file: str) -> Origin:
    """Return where a file comes from, for a traceback or a report that names no modules."""
    path = os.path.abspath(file)  # noqa: PTH100
    if path.startswith(BELLMAP_FOLDER + os.sep):
        return Origin.BELLMAP
    if path.startswith(_runtime_package_folders()):
        return Origin.RUNTIME
    if _is_in_site_packages(path):
        return Origin.THIRD_PARTY
    if path.startswith(_standard_library_folders()):
        return Origin.RUNTIME
    return Origin.USER


def is_installed(file: str) -> bool:
    """Whether a file came with Python or was put in place by a package installer."""
    return _is_in_site_packages(file) or file.startswith(_standard_library_folders())


def module_name_of(item: object) -> str:
    """Return the name of a module, or of the module that defines `item`, or else ""."""
    if isinstance(item, ModuleType):
        return item.__name__
    name = getattr(item, "__module__", None)
    return name if isinstance(name, str) else ""


def package_of(module_name: str) -> str:
    """Return the top-level package of a module: "numpy.random" gives "numpy"."""
    return module_name.partition(".")[0]


def file_of(module: ModuleType | None) -> str | None:
    """Return the file that a module was loaded from, if it has one."""
    file = getattr(module, "__file__", None)
    return file if isinstance(file, str) else None


def _is_in_site_packages(file: str) -> bool:
    # The first test covers site-packages and dist-packages, in any environment on the path.
    return "-packages" in file or file.startswith(_site_packages_folders())


@cache
def _site_packages_folders() -> tuple[str, ...]:
    import sysconfig

    return sysconfig.get_path("purelib"), sysconfig.get_path("platlib")


@cache
def _standard_library_folders() -> tuple[str, ...]:
    import sysconfig

    # The two differ where Python keeps its library in a zip file.
    return sysconfig.get_path("stdlib"), os.path.dirname(enum.__file__)  # noqa: PTH120


@cache
def _runtime_package_folders() -> tuple[str, ...]:
    folders: list[str] = []
    for package in _RUNTIME_PACKAGES:
        spec = importlib.util.find_spec(package)
        if spec is not None and spec.submodule_search_locations:
            folders.extend(folder + os.sep for folder in spec.submodule_search_locations)
    return tuple(folders)


class FunctionInputs(NamedTuple):
    """What a function reads directly, apart from its arguments."""

    names: tuple[str, ...]
    """The names that its code looks up. Bytecode lists globals and attributes together."""
    closure_values: tuple[Any, ...]
    """The variables of enclosing functions, in the order of its cells."""
    global_values: dict[str, Any]
    """The globals of its module that are among `names`."""


class AttributeRead(NamedTuple):
    """An attribute of a module or a class that some code may read."""

    name: str
    value: Any
    remaining_names: tuple[str, ...]
    """The names that the code may go on to look up in `value`."""


def inputs_of(function: FunctionType) -> FunctionInputs:
    """Return what a function reads directly. This is one step of `everything_read_by`."""
    names = names_in(function.__code__)
    closure_values = tuple(cell.cell_contents for cell in function.__closure__ or ())
    namespace = function.__globals__
    global_values = {name: namespace[name] for name in names if name in namespace}
    return FunctionInputs(names, closure_values, global_values)


def attributes_read(owner: ModuleType | type, names: tuple[str, ...]) -> Iterator[AttributeRead]:
    """Yield the attributes of a module or a class that are among the `names` of some code."""
    attributes = vars(owner)
    for name in names:
        if name in attributes:
            # Each name is used once on a path, so modules that import each other end the walk.
            remaining_names = tuple(other for other in names if other != name)
            yield AttributeRead(name, attributes[name], remaining_names)


def names_in(code: CodeType) -> tuple[str, ...]:
    """Return the globals and attributes that some code, or code nested in it, looks up."""
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names.extend(names_in(constant))
    return tuple(dict.fromkeys(names))


def is_dispatcher(item: object) -> bool:
    """Whether `item` compiles a plain function, which it holds as `py_func`, as `njit` does."""
    return callable(item) and isinstance(getattr(item, "py_func", None), FunctionType)


def everything_read_by(function: object, origins: Collection[Origin]) -> Iterator[Any]:
    """Yield `function` and all that it may read, depth first and in a repeatable order.

    The walk looks inside:

    - a function, at its code, its defaults, its closure and the globals that it names;
    - code, at its constants, and a tuple, at its items;
    - a module or a class, at the attributes that the code which reached it names;
    - a dispatcher, at the function that it compiles.

    A function, a module or a class that is not from one of `origins` is yielded but not opened.
    """
    opened_functions: set[int] = set()

    def visit(item: Any, names: tuple[str, ...]) -> Iterator[Any]:
        """Yield `item` and what is inside it. `names` are those of the code that reached it."""
        yield item
        if is_dispatcher(item):
            yield from visit(item.py_func, names)
        elif isinstance(item, FunctionType):
            if id(item) not in opened_functions and origin_of(item) in origins:
                opened_functions.add(id(item))
                inputs = inputs_of(item)
                global_values = tuple(inputs.global_values.values())
                for part in item.__code__, item.__defaults__, inputs.closure_values, global_values:
                    yield from visit(part, inputs.names)
        elif isinstance(item, ModuleType | type):
            if origin_of(item) in origins:
                for attribute in attributes_read(item, names):
                    yield from visit(attribute.value, attribute.remaining_names)
        elif isinstance(item, CodeType):
            yield from visit(item.co_consts, names)
        elif isinstance(item, tuple):
            for element in item:
                yield from visit(element, names)

    return visit(function, ())
