"""The description of a comparison of learners, which `compare` returns.

An entry is a learner with one choice of settings, and a run is an entry with one seed. The
comparison's `summary` has a row for each entry, the best first.
"""

import dataclasses
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import escape_controls
from bellmap.results.comparison import MIN_SEEDS_TO_SEPARATE, Comparison, Entry, EntrySummary, Trial
from bellmap.views.presenters.base import presents
from bellmap.views.presenters.parts import Curves, Heatmap, Plot, Series, TextTable, later_range
from bellmap.views.presenters.ranking import RankingPresenter, fields_except
from bellmap.views.presenters.run import ONLINE_TITLE
from bellmap.views.presenters.wording import counted, joined, number, percent, sentences

# Many failures usually have one cause, so a few are quoted and the rest are counted.
_MOST_FAILURES_QUOTED = 5
# Only this many entries get a line in a plot or a note of their own. More could not be told apart.
_MOST_ENTRIES_SHOWN = 12
# Two means that agree to this share differ only by rounding.
_SAME_MEAN = 1e-9
# Ties are counted where naming them would crowd the verdict, or a cell of the table.
_MOST_TIES_IN_VERDICT = 3
_MOST_TIES_IN_TABLE = 4

_MEASURE_MEANINGS = {
    "loss": "loss is the exact value that the greedy policy gives up from the start",
    "relative loss": "relative loss is the share of its own gamma's optimum that is given up",
    "greedy return": "there is no model, so policies are graded by greedy play",
    "RMS error": "RMS error is how far the estimates are from the policy's exact values",
}
# These fields have a number for each checkpoint, and are left out of the JSON document.
_CURVE_FIELDS = (
    "curve",
    "median_curve",
    "online",
    "regrets",
    "optimal_shares",
    "lengths",
    "totals",
)
# These kinds of figure each show one of the curves.
_SINGLE_CURVE_KINDS = ("returns", "total", "lengths", "optimal-actions", "regret")


@presents(Comparison)
class ComparisonPresenter(RankingPresenter[Comparison]):
    """Describes learners that are ranked over many seeds."""

    @property
    def _measures_loss(self) -> bool:
        """Whether there was a model, so that policies were graded by their exact loss."""
        return self.result.measure in ("loss", "relative loss")

    @property
    def _measures_error(self) -> bool:
        """Whether the entries estimated a given policy, and so all played alike."""
        return self.result.measure == "RMS error"

    def summary(self) -> list[str]:
        comparison = self.result
        runs = counted(len(comparison.runs), "run")
        budget = f"{comparison.checkpoints[-1]:,.0f} {comparison.unit}"
        return [f"{runs} of {budget}; {_MEASURE_MEANINGS[comparison.measure]}."]

    @cached_property
    def _rows_by_gamma(self) -> dict[float | None, list[EntrySummary]]:
        """The rows that compete with each other, the best first.

        Each gamma is another problem. Only undiscounted returns can be ranked across gammas, and
        then, or if gamma did not vary, all the rows are under None.
        """
        rows = self.result.summary
        groups: dict[float | None, list[EntrySummary]] = {}
        for row in rows:
            groups.setdefault(row.entry.settings.get("gamma"), []).append(row)
        if len(groups) < 2 or self.result.measure == "greedy return":
            return {None: list(rows)}
        return {gamma: groups[gamma] for gamma in sorted(groups, key=lambda gamma: gamma or 0)}

    def _tied_rows(self, row: EntrySummary, rivals: Sequence[EntrySummary]) -> list[EntrySummary]:
        """Return those of `rivals` that cannot be told from this row."""
        tied = [self.result.summary[rank - 1] for rank in row.tied_with]
        others = [rival for rival in rivals if rival is not row]
        return [other for other in others if other in tied or _have_same_mean(row, other)]

    def verdict(self) -> str:
        """Name the winner, or a tie, for each gamma, and say whether the seeds tell it apart."""
        rows = self.result.summary
        if not rows:
            return "no run has finished"
        groups = self._rows_by_gamma
        if len(groups) == 1:
            clauses = [self._winner_clause(rows), self._online_clause()]
        else:
            clauses = [
                f"at gamma {_setting_text(gamma)}, {self._winner_clause(group)}"
                for gamma, group in groups.items()
            ]
        has_rivals = any(len(group) > 1 for group in groups.values())
        if has_rivals and min(row.runs for row in rows) < MIN_SEEDS_TO_SEPARATE:
            clauses.append(f"it takes at least {MIN_SEEDS_TO_SEPARATE} seeds to name a winner")
        return sentences(*clauses)

    def _winner_clause(self, rows: Sequence[EntrySummary]) -> str:
        """Say which of some rows to use, or that they tie."""
        best = rows[0]
        label = best.entry.label
        budget = f"{self.result.checkpoints[-1]:,.0f} {self.result.unit}"
        score = f"a mean {self.result.measure} of {number(best.mean, 3)} after {budget}"
        if len(rows) == 1:
            return f"the only entry, {label}, has {score}"
        tied = self._tied_rows(best, rows)
        if not tied:
            return sentences(f"use {label}", f"it has {score}, clearly ahead of the rest")

        names = joined([row.entry.label for row in (best, *tied)])
        if len(tied) > _MOST_TIES_IN_VERDICT:
            names = f"{len(tied) + 1:,} entries"
        if all(_have_same_mean(best, row) for row in tied):
            return sentences(f"it is a tie between {names}", f"each has {score}")
        return sentences(
            f"there is no clear winner among {names}",
            f"the best of them has {score}, but with these seeds they cannot be told apart",
        )

    def _online_clause(self) -> str | None:
        """Name an entry that did clearly better while it was learning, if the ranks hide that.

        It is one that beat the winner, or else the winner if it beat all that are tied with it.
        """
        rows = self.result.summary
        if self.result.measure in ("relative loss", "RMS error"):
            return None

        def signed_return(row: EntrySummary) -> float:
            return self.objective.sign * _mean_online_return(row)

        winner = rows[0]
        leaders = [row for row in rows[1:] if self._is_ahead_online(row, winner)]
        tied_rows = [rows[rank - 1] for rank in winner.tied_with]
        if leaders:
            leader = max(leaders, key=signed_return)
            rival = winner
        elif tied_rows and all(self._is_ahead_online(winner, row) for row in tied_rows):
            leader = winner
            rival = max(tied_rows, key=signed_return)
        else:
            return None
        verb = "pays less" if self.objective.minimize else "earns more"
        return (
            f"but {leader.entry.label} {verb} while learning, {_online_return_text(leader)} an "
            f"episode against {_online_return_text(rival)}"
        )

    def _is_ahead_online(self, row: EntrySummary, other: EntrySummary) -> bool:
        """Whether both had enough seeds, and all of one's interval of returns is the better."""
        if row.online_return is None or other.online_return is None:
            return False
        if min(row.runs, other.runs) < MIN_SEEDS_TO_SEPARATE:
            return False
        # Multiplied by the sign, more is always better.
        sign = self.objective.sign
        return bool((sign * row.online_return).min() > (sign * other.online_return).max())

    def notes(self) -> list[str]:
        comparison = self.result
        notes = self._failure_notes() + self._infinite_loss_notes()
        if comparison.resumed:
            resumed = counted(comparison.resumed, "run")
            notes.append(f"resumed, with {resumed} from an earlier attempt")
        n_runs = len(comparison.runs)
        if n_runs < comparison.planned:
            progress = f"{n_runs:,} of {comparison.planned:,} runs"
            notes.append(f"stopped after {progress}; repeat to resume")
        return notes

    def _failure_notes(self) -> list[str]:
        failures = self.result.failures
        notes = []
        for run in failures[:_MOST_FAILURES_QUOTED]:
            label = self.result.entries[run.entry].label
            notes.append(f"{label} failed with seed {run.seed}: {run.error}")
        if len(failures) > _MOST_FAILURES_QUOTED:
            notes.append(f"{len(failures) - _MOST_FAILURES_QUOTED:,} more runs failed")
        return notes

    def _infinite_loss_notes(self) -> list[str]:
        """Explain each entry whose mean loss is infinite, and give the mean of its other seeds."""
        graded_runs = [run for run in self.result.runs if run.loss is not None]
        notes = []
        for position, entry in enumerate(self.result.entries[:_MOST_ENTRIES_SHOWN]):
            losses = np.array([run.loss for run in graded_runs if run.entry == position])
            n_infinite = np.count_nonzero(np.isinf(losses))
            if not n_infinite:
                continue
            note = (
                f"with {n_infinite:,} of {counted(len(losses), 'seed')}, the greedy policy of "
                f"{entry.label} may never finish, so its loss is infinite"
            )
            finite_losses = losses[np.isfinite(losses)]
            if len(finite_losses):
                note += f"; the others lose {number(finite_losses.mean(), 3)} on average"
            notes.append(note)
        return notes

    def tables(self) -> list[TextTable]:
        groups = self._rows_by_gamma
        if len(groups) == 1:
            return [self._ranks_table("Results", self.result.summary)]
        return [
            self._ranks_table(f"Results at gamma {_setting_text(gamma)}", rows)
            for gamma, rows in groups.items()
        ]

    def _ranks_table(self, title: str, rows: Sequence[EntrySummary]) -> TextTable:
        """Rank some entries, with a column for each figure that was measured for all of them."""
        measure = self.result.measure
        ranks = _shared_ranks(rows)
        cells: dict[str, Sequence[str]] = {
            "rank": [str(ranks[row]) for row in rows],
            "learner": [escape_controls(row.entry.label) for row in rows],
            f"mean {measure} [95%]": [_with_interval(row.mean, row.mean_interval) for row in rows],
            "interquartile mean [95%]": [_with_interval(row.iqm, row.iqm_interval) for row in rows],
        }
        if self._measures_loss:
            cells["within 1%"] = [percent(row.share_near or 0) for row in rows]
            cells["steps to 1%"] = [_steps_text(row.steps_to_near) for row in rows]
        if all(row.regret is not None for row in rows):
            cells["regret"] = [number(row.regret or 0.0, 3) for row in rows]
        if not self._measures_error and all(row.online_return is not None for row in rows):
            cells[f"online {self.objective.noun}"] = [_online_return_text(row) for row in rows]
        cells["seconds a run"] = [number(row.seconds, 2) for row in rows]
        ties = [[ranks[other] for other in self._tied_rows(row, rows)] for row in rows]
        if any(ties):
            cells["tied with"] = list(map(_ranks_text, ties))
        footer = self._columns_footer(cells)
        return TextTable(title, cells, text_columns=("learner", "tied with"), footer=footer)

    def _columns_footer(self, cells: dict[str, Sequence[str]]) -> str:
        """Say what the columns mean, of those that a header cannot explain."""
        meanings = {
            "interquartile mean [95%]": "leaves out the best and the worst quarter of the seeds",
            "within 1%": "is the share of seeds that ended within 1% of the optimum",
            "steps to 1%": "is the median of only those seeds",
            "regret": "is all that was lost while learning",
            f"online {self.objective.noun}": "is the mean of the later half of the episodes",
            "tied with": "lists the ranks that these seeds cannot tell from this one",
        }
        return " ".join(f'"{name}" {text}.' for name, text in meanings.items() if name in cells)

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot the learning curves, or if two settings were varied, a heatmap for each learner.

        The `kind` "learning" always gives the curves, and some other kinds give one of them.
        """
        if kind in _SINGLE_CURVE_KINDS:
            return [self._single_curve(kind)]
        if kind != "learning" and len(self.result.varied) == 2:
            learners = self._learners_with_varied_settings()
            if learners:
                return [self._heatmap(learner) for learner in learners]
        return self._learning_curves()

    def _rows_to_draw(self) -> list[EntrySummary]:
        """Return the best entries in the user's order, so that no colour depends on a rank."""
        best_rows = {row.entry.label: row for row in self.result.summary[:_MOST_ENTRIES_SHOWN]}
        return [best_rows[entry.label] for entry in self.result.entries if entry.label in best_rows]

    def _learning_curves(self) -> list[Curves]:
        """Plot the best entries' greedy policies, returns while learning, and any regret."""
        rows = self._rows_to_draw()
        plots = [self._greedy_policy_curves(rows)]
        if self._measures_error:
            return plots
        plots.append(self._single_curve("returns"))
        if all(row.regret is not None for row in rows):
            if any(math.isfinite(row.regret or 0) for row in rows):
                plots.append(self._single_curve("regret"))
            if all(run.steps == run.episodes for run in self.result.runs):
                # This is the usual curve for a bandit, whose episodes have one step.
                plots.append(self._single_curve("optimal-actions"))
        # The first plot's legend serves them all.
        return [plots[0], *(dataclasses.replace(plot, has_legend=False) for plot in plots[1:])]

    def _single_curve(self, kind: str) -> Curves:
        """Plot what the best entries did while learning. `kind` is one of `_SINGLE_CURVE_KINDS`."""
        rows = self._rows_to_draw()
        noun = self.objective.noun
        field, title, y_label = {
            "returns": ("online", ONLINE_TITLE, f"episode {noun}"),
            "total": ("totals", f"Cumulative {noun}", ""),
            "lengths": ("lengths", "Length of an episode", "steps"),
            "optimal-actions": ("optimal_shares", "Optimal actions", "share of the steps"),
            "regret": ("regrets", "Cumulative regret", ""),
        }[kind]
        lines = self._banded_lines(rows, [getattr(row, field) for row in rows])
        if rows and not lines:
            raise BellmapError(f"this comparison did not measure what a {kind} plot shows")
        curves = Curves(title, self.result.unit, y_label, lines, has_legend=True)
        if kind == "returns":
            return dataclasses.replace(curves, y_range=later_range(lines))
        if kind == "total":
            return curves
        return dataclasses.replace(curves, scale="from zero")

    def _greedy_policy_curves(self, rows: Sequence[EntrySummary]) -> Curves:
        """Plot how good each entry's greedy policy was at each checkpoint."""
        unit = self.result.unit
        measure = self.result.measure
        lines = self._banded_lines(rows, [row.curve for row in rows])
        if self._measures_error:
            title = "Error of the estimates"
            return Curves(title, unit, measure, lines, scale="from zero", has_legend=True)
        if not self._measures_loss:
            return Curves("Greedy play", unit, measure, lines, has_legend=True)

        y_label = f"{measure} of the greedy policy"
        # One seed's infinite loss makes a mean infinite, so then the medians are kept and drawn.
        medians = self._banded_lines(rows, [row.median_curve for row in rows])
        if medians:
            lines = medians
            y_label = f"median {y_label}"
        title = "Distance from the optimum"
        return Curves(title, unit, y_label, lines, scale="log with zero", has_legend=True)

    def _banded_lines(
        self, rows: Sequence[EntrySummary], bands: Sequence[Floats | None]
    ) -> list[Series]:
        """Return a line for each entry, or no lines if any entry lacks its band.

        A band has three rows over the checkpoints: a value, and the two ends of its interval.
        """
        lines = []
        for row, band in zip(rows, bands, strict=True):
            if band is None:
                return []
            # Between two checkpoints, no episode may have ended.
            is_known = ~np.isnan(band[0])
            values, low, high = band[:, is_known]
            checkpoints = self.result.checkpoints[is_known]
            lines.append(Series(row.entry.label, checkpoints, values, low, high))
        return lines

    def _learners_with_varied_settings(self) -> list[str]:
        """Return the learners that have every setting that was varied, the best first."""
        learners = []
        for row in self.result.summary:
            has_settings = self.result.varied.keys() <= row.entry.settings.keys()
            if has_settings and row.entry.learner not in learners:
                learners.append(row.entry.learner)
        return learners

    def _heatmap(self, learner: str) -> Heatmap:
        """Plot one learner's mean for each pair of values of the two varied settings."""
        comparison = self.result
        row_setting, column_setting = comparison.varied
        summaries = [row for row in comparison.summary if row.entry.learner == learner]
        row_values = self._axis_values(row_setting, summaries)
        column_values = self._axis_values(column_setting, summaries)
        means = np.full((len(row_values), len(column_values)), np.nan)
        for summary in summaries:
            row = row_values.index(summary.entry.settings.get(row_setting))
            column = column_values.index(summary.entry.settings.get(column_setting))
            means[row, column] = summary.mean
        return Heatmap(
            title=learner,
            axes={
                row_setting: list(map(_setting_text, row_values)),
                column_setting: list(map(_setting_text, column_values)),
            },
            values=means,
            value_name=f"mean {comparison.measure}",
            lower_is_better=comparison.measure != "greedy return" or self.objective.minimize,
        )

    def _axis_values(self, setting: str, summaries: Sequence[EntrySummary]) -> list[Any]:
        """Return the distinct values of a setting, in the order of the entries.

        None comes first if one of `summaries` left the setting at its default.
        """
        entries = self.result.entries
        values = [entry.settings[setting] for entry in entries if setting in entry.settings]
        if any(setting not in summary.entry.settings for summary in summaries):
            values.insert(0, None)
        return list(dict.fromkeys(values))

    def checkpoints(self) -> Sequence[float]:
        return list(self.result.checkpoints.tolist())

    def document(self) -> dict[str, Any]:
        comparison = self.result
        document = self.about() | self._result_facts("measure", "planned", "resumed")
        document["runs"] = [
            _row_document(comparison.entries[run.entry], run) for run in comparison.runs
        ]
        document["summary"] = [
            {"rank": rank} | _row_document(row.entry, row)
            for rank, row in enumerate(comparison.summary, 1)
        ]
        return document


def _have_same_mean(row: EntrySummary, other: EntrySummary) -> bool:
    return math.isclose(row.mean, other.mean, rel_tol=_SAME_MEAN)


def _shared_ranks(rows: Sequence[EntrySummary]) -> dict[EntrySummary, int]:
    """Rank some sorted rows from 1. Rows with the same mean share the first of their ranks."""
    ranks: dict[EntrySummary, int] = {}
    for position, row in enumerate(rows):
        ranks[row] = position + 1
        if position > 0 and _have_same_mean(row, rows[position - 1]):
            ranks[row] = ranks[rows[position - 1]]
    return ranks


def _row_document(entry: Entry, record: Trial | EntrySummary) -> dict[str, Any]:
    """Return one run of an entry, or the summary of its runs, without the curves."""
    document: dict[str, Any] = {
        "learner": entry.learner,
        "label": entry.label,
        "settings": {**entry.settings, **entry.used},
    }
    document |= fields_except(record, ["entry", *_CURVE_FIELDS])
    document["regret"] = record.regret
    document["online_return"] = _mean_online_return(record)
    return document


def _mean_online_return(record: Trial | EntrySummary) -> float:
    """Return the mean return while learning, or NaN if it was not measured."""
    if record.online_return is None:
        return math.nan
    if isinstance(record, Trial):
        return float(record.online_return)
    mean, _low, _high = record.online_return
    return float(mean)


def _online_return_text(row: EntrySummary) -> str:
    mean = _mean_online_return(row)
    return "-" if math.isnan(mean) else number(mean, 3)


def _setting_text(value: Any) -> str:
    return "default" if value is None else str(value)


def _steps_text(steps: float | None) -> str:
    return "-" if steps is None else f"{steps:,.0f}"


def _with_interval(value: float, interval: tuple[float, float]) -> str:
    """Write a value as "1.5 [1.2, 1.9]", or alone if it is infinite or has no interval."""
    low, high = interval
    if math.isnan(low) or math.isinf(value):
        return number(value, 3)
    return f"{number(value, 3)} [{number(low, 3)}, {number(high, 3)}]"


def _ranks_text(ranks: Sequence[int]) -> str:
    distinct = sorted(set(ranks))
    if len(distinct) <= _MOST_TIES_IN_TABLE:
        return ", ".join(map(str, distinct))
    return f"{len(ranks)} in ranks {ranks[0]}-{ranks[-1]}"
