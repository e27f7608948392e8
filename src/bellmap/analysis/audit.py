"""`audit`: how far a policy is from optimal, and where."""

import contextlib
import dataclasses
import os
from functools import partial
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError, naming_file
from bellmap._util.keywords import hinting
from bellmap.analysis.action_order import order_note, refuse_likelier_order
from bellmap.analysis.loss import AUDIT_TOLERANCE, loss_of, optimum_of, shortfalls, uniform_value_of
from bellmap.analysis.loss_parts import loss_parts
from bellmap.analysis.q_signs import refuse_negated_costs
from bellmap.analysis.success import success_of
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.evaluate import evaluate
from bellmap.planning.graph import reachability
from bellmap.planning.objectives.horizon import stages_backwards
from bellmap.planning.problem import Problem
from bellmap.results.audit import Audit
from bellmap.results.result import Result
from bellmap.results.run import Run
from bellmap.results.solution import Solution
from bellmap.results.value_table import Agent, ValueTable
from bellmap.sources.policies.files import q_table_of, read_policy
from bellmap.sources.policies.order import Actions
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of
from bellmap.sources.policies.positions import is_by_position


@hinting
def audit(
    mdp: MDP,
    run: Result | ValueTable | Agent | Any = None,
    *,
    q: object = None,
    policy: PolicyLike = None,
    actions: Actions = None,
    negated: bool | None = None,
    encoding: str | None = None,
) -> Audit:
    """Grade the policy that would really be played against the true optimum. Give one of:

    Args:
        run: What `learn` or `solve` returned, an agent, or anything with the `predict` of
            Stable-Baselines3.
        q: A states x actions array, a DataFrame, a mapping or a file. Its first best action in
            each state is graded.
        policy: Any policy that `evaluate` takes, or the `Path` of a file.
        actions: What the unnamed columns of either, or the numbers 0, 1, 2 ..., stand for; by
            default the model's actions in order.
        negated: Whether `q` holds the model's costs as negative rewards, as a table learned on
            `to_gymnasium` does. It is asked for if the table's signs contradict the costs.
        encoding: The encoding of a file that is not Unicode, such as "cp1251".
    """
    require_model(mdp, "audit")
    if sum(each is not None for each in (run, q, policy)) != 1:
        raise BellmapError("audit needs exactly one of a run, q= and policy=")
    if not (run is None or isinstance(run, Result | ValueTable | Agent) or hasattr(run, "predict")):
        raise BellmapError(f"say what the {type(run).__name__} is: pass it as q= or as policy=")
    if isinstance(run, Result):
        _check_same_task(mdp, run.table)
    if q is not None:
        policy = q_table_of(mdp, q, bool(negated), encoding)
    elif negated is not None:
        raise BellmapError("negated says what a Q-table holds, so it goes only with q")
    if isinstance(policy, os.PathLike):
        played = read_policy(mdp, policy, actions=actions, encoding=encoding)
    else:
        with naming_file(q) if isinstance(q, str | os.PathLike) else contextlib.nullcontext():
            played = policy_of(mdp, policy if run is None else run, actions)
    optimal = optimum_of(mdp)
    if q is not None and negated is None:
        assert played.believed is not None
        refuse_negated_costs(played.believed, optimal.table)
    return _graded(mdp, played, optimal, run if isinstance(run, Run) else None)


def _graded(mdp: MDP, policy: Policy, optimal: Solution, run: Run | None) -> Audit:
    problem = Problem.of(mdp)
    played = evaluate(mdp, policy, tol=AUDIT_TOLERANCE)
    loss = loss_of(optimal, played.worth, played.errors)
    refuse_likelier_order(mdp, policy, optimal, loss)
    stage_regret = None
    if mdp.horizon is None:
        wrong, regret = _mistakes(problem, optimal, played, policy)
    else:
        stage_regret = _regret_by_stage(problem, optimal, policy)
        wrong, regret = stage_regret.max(axis=0) > 0, stage_regret.max(axis=0)
    endless = np.zeros(mdp.n_states, bool)
    if problem.can_end and mdp.horizon is None:
        endless = reachability.never_finishing(problem, policy.weights > 0)
    return Audit(
        optimal=optimal,
        played=played,
        believed=policy.believed,
        loss=loss,
        wrong=wrong,
        regret=regret,
        endless=endless,
        reachable=reachability.reachable_from(problem, mdp.start > 0) & problem.acting,
        success=success_of(mdp, problem, policy, endless),
        run=run,
        stage_regret=stage_regret,
        note=order_note(mdp, policy),
        known_uniform_value=partial(_uniform_value, mdp, policy, played) if loss else None,
        known_parts=partial(_parts, mdp, optimal, policy, stage_regret)
        if loss
        else np.zeros((1, mdp.n_states)),
    )


def _parts(mdp: MDP, optimal: Solution, policy: Policy, regret: Floats | None) -> Floats | None:
    with contextlib.suppress(ArithmeticError):
        return loss_parts(mdp, optimal, policy, regret).parts
    return None


def _uniform_value(mdp: MDP, policy: Policy, played: Solution) -> float | None:
    is_uniform = np.array_equal(policy.weights, policy_of(mdp, "uniform").weights)
    return played.start_value if is_uniform and policy.stages is None else uniform_value_of(mdp)


def _check_same_task(mdp: MDP, table: ValueTable) -> None:
    advice = "To grade it here all the same, pass it as the policy"
    if table.model is None or table.model.dynamics is not mdp.dynamics:
        fingerprint = table.fingerprint
        if fingerprint is not None and fingerprint != mdp.fingerprint:
            raise BellmapError(
                f"the result comes from another model ({table.name}): its states, actions, "
                f"probabilities or rewards differ from those of {mdp.name}. {advice}"
            )
    expected = mdp.objective
    if is_by_position(table):
        # A model's environment pays costs as negative rewards.
        expected = dataclasses.replace(expected, minimize=False)
    if table.objective != expected:
        raise BellmapError(
            f"the result was made to {table.objective}, but the model is set to {mdp.objective}. "
            f"{advice}"
        )


def _regret(problem: Problem, pair_values: Floats, is_best: Flags, weights: Floats) -> Floats:
    """Return the sum over a of pi(a | s) (V*(s) - Q*(s, a)), in which ties count 0."""
    if not (mistaken := (weights > 0) & ~is_best).any():
        return np.zeros(problem.n_states)
    return problem.mean(weights * mistaken, problem.shortfall(pair_values))


def _regret_by_stage(problem: Problem, optimal: Solution, policy: Policy) -> Floats:
    stages = optimal.table.stages
    assert stages is not None
    regret = np.empty(stages.chosen.shape)
    for stage in stages_backwards(problem, optimal.objective.sign * stages.values):
        weights = policy.at(stage.number)
        regret[stage.number] = _regret(problem, stage.pair_values, stage.is_best, weights)
    return regret


def _mistakes(
    problem: Problem, optimal: Solution, played: Solution, policy: Policy
) -> tuple[Flags, Floats]:
    """Return which states are to blame for a loss, and what each costs.

    Tied actions can lose too, as when they circle. So a state that loses, although it never leads
    to a worse action, is wrong if it departs from the optimal policy.
    """
    table, used = optimal.table, policy.weights > 0
    regret = _regret(
        problem, optimal.objective.sign * table.pair_values, table.is_best, policy.weights
    )
    mistaken = used & ~table.is_best
    wrong = problem.owning(mistaken)
    lost = shortfalls(optimal, played.worth, played.errors)
    hidden = (lost > optimal.errors + played.errors) & (policy.weights[table.chosen] < 1) & ~wrong
    if hidden.any():
        hidden &= reachability.steps_to(problem, used, wrong) < 0
    return wrong | hidden, np.where(hidden, lost, regret)
