"""The one place where outcomes are validated and packed into a model."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen, offsets_of
from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError, listing, suggestion
from bellmap._util.files import PathLike, expanded
from bellmap._util.spelling import in_prose
from bellmap.model.dynamics import Dynamics
from bellmap.model.labels import Labels
from bellmap.model.layout import Layout
from bellmap.model.limits import MAX_REWARD, check_size
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.space import Space
from bellmap.model.start import SUM_TOLERANCE, Start, start_distribution


@dataclass(frozen=True)
class Transitions:
    """Outcomes in any order, as equally long arrays. The builder keeps them: pass copies."""

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    terminated: Flags
    line: Ints | None = None
    """Where each outcome stands in the user's file, for messages."""
    line_noun: str = "line"

    def select(self, which: Ints | Flags) -> "Transitions":
        """Return the outcomes that `which` picks."""
        columns: dict[str, Any] = {
            name: data[which] for name, data in vars(self).items() if isinstance(data, np.ndarray)
        }
        return dataclasses.replace(self, **columns)


TerminalRewards = Literal["once", "drop"] | None


def build(
    transitions: Transitions,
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
    check_size(states=n_states, outcomes=len(transitions.state))
    terminal = np.zeros(n_states, bool) if terminal is None else terminal
    transitions, paying = _ending_at(terminal, transitions, terminal_rewards)
    if len(transitions.state) == 0:
        raise ModelError("the model has no transitions from a state that is not terminal")

    transitions, first = _grouped_by_pair(transitions)
    pair_offsets = offsets_of(np.bincount(transitions.state[first], minlength=n_states))
    space = Space(
        transitions.states,
        transitions.actions,
        frozen(pair_offsets),
        frozen(transitions.action[first].astype(np.int32)),
        layout,
    )
    check_distinct(space.states, "states")
    check_distinct(space.actions, "actions")
    if (chance := transitions.probability).min() < 0:
        chance[(chance < 0) & (chance >= -PROBABILITY_ROUNDING)] = 0
    with np.errstate(invalid="ignore", over="ignore"):
        sums = np.add.reduceat(transitions.probability, first)
    _validate(transitions, first, sums, space.terminal & ~terminal)
    dynamics = _pack(transitions, first, sums, space.terminal)
    if start is None and (ordinary := ~space.terminal & ~paying).any():
        start = ordinary / ordinary.sum()
    mdp = MDP(space, dynamics, start_distribution(space, start), objective, name=name)
    if path is None:
        return mdp
    return dataclasses.replace(mdp, name=Path(path).name, path=expanded(path).resolve())


def _ending_at(
    terminal: Flags, rows: Transitions, terminal_rewards: TerminalRewards
) -> tuple[Transitions, Flags]:
    """Drop the outcomes of terminal states, but for those that pay once, which are flagged."""
    if terminal_rewards not in (None, "once", "drop"):
        raise ModelError(f'terminal_rewards must be "once" or "drop", not {terminal_rewards!r}')
    paying = np.zeros(len(terminal), bool)
    if not terminal.any() or not (own := terminal[rows.state]).any():
        return rows, paying
    if terminal_rewards != "drop":
        paying[rows.state[own & (rows.reward != 0)]] = True
    if not paying.any():
        return rows.select(~own), paying
    if terminal_rewards is None:
        names = [in_prose(state) for state in rows.states.at(np.flatnonzero(paying)[:10])]
        raise ModelError(
            f"terminal states have rewards of their own: {', '.join(names)}. Choose "
            "--terminal-rewards once to pay them as the last step, or --terminal-rewards drop "
            'if arriving has paid already (in Python, terminal_rewards="once" or "drop")'
        )
    terminated = own | (rows.terminated & ~paying[rows.next_state])
    rows = dataclasses.replace(rows, terminated=terminated)
    return rows.select(~own | paying[rows.state]), paying


def _grouped_by_pair(transitions: Transitions) -> tuple[Transitions, Ints]:
    """Sort by state and action; also return the first outcome of each pair."""
    pair = transitions.state.astype(np.int64)
    pair *= len(transitions.actions)
    pair += transitions.action
    if (pair[1:] < pair[:-1]).any():
        order = np.argsort(pair, kind="stable")
        transitions, pair = transitions.select(order), pair[order]
    return transitions, np.flatnonzero(np.concatenate(([True], pair[1:] != pair[:-1])))


def _validate(rows: Transitions, first: Ints, sums: Floats, without_actions: Flags) -> None:
    def pair(outcome: int) -> str:
        state, action = rows.states[rows.state[outcome]], rows.actions[rows.action[outcome]]
        return f"state {in_prose(state)} action {in_prose(action)}"

    def bad_probability(outcome: int) -> str:
        if rows.probability[outcome] < 0:
            return f"negative probability at {pair(outcome)}: {rows.probability[outcome]:g}"
        return f"a probability of {pair(outcome)} is NaN"

    def bad_sum(outcome: int) -> str:
        total = sums[np.searchsorted(first, outcome)]
        return f"probabilities of {pair(outcome)} sum to {total:.8g}, not 1"

    def bad_reward(outcome: int) -> str:
        reward = rows.reward[outcome]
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
        (first[np.abs(sums - 1) > SUM_TOLERANCE * (1 + 1e-9)], bad_sum),
        (np.flatnonzero(~(np.abs(rows.reward) <= MAX_REWARD)), bad_reward),
        (entering[np.unique(rows.next_state[entering], return_index=True)[1]], dead_end),
    ]

    def messages() -> Iterator[str]:
        for outcomes, describe in faults:
            for outcome in outcomes:
                place = "" if rows.line is None else f"{rows.line_noun} {rows.line[outcome]}: "
                yield place + describe(outcome)

    if total := sum(len(outcomes) for outcomes, _ in faults):
        raise ModelError(listing(messages(), total))


def _pack(rows: Transitions, first: Ints, sums: Floats, terminal: Flags) -> Dynamics:
    sizes = np.diff(first, append=len(rows.state))
    if not (possible := rows.probability > 0).all():
        sizes = np.add.reduceat(possible, first, dtype=np.int64)
        rows = rows.select(possible)
    offsets = offsets_of(sizes)
    probability = rows.probability
    if (sums != 1).any():
        probability = probability / np.repeat(sums, sizes)
    terminated = rows.terminated | terminal[rows.next_state]
    continuing, ending = probability, np.zeros(len(first))
    if terminated.any():
        continuing = probability * ~terminated
        ending = np.add.reduceat(probability - continuing, offsets[:-1])
    paid = probability * rows.reward
    return Dynamics(
        offsets=frozen(offsets),
        probability=frozen(probability),
        next_state=frozen(rows.next_state.astype(np.int32, copy=False)),
        reward=frozen(rows.reward),
        terminated=frozen(terminated),
        continuing=frozen(continuing),
        ending=frozen(ending),
        expected_reward=frozen(np.add.reduceat(paid, offsets[:-1])),
        reward_size=frozen(np.add.reduceat(np.abs(paid, out=paid), offsets[:-1])),
        largest_reward=float(max(rows.reward.max(), -rows.reward.min())),
    )
