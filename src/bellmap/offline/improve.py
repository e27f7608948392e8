"""`improve` and `from_log`: what can be had from a log of past decisions."""

import dataclasses
import os
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError, require_seed
from bellmap._util.files import expanded
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.offline.endings import CHOOSE
from bellmap.offline.estimates import EmpiricalModel, FittedOutcomes
from bellmap.offline.evidence import evidence
from bellmap.offline.fit import Fit, fitted
from bellmap.offline.frontier import Frontier
from bellmap.offline.log import LogOptions, naming_log, read_log
from bellmap.offline.proposal import proposal
from bellmap.offline.rare_loss import cancelling_loss
from bellmap.offline.safe_policy import MARGINS, CandidatePolicy, safe_choices, unchanged
from bellmap.offline.uncertainty import HeldOutGain, PolicyIntervals, cross_fitted, intervals
from bellmap.results.improvement import Improvement
from bellmap.results.intervals import Interval
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import PolicyLike


class Options(LogOptions, ObjectiveOptions, total=False):
    """How to read a log, and the objective."""


def from_log(log: Any, **options: Unpack[Options]) -> MDP:
    """Fit a model to a log: each outcome's chance is its share of the times that it could occur.

    The model is marked as fitted, and every verdict on it says so. Its optimum flatters, since a
    solver picks the actions that were lucky; `improve` allows for that.

    Args:
        log: A path or a DataFrame with a row for each step: state, action and reward (or cost),
            with a next state, or else an episode and perhaps a time to order by.
        options: The objective, and as for `from_table`: `state`, `columns`, `ignore`, `sheet`,
            `encoding`, `reward`, `totals`, `reward_table`, `reward_columns`, `default_reward`,
            `negative_costs`, `start`, `terminal` and `terminal_rewards`.
            `last_step` says whether a history "ends" or "continues" after its last row, and
            `dates` whether they are "dmy", "mdy" or "ymd".
    """
    with naming_log(log):
        fit, _ = _fit(log, options)
    if fit.mdp.objective.fitted_in_part or fit.mdp.objective.kind != "discounted":
        return fit.mdp
    counts = FittedOutcomes(fit)
    model = EmpiricalModel(counts, counts.seen, fit.mdp.start)
    return fit.mdp.as_fitted(in_part=Frontier(model).exposure(model.behaviour).total > 0)


def improve(
    log: Any, *, policy: PolicyLike = None, seed: int = 0, **options: Unpack[Options]
) -> Improvement:
    """Change the logged behaviour where the evidence supports it, and say what that is worth.

    It assumes that the state holds all that drove both the decisions and the outcomes. A log is
    refused if much of the value lies beyond the states that it acted in.

    Args:
        log: As for `from_log`, and so are the options. The objective needs a gamma.
        policy: A policy of your own to get the intervals of instead. A mapping may list only the
            states to change. It is refused if it can come to play what the log never tried.
        seed: The same seed gives the same result.
    """
    seed = require_seed(seed)
    if options.get("horizon") is not None or options.get("average") or "gamma" not in options:
        raise ModelError("improve needs a gamma, and takes neither a horizon nor average reward")
    # Threads gain nothing on these short dot products, and would make their rounding vary.
    with (
        naming_log(log),
        threadpool_limits(1, "blas"),
        Progress("Weighing the evidence") as progress,
    ):
        progress.update(0)
        fit, notes = _fit(log, options)
        counts = FittedOutcomes(fit)
        model = EmpiricalModel(counts, counts.seen, fit.mdp.start)
        _refuse_endless(model, model.behaviour, "today's practice")
        frontier = Frontier(model)
        frontier.refuse_too_short(model.behaviour, "today's practice")
        today = model.values(model.behaviour)
        if policy is None:
            choice, graded = _advised(model, frontier, today, seed, progress)
        else:
            (choice, more), graded = proposal(model, policy, options.get("encoding")), None
            notes += more
            _refuse_endless(model, choice.weights, "the policy")
            frontier.refuse_too_short(choice.weights, "the policy")
        figures = _keeping_sign(intervals(model, today, choice, graded), model.counts.reward)
        figures, remarks = frontier.widened(figures, choice.weights)
    if policy is not None and (choice.changed < 0).all():
        figures = PolicyIntervals(figures.current, figures.current, Interval(0.0, 0.0, 0.0))
    return _result(model, today, choice, figures, notes + remarks, policy is not None)


def _advised(
    model: EmpiricalModel, frontier: Frontier, today: Floats, seed: int, progress: Progress
) -> tuple[CandidatePolicy, HeldOutGain | None]:
    """Make changes only if steps that had no part in choosing them bear them out."""
    choices = dict(zip(MARGINS, safe_choices(model, today, MARGINS), strict=True))
    if any((each.changed >= 0).any() for each in choices.values()):
        graded = cross_fitted(model, today, seed, progress)
        choice = choices[graded.margin]
        if (choice.changed >= 0).any() and graded.gain > frontier.added_risk(choice.weights):
            return choice, graded
    return unchanged(model), None


def _fit(log: Any, options: Options) -> tuple[Fit, list[str]]:
    aim: Any = {
        name: each for name, each in options.items() if name not in LogOptions.__annotations__
    }
    Objective.of(**aim)
    steps, minimize = read_log(log, options, aim)
    goal = Objective.of(**aim | {"minimize": minimize})
    fit = fitted(steps, goal, options.get("start"), options.get("terminal_rewards"))
    if goal.kind == "total" and not fit.mdp.dynamics.terminated.any():
        raise ModelError(f"gamma 1 needs histories that end, and the log shows no ending. {CHOOSE}")
    mdp = dataclasses.replace(fit.mdp.replace(name="log"), side_paths=steps.side_paths)
    notes = list(steps.notes)
    if isinstance(log, str | os.PathLike):
        mdp = dataclasses.replace(mdp, name=Path(log).name, path=expanded(log).resolve())
    if len(unknown := mdp.space.pair_state[fit.tries == 0]):
        which = mdp.space.some_states(unknown)
        notes.append(f"the log has no outcome of a decision in {which}; an average step stands in")
    return dataclasses.replace(fit, mdp=mdp), notes


def _refuse_endless(model: EmpiricalModel, weights: Floats, whose: str) -> None:
    for state in np.flatnonzero(model.endless(weights))[:1]:
        name = model.counts.space.state_names(np.array([state]))[0]
        raise ModelError(
            f"as far as the log shows, {whose} never ends from state {name}; use a gamma below 1"
        )


def _keeping_sign(figures: PolicyIntervals, rewards: Floats) -> PolicyIntervals:
    """Cut the two values and their intervals off at 0 if the logged rewards lie on one side."""
    low = 0.0 if rewards.min() >= 0 < rewards.max() else -np.inf
    high = 0.0 if rewards.min() < 0 >= rewards.max() else np.inf
    value = Interval(*np.clip(dataclasses.astuple(figures.value), low, high).tolist())
    current = Interval(*np.clip(dataclasses.astuple(figures.current), low, high).tolist())
    cut = value.estimate - figures.value.estimate
    gain = dataclasses.replace(figures.gain, estimate=figures.gain.estimate + cut)
    return PolicyIntervals(value, current, gain)


def _result(
    model: EmpiricalModel,
    today: Floats,
    choice: CandidatePolicy,
    figures: PolicyIntervals,
    notes: list[str],
    is_proposed: bool,
) -> Improvement:
    mdp = model.counts.fit.mdp
    values = model.values(choice.believed)
    chosen = model.counts.best_pairs(choice.weights)
    is_best = np.bincount(chosen[chosen >= 0], minlength=mdp.space.n_pairs) > 0
    signed_values = mdp.objective.sign * values + 0.0
    signed_q_values = mdp.objective.sign * model.q_values(values) + 0.0
    table = ValueTable.over(mdp, signed_values, signed_q_values, chosen, is_best)
    changes, trials = evidence(model, today, choice, values, figures.gain.estimate)
    return Improvement(
        table=dataclasses.replace(table, weights=choice.weights),
        tries=model.counts.fit.tries,
        value=-figures.value if mdp.objective.minimize else figures.value,
        current=-figures.current if mdp.objective.minimize else figures.current,
        gain=figures.gain,
        changes=changes,
        trials=trials,
        is_proposed=is_proposed,
        remarks=notes,
        rare_loss=cancelling_loss(model, choice.weights, figures.gain.estimate),
        path=mdp.path,
    )
