"""The paths that a policy most probably takes, for drawing."""

import numpy as np

from bellmap._util.arrays import Ints, group_argmax, offsets_of, ranges
from bellmap.model.layout import Mark
from bellmap.model.mdp import MDP


def onward_states(mdp: MDP, chosen: Ints) -> Ints:
    """Return each state's successor on its likeliest path to a goal of the map, or -1 at the end.

    Where the policy reaches no goal, it is the successor after the likeliest outcome.
    """
    from scipy.sparse import csgraph, csr_array

    dynamics, acting = mdp.dynamics, np.flatnonzero(chosen >= 0)
    first, stop = dynamics.offsets[chosen[acting]], dynamics.offsets[chosen[acting] + 1]
    outcomes, offsets = ranges(first, stop), offsets_of(stop - first)
    chances = dynamics.probability_at(outcomes)
    likeliest = outcomes[group_argmax(chances, offsets)]
    goes_on = ~dynamics.terminated[likeliest] | mdp.space.terminal[dynamics.next_state[likeliest]]
    onward = np.full(mdp.n_states, -1)
    onward[acting[goes_on]] = dynamics.next_state[likeliest[goes_on]]
    goals = mdp.layout.states_marked(Mark.GOAL) if mdp.layout else acting[:0]
    if len(goals) == 0:
        return onward
    offsets = offsets[np.append(0, np.cumsum(chosen >= 0))]
    backwards = csr_array(
        (chances, dynamics.next_state[outcomes], offsets), shape=(mdp.n_states,) * 2
    ).T.tocsr()
    del outcomes, chances
    backwards.sum_duplicates()
    # The small constant keeps certain moves in the graph, and prefers the shorter path.
    np.subtract(1e-9, np.log(backwards.data, out=backwards.data), out=backwards.data)
    surprise, nearer, _ = csgraph.dijkstra(
        backwards, indices=goals, return_predecessors=True, min_only=True
    )
    return np.where(np.isfinite(surprise), np.maximum(nearer, -1), onward)


def likeliest_route(mdp: MDP, chosen: Ints) -> Ints:
    """Return the states from the start on, up to an end or the first that repeats.

    It is empty unless the model has a map and one start.
    """
    starts = np.flatnonzero(mdp.start)
    if len(starts) != 1 or mdp.layout is None:
        return starts[:0]
    onward, route, state = onward_states(mdp, chosen), dict[int, None](), int(starts[0])
    while state >= 0 and state not in route:
        route[state], state = None, int(onward[state])
    return np.array(list(route))
