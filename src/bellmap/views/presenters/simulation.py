"""Describing what `simulate` returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap.results.intervals import Estimate
from bellmap.results.simulation import Simulation
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Plot, Series, TextTable
from bellmap.views.presenters.wording import counted, numbers, percent, worth

_NEGLIGIBLE = 1e-8


@presents(Simulation)
class SimulationPresenter(Presenter[Simulation]):
    """The mean return with its interval, and how returns are spread."""

    def summary(self) -> list[str]:
        played = self.result
        return [
            f"{counted(len(played.returns), 'episode')}, {counted(played.lengths.sum(), 'step')}"
        ]

    def verdict(self) -> str:
        played = self.result
        verdict = f"by simulation, {worth(self.objective, str(played.estimate))}"
        discount = self.objective.gamma**played.episode_limit
        if self.objective.average or not played.cut_short.any() or discount < _NEGLIGIBLE:
            return verdict
        steps = counted(played.episode_limit, "step")
        return f"{verdict}; the mean stops at {steps}, and the interval allows for what follows"

    def notes(self) -> list[str]:
        played = self.result
        cut = np.count_nonzero(played.cut_short)
        if not cut:
            return []
        steps = counted(played.episode_limit, "step")
        until_then = Estimate.of(played.returns)
        if self.objective.average:
            return [f"over only the first {steps}, the mean is {until_then}"]
        unfinished = f"{counted(cut, 'episode')} had not ended after {steps}"
        return [f"{unfinished}; counting only what came until then, the mean is {until_then}"]

    @property
    def _noun(self) -> str:
        return "cost" if self.objective.minimize else "return"

    def tables(self) -> list[TextTable]:
        spreads = {self._noun: self.result.returns, "steps": self.result.lengths}
        shares = list(self.result.quantiles)
        cells: dict[str, Sequence[str]] = {"quantile": list(map(percent, shares))} | {
            name: numbers(np.quantile(each, shares, method="inverted_cdf").astype(np.float64))
            for name, each in spreads.items()
        }
        return [TextTable("The spread of episodes", cells)]

    def plots(self, kind: str) -> Sequence[Plot]:
        returns, (counts, edges) = self.result.returns, self.result.histogram()
        outline = Series(
            "share", np.repeat(edges, 2), np.pad(np.repeat(counts / len(returns), 2), 1)
        )
        title = f"{self._noun.capitalize()}s"
        return [Curves(title, self._noun, "share of episodes", [outline], "from zero")]

    def episode(self) -> Sequence[Any]:
        return next(iter(self.result.trajectories), ())

    def document(self) -> dict[str, Any]:
        return self.about() | {
            "quantiles": {f"{at:g}": each for at, each in self.result.quantiles.items()}
        }

    def about(self) -> dict[str, Any]:
        counts = {
            "episodes": len(self.result.returns),
            "cut_short": int(self.result.cut_short.sum()),
        }
        ends = dict(zip(("low", "high"), self.result.interval, strict=True))
        return super().about() | self._fields("mean episode_limit") | ends | counts
