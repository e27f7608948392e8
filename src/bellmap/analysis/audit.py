"""`audit`: how far a policy is from optimal, and where."""

import math
import os

import numpy as np

from bellmap.core.arrays import Flags, Floats
from bellmap.core.errors import BellmapError, ModelError
from bellmap.core.layout import Mark
from bellmap.core.model import MDP, require_model
from bellmap.core.policies.policy import Policy, PolicyLike, policy_of
from bellmap.core.policies.q_table import table_of_q
from bellmap.core.results import Audit, Result, Run, Solution, Success
from bellmap.core.table import Agent, ValueTable
from bellmap.planning import graph
from bellmap.planning.answer import ties
from bellmap.planning.evaluate import evaluate
from bellmap.planning.problem import Problem
from bellmap.planning.solve import solve, solve_endless
from bellmap.planning.tracker import Tracker
from bellmap.storage.policy_files import read_policy, read_q

# Tighter than a solve's default, so that a slightly worse action is not taken for a tie.
AUDIT_TOLERANCE = 1e-9


def audit(
    mdp: MDP,
    run: Result | ValueTable | Agent | None = None,
    *,
    q: object = None,
    policy: PolicyLike = None,
) -> Audit:
    """Grade the policy that would really be played against the true optimum. Give one of:

    Args:
        run: What `learn` or `solve` returned, or an agent.
        q: A states x actions array, a DataFrame, a mapping or a file. Its first best action in
            each state is graded.
        policy: Any policy that `evaluate` takes, or the `Path` of a file.
    """
    require_model(mdp, "audit")
    if sum(each is not None for each in (run, q, policy)) != 1:
        raise BellmapError("audit needs exactly one of a run, q= and policy=")
    if run is not None and not isinstance(run, Result | ValueTable | Agent):
        raise BellmapError(f"say what the {type(run).__name__} is: pass it as q= or as policy=")
    if isinstance(run, Result):
        _check_same_task(mdp, run.table)
    if isinstance(q, str | os.PathLike):
        q = read_q(mdp, q)
    if isinstance(policy, os.PathLike):
        policy = read_policy(mdp, policy)
    given = run if run is not None else policy if q is None else table_of_q(mdp, q)
    played = policy_of(mdp, given)
    return _graded(mdp, played, run if isinstance(run, Run) else None)


def optimum_of(mdp: MDP) -> Solution:
    """Solve as closely as an audit needs."""
    return solve(mdp, tol=AUDIT_TOLERANCE).judged_at(1e-6)


def loss_of(optimal: Solution, played: Solution) -> float:
    """Return the value that a policy gives up from the start; 0 if the bounds cannot tell."""
    best, earned = optimal.start_value, played.start_value
    if best == earned:
        return 0.0
    loss = optimal.objective.sign * (best - earned)
    doubt = (optimal.error_bound or 0) + (played.error_bound or 0)
    if optimal.error_bound is None and loss < -1e-6 * abs(best):
        raise ModelError(
            f"the optimum could not be found, since {optimal.note}; use a gamma below 1"
        )
    return loss if math.isinf(best) or loss > min(doubt, 1e-9 * abs(best)) else 0.0


def _graded(mdp: MDP, policy: Policy, run: Run | None) -> Audit:
    problem, optimal = Problem.of(mdp), optimum_of(mdp)
    played = evaluate(mdp, policy, tol=AUDIT_TOLERANCE).judged_at(1e-6)
    wrong, regret = _mistakes(problem, optimal, policy)
    loss = loss_of(optimal, played)
    if loss and not wrong.any() and mdp.horizon is None:
        wrong, regret = _hidden_mistakes(optimal, played)
    endless = np.zeros(mdp.n_states, bool)
    if problem.ending.any() and mdp.horizon is None:
        endless = graph.never_finishing(problem, policy.weights > 0)
    pair, next_state = graph.links(problem, np.ones(problem.n_pairs, bool))
    steps = graph.steps_between(problem.pair_state[pair], next_state, mdp.start > 0)
    return Audit(
        optimal=optimal,
        played=played,
        believed=policy.believed,
        loss=loss,
        wrong=wrong,
        regret=regret,
        endless=endless,
        reachable=np.isfinite(steps) & problem.acting,
        success=_success(mdp, problem, policy),
        run=run,
    )


def _check_same_task(mdp: MDP, table: ValueTable) -> None:
    advice = "To grade it here all the same, pass it as the policy"
    if table.model is None or table.model.dynamics is not mdp.dynamics:
        fingerprint = table.fingerprint
        if fingerprint is not None and fingerprint != mdp.fingerprint:
            raise BellmapError(
                f"the result comes from another model ({table.name}): its states, actions, "
                f"probabilities or rewards differ from those of {mdp.name}. {advice}"
            )
    if table.objective != mdp.objective:
        raise BellmapError(
            f"the result was made to {table.objective}, but the model is set to {mdp.objective}. "
            f"{advice}"
        )


def _mistakes(problem: Problem, optimal: Solution, policy: Policy) -> tuple[Flags, Floats]:
    """Return which states can play a worse action, at any stage, and the most that it costs."""
    table, sign = optimal.table, optimal.objective.sign
    regret = np.zeros(problem.n_states)
    wrong = np.zeros(problem.n_states, bool)
    pair_values, is_best = sign * table.pair_values, table.is_best
    for stage in range(optimal.objective.horizon or 1):
        if stage and table.stages:
            values, later = sign * table.stages.values[stage : stage + 2]
            pair_values = problem.lookahead(later)
            is_best = ties(problem, values, pair_values, optimal.error_bound)
        weights = policy.at(stage)
        mistaken = np.flatnonzero((weights > 0) & ~is_best)
        states, cost = problem.pair_state[mistaken], problem.shortfall(pair_values)[mistaken]
        wrong[states] = True
        regret = np.maximum(regret, np.bincount(states, weights[mistaken] * cost, len(regret)))
    return wrong, regret


def _hidden_mistakes(optimal: Solution, played: Solution) -> tuple[Flags, Floats]:
    """Find where a policy loses although each action ties with the best, as when it circles."""
    best, earned = (each.V if each.gain is None else each.gain for each in (optimal, played))
    lost = (
        np.subtract(best, earned, out=np.zeros(len(best)), where=best != earned)
        * optimal.objective.sign
    )
    doubt = (optimal.error_bound or 0) + (played.error_bound or 0)
    wrong = (lost > doubt) & (played.table.chosen != optimal.table.chosen)
    return wrong, np.where(wrong, lost, 0)


def _success(mdp: MDP, problem: Problem, policy: Policy) -> Success | None:
    dynamics = mdp.dynamics
    goals = mdp.layout.states_marked(Mark.GOAL) if mdp.layout else np.zeros(0, int)
    good = dynamics.terminated & (np.isin(dynamics.next_state, goals) if len(goals) else True)
    if not good.any():
        return None
    chances = problem.paying(dynamics.per_pair(dynamics.probability * good)).discounting(1)
    limit = min(filter(None, (mdp.horizon, mdp.step_limit)), default=None)
    if limit is None:
        try:
            eventual = mdp.replace(gamma=1)
            values = solve_endless(
                eventual, chances.mixing(policy.weights), "auto", 1e-5, Tracker()
            ).values
        except ArithmeticError:
            return None
    else:
        values = np.zeros(mdp.n_states)
        for stage in reversed(range(limit)):
            weighted, previous = policy.at(stage) * chances.lookahead(values), values
            values = np.bincount(problem.pair_state, weighted, mdp.n_states).astype(np.float64)
            if policy.stages is None and np.array_equal(values, previous):
                break
    return Success(float(np.clip(mdp.start @ values, 0, 1)), len(goals) > 0, limit)
