"""Evaluating a policy by BiCGSTAB or by elimination, whichever is measured to be cheaper.

Each gets a share of work in turn, and the share doubles until one of them finishes. That one goes
first from then on. So the cost stays within a small factor of the better one's.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.lazy_jit import allocating_kernel, kernel
from bellmap.planning.kernels.chain import Chain, residual
from bellmap.planning.kernels.components import Moves
from bellmap.planning.kernels.gth import eliminate
from bellmap.planning.kernels.krylov import bicgstab
from bellmap.planning.rounding import ROUNDOFF

# Positions in a record of the race between the two, which lasts from one policy to the next.
STEPS, DIRECT, FAILED_STEPS, GAIN, MOST_STEPS = range(5)
_FIRST_STEPS = 6
# Elimination's bookkeeping costs about as much as this many steps, whatever it fills in.
_OVERHEAD_STEPS = 4
_LEAST_EFFORT = 30_000
# No one call takes more than about this many operations, so that Ctrl-C is heard.
_MOST_WORK = 1_000_000_000


class Goal(NamedTuple):
    """The equations to solve, and how closely."""

    gamma: float
    closed: bool
    """Nothing leaves the chain. At gamma 1 it then earns a gain, which the record keeps."""
    damping: float
    """Adds that much of x - its old value to each equation, so that any policy has a solution."""
    reduction: float
    residual: float
    """Stop here, or at `reduction` x the first residual."""


@allocating_kernel
def evaluate(chain: Chain, entries: int, race: Floats, aim: Goal) -> float:
    """Move `chain.x` towards the solution; return the residual that is left, 0 if only rounding.

    Give up once a turn would exceed the record's most steps.
    """
    step, (gamma, closed, damping, reduction, goal) = chain.vectors[0], aim
    if race[STEPS] == 0:
        race[STEPS] = _FIRST_STEPS
    left, size = residual(chain, race[GAIN], step)
    is_rough = reduction * left > 10 * max(goal, 8 * ROUNDOFF * size)
    goal, best, misses = max(goal, reduction * left), left, 0
    while left > max(goal, 8 * ROUNDOFF * size) and misses < 12:
        # An operation of elimination costs as much as several entries of a step.
        effort = (race[STEPS] / 4 + _OVERHEAD_STEPS) * (entries + 3 * len(step))
        if race[DIRECT]:
            spent = _eliminated(
                chain,
                race,
                closed and gamma == 1,
                damping,
                int(min(effort, _MOST_WORK)) + _LEAST_EFFORT,
            )
            if spent >= 0:
                left, size = residual(chain, race[GAIN], step)
                return left if damping and left > 8 * ROUNDOFF * size else 0.0
            race[DIRECT], race[FAILED_STEPS] = False, race[STEPS]
        if race[STEPS] > race[MOST_STEPS]:
            break
        limit = max(_FIRST_STEPS, min(int(race[STEPS]), _MOST_WORK // (4 * entries)))
        wanted = max(0.5 * max(goal, 8 * ROUNDOFF * size) / left, 1e-12)
        steps, share, gain = bicgstab(chain, damping, closed, wanted, limit)
        if share < 1:
            lift = gain / (1 - gamma) if gamma < 1 else 0.0
            race[GAIN] += gain * (gamma == 1)
            _add(chain.x, step, lift)
        if share <= wanted and is_rough:
            return goal
        left, size = residual(chain, race[GAIN], step)
        if share <= wanted and damping:
            break
        if not share <= wanted:
            # The next turn is as long as this rate says it needs, within reason.
            needed = steps * np.log(wanted) / np.log(share) if 0 < share < 0.9 else np.inf
            race[STEPS] = max(race[STEPS], min(max(needed, 2 * steps), 4 * race[STEPS]))
            race[DIRECT] = (
                needed > 2 * _OVERHEAD_STEPS + steps and race[STEPS] > 3 * race[FAILED_STEPS]
            )
        # Near the floor, rounding can keep a residual from falling.
        misses += (4 if share <= wanted else 1) if left > best / 2 else 0
        best = min(best, left)
    return left if left > 64 * ROUNDOFF * size else 0.0


@kernel
def _add(values: Floats, step: Floats, lift: float) -> None:
    for row in range(len(values)):
        values[row] += step[row] + lift


@allocating_kernel
def _eliminated(chain: Chain, race: Floats, has_gain: bool, damping: float, effort: int) -> int:
    """Solve directly. With a gain, solve twice and mix the two so that x keeps its mean."""
    moves, vectors = Moves(chain.first, chain.stop, chain.column, chain.weight), chain.vectors
    leak, paid, found, per_gain = vectors[1], vectors[2], vectors[3], vectors[4]
    for row in range(len(leak)):
        leak[row] = chain.leak[row] + damping
        paid[row] = chain.paid[row] - race[GAIN] * chain.scale[row] + damping * chain.x[row]
        paid[row] = vectors[0, row] if has_gain else paid[row]
    spent = eliminate(moves, leak, paid, found, effort)
    if spent < 0:
        return spent
    if has_gain:
        eliminate(moves, leak, chain.scale, per_gain, effort)
        moved = per_unit = 0.0
        for row in range(len(leak)):
            moved, per_unit = moved + found[row], per_unit + per_gain[row]
        race[GAIN] += moved / per_unit
        for row in range(len(leak)):
            found[row] = chain.x[row] + (found[row] - moved / per_unit * per_gain[row])
    for row in range(len(leak)):
        chain.x[row] = found[row]
    return spent
