"""What can be reached, avoided or repeated for ever, whatever the sizes of the probabilities.

The algorithms are those of Baier and Katoen, Principles of Model Checking, section 10.6.
"""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, owners, ranges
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


def on_cycles(problem: Problem) -> Ints:
    """Return the states whose strongly connected component holds others too."""
    order, ends = problem.components
    if len(ends) == len(order):
        return order[:0]
    begins = np.append(np.uint32(0), ends[:-1])
    large = np.flatnonzero(ends > begins + 1)
    return order[ranges(begins[large], ends[large])]


def maximal_end_components(problem: Problem, usable: Flags) -> tuple[Ints, Flags]:
    """Find the largest sets of states that usable pairs can circle for ever.

    Pairs that can leave their strongly connected component are dropped, until none can. Return
    each state's set, numbered from 0 (-1 if it is in none), and the pairs that stay inside.
    """
    inside, component = usable & (problem.ending == 0), np.full(problem.n_states, -1, np.int32)
    if not inside.any() or not (inside := inside & problem.circling).any():
        return component, inside
    is_final = inside.all() or len(problem.components[1]) == problem.n_states
    region = problem.regions if is_final else _split(problem, inside)
    members, used = np.flatnonzero(problem.owning(inside)), np.zeros(problem.n_states + 1, bool)
    used[region[members]] = True
    component[members] = np.searchsorted(np.flatnonzero(used), region[members])
    return component, inside


def _split(problem: Problem, inside: Flags) -> Ints:
    """Drop from `inside` until it is stable, and return each state's strongly connected part."""
    pairs, region = np.flatnonzero(inside), np.zeros(problem.n_states, np.int32)
    # What is left is often little, so it is worked on apart. State 0 stands for all the rest.
    owner = problem.pair_state[pairs]
    firsts = np.flatnonzero(np.append(True, owner[1:] != owner[:-1]))
    region[members := owner[firsts]] = np.arange(1, len(firsts) + 1)
    part = problem.rebuilt(np.concatenate([[0], firsts, [len(pairs)]]), pairs, region)
    kept, dropped = np.ones(len(pairs), bool), 1
    while dropped:
        graph.drop_dead_ends(part.rows, *graph.entering(part.rows, kept), part.pair_state, kept)
        part, pairs = part.restrict(np.flatnonzero(kept)), pairs[kept]
        dropped = graph.drop_leaving(part.rows, part.regions, kept := np.ones(len(pairs), bool))
    inside[:] = False
    inside[pairs], region[members] = True, part.regions[1:]
    return region


def can_always_end(problem: Problem) -> bool:
    """Whether an ending can be reached from every state: each component has a way out."""
    has_exit = np.zeros(len(problem.components[1]), bool)
    graph.flag_exits(problem.rows, problem.regions, problem.circling, has_exit)
    return bool(has_exit.all())


def almost_sure_pairs(problem: Problem) -> Flags:
    """Flag the pairs after which some policy finishes with probability 1."""
    safe = np.ones(problem.n_pairs, bool)
    if can_always_end(problem):
        return safe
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
