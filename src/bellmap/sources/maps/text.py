"""Reading a map as people type or save it.

Three functions take turns to sort the lines of the text. `split_legend` takes out the legend's
entries, and `split_settings` the settings. `read_rows` then skips the titles, checks any stated
size, and returns the rows.
"""

import re
import shlex
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bellmap._util.errors import ModelError, list_problems
from bellmap.model.limits import check_size
from bellmap.sources.maps.cells import PADDING, cells_in, is_title
from bellmap.sources.maps.settings import (
    GAMMA,
    is_settings_line,
    refuse_possible_setting,
    refuse_unknown_setting,
    settings_in,
)
from bellmap.sources.maps.size import StatedSize, size_in

# The meaning must hold a digit or a word, or a row such as ".=.." would pass for an entry.
_LEGEND_ENTRY = re.compile(
    r"(?P<key>\S|space)\s*[=:]\s*(?P<meaning>.*(?:[0-9]|[a-z]{3}).*)", re.IGNORECASE
)
# This matches what stands between the rows of a Python list that is pasted on one line.
_BETWEEN_LISTED_ROWS = re.compile(r"""(?<=[^"',\s]{2})["'], *["'](?=[^"',\s]{2})""")
_BYTE_ORDER_MARK = "\ufeff"
# Ragged or spaced rows with more kinds of unknown character than this are taken for another format.
# The figure allows for a map in its own alphabet of wall, floor, start and goal. With a higher one,
# prose would get advice on a legend for each of its letters.
_MAX_UNKNOWN_CHARACTERS = 4
# These are the first line of a map in the format of the MovingAI benchmarks, and its obstacles.
_MOVING_AI_HEADER = "type octile"
_MOVING_AI_LEGEND = dict.fromkeys("@OT", "wall")


class MapLine(NamedTuple):
    """A line of a map's text, without its padding."""

    number: int
    """The line's number in the text, counted from 1."""
    text: str
    margin: str = ""
    """The padding that stood before the text."""
    padded_length: int = 0
    """The length of the line with its padding, or 0 if padding is not being removed."""


class _SizeLine(NamedTuple):
    """A line that states a map's size."""

    line: MapLine
    size: StatedSize


def split_legend(text: str, caller_keys: Collection[str]) -> tuple[list[MapLine], dict[str, str]]:
    """Separate the legend's entries, such as `T = -5`, from the other lines of a map's text.

    Args:
        text: The whole text.
        caller_keys: The characters in the caller's legend. They are cells, and never padding.

    Returns:
        The other lines, without their padding and without the empty ones; and the legend.
    """
    text = _BETWEEN_LISTED_ROWS.sub("\n", text.lstrip(_BYTE_ORDER_MARK))
    # If = or : is a cell, a row could be mistaken for an entry.
    may_have_entries = "=" not in caller_keys and ":" not in caller_keys
    legend: dict[str, str] = {}
    lines = []
    for number, line in enumerate(text.splitlines(), start=1):
        entry = _LEGEND_ENTRY.fullmatch(line.strip().rstrip(",;"))
        # The Greek letter gamma names a setting, and not a cell.
        if may_have_entries and entry is not None and entry["key"] != GAMMA:
            _add_entry(legend, entry, number)
        else:
            lines.append(MapLine(number, line))
    if any(line.text.strip() == _MOVING_AI_HEADER for line in lines):
        legend = _MOVING_AI_LEGEND | legend

    legend_keys = {*legend, *caller_keys}
    if " " in legend_keys:
        _refuse_empty_row(lines)
        return [line for line in lines if line.text], legend
    return _strip_padding(lines, legend_keys), legend


def _add_entry(legend: dict[str, str], entry: re.Match[str], line_number: int) -> None:
    """Add an entry to the legend, refusing one that contradicts an earlier one."""
    key = entry["key"]
    # The only longer key is the word "space".
    character = key if len(key) == 1 else " "
    if character in legend and legend[character] != entry["meaning"]:
        raise ModelError(f"line {line_number}: the legend gives {key!r} a second meaning")
    legend[character] = entry["meaning"]


def _strip_padding(lines: Sequence[MapLine], legend_keys: Collection[str]) -> list[MapLine]:
    """Return the lines without their padding, and drop those that hold nothing else."""
    padding = "".join(set(PADDING).difference(legend_keys))
    stripped_lines = []
    for line in lines:
        text = line.text.strip(padding)
        if text:
            padded_length = len(line.text)
            margin_length = padded_length - len(line.text.lstrip(padding))
            margin = line.text[:margin_length]
            stripped_lines.append(MapLine(line.number, text, margin, padded_length))
    return stripped_lines


def _refuse_empty_row(lines: Sequence[MapLine]) -> None:
    """Refuse an empty line that may be a row, in a map that has spaces as cells.

    Editors drop the spaces at the ends of lines, and rows of unequal lengths show that one did. An
    empty line between such rows could be a row of spaces, or mean nothing.
    """
    rows = [
        line
        for line in lines
        if line.text.strip() and not is_settings_line(line.text) and size_in(line.text) is None
    ]
    if not _lengths_differ([row.text for row in rows]):
        return
    for line in lines:
        if not line.text and rows[0].number < line.number < rows[-1].number:
            raise ModelError(f"line {line.number} is empty: delete it, or fill it with spaces")


def split_settings(lines: Sequence[MapLine]) -> tuple[list[MapLine], dict[str, float]]:
    """Return the lines that set nothing, and the settings in lines such as `slip = 0.2`."""
    other_lines = []
    settings: dict[str, float] = {}
    for line in lines:
        if is_settings_line(line.text):
            for name, value in settings_in(line.text, line.number):
                first_value = settings.setdefault(name, value)
                if value != first_value:
                    raise ModelError(f"line {line.number} gives {name} a second value")
        else:
            # A size such as `rows = 4` looks like a setting too.
            if size_in(line.text) is None:
                refuse_unknown_setting(line.text, line.number)
            other_lines.append(line)
    return other_lines, settings


def read_rows(lines: Sequence[MapLine], alphabet: Collection[str]) -> list[str]:
    """Return a map's rows, equally long and with one character for each cell.

    Args:
        lines: The lines that `split_settings` left: the rows, and any titles and sizes.
        alphabet: The characters that may be cells.
    """
    lines_below_sizes, size_lines = _split_sizes(lines, alphabet)
    if not lines_below_sizes:
        raise ModelError("the map is empty")
    row_lines = _drop_titles(lines_below_sizes, alphabet)
    if " " in alphabet:
        row_lines = _pad_with_spaces(row_lines, alphabet)
    _refuse_uneven_margins(row_lines)
    rows = _cut_into_cells(row_lines, alphabet)
    _refuse_unknown_characters(row_lines, rows, alphabet)
    _refuse_ragged_rows(row_lines, rows)

    for line in lines:
        is_row = row_lines[0].number <= line.number <= row_lines[-1].number
        if not is_row and size_in(line.text) is None:
            refuse_possible_setting(line.text, line.number)
    n_rows = len(rows)
    n_columns = len(rows[0])
    for line, size in size_lines:
        if not size.fits(n_rows, n_columns):
            raise ModelError(
                f"line {line.number} gives the map's size as {line.text.strip()!r}, but the map "
                f"has {n_rows:,} rows of {n_columns:,} cells; mend the map, or that line"
            )
    return rows


def _split_sizes(
    lines: Sequence[MapLine], alphabet: Collection[str]
) -> tuple[Sequence[MapLine], list[_SizeLine]]:
    """Return the lines below the last one that states the map's size, and those that state it."""
    size_lines: list[_SizeLine] = []
    n_header_lines = 0
    for index, line in enumerate(lines):
        size = size_in(line.text)
        has_size_above = bool(size_lines)
        if size is not None and not _is_row(lines[index:], size, alphabet, has_size_above):
            size_lines.append(_SizeLine(line, size))
            n_header_lines = index + 1
        elif has_size_above and line.text.strip().casefold() == "map":
            # This word ends a MovingAI header.
            n_header_lines = index + 1
        elif not is_title(line.text, alphabet):
            break
    return lines[n_header_lines:], _join_lone_lengths(size_lines)


def _join_lone_lengths(size_lines: list[_SizeLine]) -> list[_SizeLine]:
    """Make one size of two lines that hold a single number each. Leave any others as they are."""
    if [len(size.unnamed) for _, size in size_lines] != [1, 1]:
        return size_lines
    first, second = size_lines
    text = f"{first.line.text.strip()} {second.line.text.strip()}"
    size = StatedSize(unnamed=first.size.unnamed + second.size.unnamed)
    return [_SizeLine(first.line._replace(text=text), size)]


def _is_row(
    lines: Sequence[MapLine], size: StatedSize, alphabet: Collection[str], has_size_above: bool
) -> bool:
    """Whether the first of `lines`, which reads as `size`, is really a row drawn in digits.

    It is a row if it is written like the last row. If it would also be right as the size, and no
    size stands above it, the map is refused.
    """
    line = lines[0]
    cells = cells_in(line.text, alphabet)
    if not set(cells).issubset(alphabet):
        return False
    rows_below = [row.text for row in lines[1:] if not is_title(row.text, alphabet)]
    if not rows_below:
        return True
    last_row = rows_below[-1]
    height = len(rows_below)
    width = len(cells_in(last_row, alphabet))
    is_right_size = size.fits(height, width)
    if " " in alphabet:
        # Editors drop the spaces that end a line, so a row can have any length.
        return has_size_above or not is_right_size

    has_separators = cells != line.text
    last_row_has_separators = width != len(last_row)
    if len(cells) != width or has_separators != last_row_has_separators:
        # A number of three or more digits that is not the size is a row of the wrong length.
        is_one_long_number = len(size.unnamed) == 1 and len(cells) >= 3
        return is_one_long_number and not is_right_size
    if is_right_size and height > 1 and not has_size_above:
        raise ModelError(
            f"line {line.number} could be the map's size or its first row. If it is the size, "
            f"write it as {height}x{width}; if not, put {height + 1}x{width} above it"
        )
    return True


def _drop_titles(lines: Sequence[MapLine], alphabet: Collection[str]) -> Sequence[MapLine]:
    """Drop the titles above the first row and the notes below the last."""
    row_indices = [index for index, line in enumerate(lines) if not is_title(line.text, alphabet)]
    if not row_indices:
        # With no row at all, the lines are kept so that the refusal can point to them.
        return lines
    return lines[row_indices[0] : row_indices[-1] + 1]


def _pad_with_spaces(lines: Sequence[MapLine], alphabet: Collection[str]) -> list[MapLine]:
    """Give short rows back the spaces that an editor may have dropped from their ends."""
    rows = [cells_in(line.text, alphabet) for line in lines]
    width = max(map(len, rows))
    check_size(states=width * len(rows))
    return [line._replace(text=row.ljust(width)) for line, row in zip(lines, rows, strict=True)]


def _refuse_uneven_margins(lines: Sequence[MapLine]) -> None:
    """Refuse margins that differ, since dropping them would shift some rows sideways."""
    is_rectangle = len({line.padded_length for line in lines}) == 1
    has_quotes = any('"' in line.margin or "'" in line.margin for line in lines)
    if is_rectangle and not has_quotes:
        # The lines align as they stand, so any character of a margin takes the place of a cell.
        empty_cell_counts = [len(line.margin) for line in lines]
    else:
        # Indentation then means nothing, and only a separator shows an empty cell.
        empty_cell_counts = [line.margin.count(",") + line.margin.count(";") for line in lines]
    if len(set(empty_cell_counts)) > 1:
        line = lines[empty_cell_counts.index(max(empty_cell_counts))]
        raise ModelError(_describe_unknown_character(" ", line.number, column=1))


def _cut_into_cells(lines: Sequence[MapLine], alphabet: Collection[str]) -> list[str]:
    """Return the cells of each line, without any separators."""
    texts = [line.text for line in lines]
    rows = [cells_in(text, alphabet) for text in texts]
    check_size(states=sum(map(len, rows)))
    has_spaces = any(" " in text for text in texts)
    if has_spaces and _lengths_differ(rows) and not _lengths_differ(texts):
        # The lines form a rectangle only with their spaces, so those were meant as cells.
        return texts
    return rows


def _refuse_unknown_characters(
    lines: Sequence[MapLine], rows: Sequence[str], alphabet: Collection[str]
) -> None:
    """Refuse the characters that are not in the alphabet, saying where each first occurs."""
    problem_by_character: dict[str, str] = {}
    for line, row in zip(lines, rows, strict=True):
        new_characters = set(row).difference(alphabet, problem_by_character)
        for character in sorted(new_characters, key=row.index):
            column = row.index(character) + 1
            problem = _describe_unknown_character(character, line.number, column)
            problem_by_character[character] = problem
    if not problem_by_character:
        return

    is_spaced_or_ragged = " " in problem_by_character or _lengths_differ(rows)
    if is_spaced_or_ragged and len(problem_by_character) > _MAX_UNKNOWN_CHARACTERS:
        raise ModelError(
            "it is in a format that bellmap does not read: neither a map, nor a table whose "
            "header names the columns state, action, next_state, probability and reward"
        )
    raise ModelError(list_problems(problem_by_character.values()))


def _refuse_ragged_rows(lines: Sequence[MapLine], rows: Sequence[str]) -> None:
    """Refuse the rows that are not as long as the first."""
    width = len(rows[0])
    problems = []
    for line, row in zip(lines, rows, strict=True):
        if len(row) != width:
            problems.append(
                f"line {line.number} has {len(row)} cells, but line {lines[0].number} has "
                f"{width}: every row of a map must be equally long"
            )
    if problems:
        raise ModelError(list_problems(problems))


def _lengths_differ(texts: Sequence[str]) -> bool:
    return len(set(map(len, texts))) > 1


def _describe_unknown_character(character: str, line_number: int, column: int) -> str:
    """Say where an unknown character is, and how to give it a meaning."""
    if character.isspace():
        advice = "write . for a free cell, or give --legend space=free"
    else:
        example = shlex.quote(f"{character}=wall")
        advice = (
            f"use S, G, H, #, . or F, or give it a legend: a line such as `{character} = -1`, "
            f"or --legend {example}"
        )
    return f"line {line_number}, column {column}: unknown character {character!r}; {advice}"
