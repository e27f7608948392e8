"""How close a solve should come, and when its answer counts as converged."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, require_number
from bellmap.model.mdp import MDP
from bellmap.model.plain import model_at_stage, pairs_at_stage
from bellmap.planning.answer import DEFAULT_ABSOLUTE_TOLERANCE, Aim, Answer
from bellmap.planning.problem import Problem

# Rounding can keep a large value from meeting the absolute tolerance. So by default an error of
# this share of a value counts as converged too (docs/objectives.md).
_DEFAULT_RELATIVE_TOLERANCE = 1e-9
# A solver aims this many times below the relative tolerance, so that it passes with room to spare.
_RELATIVE_SAFETY_FACTOR = 2
# The relative aim is also this many times below the absolute one. So a tight `aim` holds for all
# values up to this size. It is a round figure, above which accuracy is traded for time.
_LARGEST_VALUE_HELD_TO_AIM = 100


@dataclass(frozen=True)
class Tolerance:
    """The error that a solver works towards, and the errors that count as converged.

    Attributes:
        aim: The error that the solver works towards, as far as rounding lets it.
        absolute: A value has converged if its error is within this.
        relative: A value has also converged if its error is within this share of its size.
    """

    aim: float = DEFAULT_ABSOLUTE_TOLERANCE
    absolute: float = DEFAULT_ABSOLUTE_TOLERANCE
    relative: float = _DEFAULT_RELATIVE_TOLERANCE

    @classmethod
    def of(cls, tol: "float | Tolerance | None") -> "Tolerance":
        """Read the argument `tol`. A number is strict: it leaves no relative tolerance."""
        if tol is None:
            return cls()
        if isinstance(tol, Tolerance):
            return tol
        if require_number("tol", tol) <= 0:
            raise BellmapError(f"tol must be above 0, not {tol}")
        return cls(aim=float(tol), absolute=float(tol), relative=0.0)

    def aim_for(self, problem: Problem) -> Aim:
        """Return the aim for a problem."""
        return self.aim_for_unit(problem.reward_unit)

    def aim_for_unit(self, reward_unit: float) -> Aim:
        """Return the aim for rewards of an ordinary size of `reward_unit`.

        It is lower where rewards are small, so that the policy does not depend on their unit.
        """
        error = self.aim * min(1.0, reward_unit)
        share = min(self.relative / _RELATIVE_SAFETY_FACTOR, self.aim / _LARGEST_VALUE_HELD_TO_AIM)
        return Aim(error=error, share=share, relative_tolerance=self.relative)

    def is_met(self, mdp: MDP, answer: Answer) -> bool:
        """Whether every state of an answer has converged."""
        if answer.bound is None:
            return False
        if answer.bound <= self.absolute:
            return True

        errors = answer.errors
        if errors is None:
            errors = np.where(mdp.space.terminal, 0, answer.bound)
        if answer.gain is not None:
            return self._allows(errors, np.abs(answer.gain) + Problem.of(mdp).reward_unit)

        value_sizes = np.abs(np.nan_to_num(answer.values, posinf=0, neginf=0))
        if self._allows(errors, value_sizes):
            return True

        # A small value can be the sum of large terms that cancel, and then it has their rounding.
        # So judge each state by the size of the terms in the backups of its best pairs.
        problem = Problem.of(model_at_stage(mdp, 0))
        is_best = answer.is_best[pairs_at_stage(mdp, 0)]
        term_sizes = problem.reward_size + problem.expected(value_sizes)
        largest_term_sizes = problem.best(np.where(is_best, term_sizes, 0.0))
        return self._allows(errors, np.maximum(value_sizes, largest_term_sizes))

    def _allows(self, errors: Floats, sizes: Floats) -> bool:
        """Whether each error is within the absolute tolerance, or the relative one of its size."""
        allowed_errors = np.maximum(self.absolute, self.relative * sizes)
        return bool((errors <= allowed_errors).all())
