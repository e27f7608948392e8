"""What `audit` returns, and the measures of loss that comparisons share with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap.model.labels import Label
from bellmap.results.columns import Columns, ExportRows
from bellmap.results.result import Reportable
from bellmap.results.run import Run
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable

# A policy counts as nearly optimal if it loses at most this share. It is a convention, which the
# manual and the reports state as "within 1%".
NEAR_OPTIMAL_LOSS = 0.01
# Two values that differ by less than this share of their size are taken to be equal.
_ROUNDING_RTOL = 1e-12

# What can be wrong with learned values. docs/grading.md describes each.
Cause = Literal[
    "gamma",
    "no-slip",
    "mean-for-max",
    "on-policy",
    "negated",
    "past-the-end",
    "rows-for-columns",
    "action-order",
    "too-few-steps",
    "noisy",
]


def relative_loss(loss: float, optimal: Solution) -> float:
    """Return loss / |optimal value of the start|, which is infinite if only the optimum is 0.

    Starts whose optimal value is infinite count as 0, since they add nothing to the loss either.
    """
    if loss == 0:
        return 0.0
    finite_values = np.nan_to_num(optimal.worth, posinf=0, neginf=0)
    scale = abs(float(optimal.table.start @ finite_values))
    if scale == 0:
        return math.inf
    return loss / scale


def normalized_loss(loss: float, optimal: Solution, uniform_value: float | None) -> float | None:
    """Return a loss as a share of what the uniformly random policy loses.

    Unlike the relative loss, this does not depend on a constant that is added to every value. It is
    None if the uniform policy's loss is unknown, 0 or infinite, unless `loss` itself is 0.
    """
    if loss == 0:
        return 0.0
    if uniform_value is None:
        return None
    uniform_loss = abs(optimal.start_value - uniform_value)
    if _ROUNDING_RTOL * abs(uniform_value) < uniform_loss < math.inf:
        return loss / uniform_loss
    return None


def is_near(relative: float, normalized: float | None) -> bool:
    """Return whether the relative loss, and the normalized one if it is known, are within 1%."""
    if normalized is None:
        return relative <= NEAR_OPTIMAL_LOSS
    return max(relative, normalized) <= NEAR_OPTIMAL_LOSS


def circling_states(wrong: Flags, optimal: ValueTable, played: ValueTable) -> Flags:
    """Flag those of the `wrong` states that play no worse action, and lose only by circling.

    At gamma 1, a free step to a state of the same value ties with the best action. A policy that
    takes such steps for ever never collects that value.
    """
    if optimal.objective.kind != "total" or not wrong.any():
        return np.zeros(len(wrong), bool)
    pair_state = optimal.space.pair_state
    is_played = played.weights_at() > 0

    def plays_any(pairs: Flags) -> Flags:
        return np.bincount(pair_state[is_played & pairs], minlength=len(wrong)) > 0

    # Standing still has the best Q-value, but is not counted among the best actions.
    has_best_q = np.isclose(optimal.pair_values, optimal.V[pair_state], _ROUNDING_RTOL, 0)
    only_stands_still = ~plays_any(optimal.is_best | ~has_best_q)
    return wrong & np.isfinite(optimal.V) & (only_stands_still | ~plays_any(~optimal.is_best))


@dataclass(frozen=True)
class Success:
    """How often a policy's episodes end well.

    Attributes:
        probability: The probability that an episode ends well.
        at_goal: True if ending well means reaching a goal of the map, and False if any ending
            counts.
        step_limit: The number of steps within which that must happen, if there is a limit.
    """

    probability: float
    at_goal: bool
    step_limit: int | None

    @property
    def verb(self) -> str:
        """The word for what the policy does when it ends well."""
        return "succeeds" if self.at_goal else "finishes"


@dataclass(frozen=True)
class Finding:
    """What an audit found out about the values that it graded.

    Attributes:
        cause: The likely cause of their errors, if the evidence singles one out.
        text: The evidence and what to do, in a sentence or two.
        has_wrong_values: Whether the values are so far off that the verdict should say so.
    """

    cause: Cause | None = None
    text: str | None = None
    has_wrong_values: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Reportable):
    """A policy's exact value beside the optimum, and the states in which it goes wrong.

    `audit` returns one. Read `loss` first: many wrong states may cost little, and one may cost all.

    Attributes:
        optimal: The optimal solution.
        played: The graded policy, with the values that it really earns.
        believed: The learner's estimates, if a run, an agent or a Q-table was graded.
        loss: The value given up from the start distribution. A start from which every policy loses
            without end adds 0.
        wrong: For each state, whether the policy can play an action that is not among the best.
            A state is also wrong if the policy departs from the optimal one there, and loses
            without ever playing such an action, as when tied actions form a loop.
        regret: For each state, the value given up by following the policy for one step, and
            playing optimally afterwards. If steps take time, that is one whole step. A state that
            is wrong although its action is among the best has all the value that it loses.
        endless: For each state, whether the policy can never finish from it.
        reachable: For each state, whether some policy can get there from the start and act.
        known_success: The `success`, or a function that computes it.
        run: The run that was graded, if it was one.
        stage_regret: Under a horizon, the regret as an array of stages x states. `regret` is then
            the largest over the stages. A state has 0 at a stage that lacks it.
        note: How columns or numbers that named no action were read.
        known_uniform_value: The `uniform_value`, or a function that computes it.
        known_parts: The `parts`, or a function that computes them.
        known_value_error: The `value_error`, or a function that computes it.
        known_finding: The `finding`, or a function that makes it from the audit.

    Example:
        >>> import bellmap as bm
        >>> grade = bm.audit(bm.lineworld(3, gamma=0.9), policy={0: -1, 1: 1})
        >>> round(grade.optimal_value, 2), round(grade.policy_value, 2), round(grade.loss, 2)
        (0.95, 0.5, 0.45)
        >>> grade.wrong_states, grade.never_ends
        ([0], [0])
    """

    optimal: Solution
    played: Solution
    believed: ValueTable | None
    loss: float
    wrong: Flags
    regret: Floats
    endless: Flags
    reachable: Flags
    known_success: Success | Callable[[], Success | None] | None
    run: Run | None = None
    stage_regret: Floats | None = None
    note: str | None = None
    known_uniform_value: float | Callable[[], float | None] | None = None
    known_parts: Floats | Callable[[], Floats | None] | None = None
    known_value_error: float | Callable[[], float | None] | None = None
    known_finding: "Finding | Callable[[Audit], Finding] | None" = None

    @cached_property
    def value_error(self) -> float | None:
        """The root mean square of Q - Q*, over the entries that were learned and can be reached.

        It is None for a policy that came without learned values.
        """
        if callable(self.known_value_error):
            return self.known_value_error()
        return self.known_value_error

    @cached_property
    def finding(self) -> Finding | None:
        """What was found out about the values, on first use, or None if none were examined."""
        if callable(self.known_finding):
            return self.known_finding(self)
        return self.known_finding

    @property
    def cause(self) -> Cause | None:
        """The likely cause of wrong values, such as "gamma", or None if nothing singles one out."""
        return self.finding.cause if self.finding else None

    @property
    def diagnosis(self) -> str | None:
        """The evidence for what is wrong with the values, and the fix, in a sentence or two."""
        return self.finding.text if self.finding else None

    @cached_property
    def success(self) -> Success | None:
        """How often the policy ends well, or None if the model has no endings."""
        if callable(self.known_success):
            return self.known_success()
        return self.known_success

    @cached_property
    def uniform_value(self) -> float | None:
        """The value of the start under uniformly random play. It is None if nothing is lost."""
        if callable(self.known_uniform_value):
            return self.known_uniform_value()
        return self.known_uniform_value

    @cached_property
    def parts(self) -> Floats | None:
        """The loss by stage and state. It has one row, unless there is a horizon and a loss."""
        if callable(self.known_parts):
            return self.known_parts()
        return self.known_parts

    @property
    def loss_by_state(self) -> Floats | None:
        """For each state, the policy's discounted visits x its regret. These add up to `loss`.

        What a circling policy never collects is shared among the wrong states of its loop.
        """
        if self.parts is None:
            return None
        return np.asarray(self.parts.sum(axis=0))

    @cached_property
    def circling(self) -> Flags:
        """For each state, whether it is `wrong` only because tied actions lead round for ever."""
        return circling_states(self.wrong, self.optimal.table, self.played.table)

    @property
    def optimal_value(self) -> float:
        """The value of the start under the optimal policy."""
        return self.optimal.start_value

    @property
    def policy_value(self) -> float:
        """The value of the start under the graded policy."""
        return self.played.start_value

    @property
    def relative_loss(self) -> float:
        """The loss as a share of the absolute optimal value."""
        return relative_loss(self.loss, self.optimal)

    @property
    def normalized_loss(self) -> float | None:
        """The loss as a share of what uniformly random play loses; None if that is 0 or endless."""
        return normalized_loss(self.loss, self.optimal, self.uniform_value)

    @property
    def is_near(self) -> bool:
        """Whether `relative_loss` and `normalized_loss` are both within 1%."""
        return is_near(self.relative_loss, self.normalized_loss)

    @property
    def is_proved(self) -> bool:
        """Whether the optimum and the policy's value are both proved closely enough to compare."""
        return self.optimal.converged and self.played.converged

    @property
    def wrong_states(self) -> list[Label]:
        """The states that `wrong` marks, including any that no episode can reach."""
        return self.optimal.states.at(np.flatnonzero(self.wrong))

    @property
    def never_ends(self) -> list[Label]:
        """The states from which the policy can never finish.

        The list is empty if the model has no endings, or has a horizon.
        """
        return self.optimal.states.at(np.flatnonzero(self.endless))

    def columns(self) -> Columns:
        """Give the graded policy beside the optimal one, as the table that `save` exports.

        There is a row for each state, for each stage of a horizon, and for each action that a
        random policy mixes. Under average reward, the two columns of values hold gains.

        Returns:
            A dictionary from headings to lists. It always has `state`, `action`, `value`,
            `optimal_action`, `optimal_value`, `wrong`, `regret` and `never_ends`. Where they apply,
            it also has `stage`, `probability`, `loss`, `time_share`, and `[name]` for each named
            variable of the states.

        Example:
            >>> import bellmap as bm
            >>> columns = bm.audit(bm.lineworld(3, gamma=0.9), policy={0: -1, 1: 1}).columns()
            >>> columns["action"], columns["optimal_action"], columns["wrong"]
            ([-1, 1, None], [1, 1, None], [True, False, False])
        """
        rows = ExportRows.of(self.played.table)
        if self.stage_regret is None:
            regret = self.regret[rows.state]
            wrong = self.wrong[rows.state]
        else:
            regret = self.stage_regret[rows.stage, rows.state]
            wrong = regret > 0
        # These two solve equations, which is best done before the columns take up memory.
        occupancy = self.played.occupancy
        parts = self.parts

        columns = rows.policy_columns()
        columns["value"] = rows.worth_in(self.played.table)
        columns["optimal_action"] = rows.actions_in(self.optimal.table)
        columns["optimal_value"] = rows.worth_in(self.optimal.table)
        columns["wrong"] = wrong.tolist()
        columns["regret"] = regret.tolist()
        columns["never_ends"] = self.endless[rows.state].tolist()
        if parts is not None:
            # Without a loss there is a single row of zeros, which serves for every stage.
            stages = np.minimum(rows.stage, len(parts) - 1)
            columns["loss"] = rows.split_among_actions(parts[stages, rows.state])
        columns |= rows.time_share_column(occupancy)
        columns |= rows.variable_columns()
        return columns

    def __repr__(self) -> str:
        return (
            f"<Audit on {self.optimal.table.name} ({self.optimal.objective}): "
            f"worth {self.policy_value:.6g}, optimum {self.optimal_value:.6g}, "
            f"{self.wrong.sum():,} wrong states>"
        )
