"""Reading a log, which has a row for each decision, as the `Steps` that a model is fitted to.

    machine   week   condition   work     cost         state  action  cost  next state
    A         1      new         run      0       ->   new    run     0     worn
    A         2      worn        repair   150     ->   worn   repair  150   new
    A         3      new         run      0       ->   left out: nothing shows what came next

Like a table, a log is either understood in one way only, or refused with a message that names the
option that settles the doubt. The words *role*, *amount*, *position* and *spare column* mean what
they do in `sources.table`.

Words
-----
unit
    What the log follows over time, such as a machine. Its column has the role "episode".
history
    The rows of one unit in the order of time, up to one that is marked as the last.
step, idle row
    A step is a row with an action, in a state that is not terminal. An idle row has no action.
stop, ending, cut
    A history *stops* at its last row. That is an *ending* if nothing follows, so that the future
    is worth 0. It is a *cut* if only the record stops, and the future is unknown.

Stages, and what each refuses
-----------------------------
`read_log` takes these stages in order, and the first that finds a fault raises. Logs also get the
refusals of the table modules that they share, which `sources.table` lists.

1. Check the options (here).
   - `last_step` or `dates` has an unknown value, or `reward_columns` has no `reward_table`.

2. Find the header (`log_finding`), and give the columns their roles (`log_header`).
   - `log_finding`: no row names two roles, or several sheets hold a log.
   - `log_header`: two columns could each be the state, or the action.
   - Here: there is no state or no action, or there are counts but no next states.

3. Tidy the rows. `log_layout` drops totals, and fills in units and times that are written once.
   - `spare_columns`: a column gives durations, or a stage that does not just number the steps.

4. Read the cells as labels, flags and numbers (`log_rows`).
   - A state is empty, a flag or an amount is unreadable, or a count is not a whole number.
   - A spare column holds data that could change the answer.

5. Sort the rows by unit and time (`histories`).
   - `histories`: a unit is empty, a time is unreadable or ambiguous, two columns give different
     orders, or two rows of one unit have the same time.
   - `spare_columns`: a column may be the unit or the next state, or "n" may not be a count.

6. Make steps of the rows (`log_steps`). `links` gives each row its next state, `endings` tells
   endings from cuts by the clocks in `stops`, and `step_weights` says how much each row counts.
   - `links`: a next state contradicts the next row, or a needed action or next state is empty.
   - `endings`: the log could mean either an ending or a cut, and `last_step` does not say which.
   - `log_steps`: there is no decision, or none whose outcome is known.

7. Add the amounts of a price list, if one is named or the log has no amounts (`prices`).
   - `prices`: the list is about nothing in the log, or a step has no price.
   - Here: a name in `ignore` matched nothing, or there are no amounts at all. If there can be no
     price list, these two are refused before stage 6.

8. Choose what to optimise, as for a table (`sources.table.payments`).
"""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Iterator
from typing import Any, TypedDict

from bellmap._util.errors import ModelError, naming_file, require_number
from bellmap.model.aim import NegativeCosts
from bellmap.model.builder import TerminalRewards
from bellmap.model.direction import direction_of
from bellmap.model.objective import ObjectiveOptions
from bellmap.model.start import Start, States
from bellmap.model.weights import Reward
from bellmap.offline.endings import LastStep
from bellmap.offline.histories import RowOrder, order_rows
from bellmap.offline.log_finding import locate_log
from bellmap.offline.log_header import LOG_ROLES, with_usual_headings
from bellmap.offline.log_layout import with_role_filled_down, without_total_rows
from bellmap.offline.log_rows import LogRows, read_rows
from bellmap.offline.log_steps import make_steps
from bellmap.offline.prices import price_steps
from bellmap.offline.spare_columns import (
    refuse_doubtful_count,
    refuse_unnamed_roles,
    with_timing_settled,
)
from bellmap.offline.steps import Steps
from bellmap.parsing.names import plain_name
from bellmap.parsing.times import DateOrder
from bellmap.sources.table.amounts import amount_columns
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.column_options import ColumnNames, ColumnOptions, Names, names_in
from bellmap.sources.table.finding import LocatedTable
from bellmap.sources.table.header import Header
from bellmap.sources.table.payments import choose_payments
from bellmap.sources.table.roles import AMOUNT_ROLES, LABEL_ROLES

_PRICE_LIST_ADVICE = "If the amounts are in a price list, add --reward-table with its file or sheet"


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
def errors_naming_log(log: Any) -> Iterator[None]:
    """If the log is a file, put its path before the message of any error."""
    if isinstance(log, str | os.PathLike):
        with naming_file(log):
            yield
    else:
        yield


def read_log(log: Any, options: LogOptions, objective: ObjectiveOptions) -> tuple[Steps, bool]:
    """Return a log's steps, and whether their amounts are to be minimised.

    The log is a path, a table in Python, or the result of a simulation.
    """
    _check_choices(options)
    column_options = _column_options(
        options, LOG_ROLES, options.get("columns"), options.get("state")
    )
    # A role that the user names is beyond doubt, unlike one that is inferred from a heading.
    named_roles = set(column_options.role_headings)
    reward_table = options.get("reward_table")
    encoding = options.get("encoding")

    located, other_sheets = locate_log(
        log, column_options, options.get("sheet"), encoding, reward_table
    )
    column_options = with_usual_headings(located.headings, column_options)
    table = _read_tidy_table(located, column_options, named_roles)

    amount_names = _amount_names(table, column_options, named_roles)
    rows = read_rows(table, column_options, amount_names, options.get("terminal", ()))
    order = _checked_order(table, rows, options.get("dates"), named_roles)

    seeks_prices_in_workbook = not amount_names and len(other_sheets) > 0
    may_have_prices = reward_table is not None or seeks_prices_in_workbook
    if not may_have_prices:
        _check_columns(table.header, column_options, has_amounts=bool(amount_names))
    steps = make_steps(table, rows, order, options.get("last_step"), objective.get("gamma"))

    bracketed = set(table.bracketed)
    if may_have_prices:
        list_options = _column_options(options, LABEL_ROLES, options.get("reward_columns"), None)
        steps, bracketed_prices = price_steps(
            steps, log, reward_table, other_sheets, column_options, list_options, encoding
        )
        bracketed |= bracketed_prices
        _check_columns(table.header, column_options, has_amounts=bool(steps.rows.payments.parts))

    has_one_amount = len(amount_names) == len(steps.rows.payments.parts) == 1
    steps, minimize = _with_payments_chosen(
        steps, column_options, objective, options.get("negative_costs"), bracketed, located
    )
    if has_one_amount:
        (position,) = amount_names
        steps = _with_amount_noted(steps, table.header.name(position), minimize)
    return steps, minimize


def _check_choices(options: LogOptions) -> None:
    if options.get("last_step") not in (None, "ends", "continues"):
        raise ModelError(f'last_step is "ends" or "continues", not {options["last_step"]!r}')
    if options.get("dates") not in (None, "dmy", "mdy", "ymd"):
        raise ModelError(f'dates is "dmy", "mdy" or "ymd", not {options["dates"]!r}')
    if options.get("reward_columns") and options.get("reward_table") is None:
        raise ModelError("--reward-columns goes with --reward-table; for the log, use --columns")


def _column_options(
    options: LogOptions, roles: Collection[str], columns: ColumnNames, state: Names | None
) -> ColumnOptions:
    """Gather what the user says about the columns of the log, or of its price list."""
    ignore = names_in(options.get("ignore"))
    totals = names_in(options.get("totals"))
    default_reward = options.get("default_reward")
    if default_reward is not None:
        default_reward = require_number("default_reward", default_reward)
    return ColumnOptions.of(
        roles,
        columns,
        state,
        ignore=ignore,
        reward=options.get("reward"),
        totals=totals,
        default_reward=default_reward,
    )


def _read_tidy_table(
    located: LocatedTable, column_options: ColumnOptions, named_roles: Collection[str]
) -> InputTable:
    """Read the rows below the header, without totals, and with a unit and a time on each."""
    header = Header.of(located.headings, column_options, LOG_ROLES)
    required_roles = ["state", "action"]
    if "count" in header.positions:
        # A counted row stands for many steps, so no one row follows it.
        required_roles.append("next_state")
    header.require(*required_roles, optional=["next_state", "terminated"])

    table = without_total_rows(located.read(header))
    table = with_role_filled_down(table, "episode")
    table = with_role_filled_down(table, "time")
    return with_timing_settled(table, column_options, is_time_named="time" in named_roles)


def _amount_names(
    table: InputTable, column_options: ColumnOptions, named_roles: Collection[str]
) -> dict[int, str]:
    """Return the name of each column of amounts, by position.

    The name "reward" or "cost" settles whether more is better. So a column gets it only from the
    user, or by a heading that says as much. Any other keeps its heading as its name.
    """
    names = amount_columns(table, column_options)
    for role in AMOUNT_ROLES:
        for position in table.header.positions.get(role, ()):
            heading = table.header.name(position)
            if role not in named_roles and direction_of(heading) is None:
                names[position] = heading
    return names


def _checked_order(
    table: InputTable, rows: LogRows, dates: DateOrder, named_roles: Collection[str]
) -> RowOrder:
    """Sort the rows, and refuse a column whose role is doubtful and could change their order."""
    order = order_rows(table, dates, is_time_named="time" in named_roles)
    refuse_unnamed_roles(table, order, rows.states)
    if "count" in table.header.positions and "count" not in named_roles:
        refuse_doubtful_count(table, rows.count)
    return order


def _check_columns(header: Header, column_options: ColumnOptions, has_amounts: bool) -> None:
    """Make the checks that must wait until any price list has been read."""
    column_options.check_ignored(header.names)
    if not has_amounts:
        header.require("reward", advice=_PRICE_LIST_ADVICE)


def _with_payments_chosen(
    steps: Steps,
    column_options: ColumnOptions,
    objective: ObjectiveOptions,
    negative_costs: NegativeCosts,
    bracketed: Collection[str],
    located: LocatedTable,
) -> tuple[Steps, bool]:
    """Drop the steps of weight 0, and combine the amounts into the one that is optimised.

    Also return whether that is minimised. `bracketed` names the amounts in accounting brackets.
    """
    counted_rows = steps.rows.select(steps.rows.probability > 0)
    settled_amounts = []
    if not located.has_headings and not negative_costs:
        # Bare (s, a, r, s') rows come from a program, so their signs are not those of a ledger.
        settled_amounts.append("reward")
    payments, objective = choose_payments(
        counted_rows.payments.parts,
        column_options,
        objective,
        negative_costs,
        bracketed=bracketed,
        settled=settled_amounts,
    )
    paid_rows = dataclasses.replace(counted_rows, payments=payments)
    return dataclasses.replace(steps, rows=paid_rows), bool(objective["minimize"])


def _with_amount_noted(steps: Steps, heading: str, minimize: bool) -> Steps:
    """Say first which column is the reward or the cost, unless its heading is that very word."""
    noun = "cost" if minimize else "reward"
    if plain_name(heading) == noun:
        return steps
    return dataclasses.replace(steps, notes=[f"each step's {noun} is its {heading}", *steps.notes])
