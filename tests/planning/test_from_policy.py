"""Policy iteration from a given policy improves it step by step, up to the optimum."""

import itertools
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from bellmap.analysis.replay import solution_replay
from tests.support import exact


@given(rows=exact.models(), is_random=st.booleans(), minimize=st.booleans())
def test_each_policy_improves_on_the_one_before_and_the_last_is_optimal(rows, is_random, minimize):
    mdp = exact.as_model(rows, gamma=0.9, minimize=minimize)
    first = "uniform" if is_random else lambda state: mdp.actions_in(state)[-1]
    best = bm.solve(mdp, start_from=first)
    optimum = bm.solve(mdp, "linear-program").V
    assert (best.method, best.iterations, best.note) == (
        "policy-iteration",
        len(best.policies),
        None,
    )
    assert pytest.approx(bm.evaluate(mdp, first).V, abs=1e-5) == best.policies[0].V
    assert pytest.approx(optimum, abs=1e-5) == best.policies[-1].V
    assert pytest.approx(optimum, abs=1e-5) == best.V
    for before, after in itertools.pairwise(best.policies):
        gains = mdp.objective.sign * (after.V - before.V)
        assert gains.min() > -1e-9
        assert gains.max() > 1e-9


@given(rows=exact.models(rewards=st.integers(-3, 0)))
def test_at_gamma_1_a_last_policy_that_is_not_optimal_has_a_note(rows):
    mdp = exact.as_model(rows, gamma=1)
    best = bm.solve(mdp, start_from=lambda state: mdp.actions_in(state)[0])
    assert pytest.approx(bm.solve(mdp).V, abs=1e-5) == best.V
    is_optimal = np.allclose(best.policies[-1].V, best.V, atol=1e-5)
    assert is_optimal == ("stopped short" not in (best.note or ""))


def test_a_free_loop_that_only_ties_stops_the_iteration_short():
    rows = [("s", "leave", "end", 1, -1), ("s", "wait", "s", 1, 0)]
    best = bm.solve(bm.from_table(rows, gamma=1, terminal=["end"]), start_from={"s": "leave"})
    assert (best.action("s"), best.value("s"), len(best.policies)) == ("wait", 0, 1)
    assert "auto finished the job" in best.note


def test_sweeps_give_the_last_values_and_the_next_policy():
    line = bm.lineworld(4, gamma=0.5)
    policies = bm.solve(line, start_from=lambda state: -1).policies
    assert [policy.V.round(6).tolist() for policy in policies] == [
        [0, 0, 0, 0],
        [0, 0, 1, 0],
        [0, 0.5, 1, 0],
        [0.25, 0.5, 1, 0],
    ]
    for sweeps, policy in enumerate(policies):
        early = bm.solve(line, start_from=lambda state: -1, sweeps=sweeps)
        assert (early.policy, early.converged) == (policy.policy, False)
        assert pytest.approx(policies[max(sweeps - 1, 0)].V) == early.V


def test_the_replay_starts_from_the_given_policy():
    best = bm.solve(bm.load("forest"), start_from=lambda age: "cut")
    frames = solution_replay(pickle.loads(pickle.dumps(best))).frames
    assert [frame.table.action(2) for frame in frames] == ["cut", "wait", "wait"]


def test_the_command_reads_a_policy_file(run_cli, folder):
    (folder / "cut.csv").write_text("state,action\n0,cut\n1,cut\n2,cut\n")
    _, out, _ = run_cli("solve forest --start-from cut.csv --sweeps 1 --json")
    assert json.loads(out)["values"] == pytest.approx({"0": 0, "1": 1, "2": 2}, abs=1e-9)


@pytest.mark.parametrize(
    ("objective", "options", "complaint"),
    [
        ({}, {"method": "value-iteration"}, "use policy-iteration"),
        ({}, {"at_most": {"cost": 1}}, "leave out start_from"),
        ({"horizon": 3}, {}, "discounted and total"),
    ],
)
def test_a_start_that_would_go_unused_is_refused(objective, options, complaint):
    with pytest.raises(bm.BellmapError, match=complaint):
        bm.solve(bm.load("forest", **objective), start_from="uniform", **options)


def test_other_solutions_say_how_to_get_policies():
    with pytest.raises(bm.BellmapError, match="start_from=policy"):
        _ = bm.solve(bm.load("forest")).policies
