"""The long-run reward per step of one policy, and a proved ceiling on that of any policy."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, frozen, owners
from bellmap.planning.answer import Aim
from bellmap.planning.graph.quotient import merged
from bellmap.planning.graph.reachability import maximal_end_components
from bellmap.planning.methods.auto import auto
from bellmap.planning.numerics.advantage import Advantages
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.objectives.shortest_path import solve_shortest_path
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

_MIXING_STEPS, _MIXING_WORK = 100, 50_000_000


class LongRun(NamedTuple):
    """What a policy earns: g = P g and g + h = r + P h, with h averaging 0 in the long run."""

    gain: Floats
    bias: Floats
    until_recurrent: Callable[[Floats], Floats]
    """Sums a quantity over the states that are passed before a closed class is reached."""


def gain_and_bias(problem: Problem, chosen: Ints) -> LongRun:
    """Evaluate the policy `chosen` under average reward.

    Each closed class is cut at a home state. Its long-run mean of anything is then the sum over
    one round trip from home, divided by the length of the trip.
    """
    chain = problem.induced_chain(chosen)
    component, _ = maximal_end_components(chain, np.ones(chain.n_pairs, bool))
    homes = busiest(chain, component)
    is_home = np.isin(np.arange(chain.n_states), homes)
    cut = dataclasses.replace(
        chain,
        probability=frozen(chain.probability * ~is_home[chain.next_state]),
        ending=frozen(chain.ending + chain.expected(is_home)),
    )
    trips = PolicyEquations(cut, chain.greedy(chain.reward))
    is_recurrent = component >= 0
    lengths = trips.accumulate(is_recurrent.astype(np.float64))[homes]

    def long_run_mean(per_state: Floats) -> Floats:
        means = trips.accumulate(per_state * is_recurrent)[homes] / lengths
        if not means.any() or (np.ptp(means) == 0 and not chain.can_end):
            return np.asarray(means[:1].sum() * chain.acting)
        at_homes = np.zeros(chain.n_states)
        at_homes[homes] = means
        mixed = trips.values(chain.expected(at_homes))
        return np.where(component >= 0, np.append(means, 0)[component], mixed)

    reward = chain.best(chain.reward)
    gain = long_run_mean(reward)
    relative = trips.accumulate(reward - gain)
    bias = relative - long_run_mean(relative)
    return LongRun(gain, bias, lambda per_state: trips.accumulate(per_state * (component < 0)))


def gain_ceiling(problem: Problem, found: Advantages, target: float, tracker: Tracker) -> Floats:
    """Return proved upper limits on the best gain, from the advantages `found` for any bias.

    Inside an end component no policy gains more than the largest advantage. What remains is to
    choose the component to settle in, which is a problem of total reward.
    """
    component, inside = maximal_end_components(problem, np.ones(problem.n_pairs, bool))
    limits = np.full(component.max() + 1, -np.inf)
    np.maximum.at(
        limits, component[problem.pair_state[inside]], (found.value + found.error)[inside]
    )
    # An ending gains 0. Where all that can be settled in is alike, the choice does not matter.
    ends = np.append(limits, [0.0] * problem.can_end)
    if np.ptp(ends) <= target:
        return np.asarray(ends.max() * problem.acting)
    quotient = merged(problem.with_rewards(np.zeros(problem.n_pairs)), component, inside, limits)
    settled, _ = solve_shortest_path(quotient.problem, auto, Aim(target), tracker.aside())
    return np.asarray((settled.values + settled.errors)[quotient.state_of])


def busiest(chain: Problem, component: Ints, steps: int = _MIXING_STEPS) -> Ints:
    """Return a much-visited state of each class: trips from a rare one are too long to sum."""
    members, place = np.flatnonzero(component >= 0), np.cumsum(component >= 0) - 1
    closed = chain.rebuilt(np.arange(len(members) + 1), chain.pair_offsets[members], place)
    visits, source = np.ones(len(members)), owners(closed.offsets)
    for _ in range(min(steps, _MIXING_WORK // (closed.n_entries + 1))):
        visits = (
            visits
            + np.bincount(closed.next_state, closed.probability * visits[source], len(visits))
        ) / 2
    order = members[np.lexsort((-visits, component[members]))]
    return order[np.unique(component[order], return_index=True)[1]]
