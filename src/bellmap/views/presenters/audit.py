"""What a result comes to, in plain words."""

import math

import numpy as np

from bellmap.results.comparison import NEAR, Compared
from bellmap.results.solution import Audit, Run, Solution
from bellmap.views.presenters import comparison as standings
from bellmap.views.wording import counted, number, percent

Judged = Solution | Run | Audit | Compared
_LONGEST_NUMBER, _MOST_SETTINGS = 12, 6


def verdict(result: Judged) -> str:
    """Return one sentence that says how good a result is."""
    if isinstance(result, Compared):
        return standings.conclusion(result)
    if isinstance(result, Audit):
        return "; ".join(_audit_clauses(result))
    return "; ".join(
        _solution_clauses(result) if isinstance(result, Solution) else _run_clauses(result)
    )


def remarks(result: Judged) -> list[str]:
    """Return what else the reader should know: notes, and what to try if a run fell short."""
    if isinstance(result, Compared):
        return standings.notes(result)
    if not isinstance(result, Audit):
        return [result.note] if result.note else []
    run = result.run
    found = [
        *filter(None, [result.note]),
        *(remarks(run) if run else []),
        *(f"the optimum: {note}" for note in remarks(result.optimal)),
        *([] if result.played.converged else [f"the policy: {result.played.note}"]),
    ]
    if run and result.relative_loss > NEAR:
        found.append(_advice(run, result))
    return found


def training_summary(run: Run) -> str:
    listed = [f", {name} {value}" for name, value in run.settings.items() if value is not None]
    given = "".join(listed) if len(listed) <= _MOST_SETTINGS else ""
    stopped = ", interrupted" if run.interrupted else ""
    return (
        f"{run.learner}{given}: {counted(run.steps, 'step')}, "
        f"{counted(run.episodes, 'episode')}, seed {run.seed}{stopped}"
    )


def _worth(result: Solution | Run, value: str) -> str:
    per_step = " a step" if result.objective.average else ""
    return f"{'costs' if result.objective.minimize else 'worth'} {value}{per_step} from the start"


def _solution_clauses(solution: Solution) -> list[str]:
    bound = solution.error_bound
    what = "gain" if solution.objective.average else "value"
    how = "" if solution.method == "evaluation" else f"{solution.method}, "
    return [
        _worth(solution, number(solution.start_value, 6)),
        "no error bound is proved"
        if bound is None
        else f"every {what} is proved to within {1.05 * bound:.1e}",
        f"{'' if solution.converged else 'not converged: '}{how}"
        f"{counted(solution.iterations, 'iteration')}",
    ]


def _run_clauses(run: Run) -> list[str]:
    if run.greedy_return is None:
        return [f"by its own estimate, {_worth(run, number(run.start_value))}"]
    verb = "costs" if run.objective.minimize else "earns"
    return [
        f"greedy play {verb} {run.greedy_return} an episode, undiscounted, "
        f"over {counted(run.greedy_return.count, 'fresh episode')}"
    ]


def _loss_clauses(audit: Audit) -> list[str]:
    proved = audit.optimal.converged and audit.played.converged
    best = "the optimum" if audit.optimal.converged else "the best policy found"
    if math.isinf(audit.optimal_value):
        starts = audit.optimal.table.start > 0
        clauses = [f"{_worth(audit.played, number(audit.policy_value))}, as is every policy"]
        if not np.isfinite(audit.optimal.V[starts]).any():
            return clauses
        outcome = f"loses {number(audit.loss, 3)} against" if audit.loss else "matches"
        return [*clauses, f"from the starts that can avoid endless loss, it {outcome} {best}"]
    values, digits = (audit.policy_value, audit.optimal_value), 4
    while (
        audit.loss
        and len({number(value, digits) for value in values}) == 1
        and digits < _LONGEST_NUMBER
    ):
        digits += 1
    clauses = [_worth(audit.played, number(audit.policy_value, digits))]
    if audit.loss:
        share = f" ({percent(audit.relative_loss)})" if audit.relative_loss < 10 else ""
        optimum = f"{best} is {number(audit.optimal_value, digits)}"
        return [*clauses, f"{optimum}, so it loses {number(audit.loss, 3)}{share}"]
    if proved:
        return [f"{clauses[0]}, which is the optimum"]
    return [
        f"{clauses[0]}, as much as the best policy found, but no bound shows that to be optimal"
    ]


def _audit_clauses(audit: Audit) -> list[str]:
    clauses = _loss_clauses(audit)
    wrong, unmet = (
        np.count_nonzero(audit.wrong & met) for met in (audit.reachable, ~audit.reachable)
    )
    if wrong:
        more = f", as do {unmet:,} that no episode can reach" if unmet else ""
        clauses.append(f"{counted(wrong, 'state', 'choose')} a worse action{more}")
    elif unmet:
        clauses.append(
            f"only {counted(unmet, 'state')} that no episode can reach would choose worse"
        )
    elif audit.optimal.converged and audit.played.converged and not audit.loss:
        clauses.append("every state chooses a best action")
    else:
        clauses.append("no state can be shown to choose worse")
    if endless := np.count_nonzero(audit.endless & audit.reachable):
        clauses.append(f"it never finishes from {counted(endless, 'state')}")
    if success := audit.success:
        limit = f" within the {success.step_limit:,}-step limit" if success.step_limit else ""
        verb = "succeeds" if success.at_goal else "finishes"
        clauses.append(f"{verb} {percent(success.probability)} of the time{limit}")
    return clauses


def _advice(run: Run, audit: Audit) -> str:
    tuned = [
        name
        for name in ("alpha", "epsilon", "temperature", "bonus")
        if run.settings.get(name) is not None
    ]
    tries = []
    if tuned and run.learner != "dqn":
        tries.append(f"leave out {' and '.join(tuned)}, whose defaults adapt to the task")
    tries.append(f"give it more steps, such as {4 * max(run.steps, 25_000):,}")
    if run.learner not in ("q-learning", "prioritized-sweeping"):
        tries.append("use q-learning")
    unseen = np.count_nonzero(audit.reachable & ~run.table.visited) if audit.believed else 0
    cause = f" ({counted(unseen, 'reachable state')} went unvisited)" if unseen else ""
    return f"to close the gap{cause}, {', or '.join(tries)}"
