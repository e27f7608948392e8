"""How labels and numbers are spelled in text, the same way everywhere."""

import math
import re
import unicodedata
from typing import Any


def infinity(value: float) -> str:
    """Spell an infinite number."""
    return "-Infinity" if value < 0 else "Infinity"


def number(value: float, digits: int = 4) -> str:
    """Write a number to `digits` significant digits, keeping all before the point."""
    if math.isinf(value):
        return infinity(value)
    if 10**digits - 0.5 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0.0:,.{digits}g}")


def portable(value: Any) -> Any:
    """Return a value as JSON and spreadsheets can hold it: infinity as text, and NaN as None."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else infinity(value)
    return value


def printed(label: object) -> str:
    """Return a label as JSON keys and exported tables spell it: (2, 3) is "2,3"."""
    return ",".join(map(in_prose, label)) if isinstance(label, tuple) else str(label)


def in_prose(label: object) -> str:
    """Return a label as a sentence spells it: (2, 3) is "(2,3)"."""
    return f"({printed(label)})" if isinstance(label, tuple) else str(label)


def folded(text: str) -> str:
    """Drop what people do not mean as a difference: case, spacing, how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def visible(text: str, keep: str = "") -> str:
    """Spell out control characters, so that a label cannot move the cursor or hide text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)
