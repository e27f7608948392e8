"""The path that a policy most probably takes, for drawing."""

import numpy as np

from bellmap.core.arrays import Ints
from bellmap.core.layout import Mark
from bellmap.core.model import MDP


def likeliest_route(mdp: MDP, chosen: Ints) -> Ints:
    """Return the most probable sequence of states from the start to a goal.

    It is empty unless the model has a map and one start, and the policy can reach a goal.
    """
    from scipy.sparse import csgraph, csr_array

    starts = np.flatnonzero(mdp.start)
    goals = mdp.layout.states_marked(Mark.GOAL) if mdp.layout else starts[:0]
    if len(starts) != 1 or len(goals) == 0:
        return starts[:0]
    dynamics = mdp.dynamics
    outcomes = csr_array(
        (dynamics.probability, dynamics.next_state, dynamics.offsets),
        shape=(mdp.space.n_pairs, mdp.n_states),
    )
    acting = np.flatnonzero(chosen >= 0)
    taken = outcomes[chosen[acting]].tocoo()
    moves = csr_array((taken.data, (acting[taken.row], taken.col)), shape=(mdp.n_states,) * 2)
    # The small constant keeps certain moves in the graph, and prefers the shorter route.
    moves.data = 1e-9 - np.log(moves.data)
    surprise, previous, _ = csgraph.dijkstra(
        moves.astype(np.float64), indices=starts, return_predecessors=True, min_only=True
    )
    route = [goals[np.argmin(surprise[goals])]]
    if np.isinf(surprise[route[0]]):
        return starts[:0]
    while route[-1] != starts[0]:
        route.append(previous[route[-1]])
    return np.array(route[::-1])
