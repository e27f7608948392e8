"""What the solver of each objective hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, writable
from bellmap.planning.kernels.proof import flag_ties
from bellmap.planning.kernels.rows import in_threads
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from bellmap.results.value_table import Stages

# Finds values that it expects to be within a target of the optimum. The proof comes afterwards.
Method = Callable[[Problem, float, Tracker], Floats]


class Aim(NamedTuple):
    """How small a bound to work towards, as far as rounding lets it fall."""

    error: float
    share: float = 0.0
    """An error that is this share of its value is small enough too."""

    needed_share: float = 0.0
    """Unless it is 0, an error above this share of its value would not count as converged."""

    def falls_short(self, bound: float, problem: Problem, values: Floats) -> bool:
        """Whether a common bound is too wide for the smallest value to count as converged."""
        needed = Aim(max(self.error, 1e-6), self.needed_share)
        return self.needed_share > 0 and not needed.is_met(bound, problem, values)

    def is_met(self, bound: Floats | float, problem: Problem, values: Floats) -> bool:
        """Whether a bound on `values`, or one for each, needs no more work."""
        if isinstance(bound, np.ndarray):
            return bool(
                bound.max() <= self.error
                or (bound <= np.maximum(self.error, self.share * np.abs(values))).all()
            )
        return bound <= self.error or bound <= self.share * np.abs(values[problem.acting]).min()


@dataclass(frozen=True)
class Answer:
    """Values to maximise, a policy that earns them, and what is proved about them."""

    values: Floats
    pair_values: Floats
    chosen: Ints
    is_best: Flags
    bound: float | None
    correction: float = 0.0
    """How far the method's own values had to be moved before they could be proved."""
    note: str | None = None
    gain: Floats | None = None
    stages: Stages | None = None
    errors: Floats | None = None
    """Each state's own bound, where that is known. `bound` is then the largest of them."""


def ties(
    problem: Problem,
    values: Floats,
    pair_values: Floats,
    errors: Floats | float | None,
    *,
    lift: bool = False,
) -> Flags:
    """Flag the pairs that rounding and the values' `errors` cannot tell from their state's best.

    With `lift`, `pair_values` holds advantages, and is changed into Q-values.
    """
    if isinstance(errors, np.ndarray):
        doubt = errors[problem.pair_state] + problem.expected(errors)
    else:
        doubt = np.array([2.0 * (errors or 0)])
    tied, arrays = np.empty(problem.n_pairs, bool), (writable(values), writable(pair_values), doubt)
    in_threads(flag_ties, problem.n_states, problem.n_pairs, problem.rows, *arrays, lift, tied)
    return tied
