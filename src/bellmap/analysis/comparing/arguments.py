"""Checking each argument of `compare`, and filling in those that were left out."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from loky import cpu_count

from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap.analysis.comparing.entries import MAX_RUNS
from bellmap.analysis.comparing.grading_model import choose_grading_model
from bellmap.analysis.comparing.trials import RunKey
from bellmap.learning.estimate import predictor
from bellmap.learning.learner import Job, Learner
from bellmap.learning.predictors import Predictor
from bellmap.learning.request import (
    default_learner,
    learner_of,
    with_objective,
)
from bellmap.model.mdp import MDP
from bellmap.sources.unrolled import unrolled_pair_count

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

# The default budgets are round figures, which weigh how much a run learns against the wait for all
# the seeds. On a model the budget grows with the table, so that each pair can be tried many times.
_DEFAULT_STEPS_PER_PAIR = 500
# Compiled steps are cheap, so even a small model gets this many.
_MIN_DEFAULT_MODEL_STEPS = 1_000_000
# An environment is stepped in Python, which is far slower.
_DEFAULT_LIVE_STEPS = 100_000
# Few machines have more cores, so a larger number of workers is taken for a mistake.
_MAX_WORKERS = 1024
# A budget of up to this many steps or episodes is graded after each one.
_MAX_BUDGET_GRADED_THROUGHOUT = 100
# Each trial keeps six numbers for a checkpoint, so this many in all take about 10 GB.
_MAX_GRADES = 50_000_000


def check_prediction(
    source: "MDP | Env",
    policy: Any,
    state_weights: Any,
    model: MDP | None,
    options: Mapping[str, Any],
) -> None:
    """Refuse arguments that do not suit whether a policy is to be estimated or learned."""
    if policy is None:
        if state_weights is not None:
            raise BellmapError("state_weights weigh the errors of estimates, so they need a policy")
        return
    if not isinstance(source, MDP) or (model is not None and model is not source):
        raise BellmapError("estimates of a policy are compared on one model, which is the source")
    if options["exploring_starts"] or options["changes"] is not None:
        raise BellmapError("estimates of a policy take neither exploring_starts nor changes")


def settle_objective(
    source: "MDP | Env", model: MDP | None, options: dict[str, Any], varied: Mapping[str, Any]
) -> "tuple[MDP | Env, MDP | None, dict[str, Any]]":
    """Return the source, the model that grades, and `options` with the objective of the runs.

    If the arguments name no objective, a model keeps its own, and an environment takes that of the
    model that grades it.
    """
    options = dict(options)
    gamma = options["gamma"]
    if gamma is not None and "gamma" in varied and gamma not in varied["gamma"]:
        raise BellmapError(f"gamma is varied, so leave out gamma={gamma}, or add it to the list")
    model, options["minimize"] = choose_grading_model(source, model, options["minimize"])
    if model is not None:
        model = with_objective(model, horizon=options["horizon"])
    if isinstance(source, MDP):
        source = with_objective(source, horizon=options["horizon"])
    elif model is not None and not options["average"]:
        options["horizon"] = model.horizon

    names_no_objective = gamma is None and not options["average"] and "gamma" not in varied
    if names_no_objective and isinstance(source, MDP):
        options["average"] = source.objective.average
    elif names_no_objective and model is not None:
        options["average"] = model.objective.average
        options["gamma"] = None if model.objective.average else model.gamma
    return source, model, options


def names_and_candidates(learners: Any) -> tuple[list[str], list[Any]]:
    """Return the names that the user gave, if any, and one or several learners as a list."""
    if isinstance(learners, Mapping):
        return [str(name) for name in learners], list(learners.values())
    if isinstance(learners, Iterable) and not isinstance(learners, str):
        return [], list(learners)
    return [], [learners]


def learners_of(
    candidates: Sequence[Any], source: "MDP | Env", options: Mapping[str, Any], has_policy: bool
) -> list[Learner]:
    """Return the learners, which must be predictors if there is a policy, and otherwise not."""
    learners = []
    for candidate in candidates:
        learner: Learner
        if has_policy and (candidate is None or isinstance(candidate, str)):
            learner = predictor(candidate or "td0")  # type: ignore[arg-type]
        elif candidate is None:
            table_options = {name: options[name] for name in ("bins", "state", "start_from")}
            learner = default_learner(source, options["average"], **table_options)
        else:
            learner = learner_of(candidate)
        if isinstance(learner, Predictor) and not has_policy:
            raise BellmapError(f'{learner.name} needs a policy to estimate, as in policy="uniform"')
        if has_policy and not isinstance(learner, Predictor):
            raise BellmapError(
                f"{learner.name} learns a policy of its own; with policy, give methods of "
                'estimate, such as predictor("td0")'
            )
        learners.append(learner)
    return learners


def checkpoint_counts(
    checkpoints: int | Iterable[int] | None, job: Job, n_runs: int
) -> tuple[int, ...] | None:
    """Return the steps or episodes at which to grade, from 0 to the budget, or None if as usual."""
    budget = job.episodes or job.steps
    assert budget is not None
    if checkpoints is None:
        if budget > _MAX_BUDGET_GRADED_THROUGHOUT:
            return None
        checkpoints = budget
    limit = _MAX_GRADES // n_runs
    if isinstance(checkpoints, Iterable):
        given = list(itertools.islice(checkpoints, limit + 1))
        counts = [require_count("a checkpoint", count, 0, budget) for count in given]
        n_checkpoints = len(counts)
    else:
        n_checkpoints = min(require_count("checkpoints", checkpoints), budget)
        counts = np.linspace(0, budget, min(n_checkpoints, limit) + 1).round().astype(int).tolist()
    if n_checkpoints > limit:
        raise BellmapError(f"with {n_runs:,} runs, there can be at most {limit:,} checkpoints")
    return tuple(sorted({0, *counts, budget}))


def count_workers(workers: int | None) -> int:
    """Return how many cores to use, which by default is all."""
    if workers is None:
        return int(cpu_count())
    return require_count("workers", workers, 1, _MAX_WORKERS)


def default_steps(source: "MDP | Env", average: bool) -> int:
    """Return the budget of each run, if the user gives none."""
    if not isinstance(source, MDP):
        return _DEFAULT_LIVE_STEPS
    n_pairs = source.space.n_pairs
    # Asking for average reward drops a model's horizon.
    if source.horizon is not None and not average:
        n_pairs = unrolled_pair_count(source)
    return max(_MIN_DEFAULT_MODEL_STEPS, _DEFAULT_STEPS_PER_PAIR * n_pairs)


def seed_list(seeds: int | Iterable[int]) -> Sequence[int]:
    """Return the distinct seeds. One more than the limit is enough to refuse an endless list."""
    if not isinstance(seeds, Iterable):
        return range(require_count("seeds", seeds))
    distinct_seeds = dict.fromkeys(map(require_seed, itertools.islice(seeds, MAX_RUNS + 1)))
    if not distinct_seeds:
        raise _run_count_error(0)
    return list(distinct_seeds)


def run_keys(n_entries: int, seeds: Sequence[int]) -> list[RunKey]:
    """Return the runs seed by seed, so that a comparison cut short is still a fair one."""
    n_runs = n_entries * len(seeds)
    if not 0 < n_runs <= MAX_RUNS:
        raise _run_count_error(n_runs)
    return [RunKey(entry, seed) for seed in seeds for entry in range(n_entries)]


def _run_count_error(n_runs: int) -> BellmapError:
    return BellmapError(f"that is {n_runs:,} runs; a comparison takes 1 to {MAX_RUNS:,}")
