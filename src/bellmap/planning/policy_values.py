"""The values of many policies of one model, fast enough to grade every checkpoint of a run."""

from bellmap._util import lazy_jit
from bellmap._util.arrays import Floats, Ints
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.problem import Problem
from bellmap.sources.policies.policy import Policy


class PolicyEvaluator:
    """An evaluator of one model's deterministic policies, which proves no bounds.

    It solves a policy's equations by elimination. It falls back on `evaluate` if that would be
    slow, if a value is not finite, or if the objective is average reward.
    """

    def __init__(self, mdp: MDP) -> None:
        lazy_jit.compile_from_now()
        self._mdp = mdp
        self._problem = Problem.of(mdp)

    def of(self, chosen: Ints) -> Floats:
        """Return the values, or the gains, of playing pair `chosen[s]` in each state `s`."""
        problem = self._problem
        objective = self._mdp.objective
        if not objective.average:
            values = PolicyEquations(problem, chosen).values_if_cheap(problem.reward)
            if values is not None:
                return objective.sign * values
        policy = Policy(problem.played_pairs(chosen).astype(float))
        return evaluate(self._mdp, policy).worth
