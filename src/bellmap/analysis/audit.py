"""`audit`: how far a policy is from optimal, and where.

An audit reads the policy, solves the model, evaluates the policy exactly, and compares the two.
"""

import dataclasses
import os
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError, naming_file
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.progress import Progress
from bellmap._util.threads import requested_threads, using_threads
from bellmap.analysis.action_order import likelier_order, order_note, refuse_likelier_order
from bellmap.analysis.diagnosis.diagnose import GradedValues
from bellmap.analysis.diagnosis.estimates import Truth
from bellmap.analysis.loss import (
    AUDIT_TOLERANCE,
    evaluate_against,
    loss_of,
    optimum_of,
    problem_of_steps,
    uniform_value_of,
)
from bellmap.analysis.loss_parts import gaps_by_stage, loss_parts
from bellmap.analysis.mistakes import regret_of, wrong_states_and_regret
from bellmap.analysis.success import success_of
from bellmap.analysis.value_error import value_error_of
from bellmap.model.mdp import MDP, require_model
from bellmap.model.plain import is_ordinary, model_of_steps, work_size
from bellmap.planning.by_stage import plays_by_stage
from bellmap.planning.graph import reachability
from bellmap.planning.objectives.horizon import stages_backwards
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import solve_warm_started
from bellmap.results.audit import Audit, Success
from bellmap.results.result import Result
from bellmap.results.run import Run
from bellmap.results.solution import Solution
from bellmap.results.value_table import Agent, ValueTable
from bellmap.sources.policies.files import q_table_of, read_policy
from bellmap.sources.policies.order import Actions, order_of
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of
from bellmap.sources.policies.positions import is_by_position
from bellmap.sources.policies.q_table import QTable
from bellmap.sources.unrolled import reach_by_stage

_SHAPED_NOTE = (
    "the policy comes from shaped rewards and is graded on the original ones, so the values and "
    "returns that came with it cannot be compared with the optimum"
)
_SHAPED_ADVICE = (
    "the gap may come from the shaping or from the learning; to tell which, audit the solution of "
    "the shaped model here, which loses only what the shaping costs"
)


@with_keyword_hints
def audit(
    mdp: MDP,
    run: Result | ValueTable | Agent | Any = None,
    *,
    q: object = None,
    policy: PolicyLike = None,
    actions: Actions = None,
    negated: bool | None = None,
    encoding: str | None = None,
    threads: int | None = None,
) -> Audit:
    """Grade the policy that would really be played against the true optimum.

    Give exactly one of `run`, `q` and `policy`.

    Args:
        mdp: The model on which the policy is graded.
        run: What `learn` or `solve` returned, an agent, or anything with the `predict` of
            Stable-Baselines3.
        q: A states x actions array, a DataFrame, a mapping or a file. Its first best action in
            each state is graded, among those that the stage allows. Under a horizon, a table may
            have a column stage, and an array may be stages x states x actions.
        policy: Any policy that `evaluate` takes, or the `Path` of a file.
        actions: What the unnamed columns of `q` or `policy`, or the numbers 0, 1, 2 ..., stand
            for. By default they are the model's actions in order.
        negated: Whether `q` holds the model's costs as negative rewards, as a table learned on
            `to_gymnasium` does.
        encoding: The encoding of a file that is not Unicode, such as "cp1251".
        threads: The most threads to use, as for `solve`.

    Returns:
        An `Audit`, with the policy's exact value, its loss against the optimum, and the states in
        which it goes wrong. For a Q-table, an agent or a run, it also has the `value_error`, and
        the likely `cause` of wrong values with a `diagnosis` in words. A model with stages,
        durations or rates gets no cause and no diagnosis.

    Raises:
        BellmapError: If the policy cannot be read, if `run` was made for another model or
            objective, or if a policy seems to number its actions in another order.
        ModelError: If the model's objective has no answer, or the policy has no value.

    Example:
        >>> import bellmap as bm
        >>> rows = [("home", "rest", "home", 1, 1), ("home", "work", "home", 1, 2)]
        >>> mdp = bm.from_table(rows, gamma=0.5)
        >>> grade = bm.audit(mdp, policy={"home": "rest"})
        >>> round(grade.policy_value, 6), round(grade.optimal_value, 6), round(grade.loss, 6)
        (2.0, 4.0, 2.0)
        >>> grade.wrong_states
        ['home']
    """
    require_model(mdp, "audit", may_be_unlisted=True)
    sources = [source for source in (run, q, policy) if source is not None]
    if len(sources) != 1:
        raise BellmapError("audit needs exactly one of a run, q= and policy=")
    refuse_estimate(mdp, sources[0])
    if run is not None:
        _check_run(mdp, run)
    if q is None and negated is not None:
        raise BellmapError("negated says what a Q-table holds, so it goes only with q")

    q_table = None
    if q is not None:
        can_diagnose = is_ordinary(mdp) and mdp.unlisted is None
        q_table = q_table_of(mdp, q, bool(negated), encoding, allow_swapped=can_diagnose)
        played = _greedy_policy(mdp, q, q_table, actions)
    elif isinstance(policy, os.PathLike):
        played = read_policy(mdp, policy, actions=actions, encoding=encoding)
    else:
        played = policy_of(mdp, sources[0], actions)

    with using_threads(threads, work_size(mdp)):
        if mdp.unlisted is not None:
            from bellmap.analysis.unlisted_audit import audit_unlisted

            return audit_unlisted(mdp, played, q is not None or isinstance(run, Run | Agent))
        auditor = Auditor(mdp)
        if q_table is not None:
            return auditor.audit_q_table(played, q_table, actions)
        if isinstance(run, Run | Agent | ValueTable):
            return auditor.audit_learner(played, run)
        grade = auditor.audit_policy(played)
        refuse_likelier_order(mdp, played, grade.optimal, grade.loss)
        return grade


class Auditor:
    """A solved model, against which any number of policies can be audited once they are read."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        # One problem serves throughout, so that its shared rows and its graph are found only once.
        problem = problem_of_steps(mdp)
        if problem is None or mdp.timing is not None:
            optimal = optimum_of(mdp)
        else:
            with Progress("Solving") as progress:
                optimal = solve_warm_started(mdp, problem, None, AUDIT_TOLERANCE, Tracker(progress))
        if problem is None:
            reachable = np.asarray(reach_by_stage(mdp).acting.any(axis=0))
        else:
            reachable = reachability.reachable_from(problem, mdp.start > 0) & problem.acting
        self.truth = Truth(mdp, optimal, reachable)
        self._problem = problem
        self._random_play = _RandomPlay(mdp, requested_threads())

    def audit_policy(self, policy: Policy, run: Run | None = None) -> Audit:
        """Audit what a policy plays, and not any values that it came with."""
        if not _is_shaped(self.mdp, policy):
            return _grade(self.truth, self._problem, self._random_play, policy, run)
        # Its values estimate other rewards, so they cannot be graded on this model.
        policy = dataclasses.replace(policy, believed=None)
        return _with_shaping_note(_grade(self.truth, self._problem, self._random_play, policy, run))

    def audit_q_table(
        self, policy: Policy, q_table: QTable, actions: Actions, offers_options: bool = True
    ) -> Audit:
        """Audit a Q-table, whose greedy `policy` was read with these `actions`.

        `offers_options` says that whoever reads the diagnosis can audit again with other options.
        """
        grade = self.audit_policy(policy)
        if not is_ordinary(self.mdp):
            return _with_value_error(grade)
        order = order_of(self.mdp.space, actions)
        values = GradedValues(
            self.truth,
            grade.believed,
            stored=q_table.stored(order),
            columns=None if q_table.order else order,
            seems_swapped=q_table.seems_swapped,
            likelier_order=partial(likelier_order, self.mdp, policy, grade.optimal, grade.loss),
            offers_options=offers_options,
            threads=requested_threads(),
        )
        return _with_values(grade, values)

    def audit_learner(self, policy: Policy, source: Run | Agent | ValueTable) -> Audit:
        """Audit the `policy` of a run, an agent or a value table, together with its values."""
        run = source if isinstance(source, Run) else None
        grade = self.audit_policy(policy, run)
        if _is_shaped(self.mdp, policy):
            return grade
        if not is_ordinary(self.mdp):
            return _with_value_error(grade)
        table = grade.believed
        if table is None and run is not None and not is_by_position(run.table):
            # A live run has only the states that it met, which are matched by their labels.
            table = run.table
        values = GradedValues(self.truth, table, run, threads=requested_threads())
        return _with_values(grade, values)


@dataclasses.dataclass(frozen=True, eq=False)
class _RandomPlay:
    """The value of uniformly random play, which the audits of one model share."""

    mdp: MDP
    threads: int | None

    @cached_property
    def _weights(self) -> Floats:
        return policy_of(self.mdp, "uniform").weights

    @cached_property
    def _value(self) -> float | None:
        with using_threads(self.threads, self.mdp.space.n_pairs):
            return uniform_value_of(self.mdp)

    def start_value(self, policy: Policy, played: Solution) -> float | None:
        """Return its value from the start, which is at hand if it is the policy that was graded."""
        if policy.stages is None and np.array_equal(policy.weights, self._weights):
            return played.start_value
        return self._value


def _is_shaped(mdp: MDP, policy: Policy) -> bool:
    return policy.believed is not None and policy.believed.is_from_shaping_of(mdp)


def _with_values(grade: Audit, values: GradedValues) -> Audit:
    return dataclasses.replace(
        grade, known_value_error=values.value_error, known_finding=values.finding
    )


def _with_value_error(grade: Audit) -> Audit:
    """Add how far the values are off, without looking for a cause."""
    if grade.believed is None:
        return grade
    value_error = partial(value_error_of, grade.believed, grade.optimal.table, grade.reachable)
    return dataclasses.replace(grade, known_value_error=value_error)


def _with_shaping_note(grade: Audit) -> Audit:
    if grade.run is None or grade.is_near:
        return dataclasses.replace(grade, note=_SHAPED_NOTE)
    return dataclasses.replace(grade, note=f"{_SHAPED_NOTE}; {_SHAPED_ADVICE}")


def refuse_estimate(mdp: MDP, source: object) -> None:
    """Refuse what `estimate` returned, whose one action stands for following a given policy."""
    if not isinstance(source, Run) or len(source.actions) > 1:
        return
    is_from_model = list(source.actions) == ["follow"] and list(mdp.actions) != ["follow"]
    is_live = source.table.fingerprint is None and mdp.n_actions > 1
    if is_from_model or is_live:
        raise BellmapError(
            "an estimate holds the values of a given policy, and has no policy of its own to "
            "grade. Compare its V with that of evaluate(mdp, policy), or grade the policy itself "
            "with audit(mdp, policy=policy)"
        )


def _check_run(mdp: MDP, run: object) -> None:
    """Refuse a `run` that might be either a Q-table or a policy, or that is for another task."""
    if isinstance(run, Result):
        difference = task_difference(mdp, run.table)
        if difference:
            raise BellmapError(
                f"{difference}. To grade it here all the same, pass it as the policy"
            )
    elif not isinstance(run, ValueTable | Agent) and not hasattr(run, "predict"):
        raise BellmapError(f"say what the {type(run).__name__} is: pass it as q= or as policy=")


def task_difference(mdp: MDP, table: ValueTable) -> str | None:
    """Say so if a table was made for other dynamics or another objective than those of `mdp`."""
    if table.model is None or not _have_same_outcomes(table.model, mdp):
        fingerprint = table.fingerprint
        if fingerprint is not None and mdp.fingerprint not in (fingerprint, table.shaped_from):
            return (
                f"the result comes from another model ({table.name}): its states, actions, "
                f"probabilities or rewards differ from those of {mdp.name}"
            )
    expected = mdp.objective
    if is_by_position(table):
        # A model's environment pays costs as negative rewards.
        expected = dataclasses.replace(expected, minimize=False)
    if table.objective != expected:
        return f"the result was made to {table.objective}, but the model is set to {mdp.objective}"
    return None


def _have_same_outcomes(mdp: MDP, other: MDP) -> bool:
    """Whether two models share their arrays, so that their fingerprints need not be compared."""
    return mdp.stored_dynamics is other.stored_dynamics and mdp.timing is other.timing


def _greedy_policy(mdp: MDP, q: object, q_table: QTable, actions: Actions) -> Policy:
    """Return the policy of the first best actions of `q_table`, which was read from `q`."""
    if isinstance(q, str | os.PathLike):
        with naming_file(q):
            return policy_of(mdp, q_table, actions)
    return policy_of(mdp, q_table, actions)


def _grade(
    truth: Truth, problem: Problem | None, random_play: _RandomPlay, policy: Policy, run: Run | None
) -> Audit:
    """Evaluate a policy that has been read, and compare it with the optimum."""
    mdp = truth.mdp
    optimal = truth.solution
    played = evaluate_against(mdp, problem, optimal, policy)
    loss = loss_of(optimal, played.worth, played.errors)

    endless = np.zeros(mdp.n_states, bool)
    if mdp.horizon is None:
        assert problem is not None
        stage_regret = None
        wrong, regret = wrong_states_and_regret(problem, optimal, played, policy)
        if problem.can_end:
            endless = reachability.never_finishing(problem, policy.weights > 0)
    else:
        stage_regret = _regret_by_stage(problem, optimal, policy)
        if run is not None:
            # A learner cannot know a state at a stage at which no episode can be there.
            stage_regret[~reach_by_stage(mdp).acting[:-1]] = 0
        regret = stage_regret.max(axis=0)
        wrong = regret > 0

    # Each of these takes a further solve, so the audit gets functions to call when it is asked.
    success = partial(_success, mdp, policy, endless)
    uniform_value = None
    parts: Floats | Callable[[], Floats | None]
    if loss == 0:
        parts = np.zeros((1, mdp.n_states))
    else:
        threads = requested_threads()
        uniform_value = partial(random_play.start_value, policy, played)
        parts = partial(_loss_parts_if_solvable, mdp, optimal, policy, stage_regret, threads)
    return Audit(
        optimal=optimal,
        played=played,
        believed=policy.believed,
        loss=loss,
        wrong=wrong,
        regret=regret,
        endless=endless,
        reachable=truth.reachable,
        known_success=success,
        run=run,
        stage_regret=stage_regret,
        note=order_note(mdp, policy),
        known_uniform_value=uniform_value,
        known_parts=parts,
    )


def _success(mdp: MDP, policy: Policy, endless: Flags) -> Success | None:
    """Return a policy's chance of success, which does not depend on how long its steps take."""
    problem = problem_of_steps(mdp)
    if problem is not None:
        return success_of(model_of_steps(mdp), problem, policy, endless)
    if not mdp.stored_dynamics.terminated.any():
        return None
    limit = min(limit for limit in (mdp.horizon, mdp.step_limit) if limit)
    chance_of_going_on = plays_by_stage(mdp, policy).mass.sum(axis=1)
    chance = np.clip(chance_of_going_on[0] - chance_of_going_on[limit], 0, 1)
    return Success(float(chance), at_goal=False, step_limit=limit)


def _loss_parts_if_solvable(
    mdp: MDP, optimal: Solution, policy: Policy, stage_regret: Floats | None, threads: int | None
) -> Floats | None:
    try:
        with using_threads(threads, mdp.space.n_pairs):
            return loss_parts(mdp, optimal, policy, stage_regret).parts
    except ArithmeticError:
        return None


def _regret_by_stage(problem: Problem | None, optimal: Solution, policy: Policy) -> Floats:
    """Return the regret under a horizon, as stages x states."""
    stages = optimal.table.stages
    assert stages is not None
    regret = np.empty(stages.chosen.shape)
    if problem is None:
        space = optimal.table.space
        for number, gaps in enumerate(gaps_by_stage(problem, optimal)):
            weights = policy.at(number)
            played_gaps = weights * np.where(weights > 0, gaps, 0)
            regret[number] = np.bincount(space.pair_state, played_gaps, len(space.states))
        return regret
    for stage in stages_backwards(problem, optimal.objective.sign * stages.values):
        weights = policy.at(stage.number)
        regret[stage.number] = regret_of(problem, stage.pair_values, stage.is_best, weights)
    return regret
