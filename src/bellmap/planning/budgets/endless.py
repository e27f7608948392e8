"""The loops that make a total endless at gamma 1, and the actions that keep clear of them."""

import numpy as np

from bellmap._util.arrays import Flags, Floats, owners
from bellmap.planning.graph import reachability
from bellmap.planning.problem import Problem


def can_pay_for_ever(problem: Problem, start: Floats) -> bool:
    """Whether some policy can get from the start into a loop that adds to the objective's total."""
    is_reachable = reachability.reachable_from(problem, start > 0)
    _, circling = reachability.maximal_end_components(problem, is_reachable[problem.pair_state])
    return bool(problem.reward[circling].any())


def escapable_pairs(problem: Problem, rewards: Floats) -> Flags:
    """Flag the pairs after which some policy surely ends, or circles without losing in any total.

    `rewards` has a row for each total, signed so that more is better. Any chance of another pair
    makes the objective endlessly bad, or else breaks a budget whatever its limit.
    """
    can_finish = reachability.almost_sure_pairs(problem)
    if can_finish.all():
        return can_finish
    rounding = problem.worst_rounding_rate * np.abs(rewards)
    rounding[0] = problem.worst_rounding_rate * problem.reward_size
    loses_nothing = np.asarray((rewards >= -rounding).all(axis=0))
    _, harmless = reachability.maximal_end_components(problem, loses_nothing)
    escapable = _surely_reaching(problem, harmless)
    is_trapped = ~problem.owning(escapable)[problem.pair_state]
    balanced = _balanced_pairs(problem, rewards, is_trapped)
    return _surely_reaching(problem, harmless | balanced) if balanced.any() else escapable


def _surely_reaching(problem: Problem, goals: Flags) -> Flags:
    """Flag the pairs after which some policy surely ends, or comes to play one of `goals`."""
    pairs = np.flatnonzero(goals)
    return reachability.almost_sure_pairs(problem.with_loops_ending(pairs, np.zeros(len(pairs))))


def _balanced_pairs(problem: Problem, rewards: Floats, among: Flags) -> Flags:
    """Flag the end components of `among` in which gains can make up for losses in every total.

    That is so if some steady flow x >= 0 through a component's pairs has rewards @ x >= 0.
    """
    component, circling = reachability.maximal_end_components(problem, among)
    pair_component = component[problem.pair_state]
    gaining = np.unique(pair_component[circling & (rewards > 0).any(axis=0)])
    pairs = np.flatnonzero(circling & np.isin(pair_component, gaining))
    balanced = np.zeros(problem.n_pairs, bool)
    if not len(pairs):
        return balanced

    from scipy import sparse
    from scipy.optimize import linprog

    loops = problem.restrict(pairs)
    column = np.arange(len(pairs))
    shape = problem.n_states, len(pairs)
    leaving = sparse.csr_array((np.ones(len(pairs)), (loops.pair_state, column)), shape)
    entries = loops.next_state, owners(loops.offsets)
    entering = sparse.csr_array((loops.probability, entries), shape)
    row = np.searchsorted(gaining, pair_component[pairs])
    losses = []
    for reward in rewards[:, pairs]:
        scale = np.full(len(gaining), np.finfo(float).tiny)
        np.maximum.at(scale, row, np.abs(reward))
        losses.append(sparse.csr_array((-reward / scale[row], (row, column))))
    # A flow can be scaled at will, so in each component that has one, some pair's share gets to 1.
    flow = linprog(  # type: ignore[call-overload]
        -np.ones(len(pairs)),
        A_ub=sparse.vstack(losses),
        b_ub=np.zeros(len(rewards) * len(gaining)),
        A_eq=leaving - entering,
        b_eq=np.zeros(problem.n_states),
        bounds=(0, 1),
    )
    if not flow.success:
        raise ArithmeticError("the loops cannot be weighed")
    balanced[pairs] = np.isin(row, row[flow.x > 0.5])
    return balanced
