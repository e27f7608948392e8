"""Describing comparisons of learners, and of solver methods."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from bellmap._util.spelling import visible
from bellmap.results.comparison import FEWEST_TO_TELL, Comparison, Entry, MethodComparison
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import (
    Bars,
    Curves,
    Heatmap,
    Plot,
    Series,
    TextTable,
    later_range,
)
from bellmap.views.presenters.run import ONLINE
from bellmap.views.presenters.solution import convergence
from bellmap.views.presenters.wording import counted, number, percent, upper_bound

ComparedT = TypeVar("ComparedT", Comparison, MethodComparison)
_FAILURES_SHOWN, _MOST_CURVES = 5, 12
# A method is slower only beyond this factor and these seconds, which a machine's load can explain.
_TIMING_MARGIN, _TIMING_FLOOR = 1.5, 0.0003
_MEASURES = {
    "loss": "loss is the exact value that the greedy policy gives up from the start",
    "relative loss": "relative loss is the share of its own gamma's optimum that is given up",
    "greedy return": "there is no model, so policies are graded by greedy play",
}


class _Ranking(Presenter[ComparedT]):
    def heading(self) -> str:
        if len(set(self.columns()["gamma"])) == 1:
            return super().heading()
        return (
            f"{super().heading().rpartition(', gamma')[0] or super().heading()}, at several gammas"
        )

    def headline(self) -> str:
        # The verdict starts with a name, which keeps its letter case.
        return super().headline() or "" if self.objective.fitted else f"{self.verdict()}."


@presents(Comparison)
class ComparisonPresenter(_Ranking[Comparison]):
    """Learners ranked over seeds."""

    def summary(self) -> list[str]:
        found = self.result
        budget = f"{found.checkpoints[-1]:,.0f} {found.unit}"
        return [f"{counted(len(found.runs), 'run')} of {budget}; {_MEASURES[found.measure]}."]

    def verdict(self) -> str:
        rows, measure = self.result.summary, self.result.measure
        if not rows:
            return "no run has finished"
        best = rows[0]
        if len(rows) == 1:
            return f"{best.entry.label} has a mean {measure} of {number(best.mean, 3)}"
        lead = f"{best.entry.label} has the best mean {measure}, {number(best.mean, 3)}"
        if not best.tied_with:
            return f"{lead}, clearly ahead of the rest{self._online_clause()}"
        others = [rows[rank - 1].entry.label for rank in best.tied_with]
        named = " or ".join(others) if len(others) <= 3 else f"{len(others)} others"
        tied = f"{lead}, but with these seeds it cannot be told apart from {named}"
        return tied + self._online_clause()

    def _online_clause(self) -> str:
        """Name an entry that did clearly better than the winner while it was learning."""
        best, *others = self.result.summary
        sign, ours = self.objective.sign, best.online_return
        if ours is None or self.result.measure == "relative loss":
            return ""
        ahead = [
            (sign * row.online_return[0], row.entry.label)
            for row in others
            if row.online_return is not None and min(row.runs, best.runs) >= FEWEST_TO_TELL
            if (sign * row.online_return).min() > (sign * ours).max()
        ]
        if not ahead:
            return ""
        earned, label = max(ahead)
        verb = "pays less" if self.objective.minimize else "earns more"
        both = f"{number(sign * earned, 3)} an episode against {number(ours[0], 3)}"
        return f"; {label} {verb} while learning, {both}"

    def notes(self) -> list[str]:
        found, failures = self.result, self.result.failures
        notes = [
            f"{found.entries[run.entry].label} failed with seed {run.seed}: {run.error}"
            for run in failures[:_FAILURES_SHOWN]
        ]
        if len(failures) > _FAILURES_SHOWN:
            notes.append(f"{len(failures) - _FAILURES_SHOWN:,} more runs failed")
        for at, entry in enumerate(found.entries[:_MOST_CURVES]):
            losses = np.array(
                [run.loss for run in found.runs if run.entry == at and run.loss is not None]
            )
            if endless := np.count_nonzero(np.isinf(losses)):
                finite = losses[np.isfinite(losses)]
                rest = (
                    f"; the others lose {number(finite.mean(), 3)} on average"
                    if len(finite)
                    else ""
                )
                notes.append(
                    f"with {endless:,} of {counted(len(losses), 'seed')}, the greedy policy of "
                    f"{entry.label} may never finish, so its loss is infinite{rest}"
                )
        if found.resumed:
            notes.append(f"resumed, with {counted(found.resumed, 'run')} from an earlier attempt")
        if len(found.runs) < found.planned:
            notes.append(
                f"stopped after {len(found.runs):,} of {found.planned:,} runs; repeat to resume"
            )
        return notes

    def tables(self) -> list[TextTable]:
        rows, measure = self.result.summary, self.result.measure
        cells: dict[str, Sequence[str]] = {
            "rank": [str(rank) for rank in range(1, len(rows) + 1)],
            "learner": [visible(row.entry.label) for row in rows],
            f"mean {measure} [95%]": [_with_interval(row.mean, row.mean_interval) for row in rows],
            "interquartile mean [95%]": [_with_interval(row.iqm, row.iqm_interval) for row in rows],
        }
        if measure != "greedy return":
            cells["within 1%"] = [percent(row.share_near or 0) for row in rows]
            cells["steps to 1%"] = [
                "-" if row.steps_to_near is None else f"{row.steps_to_near:,.0f}" for row in rows
            ]
        if all(row.regret is not None for row in rows):
            cells["regret"] = [number(row.regret or 0.0, 3) for row in rows]
        if all(row.online_return is not None for row in rows):
            online = (
                math.nan if row.online_return is None else row.online_return[0] for row in rows
            )
            cells[f"online {self.objective.noun}"] = [
                "-" if math.isnan(each) else number(each, 3) for each in online
            ]
        cells["seconds a run"] = [number(row.seconds, 2) for row in rows]
        if any(row.tied_with for row in rows):
            cells["tied with"] = [_ranks(row.tied_with) for row in rows]
        return [TextTable("Results", cells, ("learner", "tied with"))]

    def plots(self, kind: str) -> Sequence[Plot]:
        """Two varied settings give a heatmap for each learner, unless `kind` is "learning"."""
        found = self.result
        crossed = (
            row.entry for row in found.summary if found.varied.keys() <= row.entry.settings.keys()
        )
        learners = dict.fromkeys(entry.learner for entry in crossed)
        if len(found.varied) == 2 and learners and kind != "learning":
            return list(map(self._heatmap, learners))
        rows, x = found.summary[:_MOST_CURVES], found.checkpoints

        def lines(name: str) -> list[Series]:
            bands = [getattr(row, name) for row in rows]
            if any(band is None for band in bands):
                return []
            # Between two checkpoints, no episode may have ended.
            known = [~np.isnan(band[0]) for band in bands]
            parts = zip(rows, bands, known, strict=True)
            return [Series(row.entry.label, x[kept], *band[:, kept]) for row, band, kept in parts]

        first = Curves("Greedy play", found.unit, found.measure, lines("curve"), has_key=True)
        if found.measure != "greedy return":
            # One seed's infinite loss would wipe a mean out.
            medians = lines("median_curve")
            y_label = f"{'median ' * bool(medians)}{found.measure} of the greedy policy"
            series = medians or first.series
            first = Curves(
                "Distance from the optimum", found.unit, y_label, series, "log with zero", True
            )
        online, noun = lines("online"), f"episode {self.objective.noun}"
        plots = [first, Curves(ONLINE, found.unit, noun, online, y_range=later_range(online))]
        if (regrets := lines("regrets")) and any(np.isfinite(each.y[-1]) for each in regrets):
            plots.append(Curves("Cumulative regret", found.unit, "", regrets, "from zero"))
        return plots

    def checkpoints(self) -> Sequence[float]:
        return list(self.result.checkpoints.tolist())

    def document(self) -> dict[str, Any]:
        found = self.result
        runs = [_row(found.entries[run.entry], run) for run in found.runs]
        ranked = [
            {"rank": rank} | _row(row.entry, row) for rank, row in enumerate(found.summary, 1)
        ]
        return (
            self.about()
            | self._fields("measure planned resumed")
            | {"runs": runs, "summary": ranked}
        )

    def _heatmap(self, learner: str) -> Heatmap:
        found = self.result
        axes = {
            name: [
                *dict.fromkeys(
                    each.settings[name] for each in found.entries if name in each.settings
                )
            ]
            for name in found.varied
        }
        means = np.full([len(values) for values in axes.values()], np.nan)
        for row in (row for row in found.summary if row.entry.learner == learner):
            means[*(values.index(row.entry.settings[name]) for name, values in axes.items())] = (
                row.mean
            )
        labels: Any = {name: list(map(str, values)) for name, values in axes.items()}
        lower_is_better = found.measure != "greedy return" or self.objective.minimize
        return Heatmap(learner, labels, means, f"mean {found.measure}", lower_is_better)


@presents(MethodComparison)
class MethodsPresenter(_Ranking[MethodComparison]):
    """Solver methods by iterations, time and error."""

    def summary(self) -> list[str]:
        return ["Error is the largest difference from values proved far more tightly."]

    def verdict(self) -> str:
        runs = self._labelled()
        quickest = min(runs.values(), key=lambda run: run.seconds)
        reach = _TIMING_MARGIN * (quickest.seconds + quickest.noise) + _TIMING_FLOOR
        level = [label for label, run in runs.items() if run.seconds <= reach]
        least = min(run.iterations for run in runs.values())
        fewest = [label for label, run in runs.items() if run.iterations == least]
        speed = f"{level[0]} is quickest"
        if len(level) > 1:
            speed = f"{_joined(level)} are as quick as each other, within timing noise"
        return f"{speed}; {_joined(fewest)} take{'s' * (len(fewest) == 1)} the fewest iterations"

    def notes(self) -> list[str]:
        return [f"{label}: {run.note}" for label, run in self._labelled().items() if run.note]

    def tables(self) -> list[TextTable]:
        runs = self._labelled().values()
        cells: dict[str, Sequence[str]] = {
            "method": list(self._labelled()),
            "iterations": [f"{run.iterations:,}" for run in runs],
            "seconds": [number(run.seconds, 2) for run in runs],
            "error": [number(run.error, 2) for run in runs],
            "proved bound": [
                "none" if run.error_bound is None else upper_bound(run.error_bound) for run in runs
            ],
        }
        return [TextTable("Results", cells, ["method"])]

    def plots(self, kind: str) -> Sequence[Plot]:
        runs = self._labelled()
        labels = [
            f"{run.iterations:,} iterations, error {number(run.error, 1)}" for run in runs.values()
        ]
        return [
            convergence({label: run.residuals for label, run in runs.items()}),
            Bars("Time", "seconds", list(runs), [run.seconds for run in runs.values()], labels),
        ]

    def document(self) -> dict[str, Any]:
        rows = [_scalars(run, "residuals") for run in self.result.runs]
        return self.about() | {
            "runs": rows,
            "summary": sorted(rows, key=lambda row: row["seconds"]),
        }

    def _labelled(self) -> dict[str, Any]:
        runs = self.result.runs
        varied = [
            name for name in ("gamma", "tol") if len({getattr(run, name) for run in runs}) > 1
        ]
        return {
            " ".join([run.method, *(f"{name}={getattr(run, name):.15g}" for name in varied)]): run
            for run in runs
        }


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _row(entry: Entry, record: Any) -> dict[str, Any]:
    named = {
        "learner": entry.learner,
        "label": entry.label,
        "settings": {**entry.settings, **entry.used},
    }
    online = np.ravel(np.array(record.online_return, np.float64))[0]
    curves = "curve", "median_curve", "online", "regrets"
    extra = {"regret": record.regret, "online_return": float(online)}
    return named | _scalars(record, "entry", *curves) | extra


def _scalars(record: Any, *leaving_out: str) -> dict[str, Any]:
    names = (field.name for field in dataclasses.fields(record))
    return {name: getattr(record, name) for name in names if name not in leaving_out}


def _with_interval(value: float, interval: tuple[float, float]) -> str:
    low, high = (number(end, 3) for end in interval)
    return number(value, 3) + (
        "" if math.isnan(interval[0]) or math.isinf(value) else f" [{low}, {high}]"
    )


def _ranks(ranks: Sequence[int]) -> str:
    return (
        ", ".join(map(str, ranks))
        if len(ranks) <= 4
        else f"{len(ranks)} in ranks {ranks[0]}-{ranks[-1]}"
    )
