"""`learn`: train a learner on a model or on a live environment."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from bellmap._util.errors import BellmapError
from bellmap._util.keywords import with_keyword_hints
from bellmap.learning.horizon.training import train
from bellmap.learning.learner import BinsLike, Job, Learner
from bellmap.learning.predictors import Predictor
from bellmap.learning.request import (
    check_learner_suits_job,
    check_optimum,
    default_learner,
    job_of,
    learner_of,
)
from bellmap.model.mdp import MDP, refuse_unlisted
from bellmap.planning.on_demand import occupancy_on_demand, totals_on_demand
from bellmap.results.run import Run

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env


@with_keyword_hints
def learn(
    source: "MDP | Env",
    learner: Learner | Any = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    minimize: bool | None = None,
    bins: BinsLike = None,
    state: Callable[[Any], Any] | None = None,
    episode_limit: int | None = None,
    start_from: Any = None,
    exploring_starts: bool = False,
    changes: Mapping[int, MDP] | None = None,
) -> Run:
    """Learn a policy by trial and error. Ctrl-C stops early and returns what was learned.

    The learner knows the states, their actions, the objective and its own steps. It never reads a
    reward or an outcome from a model. Each kind of learner is compiled on first use, which takes a
    few seconds.

    Args:
        source: A model, which is sampled at compiled speed, or a Gymnasium environment, which
            is really stepped.
        learner: A learner, such as `Sarsa(alpha=0.5)`, or its class. By default it is
            `QLearning()`, under average reward `DifferentialQ()`, and on continuous observations
            `SarsaLambda()` with tiles. It may also be a plain Python agent with `act` and `learn`,
            of which a copy is trained, or a class or a function that makes one.
        steps: The budget in steps. By default it grows with the number of states and actions.
        episodes: The budget in episodes, in place of `steps`.
        seed: The seed of every random draw. The same seed gives the same result.
        gamma: The discount. An environment needs this, `horizon` or `average`. A model has its own,
            which this replaces.
        horizon: The number of decisions in an episode, which replaces a model's own. The learner
            then sees (state, stage), and the run has an action and a value for each stage.
        average: Whether to aim for the best long-run reward per step, in place of a discount.
        minimize: Whether the rewards are costs. By default a model keeps its own direction, and an
            environment's rewards are maximised.
        bins: For Box observations, how many bins to cut each dimension into. It is one count, or
            for each dimension a count or a list of edges. Without it, a learner that can take
            features gets `Tiles()`.
        state: For an environment, a function from an observation to the state that is learned on.
        episode_limit: The steps after which an episode is cut short. By default it is the
            source's own limit, or else at least 1,000, growing with the number of states.
        start_from: A run to continue, or a solution, an agent or a Q-table to take the first values
            from. It may be the path of a saved result or of a Q-table. Under a horizon, it must be
            a run or a solution with that horizon.
        exploring_starts: On a model, whether each episode begins in a random state with a random
            action, in place of the model's own start.
        changes: For a world that changes, a mapping from a count of steps, or of episodes if the
            budget is in those, to the model from then on. It must have the same states and actions.
            The learner is not told, and keeps all that it has learned. The run is on the last one.

    Returns:
        The learned values and policy, with the history of training and every setting that the run
        had. `audit` grades it against the optimum.

    Raises:
        DivergenceError: If the values of a learner with features grow without bound.
        BellmapError: If an argument is not valid, or does not suit the source or the learner. A
            model is also refused if its total at gamma 1 has no optimum or never ends, if its
            episodes can end under average reward, if its horizon makes the table too large, or if
            it has durations or rates.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> run = bm.learn(corridor, steps=5000)
        >>> run.learner, run.action((0, 0)), round(run.start_value, 1)
        ('q-learning', 'right', 0.9)
    """
    refuse_unlisted(source, "learn")
    job = job_of(
        source,
        steps=steps,
        episodes=episodes,
        seed=seed,
        gamma=gamma,
        horizon=horizon,
        average=average,
        minimize=minimize,
        bins=bins,
        state=state,
        episode_limit=episode_limit,
        start_from=start_from,
        exploring_starts=exploring_starts,
        changes=changes,
    )
    if learner is None:
        learner = default_learner(job.source, job.objective.average, bins, state, job.start_from)
    learner = learner_of(learner)
    check_learner_suits_job(learner, job)
    if isinstance(learner, Predictor):
        raise BellmapError(f"{learner.name} needs a policy; use estimate, or compare with policy=")
    return carry_out(learner, job)


def carry_out(learner: Learner, job: Job) -> Run:
    """Train a learner on a job that suits it, and return a run that can follow its own policy."""
    check_optimum(job)
    run = train(learner, job)
    return dataclasses.replace(
        run, known_occupancy=occupancy_on_demand, known_totals=totals_on_demand
    )
