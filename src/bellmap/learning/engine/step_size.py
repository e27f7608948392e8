"""Fit the default step size to what a run has seen so far. `defaults.py` explains its form."""

import math

import numpy as np

from bellmap.learning.defaults import min_horizon
from bellmap.learning.engine.run_settings import RunSettings
from bellmap.learning.engine.trainer import Trainer


def fit_step_size(trainer: Trainer, settings: RunSettings) -> None:
    """Set H by how long the episodes have proved, and its limit by how large the values have."""
    horizon = settings.step_size_horizon(trainer.steps_between_endings)
    noise_limit = trainer.learner.noise_limit
    if noise_limit is not None and trainer.steps > 0:
        variance = settings.learner.defaults.noise_tolerance * _largest_value(trainer) ** 2
        noise_limit = noise_limit._replace(
            min_horizon=min_horizon(settings.task.objective, trainer.steps_per_ending),
            # While every value is 0, there is nothing to measure the noise against.
            tolerated_variance=variance if variance > 0 else math.inf,
        )
    trainer.learner = trainer.learner._replace(
        step_size_horizon=horizon,
        prior_visits=settings.prior_visits(horizon),
        noise_limit=noise_limit,
    )


def _largest_value(trainer: Trainer) -> float:
    """Return the largest size of any state's value, going by the actions that were tried."""
    task = trainer.task
    is_tried = trainer.learner.visits[: task.pairs_in_use] > 0
    tried_q = np.where(is_tried, trainer.learner.q[: task.pairs_in_use], -np.inf)
    values = np.maximum.reduceat(tried_q, task.offsets[: task.states_in_use])
    return float(np.abs(values[values > -np.inf]).max(initial=0))
