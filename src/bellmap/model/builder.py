"""The one place where outcomes are validated and packed into a model."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from bellmap._util.arrays import Flags, Ints, frozen, offsets_of, owners
from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError, listing, suggestion
from bellmap._util.files import PathLike, expanded
from bellmap._util.spelling import in_prose
from bellmap.model.dynamics import Dynamics, chunks, expectations
from bellmap.model.labels import Labels
from bellmap.model.layout import Layout
from bellmap.model.limits import MAX_REWARD, check_size
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.outcomes import Pairs, Transitions
from bellmap.model.space import Space
from bellmap.model.start import SUM_TOLERANCE, Start, start_distribution

TerminalRewards = Literal["once", "drop"] | None


class _Supplied(str):
    """A label that the user did not write."""


# The action of a table's row that only says that its state is terminal.
END_ACTION = _Supplied("end")
_SUM_LIMIT = SUM_TOLERANCE * (1 + 1e-9)


def build(
    transitions: Transitions | Pairs,
    objective: Objective,
    *,
    start: Start = None,
    terminal: Flags | None = None,
    terminal_rewards: TerminalRewards = None,
    layout: Layout | None = None,
    name: str = "model",
    path: PathLike | None = None,
) -> MDP:
    """Validate `transitions` and pack them into a model.

    A state is terminal if `terminal` says so, or if it has no actions and is entered only by
    terminated outcomes. If its own outcomes pay something, `terminal_rewards` must say whether
    that is paid "once", as the last step, or is to "drop" with them.
    """
    n_states = len(transitions.states)
    check_size(states=n_states, outcomes=len(transitions.next_state))
    terminal = np.zeros(n_states, bool) if terminal is None else terminal
    rows = transitions.grouped() if isinstance(transitions, Transitions) else _sorted(transitions)
    rows, paying = _ending_at(terminal, rows, terminal_rewards)
    if len(rows.state) == 0:
        raise ModelError("the model has no transitions from a state that is not terminal")

    rows = _without_idle_end(rows)
    pair_offsets = offsets_of(np.bincount(rows.state, minlength=n_states))
    space = Space(
        rows.states,
        rows.actions,
        frozen(pair_offsets),
        frozen(rows.action.astype(np.int32)),
        layout,
    )
    check_distinct(space.states, "states")
    check_distinct(space.actions, "actions")
    dynamics = _pack(_validated(rows, space.terminal & ~terminal), space.terminal)
    if start is None and (ordinary := ~space.terminal & ~paying).any():
        start = ordinary / ordinary.sum()
    mdp = MDP(space, dynamics, start_distribution(space, start), objective, name=name)
    if path is None:
        return mdp
    return dataclasses.replace(mdp, name=Path(path).name, path=expanded(path).resolve())


def _without_idle_end(rows: Pairs) -> Pairs:
    """Forget the action of rows that only said that their states are terminal."""
    end = rows.actions.find(END_ACTION)
    if end is None or rows.actions[end] is not END_ACTION or (rows.action == end).any():
        return rows
    actions = Labels(action for action in rows.actions if action != END_ACTION)
    return dataclasses.replace(rows, actions=actions, action=rows.action - (rows.action > end))


def _sorted(rows: Pairs) -> Pairs:
    """Put the pairs in order of state and action, refusing one that is given twice."""
    state, action = rows.state, rows.action
    if ((state[1:] > state[:-1]) | (state[1:] == state[:-1]) & (action[1:] > action[:-1])).all():
        return rows
    keys = state * np.int64(len(rows.actions)) + action
    order = np.argsort(keys, kind="stable")
    if len(twice := order[1:][np.diff(keys[order]) == 0]):
        raise ModelError(f"{_pair_name(rows, twice[0])} is given twice")
    return rows.select(order)


def _ending_at(
    terminal: Flags, rows: Pairs, terminal_rewards: TerminalRewards
) -> tuple[Pairs, Flags]:
    """Drop the outcomes of terminal states, but for those that pay once, which are flagged."""
    if terminal_rewards not in (None, "once", "drop"):
        raise ModelError(f'terminal_rewards must be "once" or "drop", not {terminal_rewards!r}')
    paying = np.zeros(len(terminal), bool)
    if not terminal.any() or not (own := terminal[rows.state]).any():
        return rows, paying
    if terminal_rewards != "drop":
        theirs = rows.select(np.flatnonzero(own))
        paid = theirs.payments.size().per_outcome(theirs.offsets, theirs.next_state)
        paying[theirs.state[owners(theirs.offsets)[paid != 0]]] = True
    if not paying.any():
        return rows.select(np.flatnonzero(~own)), paying
    if terminal_rewards is None:
        names = [in_prose(state) for state in rows.states.at(np.flatnonzero(paying)[:10])]
        raise ModelError(
            f"terminal states have rewards of their own: {', '.join(names)}. Choose "
            "--terminal-rewards once to pay them as the last step, or --terminal-rewards drop "
            'if arriving has paid already (in Python, terminal_rewards="once" or "drop")'
        )
    terminated = np.repeat(own, np.diff(rows.offsets)) | (
        rows.terminated & ~paying[rows.next_state]
    )
    rows = dataclasses.replace(rows, terminated=terminated)
    return rows.select(np.flatnonzero(~own | paying[rows.state])), paying


@np.errstate(invalid="ignore", over="ignore")
def _validated(rows: Pairs, without_actions: Flags) -> Pairs:
    """Refuse what is wrong, drop impossible outcomes, and make each pair's chances sum to 1."""
    chance, amounts = rows.probability, rows.payments.amounts
    if (least := chance.min()) < 0:
        chance[(chance < 0) & (chance >= -PROBABILITY_ROUNDING)] = 0
    if (
        not (least >= 0 and max(amounts.max(), -amounts.min()) <= MAX_REWARD)
        or without_actions.any()
    ):
        _refuse_faults(rows, without_actions)
    for pairs, outcomes, starts in chunks(rows.offsets):
        sums = np.add.reduceat(chance[outcomes], starts)
        if not (gap := np.abs(sums - 1).max()) <= _SUM_LIMIT:
            _refuse_faults(rows, without_actions)
        if gap:
            chance[outcomes] /= np.repeat(sums, np.diff(rows.offsets[pairs.start : pairs.stop + 1]))
    if least > 0:
        return rows
    kept = np.flatnonzero(possible := chance > 0)
    return rows.with_outcomes(
        kept, offsets_of(np.add.reduceat(possible, rows.offsets[:-1], dtype=np.int32))
    )


def _pair_name(rows: Pairs, pair: int) -> str:
    state, action = rows.states[rows.state[pair]], rows.actions[rows.action[pair]]
    return f"state {in_prose(state)} action {in_prose(action)}"


def _refuse_faults(rows: Pairs, without_actions: Flags) -> None:
    first, rewards = rows.offsets[:-1], rows.reward
    sums = np.add.reduceat(rows.probability, first)

    def pair(outcome: int) -> str:
        return _pair_name(rows, int(np.searchsorted(first, outcome, "right")) - 1)

    def bad_probability(outcome: int) -> str:
        if rows.probability[outcome] < 0:
            return f"negative probability at {pair(outcome)}: {rows.probability[outcome]:g}"
        return f"a probability of {pair(outcome)} is NaN"

    def bad_sum(outcome: int) -> str:
        total = sums[np.searchsorted(first, outcome)]
        hint = "; write percentages with %, in the cells or the heading" * bool(99 < total < 101)
        return f"probabilities of {pair(outcome)} sum to {total:.8g}, not 1{hint}"

    def bad_reward(outcome: int) -> str:
        reward = rewards[outcome]
        if np.isfinite(reward):
            return f"reward of {pair(outcome)} is {reward:g}; the limit is {MAX_REWARD:g}"
        return f"reward of {pair(outcome)} is {'NaN' if np.isnan(reward) else 'infinite'}"

    def dead_end(outcome: int) -> str:
        label = rows.states[rows.next_state[outcome]]
        others = (str(rows.states[int(state)]) for state in np.flatnonzero(~without_actions))
        hint = suggestion(label, others) if isinstance(label, str) else ""
        return (
            f"state {in_prose(label)} has no actions and is not terminal{hint}; "
            f"{pair(outcome)} leads to it"
        )

    entering = np.flatnonzero(without_actions[rows.next_state] & ~rows.terminated)
    entering = entering[rows.probability[entering] != 0]
    faults: list[tuple[Ints, Callable[[int], str]]] = [
        (np.flatnonzero(~(rows.probability >= 0)), bad_probability),
        (first[np.abs(sums - 1) > _SUM_LIMIT], bad_sum),
        (np.flatnonzero(~(np.abs(rewards) <= MAX_REWARD)), bad_reward),
        (entering[np.unique(rows.next_state[entering], return_index=True)[1]], dead_end),
    ]

    def messages() -> Iterator[str]:
        for outcomes, describe in faults:
            for outcome in outcomes:
                place = "" if rows.line is None else f"{rows.place(rows.line[outcome])}: "
                yield place + describe(outcome)

    if total := sum(len(outcomes) for outcomes, _ in faults):
        raise ModelError(listing(messages(), total))


def _pack(rows: Pairs, terminal: Flags) -> Dynamics:
    offsets, chance, payments = rows.offsets, rows.probability, rows.payments
    next_state, terminated = rows.next_state.astype(np.int32, copy=False), rows.terminated
    paid = expectations(payments, offsets, next_state, chance)
    if terminal.any():
        # Pages of zeros that are never written take no memory.
        given, terminated = terminated, np.zeros(len(terminated), bool)
        for _, outcomes, _ in chunks(offsets):
            terminated[outcomes][given[outcomes] | terminal.take(next_state[outcomes])] = True
    last, ending = np.flatnonzero(terminated).astype(np.int32), np.zeros(len(rows.state))
    np.add.at(ending, np.searchsorted(offsets, last, "right") - 1, last_chances := chance[last])
    chance[last] = 0
    arrays = map(frozen, (offsets, next_state, terminated, chance, last_chances))
    return Dynamics(*arrays, payments, frozen(ending), *paid)  # type: ignore[call-arg,arg-type]
