"""Cutting one line of a map into cells, and telling a row from a title.

In this package, `alphabet` is the collection of characters that a map may use as cells.
"""

import re
from collections.abc import Collection

# A spreadsheet, or a list that is pasted from Python, leaves these characters around a row.
PADDING = " \t\xa0\ufeff\"',;[]"

_SEPARATORS = ",;\t|"
_CELL_PADDING = " \xa0\"'"

# A mistyped row tends to repeat one or two wrong characters, while words use many. With a higher
# limit short titles would be refused as rows, and with a lower one such rows would be skipped.
_MIN_DISTINCT_LETTERS_IN_TITLE = 3
# This matches a capitalised word at the start, a long word in small letters or in capitals, a word
# before a space or a colon, or a script other than Latin.
_WORDS = re.compile(r"^[A-Z][a-z]{2}|[a-z]{5}|[A-Z]{8}|\w\w[ :]|[^\x00-\u024f]{2}")
# This matches the start of a comment, or of the line by which a CSV file names its separator.
_COMMENT_OR_SEPARATOR_LINE = re.compile(r"# +\w{2}|sep=")


def cells_in(line: str, alphabet: Collection[str]) -> str:
    """Return a line without its separators, if they part single characters, or else as it is.

    An empty cell becomes a space.

    >>> cells_in("S, ., G", "S.G"), cells_in("S . G", "S.G"), cells_in("S. G", "S.G")
    ('S.G', 'S.G', 'S. G')
    """
    pieces = _split_at_separator(line, alphabet)
    if all(len(piece) == 1 for piece in pieces):
        return "".join(pieces)
    return line


def _split_at_separator(line: str, alphabet: Collection[str]) -> list[str]:
    """Split a line at the first kind of separator that it has and that is not itself a cell."""
    for separator in _SEPARATORS:
        if separator in line and separator not in alphabet:
            return [piece.strip(_CELL_PADDING) or " " for piece in line.split(separator)]
    if " " in alphabet:
        return [line]
    return line.split()


def is_title(line: str, alphabet: Collection[str]) -> bool:
    """Whether a line above or below the map is plainly a title or a note, and no mistyped row."""
    unknown_letters = [
        character for character in line if character.isalnum() and character not in alphabet
    ]
    if not unknown_letters:
        return False
    if _COMMENT_OR_SEPARATOR_LINE.match(line):
        return True
    if len(set(unknown_letters)) < _MIN_DISTINCT_LETTERS_IN_TITLE:
        return False
    n_visible = len("".join(line.split()))
    is_mostly_unknown = 2 * len(unknown_letters) > n_visible
    return is_mostly_unknown and _WORDS.search(line) is not None
