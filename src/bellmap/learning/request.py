"""Checking what a user asks to be learned."""

from typing import TYPE_CHECKING

from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap.learning.learner import BinsLike, Job, Learner
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

MAX_EPISODE_LIMIT = 100_000_000


def require_learner(given: object) -> Learner:
    """Refuse anything but a learner."""
    if not isinstance(given, Learner):
        raise BellmapError(f"a learner must be an object such as QLearning(), not {given!r}")
    return given


def job_of(
    source: "MDP | Env",
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    gamma: float | None = None,
    minimize: bool | None = None,
    bins: BinsLike = None,
    episode_limit: int | None = None,
) -> Job:
    """Validate the arguments of `learn`."""
    if steps is not None and episodes is not None:
        raise BellmapError("give steps or episodes, not both")
    if isinstance(source, MDP):
        source = source if gamma is None else source.replace(gamma=gamma)
        source = source if minimize is None else source.replace(minimize=minimize)
        objective = source.objective
        _check_model(source, bins)
    else:
        _check_environment(source, gamma)
        objective = Objective.of(gamma=gamma, minimize=bool(minimize))
    if episode_limit is not None:
        episode_limit = require_count("episode_limit", episode_limit, 1, MAX_EPISODE_LIMIT)
    return Job(
        source,
        objective,
        require_seed(seed),
        None if steps is None else require_count("steps", steps),
        None if episodes is None else require_count("episodes", episodes),
        episode_limit,
        bins,
    )


def _check_model(mdp: MDP, bins: BinsLike) -> None:
    if mdp.objective.kind not in ("discounted", "total"):
        raise BellmapError(
            f"learners serve discounted and total reward, and cannot {mdp.objective}; "
            "give a gamma instead, or solve the model"
        )
    dynamics = mdp.dynamics
    if mdp.gamma == 1 and not dynamics.terminated.any():
        raise BellmapError(
            f"no episode of {mdp.name} ever ends, so its total at gamma 1 cannot be learned; "
            "give a gamma below 1"
        )
    if bins is not None:
        raise BellmapError("bins are for an environment with Box observations, not for a model")


def _check_environment(source: object, gamma: float | None) -> None:
    import gymnasium

    if isinstance(source, gymnasium.vector.VectorEnv):
        raise BellmapError("give one environment: a vector environment adds a step at each reset")
    if not isinstance(source, gymnasium.Env):
        hint = f"; load({source!r}) makes a model" if isinstance(source, str) else ""
        raise BellmapError(
            f"expected a model or an environment, not a {type(source).__name__}{hint}"
        )
    if gamma is None:
        raise BellmapError("an environment has no objective of its own: give gamma, such as 0.99")
