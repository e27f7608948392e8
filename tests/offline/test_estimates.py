"""The values in a fitted model are found without a costly factorisation."""

import numpy as np

import bellmap as bm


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
