"""Evaluating each policy of a large block by whichever method the last ones showed to be quick."""

import math

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels.chain import Chain, allocate_chain, load_policy
from bellmap.planning.kernels.evaluation import DIRECT, MOST_STEPS, STEPS, Goal, evaluate
from bellmap.planning.kernels.iteration import CLOSED, ORDERED
from bellmap.planning.kernels.rows import PairRows, in_threads
from bellmap.planning.methods.ordering import better_order, is_scattered
from bellmap.planning.methods.span_sweeps import by_span_sweeps
from bellmap.planning.methods.two_level import TwoLevels
from bellmap.planning.tracker import Tracker

# Setting up two levels costs about as much as a turn of this many steps of plain BiCGSTAB.
_MOST_PLAIN_STEPS = 60
_FEWEST_STATES_FOR_LEVELS = 4000
# Where the past is forgotten after some steps, the span holds for that long and then collapses.
_GRACE = 12
# Sweeps beat BiCGSTAB while each leaves at most this share of the span; longer, where a scattered
# numbering weakens its preconditioner.
_FAST_MIXING, _FAST_MIXING_SCATTERED = 0.75, 0.86


class Evaluator:
    """Plain sweeps go first, then the race of BiCGSTAB and elimination, then two levels."""

    def __init__(self, rows: PairRows, chain: Chain, record: Floats, tracker: Tracker) -> None:
        self._rows, self.chain, self.record = rows, chain, record
        self._levels, self._grace = TwoLevels(len(chain.x), tracker), 0
        self._mixes_fast = bool(record[CLOSED] and not record[DIRECT])
        self._may_reorder = len(chain.x) >= _FEWEST_STATES_FOR_LEVELS and not record[ORDERED]
        if len(chain.x) >= _FEWEST_STATES_FOR_LEVELS:
            record[MOST_STEPS] = _MOST_PLAIN_STEPS

    def evaluate(self, chosen: Ints, values: Floats, goal: Goal) -> float:
        """Leave the values of `chosen` in the chain, and return the residual."""
        entries, record = self._gather(chosen, values), self.record
        if self._mixes_fast and goal.closed:
            slowest = (
                _FAST_MIXING_SCATTERED
                if self._may_reorder and is_scattered(self.chain)
                else _FAST_MIXING
            )
            if (left := by_span_sweeps(self.chain, record, goal, slowest, self._grace)) is not None:
                self._grace = _GRACE
                return left
            self._mixes_fast = False
        if self._may_reorder and (states := better_order(self._rows, self.chain)) is not None:
            self.chain = allocate_chain(self._rows, states, self.chain.place)
            self._gather(chosen, values)
        chain, self._may_reorder = self.chain, False
        left = float(evaluate(chain, entries, record, goal))
        if record[STEPS] <= record[MOST_STEPS] or record[DIRECT]:
            return left
        if (left := self._levels.evaluate(chain, record, goal)) is not None:
            # A turn is about as long as plain steps need for two digits.
            if self._levels.work_per_digit > record[STEPS] / 2:
                record[MOST_STEPS] = 2 * record[STEPS]
            return left
        record[MOST_STEPS] = math.inf
        return float(evaluate(chain, entries, record, goal))

    def _gather(self, chosen: Ints, values: Floats) -> int:
        chain, work = self.chain, 2 * len(self.chain.weight)
        return sum(in_threads(load_policy, len(chain.x), work, self._rows, chain, chosen, values))
