"""Results as the JSON objects that `--json` prints."""

import json
import math
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.labels import Label, printed
from bellmap.results.comparison import Compared, Entry, MethodComparison
from bellmap.results.solution import Audit, Run, Solution
from bellmap.results.value_table import ValueTable


def dumps(document: dict[str, Any]) -> str:
    return json.dumps(document, allow_nan=False)


def strict(number: float) -> float | str | None:
    if math.isfinite(number):
        return number
    return None if math.isnan(number) else "-Infinity" if number < 0 else "Infinity"


def of_solution(solution: Solution) -> dict[str, Any]:
    gain = {} if solution.gain is None else {"gain": _by_state(solution.table, solution.gain)}
    return (
        _of_table(solution.table)
        | gain
        | {
            "start_value": strict(solution.start_value),
            "error_bound": solution.error_bound,
            "converged": bool(solution.converged),
            "method": solution.method,
            "iterations": solution.iterations,
            "note": solution.note,
        }
    )


def of_run(run: Run, audit: Audit | None) -> dict[str, Any]:
    greedy = run.greedy_return
    return _of_table(run.table) | {
        "learner": run.learner,
        "settings": dict(run.settings),
        "steps": run.steps,
        "episodes": run.episodes,
        "seed": run.seed,
        "interrupted": run.interrupted,
        "live": greedy is not None,
        "greedy_return": greedy and {name: strict(value) for name, value in vars(greedy).items()},
        "audit": audit and of_audit(audit),
        "note": run.note,
    }


def of_audit(audit: Audit) -> dict[str, Any]:
    space = audit.optimal.table.space
    return {
        "model": audit.optimal.table.name,
        "objective": str(audit.optimal.objective),
        "optimal_value": strict(audit.optimal_value),
        "policy_value": strict(audit.policy_value),
        "loss": strict(audit.loss),
        "wrong_states": list(map(printed, audit.wrong_states)),
        "never_ends": list(map(printed, audit.never_ends)),
        "success": audit.success and audit.success.probability,
        "actions": list(map(space.action_name, range(len(space.actions)))),
    }


def of_comparison(compared: Compared) -> dict[str, Any]:
    head = {"model": compared.name, "objective": str(compared.objective)}
    if isinstance(compared, MethodComparison):
        rows = [_plain(run, leaving_out=("residuals",)) for run in compared.runs]
        return head | {"runs": rows, "summary": sorted(rows, key=lambda row: row["seconds"])}
    return head | {
        "measure": compared.measure,
        "planned": compared.planned,
        "resumed": compared.resumed,
        "runs": [
            _named(compared.entries[run.entry])
            | _plain(run, leaving_out=("entry", "curve", "online"))
            for run in compared.runs
        ],
        "summary": [
            {"rank": rank}
            | _named(row.entry)
            | _plain(row, leaving_out=("entry", "curve", "online"))
            for rank, row in enumerate(compared.summary, start=1)
        ],
    }


def _named(entry: Entry) -> dict[str, Any]:
    return {"learner": entry.learner, "settings": dict(entry.settings)}


def _plain(record: object, leaving_out: tuple[str, ...]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return list(map(plain, value))
        return strict(value) if isinstance(value, float) else value

    return {name: plain(value) for name, value in vars(record).items() if name not in leaving_out}


def _of_table(table: ValueTable) -> dict[str, Any]:
    actions = [*map(_action, table.space.actions), None]
    played = (actions[action] for action in table.chosen_action.tolist())
    values = _by_state(table, table.V)
    return {
        "model": table.name,
        "objective": str(table.objective),
        "values": values,
        "policy": dict(zip(values, played, strict=True)),
    }


def _by_state(table: ValueTable, numbers: Floats) -> dict[str, Any]:
    listed = numbers.tolist() if np.isfinite(numbers).all() else map(strict, numbers.tolist())
    return dict(zip(map(printed, table.space.states), listed, strict=True))


def _action(label: Label) -> int | str:
    return label if isinstance(label, int) else printed(label)
