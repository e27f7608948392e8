"""`estimate`: learn the values of a given policy from play.

With the policy folded into the world, each state has one action, whose Q is the state's value.
SARSA's update is then TD(0), and Monte Carlo control is Monte Carlo prediction.
"""

import dataclasses
import inspect
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bellmap._util.arrays import Floats, frozen
from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.keywords import refuse_unknown
from bellmap._util.spelling import in_prose
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.learn import learn
from bellmap.learning.learners import MonteCarlo, NStepSarsa, Sarsa
from bellmap.learning.schedules import Schedule
from bellmap.learning.tabular import TabularLearner
from bellmap.model.builder import build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Payments, Transitions
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import PolicyLike, policy_of

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

Method = Literal[
    "td0", "n-step", "monte-carlo", "weighted-importance-sampling", "ordinary-importance-sampling"
]
_NO_EXPLORATION = "epsilon", "exploration", "temperature", "bonus"


class _TD0(Sarsa):
    name, lacks = "td0", _NO_EXPLORATION
    defaults = Defaults(step_size_horizon=2, epsilon=0, exploring_share=0)


class _NStepTD(NStepSarsa):
    name, lacks, defaults = "n-step", _NO_EXPLORATION, _TD0.defaults


class _MonteCarloMean(MonteCarlo):
    name, lacks = "monte-carlo", _NO_EXPLORATION
    # A step size of 1 / visits keeps the plain mean of the returns.
    defaults = Defaults(step_size_horizon=0, fades=False, epsilon=0, exploring_share=0)


@dataclass(frozen=True, kw_only=True)
class _ImportanceSampling(TabularLearner):
    method: str
    ratios: Floats | None = None
    """pi / b: for each of a model's pairs, or live the one number that `Following` keeps."""
    chances: Floats | None = None
    """b, for each of a model's pairs."""

    lacks = "alpha", *_NO_EXPLORATION, "method", "ratios", "chances"
    defaults = Defaults(epsilon=0, exploring_share=0, fades_discount=False)

    def __post_init__(self) -> None:
        self._keep("name", self.method)

    def algorithm(self, setup: Setup) -> Algorithm:
        from bellmap._util.sampling import AliasTable

        ours, ratios, scheme = rules.importance_sampling, self.ratios, None
        assert ratios is not None
        if self.chances is not None:
            real = [bool(setup.actions_of(state)) for state in range(setup.n_states)]
            pairs = np.repeat(real, np.diff(setup.offsets))
            ratios, chances = np.ones((2, setup.n_pairs))
            ratios[pairs], chances[pairs] = self.ratios, self.chances
            scheme = Scheme(
                rules.exploration.given_policy, None, AliasTable.of(setup.offsets, chances)
            )
        memory = ours.WeightedReturns.empty(ratios, setup.n_states, setup.episode_limit)
        return Algorithm(
            ours.update,
            memory,
            (self.method.startswith("weighted"),),
            scheme=scheme,
            has_estimate=lambda: np.repeat(memory.is_supported, np.diff(setup.offsets)),
        )


_ON_POLICY = {kind.name: kind for kind in (_TD0, _NStepTD, _MonteCarloMean)}
_OFF_POLICY = "weighted-importance-sampling", "ordinary-importance-sampling"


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
    learner: TabularLearner
    if method in _OFF_POLICY:
        behavior = "uniform" if behavior is None else behavior
        learner = _ImportanceSampling(method=method, initial_value=initial_value)
    else:
        learner = _ON_POLICY[method](alpha=alpha, initial_value=initial_value)
        learner = learner if n is None else learner.replace(n=n)
    if not isinstance(source, MDP):
        from bellmap.learning.envs.following import Following

        env = Following(source, policy, budget.get("seed", 0), behavior)
        changes: Any = {} if behavior is None else {"ratios": env.ratio}
        run = learn(env, dataclasses.replace(learner, **changes), **budget)
        # The closing trial played the behaviour, which says nothing about the policy.
        return (
            run if behavior is None else _supported(dataclasses.replace(run, greedy_returns=None))
        )
    if behavior is None:
        return learn(_following(source, policy), learner, **budget)
    return _supported(_from_other_play(source, policy, behavior, learner, budget))


def _supported(run: Run) -> Run:
    """Own up to the states from which the behaviour never played as the policy would."""
    table, starts = run.table, (run.table.start > 0) & ~run.table.space.terminal
    cause = "the behavior never played the rest of an episode as the policy would"
    if not table.visited[starts].any():
        raise BellmapError(
            f"the start has no estimate, since {cause}; give a behavior closer to the policy, a "
            "shorter episode_limit, or more episodes"
        )
    missed = np.count_nonzero(~table.visited & (table.space.visits_by_state(run.visits) > 0))
    note = f"{missed:,} of the states played have no estimate, since {cause}"
    return dataclasses.replace(run, note=note) if missed else run


def _from_other_play(
    mdp: MDP, policy: PolicyLike, behavior: PolicyLike, learner: Any, budget: dict[str, Any]
) -> Run:
    target, played = (policy_of(mdp, each).weights for each in (policy, behavior))
    for pair in np.flatnonzero((target > 0) & (played == 0))[:1]:
        state, action = mdp.space.pair_state[pair], mdp.space.pair_action[pair]
        raise BellmapError(
            f"the behavior never plays {mdp.space.action_name(action)} in state "
            f"{in_prose(mdp.states[state])}, so it cannot show what the policy earns there"
        )
    ratios = np.divide(target, played, out=np.zeros(len(target)), where=played > 0)
    run = learn(mdp, dataclasses.replace(learner, ratios=ratios, chances=played), **budget)
    assert run.table.model is not None
    chain = _following(run.table.model, policy)
    acting, first = ~chain.space.terminal, mdp.space.pair_offsets[:-1][~mdp.space.terminal]
    snapshots = run.snapshots and dataclasses.replace(
        run.snapshots, pair_values=run.snapshots.pair_values[:, first]
    )
    return dataclasses.replace(
        run,
        table=ValueTable.greedy(chain, run.V[acting], run.table.visited),
        visits=frozen(mdp.space.visits_by_state(run.visits)[acting]),
        snapshots=snapshots,
    )


def _following(mdp: MDP, policy: PolicyLike) -> MDP:
    dynamics = mdp.dynamics
    pair = dynamics.outcome_pair()
    rows = Transitions(
        mdp.states,
        Labels(["follow"]),
        mdp.space.pair_state[pair],
        np.zeros(len(pair), np.int32),
        dynamics.next_state,
        dynamics.probability * policy_of(mdp, policy).weights[pair],
        Payments(dynamics.reward),
        dynamics.terminated,
    )
    layout = mdp.layout and dataclasses.replace(mdp.layout, directions=(None,))
    chain = build(rows, mdp.objective, start=mdp.start, terminal=mdp.space.terminal, layout=layout)
    chart = mdp.space.chart and dataclasses.replace(mdp.space.chart, symbols=None)
    return chain.replace(step_limit=mdp.step_limit, name=mdp.name).displayed(chart=chart)
