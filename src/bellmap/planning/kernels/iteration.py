"""The state of policy iteration on one block of states, and the decisions made in each round.

`methods/engine.py` gives the algorithm, whose numbered steps the functions here refer to. Its loop
for large blocks and the compiled one in `small_components.py` both call them.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import inlined, kernel
from bellmap._util.records import Record
from bellmap.planning.kernels.backup import Sweep
from bellmap.planning.kernels.chain import Chain
from bellmap.planning.kernels.evaluation import (
    INITIAL_STEP_BUDGET,
    EvaluationGoal,
    EvaluationState,
)
from bellmap.planning.kernels.rows import PairRows
from bellmap.planning.rounding import ROUNDOFF

# The figures below are round ones, chosen by judgement. They change only the time that a solve
# takes, since the objective's proof checks whatever values come out.

# While the policy changes, an evaluation cuts its residual to this share. A smaller one wastes
# digits on a policy that is about to go, and a larger one takes more rounds.
# `_plan_next_round` and `PolicySwitcher` also use powers of it for their closer evaluations.
ROUGH_RTOL = 0.03
# However often an evaluation proves too rough, `IterationState.rough_rtol` is at least this.
_MIN_RTOL = 1e-12
# The opening sweeps go on while every two of them divide the largest change by more than this. If
# they are slower, evaluating the policy is the quicker way.
_MIN_SWEEP_PROGRESS = 3
# In the order of the search for components, each sweep follows paths once more around their cycles.
# The change may stay level while it does, so at least this many are made.
_MIN_ORDERED_SWEEPS = 5
# Changes are few if at most one state in this many changes its action.
STATES_PER_RARE_CHANGE = 100
# A change that grows by this factor in one round shows that the last evaluation was too rough.
_DIVERGENCE_FACTOR = 10
# In the first rounds the change often grows anyway, so that test waits for this many.
WARM_UP_ROUNDS = 3
# At gamma 1 a policy may never finish, and then its equations have no solution. Damping d adds
# d (old x - new x) to each equation, which pulls the new values towards the old ones and gives the
# equations a solution. It starts large enough to keep the values moderate, and shrinks with each
# evaluation until it is as small as rounding.
_INITIAL_DAMPING = 1e-3
_DAMPING_DECAY = 0.03
_MIN_DAMPING = 1e-15


class EngineSettings(NamedTuple):
    """The residual to reach, and the sizes by which blocks are told apart."""

    threshold: float
    max_direct_states: int
    """A block with up to this many states is evaluated by elimination from the start."""
    max_small_entries: int
    """A component with more entries than this is large, and worth threads and shared rows."""


class NextStep(IntEnum):
    """What follows an improvement of the policy."""

    STOP = 0
    SWEEP_AGAIN = 1
    EVALUATE = 2


class IterationState(Record):
    """How far policy iteration has come on one block, and how its next round is to go."""

    threshold: float
    """The block is solved once a backup changes no value by more than this."""
    is_closed: bool
    """Whether no pair ends the episode or leaves the block."""
    is_ordered: bool
    """Whether the block came as a component, with its states in the order that the search gave.

    Sweeps then always run in that order. It is False if the whole problem is solved as one block.
    """

    rounds: int
    """How many improvements (step 1) have been made on this block."""
    change: float
    """The largest |max Q(s, a) - V(s)| of the states that the latest improvement did not skip."""
    previous_change: float
    """The same, one round earlier."""
    residual: float
    """The largest error in the policy's own equations, as the latest evaluation reported it.

    It is 0 if only rounding was left, and infinite if it is unknown.
    """
    drift: float
    """The sum of the spans (greatest less least) of the changes to the values in this block.

    `improve` does not compare a state's actions again until this reaches its `Choices.safe_until`.
    """
    value_size: float
    """The largest absolute value after the latest evaluation, which scales rounding errors."""

    only_sweeping: bool
    """Whether the block is in its opening phase of Gauss-Seidel sweeps without evaluation."""
    in_place: bool
    """Whether the next improvement also writes the values, as a Gauss-Seidel sweep does."""
    damping: float
    """The next evaluation's `EvaluationGoal.damping`."""
    rough_rtol: float
    """The share of its residual that an evaluation may leave while many choices are changing.

    It is `ROUGH_RTOL`, or less for some rounds after an evaluation has proved too rough.
    """
    evaluation_rtol: float
    """The next evaluation's `EvaluationGoal.rtol`, which is 0 if no choice has just changed."""
    evaluation: EvaluationState
    """The gain, and which linear solver goes next with what budget."""


@kernel
def start_block(
    state: IterationState,
    rows: PairRows,
    states: Ints,
    row_of: Ints,
    settings: EngineSettings,
    is_component: bool,
) -> None:
    """Set all of `state` for a new block, and number the block's `states` in `row_of`.

    The block is one component, or else the whole problem. `row_of` must be -1 outside it.
    """
    for row, member in enumerate(states):
        row_of[member] = row
    is_closed = _is_closed(rows, states, row_of, is_component)
    state.threshold = settings.threshold
    state.is_closed = is_closed
    state.is_ordered = is_component

    state.rounds = 0
    state.change = np.inf
    state.previous_change = np.inf
    state.residual = np.inf
    state.drift = 0.0
    state.value_size = 0.0

    # Sweeps can converge quickly only if some pair ends the episode or leaves the block.
    state.only_sweeping = not is_closed
    state.in_place = not is_closed
    state.damping = _INITIAL_DAMPING if rows.gamma == 1 else 0.0
    state.rough_rtol = ROUGH_RTOL
    state.evaluation_rtol = ROUGH_RTOL

    # In a component with a way out, a policy is often nearly acyclic, which suits elimination.
    is_tiny = len(states) <= settings.max_direct_states
    state.evaluation.use_elimination = is_tiny or (is_component and not is_closed)
    state.evaluation.gain = 0.0
    state.evaluation.step_budget = INITIAL_STEP_BUDGET
    state.evaluation.failed_budget = 0.0
    state.evaluation.max_step_budget = np.inf


@inlined
def _is_closed(rows: PairRows, states: Ints, row_of: Ints, is_component: bool) -> bool:
    """Whether no pair of `states` can end the episode, or lead to a state outside them."""
    for member in states:
        first = rows.pair_offsets[member]
        stop = rows.pair_offsets[member + 1]
        for pair in range(first, stop):
            if rows.ending[pair] != 0:
                return False
        if is_component:
            for entry in range(rows.offsets[first], rows.offsets[stop]):
                if row_of[rows.next_state[entry]] < 0:
                    return False
    return True


@inlined
def switching_margin(state: IterationState) -> float:
    """Return by how much an action must beat the chosen one, so that near ties do not flip."""
    return 0.25 * state.threshold + 16 * ROUNDOFF * state.value_size


@inlined
def next_sweep(state: IterationState) -> Sweep:
    """Return the settings of step 1. Sweeps in place alternate direction, unless `is_ordered`."""
    backwards = state.in_place and not state.is_ordered and state.rounds % 2 == 0
    return Sweep(state.drift, switching_margin(state), backwards, state.evaluation.gain)


@inlined
def decide_next_step(
    state: IterationState, n_states: int, low: float, high: float, n_changed: int
) -> NextStep:
    """Step 2: take in what `improve` returned for a block of `n_states`, and say what follows.

    The policy counts as evaluated if `state.residual` is within the threshold. There are two tests
    for stopping, and either is enough:

    - The change is within the threshold, and the sweep was in place or the policy is evaluated.
    - The policy is evaluated and no choice changed. After a sweep in place, the change must also be
      within four times the `switching_margin`.
    """
    change = max(high, -low, 0.0)
    change_two_rounds_ago = state.previous_change
    state.previous_change = state.change
    state.change = change
    state.rounds += 1
    was_in_place = state.in_place
    if was_in_place:
        state.drift += max(high, 0.0) - min(low, 0.0)

    # An improvement that is not in place skips the states whose choice is safe. Their change is
    # the residual of the policy, so that must be small too.
    is_evaluated = state.residual <= state.threshold
    if change <= state.threshold and (was_in_place or is_evaluated):
        return NextStep.STOP

    if state.only_sweeping:
        is_converging_fast = change < change_two_rounds_ago / _MIN_SWEEP_PROGRESS
        is_too_early = state.is_ordered and state.rounds < _MIN_ORDERED_SWEEPS
        if is_converging_fast or is_too_early:
            return NextStep.SWEEP_AGAIN
        state.only_sweeping = False
    elif is_evaluated and n_changed == 0:
        # This is the textbook's test. But a sweep in place moves the values as it goes, so it
        # counts only if it moved them by little.
        is_reliable = not was_in_place or change <= 4 * switching_margin(state)
        if is_reliable:
            return NextStep.STOP

    _plan_next_round(state, n_states, n_changed, is_evaluated)
    return NextStep.EVALUATE


@inlined
def _plan_next_round(
    state: IterationState, n_states: int, n_changed: int, is_evaluated: bool
) -> None:
    """Choose how closely to evaluate the policy, and whether to improve it in place after that."""
    few_changed = n_changed * STATES_PER_RARE_CHANGE <= n_states
    is_nearly_solved = is_evaluated and (n_changed == 0 or state.change <= 4 * state.threshold)
    if is_nearly_solved:
        # In place, increases that are too small to matter would add up along a path.
        state.in_place = False
    else:
        # In place, a change travels along a whole path in one sweep. But in a closed block where
        # many states change, values that are half updated mislead the later choices.
        state.in_place = few_changed or state.evaluation.use_elimination or not state.is_closed

    # A small residual can hide a large error. If the change jumps, evaluate much more closely, and
    # then relax again step by step.
    has_jumped = state.change > _DIVERGENCE_FACTOR * state.previous_change
    if has_jumped and state.rounds > WARM_UP_ROUNDS:
        tighten_rough_rtol(state)
    else:
        state.rough_rtol = min(state.rough_rtol * 2, ROUGH_RTOL)

    # The fewer choices have changed, the likelier it is that this policy is the last.
    if n_changed == 0:
        state.evaluation_rtol = 0.0
    elif few_changed and state.rounds > WARM_UP_ROUNDS:
        state.evaluation_rtol = state.rough_rtol * ROUGH_RTOL
    else:
        state.evaluation_rtol = state.rough_rtol


@inlined
def tighten_rough_rtol(state: IterationState) -> None:
    """Make the next evaluations much closer, since the last one has proved too rough."""
    state.rough_rtol = max(state.rough_rtol * ROUGH_RTOL**2, _MIN_RTOL)


@inlined
def evaluation_goal(state: IterationState, gamma: float) -> EvaluationGoal:
    """Return the equations that step 3 is to solve, and how closely.

    Both of the engine's loops take their tolerances from here. An evaluation stops at the looser of
    `rtol` and `atol`, so to make every one closer, lower both. `PolicySwitcher` replaces `rtol` for
    its trial policies.
    """
    return EvaluationGoal(
        gamma=gamma,
        is_closed=state.is_closed,
        damping=state.damping,
        rtol=state.evaluation_rtol,
        atol=0.5 * state.threshold,
    )


@kernel
def accept_values(state: IterationState, chain: Chain, values: Floats, residual: float) -> None:
    """Step 4: copy the evaluation's result, `chain.x`, into `values`, and note its `residual`."""
    # In a closed block at gamma 1, which is where this test holds, adding a constant to the values
    # changes nothing. Far from 0 they would lose digits, so their mean is taken off.
    mean = 0.0
    if state.is_closed and state.damping > 0:
        for value in chain.x:
            mean += value / len(chain.x)

    # What lies outside the block does not change, so any way out brings a change of 0.
    low = np.inf if state.is_closed else 0.0
    high = -np.inf if state.is_closed else 0.0
    value_size = 0.0
    for row, member in enumerate(chain.states):
        chain.x[row] -= mean
        change = chain.x[row] - values[member]
        values[member] = chain.x[row]
        low = min(low, change)
        high = max(high, change)
        value_size = max(value_size, abs(chain.x[row]))
    state.drift += high - low
    state.value_size = value_size
    # If the mean was larger than what remains, the residual was judged on too coarse a scale.
    state.residual = residual if abs(mean) <= value_size else np.inf
    if state.damping > 0:
        state.damping = max(state.damping * _DAMPING_DECAY, _MIN_DAMPING)
