"""The base class of the learners that keep a table of Q-values."""

from dataclasses import dataclass

from bellmap.learning.learner import Job
from bellmap.learning.settings import TabularSettings
from bellmap.results.run import Run


@dataclass(frozen=True, kw_only=True)
class TabularLearner(TabularSettings):
    """Settings and an update rule, which the one compiled loop runs."""

    def train(self, job: Job) -> Run:
        from bellmap.learning.engine.training import train  # This loads Numba.

        return train(self, job)
