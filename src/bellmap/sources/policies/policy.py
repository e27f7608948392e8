"""A user's policy or Q-table, in whatever form, as probabilities over a model's pairs."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError, listing, require_probability
from bellmap._util.spelling import in_prose, printed
from bellmap.model.labels import Label, is_labelled
from bellmap.model.mdp import MDP
from bellmap.model.observed import ObservedLabels
from bellmap.model.space import Space
from bellmap.model.start import SUM_TOLERANCE
from bellmap.parsing.cell_grid import CellGrid
from bellmap.results.result import Result
from bellmap.results.value_table import Agent, Mixes, ValueTable, weights_at
from bellmap.sources.policies.drawn import drawn_policy
from bellmap.sources.policies.from_json import StagePolicies
from bellmap.sources.policies.in_bulk import array_weights, pairs_of_plain_choices
from bellmap.sources.policies.matrix import StateActionMatrix
from bellmap.sources.policies.misplaced import refuse_misplaced_policy, refuse_stray_keys
from bellmap.sources.policies.negated import table_of_agent
from bellmap.sources.policies.observed import find_state, in_state_order, observation_of
from bellmap.sources.policies.order import Actions, Order, order_of
from bellmap.sources.policies.policy_table import policies_by_stage
from bellmap.sources.policies.positions import as_observed, is_by_position, with_model_labels
from bellmap.sources.policies.predicting import predicted_choices
from bellmap.sources.policies.q_table import QTable
from bellmap.sources.policies.state_columns import grid_of_frame

PolicyLike = Any
# In a model that has this action, a policy plays it wherever it lists none.
UNLISTED = "(as today)"


@dataclass(frozen=True, eq=False)
class Policy:
    """A policy over one model's pairs, whatever form it came in."""

    weights: Floats
    """Per pair: the probability of playing it in its state."""
    believed: ValueTable | None = None
    """The table that the policy came from, if any."""
    stages: Ints | None = None
    """Stages x states: the pairs to play, if they change over time."""
    reread: "Callable[[Order], Policy] | None" = None
    """If actions were given by position and not by name: reads them in another order."""
    mixes: Mixes | None = None
    """Where `stages` holds only the likeliest of several pairs."""

    def at(self, stage: int) -> Floats:
        """Return the weights at a stage of a finite horizon."""
        if self.stages is None:
            return self.weights
        return weights_at(stage, self.stages[stage], self.mixes, len(self.weights))

    @classmethod
    def by_stage(cls, space: Space, weights: Callable[[int], Floats], horizon: int) -> "Policy":
        """Return the plan that has the given weights at each stage."""
        chosen = np.full((horizon, len(space.states)), -1, np.int32)

        def noting(stage: int) -> Floats:
            played = np.flatnonzero((found := weights(stage)) > 0)
            # Of the pairs of one state, the last to be written is the first of the likeliest.
            played = played[np.argsort(-found[played], kind="stable")[::-1]]
            chosen[stage, space.pair_state[played]] = played
            return found

        return cls(weights(0), stages=chosen, mixes=Mixes.of(map(noting, range(horizon))))


def is_uniform(given: PolicyLike) -> bool:
    """Whether `given` is a name of the policy that plays each of a state's actions alike."""
    return isinstance(given, str) and given in ("uniform", "random")


def policy_of(mdp: MDP, given: PolicyLike, actions: Actions = None) -> Policy:
    """Read a policy in any of the forms that `evaluate` lists.

    `actions` says what the numbers 0, 1, 2 ... or unnamed columns stand for.
    """
    policy = _read(mdp, given, order_of(mdp.space, actions))
    if actions is not None and policy.reread is None:
        raise BellmapError("the table already names its actions, so leave out their order")
    # Once the order is stated, it is no longer in doubt.
    return policy if actions is None else dataclasses.replace(policy, reread=None)


def _read(mdp: MDP, given: PolicyLike, order: Order) -> Policy:
    if isinstance(given, Policy):
        return given.reread(order) if given.reread and list(order) != sorted(order) else given
    if isinstance(given, QTable):
        policy = _from_table(mdp, given.greedy(order))
        return policy if given.order else _unnamed(policy, mdp, given)
    if isinstance(given, Agent | Result | ValueTable):
        return _from_result(mdp, given)
    if isinstance(given, StagePolicies):
        return _from_plan(mdp, given)
    if callable(getattr(given, "predict", None)):
        return _from_choices(mdp, predicted_choices(mdp, given))
    if is_uniform(given):
        counts = np.diff(mdp.space.pair_offsets)
        return Policy(np.repeat(1 / np.maximum(counts, 1), counts))
    if isinstance(given, str):
        given = drawn_policy(mdp.space, given)
    if is_labelled(given):
        given = grid_of_frame(mdp, given.to_frame("action") if given.ndim == 1 else given)
    if isinstance(given, CellGrid):
        return _from_stages(
            mdp, [_read(mdp, each, order) for each in policies_by_stage(mdp, given)]
        )
    if isinstance(given, Mapping):
        return _from_mapping(mdp, given)
    if callable(given):
        return _from_choices(mdp, lambda state: given(observation_of(mdp, state)))
    return _from_listed(mdp, given, order)


def _unnamed(policy: Policy, mdp: MDP, given: object) -> Policy:
    return dataclasses.replace(policy, reread=partial(_read, mdp, given))


def _one_hot(chosen: Ints, n_pairs: int) -> Floats:
    return weights_at(0, chosen, None, n_pairs)


def _from_result(mdp: MDP, result: Agent | Result | ValueTable) -> Policy:
    if isinstance(result, Agent):
        result = table_of_agent(result, mdp)
    table = result.table if isinstance(result, Result) else result
    if not is_by_position(table):
        return _from_table(mdp, table)
    policy = _from_table(as_observed(mdp, table), table)
    if policy.believed is None:
        return policy
    return dataclasses.replace(policy, believed=with_model_labels(mdp, table))


def _from_plan(mdp: MDP, plan: StagePolicies) -> Policy:
    if plan.horizon != mdp.horizon:
        raise BellmapError(
            f"the plan changes over {plan.horizon:,} stages, so it needs --horizon {plan.horizon}; "
            'to play its first stage throughout, delete "plan" from the file'
        )
    choices = dict(plan.first)
    policies = [_from_mapping(mdp, choices)]
    for stage in range(1, plan.horizon):
        if stage in plan.changes:
            choices.update(plan.changes[stage])
            policies.append(_from_mapping(mdp, choices))
        else:
            policies.append(policies[-1])
    return _from_stages(mdp, policies)


def _from_table(mdp: MDP, table: ValueTable) -> Policy:
    ours, theirs = mdp.space, table.space
    same = ours is theirs or (
        not isinstance(theirs.states, ObservedLabels)
        and np.array_equal(ours.pair_offsets, theirs.pair_offsets)
        and np.array_equal(ours.pair_action, theirs.pair_action)
        and list(map(printed, ours.states)) == list(map(printed, theirs.states))
        and list(map(printed, ours.actions)) == list(map(printed, theirs.actions))
    )
    stages = table.stages if table.weights is None else None
    if stages is not None and not stages.mixes and (stages.chosen == stages.chosen[0]).all():
        stages = stages if len(stages.chosen) == mdp.horizon else None
    if stages is not None and len(stages.chosen) != mdp.horizon:
        raise BellmapError(
            f"the plan changes over {len(stages.chosen):,} stages, so it needs that horizon; "
            "to play its first stage throughout, pass its .policy"
        )
    if same:
        if stages is None:
            return Policy(table.weights_at(0), table)
        return Policy(table.weights_at(0), table, stages.chosen, mixes=stages.mixes)

    # A model that was fitted through a state function already holds that function's values.
    is_reduced = isinstance(mdp.states, ObservedLabels) and bool(mdp.states.function)

    def at(stage: int) -> Policy:
        def choice(state: Label) -> Label:
            seen = observation_of(mdp, state)
            known = seen if is_reduced else theirs.states.state_of(seen)
            if isinstance(theirs.states, ObservedLabels) and known not in theirs.states:
                return mdp.actions_in(state)[0]
            is_unmet = is_by_position(table) and not table.visited[theirs.states.index(known)]
            if is_unmet and table.action(known) not in mdp.actions_in(state):
                # This is what `to_gymnasium` plays for an action that the state lacks.
                return mdp.actions_in(state)[0]
            if found := table.probabilities(known, stage):
                return found
            # A fitted model has no decision in a state that was never met.
            actions = mdp.actions_in(state) if table.objective.fitted else []
            return dict.fromkeys(actions, 1 / max(len(actions), 1)) or None

        return _from_choices(mdp, choice)

    policy = _from_stages(mdp, list(map(at, range(1 if stages is None else len(stages.chosen)))))
    alike = theirs.states == mdp.states and not isinstance(theirs.states, ObservedLabels)
    return dataclasses.replace(policy, believed=table if alike else None)


def _from_stages(mdp: MDP, policies: list[Policy]) -> Policy:
    if all(np.array_equal(each.weights, policies[0].weights) for each in policies[1:]):
        return policies[0]
    if len(policies) != mdp.horizon:
        raise BellmapError(f"the policy has {len(policies):,} stages, so it needs that horizon")
    return Policy.by_stage(mdp.space, lambda stage: policies[stage].weights, len(policies))


def _from_mapping(mdp: MDP, given: Mapping[Label, Label]) -> Policy:
    if list(given) == mdp.states.at(np.flatnonzero(~mdp.space.terminal)):
        return _from_choices(mdp, given.__getitem__)
    choices: dict[Label, Label] = {}
    stray_keys = []
    for label, choice in given.items():
        position = find_state(mdp, label)
        if position is None:
            stray_keys.append(label)
        elif mdp.states[position] in choices:
            raise BellmapError(f"the policy lists state {in_prose(mdp.states[position])} twice")
        else:
            choices[mdp.states[position]] = choice
    refuse_stray_keys(mdp, stray_keys, len(choices))
    return _from_choices(
        mdp, lambda state: choices.get(state, choices.get(observation_of(mdp, state)))
    )


def _from_listed(mdp: MDP, given: object, order: Order) -> Policy:
    named = None
    if isinstance(given, StateActionMatrix):
        named = given.order
        given = given.values
    if not isinstance(given, Iterable):
        raise BellmapError(f"a {type(given).__name__} is not a policy; for a file, use read_policy")
    # Numbers are positions among the actions, unless actions are other numbers.
    numbered = [printed(action) for action in mdp.actions if printed(action).lstrip("-").isdigit()]
    by_position = not numbered or numbered == list(map(str, range(mdp.n_actions)))
    if isinstance(given, list | tuple | np.ndarray) and by_position:
        refuse_misplaced_policy(mdp, given)
    if (weights := array_weights(mdp.space, given, list(named or order), by_position)) is not None:
        return Policy(weights) if named else _unnamed(Policy(weights), mdp, np.array(given))
    listed = np.asarray(given).tolist() if hasattr(given, "shape") else list(given)
    is_rows = mdp.layout and len(listed) == mdp.layout.shape[0] != mdp.n_states
    if is_rows and all(isinstance(row, str) for row in listed):
        return policy_of(mdp, "\n".join(listed))
    if len(listed) != mdp.n_states or mdp.layout:
        array = np.asarray(listed, object)
        listed = listed if (picked := in_state_order(mdp, array)) is array else picked.tolist()
    if len(listed) != mdp.n_states:
        raise BellmapError(
            f"the policy has {len(listed):,} entries, but {mdp.name} has {mdp.n_states:,} states"
        )
    actions = [mdp.actions[position] for position in named or order]

    def is_position(entry: object) -> bool:
        return by_position and isinstance(entry, Real) and entry in range(mdp.n_actions)

    def choice(state: Label) -> Label:
        entry = listed[mdp.states.index(state)]
        if not isinstance(entry, list | np.ndarray):
            return actions[int(entry)] if is_position(entry) else entry
        if len(entry) != mdp.n_actions:
            raise BellmapError(f"a row of probabilities must have {mdp.n_actions} entries")
        return {action: chance for action, chance in zip(actions, entry, strict=True) if chance}

    policy = _from_choices(mdp, choice)
    unnamed = any(isinstance(each, list | np.ndarray) or is_position(each) for each in listed)
    return _unnamed(policy, mdp, listed) if unnamed and not named else policy


def _from_choices(mdp: MDP, choose: Callable[[Label], Label]) -> Policy:
    space = mdp.space
    acting, problems = np.flatnonzero(~space.terminal), []
    picks = list(map(choose, mdp.states.at(acting)))
    pairs = pairs_of_plain_choices(space, acting, picks)
    weights = _one_hot(pairs, space.n_pairs)
    for at in np.flatnonzero(pairs < 0).tolist():
        state, choice = mdp.states[position := int(acting[at])], picks[at]
        try:
            choice = UNLISTED if choice is None and UNLISTED in mdp.actions else choice
            if choice is None and None not in mdp.actions:
                raise BellmapError(f"the policy has no action for state {in_prose(state)}")
            chances = choice if isinstance(choice, Mapping) else {_plain(choice): 1}
            what = f"a probability in state {in_prose(state)}"
            chances = {action: require_probability(what, each) for action, each in chances.items()}
            total = sum(chances.values())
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
