"""What `solve` and `evaluate` return."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, freeze, group_argmax, group_first, group_max
from bellmap._util.errors import BellmapError
from bellmap.model.factored import needs_every_outcome
from bellmap.results.coarse_grid import CoarseGrid
from bellmap.results.result import Result
from bellmap.results.value_table import ValueTable

# Q-values that differ by less than this share of their size are taken to differ only by rounding.
# That allows for about a hundred roundings.
_ROUNDING_SHARE = 3e-14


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
            proved. Under average reward it is a bound on the gains. With a `Grid`, it holds for
            that grid and not for the continuous problem; see `coarse_grid`.
        note: Why the solve did not converge or has no bound, or what is odd about its values.
        residuals: Rows of (iteration, largest change that a Bellman backup made). A long solve
            keeps only some of its iterations.
        state_bounds: An error bound for each state, if those are known. `error_bound` is the
            largest of them.
        find_policies: A function that yields the `policies`, if there are any.
        known_coarse_grid: The `coarse_grid`, or a function that computes it from the solution.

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
    find_policies: "Callable[[], Iterator[Solution]] | None" = field(default=None, kw_only=True)
    known_coarse_grid: "CoarseGrid | Callable[[Solution], CoarseGrid] | None" = field(
        default=None, kw_only=True
    )

    @cached_property
    def coarse_grid(self) -> CoarseGrid | None:
        """If a variable is on a `Grid`, the answer on a grid half as fine, found on first use.

        It has that grid's `start_value` and `totals`, the `move` of the start's value, the
        `largest_move` of any state's, and a `note` if there is no answer.
        """
        if callable(self.known_coarse_grid):
            return self.known_coarse_grid(self)
        return self.known_coarse_grid

    @cached_property
    def policies(self) -> "list[Solution]":
        """Each policy of `solve(mdp, start_from=policy)` with its values, from the given one on."""
        if self.find_policies is None:
            raise BellmapError(
                "only policy iteration from a given policy lists its policies, and a saved result "
                'does not keep them; use solve(mdp, start_from=policy), such as "uniform"'
            )
        return list(self.find_policies())

    def greedy(self) -> ValueTable:
        """Make the policy that is greedy for these values (Sutton and Barto, section 4.2).

        Each state plays only actions of the best Q-value. If this policy plays some of those, they
        keep their odds, so a tie never causes a change. Otherwise the state plays the first.

        Returns:
            A table with the greedy policy, and with this solution's V and Q. It can be drawn, and
            passed wherever a policy is taken.

        Raises:
            BellmapError: If the objective is a horizon or average reward.

        Example:
            >>> import bellmap as bm
            >>> bm.evaluate(bm.lineworld(3, gamma=0.9), "uniform").greedy().policy
            {0: 1, 1: 1, 2: None}
        """
        if self.objective.kind not in ("discounted", "total"):
            raise BellmapError("greedy applies to discounted and total reward only")
        if self.table.has_only_played_pairs:
            raise needs_every_outcome("greedy")
        table = self.table
        space = table.space
        # Each of two Q-values can be wrong by the bound. Unfinished values are taken as they stand.
        error = self.errors.max() if self.converged else 0.0
        is_best = self._pairs_near_best(2 * error)

        weights = np.where(is_best, table.weights_at(), 0.0)
        must_change = np.bincount(space.pair_state, weights, len(self.V)) == 0
        first_best = group_first(self._pairs_near_best(0.0), space.pair_offsets)
        weights[first_best[must_change & ~space.terminal]] = 1
        weights /= np.bincount(space.pair_state, weights)[space.pair_state]
        is_random = np.count_nonzero(weights) > np.count_nonzero(~space.terminal)
        return dataclasses.replace(
            table,
            chosen=freeze(group_argmax(weights, space.pair_offsets)),
            is_best=freeze(is_best),
            weights=freeze(weights) if is_random else None,
            known_route=None,
        )

    def _pairs_near_best(self, margin: float) -> Flags:
        """Flag the pairs whose Q-value is within `margin`, and rounding, of their state's best."""
        space = self.table.space
        q = self.objective.sign * self.table.pair_values
        best = group_max(q, space.pair_offsets)[space.pair_state]
        return q >= best - margin - _ROUNDING_SHARE * np.abs(best)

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
