"""Evaluating each policy of a large block by whichever method the last ones showed to be quick."""

import math

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels.chain import Chain, gather
from bellmap.planning.kernels.evaluation import DIRECT, MOST_STEPS, STEPS, Goal, evaluate
from bellmap.planning.kernels.iteration import CLOSED
from bellmap.planning.kernels.rows import Rows, in_threads
from bellmap.planning.methods.span_sweeps import by_span_sweeps
from bellmap.planning.methods.two_level import by_two_levels
from bellmap.planning.tracker import Tracker

# Setting up two levels costs about as much as a turn of this many steps of plain BiCGSTAB.
_MOST_PLAIN_STEPS = 60
_FEWEST_STATES_FOR_LEVELS = 4000


class Evaluator:
    """Plain sweeps go first, then the race of BiCGSTAB and elimination, then two levels."""

    def __init__(self, rows: Rows, chain: Chain, record: Floats, tracker: Tracker) -> None:
        self._rows, self.chain, self.record, self._tracker = rows, chain, record, tracker
        self._mixes_fast = bool(record[CLOSED] and not record[DIRECT])
        if len(chain.x) >= _FEWEST_STATES_FOR_LEVELS:
            record[MOST_STEPS] = _MOST_PLAIN_STEPS

    def evaluate(self, chosen: Ints, values: Floats, goal: Goal) -> float:
        """Leave the values of `chosen` in the chain, and return the residual."""
        chain, record = self.chain, self.record
        work = 2 * len(chain.weight)
        entries = sum(in_threads(gather, len(chain.x), work, self._rows, chain, chosen, values))
        if self._mixes_fast and goal.closed:
            if (left := by_span_sweeps(chain, record, goal)) is not None:
                return left
            self._mixes_fast = False
        left = float(evaluate(chain, entries, record, goal))
        if record[STEPS] <= record[MOST_STEPS] or record[DIRECT]:
            return left
        if (left := by_two_levels(chain, record, goal, self._tracker)) is not None:
            return left
        record[MOST_STEPS] = math.inf
        return float(evaluate(chain, entries, record, goal))
