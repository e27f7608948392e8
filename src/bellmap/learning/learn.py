"""`learn`: train a learner on a model or on a live environment."""

from typing import TYPE_CHECKING

from bellmap.learning.learner import BinsLike, Learner
from bellmap.learning.learners import QLearning
from bellmap.learning.request import job_of, require_learner
from bellmap.model.mdp import MDP
from bellmap.results.run import Run

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env


def learn(
    source: "MDP | Env",
    learner: Learner | None = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    gamma: float | None = None,
    minimize: bool | None = None,
    bins: BinsLike = None,
    episode_limit: int | None = None,
) -> Run:
    """Learn a policy by trial and error. Ctrl-C stops early and returns what was learned.

    Args:
        source: A model, which is sampled at compiled speed, or a Gymnasium environment, which
            is really stepped and needs `gamma`.
        learner: `QLearning()` unless given.
        steps: The budget. By default it grows with the number of states and actions.
        episodes: The budget in episodes instead.
        seed: The same seed gives the same result.
        gamma: For an environment. A model has its own, which this replaces.
        minimize: Whether the rewards are costs.
        bins: For Box observations: how many bins to cut each dimension into, or for each
            dimension a count or a list of edges.
        episode_limit: The steps after which an episode is cut short. By default it is the
            source's own limit, or else at least 1,000, growing with the number of states.
    """
    learner = QLearning() if learner is None else require_learner(learner)
    job = job_of(source, steps, episodes, seed, gamma, minimize, bins, episode_limit)
    if isinstance(job.source, MDP) and job.objective.gamma == 1:
        from bellmap.planning.solve import check_total  # This loads SciPy.

        check_total(job.source)
    return learner.train(job)
