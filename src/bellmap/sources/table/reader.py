"""`from_table`: a model from a table of outcomes, or from the other layouts that people keep."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

from bellmap._util.errors import ModelError, naming_file, require_number
from bellmap._util.files import expanded
from bellmap.model.builder import TerminalRewards, build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Transitions
from bellmap.model.start import Start, States, flags_of, named_states
from bellmap.model.weights import Reward
from bellmap.parsing.settings import SETTINGS_SHEET, settings_in
from bellmap.parsing.sheets import Sheet
from bellmap.sources.table import saved
from bellmap.sources.table.finding import found_in, found_in_python, sheets_in
from bellmap.sources.table.header import (
    KEYS,
    OUTCOME,
    Columns,
    Header,
    Names,
    Naming,
    names_in,
)
from bellmap.sources.table.layouts import add_table, read_outcomes
from bellmap.sources.table.outcomes import Outcomes
from bellmap.sources.table.reward_table import Listed, listed_beside, listed_in, with_listed
from bellmap.sources.table.spelling import (
    in_natural_order,
    refuse_commented_rows,
    with_spellings_united,
)
from bellmap.sources.table.unused import payments_in

_IN_ORDER = *KEYS, "probability", "reward", "terminated"


def from_table(
    table: Any,
    *,
    start: Start = None,
    terminal: States = (),
    terminal_rewards: TerminalRewards = None,
    ignore: Names = (),
    sheet: str | None = None,
    state: Names | None = None,
    columns: Columns = None,
    reward: Reward | None = None,
    totals: Names = (),
    reward_table: Any = None,
    reward_columns: Columns = None,
    default_reward: float | None = None,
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
        objective: `gamma`, `horizon` or `average`, and `minimize`.
    """
    is_file = isinstance(table, str | os.PathLike)
    if default_reward is not None:
        default_reward = require_number("default_reward", default_reward)
    with naming_file(table) if is_file else contextlib.nullcontext():
        sheets = sheets_in(table) if is_file else []
        settings = settings_in(sheets)
        goal = saved.objective_options(settings, objective)
        shared: dict[str, Any] = {
            "ignore": names_in(ignore),
            "reward": settings.get("reward") if reward is None else reward,
            "totals": [*names_in(totals), *settings.get("totals", ())],
            "default_reward": default_reward,
            "met": set(),
        }
        naming = Naming.of(OUTCOME, columns, state, **shared)
        outcomes = Outcomes(naming, Labels(named_states(terminal)))
        if is_file:
            header, others = _read_file(sheets, sheet, outcomes)
        else:
            header, others = (
                add_table(found_in_python(table, naming, OUTCOME, _IN_ORDER), outcomes),
                [],
            )
        rows = outcomes.transitions()
        if is_file and not settings:
            refuse_commented_rows(rows)
        # A data frame usually comes from a file that somebody typed.
        if not settings and (is_file or hasattr(table, "itertuples")):
            rows = with_spellings_united(rows, terminal, start)
        rows = in_natural_order(rows, sort=not settings)
        ends = flags_of(rows.states, terminal) | flags_of(rows.states, outcomes.declared)

        paying = Naming.of(KEYS, reward_columns, state or header.variables, **shared)
        if sheet is not None and rows.payments.parts:
            others = [each for each in others if each.title == reward_table]
        listed = list(_listed(reward_table, others, paying, rows))
        if listed:
            rows, ends = with_listed(rows, listed, ends, default_reward)
        naming.check_ignored(list(map(header.name, range(len(header.cells)))))
        payments, costs = payments_in(rows.payments.parts, naming, header)
        if reward is not None or "minimize" not in goal:
            goal = {**goal, "minimize": objective.get("minimize", costs)}
        extra = {
            role: saved.by_position(rows.states, each) for role, each in outcomes.by_state.items()
        }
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


def _listed(
    given: Any, others: Sequence[Sheet], naming: Naming, rows: Transitions
) -> Iterator[Listed]:
    """Read the table of rewards that was named, or else those in the workbook's other sheets."""
    if given is None:
        yield from listed_beside(others, naming, rows)
        return
    is_path = isinstance(given, str | os.PathLike)
    sheets = [
        each for each in others if is_path and str(given).casefold() == str(each.title).casefold()
    ]
    name = "the reward table" if not is_path else "" if sheets else Path(given).name
    with naming_file(name) if name else contextlib.nullcontext():
        if is_path:
            sheets = sheets or sheets_in(given)
            found = max((found_in(each, naming, KEYS) for each in sheets), key=_fit)
            candidates = (
                [found_in(each, naming, KEYS) for each in sheets] if found.sheet.title else [found]
            )
        else:
            table = given.reset_index() if getattr(given, "ndim", 2) == 1 else given
            candidates = [found_in_python(table, naming, KEYS, (), least=2)]
        tables = (
            listed_in(each, naming, rows, each.sheet.title or Path(name).stem)
            for each in candidates
        )
        listed = [each for table in tables for each in table or ()]
        if not listed:
            raise ModelError(
                "no header names a reward (or cost) beside the state, action or next_state, and "
                "none names the actions. If there is none, give the order with --reward-columns"
            )
    for each in listed:
        yield dataclasses.replace(each, place=_in_file(name, each)) if name else each


def _fit(found: Any) -> tuple[int, int]:
    """Rank the readings of a text file by their headings, and then by how finely they cut it."""
    return found.score, sum(len(cells) > 1 for _, cells in found.sheet.top)


def _in_file(name: str, listed: Listed) -> Any:
    return lambda entry: f"{name}, {listed.place(entry)}"
