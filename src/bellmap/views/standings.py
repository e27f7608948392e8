"""A comparison in words and table cells, which the terminal, figures and the report share."""

import math
from collections.abc import Sequence

from bellmap.core.comparisons import Compared, Comparison, MethodComparison, MethodTrial
from bellmap.views.wording import counted, number, percent, visible

_FAILURES_SHOWN = 5


def heading(compared: Compared) -> str:
    varies = (
        "gamma" in compared.varied
        if isinstance(compared, Comparison)
        else len({run.gamma for run in compared.runs}) > 1
    )
    objective = str(compared.objective)
    return f"{compared.name}: {objective.split(', gamma')[0] + ', at several gammas' if varies else objective}"


def scope(compared: Compared) -> str:
    """Say what was run and what is measured."""
    if isinstance(compared, MethodComparison):
        return "Error is the largest difference from values proved far more tightly."
    meaning = {
        "loss": "loss is the exact value that the greedy policy gives up from the start",
        "relative loss": "relative loss is the share of its own gamma's optimum that the greedy policy gives up",
        "greedy return": "there is no model, so policies are graded by greedy play",
    }[compared.measure]
    return f"{counted(len(compared.runs), 'run')} of {compared.checkpoints[-1]:,.0f} {compared.unit}; {meaning}."


def conclusion(compared: Compared) -> str:
    if isinstance(compared, MethodComparison):
        quickest = min(compared.runs, key=lambda run: run.seconds)
        fewest = min(compared.runs, key=lambda run: run.iterations)
        return f"{method_label(compared, quickest)} is quickest, and {method_label(compared, fewest)} takes the fewest iterations"
    if not compared.summary:
        return "no run has finished"
    best = compared.summary[0]
    lead = f"{best.entry.label} has {'a' if len(compared.summary) == 1 else 'the best'} mean {compared.measure}{' of' if len(compared.summary) == 1 else ','} {number(best.mean, 3)}"
    if best.tied_with:
        others = [compared.summary[rank - 1].entry.label for rank in best.tied_with]
        named = " or ".join(others) if len(others) <= 3 else f"{len(others)} others"
        return f"{lead}, but with these seeds it cannot be told apart from {named}"
    return lead + (", clearly ahead of the rest" if len(compared.summary) > 1 else "")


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
            f"stopped after {len(compared.runs):,} of {compared.planned:,} runs; run it again to resume"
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
