"""Reading one table of rewards, in any of its layouts, as lists of entries.

The layouts are tried in this order:

1. A list has labels and amounts in columns: state, action, cost.
2. A matrix may have columns for the state and the action, and then one for each next state.
3. A matrix may have its states to the right of its columns, which are actions or next states.
4. Any other matrix has labels down its left side, and `reward_axes` tells which way round it is.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import ModelError
from bellmap.model.direction import direction_of
from bellmap.model.labels import Label, Labels
from bellmap.model.outcomes import Transitions
from bellmap.parsing.columns import Column
from bellmap.parsing.headers import recognised_roles
from bellmap.parsing.names import cell_text
from bellmap.parsing.periods import split_period
from bellmap.sources.table.amounts import amount_columns_or_synonyms
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.finding import MIN_HEADER_SCORE, LocatedTable
from bellmap.sources.table.groups import with_groups_filled, without_totals
from bellmap.sources.table.header import Header
from bellmap.sources.table.matrices import LocatedMatrix, label_columns, sum_columns
from bellmap.sources.table.reward_axes import labels_for, locate_reward_matrix
from bellmap.sources.table.reward_names import name_of_amounts
from bellmap.sources.table.reward_table import RewardList
from bellmap.sources.table.roles import AMOUNT_ROLES, LABEL_ROLES
from bellmap.sources.table.titles import split_reward_title
from bellmap.sources.table.unused import refuse_unused

_NO_ENTRY = "-", "--", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "na", "nan", "none", "null", "x"
# The title that a spreadsheet gives to a new sheet: "Sheet1", "Tabelle 2" or "Feuil1".
_DEFAULT_SHEET_TITLE = re.compile(r"(?i)(sheet|tabelle|feuil|hoja|foglio|blad) ?\d*")


def read_reward_table(
    located: LocatedTable, options: ColumnOptions, transitions: Transitions, source_name: str | None
) -> list[RewardList]:
    """Return a list for each kind of amount, or none if the headings show no table of rewards.

    Args:
        located: The table.
        options: What the user says about its columns.
        transitions: The outcomes that are to be paid, whose labels tell a matrix's headings.
        source_name: What serves as the title if the sheet has none of its own: a file's name.
    """
    title = located.sheet.title
    if source_name and (not title or _DEFAULT_SHEET_TITLE.fullmatch(title)):
        title = source_name

    titles = [title or ""]

    # A title such as R_repair gives the rewards of one action.
    only_action = None
    amount_name, rest_of_title = split_reward_title(title or "")
    if amount_name and rest_of_title:
        action_position = transitions.actions.match(rest_of_title)
        if action_position is not None:
            only_action = transitions.actions[action_position]
            title = amount_name
    reward_lists = _RewardTableReader(located, options, transitions, title, only_action).read()
    if transitions.timing is not None:
        for _, cells in located.sheet.top[: max(located.skip, 1)]:
            titles += [cell_text(cell) for cell in cells if cell_text(cell)][:1]
        for reward_list in reward_lists:
            _require_clear_period(reward_list, titles, transitions.timing.is_exponential)
    return reward_lists


def _require_clear_period(reward_list: RewardList, titles: Sequence[str], has_rates: bool) -> None:
    """Refuse amounts that may be paid for each unit of time, although their name does not say so.

    Beside rates, an amount for a state or a pair is as often meant in that way as for each event.
    """
    name = reward_list.name
    if split_period(name).period is not None or len(reward_list.amounts) == 0:
        return
    is_titled_per_time = any(split_period(title).is_per_time for title in titles)
    if has_rates and (is_titled_per_time or "next_state" not in reward_list.keys):
        raise ModelError(
            f"{reward_list.place(0)}: is the {name} paid for each unit of time, or at each event? "
            f"Head its column, or its matrix's corner, '{name} rate' or '{name} per event'"
        )
    if is_titled_per_time:
        raise ModelError(
            f"{reward_list.place(0)}: the {name} seems to be paid for each unit of time, but "
            "beside durations an amount is paid once, as its step begins. Multiply it by the "
            "duration, and change the title"
        )


class _RewardTableReader:
    """Reads one table of rewards. `only_action` is the action that its title names, or None."""

    def __init__(
        self,
        located: LocatedTable,
        options: ColumnOptions,
        transitions: Transitions,
        title: str | None,
        only_action: Label,
    ) -> None:
        self._located = located
        self._options = options
        self._transitions = transitions
        self._title = title
        self._only_action = only_action
        self._headings = [cell_text(cell) for cell in located.headings]

    def read(self) -> list[RewardList]:
        """Recognise the layout, and read the table in that way."""
        # Labels are picked out first, since a lone A, C or R may be a state or an action.
        label_positions = []
        other_headings = []
        for position, heading in enumerate(self._headings):
            if heading in self._transitions.states or heading in self._transitions.actions:
                label_positions.append(position)
            else:
                other_headings.append(heading)

        if not label_positions:
            if self._located.score >= MIN_HEADER_SCORE and self._has_amount_heading():
                return self._read_list()
        elif recognised_roles(other_headings, ["state", "action"]) == {"state", "action"}:
            return [self._read_matrix_of_pairs(label_positions)]
        elif recognised_roles(self._headings[label_positions[-1] + 1 :], ["state"]):
            return [self._read_matrix_with_states_on_right(label_positions)]
        return self._read_plain_matrix()

    def _has_amount_heading(self) -> bool:
        """Whether the user or a heading says that some column holds amounts."""
        options = self._options
        if options.order or any(role in options.role_headings for role in AMOUNT_ROLES):
            return True
        if recognised_roles(self._headings, AMOUNT_ROLES):
            return True
        texts = self._headings
        if options.is_timed:
            texts = [*texts, *(split_period(text).name for text in texts)]
        return any(options.mentions(text) or direction_of(text) for text in texts)

    def _read_list(self) -> list[RewardList]:
        """Read a table with a column for each kind of amount."""
        header = Header.of(self._located.headings, self._options, LABEL_ROLES)
        model_labels = Labels({*self._transitions.states, *self._transitions.actions})
        table = with_groups_filled(without_totals(self._located.read(header), model_labels))
        amounts = amount_columns_or_synonyms(table, self._options)
        _clear_missing_entries(table, amounts)
        numbers = table.numbers(amounts, may_be_empty=dict.fromkeys(amounts, True))
        table.refuse_faults()
        refuse_unused(table, self._options, used=amounts)

        labels = {role: table.labels(role) for role in LABEL_ROLES if role in header.positions}
        reward_lists = []
        for position, name in amounts.items():
            rows = np.flatnonzero(~table.body.columns[position].blank)
            keys = _action_key(self._only_action, len(rows))
            for role, column in labels.items():
                keys[role] = column.take(rows)
            reward_list = RewardList(
                name=name,
                keys=keys,
                amounts=numbers[position][rows],
                place=_place_of_entry(table, rows, np.full(len(rows), position)),
                has_brackets=name in table.bracketed,
            )
            reward_lists.append(reward_list)
        return reward_lists

    def _read_matrix_of_pairs(self, label_positions: Sequence[int]) -> RewardList:
        """Read a matrix with a row for each state and action, and a column for each next state."""
        roles = ["state", "action"]
        header = Header.of(self._located.headings, self._options, roles, label_positions)
        table = without_totals(self._located.read(header), self._transitions.states)
        table = with_groups_filled(table)
        matrix = LocatedMatrix(self._located, side=header.positions["state"][0])
        return self._matrix_entries(matrix, table, column_role="next_state", only_action=None)

    def _read_matrix_with_states_on_right(self, label_positions: Sequence[int]) -> RewardList:
        """Read a matrix with a column for each action or next state, and then one of states."""
        header = Header.of(self._located.headings, self._options, ["state"], label_positions)
        table = self._located.read(header)
        matrix = LocatedMatrix(self._located, side=header.positions["state"][0])
        actions = self._transitions.actions
        are_actions = all(self._headings[position] in actions for position in label_positions)
        column_role = "next_state"
        if are_actions and self._only_action is None:
            column_role = "action"
        return self._matrix_entries(matrix, table, column_role, self._only_action)

    def _read_plain_matrix(self) -> list[RewardList]:
        """Read a matrix with its labels down the left side, or nothing if there is none."""
        is_for_one_action = self._only_action is not None
        reading = locate_reward_matrix(self._located, self._transitions, is_for_one_action)
        if reading is None:
            return []
        table = reading.matrix.read(self._options, reading.row_role)
        return [self._matrix_entries(reading.matrix, table, reading.column_role, self._only_action)]

    def _matrix_entries(
        self, matrix: LocatedMatrix, table: InputTable, column_role: str, only_action: Label
    ) -> RewardList:
        """Return an entry for each filled cell of a matrix, whose rows are in `table`."""
        name = name_of_amounts(matrix, self._title, self._options)
        columns = label_columns(table.header, labels_for(column_role, self._transitions))
        _clear_missing_entries(table, columns)
        amount_names = dict.fromkeys(columns, name)
        numbers = table.numbers(amount_names, may_be_empty=dict.fromkeys(columns, True))
        table.refuse_faults()
        self._refuse_unknown_headings(table, column_role, columns)

        is_empty = np.stack([table.body.columns[position].blank for position in columns], axis=1)
        amounts = np.stack([numbers[position] for position in columns], axis=1)
        entry_rows, entry_columns = np.nonzero(~is_empty)
        row_roles = [role for role in LABEL_ROLES if role in table.header.positions]
        keys = {role: table.labels(role).take(entry_rows) for role in row_roles}
        keys.update(_action_key(only_action, len(entry_rows)))
        keys[column_role] = Column(list(columns.values()), entry_columns)
        entry_positions = np.array(list(columns))[entry_columns]
        return RewardList(
            name=name,
            keys=keys,
            amounts=amounts[entry_rows, entry_columns],
            place=_place_of_entry(table, entry_rows, entry_positions),
            has_brackets=name in table.bracketed,
        )

    def _refuse_unknown_headings(
        self, table: InputTable, column_role: str, columns: Mapping[int, Label]
    ) -> None:
        """Refuse a matrix's columns of data that are neither sums nor among the known `columns`."""
        options = self._options
        if options.allows_extra_labels:
            # If a default would stand in for a missing column, an extra one may be that, misspelt.
            labels = labels_for(column_role, self._transitions)
            has_every_label = len(set(columns.values())) == len(labels)
            if options.default_reward is None or has_every_label:
                return
        advice = f"The model has no such {column_role.replace('_', ' ')}; mend the heading"
        refuse_unused(table, options, [*columns, *sum_columns(table.header)], advice)


def _clear_missing_entries(table: InputTable, positions: Iterable[int]) -> None:
    """Empty the cells such as n/a or None in some of a table's columns. They list no reward."""
    for position in positions:
        column = table.body.columns[position]
        if column.is_numeric:
            continue
        cells = [None if cell_text(cell).casefold() in _NO_ENTRY else cell for cell in column.cells]
        table.body.columns[position] = Column(cells, column.codes)


def _action_key(only_action: Label, n_entries: int) -> dict[str, Column]:
    """Return the key that gives every entry the same action, or no key if that is None."""
    if only_action is None:
        return {}
    return {"action": Column([only_action], np.zeros(n_entries, np.int32))}


def _place_of_entry(table: InputTable, rows: Ints, positions: Ints) -> Callable[[int], str]:
    """Return a function that says where an entry is, given each entry's row and column."""
    return lambda entry: table.body.place(rows[entry], int(positions[entry]))
