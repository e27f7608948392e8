"""Rules that learn from one transition. Sections are Sutton and Barto's, second edition.

A rule takes the learner's state, the step, and any settings of its own. Only termination stops it
from bootstrapping: an episode that is cut short would have gone on.
"""

from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import argmax_of, count_bonus, expected_q, softmax_q
from bellmap.learning.rules.learner_state import (
    GAIN,
    LearnerState,
    Step,
    is_legal,
    max_q,
    step_size,
    td_update,
    uniform,
)


@inlined
def q_learning(learner: LearnerState, step: Step) -> None:
    """Section 6.5: the target is r + gamma x max over a of Q(s', a)."""
    future = 0.0 if step.terminated else max_q(learner, step.next_state)
    td_update(learner, step.pair, step.reward + learner.gamma * future)


@inlined
def sarsa(learner: LearnerState, step: Step) -> None:
    """Section 6.4: the target is r + gamma x Q(s', a'), for the action really taken next."""
    future = 0.0 if step.terminated else learner.q[step.next_pair]
    td_update(learner, step.pair, step.reward + learner.gamma * future)


@inlined
def expected_sarsa(learner: LearnerState, step: Step) -> None:
    """Section 6.6: the target is r + gamma x the sum over a of pi(a | s') Q(s', a)."""
    future = 0.0 if step.terminated else expected_q(learner, step.next_state)
    td_update(learner, step.pair, step.reward + learner.gamma * future)


@inlined
def expected_softmax_sarsa(learner: LearnerState, step: Step) -> None:
    """The same, where pi is the softmax of Q."""
    future = 0.0 if step.terminated else softmax_q(learner, step.next_state)
    td_update(learner, step.pair, step.reward + learner.gamma * future)


@inlined
def expected_bonus_sarsa(learner: LearnerState, step: Step) -> None:
    """The same, where pi follows the count bonus."""
    future = 0.0 if step.terminated else learner.q[count_bonus(learner, step.next_state)]
    td_update(learner, step.pair, step.reward + learner.gamma * future)


@inlined
def double_q(learner: LearnerState, step: Step) -> None:
    """Section 6.7: one of two tables picks the best next action, and the other values it."""
    coin, pair = 2 * uniform(learner), step.pair
    chooser, valuer = learner.memory[int(coin)], learner.memory[1 - int(coin)]
    future = 0.0
    if not step.terminated:
        future = valuer[argmax_of(learner, chooser, step.next_state, coin - int(coin))]
    error = step.reward + learner.gamma * future - chooser[pair]
    chooser[pair] += step_size(learner, pair) * error
    learner.q[pair] = (chooser[pair] + valuer[pair]) / 2


@inlined
def differential_q(learner: LearnerState, step: Step, eta: float) -> None:
    """Wan, Naik and Sutton (2021), for average reward, where g estimates the gain:

    delta = r - g + max over a of Q(s', a) - Q(s, a); Q += alpha x delta; g += eta x alpha x delta.
    """
    before = learner.q[step.pair]
    future = max_q(learner, step.next_state)
    td_update(learner, step.pair, step.reward - learner.rates[GAIN] + future)
    learner.rates[GAIN] += eta * (learner.q[step.pair] - before)


@inlined
def policy_q(learner: LearnerState, step: Step) -> None:
    """Value the fixed policy in memory: the target is r + gamma x Q(s', pi(s'))."""
    future = 0.0
    if not step.terminated:
        pair = learner.memory[step.next_state]
        future = learner.q[pair] if is_legal(learner, pair) else max_q(learner, step.next_state)
    td_update(learner, step.pair, step.reward + learner.gamma * future)
