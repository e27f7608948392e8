"""A user's policy or Q-table, in whatever form, as probabilities over a model's pairs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap.core.arrays import Floats, Ints
from bellmap.core.errors import BellmapError, listing, require_number
from bellmap.core.labels import Label, in_prose, printed
from bellmap.core.model import MDP
from bellmap.core.policies.drawn import drawn_policy
from bellmap.core.policies.listing import stages_in
from bellmap.core.reading.cell_grid import CellGrid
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
        return (
            self.weights if self.stages is None else _one_hot(self.stages[stage], len(self.weights))
        )


def policy_of(mdp: MDP, given: PolicyLike) -> Policy:
    """Read a policy in any of the forms that `evaluate` lists."""
    if isinstance(given, Policy):
        return given
    if isinstance(given, Agent):
        given = given.to_table(mdp)
    if isinstance(given, Result | ValueTable):
        return _from_table(mdp, given.table if isinstance(given, Result) else given)
    if isinstance(given, str):
        if given in ("uniform", "random"):
            return Policy(1 / np.diff(mdp.space.pair_offsets)[mdp.space.pair_state])
        given = drawn_policy(mdp.space, given)
    if hasattr(given, "to_frame") and hasattr(given, "index"):
        given = given.to_frame("action")
    if hasattr(given, "itertuples"):
        given = CellGrid.of_frame(given)
    if isinstance(given, CellGrid):
        return _from_stages(mdp, [policy_of(mdp, each) for each in stages_in(mdp, given)])
    if isinstance(given, Mapping):
        return _from_mapping(mdp, given)
    if callable(given):
        return _from_choices(mdp, lambda state: given(mdp.space.observed_as.get(state, state)))
    return _from_listed(mdp, given)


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
        return _from_choices(
            mdp, lambda state: table.action(ours.observed_as.get(state, state)), table
        )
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


def _from_stages(mdp: MDP, policies: list[Policy]) -> Policy:
    if len(policies) == 1:
        return policies[0]
    if len(policies) != mdp.horizon:
        raise BellmapError(f"the policy has {len(policies):,} stages, so it needs that horizon")
    chosen = np.full((len(policies), mdp.n_states), -1)
    for stage, policy in enumerate(policies):
        pairs = np.flatnonzero(policy.weights)
        if (policy.weights[pairs] < 1).any():
            raise BellmapError("a policy with stages must play one action in each state")
        chosen[stage, mdp.space.pair_state[pairs]] = pairs
    return Policy(policies[0].weights, stages=chosen)


def _from_mapping(mdp: MDP, given: Mapping[Label, Label]) -> Policy:
    # Blackjack tables often hold hands that are bust, which are no states.
    known = {state: at for state in given if (at := mdp.states.match(state)) is not None}
    if not mdp.space.observed_as:
        for state in given.keys() - known.keys():
            mdp.states.locate(state, "state")
    choices = {mdp.states[position]: given[state] for state, position in known.items()}
    aliases = mdp.space.observed_as
    return _from_choices(mdp, lambda state: choices.get(state, choices.get(aliases.get(state))))


def _from_listed(mdp: MDP, given: object) -> Policy:
    if not isinstance(given, Iterable):
        raise BellmapError(f"a {type(given).__name__} is not a policy; for a file, use read_policy")
    listed = np.asarray(given).tolist() if hasattr(given, "shape") else list(given)
    is_rows = mdp.layout and len(listed) == mdp.layout.shape[0] != mdp.n_states
    if is_rows and all(isinstance(row, str) for row in listed):
        return policy_of(mdp, "\n".join(listed))
    if mdp.layout and np.asarray(listed, object).shape == mdp.layout.shape:
        listed = [listed[row][col] for row, col in mdp.layout.cell_of]
    if len(listed) != mdp.n_states:
        raise BellmapError(
            f"the policy has {len(listed):,} entries, but {mdp.name} has {mdp.n_states:,} states"
        )

    # Numbers are positions among the actions, unless actions are themselves numbers.
    by_position = not any(printed(action).lstrip("-").isdigit() for action in mdp.actions)

    def choice(state: Label) -> Label:
        entry = listed[mdp.states.index(state)]
        if not isinstance(entry, list | np.ndarray):
            return (
                mdp.actions[int(entry)] if by_position and entry in range(mdp.n_actions) else entry
            )
        if len(entry) != mdp.n_actions:
            raise BellmapError(f"a row of probabilities must have {mdp.n_actions} entries")
        return {action: chance for action, chance in zip(mdp.actions, entry, strict=True) if chance}

    return _from_choices(mdp, choice)


def _from_choices(
    mdp: MDP, choose: Callable[[Label], Label], believed: ValueTable | None = None
) -> Policy:
    space = mdp.space
    weights = np.zeros(space.n_pairs)
    problems = []
    acting = np.flatnonzero(~space.terminal)
    for position, state in zip(acting.tolist(), mdp.states.at(acting), strict=True):
        try:
            choice = choose(state)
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
    return Policy(weights, believed if believed and believed.space.states == mdp.states else None)


def _plain(action: Label) -> Label:
    action = action.tolist() if hasattr(action, "tolist") else action
    return tuple(action) if isinstance(action, list) else action
