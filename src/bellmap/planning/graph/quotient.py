"""Merging each end component into one state (de Alfaro, 1997).

At gamma 1, a policy can move freely among the states of an end component that pays nothing, so they
all have the same value. Such a component also gives the Bellman equation many solutions. It is
therefore replaced by one state, which has all the component's other pairs, and a pair that stands
for staying in it for ever. That pair ends the episode, so the loop is gone.
"""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of
from bellmap.planning.problem import Problem

# This is the origin of a pair that stands for staying. `Problem.copy_pairs` makes such a pair end.
_STAYING = -1


@dataclass(frozen=True)
class Quotient:
    """A problem whose end components are merged, and how it maps to the original problem.

    Attributes:
        problem: The merged problem.
        state_of: For each original state, the merged state that stands for it. If the states are
            unchanged it is `slice(None)`, so that `values[state_of]` copies nothing.
        origin: For each merged pair, the original pair, or -1 if it stands for staying.
    """

    problem: Problem
    state_of: Ints | slice
    origin: Ints


def merge_end_components(
    problem: Problem, component: Ints, inside: Flags, stay_reward: Floats
) -> Quotient:
    """Merge each end component of a problem into one state.

    Args:
        problem: The original problem.
        component: For each state, the number of its end component, or -1 if it is in none.
        inside: The pairs that stay inside their component. This and `component` are the results
            of `maximal_end_components`.
        stay_reward: For each component, what staying in it for ever pays.
    """
    members = np.flatnonzero(component >= 0)
    n_components = len(stay_reward)
    if len(members) == n_components:
        return _end_self_loops(problem, component, inside, stay_reward)

    state_of, component_state, n_merged_states = _number_merged_states(component, members)

    # List the pairs that are kept, then a staying pair for each component, and sort them by state.
    kept_pairs = np.flatnonzero(~inside)
    pair_state = np.concatenate([state_of[problem.pair_state[kept_pairs]], component_state])
    order = np.argsort(pair_state, kind="stable")
    origin = np.concatenate([kept_pairs, np.full(len(component_state), _STAYING)])[order]
    pair_offsets = offsets_of(np.bincount(pair_state, minlength=n_merged_states))
    merged_problem = problem.copy_pairs(pair_offsets, origin, state_of)

    staying_pairs = np.flatnonzero(origin == _STAYING)
    their_components = order[staying_pairs] - len(kept_pairs)
    merged_problem.reward[staying_pairs] = stay_reward[their_components]
    merged_problem.reward_size[staying_pairs] = np.abs(stay_reward[their_components])
    return Quotient(merged_problem, state_of, origin)


def _end_self_loops(
    problem: Problem, component: Ints, inside: Flags, stay_reward: Floats
) -> Quotient:
    """Return the quotient when each component is a single state, so that nothing is renumbered."""
    self_loops = np.flatnonzero(inside)
    origin = np.arange(problem.n_pairs, dtype=np.int32)
    if len(self_loops) > 0:
        origin[self_loops] = _STAYING
        rewards = stay_reward[component[problem.pair_state[self_loops]]]
        problem = problem.with_loops_ending(self_loops, rewards)
    return Quotient(problem, slice(None), origin)


def _number_merged_states(component: Ints, members: Ints) -> tuple[Ints, Ints, int]:
    """Return the merged state of each state and of each component, and how many there are.

    `members` lists the states that are in a component. Each component takes the place of its first
    member, so that states which were neighbours stay close in memory.
    """
    _, first_positions = np.unique(component[members], return_index=True)
    first_members = members[first_positions]
    keeps_its_place = component < 0
    keeps_its_place[first_members] = True
    state_of = np.cumsum(keeps_its_place) - 1
    component_state = state_of[first_members]
    state_of[members] = component_state[component[members]]
    return state_of, component_state, int(np.count_nonzero(keeps_its_place))
