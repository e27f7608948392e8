"""`from_table`, which takes the seven steps that the package's docstring describes."""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Sequence
from typing import Any, Unpack

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import ModelError, naming_file, require_number
from bellmap._util.files import expand_user
from bellmap.model.aim import NegativeCosts
from bellmap.model.builder import TerminalRewards, build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP, check_final_values_direction
from bellmap.model.objective import DEFAULT_GAMMA, Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs, Transitions
from bellmap.model.start import Start, States, named_states, terminal_flags
from bellmap.model.weights import Reward
from bellmap.parsing.settings import settings_in
from bellmap.parsing.sheets import Sheet
from bellmap.sources.table import events, saved, stages
from bellmap.sources.table.column_options import ColumnNames, ColumnOptions, Names, names_in
from bellmap.sources.table.finding import open_table_file
from bellmap.sources.table.label_order import in_natural_order
from bellmap.sources.table.layouts import TableLayout, read_file_outcomes, read_python_outcomes
from bellmap.sources.table.outcomes import TableOutcomes
from bellmap.sources.table.payments import choose_payments
from bellmap.sources.table.python_tables import is_data_frame
from bellmap.sources.table.reward_sheets import read_reward_lists
from bellmap.sources.table.reward_table import RewardList, apply_reward_lists
from bellmap.sources.table.roles import LABEL_ROLES, OUTCOME_ROLES, TIME_ROLES
from bellmap.sources.table.spelling import with_spellings_merged
from bellmap.sources.table.unused import refuse_commented_rows

_NO_REWARDS_ADVICE = (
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
            A column stage says when a row holds, counting from 0. A column duration says how
            long its step takes. A column rate in place of probability makes a model in continuous
            time, in which a column such as cost_rate is paid for each unit of time.
        start: A state, a list of states or a mapping to probabilities. By default it is the
            column start_probability, or else any state that is not terminal, with equal chances.
        terminal: The states in which nothing more happens.
        terminal_rewards: If a terminal state's own rows pay something: "once" pays that as the
            last step, and "drop" leaves it out.
        ignore: Columns or sheets to leave out. Any other that could change the answer is refused.
        sheet: The worksheet to read, if several hold a table.
        state: The columns that make up the state; age goes with next_age. Several columns make
            each state a tuple.
        columns: The headings of a table that has none; or a mapping such as {"action": "work"}.
        reward: What to optimise, as "revenue - cost". Every column of amounts is then kept.
        totals: Columns to keep beside the reward, for their totals or for a budget.
        reward_table: A file, sheet or DataFrame of rewards by state, by pair or by outcome.
        reward_columns: Like `columns`, for that table.
        default_reward: What an empty or unlisted reward is; by default it is refused.
        negative_costs: For costs that are mostly negative or in brackets: "spent" if the file is
            a ledger, in which spending is negative, or "earned" if they are gains.
        encoding: That of a text file that is not Unicode, such as "cp1251".
        **objective: `gamma`, the discount; `horizon`, a number of steps; `average`, for the reward
            per step in the long run; and `minimize`, which wins over the amounts' headings. These
            win over the settings in a saved model's file. A table with stages needs none of them,
            and by default its horizon is the number of its stages.

    Returns:
        The model. Its states are in the order of their first rows, or are sorted if all are whole
        numbers.

    Raises:
        ModelError: If the table can be read in several ways, has data that would go unused, or is
            not a valid model. The message gives the place, and says how to settle it.
        BellmapError: If a file cannot be read, or an option is malformed. A `ModelError` is one
            too.

    Example:
        >>> import bellmap as bm
        >>> rows = [
        ...     ("new", "run", "new", 0.5, 10),
        ...     ("new", "run", "worn", 0.5, 10),
        ...     ("worn", "run", "worn", 1, 2),
        ...     ("worn", "repair", "new", 1, -5),
        ... ]
        >>> mdp = bm.from_table(rows, gamma=0.9)
        >>> list(mdp.states)
        ['new', 'worn']
        >>> bm.solve(mdp).action("worn")
        'repair'
    """
    if default_reward is not None:
        default_reward = require_number("default_reward", default_reward)
    is_file = _is_path(table)
    with naming_file(table) if is_file else contextlib.nullcontext():
        # 1. Open the file. The user's options win over any settings that were saved in it.
        sheets = open_table_file(table, encoding=encoding) if is_file else []
        settings = settings_in(sheets)
        # Faulty options are refused at once. Whether any are needed shows only in the header.
        Objective.of(DEFAULT_GAMMA, **objective)
        options = _column_options(settings, ignore, reward, totals, default_reward)
        options = options.with_columns([*OUTCOME_ROLES, *TIME_ROLES], columns, state)

        # 2 and 3. Find the header and the layout, and read the rows as outcomes.
        outcomes = TableOutcomes(options, Labels(named_states(terminal)))
        if is_file:
            layout = read_file_outcomes(sheets, sheet, outcomes)
        else:
            layout = read_python_outcomes(table, outcomes)
        options = outcomes.options
        transitions = outcomes.transitions()
        objective = saved.objective_options(settings, objective, transitions.stage is not None)

        # 4. Settle the labels.
        transitions = _settle_labels(transitions, table, settings, terminal, start)
        if transitions.stage is not None:
            transitions = transitions.select(transitions.stage != stages.NO_STAGE)
        is_terminal = terminal_flags(transitions.states, terminal)
        is_terminal |= terminal_flags(transitions.states, outcomes.declared_terminal)

        # 5. Add the rewards that are kept apart.
        reward_state = state or layout.header.variables
        reward_options = options.with_columns(LABEL_ROLES, reward_columns, reward_state)
        reward_sheets = _reward_sheets(layout, transitions, sheet, reward_table)
        reward_lists = read_reward_lists(
            reward_table, reward_sheets, reward_options, transitions, encoding
        )
        if reward_lists:
            transitions, is_terminal = apply_reward_lists(
                transitions, reward_lists, is_terminal, default_reward
            )
        options.check_ignored(layout.header.names)
        if not transitions.payments.parts:
            layout.header.require("reward", advice=_NO_REWARDS_ADVICE)

        # 6. Group the outcomes into steps, and choose what to optimise.
        if start is None:
            start = _per_state_array(transitions.states, outcomes, "start_probability")
        final_values = _per_state_array(transitions.states, outcomes, "final_value")
        transitions = saved.with_saved_labels(transitions, settings)
        if transitions.stage is not None:
            transitions, objective = _fit_stages(transitions, is_terminal, objective, settings)
            if start is None:
                start = stages.default_start(transitions, is_terminal)
        steps = _as_steps(transitions, layout, options, terminal_rewards)
        # A saved direction is about the saved reward only.
        if objective["minimize"] is None and reward is None:
            objective["minimize"] = saved.minimize_setting(settings, steps.payments.parts, options)
        steps, objective = _choose_objective(
            steps, objective, negative_costs, outcomes, layout, reward_lists
        )

        # 7. Build the model, which checks the probabilities.
        if final_values is not None and reward is not None and "minimize" in settings:
            check_final_values_direction(settings["minimize"], bool(objective["minimize"]))
        mdp = build(
            steps,
            Objective.of(**objective),
            start=start,
            terminal=is_terminal,
            terminal_rewards=terminal_rewards,
            name="table",
            path=table if is_file else None,
        )
        mdp = _with_origin(mdp, layout, reward_table)
        return saved.with_other_settings(mdp, settings, final_values)


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _column_options(
    settings: saved.Settings,
    ignore: Names,
    reward: Reward | None,
    totals: Names,
    default_reward: float | None,
) -> ColumnOptions:
    """Return the options that hold both for the transitions and for any table of rewards."""
    return ColumnOptions(
        ignore=names_in(ignore),
        reward=settings.get("reward") if reward is None else reward,
        totals=[*names_in(totals), *settings.get("totals", ())],
        default_reward=default_reward,
        is_saved=saved.is_written_by_save(settings),
        saved_amounts=saved.amount_names(settings),
    )


def _settle_labels(
    transitions: Transitions, table: Any, settings: saved.Settings, terminal: States, start: Start
) -> Transitions:
    """Merge the spellings of labels that somebody may have typed, and put all labels in order."""
    if settings:
        # A saved model's labels are exact, and are already in the model's order.
        return in_natural_order(transitions, sort_numbers=False)
    if _is_path(table):
        refuse_commented_rows(transitions)
    # A DataFrame usually comes from a file that somebody typed, but rows come from a program.
    if _is_path(table) or is_data_frame(table):
        transitions = with_spellings_merged(transitions, terminal, start)
    return in_natural_order(transitions)


def _reward_sheets(
    layout: TableLayout, transitions: Transitions, chosen_title: str | None, reward_table: Any
) -> Sequence[Sheet]:
    """Return the worksheets in which to look for rewards.

    If the user chose a sheet that has its own amounts, only one that `reward_table` names counts.
    """
    if chosen_title is None or not transitions.payments.parts:
        return layout.other_sheets
    if not isinstance(reward_table, str):
        return []
    return [sheet for sheet in layout.other_sheets if sheet.title == reward_table]


def _fit_stages(
    transitions: Transitions, terminal: Flags, objective: ObjectiveOptions, settings: saved.Settings
) -> tuple[Transitions, ObjectiveOptions]:
    """Return the outcomes, each at one stage, and the objective with its horizon."""
    saved_horizon = settings.get("horizon") if saved.is_written_by_save(settings) else None
    n_stages = stages.count_stages(transitions, terminal, saved_horizon)
    objective = stages.with_horizon(objective, n_stages)
    return stages.with_every_stage_listed(transitions, n_stages), objective


def _as_steps(
    transitions: Transitions,
    layout: TableLayout,
    options: ColumnOptions,
    terminal_rewards: TerminalRewards,
) -> Pairs:
    """Group the outcomes by pair, and turn any rates into probabilities and durations."""
    if "rate" not in layout.header.positions:
        if options.is_timed:
            events.refuse_reward_rates(transitions.payments.parts, options)
        return transitions.grouped()
    if terminal_rewards == "once":
        raise ModelError(
            "in continuous time a terminal state has no last step in which to be paid; write its "
            "reward on the events that lead to it, and leave out --terminal-rewards once"
        )
    rate_heading = layout.header.name(layout.header.positions["rate"][0])
    return events.steps_of_table(transitions, rate_heading, options)


def _choose_objective(
    steps: Pairs,
    objective: ObjectiveOptions,
    negative_costs: NegativeCosts,
    outcomes: TableOutcomes,
    layout: TableLayout,
    reward_lists: Sequence[RewardList],
) -> tuple[Pairs, ObjectiveOptions]:
    """Return the steps with what they pay, and the objective with `minimize` set."""
    amounts = steps.payments.parts
    bracketed = outcomes.bracketed
    bracketed.update(rewards.name for rewards in reward_lists if rewards.has_brackets)
    if "rate" in layout.header.positions:
        bracketed = set(events.reward_names(bracketed, outcomes.options).values())

    # Neither a saved model nor bare rows in Python come from a ledger, so their signs are meant.
    is_bare_rows = not layout.has_headings and not reward_lists
    settled: Collection[str] = ()
    if negative_costs is None and (outcomes.options.is_saved or is_bare_rows):
        settled = amounts.keys() - bracketed

    payments, objective = choose_payments(
        amounts, outcomes.options, objective, negative_costs, bracketed=bracketed, settled=settled
    )
    return steps.with_payments(payments), objective


def _per_state_array(states: Labels, outcomes: TableOutcomes, role: str) -> Floats | None:
    """Return the start probabilities or the final values, or None if there is no such column."""
    number_of_state = outcomes.per_state.get(role)
    if number_of_state is None:
        return None
    numbers = np.zeros(len(states))
    numbers[[states.index(state) for state in number_of_state]] = list(number_of_state.values())
    return numbers


def _with_origin(mdp: MDP, layout: TableLayout, reward_table: Any) -> MDP:
    """Give a model the headings of its state variables, and the path of its file of rewards."""
    if layout.header.variables:
        mdp = mdp.displayed(known_variable_names=layout.header.variables)
    if _is_path(reward_table):
        mdp = dataclasses.replace(mdp, side_paths=(expand_user(reward_table).resolve(),))
    return mdp
