"""Recognising from its headings how a table holds a model, and reading it in that way.

There are three layouts:

- A list has a row for each outcome: state, action, next_state, probability, reward.
- One matrix has a row for each pair: state, action, and then a column for each next state.
- A workbook may have a square matrix for each action, on a sheet whose title names the action.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bellmap._util.errors import ModelError
from bellmap.model.direction import direction_of_title
from bellmap.model.labels import Labels
from bellmap.parsing.headers import recognised_roles
from bellmap.parsing.names import cell_text
from bellmap.parsing.periods import is_rate
from bellmap.parsing.settings import SETTINGS_SHEET
from bellmap.parsing.sheets import Sheet, is_blank
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.finding import (
    MIN_HEADER_SCORE,
    OUTCOMES_SCORE,
    OUTCOMES_WITH_AMOUNT_SCORE,
    LocatedTable,
    locate_table,
)
from bellmap.sources.table.groups import with_groups_filled, without_totals
from bellmap.sources.table.header import Header
from bellmap.sources.table.matrices import (
    LocatedMatrix,
    heading_label,
    label_columns,
    locate_matrix,
)
from bellmap.sources.table.outcomes import TableOutcomes
from bellmap.sources.table.python_tables import locate_python_table
from bellmap.sources.table.roles import LABEL_ROLES, OUTCOME_ROLES
from bellmap.sources.table.time_roles import has_rates, with_time_roles
from bellmap.sources.table.titles import action_in_title, is_titled_as_rewards

_USUAL_ORDER = *LABEL_ROLES, "probability", "reward", "terminated"
# The start of a corner cell that puts the next state down the side: "to\from" or "Next / now".
_TRANSPOSED_CORNER = re.compile(r"(?i)\W*(to|next)\b.*[\\/|]")
_LOG_ADVICE = "`bellmap improve` gives advice from a log, and --log fits a model to one"


@dataclass(frozen=True)
class TableLayout:
    """What the later steps need to know about the table from which the outcomes were read."""

    header: Header
    other_sheets: Sequence[Sheet] = ()
    """The worksheets that hold no outcomes, and may hold rewards."""
    has_headings: bool = True
    """False for bare rows in Python."""


def read_python_outcomes(table: Any, outcomes: TableOutcomes) -> TableLayout:
    """Add the outcomes in a DataFrame, in rows or in columns to `outcomes`."""
    located = locate_python_table(table, outcomes.options, OUTCOME_ROLES, _USUAL_ORDER)
    header = _add_table(located, outcomes)
    return TableLayout(header, has_headings=located.has_headings)


def read_file_outcomes(
    sheets: Sequence[Sheet], title: str | None, outcomes: TableOutcomes
) -> TableLayout:
    """Add the outcomes in a file's sheets, or in the one called `title`, to `outcomes`."""
    titles = [sheet.title for sheet in sheets if sheet.title]
    if title is not None and title.casefold() not in map(str.casefold, titles):
        contents = f"it has {', '.join(titles)}" if titles else "it is not a workbook"
        raise ModelError(f"there is no sheet {title!r}; {contents}")

    candidates = []
    unchosen = []
    for sheet in sheets:
        if sheet.title == SETTINGS_SHEET:
            continue
        # A workbook's only sheet is read even if it shares its title with an ignored column.
        if len(titles) > 1 and outcomes.options.ignores(sheet.title or ""):
            continue
        if not title or title.casefold() == str(sheet.title).casefold():
            candidates.append(sheet)
        else:
            unchosen.append(sheet)

    header, used_sheets = _add_best_sheets(candidates, outcomes)
    used_titles = {sheet.title for sheet in used_sheets}
    unused = [sheet for sheet in candidates if sheet.title not in used_titles]
    return TableLayout(header, other_sheets=[*unused, *unchosen])


def _add_best_sheets(
    sheets: Sequence[Sheet], outcomes: TableOutcomes
) -> tuple[Header, list[Sheet]]:
    """Add the outcomes in a workbook's sheets, or in the best reading of a text file.

    Return their header, and the sheets that held them.
    """
    if not any(sheet.top for sheet in sheets):
        raise ModelError("the file is empty")
    tables = [locate_table(sheet, outcomes.options, OUTCOME_ROLES) for sheet in sheets]
    complete_tables = [table for table in tables if _holds_outcomes(table, outcomes)]

    is_workbook = bool(sheets[0].title)
    if is_workbook and complete_tables:
        _refuse_rival_sheets(complete_tables)
    elif is_workbook:
        matrices = _transition_matrices(sheets)
        if matrices:
            header = _add_matrices(matrices, outcomes)
            return header, [matrix.table.sheet for matrix in matrices]

    # If no table is complete, the nearest is tried, so that the refusal says what it lacks.
    best = max(complete_tables or tables, key=lambda table: table.score)
    return _add_table(best, outcomes), [best.sheet]


def _holds_outcomes(table: LocatedTable, outcomes: TableOutcomes) -> bool:
    """Whether a table has the headings of a list of outcomes, or of one matrix of them."""
    if table.score >= OUTCOMES_SCORE and "probability" in _roles_of(table, outcomes):
        return True
    if table.score < MIN_HEADER_SCORE:
        return False
    return bool(_next_state_columns(table, outcomes)) and not is_titled_as_rewards(table.sheet)


def _roles_of(table: LocatedTable, outcomes: TableOutcomes) -> set[str]:
    """Return the roles that the headings name, and those for which the user gives headings."""
    roles = recognised_roles(table.headings, OUTCOME_ROLES).union(outcomes.options.role_headings)
    # Rates stand in for probabilities.
    if "rate" in roles or (table.score >= OUTCOMES_SCORE and any(map(is_rate, table.headings))):
        roles.add("probability")
    return roles


def _refuse_rival_sheets(tables: Sequence[LocatedTable]) -> None:
    """Refuse several sheets of outcomes, unless one is more complete than the others.

    So a draft without rewards does not rival a sheet that has them. Optional columns do not count.
    """
    best_score = min(max(table.score for table in tables), OUTCOMES_WITH_AMOUNT_SCORE)
    titles = [str(table.sheet.title) for table in tables if table.score >= best_score]
    if len(titles) > 1:
        raise ModelError(
            f"the sheets {', '.join(titles)} each hold a table; choose one as the sheet"
        )


def _next_state_columns(table: LocatedTable, outcomes: TableOutcomes) -> list[int]:
    """Return the columns that are headed by states, if the table is one matrix; otherwise none."""
    roles = _roles_of(table, outcomes)
    is_list = {"next_state", "probability"} <= roles
    if is_list or not {"state", "action"} <= roles:
        return []

    state_headings = outcomes.options.role_headings.get("state")
    state_positions = [
        position
        for position, heading in enumerate(table.headings)
        if recognised_roles([heading], ["state"]) or cell_text(heading) in (state_headings or ())
    ]
    # A later heading such as S or "source" may itself be the name of a state.
    n_variables = 1 if state_headings is None else len(state_headings)
    state_positions = state_positions[:n_variables]

    states = set()
    for cells in table.first_rows:
        if state_positions and len(cells) > state_positions[-1]:
            states.add(",".join(cell_text(cells[position]) for position in state_positions))
    states.discard("")
    labels = Labels([*states, *outcomes.terminal])
    return [
        position
        for position, heading in enumerate(table.headings)
        if position not in state_positions and heading_label(heading, labels) is not None
    ]


def _add_table(located: LocatedTable, outcomes: TableOutcomes) -> Header:
    """Add a list of outcomes, or one matrix, and return its header."""
    if located.score < MIN_HEADER_SCORE:
        raise ModelError(
            f"no header names the columns {', '.join(LABEL_ROLES)}, probability and reward (or "
            "cost). Say which heading is which, as with --columns state=HEADING,action=HEADING; "
            f"if the table has none, give their order with --columns. {_LOG_ADVICE}"
        )
    next_state_columns = _next_state_columns(located, outcomes)
    header = Header.of(located.headings, outcomes.options, OUTCOME_ROLES, next_state_columns)
    if next_state_columns:
        header.require("state", "action")
        table = _read_ungrouped(located, header, outcomes, next_state_columns)
        known_states = _known_states([table], outcomes)
        if not label_columns(header, known_states):
            # The first rows only looked like a matrix, as they can if one repeats the header.
            _require_list_columns(Header.of(located.headings, outcomes.options, OUTCOME_ROLES))
        outcomes.add_matrix(table, known_states)
    else:
        _require_list_columns(header)
        table = _read_ungrouped(located, header, outcomes)
        outcomes.add_list(table)
    return table.header


def _require_list_columns(header: Header) -> None:
    """Refuse a list of outcomes that lacks a column. Without probabilities, it may be a log."""
    if "probability" in header.positions or has_rates(header):
        header.require(*LABEL_ROLES, optional=["terminated"])
        return
    try:
        header.require(*LABEL_ROLES, "probability", optional=["terminated"])
    except ModelError as error:
        raise ModelError(
            f"{error}; for rates in continuous time, --columns rate=HEADING.\n"
            f"If it is a log of steps: {_LOG_ADVICE}"
        ) from None


def _read_ungrouped(
    located: LocatedTable,
    header: Header,
    outcomes: TableOutcomes,
    next_state_columns: Sequence[int] = (),
) -> InputTable:
    """Read a table without its rows of totals, and with its labels on every row."""
    table = without_totals(located.read(header), outcomes.terminal)
    table = with_time_roles(table, outcomes.options, next_state_columns)
    return with_groups_filled(table, outcomes.terminal)


def _known_states(tables: Sequence[InputTable], outcomes: TableOutcomes) -> Labels:
    """Return the states that can head a column: those with rows, and those named as terminal."""
    row_labels = (label for table in tables for label in table.labels("state").cells)
    with_rows = Labels(dict.fromkeys(label for label in row_labels if label is not None))
    without_rows = [state for state in outcomes.terminal if with_rows.match(state) is None]
    return Labels([*with_rows, *map(tables[0].to_label, without_rows)])


def _transition_matrices(sheets: Sequence[Sheet]) -> list[LocatedMatrix]:
    """Return the square matrices in a workbook, but for those of rewards."""
    candidates = (locate_matrix(sheet) for sheet in sheets if not is_titled_as_rewards(sheet))
    matrices = [matrix for matrix in candidates if matrix is not None]
    actions = Labels(action_in_title(matrix.table.sheet) for matrix in matrices)
    return [matrix for matrix in matrices if not _holds_rewards_by_action(matrix, actions)]


def _holds_rewards_by_action(matrix: LocatedMatrix, actions: Labels) -> bool:
    """Whether a sheet with a title such as R holds rewards, and is not the matrix of an action R.

    It holds rewards if its columns are headed by the actions.
    """
    if direction_of_title(str(matrix.table.sheet.title)) is None:
        return False
    headings = [cell_text(cell) for cell in matrix.column_headings if not is_blank(cell)]
    return all(actions.match(heading) is not None for heading in headings)


def _add_matrices(matrices: Sequence[LocatedMatrix], outcomes: TableOutcomes) -> Header:
    """Add a matrix for each action, and return the header of the first."""
    tables = []
    for matrix in matrices:
        _require_states_down_the_side(matrix)
        tables.append(matrix.read(outcomes.options, row_role="state"))
    known_states = _known_states(tables, outcomes)
    for table in tables:
        next_state_columns = label_columns(table.header, known_states)
        with_roles = with_time_roles(table, outcomes.options, next_state_columns)
        outcomes.add_matrix(with_roles, known_states, action_in_title(table.body.sheet))
    return tables[0].header


def _require_states_down_the_side(matrix: LocatedMatrix) -> None:
    """Refuse a matrix whose corner says that it is transposed, or whose side holds no labels."""
    title = matrix.table.sheet.title
    if _TRANSPOSED_CORNER.match(matrix.corner):
        raise ModelError(
            f"the sheet {title} has a row for each next state; transpose it, so "
            "that each row holds the chances of leaving one state"
        )
    # Cells with decimals are probabilities, and not labels.
    if all(isinstance(cells[matrix.side], float) for cells in matrix.table.first_rows):
        raise ModelError(f"the rows of the sheet {title} need their states beside them")
