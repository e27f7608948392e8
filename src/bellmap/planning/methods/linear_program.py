"""The optimal values as the solution of a linear program, by HiGHS."""

import threading
from types import SimpleNamespace
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker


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
    results: list[Any] = []

    def run() -> None:
        try:
            results.append(linprog(cost, A_ub=-slack, b_ub=-floor / scale, bounds=bounds))
        except Exception as error:  # It would be lost with this thread.
            results.append(SimpleNamespace(success=False, message=repr(error)))

    # HiGHS does not return to Python until it is done, so the main thread waits for Ctrl-C.
    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)
        tracker.pulse()
    if not results[0].success:
        raise LinearProgramError(str(results[0].message).strip().rstrip("."))
    tracker.record(0.0, max(1, results[0].nit))
    return np.asarray(results[0].x * scale)
