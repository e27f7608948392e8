"""The one solver of a Markov chain's linear equations, and of their transpose.

With W = gamma P, whose rows sum to at most 1, the two systems are

    x = b + W x    for values, and for the chances of an ending;
    x = b + x W    for expected visits, which is the same system transposed.

No method suits every chain, so `ChainSolver` tries those of `SolveMethod` in turn. It takes W in
either of two forms, which differ in how they eliminate and iterate:

- `SparseChain`, below, holds any SciPy sparse matrix, and needs no Numba.
- `planning.numerics.kernel_chain.KernelChain` holds a policy of a `Problem`. It uses the planner's
  kernels, which are faster on large chains and more accurate on slow ones. Its subclass
  `ArrayChain` uses SciPy until those are compiled.
"""

import contextlib
from collections.abc import Callable, Collection
from enum import Enum, auto
from functools import partial
from typing import Any, Protocol

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.threads import one_blas_thread

# LU loses about as many digits as the expected number of steps has. This many cost it over half.
_MAX_STEPS_FOR_LU = 1e9
# SuperLU works on so many columns at once. With its default, a narrow band takes 4 times as long.
LU_PANEL = 4

# A state is a hub if it has this many links x the square root of the number of states. Ordering by
# minimum degree takes quadratic time around a hub: 0.3 s for one of 30,000 links, where COLAMD took
# 0.01 s. On maps, which have none, it left 15 to 40% fewer entries in the factors.
_HUB_LINKS_FACTOR = 10
# With links up to this long, the factors' dense part takes well under a second.
_MAX_LU_BANDWIDTH = 700

# For each state, SuperLU takes as long as a product takes to read this many entries, and this many
# more for each unit of the links' length. They fit the benchmarks `queue`, `tandem` and `crossing`.
_LU_WORK_PER_STATE = 1000
_LU_WORK_PER_WIDTH = 15

# A dense solve has the least overhead, but its work grows with the cube of the number of states.
_MAX_DENSE_STATES = 200
# BiCGSTAB is cheap where it converges soon. A chain that needs more steps mixes slowly, and such a
# chain tends to have few links, so that its LU factors are cheap.
MAX_BICGSTAB_STEPS = 200
# The relative residual at which BiCGSTAB stops on a sparse matrix: half the digits of a float.
_DEFAULT_RTOL = 1e-8


class SolveMethod(Enum):
    """The ways to solve a chain's equations, in the order in which they are tried."""

    QUICK_ELIMINATION = auto()
    """Elimination, if it takes little work. It suits small, banded and nearly acyclic chains."""
    BICGSTAB = auto()
    """Iteration, if it converges soon. It suits chains that mix fast, whose factors are dense."""
    SPARSE_LU = auto()
    """SuperLU, if the chain is not nearly singular. It suits slow diffusion, as on a grid."""
    LONG_ELIMINATION = auto()
    """Elimination with all the work that can be afforded, for a nearly singular chain."""
    UNCHECKED_LU = auto()
    """SuperLU however many digits it loses, for callers that check the result or need few."""


ALL_METHODS = tuple(SolveMethod)
# These depend on the shape of a chain, so once one has failed it is not tried on a similar chain.
_DROPPED_ON_FAILURE = (SolveMethod.QUICK_ELIMINATION, SolveMethod.BICGSTAB)


class ChainMatrix(Protocol):
    """A form of W. Its two ways to solve return x, or None if they give up."""

    def eliminate(self, b: Floats, transposed: bool, quick: bool) -> Floats | None:
        """Solve directly. If `quick`, give up unless that takes little work."""

    def iterate(self, b: Floats, transposed: bool) -> Floats | None:
        """Solve by BiCGSTAB, and give up unless that converges soon."""

    def to_sparse(self) -> Any:
        """Return W as a SciPy sparse array."""


class ChainSolver:
    """Solves one chain's equations for any right-hand sides, by the first method that succeeds.

    `methods` may leave some out. Their order is always that of `SolveMethod`.

    Attributes:
        last_method: The method that gave the latest solution, or None before the first.
    """

    def __init__(self, chain: ChainMatrix, methods: Collection[SolveMethod] = ALL_METHODS) -> None:
        self.last_method: SolveMethod | None = None
        self._chain = chain
        self._methods = [method for method in ALL_METHODS if method in methods]
        self._factors: _LUFactors | None = None

    @np.errstate(all="ignore")
    def solve(self, b: Floats, transposed: bool = False) -> Floats:
        """Return the solution of x = b + W x, or if `transposed`, of x = b + x W.

        Raises:
            ArithmeticError: If every method gives up, or the solution is beyond the range of
                floats. As far as floats can tell, the equations are then singular.
        """
        if not b.any():
            return np.zeros(len(b))
        for method in self._methods.copy():
            x = self._try(method, b, transposed)
            if x is not None:
                if not np.isfinite(x).all():
                    # A later method could only hide the overflow behind its rounding.
                    break
                self.last_method = method
                return x
            if method in _DROPPED_ON_FAILURE:
                self._methods.remove(method)
        raise ArithmeticError("a policy's equations are singular")

    def discard_factors(self) -> None:
        """Forget the LU factors. Call this whenever the chain's weights have changed."""
        self._factors = None

    def _try(self, method: SolveMethod, b: Floats, transposed: bool) -> Floats | None:
        """Return the solution by one method, or None if that gives up."""
        if method is SolveMethod.QUICK_ELIMINATION:
            return self._chain.eliminate(b, transposed, quick=True)
        if method is SolveMethod.BICGSTAB:
            return self._chain.iterate(b, transposed)
        if method is SolveMethod.LONG_ELIMINATION:
            return self._chain.eliminate(b, transposed, quick=False)
        if self._factors is None:
            self._factors = _LUFactors(self._chain.to_sparse())
        if method is SolveMethod.SPARSE_LU and not self._factors.are_accurate():
            return None
        return self._factors.solve(b, transposed)


class _LUFactors:
    """SuperLU's factors of I - W."""

    def __init__(self, weights: Any) -> None:
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import splu

        self._n_states = weights.shape[0]
        self._longest_episode: float | None = None
        self._lu: Any = None
        matrix = (eye_array(self._n_states) - weights).tocsc()
        ordering: Any = "COLAMD" if _has_hub(matrix) else "MMD_AT_PLUS_A"
        # The matrix is diagonally dominant, so it needs no pivoting, and tiny values then keep
        # their relative accuracy.
        options: Any = {"SymmetricMode": True}
        # SuperLU raises this error on meeting a pivot of 0.
        with one_blas_thread(), contextlib.suppress(RuntimeError):
            self._lu = splu(
                matrix,
                ordering,
                diag_pivot_thresh=0.0,
                relax=LU_PANEL,
                panel_size=LU_PANEL,
                options=options,
            )

    def solve(self, b: Floats, transposed: bool) -> Floats | None:
        """Return the solution, or None if the matrix proved to be singular."""
        if self._lu is None:
            return None
        x: Floats = self._lu.solve(b, "T" if transposed else "N")
        return x

    def are_accurate(self) -> bool:
        """Whether the expected steps from every state are few enough for LU to be trusted."""
        if self._lu is None:
            return False
        if self._longest_episode is None:
            expected_steps = self._lu.solve(np.ones(self._n_states))
            self._longest_episode = float(np.abs(expected_steps).max())
        return self._longest_episode < _MAX_STEPS_FOR_LU


def _has_hub(matrix: Any) -> bool:
    """Whether a very large number of links enter or leave any one state of a CSC array."""
    most_entering = np.diff(matrix.indptr).max()
    most_leaving = np.bincount(matrix.indices, minlength=1).max()
    return bool(max(most_entering, most_leaving) > _HUB_LINKS_FACTOR * matrix.shape[0] ** 0.5)


def lu_work(weights: Any) -> float:
    """Estimate the work of sparse LU on a chain's W, a CSR array, as entries read by a product.

    It depends on how long the links are once the states, apart from hubs, are numbered to keep them
    short. On a band or a flat grid they are short. On a tangled graph the factors would be dense,
    and could take hours, and there the result is infinite.
    """
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    n = weights.shape[0]
    links = (weights + weights.T).tocsr()
    is_ordinary = np.diff(links.indptr) <= _HUB_LINKS_FACTOR * n**0.5
    n_hubs = int(np.count_nonzero(~is_ordinary))
    if n_hubs:
        links = links[is_ordinary][:, is_ordinary]
    width = n_hubs
    if links.nnz:
        position = np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True))
        lengths = np.abs(position[links.indices] - np.repeat(position, np.diff(links.indptr)))
        width += int(np.quantile(lengths[:: 1 + len(lengths) // n], 0.9))
    if width > _MAX_LU_BANDWIDTH:
        return np.inf
    return float(n * (_LU_WORK_PER_STATE + _LU_WORK_PER_WIDTH * width))


class SparseChain:
    """W as a SciPy sparse matrix, solved with NumPy and SciPy alone.

    Apart from rounding, even a rough solution does not depend on how the states are numbered. That
    is why the number of states alone decides on elimination, and BiCGSTAB has no preconditioner.
    On a long cycle without chance, though, BiCGSTAB can magnify rounding as far as `rtol` allows.

    Args:
        weights: W, a square matrix. It may have a diagonal, and repeated entries, which add up.
        rtol: BiCGSTAB stops once the norm of the residual is this share of the norm of b.
        state_keys: Returns whole numbers that tell the states apart. It is called only if BiCGSTAB
            breaks down, to make a new start. By default the states' positions serve, so a caller
            who needs results that are independent of the numbering must give keys that are.
    """

    def __init__(
        self,
        weights: Any,
        rtol: float = _DEFAULT_RTOL,
        state_keys: Callable[[], Ints] | None = None,
    ) -> None:
        self._weights = weights
        self._rtol = rtol
        self._state_keys = state_keys

    def eliminate(self, b: Floats, transposed: bool, quick: bool) -> Floats | None:
        """Solve a small chain as a dense matrix. There is no longer way, whatever `quick` says."""
        if len(b) > _MAX_DENSE_STATES:
            return None
        matrix = np.eye(len(b)) - self._weights.toarray()
        if transposed:
            matrix = matrix.T
        try:
            return np.asarray(np.linalg.solve(matrix, b), np.float64)
        except np.linalg.LinAlgError:
            return None

    def iterate(self, b: Floats, transposed: bool) -> Floats | None:
        """Solve by SciPy's BiCGSTAB, which starts again once if it breaks down."""
        from scipy.sparse.linalg import LinearOperator, bicgstab

        n = len(b)
        weights = self._weights.T if transposed else self._weights
        operator = LinearOperator((n, n), lambda x: x - weights @ x, dtype=np.float64)
        # SciPy's tests for a breakdown are absolute, so b is scaled to a size of 1.
        scale = np.abs(b).max()
        scaled_b = b / scale
        solve_from = partial(
            bicgstab, operator, scaled_b, rtol=self._rtol, maxiter=MAX_BICGSTAB_STEPS
        )
        # The status is 0 after convergence, and negative after a breakdown.
        with one_blas_thread():
            x, status = solve_from(None)
        if status < 0:
            # It breaks down where flow leaves the few states of b and does not soon return. A start
            # that is scattered over all states avoids that.
            keys = np.arange(n) if self._state_keys is None else self._state_keys()
            with one_blas_thread():
                x, status = solve_from(np.sin(1 + keys) * np.linalg.norm(scaled_b) / n**0.5)
        if status != 0 or not np.isfinite(x).all():
            return None
        return np.asarray(x * scale, np.float64)

    def to_sparse(self) -> Any:
        """Return W as it was given."""
        return self._weights
