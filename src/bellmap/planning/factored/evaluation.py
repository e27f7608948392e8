"""Solves a policy's equations, as closely as it is asked to. Nothing here is trusted by a proof.

Given the residual d = r + gamma P V - V of some values, the correction x that makes them the
policy's own solves x = d + gamma P x. Where no episode ends, adding a constant to V changes no
decision, so only the *span* of a residual counts, which is its largest entry less its smallest.

Each method hands over to the next when it proves slow:

1. Sweeps, which add up d + gamma P d + (gamma P)^2 d and so on. They suit chains that mix fast.
2. BiCGSTAB (van der Vorst, 1992), which also deals with chains that go round in a cycle.
3. The planner's engine, if the policy's chain is small enough to list.
4. Half steps, which converge even on a periodic chain (Puterman, section 8.5.4).
"""

import math

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.answer import Aim
from bellmap.planning.factored.bellman import BellmanOperator, largest_size
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.tracker import Tracker
from bellmap.sources.factored.worker import SparsePolicy

# The rate of the sweeps is judged over this many. In a model with a lead time, the first few of
# them change little.
_SWEEPS_JUDGED = 6
# BiCGSTAB takes over if the sweeps would need more than this many more. Its own steps cost more.
_MOST_SWEEPS_FORESEEN = 30
_MAX_BICGSTAB_ITERATIONS = 100
_MAX_BICGSTAB_RUNS = 3
# A run that does not halve the span counts as a failure, so each is asked for well over that.
_LOOSEST_BICGSTAB_RTOL = 0.1
# A step this much larger than the residual comes from equations that have no solution, as where a
# policy's gain differs between states. It would drown the values in rounding.
_MAX_STEP_IN_SPANS = 1e6
# A chain of this many entries takes 0.6 GB, and the engine needs about as much again.
_MAX_LISTED_ENTRIES = 50_000_000
_HALF_STEPS = 100
# Where gains differ, each round looks this many times further ahead than the one before.
_LOOKAHEAD_GROWTH = 10


class ChainEvaluator:
    """Finds corrections for the policies of one solve, and remembers what was slow."""

    def __init__(self, operator: BellmanOperator) -> None:
        self._operator = operator
        self._needs_engine = False
        self._lookahead = 1.0

    def span(self, residual: Floats) -> float:
        """Return the size of a residual. If episodes end, their end has the residual 0."""
        if self._operator.can_end:
            return float(residual.max(initial=0) - residual.min(initial=0))
        return float(residual.max() - residual.min())

    def correction(self, policy: SparsePolicy, residual: Floats, target: float) -> Floats:
        """Return what to add to some values, so that their residual's span is about `target`."""
        left = self._centred(residual)
        correction = np.zeros(len(left))
        if not self._needs_engine:
            left = self._sweep(policy, correction, left, target)
            # BiCGSTAB stops by the 2-norm, so a few states may be left far from the target.
            for _ in range(_MAX_BICGSTAB_RUNS):
                span = self.span(left)
                if span <= target:
                    break
                left = self._use_bicgstab(policy, correction, left, target)
                if self.span(left) == span:
                    break
            if self.span(left) <= max(target, self.span(residual) / 10):
                # One more sweep costs nothing, unless its own residual is wanted.
                return self._centred(correction + left)

        exact = self._use_engine(policy, left, target)
        self._needs_engine = exact is not None
        if exact is None:
            exact = self._take_half_steps(policy, left)
        return self._centred(correction + exact)

    def _centred(self, numbers: Floats) -> Floats:
        """Take out a constant where that has no meaning, which keeps the rounding small."""
        return numbers if self._operator.can_end else numbers - numbers.mean()

    def _sweep(
        self, policy: SparsePolicy, correction: Floats, left: Floats, target: float
    ) -> Floats:
        """Add to `correction` in place while sweeps are quick, and return the residual."""
        spans = [self.span(left)]
        while spans[-1] > target:
            if len(spans) > _SWEEPS_JUDGED:
                rate = math.log(spans[-1 - _SWEEPS_JUDGED] / spans[-1]) / _SWEEPS_JUDGED
                if math.log(spans[-1] / target) > _MOST_SWEEPS_FORESEEN * rate:
                    break
            correction += left
            left = self._operator.expect(left, policy)
            spans.append(self.span(left))
        return left

    @np.errstate(all="ignore")
    def _use_bicgstab(
        self, policy: SparsePolicy, correction: Floats, left: Floats, target: float
    ) -> Floats:
        """Add to `correction` in place if BiCGSTAB helps, and return the residual."""
        from scipy.sparse.linalg import LinearOperator, bicgstab

        operator = self._operator

        def multiply(vector: Floats) -> Floats:
            product = vector - operator.expect(vector, policy)
            if not operator.can_end:
                # This moves the eigenvalue of the constants from 1 - gamma, which may be 0, to 1.
                product += operator.gamma * vector.mean()
            return product

        # SciPy's tests for a breakdown are absolute, so the right-hand side is scaled to about 1.
        span = self.span(left)
        equations = LinearOperator((len(left), len(left)), matvec=multiply, dtype=np.float64)
        step, _ = bicgstab(
            equations,
            self._centred(left) / span,
            rtol=min(target / span, _LOOSEST_BICGSTAB_RTOL),
            maxiter=_MAX_BICGSTAB_ITERATIONS,
        )
        if not largest_size(step) < _MAX_STEP_IN_SPANS:
            return left
        step *= span
        new_left = left - step + operator.expect(step, policy)
        if not self.span(new_left) < span / 2:
            return left
        correction += step
        return new_left

    def _use_engine(self, policy: SparsePolicy, left: Floats, target: float) -> Floats | None:
        """Return the correction that the engine finds, or None if the chain is too large."""
        chain = self._operator.listed_chain(policy, _MAX_LISTED_ENTRIES)
        if chain is None:
            return None
        driver = DRIVERS["discounted" if chain.gamma < 1 else "average"]
        answer = driver.solve(
            chain.with_rewards(left[chain.acting]), "auto", Aim(target), Tracker()
        )
        if answer.gain is None or self.span(answer.gain) <= target:
            return answer.values
        return answer.values + self._look_ahead(answer.gain)

    def _take_half_steps(self, policy: SparsePolicy, left: Floats) -> Floats:
        """Return the correction after some sweeps that each go half of the way."""
        correction = np.zeros(len(left))
        for _ in range(_HALF_STEPS):
            last_left = left
            correction += left / 2
            left = (left + self._operator.expect(left, policy)) / 2
        has_settled = self.span(left - last_left) < self.span(left) / _HALF_STEPS**2
        if self._operator.gamma == 1 and has_settled:
            correction += self._look_ahead(left)
        return correction

    def _look_ahead(self, gain: Floats) -> Floats:
        """Return the worth of many steps at gains that differ, so that states head for the best."""
        self._lookahead *= _LOOKAHEAD_GROWTH
        return self._lookahead * gain
