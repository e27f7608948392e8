"""The settings that go with a model saved as a table. docs/formats.md specifies them."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from bellmap._util.errors import ModelError, suggestion
from bellmap.parsing.names import cell_text
from bellmap.parsing.sheets import Sheet

SETTINGS_SHEET = "bellmap settings"
SETTINGS = (
    "gamma",
    "horizon",
    "average",
    "minimize",
    "fitted",
    "step_limit",
    "reward",
    "totals",
    "states",
    "actions",
    "variables",
    "action_order",
    "fitted_in_part",
    "on_grid",
)
# A line such as "# bellmap gamma = 0.95".
_SETTING_COMMENT = re.compile(r"# bellmap (?P<name>\w+) *= *(?P<value>.*)")
_CONSTANTS = {"True": True, "False": False, "None": None}
# The parts of tuples repeat from state to state. This round size keeps the values of most models'
# variables, and bounds the memory that the cache holds on to.
_CACHED_VALUES = 2**16


def as_comment(name: str, value: object) -> str:
    """Return a setting as a line above a text file's header."""
    return f"# bellmap {name} = {value}"


def settings_in(sheets: Iterable[Sheet]) -> dict[str, Any]:
    """Return the settings in a workbook's sheet for them, or in a text file's comments.

    A setting with an unknown name is refused, and one without a value is left out.
    """
    settings: dict[str, Any] = {}
    for sheet in sheets:
        for line, cells in sheet.top:
            setting = _setting_in_row(sheet, cells)
            if setting is None:
                continue
            name, value = setting
            if name not in SETTINGS:
                hint = suggestion(name, SETTINGS)
                raise ModelError(f"{sheet.place(line)}: there is no setting {name!r}{hint}")
            settings[name] = _decoded(value)
    return {name: value for name, value in settings.items() if value is not None}


def _setting_in_row(sheet: Sheet, cells: Sequence[Any]) -> tuple[str, Any] | None:
    """Return the name and the value that a row sets, or None if it is not a setting."""
    if sheet.title == SETTINGS_SHEET:
        value = cells[1] if len(cells) > 1 else None
        return cell_text(cells[0]), value
    comment = _SETTING_COMMENT.fullmatch(cell_text(cells[0]))
    if comment:
        return comment["name"], comment["value"]
    return None


def _decoded(cell: Any) -> Any:
    """Return the value of a cell that holds JSON, or else the cell."""
    try:
        return json.loads(cell)
    except (TypeError, ValueError):
        return cell


@lru_cache(_CACHED_VALUES)
def as_value(text: str) -> Any:
    """Return the number, truth value or None that prints as `text`, or else the text.

    >>> as_value("7"), as_value("0.5"), as_value("007")
    (7, 0.5, '007')
    """
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text in ("nan", "inf", "-inf"):
        return text
    for number_type in (int, float):
        try:
            number = number_type(text)
        except ValueError:
            continue
        if str(number) == text:
            return number
    return text


def _as_tuple(text: str) -> tuple[Any, ...]:
    return tuple(map(as_value, text.split(",")))


def _as_value_or_tuple(text: str) -> Any:
    return _as_tuple(text) if "," in text else as_value(text)


# The kinds of label that a saved model can ask to get back from their text.
LABEL_KINDS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "values": _as_value_or_tuple,
    "tuples": _as_tuple,
}
