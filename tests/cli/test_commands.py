"""Each command gives the library's answer."""

import json

import numpy as np
import pytest

import bellmap as bm
from bellmap.catalog.examples import EXAMPLES


def test_solve_a_map(ask):
    found = ask("solve room.txt --gamma 0.9 --step-reward -1 --goal-reward 10")
    assert found["start_value"] == found["values"]["0,0"] == pytest.approx(4.58)
    assert (found["policy"]["2,1"], found["policy"]["2,2"], found["converged"]) == (
        "right",
        None,
        True,
    )
    assert found["error_bound"] < 1e-6


def test_each_objective(ask, folder):
    assert ask("solve FrozenLake8x8-v1 --horizon 200")["start_value"] == pytest.approx(0.913220)
    assert ask("solve forest --average")["gain"] == pytest.approx(dict.fromkeys("012", 3.24))
    assert ask("solve room.txt --minimize --gamma 1 --step-reward 2")["start_value"] == 7
    (folder / "cut.txt").write_text("SG#.")
    assert ask("solve cut.txt --gamma 1 --step-reward -1")["values"]["0,3"] == "-Infinity"


def test_sweeps_are_not_converged(ask):
    found = ask("solve room.txt --method gauss-seidel --sweeps 1")
    assert (found["converged"], found["iterations"], found["method"]) == (False, 1, "gauss-seidel")


def test_learn_save_show_and_audit(ask, folder):
    learned = ask("learn FrozenLake-v1 --steps 1e6 --seed 4 -o run.npz -o run.png -o run.csv")
    assert (learned["steps"], learned["seed"]) == (1_000_000, 4)
    assert learned["audit"]["loss"] < 0.005
    assert ask("show run.npz")["values"] == learned["values"]
    np.save("q.npy", bm.open_result("run.npz").Q)
    for given in ("--run run.npz", "--q q.npy", "--q run.csv"):
        graded = ask(f"audit FrozenLake-v1 {given}")
        assert graded == learned["audit"] | {"verdict": learned["verdict"]}
    for fact_of_values in ("value_error", "cause", "diagnosis"):
        del learned["audit"][fact_of_values]
    graded = ask("audit FrozenLake-v1 --policy run.csv")
    assert "the given policy" in graded.pop("verdict")
    assert graded == learned["audit"]
    assert (folder / "run.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_line_and_python_give_one_run(ask):
    found = ask(
        "learn FrozenLake-v1 --episodes 300 --alpha 0.1 --epsilon exponential(1,0.01,0.001)"
    )
    learner = bm.QLearning(alpha=0.1, epsilon=bm.Exponential(1, 0.01, 0.001))
    assert (
        list(found["values"].values())
        == bm.learn(bm.load("FrozenLake-v1"), learner, episodes=300).V.tolist()
    )


def test_an_untrustworthy_model_is_learned_live(ask):
    found = ask("learn Taxi-v4 --env-arg fickle_passenger=true --steps 500")
    assert found["audit"] is None
    assert "learned live" in found["note"]
    assert found["greedy_return"]["count"] >= 20


def test_a_live_run_is_still_graded_when_there_is_a_model(ask):
    assert ask("learn Blackjack-v1 --live --gamma 1 --steps 2000")["audit"][
        "optimal_value"
    ] == pytest.approx(-0.043113, abs=1e-6)


def test_an_analysts_round_trip(ask, run_cli, folder):
    ask("solve plan.csv --gamma 0.95 -o policy.xlsx")
    assert ask("audit plan.csv --gamma 0.95 --policy policy.xlsx")["loss"] == 0
    (folder / "now.csv").write_text(
        "state,action\nnew,run\nusé,run\nNA,replace\n007,run\n", "utf-8"
    )
    assert "usé run repair" in " ".join(
        run_cli("audit plan.csv --gamma 0.95 --policy now.csv")[1].split()
    )


def test_examples_are_listed_with_credit(run_cli):
    out = run_cli("examples")[1]
    assert all(example.name in out and example.credit in out for example in EXAMPLES.values())


def test_a_map_without_a_goal_is_shown_but_not_solved(run_cli, folder):
    (folder / "room.txt").write_text("S..\n.#.\n")
    assert run_cli("show room.txt")[0] == 0
    assert "--goal" in run_cli("solve room.txt")[2]
    assert "worth 0.9801" in run_cli("solve room.txt --goal 1,2")[1]


def test_the_encoding_serves_a_policy_too(run_cli, folder):
    (folder / "model.py").write_text(
        "import bellmap\nmodel = bellmap.from_table([(0, 'ждать', 0, 1, 1)], gamma=0.5)", "utf-8"
    )
    (folder / "policy.csv").write_text("state,action\n0,ждать\n", "cp1251")
    for command in "audit", "explain", "simulate":
        assert (
            run_cli(command, "model.py", "--policy", "policy.csv", "--encoding", "cp1251")[0] == 0
        )


def test_a_q_table_of_negated_costs(run_cli, folder):
    rows = "state,action,next_state,probability,cost\na,cheap,a,1,1\na,dear,a,1,100\n"
    (folder / "t.csv").write_text(rows)
    (folder / "q.csv").write_text("state,cheap,dear\na,-10,-109\n")
    command = "audit t.csv --gamma 0.9 --q q.csv --json"
    assert "--negated" in json.loads(run_cli(command)[1])["diagnosis"]
    assert json.loads(run_cli(command, "--negated")[1])["loss"] == 0
    assert json.loads(run_cli(command, "--no-negated")[1])["loss"] == pytest.approx(990)


def test_the_uniform_policy_is_audited_by_name(run_cli):
    found = json.loads(run_cli("audit forest --policy uniform --json")[1])
    assert found["normalized_loss"] == pytest.approx(1)


def test_compare_estimates_of_a_policy(ask, folder):
    (folder / "wait.csv").write_text("state,action\n0,wait\n1,wait\n2,wait\n")
    options = "--learner td0 --learner N_Step --alpha 0.1 --steps 200 --seeds 2"
    answer = ask(f"compare forest --policy wait.csv {options} --checkpoints 10,100 -o c.npz")
    assert answer["measure"] == "RMS error"
    comparison = bm.open_result("c.npz")
    assert [entry.learner for entry in comparison.entries] == ["td0", "n-step"]
    assert comparison.checkpoints.tolist() == [0, 10, 100, 200]
    run = bm.estimate(bm.load("forest"), ["wait"] * 3, alpha=0.1, steps=200)
    errors = run.V - [26.244, 29.484, 33.484]
    assert comparison.runs[0].curve[-1] == pytest.approx(np.sqrt(np.mean(errors**2)))

    ask("compare forest --policy uniform --steps 200 --seeds 2 --checkpoints 4 -o c.npz")
    assert bm.open_result("c.npz").checkpoints.tolist() == [0, 50, 100, 150, 200]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--learner td0", "with --policy"),
        ("--policy uniform --learner sarsa", "must be one of td0"),
        ("--policy uniform --live", "needs a model"),
        ("--policy uniform --method all", "no effect on solver methods"),
        ("--checkpoints 1,000", "is read as a list"),
    ],
)
def test_compare_refuses_options_that_do_not_go_together(run_cli, options, message):
    status, _, error = run_cli(f"compare FrozenLake-v1 {options}")
    assert status == 2
    assert message in error


def test_exploring_starts_reach_what_the_start_cannot(ask, folder):
    (folder / "cut.txt").write_text("SG#.G")
    options = "cut.txt --gamma 0.9 --alpha 1 --epsilon 0.1 --steps 500"
    assert ask(f"learn {options}")["values"]["0,3"] == 0
    assert ask(f"learn {options} --exploring-starts")["values"]["0,3"] == 1
    answer = ask(f"compare {options} --exploring-starts --seeds 1")
    run = ask(f"learn {options} --exploring-starts")
    assert answer["runs"][0]["episodes"] == run["episodes"]


def test_a_bandit_is_shown_by_its_arms_and_saved_with_its_noise(run_cli, folder):
    _, out, _ = run_cli("show bandit -o arms.png -o arms.csv")
    assert out.startswith("bandit: maximise the reward of one step\n")
    assert ["2", "1.5", "1"] in [line.split() for line in out.splitlines()]
    chances, _, rewards, _ = zip(*bm.load("arms.csv").outcomes(0, 2), strict=True)
    assert np.dot(chances, rewards) == pytest.approx(1.5)
    assert np.dot(chances, np.square(rewards)) == pytest.approx(1.5**2 + 1)
    assert "Q(9)" in run_cli("solve bandit")[1]
    assert "ucb" in run_cli("learn --help")[1]


def test_a_tie_in_loss_is_told_apart_by_what_was_earned(run_cli):
    learners = "--learner ucb --learner q-learning --epsilon 1 --alpha 1/n"
    _, out, _ = run_cli(f"compare bandit {learners} --steps 5000 --seeds 5")
    assert "Each has a mean loss of 0 after 5,000 steps. But ucb earns more while learning" in out


@pytest.mark.parametrize("kind", ["returns", "total", "lengths", "optimal-actions", "regret"])
def test_each_curve_of_a_comparison_can_be_drawn(run_cli, folder, kind):
    status, _, _ = run_cli(f"compare bandit --learner ucb --steps 20 --plot {kind} -o curve.png")
    assert status == 0
    assert (folder / "curve.png").stat().st_size > 5000
