"""Makes the models of `from_variables` that have factored dynamics."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Floats, freeze
from bellmap.model.aim import settle_direction
from bellmap.model.builder import build, make_space
from bellmap.model.dynamics import Dynamics
from bellmap.model.factored import UnlistedSpace
from bellmap.model.limits import MAX_REWARD
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.start import start_distribution
from bellmap.sources.factored.block import BlockFacts
from bellmap.sources.factored.calls import TabulatedStep, allowed_table, result_tables, same_results
from bellmap.sources.factored.dynamics import (
    FactoredSource,
    ListableDynamics,
    UnlistedStepDynamics,
    signs_after,
)
from bellmap.sources.factored.factoring import Factoring
from bellmap.sources.factored.runner import ThreadRunner
from bellmap.sources.factored.sample import OutcomeSample
from bellmap.sources.factored.tables import size_over
from bellmap.sources.factored.worker import BlockWorker
from bellmap.sources.named_rewards import RewardName, payments_of
from bellmap.sources.variable_inputs import ModelOptions
from bellmap.sources.variable_listing import StagePairs, list_outcomes
from bellmap.sources.variable_step import VectorisedStep

# The samples of all stages have about this many outcomes together, which one call gives in 1 ms.
_SAMPLED_OUTCOMES = 2**15
# Blocks that list at most this much take about a second. They are built at once, so that a fault
# shows where the model is made. A larger model may be meant for a cluster, and so it waits.
_MAX_LISTED_AT_ONCE = 50_000_000
# A model that fits in memory is factored only if that lists this many times less.
_LEAST_SAVING = 10


def unlisted_model(
    step: VectorisedStep, stages: Sequence[int | None], options: ModelOptions
) -> MDP:
    """Make a model that is too large to list. `stages` is just None unless it varies by stage."""
    n_sampled = _SAMPLED_OUTCOMES // len(stages)
    samples = [
        OutcomeSample.of(dataclasses.replace(step, stage=stage), n_sampled) for stage in stages
    ]
    source = FactoredSource(step, samples, stages[0] is not None, options.max_bytes)

    amounts = _sampled_rewards(samples)
    given = payments_of(amounts, options.reward)
    sample, objective = settle_direction(given, options.objective, options.negative_costs)
    signs = signs_after(dict.fromkeys(amounts, 1.0), given, sample)
    dynamics = UnlistedStepDynamics(source, sample, signs, options.negative_costs)

    # Asking for the plan refuses a model that has too little structure for its size.
    if source.factoring().plan.n_listed <= _MAX_LISTED_AT_ONCE and not source.by_stage:
        dynamics.check_rewards(source.run(_build_all), Objective.of(**objective))

    check_distinct(step.variables.states, "states")
    space = UnlistedSpace(
        states=step.variables.states, actions=step.actions.labels, is_terminal=freeze(step.terminal)
    )
    start = start_distribution(space, options.start)
    return MDP(space, dynamics, start, Objective.of(**objective), name=options.name)


def _sampled_rewards(samples: Sequence[OutcomeSample]) -> dict[RewardName, Floats]:
    """Return each reward's amounts in all the samples, with zeros where a stage lacks it."""
    rewards_by_stage = [sample.possible_rewards() for sample in samples]
    names = dict.fromkeys(name for rewards in rewards_by_stage for name in rewards)
    nothing = np.zeros(samples[0].results.next_values[0].size)
    return {
        name: np.concatenate([rewards.get(name, nothing) for rewards in rewards_by_stage])
        for name in names
    }


def _build_all(factoring: Factoring) -> BlockFacts:
    """Build every block, which validates every outcome."""
    facts = BlockFacts()
    with ThreadRunner(factoring) as runner:
        for _, block_facts in runner.map(BlockWorker.facts):
            facts = facts.including(block_facts)
    return facts


def listable_model(step: VectorisedStep, pairs: StagePairs, options: ModelOptions) -> MDP | None:
    """Make a model that lists its outcomes only when they are needed, if it has enough structure.

    The result is None wherever listing might give another model, or an error. The caller then
    lists it, so that a model and its errors never depend on its size.
    """
    try:
        return _listable_model(step, pairs, options)
    except Exception:  # The user's code may fail in any way on calls that listing does not make.
        return None


def _listable_model(step: VectorisedStep, pairs: StagePairs, options: ModelOptions) -> MDP | None:
    samples = [OutcomeSample.of(step, _SAMPLED_OUTCOMES)]
    source = FactoredSource(step, samples, by_stage=False, max_bytes=np.inf)
    factoring = source.factoring()
    graph = factoring.plan.graph
    scopes = [elimination.scope for elimination in factoring.plan.eliminations]
    n_listed = sum(size_over(axes, graph.shape) for axes in (*graph.result_parents, *scopes))
    if _LEAST_SAVING * n_listed > len(pairs.state) * step.n_columns:
        return None

    facts = _build_all(factoring)
    largest_reward = max((max(-low, high) for low, high in facts.reward_ranges.values()), default=0)
    # With each reward's lowest amount, any cost that is ever negative raises a question.
    lowest = {name: np.array([limits.lowest]) for name, limits in facts.reward_ranges.items()}
    _, objective = settle_direction(payments_of(lowest, options.reward), options.objective)
    sample = payments_of(_sampled_rewards(samples), options.reward)
    total_weight = sum(map(abs, sample.weights.values()))
    if facts.can_end or largest_reward * total_weight > MAX_REWARD:
        return None

    whole_box = tuple(map(range, step.variables.states.shape))
    allowed = allowed_table(step, whole_box)
    tables = result_tables(step, factoring.structure, whole_box, allowed).changed(np.copy)
    fields = {each.name: getattr(step, each.name) for each in dataclasses.fields(step)}
    tabulated_step = TabulatedStep(**fields, tables=tables)
    final_objective = Objective.of(**objective)

    def list_dynamics() -> Dynamics:
        rows = list_outcomes(tabulated_step, [pairs], sample.weights or None)
        return build(rows, final_objective, terminal=step.terminal).stored_dynamics

    def can_rebuild() -> bool:
        try:
            new_allowed = allowed_table(step, whole_box)
            new_tables = result_tables(step, factoring.structure, whole_box, new_allowed)
        except Exception:
            return False
        return np.array_equal(new_allowed, allowed) and same_results(new_tables, tables)

    space = make_space(step.variables.states, step.actions.labels, pairs.state, pairs.action)
    dynamics = ListableDynamics(source, sample, list_dynamics, can_rebuild)
    start = start_distribution(space, options.start)
    return MDP(space, dynamics, start, final_objective, name=options.name)
