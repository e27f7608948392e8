"""`improve` and `from_log`: what can be had from a log of past decisions.

The docstring of this package describes the whole path from a log to advice.
"""

import dataclasses
import os
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError, require_seed
from bellmap._util.files import expand_user
from bellmap._util.progress import Progress
from bellmap._util.threads import one_blas_thread
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.offline.cross_fitting import HeldOutGain, cross_fit
from bellmap.offline.endings import LAST_STEP_ADVICE
from bellmap.offline.estimates import NO_PAIR, EmpiricalModel
from bellmap.offline.evidence import changes_and_trials
from bellmap.offline.fit import Fit, fit_model
from bellmap.offline.frontier import Frontier
from bellmap.offline.log import LogOptions, errors_naming_log, read_log
from bellmap.offline.proposal import read_proposal
from bellmap.offline.rare_loss import cancelling_loss
from bellmap.offline.safe_policy import MARGINS, CandidatePolicy, safe_policies
from bellmap.offline.uncertainty import PolicyIntervals, clip_to_sign_of_rewards, policy_intervals
from bellmap.results.improvement import Improvement
from bellmap.results.intervals import Interval
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import PolicyLike


class Options(LogOptions, ObjectiveOptions, total=False):
    """How to read a log, and the objective."""


def from_log(log: Any, **options: Unpack[Options]) -> MDP:
    """Fit a model to a log: an outcome's chance is its count over the tries of its pair.

    The model is marked as fitted, and every verdict on it says so. Its optimum flatters, since a
    solver picks the actions that were lucky; `improve` allows for that. A state that was entered
    but never acted in gets the one action "unknown", which goes on like the log's average step.

    Args:
        log: A path, a DataFrame, a dictionary of columns or a list of rows, with a row for each
            step: state, action and reward (or cost), with a next state, or else an episode and
            perhaps a time to order by.
        **options: The objective, and how to read the log.

            - `gamma`, `horizon`, `average` and `minimize` give the objective.
            - `start` is a state, a list of states or a mapping to probabilities. By default it is
              where the log's histories begin.
            - `last_step` says whether a history that is not marked "ends" or "continues" after its
              last row.
            - `dates` says whether dates are "dmy", "mdy" or "ymd".
            - `state`, `columns`, `ignore`, `sheet`, `encoding`, `reward`, `totals`, `reward_table`,
              `reward_columns`, `default_reward`, `negative_costs`, `terminal` and
              `terminal_rewards` are as for `from_table`.

    Returns:
        The fitted model.

    Raises:
        ModelError: If the log cannot be read, or can be read in more than one way, as when it does
            not show whether its histories end. Also if gamma is 1 and it shows no ending.

    Example:
        >>> import bellmap as bm
        >>> log = {"state": ["new"] * 4, "action": ["wait", "call", "call", "call"],
        ...        "reward": [1, 0, 3, 3], "next_state": ["done"] * 4}
        >>> mdp = bm.from_log(log, terminal=["done"], gamma=0.9)
        >>> best = bm.solve(mdp)
        >>> mdp.fitted, best.action("new"), round(best.start_value, 2)
        (True, 'call', 2.0)
    """
    with errors_naming_log(log):
        fit, _ = _read_and_fit(log, options)
    objective = fit.mdp.objective
    if objective.fitted_in_part or objective.kind != "discounted":
        return fit.mdp
    # A part of the model is also a guess if the histories barely reach their last states.
    model = EmpiricalModel.of(fit)
    exposure = Frontier(model).exposure(model.behaviour)
    return fit.mdp.as_fitted(in_part=exposure.total > 0)


def improve(
    log: Any, *, policy: PolicyLike = None, seed: int = 0, **options: Unpack[Options]
) -> Improvement:
    """Change the logged behaviour where the evidence supports it, and say what that is worth.

    It assumes that the state holds all that drove both the decisions and the outcomes. It never
    advises an action that the log has not tried in that state.

    Args:
        log: The log, as for `from_log`.
        policy: A policy of your own to get the intervals of instead. A mapping or a file may list
            only the states to change. The intervals hold only if you did not choose the policy by
            studying the same log.
        seed: Decides which steps are held out to grade the advice. The same seed gives the same
            result.
        **options: As for `from_log`, but `gamma` is required, and neither `horizon` nor `average`
            is allowed.

    Returns:
        The policy, with 95% intervals for its value, for that of today's practice and for the gain.
        It also lists the changes, and the actions that are worth trying more often.

    Raises:
        ModelError: If `from_log` would refuse the log, or the objective is not allowed. Also if
            much of the future lies beyond the states that the log acted in, or if gamma is 1 and
            today's practice or `policy` never ends from some state.
        BellmapError: If `policy` cannot be read, or can come to play what the log never tried.

    Example:
        >>> import bellmap as bm
        >>> log = {"state": ["new"] * 40, "action": ["wait", "call"] * 20,
        ...        "reward": [0, 1] * 20, "next_state": ["done"] * 40}
        >>> better = bm.improve(log, terminal=["done"], gamma=0.9)
        >>> better.action("new"), round(better.gain.estimate, 1), better.gain.low > 0
        ('call', 0.5, True)
        >>> waiting = bm.improve(log, policy={"new": "wait"}, terminal=["done"], gamma=0.9)
        >>> round(waiting.gain.estimate, 1)
        -0.5
    """
    seed = require_seed(seed)
    if options.get("horizon") is not None or options.get("average") or "gamma" not in options:
        raise ModelError("improve needs a gamma, and takes neither a horizon nor average reward")
    is_proposed = policy is not None
    # Threads gain nothing on these short dot products, and would make their rounding vary.
    with (
        errors_naming_log(log),
        one_blas_thread(),
        Progress("Weighing the evidence") as progress,
    ):
        progress.update(0)
        fit, remarks = _read_and_fit(log, options)
        model = EmpiricalModel.of(fit)
        frontier = Frontier(model)
        _refuse_unless_valued(frontier, model.behaviour, "today's practice")
        behaviour_values = model.values(model.behaviour)

        if is_proposed:
            candidate, policy_remarks = read_proposal(model, policy, options.get("encoding"))
            remarks += policy_remarks
            _refuse_unless_valued(frontier, candidate.weights, "the policy")
            held_out = None
        else:
            candidate, held_out = _choose_policy(model, frontier, behaviour_values, seed, progress)

        intervals = policy_intervals(model, behaviour_values, candidate, held_out)
        intervals = clip_to_sign_of_rewards(intervals, model.outcomes.reward)
        intervals, frontier_remarks = frontier.widen(intervals, candidate.weights)
        remarks += frontier_remarks

    if is_proposed and not candidate.is_changed.any():
        # The user asked about today's practice itself, which gains exactly nothing.
        no_gain = Interval(0.0, low=0.0, high=0.0)
        intervals = intervals._replace(value=intervals.current, gain=no_gain)
    return _as_improvement(model, behaviour_values, candidate, intervals, remarks, is_proposed)


def _read_and_fit(log: Any, options: Options) -> tuple[Fit, list[str]]:
    """Return the fit of a log, and remarks on how it was read."""
    objective_options: dict[str, Any] = {
        name: value for name, value in options.items() if name not in LogOptions.__annotations__
    }
    # A faulty objective or an unknown keyword is refused before a long file is read.
    Objective.of(**objective_options)
    steps, minimize = read_log(log, options, cast(ObjectiveOptions, objective_options))
    objective_options["minimize"] = minimize
    objective = Objective.of(**objective_options)

    fit = fit_model(steps, objective, options.get("start"), options.get("terminal_rewards"))
    if objective.kind == "total" and not fit.mdp.dynamics.terminated.any():
        raise ModelError(
            f"gamma 1 needs histories that end, and the log shows no ending. {LAST_STEP_ADVICE}"
        )

    mdp = dataclasses.replace(fit.mdp.replace(name="log"), side_paths=steps.side_paths)
    if isinstance(log, str | os.PathLike):
        mdp = dataclasses.replace(mdp, name=Path(log).name, path=expand_user(log).resolve())

    remarks = list(steps.notes)
    undecided_states = mdp.space.pair_state[fit.tries == 0]
    if len(undecided_states) > 0:
        states = mdp.space.describe_states(undecided_states)
        remarks.append(
            f"the log has no outcome of a decision in {states}; an average step stands in"
        )
    return dataclasses.replace(fit, mdp=mdp), remarks


def _refuse_unless_valued(frontier: Frontier, weights: Floats, policy_name: str) -> None:
    """Refuse a policy that never ends at gamma 1, or that goes far past the log's frontier."""
    model = frontier.model
    endless_states = np.flatnonzero(model.endless_states(weights))
    if len(endless_states) > 0:
        state = model.outcomes.space.state_names(endless_states[:1])[0]
        raise ModelError(
            f"as far as the log shows, {policy_name} never ends from state {state}; "
            "use a gamma below 1"
        )
    frontier.refuse_too_short(weights, policy_name)


def _choose_policy(
    model: EmpiricalModel,
    frontier: Frontier,
    behaviour_values: Floats,
    seed: int,
    progress: Progress,
) -> tuple[CandidatePolicy, HeldOutGain | None]:
    """Return the policy to advise with its held-out gain, or else the behaviour and None.

    Changes are made only if steps that had no part in choosing them show a gain, and that gain
    outweighs the risk that the changes add past the frontier.
    """
    policy_by_margin = dict(zip(MARGINS, safe_policies(model, behaviour_values), strict=True))
    if any(policy.is_changed.any() for policy in policy_by_margin.values()):
        held_out = cross_fit(model, behaviour_values, seed, progress)
        policy = policy_by_margin[held_out.margin]
        if policy.is_changed.any() and held_out.gain > frontier.added_risk(policy.weights):
            return policy, held_out
    return CandidatePolicy.unchanged(model), None


def _as_improvement(
    model: EmpiricalModel,
    behaviour_values: Floats,
    policy: CandidatePolicy,
    intervals: PolicyIntervals,
    remarks: list[str],
    is_proposed: bool,
) -> Improvement:
    """Gather the result, with the evidence for it, and give costs their own sign again."""
    fit = model.outcomes.fit
    values = model.values(policy.shrunk_weights)
    table = _value_table(model, policy, values)
    gain = intervals.gain.estimate
    changes, trials = changes_and_trials(model, behaviour_values, policy, values, gain)
    minimize = fit.mdp.objective.minimize
    return Improvement(
        table=table,
        tries=fit.tries,
        value=-intervals.value if minimize else intervals.value,
        current=-intervals.current if minimize else intervals.current,
        gain=intervals.gain,
        changes=changes,
        trials=trials,
        is_proposed=is_proposed,
        remarks=remarks,
        rare_loss=cancelling_loss(model, policy.weights, gain),
        path=fit.mdp.path,
    )


def _value_table(model: EmpiricalModel, policy: CandidatePolicy, values: Floats) -> ValueTable:
    """Return the table of a policy that has these `values`, in the user's signs."""
    mdp = model.outcomes.fit.mdp
    likeliest_pair = model.outcomes.best_pairs(policy.weights)
    is_likeliest = np.zeros(mdp.space.n_pairs, bool)
    is_likeliest[likeliest_pair[likeliest_pair != NO_PAIR]] = True
    # Adding 0 turns a negated 0 into a plain one, which prints without a sign.
    table = ValueTable.over(
        mdp,
        values=mdp.objective.sign * values + 0.0,
        pair_values=mdp.objective.sign * model.q_values(values) + 0.0,
        chosen=likeliest_pair,
        is_best=is_likeliest,
    )
    return dataclasses.replace(table, weights=policy.weights)
