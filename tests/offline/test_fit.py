"""A fitted model holds the logged frequencies, and every verdict says that it is fitted."""

import pytest

import bellmap as bm
from tests.support.logs import VISITS, fitted, machine, steps


def test_outcomes_are_counted_and_a_history_that_stops_has_not_ended(folder):
    mdp = fitted(VISITS, last_step="continues")
    assert mdp.outcomes("ill", "wait") == [(0.5, "ill", -1, False), (0.5, "well", -1, False)]
    assert mdp.outcomes("well", "wait") == [(0.5, "ill", 2, False), (0.5, "well", 4, False)]
    assert mdp.start.tolist() == [1, 0]
    ending = fitted(VISITS, last_step="ends")
    assert sum(
        each.probability for each in ending.outcomes("ill", "wait") if each.terminated
    ) == pytest.approx(1 / 3)


def test_a_large_log_gives_the_model_back():
    best = bm.solve(bm.from_log(steps(2000, 100), gamma=0.95))
    truth = bm.solve(machine())
    assert best.policy == truth.policy
    assert best.start_value == pytest.approx(truth.start_value, rel=0.03)


def test_a_state_that_was_never_acted_in_is_no_ending(folder):
    text = "s,a,r,sp\n" + "a,go,2,a\n" * 9 + "a,go,2,b\n"
    assert pytest.approx([20, 20]) == bm.solve(fitted(text)).V
    assert bm.improve("log.csv", gamma=0.9).probabilities("b") == {}


def test_every_verdict_on_a_fitted_model_says_so(folder):
    mdp = bm.from_log(steps(), gamma=0.95).replace(gamma=0.9, name="mine")
    bm.save(mdp, "model.xlsx")
    bm.save(bm.solve(mdp), "best.npz")
    results = [
        *(
            mdp,
            bm.solve(bm.load("model.xlsx")),
            bm.open_result("best.npz"),
            bm.audit(mdp, policy="uniform"),
        ),
        *(bm.explain(mdp), bm.rules(mdp), bm.sensitivity(mdp, gamma=(0.5, 0.9), points=2)),
        *(
            bm.simulate(mdp, "uniform", 5),
            bm.learn(mdp, steps=100, gamma=0.8),
            bm.compare_methods(mdp, ["auto"]),
        ),
    ]
    assert [each for each in results if "fitted model" not in bm.verdict(each)] == []
