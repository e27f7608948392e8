"""Audits a policy on a model that is too large to list.

A state's regret is max over a of Q*(s, a), less the policy's mean of Q*(s, a). Each takes one pass
over the model's blocks, so Q* is never stored. A loss or a regret that the error bounds could
explain counts as 0. The loss is split among the states as `loss_parts.py` states.
"""

from functools import partial

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap.analysis.loss import AUDIT_TOLERANCE, optimum_of, uniform_value_of
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.factored.bellman import BellmanOperator
from bellmap.planning.factored.jobs import FactoredJob
from bellmap.planning.factored.policies import sparse_by_stage
from bellmap.planning.unlisted_visits import UnlistedVisits, can_end, reachable_states
from bellmap.results.audit import Audit, Success
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy

# Random play is only a yardstick. Past this many pairs, it would take longer than the audit.
_MOST_PAIRS_FOR_RANDOM_PLAY = 2_000_000


def audit_unlisted(mdp: MDP, policy: Policy, has_values: bool) -> Audit:
    """Compare a policy with the optimum. `has_values` says that it came with learned values."""
    played = evaluate(mdp, policy, AUDIT_TOLERANCE)
    _check_one_gain(played, "the policy's gain")
    optimal = optimum_of(mdp)
    _check_one_gain(optimal, "the optimal gain")
    shortfall = mdp.objective.sign * (optimal.worth - played.worth)
    loss = float(mdp.start @ np.where(shortfall > optimal.errors + played.errors, shortfall, 0))
    regret, may_end = _regret_by_stage(mdp, optimal, policy)
    has_endings = may_end and can_end(mdp)

    notes = []
    if has_values:
        notes.append("the model is too large to list, so the policy is graded, but not its values")
    endless = np.zeros(mdp.n_states, bool)
    if has_endings and mdp.horizon is None:
        found = UnlistedVisits(mdp, policy).endless()
        if found is None:
            notes.append("episodes are too long to tell from which states it never finishes")
        else:
            endless = found
    n_pairs = mdp.n_states * mdp.n_actions * (mdp.horizon or 1)
    has_yardstick = loss > 0 and n_pairs <= _MOST_PAIRS_FOR_RANDOM_PLAY
    return Audit(
        optimal=optimal,
        played=played,
        believed=None,
        loss=loss,
        wrong=np.asarray(regret.any(axis=0)),
        regret=regret.max(axis=0),
        endless=endless,
        reachable=reachable_states(mdp),
        known_success=partial(_success, mdp, policy) if has_endings else None,
        stage_regret=None if mdp.horizon is None else regret,
        note="; ".join(notes) or None,
        known_uniform_value=partial(uniform_value_of, mdp) if has_yardstick else None,
        known_parts=partial(_parts, mdp, policy, regret) if loss else np.zeros((1, mdp.n_states)),
    )


def _check_one_gain(solution: Solution, subject: str) -> None:
    """Refuse a gain that is only the middle of a wide range, and so would misstate the loss."""
    if solution.objective.average and not solution.converged:
        raise BellmapError(f"{subject} could not be found, since {solution.note}")


def _regret_by_stage(mdp: MDP, optimal: Solution, policy: Policy) -> tuple[Floats, bool]:
    """Return the regret as stages x states, or as one row, and whether an episode may end."""
    stages = optimal.table.stages
    margin = optimal.table.tie_margin
    assert margin is not None
    policy_at = sparse_by_stage(policy)
    regret = np.empty((mdp.horizon or 1, mdp.n_states))

    def fill_in(stage: int, operator: BellmanOperator) -> bool:
        values = mdp.objective.sign * (optimal.V if stages is None else stages.values[stage + 1])
        best = operator.backup(values, 0.0)
        played = operator.following(policy_at(stage))(values)
        gaps = best.best - played.best
        regret[stage] = np.where(gaps > margin + best.error + played.error, gaps, 0)
        return operator.can_end

    with FactoredJob(mdp, "Auditing") as job:
        may_end = [job.run(partial(fill_in, stage), stage) for stage in range(len(regret))]
    return regret, any(may_end)


def _parts(mdp: MDP, policy: Policy, regret: Floats) -> Floats | None:
    try:
        return np.asarray(np.array(list(UnlistedVisits(mdp, policy).counted())) * regret)
    except ArithmeticError:
        return None


def _success(mdp: MDP, policy: Policy) -> Success | None:
    """Return the chance that an episode ends, within any horizon or step limit."""
    visits = UnlistedVisits(mdp, policy)
    limit = min((limit for limit in (mdp.horizon, mdp.step_limit) if limit), default=None)
    if limit is not None:
        chance = sum(step.ended.sum() for _, step in visits.steps(limit))
    else:
        try:
            chance = mdp.start[~mdp.space.terminal].sum() - visits.long_run.sum()
        except ArithmeticError:
            return None
    return Success(float(np.clip(chance, 0, 1)), at_goal=False, step_limit=limit)
