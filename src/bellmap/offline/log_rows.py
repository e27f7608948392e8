"""Reading the cells of a log as arrays of states, actions, flags and amounts."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.labels import Labels
from bellmap.model.start import States, terminal_flags
from bellmap.sources.table.cells import BLANK, InputTable, LabelNumbering
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.spelling import merge_and_sort_labels
from bellmap.sources.table.unused import refuse_unused

_UNUSED_COLUMN_ADVICE = (
    "Give it a role, as with --columns cost=HEADING (or reward, episode, time, terminated); if it "
    "drove the decisions or the outcomes, make it part of the state with --state"
)


@dataclass(frozen=True, eq=False)
class LogRows:
    """What a log says. Every array but `terminal` has an item for each row, in the file's order."""

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    """BLANK in an idle row."""
    next_state: Ints
    """BLANK where it is not known. `links` fills in those that the next row shows."""
    amounts: Mapping[str, Floats]
    """The log's own columns of amounts, by name."""
    count: Floats
    """How often the row occurred, which is 1 unless the log has a column of counts."""
    terminated: Flags
    """Whether the row is marked as an ending."""
    truncated: Flags
    """Whether the row is marked as a cut."""
    terminal: Flags
    """For each state, whether histories end there."""
    has_terminated_column: bool
    """Whether the log has a column terminated, with something in it."""

    @property
    def is_idle(self) -> Flags:
        """For each row, whether it has no action."""
        return np.asarray(self.action == BLANK)

    @property
    def pays(self) -> Flags:
        """For each row, whether any of its amounts is not 0."""
        pays = np.zeros(len(self.state), bool)
        for amounts in self.amounts.values():
            pays |= amounts != 0
        return pays

    @property
    def in_terminal(self) -> Flags:
        """For each row, whether its state is terminal."""
        return np.asarray(self.terminal[self.state])

    @cached_property
    def is_step(self) -> Flags:
        """For each row, whether it is a decision."""
        return np.asarray(~self.is_idle & ~self.in_terminal)

    @cached_property
    def reaches_terminal(self) -> Flags:
        """For each row, whether its next state is known and terminal."""
        return np.asarray((self.next_state != BLANK) & self.terminal[self.next_state])

    @cached_property
    def reaches_unplayed(self) -> Flags:
        """For each row, whether its next state is known, and the log has no decision there."""
        is_played = self.states_among(self.is_step)
        return np.asarray((self.next_state != BLANK) & ~is_played[self.next_state])

    @property
    def is_marked_last(self) -> Flags:
        """For each row, whether a mark or a terminal state makes it the last of its history."""
        is_marked = self.terminated | self.truncated
        return np.asarray(is_marked | self.in_terminal | self.reaches_terminal)

    @cached_property
    def pair(self) -> Ints:
        """For each row, a number from 0 for its state and action."""
        # Adding 1 makes room for the action BLANK, which is -1.
        keys = self.state * np.int64(len(self.actions) + 1) + self.action + 1
        _, pair = np.unique(keys, return_inverse=True)
        return pair

    def count_by_pair(self, is_counted: Flags) -> Floats:
        """Return, for each pair, how many of its rows are flagged."""
        return np.asarray(np.bincount(self.pair, weights=is_counted), np.float64)

    def states_among(self, is_included: Flags) -> Flags:
        """Return, for each state, whether any flagged row is in it."""
        return np.bincount(self.state[is_included], minlength=len(self.states)) > 0


def read_rows(
    table: InputTable, options: ColumnOptions, amount_names: Mapping[int, str], terminal: States
) -> LogRows:
    """Read a log's cells, refusing any that are faulty, and any spare column that holds data.

    `amount_names` names the columns of amounts, by position. `terminal` is the user's option.
    """
    positions = table.header.positions
    if "next_state" in positions:
        states, (state, next_state) = _numbered_labels(table, ["state", "next_state"])
    else:
        states, (state,) = _numbered_labels(table, ["state"])
        # This is a view of one number, which takes no memory in a long log.
        next_state = np.broadcast_to(np.int32(BLANK), len(table))
    actions, (action,) = _numbered_labels(table, ["action"])
    terminated = table.flags("terminated")
    truncated = table.flags("truncated")
    is_terminal = terminal_flags(states, terminal)
    table.require_filled("state", state)
    amounts, count = _read_numbers(table, amount_names, action == BLANK, options.default_reward)
    table.refuse_faults()
    refuse_unused(table, options, amount_names, _UNUSED_COLUMN_ADVICE)

    mark_columns = [table.body.columns[position] for position in positions.get("terminated", ())]
    rows = LogRows(
        states=states,
        actions=actions,
        state=state,
        action=action,
        next_state=next_state,
        amounts=amounts,
        count=count,
        terminated=terminated,
        truncated=truncated,
        terminal=is_terminal,
        has_terminated_column=any(not column.blank.all() for column in mark_columns),
    )
    return dataclasses.replace(rows, terminal=is_terminal | _states_shown_terminal(rows))


def _numbered_labels(table: InputTable, roles: Sequence[str]) -> tuple[Labels, list[Ints]]:
    """Return the labels that some roles share, and for each role, its rows' numbers or BLANK.

    Two spellings of a label are merged. The labels are sorted, so that their numbers do not depend
    on the order of the rows.
    """
    numbering = LabelNumbering()
    codes_by_role = [numbering.codes(table.labels(role)) for role in roles]
    # Adding 1 puts the blanks in the first bin, which is dropped.
    uses = np.bincount(np.concatenate(codes_by_role) + 1, minlength=len(numbering) + 1)[1:]
    labels, sorted_code = merge_and_sort_labels(numbering.labels, uses)
    # BLANK is -1, so it picks the last item and stays BLANK.
    sorted_code = np.append(sorted_code, BLANK).astype(np.int32)
    return labels, [sorted_code[codes] for codes in codes_by_role]


def _read_numbers(
    table: InputTable, amount_names: Mapping[int, str], is_idle: Flags, default: float | None
) -> tuple[dict[str, Floats], Floats]:
    """Return the amounts by name, and how often each row occurred. Faults are only noted.

    An empty amount is 0 in an idle row. In any other it is the `default`, or else a fault.
    """
    count_positions = table.header.positions.get("count", ())
    names = {**amount_names, **dict.fromkeys(count_positions, "count")}
    may_be_empty: Flags | bool = is_idle if default is None else True
    numbers = table.numbers(names, may_be_empty=dict.fromkeys(amount_names, may_be_empty))

    amounts = {}
    for position, name in amount_names.items():
        is_empty = table.body.columns[position].blank
        numbers[position][is_empty] = 0
        if default:
            numbers[position][is_empty & ~is_idle] = default
        amounts[name] = numbers[position]

    if not count_positions:
        return amounts, np.ones(len(table))
    count = numbers[count_positions[0]]
    is_faulty = (count < 0) | (count % 1 > 0)
    table.note_fault(is_faulty, count_positions[0], lambda _: "a count is a whole number")
    return amounts, count


def _states_shown_terminal(rows: LogRows) -> Flags:
    """Flag the states that have an idle row which is marked as an ending.

    If other rows act in the state, the row may only close one history. It then counts only if it
    pays something, since without an action only a terminal state can pay.
    """
    is_played = rows.states_among(~rows.is_idle)
    is_idle_ending = rows.is_idle & rows.terminated
    return rows.states_among(is_idle_ending & (rows.pays | ~is_played[rows.state]))
