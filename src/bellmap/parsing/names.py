"""The text of a cell, and the plain form and the words of a heading.

Models compare the names of their rewards in these ways too, so this module imports no reader of
files.
"""

import datetime
import re

from bellmap._util.spelling import label_text

# A number as numpy.savetxt writes it, which for 3 is 3.000000000000000000e+00.
_SAVETXT_NUMBER = re.compile(r"-?\d\.\d{18}e\+\d\d")
# Brackets at the end of a heading: the " (EUR)" of "Cost (EUR)", but not all of "(cost)".
_TRAILING_BRACKETS = re.compile(r"(?<=\S)\s*[(\[].*[)\]]$")
# Any character but a letter or a digit.
_PUNCTUATION = re.compile(r"[\W_]")
# The gap between a small letter and a capital, as in "isDone".
_CAMEL_CASE_GAP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# A run of letters of any alphabet: "cost_2024 (€)" has only "cost".
_LETTERS = re.compile(r"[^\W\d_]+")

# Found in plain names such as "repairduration", "holdingtime", "daystaken" and "dt".
_DURATION = re.compile(
    "duration|sojourn|^(holding|elapsed|transition)time|^(time|hours|days|weeks)taken|^(tau|dt)$"
)


def cell_text(cell: object) -> str:
    """Return a cell as a person would type it: without stray spaces, and 3.0 as "3"."""
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        cell = cell.date()
    text = label_text(cell).strip()
    if _SAVETXT_NUMBER.fullmatch(text) and float(text).is_integer():
        return str(round(float(text)))
    return text


def plain_name(cell: object) -> str:
    """Reduce a heading to its letters and digits, for comparing it with others.

    >>> plain_name("Next state (after repair)"), plain_name("s'")
    ('nextstate', 'sprime')
    """
    text = cell_text(cell).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = _TRAILING_BRACKETS.sub("", text)
    return _PUNCTUATION.sub("", text.replace("'", "prime"))


def words_of(heading: object) -> list[str]:
    """Return the words of a heading in lower case: "isDone_flag" has is, done and flag."""
    spaced = _CAMEL_CASE_GAP.sub(" ", cell_text(heading))
    return _LETTERS.findall(spaced.casefold())


def is_duration(heading: object) -> bool:
    """Whether a column says how long each step takes."""
    return bool(_DURATION.search(plain_name(heading)))
