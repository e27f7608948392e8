"""Checking that an optional dependency is installed."""

import importlib.util

from bellmap._util.errors import BellmapError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse to go on without the `modules` of an extra, and say how to install them.

    `purpose` begins the message, as in "a comparison on a cluster". Nothing is imported.
    """
    if any(importlib.util.find_spec(module) is None for module in modules):
        raise BellmapError(
            f"{purpose} needs the {extra} extra. In bellmap's source folder, run: "
            f'pip install ".[{extra}]"'
        )
