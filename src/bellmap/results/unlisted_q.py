"""The Q-values of a model that is too large to list, which are worked out when they are asked for.

Q(s, a) = r(s, a) + gamma x E V(s'), less the gain under average reward. Under a horizon, V is that
of the next stage.
"""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.model.factored import UnlistedDynamics
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.space import check_dense_size
from bellmap.results.stages import Stages

# Q-values that differ by less than this share of their size differ only by rounding.
_ROUNDING_SHARE = 1e-12


@dataclass(frozen=True, eq=False)
class UnlistedQ:
    """An unlisted model, with the values of a result. Stages and states must be valid."""

    model: MDP
    values: Floats
    gain: Floats | None
    stages: Stages | None

    @classmethod
    def of(
        cls, model: MDP | None, values: Floats, gain: Floats | None, stages: Stages | None
    ) -> "UnlistedQ":
        """Refuse a result that has no model."""
        if model is None:
            raise BellmapError(
                "the model is too large to list, so its Q-values and ties are not stored, and a "
                "saved result has no model to work them out; use evaluate(mdp, result).q_value, "
                "or solve again"
            )
        return cls(model, values, gain, stages)

    @property
    def _dynamics(self) -> UnlistedDynamics:
        assert self.model.unlisted is not None
        return self.model.unlisted

    def _values_after(self, stage: int) -> Floats:
        return self.values if self.stages is None else self.stages.values[stage + 1]

    def of_state(self, state: int, stage: int) -> Floats:
        """Return Q for each action, or NaN if the state lacks it."""
        q = self._dynamics.q_values(state, self._values_after(stage), self.model.gamma, stage)
        return q if self.gain is None else q - self.gain[state]

    def of_pair(self, state: int, action: Label, stage: int) -> float:
        """Return one Q-value, refusing an action that the state lacks."""
        position = self._dynamics.locate_action(self.model.space, state, action, stage)
        return float(self.of_state(state, stage)[position])

    def tied_with(self, state: int, action: int, stage: int, margin: float) -> Ints:
        """Return the actions whose Q-values are within `margin` of that of `action`."""
        q = self.of_state(state, stage)
        return np.flatnonzero(np.isclose(q, q[action], rtol=_ROUNDING_SHARE, atol=margin))

    def dense(self) -> Floats:
        """Return the first stage's Q as states x actions, in the form of `ValueTable.Q`."""
        model = self.model
        check_dense_size(model.n_states, model.n_actions)
        q = self._dynamics.q_table(self._values_after(0), model.gamma)
        if self.gain is not None:
            q -= self.gain[:, np.newaxis]
        q[np.isnan(q)] = -model.objective.sign * np.inf
        q[model.space.terminal] = 0
        return q
