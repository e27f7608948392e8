"""Reading a log: a row for each step, as people keep them."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, Literal, TypedDict

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError, naming_file, require_number
from bellmap._util.spelling import in_prose
from bellmap.model.builder import END_ACTION, TerminalRewards
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Payments, Transitions
from bellmap.model.start import Start, States, flags_of
from bellmap.model.weights import Reward
from bellmap.offline.endings import CHOOSE, refuse_dependent_stops, refuse_unexplained_stops
from bellmap.offline.histories import Order, order_of
from bellmap.offline.log_header import ROLES, with_usual_words
from bellmap.offline.spare_columns import refuse_doubtful_count, refuse_unnamed_roles
from bellmap.offline.steps import Steps
from bellmap.parsing.sheets import plain_name
from bellmap.parsing.times import DateOrder
from bellmap.sources.table.cells import BLANK, Numbering, Table
from bellmap.sources.table.finding import Found, found_in, found_in_python, sheets_in
from bellmap.sources.table.header import Columns, Header, Names, Naming, names_in
from bellmap.sources.table.spelling import united_and_sorted
from bellmap.sources.table.unused import amount_columns, payments_in, refuse_unused

_IN_ORDER = "state", "action", "reward", "next_state", "terminated"
_FEW_REWARDS = 50
_AS_STATE = (
    "Give it a role, as with --columns cost=HEADING (or reward, episode, time, terminated); if it "
    "drove the decisions or the outcomes, make it part of the state with --state"
)


class LogOptions(TypedDict, total=False):
    """How to read a log. Those that `from_table` has too mean the same."""

    state: Names | None
    columns: Columns
    ignore: Names
    sheet: str | None
    reward: Reward | None
    totals: Names
    default_reward: float | None
    start: Start
    terminal: States
    terminal_rewards: TerminalRewards
    last_step: Literal["ends", "continues"] | None
    dates: DateOrder


@contextlib.contextmanager
def naming_log(log: Any) -> Iterator[None]:
    """Put the name of a log's file before any message."""
    with naming_file(log) if isinstance(log, str | os.PathLike) else contextlib.nullcontext():
        yield


def read_log(log: Any, options: LogOptions) -> tuple[Steps, bool]:
    """Return a log's steps, and whether their amounts are costs."""
    if options.get("last_step") not in (None, "ends", "continues"):
        raise ModelError(f'last_step is "ends" or "continues", not {options["last_step"]!r}')
    if options.get("dates") not in (None, "dmy", "mdy", "ymd"):
        raise ModelError(f'dates is "dmy", "mdy" or "ymd", not {options["dates"]!r}')
    default = options.get("default_reward")
    naming = Naming.of(
        ROLES,
        options.get("columns"),
        options.get("state"),
        ignore=names_in(options.get("ignore")),
        reward=options.get("reward"),
        totals=names_in(options.get("totals")),
        default_reward=default if default is None else require_number("default_reward", default),
    )
    found = _found(log, naming, options.get("sheet"))
    named, naming = set(naming.named), with_usual_words(found.headings, naming)
    header = Header.of(found.headings, naming, ROLES)
    naming.check_ignored(list(map(header.name, range(len(header.cells)))))
    header.require(
        "state",
        "action",
        *["next_state"] * ("count" in header.places),
        optional=["next_state", "terminated"],
    )
    rows = _Rows(found.read(header), naming, options, named)
    return rows.steps(), rows.are_costs


def _found(log: Any, naming: Naming, title: str | None) -> Found:
    if not isinstance(log, str | os.PathLike):
        return found_in_python(
            log.to_frame() if hasattr(log, "trajectories") else log,
            naming,
            ROLES,
            _IN_ORDER,
            least=2,
        )
    candidates = []
    for sheet in sheets_in(log, title):
        for _, cells in sheet.top[:15] if not naming.order else [(0, naming.order)]:
            with contextlib.suppress(ModelError):
                candidates.append(found_in(sheet, with_usual_words(cells, naming), ROLES))
        candidates.append(found_in(sheet, naming, ROLES))
    best = max(candidates, key=lambda each: each.score)
    if best.score < 2:
        raise ModelError(
            "no header names a state, an action and a reward (or cost). Say which column is which "
            "with --columns, as in state=HEADING,action=HEADING; or give their order, as s,a,r,sp"
        )
    titles = {each.sheet.title for each in candidates if each.score == best.score}
    if len(titles) > 1:
        listed = ", ".join(sorted(map(str, titles)))
        raise ModelError(f"the sheets {listed} each hold a log; choose one with --sheet")
    return best


class _Rows:
    """A log's columns as arrays, in the order of the file."""

    def __init__(self, table: Table, naming: Naming, options: LogOptions, named: set[str]) -> None:
        """The user has said which columns have the `named` roles."""
        self._table, self._options, self._notes = table, options, list[str]()
        places = table.header.places
        roles = [role for role in ("state", "next_state") if role in places]
        self.states, (self.state, *later) = _coded(table, roles)
        self.next_state = later[0] if later else None
        self.actions, (self.action,) = _coded(table, ["action"])
        self.ended, self.cut = table.flags("terminated"), table.flags("truncated")
        self.terminal = flags_of(self.states, options.get("terminal", ()))
        table.require_filled("state", self.state)
        self.payments, self.count = self._numbers(naming)
        self._is_ordered = self.next_state is None or bool({"episode", "time"} & places.keys())
        self._order = order_of(table, options.get("dates"), "time" in named)
        refuse_unnamed_roles(table, self._order, self.states)
        if "count" in places.keys() - named:
            refuse_doubtful_count(table, self.count)
        if self._is_ordered and "count" not in places:
            self._notes.append(self._histories())

    def _histories(self) -> str:
        header = self._table.header
        units = " and ".join(map(header.name, header.places.get("episode", ())))
        times = " and ".join(map(header.name, self._order.by))
        whose = f"each {units} is a history" if units else "the rows follow one another"
        return f"{whose}, in the order of {times or 'the file'}"

    def _numbers(self, naming: Naming) -> tuple[Payments, Floats]:
        table, counts = self._table, self._table.header.places.get("count", ())
        amounts = amount_columns(table, naming)
        empty = dict.fromkeys(amounts, (self.action == BLANK) | (naming.default_reward is not None))
        numbers = table.numbers(amounts | dict.fromkeys(counts, "count"), may_be_empty=empty)
        for place in amounts:
            blank = table.body.columns[place].blank
            numbers[place][blank] = np.where(
                self.action[blank] == BLANK, 0, naming.default_reward or 0
            )
        count = numbers[counts[0]] if counts else np.ones(len(table))
        if counts:
            table.fault(
                (count < 0) | (count % 1 > 0), counts[0], lambda _: "a count is a whole number"
            )
        table.refuse_faults()
        refuse_unused(table, naming, amounts, _AS_STATE)
        parts = {name: numbers[place] for place, name in amounts.items()}
        payments, self.are_costs = payments_in(parts, naming, table.header)
        (place, *others), noun = amounts, "cost" if self.are_costs else "reward"
        heading = table.header.name(place)
        if not others and plain_name(heading) != noun:
            self._notes.append(f"each step's {noun} is its {heading}")
        return payments, count

    def steps(self) -> Steps:
        """Give each row its next state and its ending, and leave out those that have neither."""
        order, is_idle = self._order, self.action == BLANK
        self.terminal[self.state[is_idle & self.ended]] = True
        following = self._following(order)
        next_state = np.where(following >= 0, self.state[following], BLANK)
        if self.next_state is not None:
            self._refuse_contradictions(following)
            next_state = np.where(self.next_state == BLANK, next_state, self.next_state)
        is_last = following < 0
        pays = self.payments.size().amounts != 0
        unfilled = is_idle & ~self.terminal[self.state] & (~is_last | pays | (next_state != BLANK))
        self._table.require_filled("action", np.where(unfilled, BLANK, 0))
        self._table.refuse_faults()
        ended = self._endings(order, following, next_state) | self.terminal[self.state]
        is_known = (ended | (next_state != BLANK)) & (self.count > 0) & (~is_idle | pays)
        if lost := np.count_nonzero(~is_known & ~is_idle & (self.count > 0)):
            self._notes.append(
                f"the log does not show what followed {lost:,} of its steps, so they are left out"
                + "; if histories end there, say --last-step ends" * self._is_taken_as_cut
            )
        if not is_known.any():
            raise ModelError(
                "no step shows what came next; give each unit several rows, or a next state"
            )
        actions = Labels(dict.fromkeys([*self.actions, END_ACTION]))
        labels = self.state, np.where(is_idle, actions.index(END_ACTION), self.action)
        reached = np.where(next_state == BLANK, self.state, next_state)
        body = self._table.body
        rows = Transitions(
            self.states,
            actions,
            *labels,
            reached,
            self.count,
            self.payments,
            ended,
            body.lines,
            body.sheet.place,
        )
        starts = np.bincount(self.state, self.count * self._firsts(following), len(self.states))
        variables = self._table.header.variables
        return Steps(
            rows.select(is_known), self.terminal, np.asarray(starts, float), self._notes, variables
        )

    def _following(self, order: Order) -> Ints:
        """Return the next row of each row's history, or -1."""
        following = np.full(len(self.state), -1)
        if "count" in self._table.header.places:
            self._is_ordered = False
            return following
        stops = (self.ended | self.cut | self.terminal[self.state])[order.rows]
        if self.next_state is not None:
            stops |= np.append(self.terminal, False)[self.next_state[order.rows]]
        missing, note = order.gaps()
        self._notes += [note] if note else []
        links = np.flatnonzero(order.goes_on & ~stops & ~missing)
        following[order.rows[links]] = order.rows[links + 1]
        if not self._is_ordered and self.next_state is not None:
            # Bare rows are a history only if each starts where the one before it led.
            rows = order.rows[links]
            self._is_ordered = bool(
                len(rows) and (self.next_state[rows] == self.state[following[rows]]).all()
            )
        return following if self._is_ordered else 0 * following - 1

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

        table.fault(wrong, table.header.places["next_state"][0], cause)
        if not self._is_ordered:
            is_over = self.ended | (self.action == BLANK) | self.terminal[self.state]
            table.require_filled("next_state", np.where(is_over, 0, said))

    def _firsts(self, following: Ints) -> Flags:
        if not self._is_ordered:
            self._notes.append(
                "the log has no histories, so values are from the state of a typical row"
            )
            return ~self.terminal[self.state]
        is_first, order = np.ones(len(following), bool), self._order
        is_first[following[following >= 0]] = False
        is_first[order.rows[np.flatnonzero(order.gaps()[0] & ~self.ended[order.rows]) + 1]] = False
        return np.asarray(is_first & ~self.terminal[self.state])

    def _endings(self, order: Order, following: Ints, next_state: Ints) -> Flags:
        """Flag the steps that end their histories, as the log or the user says."""
        places, choice = self._table.header.places, self._options.get("last_step")
        is_idle, is_last = self.action == BLANK, np.zeros(len(following), bool)
        is_last[order.rows[~order.goes_on]] = self._is_ordered
        # A last row without an action only gives the state that the step before it reached.
        is_last = np.where(
            is_idle, False, is_last | (following >= 0) & (is_last & is_idle)[following]
        )
        acting = np.bincount(self.state[~is_idle], minlength=len(self.states)) > 0
        is_last |= (not self._is_ordered) & (next_state != BLANK) & ~acting[next_state]
        is_open = is_last & ~self.cut & ~self.ended & ~np.append(self.terminal, False)[next_state]
        self._is_taken_as_cut = choice is None and "terminated" not in places
        if choice == "ends" or (self._is_taken_as_cut and self.cut.any()):
            return np.asarray(self.ended | is_open)
        if self._is_taken_as_cut and is_open.any():
            self._refuse_unexplained(is_open, next_state)
        return self.ended

    def _refuse_unexplained(self, is_open: Flags, next_state: Ints) -> None:
        is_step = (self.action != BLANK) & ~self.terminal[self.state]
        reached = np.where(next_state == BLANK, self.state, next_state)
        acting = np.bincount(
            self.state[is_step & (~is_open | (next_state != BLANK))], minlength=len(self.states)
        )
        features = {"state": (np.where(acting[reached] > 0, BLANK, reached), self.states)}
        if self._is_ordered:
            features["action"] = self.action, self.actions
            amounts, codes = np.unique(self.payments.amounts, return_inverse=True)
            if len(amounts) <= _FEW_REWARDS:
                features["cost" if self.are_costs else "reward"] = (
                    codes,
                    Labels(f"{each:g}" for each in amounts),
                )
        if is_open[is_step].all():
            raise ModelError(
                f"every history has one step ({self._histories()}), and the log does not say if "
                f"it ends there. {CHOOSE}"
            )
        picked = {noun: (codes[is_step], labels) for noun, (codes, labels) in features.items()}
        refuse_unexplained_stops(is_open[is_step], picked, self._is_ordered)
        if self._is_ordered:
            played = {"state": (reached[is_step], self.states), "action": picked["action"]}
            refuse_dependent_stops(is_open[is_step], self._order.positions()[is_step], played)


def _coded(table: Table, roles: list[str]) -> tuple[Labels, list[Ints]]:
    """Number the labels of some columns, in an order that does not depend on that of the rows."""
    numbering = Numbering()
    codes = [numbering.codes(table.labels(role)) for role in roles]
    uses = np.bincount(np.concatenate(codes) + 1, minlength=len(numbering) + 1)[1:]
    labels, position = united_and_sorted(numbering.labels, uses)
    return labels, [np.append(position, BLANK).astype(np.int32)[each] for each in codes]
