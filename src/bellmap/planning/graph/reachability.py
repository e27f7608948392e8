"""What can be reached, avoided or repeated for ever, whatever the sizes of the probabilities.

The algorithms are those of Baier and Katoen, Principles of Model Checking, section 10.6.
"""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, owners
from bellmap.planning.kernels import graph
from bellmap.planning.problem import Problem


def reachable_from(problem: Problem, starts: Flags) -> Flags:
    """Flag the states that some policy can reach from `starts`."""
    return graph.reached_from(problem.rows, starts)


def steps_to(problem: Problem, usable: Flags, goals: Flags, most: int | None = None) -> Ints:
    """Return the fewest usable pairs that can lead from each state to `goals`; -1 past `most`."""
    few = "entering" not in vars(problem) and most is None and not usable.all()
    entering = graph.entering(problem.rows, usable) if few else problem.entering
    return graph.steps_back(*entering, problem.pair_state, usable, goals, most or problem.n_states)


def never_finishing(problem: Problem, usable: Flags) -> Flags:
    """Flag the states from which usable pairs cannot lead to an ending."""
    return problem.acting & (
        steps_to(problem, usable, problem.owning(usable & (problem.ending > 0))) < 0
    )


def attractor_policy(
    problem: Problem, usable: Flags, arrivals: Flags, most: int | None = None
) -> Ints:
    """Return a policy of usable pairs that makes progress to `arrivals`; -1 where none can."""
    chosen = np.empty(problem.n_states, np.int32)
    graph.approach(
        problem.rows,
        usable,
        arrivals,
        steps_to(problem, usable, problem.owning(arrivals), most),
        chosen,
    )
    return chosen


def ending_attractor_policy(problem: Problem) -> Ints:
    """Return a policy that makes progress to the end of the episode; -1 where none can."""
    return attractor_policy(problem, np.ones(problem.n_pairs, bool), problem.ending > 0)


def make_proper(problem: Problem, chosen: Ints, usable: Flags) -> Ints:
    """Change a policy where it never finishes, to usable pairs that do, as far as there are any."""
    playing = problem.playing(chosen)
    if not (trapped := never_finishing(problem, playing)).any():
        return chosen
    trapped = trapped[problem.pair_state]
    arrivals = np.where(trapped, usable & (problem.ending > 0), playing)
    escape = attractor_policy(problem, usable & trapped, arrivals)
    return np.where(escape >= 0, escape, chosen)


def staying_put(problem: Problem, pairs: Flags) -> Flags:
    """Flag those of `pairs` that cannot go on to another state."""
    staying = pairs.copy()
    graph.drop_leaving(problem.rows, np.arange(problem.n_states, dtype=np.int32), staying)
    return staying


def cheapest_way_out(problem: Problem, cost: Floats) -> Ints:
    """Return each state's first pair on the possible path to an ending that costs least, or -1."""
    from scipy.sparse import csgraph, csr_array

    n, (pair, reached) = problem.n_states, _links(problem)
    ends, end = np.flatnonzero(problem.ending > 0), n + problem.n_pairs
    # Nodes are the states, then the pairs, then the end. Arrows run backwards from the end.
    source = np.concatenate([n + np.arange(problem.n_pairs), reached, np.full(len(ends), end)])
    target = np.concatenate([problem.pair_state, n + pair, n + ends])
    lengths = np.append(cost, np.full(len(pair) + len(ends), cost.min()))
    arrows = csr_array(
        (lengths, (source.astype(np.int32), target.astype(np.int32))), shape=(end + 1, end + 1)
    )
    found = csgraph.dijkstra(arrows, indices=[end], min_only=True, return_predecessors=True)
    return np.maximum(found[1][:n] - n, -1)


def has_cycle(problem: Problem, usable: Flags) -> bool:
    """Whether usable pairs can possibly return to some state."""
    part = problem.restrict(np.flatnonzero(usable))
    (pair, next_state), region = _links(part), _regions(part)
    return bool((region[part.pair_state[pair]] == region[next_state]).any())


def maximal_end_components(problem: Problem, usable: Flags) -> tuple[Ints, Flags]:
    """Find the largest sets of states that usable pairs can circle for ever.

    Pairs that can leave their strongly connected component are dropped, until none can. Return
    each state's set, numbered from 0 (-1 if it is in none), and the pairs that stay inside.
    """
    inside, component = usable & (problem.ending == 0), np.full(problem.n_states, -1)
    if not inside.any():
        return component, inside
    region, is_exact = _regions(problem), inside.all()
    while True:
        dropped, moves = graph.drop_leaving(problem.rows, region, inside)
        if moves == 0 or (is_exact and dropped == 0):
            break
        graph.drop_dead_ends(
            problem.rows, *graph.entering(problem.rows, inside), problem.pair_state, inside
        )
        region, is_exact = _regions(problem.restrict(np.flatnonzero(inside))), True
    members = np.flatnonzero(problem.owning(inside))
    component[members] = (
        np.unique(region[members], return_inverse=True)[1] if moves else np.arange(len(members))
    )
    return component, inside


def almost_sure_pairs(problem: Problem) -> Flags:
    """Flag the pairs after which some policy finishes with probability 1."""
    safe = np.ones(problem.n_pairs, bool)
    while (doomed := never_finishing(problem, safe)).any() and (
        doomed := safe & doomed[problem.pair_state]
    ).any():
        safe &= ~doomed
        graph.drop_dead_ends(problem.rows, *problem.entering, problem.pair_state, safe)
    return safe


def _links(problem: Problem) -> tuple[Ints, Ints]:
    """Return the pair and the next state of every way to continue."""
    possible = problem.probability > 0
    return owners(problem.offsets)[possible], problem.next_state[possible]


def _regions(problem: Problem) -> Ints:
    """Return the strongly connected component of each state."""
    (order, ends), region = problem.components, np.empty(problem.n_states, np.int32)
    region[order] = owners(np.append(0, ends))
    return region
