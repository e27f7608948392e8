"""Rules that learn from one transition. Sections are Sutton and Barto's, second edition.

A rule takes the mind, its own memory and the step. Only termination stops it from
bootstrapping: an episode that is cut short would have gone on.
"""

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import expected_value, greedy_pair
from bellmap.learning.rules.learner_state import Mind, Step, allows, best_value, nudge


@inlined
def q_learning(mind: Mind, _: None, step: Step) -> None:
    """Section 6.5: the target is r + gamma x max over a of Q(s', a)."""
    future = 0.0 if step.terminated else best_value(mind, mind.q, step.next_state)
    nudge(mind, mind.q, step.pair, step.reward + mind.gamma * future)


@inlined
def sarsa(mind: Mind, _: None, step: Step) -> None:
    """Section 6.4: the target is r + gamma x Q(s', a'), for the action really taken next."""
    future = 0.0 if step.terminated else mind.q[step.next_pair]
    nudge(mind, mind.q, step.pair, step.reward + mind.gamma * future)


@inlined
def expected_sarsa(mind: Mind, _: None, step: Step) -> None:
    """Section 6.6: the target is r + gamma x the sum over a of pi(a | s') Q(s', a)."""
    future = 0.0 if step.terminated else expected_value(mind, step.next_state)
    nudge(mind, mind.q, step.pair, step.reward + mind.gamma * future)


@inlined
def double_q(mind: Mind, tables: Floats, step: Step) -> None:
    """Section 6.7: one of two tables picks the best next action, and the other values it."""
    side, draw = divmod(2 * mind.random.random(), 1.0)
    learner, judge = tables[int(side)], tables[1 - int(side)]
    future = 0.0 if step.terminated else judge[greedy_pair(mind, learner, step.next_state, draw)]
    nudge(mind, learner, step.pair, step.reward + mind.gamma * future)
    mind.q[step.pair] = (learner[step.pair] + judge[step.pair]) / 2


@inlined
def policy_q(mind: Mind, chosen: Ints, step: Step) -> None:
    """Value a fixed policy: the target is r + gamma x Q(s', pi(s'))."""
    future = 0.0
    if not step.terminated:
        pair = chosen[step.next_state]
        legal = allows(mind.legal, pair)
        future = mind.q[pair] if legal else best_value(mind, mind.q, step.next_state)
    nudge(mind, mind.q, step.pair, step.reward + mind.gamma * future)
