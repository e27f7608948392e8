"""Solves a model that fits in memory in its factored form, which is sooner done than listing it.

The answer has all that the ordinary solver's has. Wherever that solver would do better, as with
values too tiny for one common bound, this gives up and leaves the model to it.
"""

import dataclasses
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.mdp import MDP
from bellmap.planning.answer import Answer
from bellmap.planning.factored.induction import induce
from bellmap.planning.factored.jobs import FactoredJob
from bellmap.planning.factored.solve import find_stationary
from bellmap.planning.factored.tables import stages_of
from bellmap.planning.rounding import NOISE
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.sources.factored.dynamics import ListableDynamics

# Models with structure take about 10 rounds. The engine has means against those that take many.
_MAX_ROUNDS = 30
# A value below this many bounds has too few known digits to choose between actions that tie.
_TINY_VALUE_IN_BOUNDS = 1e4


def solve_listable(mdp: MDP, tol: Tolerance, cluster: Any = None) -> tuple[Answer, Tracker] | None:
    """Return the answer and the record of its iterations, or None to have the model listed."""
    if mdp.objective.kind == "total":
        return None
    dynamics = mdp.stored_dynamics
    assert isinstance(dynamics, ListableDynamics)
    # Workers call the functions again, and a model of this size does not follow changes to them.
    if cluster is not None and not dynamics.can_rebuild():
        return None
    with FactoredJob(mdp, "Solving", cluster) as job:
        aim = tol.aim_for_unit(job.reward_unit)
        stages = None
        gain = None
        if mdp.horizon is not None:
            plan = induce(mdp, job, aim)
            stages = stages_of(mdp.space, plan.values, plan.actions)
            values = plan.values[0].copy()
            next_values = plan.values[1]
            chosen = stages.chosen[0].copy()
            bound = plan.bound
        else:
            job.tracker.limit = _MAX_ROUNDS
            proved = find_stationary(job, aim, None)
            if proved.has_stalled:
                return None
            values = next_values = proved.values
            chosen = mdp.space.find_pairs(proved.policy.likeliest_actions())
            bound = proved.bound
            gain = proved.gain
        if bound > max(aim.error, aim.share * np.abs(values if gain is None else gain).min()):
            return None
        q = job.run(lambda operator: operator.q_table(next_values))

    answer = _answer_of(mdp, values, q - (gain or 0), chosen, bound)
    has_tie = np.add.reduceat(answer.is_best, mdp.space.pair_offsets[:-1], dtype=np.int32) > 1
    if (has_tie & (np.abs(values) < _TINY_VALUE_IN_BOUNDS * bound)).any():
        return None
    gains = None if gain is None else np.full(mdp.n_states, gain)
    return dataclasses.replace(answer, gain=gains, stages=stages), job.tracker


def _answer_of(mdp: MDP, values: Floats, q: Floats, chosen: Ints, bound: float) -> Answer:
    """Flag the pairs that the bound cannot tell from the best, given Q as states x actions."""
    best = q.max(axis=1, keepdims=True)
    is_best = q >= best - 2 * bound - NOISE * np.abs(best)
    if mdp.space.n_pairs < q.size:
        is_pair = q > -np.inf
        q = q[is_pair]
        is_best = is_best[is_pair]
    is_best = is_best.ravel()
    is_best[chosen] = True
    return Answer(values, q.ravel(), chosen, is_best, bound)
