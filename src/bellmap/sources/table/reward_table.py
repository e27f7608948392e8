"""Rewards that are kept apart from the transitions: by state, by pair or by outcome."""

import dataclasses
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError, listing, suggestion
from bellmap._util.spelling import in_prose, printed
from bellmap.model.builder import END_ACTION
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Payments, Transitions, concatenated
from bellmap.model.weights import is_cost
from bellmap.parsing.columns import Column
from bellmap.parsing.headers import recognised
from bellmap.parsing.numbers import Form, read_number
from bellmap.parsing.sheets import Sheet, as_typed
from bellmap.sources.table.cells import Table
from bellmap.sources.table.finding import Found, found_in
from bellmap.sources.table.header import AMOUNTS, KEYS, Header, Naming
from bellmap.sources.table.layouts import matrix_header, matrix_in, reward_in_title, without_sums
from bellmap.sources.table.outcomes import heading_label
from bellmap.sources.table.unused import amount_columns, refuse_unused

_NO_ENTRY = "-", "--", "\N{EN DASH}", "\N{EM DASH}", "n/a", "na", "nan", "x"


@dataclass(frozen=True, eq=False)
class Listed:
    """The entries of one named reward."""

    name: str
    keys: Mapping[str, Column]
    """The state, action or next state of each entry: whichever the table gives."""
    amounts: Floats
    place: Callable[[int], str]


def listed_in(
    found: Found, naming: Naming, rows: Transitions, title: str
) -> Iterator[Listed] | None:
    """Read a table of rewards, if its headings show it to be one."""
    name, rest = reward_in_title(title)
    action = rows.actions.match(rest) if name and rest else None
    fixed = {} if action is None else {"action": rows.actions[action]}
    words = [as_typed(each) for each in found.headings]
    # A lone A, C or R among the headings may be a state or an action.
    labelled = [at for at, word in enumerate(words) if word in rows.states or word in rows.actions]
    others = [word for at, word in enumerate(words) if at not in labelled]
    is_list = recognised(words, AMOUNTS) or any(map(naming.mentions, words)) or naming.order
    if is_list and found.score >= 2 and not labelled:
        return _from_list(found, naming, fixed)
    if len(recognised(others, KEYS[:2])) == 2 and labelled:
        table = found.read(Header.of(found.headings, naming, KEYS[:2], labelled))
        return _from_matrix(
            table, naming, _name_of(found, 0, title, naming), "next_state", rows.states
        )
    for role, labels in [("action", rows.actions), ("next_state", rows.states)][bool(fixed) :]:
        in_python = (found, 0) if labelled else None
        if (
            matrix := matrix_in(found.sheet, labels)
            if found.sheet.title or found.sheet.text
            else in_python
        ):
            header, side = matrix_header(*matrix, naming), matrix[1]
            down = [as_typed(cells[side]) for cells in matrix[0].rows if len(cells) > side]
            if role == "next_state" and all(rows.states.match(each) is None for each in down):
                header, role = dataclasses.replace(header, places={"action": (side,)}), "state"
            table = without_sums(matrix[0].read(header))
            return _from_matrix(
                table, naming, _name_of(*matrix, title, naming), role, labels, fixed
            )
    return None


def _name_of(found: Found, side: int, title: str, naming: Naming) -> str:
    """Tell from a matrix's corner, or else its titles, whether it holds rewards or costs."""
    above = (
        as_typed(cell) for _, cells in found.sheet.top[: max(found.skip - 1, 0)] for cell in cells
    )
    for texts in [as_typed(found.headings[side])], [title, *above]:
        words = re.findall("(?i)reward|payoff|profit|cost|expense|penalt|loss", " ".join(texts))
        kinds = {is_cost({word: 1}) for word in words}
        if (len(kinds) > 1 or None in kinds) and not naming.mentions(title):
            raise ModelError(
                f"is {title} rewards to maximise, or costs to minimise? "
                "Write reward or cost in its corner cell"
            )
        names = [name for text in texts if (name := reward_in_title(text)[0])]
        if names := [name for name in names if not kinds or is_cost({name: 1}) in kinds]:
            return names[0]
    return title if naming.mentions(title) else "reward"


def _from_list(found: Found, naming: Naming, fixed: Mapping[str, object]) -> Iterator[Listed]:
    table = found.read(Header.of(found.headings, naming, KEYS))
    amounts = amount_columns(table, naming)
    numbers = table.numbers(amounts, may_be_empty=dict.fromkeys(amounts, True))
    table.refuse_faults()
    refuse_unused(table, naming, amounts)
    keys = {role: table.labels(role) for role in KEYS if role in table.header.places}
    for place, name in amounts.items():
        rows = np.flatnonzero(~table.body.columns[place].blank)
        picked = {role: Column([label], 0 * rows) for role, label in fixed.items()}
        picked |= {role: column.take(rows) for role, column in keys.items()}
        yield Listed(name, picked, numbers[place][rows], _places(table, rows, 0 * rows + place))


def _from_matrix(
    table: Table,
    naming: Naming,
    name: str,
    role: str,
    labels: Labels,
    fixed: Mapping[str, object] | None = None,
) -> Iterator[Listed]:
    named = {at: heading_label(table.header.cells[at], labels) for at in table.header.spare}
    columns = {at: labels[label] for at, label in named.items() if label is not None}
    for at in (at for at in columns if not table.body.columns[at].is_numeric):
        own = table.body.columns[at]
        cells = [None if as_typed(cell).casefold() in _NO_ENTRY else cell for cell in own.cells]
        table.body.columns[at] = Column(cells, own.codes)
    empty = dict.fromkeys(columns, True)
    numbers = table.numbers(dict.fromkeys(columns, name), may_be_empty=empty)
    table.refuse_faults()
    refuse_unused(
        table, naming, columns, f"The model has no such {role.replace('_', ' ')}; mend the heading"
    )
    row, column = np.nonzero(~np.stack([table.body.columns[at].blank for at in columns], axis=1))
    keys = {each: table.labels(each).take(row) for each in KEYS if each in table.header.places}
    keys |= {each: Column([label], 0 * row) for each, label in (fixed or {}).items()}
    amounts = np.stack([numbers[at] for at in columns], axis=1)[row, column]
    place = _places(table, row, np.array(list(columns))[column])
    yield Listed(name, keys | {role: Column(list(columns.values()), column)}, amounts, place)


def _places(table: Table, rows: Ints, columns: Ints) -> Callable[[int], str]:
    return lambda entry: table.body.place(rows[entry], int(columns[entry]))


def listed_beside(sheets: Sequence[Sheet], naming: Naming, rows: Transitions) -> Iterator[Listed]:
    """Read the rewards in a workbook's other sheets, refusing numbers that would go unused."""
    for sheet in sheets:
        found, title = found_in(sheet, naming, KEYS), sheet.title or ""
        is_titled = reward_in_title(title)[0] or naming.mentions(title)
        is_heeded = is_titled or not rows.payments.parts
        # Beside a complete table, other sheets are its workings, unless they list rewards.
        has_state = recognised(found.headings, ["state"]) or "state" in naming.named
        if recognised(found.headings, ["probability"]) or not (is_heeded or has_state):
            continue
        listed = listed_in(found, naming, rows, title) if is_titled or found.score >= 2 else None
        if listed is not None:
            yield from listed
        elif is_heeded and any(
            _has_numbers_for(sheet, each) for each in (rows.states, rows.actions)
        ):
            raise ModelError(
                f"the sheet {title} has numbers for states or actions, but its headings do not say "
                "what they are. Head them reward or cost, give it a matrix with the states as "
                f"headings, or leave it out with --ignore {shlex.quote(title)}"
            )


def _has_numbers_for(sheet: Sheet, labels: Labels) -> bool:
    for _, cells in sheet.top:
        filled = [cell for cell in cells if as_typed(cell)]
        numbers = any(read_number(cell)[1] < Form.BLANK for cell in filled[1:])
        if numbers and labels.match(as_typed(filled[0])) is not None:
            return True
    return False


def with_listed(
    rows: Transitions, listed: Sequence[Listed], terminal: Flags, default: float | None
) -> tuple[Transitions, Flags]:
    """Pay each outcome what is listed for it. Also return the terminal states, as they are now.

    A state in which every episode ends gets a row if it has a reward, so that this is not lost.
    """
    acting = np.zeros(len(rows.states), bool)
    acting[rows.state[rows.action != rows.actions.find(END_ACTION)]] = True
    acting[rows.state[~terminal[rows.state]]] = True
    ending = ~acting & (
        terminal | ~np.isin(np.arange(len(acting)), rows.next_state[~rows.terminated])
    )
    rows = _with_last_steps(rows, np.setdiff1d(np.flatnonzero(ending), rows.state))
    terminal, parts = terminal | ending, dict(rows.payments.parts)
    for name in dict.fromkeys(each.name for each in listed):
        if name in parts:
            raise ModelError(
                f"the {name} is given twice, beside the transitions and in a table of its own; "
                "rename one and add them with --reward, or leave one out with --ignore"
            )
        parts[name] = paid = np.full(len(rows.state), np.nan)
        for each in (each for each in listed if each.name == name):
            _pay(paid, each, rows, ending)
        missing = np.isnan(paid) & ~terminal[rows.state] & (rows.probability != 0)
        if default is None and missing.any():
            keys = next(each.keys for each in listed if each.name == name)
            _refuse_missing(rows, name, list(keys), np.flatnonzero(missing))
        paid[np.isnan(paid)] = np.where(missing, default or 0, 0)[np.isnan(paid)]
    return dataclasses.replace(rows, payments=Payments(rows.probability, parts=parts)), terminal


def _with_last_steps(rows: Transitions, states: Ints) -> Transitions:
    if len(states) == 0:
        return rows
    actions = Labels(dict.fromkeys([*rows.actions, END_ACTION]))
    ones, zeros = np.ones(len(states)), np.zeros(len(states), np.int32)
    paid = Payments(ones, parts=dict.fromkeys(rows.payments.parts, 0 * ones))
    labels = states, zeros + actions.index(END_ACTION), states
    last = Transitions(rows.states, actions, *labels, ones, paid, ones > 0, zeros)
    return dataclasses.replace(concatenated([rows, last]), actions=actions)


def _pay(paid: Floats, listed: Listed, rows: Transitions, ending: Flags) -> None:
    """Fill in the outcomes that `listed` has an entry for."""
    roles = [role for role in KEYS if role in listed.keys]
    labels = {role: rows.actions if role == "action" else rows.states for role in roles}
    entries = {role: _positions(listed.keys[role], labels[role]) for role in roles}
    last = ending[entries["state"]] & (entries["state"] >= 0) if "state" in roles else False
    ours, theirs = np.zeros(len(paid), np.int64), np.zeros(len(listed.amounts), np.int64)
    for role in roles:
        # Whatever a terminal state's entry says of actions, it is about the one last step.
        is_about = np.asarray(role == "state") | ~np.asarray(last)
        _refuse_unknown(listed, role, labels[role], is_about & (entries[role] < 0))
        is_own = role == "state" or "state" not in roles or ~ending[rows.state]
        ours = ours * len(labels[role]) + getattr(rows, role) * is_own
        theirs = theirs * len(labels[role]) + entries[role] * is_about
        if role == "action" and "state" in roles:
            _refuse_entries(
                listed,
                ~np.isin(theirs, ours) & (listed.amounts != 0) & ~np.asarray(last),
                "has no transitions; add them, or leave the cell empty",
            )
    keys, first, same = np.unique(theirs, return_index=True, return_inverse=True)
    _refuse_entries(listed, np.isnan(listed.amounts), f"has a {listed.name} of NaN")
    differs = listed.amounts != listed.amounts[first][same]
    _refuse_entries(listed, differs, f"has another {listed.name} in an earlier cell")
    at = np.minimum(np.searchsorted(keys, ours), len(keys) - 1)
    if len(keys):
        is_met = (keys[at] == ours) & ("state" in roles or ~ending[rows.state])
        _refuse_entries(
            listed,
            np.isin(theirs, ours[is_met & ~np.isnan(paid) & ~ending[rows.state]]),
            f"has a {listed.name} in another table too",
        )
        paid[is_met] = listed.amounts[first][at[is_met]]


def _positions(column: Column, labels: Labels) -> Ints:
    found = [None if label is None else labels.match(label) for label in column.cells]
    return np.array([-1 if at is None else at for at in found], np.int64)[column.codes]


def _refuse_unknown(listed: Listed, role: str, labels: Labels, unknown: Flags) -> None:
    def cause(entry: int) -> str:
        if (label := listed.keys[role].cell(entry)) is None:
            return f"the {role} cell is empty"
        hint = suggestion(printed(label), map(printed, labels))
        return f"the transitions have no {role.removeprefix('next_')} {in_prose(label)}{hint}"

    if len(entries := np.flatnonzero(unknown)):
        messages = (f"{listed.place(entry)}: {cause(entry)}" for entry in map(int, entries))
        raise ModelError(listing(messages, len(entries)))


def _refuse_entries(listed: Listed, flags: Flags, cause: str) -> None:
    def named(entry: int) -> str:
        keys = ((role, listed.keys[role]) for role in KEYS if role in listed.keys)
        return " ".join(f"{role} {in_prose(column.cell(entry))}" for role, column in keys)

    if len(entries := np.flatnonzero(flags)):
        messages = (f"{listed.place(entry)}: {named(entry)} {cause}" for entry in map(int, entries))
        raise ModelError(listing(messages, len(entries)))


def _refuse_missing(rows: Transitions, name: str, roles: Sequence[str], outcomes: Ints) -> None:
    def named(at: int) -> str:
        labels = {"state": rows.states, "action": rows.actions, "next_state": rows.states}
        return " ".join(
            f"{role} {in_prose(labels[role][getattr(rows, role)[at]])}"
            for role in KEYS
            if role in roles
        )

    keys = np.stack([getattr(rows, role)[outcomes] for role in roles], axis=1)
    firsts = outcomes[np.sort(np.unique(keys, axis=0, return_index=True)[1])]
    problems = listing((f"no {name} is listed for {named(at)}" for at in firsts), len(firsts))
    raise ModelError(
        f"{problems}\nIf what is not listed pays nothing, say so with --default-reward 0 "
        "(in Python, default_reward=0)"
    )
