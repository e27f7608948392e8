"""What can be reached, avoided or repeated for ever, whatever the sizes of the probabilities."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, owners
from bellmap._util.lazy_jit import sized
from bellmap.planning.problem import Problem


def links(problem: Problem, usable: Flags) -> tuple[Ints, Ints]:
    """Return the pair and the next state of every way in which a usable pair can continue."""
    pair = owners(problem.offsets)
    possible = usable[pair] & (problem.probability > 0)
    return pair[possible], problem.next_state[possible]


def steps_between(source: Ints, target: Ints, origins: Flags) -> Floats:
    """Return the fewest arrows from any of `origins` to each state; infinity if there is no way."""
    if not origins.any():
        return np.full(len(origins), np.inf)
    arrows = _arrows(source, target, len(origins))
    found = csgraph.dijkstra(
        arrows, indices=np.flatnonzero(origins), unweighted=True, min_only=True
    )
    return np.asarray(found)


def steps_to(problem: Problem, usable: Flags, arrivals: Flags) -> Floats:
    """Return the fewest usable pairs that can lead to a state with a pair in `arrivals`."""
    pair, next_state = links(problem, usable)
    return steps_between(next_state, problem.pair_state[pair], _owning(problem, arrivals))


def never_finishing(problem: Problem, usable: Flags) -> Flags:
    """Flag the states from which usable pairs cannot lead to an ending."""
    return problem.acting & np.isinf(steps_to(problem, usable, usable & (problem.ending > 0)))


def attractor_policy(problem: Problem, usable: Flags, arrivals: Flags) -> Ints:
    """Return a policy of usable pairs that makes progress to `arrivals`; -1 where none can."""
    steps = steps_to(problem, usable, arrivals)
    pair, next_state = links(problem, usable)
    nearing = arrivals.copy()
    nearing[pair[steps[next_state] < steps[problem.pair_state[pair]]]] = True
    expected_steps = problem.matrix @ np.minimum(steps + 1, problem.n_states + 1)
    chosen = problem.greedy(np.where(nearing, -expected_steps, -np.inf))
    return np.where(np.isfinite(steps), chosen, -1)


def ending_attractor_policy(problem: Problem) -> Ints:
    """Return a policy that makes progress to the end of the episode; -1 where none can."""
    return attractor_policy(problem, np.ones(problem.n_pairs, bool), problem.ending > 0)


def make_proper(problem: Problem, chosen: Ints, usable: Flags) -> Ints:
    """Change a policy where it never finishes, to usable pairs that do, as far as there are any."""
    playing = problem.playing(chosen)
    trapped = never_finishing(problem, playing)[problem.pair_state]
    if not trapped.any():
        return chosen
    escape = attractor_policy(
        problem, usable & trapped, np.where(trapped, usable & (problem.ending > 0), playing)
    )
    return np.where(escape >= 0, escape, chosen)


def cheapest_way_out(problem: Problem, cost: Floats) -> Ints:
    """Return each state's first pair on the possible path to an ending that costs least, or -1."""
    n, (pair, reached) = problem.n_states, links(problem, np.ones(problem.n_pairs, bool))
    ends, end = np.flatnonzero(problem.ending > 0), n + problem.n_pairs
    # Nodes are the states, then the pairs, then the end. Arrows run backwards from the end.
    source = np.concatenate([n + np.arange(problem.n_pairs), reached, np.full(len(ends), end)])
    target = np.concatenate([problem.pair_state, n + pair, n + ends])
    lengths = np.append(cost, np.full(len(pair) + len(ends), cost.min()))
    arrows = _arrows(source, target, end + 1, lengths)
    found = csgraph.dijkstra(arrows, indices=[end], min_only=True, return_predecessors=True)
    return np.maximum(found[1][:n] - n, -1)


def has_cycle(problem: Problem, usable: Flags) -> bool:
    """Whether usable pairs can possibly return to some state."""
    pair, next_state = links(problem, usable)
    state = problem.pair_state[pair]
    _, region = csgraph.connected_components(
        _arrows(state, next_state, problem.n_states), connection="strong"
    )
    return bool((region[state] == region[next_state]).any())


def maximal_end_components(problem: Problem, usable: Flags) -> tuple[Ints, Flags]:
    """Find the largest sets of states that usable pairs can circle for ever.

    Return each state's set, numbered from 0 (-1 if it is in none), and the pairs that stay inside.
    """
    inside = usable & (problem.ending == 0)
    while True:
        _drop_pairs_into_dead_ends(problem, inside)
        pair, next_state = links(problem, inside)
        state = problem.pair_state[pair]
        arrows = _arrows(state, next_state, problem.n_states)
        _, region = csgraph.connected_components(arrows, connection="strong")
        leaving = pair[region[state] != region[next_state]]
        if len(leaving) == 0:
            break
        inside[leaving] = False
    members = _owning(problem, inside)
    component = np.full(problem.n_states, -1)
    component[members] = np.unique(region[members], return_inverse=True)[1]
    return component, inside


def almost_sure_pairs(problem: Problem) -> Flags:
    """Flag the pairs after which some policy finishes with probability 1."""
    safe = np.ones(problem.n_pairs, bool)
    while (doomed := safe & never_finishing(problem, safe)[problem.pair_state]).any():
        safe &= ~doomed
        _drop_pairs_into_dead_ends(problem, safe)
    return safe


def _arrows(
    source: Ints, target: Ints, n: int, lengths: Floats | None = None
) -> "csr_array[np.float64, tuple[int, int]]":
    ends = source.astype(np.int32, copy=False), target.astype(np.int32, copy=False)
    return csr_array((np.ones(len(source)) if lengths is None else lengths, ends), shape=(n, n))


def _owning(problem: Problem, pairs: Flags) -> Flags:
    return np.bincount(problem.pair_state[pairs], minlength=problem.n_states) > 0


def _drop_pairs_into_dead_ends(problem: Problem, usable: Flags) -> None:
    """Clear each pair that can enter a state which no usable pair leaves, and so on backwards."""
    pair, next_state = links(problem, usable)
    away = next_state != problem.pair_state[pair]
    pair, next_state = pair[away], next_state[away]
    leaves = usable & (problem.ending > 0)
    leaves[pair] = True
    exits = np.bincount(problem.pair_state[leaves], minlength=problem.n_states)
    entries = np.bincount(next_state, minlength=problem.n_states)
    if entries[exits == 0].any():
        entering = pair[np.argsort(next_state, kind="stable")]
        sized(_cascade, len(pair))(usable, exits, offsets_of(entries), entering, problem.pair_state)


def _cascade(usable: Flags, exits: Ints, offsets: Ints, entering: Ints, pair_state: Ints) -> None:
    dead = list(np.flatnonzero(exits == 0))
    while dead:
        state = dead.pop()
        for pair in entering[offsets[state] : offsets[state + 1]]:
            if usable[pair]:
                usable[pair] = False
                exits[pair_state[pair]] -= 1
                if exits[pair_state[pair]] == 0:
                    dead.append(np.int64(pair_state[pair]))
