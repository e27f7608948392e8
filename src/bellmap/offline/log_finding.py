"""Finding the sheet that holds a log, and the row that is its header.

As for a table, the header is the row that names the most roles. But most headings of a log get
their roles only from `with_usual_headings`, so each of the first rows is tried with its help.
"""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

from bellmap._util.errors import ModelError
from bellmap.offline.log_header import LOG_ROLES, with_usual_headings
from bellmap.parsing.sheets import Sheet
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.finding import (
    MIN_HEADER_SCORE,
    LocatedTable,
    locate_table,
    open_table_file,
)
from bellmap.sources.table.python_tables import locate_python_table
from bellmap.sources.table.titles import split_reward_title

# The columns of rows in Python that have no header.
_BARE_ROW_ORDER = "state", "action", "reward", "next_state", "terminated"
# How many rows are tried as the header. More would allow longer titles, but each costs a search.
_MAX_HEADER_ROWS = 15


def locate_log(
    log: Any,
    options: ColumnOptions,
    sheet_title: str | None,
    encoding: str | None,
    reward_table: Any,
) -> tuple[LocatedTable, list[Sheet]]:
    """Find a log's header. Also return the other worksheets, which may hold its prices.

    Args:
        log: A path, a table in Python, or the result of a simulation.
        options: What the user says about the columns, and which sheets to ignore.
        sheet_title: The worksheet that the user names, if any.
        encoding: That of a text file that is not Unicode.
        reward_table: The user's price list. A sheet of that title is not taken for the log.
    """
    if not isinstance(log, str | os.PathLike):
        is_simulation = hasattr(log, "trajectories")
        table = log.to_frame() if is_simulation else log
        located = locate_python_table(table, options, LOG_ROLES, _BARE_ROW_ORDER, MIN_HEADER_SCORE)
        return located, []

    sheets = open_table_file(log, sheet_title, encoding)
    is_workbook = any(sheet.title for sheet in sheets)
    if not is_workbook:
        return _best_header(sheets, options), []

    all_sheets = open_table_file(log) if sheet_title else sheets
    usable_sheets = _without_ignored(all_sheets, options)
    candidates = [sheet for sheet in sheets if not has_title(sheet, reward_table)]
    # A column to ignore may have the name of the only sheet, which must then stay.
    if len(candidates) > 1:
        candidates = _without_ignored(candidates, options)
    located = _best_header(candidates, options)
    other_sheets = [sheet for sheet in usable_sheets if sheet.title != located.sheet.title]
    return located, other_sheets


def has_title(sheet: Sheet, title: Any) -> bool:
    """Whether `title`, which may be any object, is a sheet's title in any letter case."""
    if not isinstance(title, str | os.PathLike):
        return False
    return str(sheet.title).casefold() == str(title).casefold()


def _without_ignored(sheets: Sequence[Sheet], options: ColumnOptions) -> list[Sheet]:
    return [sheet for sheet in sheets if not options.ignores(sheet.title or "")]


def _best_header(sheets: Sequence[Sheet], options: ColumnOptions) -> LocatedTable:
    """Return the header that names the most roles, refusing a tie between worksheets."""
    candidates = []
    for sheet in sheets:
        candidates.extend(_possible_headers(sheet, options))
    best = max(candidates, key=_rank, default=None)
    if best is None or best.score < MIN_HEADER_SCORE:
        raise ModelError(
            "no header names a state, an action and a reward (or cost). Say which column is which "
            "with --columns, as in state=HEADING,action=HEADING; or give their order, as s,a,r,sp"
        )
    titles = {candidate.sheet.title for candidate in candidates if _rank(candidate) == _rank(best)}
    if len(titles) > 1:
        title_list = ", ".join(sorted(map(str, titles)))
        raise ModelError(f"the sheets {title_list} each hold a log; choose one with --sheet")
    return best


def _possible_headers(sheet: Sheet, options: ColumnOptions) -> list[LocatedTable]:
    """Locate the header once with the usual headings of each top row, and once without any."""
    heading_rows: list[Sequence[object]]
    if options.order:
        heading_rows = [options.order]
    else:
        heading_rows = [cells for _, cells in sheet.top[:_MAX_HEADER_ROWS]]
    headers = []
    for headings in heading_rows:
        # The row may be a title or data, so a fault in it is no reason to refuse the log.
        with contextlib.suppress(ModelError):
            headers.append(locate_table(sheet, with_usual_headings(headings, options), LOG_ROLES))
    headers.append(locate_table(sheet, options, LOG_ROLES))
    return headers


def _rank(located: LocatedTable) -> tuple[int, bool]:
    """Return a key that is greatest for the header that is likeliest to be the log's.

    A price list can name as many roles as a log without amounts. So in a tie, a sheet whose title
    speaks of amounts, such as "Costs", loses.
    """
    amount_in_title, _ = split_reward_title(located.sheet.title or "")
    return located.score, not amount_in_title
