"""The loops that make a score infinite at gamma 1, and the pairs that keep clear of them."""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, owners
from bellmap.planning.graph import reachability
from bellmap.planning.problem import Problem

# In a balanced component the busiest pair has a flow of 1, and in any other every pair has 0.
_FLOW_THRESHOLD = 0.5


def can_pay_for_ever(problem: Problem, start: Floats) -> bool:
    """Whether some policy can get from the start into a loop whose rewards are not all 0."""
    is_reachable = reachability.reachable_from(problem, start > 0)
    _, in_loop = reachability.maximal_end_components(problem, is_reachable[problem.pair_state])
    return bool(problem.reward[in_loop].any())


def escapable_pairs(problem: Problem, criteria: Floats) -> Flags:
    """Flag the pairs after which some policy surely ends, or loops without losing in any criterion.

    `criteria` has a row of rewards for each criterion, signed so that more is better. Any chance of
    playing another pair makes the objective endlessly bad, or breaks a budget whatever its limit.
    """
    can_finish = reachability.almost_sure_pairs(problem)
    if can_finish.all():
        return can_finish

    # A loop is harmless if none of its pairs loses more than rounding, in any criterion.
    rounding = problem.worst_rounding_rate * np.abs(criteria)
    rounding[0] = problem.worst_rounding_rate * problem.reward_size
    loses_nothing = np.asarray((criteria >= -rounding).all(axis=0))
    _, in_harmless_loop = reachability.maximal_end_components(problem, loses_nothing)
    is_escapable = pairs_surely_reaching(problem, in_harmless_loop)

    # A loop is also harmless if its gains make up for its losses. Finding those takes a linear
    # program, so they are sought only among the states that have no other way out.
    in_trapped_state = ~problem.states_with(is_escapable)[problem.pair_state]
    in_balanced_loop = _balanced_pairs(problem, criteria, in_trapped_state)
    if not in_balanced_loop.any():
        return is_escapable
    return pairs_surely_reaching(problem, in_harmless_loop | in_balanced_loop)


def pairs_surely_reaching(problem: Problem, goals: Flags) -> Flags:
    """Flag the pairs after which some policy surely ends, or comes to play one of `goals`."""
    goal_pairs = np.flatnonzero(goals)
    ending_at_goals = problem.with_loops_ending(goal_pairs, np.zeros(len(goal_pairs)))
    return reachability.almost_sure_pairs(ending_at_goals)


def _balanced_pairs(problem: Problem, criteria: Floats, usable: Flags) -> Flags:
    """Flag the pairs of the balanced end components that the pairs `usable` form.

    A component is balanced if it can be circled so that gains make up for losses in every
    criterion.
    """
    component, inside = reachability.maximal_end_components(problem, usable)
    pair_component = component[problem.pair_state]
    has_a_gain = (criteria > 0).any(axis=0)
    candidates = np.unique(pair_component[inside & has_a_gain])
    pairs = np.flatnonzero(inside & np.isin(pair_component, candidates))

    is_balanced = np.zeros(problem.n_pairs, bool)
    if len(pairs) == 0:
        return is_balanced
    pair_candidate = np.searchsorted(candidates, pair_component[pairs])
    flow = _largest_balanced_flow(
        problem.restrict(pairs), criteria[:, pairs], pair_candidate, len(candidates)
    )
    balanced_candidates = pair_candidate[flow > _FLOW_THRESHOLD]
    is_balanced[pairs] = np.isin(pair_candidate, balanced_candidates)
    return is_balanced


def _largest_balanced_flow(
    loops: Problem, criteria: Floats, pair_component: Ints, n_components: int
) -> Floats:
    """Return the largest steady flow x through the pairs of `loops` that loses in no criterion.

    It solves this linear program:

        maximise    the sum of x, with 0 <= x <= 1
        subject to  the flow out of each state = the flow into it
                    the sum of x r >= 0, in each component and for each criterion r

    A flow can be scaled at will. So in each component that has one, some pair's x comes to 1.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    pairs = np.arange(loops.n_pairs)
    shape = (loops.n_states, loops.n_pairs)
    outflow = sparse.csr_array((np.ones(loops.n_pairs), (loops.pair_state, pairs)), shape)
    entry_pairs = owners(loops.offsets)
    inflow = sparse.csr_array((loops.probability, (loops.next_state, entry_pairs)), shape)

    loss_rows = []
    for rewards in criteria:
        # Only the sign of the sum matters, so each component's rewards are scaled to about 1.
        largest_rewards = np.full(n_components, np.finfo(float).tiny)
        np.maximum.at(largest_rewards, pair_component, np.abs(rewards))
        losses = -rewards / largest_rewards[pair_component]
        loss_rows.append(sparse.csr_array((losses, (pair_component, pairs))))

    result = linprog(  # type: ignore[call-overload]
        -np.ones(loops.n_pairs),
        A_ub=sparse.vstack(loss_rows),
        b_ub=np.zeros(len(criteria) * n_components),
        A_eq=outflow - inflow,
        b_eq=np.zeros(loops.n_states),
        bounds=(0, 1),
    )
    if not result.success:
        raise ArithmeticError("the loops cannot be weighed")
    return np.asarray(result.x)
