"""Outcomes from a table with a row for each, or with a column for each next state."""

import dataclasses
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.builder import END_ACTION
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import check_size
from bellmap.model.outcomes import Payments, Transitions, concatenated
from bellmap.parsing.columns import Column
from bellmap.parsing.sheets import cell_text, plain_name
from bellmap.sources.table.cells import BLANK, InputTable, LabelNumbering
from bellmap.sources.table.header import ColumnOptions
from bellmap.sources.table.unused import (
    amounts_or_titled,
    refuse_hidden_variables,
    refuse_skipped_rows,
    refuse_unused,
)

_BY_STATE = "start_probability", "final_value"
_ROWS_A_SHEET = 2**21
_WRAPPED = re.compile(r"(?i)(?:(?:p|prob|probability|to|next)[ _.:(\[]+|-?> *|→ *)+(.+?)[)\]]?")
_AS_STATE = (
    "If it is a next state that has no rows, name that with --terminal; or put it in --reward"
)


def heading_label(heading: object, labels: Labels) -> int | None:
    """Return the position of the label that a heading names: worn, "to worn" or "P(worn)"."""
    inner = _WRAPPED.fullmatch(cell_text(heading))
    found = labels.match(heading if isinstance(heading, tuple) else cell_text(heading))
    return labels.match(inner[1]) if found is None and inner else found


def is_check_sum(heading: object) -> bool:
    """Whether a heading is that of a matrix's row sums."""
    return plain_name(heading) in ("sum", "total", "rowsum", "rowtotal", "check", "checksum")


@dataclass
class Outcomes:
    """Gathers the outcomes of one table, or of a matrix for each action."""

    naming: ColumnOptions
    terminal: Labels
    """The states that the user calls terminal."""
    states: LabelNumbering = field(default_factory=LabelNumbering)
    actions: LabelNumbering = field(default_factory=LabelNumbering)
    declared: list[Label] = field(default_factory=list)
    """The states that a row without an action says are terminal."""
    by_state: dict[str, dict[Label, float]] = field(default_factory=dict)
    """The start probabilities and final values, if there are such columns."""
    _parts: list[Transitions] = field(default_factory=list)
    _tables: list[InputTable] = field(default_factory=list)

    @property
    def bracketed(self) -> set[str]:
        """The names of the amounts of which some stand in accounting brackets."""
        return {name for table in self._tables for name in table.bracketed}

    def add_rows(self, table: InputTable) -> None:
        """Add a table that has a row for each outcome."""
        places, state = table.header.positions, self.states.codes(table.labels("state"))
        next_state = self.states.codes(table.labels("next_state"))
        action, ended, declares, ends = self._choices(table, state)
        next_state = np.where(ends & (next_state == BLANK), state, next_state)
        table.require_filled("next_state", next_state)
        (chance,), amounts = places["probability"], amounts_or_titled(table, self.naming)
        numbers = self._numbers(table, amounts, [chance], declares, state)
        refuse_unused(table, self.naming, amounts)
        refuse_hidden_variables(table, amounts, state)
        probability = numbers[chance]
        if "%" in cell_text(table.header.cells[chance]) and np.nanmax(probability) > 1:
            probability /= 100
        probability[declares & np.isnan(probability)] = 1
        parts = {name: numbers[place] for place, name in amounts.items()}
        self._add(table, slice(None), (state, action, next_state), probability, parts, ended)

    def add_matrix(self, table: InputTable, known: Labels, action: Label = None) -> None:
        """Add a table with a column for each next state among `known`, and perhaps one `action`.

        An empty cell is 0, and a row of those means that the state lacks the action.
        """
        header, state = table.header, self.states.codes(table.labels("state"))
        named = {at: heading_label(header.cells[at], known) for at in header.spare}
        columns = {at: known[label] for at, label in named.items() if label is not None}
        if len(set(columns.values())) < len(columns):
            twice = next(each for each in columns.values() if [*columns.values()].count(each) > 1)
            raise ModelError(f"{table.body.place(0)}: two columns above are headed {twice!r}")
        actions, ended, declares, _ = self._choices(table, state, action)
        sums = [at for at in header.spare if at not in columns and is_check_sum(header.cells[at])]
        amounts = amounts_or_titled(table, self.naming, [*columns, *sums])
        blank = [table.body.columns[at].blank for at in columns]
        numbers = self._numbers(table, amounts, columns, declares | np.all(blank, axis=0), state)
        refuse_unused(table, self.naming, [*amounts, *columns, *sums], _AS_STATE)
        chances = np.stack([numbers[at] for at in columns], axis=1)
        chances[np.stack(blank, axis=1)] = 0
        parts = {name: numbers[place] for place, name in amounts.items()}
        # A row that pays or ends is kept, so that the builder refuses it or asks about it.
        pays = np.any([declares, *(part != 0 for part in parts.values())], axis=0)
        is_kept = chances != 0
        is_kept[:, 0] |= (idle := pays & ~is_kept.any(axis=1))
        chances[idle & declares, 0] = 1
        check_size(outcomes=int(np.count_nonzero(is_kept)))
        row, column = np.nonzero(is_kept)
        next_state = self.states.codes(Column(list(columns.values()), column))
        labels = state[row], actions[row], np.where(idle[row], state[row], next_state)
        self._add(table, row, labels, chances[is_kept], parts, ended)

    def _choices(
        self, table: InputTable, state: Ints, action: Label = None
    ) -> tuple[Ints, Flags, Flags, Flags]:
        """Return each row's action; and if it terminates, declares a terminal state, or may."""
        labels = table.labels("action") if action is None else Column([action], 0 * state)
        ended, actions = table.flags("terminated"), self.actions.codes(labels)
        ends = ended
        if len(self.terminal):
            named = [self.terminal.match(each) is not None for each in self.states]
            ends = ended | np.array([*named, False])[state]
        if (declares := ends & (actions == BLANK) & (state != BLANK)).any():
            actions[declares] = self.actions.setdefault(END_ACTION, len(self.actions))
            self.declared += self.states.labels.at(state[declares])
        table.require_filled("state", state)
        if action is None:
            table.require_filled("action", actions)
        return actions, ended, declares, ends

    def _numbers(
        self,
        table: InputTable,
        amounts: Mapping[int, str],
        chances: Collection[int],
        unpaid: Flags,
        state: Ints,
    ) -> dict[int, Floats]:
        """Read the numbers, and refuse all faults so far. The `unpaid` rows may be left empty."""
        places, default = table.header.positions, self.naming.default_reward
        by_state = {places[role][0]: role for role in _BY_STATE if role in places}
        empty: dict[int, Flags | bool] = dict.fromkeys(by_state, True)
        empty |= dict.fromkeys(amounts, unpaid | (default is not None))
        empty |= dict.fromkeys(chances, unpaid | ("probability" not in places))
        numbers = table.numbers({**amounts, **by_state}, chances, empty)
        if "probability" in places:
            refuse_skipped_rows(table, [*chances, *amounts], {*self.states, *self.actions})
        for place, role in by_state.items():
            rows, values = np.flatnonzero(~np.isnan(numbers[place])), np.zeros(len(self.states))
            values[state[rows]] = numbers[place][rows]
            differs = ~np.isnan(numbers[place]) & (numbers[place] != values[state])
            table.note_fault(
                differs, place, lambda _: "another row of this state has another number"
            )
            labels = self.states.labels.at(state[rows])
            self.by_state[role] = dict(zip(labels, numbers[place][rows].tolist(), strict=True))
        table.refuse_faults()
        for place in amounts:
            if (blank := table.body.columns[place].blank).any():
                numbers[place][blank] = np.where(unpaid[blank], 0, default or 0)
        return numbers

    def _add(
        self,
        table: InputTable,
        rows: Ints | slice,
        labels: tuple[Ints, Ints, Ints],
        probability: Floats,
        parts: Mapping[str, Floats],
        ended: Flags,
    ) -> None:
        if self._parts and parts.keys() != self._parts[0].payments.parts.keys():
            titles = " and ".join(str(each.body.sheet.title) for each in (self._tables[0], table))
            raise ModelError(f"the sheets {titles} do not have the same columns of rewards")
        paid = Payments(probability, parts={name: part[rows] for name, part in parts.items()})
        lines = table.body.lines[rows] + _ROWS_A_SHEET * len(self._tables)
        nothing = Labels(())
        self._parts.append(
            Transitions(nothing, nothing, *labels, probability, paid, ended[rows], lines)
        )
        self._tables.append(table)

    def transitions(self) -> Transitions:
        """Return all outcomes. Only the parts of their payments mean anything yet."""
        sheets = [table.body.sheet for table in self._tables]

        def place(line: int) -> str:
            at, row = divmod(int(line), _ROWS_A_SHEET) if len(sheets) > 1 else (0, line)
            return sheets[at].place(row)

        labels = {"states": self.states.labels, "actions": self.actions.labels}
        return dataclasses.replace(concatenated(self._parts), **labels, place=place)  # type: ignore[arg-type]
