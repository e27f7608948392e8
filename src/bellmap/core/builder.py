"""The one place where outcomes are validated and packed into a model."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bellmap.core.arrays import Flags, Floats, Ints, frozen, offsets_of
from bellmap.core.dynamics import Dynamics
from bellmap.core.errors import ModelError, listing, suggestion
from bellmap.core.files import PathLike
from bellmap.core.labels import Label, Labels, in_prose, printed
from bellmap.core.layout import Layout
from bellmap.core.limits import MAX_REWARD, check_size
from bellmap.core.model import MDP
from bellmap.core.objective import Objective
from bellmap.core.space import Space
from bellmap.core.start import SUM_TOLERANCE, Start, start_distribution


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
        columns: dict[str, Any] = {
            name: data[which] for name, data in vars(self).items() if isinstance(data, np.ndarray)
        }
        return dataclasses.replace(self, **columns)


def build(
    transitions: Transitions,
    objective: Objective,
    *,
    start: Start = None,
    terminal: Flags | None = None,
    layout: Layout | None = None,
    name: str = "model",
    path: PathLike | None = None,
) -> MDP:
    """Validate `transitions` and pack them into a model.

    A state is terminal if `terminal` says so, in which case its outcomes are dropped, or if it
    has no actions and is entered only by terminated outcomes.
    """
    n_states = len(transitions.states)
    check_size(states=n_states, outcomes=len(transitions.state))
    if terminal is None:
        terminal = np.zeros(n_states, bool)
    elif (dropped := terminal[transitions.state]).any():
        transitions = transitions.select(~dropped)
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
    _check_distinct(space)
    with np.errstate(invalid="ignore", over="ignore"):
        sums = np.add.reduceat(transitions.probability, first)
    _validate(transitions, first, sums, space.terminal & ~terminal)
    dynamics = _pack(transitions, first, sums, space.terminal)
    mdp = MDP(space, dynamics, start_distribution(space, start), objective, name=name)
    if path is None:
        return mdp
    return dataclasses.replace(mdp, name=Path(path).name, path=Path(path).expanduser().resolve())


def _check_distinct(space: Space) -> None:
    """Refuse labels such as 1 and "1", which would be one key in JSON or in an exported table."""
    for noun, labels in ("states", space.states), ("actions", space.actions):
        if type(labels) is Labels and len({type(label) for label in labels}) > 1:
            seen: dict[str, Label] = {}
            for label in labels:
                if (other := seen.setdefault(printed(label), label)) != label:
                    raise ModelError(f"the {noun} {other!r} and {label!r} look alike; use one form")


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
