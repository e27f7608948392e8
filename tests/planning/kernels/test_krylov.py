"""A breakdown of BiCGSTAB does not spoil a solve."""

from fractions import Fraction

import numpy as np
import pytest

from bellmap._util import lazy_jit
from bellmap.planning.kernels.krylov import allocate_work_vectors, bicgstab
from bellmap.planning.methods.engine import Engine
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from tests.support import exact
from tests.support.engine import chain_of, check_solution, worth


def test_a_krylov_breakdown_is_survived():
    """Undamped, a cycle's equations are singular, and BiCGSTAB divides by 0 for some rewards."""
    lazy_jit.compile_from_now()
    breakdowns = 0
    for rewards in np.ndindex(5, 5, 5):
        rows = [
            (state, 0, (state + 1) % 3, Fraction(1), Fraction(reward - 2), False)
            for state, reward in enumerate(rewards)
        ]
        problem = Problem.of(exact.as_model(rows, average=True))
        chain = chain_of(problem, range(3))
        work = allocate_work_vectors(3)
        work.step[:] = chain.reward
        steps, ratio, _ = bicgstab(chain, work, 0.0, False, 1e-9, 10)
        if any(chain.reward) and steps < 10 and not ratio <= 1e-9:
            breakdowns += 1
            gain = sum(rewards) / 3 - 2
            assert check_solution("average", rows).start_value == pytest.approx(gain)
            check_solution("patient", rows)
            # So few states would go straight to elimination, unless the engine is told otherwise.
            engine = Engine(problem, 0.0, Tracker(), max_direct_states=0)
            assert engine.solve_as_one_block() == pytest.approx(gain)
            engine = Engine(problem.with_gamma(0.999), 0.0, Tracker(), max_direct_states=0)
            engine.solve_as_one_block()
            assert exact.largest_gap(engine.values, worth("patient", rows, [0] * 3)) <= 1e-8
    assert breakdowns
