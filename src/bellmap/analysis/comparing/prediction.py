"""Comparing methods that estimate a given policy's values, by their error against the true ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, as_floats
from bellmap._util.errors import BellmapError
from bellmap.analysis.loss import AUDIT_TOLERANCE
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.graph.reachability import reachable_from
from bellmap.planning.problem import Problem
from bellmap.sources.policies.policy import PolicyLike, policy_of


@dataclass(frozen=True, eq=False)
class TrueValues:
    """A policy's exact values on a model, which estimates are measured against."""

    model: MDP
    values: Floats
    weights: Floats
    """Per state: its share in the mean of the squared errors."""

    @classmethod
    def of(cls, model: MDP, policy: PolicyLike, state_weights: Any) -> "TrueValues":
        """Evaluate the policy. `state_weights` is the argument of `compare`."""
        values = evaluate(model, policy, AUDIT_TOLERANCE).V
        weights = error_weights(model, policy, state_weights)
        if not np.isfinite(values[weights > 0]).all():
            raise BellmapError("some of the policy's values are infinite; give a gamma below 1")
        return cls(model, values, weights / weights.sum())

    def rms_error(self, estimates: Floats) -> Floats:
        """Return sqrt(sum over s of weight(s) x (estimate(s) - V(s))^2), along the last axis."""
        counts = self.weights > 0
        with np.errstate(over="ignore"):
            squared_errors = np.square(estimates[..., counts] - self.values[counts])
        return np.asarray(np.sqrt(squared_errors @ self.weights[counts]))


def error_weights(model: MDP, policy: PolicyLike, state_weights: Any = None) -> Floats:
    """Return a weight for each state. By default, it is 1 wherever the policy can come to act."""
    if state_weights is None:
        chain = Problem.of(model).mixed_chain(policy_of(model, policy).weights)
        is_reached = reachable_from(chain, model.start > 0) & ~model.space.terminal
        return is_reached.astype(np.float64)
    weights = as_floats("state_weights", state_weights)
    is_valid = weights.shape == (model.n_states,) and np.isfinite(weights).all()
    if not (is_valid and weights.min() >= 0 and weights.sum() > 0):
        raise BellmapError(
            f"state_weights must be a number of at least 0 for each of the {model.n_states:,} "
            "states, and not all 0; model.start is such an array"
        )
    return weights
