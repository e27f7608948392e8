"""The description of what `simulate` returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap.results.intervals import Estimate
from bellmap.results.simulation import Simulation
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Curves, Plot, Series, TextTable
from bellmap.views.presenters.wording import aligned_numbers, counted, percent, worth_phrase

# Once rewards are discounted this much, those past the episode limit are too small to mention.
_NEGLIGIBLE_DISCOUNT = 1e-8


@presents(Simulation)
class SimulationPresenter(Presenter[Simulation]):
    """Describes the mean return with its interval, and how the returns are spread."""

    @property
    def _return_noun(self) -> str:
        return "cost" if self.objective.minimize else "return"

    def summary(self) -> list[str]:
        episodes = counted(len(self.result.returns), "episode")
        steps = counted(self.result.lengths.sum(), "step")
        return [f"{episodes}, {steps}"]

    def verdict(self) -> str:
        """Give the estimate, and say so if the episode limit cut off rewards that matter."""
        simulation = self.result
        verdict = f"by simulation, {worth_phrase(self.objective, str(simulation.estimate))}"
        if self.objective.average or not simulation.cut_short.any():
            return verdict
        discount_at_limit = self.objective.gamma**simulation.episode_limit
        if discount_at_limit < _NEGLIGIBLE_DISCOUNT:
            return verdict
        limit = counted(simulation.episode_limit, "step")
        return f"{verdict}; the mean stops at {limit}, and the interval allows for what follows"

    def notes(self) -> list[str]:
        """If some episodes were cut short, give the mean of only what came before the limit."""
        simulation = self.result
        n_cut_short = np.count_nonzero(simulation.cut_short)
        if not n_cut_short:
            return []
        limit = counted(simulation.episode_limit, "step")
        mean = Estimate.of(simulation.returns)
        if self.objective.average:
            return [f"over only the first {limit}, the mean is {mean}"]
        unfinished = f"{counted(n_cut_short, 'episode')} had not ended after {limit}"
        return [f"{unfinished}; counting only what came until then, the mean is {mean}"]

    def tables(self) -> list[TextTable]:
        simulation = self.result
        levels = list(simulation.quantiles)
        samples = {self._return_noun: simulation.returns, "steps": simulation.lengths}
        cells: dict[str, Sequence[str]] = {"quantile": list(map(percent, levels))}
        for header, sample in samples.items():
            # This method does not interpolate, so each quantile is that of a real episode.
            quantiles = np.quantile(sample, levels, method="inverted_cdf")
            cells[header] = aligned_numbers(quantiles.astype(np.float64))
        return [TextTable("The spread of episodes", cells)]

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot the histogram of the returns, as one line around its bars."""
        counts, edges = self.result.histogram()
        shares = counts / len(self.result.returns)
        # The line has two corners at each edge, and starts and ends at a height of 0.
        corners_x = np.repeat(edges, 2)
        corners_y = np.pad(np.repeat(shares, 2), 1)
        histogram = Curves(
            title=f"{self._return_noun.capitalize()}s",
            x_label=self._return_noun,
            y_label="share of episodes",
            series=[Series("share", corners_x, corners_y)],
            scale="from zero",
        )
        return [histogram]

    def episode(self) -> Sequence[Any]:
        """Return the moves of the first episode, or none if no trajectory was kept."""
        return next(iter(self.result.trajectories), ())

    def about(self) -> dict[str, Any]:
        simulation = self.result
        facts = super().about() | self._result_facts("mean", "episode_limit")
        facts["low"], facts["high"] = simulation.interval
        facts["episodes"] = len(simulation.returns)
        facts["cut_short"] = int(simulation.cut_short.sum())
        return facts

    def document(self) -> dict[str, Any]:
        quantiles = {f"{level:g}": value for level, value in self.result.quantiles.items()}
        return self.about() | {"quantiles": quantiles}
