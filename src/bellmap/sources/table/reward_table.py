"""Paying outcomes the rewards that are kept apart from them: by state, by pair or by outcome.

This is a join. The labels that a list gives, such as a state and an action, are packed into one
integer key for each entry and for each outcome. An outcome gets the entry that has its key.

An *end state* is one in which no action is taken, since episodes end there. It may have a reward
too, which the builder asks about. It gets one outcome, its *last step*, to carry that reward.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError, list_problems, suggestion
from bellmap._util.spelling import in_prose, label_text
from bellmap.model.builder import END_ACTION
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Transitions, concatenate_transitions
from bellmap.model.payments import Payments
from bellmap.model.timing import Timing
from bellmap.parsing.columns import Column
from bellmap.sources.table.reward_axes import labels_for
from bellmap.sources.table.roles import LABEL_ROLES
from bellmap.sources.table.stages import EVERY_STAGE

# The position of a label that is empty, or that the transitions lack.
_UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class RewardList:
    """The entries of one named reward."""

    name: str
    keys: Mapping[str, Column]
    """By role, the state, action or next state of each entry: whichever the table gives."""
    amounts: Floats
    place: Callable[[int], str]
    """Says where an entry is in the user's file, for messages."""
    has_brackets: bool = False
    """Whether some amount stands in accounting brackets."""

    @property
    def roles(self) -> list[str]:
        """The roles of the keys, in the order state, action, next state."""
        return [role for role in LABEL_ROLES if role in self.keys]


def apply_reward_lists(
    transitions: Transitions,
    reward_lists: Sequence[RewardList],
    terminal: Flags,
    default: float | None,
) -> tuple[Transitions, Flags]:
    """Pay each outcome what is listed for it.

    Args:
        transitions: The outcomes.
        reward_lists: The entries. Several lists may share a name, such as one for each action.
        terminal: For each state, whether it is known to be terminal.
        default: What an outcome without an entry pays. If this is None, it is refused.

    Returns:
        The outcomes, followed by any new last steps, with a part of their payments for each name;
        and `terminal`, with the end states flagged too.
    """
    is_end_state = _end_states(transitions, terminal)
    transitions = _with_last_steps(transitions, is_end_state)
    terminal = terminal | is_end_state
    needs_entry = ~terminal[transitions.state]
    has_rates = transitions.timing is not None and transitions.timing.is_exponential
    # A reward rate is paid even while no event can happen.
    if not has_rates:
        needs_entry &= transitions.probability != 0

    lists_by_name: dict[str, list[RewardList]] = {}
    for reward_list in reward_lists:
        lists_by_name.setdefault(reward_list.name, []).append(reward_list)
    parts = dict(transitions.payments.parts)
    for name, lists in lists_by_name.items():
        if name in parts:
            raise ModelError(
                f"the {name} is given twice, beside the transitions and in a table of its own; "
                "rename one and add them with --reward, or leave one out with --ignore"
            )
        amounts = np.full(len(transitions.state), np.nan)
        for reward_list in lists:
            _fill_in(amounts, reward_list, transitions, is_end_state)
        is_unlisted = np.isnan(amounts)
        is_missing = is_unlisted & needs_entry
        if default is None and is_missing.any():
            raise _missing_entries_error(transitions, lists[0], np.flatnonzero(is_missing))
        amounts[is_unlisted] = 0
        if default:
            amounts[is_missing] = default
        parts[name] = amounts
    # The sum of the parts is settled later, so the probabilities only hold its place.
    payments = Payments(amounts=transitions.probability, parts=parts)
    return dataclasses.replace(transitions, payments=payments), terminal


def _end_states(transitions: Transitions, terminal: Flags) -> Flags:
    """Flag the states that take no action, and are terminal or entered only as episodes end."""
    state = transitions.state
    is_real_action = transitions.action != transitions.actions.find(END_ACTION)
    takes_action = np.zeros(len(transitions.states), bool)
    takes_action[state[is_real_action | ~terminal[state]]] = True
    all_states = np.arange(len(transitions.states))
    is_entered_mid_episode = np.isin(all_states, transitions.next_state[~transitions.terminated])
    return np.asarray(~takes_action & (terminal | ~is_entered_mid_episode))


def _with_last_steps(transitions: Transitions, is_end_state: Flags) -> Transitions:
    """Give each end state that has no outcome one that pays nothing and ends the episode."""
    states = np.setdiff1d(np.flatnonzero(is_end_state), transitions.state)
    count = len(states)
    if count == 0:
        return transitions
    actions = Labels(dict.fromkeys([*transitions.actions, END_ACTION]))
    parts = {name: np.zeros(count) for name in transitions.payments.parts}
    last_steps = Transitions(
        states=transitions.states,
        actions=actions,
        state=states,
        action=np.full(count, actions.index(END_ACTION), np.int32),
        next_state=states,
        probability=np.ones(count),
        payments=Payments(amounts=np.zeros(count), parts=parts),
        terminated=np.ones(count, bool),
        line=np.zeros(count, np.int32),
        stage=np.full(count, EVERY_STAGE, np.int32),
        timing=Timing(np.zeros(count)),
    )
    return dataclasses.replace(concatenate_transitions([transitions, last_steps]), actions=actions)


def _fill_in(
    amounts: Floats, reward_list: RewardList, transitions: Transitions, is_end_state: Flags
) -> None:
    """Write a list's entries into the outcomes' `amounts`, which are NaN where none is listed."""
    name = reward_list.name
    entry_key, outcome_key = _join_keys(reward_list, transitions, is_end_state)
    keys, first_entry, key_of_entry = np.unique(entry_key, return_index=True, return_inverse=True)
    amount_of_key = reward_list.amounts[first_entry]
    _refuse_entries(reward_list, np.isnan(reward_list.amounts), f"has a {name} of NaN")
    contradicts_earlier = reward_list.amounts != amount_of_key[key_of_entry]
    _refuse_entries(reward_list, contradicts_earlier, f"has another {name} in an earlier cell")
    if len(keys) == 0:
        return

    nearest_key = np.minimum(np.searchsorted(keys, outcome_key), len(keys) - 1)
    has_entry = keys[nearest_key] == outcome_key
    is_last_step = is_end_state[transitions.state]
    if "state" not in reward_list.keys:
        # A reward for an action or an arrival is not paid again for standing in an end state.
        has_entry &= ~is_last_step
    # Each action's list may repeat an end state's reward, but no other outcome may be paid twice.
    is_paid_twice = has_entry & ~np.isnan(amounts) & ~is_last_step
    is_repeat = np.isin(entry_key, outcome_key[is_paid_twice])
    _refuse_entries(reward_list, is_repeat, f"has a {name} in another table too")
    amounts[has_entry] = amount_of_key[nearest_key[has_entry]]


def _join_keys(
    reward_list: RewardList, transitions: Transitions, is_end_state: Flags
) -> tuple[Ints, Ints]:
    """Return the key of each entry and of each outcome, refusing unknown labels and pairs.

    Whatever an end state's entry says of actions and next states, it is about the one last step.
    So there, those labels count as 0 on both sides of the join.
    """
    roles = reward_list.roles
    positions = {
        role: _positions(reward_list.keys[role], labels_for(role, transitions)) for role in roles
    }
    entry_is_at_end = np.zeros(len(reward_list.amounts), bool)
    outcome_is_at_end = np.zeros(len(transitions.state), bool)
    entry_key = np.zeros(len(reward_list.amounts), np.int64)
    outcome_key = np.zeros(len(transitions.state), np.int64)
    for role in roles:
        labels = labels_for(role, transitions)
        entry_label = np.where(entry_is_at_end, 0, positions[role])
        outcome_label = np.where(outcome_is_at_end, 0, getattr(transitions, role))
        _refuse_unknown_labels(reward_list, role, labels, entry_label == _UNKNOWN)
        entry_key = entry_key * len(labels) + entry_label
        outcome_key = outcome_key * len(labels) + outcome_label

        if role == "state":
            entry_is_at_end = is_end_state[entry_label]
            outcome_is_at_end = is_end_state[outcome_label]
        elif role == "action" and "state" in roles:
            # At this point the keys are pairs. A matrix may well have 0 for a pair that is absent.
            is_absent_pair = ~np.isin(entry_key, outcome_key) & ~entry_is_at_end
            cause = "has no transitions; add them, or leave the cell empty"
            _refuse_entries(reward_list, is_absent_pair & (reward_list.amounts != 0), cause)
    return entry_key, outcome_key


def _positions(column: Column, labels: Labels) -> Ints:
    """Return the position among `labels` of each row's label, or _UNKNOWN."""
    matches = [None if label is None else labels.match(label) for label in column.cells]
    positions = [_UNKNOWN if match is None else match for match in matches]
    return np.array(positions, np.int64)[column.codes]


def _refuse_unknown_labels(
    reward_list: RewardList, role: str, labels: Labels, is_unknown: Flags
) -> None:
    """Refuse the flagged entries, whose label for `role` is empty or not among `labels`."""

    def describe(entry: int) -> str:
        label = reward_list.keys[role].cell(entry)
        if label is None:
            return f"the {role} cell is empty"
        hint = suggestion(label_text(label), map(label_text, labels))
        return f"the transitions have no {role.removeprefix('next_')} {in_prose(label)}{hint}"

    _refuse_flagged(reward_list, is_unknown, describe)


def _refuse_entries(reward_list: RewardList, is_faulty: Flags, cause: str) -> None:
    """Refuse the flagged entries, each with its labels and then the `cause`."""

    def describe(entry: int) -> str:
        keys = reward_list.keys
        labels = [f"{role} {in_prose(keys[role].cell(entry))}" for role in reward_list.roles]
        return f"{' '.join(labels)} {cause}"

    _refuse_flagged(reward_list, is_faulty, describe)


def _refuse_flagged(
    reward_list: RewardList, is_faulty: Flags, describe: Callable[[int], str]
) -> None:
    entries = np.flatnonzero(is_faulty)
    if len(entries):
        problems = (f"{reward_list.place(entry)}: {describe(entry)}" for entry in map(int, entries))
        raise ModelError(list_problems(problems, len(entries)))


def _missing_entries_error(
    transitions: Transitions, reward_list: RewardList, outcomes: Ints
) -> ModelError:
    """Return the refusal of `outcomes` that have no entry, which names each missing entry once."""

    def describe(outcome: int) -> str:
        labels = []
        for role in reward_list.roles:
            position = getattr(transitions, role)[outcome]
            labels.append(f"{role} {in_prose(labels_for(role, transitions)[position])}")
        return f"no {reward_list.name} is listed for {' '.join(labels)}"

    keys = np.stack([getattr(transitions, role)[outcomes] for role in reward_list.roles], axis=1)
    _, first_with_key = np.unique(keys, axis=0, return_index=True)
    examples = outcomes[np.sort(first_with_key)]
    problems = list_problems(map(describe, examples), len(examples))
    return ModelError(
        f"{problems}\nIf what is not listed pays nothing, say so with --default-reward 0 "
        "(in Python, default_reward=0)"
    )
