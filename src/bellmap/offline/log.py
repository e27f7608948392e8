"""Reading a log: a row for each step, as people keep them."""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict

from bellmap._util.errors import ModelError, naming_file, require_number
from bellmap._util.files import expanded
from bellmap.model.aim import NegativeCosts
from bellmap.model.builder import END_ACTION, TerminalRewards
from bellmap.model.direction import direction_of
from bellmap.model.labels import Labels
from bellmap.model.objective import ObjectiveOptions
from bellmap.model.start import Start, States
from bellmap.model.weights import Reward
from bellmap.offline.endings import LastStep
from bellmap.offline.log_header import ROLES, with_usual_words
from bellmap.offline.log_layout import with_groups_named, without_total_rows
from bellmap.offline.log_rows import LogRows
from bellmap.offline.prices import with_prices
from bellmap.offline.spare_columns import with_timing_settled
from bellmap.offline.steps import Steps
from bellmap.parsing.sheets import Sheet, plain_name
from bellmap.parsing.times import DateOrder
from bellmap.sources.table.amounts import amount_columns
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.column_options import ColumnNames, ColumnOptions, Names, names_in
from bellmap.sources.table.finding import LocatedTable, locate_table, open_table_file
from bellmap.sources.table.header import Header
from bellmap.sources.table.payments import choose_payments
from bellmap.sources.table.python_tables import locate_python_table
from bellmap.sources.table.reward_sheets import read_reward_lists
from bellmap.sources.table.roles import AMOUNT_ROLES, LABEL_ROLES
from bellmap.sources.table.titles import split_reward_title

_IN_ORDER = "state", "action", "reward", "next_state", "terminated"
_HEADER_ROWS = 15
_PRICES_APART = "If the amounts are in a price list, add --reward-table with its file or sheet"


class LogOptions(TypedDict, total=False):
    """How to read a log. Those that `from_table` has too mean the same."""

    state: Names | None
    columns: ColumnNames
    ignore: Names
    sheet: str | None
    encoding: str | None
    reward: Reward | None
    totals: Names
    reward_table: Any
    reward_columns: ColumnNames
    default_reward: float | None
    negative_costs: NegativeCosts
    start: Start
    terminal: States
    terminal_rewards: TerminalRewards
    last_step: LastStep
    dates: DateOrder


@contextlib.contextmanager
def naming_log(log: Any) -> Iterator[None]:
    """Put the name of a log's file before any message."""
    with naming_file(log) if _is_path(log) else contextlib.nullcontext():
        yield


def read_log(log: Any, options: LogOptions, objective: ObjectiveOptions) -> tuple[Steps, bool]:
    """Return a log's steps, and whether their amounts are to be minimised."""
    _check_choices(options)
    naming = _naming(options, ROLES, options.get("columns"), options.get("state"))
    named_roles = set(naming.role_headings)
    found, other_sheets = _found(log, naming, options)
    naming = with_usual_words(found.headings, naming)
    table = _table(found, naming, named_roles)
    amount_names = _amount_names(table, naming, named_roles)
    rows = LogRows(
        table,
        naming,
        amount_names,
        named_roles,
        terminal=options.get("terminal", ()),
        dates=options.get("dates"),
        last_step=options.get("last_step"),
    )
    needs_prices = options.get("reward_table") is not None or not amount_names
    if options.get("reward_table") is None and not (needs_prices and other_sheets):
        _check_ignored(naming, table.header)
        if not amount_names:
            table.header.require("reward", advice=_PRICES_APART)
    steps = rows.steps(objective.get("gamma"))
    bracketed = set(table.bracketed)
    if needs_prices:
        steps, bracketed_prices = _priced(steps, log, other_sheets, naming, options)
        bracketed |= bracketed_prices
        _check_ignored(naming, table.header)
        if not steps.rows.payments.parts:
            table.header.require("reward", advice=_PRICES_APART)

    kept = steps.rows.select(steps.rows.probability > 0)
    payments, objective = choose_payments(
        kept.payments.parts,
        naming,
        objective,
        options.get("negative_costs"),
        bracketed=bracketed,
        settled=() if found.has_headings or options.get("negative_costs") else ["reward"],
    )
    minimize = bool(objective["minimize"])
    notes = list(steps.notes)
    if len(amount_names) == len(kept.payments.parts) == 1:
        noun = "cost" if minimize else "reward"
        heading = table.header.name(next(iter(amount_names)))
        if plain_name(heading) != noun:
            notes.insert(0, f"each step's {noun} is its {heading}")
    paid = dataclasses.replace(kept, payments=payments)
    return dataclasses.replace(steps, rows=paid, notes=notes), minimize


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _check_choices(options: LogOptions) -> None:
    if options.get("last_step") not in (None, "ends", "continues"):
        raise ModelError(f'last_step is "ends" or "continues", not {options["last_step"]!r}')
    if options.get("dates") not in (None, "dmy", "mdy", "ymd"):
        raise ModelError(f'dates is "dmy", "mdy" or "ymd", not {options["dates"]!r}')
    if options.get("reward_columns") and options.get("reward_table") is None:
        raise ModelError("--reward-columns goes with --reward-table; for the log, use --columns")


def _check_ignored(naming: ColumnOptions, header: Header) -> None:
    naming.check_ignored([header.name(place) for place in range(len(header.cells))])


def _naming(
    options: LogOptions, roles: Collection[str], columns: ColumnNames, state: Names | None
) -> ColumnOptions:
    default = options.get("default_reward")
    return ColumnOptions.of(
        roles,
        columns,
        state,
        ignore=names_in(options.get("ignore")),
        reward=options.get("reward"),
        totals=names_in(options.get("totals")),
        default_reward=None if default is None else require_number("default_reward", default),
    )


def _found(
    log: Any, naming: ColumnOptions, options: LogOptions
) -> tuple[LocatedTable, list[Sheet]]:
    """Find the log's header. Also return the other worksheets, which may hold its prices."""
    if not _is_path(log):
        source = log.to_frame() if hasattr(log, "trajectories") else log
        return locate_python_table(source, naming, ROLES, _IN_ORDER, min_score=2), []
    sheets = open_table_file(log, options.get("sheet"), options.get("encoding"))
    if not any(sheet.title for sheet in sheets):
        return _best_header(sheets, naming), []

    all_sheets = open_table_file(log) if options.get("sheet") else sheets
    heeded = [sheet for sheet in all_sheets if not naming.ignores(sheet.title or "")]
    prices = options.get("reward_table")
    candidates = [sheet for sheet in sheets if not _has_title(sheet, prices)]
    if len(candidates) > 1:
        candidates = [sheet for sheet in candidates if not naming.ignores(sheet.title or "")]
    found = _best_header(candidates, naming)
    return found, [sheet for sheet in heeded if sheet.title != found.sheet.title]


def _has_title(sheet: Sheet, title: Any) -> bool:
    return _is_path(title) and str(sheet.title).casefold() == str(title).casefold()


def _best_header(sheets: Sequence[Sheet], naming: ColumnOptions) -> LocatedTable:
    candidates = []
    for sheet in sheets:
        top_rows = [cells for _, cells in sheet.top[:_HEADER_ROWS]]
        for cells in [naming.order] if naming.order else top_rows:
            with contextlib.suppress(ModelError):
                candidates.append(locate_table(sheet, with_usual_words(cells, naming), ROLES))
        candidates.append(locate_table(sheet, naming, ROLES))
    best = max(candidates, key=_rank, default=None)
    if best is None or best.score < 2:
        raise ModelError(
            "no header names a state, an action and a reward (or cost). Say which column is which "
            "with --columns, as in state=HEADING,action=HEADING; or give their order, as s,a,r,sp"
        )
    titles = {candidate.sheet.title for candidate in candidates if _rank(candidate) == _rank(best)}
    if len(titles) > 1:
        listed = ", ".join(sorted(map(str, titles)))
        raise ModelError(f"the sheets {listed} each hold a log; choose one with --sheet")
    return best


def _rank(found: LocatedTable) -> tuple[int, bool]:
    """A price list can name as many columns as a log without amounts, so its title breaks a tie."""
    return found.score, not split_reward_title(found.sheet.title or "")[0]


def _table(found: LocatedTable, naming: ColumnOptions, named_roles: Collection[str]) -> InputTable:
    """Read the rows that are steps, with their units and times on every row."""
    header = Header.of(found.headings, naming, ROLES)
    required = ["state", "action"]
    if "count" in header.positions:
        required.append("next_state")
    header.require(*required, optional=["next_state", "terminated"])
    table = without_total_rows(found.read(header))
    table = with_groups_named(table, "episode")
    table = with_groups_named(table, "time")
    return with_timing_settled(table, naming, "time" in named_roles)


def _amount_names(
    table: InputTable, naming: ColumnOptions, named_roles: Collection[str]
) -> dict[int, str]:
    """Name the columns of amounts. Only the user or a listed heading makes one a reward or cost."""
    names = amount_columns(table, naming)
    for role in AMOUNT_ROLES:
        for place in table.header.positions.get(role, ()):
            heading = table.header.name(place)
            if role not in named_roles and direction_of(heading) is None:
                names[place] = heading
    return names


def _priced(
    steps: Steps, log: Any, sheets: Sequence[Sheet], log_naming: ColumnOptions, options: LogOptions
) -> tuple[Steps, set[str]]:
    """Add the amounts of `reward_table`, or else those in the log's other `sheets`.

    Also return the names of the amounts that stand in brackets.
    """
    source = options.get("reward_table")
    side_paths: tuple[Path, ...] = ()
    if isinstance(source, str | os.PathLike) and not any(_has_title(s, source) for s in sheets):
        side_paths = (expanded(source).resolve(),)
        if _is_path(log) and side_paths[0] == expanded(log).resolve():
            # The log's own rows are no price list.
            source = None
    naming = _naming(options, LABEL_ROLES, options.get("reward_columns"), None)
    # The list may head its states and actions as the log does.
    headings = {
        role: log_naming.role_headings[role]
        for role in LABEL_ROLES
        if role in log_naming.role_headings
    }
    if steps.variables:
        headings["state"] = steps.variables
    naming = dataclasses.replace(
        naming,
        role_headings={**headings, **naming.role_headings},
        ignored_so_far=log_naming.ignored_so_far,
        allows_extra_labels=True,
    )
    played = Labels(action for action in steps.rows.actions if action != END_ACTION)
    labelled = dataclasses.replace(steps.rows, actions=played)
    listed = read_reward_lists(source, sheets, naming, labelled, options.get("encoding"))
    if not listed:
        return steps, set()
    rows, terminal = with_prices(steps.rows, listed, steps.terminal, naming.default_reward)
    priced = dataclasses.replace(steps, rows=rows, terminal=terminal, side_paths=side_paths)
    return priced, {part.name for part in listed if part.has_brackets}
