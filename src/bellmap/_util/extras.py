"""Optional dependencies."""

import importlib.util

from bellmap._util.errors import BellmapError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse to go on without an extra's modules, and say how to install them."""
    if not all(map(importlib.util.find_spec, modules)):
        raise BellmapError(
            f"{purpose} needs the {extra} extra. In bellmap's source folder, run: "
            f'pip install ".[{extra}]"'
        )
