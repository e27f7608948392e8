"""What would help a run that fell short, going by what the run itself shows.

More steps are advised only if the run was still getting somewhere. Default step sizes and
exploration fade with the budget, so the end of any run improves a little. So the progress is
measured in the middle. benchmarks/diagnosis.py follows the advice, and counts how often it helps.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, group_argmax
from bellmap._util.errors import ModelError
from bellmap.analysis.diagnosis.estimates import Estimates
from bellmap.analysis.diagnosis.training import Signs
from bellmap.learning.defaults import MIN_MODEL_STEPS
from bellmap.planning.evaluate import evaluate
from bellmap.planning.tolerance import Tolerance
from bellmap.results.audit import Cause
from bellmap.results.run import Run
from bellmap.sources.policies.policy import Policy

ON_POLICY_LEARNERS = (
    "sarsa",
    "expected-sarsa",
    "n-step-sarsa",
    "sarsa-lambda",
    "monte-carlo",
    "actor-critic",
    "reinforce",
)
# The maximum in these learners' targets turns noise into overestimates.
_MAXIMISING_LEARNERS = ("q-learning", "q-lambda", "dyna-q")
# Left out, each of these settings has a default that adapts to the task, except in DQN and
# the learners for bandits.
_EXPLORATION_SETTINGS = ("epsilon", "temperature", "bonus", "exploration")
_ADAPTIVE_SETTINGS = ("alpha", *_EXPLORATION_SETTINGS)

# A run is advised to take several times as many steps, since a few more seldom help. After a very
# short run, even that would be too few.
_STEPS_FACTOR = 4
_FEWEST_ADVISED_STEPS = 100_000
# Progress is measured between these two parts of the run, each by a few snapshots.
_EARLY_SHARES = (0.15, 0.25, 0.35)
_MIDDLE_SHARES = (0.55, 0.65, 0.75)
# A loss was still falling if it lost this share between the two, and values were still moving
# towards the true ones if their lag behind those lost this share.
_LOSS_FALL = 0.3
_LAG_FALL = 0.03
# A mean return was still rising if it gained this many standard errors.
_RETURN_RISE = 3
_ROUGH_TOLERANCE = Tolerance(aim=1e-5)
# A run with fewer steps than this for each pair has hardly begun.
_FEWEST_STEPS_PER_PAIR = 30
# With fewer than this, progress may be too slow or too noisy to show.
_FEW_STEPS_PER_PAIR = 200
# Under a horizon only the returns show progress, and their noise hides it for longer.
_FEW_STEPS_PER_STAGE_AND_PAIR = 1000
# An on-policy learner that ends with this epsilon or more has learned to allow for its exploring.
_NOTABLE_EPSILON = 0.02
# Values are overestimated if they are typically too high by this share.
_NOTABLE_BIAS = 0.005
# With at least this many actions in a state, one of them is always overestimated by luck.
_MANY_ACTIONS = 8


class Remedy(NamedTuple):
    """One thing to do, the evidence for it, and the cause that it would remove."""

    evidence: str
    action: str
    cause: Cause | None = None


@dataclass(frozen=True)
class _LearningCurve:
    """The snapshots by which a run's progress is measured."""

    run: Run
    estimates: Estimates
    early: list[int]
    """The positions of a few early snapshots."""
    middle: list[int]
    """The positions of a few from just after the middle."""

    @cached_property
    def middle_losses(self) -> list[float]:
        """What the greedy policy of each middle snapshot loses."""
        return [_loss_at(self.run, self.estimates, moment) for moment in self.middle]


def remedy_for(run: Run, estimates: Estimates | None, signs: Signs | None, is_own: bool) -> Remedy:
    """Return what is likeliest to help. `is_own` says that the learner is the user's own code."""
    remedy = next(_remedies(run, estimates, signs, is_own))
    unmentioned = [
        name for name in _overridden(run, _ADAPTIVE_SETTINGS) if name not in remedy.action
    ]
    if not unmentioned:
        return remedy
    return remedy._replace(action=f"{remedy.action}; if that is not enough, {_omit(unmentioned)}")


def _remedies(
    run: Run, estimates: Estimates | None, signs: Signs | None, is_own: bool
) -> Iterator[Remedy]:
    """Yield the remedies that the evidence supports, the likeliest first. There is always one."""
    curve = _learning_curve(run, estimates)
    progress = _progress(run, curve)
    if run.settings.get("features"):
        # Features may need few steps for each pair, so a long run is never called short.
        enough_steps = min(_FEW_STEPS_PER_PAIR * run.table.space.n_pairs, _FEWEST_ADVISED_STEPS)
        if run.steps < enough_steps:
            yield _more_steps(run, "the run was too short to show what its features can do")
        yield Remedy(
            "features give similar states similar values, which may be too coarse here",
            "use finer features, or leave out features to learn a table",
        )

    if signs is not None and estimates is not None:
        yield from _remedies_by_signs(run, estimates, signs, progress, is_own)
    if progress:
        yield _more_steps(run, progress)

    stalled = "the run had stopped improving, so more steps may not help"
    overridden = _overridden(run, _ADAPTIVE_SETTINGS)
    if overridden:
        yield Remedy(stalled, _omit(overridden))
    if curve is not None and _wavers_with_noise(run, curve):
        evidence = "the run's policy was still wavering with noise, which a longer run averages out"
        yield _more_steps(run, evidence, MIN_MODEL_STEPS)
    yield Remedy(stalled, _another_learner(run))


def _remedies_by_signs(
    run: Run, estimates: Estimates, signs: Signs, progress: str | None, is_own: bool
) -> Iterator[Remedy]:
    """Yield the remedies for what more steps would not cure."""
    space = estimates.truth.mdp.space
    n_pairs = np.count_nonzero(estimates.truth.reachable[space.pair_state])
    exploration = _overridden(run, _EXPLORATION_SETTINGS)
    if progress and run.steps < _FEWEST_STEPS_PER_PAIR * n_pairs:
        yield _more_steps(run, progress)

    untried = _seldom_tried_share(run, estimates)
    if untried > 1 / 10 and (exploration or not progress):
        evidence = (
            "the run hardly tried the best action in states where the optimal policy spends "
            f"{untried:.0%} of its time"
        )
        if exploration:
            yield Remedy(evidence, f"explore more: {_omit(exploration)}")
        elif is_own:
            yield Remedy(evidence, "explore more, as with a larger epsilon")
        else:
            yield Remedy(evidence, _another_learner(run))

    is_behind = signs.cause == "too-few-steps" and progress is not None
    if learns_its_exploring(run) and exploration and not is_behind:
        yield Remedy(
            "the learner is on-policy, so it learns what is best while it explores, and "
            f"epsilon was still {run.epsilons[-1]:.2g} at the end",
            f"{_another_learner(run)}, which learns the greedy policy whatever it explores",
            "on-policy",
        )

    if signs.is_noisy:
        evidence = "the values scatter widely around their targets"
        if _overridden(run, ["alpha"]):
            yield Remedy(evidence, f"let the step size fade: {_omit(['alpha'])}", "noisy")
        if is_own:
            yield Remedy(evidence, "use a smaller step size, or let it fade", "noisy")

    n_actions = int(np.diff(space.pair_offsets).max())
    is_overestimated = signs.bias > _NOTABLE_BIAS and signs.scatter > 0
    started_lower = estimates.initial < estimates.truth.largest_value
    maximises_noise = run.learner in _MAXIMISING_LEARNERS and n_actions >= _MANY_ACTIONS
    if is_overestimated and started_lower and maximises_noise:
        yield Remedy(
            f"the values are too high, since the best of up to {n_actions:,} noisy estimates is "
            "usually a lucky one",
            "use double-q, or a learner that plans, such as psrl",
            "noisy",
        )


def learns_its_exploring(run: Run) -> bool:
    """Whether a run's learner is on-policy, and was still exploring at the end."""
    if run.learner not in ON_POLICY_LEARNERS or len(run.epsilons) == 0:
        return False
    return bool(run.epsilons[-1] >= _NOTABLE_EPSILON)


def _overridden(run: Run, names: Sequence[str]) -> list[str]:
    """Return those of the settings that the user gave, in place of a default that adapts."""
    if run.learner in ("dqn", "ucb", "gradient-bandit"):
        return []
    return [name for name in names if name in run.given]


def _omit(names: list[str]) -> str:
    if len(names) == 1:
        return f"leave out {names[0]}, whose default adapts to the task"
    return f"leave out {' and '.join(names)}, whose defaults adapt to the task"


def _another_learner(run: Run) -> str:
    if run.learner in ("q-learning", "differential-q"):
        return "use psrl, which explores and plans with a model that it learns"
    return "use differential-q" if run.objective.average else "use q-learning"


def _more_steps(run: Run, progress: str, fewest_steps: int = _FEWEST_ADVISED_STEPS) -> Remedy:
    steps = max(_STEPS_FACTOR * run.steps, fewest_steps)
    return Remedy(progress, f"give it more steps, such as {steps:,}", "too-few-steps")


def _seldom_tried_share(run: Run, estimates: Estimates) -> float:
    """Return the share of the optimal policy's time in states whose best actions were neglected.

    They are, if they got under a hundredth of the tries that an average pair got.
    """
    truth = estimates.truth
    space = truth.mdp.space
    if len(run.visits) != run.table.space.n_pairs:
        return 0.0
    pairs = space.pairs_in(run.table.space)
    visits = np.where((pairs >= 0) & truth.optimal.is_best, run.visits[pairs], 0)
    is_seldom = space.visits_by_state(visits) <= run.steps / space.n_pairs / 100
    return float(truth.time_shares[is_seldom].sum())


def _learning_curve(run: Run, estimates: Estimates | None) -> _LearningCurve | None:
    """Return a run's curve, or None if it lacks the snapshots of its whole table to make one."""
    snapshots = run.snapshots
    if estimates is None or snapshots is None or run.table.stages is not None:
        return None
    if snapshots.pair_values.shape[1] != run.table.space.n_pairs:
        return None

    def moments(shares: tuple[float, ...]) -> list[int]:
        return [int(np.abs(snapshots.steps - share * run.steps).argmin()) for share in shares]

    early = moments(_EARLY_SHARES)
    middle = moments(_MIDDLE_SHARES)
    if early[0] == middle[-1]:
        return None
    return _LearningCurve(run, estimates, early, middle)


def _progress(run: Run, curve: _LearningCurve | None) -> str | None:
    """Say what was still improving in the middle of a run, or None if nothing was."""
    if run.table.stages is not None:
        return _progress_of_returns(run) or _shortness_by_stage(run)
    if curve is None:
        return _progress_of_returns(run)

    assert run.snapshots is not None
    visits = run.snapshots.visits
    estimates = curve.estimates
    truth = estimates.truth
    is_new = (visits[curve.early[0]] == 0) & (visits[-1] > 0)
    if np.count_nonzero(is_new) > np.count_nonzero(truth.reachable) / 10:
        return "the run was still finding new states"
    early_lag = np.mean([_lag_at(run, estimates, moment) for moment in curve.early])
    middle_lags = [_lag_at(run, estimates, moment) for moment in curve.middle]
    is_steady = middle_lags == sorted(middle_lags, reverse=True)
    if is_steady and 0 < np.mean(middle_lags) < (1 - _LAG_FALL) * early_lag:
        return "the run's values were still moving towards the true ones"
    early_loss = min(_loss_at(run, estimates, moment) for moment in curve.early)
    middle_loss = np.median(curve.middle_losses)
    if middle_loss < (1 - _LOSS_FALL) * early_loss:
        return "the run's policy was still improving"
    is_short = run.steps < _FEW_STEPS_PER_PAIR * truth.mdp.space.n_pairs
    if is_short and _is_still_changing(run, curve.middle[0]):
        return "the run was short for so many states and actions, and had not settled"
    return None


def _wavers_with_noise(run: Run, curve: _LearningCurve) -> bool:
    """Whether a short run with the default step size had a curve that was level, but not steady."""
    has_default_step_size = "H" in run.settings
    is_short = _STEPS_FACTOR * run.steps <= MIN_MODEL_STEPS
    return has_default_step_size and is_short and len(set(curve.middle_losses)) > 1


def _shortness_by_stage(run: Run) -> str | None:
    """Say so if a run had few steps for a table of every stage, which its returns seldom show."""
    assert run.objective.horizon is not None
    n_entries = run.objective.horizon * run.table.space.n_pairs
    if run.steps >= _FEW_STEPS_PER_STAGE_AND_PAIR * n_entries:
        return None
    return f"the run was short for a table of {n_entries:,} values, since each stage has its own"


def _is_still_changing(run: Run, moment: int) -> bool:
    """Whether the values changed after a snapshot, or no episode has shown a reward at all."""
    assert run.snapshots is not None
    values = run.table.pair_values
    return np.ptp(values) == 0 or not np.array_equal(run.snapshots.pair_values[moment], values)


def _progress_of_returns(run: Run) -> str | None:
    """Compare the returns of the second fifth of the episodes with those of the fourth."""
    fifths = np.array_split(run.objective.sign * run.episode_returns, 5)
    early = fifths[1]
    middle = fifths[3]
    if len(middle) < 2:
        return "the run had hardly begun to learn"
    standard_error = math.sqrt(early.var() / len(early) + middle.var() / len(middle))
    if middle.mean() - early.mean() > _RETURN_RISE * standard_error:
        return "the run's returns were still improving"
    return None


def _values_at(run: Run, estimates: Estimates, moment: int) -> Floats:
    """Return a snapshot's values for the model's pairs, as rewards to maximise."""
    assert run.snapshots is not None
    pairs = estimates.truth.mdp.space.pairs_in(run.table.space)
    values = run.objective.sign * run.snapshots.pair_values[moment][pairs]
    return np.where(pairs >= 0, values, estimates.initial)


def _lag_at(run: Run, estimates: Estimates, moment: int) -> float:
    """Return how far a snapshot's values still are from Q*, on the side of the initial value.

    It is a mean over the optimal policy's steps. Values that have passed Q* make it negative.
    """
    truth = estimates.truth
    states = np.flatnonzero((truth.time_shares > 0) & np.isfinite(truth.optimal.V))
    pairs = truth.optimal.chosen[states]
    errors = _values_at(run, estimates, moment)[pairs] - truth.q[pairs]
    if truth.mdp.objective.average and len(errors):
        # The values are fixed only up to a constant, so they have no sides.
        return float(truth.time_shares[states] @ np.abs(errors - errors.mean()))
    sides = np.sign(estimates.initial - truth.q[pairs])
    return float(truth.time_shares[states] @ (sides * errors))


def _loss_at(run: Run, estimates: Estimates, moment: int) -> float:
    """Return what the greedy policy of a snapshot loses from the start."""
    truth = estimates.truth
    space = truth.mdp.space
    chosen = group_argmax(_values_at(run, estimates, moment), space.pair_offsets)
    weights = np.zeros(space.n_pairs)
    weights[chosen[chosen >= 0]] = 1
    try:
        value = evaluate(truth.mdp, Policy(weights), _ROUGH_TOLERANCE).start_value
    except ModelError:
        return math.inf
    return truth.mdp.objective.sign * (truth.optimal.start_value - value)
