"""The engine: inexact policy iteration, one strongly connected component at a time.

While the policy is still changing, the engine evaluates it only roughly (Gargiani and others,
2024). It proves nothing: each objective checks the values afterwards, so a poor decision here costs
only time.

A *block* is a set of states that are solved together, given the values of all others. It is one
component, or the whole problem if that does not split usefully. A *round* is one pass through the
numbered steps below, which may end at step 2. The *threshold* is the Bellman residual to reach.

    for each block, successors first:
        if it is a component of one state: solve it in closed form, and go on to the next
        repeat:
            1. Improve.   Make the policy greedy for V. In some rounds, also set each V(s) to
                          max over a of Q(s, a) on the way, which makes a Gauss-Seidel sweep.
                          In others, while many choices change, first make a few plain backups.
            2. Decide.    If the backup changes no value by more than the threshold, or no choice
                          changed and the policy is already evaluated that closely: STOP.
                          (`decide_next_step` gives the exact tests.)
                          If all rounds so far were sweeps, and they converge fast: SWEEP_AGAIN,
                          from step 1. Otherwise EVALUATE, the more closely the fewer choices
                          changed.
            3. Evaluate.  Solve x = r + gamma P x for the policy to that tolerance, starting at V.
            4. Accept.    Set V = x.
            5. Watch for slow progress. If only a few choices change, round after round, try
                          changing many at once (`policy_switching.py`). If many change and the
                          values fall, evaluate more closely. If too many rounds have failed to
                          raise the values, or there have been too many in all, give up.

The loop is written twice. `Engine._solve_block` runs it in Python, where each step can use threads
and SciPy. `kernels/small_components.py` runs it compiled. It hands a component over to the Python
loop if that component is large, or if at step 5 it proves slow. The values and the policy are then
kept, and the rounds start afresh. Both loops keep their state in an `IterationState`, and call the
same steps:

    1. `improve` in `kernels/backup.py`
    2. `decide_next_step` in `kernels/iteration.py`
    3. `evaluate` in `kernels/evaluation.py`, to which `evaluator.py` adds methods for large blocks
    4. `accept_values` in `kernels/iteration.py`

Under average reward gamma is 1 and nothing ends. V is then the bias, step 3 also finds the gain g,
and r - g takes the place of r.
"""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels.backup import (
    Choices,
    Improvement,
    Sharing,
    Sweep,
    combine_improvements,
    improve,
)
from bellmap.planning.kernels.chain import allocate_chain
from bellmap.planning.kernels.evaluation import SHORT_STAY
from bellmap.planning.kernels.iteration import (
    STATES_PER_RARE_CHANGE,
    WARM_UP_ROUNDS,
    EngineSettings,
    IterationState,
    NextStep,
    accept_values,
    decide_next_step,
    evaluation_goal,
    next_sweep,
    start_block,
    tighten_rough_rtol,
)
from bellmap.planning.kernels.krylov import allocate_work_vectors
from bellmap.planning.kernels.rows import ENTRIES_PER_THREAD, in_threads, thread_ranges
from bellmap.planning.kernels.sharing import NO_SHARING
from bellmap.planning.kernels.small_components import (
    HARDLY_FEWER,
    MAX_SMALL_ROUNDS,
    STATES_PER_SLOW_CHANGE,
    ComponentOrder,
    solve_small_components,
)
from bellmap.planning.methods.evaluator import Evaluator
from bellmap.planning.methods.policy_switching import PolicySwitcher
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# With so few states, elimination is cheap even if it fills in every entry.
_MAX_DIRECT_STATES = 24
# Up to this size a second thread would not be used, so the compiled loop loses nothing.
_MAX_SMALL_ENTRIES = 2 * ENTRIES_PER_THREAD
# While many choices change, this many backups come before each improvement. They halve the rounds
# of the benchmark `thermostat`, but with more actions than this they cost more than they save.
_LOOK_AHEAD_STEPS = 1
_MAX_ACTIONS_TO_LOOK_AHEAD = 12
# While many choices change, a policy may have traps that BiCGSTAB takes thousands of steps over
# unless it is damped. So damping then shrinks only by this factor a round (the benchmark `patrol`).
_SLOW_DAMPING_DECAY = 0.8
# A round of exact policy iteration changes the policy and raises the values. A round that does not
# do both is a stall, since damped values can rise for ever under one policy. After this many in one
# block, whether or not in a row, the engine gives up on the block and leaves the driver to refine
# it. Rough evaluations cause a few stalls, so this is generous.
_MAX_STALLS = 40
# An evaluation that cannot halve the residual of an unchanged policy counts as this many stalls.
_STUCK_EVALUATION_STALLS = 8
# Under average reward, a round of exact policy iteration never lowers the gain. If it falls by this
# share of the rewards, the evaluation has failed too, as on the benchmark `sticky`.
_FALLEN_GAIN_RTOL = 0.01
# Under average reward the values are defined only up to a constant, so their sum shows no progress,
# and the rounds are limited to this many. Otherwise the limit is one more for each state, which
# lets a change travel through the whole block.
_MAX_ROUNDS = 200


class Engine:
    """Brings values and a policy to where a backup changes no value by more than `threshold`.

    It may stop short of that without saying so, if rounding or slow progress prevents it.

    Args:
        problem: The problem to solve.
        threshold: The Bellman residual to reach. With 0, it goes as far as rounding allows.
        tracker: Gets each round's largest change.
        values: The values to start from, which are changed in place. The default is zeros.
        max_direct_states: See `EngineSettings`.
        max_small_entries: See `EngineSettings`.

    Attributes:
        values: The values so far, which are the result once `solve_in_order` or
            `solve_as_one_block` has returned.
    """

    def __init__(
        self,
        problem: Problem,
        threshold: float,
        tracker: Tracker,
        values: Floats | None = None,
        *,
        max_direct_states: int = _MAX_DIRECT_STATES,
        max_small_entries: int = _MAX_SMALL_ENTRIES,
    ) -> None:
        n = problem.n_states
        self.values = np.zeros(n) if values is None else values
        self._starts_from_zero = values is None
        self._problem = problem
        self._tracker = tracker
        self._settings = EngineSettings(float(threshold), max_direct_states, max_small_entries)
        self._choices = Choices(chosen=np.full(n, -1, np.int32), safe_until=np.zeros(n))
        # Per state: its row in the block that is being solved, or -1 outside that block.
        self._row_of = np.full(n, -1, np.int32)

    def solve_in_order(self, order: Ints, ends: Ints) -> None:
        """Solve the components `order[ends[i - 1]:ends[i]]`, which come successors first."""
        problem = self._problem
        changes = np.zeros(MAX_SMALL_ROUNDS)
        # A component has no more states than entries.
        work = allocate_work_vectors(min(problem.n_states, self._settings.max_small_entries))
        component = 0
        while component < len(ends):
            component, is_handed_over = solve_small_components(
                problem.rows,
                NO_SHARING,
                ComponentOrder(order, ends),
                component,
                self._settings,
                self.values,
                self._choices,
                self._row_of,
                IterationState.zeros(),
                work,
                changes,
            )
            self._tracker.show_activity()
            if is_handed_over:
                begin = ends[component - 1] if component else 0
                self._solve_component(order[begin : ends[component]])
                component += 1
        # Round k of all the small components counts as one iteration, and a solve has at least one.
        if changes[0] != 0 or self._tracker.iterations == 0:
            n_rounds = max(1, np.count_nonzero(changes))
            self._tracker.record_all(changes[:n_rounds])

    def solve_as_one_block(self) -> float:
        """Solve all states together. Return the gain, which is 0 except under average reward."""
        state = self._solve_block(self._problem.acting_states, is_component=False)
        return float(state.evaluation.gain)

    def _solve_component(self, states: Ints) -> None:
        """Solve a component that the compiled loop has handed over."""
        # That loop may have marked choices as safe, by a drift that starts again from 0 here.
        self._choices.safe_until[states] = -np.inf
        self._solve_block(states, is_component=True)
        self._row_of[states] = -1

    def _solve_block(self, states: Ints, is_component: bool) -> IterationState:
        """Run the loop that the top of this file describes, and return its final state."""
        problem = self._problem
        sharing = self._sharing_for(states)
        state = IterationState.zeros()
        start_block(state, problem.rows, states, self._row_of, self._settings, is_component)
        if state.is_closed and not self._has_choices():
            # A changing policy needs enough damping to keep each step moderate. A fixed one needs
            # only enough for its equations to have a solution, so the small figure is cubed.
            state.damping **= 3
        chain = allocate_chain(problem.rows, states, self._row_of)
        evaluator = Evaluator(problem.rows, chain, state, self._tracker)
        switcher = PolicySwitcher(problem, evaluator, state)
        stalls = _StallCounter(problem.reward_unit)

        previous_n_changed = 0
        while not stalls.is_exhausted:
            # 1. Improve.
            n_changed_ahead = 0
            if previous_n_changed * STATES_PER_RARE_CHANGE > len(states):
                n_changed_ahead = self._look_ahead(states, sharing, state)
            low, high, n_changed = self._improve(states, sharing, state)
            n_changed = max(n_changed, n_changed_ahead)
            # 2. Decide.
            next_step = decide_next_step(state, len(states), low, high, n_changed)
            self._tracker.record(state.change)
            if next_step == NextStep.STOP:
                break
            if next_step == NextStep.SWEEP_AGAIN:
                continue
            # 3. Evaluate.
            goal = evaluation_goal(state, problem.gamma)
            residual = evaluator.evaluate(self._choices.chosen, self.values, goal)
            is_stuck = n_changed == 0 and not residual <= state.residual / 2
            # 4. Accept.
            accept_values(state, evaluator.chain, self.values, residual)
            is_still_damped = _needs_damping(state, evaluator.chain.scale, n_changed)
            if is_still_damped:
                state.damping = max(state.damping, _SLOW_DAMPING_DECAY * goal.damping)
            # 5. Watch for slow progress. Near the threshold, policy switching could help little.
            if state.change > 10 * self._settings.threshold:
                switcher.after_round(self.values, self._choices, n_changed)
            has_stalled = stalls.after_round(
                evaluator.chain.x, state.evaluation.gain, n_changed, is_stuck, is_still_damped
            )
            if has_stalled and _is_wandering(state, len(states), n_changed, previous_n_changed):
                tighten_rough_rtol(state)
            previous_n_changed = n_changed
        return state

    def _has_choices(self) -> bool:
        """Whether any state has more than one action."""
        return self._problem.n_pairs > len(self._problem.acting_states)

    def _sharing_for(self, states: Ints) -> Sharing:
        """Return the shared rows to use. All are summed in each round, so the block must be big."""
        if self._has_choices() and 2 * len(states) > self._problem.n_states:
            return self._problem.sharing
        return NO_SHARING

    def _look_ahead(self, states: Ints, sharing: Sharing, state: IterationState) -> int:
        """Make a few plain backups before step 1, and return the most choices that one changed.

        The next policy is then greedy for several steps, and fewer policies need evaluating (Efroni
        and others, 2018). Where improvements are in place, they see further already.
        """
        problem = self._problem
        if state.in_place or problem.n_pairs > _MAX_ACTIONS_TO_LOOK_AHEAD * problem.n_states:
            return 0
        most_changed = 0
        for _ in range(_LOOK_AHEAD_STEPS):
            old_values = self.values.copy()
            n_entries = problem.refresh(sharing, old_values) * len(states) // problem.n_states
            arguments = problem.rows, sharing, states, old_values, self.values, self._choices
            parts = in_threads(improve, len(states), n_entries, *arguments, next_sweep(state))
            low, high, n_changed = combine_improvements(parts)
            state.drift += high - low
            most_changed = max(most_changed, n_changed)
        state.residual = np.inf
        return most_changed

    def _improve(self, states: Ints, sharing: Sharing, state: IterationState) -> Improvement:
        """Step 1: make the policy greedy in `states`, on as many threads as that is worth."""
        problem = self._problem
        values = self.values
        is_all_zero = self._starts_from_zero and state.rounds == 0 and not state.is_ordered
        if is_all_zero and state.is_closed:
            # With V = 0 everywhere, Q is the reward, so no row needs to be read. The size of
            # the rewards stands in for the largest change.
            self._choices.chosen[:] = problem.greedy(problem.reward)
            n_changed = len(states) if self._has_choices() else 0
            return 0.0, problem.reward_unit, n_changed

        sweep = next_sweep(state)
        n_entries = problem.refresh(sharing, values) * len(states) // problem.n_states
        # Shared rows are summed before the sweep, so with them no state reads another's new value.
        reads_new_values = state.in_place and sharing is NO_SHARING
        out = values if state.in_place else values[:0]
        arguments = (problem.rows, sharing, states, values, out, self._choices, sweep)
        if reads_new_values and state.is_ordered:
            # Cutting an ordered sweep in two would delay all that passes the cut by a round.
            parts = [improve(0, len(states), *arguments)]
        elif reads_new_values and len(thread_ranges(len(states), n_entries)) > 1:
            parts = self._improve_on_copies(states, sweep, n_entries)
        else:
            parts = in_threads(improve, len(states), n_entries, *arguments)
        return combine_improvements(parts)

    def _improve_on_copies(self, states: Ints, sweep: Sweep, n_entries: int) -> list[Improvement]:
        """Sweep in place on a copy of the values for each thread, so that timing cannot matter.

        With one thread here, the benchmark `queue` takes a fifth longer.
        """
        rows = self._problem.rows
        old_values = self.values.copy()

        def improve_range(first: int, stop: int) -> Improvement:
            copy = old_values.copy()
            result = improve(
                first, stop, rows, NO_SHARING, states, copy, copy, self._choices, sweep
            )
            own_states = states[first:stop].astype(np.intp)
            self.values[own_states] = copy[own_states]
            return result

        return in_threads(improve_range, len(states), n_entries)


def _needs_damping(state: IterationState, stays: Floats, n_changed: int) -> bool:
    """Whether damping should shrink only slowly, given how long the policy `stays` in each state.

    BiCGSTAB damps each move and not each step, which misleads the choices where stays are long.
    """
    if state.damping == 0 or state.evaluation.use_elimination:
        return False
    many_changed = n_changed * STATES_PER_SLOW_CHANGE > len(stays)
    return many_changed and bool(stays.max() <= SHORT_STAY)


def _is_wandering(
    state: IterationState, n_states: int, n_changed: int, previous_n_changed: int
) -> bool:
    """Whether many choices still change after the first rounds, and hardly fewer than before.

    If the values fall as well, the evaluations are too rough to guide the choices. That happens on
    a grid whose states are as unlike as those of the benchmark `sticky`.
    """
    many_changed = n_changed * STATES_PER_SLOW_CHANGE > n_states
    hardly_fewer = n_changed > HARDLY_FEWER * previous_n_changed
    return state.rounds > WARM_UP_ROUNDS and many_changed and hardly_fewer


class _StallCounter:
    """Counts the rounds that made no progress, so that the engine's loop always ends."""

    def __init__(self, reward_unit: float) -> None:
        self.is_exhausted = False
        self._largest_fall = _FALLEN_GAIN_RTOL * reward_unit
        self._rounds = 0
        self._stalls = 0
        self._previous_total = -np.inf
        self._previous_gain = -np.inf

    def after_round(
        self, block_values: Floats, gain: float, n_changed: int, is_stuck: bool, is_damped: bool
    ) -> bool:
        """Take in a round's values and gain, and return whether the round made no progress.

        `is_stuck` says whether it failed to evaluate an unchanged policy. While the values are
        heavily damped, the gain may fall without harm.
        """
        stalls = _STUCK_EVALUATION_STALLS if is_stuck else 0
        max_rounds = _MAX_ROUNDS
        if gain != 0:
            if not is_damped and gain < self._previous_gain - self._largest_fall:
                stalls += _STUCK_EVALUATION_STALLS
            self._previous_gain = gain
        else:
            max_rounds += len(block_values)
            total = float(block_values.sum())
            if n_changed == 0 or not total > self._previous_total:
                stalls += 1
            self._previous_total = total
        self._stalls += stalls
        self._rounds += 1
        self.is_exhausted = self._stalls >= _MAX_STALLS or self._rounds >= max_rounds
        return stalls > 0
