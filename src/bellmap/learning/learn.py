"""`learn`: train a learner on a model or on a live environment."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bellmap._util.keywords import hinting
from bellmap.learning.learner import BinsLike, Learner
from bellmap.learning.request import check_fit, check_optimum, job_of, learner_of
from bellmap.model.mdp import MDP
from bellmap.results.occupancy import Occupancy
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env


@hinting
def learn(
    source: "MDP | Env",
    learner: Learner | Any = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    gamma: float | None = None,
    average: bool = False,
    minimize: bool | None = None,
    bins: BinsLike = None,
    state: Callable[[Any], Any] | None = None,
    episode_limit: int | None = None,
    start_from: Any = None,
) -> Run:
    """Learn a policy by trial and error. Ctrl-C stops early and returns what was learned.

    Args:
        source: A model, which is sampled at compiled speed, or a Gymnasium environment, which
            is really stepped and needs `gamma`.
        learner: By default `QLearning()`, or under average reward `DifferentialQ()`. It may be
            a plain Python agent with `act` and `learn`, of which a copy is trained.
        steps: The budget. By default it grows with the number of states and actions.
        episodes: The budget in episodes instead.
        seed: The same seed gives the same result.
        gamma: For an environment. A model has its own, which this replaces.
        average: Aim for the best long-run reward per step, instead of a gamma.
        minimize: Whether the rewards are costs.
        bins: For Box observations: how many bins to cut each dimension into, or for each
            dimension a count or a list of edges.
        state: For an environment: a function that keeps what matters of an observation.
        episode_limit: The steps after which an episode is cut short. By default it is the
            source's own limit, or else at least 1,000, growing with the number of states.
        start_from: A run to continue, or a solution or a Q-table to take the first values from.
    """
    job = job_of(
        source,
        steps=steps,
        episodes=episodes,
        seed=seed,
        gamma=gamma,
        average=average,
        minimize=minimize,
        bins=bins,
        state=state,
        episode_limit=episode_limit,
        start_from=start_from,
    )
    learner = learner_of(learner, job.objective.average)
    check_fit(learner, job)
    check_optimum(job)
    return dataclasses.replace(
        learner.train(job), known_occupancy=_occupancy_of, known_totals=_totals_of
    )


def _occupancy_of(table: ValueTable) -> Occupancy | None:
    from bellmap.planning.occupancy import occupancy_if_cheap

    return occupancy_if_cheap(table)


def _totals_of(table: ValueTable) -> dict[str, float]:
    from bellmap.planning.totals import totals_if_known

    return totals_if_known(table)
