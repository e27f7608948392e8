"""Copies of an environment that keep its settings, in this process and in others."""

import contextlib
import copy
import dataclasses
import enum
import hashlib
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterator
from pathlib import PurePath
from types import ModuleType, SimpleNamespace
from typing import Any

import gymnasium
import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.sources.gym.environment import Env, wrappers_of

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_SCALAR = bool | int | float | str | bytes | range | enum.Enum | PurePath | np.generic | None


class Snapshot:
    """An environment, and what a plain copy or a pickle of it would lose.

    An object such as Gymnasium's `EzPickle` is rebuilt from its constructor's arguments, and
    another process imports the user's modules afresh, without what has been set in them since.
    """

    def __init__(self, env: Env) -> None:
        self._env = env
        self.contents = env, list(self._attributes())
        """The environment, and the attributes of each object in it that would be rebuilt."""
        self._constants = {
            (module.__name__, path): {
                name: each for name, each in vars(owner).items() if _is_data(name, each)
            }
            for module in _modules_behind(env)
            for path, owner in _namespaces(module)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for (module, path), constants in self._constants.items():
            owner = (
                dict(_namespaces(sys.modules[module])).get(path) if module in sys.modules else None
            )
            for name, value in constants.items() if owner else ():
                if not _is_data(name, held := vars(owner).get(name)) or _spelled(held) != _spelled(
                    value
                ):
                    setattr(owner, name, value)

    @property
    def constants(self) -> str:
        """The data in the user's modules and classes, spelled the same in every process."""
        return _spelled(self._constants)

    def copy(self) -> Env:
        """Return an environment that is as the user's is now, but for open files and the like."""
        env, attributes = copy.deepcopy(self.contents, self._shared())
        for rebuilt, own in attributes:
            vars(rebuilt).update(own)
        return env

    def _shared(self) -> dict[int, Any]:
        """Gymnasium's tables of transitions and bellmap's models are large and never change."""
        base = self._env.unwrapped
        known = type(base).__module__.startswith(("gymnasium.", "bellmap."))
        tables = (getattr(base, name, None) for name in ("P", "mdp") if known)
        return {id(table): table for table in tables if table is not None}

    def _attributes(self) -> Iterator[tuple[object, dict[str, Any]]]:
        memo, done = self._shared(), 0
        try:
            copy.deepcopy(self._env, memo)
        except Exception as error:  # Anything may go wrong in copying a user's object.
            raise BellmapError(f"cannot copy the environment for each run: {error}") from None
        # The memo lists every object that was copied, and grows as their attributes are tried.
        while done < len(copied := memo.get(id(memo), [])):
            item, done = copied[done], done + 1
            if _is_rebuilt(item):
                yield item, dict(_copyable(vars(item), memo))


def is_users(module: ModuleType | None) -> bool:
    """Whether a module is the user's own, and not part of Python, a library or bellmap."""
    file = getattr(module, "__file__", None)
    ours = getattr(module, "__name__", "").partition(".")[0] == "bellmap"
    return isinstance(file, str) and not (
        ours or file.startswith(_INSTALLED) or "-packages" in file
    )


def _is_rebuilt(item: object) -> bool:
    own_recipe = type(item).__getstate__ is not object.__getstate__ and hasattr(item, "__dict__")
    return own_recipe and (hasattr(item, "_ezpickle_args") or isinstance(item, gymnasium.Env))


def _copyable(attributes: dict[str, Any], memo: dict[int, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in attributes.items():
        with contextlib.suppress(Exception):  # The constructor makes again what cannot be copied.
            copy.deepcopy(value)
            copy.deepcopy(value, memo)
            yield name, value


def _modules_behind(env: Env) -> list[ModuleType]:
    """Return the user's modules that an environment's classes are in, or that those refer to."""
    classes = (kind for layer in (*wrappers_of(env), env.unwrapped) for kind in type(layer).__mro__)
    pending, found = [kind.__module__ for kind in classes], {}
    for name in pending:
        module = sys.modules.get(name)
        if module and name not in found and (is_users(module) or name == "__main__"):
            found[name] = module
            for each in list(vars(module).values()):
                home = (
                    each.__name__
                    if isinstance(each, ModuleType)
                    else getattr(each, "__module__", None)
                )
                pending += [home] if isinstance(home, str) else []
    # A script's or a notebook's classes travel by value, with the data that they read.
    return [found[name] for name in sorted(found) if name != "__main__"]


def _namespaces(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """Yield a module, under no name, and the classes that it defines."""
    yield "", module
    for name, each in vars(module).items():
        if (
            isinstance(each, type)
            and each.__module__ == module.__name__
            and not issubclass(each, enum.Enum)
        ):
            yield name, each


def _is_data(name: str, value: object) -> bool:
    with contextlib.suppress(TypeError, RecursionError):
        return not name.startswith("__") and bool(_spelled(value))
    return False


def _spelled(value: Any) -> str:
    """Spell out plain data, and raise TypeError for anything else."""
    if isinstance(value, _SCALAR):
        return repr(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, list | tuple | set | frozenset | dict):
        parts = list(map(_spelled, value.items() if isinstance(value, dict) else value))
        return f"[{','.join(sorted(parts) if isinstance(value, set | frozenset) else parts)}]"
    record = dataclasses.is_dataclass(value) or isinstance(value, SimpleNamespace | Namespace)
    if not callable(value) and (record or is_users(sys.modules.get(type(value).__module__))):
        return _spelled(vars(value))
    raise TypeError
