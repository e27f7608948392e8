"""Writes strict JSON, which has no infinity and no NaN."""

import json
from typing import Any

from bellmap._util.spelling import portable


def dumps(document: dict[str, Any]) -> str:
    """Return one line of JSON, with infinite numbers as text and NaN as null."""
    # Going through a million values in Python is slow and seldom needed, so it is tried last.
    try:
        return json.dumps(document, allow_nan=False)
    except ValueError:
        return json.dumps(_replace_non_finite(document), allow_nan=False)


def _replace_non_finite(item: Any) -> Any:
    if isinstance(item, dict):
        return {name: _replace_non_finite(value) for name, value in item.items()}
    if isinstance(item, list | tuple):
        return [_replace_non_finite(value) for value in item]
    return portable(item)
