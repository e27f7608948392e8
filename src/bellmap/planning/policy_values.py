"""The values of many policies of one model, fast enough to grade every checkpoint."""

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, Ints
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.problem import Problem
from bellmap.sources.policies.policy import Policy


class PolicyValues:
    """Solves each policy's equations directly, without proving a bound."""

    def __init__(self, mdp: MDP) -> None:
        lazy_jit.compile_from_now()
        self._mdp, self._problem = mdp, Problem.of(mdp)

    def of(self, chosen: Ints) -> Floats:
        """Return the values, or the gains, of playing pair `chosen[s]` in each state `s`."""
        problem = self._problem
        average = self._mdp.objective.average
        values = None if average else PolicyEquations(problem, chosen).if_cheap(problem.reward)
        if values is None:
            return evaluate(self._mdp, Policy(problem.playing(chosen).astype(float))).worth
        return self._mdp.objective.sign * values
