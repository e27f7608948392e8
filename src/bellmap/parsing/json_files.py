"""Reading a JSON file, with refusals that say where it is wrong."""

import json
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike
from bellmap.parsing.text import read_text


def read_json(path: PathLike, encoding: str | None = None) -> Any:
    """Return a file's value. A key that an object has twice is refused, since one would be lost."""
    text = read_text(path, encoding).lstrip("\ufeff")
    try:
        return json.loads(text, object_pairs_hook=_object_without_repeats)
    except json.JSONDecodeError as error:
        raise BellmapError(
            f"line {error.lineno}, column {error.colno}: it is not valid JSON ({error.msg})"
        ) from None
    except RecursionError:
        raise BellmapError("its JSON is nested too deeply") from None


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dictionary, refusing a key that comes twice with different values."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members and members[key] != value:
            raise BellmapError(f"the key {key!r} is given twice")
        members[key] = value
    return members
