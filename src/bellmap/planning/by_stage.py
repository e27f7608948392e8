"""Plans in a model whose outcomes vary over its horizon, taking each stage as an ordinary problem.

The method and its proof are those of `objectives/horizon.py`, with r and P of the stage at hand.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap.model.limits import check_stage_table
from bellmap.model.mdp import MDP
from bellmap.model.plain import model_at_stage, pairs_at_stage
from bellmap.planning.answer import Answer, flag_tied_pairs
from bellmap.planning.kernels.induction import induce_backwards
from bellmap.planning.objectives.horizon import backup_errors
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import gamma_error
from bellmap.planning.tracker import Tracker
from bellmap.planning.unrolling import unroll, unrolled_entries
from bellmap.results.stages import Stages

if TYPE_CHECKING:
    from bellmap.sources.policies.policy import Policy

# Taking a stage by itself costs about as much as reading this many outcomes. Smaller stages are
# solved in one pass, which needs a copy of their next states and uses only one thread.
_MOST_ENTRIES_PER_SMALL_STAGE = 20_000


class _Plan(NamedTuple):
    """The arrays that induction fills in, which are those of `Stages`."""

    values: Floats
    chosen: Ints
    pair_values: Floats
    is_best: Flags


def induction_by_stage(mdp: MDP, tracker: Tracker, policy: "Policy | None" = None) -> Answer:
    """Set V(t) = max over a of r(t) + gamma P(t) V(t + 1), from the last stage to the first.

    With a `policy`, its mean takes the place of the maximum. A pair that a stage lacks has the
    Q-value -infinity there, and a state that it lacks has the value NaN.
    """
    assert mdp.staging is not None
    assert mdp.horizon is not None
    n_pairs = mdp.space.n_pairs
    check_stage_table(mdp.horizon, n_pairs)
    values = np.zeros((mdp.horizon + 1, mdp.n_states))
    if mdp.final_values is not None:
        values[-1] = mdp.objective.sign * mdp.final_values
    chosen = np.full((mdp.horizon, mdp.n_states), -1, np.int32)
    pair_values = np.full((mdp.horizon, n_pairs), -np.inf)
    is_best = np.zeros((mdp.horizon, n_pairs), bool)
    plan = _Plan(values, chosen, pair_values, is_best)

    size = max(unrolled_entries(mdp), values.size + 1)
    has_small_stages = size <= _MOST_ENTRIES_PER_SMALL_STAGE * mdp.horizon
    if policy is None and has_small_stages and not lazy_jit.uses_arrays(size):
        errors, bound = _fill_in_one_pass(mdp, plan, tracker)
    else:
        errors, bound = _fill_stage_by_stage(mdp, plan, tracker, policy)

    is_absent = (chosen < 0) & ~mdp.staging.terminal
    values[:-1][is_absent] = np.nan
    return Answer(
        values=values[0].copy(),
        pair_values=pair_values[0].copy(),
        chosen=chosen[0].copy(),
        is_best=is_best[0].copy(),
        bound=bound,
        stages=Stages(
            freeze(values), freeze(chosen), pair_values=pair_values, is_best=freeze(is_best)
        ),
        errors=errors,
    )


def _fill_stage_by_stage(
    mdp: MDP, plan: _Plan, tracker: Tracker, policy: "Policy | None"
) -> tuple[Floats, float]:
    """Fill in a plan. Return each state's error bound at stage 0, and the largest at any stage."""
    values, chosen, pair_values, is_best = plan
    errors = np.zeros(mdp.n_states)
    bound = 0.0
    for stage in reversed(range(len(chosen))):
        pairs = pairs_at_stage(mdp, stage)
        if len(pairs) == 0:
            # Every episode has ended by now.
            continue
        problem = Problem.of(model_at_stage(mdp, stage))
        q = problem.bellman_q(values[stage + 1])
        weights = None if policy is None else policy.at(stage)[pairs]
        if weights is None:
            values[stage], stage_chosen = problem.best_and_greedy(q)
        else:
            values[stage] = problem.mean(weights, q)
            stage_chosen = problem.greedy(weights)
        errors = backup_errors(problem, q, values[stage + 1], errors, weights)
        bound = max(bound, float(errors.max()))

        if weights is None:
            is_tied = flag_tied_pairs(problem, values[stage], q, errors)
            stage_chosen = problem.first(is_tied)
        else:
            is_tied = problem.played_pairs(stage_chosen)
        chosen[stage, problem.acting] = pairs[stage_chosen[problem.acting]]
        pair_values[stage, pairs] = q
        is_best[stage, pairs] = is_tied
        tracker.record(float(np.abs(values[stage] - values[stage + 1]).max()))
    return errors, bound


def _fill_in_one_pass(mdp: MDP, plan: _Plan, tracker: Tracker) -> tuple[Floats, float]:
    """Do as `_fill_stage_by_stage` does for the optimum, but on the unrolled problem."""
    problem, stages, pairs, _ = unroll(mdp)
    values = plan.values.reshape(-1)
    q = np.empty(problem.n_pairs)
    errors = np.zeros(problem.n_states)
    rounding = problem.worst_rounding_rate, gamma_error(problem.gamma)
    induce_backwards(problem.rows, *rounding, values, q, errors, np.zeros(problem.n_states))

    is_tied = flag_tied_pairs(problem, values, q, errors)
    plan.chosen.reshape(-1)[problem.acting_states] = pairs[problem.first(is_tied)[problem.acting]]
    plan.pair_values[stages, pairs] = q
    plan.is_best[stages, pairs] = is_tied
    changes = np.abs(np.diff(plan.values, axis=0)).max(axis=1)
    has_pairs = (plan.chosen >= 0).any(axis=1)
    tracker.record_all(changes[has_pairs][::-1])
    return errors[: mdp.n_states].copy(), float(errors.max())


class StagePlays(NamedTuple):
    """Where a policy goes from the start, with stage t weighted by a discount to the power t."""

    mass: Floats
    """The chance of going on in each state, at each stage and after the last."""
    row_plays: Floats
    """The chance of playing each row of the model's dynamics, which is a stage and a pair."""


def plays_by_stage(mdp: MDP, policy: "Policy", discount: float = 1.0) -> StagePlays:
    """Follow a policy from the start: mass(t + 1) = discount x mass(t) pi(t) P(t)."""
    assert mdp.staging is not None
    assert mdp.horizon is not None
    dynamics = mdp.stored_dynamics
    mass = np.zeros((mdp.horizon + 1, mdp.n_states))
    mass[0] = np.where(mdp.staging.terminal, 0.0, mdp.start)
    row_plays = np.zeros(len(mdp.staging.row_pair))
    for stage in range(mdp.horizon):
        rows = mdp.staging.rows_at(stage)
        pairs = mdp.staging.row_pair[rows]
        row_plays[rows] = mass[stage, mdp.space.pair_state[pairs]] * policy.at(stage)[pairs]
        offsets = dynamics.offsets[rows.start : rows.stop + 1]
        outcomes = slice(offsets[0], offsets[-1])
        flow = np.repeat(row_plays[rows], np.diff(offsets)) * dynamics.continuing[outcomes]
        mass[stage + 1] = discount * np.bincount(dynamics.next_state[outcomes], flow, mdp.n_states)
    return StagePlays(mass, row_plays)
