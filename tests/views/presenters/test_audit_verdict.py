"""The verdict of an audit claims only what is known."""

import pytest

import bellmap as bm
from tests.support.models import haddad_monmege, room
from tests.support.results import shown


def test_the_verdict_leads_with_the_change():
    grade = bm.audit(room(), policy="RLD/RRD/RRG")
    assert bm.verdict(grade) == (
        "change the given policy from left to down in state (0,1). As it stands, it is worth -10 "
        "from the start, summed over all future steps and discounted at gamma 0.9. It loses 14.6 "
        "against the optimum, which is worth 4.58. It is worse than choosing at random. It chooses "
        "a worse action in 1 state. It never finishes from 2 states. It succeeds 0% of the time"
    )


@pytest.mark.parametrize(
    ("chance_of_best", "words"),
    [
        (0.1, "worse than choosing at random"),
        (0.5, "about as good as choosing at random"),
        (0.7, "gets 40% of the way from choosing at random to the optimum"),
    ],
)
def test_a_policy_is_set_against_random_play_in_plain_words(chance_of_best, words):
    chances = {0: 1 - chance_of_best, 1: chance_of_best}
    grade = bm.audit(bm.bandit([100, 101]), policy=lambda state: chances)
    assert words in bm.verdict(grade)
    # Every pull of a bandit ends, which is no merit.
    assert "finishes" not in bm.report(grade).html.split('id="data">')[1].split("</script>")[0]


def test_an_endless_cost_that_no_policy_avoids():
    doomed = bm.from_table([("a", "stay", "a", 1, 1)], gamma=1, minimize=True)
    assert bm.verdict(bm.audit(doomed, policy="uniform")).startswith(
        "no policy can avoid endless loss. Like every other, the given policy costs Infinity"
    )


def test_a_run_that_falls_short_gets_advice():
    lake = bm.load("FrozenLake8x8-v1")
    run = bm.learn(lake, bm.QLearning(alpha=0.9), steps=300)
    assert "leave out alpha" in shown(run, bm.audit(lake, run))


def test_nothing_is_called_optimal_without_a_bound():
    mdp = haddad_monmege(300)
    verdict = bm.verdict(bm.audit(mdp, policy="uniform"))
    assert "no bound" in verdict
    assert ("which is the optimum" in verdict, "in every state" in verdict) == (False, False)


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
    assert "It loses 2 " in bm.verdict(bm.audit(mdp, policy={"s": "quit"}))
