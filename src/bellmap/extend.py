"""Your own update rule or way to explore, compiled like the built-in ones.

`update_rule` makes a learner class of a function that is called after every step, and
`exploration` makes a way to explore of a function that chooses the next action. `check_learner`
tests either. The other names are what such functions are written in.
docs/extending.md is the guide.

Example:
    This is Q-learning. `Mine(alpha=0.1)` goes wherever `QLearning(alpha=0.1)` does.

    >>> from bellmap import extend
    >>> @extend.update_rule
    ... def Mine(learner, step):
    ...     future = 0.0 if step.terminated else extend.max_q(learner, step.next_state)
    ...     extend.td_update(learner, step.pair, step.reward + learner.gamma * future)
    >>> Mine(alpha=0.1).name
    'Mine'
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
