"""Merging each end component into one state, which can also choose to stay for ever."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of
from bellmap.planning.problem import Problem


@dataclass(frozen=True)
class Quotient:
    """A problem whose maximal end components are merged (de Alfaro, 1997)."""

    problem: Problem
    state_of: Ints | slice
    """Per original state: the state that stands for it."""
    origin: Ints
    """Per pair: the original pair, or -1 for staying, which ends the episode."""


def merged(problem: Problem, component: Ints, inside: Flags, stay_reward: Floats) -> Quotient:
    """Merge each maximal end component into one state. Staying in `c` pays `stay_reward[c]`."""
    members = np.flatnonzero(component >= 0)
    if len(members) == len(stay_reward):
        loops, origin = np.flatnonzero(inside), np.arange(problem.n_pairs, dtype=np.int32)
        if len(loops):
            paid, origin[loops] = stay_reward[component[problem.pair_state[loops]]], -1
            problem = problem.with_loops_ending(loops, paid)
        return Quotient(problem, slice(None), origin)
    # Each component takes the place of its first state, so that neighbours stay close in memory.
    leaders = members[np.unique(component[members], return_index=True)[1]]
    stands = component < 0
    stands[leaders] = True
    state_of = np.cumsum(stands) - 1
    state_of[members] = state_of[leaders][component[members]]
    kept = np.flatnonzero(~inside)
    owner = np.concatenate([state_of[problem.pair_state[kept]], state_of[leaders]])
    order = np.argsort(owner, kind="stable")
    origin = np.concatenate([kept, np.full(len(leaders), -1)])[order]
    pair_offsets = offsets_of(np.bincount(owner, minlength=np.count_nonzero(stands)))
    reduced = problem.rebuilt(pair_offsets, origin, state_of)
    staying = np.flatnonzero(origin < 0)
    reduced.reward[staying] = stay_reward[order[staying] - len(kept)]
    reduced.reward_size[staying] = np.abs(reduced.reward[staying])
    return Quotient(reduced, state_of, origin)
