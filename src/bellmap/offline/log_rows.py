"""Turning the rows of a log into steps, each with its next state, its ending and its weight."""

from collections.abc import Collection, Mapping

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import in_prose
from bellmap.model.builder import END_ACTION
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Payments, Transitions
from bellmap.model.start import States, flags_of
from bellmap.offline.endings import LastStep, Logged, endings_of_histories, endings_of_rows
from bellmap.offline.histories import order_of
from bellmap.offline.spare_columns import refuse_doubtful_count, refuse_unnamed_roles
from bellmap.offline.step_weights import as_whole_steps, censoring_weights, discounted_weights
from bellmap.offline.steps import Steps
from bellmap.offline.stops import Stops
from bellmap.parsing.times import DateOrder
from bellmap.sources.table.cells import BLANK, InputTable, LabelNumbering
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.spelling import merge_and_sort_labels
from bellmap.sources.table.unused import refuse_unused

_AS_STATE = (
    "Give it a role, as with --columns cost=HEADING (or reward, episode, time, terminated); if it "
    "drove the decisions or the outcomes, make it part of the state with --state"
)


class LogRows:
    """A log's columns as arrays, in the order of the file."""

    def __init__(
        self,
        table: InputTable,
        naming: ColumnOptions,
        amount_names: Mapping[int, str],
        named_roles: Collection[str],
        *,
        terminal: States,
        dates: DateOrder,
        last_step: LastStep,
    ) -> None:
        """`amount_names` is by column. The user has said which columns have the `named_roles`."""
        self._table = table
        self._last_step = last_step
        self._notes: list[str] = []
        places = table.header.positions
        roles = [role for role in ("state", "next_state") if role in places]
        self.states, state_codes = _coded(table, roles)
        self.state = state_codes[0]
        self.next_state = state_codes[1] if "next_state" in places else None
        self.actions, (self.action,) = _coded(table, ["action"])
        self.ended = table.flags("terminated")
        self.cut = table.flags("truncated")
        self.terminal = flags_of(self.states, terminal)
        table.require_filled("state", self.state)
        self._amounts, self.count = self._numbers(amount_names, naming.default_reward)
        refuse_unused(table, naming, amount_names, _AS_STATE)
        self._is_ordered = self.next_state is None or bool({"episode", "time"} & places.keys())
        self._order = order_of(table, dates, "time" in named_roles)
        refuse_unnamed_roles(table, self._order, self.states)
        if "count" in places and "count" not in named_roles:
            refuse_doubtful_count(table, self.count)
        if self._is_ordered and "count" not in places:
            self._notes.append(self._histories())

    def _histories(self) -> str:
        header = self._table.header
        units = " and ".join(map(header.name, header.positions.get("episode", ())))
        times = " and ".join(map(header.name, self._order.by))
        whose = f"each {units} is a history" if units else "the rows follow one another"
        return f"{whose}, in the order of {times or 'the file'}"

    def _numbers(
        self, names: Mapping[int, str], default: float | None
    ) -> tuple[dict[str, Floats], Floats]:
        """Return the amounts by name, and how often each row occurred."""
        table = self._table
        counts = table.header.positions.get("count", ())
        is_idle = self.action == BLANK
        may_be_empty = dict.fromkeys(names, is_idle | (default is not None))
        numbers = table.numbers(
            {**names, **dict.fromkeys(counts, "count")}, may_be_empty=may_be_empty
        )
        for place in names:
            blank = table.body.columns[place].blank
            numbers[place][blank] = np.where(is_idle[blank], 0, default or 0)
        count = np.ones(len(table))
        for place in counts[:1]:
            count = numbers[place]
            table.note_fault(
                (count < 0) | (count % 1 > 0), place, lambda _: "a count is a whole number"
            )
        table.refuse_faults()
        return {name: numbers[place] for place, name in names.items()}, count

    def steps(self, gamma: float | None) -> Steps:
        """Return every row as a step, with the weight 0 if its outcome is not known.

        The amounts are the parts of the payments, which are not yet added up.
        """
        is_idle = self.action == BLANK
        pays = np.zeros(len(is_idle), bool)
        for amounts in self._amounts.values():
            pays |= amounts != 0
        # An ending in a row without an action makes its state terminal, unless others act there.
        is_played = np.bincount(self.state[~is_idle], minlength=len(self.states)) > 0
        is_final = is_idle & self.ended & (pays | ~is_played[self.state])
        self.terminal[self.state[is_final]] = True
        following = self._following()
        log = self._logged(following, pays)
        weights, ended = self._weighed(log, gamma)
        weights[is_idle & ~pays] = 0
        if not weights.any():
            raise ModelError(
                "no step shows what came next; give each unit several rows, or a next state"
            )
        actions = Labels(dict.fromkeys([*self.actions, END_ACTION]))
        rows = Transitions(
            self.states,
            actions,
            self.state,
            np.where(is_idle, actions.index(END_ACTION), self.action),
            np.where(log.next_state == BLANK, self.state, log.next_state),
            weights,
            Payments(np.zeros(len(weights)), parts=self._amounts),
            ended | self.terminal[self.state],
            self._table.body.lines,
            self._table.body.sheet.place,
        )
        is_start = self._firsts(following) & log.is_step
        starts = np.bincount(self.state, self.count * is_start, len(self.states)).astype(float)
        return Steps(rows, self.terminal, starts, self._notes, self._table.header.variables)

    def _logged(self, following: Ints, pays: Flags) -> Logged:
        """Give each row its next state, and refuse an action that is missing."""
        table = self._table
        next_state = np.where(following >= 0, self.state[following], BLANK)
        if self.next_state is not None:
            self._refuse_contradictions(following)
            next_state = np.where(self.next_state == BLANK, next_state, self.next_state)
        needs_action = ~self.terminal[self.state] & (pays | (next_state != BLANK))
        table.require_filled("action", np.where(needs_action, self.action, 0))
        table.refuse_faults()
        marks = table.header.positions.get("terminated", ())
        return Logged(
            self.states,
            self.actions,
            self.state,
            self.action,
            next_state,
            self._amounts,
            self.ended,
            self.cut,
            self.terminal,
            has_terminated=any(not table.body.columns[place].blank.all() for place in marks),
        )

    def _weighed(self, log: Logged, gamma: float | None) -> tuple[Floats, Flags]:
        """Return how much each row counts, and whether it ends its history."""
        if not log.is_step.any():
            raise ModelError("the log has no decision outside its terminal states")
        if not self._is_ordered:
            return self.count.copy(), endings_of_rows(log, self._last_step).ended
        is_marked = self.ended | self.cut | self.terminal[self.state] | log.reaches_terminal
        stops = Stops.of(self._order, is_marked, log.is_step)
        endings = endings_of_histories(log, stops, self._last_step)
        if endings.note:
            self._notes.append(endings.note)
        weights = censoring_weights(log, stops, endings.ended)
        weights[endings.unclear] = 0
        self._note_left_out(log, weights, endings.ended)
        if endings.end_at_limit and gamma is not None:
            weights = discounted_weights(log, stops.position, weights, gamma)
        return as_whole_steps(log, endings.ended, weights), endings.ended

    def _note_left_out(self, log: Logged, weights: Floats, ended: Flags) -> None:
        left_out = log.is_step & (weights == 0)
        if not left_out.any():
            return
        unknown = np.count_nonzero(left_out & ~ended)
        note = f"the log does not show what followed {unknown:,} of its steps, so they are left out"
        if (ended & (weights < 1)).any():
            note += ", and so is a like share of the endings"
        for name, amounts in log.amounts.items():
            sizes = np.abs(amounts)
            largest = int(np.argmax(sizes * left_out))
            if sizes[largest] > 2 * sizes[~left_out].max(initial=0):
                where = self._table.body.place(largest)
                note += f"; {where} is one, and its {name} is over twice any that was kept"
        self._notes.append(note)

    def _following(self) -> Ints:
        """Return the next row of each row's history, or -1."""
        order = self._order
        following = np.full(len(self.state), -1)
        if "count" in self._table.header.positions:
            self._is_ordered = False
            return following
        stops = (self.ended | self.cut | self.terminal[self.state])[order.rows]
        if self.next_state is not None:
            stops |= np.append(self.terminal, False)[self.next_state[order.rows]]
        missing, note = order.gaps()
        if note:
            self._notes.append(note)
        links = np.flatnonzero(order.goes_on & ~stops & ~missing)
        following[order.rows[links]] = order.rows[links + 1]
        if not self._is_ordered and self.next_state is not None:
            # Bare rows are a history only if each starts where the one before it led.
            rows = order.rows[links]
            self._is_ordered = bool(
                len(rows) and (self.next_state[rows] == self.state[following[rows]]).all()
            )
        return following if self._is_ordered else np.full(len(following), -1)

    def _refuse_contradictions(self, following: Ints) -> None:
        table, said = self._table, self.next_state
        assert said is not None
        wrong = (following >= 0) & (said != BLANK) & (said != self.state[following])

        def cause(row: int) -> str:
            names = (
                in_prose(self.states[each]) for each in (said[row], self.state[following[row]])
            )
            where = table.body.place(following[row])
            return (
                "the next state is {}, but the next row of its history, {where}, is in {}".format(
                    *names, where=where
                )
            )

        table.note_fault(wrong, table.header.positions["next_state"][0], cause)
        if not self._is_ordered:
            is_over = self.ended | (self.action == BLANK) | self.terminal[self.state]
            table.require_filled("next_state", np.where(is_over, 0, said))

    def _firsts(self, following: Ints) -> Flags:
        if not self._is_ordered:
            self._notes.append(
                "the log has no histories, so values are from the state of a typical row"
            )
            return np.ones(len(following), bool)
        order = self._order
        is_first = np.ones(len(following), bool)
        is_first[following[following >= 0]] = False
        # A row that follows missing ones is no start.
        is_first[order.rows[np.flatnonzero(order.gaps()[0] & ~self.ended[order.rows]) + 1]] = False
        return is_first


def _coded(table: InputTable, roles: list[str]) -> tuple[Labels, list[Ints]]:
    """Number the labels of some columns, in an order that does not depend on that of the rows."""
    numbering = LabelNumbering()
    codes = [numbering.codes(table.labels(role)) for role in roles]
    uses = np.bincount(np.concatenate(codes) + 1, minlength=len(numbering) + 1)[1:]
    labels, position = merge_and_sort_labels(numbering.labels, uses)
    return labels, [np.append(position, BLANK).astype(np.int32)[each] for each in codes]
