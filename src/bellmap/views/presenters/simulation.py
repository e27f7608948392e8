"""Describing what `simulate` returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap.results.intervals import Estimate
from bellmap.results.simulation import Simulation
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Plot, Series, Table
from bellmap.views.presenters.wording import counted, numbers, percent, worth


@presents(Simulation)
class SimulationPresenter(Presenter[Simulation]):
    """The mean return with its interval, and how returns are spread."""

    def summary(self) -> list[str]:
        played = self.result
        return [
            f"{counted(len(played.returns), 'episode')}, {counted(played.lengths.sum(), 'step')}"
        ]

    def verdict(self) -> str:
        return f"by simulation, {worth(self.objective, str(Estimate.of(self.result.returns)))}"

    def notes(self) -> list[str]:
        cut, limit = np.count_nonzero(self.result.cut_short), self.result.episode_limit
        note = f"{counted(cut, 'episode')} had not ended after {counted(limit, 'step')}"
        return [f"{note}, and count only what came until then"] if cut else []

    @property
    def _noun(self) -> str:
        return "cost" if self.objective.minimize else "return"

    def tables(self) -> list[Table]:
        spreads = {self._noun: self.result.returns, "steps": self.result.lengths}
        shares = list(self.result.quantiles)
        cells: dict[str, Sequence[str]] = {"quantile": list(map(percent, shares))} | {
            name: numbers(np.quantile(each, shares, method="inverted_cdf").astype(np.float64))
            for name, each in spreads.items()
        }
        return [Table("The spread of episodes", cells)]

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
