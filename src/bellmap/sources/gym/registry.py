"""Makes an environment from its id, with clear errors."""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import gymnasium

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.user_modules import import_user_module, user_imports
from bellmap.sources.gym.environment import Env

# These packages register the ids with these prefixes when they are imported.
_PACKAGE_OF_PREFIX = {"MiniGrid-": "minigrid", "BabyAI-": "minigrid"}
# Gymnasium appends this to a constructor's error, and then all the arguments again.
_GYMNASIUM_ERROR_SUFFIX = " was raised from the environment creator"


@user_imports()
def make_env(env_id: str, env_args: Mapping[str, Any], other_names: Iterable[str] = ()) -> Env:
    """Return `gymnasium.make(env_id, **env_args)`.

    Args:
        env_id: An id, in any case, and with or without its version. "module:Name-v0" imports the
            module first, and "module:Class" needs no registering.
        env_args: The keyword arguments of the environment's constructor.
        other_names: Names to suggest for a typo, besides the registered ids.
    """
    make = _maker(env_id, other_names)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            env = make(**env_args)
    except Exception as error:  # The constructor is other people's code, fed the user's arguments.
        request = f"{env_id} with {dict(env_args)}" if env_args else env_id
        cause = str(error).split(_GYMNASIUM_ERROR_SUFFIX)[0]
        raise BellmapError(f"cannot make {request}: {type(error).__name__}: {cause}") from error
    if not isinstance(env, gymnasium.Env):
        raise BellmapError(f"{env_id} gives a {type(env).__name__}, not a Gymnasium environment")
    return env


def _maker(env_id: str, other_names: Iterable[str]) -> Callable[..., Any]:
    """Return the function that makes the environment, importing whatever defines it."""
    module, _, name = env_id.rpartition(":")
    if module:
        namespace = vars(import_user_module(module))
        definition: Callable[..., Any] | Env | None = namespace.get(name)
        if callable(definition):
            return definition
        if definition is not None:
            return lambda: definition
        other_names = [key for key, value in namespace.items() if callable(value)]
    for prefix, package in _PACKAGE_OF_PREFIX.items():
        if name.startswith(prefix) and name not in gymnasium.registry:
            with contextlib.suppress(ImportError):
                __import__(package)
    return partial(gymnasium.make, _registered_id(name, module, other_names))


def _registered_id(name: str, module: str, other_names: Iterable[str]) -> str:
    """Return the registered id that `name` means. Without a version, that is the newest.

    `module` is the one that the user named with it, or "". It and `other_names` are for messages.
    """
    registry = gymnasium.registry
    if name in registry:
        return name
    family = _family_of(name)
    versions = [spec for spec in registry.values() if _family_of(spec.id) == family]
    if not versions:
        hint = suggestion(name, [*other_names, *registry])
        if module:
            raise BellmapError(f"{module} neither defines nor registers {name}{hint}")
        if not hint and "-v" in name:
            hint = f"; if a module of yours or a package registers it, write module:{name}"
        raise BellmapError(f"{name} is not a file, an example or a Gymnasium id{hint}")
    newest = max(versions, key=lambda spec: spec.version or 0)
    if name.casefold() not in (family, newest.id.casefold()):
        raise BellmapError(f"{name} is retired or does not exist; use {newest.id}")
    return newest.id


def _family_of(env_id: str) -> str:
    """Return an id in lower case and without its version, as "taxi" for "Taxi-v3"."""
    return env_id.rsplit("-v", 1)[0].casefold()
