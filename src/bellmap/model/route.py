"""The paths that a policy most probably takes, for drawing."""

from typing import Any

import numpy as np

from bellmap._util.arrays import Ints, group_argmax, group_max, offsets_of, ranges
from bellmap.model.layout import Mark
from bellmap.model.mdp import MDP

# Past this many states, the chances of the endings cost too much to be solved for a drawing.
_MOST_SOLVED = 250_000
# Likewise for the stages x states of a plan.
_MOST_FOLLOWED = 5_000_000


def onward_states(mdp: MDP, chosen: Ints) -> Ints:
    """Return each state's successor on its likeliest path, or -1 at the end.

    On a map, that path leads to a goal or to a hole, whichever the policy more likely than not ends
    in. Elsewhere it follows the likeliest outcome.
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
    marked = (
        [mdp.layout.states_marked(mark) for mark in (Mark.HOLE, Mark.GOAL)] if mdp.layout else []
    )
    if not (endings := [each for each in marked if len(each)]):
        return onward
    offsets = offsets[np.append(0, np.cumsum(chosen >= 0))]
    moves = csr_array((chances, dynamics.next_state[outcomes], offsets), shape=(mdp.n_states,) * 2)
    del outcomes, chances
    moves.sum_duplicates()
    for ends, links in zip(endings, _likely_links(moves, endings), strict=True):
        backwards = links.T.tocsr()
        # The small constant keeps certain moves in the graph, and prefers the shorter path.
        np.subtract(1e-9, np.log(backwards.data, out=backwards.data), out=backwards.data)
        surprise, nearer, _ = csgraph.dijkstra(
            backwards, indices=ends, return_predecessors=True, min_only=True
        )
        onward = np.where(np.isfinite(surprise), np.maximum(nearer, -1), onward)
    return onward


def _likely_links(moves: Any, endings: list[Ints]) -> list[Any]:
    """For each kind of ending, return the moves out of the states that most likely come to it."""
    from scipy.sparse import diags_array, eye_array
    from scipy.sparse.linalg import splu

    size = moves.shape[0]
    if size > _MOST_SOLVED:
        moves = moves - diags_array(moves.diagonal())
        best = np.repeat(group_max(moves.data, moves.indptr), np.diff(moves.indptr))
        moves.data[moves.data < 0.999 * best] = 0
        moves.eliminate_zeros()
        return [moves] * len(endings)
    # The slight discount gives a policy that never ends the chance 0, and not no answer.
    solve = splu((eye_array(size) - (1 - 1e-10) * moves).tocsc()).solve
    chances = (solve(np.bincount(ends, minlength=size).astype(np.float64)) for ends in endings)
    return [diags_array((each > 0.499).astype(np.float64)) @ moves for each in chances]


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


def route_by_stage(mdp: MDP, chosen: Ints) -> Ints:
    """Like `likeliest_route`, for the pairs of each stage, by the Viterbi algorithm.

    It leads to a goal, to a hole or to where the horizon runs out, whichever is likeliest.
    """
    starts, dynamics, size = np.flatnonzero(mdp.start), mdp.dynamics, mdp.n_states
    if len(starts) != 1 or mdp.layout is None or chosen.size > _MOST_FOLLOWED:
        return starts[:0]
    # The chance of being in each state, and that of the likeliest way there, as a logarithm.
    chance, best, sources = mdp.start, np.where(mdp.start > 0, 0, -np.inf), []
    for pairs in chosen:
        acting = np.flatnonzero((pairs >= 0) & np.isfinite(best))
        first, stop = dynamics.offsets[pairs[acting]], dynamics.offsets[pairs[acting] + 1]
        outcomes, idle = ranges(first, stop), np.flatnonzero((pairs < 0) & np.isfinite(best))
        source = np.append(np.repeat(acting, stop - first), idle)
        target = np.append(dynamics.next_state[outcomes], idle)
        step = np.append(dynamics.probability_at(outcomes), np.ones(len(idle)))
        chance = np.bincount(target, chance[source] * step, size).astype(np.float64)
        ways = best[source] + np.log(step)
        order, best, came = np.argsort(ways), np.full(size, -np.inf), np.zeros(size, np.int32)
        best[target[order]], came[target[order]] = ways[order], source[order]
        sources.append(came)
    marks = mdp.layout.marks[tuple(mdp.layout.cell_of.T)]
    route = [int(np.argmax(np.where(marks == np.bincount(marks, chance).argmax(), best, -np.inf)))]
    for came in reversed(sources):
        route += [int(came[route[-1]])] * bool(came[route[-1]] != route[-1])
    return np.array(route[::-1])
