"""Making an environment from its id, with clear errors."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium

from bellmap._util.errors import BellmapError, suggestion
from bellmap.sources.gym.environment import Env


def make_env(env_id: str, env_args: Mapping[str, Any], other_names: Iterable[str] = ()) -> Env:
    """Return `gymnasium.make(env_id, **env_args)`. `other_names` are suggested for a typo too."""
    registry = gymnasium.registry
    # An id of the form module:Name-v0 registers itself when it is made.
    if env_id not in registry and ":" not in env_id:
        family = env_id.rsplit("-v", 1)[0].casefold()
        versions = [spec for spec in registry.values() if spec.name.casefold() == family]
        if not versions:
            hint = suggestion(env_id, [*other_names, *registry])
            raise BellmapError(f"{env_id} is not a file, an example or a Gymnasium id{hint}")
        newest = max(versions, key=lambda spec: spec.version or 0)
        if env_id.casefold() not in (family, newest.id.casefold()):
            raise BellmapError(f"{env_id} is retired or does not exist; use {newest.id}")
        env_id = newest.id
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return gymnasium.make(env_id, **env_args)
    except Exception as error:  # The constructor is other people's code, fed the user's arguments.
        given = f" with {dict(env_args)}" if env_args else ""
        cause = str(error).split(" was raised from the environment creator")[0]
        raise BellmapError(
            f"cannot make {env_id}{given}: {type(error).__name__}: {cause}"
        ) from error
