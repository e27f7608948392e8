"""Rules that learn from one transition. Sections are Sutton and Barto's, second edition.

A rule takes the learner's state, its own memory and the step. Only termination stops it from
bootstrapping: an episode that is cut short would have gone on.
"""

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import expected_value, greedy_pair
from bellmap.learning.rules.learner_state import LearnerState, Step, allows, max_q, td_update


@inlined
def q_learning(learner: LearnerState, _: None, step: Step) -> None:
    """Section 6.5: the target is r + gamma x max over a of Q(s', a)."""
    future = 0.0 if step.terminated else max_q(learner, learner.q, step.next_state)
    td_update(learner, learner.q, step.pair, step.reward + learner.gamma * future)


@inlined
def sarsa(learner: LearnerState, _: None, step: Step) -> None:
    """Section 6.4: the target is r + gamma x Q(s', a'), for the action really taken next."""
    future = 0.0 if step.terminated else learner.q[step.next_pair]
    td_update(learner, learner.q, step.pair, step.reward + learner.gamma * future)


@inlined
def expected_sarsa(learner: LearnerState, _: None, step: Step) -> None:
    """Section 6.6: the target is r + gamma x the sum over a of pi(a | s') Q(s', a)."""
    future = 0.0 if step.terminated else expected_value(learner, step.next_state)
    td_update(learner, learner.q, step.pair, step.reward + learner.gamma * future)


@inlined
def double_q(learner: LearnerState, tables: Floats, step: Step) -> None:
    """Section 6.7: one of two tables picks the best next action, and the other values it."""
    side, draw = divmod(2 * learner.random.random(), 1.0)
    chooser, valuer = tables[int(side)], tables[1 - int(side)]
    future = (
        0.0 if step.terminated else valuer[greedy_pair(learner, chooser, step.next_state, draw)]
    )
    td_update(learner, chooser, step.pair, step.reward + learner.gamma * future)
    learner.q[step.pair] = (chooser[step.pair] + valuer[step.pair]) / 2


@inlined
def policy_q(learner: LearnerState, chosen: Ints, step: Step) -> None:
    """Value a fixed policy: the target is r + gamma x Q(s', pi(s'))."""
    future = 0.0
    if not step.terminated:
        pair = chosen[step.next_state]
        legal = allows(learner.legal, pair)
        future = learner.q[pair] if legal else max_q(learner, learner.q, step.next_state)
    td_update(learner, learner.q, step.pair, step.reward + learner.gamma * future)
