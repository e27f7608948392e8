"""`estimate`: learn the values of a given policy from play.

Prediction reuses the control learners. The policy is folded into the world, which leaves each state
one action, "follow the policy", whose Q-value is the state's value. SARSA's update is then TD(0),
and Monte Carlo control is Monte Carlo prediction. For a model, that world is the policy's *chain*,
which `prediction_task.py` builds. For an environment, it is the wrapper `envs/following.py`.

Learning off-policy on a model is the exception. It needs to know which action the behaviour took,
so it plays the model itself, and its results are moved onto the chain afterwards.
"""

import dataclasses
import inspect
from typing import TYPE_CHECKING, Any, Literal

from bellmap._util.arrays import Floats, freeze
from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.keywords import refuse_unknown
from bellmap.learning import predictors
from bellmap.learning.features import FeaturesLike
from bellmap.learning.learn import carry_out
from bellmap.learning.prediction_task import prediction_task
from bellmap.learning.predictors import OffPolicyPredictor, Predictor
from bellmap.learning.request import check_learner_suits_job, job_of
from bellmap.learning.schedules import Schedule
from bellmap.learning.settling import with_evidence_checked
from bellmap.model.mdp import MDP, refuse_unlisted
from bellmap.planning.evaluate import evaluate
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import PolicyLike

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

Method = Literal[
    "td0",
    "n-step",
    "td-lambda",
    "lambda-return",
    "monte-carlo",
    "weighted-importance-sampling",
    "ordinary-importance-sampling",
]
PREDICTORS: dict[str, type[Predictor]] = {
    kind.name: kind
    for kind in (
        predictors.TD0,
        predictors.NStepTD,
        predictors.TDLambda,
        predictors.LambdaReturn,
        predictors.MonteCarloMean,
        predictors.WeightedImportanceSampling,
        predictors.OrdinaryImportanceSampling,
    )
}


def estimate(
    source: "MDP | Env",
    policy: PolicyLike,
    method: Method = "td0",
    *,
    alpha: Schedule | str | None = None,
    initial_value: float | None = None,
    n: int | None = None,
    lam: float | None = None,
    first_visit: bool | None = None,
    behavior: PolicyLike = None,
    features: FeaturesLike | None = None,
    initial_weights: Any = None,
    **budget: Any,
) -> Run:
    """Estimate the state values of a policy from play. `evaluate` finds them exactly for a model.

    Values do not depend on a step limit, so a model's episodes go on past it. Only importance
    sampling keeps that limit, if it is at least the number of states that the policy reaches.

    Args:
        source: A model, or a Gymnasium environment.
        policy: For a model, any policy that `evaluate` takes. For an environment, a result,
            "uniform", or a mapping or a function that gives each observation an action, or a
            mapping of actions to probabilities.
        method: "td0" moves V(s) towards r + gamma x V(s'), and "n-step" waits for `n` rewards
            first. "td-lambda" passes each error back by accumulating traces, and "lambda-return"
            waits for the episode to end. "monte-carlo" averages the returns that follow visits.
            "weighted-importance-sampling" and "ordinary-importance-sampling" reweight such returns
            from play by `behavior`. See Sutton and Barto, sections 6.1, 7.1, 12.2, 12.1 and 5.
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages. By
            default it shrinks with a state's visits. Importance sampling has none.
        initial_value: The first guess at every value, which is 0 by default.
        n: For "n-step", the number of real rewards in each target. It is 3 by default.
        lam: Lambda, from 0 to 1, for the two methods that have it. It is 0.8 by default.
        first_visit: For a mean of returns, whether only a state's first visit in an episode counts,
            which is the default, or every visit.
        behavior: The policy that is played. For importance sampling it is "uniform" by default.
            With it, "td0" multiplies each step by the ratio of the two policies' probabilities.
        features: `Tiles`, or a function from a state to a vector x, so that V(s) = x(s) . w.
            Importance sampling takes none.
        initial_weights: For a function, the first weight of each feature.
        **budget: Any of `steps`, `episodes`, `seed`, `gamma`, `minimize`, `bins`, `state`,
            `episode_limit` and `start_from`, as for `learn`.

    Returns:
        A run whose `V` holds the estimates. On a model it also has the `true_values`, which its
        views show beside them. Its note and its verdict say "not settled" if more than 1% of the
        start's value is still the first guess, or if the behavior has missed much of the policy's
        play.

    Raises:
        DivergenceError: If the values of features grow without bound.
        BellmapError: If an argument is not valid, or has no effect on the method; if the behavior
            never plays an action that the policy does; or if a mean of returns has no estimate of
            a start. At gamma 1 on a model, a policy that may never end is refused too, unless its
            rewards stop there and the method is on-policy.

    Example:
        >>> import bellmap as bm
        >>> grid = bm.load("corner-grid")
        >>> run = bm.estimate(grid, "uniform", method="td0")
        >>> round(run.value((0, 1)))
        -14
    """
    refuse_unlisted(source, "estimate")
    refuse_unknown("estimate", budget, inspect.signature(job_of).parameters)
    for name in ("exploring_starts", "changes"):
        if name in budget:
            raise BellmapError(f"estimate takes no {name}; it is an option of learn")
    learner = predictor(
        method,
        alpha=alpha,
        initial_value=initial_value,
        n=n,
        lam=lam,
        first_visit=first_visit,
        behavior=behavior,
        features=features,
        initial_weights=initial_weights,
    )
    if not isinstance(source, MDP):
        return _estimate_live(source, policy, learner, budget)

    job = job_of(source, **budget)
    check_learner_suits_job(learner, job)
    assert isinstance(job.source, MDP)
    task = prediction_task(job.source, policy, learner)
    run = _train(task.source, task.predictor, budget)
    if isinstance(learner, OffPolicyPredictor):
        run = _move_onto_chain(run, task.source, task.chain)
    else:
        run = dataclasses.replace(run, table=dataclasses.replace(run.table, model=task.chain))
    run = dataclasses.replace(run, find_true_values=_exact_values)
    return with_evidence_checked(run, task.predictor.evidence)


def predictor(method: Method = "td0", *, behavior: PolicyLike = None, **settings: Any) -> Predictor:
    """Name a method of `estimate` with its settings, as an entry for `compare`.

    Args:
        method: As for `estimate`.
        behavior: As for `estimate`.
        **settings: Any of `alpha`, `initial_value`, `n`, `lam`, `first_visit`, `features` and
            `initial_weights`, as for `estimate`.

    Returns:
        An object to give to `compare`, together with `policy`. Its settings can be varied.

    Raises:
        BellmapError: If the method is unknown, or a setting is not valid or has no effect on it.

    Example:
        >>> import bellmap as bm
        >>> walk = bm.load("random-walk")
        >>> methods = {"TD": bm.predictor("td0", alpha=0.1), "MC": bm.predictor("monte-carlo")}
        >>> bm.compare(walk, methods, policy="uniform", seeds=2, episodes=10).measure
        'RMS error'
    """
    if method not in PREDICTORS:
        hint = suggestion(str(method), PREDICTORS)
        raise BellmapError(f"there is no method {method!r}{hint}; use {', '.join(PREDICTORS)}")
    settings_by_method = {name: kind().settings for name, kind in PREDICTORS.items()}
    refuse_unknown("predictor", settings, set().union(*settings_by_method.values()))
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given:
        suitable = [other for other in PREDICTORS if name in settings_by_method[other]]
        if method not in suitable:
            raise BellmapError(f"{name} has no effect on {method}; use {' or '.join(suitable)}")

    kind = PREDICTORS[method]
    if behavior is None:
        return kind(**given)
    if kind is predictors.TD0:
        kind = predictors.OffPolicyTD
    if not issubclass(kind, OffPolicyPredictor):
        raise BellmapError(f"behavior has no effect on {method}; use td0 or importance sampling")
    return kind(behavior=predictors.Behavior(behavior), **given)


def _train(source: "MDP | Env", learner: Predictor, budget: dict[str, Any]) -> Run:
    """Run a predictor on a source that has the policy folded into it."""
    job = job_of(source, **budget)
    check_learner_suits_job(learner, job)
    return dataclasses.replace(carry_out(learner, job), is_estimate=True)


def _exact_values(table: ValueTable) -> Floats | None:
    """Evaluate the chain that an estimate is stated on, or return None if that cannot be done."""
    if table.model is None:
        return None
    try:
        return evaluate(table.model, "uniform").V
    except BellmapError:
        # At gamma 1, a state that play cannot reach may have no total.
        return None


def _estimate_live(
    env: "Env", policy: PolicyLike, learner: Predictor, budget: dict[str, Any]
) -> Run:
    """Run a predictor in an environment that follows the policy, or the behaviour, by itself."""
    from bellmap.learning.envs.following import PolicyFollower  # This loads Gymnasium.

    seed = budget.get("seed", 0)
    if not isinstance(learner, OffPolicyPredictor):
        run = _train(PolicyFollower(env, policy, seed), learner, budget)
        return with_evidence_checked(run, learner.evidence)

    following = PolicyFollower(env, policy, seed, learner.behavior.policy)
    learner = dataclasses.replace(learner, ratios=following.ratio)
    run = _train(following, learner, budget)
    # The closing trial played the behaviour, so its returns say nothing about the policy.
    run = dataclasses.replace(run, greedy_returns=None)
    return with_evidence_checked(run, learner.evidence)


def _move_onto_chain(run: Run, mdp: MDP, chain: MDP) -> Run:
    """Restate a run on `mdp`, in which every pair holds its state's value, as a run on `chain`.

    The chain has one pair for each state that is not terminal.
    """
    has_actions = ~mdp.space.terminal
    snapshots = run.snapshots
    if snapshots is not None:
        first_pairs = mdp.space.pair_offsets[:-1][has_actions]
        pair_values = snapshots.pair_values[:, first_pairs]
        snapshots = dataclasses.replace(snapshots, pair_values=pair_values)
    table = ValueTable.greedy(chain, run.V[has_actions], run.table.visited)
    visits = mdp.space.visits_by_state(run.visits)[has_actions]
    return dataclasses.replace(run, table=table, visits=freeze(visits), snapshots=snapshots)
