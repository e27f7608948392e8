"""A policy's loss, split among the states by the performance difference lemma.

    V*(start) - V(start) = the sum over s of d(s) x regret(s)

Here d counts the policy's discounted visits, and regret(s) is the mean of V*(s) - Q*(s, a) over the
policy's actions (Kakade and Langford, 2002).
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.mdp import MDP
from bellmap.planning.by_stage import plays_by_stage
from bellmap.planning.objectives.horizon import stages_backwards
from bellmap.planning.occupancy import StateVisits, visits_by_stage
from bellmap.planning.problem import Problem
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import Policy
from bellmap.sources.timed import translate

# This stands in for the infinite visits to a loop that is never left. It is large, so that such a
# loop outweighs the states on the way to it, but finite, so that those still count.
_ENDLESS_VISITS = 1e4
# A regret below this share of the model's rewards is within the accuracy that an audit aims for.
_NEGLIGIBLE_REGRET = 1e-9


class LossParts(NamedTuple):
    """Two arrays of stages x states. Without a horizon, each has a single row."""

    parts: Floats
    """Each state's part of the loss."""
    visits: Floats
    """How much each state's regret counts. This is always finite."""


def gaps_by_stage(problem: Problem | None, solution: Solution) -> Floats:
    """Return stages x pairs: how far each Q-value lies below its state's best, and 0 for a tie.

    `problem` is the model's `problem_of_steps`. A pair that a stage lacks has an infinite gap.
    """
    table = solution.table
    sign = solution.objective.sign
    if problem is None:
        return _stored_gaps(table)
    if table.stages is None:
        gaps = np.where(table.is_best, 0, problem.shortfall(sign * table.pair_values))
        return gaps[np.newaxis]
    gaps = np.empty((len(table.stages.chosen), problem.n_pairs))
    for stage in stages_backwards(problem, sign * table.stages.values):
        gaps[stage.number] = np.where(stage.is_best, 0, problem.shortfall(stage.pair_values))
    return gaps


def _stored_gaps(table: ValueTable) -> Floats:
    """Return the gaps in a model that varies by stage, whose solution keeps all its Q-values."""
    stages = table.stages
    assert stages is not None
    assert stages.pair_values is not None
    assert stages.is_best is not None
    best = np.nan_to_num(stages.values[:-1])[:, table.space.pair_state]
    gaps = table.objective.sign * (best - stages.pair_values)
    gaps[stages.is_best] = 0
    return np.asarray(gaps)


def loss_parts(
    mdp: MDP, optimal: Solution, policy: Policy, stage_regret: Floats | None
) -> LossParts:
    """Split the loss of `policy` into parts that add up to it.

    Under a horizon, `stage_regret` must be its regret as stages x states. Otherwise it is None.
    """
    if stage_regret is not None:
        visits = chances_by_stage(mdp, policy)
        visits *= mdp.gamma ** np.arange(len(visits))[:, np.newaxis]
        return LossParts(visits * stage_regret, visits)

    # If steps take time, the visits are those of the ordinary model that has the same values.
    translation = translate(mdp)
    model = translation.model
    problem = Problem.of(model)
    weights = translation.weights_for(policy.weights)
    best_worth = optimal.objective.sign * optimal.worth
    # A start that no policy can save adds nothing to the loss.
    start = np.where(np.isfinite(best_worth), mdp.start, 0.0)
    flow = StateVisits(problem, weights, start)
    regret = problem.mean(weights, translation.gaps_for(gaps_by_stage(problem, optimal)[0]))
    if model.objective.kind == "discounted":
        visits = flow.discounted(model.gamma)
        parts = _times_visits(visits, regret)
    elif model.objective.average:
        # In the long run, regret is paid at every step.
        visits = flow.long_run
        parts = _times_visits(visits, regret)
        # On the way there, an action that lowers the gain for good shows as infinite regret.
        lowers_gain = np.isinf(regret)
        if lowers_gain.any():
            gain_lost = best_worth - problem.mean(weights, problem.expected(best_worth))
            parts += flow.passing * np.where(lowers_gain, gain_lost, 0)
    else:
        # A loop that is never left pays any regret without end. If it has none, the policy still
        # never collects what the loop's states are worth.
        visits = flow.passing + _ENDLESS_VISITS * flow.long_run
        has_regret = regret > _NEGLIGIBLE_REGRET * problem.reward_unit
        loss_in_loop = np.where(has_regret, np.inf, np.maximum(best_worth, 0))
        loop_parts = _times_visits(flow.long_run, loss_in_loop)
        if not np.isinf(loop_parts).any():
            # In such a loop, only the states that depart from the optimal policy are to blame.
            departs = policy.weights[optimal.table.chosen] < 1
            loop_parts = _moved_within_loops(loop_parts, flow.closed_class, departs)
        parts = _times_visits(flow.passing, regret) + loop_parts
    return LossParts(parts[np.newaxis], visits[np.newaxis])


def chances_by_stage(mdp: MDP, policy: Policy) -> Floats:
    """Return stages x states: the chance of being in each state, at each stage of the horizon."""
    if mdp.staging is None:
        chances, _ = visits_by_stage(Problem.of(mdp), policy, mdp.start)
    else:
        chances, _ = plays_by_stage(mdp, policy)
    # The last row is for the moment when the horizon has run out.
    return chances[:-1]


def _moved_within_loops(parts: Floats, loop: Ints, is_blamed: Flags) -> Floats:
    """Move each loop's parts to its blamed states, if it has any. A state in no `loop` has -1."""
    blamed_parts = np.where(is_blamed, parts, 0.0)
    totals = np.bincount(loop + 1, parts)[loop + 1]
    blamed_totals = np.bincount(loop + 1, blamed_parts)[loop + 1]
    moved = parts.copy()
    np.divide(blamed_parts * totals, blamed_totals, out=moved, where=blamed_totals > 0)
    return moved


def _times_visits(visits: Floats, per_visit: Floats) -> Floats:
    """Return the product, in which no visits x infinity is 0."""
    return np.asarray(visits * np.where(visits > 0, per_visit, 0))
