"""What `solve` and `evaluate` return."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """Values computed from a model, with their policy and a proved bound on their error.

    `solve` returns the optimal values with a policy that earns them, and `evaluate` returns the
    values of a given policy. Read them whole as `V`, `Q` and `policy`, or by label with `value`,
    `q_value`, `action`, `probabilities` and `best_actions`.

    Attributes:
        table: The values and the policy, as one `ValueTable`.
        method: The solver's name, or "evaluation" for the values of a given policy.
        iterations: How many iterations the solver took.
        converged: Whether `error_bound` is within the tolerance that was asked for.
        error_bound: A proved bound on how far any value is from the truth, or None if nothing is
            proved. Under average reward it is a bound on the gains.
        note: Why the solve did not converge or has no bound, or what is odd about its values.
        residuals: Rows of (iteration, largest change that a Bellman backup made). A long solve
            keeps only some of its iterations.
        state_bounds: An error bound for each state, if those are known. `error_bound` is the
            largest of them.

    Example:
        >>> import bellmap as bm
        >>> best = bm.solve(bm.lineworld(3, gamma=0.9))
        >>> best.V.round(2).tolist(), best.policy
        ([0.9, 1.0, 0.0], {0: 1, 1: 1, 2: None})
        >>> best.converged, best.error_bound < 1e-6
        (True, True)
    """

    method: str
    iterations: int
    converged: bool
    error_bound: float | None
    note: str | None
    residuals: Floats
    state_bounds: Floats | None = None

    @property
    def gain(self) -> Floats | None:
        """Under average reward, each state's long-run reward per step, and otherwise None."""
        return self.table.gain

    @property
    def bias(self) -> Floats | None:
        """Under average reward, the total that each state earns beyond its gain. It equals V."""
        return None if self.gain is None else self.V

    @property
    def worth(self) -> Floats:
        """What the objective counts in each state: the gain under average reward, and else V."""
        return self.V if self.gain is None else self.gain

    @property
    def errors(self) -> Floats:
        """For each state, a bound on the error of `worth`. It is 0 if nothing is proved."""
        if self.state_bounds is not None:
            return self.state_bounds
        bound = 0.0 if self.error_bound is None else self.error_bound
        return np.full(len(self.V), bound, np.float64)

    def __repr__(self) -> str:
        bound = "none" if self.error_bound is None else f"{self.error_bound:.1e}"
        return (
            f"<Solution of {self.table.name} ({self.objective}): "
            f"start value {self.start_value:.6g}, error bound {bound}, {self.method}>"
        )
