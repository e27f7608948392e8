"""Recognising from their headings how the sheets of a file hold a model."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from bellmap._util.errors import ModelError
from bellmap._util.spelling import folded
from bellmap.model.direction import direction_of_title
from bellmap.model.labels import Labels
from bellmap.parsing.headers import recognised
from bellmap.parsing.sheets import Sheet, cell_text, is_blank
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.finding import LocatedTable, locate_table
from bellmap.sources.table.groups import with_groups_filled, without_totals
from bellmap.sources.table.header import (
    AMOUNT_ROLES,
    LABEL_ROLES,
    OUTCOME_ROLES,
    ColumnOptions,
    Header,
)
from bellmap.sources.table.outcomes import Outcomes, heading_label, is_check_sum

_ABOUT_CHANCES = r"transitions?|probabilit(?:y|ies)|probs?|matrix|action"
_TITLE = re.compile(
    rf"(?i)(?:(?:{_ABOUT_CHANCES}|[pt](?=[_(\[]))[\W_]+)*(.+?)[)\]]?(?:[\W_]+(?:{_ABOUT_CHANCES}))*"
)
_ABOUT_REWARDS = re.compile(r"(?i)(?:reward|cost|payoff|profit|revenue|income|expense)s?")
_LABEL_COLUMNS = 3
_AS_LOG = "`bellmap improve` gives advice from a log, and --log fits a model to one"


def read_outcomes(sheets: Sequence[Sheet], outcomes: Outcomes) -> tuple[Header, list[Sheet]]:
    """Add the outcomes in a workbook's sheets, or in the best reading of a text file.

    Return their header, and the worksheets that are left over.
    """
    naming = outcomes.naming
    if not any(sheet.top for sheet in sheets):
        raise ModelError("the file is empty")
    candidates = [locate_table(sheet, naming, OUTCOME_ROLES) for sheet in sheets]
    whole = [each for each in candidates if _has_outcomes(each, outcomes)]
    if sheets[0].title and len(whole) > 1:
        # A sheet of outcomes without rewards, such as a draft, does not rival one that has them.
        best = max(min(each.score, 5) for each in whole)
        if len(titles := [str(each.sheet.title) for each in whole if each.score >= best]) > 1:
            raise ModelError(
                f"the sheets {', '.join(titles)} each hold a table; choose one as the sheet"
            )
    if not whole and sheets[0].title and (matrices := _matrices(sheets, naming)):
        header = _add_matrices(matrices, outcomes)
        used = [found.sheet for found, _ in matrices]
    else:
        found = max(whole or candidates, key=lambda each: each.score)
        header, used = add_table(found, outcomes), [found.sheet]
    return header, [each for each in sheets if each.title and not any(each is s for s in used)]


def _has_outcomes(found: LocatedTable, outcomes: Outcomes) -> bool:
    has_chances = (
        recognised(found.headings, ["probability"])
        or "probability" in outcomes.naming.role_headings
    )
    return (found.score >= 4 and bool(has_chances)) or (
        found.score >= 2
        and bool(_state_headings(found, outcomes))
        and not _reward_title(found.sheet)
    )


def _state_headings(found: LocatedTable, outcomes: Outcomes) -> list[int]:
    """Return the columns that are headed by states, in a table without columns for outcomes."""
    named, naming = recognised(found.headings, OUTCOME_ROLES), outcomes.naming
    named |= naming.role_headings.keys()
    if {"next_state", "probability"} <= named or not {"state", "action"} <= named:
        return []
    own = [
        at
        for at, heading in enumerate(found.headings)
        if recognised([heading], ["state"])
        or cell_text(heading) in naming.role_headings.get("state", ())
    ][: len(naming.role_headings.get("state", "s"))]
    rows = (cells for cells in found.rows if own and len(cells) > own[-1])
    states = {",".join(cell_text(cells[at]) for at in own) for cells in rows} - {""}
    labels = Labels([*states, *outcomes.terminal])
    return [
        at
        for at, heading in enumerate(found.headings)
        if at not in own and heading_label(heading, labels) is not None
    ]


def add_table(found: LocatedTable, outcomes: Outcomes) -> Header:
    """Add a table that has a row for each outcome, or for each state and action."""
    if found.score < 2:
        raise ModelError(
            f"no header names the columns {', '.join(LABEL_ROLES)}, probability and reward "
            "(or cost). "
            "Say which heading is which, as with --columns state=HEADING,action=HEADING; if the "
            f"table has none, give their order with --columns. {_AS_LOG}"
        )
    by_column = _state_headings(found, outcomes)
    header = Header.of(found.headings, outcomes.naming, OUTCOME_ROLES, by_column)
    if by_column:
        header.require("state", "action")
        table = _read_in_full(found, header, outcomes)
        outcomes.add_matrix(table, _known([table], outcomes))
    else:
        try:
            header.require(*LABEL_ROLES, "probability", optional=["terminated"])
        except ModelError as error:
            advice = f".\nIf it is a log of steps: {_AS_LOG}" * (
                "probability" not in header.positions
            )
            raise ModelError(f"{error}{advice}") from None
        outcomes.add_rows(_read_in_full(found, header, outcomes))
    return header


def _read_in_full(found: LocatedTable, header: Header, outcomes: Outcomes) -> InputTable:
    """Read a table without its rows of totals, and with its labels on every row."""
    table = without_totals(found.read(header), outcomes.terminal)
    return with_groups_filled(table, outcomes.terminal)


def _known(tables: Sequence[InputTable], outcomes: Outcomes) -> Labels:
    """Return the states that have rows, and those named as terminal."""
    own = Labels(
        {label: 0 for each in tables for label in each.labels("state").cells if label is not None}
    )
    clean = tables[0].to_label
    return Labels([*own, *(clean(each) for each in outcomes.terminal if own.match(each) is None)])


def matrix_in(sheet: Sheet, columns: Labels | None = None) -> tuple[LocatedTable, int] | None:
    """Find a row of headings that are `columns`, or else the labels down the side.

    Return the table below it, and the column of those labels.
    """
    texts = [[folded(cell_text(cell)) for cell in cells] for _, cells in sheet.top]
    best, found = 0, None
    for at, headings in enumerate(texts[:10]):
        for side in range(min(_LABEL_COLUMNS, len(headings))):
            down = Labels(
                {row[side]: 0 for row in texts[at + 1 :] if len(row) > side and row[side]}
            )
            across = [each for each in sheet.top[at][1][side + 1 :] if not is_blank(each)]
            met = {heading_label(each, columns or down) for each in across} - {None}
            least = min(len(across), len(down)) if columns is None else len(across) + 1
            if len(met) > best and 2 * len(met) >= least and len(down):
                best, found = len(met), (LocatedTable(sheet, at + 1, sheet.top[at][1]), side)
    return found


def matrix_header(found: LocatedTable, side: int, naming: ColumnOptions) -> Header:
    """Return the header of a matrix whose states are in the column `side`."""
    header = Header.of(found.headings, dataclasses.replace(naming, role_headings={}), ())
    return dataclasses.replace(header, positions={"state": (side,)}, variables=None)


def _reward_title(sheet: Sheet) -> bool:
    return split_reward_title(sheet.title or "")[0] is not None and len(sheet.title or "") > 1


def split_reward_title(title: str) -> tuple[str | None, str]:
    """Split a title such as "Costs - repair" or "R_repair" into a reward's name and the rest."""
    if found := _ABOUT_REWARDS.search(title) or re.match(r"(?i)[rc](?=$|[_(\[])", title):
        rest = (title[: found.start()] + " " + title[found.end() :]).strip(" _-:()[]")
        known = recognised([found[0]], AMOUNT_ROLES)
        return known.pop() if known else found[0].casefold(), rest
    return None, title


def _matrices(sheets: Sequence[Sheet], naming: ColumnOptions) -> list[tuple[LocatedTable, int]]:
    candidates = (matrix_in(sheet) for sheet in sheets if not _reward_title(sheet))
    matrices = [each for each in candidates if each]
    actions = Labels(action_of(found.sheet) for found, _ in matrices)

    def has_actions(found: LocatedTable, side: int) -> bool:
        """A sheet called R may be the rewards, or the matrix of moving right."""
        headings = [each for each in found.headings[side + 1 :] if not is_blank(each)]
        is_short = direction_of_title(str(found.sheet.title)) is not None
        return is_short and all(actions.match(cell_text(each)) is not None for each in headings)

    return [each for each in matrices if not has_actions(*each)]


def action_of(sheet: Sheet) -> str:
    """Return the action that a sheet's title names: repair for "P_repair" or "Repair matrix"."""
    title = (sheet.title or "").strip()
    found = _TITLE.fullmatch(title)
    return found[1] if found and found[1].count("(") == found[1].count(")") else title


def _add_matrices(matrices: Sequence[tuple[LocatedTable, int]], outcomes: Outcomes) -> Header:
    tables = []
    for found, side in matrices:
        if re.match(r"(?i)\W*(to|next)\b.*[\\/|]", cell_text(found.headings[side])):
            raise ModelError(
                f"the sheet {found.sheet.title} has a row for each next state; transpose it, so "
                "that each row holds the chances of leaving one state"
            )
        if found.skip == len(found.sheet.top) or all(
            isinstance(row[side], float) for row in found.rows
        ):
            raise ModelError(
                f"the rows of the sheet {found.sheet.title} need their states beside them"
            )
        table = found.read(matrix_header(found, side, outcomes.naming))
        tables.append(without_sums(table))
    known = _known(tables, outcomes)
    for table in tables:
        outcomes.add_matrix(table, known, action_of(table.body.sheet))
    return tables[0].header


def without_sums(table: InputTable) -> InputTable:
    """Leave out a last row of column sums, unless it is a state with a column of its own."""
    last = table.body.columns[next(iter(table.header.positions.values()))[0]].cell(len(table) - 1)
    if not is_check_sum(last) or not np.any(rows := np.arange(len(table)) < len(table) - 1):
        return table
    return InputTable(table.body.take(rows), table.header, table.to_label)
