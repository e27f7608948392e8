"""Give the defaults of learners that have features. `defaults.py` has those for tables.

None of them depends on the environment, or on the scale of its rewards or its observations.
"Linear features" in docs/benchmarks.md reports the result. Run benchmarks/features.py after
changing any of them.
"""

from typing import NamedTuple

from bellmap.learning.schedules import Linear

# The step size starts here and falls to 0, as a share of the error that an update corrects. It is
# far below a table's, because every update also moves the values of other states.
FIRST_STEP_SIZE = 0.2
# Features blur neighbouring states together, so an error must be passed further back than in a
# table before it reaches a state that the features can tell apart.
LAMBDA = 0.8
# A weaker trace is dropped, so that a step costs in proportion to the traces that matter and not
# to the number of weights. Each dropped update is under a ten-thousandth of a full one.
FAINTEST_TRACE = 1e-4


class UpdateDefaults(NamedTuple):
    """How far an update goes, and how far back, unless the user says."""

    first_step_size: float = FIRST_STEP_SIZE
    lam: float = LAMBDA
    faintest_trace: float = FAINTEST_TRACE


# The rest are for continuous observations, whose visits cannot be counted to explore deeply.
# These serve a policy that is greedy in Q, with tiles. A larger step wears optimism off sooner, and
# a smaller one gives a steadier policy early in a run. The short traces make a step cheaper.
GREEDY_TILES = UpdateDefaults(first_step_size=0.65, lam=0.9, faintest_trace=0.05)
EPSILON = Linear(0.15, 0)
# Epsilon reaches 0 after this share of the budget.
EPSILON_FADE_DURATION = 0.5
STEPS = 300_000
# An episode that nothing else limits restarts after this many steps.
EPISODE_LIMIT = 1000
