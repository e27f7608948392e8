"""`from_table`: a model from a table of outcomes, or from the other layouts that people keep."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from typing import Any, Unpack

from bellmap._util.errors import ModelError, naming_file, require_number
from bellmap._util.files import expanded
from bellmap.model.aim import NegativeCosts
from bellmap.model.builder import TerminalRewards, build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP, check_final_values_hold
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.start import Start, States, flags_of, named_states
from bellmap.model.weights import Reward
from bellmap.parsing.settings import SETTINGS_SHEET, settings_in
from bellmap.parsing.sheets import Sheet
from bellmap.sources.table import saved
from bellmap.sources.table.finding import locate_python_table, open_table_file
from bellmap.sources.table.header import (
    LABEL_ROLES,
    OUTCOME_ROLES,
    ColumnNames,
    ColumnOptions,
    Header,
    Names,
    names_in,
)
from bellmap.sources.table.layouts import add_table, read_outcomes
from bellmap.sources.table.outcomes import Outcomes
from bellmap.sources.table.payments import choose_payments
from bellmap.sources.table.reward_sheets import read_reward_lists
from bellmap.sources.table.reward_table import apply_reward_lists
from bellmap.sources.table.spelling import (
    in_natural_order,
    refuse_commented_rows,
    with_spellings_united,
)

_IN_ORDER = *LABEL_ROLES, "probability", "reward", "terminated"
_REWARDS_APART = (
    "If the rewards are in another file, add --reward-table FILE; if a column holds them under "
    "another name, add --reward HEADING"
)


def from_table(
    table: Any,
    *,
    start: Start = None,
    terminal: States = (),
    terminal_rewards: TerminalRewards = None,
    ignore: Names = (),
    sheet: str | None = None,
    state: Names | None = None,
    columns: ColumnNames = None,
    reward: Reward | None = None,
    totals: Names = (),
    reward_table: Any = None,
    reward_columns: ColumnNames = None,
    default_reward: float | None = None,
    negative_costs: NegativeCosts = None,
    encoding: str | None = None,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model from a transition table. docs/formats.md describes the other layouts.

    Args:
        table: Rows of `(state, action, next_state, probability, reward[, terminated])`; or a
            DataFrame, dictionaries, or the path of a CSV, TSV or xlsx file with those columns.
            A column named cost instead of reward is minimised. A file's labels are text.
        start: A state, a list of states or a mapping to probabilities; by default any state.
        terminal: The states in which nothing more happens.
        terminal_rewards: If a terminal state's own rows pay something: "once" pays that as the
            last step, and "drop" leaves it out.
        ignore: Columns or sheets to leave out. Any other that could change the answer is refused.
        sheet: The worksheet to read, if several hold a table.
        state: The columns that make up the state; age goes with next_age. States are then tuples.
        columns: The headings of a table that has none; or a mapping such as {"action": "work"}.
        reward: What to optimise, as "revenue - cost". Every column of amounts is then kept.
        totals: Columns to keep beside the reward, for their totals or for a budget.
        reward_table: A file, sheet or DataFrame of rewards by state, by pair or by outcome.
        reward_columns: Like `columns`, for that table.
        default_reward: What an empty or unlisted reward is; by default it is refused.
        negative_costs: For costs that are mostly negative or in brackets: "spent" if the file is
            a ledger, in which spending is negative, or "earned" if they are gains.
        encoding: That of a text file that is not Unicode, such as "cp1251".
        objective: `gamma`, `horizon` or `average`, and `minimize`.
    """
    is_file = isinstance(table, str | os.PathLike)
    if default_reward is not None:
        default_reward = require_number("default_reward", default_reward)
    with naming_file(table) if is_file else contextlib.nullcontext():
        sheets = open_table_file(table, encoding=encoding) if is_file else []
        settings = settings_in(sheets)
        goal = saved.objective_options(settings, objective)
        shared: dict[str, Any] = {
            "ignore": names_in(ignore),
            "reward": settings.get("reward") if reward is None else reward,
            "totals": [*names_in(totals), *settings.get("totals", ())],
            "default_reward": default_reward,
            "ignored_so_far": set(),
            "is_saved": saved.is_written_by_save(settings),
        }
        naming = ColumnOptions.of(OUTCOME_ROLES, columns, state, **shared)
        outcomes = Outcomes(naming, Labels(named_states(terminal)))
        is_bare = False
        if is_file:
            header, others = _read_file(sheets, sheet, outcomes)
        else:
            found = locate_python_table(table, naming, OUTCOME_ROLES, _IN_ORDER)
            header = add_table(found, outcomes)
            others = []
            is_bare = not found.has_headings
        rows = outcomes.transitions()
        if is_file and not settings:
            refuse_commented_rows(rows)
        # A data frame usually comes from a file that somebody typed.
        if not settings and (is_file or hasattr(table, "itertuples")):
            rows = with_spellings_united(rows, terminal, start)
        rows = in_natural_order(rows, sort=not settings)
        ends = flags_of(rows.states, terminal) | flags_of(rows.states, outcomes.declared)

        paying = ColumnOptions.of(LABEL_ROLES, reward_columns, state or header.variables, **shared)
        if sheet is not None and rows.payments.parts:
            others = [each for each in others if each.title == reward_table]
        listed = read_reward_lists(reward_table, others, paying, rows, encoding)
        if listed:
            rows, ends = apply_reward_lists(rows, listed, ends, default_reward)
        naming.check_ignored(list(map(header.name, range(len(header.cells)))))
        if not rows.payments.parts:
            header.require("reward", advice=_REWARDS_APART)
        parts = rows.payments.parts
        bracketed = outcomes.bracketed | {part.name for part in listed if part.has_brackets}
        # Neither a saved model nor bare rows in Python come from a ledger.
        is_settled = negative_costs is None and (naming.is_saved or (is_bare and not listed))
        settled = parts.keys() - bracketed if is_settled else ()
        if objective.get("minimize") is None:
            goal["minimize"] = saved.direction(settings, reward, parts, naming)
        payments, goal = choose_payments(
            parts, naming, goal, negative_costs, bracketed=bracketed, settled=settled
        )
        extra = {
            role: saved.by_position(rows.states, each) for role, each in outcomes.by_state.items()
        }
        if reward is not None and "final_value" in extra and "minimize" in settings:
            check_final_values_hold(settings["minimize"], bool(goal["minimize"]))
        mdp = build(
            saved.restored(dataclasses.replace(rows, payments=payments), settings),
            Objective.of(**goal),
            start=extra.get("start_probability") if start is None else start,
            terminal=ends,
            terminal_rewards=terminal_rewards,
            name="table",
            path=table if is_file else None,
        )
        mdp = mdp.displayed(known_variable_names=header.variables) if header.variables else mdp
        if isinstance(reward_table, str | os.PathLike):
            mdp = dataclasses.replace(mdp, side_paths=(expanded(reward_table).resolve(),))
        return saved.completed(mdp, settings, extra.get("final_value"))


def _read_file(
    sheets: Sequence[Sheet], title: str | None, outcomes: Outcomes
) -> tuple[Header, list[Sheet]]:
    """Add a file's outcomes; return their header and the other worksheets."""
    names = [each.title for each in sheets if each.title]
    if title is not None and title.casefold() not in map(str.casefold, names):
        has = f"it has {', '.join(names)}" if names else "it is not a workbook"
        raise ModelError(f"there is no sheet {title!r}; {has}")
    sheets = [each for each in sheets if each.title != SETTINGS_SHEET]
    if len(names) > 1:
        sheets = [each for each in sheets if not outcomes.naming.ignores(each.title or "")]
    chosen = [
        each for each in sheets if not title or title.casefold() == str(each.title).casefold()
    ]
    header, others = read_outcomes(chosen, outcomes)
    return header, [*others, *(each for each in sheets if not any(each is c for c in chosen))]
