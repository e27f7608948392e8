"""The settings of the learners that can take features in place of a table."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bellmap._util.arrays import as_floats
from bellmap._util.errors import BellmapError
from bellmap.learning.features import FeatureSet, FeaturesLike, Tiles, checked_features
from bellmap.learning.settings import SAMPLE_AVERAGE
from bellmap.learning.tabular import TabularLearner

# With gamma and lambda both at 1, only the end of an episode bounds a trace.
_LEAST_ACCUMULATION_FACTOR = 0.02


@dataclass(frozen=True, kw_only=True)
class LinearLearner(TabularLearner):
    """The base class of learners whose rules are written in the functions of `rules/linear.py`.

    Attributes:
        features: `Tiles`, or a function from a state to a vector. Without it, finite states get a
            table, and continuous observations get `Tiles()`.
        initial_weights: For a function's features, the first weights: one for each feature, or an
            array of features x actions. For a learner with an actor, they are the actor's.
    """

    features: FeaturesLike | None = None
    initial_weights: Any = None

    takes_features: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.features is not None:
            self._set_attribute("features", checked_features(self.features))
            if self.value_alpha == SAMPLE_AVERAGE:
                raise BellmapError(
                    "sample averages need a table; with features, give a number or a schedule "
                    "as the step size"
                )
        if self.initial_weights is not None:
            self._check_initial_weights()

    def _check_initial_weights(self) -> None:
        """Store the weights as tuples, so that learners can be compared and hashed."""
        if self.features is None or isinstance(self.features, Tiles):
            raise BellmapError("initial_weights need a function as features; or give initial_value")
        if self.initial_value is not None and not self.has_actor:
            raise BellmapError("give initial_weights or initial_value, not both")
        weights = as_floats("initial_weights", self.initial_weights)
        if weights.ndim not in (1, 2) or not np.isfinite(weights).all():
            raise BellmapError(
                "initial_weights must be a finite number for each feature, or a row of them"
            )
        rows = weights.reshape(len(weights), -1).tolist()
        self._set_attribute("initial_weights", tuple(map(tuple, rows)))

    @property
    def feature_set(self) -> FeatureSet | None:
        if self.features is None:
            return None
        return checked_features(self.features)

    @property
    def first_weights(self) -> Any:
        return self.initial_weights


def accumulation_factor(gamma: float, lam: float) -> float:
    """Return the factor for a default step size that allows for accumulating traces.

    A trace can grow to 1 / (1 - gamma x lambda) times its feature, and a step with it.
    """
    return max(1 - gamma * lam, _LEAST_ACCUMULATION_FACTOR)
