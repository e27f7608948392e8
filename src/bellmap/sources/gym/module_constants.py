"""The constants in the user's modules and classes, and carrying them to another process.

A user may write `maze.SLIP = 0.2` or `Maze.size = 9` before a comparison. A worker imports `maze`
afresh, and would run with the values in the file. So all plain data in the modules behind an
environment is recorded here, and set again there.
"""

import dataclasses
import enum
import hashlib
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import PurePath
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from bellmap._util.introspection import Origin, module_name_of, origin_of, origin_of_module

Constants = dict[tuple[str, str], dict[str, Any]]
"""Values by name, for each module's name and class's name. The module itself has the class ""."""

_SCALAR = bool | int | float | str | bytes | range | enum.Enum | PurePath | np.generic | None


def constants_behind(objects: Iterable[object]) -> Constants:
    """Return the plain data of the user's modules behind `objects`, and of the classes in them."""
    constants = {}
    for module in _user_modules_behind(objects):
        for class_name, owner in _namespaces_of(module).items():
            data = {name: value for name, value in vars(owner).items() if _is_data(name, value)}
            constants[module.__name__, class_name] = data
    return constants


def restore_constants(constants: Constants) -> None:
    """Set the constants that differ in this process, in those modules that it has imported."""
    for (module_name, class_name), data in constants.items():
        if module_name not in sys.modules:
            continue
        owner = _namespaces_of(sys.modules[module_name]).get(class_name)
        if owner is None:
            continue
        for name, value in data.items():
            # An equal value stays in place, since other objects may refer to it.
            current = vars(owner).get(name)
            if not _is_data(name, current) or spell_data(current) != spell_data(value):
                setattr(owner, name, value)


def spell_data(value: Any) -> str:
    """Spell out plain data the same way in every process, and raise TypeError for anything else.

    Plain data is a scalar, an array of numbers, or a container or a record of plain data.
    """
    if isinstance(value, _SCALAR):
        return repr(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        digest = hashlib.sha256(value.tobytes()).hexdigest()
        return f"{value.dtype}{value.shape}{digest}"
    if isinstance(value, dict):
        parts = list(map(spell_data, value.items()))
    elif isinstance(value, list | tuple):
        parts = list(map(spell_data, value))
    elif isinstance(value, set | frozenset):
        parts = sorted(map(spell_data, value))
    elif _is_record(value):
        return spell_data(vars(value))
    else:
        raise TypeError
    return f"[{','.join(parts)}]"


def _is_record(value: object) -> bool:
    """Whether an object stands for its attributes: a dataclass, a namespace or a user's object."""
    if callable(value):
        return False
    if dataclasses.is_dataclass(value) or isinstance(value, SimpleNamespace | Namespace):
        return True
    return origin_of(type(value)) is Origin.USER


def _is_data(name: str, value: object) -> bool:
    """Whether a variable holds plain data, and is not one of Python's own, such as `__file__`."""
    try:
        if name.startswith("__"):
            return False
        spell_data(value)
    except (TypeError, RecursionError):
        return False
    return True


def _user_modules_behind(objects: Iterable[object]) -> list[ModuleType]:
    """Return the user's modules that define the objects' classes, or that such modules refer to."""
    pending = [base.__module__ for item in objects for base in type(item).__mro__]
    modules: dict[str, ModuleType] = {}
    while pending:
        name = pending.pop()
        module = sys.modules.get(name)
        if module is None or name in modules or origin_of_module(name) is not Origin.USER:
            continue
        modules[name] = module
        pending.extend(map(module_name_of, list(vars(module).values())))
    # A script's or a notebook's classes are pickled whole, with the data that they read.
    modules.pop("__main__", None)
    return [modules[name] for name in sorted(modules)]


def _namespaces_of(module: ModuleType) -> dict[str, Any]:
    """Return the module under the name "", and the classes that it defines under theirs."""
    namespaces: dict[str, Any] = {"": module}
    for name, value in vars(module).items():
        is_defined_here = isinstance(value, type) and value.__module__ == module.__name__
        # The members of an enum cannot be set.
        if is_defined_here and not issubclass(value, enum.Enum):
            namespaces[name] = value
    return namespaces
