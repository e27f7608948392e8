"""Give the defaults of learners that have features. `defaults.py` has those for tables.

None of them depends on the environment, or on the scale of its rewards or its observations.
"Linear features" in docs/benchmarks.md reports the result. Run benchmarks/features.py after
changing any of them.
"""

from bellmap.learning.schedules import Linear

# The step size starts here and falls to 0, as a share of the error that an update corrects. It is
# far below a table's, because every update also moves the values of other states.
FIRST_STEP_SIZE = 0.2
# Features blur neighbouring states together, so an error must be passed further back than in a
# table before it reaches a state that the features can tell apart.
LAMBDA = 0.8

# The rest are for continuous observations, whose visits cannot be counted to explore deeply.
EPSILON = Linear(0.1, 0)
# Epsilon reaches 0 after this share of the budget.
EPSILON_FADE_DURATION = 1 / 3
STEPS = 300_000
# An episode that nothing else limits restarts after this many steps.
EPISODE_LIMIT = 1000
