"""Copies of an environment that keep its settings, in this process and in others.

A plain copy or a pickle can lose settings in two ways:

- Some objects, such as Gymnasium's `EzPickle`, are rebuilt from their constructor's arguments, and
  so lose what was set on them later. A snapshot sets their attributes again.
- Another process imports the user's modules afresh, without what has been set in them since.
  A snapshot carries those constants along, as `module_constants.py` describes.
"""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium

from bellmap._util.errors import BellmapError
from bellmap._util.introspection import module_name_of, package_of
from bellmap.sources.gym.environment import Env, wrappers_of
from bellmap.sources.gym.module_constants import constants_behind, restore_constants, spell_data

# What `copy.deepcopy` remembers: the copy of each object, by the `id` of the original.
CopyMemo = dict[int, Any]


class Snapshot:
    """An environment, and what a plain copy or a pickle of it would lose."""

    def __init__(self, env: Env) -> None:
        self._env = env
        self.contents = (env, list(self._rebuilt_objects()))
        """The environment, and each object in it that would be rebuilt, with its attributes."""
        layers = [*wrappers_of(env), env.unwrapped]
        self._constants = constants_behind(layers)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """On arriving in another process, set the constants of the user's modules there."""
        vars(self).update(state)
        restore_constants(self._constants)

    @property
    def constants(self) -> str:
        """The data in the user's modules and classes, spelled the same in every process."""
        return spell_data(self._constants)

    def copy(self) -> Env:
        """Return an environment that is as the user's is now, but for open files and the like."""
        # Both are copied in one call, so that the rebuilt objects are those inside the new `env`.
        env, rebuilt_objects = copy.deepcopy(self.contents, self._memo_sharing_tables())
        for rebuilt, attributes in rebuilt_objects:
            vars(rebuilt).update(attributes)
        return env

    def _memo_sharing_tables(self) -> CopyMemo:
        """Return a memo under which Gymnasium's table `P` or bellmap's model is not copied.

        They are large and never change. Of a user's environment that is not known.
        """
        base = self._env.unwrapped
        memo: CopyMemo = {}
        if package_of(module_name_of(type(base))) in ("gymnasium", "bellmap"):
            for name in ("P", "mdp"):
                table = getattr(base, name, None)
                if table is not None:
                    memo[id(table)] = table
        return memo

    def _rebuilt_objects(self) -> Iterator[tuple[object, dict[str, Any]]]:
        """Yield each object that a copy would rebuild, with its attributes that can be copied."""
        memo = self._memo_sharing_tables()
        try:
            copy.deepcopy(self._env, memo)
        except Exception as error:  # Anything may go wrong in copying a user's object.
            raise BellmapError(f"cannot copy the environment for each run: {error}") from None
        # Under its own `id`, the memo lists every original. The list grows during this loop, as
        # attributes are copied, so rebuilt objects inside rebuilt objects are reached too.
        originals = memo.get(id(memo), [])
        for original in originals:
            if _is_rebuilt_when_copied(original):
                yield original, _copyable_attributes(original, memo)


def _is_rebuilt_when_copied(item: object) -> bool:
    """Whether `item` is an `EzPickle`, or an environment, that chooses what its copies keep."""
    if type(item).__getstate__ is object.__getstate__ or not hasattr(item, "__dict__"):
        return False
    return hasattr(item, "_ezpickle_args") or isinstance(item, gymnasium.Env)


def _copyable_attributes(item: object, memo: CopyMemo) -> dict[str, Any]:
    """Return the attributes of `item` that can be copied, and add their contents to `memo`."""
    attributes = {}
    for name, value in vars(item).items():
        try:
            # The first try is without the memo, in which a failure would leave half a copy.
            copy.deepcopy(value)
            copy.deepcopy(value, memo)
        except Exception:  # The constructor makes again what cannot be copied.
            continue
        attributes[name] = value
    return attributes
