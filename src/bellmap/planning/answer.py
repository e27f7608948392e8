"""What the driver of an objective is asked for (an `Aim`), and what it returns (an `Answer`)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, writable
from bellmap.planning.kernels.proof import flag_ties
from bellmap.planning.kernels.rows import in_threads
from bellmap.planning.numerics import array_proof
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from bellmap.results.stages import Stages

# A method takes a problem, a target error and a tracker. It returns values that it expects to be
# within the target of the optimum. The driver proves how close they are afterwards.
Method = Callable[[Problem, float, Tracker], Floats]

# Unless the user gives a `tol`, an error this small counts as converged (docs/objectives.md).
DEFAULT_ABSOLUTE_TOLERANCE = 1e-6


class Aim(NamedTuple):
    """The error bound that a driver works towards, as far as rounding lets the bound fall.

    Attributes:
        error: An error up to this is small enough.
        share: An error up to this share of its value is small enough too.
        relative_tolerance: The relative tolerance by which convergence will be judged, or 0 if
            there is none. It is looser than `share`, so a bound can miss the aim and still be
            acceptable.
    """

    error: float
    share: float = 0.0
    relative_tolerance: float = 0.0

    def is_met(self, bound: Floats | float, problem: Problem, values: Floats) -> bool:
        """Whether one bound for all `values`, or a bound for each, needs no more work."""
        if isinstance(bound, np.ndarray):
            if bound.max() <= self.error:
                return True
            allowed_errors = np.maximum(self.error, self.share * np.abs(values))
            return bool((bound <= allowed_errors).all())
        if bound <= self.error:
            return True
        smallest_value = np.abs(values[problem.acting]).min()
        return bool(bound <= self.share * smallest_value)

    def is_too_wide_to_converge(self, bound: float, problem: Problem, values: Floats) -> bool:
        """Whether one bound for all `values` is too wide for the smallest to count as converged.

        This is always False if there is no relative tolerance.
        """
        if self.relative_tolerance <= 0:
            return False
        needed = Aim(
            error=max(self.error, DEFAULT_ABSOLUTE_TOLERANCE), share=self.relative_tolerance
        )
        return not needed.is_met(bound, problem, values)


@dataclass(frozen=True)
class Answer:
    """A problem's values, a policy that earns them, and what is proved about them.

    As in the `Problem`, more is always better.

    Attributes:
        values: V for each state. Under average reward it is the bias.
        pair_values: Q for each pair.
        chosen: The pair that the policy plays in each state, or -1 in a terminal state.
        is_best: For each pair, whether it ties with the best of its state.
        bound: A proved bound on the error of every value, or under average reward of every gain.
            It is None if nothing is proved.
        correction: How far the method's values had to be moved before they could be proved.
        note: Anything odd that the user should be told.
        gain: Under average reward, each state's long-run reward per step.
        stages: Under a horizon, the values and the policy at every stage.
        errors: A bound for each state, where those are known. `bound` is the largest of them.
    """

    values: Floats
    pair_values: Floats
    chosen: Ints
    is_best: Flags
    bound: float | None
    correction: float = 0.0
    note: str | None = None
    gain: Floats | None = None
    stages: Stages | None = None
    errors: Floats | None = None


def flag_tied_pairs(
    problem: Problem,
    values: Floats,
    pair_values: Floats,
    errors: Floats | float | None,
    *,
    lift: bool = False,
) -> Flags:
    """Flag the pairs that cannot be told from the best pair of their state.

    Args:
        problem: The problem that the values belong to.
        values: V for each state, whose size sets how much rounding to allow for.
        pair_values: Q for each pair, or with `lift` its advantage Q(s, a) - V(s).
        errors: A bound on the error of all values, or one for each state. With None, only
            rounding is allowed for.
        lift: Whether to add V to `pair_values` in place, which turns advantages into Q-values.
    """
    # Two Q-values are compared, and each can be wrong by as much as the values behind it.
    if isinstance(errors, np.ndarray):
        margins = errors[problem.pair_state] + problem.expected(errors)
    elif errors is None:
        margins = np.zeros(1)
    else:
        margins = np.array([2.0 * errors])
    if problem.uses_arrays:
        return array_proof.flag_ties(problem, values, pair_values, margins, lift)

    is_tied = np.empty(problem.n_pairs, bool)
    in_threads(
        flag_ties,
        problem.n_states,
        problem.n_pairs,
        problem.rows,
        writable(values),
        writable(pair_values),
        margins,
        lift,
        is_tied,
    )
    return is_tied


@dataclass
class NoTotalError(ArithmeticError):
    """A cycle through `state` gains without bound, or else swings up and down for ever."""

    state: int
    unbounded: bool
