"""What `audit` returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap.model.labels import Label
from bellmap.results.columns import Columns, ExportRows
from bellmap.results.result import Reportable
from bellmap.results.run import Run
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable

NEAR = 0.01


def relative_loss(loss: float, optimal: Solution) -> float:
    """Return `loss` as a share of the optimum, leaving out starts that no policy can save."""
    size = abs(float(optimal.table.start @ np.nan_to_num(optimal.worth, posinf=0, neginf=0)))
    return 0.0 if loss == 0 else loss / size if size else math.inf


def normalized_loss(loss: float, optimal: Solution, uniform_value: float | None) -> float | None:
    """Return `loss` as a share of the uniform policy's. A constant in every reward cancels."""
    if loss == 0 or uniform_value is None:
        return None if loss else 0.0
    gap = abs(optimal.start_value - uniform_value)
    return loss / gap if 0 < gap < math.inf else None


def is_near(relative: float, normalized: float | None) -> bool:
    """Whether a loss is within 1% both of the optimum and of its lead over the uniform policy."""
    return max(relative, normalized or 0.0) <= NEAR


@dataclass(frozen=True)
class Success:
    """How often a policy ends well."""

    probability: float
    at_goal: bool
    """True if ending well means reaching a goal of the map; False if any ending counts."""
    step_limit: int | None

    @property
    def verb(self) -> str:
        """What the policy does when it ends well."""
        return "succeeds" if self.at_goal else "finishes"


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Reportable):
    """A policy's exact worth beside the optimum."""

    optimal: Solution
    played: Solution
    """The graded policy, with the values that it really earns."""
    believed: ValueTable | None
    """The values that the learner believed, if a run, an agent or a Q-table was graded."""
    loss: float
    """The value given up from the start distribution. A start that no policy can save adds 0."""
    wrong: Flags
    """Per state: whether the policy can play an action that is not among the best."""
    regret: Floats
    """Per state: the value given up by playing the policy's action once, then optimally."""
    endless: Flags
    """Per state: whether the policy can never finish from it."""
    reachable: Flags
    """Per state: whether some policy can act in it, going from the start."""
    success: Success | None
    """None if the model has no endings."""
    run: Run | None = None
    """The run that was graded, if it was one."""
    stage_regret: Floats | None = None
    """Under a horizon, stages x states: `regret` at each stage, of which that is the largest."""
    note: str | None = None
    """How columns or numbers that named no action were read."""
    known_uniform_value: float | Callable[[], float | None] | None = None
    known_parts: Floats | Callable[[], Floats | None] | None = None
    """These two may be functions, so that they cost nothing until they are wanted."""

    @cached_property
    def uniform_value(self) -> float | None:
        """What the start is worth under uniformly random play; None where nothing is lost."""
        known = self.known_uniform_value
        return known() if callable(known) else known

    @cached_property
    def parts(self) -> Floats | None:
        """`loss_by_state`, in a row for each stage if there is a horizon and a loss."""
        return self.known_parts() if callable(self.known_parts) else self.known_parts

    @property
    def loss_by_state(self) -> Floats | None:
        """Per state: the policy's discounted visits x its regret. These add up to `loss`."""
        return None if self.parts is None else np.asarray(self.parts.sum(axis=0))

    @property
    def optimal_value(self) -> float:
        """What the start is worth under the best policy."""
        return self.optimal.start_value

    @property
    def policy_value(self) -> float:
        """What the start is worth under the graded policy."""
        return self.played.start_value

    @property
    def relative_loss(self) -> float:
        """The loss as a share of the optimal value's size."""
        return relative_loss(self.loss, self.optimal)

    @property
    def normalized_loss(self) -> float | None:
        """The loss as a share of the uniform policy's; None if that is infinite or nothing."""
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
        """The states where the chosen action is not among the best."""
        return self.optimal.states.at(self.wrong.nonzero()[0])

    @property
    def never_ends(self) -> list[Label]:
        """The states from which the policy can never finish; none if the model has no endings."""
        return self.optimal.states.at(self.endless.nonzero()[0])

    def columns(self) -> Columns:
        """Return what is played and what it costs beside the optimum, in the rows of an export."""
        rows, optimal = ExportRows.of(self.played.table), self.optimal.table
        wrong, regret = self.wrong[rows.state], self.regret[rows.state]
        if self.stage_regret is not None:
            regret = self.stage_regret[rows.stage, rows.state]
            wrong = regret > 0
        further = rows.further_columns(self.played.occupancy)
        if (parts := self.parts) is not None:
            own = parts[np.minimum(rows.stage, len(parts) - 1), rows.state]
            further = {"loss": rows.shared_out(own)} | further
        return (
            rows.policy_columns()
            | {
                "value": rows.worth_in(self.played.table),
                "optimal_action": rows.actions_in(optimal),
                "optimal_value": rows.worth_in(optimal),
                "wrong": wrong.tolist(),
                "regret": regret.tolist(),
                "never_ends": self.endless[rows.state].tolist(),
            }
            | further
        )

    def __repr__(self) -> str:
        return (
            f"<Audit on {self.optimal.table.name} ({self.optimal.objective}): "
            f"worth {self.policy_value:.6g}, optimum {self.optimal_value:.6g}, "
            f"{self.wrong.sum():,} wrong states>"
        )
