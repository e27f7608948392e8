"""The engine's loop for small components, compiled as a whole.

A model may have a million components, and a round in Python would cost far more than the work on
each. `methods/engine.py` gives the algorithm, and takes over any component that is large or slow.
"""

from typing import NamedTuple

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, signed
from bellmap.planning.kernels.backup import Choices, Sharing, improve, solve_single_state
from bellmap.planning.kernels.chain import allocate_chain, load_policy
from bellmap.planning.kernels.evaluation import evaluate
from bellmap.planning.kernels.iteration import (
    EngineSettings,
    IterationState,
    NextStep,
    accept_values,
    decide_next_step,
    evaluation_goal,
    next_sweep,
    start_block,
)
from bellmap.planning.kernels.krylov import WorkVectors
from bellmap.planning.kernels.rows import PairRows

# Policy iteration seldom needs this many rounds, so a component that does is handed over.
MAX_SMALL_ROUNDS = 60
# So is one with this many slow rounds, since only the loop in Python can try policy switching.
_MAX_SLOW_ROUNDS = 8
# A round is slow if it changes fewer than one state in this many, yet hardly fewer than before.
STATES_PER_SLOW_CHANGE = 16
# That means more than this share of the changes of the round before.
HARDLY_FEWER = 0.9
# One call does the work of reading the largest small component this often. Then it returns, so that
# progress shows and Ctrl-C is heard.
_PASSES_PER_CALL = 500
# A round costs about as much as this many passes over a component's entries.
_PASSES_PER_ROUND = 4


class ComponentOrder(NamedTuple):
    """Component i is `states[ends[i - 1]:ends[i]]`, and comes after all that it leads to."""

    states: Ints
    ends: Ints


@allocating_kernel
def solve_small_components(
    rows: PairRows,
    no_sharing: Sharing,
    order: ComponentOrder,
    component: int,
    settings: EngineSettings,
    values: Floats,
    choices: Choices,
    row_of: Ints,
    state: IterationState,
    work: WorkVectors,
    changes: Floats,
) -> tuple[int, bool]:
    """Solve the components from `component` on, until one is large or slow, or much work is done.

    Return the first that is unsolved, and whether the caller must solve it. `changes[k]` is raised
    to the largest change in round k of any component. `row_of`, `state` and `work` are scratch.

    Both loops are in one function because Numba optimises a kernel again inside each one that calls
    it. Another level of calls would add seconds to the first run.
    """
    work_done = 0
    begin = signed(order.ends[component - 1]) if component else 0
    chain = allocate_chain(rows, order.states[:0], row_of)
    while component < len(order.ends) and work_done < _PASSES_PER_CALL * settings.max_small_entries:
        n = signed(order.ends[component]) - begin
        if n == 1:
            solve_single_state(rows, order.states[begin], values, choices.chosen)
            component += 1
            begin += 1
            work_done += 1
            continue
        states = order.states[begin : begin + n]
        n_entries = _count_entries(rows, states)
        if n_entries > settings.max_small_entries:
            return component, True

        is_component = bool(signed(1))  # A literal True would compile `start_block` twice.
        start_block(state, rows, states, row_of, settings, is_component)
        has_chain = False
        slow_rounds = 0
        previous_n_changed = 0
        while state.rounds < MAX_SMALL_ROUNDS and slow_rounds < _MAX_SLOW_ROUNDS:
            # 1. Improve.
            out = values if state.in_place else values[:0]
            low, high, n_changed = improve(
                signed(0), n, rows, no_sharing, states, values, out, choices, next_sweep(state)
            )
            # 2. Decide.
            next_step = decide_next_step(state, n, low, high, n_changed)
            changes[state.rounds - 1] = max(changes[state.rounds - 1], state.change)
            if next_step == NextStep.STOP:
                break
            if next_step == NextStep.EVALUATE:
                # 3. Evaluate. Many components never get here, and so need no chain.
                if not has_chain:
                    chain = allocate_chain(rows, states, row_of)
                    has_chain = True
                chain_entries = load_policy(signed(0), n, rows, chain, choices.chosen, values)
                goal = evaluation_goal(state, rows.gamma)
                residual = evaluate(chain, work, chain_entries, state.evaluation, goal)
                # 4. Accept.
                accept_values(state, chain, values, residual)
                # 5. Watch for slow progress.
                if HARDLY_FEWER * previous_n_changed < n_changed < n / STATES_PER_SLOW_CHANGE:
                    slow_rounds += 1
            previous_n_changed = n_changed
        for member in states:
            row_of[member] = -1
        if next_step != NextStep.STOP:
            return component, True
        component += 1
        begin += n
        work_done += _PASSES_PER_ROUND * state.rounds * n_entries
    return component, False


@inlined
def _count_entries(rows: PairRows, states: Ints) -> int:
    """Return the number of entries in all the pairs of `states`."""
    n_entries = 0
    for state in states:
        first = rows.pair_offsets[state]
        stop = rows.pair_offsets[state + 1]
        n_entries += signed(rows.offsets[stop] - rows.offsets[first])
    return n_entries
