"""The description of what `simulate` returns."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bellmap.results.columns import Columns
from bellmap.results.intervals import Estimate
from bellmap.results.simulation import Simulation
from bellmap.results.steps import units_of_time
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.endings import EndingChances
from bellmap.views.presenters.parts import Curves, Plot, Series, TextTable
from bellmap.views.presenters.wording import (
    ADVISED,
    LABEL_WIDTH,
    aligned_numbers,
    counted,
    number,
    per_period,
    percent,
    sentences,
    shortened,
    worth_clause,
)

# Once rewards are discounted this much, those past the episode limit are too small to mention.
_NEGLIGIBLE_DISCOUNT = 1e-8
# Episodes are too short to show an average if the interval reaches this many times as far from
# their own mean as their own interval does...
_UNSETTLED_RATIO = 3
# ...and that is more than this share of the average.
_UNSETTLED_SHARE = 0.05


@presents(Simulation)
class SimulationPresenter(Presenter[Simulation]):
    """Describes the mean return with its interval, how the returns are spread, and the endings."""

    @property
    def _return_noun(self) -> str:
        return "cost" if self.objective.minimize else "return"

    @cached_property
    def _endings(self) -> EndingChances | None:
        """How the episodes ended, unless the simulation was saved without that."""
        simulation = self.result
        last_states = simulation.last_states
        if last_states is None:
            return None
        plays_to_horizon = simulation.episode_limit == self.objective.horizon
        return EndingChances(
            space=last_states.space,
            ended=last_states.ended_shares,
            unfinished=simulation.unfinished,
            unfinished_name="the horizon runs out" if plays_to_horizon else "cut short",
            at_horizon=last_states.unfinished_shares if plays_to_horizon else None,
            last_rewards=simulation.last_rewards,
            noun=self.objective.noun,
        )

    def summary(self) -> list[str]:
        simulation = self.result
        counts = [counted(len(simulation.returns), "episode")]
        counts.append(counted(simulation.lengths.sum(), "step"))
        if simulation.durations is not None:
            counts.append(units_of_time(simulation.durations.sum()))
        return [", ".join(counts)]

    def verdict(self) -> str:
        """Give the estimate, say if the limit cut off rewards that matter, and name the endings."""
        policy = ADVISED if self.result.is_optimal else "the policy"
        worth = worth_clause(f"by simulation, {policy}", self.objective, str(self.result.estimate))
        endings = "" if self._endings is None else self._endings.clause()
        return sentences(
            worth, self._limit_clause(), f"episodes end {endings}" if endings else None
        )

    def _limit_clause(self) -> str:
        """Say what the limit does to the estimate, or return "" if that does not matter."""
        simulation = self.result
        if not simulation.cut_short.any():
            return ""
        limit = simulation.limit_text
        elapsed = simulation.lengths if simulation.durations is None else simulation.durations
        elapsed = elapsed[simulation.cut_short]
        if self.objective.average:
            if simulation.durations is None or not self._is_unsettled():
                return ""
            return (
                f"an episode of {limit} covers about {units_of_time(np.median(elapsed))}, too "
                "little to show the long run; give a larger episode limit, or use evaluate"
            )
        if self.objective.gamma ** elapsed.min() < _NEGLIGIBLE_DISCOUNT:
            return ""
        if simulation.durations is not None:
            limit += f" (about {units_of_time(np.median(elapsed))})"
        return f"the mean stops at {limit}, and the interval allows for what follows"

    def _is_unsettled(self) -> bool:
        """Whether the long-run average may be far from what the episodes alone suggest."""
        as_played = Estimate.of(self.result.returns)
        low, high = self.result.interval
        reach = max(as_played.mean - low, high - as_played.mean)
        if reach <= _UNSETTLED_SHARE * max(abs(low), abs(high)):
            return False
        return reach > _UNSETTLED_RATIO * (as_played.high - as_played.mean)

    def notes(self) -> list[str]:
        notes = self._cut_short_notes()
        if self.result.is_optimal:
            noun = self.objective.value_noun
            notes.append(f"this is the optimal policy, and solve gives its exact {noun}")
        return notes

    def _cut_short_notes(self) -> list[str]:
        """If some episodes were cut short, give the mean of only what came before the limit."""
        simulation = self.result
        n_cut_short = np.count_nonzero(simulation.cut_short)
        if not n_cut_short:
            return []
        limit = simulation.limit_text
        mean = Estimate.of(simulation.returns)
        if self.objective.average:
            return [f"over only the first {limit}, the mean is {mean}"]
        if not self._limit_clause():
            return [f"play stopped after {limit}, since the discount leaves almost nothing by then"]
        unfinished = f"{counted(n_cut_short, 'episode')} had not ended after {limit}"
        return [f"{unfinished}; counting only what came until then, the mean is {mean}"]

    def tables(self) -> list[TextTable]:
        tables = [self._spread_table()]
        if self.result.named_totals:
            tables.append(self._totals_table())
        if self._endings is not None:
            tables += self._endings.tables()
        return tables

    def _totals_table(self) -> TextTable:
        samples = self.result.named_samples
        estimates = [sample.estimate for sample in samples.values()]
        cells: dict[str, Sequence[str]] = {
            "": [shortened(name, LABEL_WIDTH) for name in samples],
            "mean": [number(each.estimate) for each in estimates],
            "95% interval": [f"{number(each.low)} to {number(each.high)}" for each in estimates],
        }
        if self.objective.average:
            title = f"Averages {per_period(self.objective)}"
        elif self.objective.gamma < 1:
            title = "Totals from the start, discounted"
        else:
            title = "Totals from the start"
        return TextTable(title, cells, text_columns=[""])

    def _spread_table(self) -> TextTable:
        simulation = self.result
        levels = list(simulation.quantiles)
        samples = {self._return_noun: simulation.returns, "steps": simulation.lengths}
        if simulation.durations is not None:
            samples["time"] = simulation.durations
        cells: dict[str, Sequence[str]] = {"quantile": list(map(percent, levels))}
        for header, sample in samples.items():
            # This method does not interpolate, so each quantile is that of a real episode.
            quantiles = np.quantile(sample, levels, method="inverted_cdf")
            cells[header] = aligned_numbers(quantiles.astype(np.float64))
        footer = "In each column, that share of the episodes came to this much or less."
        return TextTable("The spread of episodes", cells, footer=footer)

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot the histogram of the returns, as one line around its bars, and the endings."""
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
        if self._endings is None:
            return [histogram]
        return [histogram, *self._endings.plots()]

    def episode(self) -> Sequence[Any]:
        """Return the moves of the first episode, or none if no trajectory was kept."""
        return next(iter(self.result.trajectories), ())

    def sheets(self) -> dict[str, Columns]:
        return super().sheets() | {"episodes": self.result.episode_columns()}

    def about(self) -> dict[str, Any]:
        facts = self._estimate_facts()
        for name, sample in self.result.named_samples.items():
            facts[f"total {name}"] = sample.estimate.estimate
            facts[f"low of total {name}"] = sample.estimate.low
            facts[f"high of total {name}"] = sample.estimate.high
        return facts

    def _estimate_facts(self) -> dict[str, Any]:
        simulation = self.result
        facts = self._model_facts() | self._result_facts("mean", "episode_limit")
        facts["low"], facts["high"] = simulation.interval
        facts["episodes"] = len(simulation.returns)
        facts["cut_short"] = int(simulation.cut_short.sum())
        if simulation.durations is not None:
            facts["duration"] = float(simulation.durations.mean())
        return facts

    def document(self) -> dict[str, Any]:
        simulation = self.result
        quantiles = {f"{level:g}": value for level, value in simulation.quantiles.items()}
        document = self._estimate_facts() | {"quantiles": quantiles}
        if simulation.named_totals:
            document["totals"] = simulation.named_totals
            document["total_intervals"] = simulation.total_intervals
        if self._endings is not None:
            document |= self._endings.document()
        return document
