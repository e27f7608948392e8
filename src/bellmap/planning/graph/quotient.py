"""Merging each end component into one state, which can also choose to stay for ever."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen, offsets_of
from bellmap.planning.problem import Problem


@dataclass(frozen=True)
class Quotient:
    """A problem whose maximal end components are merged (de Alfaro, 1997)."""

    problem: Problem
    state_of: Ints
    """Per original state: the state that stands for it."""
    origin: Ints
    """Per pair: the original pair, or -1 for staying, which ends the episode."""


def merged(problem: Problem, component: Ints, inside: Flags, stay_reward: Floats) -> Quotient:
    """Merge each maximal end component into one state. Staying in `c` pays `stay_reward[c]`."""
    if not inside.any():
        return Quotient(problem, np.arange(problem.n_states), np.arange(problem.n_pairs))
    stays = len(stay_reward)
    state_of = np.where(component >= 0, component, stays + np.cumsum(component < 0) - 1)
    kept = np.flatnonzero(~inside)
    owner = np.concatenate([state_of[problem.pair_state[kept]], np.arange(stays)])
    order = np.argsort(owner, kind="stable")
    origin = np.concatenate([kept, np.full(stays, -1)])[order]
    staying = origin < 0
    # Staying borrows the entries of the last pair, with their probabilities cleared.
    sizes = np.where(staying, 1, np.diff(problem.offsets)[origin])
    offsets = offsets_of(sizes)
    entry = np.arange(offsets[-1]) + np.repeat(problem.offsets[:-1][origin] - offsets[:-1], sizes)
    reward = np.concatenate([problem.reward[kept], stay_reward])[order]
    reduced = Problem(
        frozen(offsets_of(np.bincount(owner, minlength=state_of.max() + 1))),
        frozen(offsets),
        frozen(state_of[problem.next_state[entry]].astype(np.int32)),
        frozen(problem.probability[entry] * np.repeat(~staying, sizes)),
        frozen(np.where(staying, 1.0, problem.ending[origin])),
        frozen(reward),
        frozen(np.where(staying, np.abs(reward), problem.reward_size[origin])),
        problem.gamma,
    )
    return Quotient(reduced, state_of, origin)
