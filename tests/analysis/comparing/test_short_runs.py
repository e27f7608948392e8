"""Short runs in batches give the trials that they would give one at a time."""

import dataclasses

import numpy as np
import pytest

import bellmap as bm
from bellmap.analysis.comparing import batches, plan


def bandit_of(seed):
    return bm.bandit(np.random.default_rng(seed).normal(size=4))


def lake_of(seed):
    return bm.gridworld(["S..", ".H.", "..G"], slip=seed / 10, step_reward=-0.1, gamma=0.9)


EPSILON_GREEDY = bm.QLearning(alpha=0.5, epsilon=0.2)
COSTS = bm.gridworld("S..\n.#G", step_reward=1, goal_reward=1, minimize=True, gamma=1)
CASES = {
    "a bandit for each seed": (bandit_of, bm.UCB(), {"steps": 150}),
    "a map for each seed": (lake_of, EPSILON_GREEDY, {"steps": 600, "vary": {"gamma": [0.5, 1]}}),
    "policies that never finish": (COSTS, EPSILON_GREEDY, {"episodes": 12}),
    "an actor": (lake_of(1), bm.ActorCritic(alpha=0.2, actor_alpha=0.5), {"steps": 500}),
    "estimates": (
        bm.load("random-walk"),
        bm.predictor("td0", alpha=0.1, initial_value=0.5),
        {"episodes": 20, "policy": "uniform"},
    ),
    "estimates off-policy": (
        lake_of(1),
        bm.predictor("weighted-importance-sampling"),
        {"episodes": 50, "policy": bm.solve(lake_of(1))},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_trials_do_not_depend_on_the_batches(case, monkeypatch):
    source, learner, options = CASES[case]
    options = options | {"seeds": 5, "workers": 1, "journal": False}
    singly = bm.compare(source, learner, **options)
    monkeypatch.setattr(plan, "_MIN_SHORT_RUNS", 1)
    monkeypatch.setattr(batches, "carry_out", None)
    together = bm.compare(source, learner, **options)

    assert together.entries == singly.entries
    for ours, theirs in zip(together.runs, singly.runs, strict=True):
        expected = dataclasses.asdict(theirs)
        del expected["seconds"]
        for field, value in expected.items():
            close = None if value is None else pytest.approx(value, 1e-4, 1e-6, nan_ok=True)
            assert getattr(ours, field) == close, field


def test_a_trial_is_the_run_that_learn_gives_as_an_audit_grades_it():
    comparison = bm.compare(bandit_of, EPSILON_GREEDY, seeds=100, steps=60, journal=False)
    for trial in comparison.runs[::9]:
        bandit = bandit_of(trial.seed)
        run = bm.learn(bandit, EPSILON_GREEDY, steps=60, seed=trial.seed)
        grade = bm.audit(bandit, run)
        means = bm.solve(bandit).Q[0]
        assert trial.online[1:] == pytest.approx(run.episode_returns)
        assert trial.regret == pytest.approx(run.visits @ (means.max() - means))
        assert np.sum(trial.optimal_shares[1:]) == run.visits[means.argmax()]
        assert (trial.loss, trial.relative_loss, trial.normalized_loss) == pytest.approx(
            (grade.loss, grade.relative_loss, grade.normalized_loss), rel=1e-4
        )


def test_random_play_takes_an_optimal_action_in_a_quarter_of_its_steps():
    learner = bm.QLearning(alpha=0.5, epsilon=1)
    comparison = bm.compare(bandit_of, learner, seeds=200, steps=400, checkpoints=2, journal=False)
    assert comparison.checkpoints.tolist() == [0, 200, 400]
    assert comparison.summary[0].optimal_shares[0, 1:] == pytest.approx(0.25, abs=0.01)


def test_a_seed_whose_model_fails_or_differs_does_not_stop_the_others():
    def arms_of(seed):
        return bm.bandit([1, 2, 3][: 2 + seed % 2], noise=1 / (seed - 7) ** 2)

    comparison = bm.compare(arms_of, EPSILON_GREEDY, seeds=100, steps=5, journal=False)
    assert [(run.seed, run.error[:12]) for run in comparison.failures] == [(7, "ZeroDivision")]
    assert [run.optimal_value for run in comparison.runs[:4]] == [2, 3, 2, 3]


def test_a_function_that_takes_no_seed_is_refused():
    with pytest.raises(bm.BellmapError, match="give one that is already made"):
        bm.compare(lambda: bm.load("forest"), [bm.QLearning()])
