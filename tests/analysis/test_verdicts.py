"""A verdict claims only what is known, and a policy is graded as what it is."""

import io
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.planning.test_hard_cases import haddad_monmege
from tests.support.models import plan

DOOMED = bm.gridworld("...G\n####\n.###", step_reward=-1, goal_reward=-1, gamma=1)
LAKE = bm.load("FrozenLake-v1")
DRAWN = bm.gridworld("SFFF\nFHFH\nFFFH\nHFFG", slip=2 / 3)


def printed(result):
    bm.show(result, file=(text := io.StringIO()))
    return " ".join(text.getvalue().split())


def test_a_doomed_start_hides_no_loss():
    assert bm.audit(DOOMED, policy=lambda state: "left").loss == np.inf
    grade = bm.audit(DOOMED, policy=lambda state: {"right": 0.5, "up": 0.5})
    # Three of four starts are 1, 2 and 3 moves away, and each move now takes two steps.
    assert (grade.loss, grade.relative_loss) == pytest.approx((6 / 4, 1))
    for each in (grade, bm.audit(DOOMED, bm.solve(DOOMED))):
        assert "which is the optimum" not in bm.verdict(each)
    compared = bm.compare(DOOMED, bm.QLearning(), seeds=3, steps=1, journal=False)
    assert all(min(run.curve) > 0 for run in compared.runs)


def test_nothing_is_called_optimal_without_a_bound():
    mdp = haddad_monmege(300)
    verdict = bm.verdict(bm.audit(mdp, policy="uniform"))
    assert "no bound" in verdict
    assert ("which is the optimum" in verdict, "every state chooses" in verdict) == (False, False)


def test_a_slip_elsewhere_hides_no_circle():
    rows = [("a", "go", "b", 1, 0, 0), ("b", "back", "a", 1, 0, 0), ("b", "exit", "b", 1, 100, 1)]
    rows += [("c", "oops", "c", 1, 0, 1), ("c", "fine", "c", 1, 0.001, 1)]
    mdp = bm.from_table(rows, start="a", gamma=1)
    grade = bm.audit(mdp, policy={"a": "go", "b": "back", "c": "oops"})
    assert (grade.wrong_states, grade.regret) == (["b", "c"], pytest.approx([0, 100, 0.001]))


@pytest.mark.parametrize("objective", [{"gamma": 0.9}, {"horizon": 10}])
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.npz"])
def test_a_random_policy_is_shown_and_exported_with_its_shares(folder, objective, name):
    mdp = bm.from_table([("s", "good", "s", 1, 1), ("s", "bad", "s", 1, 0)], **objective)
    grade = bm.audit(mdp, policy={"s": {"good": 0.7, "bad": 0.3}})
    assert "good 70%, bad 30% good 0.3" in printed(grade)
    assert ("as good" in printed(grade), grade.played.best_actions("s")) == (False, ["good"])
    bm.save(grade, name)
    assert bm.audit(mdp, policy=folder / name).loss == pytest.approx(3)


def test_a_random_policy_stays_random_on_a_model_in_another_order():
    rows = [("s", "good", "s", 1, 1), ("s", "bad", "s", 1, 0)]
    mixed = bm.evaluate(bm.from_table(rows, gamma=0.9), {"s": {"good": 0.7, "bad": 0.3}})
    assert pytest.approx([7]) == bm.evaluate(bm.from_table(rows[::-1], gamma=0.9), mixed).V


def test_a_staged_policy_is_blamed_at_its_stage(folder):
    shop = bm.load("inventory")
    frame = bm.solve(shop).to_frame()
    frame.loc[(frame.stage == 2) & (frame.state == 1), "action"] = 2
    grade = bm.audit(shop, policy=frame)
    # At the last stage, ordering 2 beside 1 in stock earns -3 and ordering none earns 5.
    assert "worst stage plays best loss each time part of the loss 1 2 2 0 8 3" in printed(grade)
    assert grade.to_frame().query("wrong")[["stage", "state", "regret"]].values.tolist() == [
        [2, 1, 8]
    ]
    bm.save(grade, "out.csv")
    assert bm.audit(shop, policy=folder / "out.csv").loss == grade.loss > 0
    with pytest.raises(bm.BellmapError, match="needs that horizon"):
        bm.evaluate(shop.replace(horizon=None, gamma=0.9), bm.solve(shop))


@pytest.mark.parametrize(("made_on", "graded_on"), [(LAKE, DRAWN), (DRAWN, LAKE)])
def test_a_table_in_another_usual_order_is_refused(made_on, graded_on):
    q = bm.solve(made_on).Q
    order = "left,down,right,up" if made_on is LAKE else "up,down,left,right"
    chosen = q.argmax(axis=1)
    for given in (
        {"q": q},
        {"q": pd.DataFrame(q)},
        {"policy": chosen},
        {"policy": np.eye(4)[chosen]},
    ):
        with pytest.raises(bm.BellmapError, match=f"--actions {order} or"):
            bm.audit(graded_on, **given)
        assert bm.audit(graded_on, actions=order, **given).loss == 0
    assert (
        bm.audit(graded_on, q=q, actions=[graded_on.space.action_name(a) for a in range(4)]).loss
        > 0.4
    )


def test_the_command_line_says_and_takes_the_order(run_cli, folder):
    (folder / "lake.txt").write_text("SFFF\nFHFH\nFFFH\nHFFG")
    pd.DataFrame(bm.solve(LAKE).Q).to_csv("gym.csv")
    np.save("own.npy", bm.solve(DRAWN).Q)
    line = "audit lake.txt --slip 2/3 --q"
    assert "in the order up, down, left, right" in run_cli(f"{line} own.npy")[1]
    assert run_cli(f"{line} gym.csv")[0] == 2
    assert "which is the optimum" in run_cli(f"{line} gym.csv --actions left,down,right,up")[1]
    assert "must list each of" in run_cli(f"{line} gym.csv --actions left,down")[2]
    assert bm.read_q(DRAWN, "gym.csv", actions="LDRU".replace("", ",")[1:-1]) == pytest.approx(
        bm.solve(DRAWN).Q, abs=1e-9
    )


def test_tables_that_are_merely_poor_are_graded():
    random = np.random.default_rng(0)
    tables = [np.zeros((16, 4)), -bm.solve(DRAWN).Q, *random.random((30, 16, 4))]
    assert all(bm.audit(DRAWN, q=q).loss > 0 for q in tables)


def test_a_tie_goes_to_the_first_column_as_it_was_kept():
    grade = bm.audit(DRAWN, q=np.zeros((16, 4)), actions="right,up,left,down")
    named = bm.audit(DRAWN, q=pd.DataFrame(0, range(16), ["right", "up", "left", "down"]))
    assert grade.played.action((0, 0)) == named.played.action((0, 0)) == "right"


def test_a_missing_q_value_that_would_win_is_refused():
    with pytest.raises(bm.BellmapError, match="nothing for state usé, action repair"):
        bm.audit(plan(), q={"usé": {"run": -5}})


def test_blackjack_tables_as_tutorials_keep_them(folder):
    mdp, dense = bm.load("Blackjack-v1", gamma=1), np.zeros((32, 11, 2, 2))
    dense[:17, ..., 1] = dense[17:, ..., 0] = 1
    expected = bm.evaluate(mdp, lambda hand: int(hand[0] < 17)).start_value
    np.savetxt("q.csv", dense.reshape(704, 2), delimiter=",")
    np.savetxt("rule.csv", dense.argmax(axis=3).ravel(), "%d")
    with_busts = defaultdict(
        None, {hand: dense[hand] for hand in np.ndindex(32, 11, 2) if hand[0] > 3}
    )
    for given in (
        *({"q": q} for q in (dense, dense[:22], with_busts, "q.csv", bm.read_q(mdp, "q.csv"))),
        *({"policy": each} for each in (dense, dense.argmax(axis=3), folder / "rule.csv")),
    ):
        assert bm.audit(mdp, **given).policy_value == expected == pytest.approx(-0.07585, abs=1e-5)


def test_long_episodes_are_simulated_to_their_end():
    slow = bm.from_table(
        [(0, "wait", 0, 0.9999, 1, False), (0, "wait", 0, 0.0001, 1, True)], gamma=1
    )
    played = bm.simulate(slow, "uniform", episodes=30)
    assert (played.cut_short.any(), played.lengths.max() > 10_000) == (False, True)


def test_a_step_limit_that_matters_is_in_the_verdict():
    lake = bm.load("FrozenLake8x8-v1", gamma=1)
    best = bm.solve(lake)
    within = bm.evaluate(lake.replace(horizon=200), best).start_value
    assert f"200-step limit it succeeds {within:.0%} of the time" in bm.verdict(best)
    assert f"is worth {within:.4g} from the start; --horizon 200" in bm.verdict(best)
    assert "limit" not in bm.verdict(bm.solve(lake.replace(horizon=200)))


@pytest.mark.parametrize(
    ("objective", "limit", "clause"),
    [
        ({"gamma": 0.9}, 10, f"10-step limit it is worth {10 * (1 - 0.9**10):.4g} from"),
        ({"gamma": 0.9, "minimize": True}, 10, f"it costs {10 * (1 - 0.9**10):.4g} from"),
        ({"horizon": 30}, 10, "10-step limit it is worth 10 from"),
        ({"gamma": 0.999999}, 100_000, "leaves out the 100,000-step limit, which may change it"),
        ({"gamma": 0.9}, 50, None),
        ({"average": True}, 10, None),
    ],
)
def test_a_step_limit_is_weighed_under_each_objective(objective, limit, clause):
    mdp = bm.from_table([("s", "go", "s", 1, 1)], **objective).replace(step_limit=limit)
    for result in (bm.solve(mdp), bm.evaluate(mdp, "uniform")):
        assert clause in bm.verdict(result) if clause else "limit" not in bm.verdict(result)


def test_a_step_limit_that_the_policy_never_meets_goes_unmentioned():
    assert "limit" not in bm.verdict(bm.solve(bm.load("Taxi-v4", gamma=1)))


def test_exports_tell_of_a_step_limit(run_cli):
    assert "--horizon 200" in run_cli("solve FrozenLake8x8-v1 --gamma 1 --json")[1]


@pytest.mark.parametrize("can_wait", [False, True])
def test_average_reward_praises_no_policy_for_ending(folder, can_wait):
    rows = [("s", "ruin", "end", 1, -1000), ("s", "rich", "end", 1, 1000)]
    if can_wait:
        rows.append(("s", "wait", "s", 1, -1))
    mdp = bm.from_table(rows, terminal=["end"], average=True)
    for result in (bm.solve(mdp), bm.audit(mdp, policy={"s": "ruin"})):
        bm.save(result, "out.npz")
        for verdict in (bm.verdict(result), bm.verdict(bm.open_result("out.npz"))):
            assert "cannot tell apart the policies that end" in verdict
            assert "the optimum" not in verdict
            assert "choose" not in verdict
    assert bm.audit(mdp.replace(gamma=1), policy={"s": "ruin"}).loss == pytest.approx(2000)


def test_average_reward_grades_an_ending_where_going_on_pays():
    rows = [("s", "quit", "end", 1, 1000), ("s", "work", "s", 1, 2)]
    mdp = bm.from_table(rows, terminal=["end"], average=True)
    assert bm.solve(mdp).note is None
    assert "so it loses 2" in bm.verdict(bm.audit(mdp, policy={"s": "quit"}))
