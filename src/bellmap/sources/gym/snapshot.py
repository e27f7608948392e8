"""Copies of an environment that keep its settings, in this process and in others."""

import contextlib
import copy
import sys
import sysconfig
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from bellmap.sources.gym.environment import Env, wrappers_of

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_PLAIN = bool | int | float | str | np.generic | np.ndarray | None


class Snapshot:
    """An environment, and what a plain copy or a pickle of it would lose.

    A class such as Gymnasium's `EzPickle` is rebuilt from its constructor's arguments, and another
    process imports the user's module afresh, without what the user has set in it since.
    """

    def __init__(self, env: Env) -> None:
        self._env, layers = env, [*wrappers_of(env), env.unwrapped]
        rebuilt = [each for each in layers if type(each).__getstate__ is not object.__getstate__]
        self._attributes = [(each, dict(_copyable(vars(each)))) for each in rebuilt]
        self.constants = {
            (kind.__module__, owner.__qualname__ if owner is kind else None): _constants(owner)
            for layer in layers
            for kind in type(layer).__mro__
            if _is_imported_from_user(kind)
            for owner in (kind, sys.modules[kind.__module__])
        }
        """By module and class, or None for the module itself: its numbers, text and lists."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for (module, path), constants in self.constants.items():
            owner = sys.modules[module]
            for name in path.split(".") if path else ():
                owner = getattr(owner, name)
            for name, value in constants.items():
                if repr(vars(owner).get(name)) != repr(value) or isinstance(value, np.ndarray):
                    setattr(owner, name, value)

    def copy(self) -> Env:
        """Return an environment that is as the user's is now, but for open files and the like."""
        # Tables of transitions are large and never change, so copies share them.
        tables = (getattr(self._env.unwrapped, name, None) for name in ("P", "mdp"))
        shared = {id(table): table for table in tables if _is_fixed(self._env, table)}
        env, attributes = copy.deepcopy((self._env, self._attributes), shared)
        for layer, own in attributes:
            vars(layer).update(own)
        return env


def is_users(module: ModuleType | None) -> bool:
    """Whether a module is the user's own, and not part of Python, a library or bellmap."""
    file = getattr(module, "__file__", None)
    ours = getattr(module, "__name__", "").partition(".")[0] == "bellmap"
    return (
        isinstance(file, str)
        and not ours
        and not file.startswith(_INSTALLED)
        and "-packages" not in file
    )


def _is_fixed(env: Env, table: object) -> bool:
    return (
        type(env.unwrapped).__module__.startswith(("gymnasium.", "bellmap.")) and table is not None
    )


def _is_imported_from_user(kind: type) -> bool:
    """A class of a script, a notebook or a function travels by value, with its constants."""
    by_value = kind.__module__ == "__main__" or "<locals>" in kind.__qualname__
    return not by_value and is_users(sys.modules.get(kind.__module__))


def _constants(owner: object) -> dict[str, Any]:
    return {
        name: each for name, each in vars(owner).items() if name[:2] != "__" and _is_plain(each)
    }


def _is_plain(value: object) -> bool:
    if type(value) in (list, tuple, dict):
        parts: Any = value.items() if isinstance(value, dict) else value
        return all(map(_is_plain, parts))
    return isinstance(value, _PLAIN)


def _copyable(attributes: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in attributes.items():
        with contextlib.suppress(Exception):  # The constructor makes again what cannot be copied.
            copy.deepcopy(value)
            yield name, value
