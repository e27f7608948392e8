"""`solve` answers under each objective, says how it ended, and refuses bad requests."""

import _thread
import os
import signal
import threading

import pytest

import bellmap as bm
from bellmap.planning.methods.table import METHODS
from benchmarks import families
from tests.support.models import random_map, room


@pytest.mark.parametrize("method", list(METHODS)[:-1])
def test_sweeps_at_gamma_one_prove_nothing(method):
    early = bm.solve(bm.load("corner-grid"), method, sweeps=1)
    assert (early.error_bound, early.converged) == (None, False)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "rewards", [{"gamma": 0.7}, {"gamma": 0.5, "step_reward": -1}, {"gamma": 1}]
)
def test_far_from_the_goal_the_policy_still_heads_for_it(method, rewards):
    corridor = bm.gridworld("S" + "." * 150 + "G", **rewards)
    best = bm.solve(corridor, method)
    assert bm.audit(corridor, best).never_ends == []


def test_ctrl_c_stops_a_long_solve():
    slow = bm.gridworld(random_map(60, 0, walls=0.2), step_reward=-1, gamma=0.9999999)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        bm.solve(slow, "value-iteration")


@pytest.mark.parametrize(
    ("objective", "options", "cause"),
    [
        ({}, {"method": "value-iter"}, "did you mean value-iteration"),
        ({}, {"tol": 0}, "above 0"),
        ({}, {"sweeps": -1}, "sweeps"),
        ({}, {"method": "linear-program", "sweeps": 2}, "no sweeps"),
        ({"horizon": 3}, {"method": "policy-iteration"}, "horizon of 3"),
        ({"horizon": 10**9}, {}, "limits"),
        ({"average": True}, {"sweeps": 2}, "discounted and total"),
    ],
)
def test_bad_requests_are_refused(objective, options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.solve(room().replace(**objective), **options)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "forest", "Taxi-v4", "russell-norvig"])
def test_each_method_finds_the_answer_unaided(name):
    mdp = bm.load(name, gamma=0.95)
    assert {run.method: run.note for run in bm.compare_methods(mdp).runs if run.note} == {}


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_a_long_solve_stops_on_ctrl_c():
    endless = families.tandem(0.25).replace(gamma=1 - 1e-9)
    bm.solve(endless, sweeps=1)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        bm.solve(endless, "value-iteration")
