"""Advice from logs, judged in the model that made them."""

import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.logs import TODAY, as_kept, holds, machine, steps


def test_intervals_cover_the_truth_and_the_advice_helps():
    mdp, covered, savings = machine(), [], []
    today = bm.evaluate(mdp, TODAY).start_value
    for seed in range(40):
        better = bm.improve(steps(20, 30, seed), gamma=0.95)
        cost = bm.evaluate(mdp, better).start_value
        covered.append(
            [
                holds(better.current, today),
                holds(better.value, cost),
                holds(better.gain, today - cost),
            ]
        )
        savings.append(today - cost)
    assert (np.mean(covered, axis=0) >= 0.875).all()
    assert min(savings) > 0
    assert np.median(savings) > 0.9 * (today - bm.solve(mdp).start_value)


def test_the_interval_of_a_plain_mean_is_students():
    rewards = np.random.default_rng(0).normal(3, 2, 400)
    log = pd.DataFrame({"state": 0, "action": 0, "reward": rewards, "next_state": 0})
    found = bm.improve(log, gamma=0.5).current
    assert found.estimate == pytest.approx(2 * rewards.mean())
    assert found.high - found.estimate == pytest.approx(
        2 * 1.966 * rewards.std(ddof=1) / 20, rel=0.02
    )


def test_luck_is_not_taken_for_skill():
    claimed, changed, covered = [], [], []
    for seed in range(20):
        random = np.random.default_rng(seed)
        log = pd.DataFrame(random.integers(12, size=(1500, 3)), columns=["s", "a", "sp"])
        log["r"] = random.normal(size=len(log))
        claimed.append(bm.solve(bm.from_log(log, gamma=0.9)).start_value)
        better = bm.improve(log, gamma=0.9)
        changed.append(bool(better.changes))
        covered.append(holds(better.value, 0))
    assert (min(claimed) > 3, sum(changed) <= 3, sum(covered) >= 18) == (True, True, True)


def test_only_tried_actions_are_advised_and_one_seed_gives_one_result():
    log = steps(6)
    better = bm.improve(log, gamma=0.95, seed=1)
    for state in better.states:
        assert set(better.probabilities(state)) <= set(log.action[log.state == state])
    assert (better.action("never met"), better.probabilities("failed")) == (None, {"replace": 1})
    again = bm.improve(log.sample(frac=1, random_state=0), gamma=0.95, seed=1)
    assert (again.value, again.gain, again.changes) == (better.value, better.gain, better.changes)


def test_a_proposed_policy_is_judged_or_refused(folder):
    log, mine = steps(200), {"worn": "service"}
    found = bm.improve(log, gamma=0.95, policy=mine)
    assert holds(found.value, bm.evaluate(machine(), TODAY | mine).start_value)
    assert [each.state for each in found.changes] == ["worn"]
    (folder / "mine.csv").write_text(
        "state,action\ngood,run\nworn,service\npoor,service\nfailed,replace"
    )
    best = bm.solve(machine())
    assert (
        bm.improve(log, gamma=0.95, policy="mine.csv").value
        == bm.improve(log, gamma=0.95, policy=best).value
    )
    with pytest.raises(bm.BellmapError, match="never tried replace in state worn"):
        bm.improve(log, gamma=0.95, policy={"worn": "replace"})
    # This one never lets a machine fail, so it does not matter what it would do then.
    assert bm.improve(log, gamma=0.95, policy=best.policy | {"failed": "run"}).gain.low > 0


def test_the_command(run_cli, folder):
    as_kept(steps()).to_excel("maintenance_log.xlsx", index=False)
    status, out, _ = run_cli(
        "improve maintenance_log.xlsx --gamma 0.95 -o advice.html -o advice.csv"
    )
    text = " ".join(out.split())
    assert (status, "proved" in text, text.count("assumes")) == (0, False, 1)
    assert "today's practice costs" in text
    assert bm.read_policy(machine(), "advice.csv")
    found = json.loads(run_cli("improve maintenance_log.xlsx --gamma 0.95 --json")[1])
    assert (found["policy"]["worn"], found["gain"]["low"] > 0) == ("service", True)
    assert run_cli("improve maintenance_log.xlsx --gamma 0.95 -o maintenance_log.xlsx")[0] == 2


class Corridor(gym.Env):
    """One of three doors leads on in each of 15 rooms; the others lead back to the first."""

    action_space = gym.spaces.Discrete(3)
    observation_space = gym.spaces.Dict(room=gym.spaces.Discrete(16), noise=gym.spaces.Box(0, 1))

    def _seen(self):
        return {"room": self.room, "noise": self.np_random.random(1, np.float32)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = 0
        return self._seen(), {}

    def step(self, action):
        self.room = self.room + 1 if action == self.room % 3 else 0
        return self._seen(), float(self.room == 15), self.room == 15, False, {}


def test_an_environment_without_p_is_fitted_by_deep_exploration():
    mdp = bm.from_gymnasium(Corridor(), explore=5000, state=lambda seen: seen["room"], gamma=0.9)
    best = bm.solve(mdp)
    assert (mdp.fitted, best.start_value) == (True, pytest.approx(0.9**14))
    assert best.action(Corridor().reset()[0]) == 0


def test_an_explored_lake_is_drawn_and_audited_like_the_real_one(run_cli):
    real, fitted = bm.load("FrozenLake-v1"), bm.from_gymnasium("FrozenLake-v1", explore=40_000)
    assert bm.audit(real, policy=bm.solve(fitted)).relative_loss < 0.1
    assert bm.audit(fitted, q=bm.solve(real).Q).relative_loss < 0.1
    status, out, _ = run_cli("solve FrozenLake-v1 --explore 2,000")
    assert (status, "fitted model" in out, "←" in out) == (0, True, True)


def test_a_long_cycle_from_one_start_is_solved_without_factorising(monkeypatch):
    def step(state, move, shock):
        level = np.clip(state.level + move + shock, 0, 19)
        return (level, (state.hour + 1) % 24), level / 19 - 0.1 * abs(move)

    variables = {"level": range(20), "hour": range(24)}
    mdp = bm.from_variables(variables, [-1, 1], {-1: 0.5, 1: 0.5}, step, start=(0, 0), gamma=0.9)
    log = bm.simulate(mdp, "uniform", 200, episode_limit=100).to_frame()
    monkeypatch.delattr("scipy.sparse.linalg.splu")
    found = bm.improve(log, gamma=0.9)
    assert found.current.low < bm.evaluate(mdp, "uniform").start_value < found.current.high


def test_with_no_change_the_gain_allows_for_the_logged_shares_being_a_sample():
    rows = [("on", "a", "on", 0.5, 0), ("on", "a", "on", 0.5, 2), ("on", "b", "on", 1, 1.01)]
    mdp = bm.from_table(rows, gamma=0.9)
    today, held = bm.evaluate(mdp, "uniform").start_value, []
    for seed in range(20):
        log = bm.simulate(mdp, "uniform", 5, episode_limit=20, seed=seed).to_frame()
        found = bm.improve(log, gamma=0.9)
        if not found.changes:
            held.append(holds(found.gain, bm.evaluate(mdp, found).start_value - today))
    assert sum(held) >= 0.9 * len(held) > 5
