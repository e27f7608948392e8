"""Paying outcomes the rewards that are kept apart from them: by state, by pair or by outcome."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError, listing, suggestion
from bellmap._util.spelling import in_prose, printed
from bellmap.model.builder import END_ACTION
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Payments, Transitions, concatenated
from bellmap.parsing.columns import Column
from bellmap.sources.table.header import LABEL_ROLES


@dataclass(frozen=True, eq=False)
class RewardList:
    """The entries of one named reward."""

    name: str
    keys: Mapping[str, Column]
    """The state, action or next state of each entry: whichever the table gives."""
    amounts: Floats
    place: Callable[[int], str]
    has_brackets: bool = False
    """Whether some amount stands in accounting brackets."""


def apply_reward_lists(
    rows: Transitions, listed: Sequence[RewardList], terminal: Flags, default: float | None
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


def _pay(paid: Floats, listed: RewardList, rows: Transitions, ending: Flags) -> None:
    """Fill in the outcomes that `listed` has an entry for."""
    roles = [role for role in LABEL_ROLES if role in listed.keys]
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


def _refuse_unknown(listed: RewardList, role: str, labels: Labels, unknown: Flags) -> None:
    def cause(entry: int) -> str:
        if (label := listed.keys[role].cell(entry)) is None:
            return f"the {role} cell is empty"
        hint = suggestion(printed(label), map(printed, labels))
        return f"the transitions have no {role.removeprefix('next_')} {in_prose(label)}{hint}"

    if len(entries := np.flatnonzero(unknown)):
        messages = (f"{listed.place(entry)}: {cause(entry)}" for entry in map(int, entries))
        raise ModelError(listing(messages, len(entries)))


def _refuse_entries(listed: RewardList, flags: Flags, cause: str) -> None:
    def named(entry: int) -> str:
        keys = ((role, listed.keys[role]) for role in LABEL_ROLES if role in listed.keys)
        return " ".join(f"{role} {in_prose(column.cell(entry))}" for role, column in keys)

    if len(entries := np.flatnonzero(flags)):
        messages = (f"{listed.place(entry)}: {named(entry)} {cause}" for entry in map(int, entries))
        raise ModelError(listing(messages, len(entries)))


def _refuse_missing(rows: Transitions, name: str, roles: Sequence[str], outcomes: Ints) -> None:
    def named(at: int) -> str:
        labels = {"state": rows.states, "action": rows.actions, "next_state": rows.states}
        return " ".join(
            f"{role} {in_prose(labels[role][getattr(rows, role)[at]])}"
            for role in LABEL_ROLES
            if role in roles
        )

    keys = np.stack([getattr(rows, role)[outcomes] for role in roles], axis=1)
    firsts = outcomes[np.sort(np.unique(keys, axis=0, return_index=True)[1])]
    problems = listing((f"no {name} is listed for {named(at)}" for at in firsts), len(firsts))
    raise ModelError(
        f"{problems}\nIf what is not listed pays nothing, say so with --default-reward 0 "
        "(in Python, default_reward=0)"
    )
