"""Strict JSON, which has no infinity and no NaN."""

import json
from typing import Any

from bellmap._util.spelling import portable


def dumps(document: dict[str, Any]) -> str:
    """Return one line of JSON, with infinite numbers as text and NaN as null."""
    try:
        return json.dumps(document, allow_nan=False)
    except ValueError:  # Going through a million values is slow, and seldom needed.
        return json.dumps(_strict(document), allow_nan=False)


def _strict(item: Any) -> Any:
    if isinstance(item, dict):
        return {name: _strict(each) for name, each in item.items()}
    return list(map(_strict, item)) if isinstance(item, list | tuple) else portable(item)
