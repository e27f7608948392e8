"""Runs under a horizon agree with backward induction, and work wherever other results do."""

from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from tests.support.by_hand import exam
from tests.support.stages import RandomStages

STEPS = 200_000


def machine():
    """Return a model with costs, a terminal state, final values and a discount."""
    rows = [
        ("ok", "run", "ok", 0.7, 1),
        ("ok", "run", "worn", 0.3, 1),
        ("worn", "run", "worn", 0.9, 3),
        ("worn", "run", "dead", 0.1, 12),
        ("worn", "fix", "ok", 1, 5),
    ]
    mdp = bm.from_table(rows, terminal=["dead"], start="ok", horizon=6, gamma=0.9, minimize=True)
    return mdp.replace(final_values={"worn": 2})


def harvest():
    """Return a world without chance, in which it is best to sow three times, and then to reap."""
    rows = [(size, "sow", min(size + 1, 4), 1, 0) for size in range(5)]
    rows += [(size, "reap", 0, 1, size**2) for size in range(5)]
    return bm.from_table(rows, start=0, horizon=4)


class DictAgent:
    def __init__(self, actions):
        self.actions = actions
        self.Q = defaultdict(lambda: np.zeros(2))
        self.random = np.random.default_rng()

    def act(self, state):
        return self.actions[self.random.integers(2)]

    def learn(self, state, action, reward, next_state, terminated):
        future = 0 if terminated else self.Q[next_state].max()
        self.Q[state][self.actions.index(action)] = reward + future


@pytest.mark.parametrize(
    "mdp",
    [bm.load("inventory"), machine(), bm.gridworld("S..\n.HG", slip=0.2, horizon=5)],
    ids=["inventory", "machine", "map"],
)
def test_values_at_each_stage_approach_backward_induction(mdp):
    run = bm.learn(mdp)
    plan = bm.solve(mdp).table.stages
    learned = run.table.stages
    errors = np.abs(learned.values - plan.values)
    assert errors[:-1][learned.visited].max() < 0.03 * np.abs(plan.values).max()
    assert not errors[-1].any()
    assert bm.audit(mdp, run).relative_loss < 0.01
    assert run.objective == mdp.objective
    assert run.visits.sum() == learned.visits.sum() == run.steps
    assert "discount" not in run.settings


@pytest.mark.parametrize("learner", [bm.Sarsa, bm.DynaQ, bm.PSRL, DictAgent])
def test_the_action_depends_on_the_stage(learner):
    run = bm.learn(harvest(), learner, steps=5000)
    assert [run.action(stage, stage=stage) for stage in range(4)] == ["sow"] * 3 + ["reap"]
    assert bm.audit(harvest(), run).policy_value == 9


def test_dqn_learns_a_plan():
    pytest.importorskip("torch")
    run = bm.learn(harvest(), bm.DQN(width=32, warmup=100), steps=3000)
    assert bm.audit(harvest(), run).policy_value == 9


def test_a_stage_that_cannot_be_reached_is_no_mistake():
    run = bm.learn(harvest(), steps=5000)
    assert bm.audit(harvest(), run).wrong_states == []
    frame = run.to_frame()
    assert frame["visited"].tolist() == (frame["state"] <= frame["stage"]).tolist()


def test_a_horizon_is_given_like_a_gamma_and_outlasts_a_step_limit():
    corridor = bm.gridworld("S...G").replace(step_limit=2)
    assert bm.learn(corridor, horizon=4, steps=STEPS).start_value == pytest.approx(1)
    assert bm.learn(corridor, horizon=3, steps=STEPS).start_value == 0


def test_a_saved_run_keeps_its_stages_and_can_be_continued(tmp_path):
    mdp = machine()
    run = bm.learn(mdp, steps=STEPS)
    bm.save(run, tmp_path / "run.npz")
    more = bm.learn(mdp, bm.QLearning(alpha=1e-9), steps=10, start_from=tmp_path / "run.npz")
    assert more.table.stages.values == pytest.approx(run.table.stages.values)
    assert more.visits.sum() == STEPS + 10


def test_a_run_can_start_from_a_solution_whether_saved_or_not(tmp_path):
    mdp = machine()
    plan = bm.solve(mdp)
    bm.save(plan, tmp_path / "plan.npz")
    for start_from in (plan, tmp_path / "plan.npz"):
        run = bm.learn(mdp, bm.QLearning(alpha=1e-9), steps=1, start_from=start_from)
        assert run.value("worn", stage=3) == pytest.approx(plan.value("worn", stage=3))
        assert bm.audit(mdp, run).loss == 0
    with pytest.raises(bm.BellmapError, match="same horizon, 5"):
        bm.learn(mdp, horizon=5, start_from=plan)


@pytest.mark.parametrize("live", [False, True])
def test_compare_grades_the_run_that_learn_gives(live):
    mdp = machine()
    source = bm.to_gymnasium(mdp) if live else mdp
    comparison = bm.compare(source, model=mdp, seeds=1, steps=300, workers=1, journal=False)
    trial = comparison.runs[0]
    run = bm.learn(source, gamma=0.9, horizon=6, steps=300)
    assert trial.loss == pytest.approx(bm.audit(mdp, run).loss)
    # Before its first step, a run plays each state's first action.
    never_fix = bm.audit(mdp, policy={"ok": "run", "worn": "run"})
    assert never_fix.loss > 0
    assert trial.curve[0] == pytest.approx(never_fix.loss)


def test_regret_is_what_the_episodes_gave_up():
    # Without chance, an episode's gaps add up to the optimum less its return.
    comparison = bm.compare(harvest(), seeds=1, episodes=200, workers=1, journal=False)
    returns = bm.learn(harvest(), episodes=200).episode_returns
    assert comparison.runs[0].regrets[-1] == pytest.approx((9 - returns).sum())


def test_live_learning_respects_masks_and_pays_final_values():
    mdp = machine()
    run = bm.learn(bm.to_gymnasium(mdp), gamma=0.9, horizon=6, steps=30_000)
    grade = bm.audit(mdp, run)
    assert grade.relative_loss < 0.02
    assert grade.believed.value("worn", 4) == pytest.approx(grade.optimal.value("worn", 4), rel=0.1)
    assert run.episode_lengths.max() == 6


@pytest.mark.parametrize("state", [None, lambda size: f"size {size}"])
def test_a_live_run_takes_observations_and_can_be_continued(state):
    env = bm.to_gymnasium(harvest().replace(horizon=None, gamma=0.5))
    run = bm.learn(env, horizon=4, state=state, steps=3000)
    assert run.greedy_return.mean == 9
    assert run.value(2, stage=2) == pytest.approx(9, abs=0.1)
    more = bm.learn(env, horizon=4, state=state, steps=1, start_from=run)
    assert more.greedy_return.mean == 9


def test_an_animated_environment_is_played_stage_by_stage(tmp_path):
    env = bm.to_gymnasium(harvest().replace(horizon=None, gamma=0.5), render_mode="rgb_array")
    run = bm.learn(env, horizon=4, steps=3000)
    rewards = []
    recorded = gym.wrappers.TransformReward(env, lambda reward: rewards.append(reward) or reward)
    bm.animate(recorded, run, tmp_path / "episode.gif")
    assert rewards == [0, 0, 0, 9]


def test_a_live_run_has_a_page_beside_its_audit(tmp_path):
    run = bm.learn(gym.make("FrozenLake-v1"), horizon=8, steps=2000)
    grade = bm.audit(bm.load("FrozenLake-v1", horizon=8), run)
    bm.report(grade, path=tmp_path / "page.html")
    assert "at the earliest stage visited" in (tmp_path / "page.html").read_text("utf-8")


def test_continuous_observations_need_bins():
    env = gym.make("MountainCar-v0")
    with pytest.raises(bm.BellmapError, match="give a tabular learner bins"):
        bm.learn(env, horizon=3)
    run = bm.learn(env, horizon=3, bins=3, steps=3000)
    observation, _ = env.reset(seed=0)
    assert [round(run.value(observation, stage)) for stage in range(4)] == [-3, -2, -1, 0]


def test_a_replay_shows_a_run_and_the_optimum_at_the_same_stages():
    from bellmap.analysis.replay import run_replay

    mdp = harvest()
    run = bm.learn(mdp, steps=20_000)
    replay = run_replay(run, bm.audit(mdp, run))
    last = replay.frames[-1]
    assert last.stage.tolist() == [0, 1, 2, 3, 0]
    for values in (last.table.V, last.true_worth, replay.optimal.table.V):
        assert values[:4] == pytest.approx([9] * 4, abs=0.01)
    assert replay.frames[0].worth == 0
    assert replay.frames[0].wrong.any()
    assert replay.frames[-2].worth == 9


def test_a_model_that_varies_by_stage_is_learned():
    stages = RandomStages(2)
    best, _ = stages.truth()
    mdp = stages.model()
    run = bm.learn(mdp, steps=STEPS)
    assert run.start_value == pytest.approx(best("a", 0), rel=0.03)
    assert bm.audit(mdp, run).relative_loss < 0.01


def test_a_run_lacks_what_the_model_lacks_at_each_stage():
    mdp = exam()
    run = bm.learn(mdp, steps=20)
    learned = run.table.stages
    solved = bm.solve(mdp).table.stages
    assert np.array_equal(np.isnan(learned.values), np.isnan(solved.values))
    assert np.array_equal(np.isposinf(learned.pair_values), np.isposinf(solved.pair_values))
    assert np.array_equal(learned.chosen < 0, solved.chosen < 0)


def test_a_run_by_stage_starts_from_a_solution_or_goes_on():
    mdp = exam()
    best = bm.solve(mdp)
    run = bm.learn(mdp, bm.QLearning(alpha=1e-9), steps=50, start_from=best)
    assert run.q_value(1, "tutor", 3) == pytest.approx(best.q_value(1, "tutor", 3))
    longer = bm.learn(mdp, bm.QLearning(alpha=1e-9), steps=50, start_from=run)
    assert bm.audit(mdp, longer).loss == 0


def test_learners_are_compared_on_a_model_that_varies_by_stage():
    mdp = exam()
    comparison = bm.compare(mdp, bm.QLearning(), seeds=2, steps=40, workers=1)
    for seed, trial in enumerate(comparison.runs):
        assert trial.loss == pytest.approx(bm.audit(mdp, bm.learn(mdp, steps=40, seed=seed)).loss)
