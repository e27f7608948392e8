"""Fold a given policy into a model, so that a learner which is run there finds its values.

That leaves each state one action, "follow the policy". The result is the policy's *chain*.
"""

import dataclasses
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.learning import predictors
from bellmap.learning.predictors import OffPolicyPredictor, Predictor
from bellmap.model.builder import build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Transitions
from bellmap.model.payments import Payments
from bellmap.planning.graph.reachability import never_finishing, reachable_from, steps_to
from bellmap.planning.problem import Problem
from bellmap.sources.bandit import with_listed_noise
from bellmap.sources.policies.policy import PolicyLike, policy_of

if TYPE_CHECKING:
    pass

# At gamma 1, a method that needs whole returns cuts an episode only after this many steps. It is a
# round figure: few episodes are longer, and the room to remember one is still only tens of MB.
_UNDISCOUNTED_EPISODE_LIMIT = 1_000_000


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
    chain = chain_of(mdp, pi)

    training_chain = chain
    if chain.objective.kind == "total":
        is_endless = _endless_states(chain)
        if is_endless.any():
            # A state that never ends and earns nothing more is worth 0, so play can stop there.
            is_idle = is_endless & ~_can_reach_reward(chain)
            training_chain = chain_of(mdp, pi, ends_episode=is_idle)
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
    chain = chain_of(mdp, pi)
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


def chain_of(mdp: MDP, probabilities: Floats, ends_episode: Flags | None = None) -> MDP:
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
