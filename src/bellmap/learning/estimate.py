"""`estimate`: learn the values of a given policy from play.

Prediction reuses the control learners. The policy is folded into the world, which leaves each state
one action, "follow the policy", whose Q-value is the state's value. SARSA's update is then TD(0),
and Monte Carlo control is Monte Carlo prediction. For a model, that world is the policy's *chain*,
which `_chain_of` builds. For an environment, it is the wrapper `envs/following.py`.

Learning off-policy on a model is the exception. It needs to know which action the behaviour took,
so it plays the model itself, and its results are moved onto the chain afterwards.
"""

import dataclasses
import inspect
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, freeze
from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.keywords import refuse_unknown
from bellmap._util.spelling import in_prose
from bellmap.learning import predictors
from bellmap.learning.features import FeaturesLike
from bellmap.learning.learn import carry_out
from bellmap.learning.predictors import OffPolicyPredictor, Predictor
from bellmap.learning.request import check_learner_suits_job, job_of
from bellmap.learning.schedules import Schedule
from bellmap.learning.settling import with_evidence_checked
from bellmap.model.builder import build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Payments, Transitions
from bellmap.planning.evaluate import evaluate
from bellmap.planning.graph.reachability import never_finishing, reachable_from, steps_to
from bellmap.planning.problem import Problem
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable
from bellmap.sources.bandit import with_listed_noise
from bellmap.sources.policies.policy import PolicyLike, policy_of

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
# At gamma 1, a method that needs whole returns cuts an episode only after this many steps. It is a
# round figure: few episodes are longer, and the room to remember one is still only tens of MB.
_UNDISCOUNTED_EPISODE_LIMIT = 1_000_000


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


class PredictionTask(NamedTuple):
    """A policy's values on a model, as something that a learner can be run on."""

    source: MDP
    """What is played: the policy's chain, or off-policy, the model itself."""
    predictor: Predictor
    """The predictor, with all that it must know of the policies."""
    chain: MDP
    """The policy's chain, which the result is stated on."""


def prediction_task(mdp: MDP, policy: PolicyLike, learner: Predictor) -> PredictionTask:
    """Fold a policy into a model, refusing one whose values the predictor could not find."""
    mdp = with_listed_noise(mdp)
    # As in the textbook, pi is the target policy and b the behaviour. Each has a number per pair.
    pi = policy_of(mdp, policy).weights
    if isinstance(learner, OffPolicyPredictor):
        return _off_policy_task(mdp, pi, learner)
    chain = _chain_of(mdp, pi)

    training_chain = chain
    if chain.objective.kind == "total":
        is_endless = _endless_states(chain)
        if is_endless.any():
            # A state that never ends and earns nothing more is worth 0, so play can stop there.
            is_idle = is_endless & ~_can_reach_reward(chain)
            training_chain = _chain_of(mdp, pi, ends_episode=is_idle)
            _refuse_endless(
                training_chain, "and its rewards go on, so they have no total to estimate"
            )

    # The model's own step limit is dropped, since the values do not depend on it.
    step_limit = None
    if isinstance(learner, predictors.MonteCarloMean):
        step_limit = _step_limit_for_whole_returns(chain)
    return PredictionTask(training_chain.replace(step_limit=step_limit), learner, chain)


def _off_policy_task(mdp: MDP, pi: Floats, learner: OffPolicyPredictor) -> PredictionTask:
    """Return the task of playing the behaviour on the model, to value the policy `pi`."""
    b = policy_of(mdp, learner.behavior.policy).weights
    _require_coverage(mdp, pi, b)
    chain = _chain_of(mdp, pi)
    if chain.objective.kind == "total":
        _refuse_endless(chain, "so no finished episode of the behavior shows what it earns there")

    step_limit = _step_limit_for_whole_returns(chain)
    # The longer an episode, the less likely the behaviour is to play all of it as the policy would.
    # So the model's own limit is kept, if it leaves time to get to every state of the policy.
    if mdp.step_limit and mdp.step_limit >= np.count_nonzero(_reached_states(chain)):
        step_limit = mdp.step_limit

    ratios = np.divide(pi, b, out=np.zeros(len(pi)), where=b > 0)
    learner = dataclasses.replace(learner, ratios=ratios, behavior_probabilities=b)
    return PredictionTask(mdp.replace(step_limit=step_limit), learner, chain)


def _require_coverage(mdp: MDP, pi: Floats, b: Floats) -> None:
    """Refuse a behaviour `b` that never plays some pair which the target policy `pi` may play."""
    uncovered_pairs = np.flatnonzero((pi > 0) & (b == 0))
    if len(uncovered_pairs) == 0:
        return
    state = mdp.space.pair_state[uncovered_pairs[0]]
    action = mdp.space.pair_action[uncovered_pairs[0]]
    raise BellmapError(
        f"the behavior never plays {mdp.space.action_name(action)} in state "
        f"{in_prose(mdp.states[state])}, so it cannot show what the policy earns there"
    )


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


def _step_limit_for_whole_returns(chain: MDP) -> int | None:
    """Return a step limit that loses next to nothing of a return.

    Under a discount this is None, because the default episode limit is long enough.
    """
    if chain.gamma == 1:
        return _UNDISCOUNTED_EPISODE_LIMIT
    return None


def _reached_states(chain: MDP) -> Flags:
    """Flag the states, other than terminal ones, that play can reach from the start."""
    problem = Problem.of(chain)
    return reachable_from(problem, chain.start > 0) & problem.acting


def _endless_states(chain: MDP) -> Flags:
    """Flag the states that play can reach, and from which no episode ever ends."""
    problem = Problem.of(chain)
    every_pair = np.ones(problem.n_pairs, bool)
    return never_finishing(problem, every_pair) & _reached_states(chain)


def _can_reach_reward(chain: MDP) -> Flags:
    """Flag the states from which play can reach a step whose expected reward is not 0."""
    problem = Problem.of(chain)
    every_pair = np.ones(problem.n_pairs, bool)
    has_reward = problem.states_with(problem.reward != 0)
    return steps_to(problem, every_pair, goals=has_reward) >= 0


def _refuse_endless(chain: MDP, consequence: str) -> None:
    """Refuse a chain that has an endless state. `consequence` goes into the message."""
    endless_states = np.flatnonzero(_endless_states(chain))
    if len(endless_states) > 0:
        label = chain.states[int(endless_states[0])]
        raise BellmapError(
            f"the policy never ends from state {in_prose(label)}, "
            f"{consequence}; give a gamma below 1, or use evaluate"
        )


def _chain_of(mdp: MDP, probabilities: Floats, ends_episode: Flags | None = None) -> MDP:
    """Return the model whose one action follows a policy.

    Its outcomes have the probabilities p(s', r | s) = sum over a of pi(a | s) p(s', r | s, a).

    Args:
        mdp: The model that the policy plays in.
        probabilities: Per pair: the probability pi(a | s) that the policy plays it.
        ends_episode: Per state: whether any step from it is made to end the episode.
    """
    dynamics = mdp.dynamics
    pair_of_outcome = dynamics.outcome_pair()
    state_of_outcome = mdp.space.pair_state[pair_of_outcome]
    terminated = dynamics.terminated
    if ends_episode is not None:
        terminated = terminated | ends_episode[state_of_outcome]
    transitions = Transitions(
        states=mdp.states,
        actions=Labels(["follow"]),
        state=state_of_outcome,
        action=np.zeros(len(pair_of_outcome), np.int32),
        next_state=dynamics.next_state,
        probability=dynamics.probability * probabilities[pair_of_outcome],
        payments=Payments(dynamics.reward),
        terminated=terminated,
    )

    # The states are drawn as the model's are, but the one action has no arrow or symbol.
    layout = mdp.layout
    if layout is not None:
        layout = dataclasses.replace(layout, directions=(None,))
    chart = mdp.space.chart
    if chart is not None:
        chart = dataclasses.replace(chart, symbols=None)

    chain = build(
        transitions, mdp.objective, start=mdp.start, terminal=mdp.space.terminal, layout=layout
    )
    return chain.replace(step_limit=mdp.step_limit, name=mdp.name).displayed(chart=chart)
