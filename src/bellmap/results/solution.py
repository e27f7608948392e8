"""What `solve` and `evaluate` return."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """The optimal values and a policy that earns them, or the values of a given policy."""

    method: str
    """The solver's name, or "evaluation" for the values of a given policy."""
    iterations: int
    converged: bool
    """Whether `error_bound` is within the tolerance that was asked for."""
    error_bound: float | None
    """Proved: no value is further than this from the truth. None if nothing is proved."""
    note: str | None
    """Why the solve did not converge or has no bound, or what is odd about its values."""
    residuals: Floats
    """Rows of (iteration, largest change that a Bellman backup made), thinned if long."""
    state_bounds: Floats | None = None
    """Each state's own error bound, where that is known. `error_bound` is the largest."""

    @property
    def gain(self) -> Floats | None:
        """Under average reward: each state's long-run reward per step, which the bound is about."""
        return self.table.gain

    @property
    def bias(self) -> Floats | None:
        """Under average reward: what each state earns in all, beyond its gain. It equals V."""
        return None if self.gain is None else self.V

    @property
    def worth(self) -> Floats:
        """What the objective counts in each state: the gain under average reward, and else V."""
        return self.V if self.gain is None else self.gain

    @property
    def errors(self) -> Floats:
        """How far each entry of `worth` can be off; 0 where nothing is proved."""
        bounds = self.state_bounds
        return np.full(len(self.V), self.error_bound or 0.0) if bounds is None else bounds

    def __repr__(self) -> str:
        bound = "none" if self.error_bound is None else f"{self.error_bound:.1e}"
        return (
            f"<Solution of {self.table.name} ({self.objective}): "
            f"start value {self.start_value:.6g}, error bound {bound}, {self.method}>"
        )
