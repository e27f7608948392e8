"""How labels and numbers are spelled in text, the same way everywhere."""

import math
import re
import unicodedata
from typing import Any

# Larger numbers get an exponent, since a float holds only about 15 digits.
_LARGEST_WRITTEN_OUT = 1e15


def infinity(value: float) -> str:
    """Spell an infinite number."""
    return "-Infinity" if value < 0 else "Infinity"


def number(value: float, digits: int = 4) -> str:
    """Write a number to `digits` significant digits, keeping all before the point."""
    if math.isinf(value):
        return infinity(value)
    # From this size on, rounding to `digits` digits would give an exponent.
    smallest_with_exponent = 10**digits - 0.5
    if smallest_with_exponent <= abs(value) < _LARGEST_WRITTEN_OUT:
        return f"{value:,.0f}"
    # Adding 0.0 turns -0.0 into 0.0.
    text = f"{value + 0.0:,.{digits}g}"
    # Shorten the exponent: 1e-05 becomes 1e-5, and 1e+20 becomes 1e20.
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def portable(value: Any) -> Any:
    """Return a value as JSON and spreadsheets can hold it: infinity as text, and NaN as None."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    if math.isnan(value):
        return None
    return infinity(value)


def label_text(label: object) -> str:
    """Return a label as JSON keys and exported tables spell it: (2, 3) is "2,3"."""
    if isinstance(label, tuple):
        return ",".join(map(in_prose, label))
    return str(label)


def in_prose(label: object) -> str:
    """Return a label as a sentence spells it: (2, 3) is "(2,3)"."""
    if isinstance(label, tuple):
        return f"({label_text(label)})"
    return str(label)


def fold_text(text: str) -> str:
    """Drop what people do not mean as a difference: case, spacing, how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def escape_controls(text: str, keep: str = "") -> str:
    """Spell out control characters, so that a label cannot move the cursor or hide text.

    The characters in `keep` stay as they are.
    """
    if text.isprintable():
        return text
    pieces = []
    for character in text:
        if character.isprintable() or character in keep:
            pieces.append(character)
        else:
            pieces.append(ascii(character).strip("'"))
    return "".join(pieces)
