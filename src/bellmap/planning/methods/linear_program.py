"""The optimal values as the solution of a linear program, by HiGHS."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.processes import call_in_process
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# Starting a process takes about this long.
_SECONDS_IN_THIS_PROCESS = 0.5
# HiGHS would use those up on reading a matrix with more entries, without looking at its clock.
_MOST_ENTRIES_IN_THIS_PROCESS = 500_000


class LinearProgramError(Exception):
    """HiGHS found no optimum. The message is its own."""


def linear_program(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Minimise the sum of V, subject to V(s) >= r(s, a) + gamma x the sum of P(s' | s, a) V(s')."""
    own, moves = _matrices(problem)
    slack = own - problem.gamma * moves
    return _minimise(np.ones(problem.n_states), slack, problem.reward, problem, tracker)


def average_linear_program(problem: Problem, tracker: Tracker) -> tuple[Floats, Floats]:
    """Minimise the sum of g, subject to g >= P g and g + h >= r + P h (Puterman, section 9.3)."""
    from scipy.sparse import block_array

    own, moves = _matrices(problem)
    blocks: Any = [[own - moves, None], [own, own - moves]]
    slack: Any = block_array(blocks)
    floor = np.concatenate([np.zeros(problem.n_pairs), problem.reward])
    found = _minimise(np.repeat([1.0, 0.0], problem.n_states), slack, floor, problem, tracker)
    return found[: problem.n_states], found[problem.n_states :]


def _matrices(problem: Problem) -> tuple[Any, Any]:
    """Return, as pairs x states, each pair's own state and its chances of going on to each."""
    from scipy.sparse import csr_array

    own = np.ones(problem.n_pairs), problem.pair_state, np.arange(problem.n_pairs + 1)
    moves = (problem.probability, problem.next_state, problem.offsets)
    shape = (problem.n_pairs, problem.n_states)
    return csr_array(own, shape=shape), csr_array(moves, shape=shape, copy=True)


def _minimise(
    cost: Floats, slack: Any, floor: Floats, problem: Problem, tracker: Tracker
) -> Floats:
    """Minimise cost @ x subject to slack @ x >= floor."""
    from scipy.optimize import linprog

    scale = problem.reward_unit
    reach = np.resize(np.where(problem.acting, np.inf, 0), len(cost))
    bounds: Any = np.column_stack([-reach, reach])
    program = partial(linprog, cost, A_ub=-slack, b_ub=-floor / scale, bounds=bounds)
    try:
        result = _interruptible(program, slack.nnz, tracker)
    except (OSError, ValueError, MemoryError) as error:
        raise LinearProgramError(str(error) or repr(error)) from error
    if not result.success:
        raise LinearProgramError(str(result.message).strip().rstrip("."))
    tracker.record(0.0, max(1, result.nit))
    return np.asarray(result.x * scale)


def _interruptible(program: Callable[..., Any], entries: int, tracker: Tracker) -> Any:
    """Solve a linear program so that Ctrl-C stops it.

    SciPy has no way to stop HiGHS but a time limit. So a program that needs more than a moment is
    solved from the start in another process, which can be killed. The answer is the same.
    """
    if entries <= _MOST_ENTRIES_IN_THIS_PROCESS:
        deadline = time.perf_counter() + _SECONDS_IN_THIS_PROCESS
        result = program(options={"time_limit": _SECONDS_IN_THIS_PROCESS})
        if result.success or time.perf_counter() < deadline:
            return result
    return call_in_process(program, tracker.pulse)
