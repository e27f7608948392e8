"""A user's policy or Q-table, in whatever form, as probabilities over a model's pairs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap.core.arrays import Floats, Ints, as_floats
from bellmap.core.errors import BellmapError, listing, require_number
from bellmap.core.labels import Label, in_prose, printed
from bellmap.core.model import MDP
from bellmap.core.results import Result
from bellmap.core.start import SUM_TOLERANCE
from bellmap.core.table import Agent, ValueTable

PolicyLike = Any


@dataclass(frozen=True, eq=False)
class Policy:
    weights: Floats
    """Per pair: the probability of playing it in its state."""
    believed: ValueTable | None = None
    """The table that the policy came from, if any."""
    stages: Ints | None = None
    """Stages x states: the pairs to play, if they change over time."""

    def at(self, stage: int) -> Floats:
        """Return the weights at a stage of a finite horizon."""
        return self.weights if self.stages is None else _one_hot(self.stages[stage], len(self.weights))


def policy_of(mdp: MDP, given: PolicyLike) -> Policy:
    """Read a policy in any of the forms that `evaluate` lists."""
    if isinstance(given, Policy):
        return given
    if isinstance(given, Agent):
        given = given.to_table(mdp)
    if isinstance(given, Result | ValueTable):
        return _from_table(mdp, given.table if isinstance(given, Result) else given)
    if isinstance(given, str):
        if given not in ("uniform", "random"):
            raise BellmapError(f'the only policy with a name is "uniform", not {given!r}')
        return Policy(1 / np.diff(mdp.space.pair_offsets)[mdp.space.pair_state])
    if hasattr(given, "to_dict") and getattr(given, "ndim", 0) == 1:
        given = given.to_dict()
    if isinstance(given, Mapping):
        for state in given:
            mdp.states.locate(state, "state")
        return _from_choices(mdp, given.get)
    return _from_choices(mdp, given) if callable(given) else _from_listed(mdp, given)


def table_of_q(mdp: MDP, q: object) -> ValueTable:
    """Read a states x actions array, or a mapping from states to its rows; play the first best."""
    shape = mdp.n_states, mdp.n_actions
    visited = None
    if isinstance(q, Mapping):
        rows, q = q, np.zeros(shape)
        visited = mdp.space.terminal.copy()
        for state, row in rows.items():
            position = mdp.states.locate(state, "state")
            numbers = as_floats("a row of q", row)
            if numbers.shape != shape[1:]:
                raise BellmapError(f"q[{state!r}] must hold {shape[1]} numbers, one for each action")
            q[position], visited[position] = numbers, True
    dense = as_floats("q", q)
    if mdp.layout and dense.shape == (*mdp.layout.shape, shape[1]):
        dense = dense[tuple(mdp.layout.cell_of.T)]
    if dense.shape != shape:
        hint = "; is it transposed?" if dense.shape[::-1] == shape else ""
        raise BellmapError(
            f"the Q-table has shape {dense.shape}, but {mdp.name} has {shape[0]:,} states x "
            f"{shape[1]:,} actions, so it must be {shape}{hint}"
        )
    space = mdp.space
    pair_values = dense[space.pair_state, space.pair_action]
    if len(missing := np.flatnonzero(np.isnan(pair_values))):
        state, action = space.pair_state[missing[0]], space.pair_action[missing[0]]
        raise BellmapError(
            f"the Q-table has NaN for state {in_prose(space.states[state])}, "
            f"action {space.action_name(action)}"
        )
    return ValueTable.greedy(mdp, pair_values, visited)


def _one_hot(chosen: Ints, n_pairs: int) -> Floats:
    weights = np.zeros(n_pairs)
    weights[chosen[chosen >= 0]] = 1
    return weights


def _from_table(mdp: MDP, table: ValueTable) -> Policy:
    ours, theirs = mdp.space, table.space
    same = ours is theirs or (
        np.array_equal(ours.pair_offsets, theirs.pair_offsets)
        and np.array_equal(ours.pair_action, theirs.pair_action)
        and list(map(printed, ours.states)) == list(map(printed, theirs.states))
        and list(map(printed, ours.actions)) == list(map(printed, theirs.actions))
    )
    if not same:
        return _from_choices(mdp, table.policy.get)
    stages = None
    if table.stages is not None and mdp.horizon is not None:
        if len(table.stages.chosen) != mdp.horizon:
            raise BellmapError(
                f"the plan has {len(table.stages.chosen):,} stages, "
                f"but the model's horizon is {mdp.horizon:,}"
            )
        stages = table.stages.chosen
    weights = _one_hot(table.chosen, ours.n_pairs) if table.weights is None else table.weights
    return Policy(weights, table, stages)


def _from_listed(mdp: MDP, given: object) -> Policy:
    if not isinstance(given, Iterable):
        raise BellmapError(f"a {type(given).__name__} is not a policy")
    listed = given if isinstance(given, list | tuple) else np.asarray(given).tolist()
    if mdp.layout and np.asarray(listed, object).shape == mdp.layout.shape:
        listed = [listed[row][col] for row, col in mdp.layout.cell_of]
    if len(listed) != mdp.n_states:
        raise BellmapError(
            f"the policy has {len(listed):,} entries, but {mdp.name} has {mdp.n_states:,} states"
        )

    def choice(state: Label) -> Label:
        entry = listed[mdp.states.index(state)]
        if not isinstance(entry, list | np.ndarray):
            return entry
        if len(entry) != mdp.n_actions:
            raise BellmapError(f"a row of probabilities must have {mdp.n_actions} entries")
        return {action: chance for action, chance in zip(mdp.actions, entry, strict=True) if chance}

    return _from_choices(mdp, choice)


def _from_choices(mdp: MDP, choose: Callable[[Label], Label]) -> Policy:
    space = mdp.space
    weights = np.zeros(space.n_pairs)
    problems = []
    acting = np.flatnonzero(~space.terminal)
    for position, state in zip(acting.tolist(), mdp.states.at(acting), strict=True):
        choice = choose(state)
        try:
            if choice is None and None not in mdp.actions:
                raise BellmapError(f"the policy has no action for state {in_prose(state)}")
            chances = choice if isinstance(choice, Mapping) else {_plain(choice): 1}
            what = f"a probability in state {in_prose(state)}"
            total = sum(require_number(what, chance, 0, 1) for chance in chances.values())
            if abs(total - 1) > SUM_TOLERANCE:
                raise BellmapError(
                    f"the policy's probabilities in state {in_prose(state)} sum to {total:.8g}"
                )
            for action, chance in chances.items():
                if chance:
                    weights[space.locate_pair(position, action)] += chance / total
        except BellmapError as problem:
            problems.append(str(problem))
    if problems:
        raise BellmapError(listing(problems))
    return Policy(weights)


def _plain(action: Label) -> Label:
    action = action.tolist() if hasattr(action, "tolist") else action
    return tuple(action) if isinstance(action, list) else action
