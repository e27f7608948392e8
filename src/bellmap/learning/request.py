"""Check the arguments of `learn`, and turn them into a `Job` and a `Learner`.

Everything that starts a run, such as `compare`, comes through here, and so refuses the same things
in the same words before any training begins.
"""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.errors import BellmapError, require_count, require_flag, require_seed
from bellmap.learning.features import gets_tiles
from bellmap.learning.horizon.start import check_start
from bellmap.learning.learner import BinsLike, Job, Learner
from bellmap.learning.learners import DifferentialQ, QLearning, SarsaLambda
from bellmap.learning.predictors import Predictor
from bellmap.learning.python_agent import AgentLearner, is_agent
from bellmap.learning.tabular import TabularLearner
from bellmap.model.limits import check_horizon
from bellmap.model.mdp import MDP, require_model
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.space import Space
from bellmap.results.audit import Audit
from bellmap.sources.unrolled import checked_reach
from bellmap.storage.archive import open_result

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

# The Monte Carlo learners reserve room for a whole episode, which at this length is a few GB.
MAX_EPISODE_LIMIT = 100_000_000


def default_learner(
    source: "MDP | Env",
    average: bool,
    bins: BinsLike = None,
    state: Callable[[Any], Any] | None = None,
    start_from: Any = None,
) -> Learner:
    """Return the learner to use if none is given. The arguments are those of `learn`."""
    if average:
        return DifferentialQ()
    if gets_tiles(source, bins, state, _open_if_saved(start_from)):
        return SarsaLambda()
    return QLearning()


def learner_of(candidate: object) -> Learner:
    """Return the learner that a user means by a learner, its class, or a plain Python agent."""
    if isinstance(candidate, type) and issubclass(candidate, Learner):
        return candidate()
    if isinstance(candidate, Learner):
        return candidate
    if is_agent(candidate):
        return AgentLearner(agent=candidate)
    raise BellmapError(
        f"a learner must be an object such as QLearning(), or an agent "
        f"with the methods act and learn, not {candidate!r}"
    )


def check_learner_suits_job(learner: Learner, job: Job) -> None:
    """Refuse a job whose objective, or whose `start_from`, does not suit `learner`."""
    if job.objective.horizon is not None and isinstance(learner, Predictor):
        # A policy's chain holds neither the final values nor the policy's later stages.
        raise BellmapError("a policy's values are not estimated under a horizon; use evaluate")
    # A learner is given a horizon as an episodic task, under the same gamma.
    kind = dataclasses.replace(job.objective, horizon=None).kind
    if kind not in learner.serves:
        alternative = "differential-q or psrl" if job.objective.average else "q-learning"
        # An objective prints as a verb phrase, which starts with "maximise" or "minimise".
        raise BellmapError(f"{learner.name} cannot {job.objective}; use {alternative}")
    if (job.exploring_starts or job.earlier_models) and not isinstance(learner, TabularLearner):
        raise BellmapError(f"{learner.name} takes neither exploring_starts nor changes")
    if job.exploring_starts and isinstance(learner, TabularLearner) and learner.has_actor:
        raise BellmapError(
            f"{learner.name} learns only from its own actions, so it takes no exploring_starts; "
            "model.replace(start=None) starts it in any state"
        )
    if job.start_from is not None and not learner.continues:
        raise BellmapError(f"{learner.name} keeps more than Q-values, so it cannot start from them")


def refuse_time(mdp: MDP) -> None:
    """Refuse a model with durations or rates, whose values no learner would find."""
    if mdp.timing is not None:
        raise BellmapError(
            f"learners count every step alike, but {mdp.name} has durations or rates; use solve "
            "for its best policy, or evaluate for a given one"
        )


def check_optimum(job: Job) -> None:
    """Refuse a model whose total at gamma 1 has no optimum to learn."""
    if isinstance(job.source, MDP) and job.objective.kind == "total":
        from bellmap.planning.solve import check_optimum_exists  # This loads SciPy.

        check_optimum_exists(job.source)


def with_objective(
    mdp: MDP,
    *,
    gamma: Any = None,
    horizon: int | None = None,
    average: bool = False,
    minimize: bool | None = None,
) -> MDP:
    """Return the model with its objective changed by those of the arguments that are given."""
    options: ObjectiveOptions = {}
    if gamma is not None:
        options["gamma"] = gamma
    if horizon is not None:
        options["horizon"] = horizon
    if average:
        options["average"] = True
    if minimize is not None:
        options["minimize"] = minimize
    if not options:
        return mdp
    return mdp.replace(**options)


def job_of(
    source: "MDP | Env",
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
) -> Job:
    """Check the arguments of `learn`, which its docstring describes, and return them as a job."""
    if steps is not None and episodes is not None:
        raise BellmapError("give steps or episodes, not both")

    if isinstance(source, MDP):
        refuse_time(source)
        source = with_objective(
            source, gamma=gamma, horizon=horizon, average=average, minimize=minimize
        )
        objective = source.objective
        _check_model_objective(source)
        _refuse_environment_options(bins, state)
    else:
        check_environment(source)
        objective = _environment_objective(source, gamma, horizon, average, bool(minimize))

    if state is not None and not callable(state):
        raise BellmapError(f"state must be a function of an observation, not {state!r}")
    if episode_limit is not None:
        episode_limit = require_count("episode_limit", episode_limit, 1, MAX_EPISODE_LIMIT)
        if not isinstance(source, MDP):
            _check_time_limit(source, episode_limit, "an episode_limit")
    seed = require_seed(seed)
    if steps is not None:
        steps = require_count("steps", steps)
    if episodes is not None:
        episodes = require_count("episodes", episodes)

    job = Job(
        source=source,
        objective=objective,
        seed=seed,
        steps=steps,
        episodes=episodes,
        episode_limit=episode_limit,
        bins=bins,
        state=state,
        start_from=_open_if_saved(start_from),
        exploring_starts=require_flag("exploring_starts", exploring_starts),
    )
    if job.exploring_starts:
        _require_model_without_horizon(job, "exploring_starts")
    if changes is not None:
        _require_model_without_horizon(job, "changes")
        job = _with_changes(job, changes)
    if objective.horizon is not None:
        _check_horizon(job, objective.horizon)
    return job


def _require_model_without_horizon(job: Job, option: str) -> None:
    if not isinstance(job.source, MDP):
        raise BellmapError(f"{option} needs a model, and not an environment")
    if job.objective.horizon is not None:
        raise BellmapError(f"{option} needs a model without a horizon")


def _with_changes(job: Job, changes: object) -> Job:
    """Return the job on a world that changes. Its `source` is then the last of the models."""
    assert isinstance(job.source, MDP)
    if not isinstance(changes, Mapping):
        raise BellmapError("changes must map a count of steps to a model, as in {1000: model}")
    model_by_count = {require_count("a change's count", key): changes[key] for key in changes}
    current = job.source
    earlier_models = []
    for count, model in sorted(model_by_count.items()):
        require_model(model, "changes")
        refuse_time(model)
        if model.staging is not None:
            raise BellmapError(f"changes takes no model that varies by stage, as at {count:,}")
        if not has_same_pairs(model.space, current.space):
            raise BellmapError(
                f"the model at {count:,} must have the same states and actions as the first, "
                "in the same order"
            )
        if model.objective.minimize != current.objective.minimize:
            raise BellmapError(f"the model at {count:,} mixes costs with the first one's rewards")
        earlier_models.append((count, current))
        current = dataclasses.replace(model, objective=job.objective, final_values=None)
        _check_model_objective(current)
    return dataclasses.replace(job, source=current, earlier_models=tuple(earlier_models))


def has_same_pairs(space: Space, other: Space) -> bool:
    """Return whether two spaces have the same states and actions, in the same order."""
    if space is other:
        return True
    is_same_size = len(space.states) == len(other.states) and space.n_pairs == other.n_pairs
    return is_same_size and np.array_equal(space.pairs_in(other), np.arange(space.n_pairs))


def _check_horizon(job: Job, horizon: int) -> None:
    """Refuse a horizon that episodes would not reach, or for which the table is too large."""
    if job.episode_limit is not None and job.episode_limit < horizon:
        raise BellmapError(
            f"an episode_limit of {job.episode_limit:,} would hide the later stages of the "
            f"horizon of {horizon:,}; leave it out"
        )
    if isinstance(job.source, MDP):
        check_horizon(horizon, job.source.n_states)
        checked_reach(job.source)
    else:
        check_horizon(horizon, n_states=1)
        _check_time_limit(job.source, horizon, "a horizon")
    check_start(job)


def _check_model_objective(mdp: MDP) -> None:
    """Refuse an objective that does not suit whether the model's episodes end."""
    kind = mdp.objective.kind
    can_end = mdp.stored_dynamics.terminated.any()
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


def _refuse_environment_options(bins: BinsLike, state: object) -> None:
    """Refuse the options that turn observations into states, since a model has its states."""
    if bins is not None:
        raise BellmapError("bins are for an environment with Box observations, not for a model")
    if state is not None:
        raise BellmapError("a state function is for an environment; to_gymnasium(model) makes one")


def _environment_objective(
    env: "Env", gamma: float | None, horizon: int | None, average: bool, minimize: bool
) -> Objective:
    """Return the objective that the user gave for an environment, which has none of its own."""
    if gamma is None and horizon is None and not average:
        raise BellmapError("an environment has no objective of its own: give gamma, such as 0.99")
    if minimize:
        _refuse_minimising_negated_costs(env)
    return Objective.of(gamma=gamma, horizon=horizon, average=average, minimize=minimize)


def _refuse_minimising_negated_costs(env: "Env") -> None:
    """Refuse to minimise in an environment that `to_gymnasium` made from a model of costs.

    A wrapper that changes the rewards may have turned them back into costs, so that is allowed.
    """
    import gymnasium

    from bellmap.sources.gym.adapter import ModelEnv
    from bellmap.sources.gym.environment import wrappers_of

    base = env.unwrapped
    wrappers = wrappers_of(env)
    changes_rewards = any(isinstance(wrapper, gymnasium.RewardWrapper) for wrapper in wrappers)
    if isinstance(base, ModelEnv) and base.mdp.objective.minimize and not changes_rewards:
        raise BellmapError(
            f"the environment pays the costs of {base.mdp.name} as negative rewards, so minimising "
            "them would find the dearest policy; leave out minimize"
        )


def _check_time_limit(env: "Env", steps: int, option: str) -> None:
    """Refuse an `option` of so many steps, if the environment's own time limit comes first."""
    from bellmap.sources.gym.environment import step_limit_of

    time_limit = step_limit_of(env)
    if time_limit is not None and time_limit < steps:
        raise BellmapError(
            f"the environment cuts its episodes after {time_limit:,} steps, so {option} of "
            f"{steps:,} has no effect; make it with max_episode_steps={steps} "
            f"(on the command line, --env-arg max_episode_steps={steps})"
        )


def _open_if_saved(start_from: Any) -> Any:
    """Return the result in the .npz file that `start_from` names, or else `start_from` itself.

    A saved audit stands for what it graded: its run if it has one, and otherwise its policy.
    """
    is_path = isinstance(start_from, str | os.PathLike)
    if not is_path or Path(start_from).suffix.lower() != ".npz":
        return start_from
    saved = open_result(start_from)
    if not isinstance(saved, Audit):
        return saved
    if saved.run is not None:
        return saved.run
    return saved.played


def check_environment(source: object) -> None:
    """Refuse a source that is neither a model nor one Gymnasium environment."""
    import gymnasium

    if isinstance(source, gymnasium.vector.VectorEnv):
        raise BellmapError("give one environment: a vector environment adds a step at each reset")
    if not isinstance(source, gymnasium.Env):
        hint = ""
        if isinstance(source, str | os.PathLike):
            hint = f"; load({str(source)!r}) makes a model"
        raise BellmapError(
            f"expected a model or an environment, not a {type(source).__name__}{hint}"
        )
