"""The steps of simulated episodes, as moves or as a log.

A simulated step is recorded as the position of the outcome that was drawn, in the model's arrays,
and the time that it took. Its state, action, reward and next state are looked up only when read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.spelling import number
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP


class Move(NamedTuple):
    """One step of an episode.

    Attributes:
        state: The state in which the step began.
        action: The action that was played.
        reward: The reward, or the cost if the model has costs.
        next_state: The state that followed.
        terminated: Whether the step ended the episode.
    """

    state: Label
    action: Label
    reward: float
    next_state: Label
    terminated: bool


class StagedMove(NamedTuple):
    """A `Move` in a model that varies by stage, with the `stage` at which it was made."""

    state: Label
    action: Label
    reward: float
    next_state: Label
    terminated: bool
    stage: int


class TimedMove(NamedTuple):
    """A `Move` that began at `time` and took `duration`. Its reward includes what accrued."""

    state: Label
    action: Label
    reward: float
    next_state: Label
    terminated: bool
    time: float
    duration: float


class Draws(NamedTuple):
    """What was drawn at each step of some episodes, one episode after the other."""

    outcome: Ints
    """The position of the step's outcome in the model's arrays."""
    duration: Floats
    """The time that the step took. It is empty unless the model has durations or rates."""


class Trajectory(Sequence[Any]):
    """One episode, which reads like a list of moves.

    Args:
        mdp: The model that was played.
        draws: What was drawn at each step.
    """

    def __init__(self, mdp: MDP, draws: Draws) -> None:
        self.mdp = mdp
        self._draws = draws

    @cached_property
    def _times(self) -> Floats:
        return start_times(self._draws.duration)

    def _moves(self, steps: Ints) -> list[Any]:
        outcome, duration = self._draws
        if self.mdp.timing is not None:
            duration = duration[steps]
        fields = StepLog.of(self.mdp, Draws(outcome[steps], duration)).columns()
        if self.mdp.timing is not None:
            return list(map(TimedMove, *fields, self._times[steps].tolist(), duration.tolist()))
        if self.mdp.staging is not None:
            return list(map(StagedMove, *fields, steps.tolist()))
        return list(map(Move, *fields))

    def __len__(self) -> int:
        return len(self._draws.outcome)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._moves(np.arange(len(self))))

    def __getitem__(self, index: Any) -> Any:
        steps = range(len(self))[index]
        moves = self._moves(np.array(steps, np.int64, ndmin=1))
        return moves if isinstance(index, slice) else moves[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


class UnlistedTrajectory(list[Any]):
    """One episode in a model that is too large to list, whose outcomes have no positions."""

    def __init__(self, mdp: MDP, moves: list[Any]) -> None:
        super().__init__(moves)
        self.mdp = mdp


@dataclass(frozen=True, eq=False, repr=False)
class StepLog:
    """Every step of some episodes, one episode after the other, as arrays.

    Attributes:
        states: The labels of the states.
        actions: The labels of the actions.
        state: For each step, the position of its state in `states`.
        action: For each step, the position of its action in `actions`.
        reward: For each step, its reward or cost, with whatever accrued during it.
        next_state: For each step, the position of its next state in `states`.
        terminated: For each step, whether it ended the episode.
        duration: For each step, the time that it took, if the model has durations or rates.
        by_stage: Whether the model varies by stage.
    """

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    terminated: Flags
    duration: Floats | None = None
    by_stage: bool = False

    @classmethod
    def of(cls, mdp: MDP, draws: Draws) -> "StepLog":
        """Look up the steps that were drawn in a model."""
        space = mdp.space
        dynamics = mdp.stored_dynamics
        outcomes = draws.outcome
        # An outcome belongs to the last row whose outcomes begin at or before it.
        rows = np.searchsorted(dynamics.offsets, outcomes, "right") - 1
        pairs = rows if mdp.staging is None else mdp.staging.row_pair[rows]
        reward = dynamics.reward[outcomes]
        timing = mdp.timing
        if timing is not None and timing.reward_rate is not None:
            # The model's rewards hold what accrues in a step of the mean duration.
            extra_time = draws.duration - timing.duration[outcomes]
            reward = reward + timing.reward_rate.amounts[outcomes] * extra_time
        return cls(
            states=space.states,
            actions=space.actions,
            state=space.pair_state[pairs],
            action=space.pair_action[pairs],
            reward=reward,
            next_state=dynamics.next_state[outcomes],
            terminated=dynamics.terminated[outcomes],
            duration=None if timing is None else draws.duration,
            by_stage=mdp.staging is not None,
        )

    def moves_of_episode(self, steps: slice) -> list[Any]:
        """Return the moves of the episode that has these steps, which take no time."""
        names = ("state", "action", "reward", "next_state", "terminated")
        arrays = {name: getattr(self, name)[steps] for name in names}
        fields = replace(self, **arrays).columns()
        if self.by_stage:
            return list(map(StagedMove, *fields, range(len(fields[0]))))
        return list(map(Move, *fields))

    def columns(self) -> list[list[Any]]:
        """Return a list over the steps for each field of `Move`, in that order, with labels."""
        return [
            labels_at(self.states, self.state),
            labels_at(self.actions, self.action),
            self.reward.tolist(),
            labels_at(self.states, self.next_state),
            self.terminated.tolist(),
        ]


def start_times(durations: Floats) -> Floats:
    """Return the time at which each step of one episode begins."""
    return np.append(0.0, np.cumsum(durations))[:-1]


def units_of_time(time: float) -> str:
    """Write a time, as in "2.5 units of time"."""
    amount = number(time, 3)
    return "1 unit of time" if amount == "1" else f"{amount} units of time"


def labels_at(labels: Labels, positions: Ints) -> list[Label]:
    """Return the labels at some positions, building each only once however often it repeats."""
    distinct_positions, inverse = np.unique(positions, return_inverse=True)
    distinct_labels = labels.at(distinct_positions)
    return list(map(distinct_labels.__getitem__, inverse.tolist()))
