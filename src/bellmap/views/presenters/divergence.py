"""The description of a run whose values diverged."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap.model.mdp import MDP
from bellmap.results.divergence import DivergenceCurve
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Plot, Series
from bellmap.views.presenters.wording import counted, number

# More lines than this could not be told apart by their colours.
_MOST_WEIGHTS = 10


@presents(DivergenceCurve)
class DivergencePresenter(Presenter[DivergenceCurve]):
    """Describes how the values grew, and if there are few weights, how each of them did."""

    def __init__(self, result: DivergenceCurve, world: MDP | None = None) -> None:
        self.result = result
        self.name = result.name
        self.objective = result.objective
        self.paths = []

    def verdict(self) -> str:
        curve = self.result
        return (
            f"do not use these values, since {curve.learner} diverged. "
            f"A value was {number(curve.largest_values[-1])} in size "
            f"after {counted(int(curve.steps[-1]), 'step')}, although its rewards and first "
            f"values explain no more than {number(curve.largest_possible)}"
        )

    def plots(self, kind: str) -> Sequence[Plot]:
        curve = self.result
        limits = np.full(len(curve.steps), curve.largest_possible)
        sizes = [
            Series("largest value", curve.steps, curve.largest_values),
            Series("largest that is explained", curve.steps, limits),
        ]
        plots = [Curves("Values", "steps", "size", sizes, scale="log", has_legend=True)]
        if curve.weights is not None and curve.weights[0].size <= _MOST_WEIGHTS:
            by_weight = curve.weights.reshape(len(curve.steps), -1).T
            lines = [
                Series(f"w{number}", curve.steps, weights)
                for number, weights in enumerate(by_weight, start=1)
            ]
            plots.append(Curves("Weights", "steps", "weight", lines, has_legend=True))
        return plots

    def document(self) -> dict[str, Any]:
        facts = self._result_facts("learner", "steps", "largest_values", "largest_possible")
        return super().document() | facts
