"""The sentences of an audit: its verdict and its notes."""

import math

import numpy as np

from bellmap.planning.solution import ENDINGS_AVERAGE_ZERO, averages_endings, note_without_endings
from bellmap.results.audit import Audit
from bellmap.views.presenters.wording import (
    LARGEST_RATIO_IN_PERCENT,
    counted,
    number,
    percent,
    start_notes,
    worth_phrase,
)

# The two values get more than the usual digits if it takes more to tell them apart, up to about
# where rounding errors begin.
_USUAL_DIGITS = 4
_MOST_DIGITS = 12
# The loss is also set against that of random play if that share is this many times as large. The
# share of the optimum would then flatter the policy, as when a constant is added to every reward.
_FLATTERY_FACTOR = 2

# A table with one of these mistakes may be sound apart from it, so the verdict names it.
_MISREADINGS = {
    "negated": "its signs seem to be the wrong way round",
    "rows-for-columns": "its rows seem to be swapped for columns",
    "action-order": "its actions seem to be in another order",
}


def is_uninformative(audit: Audit) -> bool:
    """Whether the loss is 0 only because average reward counts every ending alike."""
    return averages_endings(audit.optimal) and not audit.loss


def audit_verdict(audit: Audit) -> str:
    """Say what the policy loses, in how many states it chooses badly, and how its episodes end."""
    if is_uninformative(audit):
        worth = worth_phrase(audit.optimal.objective, "0")
        return f"{worth}, which does not show that it is good: {ENDINGS_AVERAGE_ZERO}"

    clauses = [_loss_clause(audit), _mistakes_clause(audit)]
    n_endless = np.count_nonzero(audit.endless & audit.reachable)
    if n_endless:
        clauses.append(f"it never finishes from {counted(n_endless, 'state')}")
    success = audit.success
    if success:
        clause = f"{success.verb} {percent(success.probability)} of the time"
        if success.step_limit:
            clause += f" within the {success.step_limit:,}-step limit"
        clauses.append(clause)
    if audit.loss and audit.cause in _MISREADINGS:
        clauses.append(f"this is the table as given, but {_MISREADINGS[audit.cause]}")
    elif audit.loss and _has_wrong_values(audit):
        clauses.append(f"its values are {_value_error_phrase(audit)}")
    return "; ".join(clauses)


def _has_wrong_values(audit: Audit) -> bool:
    if audit.finding is None or audit.value_error is None:
        return False
    return audit.finding.has_wrong_values


def _value_error_phrase(audit: Audit) -> str:
    assert audit.value_error is not None
    return f"off by {number(audit.value_error, 3)} (root mean square)"


def _loss_clause(audit: Audit) -> str:
    """Say what the policy is worth from the start, and how that compares with the optimum."""
    digits = _digits_to_tell_apart(audit)
    worth = worth_phrase(audit.optimal.objective, number(audit.policy_value, digits))
    best = "the optimum" if audit.optimal.converged else "the best policy found"
    loss = number(audit.loss, 3)

    if math.isinf(audit.optimal_value):
        clause = f"{worth}, as is every policy"
        optimal_start_values = audit.optimal.V[audit.optimal.table.start > 0]
        if np.isfinite(optimal_start_values).any():
            outcome = f"loses {loss} against" if audit.loss else "matches"
            clause += f"; from the starts that can avoid endless loss, it {outcome} {best}"
        return clause
    if audit.loss:
        clause = f"{worth}; {best} is {number(audit.optimal_value, digits)}, so it loses {loss}"
        shares = _loss_shares(audit)
        return f"{clause} ({shares})" if shares else clause
    if _has_wrong_values(audit):
        error = _value_error_phrase(audit)
        return f"{worth}, as much as {best}, but it comes from wrong values, which are {error}"
    if audit.is_proved:
        return f"{worth}, which is the optimum"
    return f"{worth}, as much as the best policy found, but no bound shows that to be optimal"


def _digits_to_tell_apart(audit: Audit) -> int:
    """Return to how many digits the two values must be written for a loss to show."""
    if not audit.loss:
        return _USUAL_DIGITS
    for digits in range(_USUAL_DIGITS, _MOST_DIGITS):
        if number(audit.policy_value, digits) != number(audit.optimal_value, digits):
            return digits
    return _MOST_DIGITS


def _loss_shares(audit: Audit) -> str | None:
    """Give the loss as a share of the optimum, and of random play's loss where that says more."""
    relative = audit.relative_loss
    normalized = audit.normalized_loss
    of_optimum = percent(relative) if relative < LARGEST_RATIO_IN_PERCENT else None
    if not normalized:
        return of_optimum

    if normalized < LARGEST_RATIO_IN_PERCENT:
        of_random_play = f"{percent(normalized)} of what random play loses"
    else:
        of_random_play = f"{number(normalized, 2)} times what random play loses"
    if of_optimum is None:
        return of_random_play
    if normalized > _FLATTERY_FACTOR * relative:
        return f"{of_optimum} of the optimum, or {of_random_play}"
    return of_optimum


def _circling_clause(audit: Audit) -> str:
    """Count the states whose tied actions circle, and apart from them, those that choose worse."""
    n_circling = np.count_nonzero(audit.circling & audit.reachable)
    n_worse = np.count_nonzero(audit.wrong & audit.reachable) - n_circling
    clause = (
        f"it circles: in {counted(n_circling, 'state')} its action ties with the best for one "
        "step, but leads round a loop for ever"
    )
    if n_worse:
        clause += f", and in {n_worse:,} more it chooses a worse action"
    return clause if audit.loss else f"{clause}, at no loss from the start"


def _mistakes_clause(audit: Audit) -> str:
    """Count the states that choose a worse action, and apart from them, the unreachable ones."""
    if (audit.circling & audit.reachable).any():
        return _circling_clause(audit)
    n_reachable = np.count_nonzero(audit.wrong & audit.reachable)
    n_unreachable = np.count_nonzero(audit.wrong & ~audit.reachable)
    if n_reachable:
        clause = f"{counted(n_reachable, 'state', 'choose')} a worse action"
        if not audit.loss:
            clause += ", at no loss from the start"
        if n_unreachable:
            clause += f", as do {n_unreachable:,} that no episode can reach"
        return clause
    if n_unreachable:
        states = counted(n_unreachable, "state")
        return f"only {states} that no episode can reach would choose worse"
    if audit.is_proved and not audit.loss:
        return "every state chooses a best action"
    return "no state can be shown to choose worse"


def audit_notes(audit: Audit) -> list[str]:
    """Gather the diagnosis, and the notes of the audit, the run and the two solves."""
    run = audit.run
    notes = []
    if audit.diagnosis:
        # A note has no capital and no full stop of its own.
        notes.append(audit.diagnosis[0].lower() + audit.diagnosis[1:].removesuffix("."))
    if audit.note:
        notes.append(audit.note)
    if run and run.note:
        notes.append(run.note)

    optimum_note = audit.optimal.note
    if is_uninformative(audit):
        # The verdict already gives the part about endings.
        optimum_note = note_without_endings(audit.optimal)
    if optimum_note:
        notes.append(f"the optimum: {optimum_note}")
    if not audit.played.converged:
        notes.append(f"the policy: {audit.played.note}")

    return notes + start_notes(audit.optimal.table)
