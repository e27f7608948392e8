"""Calls the user's `step` and `probability` for a chunk of pairs, and checks what they return.

States and actions are passed as columns and events as a row. So whatever the user computes from
them broadcasts to pairs x events, and what does not depend on the event stays one column.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, as_floats, freeze
from bellmap._util.errors import ModelError
from bellmap._util.spelling import in_prose
from bellmap.model.points import Split, stride_of
from bellmap.sources.axis import Axis
from bellmap.sources.grid_axis import GridAxis, repeat_for_corners, split_between_corners
from bellmap.sources.named_rewards import RewardName, named_rewards
from bellmap.sources.variable_inputs import EventAxes, StateVariables

# A user's function of a state, an action, an event and perhaps the stage.
OutcomeFunction = Callable[..., Any]


@dataclass(frozen=True)
class StepOutcomes:
    """The outcomes of some pairs, as arrays that broadcast to pairs x events.

    With continuous variables, each event has a column for each corner of the cell that it leads to.
    """

    probability: Floats
    """This array has the full shape."""
    next_state: Ints
    rewards: dict[RewardName, Floats]
    terminated: Flags | None
    """This is None if no outcome ends the episode."""

    def split(self, splits: list[Split]) -> "StepOutcomes":
        """Share each outcome among the corners of the cell whose lowest is its next state."""
        n_corners = 2 ** len(splits)
        probability, next_state = split_between_corners(self.probability, self.next_state, splits)
        rewards = {}
        for name, amounts in self.rewards.items():
            broadcast_result("step", amounts, self.probability.shape)
            rewards[name] = repeat_for_corners(amounts, n_corners)
        terminated = self.terminated
        if terminated is not None:
            terminated = np.repeat(terminated, n_corners, axis=1)
        return StepOutcomes(probability, next_state, rewards, terminated)


class StepResults(NamedTuple):
    """What the user's functions return for some outcomes, as arrays in whatever shape they have."""

    next_values: list[Any]
    """The next value of each variable."""
    rewards: dict[RewardName, Floats]
    terminated: Flags | None
    """This is None if `step` gives no third result, or gives a plain False."""
    probability: Floats | None
    """This is None if the events have fixed chances."""

    def changed(self, change: Callable[[Any], Any]) -> "StepResults":
        """Return the results with the same change made to every array."""
        return StepResults(
            next_values=[change(values) for values in self.next_values],
            rewards={name: change(amounts) for name, amounts in self.rewards.items()},
            terminated=None if self.terminated is None else change(self.terminated),
            probability=None if self.probability is None else change(self.probability),
        )


@dataclass(frozen=True)
class VectorisedStep:
    """The user's functions, and the values that they are called with."""

    variables: StateVariables
    actions: Axis
    events: EventAxes
    step: OutcomeFunction
    probability: OutcomeFunction | None
    """The function that gives the probability of an event, if that depends on the pair."""
    allowed: Callable[..., Any] | None
    terminal: Flags
    """Per state: whether nothing more happens there."""
    stage: int | None = None
    """In a model that varies by stage, the one that the functions are asked about."""

    @property
    def n_columns(self) -> int:
        """The number of outcomes that `outcomes` gives for a pair, impossible ones included."""
        return self.events.count << self.variables.n_grids

    def allowed_flags(self, states: Ints) -> Any:
        """Return whether each of some states has each action, refusing a state that has none.

        The states must not be terminal.
        """
        n_actions = len(self.actions.labels)
        shape = (len(states), n_actions)
        if not self.allowed:
            return np.broadcast_to(True, shape)
        state_values = self.variables.values_at(states[:, np.newaxis])
        action_values = self.actions.values_at(np.arange(n_actions)[np.newaxis])
        answers = self.allowed(state_values, action_values, *stage_arguments(self.stage))
        is_allowed = broadcast_result("allowed", answers, shape)

        states_without_actions = states[~is_allowed.any(axis=1)]
        if len(states_without_actions) > 0:
            label = self.variables.states[int(states_without_actions[0])]
            raise ModelError(
                f"state {in_prose(label)} has no allowed action{at_stage(self.stage)}, "
                "and is not terminal"
            )
        return is_allowed

    def outcomes(
        self, state: Ints, action: Ints, drawn: Sequence[Ints] | None = None
    ) -> StepOutcomes:
        """Return the outcomes of the pairs whose states and actions have these positions.

        `drawn` has a column for each independent event, which is then taken to be certain.
        """
        events = self.events.all_positions if drawn is None else drawn
        shape = (len(state), events[0].shape[1])
        results = self.results_at(self.plain_positions(state, action, events))
        probability = results.probability
        if probability is None:
            probability = self.events.probabilities if drawn is None else np.ones(shape)
        probability = broadcast_result("probability", probability, shape)

        terminated = None
        if results.terminated is not None and results.terminated.any():
            terminated = broadcast_result("step", results.terminated, shape)
        next_state, splits = self._number_next_states(
            results.next_values, state, action, events, probability, terminated
        )
        outcomes = StepOutcomes(probability, next_state, results.rewards, terminated)
        return outcomes.split(splits) if splits else outcomes

    def event_chances(self, state: Ints, action: Ints) -> Floats:
        """Return what the probability function gives for some pairs, as pairs x events."""
        assert self.probability is not None
        positions = self.plain_positions(state, action, self.events.all_positions)
        chances = as_floats("probability", self._call(self.probability, positions))
        return np.asarray(broadcast_result("probability", chances, (len(state), self.events.count)))

    def plain_positions(self, state: Ints, action: Ints, events: Sequence[Ints]) -> list[Ints]:
        """Return the argument of `results_at` that has some pairs as a column, beside `events`."""
        variables = np.unravel_index(state, self.variables.states.shape)
        columns = [positions[:, np.newaxis] for positions in (*variables, action)]
        return [*columns, *events]

    def results_at(self, positions: Sequence[Ints]) -> StepResults:
        """Call the functions, given positions for each variable, the action and each event."""
        probability = None
        if self.probability is not None:
            probability = as_floats("probability", self._call(self.probability, positions))

        next_state, reward, ends = _unpack_step_result(self._call(self.step, positions))
        terminated = None
        if ends is not False:
            terminated = _as_terminated_flags(ends)
        rewards = {}
        for name, amounts in named_rewards(reward).items():
            rewards[name] = as_floats("a reward", amounts)
        next_values = [_as_array(values) for values in self.variables.unpack(next_state)]
        return StepResults(next_values, rewards, terminated, probability)

    def _call(self, function: OutcomeFunction, positions: Sequence[Ints]) -> Any:
        """Call a user's function. Each call gets new arrays, since it may change them in place."""
        n_variables = len(self.variables.axes)
        state_values = self.variables.values_of(positions[:n_variables])
        action_values = self.actions.values_at(positions[n_variables])
        event_values = self.events.values_of(positions[n_variables + 1 :])
        try:
            return function(state_values, action_values, event_values, *stage_arguments(self.stage))
        except ValueError as error:
            # NumPy says that "the truth value of an array" is ambiguous.
            if "truth value" not in str(error):
                raise
            raise ModelError(
                "step gets whole arrays: write np.minimum, np.maximum and np.where for min, max "
                "and if"
            ) from error

    def _number_next_states(
        self,
        next_values: list[Any],
        state: Ints,
        action: Ints,
        events: Sequence[Ints],
        probability: Floats,
        terminated: Flags | None,
    ) -> tuple[Ints, list[Split]]:
        """Turn the next state's variables into its number, refusing a value that an axis lacks.

        Nothing follows an outcome that is impossible or ends the episode. So such an outcome may
        have any values, and if they are those of no state, it stays in its own.

        A continuous variable counts as the point below its value, and adds a split to the list.
        """
        shape = probability.shape
        next_state: Any = 0
        is_no_state = np.zeros((), bool)
        splits = []
        for index, values in enumerate(next_values):
            axis = self.variables.axes[index]
            full_values = broadcast_result("step", values, shape)
            if isinstance(axis, GridAxis):
                positions, upper_weight, is_outside = axis.bracket(values)
                splits.append(Split(stride_of(self.variables.states, index), upper_weight))
            else:
                positions, is_outside = axis.positions_of(values)
            if is_outside is not None:
                is_no_state = is_no_state | is_outside
                is_fault = is_outside & (probability != 0)
                if terminated is not None:
                    is_fault &= ~terminated
                if is_fault.any():
                    pair, column = np.argwhere(is_fault)[0].tolist()
                    event = [np.broadcast_to(each, shape)[pair, column] for each in events]
                    outcome = self.name_outcome(state[pair], action[pair], event)
                    raise outside_error(outcome, axis, full_values[pair, column].item())
            # The positions are the digits of the state's number, with the first the highest.
            next_state = next_state * len(axis.labels) + positions
        if is_no_state.any():
            next_state = np.where(is_no_state, state[:, np.newaxis], next_state)
            splits = [Split(stride, weight * ~is_no_state) for stride, weight in splits]
        return np.asarray(next_state), splits

    def name_outcome(self, state: Any, action: Any, event: Sequence[Any]) -> str:
        """Name the state, the action and the event at some positions, for a message."""
        return (
            f"in {self.variables.name_of(int(state))}{at_stage(self.stage)}, action "
            f"{in_prose(self.actions.labels[int(action)])} and event "
            f"{in_prose(self.events.label_of(event))}"
        )


def outside_error(outcome: str, axis: Axis, value: Any) -> ModelError:
    """Return the error for a named outcome that leads to a `value` that `axis` lacks."""
    if isinstance(value, float):
        # The last digits would show only rounding, as in 2.3000000000000003.
        value = float(f"{value:.12g}")
    return ModelError(
        f"{outcome} lead to {axis.name} {value!r}, which is outside {axis}; cap it, widen the "
        "range, or rule the action out with allowed="
    )


def stage_arguments(stage: int | None) -> tuple[int, ...]:
    """Return the last arguments of a user's function: the stage, if the model varies by stage."""
    return () if stage is None else (stage,)


def at_stage(stage: int | None) -> str:
    """Return the words that tell a message's stage, if the model varies by stage."""
    return "" if stage is None else f" at stage {stage}"


def broadcast_result(function_name: str, result: Any, shape: tuple[int, ...]) -> Any:
    """Return a read-only view of what a user's function gave, with the shape that it must fit."""
    if type(result) is np.ndarray and result.shape == shape:
        # This is several times as quick, which tells in a model with many small stages.
        return freeze(result.view())
    try:
        return np.broadcast_to(result, shape)
    except ValueError:
        raise ModelError(
            f"{function_name} gave an array that does not broadcast with its arguments"
        ) from None


def _as_array(values: Any) -> Any:
    """Return one variable's next values as an array, refusing a list of unequal arrays."""
    try:
        return np.asarray(values)
    except ValueError:
        raise ModelError("step gave an array that does not broadcast with its arguments") from None


def _unpack_step_result(result: Any) -> tuple[Any, Any, Any]:
    """Return the next state, the reward and whether the episode ends, which `step` may omit."""
    if not isinstance(result, tuple | list) or len(result) not in (2, 3):
        raise ModelError(
            "step must return (next state, reward) or (next state, reward, terminated)"
        )
    terminated = result[2] if len(result) == 3 else False
    return result[0], result[1], terminated


def _as_terminated_flags(terminated: Any) -> Flags:
    """Return the third result of `step` as flags, refusing other numbers, such as costs."""
    flags = np.asarray(terminated, bool)
    if not (flags == np.asarray(terminated)).all():
        raise ModelError(
            "the third result of step says whether the episode ends, so it must be true or false. "
            'Give several rewards by name, as in {"revenue": ..., "cost": ...}'
        )
    return flags
