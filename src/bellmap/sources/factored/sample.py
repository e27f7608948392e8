"""A few outcomes of a model that is not listed, which are the same whenever it is made.

They name its rewards and show their signs, and they recognise the model. They also show whether
the user's functions still give what they gave, since those are called long after the model is made.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import label_text
from bellmap.sources.factored.calls import same_results, scattered_positions, some_events
from bellmap.sources.factored.structure import results_by_name
from bellmap.sources.named_rewards import RewardName
from bellmap.sources.variable_step import StepResults, VectorisedStep, broadcast_result

_FEWEST_PAIRS = 8


class OutcomeSample(NamedTuple):
    """The results of one plain call."""

    positions: list[Ints]
    """The arguments of that call."""
    results: StepResults
    """Each array has a row for each pair and a column for each event."""
    states: Ints
    """The states that `allowed` is asked about, or none if there is no such function."""
    is_allowed: Flags
    """Whether each of those has each action."""

    @classmethod
    def of(cls, step: VectorisedStep, n_outcomes: int) -> "OutcomeSample":
        """Take about so many outcomes, refusing functions whose results vary between calls."""
        events = some_events(step)
        n_pairs = max(_FEWEST_PAIRS, n_outcomes // events[0].size)
        state = _some_acting_states(step, n_pairs)
        action = _some_allowed_actions(step, state)

        positions = step.plain_positions(state, action, events)
        shape = (n_pairs, events[0].size)
        results = step.results_at(positions)
        results = results.changed(lambda result: broadcast_result("step", result, shape).copy())

        few = slice(_FEWEST_PAIRS // 2)
        few_results = step.results_at(step.plain_positions(state[few], action[few], events))
        if not same_results(few_results, results.changed(lambda result: result[few])):
            raise ModelError(
                "step gives a state other results in another call. It must draw no random numbers, "
                "and must not mix the states of its arrays, as state.stock.max() does"
            )

        n_states = 0
        if step.allowed:
            n_states = max(_FEWEST_PAIRS, n_outcomes // len(step.actions.labels))
        states = _some_acting_states(step, n_states)
        return cls(positions, results, states, np.array(step.allowed_flags(states), bool))

    def possible_rewards(self) -> dict[RewardName, Floats]:
        """Return the amounts of each reward where the chance is above 0 and they are finite."""
        probability = self.results.probability
        rewards = {}
        for name, amounts in self.results.rewards.items():
            is_usable = np.isfinite(amounts)
            if probability is not None:
                is_usable &= probability > 0
            rewards[name] = np.where(is_usable, amounts, 0.0).ravel()
        return rewards

    def function_that_differs(self, step: VectorisedStep) -> str | None:
        """Name a function that does not give these results. `probability` counts as `step`."""
        if not np.array_equal(step.allowed_flags(self.states).astype(bool), self.is_allowed):
            return "allowed"
        if not same_results(step.results_at(self.positions), self.results):
            return "step"
        return None

    def check_unchanged(self, step: VectorisedStep) -> None:
        """Refuse functions that no longer give these results."""
        name = self.function_that_differs(step)
        if name is not None:
            raise ModelError(
                f"{name} no longer gives what it gave when the model was made, so a variable that "
                f"it reads has changed. A model this large calls {name} again later: make it "
                "inside a function whose arguments are its parameters"
            )


def _some_acting_states(step: VectorisedStep, count: int) -> Ints:
    """Return scattered states that are not terminal."""
    if not step.terminal.any():
        return scattered_positions(len(step.terminal), count, seed=0)
    acting_states = np.flatnonzero(~step.terminal)
    return acting_states[scattered_positions(len(acting_states), count, seed=0)]


def _some_allowed_actions(step: VectorisedStep, states: Ints) -> Ints:
    """Return for each state its first allowed action from a scattered position on, going round."""
    n_actions = len(step.actions.labels)
    first_tried = scattered_positions(n_actions, len(states), seed=1)
    if not step.allowed:
        return first_tried
    distance = (np.arange(n_actions) - first_tried[:, np.newaxis]) % n_actions
    return np.where(step.allowed_flags(states), distance, n_actions).argmin(axis=1)  # type: ignore[no-any-return]


def digest_of(
    step: VectorisedStep, samples: Sequence[OutcomeSample], coefficients: Mapping[RewardName, float]
) -> str:
    """Return a digest of a model's labels and sampled outcomes. Saved results hold it."""
    digest = hashlib.sha256()
    for axis in (*step.variables.axes, step.actions, *step.events.axes):
        digest.update("\0".join(map(label_text, axis.labels)).encode(errors="surrogatepass"))
        digest.update(b"\1")
    digest.update(np.packbits(step.terminal).data)

    arrays = [np.array(list(coefficients.values())), *(step.events.chances or [])]
    for sample in samples:
        arrays.extend(results_by_name(sample.results).values())
        arrays.append(sample.is_allowed)
    for array in arrays:
        if array.dtype.kind in "biuf":
            # Single precision keeps last-bit differences between machines from counting.
            with np.errstate(over="ignore"):
                digest.update((np.nan_to_num(array) + 0.0).astype("<f4").tobytes())
        else:
            digest.update("\0".join(map(str, array.ravel())).encode(errors="surrogatepass"))
    return digest.hexdigest()
