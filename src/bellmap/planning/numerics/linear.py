"""Solving the linear equations V = r + gamma P V of one policy."""

import contextlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_array, diags_array
from scipy.sparse.linalg import bicgstab, splu

from bellmap._util.arrays import Floats, Ints, owners
from bellmap.planning.numerics.gth import Moves, eliminate
from bellmap.planning.problem import Problem

_ALWAYS_FACTORISED = 500
_KRYLOV_STEPS, _MOST_REFINEMENTS, _ACCURATE = 300, 4, 1e-12
# Past this many expected steps, an LU factorisation has lost half its digits.
_ILL_CONDITIONED = 1e9
_MOST_EFFORT = 300_000_000


class PolicyEquations:
    """The equations of playing pair `chosen[s]` in each state `s`, for any rewards.

    Raises `ArithmeticError` if they are singular as far as floats can tell.
    """

    def __init__(self, problem: Problem, chosen: Ints) -> None:
        self._chosen = chosen
        acting = np.flatnonzero(chosen >= 0)
        rows = problem.matrix[chosen[acting]]
        source = acting[owners(rows.indptr)]
        away = (rows.indices != source) & (rows.data > 0)
        self._moves = csr_array(
            (problem.gamma * rows.data[away], (source[away], rows.indices[away])),
            shape=(problem.n_states, problem.n_states),
        )
        self._leak = np.append(problem.leak, 1.0)[chosen]
        # A diagonal summed from what leaves a state keeps digits that 1 - P(s, s) would lose.
        self._matrix = diags_array(self._leak + self._moves.sum(axis=1)) - self._moves
        self._iterate = problem.n_states > _ALWAYS_FACTORISED and _fills_in(self._moves)

    def values(self, per_pair: Floats) -> Floats:
        """Return each state's expected discounted sum of `per_pair`."""
        return self.accumulate(np.append(per_pair, 0.0)[self._chosen])

    def accumulate(self, per_state: Floats) -> Floats:
        """Return each state's expected discounted sum of `per_state`."""
        if not per_state.any():
            return np.zeros(len(per_state))
        if self._iterate:
            if (found := self._iterated(per_state)) is not None:
                return found
            self._iterate = False
        solution = self._factors(per_state)
        if not np.isfinite(solution).all():
            raise ArithmeticError("a policy's equations are singular")
        return solution

    @np.errstate(all="ignore")
    def _iterated(self, per_state: Floats) -> Floats | None:
        """Solve by BiCGSTAB, again for what is left, until each equation holds on its own scale."""
        found, left, sizes = np.zeros(len(per_state)), per_state, abs(self._matrix)
        least = np.abs(per_state[per_state != 0]).min()
        for _ in range(_MOST_REFINEMENTS):
            size = np.abs(left).max()
            step, _ = bicgstab(self._matrix, left / size, rtol=1e-14, maxiter=_KRYLOV_STEPS)
            if not np.abs(self._matrix @ step - left / size).max() < 1e-7:
                return None
            found += step * size
            left = per_state - self._matrix @ found
            left[np.abs(left) <= _ACCURATE * (sizes @ np.abs(found) + least)] = 0
            if not left.any():
                break
        return found

    @cached_property
    def _factors(self) -> Callable[[Floats], Floats]:
        with contextlib.suppress(RuntimeError):
            # The matrix is diagonally dominant, so it needs no pivoting, and tiny values then
            # keep their relative accuracy.
            options: Any = {"SymmetricMode": True}
            solve = splu(self._matrix.tocsc(), "MMD_AT_PLUS_A", 0, options=options).solve
            steps = 1 / self._leak.min() if self._leak.all() else np.inf
            if (
                steps < _ILL_CONDITIONED
                or np.abs(solve(np.ones_like(self._leak))).max() < _ILL_CONDITIONED
            ):
                return solve
            return lambda per_state: self._eliminated(per_state, otherwise=solve)
        return lambda per_state: self._eliminated(per_state, otherwise=lambda each: each * np.nan)

    def _eliminated(self, per_state: Floats, otherwise: Callable[[Floats], Floats]) -> Floats:
        rows = self._moves
        moves = Moves(rows.indptr[:-1], rows.indptr[1:], rows.indices, rows.data, 1.0)
        with np.errstate(over="ignore", invalid="ignore"):
            found = eliminate(moves, self._leak, per_state, _MOST_EFFORT, size=100 * rows.nnz)
        return otherwise(per_state) if found is None else found


def _fills_in(moves: "csr_array[np.float64, tuple[int, int]]") -> bool:
    """Guess whether LU factors would be dense, as they are when states link up at random."""
    n_states = moves.shape[0]
    links = (moves + moves.T).tocsr()
    # A few hubs, such as a state that every other can restart from, are cheap to factorise.
    ordinary = np.flatnonzero(np.diff(links.indptr) <= max(200, 10 * np.sqrt(n_states)))
    if len(ordinary) < n_states // 2:
        return True
    links = links[ordinary][:, ordinary]
    rank = np.argsort(csgraph.reverse_cuthill_mckee(links, symmetric_mode=True))
    reach = np.abs(rank[owners(links.indptr)] - rank[links.indices])
    return len(reach) > 0 and bool(reach.mean() > 3 * np.sqrt(n_states))
