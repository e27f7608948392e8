"""Making an environment from its id, with clear errors."""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import gymnasium

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.user_modules import module_named, user_imports
from bellmap.sources.gym.environment import Env

# The packages that register ids with these beginnings when they are imported.
_PACKAGES = {"MiniGrid-": "minigrid", "BabyAI-": "minigrid"}


@user_imports()
def make_env(env_id: str, env_args: Mapping[str, Any], other_names: Iterable[str] = ()) -> Env:
    """Return `gymnasium.make(env_id, **env_args)`. `other_names` are suggested for a typo too.

    `module:Name-v0` imports the module first, and `module:Class` needs no registering.
    """
    make = _maker(env_id, other_names)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            env = make(**env_args)
    except Exception as error:  # The constructor is other people's code, fed the user's arguments.
        given = f" with {dict(env_args)}" if env_args else ""
        cause = str(error).split(" was raised from the environment creator")[0]
        raise BellmapError(
            f"cannot make {env_id}{given}: {type(error).__name__}: {cause}"
        ) from error
    if not isinstance(env, gymnasium.Env):
        raise BellmapError(f"{env_id} gives a {type(env).__name__}, not a Gymnasium environment")
    return env


def _maker(env_id: str, other_names: Iterable[str]) -> Callable[..., Any]:
    module, _, name = env_id.rpartition(":")
    if module:
        defined = vars(module_named(module))
        if (found := defined.get(name)) is not None:
            return found if callable(found) else lambda: found
        other_names = [each for each, item in defined.items() if callable(item)]
    for beginning, package in _PACKAGES.items():
        if name.startswith(beginning) and name not in gymnasium.registry:
            with contextlib.suppress(ImportError):
                __import__(package)
    return partial(gymnasium.make, _registered(name, module, other_names))


def _registered(name: str, module: str, other_names: Iterable[str]) -> str:
    registry = gymnasium.registry
    if name in registry:
        return name
    family = name.rsplit("-v", 1)[0].casefold()
    versions = [
        spec for spec in registry.values() if spec.id.rsplit("-v", 1)[0].casefold() == family
    ]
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
