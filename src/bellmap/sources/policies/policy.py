"""A user's policy or Q-table, in whatever form, as probabilities over a model's pairs.

This module tells the forms apart, and hands each to its reader. The package's docstring lists them.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.model.factored import UnlistedSpace
from bellmap.model.labels import Label, is_labelled
from bellmap.model.mdp import MDP
from bellmap.model.observed import ObservedLabels
from bellmap.model.plain import model_at_stage
from bellmap.model.space import Space
from bellmap.parsing.cell_grid import CellGrid
from bellmap.results.result import Result
from bellmap.results.stages import Mixes, weights_at
from bellmap.results.value_table import Agent, ValueTable
from bellmap.sources.policies import unlisted
from bellmap.sources.policies.by_stage import (
    is_keyed_by_stage,
    over_all_pairs,
    split_by_stage,
    takes_stage,
    weights_within_stage,
)
from bellmap.sources.policies.choices import UNLISTED, weights_of_choices, weights_of_mapping
from bellmap.sources.policies.drawn import drawn_policy
from bellmap.sources.policies.entries import (
    EntryReader,
    are_drawn_rows,
    as_list,
    numbers_are_positions,
    one_entry_per_state,
)
from bellmap.sources.policies.from_json import StagePolicies
from bellmap.sources.policies.in_bulk import array_weights
from bellmap.sources.policies.matrix import StateActionMatrix
from bellmap.sources.policies.misplaced import refuse_misplaced_policy
from bellmap.sources.policies.negated import table_of_agent
from bellmap.sources.policies.observed import observation_of
from bellmap.sources.policies.order import Actions, Order, order_of
from bellmap.sources.policies.other_tables import (
    have_same_pairs,
    lacks_decisions,
    stages_to_play,
    table_choices,
)
from bellmap.sources.policies.policy_table import policies_by_stage
from bellmap.sources.policies.positions import is_by_position, numbered_as_table, with_model_labels
from bellmap.sources.policies.predicting import predicted_choices
from bellmap.sources.policies.q_table import QTable
from bellmap.sources.policies.state_columns import grid_of_frame

__all__ = ["UNLISTED", "Policy", "PolicyLike", "is_uniform", "policy_of"]

# A policy in any of the forms that `policy_of` reads.
PolicyLike = Any


@dataclass(frozen=True, eq=False)
class Policy:
    """A policy over one model's pairs, whatever form it came in.

    Attributes:
        weights: For each pair (s, a), the probability pi(a | s). If the policy changes over a
            horizon, these are the first stage's.
        believed: The values that the policy came with, if any, such as a Q-table's. They are what
            its author believes, and need not be the policy's true values.
        stages: If the policy changes over a horizon, an array of stages x states with the pair to
            play, or the likeliest one.
        reread: If the actions were given by position and not by name, a function that reads the
            policy again with the actions in another order.
        mixes: The probabilities in those stages and states in which the policy plays at random.
        space: If the model is too large to list, the pairs that the policy plays. The other fields
            are then over these.
    """

    weights: Floats
    believed: ValueTable | None = None
    stages: Ints | None = None
    reread: "Callable[[Order], Policy] | None" = None
    mixes: Mixes | None = None
    space: Space | None = None

    def at(self, stage: int) -> Floats:
        """Return the weights at a stage of a finite horizon."""
        if self.stages is None:
            return self.weights
        return weights_at(stage, self.stages[stage], self.mixes, len(self.weights))

    @classmethod
    def by_stage(cls, space: Space, weights: Callable[[int], Floats], horizon: int) -> "Policy":
        """Return the plan that has `weights(stage)` at each stage.

        The stages are taken one at a time, so that their weights need not all be in memory.
        """
        likeliest_pairs = np.full((horizon, len(space.states)), -1, np.int32)

        def record_stage(stage: int) -> Floats:
            stage_weights = weights(stage)
            pairs = np.flatnonzero(stage_weights > 0)
            # The last assignment to a state wins, so its first likeliest pair is put last.
            pairs = pairs[np.argsort(-stage_weights[pairs], kind="stable")[::-1]]
            likeliest_pairs[stage, space.pair_state[pairs]] = pairs
            return stage_weights

        first_stage_weights = weights(0)
        # This one pass over the stages also fills in `likeliest_pairs`.
        mixes = Mixes.of(map(record_stage, range(horizon)))
        return cls(first_stage_weights, stages=likeliest_pairs, mixes=mixes)


def is_uniform(source: PolicyLike) -> bool:
    """Whether `source` is a name of the policy that plays each of a state's actions alike."""
    return isinstance(source, str) and source in ("uniform", "random")


def policy_of(mdp: MDP, source: PolicyLike, actions: Actions = None) -> Policy:
    """Read a policy in any of the forms that `evaluate` lists.

    `actions` says what the numbers 0, 1, 2 ... or unnamed columns stand for.
    """
    if isinstance(mdp.space, UnlistedSpace):
        return _for_unlisted(mdp, source, actions)
    if isinstance(source, Policy) and source.space is not None:
        raise BellmapError("the policy was read for another model; read it again for this one")
    policy = _read(mdp, source, order_of(mdp.space, actions))
    if mdp.staging is not None:
        policy = _within_stages(mdp, policy)
    if actions is None:
        return policy
    if policy.reread is None:
        raise BellmapError("the table already names its actions, so leave out their order")
    # Once the order is stated, it is not in doubt.
    return dataclasses.replace(policy, reread=None)


def _for_unlisted(mdp: MDP, source: PolicyLike, actions: Actions) -> Policy:
    """Read a policy for a model that is too large to list."""
    if isinstance(source, Result):
        source = source.table
    if actions is None and isinstance(source, Policy) and _is_over_states_of(mdp, source.space):
        return source
    if actions is None and isinstance(source, ValueTable) and _is_own_table(mdp, source):
        stages = source.stages if source.weights is None else None
        if stages is None:
            return Policy(source.weights_at(0), space=source.space)
        return Policy(source.weights_at(0), None, stages.chosen, None, stages.mixes, source.space)

    plays = _unlisted_plays(mdp, source, actions)
    if all(plays[0].equals(other) for other in plays):
        plays = plays[:1]
    unlisted.check_allowed(mdp, plays)
    space, weights = unlisted.over_played_pairs(mdp, plays)
    if len(plays) == 1:
        return Policy(weights(0), space=space)
    return dataclasses.replace(Policy.by_stage(space, weights, len(plays)), space=space)


def _is_over_states_of(mdp: MDP, space: Space | None) -> bool:
    return space is not None and space.states is mdp.states


def _is_own_table(mdp: MDP, table: ValueTable) -> bool:
    """Whether a table was made for this unlisted model, or for it with other weights or gamma."""
    is_over_states = table.has_only_played_pairs and _is_over_states_of(mdp, table.space)
    return is_over_states and table.objective.horizon == mdp.horizon


def _unlisted_plays(mdp: MDP, source: PolicyLike, actions: Actions) -> list[unlisted.PlayedPairs]:
    """Return what a policy plays at each stage, or just one item if that holds throughout."""
    if actions is None:
        if is_uniform(source):
            return unlisted.uniform_plays(mdp)
        if isinstance(source, ValueTable):
            stages = stages_to_play(mdp, source)
            n_stages = 1 if stages is None else len(stages.chosen)
            return [unlisted.plays_of_table(mdp, source, stage) for stage in range(n_stages)]
        if callable(source) and not hasattr(source, "predict"):
            if not _takes_valid_stage(mdp, source):
                return [unlisted.plays_of_choices(mdp, source)]
            return [
                unlisted.plays_of_choices(mdp, partial(_call_at_stage, source, stage))
                for stage in range(mdp.horizon or 1)
            ]
    model = source.mdp if isinstance(source, QTable) else unlisted.stand_in(mdp)
    assert isinstance(model, MDP)
    policy = policy_of(model, source, actions)
    n_stages = 1 if policy.stages is None else len(policy.stages)
    return [unlisted.PlayedPairs.of(model.space, policy.at(stage)) for stage in range(n_stages)]


def _call_at_stage(function: Callable[..., Any], stage: int, state: Any) -> Any:
    return function(state, stage)


def _read(mdp: MDP, source: PolicyLike, order: Order) -> Policy:
    """Read a policy by its type. Any actions that it gives by position are in `order`."""
    if isinstance(source, Policy):
        return _in_order(source, order)
    if isinstance(source, QTable):
        return _from_q_table(mdp, source, order)
    if isinstance(source, Agent | Result | ValueTable):
        return _from_result(mdp, source)
    if isinstance(source, StagePolicies):
        return _from_plan(mdp, source)
    if callable(getattr(source, "predict", None)):
        return Policy(weights_of_choices(mdp, predicted_choices(mdp, source)))
    if isinstance(source, str):
        return _from_text(mdp, source)
    if is_labelled(source):
        frame = source.to_frame("action") if source.ndim == 1 else source
        return _from_grid(mdp, grid_of_frame(mdp, frame), order)
    if isinstance(source, CellGrid):
        return _from_grid(mdp, source, order)
    if isinstance(source, Mapping):
        return _from_mapping(mdp, source)
    if callable(source):
        return _from_function(mdp, source)
    if isinstance(source, StateActionMatrix):
        return _from_entries(mdp, source.values, source.order or order, bool(source.order))
    return _from_entries(mdp, source, order, names_actions=False)


def _within_stages(mdp: MDP, policy: Policy) -> Policy:
    """Fit a policy to a model that varies by stage, refusing an action that a stage lacks."""
    assert mdp.horizon is not None
    plan = Policy.by_stage(
        mdp.space, lambda stage: weights_within_stage(mdp, stage, policy.at(stage)), mdp.horizon
    )
    return dataclasses.replace(plan, believed=policy.believed, reread=policy.reread)


def _stage_by_stage(mdp: MDP, read: Callable[[MDP, int], Policy]) -> Policy:
    """Make a plan by reading a policy for the ordinary model of each stage."""
    assert mdp.horizon is not None

    def weights(stage: int) -> Floats:
        model = model_at_stage(mdp, stage)
        if model.space.n_pairs == 0:
            return np.zeros(mdp.space.n_pairs)
        try:
            return over_all_pairs(mdp, stage, read(model, stage).weights)
        except BellmapError as error:
            raise BellmapError(f"at stage {stage}, {error}") from None

    return Policy.by_stage(mdp.space, weights, mdp.horizon)


def _from_mapping(mdp: MDP, mapping: Mapping[Any, Any]) -> Policy:
    """Read choices by state, or by state and stage."""
    if not is_keyed_by_stage(mdp, mapping):
        return Policy(weights_of_mapping(mdp, mapping))
    assert mdp.horizon is not None
    choices = split_by_stage(mapping, mdp.horizon)
    return _stage_by_stage(
        mdp, lambda model, stage: Policy(weights_of_mapping(model, choices[stage]))
    )


def _takes_valid_stage(mdp: MDP, function: Callable[..., Any]) -> bool:
    """Whether a policy function takes the stage, which is refused without a horizon."""
    has_stage = takes_stage(function)
    if has_stage and mdp.horizon is None:
        raise BellmapError(
            "the policy function takes a second argument, but only a model with a horizon has "
            "a stage to give it"
        )
    return has_stage


def _from_function(mdp: MDP, function: Callable[..., Any]) -> Policy:
    """Read a function of the state, or of the state and the stage."""
    has_stage = _takes_valid_stage(mdp, function)

    def read(model: MDP, stage: int) -> Policy:
        more = (stage,) if has_stage else ()

        def choice_in(state: Label) -> Any:
            return function(mdp.space.with_field_names(observation_of(mdp, state)), *more)

        return Policy(weights_of_choices(model, choice_in))

    if has_stage or mdp.staging is not None:
        return _stage_by_stage(mdp, read)
    return read(mdp, 0)


def _in_order(policy: Policy, order: Order) -> Policy:
    """Read a policy again if it gave actions by position, and `order` is not the model's own."""
    is_model_order = list(order) == sorted(order)
    if policy.reread is None or is_model_order:
        return policy
    return policy.reread(order)


def _with_reread(policy: Policy, mdp: MDP, source: PolicyLike) -> Policy:
    """Keep the source of a policy that does not name its actions, to read it in other orders."""
    return dataclasses.replace(policy, reread=partial(_read, mdp, source))


def _from_q_table(mdp: MDP, q_table: QTable, order: Order) -> Policy:
    def read(model: MDP, stage: int) -> Policy:
        return _from_value_table(model, q_table.at_stage(model, stage).greedy(order))

    policy = _from_value_table(mdp, q_table.greedy(order))
    if mdp.staging is not None or q_table.by_stage is not None:
        # Each stage plays the best of the actions that it allows.
        policy = dataclasses.replace(_stage_by_stage(mdp, read), believed=policy.believed)
    if q_table.order:
        return policy
    return _with_reread(policy, mdp, q_table)


def _from_result(mdp: MDP, result: Agent | Result | ValueTable) -> Policy:
    """Read the policy of a solution, a run, an agent or a value table."""
    if isinstance(result, Agent):
        result = table_of_agent(result, mdp)
    table = result.table if isinstance(result, Result) else result
    if table.has_only_played_pairs:
        # It has no Q-values that could be graded.
        return dataclasses.replace(_from_value_table(mdp, table), believed=None)
    if not is_by_position(table):
        return _from_value_table(mdp, table)

    # The table was learned on `to_gymnasium(mdp)`, so it has numbers in place of the labels.
    policy = _from_value_table(numbered_as_table(mdp, table), table)
    if policy.believed is None:
        return policy
    return dataclasses.replace(policy, believed=with_model_labels(mdp, table))


def _from_value_table(mdp: MDP, table: ValueTable) -> Policy:
    """Take a table's policy as it stands if it has the model's pairs, or else state by state."""
    stages = stages_to_play(mdp, table)
    # Only a model that varies by stage is checked afterwards for states without an action.
    is_complete = mdp.staging is not None or not lacks_decisions(table)
    if is_complete and have_same_pairs(mdp.space, table.space):
        weights = table.weights_at(0)
        if stages is None:
            return Policy(weights, believed=table)
        return Policy(weights, believed=table, stages=stages.chosen, mixes=stages.mixes)

    def read(model: MDP, stage: int) -> Policy:
        table_stage = 0 if stages is None else stage
        return Policy(weights_of_choices(model, table_choices(model, table, table_stage)))

    if mdp.staging is None:
        n_stages = 1 if stages is None else len(stages.chosen)
        policy = _join_stages(mdp, [read(mdp, stage) for stage in range(n_stages)])
    else:
        policy = _stage_by_stage(mdp, read)

    # The table's values can be compared with the model's only if they are for the same states.
    table_states = table.space.states
    if table_states == mdp.states and not isinstance(table_states, ObservedLabels):
        return dataclasses.replace(policy, believed=table)
    return policy


def _from_plan(mdp: MDP, plan: StagePolicies) -> Policy:
    """Read a plan that lists its first stage, and then only what changes."""
    if plan.horizon != mdp.horizon:
        raise BellmapError(
            f"the plan changes over {plan.horizon:,} stages, so it needs --horizon {plan.horizon}; "
            'to play its first stage throughout, delete "plan" from the file'
        )
    choices = dict(plan.first_choices)
    if mdp.staging is not None:

        def read(model: MDP, stage: int) -> Policy:
            choices.update(plan.changes.get(stage, {}))
            return Policy(weights_of_mapping(model, choices))

        return _stage_by_stage(mdp, read)
    policy = Policy(weights_of_mapping(mdp, choices))
    policies = [policy]
    for stage in range(1, plan.horizon):
        if stage in plan.changes:
            choices.update(plan.changes[stage])
            policy = Policy(weights_of_mapping(mdp, choices))
        policies.append(policy)
    return _join_stages(mdp, policies)


def _from_text(mdp: MDP, text: str) -> Policy:
    """Read the word "uniform", or a drawing of a map."""
    if mdp.staging is not None:
        return _stage_by_stage(mdp, lambda model, _: _from_text(model, text))
    if is_uniform(text):
        n_actions = np.diff(mdp.space.pair_offsets)
        return Policy(np.repeat(1 / np.maximum(n_actions, 1), n_actions))
    return Policy(weights_of_mapping(mdp, drawn_policy(mdp.space, text)))


def _from_grid(mdp: MDP, grid: CellGrid, order: Order) -> Policy:
    sources = policies_by_stage(mdp, grid)
    if mdp.staging is not None and len(sources) == mdp.horizon:
        return _stage_by_stage(mdp, lambda model, stage: _read(model, sources[stage], order))
    return _join_stages(mdp, [_read(mdp, source, order) for source in sources])


def _join_stages(mdp: MDP, policies: list[Policy]) -> Policy:
    """Make one plan of a policy for each stage. If they are all the same, any horizon will do."""
    first_policy = policies[0]
    if all(np.array_equal(policy.weights, first_policy.weights) for policy in policies[1:]):
        return first_policy
    if len(policies) != mdp.horizon:
        raise BellmapError(f"the policy has {len(policies):,} stages, so it needs that horizon")
    return Policy.by_stage(mdp.space, lambda stage: policies[stage].weights, len(policies))


def _from_entries(mdp: MDP, source: object, order: Order, names_actions: bool) -> Policy:
    """Read a list or an array that has an entry for each state, or for each cell or observation.

    Args:
        mdp: The model.
        source: The entries. Each is an action, its position, or a row of probabilities.
        order: The action that each position, or each column of probabilities, stands for.
        names_actions: Whether `order` comes from the table's own header, and so is not in doubt.
    """
    if not isinstance(source, Iterable):
        raise BellmapError(
            f"a {type(source).__name__} is not a policy; for a file, use read_policy"
        )
    by_position = numbers_are_positions(mdp)
    if by_position and isinstance(source, list | tuple | np.ndarray):
        refuse_misplaced_policy(mdp, source)

    weights = array_weights(mdp.space, source, order, by_position)
    if weights is not None:
        if names_actions:
            return Policy(weights)
        # The array is copied, since its owner may change it before it is read again.
        return _with_reread(Policy(weights), mdp, np.array(source))

    entries = as_list(source)
    if are_drawn_rows(mdp, entries):
        return _from_text(mdp, "\n".join(entries))
    entries = one_entry_per_state(mdp, entries)
    reader = EntryReader(mdp, entries, order, by_position)
    policy = Policy(weights_of_choices(mdp, reader.choice_in))
    if reader.depends_on_order() and not names_actions:
        return _with_reread(policy, mdp, entries)
    return policy
