"""A policy's loss, split among the states: the performance difference lemma.

    V*(start) - V(start) = the sum over s of d(s) x the mean over pi of (V*(s) - Q*(s, a))

where d counts the policy's discounted visits (Kakade and Langford, 2002).
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.mdp import MDP
from bellmap.planning.objectives.horizon import stages_backwards
from bellmap.planning.occupancy import Flow, by_stage
from bellmap.planning.problem import Problem
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy

# Stands for the visits to a state that is never left, where each costs the same.
_ENDLESS_VISITS = 1e4


class LossParts(NamedTuple):
    """Each has a row for each stage, or just one, and a column for each state."""

    parts: Floats
    visits: Floats
    """How much a state's regret counts; always finite."""


def gaps_by_stage(problem: Problem, solution: Solution) -> Floats:
    """Return stages x pairs: how far each Q-value lies below its state's best, and 0 for a tie."""
    table, sign = solution.table, solution.objective.sign
    if table.stages is None:
        return (np.where(table.is_best, 0, problem.shortfall(sign * table.pair_values)))[None]
    gaps = np.empty((len(table.stages.chosen), problem.n_pairs))
    for stage in stages_backwards(problem, sign * table.stages.values):
        gaps[stage.number] = problem.shortfall(stage.pair_values) * ~stage.is_best
    return gaps


def loss_parts(
    mdp: MDP, optimal: Solution, policy: Policy, stage_regret: Floats | None
) -> LossParts:
    """Return parts that add up to the loss. Under a horizon, give each stage's regret by state."""
    problem, best = Problem.of(mdp), optimal.objective.sign * optimal.worth
    # A start that no policy can save adds nothing to the loss.
    start = mdp.start * np.isfinite(best)
    if stage_regret is not None:
        visits = by_stage(problem, policy, start)[0][:-1]
        visits *= mdp.gamma ** np.arange(len(visits))[:, None]
        return LossParts(visits * stage_regret, visits)
    flow = Flow(problem, policy.weights, start)
    regret = problem.mean(policy.weights, gaps_by_stage(problem, optimal)[0])
    if mdp.objective.kind == "discounted":
        visits = flow.discounted(mdp.gamma)
        parts = _times(visits, regret)
    elif mdp.objective.average:
        # In the long run regret is paid at every step. On the way there, gain can be given up.
        visits, parts = flow.long_run, _times(flow.long_run, regret)
        if np.isinf(regret).any():
            given_up = best - problem.mean(policy.weights, problem.expected(best))
            parts += flow.passing * np.where(np.isinf(regret), given_up, 0)
    else:
        # To circle for ever is to pay any regret without end, or else to forgo what is left.
        visits, is_costly = (
            flow.passing + _ENDLESS_VISITS * flow.long_run,
            regret > 1e-9 * problem.reward_unit,
        )
        parts = _times(flow.passing, regret) + _times(
            flow.long_run, np.where(is_costly, np.inf, np.maximum(best, 0))
        )
    return LossParts(parts[None], visits[None])


def _times(visits: Floats, each: Floats) -> Floats:
    return np.asarray(visits * np.where(visits > 0, each, 0))
