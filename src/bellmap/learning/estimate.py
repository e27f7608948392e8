"""`estimate`: learn the values of a given policy, by TD(0) or by Monte Carlo.

With the policy folded into the world, each state has one action, whose Q is the state's value.
SARSA's update is then TD(0), and Monte Carlo control is Monte Carlo prediction.
"""

import dataclasses
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.learning.defaults import Defaults
from bellmap.learning.learn import learn
from bellmap.learning.learners import MonteCarlo, Sarsa
from bellmap.learning.schedules import Schedule
from bellmap.model.builder import build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Transitions
from bellmap.results.run import Run
from bellmap.sources.policies.policy import PolicyLike, policy_of

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env


class _TD0(Sarsa):
    name = "td0"
    defaults = Defaults(step_size_horizon=2, optimistic=False)


class _MonteCarloMean(MonteCarlo):
    name = "monte-carlo"
    # A step size of 1 / visits keeps the plain mean of the returns.
    defaults = Defaults(step_size_horizon=0, fades=False, optimistic=False)


def estimate(
    source: "MDP | Env",
    policy: PolicyLike,
    method: Literal["td0", "monte-carlo"] = "td0",
    *,
    alpha: Schedule | None = None,
    initial_value: float | None = None,
    **budget: Any,
) -> Run:
    """Estimate V of `policy` from play. The run's only action stands for following the policy.

    Args:
        policy: For a model, any that `evaluate` takes. For an environment: a result, "uniform",
            or a mapping or function that gives an action or a mapping to probabilities.
        method: "td0" moves V(s) towards r + gamma x V(s'); "monte-carlo" averages the returns
            that follow first visits.
        budget: `steps`, `episodes`, `seed`, `gamma` and the rest, as for `learn`.
    """
    learners = {"td0": _TD0, "monte-carlo": _MonteCarloMean}
    if method not in learners:
        raise BellmapError(f"there is no method {method!r}; use td0 or monte-carlo")
    learner = learners[method](alpha=alpha, epsilon=0, initial_value=initial_value)
    if isinstance(source, MDP):
        return learn(_following(source, policy), learner, **budget)
    from bellmap.learning.envs.following import Following

    return learn(Following(source, policy, budget.get("seed", 0)), learner, **budget)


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
        dynamics.reward,
        dynamics.terminated,
    )
    layout = mdp.layout and dataclasses.replace(mdp.layout, directions=(None,))
    chain = build(rows, mdp.objective, start=mdp.start, terminal=mdp.space.terminal, layout=layout)
    chart = mdp.space.chart and dataclasses.replace(mdp.space.chart, symbols=None)
    return chain.replace(step_limit=mdp.step_limit, name=mdp.name).displayed(chart=chart)
