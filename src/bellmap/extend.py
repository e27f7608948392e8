"""Your own update rule or way to explore, compiled like the built-in ones.

    @extend.update_rule
    def Mine(learner, step):
        future = 0.0 if step.terminated else extend.max_q(learner, step.next_state)
        extend.td_update(learner, step.pair, step.reward + learner.gamma * future)

`Mine(alpha=0.1)` then goes wherever `QLearning(alpha=0.1)` does. docs/extending.md has the rest.
"""

from bellmap.analysis.conformance import check_learner
from bellmap.learning.own_learners import exploration, update_rule
from bellmap.learning.rules.exploration import (
    epsilon_greedy,
    expected_q,
    greedy_pair,
    random_pair,
)
from bellmap.learning.rules.learner_state import (
    LearnerState,
    Step,
    epsilon,
    is_legal,
    max_q,
    pairs_of,
    step_size,
    td_update,
    uniform,
)

__all__ = [
    "LearnerState",
    "Step",
    "check_learner",
    "epsilon",
    "epsilon_greedy",
    "expected_q",
    "exploration",
    "greedy_pair",
    "is_legal",
    "max_q",
    "pairs_of",
    "random_pair",
    "step_size",
    "td_update",
    "uniform",
    "update_rule",
]
