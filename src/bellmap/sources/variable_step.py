"""Calls the user's `step` and `probability` for a chunk of pairs, and checks what they return.

States and actions are passed as columns and events as a row. So whatever the user computes from
them broadcasts to pairs x events, and what does not depend on the event stays one column.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, as_floats, freeze
from bellmap._util.errors import ModelError
from bellmap._util.spelling import in_prose
from bellmap.model.points import Split, stride_of
from bellmap.sources.axis import Axis
from bellmap.sources.grid_axis import GridAxis, repeat_for_corners, split_between_corners
from bellmap.sources.named_rewards import RewardName, named_rewards
from bellmap.sources.variable_inputs import StateVariables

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


@dataclass(frozen=True)
class VectorisedStep:
    """The user's functions, and the values that they are called with."""

    variables: StateVariables
    actions: Axis
    events: Axis
    step: OutcomeFunction
    probability: OutcomeFunction | None
    """The function that gives the probability of an event, if that depends on the pair."""
    fixed_probabilities: Floats | None
    """The probability of each event, if there is no such function."""
    stage: int | None = None
    """In a model that varies by stage, the one that the functions are asked about."""

    @property
    def n_columns(self) -> int:
        """The number of outcomes that `outcomes` gives for a pair, impossible ones included."""
        return len(self.events.labels) << self.variables.n_grids

    def outcomes(self, state: Ints, action: Ints) -> StepOutcomes:
        """Return the outcomes of the pairs whose states and actions have these positions."""
        shape = (len(state), len(self.events.labels))
        probability = self.fixed_probabilities
        if self.probability is not None:
            probability = self._call(self.probability, state, action)
        probability = broadcast_result("probability", as_floats("probability", probability), shape)

        next_values, reward, ends = _unpack_step_result(self._call(self.step, state, action))
        terminated = None
        if ends is not False and np.any(ends):
            terminated = broadcast_result("step", _as_terminated_flags(ends), shape)
        rewards = {}
        for name, amounts in named_rewards(reward).items():
            rewards[name] = as_floats("a reward", amounts)
        next_state, splits = self._number_next_states(
            next_values, state, action, probability, terminated
        )
        outcomes = StepOutcomes(probability, next_state, rewards, terminated)
        return outcomes.split(splits) if splits else outcomes

    def _call(self, function: OutcomeFunction, state: Ints, action: Ints) -> Any:
        """Call a user's function. Each call gets new arrays, since it may change them in place."""
        state_values = self.variables.values_at(state[:, np.newaxis])
        action_values = self.actions.values_at(action[:, np.newaxis])
        event_values = self.events.values_at(np.arange(len(self.events.labels))[np.newaxis])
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
        next_values: Any,
        state: Ints,
        action: Ints,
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
        value_per_axis = self.variables.unpack(next_values)
        splits = []
        for index, values in enumerate(value_per_axis):
            axis = self.variables.axes[index]
            full_values = broadcast_result("step", values, shape)
            if isinstance(axis, GridAxis):
                positions, upper_weight, is_outside = axis.bracket(np.asarray(values))
                splits.append(Split(stride_of(self.variables.states, index), upper_weight))
            else:
                positions, is_outside = axis.positions_of(np.asarray(values))
            if is_outside is not None:
                is_no_state = is_no_state | is_outside
                is_fault = is_outside & (probability != 0)
                if terminated is not None:
                    is_fault &= ~terminated
                if is_fault.any():
                    pair, event = np.argwhere(is_fault)[0].tolist()
                    value = full_values[pair, event].item()
                    raise self._outside_error(int(state[pair]), action[pair], event, axis, value)
            # The positions are the digits of the state's number, with the first the highest.
            next_state = next_state * len(axis.labels) + positions
        if is_no_state.any():
            next_state = np.where(is_no_state, state[:, np.newaxis], next_state)
            splits = [Split(stride, weight * ~is_no_state) for stride, weight in splits]
        return np.asarray(next_state), splits

    def _outside_error(
        self, state: int, action: int, event: int, axis: Axis, value: Any
    ) -> ModelError:
        """Return the error for an outcome that leads to a `value` that `axis` lacks."""
        state_values = zip(self.variables.axes, self.variables.states[state], strict=True)
        state_name = ", ".join(f"{variable.name} {label}" for variable, label in state_values)
        return ModelError(
            f"in state ({state_name}){at_stage(self.stage)}, action "
            f"{in_prose(self.actions.labels[action])} and event "
            f"{in_prose(self.events.labels[event])} lead to {axis.name} {value!r}, which is "
            f"outside {axis}; cap it, widen the range, or rule the action out with allowed="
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
