"""The long-run reward per step of one policy, and a proved ceiling on that of any policy.

The inequality (Odoni, 1969, applied to each end component). Let A = r + P h - h be the advantages
of any values h. Give each maximal end component a *limit*: the largest A of the pairs that stay
inside it. Let an ending have the limit 0. Then, from each state,

    any policy's gain <= the best expected limit of where an episode can settle.

Why it holds. Over T steps the advantages sum to the rewards, plus h of the last state, less h of
the first. Those two terms vanish on dividing by T, so a policy's gain is its long-run mean of A.
With probability 1 an episode either ends, or from some time on plays only pairs that stay inside
one end component. So that mean is at most the limit of where it settles.

Assumptions. None: the gain may differ between states, and chains may be periodic. The ceiling is
tight only if h is near an optimal bias, but it is true for any h.

Rounding. The limits are taken from A + error. Choosing where to settle is a shortest-path problem,
and the error that `shortest_path.py` proves for it is added.
"""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, freeze, owners
from bellmap._util.chain_solver import ALL_METHODS, SolveMethod
from bellmap.planning.answer import Aim
from bellmap.planning.graph.quotient import merge_end_components
from bellmap.planning.graph.reachability import maximal_end_components
from bellmap.planning.methods.auto import auto
from bellmap.planning.numerics.advantage import Advantages
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.numerics.visits import VisitEquations
from bellmap.planning.objectives.shortest_path import solve_shortest_path
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# A discount that stands in for none. It sees past the 1e9 steps that it can take to cross the
# benchmark `sticky`, and still leaves differences between values four of a float's digits.
FAR_SIGHTED_GAMMA = 1 - 1e-12

# A home state need only be a common one and not the commonest, so a rough search will do.
_MIXING_STEPS = 100
# On a large chain that search takes fewer steps, so as to read no more entries than this.
_MAX_MIXING_WORK = 50_000_000
# Trips from the commonest state of a class take at most one step for each of its states. Longer
# trips add their rounding to the bound, so beyond this many a better home is sought. The benchmark
# `sticky` needs that.
_MAX_TRIP_STEPS_PER_STATE = 100
# That search needs the visits only roughly, which is not worth a long elimination.
_ROUGH_METHODS = frozenset(ALL_METHODS) - {SolveMethod.LONG_ELIMINATION}


class LongRun(NamedTuple):
    """What a policy earns: g = P g and g + h = r + P h, with h averaging 0 in the long run."""

    gain: Floats
    bias: Floats
    homes: Ints
    """One much-visited state of each closed class."""
    sum_until_home: Callable[[Floats], Floats]
    """Sums a quantity over the states that are passed before the home of a class is reached."""


class _RoundTrips(NamedTuple):
    """A chain that is cut at one home state in each closed class."""

    homes: Ints
    equations: PolicyEquations
    """Those of the chain in which arriving at a home ends the episode."""
    lengths: Floats
    """Per class: the expected number of steps from its home back to it."""


def gain_and_bias(problem: Problem, chosen: Ints, earlier_homes: Ints | None = None) -> LongRun:
    """Evaluate the policy `chosen` under average reward. Nothing here is proved.

    A closed class is a set of states that the policy's chain never leaves, and those states are
    recurrent. Each class is cut at a home state. Its long-run mean of anything is then the sum over
    one round trip from home, divided by the length of the trip. The homes of a similar policy,
    `earlier_homes`, may spare the search for new ones.
    """
    chain = problem.induced_chain(chosen)
    closed_class, _ = maximal_end_components(chain, np.ones(chain.n_pairs, bool))
    is_recurrent = closed_class >= 0
    homes, trips, trip_lengths = _round_trips(chain, closed_class, earlier_homes)

    def long_run_mean(per_state: Floats) -> Floats:
        """Return, from each state, the mean of `per_state` over an endless run."""
        trip_sums = trips.accumulate(np.where(is_recurrent, per_state, 0.0))[homes]
        class_means = trip_sums / trip_lengths
        if not class_means.any() or (np.ptp(class_means) == 0 and not chain.can_end):
            # Every run has the same mean. The sum makes that 0 if there is no class at all.
            common_mean = class_means[:1].sum()
            return np.asarray(common_mean * chain.acting)
        # Any other state takes the classes' means, weighted by its chance of reaching each.
        mean_at_homes = np.zeros(chain.n_states)
        mean_at_homes[homes] = class_means
        transient_means = trips.values(chain.expected(mean_at_homes))
        return np.where(is_recurrent, class_means[closed_class], transient_means)

    def sum_until_home(per_state: Floats) -> Floats:
        sums = trips.accumulate(per_state)
        sums[homes] = 0
        return sums

    reward = chain.best(chain.reward)
    gain = long_run_mean(reward)
    relative_values = trips.accumulate(reward - gain)
    bias = relative_values - long_run_mean(relative_values)
    return LongRun(gain, bias, homes, sum_until_home)


def _round_trips(chain: Problem, closed_class: Ints, earlier_homes: Ints | None) -> _RoundTrips:
    """Cut each closed class at a state that is visited often enough for its trips to be short."""
    if earlier_homes is not None:
        trips = _trips_if_short(chain, closed_class, earlier_homes)
        if trips is not None:
            return trips
    trips = _trips_if_short(chain, closed_class, most_visited_states(chain, closed_class))
    if trips is not None:
        return trips

    # The chain mixes too slowly for a few steps to show where it settles, so solve for the visits.
    is_recurrent = closed_class >= 0
    played = np.where(is_recurrent, chain.pair_offsets[:-1], -1)
    equations = VisitEquations(chain.with_gamma(FAR_SIGHTED_GAMMA), played, _ROUGH_METHODS)
    visits = equations.visits(is_recurrent.astype(np.float64))
    return _trips_from(chain, closed_class, _most_visited(visits[is_recurrent], closed_class))


def _trips_if_short(chain: Problem, closed_class: Ints, homes: Ints) -> _RoundTrips | None:
    """Return the round trips from `homes`, unless they are long or some class has no home."""
    class_sizes = np.bincount(closed_class[closed_class >= 0])
    if not np.array_equal(closed_class[homes], np.arange(len(class_sizes))):
        return None
    with contextlib.suppress(ArithmeticError):
        trips = _trips_from(chain, closed_class, homes)
        if (trips.lengths <= _MAX_TRIP_STEPS_PER_STATE * class_sizes).all():
            return trips
    return None


def _trips_from(chain: Problem, closed_class: Ints, homes: Ints) -> _RoundTrips:
    """Return the round trips from `homes`, which holds one state of each closed class."""
    equations = PolicyEquations(_end_at_homes(chain, homes), chain.greedy(chain.reward))
    is_recurrent = closed_class >= 0
    lengths = equations.accumulate(is_recurrent.astype(np.float64))[homes]
    return _RoundTrips(homes, equations, lengths)


def _end_at_homes(chain: Problem, homes: Ints) -> Problem:
    """Return the chain in which arriving at one of `homes` ends the episode."""
    is_home = np.isin(np.arange(chain.n_states), homes)
    return dataclasses.replace(
        chain,
        probability=freeze(np.where(is_home[chain.next_state], 0.0, chain.probability)),
        ending=freeze(chain.ending + chain.expected(is_home)),
    )


def gain_ceiling(
    problem: Problem, advantage: Advantages, target: float, tracker: Tracker
) -> Floats:
    """Return each state's proved upper limit on the gain of any policy, by the inequality above.

    `advantage` may be that of any values. The choice of where to settle is solved to `target`.
    """
    component, inside = maximal_end_components(problem, np.ones(problem.n_pairs, bool))
    limits = np.full(component.max() + 1, -np.inf)
    np.maximum.at(
        limits, component[problem.pair_state[inside]], (advantage.value + advantage.error)[inside]
    )

    # If all the places to settle are alike, the choice does not matter.
    all_limits = np.append(limits, 0.0) if problem.can_end else limits
    if np.ptp(all_limits) <= target:
        return np.where(problem.acting, all_limits.max(), 0.0)

    # Otherwise, let moving be free, and let staying in a component pay its limit once.
    quotient = merge_end_components(
        problem.with_rewards(np.zeros(problem.n_pairs)), component, inside, limits
    )
    settling, _ = solve_shortest_path(quotient.problem, auto, Aim(target), tracker.aside())
    return np.asarray((settling.values + settling.errors)[quotient.state_of])


def most_visited_states(chain: Problem, component: Ints, steps: int = _MIXING_STEPS) -> Ints:
    """Return a much-visited state of each closed class: trips from a rare one are too long to sum.

    `component` gives each state's class, or -1. Visits are estimated by following the chain for up
    to `steps` steps, from all states at once.
    """
    recurrent_states = np.flatnonzero(component >= 0)
    n_recurrent = len(recurrent_states)
    position = np.cumsum(component >= 0) - 1
    recurrent_chain = chain.copy_pairs(
        np.arange(n_recurrent + 1), chain.pair_offsets[recurrent_states], position
    )
    source = owners(recurrent_chain.offsets)
    target = recurrent_chain.next_state
    visits = np.ones(n_recurrent)
    affordable_steps = _MAX_MIXING_WORK // (recurrent_chain.n_entries + 1)
    for _ in range(min(steps, affordable_steps)):
        arrivals = np.bincount(target, recurrent_chain.probability * visits[source], n_recurrent)
        # Half steps let a periodic chain settle too.
        visits = (visits + arrivals) / 2
    return _most_visited(visits, component)


def _most_visited(visits: Floats, component: Ints) -> Ints:
    """Return the most visited state of each closed class, given the recurrent states' `visits`."""
    recurrent_states = np.flatnonzero(component >= 0)
    # Sort by class and then by falling visits, and take the first state of each class.
    order = recurrent_states[np.lexsort((-visits, component[recurrent_states]))]
    _, class_starts = np.unique(component[order], return_index=True)
    return order[class_starts]
