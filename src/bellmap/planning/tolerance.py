"""How close a solve should come, and when that counts as converged."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, require_number
from bellmap.model.mdp import MDP
from bellmap.planning.answer import Aim, Answer
from bellmap.planning.problem import Problem


@dataclass(frozen=True)
class Tolerance:
    """A value has converged if its error is within `absolute`, or within `relative` x its size."""

    aim: float = 1e-6
    """What the solver works towards, as far as rounding lets it."""
    absolute: float = 1e-6
    relative: float = 1e-9

    @classmethod
    def of(cls, tol: "float | Tolerance | None") -> "Tolerance":
        """Return the default for None. A number that the user gives is strict."""
        if tol is None or isinstance(tol, Tolerance):
            return tol or cls()
        if require_number("tol", tol) <= 0:
            raise BellmapError(f"tol must be above 0, not {tol}")
        return cls(float(tol), float(tol), 0.0)

    def aim_for(self, problem: Problem) -> Aim:
        """Aim lower where rewards are small, so that the policy does not depend on their unit."""
        return Aim(
            self.aim * min(1.0, problem.reward_unit),
            min(self.relative / 2, self.aim / 100),
            self.relative,
        )

    def is_met(self, mdp: MDP, answer: Answer) -> bool:
        """Judge each state by the size of the terms that its value is summed from."""
        if answer.bound is None or answer.bound <= self.absolute:
            return answer.bound is not None
        sizes = np.abs(np.nan_to_num(answer.values, posinf=0, neginf=0))
        errors = (
            np.where(mdp.space.terminal, 0, answer.bound)
            if answer.errors is None
            else answer.errors
        )
        if answer.gain is None and self._allows(errors, sizes):
            return True
        problem = Problem.of(mdp)
        terms = problem.reward_size + problem.expected(sizes)
        sizes = np.maximum(sizes, problem.best(terms * answer.is_best))
        if answer.gain is not None:
            sizes = np.abs(answer.gain) + problem.reward_unit
        return self._allows(errors, sizes)

    def _allows(self, errors: Floats, sizes: Floats) -> bool:
        return bool((errors <= np.maximum(self.absolute, self.relative * sizes)).all())
