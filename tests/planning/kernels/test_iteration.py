"""The decisions of policy iteration follow from how its rounds have gone."""

import numpy as np

from bellmap.planning.kernels.iteration import (
    EngineSettings,
    IterationState,
    NextStep,
    decide_next_step,
    start_block,
)
from bellmap.planning.problem import Problem
from tests.support import exact


def test_the_decisions_of_each_round():
    rows = [(0, 0, 0, 0.5, 1, False), (0, 0, 0, 0.5, 1, True)]
    problem = Problem.of(exact.as_model(rows, gamma=0.9))
    state = IterationState.zeros()
    settings = EngineSettings(threshold=1e-6, max_direct_states=0, max_small_entries=0)
    row_of = np.full(1, -1, np.int32)
    start_block(state, problem.rows, problem.acting_states, row_of, settings, False)

    def decide(change, n_changed):
        return decide_next_step(state, 1000, 0.0, change, n_changed)

    # A block with a way out is swept for as long as the change falls fast.
    assert [decide(change, 500) for change in (1.0, 0.5, 0.25)] == [NextStep.SWEEP_AGAIN] * 3
    tolerances = []
    for n_changed in (500, 5, 0):
        assert decide(0.24, n_changed) == NextStep.EVALUATE
        tolerances.append(state.evaluation_rtol)
    assert tolerances[0] > tolerances[1] > tolerances[2] == 0
    # A jump in the change calls for a closer evaluation, though many choices changed.
    assert decide(10.0, 500) == NextStep.EVALUATE
    assert state.evaluation_rtol < tolerances[1]
    assert decide(1e-7, 0) == NextStep.STOP
