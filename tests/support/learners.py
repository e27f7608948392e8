"""Built-in learners and settings that several tests use."""

import pytest

import bellmap as bm
from bellmap.learning.learners import TABULAR_LEARNERS

FIXED_SETTINGS = {"alpha": 0.3, "epsilon": 0.2}
every_learner = pytest.mark.parametrize("kind", TABULAR_LEARNERS, ids=lambda kind: kind.name)

TWO_LEARNERS = [bm.QLearning(), bm.Sarsa(alpha=0.1)]


QUICK = {"seeds": 2, "steps": 500, "workers": 1, "journal": False}


AVERAGING_METHODS = ["monte-carlo", "weighted-importance-sampling", "ordinary-importance-sampling"]


def seeded_runs(mdp, learner, episodes, seeds=30):
    return [bm.learn(mdp, learner, episodes=episodes, seed=seed) for seed in range(seeds)]
