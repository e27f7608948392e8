"""Checking what a user asks to be learned."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap.learning.learner import BinsLike, Job, Learner
from bellmap.learning.learners import DifferentialQ, QLearning
from bellmap.learning.python_agent import AgentLearner, is_agent
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.storage.archive import open_result

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

MAX_EPISODE_LIMIT = 100_000_000


def learner_of(given: object, average: bool = False) -> Learner:
    """Return a learner for a learner, a Python agent, or None, which means the usual one."""
    if given is None:
        return DifferentialQ() if average else QLearning()
    if isinstance(given, type) and issubclass(given, Learner):
        given = given()
    if isinstance(given, Learner):
        return given
    if is_agent(given):
        return AgentLearner(agent=given)
    raise BellmapError(
        f"a learner must be an object such as QLearning(), or an agent "
        f"with the methods act and learn, not {given!r}"
    )


def check_fit(learner: Learner, job: Job) -> None:
    """Refuse a job that `learner` cannot do."""
    if job.objective.kind not in learner.serves:
        other = "differential-q or psrl" if job.objective.average else "q-learning"
        raise BellmapError(f"{learner.name} cannot {job.objective}; use {other}")
    if job.start_from is not None and not learner.continues:
        raise BellmapError(f"{learner.name} keeps more than Q-values, so it cannot start from them")


def check_optimum(job: Job) -> None:
    """Refuse a model whose total at gamma 1 has no optimum to learn."""
    if isinstance(job.source, MDP) and job.objective.kind == "total":
        from bellmap.planning.solve import check_total  # This loads SciPy.

        check_total(job.source)


def aimed(
    mdp: MDP, *, gamma: Any = None, average: bool = False, minimize: bool | None = None
) -> MDP:
    """Return the model with those parts of its objective replaced that are given."""
    options: ObjectiveOptions = {}
    if gamma is not None:
        options["gamma"] = gamma
    if average:
        options["average"] = True
    if minimize is not None:
        options["minimize"] = minimize
    return mdp.replace(**options) if options else mdp


def job_of(
    source: "MDP | Env",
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
) -> Job:
    """Validate the arguments of `learn`."""
    if steps is not None and episodes is not None:
        raise BellmapError("give steps or episodes, not both")
    if isinstance(source, MDP):
        source = aimed(source, gamma=gamma, average=average, minimize=minimize)
        objective = source.objective
        _check_model(source, bins, state)
    else:
        check_environment(source)
        if gamma is None and not average:
            raise BellmapError(
                "an environment has no objective of its own: give gamma, such as 0.99"
            )
        if minimize:
            _refuse_minimising_negated_costs(source)
        objective = Objective.of(gamma=gamma, average=average, minimize=bool(minimize))
    if state is not None and not callable(state):
        raise BellmapError(f"state must be a function of an observation, not {state!r}")
    if episode_limit is not None:
        episode_limit = require_count("episode_limit", episode_limit, 1, MAX_EPISODE_LIMIT)
        if not isinstance(source, MDP):
            _check_time_limit(source, episode_limit)
    return Job(
        source,
        objective,
        require_seed(seed),
        None if steps is None else require_count("steps", steps),
        None if episodes is None else require_count("episodes", episodes),
        episode_limit,
        bins,
        state,
        _opened(start_from),
    )


def _check_model(mdp: MDP, bins: BinsLike, state: object) -> None:
    kind, can_end = mdp.objective.kind, mdp.dynamics.terminated.any()
    if kind == "horizon":
        raise BellmapError(
            f"learners cannot {mdp.objective}; solve the model, or give it a gamma instead of its "
            "horizon, as with model.replace(horizon=None, gamma=0.95)"
        )
    if kind == "average" and can_end:
        raise BellmapError(
            f"episodes of {mdp.name} can end, but average reward is learned in tasks that never "
            "do; give a gamma instead, or solve the model"
        )
    if kind == "total" and not can_end:
        raise BellmapError(
            f"no episode of {mdp.name} ever ends, so its total at gamma 1 cannot be learned; "
            "give a gamma below 1, or average"
        )
    if bins is not None:
        raise BellmapError("bins are for an environment with Box observations, not for a model")
    if state is not None:
        raise BellmapError("a state function is for an environment; to_gymnasium(model) makes one")


def _refuse_minimising_negated_costs(env: "Env") -> None:
    import gymnasium

    from bellmap.sources.gym.adapter import ModelEnv
    from bellmap.sources.gym.environment import wrappers_of

    base = env.unwrapped
    changes_rewards = any(isinstance(each, gymnasium.RewardWrapper) for each in wrappers_of(env))
    if isinstance(base, ModelEnv) and base.mdp.objective.minimize and not changes_rewards:
        raise BellmapError(
            f"the environment pays the costs of {base.mdp.name} as negative rewards, so minimising "
            "them would find the dearest policy; leave out minimize"
        )


def _check_time_limit(env: "Env", episode_limit: int) -> None:
    from bellmap.sources.gym.environment import step_limit_of

    time_limit = step_limit_of(env)
    if time_limit is not None and time_limit < episode_limit:
        raise BellmapError(
            f"the environment cuts its episodes after {time_limit:,} steps, so an episode_limit of "
            f"{episode_limit:,} has no effect; make it with max_episode_steps={episode_limit} "
            f"(on the command line, --env-arg max_episode_steps={episode_limit})"
        )


def _opened(start: Any) -> Any:
    """Return the result in a saved file; of an audit, what was audited."""
    if not isinstance(start, str | os.PathLike) or Path(start).suffix.lower() != ".npz":
        return start
    saved = open_result(start)
    return getattr(saved, "run", None) or getattr(saved, "played", saved)


def check_environment(source: object) -> None:
    """Refuse a source that is neither a model nor one Gymnasium environment."""
    import gymnasium

    if isinstance(source, gymnasium.vector.VectorEnv):
        raise BellmapError("give one environment: a vector environment adds a step at each reset")
    if not isinstance(source, gymnasium.Env):
        is_named = isinstance(source, str | os.PathLike)
        hint = f"; load({str(source)!r}) makes a model" if is_named else ""
        raise BellmapError(
            f"expected a model or an environment, not a {type(source).__name__}{hint}"
        )
