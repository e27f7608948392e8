"""Opening a file, and finding the row at which its table starts.

Each of a sheet's first rows gets a *score*: the number of roles that it names. The row with the
highest score is the header. A text file is cut by every possible separator, and the callers
compare those sheets by the same score.
"""

import dataclasses
import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bellmap._util.errors import ModelError
from bellmap._util.files import PathLike
from bellmap.model.direction import direction_of
from bellmap.parsing.body import Body
from bellmap.parsing.formats import foreign_format, head_of, unsupported_format_error
from bellmap.parsing.headers import next_value_column, recognised_roles
from bellmap.parsing.names import cell_text, plain_name
from bellmap.parsing.numbers import is_number
from bellmap.parsing.periods import is_rate, split_period
from bellmap.parsing.sheets import TOP_ROWS, Sheet, is_blank, read_sheets
from bellmap.parsing.text import require_readable_file
from bellmap.parsing.workbook import OTHER_WORKBOOKS, WORKBOOKS
from bellmap.sources.table.cells import InputTable, LabelReader, label_in_file
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.header import MAX_PAIRED_COLUMNS, Header
from bellmap.sources.table.roles import AMOUNT_ROLES, NUMBER_ROLES, OUTCOME_ROLES

HOW_TO_CONVERT = (
    "Write its outcomes to a CSV file with the columns state, action, next_state, probability "
    "and reward, or read it in Python and pass it to from_table or from_arrays"
)

# The least that any header names, such as a state and an action, or a state and a reward.
MIN_HEADER_SCORE = 2
# The score of state, action, next_state and probability.
OUTCOMES_SCORE = 4
# The score of those and an amount.
OUTCOMES_WITH_AMOUNT_SCORE = 5

# Any separator but a space.
_OTHER_SEPARATOR = re.compile(r"[,;|\t]")
# Text in brackets, such as the "(s, a)" of "reward (s, a)".
_BRACKETED = re.compile(r"\([^)]*\)")
# Whatever may stand between the headings of any text table: spaces, separators and quotes.
_BETWEEN_HEADINGS = re.compile(r'[\s,;|"]+')
# pandas heads unnamed columns 0, 1, 2 and so on. In a table of fewer columns than this, such a row
# is taken for data.
_MIN_NUMBERED_HEADINGS = 5


@dataclass(frozen=True)
class LocatedTable:
    """A table whose headings have been found, but whose rows have not been read yet."""

    sheet: Sheet
    skip: int
    """How many rows of `sheet.top` are titles or the header."""
    headings: Sequence[object]
    score: int = 0
    """How many of the wanted roles the headings name."""
    frame: Any = None
    """The DataFrame, if the table is one. Then `sheet` has only its first rows."""
    to_label: LabelReader = label_in_file
    has_headings: bool = True
    """False for bare rows in Python, whose headings are only the usual order."""

    @property
    def first_rows(self) -> list[Sequence[Any]]:
        """The first rows below the header."""
        return [cells for _, cells in self.sheet.top[self.skip :]]

    def read(self, header: Header) -> InputTable:
        """Read the rows, which can be done only once. A table without any is refused."""
        if self.frame is not None:
            body = Body.of_frame(self.frame)
        else:
            label_positions: list[int] = []
            for role, positions in header.positions.items():
                if role not in NUMBER_ROLES:
                    label_positions.extend(positions)
            body = Body.of_sheet(
                self.sheet,
                self.skip,
                header.cells,
                label_positions=label_positions,
                ignored=header.ignored,
            )
        if len(body.lines) == 0:
            subject = f"the sheet {self.sheet.title}" if self.sheet.title else "the table"
            raise ModelError(f"{subject} has no rows below its header")
        return InputTable(body, header, self.to_label)


def open_table_file(
    path: PathLike, title: str | None = None, encoding: str | None = None
) -> list[Sheet]:
    """Return each way to read a file, refusing a format that bellmap does not read."""
    file = require_readable_file(path)
    if not holds_table(file):
        format_name = foreign_format(file)
        if format_name:
            raise unsupported_format_error(file, format_name, HOW_TO_CONVERT)
    return list(read_sheets(file, title, encoding))


def holds_table(path: Path) -> bool:
    """Whether a file is a workbook, or has a line near its start that names a table's columns."""
    if path.suffix.lower() in (*WORKBOOKS, *OTHER_WORKBOOKS):
        return True
    lines = head_of(path).decode("latin-1").splitlines()
    # A line of JSON could name the columns too.
    plain_lines = [line for line in lines if "{" not in line]
    for line in plain_lines[:TOP_ROWS]:
        words = _BETWEEN_HEADINGS.split(line)
        if header_score(words, ColumnOptions(), OUTCOME_ROLES) >= OUTCOMES_SCORE:
            return True
        # A matrix names only the state and the action, and then at least two next states.
        if {"state", "action"} <= set(map(str.lower, words)) and len(words) >= 4:
            return True
    return False


def header_score(cells: Sequence[object], options: ColumnOptions, roles: Collection[str]) -> int:
    """Count those of `roles` that a row names, and one more if it names any amount."""
    roles_named = recognised_roles(cells, [*roles, *AMOUNT_ROLES])
    names = set(map(plain_name, cells))
    for role, headings in options.role_headings.items():
        if plain_name(headings[0]) in names:
            roles_named.add(role)

    texts = [cell for cell in cells[:MAX_PAIRED_COLUMNS] if isinstance(cell, str)]
    if "action" in roles_named and _has_state_variable(texts):
        roles_named.update(["state", "next_state"])
    if "probability" in roles and "next_state" in roles_named and any(map(is_rate, texts)):
        roles_named.add("probability")
    if options.is_timed:
        texts += [split_period(text).name for text in texts]
    if any(len(text) > 1 and (options.mentions(text) or direction_of(text)) for text in texts):
        roles_named.add("reward")

    score = len(roles_named.difference(AMOUNT_ROLES))
    if roles_named.intersection(AMOUNT_ROLES):
        score += 1
    return score


def _has_state_variable(headings: Sequence[str]) -> bool:
    """Whether two headings are a pair such as age and next_age."""
    positions = range(len(headings))
    return any(next_value_column(headings, position) is not None for position in positions)


def locate_table(sheet: Sheet, options: ColumnOptions, roles: Collection[str]) -> LocatedTable:
    """Return the table below the first row with the highest score, however low that is.

    If the user gives the order of the columns, the sheet is taken to have no header.
    """
    if options.order:
        return _locate_without_header(sheet, options, roles)
    if sheet.separator == " ":
        sheet = _with_whole_headings(sheet, roles)
    if not sheet.top:
        return LocatedTable(sheet, skip=0, headings=[])

    scores = [header_score(cells, options, roles) for _, cells in sheet.top]
    best_score = max(scores)
    header_row = scores.index(best_score)
    headings = sheet.as_header(sheet.top[header_row][1])

    # A merged heading, such as State above age and health, repeats in each column that it spans.
    # The row below tells those columns apart.
    repeated = [heading for heading, after in itertools.pairwise(headings) if heading == after]
    has_merged_heading = sheet.title and recognised_roles(repeated, [*roles, *AMOUNT_ROLES])
    if has_merged_heading and header_row + 1 < len(sheet.top):
        header_row += 1
        pairs = itertools.zip_longest(headings, sheet.top[header_row][1])
        headings = [upper if is_blank(lower) else lower for upper, lower in pairs]
    return LocatedTable(sheet, skip=header_row + 1, headings=headings, score=best_score)


def _with_whole_headings(sheet: Sheet, roles: Collection[str]) -> Sheet:
    """Mend the rows of a text that was cut at its spaces, where that cuts a heading in two.

    A line that has another separator is not cut at all. In a line that is longer than the next,
    words such as "next state" are joined again, and so is a unit in brackets.
    """
    top = list(sheet.top)
    for row, (line, cells) in enumerate(sheet.top):
        if any(map(is_number, cells)):
            continue
        text = " ".join(cells)
        is_longer_than_next = row + 1 < len(top) and len(cells) > len(top[row + 1][1])
        if _OTHER_SEPARATOR.search(_BRACKETED.sub("", text)):
            top[row] = line, [text]
        elif is_longer_than_next:
            top[row] = line, _join_headings(cells, [*roles, *AMOUNT_ROLES])
    return dataclasses.replace(sheet, top=top)


def _join_headings(words: Sequence[str], roles: Collection[str]) -> list[str]:
    """Join each word to the one before it, where together they name one of `roles`."""
    headings = [words[0]]
    for word in words[1:]:
        joined = f"{headings[-1]} {word}"
        if word and recognised_roles([joined], roles):
            headings[-1] = joined
        else:
            headings.append(word)
    return headings


def _locate_without_header(
    sheet: Sheet, options: ColumnOptions, roles: Collection[str]
) -> LocatedTable:
    """Start the table, under the user's headings, at the first row that looks like data.

    Such a row fills all the columns but perhaps one. It also has a number where one belongs, or
    its first cell recurs further down, as a label does and a title or an unknown heading does not.
    """
    headings = options.order
    number_positions = [
        position
        for position, heading in enumerate(headings)
        if recognised_roles([heading], NUMBER_ROLES) or options.mentions(heading)
    ]
    min_filled_cells = max(2, len(headings) - 1)
    rows = {row: cells for row, (_, cells) in enumerate(sheet.top) if not sheet.is_comment(cells)}
    for row, cells in rows.items():
        texts = list(map(cell_text, cells))
        n_filled_cells = len(texts) - texts.count("")
        if n_filled_cells < min_filled_cells or _is_numbered_header(texts):
            continue
        has_number = any(is_number(cells[i]) for i in number_positions if i < len(cells))
        rows_below = (rows[later_row] for later_row in rows if later_row > row)
        if has_number or any(texts[0] in map(cell_text, below) for below in rows_below):
            score = header_score(headings, options, roles)
            if len(texts) == len(headings):
                # This favours the separator that cuts the row into just the right cells.
                score += 1
            return LocatedTable(sheet, skip=row, headings=headings, score=score)
    return LocatedTable(sheet, skip=0, headings=headings)


def _is_numbered_header(texts: list[str]) -> bool:
    counts_from_zero = texts == [str(number) for number in range(len(texts))]
    return counts_from_zero and len(texts) >= _MIN_NUMBERED_HEADINGS
