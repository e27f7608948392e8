"""Join the settings of tabular learners to the engine that runs them.

The engine imports `settings.py`, so the method that calls the engine has to be in another module.
"""

from dataclasses import dataclass

from bellmap.learning.learner import Job
from bellmap.learning.settings import TabularSettings
from bellmap.results.run import Run


@dataclass(frozen=True, kw_only=True)
class TabularLearner(TabularSettings):
    """The base class of learners that keep a table of Q-values. A subclass defines `algorithm`."""

    def train(self, job: Job) -> Run:
        """Carry out one run. `learn` calls this, once it has checked its own arguments.

        Args:
            job: The model or the environment, with the objective, the budget and the seed.

        Returns:
            The learned table and policy, with the history of training.

        Raises:
            BellmapError: If the environment's spaces do not suit a table, or the job's `start_from`
                does not fit them.

        Example:
            >>> import bellmap as bm
            >>> from bellmap.learning.learner import Job
            >>> mdp = bm.gridworld("SG", gamma=0.9)
            >>> bm.QLearning().train(Job(mdp, mdp.objective, steps=10)).steps
            10
        """
        from bellmap.learning.engine.training import train  # This loads Numba.

        return train(self, job)
