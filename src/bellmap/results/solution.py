"""What solving, learning and auditing return: plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.labels import Label, Labels
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns, Rows, as_frame, table_columns
from bellmap.results.intervals import Estimate
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A value table, with its most used parts brought to the surface."""

    table: ValueTable

    @property
    def states(self) -> Labels:
        return self.table.space.states

    @property
    def actions(self) -> Labels:
        return self.table.space.actions

    @property
    def objective(self) -> Objective:
        return self.table.objective

    @property
    def V(self) -> Floats:
        """Each state's value, in the order of `states`."""
        return self.table.V

    @property
    def Q(self) -> Floats:
        """States x actions. An action that a state lacks is infinitely bad; terminal rows are 0."""
        return self.table.Q

    @property
    def policy(self) -> dict[Label, Label]:
        """Each state's action, with None for terminal states."""
        return self.table.policy

    @property
    def start_value(self) -> float:
        """The mean value, or under average reward the mean gain, over the start distribution."""
        return self.table.start_value

    def value(self, state: Label, stage: int = 0) -> float:
        """Return the value of `state`; under a horizon, after `stage` decisions."""
        return self.table.value(state, stage)

    def q_value(self, state: Label, action: Label) -> float:
        return self.table.q_value(state, action)

    def action(self, state: Label, stage: int = 0) -> Label:
        """Return the action to play in `state`, or None if it is terminal."""
        return self.table.action(state, stage)

    def probabilities(self, state: Label, stage: int = 0) -> dict[Label, float]:
        """Return the chance of each action that the policy can play in `state`."""
        return self.table.probabilities(state, stage)

    def best_actions(self, state: Label) -> list[Label]:
        """Return every action that ties for best in `state`."""
        return self.table.best_actions(state)

    def to_frame(self) -> "pandas.DataFrame":
        """Return each state's action, value, tied actions and Q-values, by name."""
        return as_frame(table_columns(self.table))


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """The optimal values and a policy that earns them, or the values of a given policy."""

    method: str
    """The solver's name, or "evaluation" for the values of a given policy."""
    iterations: int
    converged: bool
    """Whether `error_bound` is within the tolerance that was asked for."""
    error_bound: float | None
    """Proved: no value is further than this from the truth. None if nothing is proved."""
    note: str | None
    """Why the solve did not converge or has no bound, or what is odd about its values."""
    residuals: Floats
    """Rows of (iteration, largest change that a Bellman backup made), thinned if long."""
    state_bounds: Floats | None = None
    """Each state's own error bound, where that is known. `error_bound` is the largest."""

    @property
    def gain(self) -> Floats | None:
        """Under average reward: each state's long-run reward per step, which the bound is about."""
        return self.table.gain

    @property
    def bias(self) -> Floats | None:
        """Under average reward: what each state earns in all, beyond its gain. It equals V."""
        return None if self.gain is None else self.V

    @property
    def worth(self) -> Floats:
        """What the objective counts in each state: the gain under average reward, and else V."""
        return self.V if self.gain is None else self.gain

    @property
    def errors(self) -> Floats:
        """How far each entry of `worth` can be off; 0 where nothing is proved."""
        bounds = self.state_bounds
        return np.full(len(self.V), self.error_bound or 0.0) if bounds is None else bounds

    def __repr__(self) -> str:
        bound = "none" if self.error_bound is None else f"{self.error_bound:.1e}"
        return (
            f"<Solution of {self.table.name} ({self.objective}): "
            f"start value {self.start_value:.6g}, error bound {bound}, {self.method}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Snapshots:
    """A run's table at some moments of training, fewer for a larger table."""

    steps: Ints
    episodes: Ints
    pair_values: Floats
    """Moments x pairs."""
    visits: Ints
    """Moments x states."""


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result):
    """What a learner found, and how it got there.

    The three histories have one entry per finished episode. Past about a million episodes,
    each entry is instead the mean of `episodes_per_entry` consecutive ones.
    """

    learner: str
    settings: Mapping[str, str | float | int | None]
    """The learner's settings, with schedules in their printed form."""
    seed: int
    steps: int
    episodes: int
    episode_returns: Floats
    """The undiscounted sum of each episode's rewards, exploration included."""
    episode_lengths: Floats
    epsilons: Floats
    episodes_per_entry: int
    visits: Ints
    """Per pair: how often it was tried."""
    interrupted: bool
    """Whether Ctrl-C ended the run before its budget."""
    snapshots: Snapshots | None = None
    greedy_returns: Floats | None = None
    """After learning live: the undiscounted returns of fresh episodes without exploration."""
    note: str | None = None
    """Anything that the reader of the values should know about how they were found."""

    @property
    def greedy_return(self) -> Estimate | None:
        """The mean of `greedy_returns`, with a confidence interval."""
        return None if self.greedy_returns is None else Estimate.of(self.greedy_returns)

    def __repr__(self) -> str:
        return (
            f"<Run of {self.learner} on {self.table.name} ({self.objective}): "
            f"{self.steps:,} steps, {self.episodes:,} episodes, seed {self.seed}>"
        )


def relative_loss(loss: float, optimal: Solution) -> float:
    """Return `loss` as a share of the optimum, leaving out starts that no policy can save."""
    size = abs(float(optimal.table.start @ np.nan_to_num(optimal.worth, posinf=0, neginf=0)))
    return 0.0 if loss == 0 else loss / size if size else math.inf


@dataclass(frozen=True)
class Success:
    """How often a policy ends well."""

    probability: float
    at_goal: bool
    """True if ending well means reaching a goal of the map; False if any ending counts."""
    step_limit: int | None


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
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

    @property
    def optimal_value(self) -> float:
        return self.optimal.start_value

    @property
    def policy_value(self) -> float:
        return self.played.start_value

    @property
    def relative_loss(self) -> float:
        """The loss as a share of the optimal value's size."""
        return relative_loss(self.loss, self.optimal)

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
        rows, optimal = Rows.of(self.played.table), self.optimal.table
        wrong, regret = self.wrong[rows.state], self.regret[rows.state]
        if self.stage_regret is not None:
            regret = self.stage_regret[rows.stage, rows.state]
            wrong = regret > 0
        return rows.policy_columns() | {
            "value": rows.worth_in(self.played.table),
            "optimal_action": rows.actions_in(optimal),
            "optimal_value": rows.worth_in(optimal),
            "wrong": wrong.tolist(),
            "regret": regret.tolist(),
            "never_ends": self.endless[rows.state].tolist(),
        }

    def to_frame(self) -> "pandas.DataFrame":
        return as_frame(self.columns())

    def __repr__(self) -> str:
        return (
            f"<Audit on {self.optimal.table.name} ({self.optimal.objective}): "
            f"worth {self.policy_value:.6g}, optimum {self.optimal_value:.6g}, "
            f"{self.wrong.sum():,} wrong states>"
        )
