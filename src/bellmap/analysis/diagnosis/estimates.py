"""A table's values by pair, which of them were learned, and how far those are from Q*.

All values here are rewards to maximise, so costs have their signs changed.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, group_argmax, group_max
from bellmap.model.mdp import MDP
from bellmap.results.run import Run
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable

# A solved value may be off by this share, also after it was saved in single precision.
_ROUNDING = 1e-6
# Random first values count as unlearned only if they are within this share of the true values' size
# from 0. Larger ones cannot be told from what was learned.
_SMALL_RANDOM_START = 0.05
# A table started at 0 if this share of its entries are 0 where learning would not leave them so.
_SHARE_OF_ZEROS = 0.02
# Larger values count as infinite, since their squares would overflow.
_LARGEST_VALUE = 1e140
# A range below this share of the values' size is rounding.
_SMALLEST_SPAN = 1e-15


class FirstValues(NamedTuple):
    """The value at which a table's entries started, and how far random ones were from it."""

    value: float
    spread: float = 0.0


@dataclass(frozen=True, eq=False)
class Truth:
    """A solved model, with what every reading of a table needs to know of it."""

    mdp: MDP
    solution: Solution
    reachable: Flags
    """For each state, whether an episode can act there."""

    @property
    def optimal(self) -> ValueTable:
        """The optimal values and policy."""
        return self.solution.table

    def stored_rows(self, n_rows: int) -> Ints:
        """Return each state's row in a table that has a row for each state, or for each cell."""
        layout = self.mdp.layout
        if layout is None or n_rows == self.mdp.n_states:
            return np.arange(n_rows)
        return np.asarray(np.ravel_multi_index(tuple(layout.cell_of.T), layout.shape))

    @cached_property
    def time_shares(self) -> Floats:
        """For each state, its share of the optimal policy's steps, or an equal one if unknown."""
        if self.mdp.horizon is not None:
            # A table holds the first stage.
            return np.where(self.reachable, self.mdp.start, 0.0)
        occupancy = self.solution.occupancy
        if occupancy is None:
            shares = self.reachable.astype(np.float64)
        else:
            shares = occupancy.by_state(self.mdp.space)
        return np.asarray(shares / (shares.sum() or 1))

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        """The lowest and the highest reward of any outcome, in the model's own sign."""
        amounts = self.mdp.dynamics.payments.amounts
        return float(amounts.min()), float(amounts.max())

    @cached_property
    def q(self) -> Floats:
        """Q*, for each pair."""
        return self.mdp.objective.sign * self.optimal.pair_values

    @cached_property
    def size(self) -> float:
        """The largest absolute value among the finite entries of Q*."""
        return float(np.abs(self.q).max(where=np.isfinite(self.q), initial=0))

    @cached_property
    def largest_value(self) -> float:
        """The largest finite entry of Q*."""
        return float(self.q.max(where=np.isfinite(self.q), initial=-np.inf))


@dataclass(frozen=True, eq=False)
class Estimates:
    """What a learner believes each of a model's pairs to be worth."""

    truth: Truth
    q: Floats
    """For each pair, its value."""
    learned: Flags
    """For each pair, whether its value is finite and is more than a first guess."""
    first: FirstValues
    """The values at which the entries started, as far as can be told."""
    terminal_values: Floats
    """For each state that is terminal, the largest value in its row."""

    @classmethod
    def of_rows(cls, truth: Truth, rows: Floats, first: FirstValues) -> "Estimates":
        """Read an array of states x actions. An entry was learned if it left the initial value."""
        space = truth.mdp.space
        q = rows[space.pair_state, space.pair_action]
        initial, spread = first
        learned = is_usable(q) & (np.abs(q - initial) > spread)
        highest = rows.max(axis=1, where=is_usable(rows), initial=-np.inf)
        terminal_values = np.where(np.isfinite(highest), highest, 0.0)
        return cls(truth, np.where(is_usable(q), q, initial), learned, first, terminal_values)

    @classmethod
    def of_table(cls, truth: Truth, table: ValueTable, run: Run | None) -> "Estimates":
        """Read an agent's or a run's table. A run has counted which pairs it tried."""
        mdp = truth.mdp
        table_pairs = mdp.space.pairs_in(table.space)
        is_listed = table_pairs >= 0
        is_listed &= table.visited[table.space.pair_state[table_pairs]]
        q = np.where(is_listed, table.objective.sign * table.pair_values[table_pairs], np.nan)
        if run is None:
            rows = mdp.space.spread(q, np.nan)
            return cls.of_rows(truth, rows, first_values(truth, rows))

        initial_value = run.settings.get("initial_value")
        initial = run.objective.sign * initial_value if isinstance(initial_value, float) else 0.0
        if table.stages is None and "start_from" not in run.settings:
            learned = is_usable(q) & (run.visits[table_pairs] > 0)
        else:
            # The counts are over all stages, or leave out what the run started from.
            learned = is_usable(q) & (q != initial)
        q = np.where(is_usable(q), q, initial)
        return cls(truth, q, learned, FirstValues(initial), np.zeros(mdp.n_states))

    @property
    def initial(self) -> float:
        """The value at which the entries started."""
        return self.first.value

    @cached_property
    def best_values(self) -> Floats:
        """For each state, the maximum over a of Q(s, a), which is 0 in a terminal state."""
        return group_max(self.q, self.truth.mdp.space.pair_offsets)

    @cached_property
    def best_pairs(self) -> Ints:
        """For each state, its first pair with the highest value, or -1 in a terminal state."""
        return group_argmax(self.q, self.truth.mdp.space.pair_offsets)

    @cached_property
    def compared(self) -> Flags:
        """For each pair, whether it was learned, can be reached, and has a finite true value."""
        truth = self.truth
        is_reachable = truth.reachable[truth.mdp.space.pair_state]
        return np.asarray(self.learned & is_reachable & np.isfinite(truth.q))

    @cached_property
    def true_q(self) -> Floats:
        """Q*. Under average reward it is fixed only up to a constant, so the nearest is taken."""
        true_q = self.truth.q
        if not self.truth.mdp.objective.average or not self.compared.any():
            return true_q
        return np.asarray(true_q + np.mean(self.q[self.compared] - true_q[self.compared]))

    @property
    def value_error(self) -> float | None:
        """The root mean square of Q - Q* over the `compared` pairs, or None if there are none."""
        if not self.compared.any():
            return None
        return root_mean_square(self.q[self.compared] - self.true_q[self.compared])

    @property
    def span(self) -> float:
        """The range of the values, which is never negligible beside them or the true ones."""
        values = np.append(self.q, self.initial)
        size = max(float(np.abs(values).max()), self.truth.size)
        return max(float(np.ptp(values)), _SMALLEST_SPAN * size) or 1.0

    @property
    def true_size(self) -> float:
        """The root mean square of Q* over the `compared` pairs."""
        return root_mean_square(self.truth.q[self.compared])


def is_usable(values: Floats) -> Flags:
    """Flag the values that are numbers, and neither mark a missing action nor have blown up."""
    return np.asarray(np.abs(values) < _LARGEST_VALUE)


def root_mean_square(numbers: Floats) -> float:
    """Return the root mean square, or 0 of no numbers. Huge ones do not overflow."""
    largest = float(np.abs(numbers).max(initial=0))
    if largest == 0:
        return 0.0
    return largest * float(np.sqrt(np.mean((numbers / largest) ** 2)))


def first_values(truth: Truth, rows: Floats) -> FirstValues:
    """Find out where a table's entries started.

    Learning never changes the rows of states in which no episode acts, so they show the start. If
    they are 0 or missing, an optimistic start shows as the highest value, which is above every true
    one, and is a whole number or fills a row.
    """
    is_finite = is_usable(rows)
    highest = rows.max(axis=1, where=is_finite, initial=-np.inf)
    lowest = rows.min(axis=1, where=is_finite, initial=np.inf)
    is_flat = highest == lowest

    unused_values, counts = np.unique(highest[is_flat & ~truth.reachable], return_counts=True)
    if len(counts) and unused_values[counts.argmax()] != 0:
        return FirstValues(float(unused_values[counts.argmax()]))

    unused = rows[~truth.reachable & ~is_flat]
    if unused.size and not len(counts):
        reach = float(np.abs(unused).max(where=np.isfinite(unused), initial=0))
        if reach < _SMALL_RANDOM_START * truth.size:
            # The largest of n uniform draws falls short of their limit by about 1 / n.
            return FirstValues(0.0, spread=reach * (1 + 3 / unused.size))

    if _has_unlearned_zeros(truth, rows):
        return FirstValues(0.0)

    top = float(highest.max())
    fills_a_row = (is_flat & (highest == top) & (is_finite.sum(axis=1) > 1)).any()
    is_a_reward = (truth.mdp.objective.sign * truth.mdp.dynamics.expected_reward == top).any()
    is_a_reward |= _was_just_paid(truth.mdp, rows, top)
    is_optimistic = top > truth.largest_value + _ROUNDING * abs(top)
    is_round_start = top.is_integer() and ((rows > top / 2) & (rows < top)).any()
    if (fills_a_row or is_round_start) and is_optimistic and not is_a_reward:
        return FirstValues(top)
    return FirstValues(0.0)


def _has_unlearned_zeros(truth: Truth, rows: Floats) -> bool:
    """Whether some pairs hold exactly 0 although they pay something, and so were never updated."""
    mdp = truth.mdp
    dynamics = mdp.dynamics
    is_zero = rows[mdp.space.pair_state, mdp.space.pair_action] == 0
    always_pays = dynamics.per_pair((dynamics.reward == 0).astype(np.float64)) == 0
    is_reachable = truth.reachable[mdp.space.pair_state]
    return bool((is_zero & always_pays & is_reachable).mean() > _SHARE_OF_ZEROS)


def _was_just_paid(mdp: MDP, rows: Floats, value: float) -> bool:
    """Whether each pair that holds `value` can pay it, so that a step size of 1 may have set it."""
    dynamics = mdp.dynamics
    holds_value = rows[mdp.space.pair_state, mdp.space.pair_action] == value
    pays_value = mdp.objective.sign * dynamics.reward == value
    can_pay = dynamics.per_pair(pays_value.astype(np.float64)) > 0
    return bool(holds_value.any() and can_pay[holds_value].all())
