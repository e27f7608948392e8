"""The optimal values as the solution of a linear program, which SciPy's HiGHS solves.

Each pair gives a constraint. They are written with two matrices of pairs x states: S, which has a 1
at each pair's own state, and P, which has its chances of going on to each state.
"""

import time
from functools import partial
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# Starting a process takes about this long, so a program that is done sooner is better solved here.
_MAX_SECONDS_IN_THIS_PROCESS = 0.5
# HiGHS would use that time up on reading a matrix with more entries, without looking at its clock.
_MAX_ENTRIES_IN_THIS_PROCESS = 500_000


class LinearProgramError(Exception):
    """HiGHS found no optimum. The message is its own."""


def linear_program(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Minimise the sum of V, subject to V(s) >= r(s, a) + gamma x the sum of P(s' | s, a) V(s').

    That is (S - gamma P) V >= r (Puterman, section 6.9). HiGHS works to its own tolerances, so
    `target` is not used.
    """
    own_state, transitions = pair_matrices(problem)
    constraints = own_state - problem.gamma * transitions
    cost = np.ones(problem.n_states)
    return _minimise(cost, constraints, problem.reward, problem, tracker)


def average_linear_program(problem: Problem, tracker: Tracker) -> tuple[Floats, Floats]:
    """Return each state's optimal gain g, and relative values h that go with it.

    Minimise the sum of g, subject to g >= P g and g + h >= r + P h (Puterman, section 9.3).
    """
    from scipy.sparse import block_array

    n = problem.n_states
    own_state, transitions = pair_matrices(problem)
    # The unknowns are g followed by h, and each row of blocks is one of the two inequalities.
    blocks: Any = [
        [own_state - transitions, None],
        [own_state, own_state - transitions],
    ]
    constraints: Any = block_array(blocks)
    lower_limits = np.concatenate([np.zeros(problem.n_pairs), problem.reward])
    cost = np.concatenate([np.ones(n), np.zeros(n)])
    solution = _minimise(cost, constraints, lower_limits, problem, tracker)
    return solution[:n], solution[n:]


def pair_matrices(problem: Problem) -> tuple[Any, Any]:
    """Return the sparse matrices S and P."""
    from scipy.sparse import csr_array

    n_pairs = problem.n_pairs
    shape = (n_pairs, problem.n_states)
    one_per_row = np.arange(n_pairs + 1)
    own_state = csr_array((np.ones(n_pairs), problem.pair_state, one_per_row), shape=shape)
    # SciPy may sort a matrix's entries in place, and the problem's arrays must not change.
    transitions = csr_array(
        (problem.probability, problem.next_state, problem.offsets), shape=shape, copy=True
    )
    return own_state, transitions


def _minimise(
    cost: Floats, constraints: Any, lower_limits: Floats, problem: Problem, tracker: Tracker
) -> Floats:
    """Return the x that minimises cost @ x, subject to constraints @ x >= lower_limits.

    x holds one or more vectors over the states, end to end. They are 0 in terminal states, and
    free elsewhere. Raise `LinearProgramError` if HiGHS finds no optimum.
    """
    from scipy.optimize import linprog

    # HiGHS has absolute tolerances, so it is given rewards of about size 1.
    unit = problem.reward_unit
    upper_bounds = np.resize(np.where(problem.acting, np.inf, 0), len(cost))
    bounds: Any = np.column_stack([-upper_bounds, upper_bounds])
    program = partial(linprog, cost, A_ub=-constraints, b_ub=-lower_limits / unit, bounds=bounds)
    result = solve_interruptibly(program, constraints.nnz, tracker)
    tracker.record(0.0, iterations=max(1, result.nit))
    return np.asarray(result.x * unit)


def solve_interruptibly(program: "partial[Any]", n_entries: int, tracker: Tracker) -> Any:
    """Call `program`, which is `linprog` with its arguments, so that Ctrl-C stops it.

    Raise `LinearProgramError` if HiGHS finds no optimum.
    """
    try:
        result = _call_here_or_in_process(program, n_entries, tracker)
    except (OSError, ValueError, MemoryError) as error:
        raise LinearProgramError(str(error) or repr(error)) from error
    if not result.success:
        raise LinearProgramError(str(result.message).strip().rstrip("."))
    return result


def _call_here_or_in_process(program: "partial[Any]", n_entries: int, tracker: Tracker) -> Any:
    """Return the result of `program`, from this process if it is quick.

    SciPy has no way to stop HiGHS but a time limit. So a program that needs more than a moment is
    solved from the start in another process, which can be killed. The answer is the same.
    """
    if n_entries <= _MAX_ENTRIES_IN_THIS_PROCESS:
        deadline = time.perf_counter() + _MAX_SECONDS_IN_THIS_PROCESS
        options = program.keywords.get("options", {})
        result = program(options=options | {"time_limit": _MAX_SECONDS_IN_THIS_PROCESS})
        has_run_out_of_time = not result.success and time.perf_counter() >= deadline
        if not has_run_out_of_time:
            return result
    # Imported only here, since every solve loads this module and few need a process.
    from bellmap._util.processes import call_in_process

    return call_in_process(program, tracker.show_activity)
