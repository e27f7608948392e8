"""Turning what was measured at the checkpoints of some runs into their trials.

Every array here has a row for each run, so that thousands of runs cost little more than one.
"""

import enum
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.learning.learner import Setting
from bellmap.results.audit import NEAR_OPTIMAL_LOSS
from bellmap.results.comparison import Trial


class Measure(enum.StrEnum):
    """What a comparison ranks by. The values are those of `Comparison.measure`."""

    LOSS = "loss"
    RELATIVE_LOSS = "relative loss"
    """Used if gamma varies, since losses under different gammas have different scales."""
    GREEDY_RETURN = "greedy return"
    """Used if there is no model to grade on."""
    RMS_ERROR = "RMS error"
    """Used for methods that estimate the values of a given policy."""


class RunKey(NamedTuple):
    """Names one run of a comparison."""

    entry: int
    """The position of the entry."""
    seed: int


class FinishedRun(NamedTuple):
    """What a worker sends back for one run."""

    trial: Trial
    settings: Mapping[str, Setting]
    """The settings that the run really had. A run that failed has none."""

    @property
    def key(self) -> RunKey:
        """Which run this is."""
        return RunKey(self.trial.entry, self.trial.seed)


class Experience(NamedTuple):
    """What runs did while they learned. The first four arrays have a column for each checkpoint."""

    steps: Ints
    episodes: Ints
    return_sums: Floats
    """The sum of the returns of the episodes so far."""
    length_sums: Floats
    earlier_half_sums: Floats
    """The sum of the returns of the earlier half of all the episodes."""
    seconds: Floats


class PolicyGrades(NamedTuple):
    """How runs compare with the optimum. The first three have a column for each checkpoint."""

    losses: Floats
    regrets: Floats | None
    """The sum of V*(s) - Q*(s, a) over the steps so far, if every step's is known."""
    optimal_steps: Floats | None
    """How many of those steps took an optimal action."""
    policy_values: Floats
    """The value of the start under the final policy."""
    optimal_values: Floats
    optimal_sizes: Floats
    """What a relative loss is a share of, as in `relative_loss`."""
    uniform_values: Floats
    """The value of the start under random play, or NaN if it has none."""


# Some fields of `Trial`, each with a list that has an item for each run.
Fields = dict[str, list[Any]]


def trials_of(keys: Sequence[RunKey], experience: Experience, fields: Fields) -> list[Trial]:
    """Return a trial for each key, from its experience and from the `fields` that grade it."""
    episodes = experience.episodes
    new_episodes = np.diff(episodes, prepend=0)
    later_returns = experience.return_sums[:, -1] - experience.earlier_half_sums
    later_episodes = episodes[:, -1] - episodes[:, -1] // 2
    all_fields: Fields = {
        "entry": [key.entry for key in keys],
        "seed": [key.seed for key in keys],
        "steps": experience.steps[:, -1].tolist(),
        "episodes": episodes[:, -1].tolist(),
        "seconds": experience.seconds.tolist(),
        "online": curves_of(_ratio(np.diff(experience.return_sums, prepend=0), new_episodes)),
        "lengths": curves_of(_ratio(np.diff(experience.length_sums, prepend=0), new_episodes)),
        "totals": curves_of(experience.return_sums),
        "online_return": _numbers_or_none(_ratio(later_returns, later_episodes)),
        **fields,
    }
    rows = zip(*all_fields.values(), strict=True)
    return [Trial(**dict(zip(all_fields, row, strict=True))) for row in rows]


def policy_fields(grades: PolicyGrades, steps: Ints, measure: Measure) -> Fields:
    """Return the fields that grade policies. `steps` has each run's steps at each checkpoint.

    The relative and the normalized loss are those of `results/audit.py`.
    """
    losses = grades.losses
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = np.where(losses == 0, 0.0, losses / grades.optimal_sizes[:, np.newaxis])
        uniform_losses = np.abs(grades.optimal_values - grades.uniform_values)
        uniform_losses[(uniform_losses == 0) | np.isinf(uniform_losses)] = np.nan
        normalized = np.where(losses == 0, 0.0, losses / uniform_losses[:, np.newaxis])

    is_near = np.fmax(relative, normalized) <= NEAR_OPTIMAL_LOSS
    stays_near = np.logical_and.accumulate(is_near[:, ::-1], axis=1)[:, ::-1]
    steps_to_near = steps[np.arange(len(steps)), stays_near.argmax(axis=1)].astype(object)
    steps_to_near[~is_near[:, -1]] = None

    fields: Fields = {
        "loss": losses[:, -1].tolist(),
        "relative_loss": relative[:, -1].tolist(),
        "normalized_loss": _numbers_or_none(normalized[:, -1]),
        "policy_value": grades.policy_values.tolist(),
        "optimal_value": grades.optimal_values.tolist(),
        "steps_to_near": steps_to_near.tolist(),
        "curve": curves_of(relative if measure is Measure.RELATIVE_LOSS else losses),
    }
    if grades.regrets is not None and grades.optimal_steps is not None:
        new_optimal_steps = np.diff(grades.optimal_steps, prepend=0)
        fields["regrets"] = curves_of(grades.regrets)
        fields["optimal_shares"] = curves_of(_ratio(new_optimal_steps, np.diff(steps, prepend=0)))
    return fields


def curves_of(rows: Floats) -> list[tuple[float, ...]]:
    """Return each row of an array in the form in which a trial holds a curve."""
    return [tuple(row.tolist()) for row in rows]


def failed_run(key: RunKey, error: BaseException) -> FinishedRun:
    """Return the record of a run that raised `error`."""
    trial = Trial(entry=key.entry, seed=key.seed, error=f"{type(error).__name__}: {error}")
    return FinishedRun(trial, settings={})


def _ratio(sums: Floats, counts: Ints) -> Floats:
    """Return the means, with NaN where there was nothing to count."""
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def _numbers_or_none(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(number) else number for number in numbers.tolist()]
