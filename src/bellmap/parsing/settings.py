"""The settings that go with a model saved as a table. docs/formats.md specifies them."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from bellmap._util.errors import ModelError, suggestion
from bellmap.parsing.sheets import Sheet, cell_text

SETTINGS_SHEET = "bellmap settings"
SETTINGS = (
    *("gamma", "horizon", "average", "minimize", "fitted", "step_limit", "reward", "totals"),
    *("states", "actions", "variables", "action_order", "fitted_in_part"),
)
_COMMENT = re.compile(r"# bellmap (\w+) *= *(.*)")


def as_comment(name: str, value: object) -> str:
    """Return a setting as a line above a text file's header."""
    return f"# bellmap {name} = {value}"


def settings_in(sheets: Iterable[Sheet]) -> dict[str, Any]:
    """Return the settings in a workbook's sheet for them, or in a text file's comments."""
    found: dict[str, Any] = {}
    for sheet in sheets:
        for line, cells in sheet.top:
            if sheet.title == SETTINGS_SHEET:
                name, value, *_ = *cells, None
            elif comment := _COMMENT.fullmatch(cell_text(cells[0])):
                name, value = comment.groups()
            else:
                continue
            if (name := cell_text(name)) not in SETTINGS:
                hint = suggestion(name, SETTINGS)
                raise ModelError(f"{sheet.place(line)}: there is no setting {name!r}{hint}")
            found[name] = _value(value)
    return {name: value for name, value in found.items() if value is not None}


def _value(cell: object) -> Any:
    with contextlib.suppress(TypeError, ValueError):
        return json.loads(cell)  # type: ignore[arg-type]
    return cell


@lru_cache(1 << 16)
def as_value(text: str) -> Any:
    """Return the number, truth value or None that prints as `text`, or else the text."""
    if text in ("True", "False", "None"):
        return {"True": True, "False": False}.get(text)
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            if str(value := kind(text)) == text and text not in ("nan", "inf", "-inf"):
                return value
    return text


def _as_tuple(text: str) -> tuple[Any, ...]:
    return tuple(map(as_value, text.split(",")))


# The kinds of label that a saved model can ask to get back from their text.
LABEL_KINDS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "values": lambda text: _as_tuple(text) if "," in text else as_value(text),
    "tuples": _as_tuple,
}
