"""An audit as a few sentences for a student: what the policy is worth, what is wrong, and where."""

import math

import numpy as np

from bellmap._util.spelling import number
from bellmap.results.audit import Audit
from bellmap.results.value_table import ValueTable

# With these causes the table is sound at heart, so its single states are worth a look.
_TRAINING_CAUSES = (None, "too-few-steps", "noisy", "on-policy")
# A loss is also given as a share of the optimum if that share is in this range.
_SMALLEST_SHARE = 0.001
_LARGEST_SHARE = 10
# An error below this share of the largest value is only rounding.
_EXACT = 1e-5
# A label is cut to this many characters.
_LONGEST_LABEL = 60


def feedback_on(audit: Audit, diagnosis: str | None, has_cause: bool) -> str:
    """Return the feedback. `has_cause` says that `diagnosis` names a mistake behind every state."""
    sentences: list[str | None] = [_worth(audit)]
    if audit.optimal.objective.fitted:
        sentences.append("That holds in the fitted model only, which can be far from the truth.")
    if audit.optimal.objective.on_grid:
        sentences.append("That holds for this grid, and not for the continuous problem.")
    if diagnosis:
        if not audit.loss and audit.finding is not None and audit.finding.has_wrong_values:
            sentences.append("But it comes from wrong values.")
        sentences.append(diagnosis)
    if audit.loss and not has_cause:
        sentences.append(_costliest_choice(audit))
    if not diagnosis and audit.value_error is not None:
        sentences.append(_values_without_mistake(audit, audit.value_error))
    return " ".join(filter(None, sentences))


def is_mistake(cause: str | None) -> bool:
    """Whether a cause lies in the code, and not in how long or how the table was trained."""
    return cause not in _TRAINING_CAUSES


def _worth(audit: Audit) -> str:
    objective = audit.optimal.objective
    verb = "costs" if objective.minimize else "is worth"
    worth = f"{verb} {number(audit.policy_value)}"
    worth += f" per {objective.period}" if objective.average else " from the start"
    if not audit.loss and audit.is_proved:
        return f"Your policy is optimal: it {worth}."
    best = "the optimum" if audit.optimal.converged else "the best policy found"
    if not audit.loss:
        return f"Your policy {worth}, as much as the best policy found."
    optimum = number(audit.optimal_value)
    if math.isinf(audit.loss):
        return f"Your policy can go on losing for ever, while {best} {verb} {optimum}."
    loss = number(audit.loss, 3)
    if _SMALLEST_SHARE <= audit.relative_loss < _LARGEST_SHARE:
        loss += f" ({number(100 * audit.relative_loss, 2)}%)"
    return f"Your policy {worth}, and {best} {verb} {optimum}, so it loses {loss}."


def _costliest_choice(audit: Audit) -> str | None:
    """Name the wrong state with the largest part of the loss, or else the largest regret."""
    states = np.flatnonzero(audit.wrong & audit.reachable)
    if len(states) == 0:
        return None
    regret = audit.regret[None] if audit.stage_regret is None else audit.stage_regret
    costs = regret[:, states]
    if audit.parts is not None and audit.parts[:, states].max() > 0:
        costs = audit.parts[:, states]
    stage, column = np.unravel_index(costs.argmax(), costs.shape)
    state = int(states[column])

    space = audit.optimal.table.space
    place = f"state {space.state_names(np.array([state]))[0][:_LONGEST_LABEL]}"
    if audit.stage_regret is not None:
        place += f" at stage {stage}"
    played = _play_in(audit.played.table, state, int(stage))
    best = _play_in(audit.optimal.table, state, int(stage))
    choice = f"{place}, where it plays {played} and the best is {best}"
    if audit.circling[state]:
        return (
            f"It circles in {place}: {played} ties with {best} for one step, but leads round a "
            "loop for ever."
        )
    if len(states) == 1:
        return f"Its only worse choice is in {choice}."
    return f"It chooses a worse action in {len(states):,} states; the costliest is {choice}."


def _play_in(table: ValueTable, state: int, stage: int) -> str:
    space = table.space
    pairs = space.pairs_of(state)
    played = np.flatnonzero(table.weights_at(stage)[pairs.start : pairs.stop])
    if len(played) > 1:
        return "at random"
    return space.action_name(space.pair_action[pairs.start + played[0]])[:_LONGEST_LABEL]


def _values_without_mistake(audit: Audit, value_error: float) -> str:
    if value_error <= _EXACT * np.abs(audit.optimal.V[np.isfinite(audit.optimal.V)]).max(initial=0):
        return "The values that were learned match the true ones."
    text = f"The learned values are off by {number(value_error, 2)} (root mean square)"
    if audit.finding is None:
        # No mistake was looked for.
        return f"{text}."
    text += ", and show none of the usual mistakes."
    if audit.is_near:
        return text
    return f"{text} To come closer, train for longer, keep exploring, and let the step size fade."
