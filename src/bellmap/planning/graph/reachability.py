"""What a policy can reach, avoid or repeat for ever, whatever the sizes of the probabilities.

The algorithms are those of Baier and Katoen, Principles of Model Checking, section 10.6. Most of
the functions take `usable`, which flags the pairs that a policy may play. Their inner loops are in
`kernels/graph.py`, and for use before compiling in `vectorised/searches.py`.
"""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, owners
from bellmap.planning.kernels import graph
from bellmap.planning.problem import Problem
from bellmap.planning.vectorised import searches


def reachable_from(problem: Problem, starts: Flags) -> Flags:
    """Flag the states that some policy can reach from `starts`, including those themselves."""
    if problem.uses_arrays:
        return searches.steps_from(problem.graph_of(), starts, problem.n_states) >= 0
    return graph.reached_from(problem.rows, starts)


def steps_to(problem: Problem, usable: Flags, goals: Flags, most: int | None = None) -> Ints:
    """Return the fewest steps in which usable pairs can lead from each state to one of `goals`.

    This is a breadth-first search backwards from the goal states. A state gets -1 if it cannot
    reach any of them, or not within `most` steps.
    """
    most_steps = most or problem.n_states
    if problem.uses_arrays:
        return searches.steps_from(problem.graph_of(usable).T, goals, most_steps)

    # The search needs the pairs that enter each state. Listing only the usable ones is quicker,
    # unless the full list is cached already, or will be used again by searches of limited depth.
    is_cached = "entering" in vars(problem)
    if is_cached or most is not None or usable.all():
        offsets, entering_pairs = problem.entering
    else:
        offsets, entering_pairs = graph.entering(problem.rows, usable)
    return graph.steps_to_goals(
        offsets, entering_pairs, problem.pair_state, usable, goals, most_steps
    )


def never_finishing(problem: Problem, usable: Flags) -> Flags:
    """Flag the states, other than terminal ones, from which usable pairs cannot lead to an end."""
    can_end_here = problem.states_with(usable & (problem.ending > 0))
    return problem.acting & (steps_to(problem, usable, can_end_here) < 0)


def attractor_policy(
    problem: Problem, usable: Flags, arrivals: Flags, most: int | None = None
) -> Ints:
    """Return a policy that heads for the pairs `arrivals`.

    A state that has such a pair plays one. Any other plays a usable pair that can bring it a step
    nearer, or gets -1 if it cannot arrive, or not within `most` steps.
    """
    steps = steps_to(problem, usable, problem.states_with(arrivals), most)
    if problem.uses_arrays:
        distances = searches.approach_distances(
            problem.matrix, problem.pair_state, problem.ending, usable, arrivals, steps
        )
        nearness, nearest = problem.best_and_greedy(-distances)
        return np.where(nearness > -np.inf, nearest, np.int32(-1))
    chosen = np.empty(problem.n_states, np.int32)
    graph.choose_approaching_pairs(problem.rows, usable, arrivals, steps, chosen)
    return chosen


def ending_attractor_policy(problem: Problem) -> Ints:
    """Return a policy that heads for the end of the episode, with -1 where none can."""
    all_pairs = np.ones(problem.n_pairs, bool)
    return attractor_policy(problem, all_pairs, problem.ending > 0)


def policy_towards(problem: Problem, target: int, chosen: Ints, may_turn: Flags) -> Ints:
    """Return the policy `chosen`, with the states that `may_turn` heading for `target`."""
    arrivals = problem.played_pairs(chosen[[target]])
    heading = attractor_policy(problem, may_turn[problem.pair_state], arrivals, problem.n_states)
    return np.where(heading >= 0, heading, chosen)


def make_proper(problem: Problem, chosen: Ints, usable: Flags) -> Ints:
    """Return the policy `chosen`, changed so that it can end the episode from every state.

    Only the states from which it never ends are changed. They get usable pairs that lead to an
    ending, and keep their pairs if there are none.
    """
    is_played = problem.played_pairs(chosen)
    is_trapped = never_finishing(problem, is_played)
    if not is_trapped.any():
        return chosen
    # A trapped state gets out by ending, or by reaching a state where the policy needs no change.
    in_trapped_state = is_trapped[problem.pair_state]
    arrivals = np.where(in_trapped_state, usable & (problem.ending > 0), is_played)
    escape = attractor_policy(problem, usable & in_trapped_state, arrivals)
    return np.where(escape >= 0, escape, chosen)


def self_loop_pairs(problem: Problem, pairs: Flags) -> Flags:
    """Flag those of `pairs` that cannot go on to another state."""
    stays = pairs.copy()
    one_region_per_state = np.arange(problem.n_states, dtype=np.int32)
    problem.drop_leaving(one_region_per_state, stays)
    return stays


def cheapest_ending_policy(problem: Problem, cost: Floats) -> Ints:
    """Return the first pair on each state's cheapest possible path to an ending, or -1 if none.

    `cost` is given for each pair. A path may take any outcome that is possible, however unlikely.
    This is Dijkstra's algorithm, run backwards from the end of the episode.
    """
    from scipy.sparse import csgraph, csr_array

    # The graph has a node for each state, then one for each pair, and then one for the end.
    first_pair_node = problem.n_states
    end_node = first_pair_node + problem.n_pairs
    n_nodes = end_node + 1

    # Edges run from each pair to its state, from each state to the pairs that can enter it, and
    # from the end to the pairs that can end. The last two kinds all have the length `cost.min()`.
    entering_pairs, entered_states = _possible_transitions(problem)
    ending_pairs = np.flatnonzero(problem.ending > 0)
    sources = np.concatenate(
        [
            first_pair_node + np.arange(problem.n_pairs),
            entered_states,
            np.full(len(ending_pairs), end_node),
        ]
    ).astype(np.int32)
    targets = np.concatenate(
        [problem.pair_state, first_pair_node + entering_pairs, first_pair_node + ending_pairs]
    ).astype(np.int32)
    n_edges_into_pairs = len(entering_pairs) + len(ending_pairs)
    lengths = np.append(cost, np.full(n_edges_into_pairs, cost.min()))
    edges = csr_array((lengths, (sources, targets)), shape=(n_nodes, n_nodes))

    _, predecessors, _ = csgraph.dijkstra(
        edges, indices=[end_node], min_only=True, return_predecessors=True
    )
    # A state's predecessor is the node of one of its pairs, or negative if it was not reached.
    return np.maximum(predecessors[: problem.n_states] - first_pair_node, -1)


def _possible_transitions(problem: Problem) -> tuple[Ints, Ints]:
    """Return the pair and the next state of every outcome that can happen and does not end."""
    is_possible = problem.probability > 0
    return owners(problem.offsets)[is_possible], problem.next_state[is_possible]


def states_on_cycles(problem: Problem) -> Ints:
    """Return the states whose strongly connected component holds other states too."""
    if problem.n_regions == problem.n_states:
        return np.zeros(0, int)
    region_sizes = np.bincount(problem.regions)
    return np.flatnonzero(region_sizes[problem.regions] > 1)


def maximal_end_components(problem: Problem, usable: Flags) -> tuple[Ints, Flags]:
    """Find the largest sets of states that usable pairs can circle for ever.

    A pair that can end, or can leave its strongly connected component, is in no end component.
    Dropping such pairs can split a component, so that is repeated until no pair is dropped.

    Returns:
        For each state, the number of its end component, from 0, or -1 if it is in none; and for
        each pair, whether it is usable and stays inside an end component.
    """
    component = np.full(problem.n_states, -1, np.int32)
    inside = usable & (problem.ending == 0)
    if inside.any():
        # This is the first round, with the strongly connected components that the problem caches.
        inside &= problem.circling
    if not inside.any():
        return component, inside

    # A component cannot split if it has lost no pair, or if it is a single state.
    if inside.all() or problem.n_regions == problem.n_states:
        region = problem.regions
    else:
        region = _drop_leaving_until_stable(problem, inside)

    # The regions that still have pairs are the end components. Number them without gaps.
    members = np.flatnonzero(problem.states_with(inside))
    is_end_component = np.zeros(problem.n_states + 1, bool)
    is_end_component[region[members]] = True
    component[members] = np.searchsorted(np.flatnonzero(is_end_component), region[members])
    return component, inside


def _drop_leaving_until_stable(problem: Problem, inside: Flags) -> Ints:
    """Clear, in place, the pairs of `inside` that are in no end component.

    Return each state's region, which is the number of its strongly connected component under the
    pairs that remain. It has a meaning only for states that still have a pair.
    """
    pairs = np.flatnonzero(inside)
    subproblem, states = _subproblem_of(problem, pairs)
    is_kept = np.ones(len(pairs), bool)
    while True:
        # Following dead ends backwards drops at once what would otherwise take many rounds.
        _drop_dead_ends(subproblem, is_kept)
        subproblem = subproblem.restrict(np.flatnonzero(is_kept))
        pairs = pairs[is_kept]

        is_kept = np.ones(len(pairs), bool)
        n_dropped = subproblem.drop_leaving(subproblem.regions, is_kept)
        if n_dropped == 0:
            break

    inside[:] = False
    inside[pairs] = True
    region = np.zeros(problem.n_states, np.int32)
    region[states] = subproblem.regions[1:]
    return region


def _subproblem_of(problem: Problem, pairs: Ints) -> tuple[Problem, Ints]:
    """Return a problem of only some `pairs`, in increasing order, and the states that own them.

    Those states are renumbered from 1, and a terminal state 0 stands for all the others. The pairs
    are often few, so this is much quicker to search than the whole problem.
    """
    pair_state = problem.pair_state[pairs]
    starts_a_state = np.append(True, pair_state[1:] != pair_state[:-1])
    first_pairs = np.flatnonzero(starts_a_state)
    states = pair_state[first_pairs]
    new_numbers = np.zeros(problem.n_states, np.int32)
    new_numbers[states] = np.arange(1, len(states) + 1)
    pair_offsets = np.concatenate([[0], first_pairs, [len(pairs)]])
    return problem.copy_pairs(pair_offsets, pairs, new_numbers), states


def _drop_dead_ends(problem: Problem, usable: Flags) -> None:
    """Clear each usable pair that can enter a state which no usable pair leaves, repeatedly."""
    if problem.uses_arrays:
        searches.drop_dead_ends(problem.matrix, problem.pair_state, problem.ending, usable)
    else:
        offsets, entering_pairs = problem.entering
        graph.drop_dead_ends(problem.rows, offsets, entering_pairs, problem.pair_state, usable)


def can_always_end(problem: Problem) -> bool:
    """Whether an ending can be reached from every state.

    That is so if each strongly connected component has a way out.
    """
    circling_pairs = np.flatnonzero(problem.circling)
    if len(circling_pairs) == 0:
        return True
    n_exits = np.diff(problem.pair_offsets)
    np.subtract.at(n_exits, problem.pair_state[circling_pairs], np.int32(1))
    has_exit = np.zeros(problem.n_regions, bool)
    has_exit[problem.regions[(n_exits > 0) | ~problem.acting]] = True
    return bool(has_exit.all())


def almost_sure_pairs(problem: Problem) -> Flags:
    """Flag the pairs after which some policy ends the episode with probability 1.

    A state that cannot reach an ending loses its pairs, and a pair that can enter such a state is
    dropped too. That can cut other states off, so it is repeated until nothing changes.
    """
    is_safe = np.ones(problem.n_pairs, bool)
    if can_always_end(problem):
        return is_safe
    while True:
        is_trapped = never_finishing(problem, is_safe)
        newly_unsafe = is_safe & is_trapped[problem.pair_state]
        if not newly_unsafe.any():
            return is_safe
        is_safe &= ~newly_unsafe
        _drop_dead_ends(problem, is_safe)
