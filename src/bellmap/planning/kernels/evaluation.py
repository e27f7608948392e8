"""Evaluating a policy by BiCGSTAB or by elimination, whichever proves to be cheaper.

Neither cost can be told in advance. So the two take turns, each with a budget of about the same
work, and the budget grows until one of them finishes. That one goes first for the next policy too.
The total cost thus stays within a small factor of the better method's. Work is counted and not
timed, so the choice repeats.

`_util/chain_solver.py` uses the same elimination and the same BiCGSTAB, but chooses between them in
another way, because its job differs:

- This module improves an estimate, roughly and many times over, from inside compiled code, where
  SciPy cannot be called. Its equations may be damped, or have a gain. It stops on the largest
  residual, which can leave a value that is tiny beside the others with few true digits. The
  proof that follows the engine makes up for that.
- That solver must get each value right on its own scale. It also solves the transposed equations,
  and it goes on to sparse LU where both methods are slow, while here the budget would keep growing.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.lazy_jit import expanded, inlined, kernel
from bellmap._util.records import Record
from bellmap.planning.kernels.chain import Chain, compute_residual
from bellmap.planning.kernels.components import Moves
from bellmap.planning.kernels.gth import eliminate
from bellmap.planning.kernels.krylov import WorkVectors, bicgstab
from bellmap.planning.rounding import ROUNDOFF

# The first budget, in steps of BiCGSTAB. It is small so that elimination is soon tried on a banded
# matrix, where it is cheap.
INITIAL_STEP_BUDGET = 6
# Elimination's bookkeeping costs about as much as this many steps, whatever it fills in.
_ELIMINATION_OVERHEAD = 4
# Elimination may always take this many operations, enough for a few dozen states with dense rows.
_MIN_OPERATIONS = 30_000
# No one turn takes more than about this many operations, so that Ctrl-C can interrupt.
_MAX_OPERATIONS = 1_000_000_000
# BiCGSTAB updates its residual by a recurrence, which rounding would spoil below this share.
_MIN_RTOL = 1e-12
# As shares of the largest value: a residual that is not worth reducing, since computing it rounds
# by as much, and a somewhat larger one that still counts as 0 when no more progress can be made.
_ROUNDING_FLOOR = 8 * ROUNDOFF
NEGLIGIBLE_RESIDUAL = 64 * ROUNDOFF
# Evaluation gives up after this many turns that do not halve the residual.
_MAX_STALLS = 12
# If BiCGSTAB converged in such a turn, rounding is to blame, so the turn counts this many times.
_ROUNDING_STALL = 4
# Under average reward, a stay in one state of up to this many steps is damped like a single step.
# Telling such short stays apart gains nothing, and costs the benchmark `queue` rounds.
SHORT_STAY = 100.0


class EvaluationGoal(NamedTuple):
    """The equations to solve, and how closely."""

    gamma: float
    is_closed: bool
    """Whether nothing leaves the chain. At gamma 1 it then earns a gain, which is solved for."""
    damping: float
    """Each equation gets this much of (old x - new x) added, so that any policy has a solution."""
    rtol: float
    """Stop once the residual is this share of what it was at the start. With 0, use `atol`."""
    atol: float
    """Or stop once it is this small."""


class EvaluationState(Record):
    """What the evaluation of one policy leaves for that of the next."""

    gain: float
    """The policy's reward per step, if the chain is closed and gamma is 1; otherwise 0."""
    use_elimination: bool
    """Whether it is elimination's turn, rather than BiCGSTAB's."""
    step_budget: float
    """The work of one turn, in steps of BiCGSTAB."""
    failed_budget: float
    """The budget with which elimination last failed, or 0."""
    max_step_budget: float
    """Beyond this budget `evaluate` gives up, so that its caller can try another method."""


@expanded
def evaluate(
    chain: Chain, work: WorkVectors, n_entries: int, state: EvaluationState, goal: EvaluationGoal
) -> float:
    """Move `chain.x` towards the solution, and return the residual, or 0 if it is only rounding.

    If the goal is rough and BiCGSTAB reports that it has converged, the residual is not computed
    again, and its target is returned instead. Elimination solves exactly, whatever the tolerances.

    `n_entries` is the chain's size, as `load_policy` returned it.
    """
    residual, value_size = compute_residual(chain, state.gain, work.step)
    floor = _ROUNDING_FLOOR * value_size
    target = max(goal.atol, goal.rtol * residual)
    # So far from the final tolerance, BiCGSTAB's own measure of the residual can be trusted.
    is_rough = goal.rtol * residual > 10 * max(goal.atol, floor)
    least_residual = residual
    stalls = 0
    while residual > max(target, floor) and stalls < _MAX_STALLS:
        if state.use_elimination:
            if _try_elimination(chain, work, n_entries, state, goal):
                residual, value_size = compute_residual(chain, state.gain, work.step)
                # Damped equations leave a true residual even when they are solved exactly.
                is_inexact = goal.damping > 0 and residual > _ROUNDING_FLOOR * value_size
                return residual if is_inexact else 0.0
            state.use_elimination = False
            state.failed_budget = state.step_budget
        if state.step_budget > state.max_step_budget:
            break

        affordable_steps = _MAX_OPERATIONS // (4 * n_entries)
        max_steps = max(INITIAL_STEP_BUDGET, min(int(state.step_budget), affordable_steps))
        rtol = max(0.5 * max(target, floor) / residual, _MIN_RTOL)
        steps, ratio, gain = bicgstab(chain, work, goal.damping, goal.is_closed, rtol, max_steps)
        has_converged = ratio <= rtol
        if ratio < 1:
            _take_step(chain.x, work.step, gain, state, goal.gamma)
        if has_converged and is_rough:
            return target
        residual, value_size = compute_residual(chain, state.gain, work.step)
        floor = _ROUNDING_FLOOR * value_size
        if has_converged and goal.damping > 0:
            break
        if not has_converged:
            _plan_next_turn(state, steps, ratio, rtol)
        if residual > least_residual / 2:
            stalls += _ROUNDING_STALL if has_converged else 1
        least_residual = min(least_residual, residual)
    return residual if residual > NEGLIGIBLE_RESIDUAL * value_size else 0.0


@kernel
def _take_step(x: Floats, step: Floats, gain: float, state: EvaluationState, gamma: float) -> None:
    """Add BiCGSTAB's solution to x. Under a discount, its `gain` is worth gain / (1 - gamma)."""
    shift = 0.0
    if gamma < 1:
        shift = gain / (1 - gamma)
    else:
        state.gain += gain
    for row in range(len(x)):
        x[row] += step[row] + shift


@inlined
def _plan_next_turn(state: EvaluationState, steps: int, ratio: float, rtol: float) -> None:
    """Set the next budget and whose turn it is, after BiCGSTAB got to `ratio` and not to `rtol`."""
    # A residual that has hardly fallen says nothing about the rate.
    steps_needed = np.inf
    if 0 < ratio < 0.9:
        steps_needed = steps * np.log(rtol) / np.log(ratio)
    # The next turn is as long as that rate needs, but twice to four times as long as this one.
    next_budget = min(max(steps_needed, 2 * steps), 4 * state.step_budget)
    state.step_budget = max(state.step_budget, next_budget)
    # Elimination gets a turn unless BiCGSTAB is nearly done, or it failed with a similar budget.
    is_far_from_done = steps_needed > 2 * _ELIMINATION_OVERHEAD + steps
    state.use_elimination = is_far_from_done and state.step_budget > 3 * state.failed_budget


@expanded
def _try_elimination(
    chain: Chain, work: WorkVectors, n_entries: int, state: EvaluationState, goal: EvaluationGoal
) -> bool:
    """Solve directly into `chain.x`, and return whether the budget was enough for that.

    With a gain there is one unknown more. So it solves for the change in x that removes the
    residual in `work.step`, and again for the change that one unit of gain makes.
    """
    has_gain = goal.is_closed and goal.gamma == 1
    # An operation of elimination costs as much as about four entries of a step.
    operations = (state.step_budget / 4 + _ELIMINATION_OVERHEAD) * (n_entries + 3 * len(chain.x))
    max_operations = int(min(operations, _MAX_OPERATIONS)) + _MIN_OPERATIONS
    moves = Moves(chain.first, chain.stop, chain.column, chain.weight)
    # BiCGSTAB is idle, so its vectors are free to borrow.
    leak = work.shadow
    b = work.step
    solution = work.direction
    per_unit_gain = work.direction_image
    _set_up_elimination(chain, state.gain, goal.damping, has_gain, leak, b)

    if not eliminate(moves, leak, b, solution, max_operations):
        return False
    if has_gain:
        eliminate(moves, leak, chain.scale, per_unit_gain, max_operations)
    state.gain += _take_solution(chain.x, solution, per_unit_gain, has_gain)
    return True


@kernel
def _set_up_elimination(
    chain: Chain, gain: float, damping: float, has_gain: bool, leak: Floats, b: Floats
) -> None:
    """Write the damped equations' `leak`. Also write `b`, unless it is to stay the residual.

    The gain is paid for each step, and so there the damping grows with the steps for which a state
    stays put. It then acts as a discount, under which a wrong gain moves all values alike.
    Otherwise an error in the gain would favour the regions that move quickly, or those that move
    slowly, and policy iteration would swing between them. The benchmark `sticky` needs this.
    """
    for row in range(len(chain.x)):
        if has_gain:
            leak[row] = chain.leak[row] + damping * max(1.0, chain.scale[row] / SHORT_STAY)
        else:
            leak[row] = chain.leak[row] + damping
            b[row] = chain.reward[row] - gain * chain.scale[row] + damping * chain.x[row]


@kernel
def _take_solution(x: Floats, solution: Floats, per_unit_gain: Floats, has_gain: bool) -> float:
    """Put an elimination's result into x, and return the change in the gain.

    With a gain, `solution` is a change in x. It is mixed with the other so that x keeps its mean.
    """
    if not has_gain:
        for row in range(len(x)):
            x[row] = solution[row]
        return 0.0

    total_change = 0.0
    total_per_unit_gain = 0.0
    for row in range(len(x)):
        total_change += solution[row]
        total_per_unit_gain += per_unit_gain[row]
    gain_change = total_change / total_per_unit_gain
    for row in range(len(x)):
        x[row] += solution[row] - gain_change * per_unit_gain[row]
    return gain_change
