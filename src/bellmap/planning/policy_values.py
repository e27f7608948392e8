"""The values of many policies of one model, fast enough to grade every checkpoint."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import ALWAYS_COMPILED
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.kernels.backups import rows_played
from bellmap.planning.kernels.rows import Rows
from bellmap.planning.numerics.gth import Moves, eliminate
from bellmap.planning.problem import Problem
from bellmap.sources.policies.policy import Policy

_EFFORT = 5_000_000


class PolicyValues:
    """Solves each policy's equations directly, without proving a bound."""

    def __init__(self, mdp: MDP) -> None:
        self._mdp, self._problem = mdp, Problem.of(mdp)
        self._rows = Rows.of(self._problem)

    def of(self, chosen: Ints) -> Floats:
        rows = self._rows
        first, stop, leak, reward = rows_played(rows, chosen.astype(np.int32))
        moves = Moves(first, stop, rows.next_state, rows.probability, rows.gamma)
        values = eliminate(moves, leak, reward, _EFFORT, ALWAYS_COMPILED)
        if values is None:
            return evaluate(self._mdp, Policy(self._problem.playing(chosen).astype(np.float64))).V
        return self._mdp.objective.sign * values
