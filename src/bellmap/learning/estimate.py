"""`estimate`: learn the values of a given policy from play.

With the policy folded into the world, each state has one action, whose Q is the state's value.
SARSA's update is then TD(0), and Monte Carlo control is Monte Carlo prediction.
"""

import dataclasses
import inspect
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bellmap._util.arrays import Flags, Floats, frozen
from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.keywords import refuse_unknown
from bellmap._util.spelling import in_prose
from bellmap.learning.learn import learn
from bellmap.learning.predictors import TD0, ImportanceSampling, MonteCarloMean, NStepTD, Predictor
from bellmap.learning.request import job_of
from bellmap.learning.schedules import Schedule
from bellmap.learning.settling import with_evidence_checked
from bellmap.model.builder import build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Payments, Transitions
from bellmap.planning.graph.reachability import never_finishing, reachable_from, steps_to
from bellmap.planning.problem import Problem
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import PolicyLike, policy_of

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

Method = Literal[
    "td0", "n-step", "monte-carlo", "weighted-importance-sampling", "ordinary-importance-sampling"
]
_ON_POLICY = {kind.name: kind for kind in (TD0, NStepTD, MonteCarloMean)}
_OFF_POLICY = "weighted-importance-sampling", "ordinary-importance-sampling"
# Where whole returns are wanted and nothing is discounted, an episode is cut only after this.
_LONGEST_EPISODE = 1_000_000


def estimate(
    source: "MDP | Env",
    policy: PolicyLike,
    method: Method = "td0",
    *,
    alpha: Schedule | str | None = None,
    initial_value: float | None = None,
    n: int | None = None,
    behavior: PolicyLike = None,
    **budget: Any,
) -> Run:
    """Estimate V of `policy` from play. The run's only action stands for following the policy.

    Values do not depend on a step limit, so a model's episodes go on past it. If more than 1% of
    the start's value is still a first guess, the verdict says that it has not settled. A mean of
    returns that has settled for no start is refused.

    Args:
        policy: For a model, any that `evaluate` takes. For an environment: a result, "uniform",
            or a mapping or function that gives an action or a mapping to probabilities.
        method: "td0" moves V(s) towards r + gamma x V(s'), and "n-step" waits for `n` rewards
            first. "monte-carlo" averages the returns that follow first visits. The two kinds of
            importance sampling do so too, but from play by another policy.
        behavior: For importance sampling: the policy that is played; "uniform" unless given.
        budget: `steps`, `episodes`, `seed`, `gamma` and the rest, as for `learn`.
    """
    refuse_unknown("estimate", budget, inspect.signature(learn).parameters)
    if method not in (methods := [*_ON_POLICY, *_OFF_POLICY]):
        hint = suggestion(str(method), methods)
        raise BellmapError(f"there is no method {method!r}{hint}; use {', '.join(methods)}")
    takers = {"n": ["n-step"], "behavior": _OFF_POLICY, "alpha": _ON_POLICY}
    for name, value in {"n": n, "behavior": behavior, "alpha": alpha}.items():
        if value is not None and method not in takers[name]:
            raise BellmapError(f"{name} has no effect on {method}; use {' or '.join(takers[name])}")
    if method in _OFF_POLICY:
        behavior = "uniform" if behavior is None else behavior
        sampler = ImportanceSampling(method=method, initial_value=initial_value)
        if isinstance(source, MDP):
            return _off_policy(source, policy, behavior, sampler, budget)
        return _off_policy_live(source, policy, behavior, sampler, budget)
    learner = _ON_POLICY[method](alpha=alpha, initial_value=initial_value)
    if n is not None:
        learner = learner.replace(n=n)
    if isinstance(source, MDP):
        return _on_policy(source, policy, learner, budget)
    return _on_policy_live(source, policy, learner, budget)


def _on_policy_live(
    env: "Env", policy: PolicyLike, learner: Predictor, budget: dict[str, Any]
) -> Run:
    from bellmap.learning.envs.following import Following

    run = learn(Following(env, policy, budget.get("seed", 0)), learner, **budget)
    return with_evidence_checked(run, learner.evidence)


def _off_policy_live(
    env: "Env",
    policy: PolicyLike,
    behavior: PolicyLike,
    learner: ImportanceSampling,
    budget: dict[str, Any],
) -> Run:
    from bellmap.learning.envs.following import Following

    following = Following(env, policy, budget.get("seed", 0), behavior)
    learner = dataclasses.replace(learner, ratios=following.ratio)
    run = learn(following, learner, **budget)
    # The closing trial played the behaviour, which says nothing about the policy.
    return with_evidence_checked(dataclasses.replace(run, greedy_returns=None), learner.evidence)


def _on_policy(mdp: MDP, policy: PolicyLike, learner: Predictor, budget: dict[str, Any]) -> Run:
    mdp = _under_objective(mdp, budget)
    weights = policy_of(mdp, policy).weights
    chain = _following(mdp, weights)
    played = chain
    if chain.objective.kind == "total" and (endless := _endless_states(chain)).any():
        idle = endless & ~_can_be_paid(chain)
        # Where nothing more can be paid, the value is 0, as at an ending.
        played = _following(mdp, weights, ending_in=idle)
        _refuse_endless(played, "and its rewards go on, so they have no total to estimate")
    limit = _limit_for_returns(chain) if isinstance(learner, MonteCarloMean) else None
    run = learn(played.replace(step_limit=limit), learner, **budget)
    run = dataclasses.replace(run, table=dataclasses.replace(run.table, model=chain))
    return with_evidence_checked(run, learner.evidence)


def _off_policy(
    mdp: MDP,
    policy: PolicyLike,
    behavior: PolicyLike,
    learner: ImportanceSampling,
    budget: dict[str, Any],
) -> Run:
    mdp = _under_objective(mdp, budget)
    target = policy_of(mdp, policy).weights
    played = policy_of(mdp, behavior).weights
    for pair in np.flatnonzero((target > 0) & (played == 0))[:1]:
        state, action = mdp.space.pair_state[pair], mdp.space.pair_action[pair]
        raise BellmapError(
            f"the behavior never plays {mdp.space.action_name(action)} in state "
            f"{in_prose(mdp.states[state])}, so it cannot show what the policy earns there"
        )
    chain = _following(mdp, target)
    if chain.objective.kind == "total":
        _refuse_endless(chain, "so no finished episode of the behavior shows what it earns there")
    limit = _limit_for_returns(chain)
    # Few long episodes are played as the policy would, so a limit that hides no state is kept.
    if mdp.step_limit and mdp.step_limit >= np.count_nonzero(_reached_states(chain)):
        limit = mdp.step_limit
    ratios = np.divide(target, played, out=np.zeros(len(target)), where=played > 0)
    learner = dataclasses.replace(learner, ratios=ratios, chances=played)
    run = learn(mdp.replace(step_limit=limit), learner, **budget)

    acting = ~mdp.space.terminal
    first_pairs = mdp.space.pair_offsets[:-1][acting]
    snapshots = run.snapshots and dataclasses.replace(
        run.snapshots, pair_values=run.snapshots.pair_values[:, first_pairs]
    )
    run = dataclasses.replace(
        run,
        table=ValueTable.greedy(chain, run.V[acting], run.table.visited),
        visits=frozen(mdp.space.visits_by_state(run.visits)[acting]),
        snapshots=snapshots,
    )
    return with_evidence_checked(run, learner.evidence)


def _under_objective(mdp: MDP, budget: dict[str, Any]) -> MDP:
    """Return the model with any objective that `budget` gives, as `learn` will take it."""
    source = job_of(mdp, **budget).source
    assert isinstance(source, MDP)
    return source


def _limit_for_returns(chain: MDP) -> int | None:
    """Return a limit that cuts no return short. The usual one does so under a discount."""
    return _LONGEST_EPISODE if chain.gamma == 1 else None


def _reached_states(chain: MDP) -> Flags:
    problem = Problem.of(chain)
    return reachable_from(problem, chain.start > 0) & problem.acting


def _endless_states(chain: MDP) -> Flags:
    """Flag the states that are reached, and from which no ending is."""
    problem = Problem.of(chain)
    return never_finishing(problem, np.ones(problem.n_pairs, bool)) & _reached_states(chain)


def _can_be_paid(chain: MDP) -> Flags:
    """Flag the states from which some expected reward other than 0 is reached."""
    problem = Problem.of(chain)
    paying = problem.owning(problem.reward != 0)
    return steps_to(problem, np.ones(problem.n_pairs, bool), paying) >= 0


def _refuse_endless(chain: MDP, consequence: str) -> None:
    for state in np.flatnonzero(_endless_states(chain))[:1]:
        raise BellmapError(
            f"the policy never ends from state {in_prose(chain.states[int(state)])}, "
            f"{consequence}; give a gamma below 1, or use evaluate"
        )


def _following(mdp: MDP, weights: Floats, ending_in: Flags | None = None) -> MDP:
    """Return the model whose one action plays each pair with the chance `weights`."""
    dynamics = mdp.dynamics
    pair = dynamics.outcome_pair()
    terminated = dynamics.terminated
    if ending_in is not None:
        terminated = terminated | ending_in[mdp.space.pair_state[pair]]
    rows = Transitions(
        mdp.states,
        Labels(["follow"]),
        mdp.space.pair_state[pair],
        np.zeros(len(pair), np.int32),
        dynamics.next_state,
        dynamics.probability * weights[pair],
        Payments(dynamics.reward),
        terminated,
    )
    layout = mdp.layout and dataclasses.replace(mdp.layout, directions=(None,))
    chain = build(rows, mdp.objective, start=mdp.start, terminal=mdp.space.terminal, layout=layout)
    chart = mdp.space.chart and dataclasses.replace(mdp.space.chart, symbols=None)
    return chain.replace(step_limit=mdp.step_limit, name=mdp.name).displayed(chart=chart)
