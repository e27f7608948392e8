import builtins
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bellmap as bm
from bellmap.analysis.comparing.journal import Journal
from bellmap.analysis.comparing.statistics import rank_entries
from bellmap.results.comparison import Entry, Trial
from tests.support.models import room

LAKE = bm.load("FrozenLake-v1")
PAIR = [bm.QLearning(), bm.Sarsa(alpha=0.1)]


def outcomes(comparison):
    return [(run.entry, run.seed, run.loss, run.episodes, run.curve) for run in comparison.runs]


def ranked(*samples):
    entries = [Entry(str(at), "", {}) for at in range(len(samples))]
    trials = [
        Trial(at, seed, relative_loss=loss, seconds=1, curve=(loss,), online=(0,))
        for at, losses in enumerate(samples)
        for seed, loss in enumerate(losses)
    ]
    return rank_entries(entries, trials, lower_is_better=True)


def test_each_row_is_the_run_that_learn_gives():
    found = bm.compare(LAKE, PAIR, seeds=[3, 9], steps=20_000)
    for run in found.runs:
        grade = bm.audit(LAKE, bm.learn(LAKE, PAIR[run.entry], steps=20_000, seed=run.seed))
        assert (run.loss, run.episodes) == (grade.loss, grade.run.episodes)
    assert found.to_frame()[["learner", "seed"]].to_numpy().tolist() == [
        ["q-learning", 3],
        ["q-learning", 9],
        ["sarsa", 3],
        ["sarsa", 9],
    ]


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_checkpoints_are_graded_exactly(gamma):
    # With fixed settings, a shorter run is the beginning of a longer one.
    lake, learner = LAKE.replace(gamma=gamma), bm.QLearning(alpha=0.2, epsilon=0.5)
    found = bm.compare(lake, learner, seeds=1, steps=40_000)
    for at in (10, 25):
        shorter = bm.learn(lake, learner, steps=int(found.checkpoints[at]))
        assert found.runs[0].curve[at] == pytest.approx(bm.audit(lake, shorter).loss)


def test_the_online_curve_is_the_mean_return_between_checkpoints():
    found = bm.compare(LAKE, bm.QLearning(), seeds=1, episodes=1600)
    returns = bm.learn(LAKE, episodes=1600).episode_returns
    assert found.runs[0].online[-1] == pytest.approx(returns[39**2 :].mean())


def test_results_do_not_depend_on_the_workers():
    one, threads, processes = (
        bm.compare(LAKE, PAIR, seeds=3, steps=10_000, workers=n) for n in (1, 2, 5)
    )
    assert outcomes(one) == outcomes(threads) == outcomes(processes)


def test_each_gamma_is_graded_against_its_own_optimum():
    found = bm.compare(room(), bm.QLearning(), seeds=2, steps=20_000, vary={"gamma": [0.5, 0.9]})
    frame = found.to_frame()
    assert frame.groupby("gamma")["optimal_value"].first().tolist() == pytest.approx([-0.5, 4.58])
    assert frame["loss"].max() == 0


def test_a_setting_is_varied_for_the_learners_that_have_it():
    found = bm.compare(room(), [bm.Sarsa(), bm.NStepSarsa()], seeds=1, steps=10, vary={"n": [1, 4]})
    assert [entry.label for entry in found.entries] == [
        "sarsa",
        "n-step-sarsa n=1",
        "n-step-sarsa n=4",
    ]


def test_without_a_model_greedy_play_is_ranked():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    found = bm.compare(
        env, bm.QLearning(), seeds=2, steps=20_000, gamma=0.9, vary={"epsilon": [0.5]}
    )
    assert (found.measure, found.summary[0].mean, found.runs[0].loss) == ("greedy return", 1, None)
    alone = bm.learn(env, bm.QLearning(epsilon=0.5), steps=20_000, gamma=0.9, seed=1)
    assert found.runs[1].episodes == alone.episodes


def test_live_runs_are_graded_by_the_model_as_it_stands():
    costs = bm.from_table([(0, 0, 0, 1, 1, True), (0, 1, 0, 1, 5, True)], gamma=0.9, minimize=True)
    options = {"gamma": 0.9, "seeds": 1, "steps": 500}
    run = bm.compare(bm.to_gymnasium(costs), bm.QLearning(), model=costs, **options).runs[0]
    assert (run.optimal_value, run.loss) == (1, 0)
    with pytest.raises(bm.BellmapError, match="not that of the environment"):
        bm.compare(gym.make("FrozenLake-v1", is_slippery=False), PAIR, model=LAKE, **options)


def choice(good, bad, names=("good", "bad"), **objective):
    rows = [("s", names[0], "end", 1, good), ("s", names[1], "end", 1, bad)]
    return bm.from_table(rows, terminal=["end"], **{"gamma": 0.9, **objective})


QUICK = {"seeds": 2, "steps": 500, "workers": 1, "journal": False}


def test_runs_on_one_model_are_graded_on_another():
    shaped, true = choice(1, 2), choice(0, 1, names=("bad", "good"))
    found = bm.compare(shaped, bm.QLearning(), model=true, **QUICK)
    for trial in found.runs:
        alone = bm.learn(shaped, bm.QLearning(), steps=500, seed=trial.seed)
        assert (trial.loss, trial.curve[-2], trial.optimal_value) == pytest.approx((1, 1, 1))
        assert trial.regrets[-1] == alone.visits[1]  # Each play of "bad" gives up 1.


def test_the_source_and_the_model_each_keep_their_objective():
    rows = [("s", "now", "end", 1, 1), ("s", "wait", "t", 1, 0), ("t", "now", "end", 1, 4)]
    hasty = bm.from_table(rows, terminal=["end"], start="s", gamma=0.1)
    patient = hasty.replace(gamma=0.9)
    assert bm.compare(hasty, model=patient, **QUICK).runs[0].loss == pytest.approx(2.6)
    both = bm.compare(hasty, model=patient, gamma=0.5, **QUICK).runs[0]
    assert (both.loss, both.optimal_value) == pytest.approx((0, 2))
    costs = choice(1, 5, minimize=True)
    run = bm.compare(choice(-1, -5), model=costs, **QUICK).runs[0]
    assert run.loss == 0
    assert 1 <= run.online_return <= 5


def test_an_explicit_direction_is_honoured():
    costs = choice(1, 5, minimize=True)
    assert bm.learn(costs, steps=500, minimize=False).action("s") == "bad"
    run = bm.compare(costs, model=costs, minimize=False, **QUICK).runs[0]
    assert (run.optimal_value, run.loss) == (5, 0)
    env = gym.make("FrozenLake-v1")
    assert bm.compare(env, model=LAKE, minimize=True, **QUICK).runs[0].optimal_value == 0


def test_an_environment_made_from_a_model_is_graded_by_its_labels():
    def outcomes(state, action):
        return [(1, 1 - state, 0)] if action == "go" else [(1, state, 5 - 4 * state, True)]

    mdp = bm.from_function(1, ["go", "stop"], outcomes, gamma=0.9)
    reordered = bm.from_function(0, ["stop", "go"], outcomes, gamma=0.9).replace(start=1)
    for model in mdp, reordered:
        run = bm.compare(bm.to_gymnasium(mdp), model=model, **QUICK).runs[0]
        assert (run.optimal_value, run.loss) == pytest.approx((4.5, 0))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": choice(1, 0, names=("up", "down"))}, "same labels"),
        ({"model": choice(1, 0, names=("good", "down"))}, "no action bad"),
        ({"model": choice(1, 0, horizon=2)}, "horizon"),
        ({"model": "river-swim"}, "needs a model"),
        ({"gamma": 0.5, "vary": {"gamma": [0.8, 0.9]}}, "gamma is varied"),
        ({"cluster": object()}, "workers"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.compare(choice(1, 2), **options, **QUICK)


def test_a_journal_is_kept_for_one_source_and_one_way_to_grade(folder, monkeypatch):
    monkeypatch.setattr(Journal, "discard", lambda self: None)
    options = QUICK | {"journal": folder}
    true = choice(1, 0)
    pairs = [(choice(1, 2), true), (choice(2, 1), true), (choice(2, 1), choice(0, 1))]
    pairs += [(choice(2, 1), choice(1, 0, minimize=True))]
    for resumed in 0, 2:
        results = [bm.compare(source, model=model, **options) for source, model in pairs]
        assert [found.resumed for found in results] == [resumed] * 4
        assert [found.runs[0].loss for found in results] == [1, 0, 1, 1]


def test_statistics_agree_with_their_definitions():
    losses = np.random.default_rng(0).normal(5, 1, 200)
    row = ranked(losses)[0]
    assert (row.mean, row.iqm) == pytest.approx((losses.mean(), np.sort(losses)[50:150].mean()))
    assert row.mean_interval == pytest.approx(
        stats.ttest_1samp(losses, 0).confidence_interval(), abs=0.02
    )


def test_entries_that_cannot_be_told_apart():
    noise = np.random.default_rng(0).normal(size=30)
    rows = ranked(9 + noise, 5 + noise, 5.05 - noise, [np.inf, *noise[1:]])
    assert [(row.entry.label, row.tied_with) for row in rows[:3]] == [
        ("1", (2,)),
        ("2", (1,)),
        ("0", ()),
    ]
    assert (rows[3].mean, rows[3].tied_with) == (np.inf, ())
    assert ranked([1, 1.1], [5, 5.1])[0].tied_with == (2,)


@dataclass(frozen=True, kw_only=True)
class Fragile(bm.QLearning):
    fault: str

    def train(self, job):
        if job.seed == 2:
            if self.fault == "crash":
                os._exit(1)
            raise getattr(builtins, self.fault)
        return bm.QLearning().train(job)


@pytest.mark.parametrize(("fault", "workers"), [("ZeroDivisionError", 2), ("crash", 5)])
def test_one_failing_run_loses_none_of_the_others(fault, workers):
    found = bm.compare(
        room(), Fragile(fault=fault), seeds=4, steps=5000, workers=workers, journal=False
    )
    assert [run.loss for run in found.runs] == [0, 0, None, 0]
    assert [run.seed for run in found.failures] == [2]


def test_ctrl_c_returns_what_is_finished(folder):
    found = bm.compare(
        room(), Fragile(fault="KeyboardInterrupt"), seeds=4, steps=100, workers=1, journal=folder
    )
    assert (len(found.runs), found.planned, len(list(folder.iterdir()))) == (2, 4, 1)


def test_a_killed_comparison_resumes(folder, run_cli):
    line = "compare FrozenLake-v1 --seeds 60 --steps 1000000 --workers 1 --journal kept --json"
    with subprocess.Popen([sys.executable, "-m", "bellmap", *line.split()]) as process:
        while process.poll() is None and not any(
            path.read_text().count("\n") > 3 for path in folder.glob("kept/*")
        ):
            time.sleep(0.02)
        process.kill()
    journal = next(folder.glob("kept/*"))
    journal.write_text(journal.read_text() + '\n{"entry": 0, "se')
    other = bm.compare(
        LAKE.replace(gamma=0.9), bm.QLearning(), seeds=1, steps=1_000_000, journal="kept"
    )
    resumed, fresh = (json.loads(run_cli(line)[1]) for _ in range(2))
    assert (other.resumed, resumed["resumed"] >= 3, fresh["resumed"]) == (0, True, 0)
    assert [(run["seed"], run["loss"]) for run in resumed["runs"]] == [
        (run["seed"], run["loss"]) for run in fresh["runs"]
    ]
    assert not journal.exists()


def test_every_output(run_cli, folder):
    line = "compare FrozenLake-v1 --seeds 2 --steps 2000"
    line += " --vary alpha=0.1,linear(1,0) --vary epsilon=0.1,0.3"
    status, out, _ = run_cli(f"{line} -o a.png -o a.csv -o a.xlsx -o a.html -o a.npz")
    assert (status, "cannot be told apart" in out) == (0, True)
    assert run_cli("show a.npz")[1] in out
    row = pd.read_csv("a.csv").iloc[-1]
    again = f"learn FrozenLake-v1 --steps {row.steps} --seed {row.seed} --json"
    again += f" --alpha {row.alpha} --epsilon {row.epsilon}"
    assert json.loads(run_cli(again)[1])["audit"]["loss"] == pytest.approx(row.loss, rel=1e-12)
    heatmap = bm.plot(bm.open_result("a.npz"), path="a.svg").axes[0].images[0].get_array()
    assert heatmap[1, 1] == pytest.approx(pd.read_csv("a.csv").loss[-2:].mean())


def test_solver_methods(run_cli, folder):
    line = "compare FrozenLake-v1 --method value-iteration --method policy-iteration"
    line += " --vary gamma=0.9,0.99"
    runs = json.loads(run_cli(f"{line} --json -o m.png -o m.html -o m.npz")[1])["runs"]
    assert runs[1]["iterations"] < runs[0]["iterations"] < runs[2]["iterations"]
    assert all(run["error"] <= run["error_bound"] + 1e-12 for run in runs)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vary": {"alpah": [0.1]}}, "did you mean alpha"),
        ({"vary": {"alpha": [0.1, 7]}}, "alpha is 7"),
        ({"vary": {"alpha": 0.1}}, "list of values"),
        ({"vary": {"gamma": [0.9, 2]}}, "gamma is 2"),
        ({"seeds": 10**9}, "1 to 1,000,000"),
    ],
)
def test_bad_requests_are_refused_before_any_run(options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.compare(LAKE, PAIR, steps=10**14, **options)
