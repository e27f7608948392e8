"""What every learner must do, and identities between them."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.learners import FIXED_SETTINGS, every_learner
from tests.support.models import LAKE


@every_learner
def test_costs_and_own_actions_in_a_task_that_never_ends(kind):
    mdp = bm.from_table(
        [("a", "wait", "a", 1, 3), ("a", "move", "b", 1, 4), ("b", "stay", "b", 1, 1)],
        gamma=0.8,
        minimize=True,
    )
    run = bm.learn(mdp, kind(), steps=200_000, episode_limit=30)
    assert run.policy == {"a": "move", "b": "stay"}
    assert pytest.approx([8, 5], rel=0.03) == run.V
    assert run.episode_returns.min() == 30


@every_learner
def test_running_out_of_steps_is_not_an_ending(kind):
    loop = bm.from_table([(0, 0, 0, 1, 1)], gamma=0.9).replace(step_limit=2)
    learner = kind() if kind is bm.PSRL else kind(alpha=0.5)
    if kind is bm.Reinforce:  # Its alpha is the policy's.
        learner = kind(baseline_alpha=0.5)
    assert pytest.approx([10]) == bm.learn(loop, learner, steps=2000).V


@every_learner
def test_one_seed_gives_one_result(kind):
    first, again, other = (bm.learn(LAKE, kind(), steps=20_000, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.Q, again.Q)
    assert not np.array_equal(first.Q, other.Q)


@pytest.mark.parametrize(
    ("special", "plain"),
    [
        (bm.NStepSarsa(n=1, **FIXED_SETTINGS), bm.Sarsa(**FIXED_SETTINGS)),
        (bm.SarsaLambda(lam=0, **FIXED_SETTINGS), bm.Sarsa(**FIXED_SETTINGS)),
        (bm.DynaQ(planning_steps=0, **FIXED_SETTINGS), bm.QLearning(**FIXED_SETTINGS)),
        (bm.ExpectedSarsa(alpha=0.3, epsilon=0), bm.QLearning(alpha=0.3, epsilon=0)),
    ],
    ids=lambda learner: learner.name,
)
def test_identities(special, plain):
    runs = [bm.learn(LAKE, learner, steps=30_000, seed=5) for learner in (special, plain)]
    assert runs[0].Q.any()
    assert np.array_equal(runs[0].Q, runs[1].Q)


@pytest.mark.parametrize("kind", [bm.QLearning, bm.ExpectedSarsa])
@pytest.mark.parametrize("exploration", ["softmax", "count-bonus"])
def test_other_ways_to_explore_work_untuned(kind, exploration):
    assert bm.audit(LAKE, bm.learn(LAKE, kind(exploration=exploration))).relative_loss < 0.05
