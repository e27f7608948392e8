"""The built-in tabular learners.

A learner is a frozen dataclass. Its fields are its settings, and its `algorithm` method pairs an
update rule with the memory that the rule needs. The updates themselves are in `learning/rules/`,
mostly in the module of the same name. Importing a learner does not load Numba, because the modules
of `rules` are imported only when `algorithm` first uses them.

"Sutton and Barto" is "Reinforcement Learning: An Introduction", second edition. The default step
sizes and amounts of exploration were tuned, and "Default settings" in docs/benchmarks.md reports
the result. Run benchmarks/defaults.py after changing any default.
"""

from bellmap.learning.learners.bandits import UCB, GradientBandit
from bellmap.learning.learners.model_based import PSRL, DynaQ, PrioritizedSweeping
from bellmap.learning.learners.multi_step import MonteCarlo, NStepSarsa, QLambda, SarsaLambda
from bellmap.learning.learners.one_step import (
    ON_POLICY,
    DifferentialQ,
    DoubleQ,
    ExpectedSarsa,
    QLearning,
    Sarsa,
)
from bellmap.learning.learners.policy_gradient import ActorCritic, Reinforce
from bellmap.learning.tabular import TabularLearner

__all__ = [
    "ON_POLICY",
    "PSRL",
    "TABULAR_LEARNERS",
    "UCB",
    "ActorCritic",
    "DifferentialQ",
    "DoubleQ",
    "DynaQ",
    "ExpectedSarsa",
    "GradientBandit",
    "MonteCarlo",
    "NStepSarsa",
    "PrioritizedSweeping",
    "QLambda",
    "QLearning",
    "Reinforce",
    "Sarsa",
    "SarsaLambda",
]

TABULAR_LEARNERS: tuple[type[TabularLearner], ...] = (
    QLearning,
    Sarsa,
    ExpectedSarsa,
    DoubleQ,
    NStepSarsa,
    SarsaLambda,
    QLambda,
    MonteCarlo,
    ActorCritic,
    Reinforce,
    DynaQ,
    PrioritizedSweeping,
    PSRL,
)
"""The learners that serve discounted and total reward, apart from those for bandits.

The command line, the playground and the conformance tests take their learners from here. The help
in `cli/commands.py`, and the settings that `web/answers.py` offers, are listed by hand.
"""
