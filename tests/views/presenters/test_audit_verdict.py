"""The verdict of an audit claims only what is known."""

import pytest

import bellmap as bm
from tests.support.models import haddad_monmege, room
from tests.support.results import shown


def test_the_verdict_leads_with_the_value():
    grade = bm.audit(room(), policy="RLD/RRD/RRG")
    assert bm.verdict(grade) == (
        "worth -10 from the start; the optimum is 4.58, so it loses 14.6 (318%); "
        "1 state chooses a worse action; it never finishes from 2 states; succeeds 0% of the time"
    )


def test_a_run_that_falls_short_gets_advice():
    lake = bm.load("FrozenLake8x8-v1")
    run = bm.learn(lake, bm.QLearning(alpha=0.9), steps=300)
    assert "leave out alpha" in shown(run, bm.audit(lake, run))


def test_nothing_is_called_optimal_without_a_bound():
    mdp = haddad_monmege(300)
    verdict = bm.verdict(bm.audit(mdp, policy="uniform"))
    assert "no bound" in verdict
    assert ("which is the optimum" in verdict, "every state chooses" in verdict) == (False, False)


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
