"""A comparison in words and table cells, which the terminal, figures and the report share."""

import math
from collections.abc import Sequence

from bellmap.results.comparison import Compared, MethodComparison, MethodTrial
from bellmap.views.wording import counted, number, percent, visible

_FAILURES_SHOWN = 5
_MEASURES = {
    "loss": "loss is the exact value that the greedy policy gives up from the start",
    "relative loss": "relative loss is the share of its own gamma's optimum that is given up",
    "greedy return": "there is no model, so policies are graded by greedy play",
}


def heading(compared: Compared) -> str:
    objective = str(compared.objective)
    if len(set(compared.columns()["gamma"])) > 1:
        objective = f"{objective.split(', gamma')[0]}, at several gammas"
    return f"{compared.name}: {objective}"


def scope(compared: Compared) -> str:
    """Say what was run and what is measured."""
    if isinstance(compared, MethodComparison):
        return "Error is the largest difference from values proved far more tightly."
    budget = f"{compared.checkpoints[-1]:,.0f} {compared.unit}"
    return f"{counted(len(compared.runs), 'run')} of {budget}; {_MEASURES[compared.measure]}."


def conclusion(compared: Compared) -> str:
    if isinstance(compared, MethodComparison):
        quickest = method_label(compared, min(compared.runs, key=lambda run: run.seconds))
        fewest = method_label(compared, min(compared.runs, key=lambda run: run.iterations))
        other = "" if fewest == quickest else f"{fewest} "
        return f"{quickest} is quickest, and {other}takes the fewest iterations"
    if not compared.summary:
        return "no run has finished"
    best = compared.summary[0]
    if len(compared.summary) == 1:
        return f"{best.entry.label} has a mean {compared.measure} of {number(best.mean, 3)}"
    lead = f"{best.entry.label} has the best mean {compared.measure}, {number(best.mean, 3)}"
    if not best.tied_with:
        return f"{lead}, clearly ahead of the rest"
    others = [compared.summary[rank - 1].entry.label for rank in best.tied_with]
    named = " or ".join(others) if len(others) <= 3 else f"{len(others)} others"
    return f"{lead}, but with these seeds it cannot be told apart from {named}"


def notes(compared: Compared) -> list[str]:
    if isinstance(compared, MethodComparison):
        return [f"{method_label(compared, run)}: {run.note}" for run in compared.runs if run.note]
    found = [
        f"{compared.entries[run.entry].label} failed with seed {run.seed}: {run.error}"
        for run in compared.failures[:_FAILURES_SHOWN]
    ]
    if len(compared.failures) > _FAILURES_SHOWN:
        found.append(f"{len(compared.failures) - _FAILURES_SHOWN:,} more runs failed")
    if compared.resumed:
        found.append(f"resumed, with {counted(compared.resumed, 'run')} from an earlier attempt")
    if len(compared.runs) < compared.planned:
        found.append(
            f"stopped after {len(compared.runs):,} of {compared.planned:,} runs; repeat to resume"
        )
    return found


def method_label(compared: MethodComparison, run: MethodTrial) -> str:
    varied = (
        name
        for name in ("gamma", "tol")
        if len({getattr(each, name) for each in compared.runs}) > 1
    )
    return " ".join([run.method, *(f"{name}={getattr(run, name):g}" for name in varied)])


def cells(compared: Compared) -> dict[str, Sequence[str]]:
    """Return the ranked table, by column."""
    if isinstance(compared, MethodComparison):
        runs = compared.runs
        return {
            "method": [method_label(compared, run) for run in runs],
            "iterations": [f"{run.iterations:,}" for run in runs],
            "seconds": [number(run.seconds, 2) for run in runs],
            "error": [f"{run.error:.1e}" for run in runs],
            "proved bound": [
                "none" if run.error_bound is None else f"{1.05 * run.error_bound:.1e}"
                for run in runs
            ],
        }
    rows = compared.summary
    table: dict[str, Sequence[str]] = {
        "rank": [str(rank) for rank in range(1, len(rows) + 1)],
        "learner": [visible(row.entry.label) for row in rows],
        f"mean {compared.measure} [95%]": [
            _with_interval(row.mean, row.mean_interval) for row in rows
        ],
        "interquartile mean [95%]": [_with_interval(row.iqm, row.iqm_interval) for row in rows],
    }
    if compared.measure != "greedy return":
        table["within 1%"] = [percent(row.share_near or 0) for row in rows]
        table["steps to 1%"] = [
            "-" if row.steps_to_near is None else f"{row.steps_to_near:,.0f}" for row in rows
        ]
    table["seconds a run"] = [number(row.seconds, 2) for row in rows]
    if any(row.tied_with for row in rows):
        table["tied with"] = [_ranks(row.tied_with) for row in rows]
    return table


def _with_interval(value: float, interval: tuple[float, float]) -> str:
    ends = (
        "" if math.isnan(interval[0]) else f" [{number(interval[0], 3)}, {number(interval[1], 3)}]"
    )
    return number(value, 3) + ends


def _ranks(ranks: Sequence[int]) -> str:
    return (
        ", ".join(map(str, ranks)) if len(ranks) <= 4 else f"{len(ranks)} of {ranks[0]}-{ranks[-1]}"
    )
