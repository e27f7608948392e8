"""What the solver of each objective hands back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.tracker import Tracker
from bellmap.results.value_table import Stages

# Finds values that it expects to be within a target of the optimum. The proof comes afterwards.
Method = Callable[[Problem, float, Tracker], Floats]

# However loose the bound, Q-values that differ by this share of their size are not tied.
WIDEST_TIE = 1e-4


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
    problem: Problem, values: Floats, pair_values: Floats, errors: Floats | float | None
) -> Flags:
    """Flag the pairs that rounding and the values' `errors` cannot tell from their state's best."""
    size = np.abs(np.where(np.isinf(values), 0, values))[problem.pair_state] + problem.reward_size
    if isinstance(errors, np.ndarray):
        doubt = errors[problem.pair_state] + problem.matrix @ errors
    else:
        doubt = 2 * (errors or 0)
    margin = np.clip(doubt, NOISE * size, WIDEST_TIE * size)
    return np.asarray(problem.shortfall(pair_values) <= margin)
