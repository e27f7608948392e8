"""Turning the rows of a list, or the cells of a matrix, into outcomes."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.builder import END_ACTION
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import check_size
from bellmap.model.outcomes import Transitions, concatenate_transitions
from bellmap.model.payments import Payments
from bellmap.model.timing import Timing
from bellmap.parsing.columns import Column
from bellmap.parsing.names import cell_text
from bellmap.sources.table.amounts import amount_columns_or_synonyms
from bellmap.sources.table.cells import BLANK, InputTable, LabelNumbering
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.groups import gives_only_final_value
from bellmap.sources.table.matrices import label_columns, sum_columns
from bellmap.sources.table.roles import PER_STATE_ROLES, TIME_ROLES
from bellmap.sources.table.stages import read_stages
from bellmap.sources.table.unused import refuse_hidden_variables, refuse_skipped_rows, refuse_unused

# An outcome's line also tells its sheet, as sheet * _LINES_PER_SHEET + line. A worksheet has at
# most 2**20 rows.
_LINES_PER_SHEET = 2**21
_UNKNOWN_COLUMN_ADVICE = (
    "If it is a next state that has no rows, name that with --terminal; or put it in --reward"
)


@dataclass(frozen=True)
class _RowPairs:
    """For each row of a table: its state and action, and what it says about ending."""

    state: Ints
    action: Ints
    terminated: Flags
    """Whether its terminated cell says true."""
    ends_episode: Flags
    """Whether it is terminated, or the user calls its state terminal."""
    declares_terminal: Flags
    """Whether it ends the episode and has no action. It then says only that its state is terminal,
    and its action is END_ACTION."""
    is_final_value: Flags
    """Whether it only gives its state a final value. Its action is END_ACTION too."""
    stage: Ints | None
    """Its stage, if the table has a column of them."""

    @property
    def has_no_action(self) -> Flags:
        """Whether it says something about its state, and so needs no next state or numbers."""
        return self.declares_terminal | self.is_final_value


class TableOutcomes:
    """Gathers the outcomes of one table, or of a matrix for each action.

    Args:
        options: What the user says about the columns.
        terminal: The states that the user calls terminal.
    """

    def __init__(self, options: ColumnOptions, terminal: Labels) -> None:
        self.options = options
        self.terminal = terminal
        self.declared_terminal: list[Label] = []
        """The states that a row without an action says are terminal."""
        self.per_state: dict[str, dict[Label, float]] = {}
        """By role, the states' start probabilities and final values, if there are such columns."""
        self._states = LabelNumbering()
        self._actions = LabelNumbering()
        self._tables: list[InputTable] = []
        self._outcomes_by_table: list[Transitions] = []

    @property
    def bracketed(self) -> set[str]:
        """The names of the amounts of which some stand in accounting brackets."""
        return {name for table in self._tables for name in table.bracketed}

    def add_list(self, table: InputTable) -> None:
        """Add a table that has a row for each outcome."""
        state = self._states.codes(table.labels("state"))
        next_state = self._states.codes(table.labels("next_state"))
        pairs = self._read_pairs(table, state)
        # A row that ends the episode needs no next state.
        may_be_empty = pairs.ends_episode | pairs.is_final_value
        next_state = np.where(may_be_empty & (next_state == BLANK), state, next_state)
        table.require_filled("next_state", next_state)

        # Rates take the place of the probabilities, until `events` turns them into steps.
        positions = table.header.positions
        (probability_position,) = positions.get("rate") or positions["probability"]
        amounts = self._amount_columns(table)
        numbers = self._read_numbers(
            table, state, amounts, [probability_position], needs_no_numbers=pairs.has_no_action
        )
        refuse_unused(table, self.options, used=amounts)
        refuse_hidden_variables(table, used=amounts, state=state)

        probability = numbers[probability_position]
        is_headed_percent = "%" in cell_text(table.header.cells[probability_position])
        if is_headed_percent and ("rate" in positions or np.nanmax(probability) > 1):
            probability /= 100
        probability[pairs.has_no_action & np.isnan(probability)] = 1
        for position in amounts:
            pays = pairs.is_final_value & (numbers[position] != 0)
            table.note_fault(pays, position, lambda _: "a row without an action pays nothing")
        table.refuse_faults()
        every_row = slice(None)
        self._append(table, pairs, amounts, numbers, every_row, next_state, probability)

    def add_matrix(self, table: InputTable, known_states: Labels, action: Label = None) -> None:
        """Add a table that has a column for each next state, headed by one of `known_states`.

        If the table has no column of actions, all its rows have `action`. An empty cell is 0, and
        a row of those means that the state lacks the action.
        """
        state = self._states.codes(table.labels("state"))
        next_states = label_columns(table.header, known_states)
        _refuse_repeated_headings(table, list(next_states.values()))
        pairs = self._read_pairs(table, state, action)

        matrix_positions = [*next_states, *sum_columns(table.header)]
        amounts = self._amount_columns(table, taken=matrix_positions)
        is_empty = [table.body.columns[position].blank for position in next_states]
        needs_no_numbers = pairs.declares_terminal | np.all(is_empty, axis=0)
        numbers = self._read_numbers(table, state, amounts, next_states, needs_no_numbers)
        refuse_unused(table, self.options, [*amounts, *matrix_positions], _UNKNOWN_COLUMN_ADVICE)

        probabilities = np.stack([numbers[position] for position in next_states], axis=1)
        probabilities[np.stack(is_empty, axis=1)] = 0
        is_outcome = probabilities != 0

        # A row of zeros that pays something, or declares a terminal state, must not vanish. It
        # gets one outcome that stays in the state, which the builder can refuse or ask about.
        pays = np.any([numbers[position] != 0 for position in amounts], axis=0)
        needs_placeholder = (pays | pairs.declares_terminal) & ~is_outcome.any(axis=1)
        is_outcome[needs_placeholder, 0] = True
        probabilities[needs_placeholder & pairs.declares_terminal, 0] = 1

        check_size(outcomes=int(np.count_nonzero(is_outcome)))
        rows, columns = np.nonzero(is_outcome)
        next_state = self._states.codes(Column(list(next_states.values()), columns))
        next_state = np.where(needs_placeholder[rows], state[rows], next_state)
        self._append(table, pairs, amounts, numbers, rows, next_state, probabilities[is_outcome])

    def transitions(self) -> Transitions:
        """Return all outcomes. Of their payments, only the named `parts` mean anything yet."""
        sheets = [table.body.sheet for table in self._tables]

        def place(line: int) -> str:
            if len(sheets) == 1:
                return sheets[0].place(line)
            sheet, line_in_sheet = divmod(int(line), _LINES_PER_SHEET)
            return sheets[sheet].place(line_in_sheet)

        return dataclasses.replace(
            concatenate_transitions(self._outcomes_by_table),
            states=self._states.labels,
            actions=self._actions.labels,
            place=place,
        )

    def _amount_columns(self, table: InputTable, taken: Collection[int] = ()) -> dict[int, str]:
        """Return the amounts' names by position, and note in the options if steps take time."""
        if table.header.positions.keys() & {"duration", "rate"}:
            self.options = dataclasses.replace(self.options, is_timed=True)
        return amount_columns_or_synonyms(table, self.options, taken)

    def _read_pairs(self, table: InputTable, state: Ints, only_action: Label = None) -> _RowPairs:
        """Read each row's action, unless all have `only_action`, and note any missing label."""
        if only_action is None:
            action_labels = table.labels("action")
        else:
            action_labels = Column([only_action], np.zeros_like(state))
        terminated = table.flags("terminated")
        action = self._actions.codes(action_labels)

        ends_episode = terminated
        if len(self.terminal):
            is_terminal = [self.terminal.match(label) is not None for label in self._states]
            # BLANK is -1, so a row without a state picks the False at the end.
            ends_episode = terminated | np.array([*is_terminal, False])[state]
        declares_terminal = ends_episode & (action == BLANK) & (state != BLANK)
        is_final_value = gives_only_final_value(table) & ~declares_terminal
        has_no_action = declares_terminal | is_final_value
        if has_no_action.any():
            action[has_no_action] = self._actions.setdefault(END_ACTION, len(self._actions))
            self.declared_terminal += self._states.labels.at(state[declares_terminal])
        stage = None
        if "stage" in table.header.positions:
            stage = read_stages(table, declares_terminal, is_final_value)

        table.require_filled("state", state)
        if only_action is None:
            table.require_filled("action", action)
        return _RowPairs(
            state, action, terminated, ends_episode, declares_terminal, is_final_value, stage
        )

    def _read_numbers(
        self,
        table: InputTable,
        state: Ints,
        amounts: Mapping[int, str],
        probability_positions: Collection[int],
        needs_no_numbers: Flags,
    ) -> dict[int, Floats]:
        """Return the columns of numbers by position, and refuse all the faults noted so far.

        An empty amount is 0 in a row that `needs_no_numbers`, and the default reward elsewhere.
        An empty probability is left as NaN.
        """
        positions = table.header.positions
        default_reward = self.options.default_reward
        is_list = "probability" in positions or "rate" in positions
        per_state = {positions[role][0]: role for role in PER_STATE_ROLES if role in positions}

        may_be_empty: dict[int, Flags | bool] = dict.fromkeys(per_state, True)
        for position in amounts:
            may_be_empty[position] = needs_no_numbers if default_reward is None else True
        for position in probability_positions:
            may_be_empty[position] = needs_no_numbers if is_list else True
        times = {positions[role][0]: role for role in ("duration", "rate") if role in positions}
        may_be_empty |= dict.fromkeys(times, needs_no_numbers)
        # Unlike a probability, a rate may run into the thousands.
        chances = [position for position in probability_positions if position not in times]
        numbers = table.numbers({**amounts, **per_state, **times}, chances, may_be_empty)

        if is_list:
            labels = {*self._states, *self._actions}
            refuse_skipped_rows(table, [*probability_positions, *amounts], labels)
        for position, role in per_state.items():
            self.per_state[role] = self._numbers_by_state(table, state, position, numbers[position])
        table.refuse_faults()

        for position in amounts:
            is_empty = table.body.columns[position].blank
            if is_empty.any():
                fill = np.where(needs_no_numbers[is_empty], 0, default_reward or 0)
                numbers[position][is_empty] = fill
        return numbers

    def _numbers_by_state(
        self, table: InputTable, state: Ints, position: int, numbers: Floats
    ) -> dict[Label, float]:
        """Return each state's number in a column, noting a fault where a state's rows disagree."""
        is_written = ~np.isnan(numbers)
        last_number = np.zeros(len(self._states))
        last_number[state[is_written]] = numbers[is_written]
        disagrees = is_written & (numbers != last_number[state])
        cause = "another row of this state has another number"
        table.note_fault(disagrees, position, lambda _: cause)
        labels = self._states.labels.at(state[is_written])
        return dict(zip(labels, numbers[is_written].tolist(), strict=True))

    def _append(
        self,
        table: InputTable,
        pairs: _RowPairs,
        amounts: Mapping[int, str],
        numbers: Mapping[int, Floats],
        rows: Ints | slice,
        next_state: Ints,
        probability: Floats,
    ) -> None:
        """Keep a table's outcomes.

        `pairs` and each column of `numbers` have an element for each row of the table. `rows`,
        `next_state` and `probability` have one for each outcome, and `rows` says from which row it
        comes.
        """
        parts = {name: numbers[position][rows] for position, name in amounts.items()}
        if self._tables:
            self._require_same_columns(table, parts)
        timing = None
        if "rate" in table.header.positions:
            # The durations follow once each pair's rates are added up.
            timing = Timing(np.zeros(len(probability)), is_exponential=True)
        for position in table.header.positions.get("duration", ()):
            duration = numbers[position]
            duration[table.body.columns[position].blank] = 0
            timing = Timing(duration[rows].copy())
        # The labels and the sum of the payments are settled later, so these are placeholders.
        outcomes = Transitions(
            states=Labels(()),
            actions=Labels(()),
            state=pairs.state[rows],
            action=pairs.action[rows],
            next_state=next_state,
            probability=probability,
            payments=Payments(amounts=probability, parts=parts),
            terminated=pairs.terminated[rows],
            line=table.body.lines[rows] + _LINES_PER_SHEET * len(self._tables),
            stage=None if pairs.stage is None else pairs.stage[rows],
            timing=timing,
        )
        self._outcomes_by_table.append(outcomes)
        self._tables.append(table)

    def _require_same_columns(self, table: InputTable, amount_names: Collection[str]) -> None:
        """Refuse a matrix that has other columns beside it than the first one has."""
        first = self._tables[0]
        titles = f"{first.body.sheet.title} and {table.body.sheet.title}"
        if set(amount_names) != self._outcomes_by_table[0].payments.parts.keys():
            raise ModelError(f"the sheets {titles} do not have the same columns of rewards")
        for role in TIME_ROLES:
            if (role in table.header.positions) != (role in first.header.positions):
                raise ModelError(f"of the sheets {titles}, only one has a {role}; give both one")


def _refuse_repeated_headings(table: InputTable, next_states: list[Label]) -> None:
    """Refuse a matrix in which two columns name the same next state."""
    if len(set(next_states)) < len(next_states):
        repeated = next(label for label in next_states if next_states.count(label) > 1)
        raise ModelError(f"{table.body.place(0)}: two columns above are headed {repeated!r}")
