"""Solving the linear equations V = r + gamma P V of one policy, each state on its own scale."""

import contextlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, Ints, offsets_of, ranges
from bellmap.planning.kernels.aggregates import multiply
from bellmap.planning.kernels.chain import allocate_chain, load_policy
from bellmap.planning.kernels.components import Moves
from bellmap.planning.kernels.gth import eliminate
from bellmap.planning.kernels.krylov import allocate_work_vectors, bicgstab
from bellmap.planning.problem import Problem

_EFFORT_PER_ENTRY, _LEAST_EFFORT, MOST_EFFORT = 40, 50_000, 300_000_000
_KRYLOV_STEPS, _MOST_REFINEMENTS, _ACCURATE = 200, 4, 1e-13
# With this few states, even dense LU factors are affordable.
_FEW_STATES = 2500
# Past this many expected steps, an LU factorisation has lost half its digits.
_ILL_CONDITIONED = 1e9


class PolicyEquations:
    """The equations of playing pair `chosen[s]` in each state `s`, for any rewards.

    They are solved by elimination without subtraction if that is cheap, else by BiCGSTAB if that
    converges, else by sparse LU. Raises `ArithmeticError` if floats find them singular.
    """

    def __init__(self, problem: Problem, chosen: Ints) -> None:
        self._rows, states = problem.rows, np.flatnonzero(chosen >= 0).astype(np.uint32)
        self._chain = allocate_chain(problem.rows, states, np.full(problem.n_states, -1, np.int32))
        self._work = allocate_work_vectors(len(states))
        self.play(chosen)
        self._solvers: list[Callable[[Floats], Floats | None]] = [
            self._eliminated,
            self._iterated,
            self._factorised,
        ]

    def play(self, chosen: Ints) -> None:
        """Take another policy for the same states, and go on with the solver that worked last."""
        self._chosen, nothing = chosen.astype(np.int32), np.zeros(len(chosen))
        self._entries = load_policy(
            0, len(self._chain.x), self._rows, self._chain, self._chosen, nothing
        )
        vars(self).pop("_factors", None)

    def values(self, per_pair: Floats) -> Floats:
        """Return each state's expected discounted sum of `per_pair`."""
        return self.accumulate(np.where(self._chosen >= 0, per_pair[self._chosen], 0.0))

    def if_cheap(self, per_pair: Floats) -> Floats | None:
        """Like `values`, but give up unless elimination is quick and finds them finite."""
        states, values = self._chain.states, np.zeros(len(self._chosen))
        found = self._eliminated(
            per_pair[self._chain.pair] * self._chain.scale, 100 * _LEAST_EFFORT
        )
        values[states] = np.nan if found is None else found
        return values if np.isfinite(values).all() else None

    @np.errstate(all="ignore")
    def accumulate(self, per_state: Floats) -> Floats:
        """Return each state's expected discounted sum of `per_state`."""
        states, values = self._chain.states, np.zeros(len(per_state))
        if per_state.any():
            while (found := self._solvers[0](per_state[states] * self._chain.scale)) is None:
                del self._solvers[0]
            if not np.isfinite(found).all():
                raise ArithmeticError("a policy's equations are singular")
            values[states] = found
        return values

    def _eliminated(self, paid: Floats, effort: int = _LEAST_EFFORT) -> Floats | None:
        chain, found = self._chain, np.empty(len(paid))
        moves = Moves(chain.first, chain.stop, chain.column, chain.weight)
        is_solved = eliminate(
            moves,
            chain.leak,
            paid,
            found,
            effort + _EFFORT_PER_ENTRY * min(self._entries, 8 * len(paid)),
        )
        return found if is_solved else None

    def _iterated(self, paid: Floats) -> Floats | None:
        """Solve, and again for what is left, until each equation holds on its own scale."""
        if self._entries < lazy_jit.MANY_ENTRIES // 4:
            return None
        lazy_jit.compile_from_now()
        found, left, step = np.zeros(len(paid)), paid, self._work.step
        least = np.abs(paid[paid != 0]).min() * (len(paid) > _FEW_STATES)
        for _ in range(_MOST_REFINEMENTS):
            size = np.abs(left).max()
            step[:] = left / size
            _, ratio, _ = bicgstab(
                self._chain, self._work, 0.0, False, _ACCURATE / 100, _KRYLOV_STEPS
            )
            if not ratio < 1e-7:
                return None
            found += step * size
            multiply(self._chain, 0.0, 0.0, found, left := np.empty(len(paid)))
            multiply(self._chain, 0.0, 0.0, sizes := np.abs(found), step)
            left = paid - left
            left[np.abs(left) <= _ACCURATE * (2 * sizes - step + least)] = 0
            if not left.any():
                return found
        return found if least else None

    def _factorised(self, paid: Floats) -> Floats:
        solve, is_accurate = self._factors
        if not is_accurate:
            lazy_jit.compile_from_now()
            if (found := self._eliminated(paid, MOST_EFFORT)) is not None:
                return found
        return solve(paid)

    def _weights(self) -> Any:
        from scipy.sparse import csr_array

        chain = self._chain
        offsets = offsets_of(sizes := chain.stop - chain.first)
        held = ranges(chain.first, chain.stop)
        return csr_array(
            (chain.weight[held], chain.column[held].astype(np.int32), offsets),
            shape=(len(sizes), len(sizes)),
        )

    @cached_property
    def _factors(self) -> tuple[Callable[..., Floats], bool]:
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import splu

        n = len(self._chain.states)
        with contextlib.suppress(RuntimeError):
            # The matrix is diagonally dominant, so it needs no pivoting, and tiny values then
            # keep their relative accuracy.
            options: Any = {"SymmetricMode": True}
            solve = splu(
                (eye_array(n) - self._weights()).tocsc(), "MMD_AT_PLUS_A", 0, options=options
            ).solve
            return solve, bool(np.abs(solve(np.ones(n))).max() < _ILL_CONDITIONED)
        return (lambda paid: paid * np.nan), False
