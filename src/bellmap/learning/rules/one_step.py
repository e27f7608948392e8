"""Rules that learn from one transition. Sections are Sutton and Barto's, second edition.

A rule takes the learner's state, the step, and any settings of its own. Only termination stops it
from bootstrapping: an episode that is cut short would have gone on.
"""

from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import argmax_of, count_bonus, expected_q, softmax_q
from bellmap.learning.rules.learner_state import (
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
    """Section 6.6: the target is r + gamma x the sum over a of pi(a | s') Q(s', a).

    Here pi is epsilon-greedy in Q.
    """
    future = 0.0 if step.terminated else expected_q(learner, step.next_state)
    td_update(learner, step.pair, step.reward + learner.gamma * future)


@inlined
def expected_softmax_sarsa(learner: LearnerState, step: Step) -> None:
    """Section 6.6: the target of `expected_sarsa`, where pi is the softmax of Q."""
    future = 0.0 if step.terminated else softmax_q(learner, step.next_state)
    td_update(learner, step.pair, step.reward + learner.gamma * future)


@inlined
def expected_bonus_sarsa(learner: LearnerState, step: Step) -> None:
    """Section 6.6: the target of `expected_sarsa`, with a drawn from the count bonus's pi."""
    future = 0.0
    if not step.terminated:
        future = learner.q[count_bonus(learner, step.next_state)]
    td_update(learner, step.pair, step.reward + learner.gamma * future)


@inlined
def double_q(learner: LearnerState, step: Step) -> None:
    """Section 6.7: the target for Q1 is r + gamma x Q2(s', argmax over a of Q1(s', a)).

    The memory holds both tables, and a coin says which is Q1. The learner's Q is their mean.
    """
    # One draw serves twice: its whole part is the coin, and its fraction breaks ties.
    draw = 2 * uniform(learner)
    coin = int(draw)
    q1 = learner.memory[coin]
    q2 = learner.memory[1 - coin]
    future = 0.0
    if not step.terminated:
        best_pair = argmax_of(learner, q1, step.next_state, draw - coin)
        future = q2[best_pair]
    error = step.reward + learner.gamma * future - q1[step.pair]
    q1[step.pair] += step_size(learner, step.pair) * error
    learner.q[step.pair] = (q1[step.pair] + q2[step.pair]) / 2


@inlined
def differential_q(learner: LearnerState, step: Step, eta: float) -> None:
    """Wan, Naik and Sutton (2021): Q-learning for average reward, where g estimates the gain.

    delta = r - g + max over a of Q(s', a) - Q(s, a)
    Q(s, a) += alpha x delta
    g += eta x alpha x delta
    """
    old_q = learner.q[step.pair]
    future = max_q(learner, step.next_state)
    td_update(learner, step.pair, step.reward - learner.rates.gain + future)
    learner.rates.gain += eta * (learner.q[step.pair] - old_q)


@inlined
def policy_q(learner: LearnerState, step: Step) -> None:
    """Section 6.6, off-policy for a fixed pi: the target is r + gamma x Q(s', pi(s')).

    The memory holds pi as a pair for each state. Where a mask forbids that, the best stands in.
    """
    future = 0.0
    if not step.terminated:
        policy_pair = learner.memory[step.next_state]
        if is_legal(learner, policy_pair):
            future = learner.q[policy_pair]
        else:
            future = max_q(learner, step.next_state)
    td_update(learner, step.pair, step.reward + learner.gamma * future)
