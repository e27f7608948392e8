"""The sentences of an audit: its verdict and its notes."""

import math

import numpy as np

from bellmap.planning.solution import ENDINGS_AVERAGE_ZERO, averages_endings, note_without_endings
from bellmap.results.audit import Audit, Success
from bellmap.views.presenters.audit_mistakes import first_change, policy_name
from bellmap.views.presenters.wording import (
    GIVEN,
    counted,
    is_worth_phrase,
    number,
    percent,
    sentences,
    start_notes,
    worth_clause,
    worth_verb,
)

# The two values get more than the usual digits if it takes more to tell them apart, up to about
# where rounding errors begin.
_USUAL_DIGITS = 4
_MOST_DIGITS = 12
# The loss is also set against that of random play if that share is this many times as large. The
# share of the optimum would then flatter the policy, as when a constant is added to every reward.
_FLATTERY_FACTOR = 2
# A loss within this share of that of random play counts as the same.
_LIKE_RANDOM = 0.005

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
    """Say whether to keep the policy, what it loses, in how many states, and how episodes end."""
    if is_uninformative(audit):
        is_worth = is_worth_phrase(audit.optimal.objective, "0")
        return (
            f"{policy_name(audit)} {is_worth}, which does not show that it is good: "
            f"{ENDINGS_AVERAGE_ZERO}"
        )

    clauses = [_decision_clause(audit), _loss_clause(audit), _mistakes_clause(audit)]
    n_endless = np.count_nonzero(audit.endless & audit.reachable)
    if n_endless:
        clauses.append(f"it never finishes from {counted(n_endless, 'state')}")
    success = telling_success(audit)
    if success:
        clause = f"it {success.verb} {percent(success.probability)} of the time"
        if success.step_limit:
            clause += f" within the {success.step_limit:,}-step limit"
        clauses.append(clause)
    if audit.loss and audit.cause not in _MISREADINGS and _has_wrong_values(audit):
        clauses.append(f"its values are {_value_error_phrase(audit)}")
    return sentences(*clauses)


def telling_success(audit: Audit) -> Success | None:
    """Return the chance of success, unless all that it says is that every episode ends.

    That holds of good and bad policies alike, as in a bandit, and would read as praise.
    """
    success = audit.success
    if success is None or success.at_goal:
        return success
    return None if percent(success.probability) == "100%" else success


def _decision_clause(audit: Audit) -> str:
    """Say what to do with the policy. Nobody mends a learned one state by state."""
    policy = policy_name(audit)
    if not audit.loss:
        if math.isinf(audit.optimal_value):
            return "no policy can avoid endless loss"
        if _has_wrong_values(audit):
            return f"check the values behind {policy}"
        return f"keep {policy}" if audit.is_proved else f"no change is shown to improve {policy}"
    if audit.cause in _MISREADINGS:
        return f"check the table, since {_MISREADINGS[audit.cause]}"
    if policy != GIVEN:
        return f"{policy} is nearly optimal" if audit.is_near else f"improve {policy}"
    change = first_change(audit)
    if change is None:
        return f"change {policy}"
    is_only_change = np.count_nonzero(audit.wrong & audit.reachable) == 1
    if is_only_change and audit.stage_regret is None:
        return f"change {policy} {change}"
    return f"change {policy}, above all {change}"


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
    objective = audit.optimal.objective
    subject = "it"
    if math.isinf(audit.optimal_value):
        subject = policy_name(audit)
    elif audit.loss and audit.cause in _MISREADINGS:
        subject = "for the table as given, the policy"
    elif not audit.loss and _has_wrong_values(audit):
        subject = "the policy"
    elif audit.loss:
        subject = "as it stands, it"
    worth = worth_clause(subject, objective, number(audit.policy_value, digits))
    best = "the optimum" if audit.optimal.converged else "the best policy found"
    loss = number(audit.loss, 3)

    if math.isinf(audit.optimal_value):
        clause = f"like every other, {worth}"
        optimal_start_values = audit.optimal.V[audit.optimal.table.start > 0]
        if not np.isfinite(optimal_start_values).any():
            return clause
        outcome = f"loses {loss} against" if audit.loss else "matches"
        return sentences(
            clause, f"from the starts that can avoid endless loss, it {outcome} {best}"
        )
    if audit.loss:
        optimum = f"{best}, which {worth_verb(objective)} {number(audit.optimal_value, digits)}"
        if math.isinf(audit.loss):
            return f"{subject} can go on losing for ever, unlike {optimum}"
        if audit.relative_loss < 1:
            loss += f" ({percent(audit.relative_loss)})"
        return sentences(worth, f"it loses {loss} against {optimum}", _random_play_clause(audit))
    if _has_wrong_values(audit):
        error = _value_error_phrase(audit)
        return sentences(
            worth, f"that equals {best}, but it comes from wrong values, which are {error}"
        )
    if audit.is_proved:
        return f"{worth}, which is the optimum"
    return sentences(
        worth, "that equals the best policy found, but no bound shows it to be optimal"
    )


def _digits_to_tell_apart(audit: Audit) -> int:
    """Return to how many digits the two values must be written for a loss to show."""
    if not audit.loss:
        return _USUAL_DIGITS
    for digits in range(_USUAL_DIGITS, _MOST_DIGITS):
        if number(audit.policy_value, digits) != number(audit.optimal_value, digits):
            return digits
    return _MOST_DIGITS


def _random_play_clause(audit: Audit) -> str | None:
    """Set the policy against random play, where that says more than the optimum alone."""
    normalized = audit.normalized_loss
    if not normalized:
        return None
    if normalized > 1 + _LIKE_RANDOM:
        return "it is worse than choosing at random"
    if normalized > 1 - _LIKE_RANDOM:
        return "it is about as good as choosing at random"
    if audit.relative_loss >= 1 or normalized > _FLATTERY_FACTOR * audit.relative_loss:
        return (
            f"it gets {percent(1 - normalized)} of the way from choosing at random to the optimum"
        )
    return None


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
        clause = f"it chooses a worse action in {counted(n_reachable, 'state')}"
        if not audit.loss:
            clause += ", at no loss from the start"
        if n_unreachable:
            clause += f", and in {n_unreachable:,} more that no episode can reach"
        return clause
    if n_unreachable:
        states = counted(n_unreachable, "state")
        return f"it would choose a worse action only in {states} that no episode can reach"
    if audit.is_proved and not audit.loss:
        return "it chooses a best action in every state"
    return "none of its actions can be shown to be worse"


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
