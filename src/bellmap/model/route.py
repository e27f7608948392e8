"""The paths that a policy most probably takes, for drawing.

Following the likeliest outcome of each step would mislead. On slippery ice it can circle for ever,
or reach a goal that the policy mostly misses. So on a map the path is found in two steps: first the
kind of ending that the policy is likeliest to come to, and then the likeliest path to such an end.

Throughout, `chosen[s]` is the pair that the policy plays in state `s`, or -1 if it plays none.
"""

from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, group_argmax, group_max, offsets_of, ranges
from bellmap._util.chain_solver import ChainSolver, SolveMethod, SparseChain
from bellmap.model.layout import Mark
from bellmap.model.mdp import MDP

_NO_STATE = -1
# Past this many states, the chances of the endings cost too much to be solved for a drawing.
_MAX_SOLVED_STATES = 250_000
# Past this many stages x states, a plan costs too much to be followed for a drawing.
_MAX_FOLLOWED_DECISIONS = 5_000_000
# This slight discount gives a policy that never ends the chance 0, where the equations would be
# singular. It hardly changes the chances of one that ends within millions of steps.
_SLIGHT_DISCOUNT = 1 - 1e-10
# An ending is likely above this chance. It is just below a half, so that an even chance counts.
_LIKELY_CHANCE = 0.499
# A move with this share of the chance of its state's likeliest is tied with it.
_TIED_SHARE = 0.999
# Each move costs this much besides -log(chance). That keeps a certain move, which would cost 0, in
# the sparse graph, and it makes the shorter of two equally likely paths win.
_COST_PER_MOVE = 1e-9


class _Outcomes(NamedTuple):
    """The outcomes of the pairs that a policy plays in some states, as one list."""

    states: Ints
    """The states, in increasing order."""
    counts: Ints
    """Per state: how many outcomes it has."""
    positions: Ints
    """Per outcome: its place in the model's arrays."""
    chances: Floats
    """Per outcome: its probability."""


def likeliest_route(mdp: MDP, chosen: Ints) -> Ints:
    """Return the states of the likeliest path from the start, until it ends or would repeat.

    The route is empty unless the model has a map and one start.
    """
    starts = np.flatnonzero(mdp.start)
    if len(starts) != 1 or mdp.layout is None:
        return starts[:0]
    onward = onward_states(mdp, chosen)
    route = []
    visited = set()
    state = int(starts[0])
    while state != _NO_STATE and state not in visited:
        route.append(state)
        visited.add(state)
        state = int(onward[state])
    return np.array(route)


def onward_states(mdp: MDP, chosen: Ints) -> Ints:
    """Return each state's successor on its likeliest path, or -1 where that path ends.

    On a map, the path leads to a goal or to a hole, whichever the policy more likely than not ends
    in. If neither is that likely, or there is no map, it follows each step's likeliest outcome.
    """
    outcomes = _outcomes_in(mdp, chosen, np.flatnonzero(chosen >= 0))
    onward = _likeliest_successors(mdp, outcomes)
    endings = _marked_endings(mdp)
    if not endings:
        return onward
    moves = _transition_matrix(mdp, outcomes)
    # On a large map this frees much memory before the search.
    del outcomes
    if mdp.n_states > _MAX_SOLVED_STATES:
        moves_by_ending = [_likeliest_moves(moves)] * len(endings)
    else:
        moves_by_ending = _moves_towards_endings(moves, endings)
    for end_states, useful_moves in zip(endings, moves_by_ending, strict=True):
        has_path, successor = _likeliest_paths(useful_moves, end_states)
        onward = np.where(has_path, successor, onward)
    return onward


def _outcomes_in(mdp: MDP, chosen: Ints, states: Ints) -> _Outcomes:
    """Return the outcomes of the pairs that are chosen in `states`."""
    pairs = chosen[states]
    first = mdp.dynamics.offsets[pairs]
    stop = mdp.dynamics.offsets[pairs + 1]
    positions = ranges(first, stop)
    chances = mdp.dynamics.probability_at(positions)
    return _Outcomes(states=states, counts=stop - first, positions=positions, chances=chances)


def _likeliest_successors(mdp: MDP, outcomes: _Outcomes) -> Ints:
    """Return the next state of each state's likeliest outcome, or -1 if it has none to draw."""
    dynamics = mdp.dynamics
    likeliest = outcomes.positions[group_argmax(outcomes.chances, offsets_of(outcomes.counts))]
    next_state = dynamics.next_state[likeliest]
    # A step that ends the episode is drawn only if it enters a terminal state, where paths stop.
    is_drawn = ~dynamics.terminated[likeliest] | mdp.space.terminal[next_state]
    successors = np.full(mdp.n_states, _NO_STATE)
    successors[outcomes.states[is_drawn]] = next_state[is_drawn]
    return successors


def _marked_endings(mdp: MDP) -> list[Ints]:
    """Return the holes and the goals of a map, but for a kind that it lacks.

    The goals come last, so that their paths replace the others where both are likely.
    """
    if mdp.layout is None:
        return []
    holes = mdp.layout.states_marked(Mark.HOLE)
    goals = mdp.layout.states_marked(Mark.GOAL)
    return [states for states in (holes, goals) if len(states)]


def _transition_matrix(mdp: MDP, outcomes: _Outcomes) -> Any:
    """Return the policy's P(s' | s), as a sparse array of states x states."""
    from scipy.sparse import csr_array

    row_lengths = np.zeros(mdp.n_states, np.int32)
    row_lengths[outcomes.states] = outcomes.counts
    next_states = mdp.dynamics.next_state[outcomes.positions]
    shape = (mdp.n_states, mdp.n_states)
    moves = csr_array((outcomes.chances, next_states, offsets_of(row_lengths)), shape=shape)
    moves.sum_duplicates()
    return moves


def _moves_towards_endings(moves: Any, endings: list[Ints]) -> list[Any]:
    """For each kind of ending, return the moves out of the states that are likely to come to it.

    The chances of coming to it solve x = b + P x, where b is 1 in its states and 0 elsewhere.
    """
    # A map has sparse factors, which serve both kinds of ending, while BiCGSTAB would need about as
    # many steps as the map is wide. Three digits are enough, so the factors need no check.
    solver = ChainSolver(SparseChain(_SLIGHT_DISCOUNT * moves), [SolveMethod.UNCHECKED_LU])
    moves_by_ending = []
    for end_states in endings:
        at_ending = np.zeros(moves.shape[0])
        at_ending[end_states] = 1.0
        is_unlikely = solver.solve(at_ending) <= _LIKELY_CHANCE
        useful_moves = moves.copy()
        useful_moves.data[np.repeat(is_unlikely, np.diff(moves.indptr))] = 0
        useful_moves.eliminate_zeros()
        moves_by_ending.append(useful_moves)
    return moves_by_ending


def _likeliest_moves(moves: Any) -> Any:
    """Return only each state's likeliest moves to other states, which takes no solving."""
    from scipy.sparse import diags_array

    leaving = moves - diags_array(moves.diagonal())
    best_in_row = np.repeat(group_max(leaving.data, leaving.indptr), np.diff(leaving.indptr))
    leaving.data[leaving.data < _TIED_SHARE * best_in_row] = 0
    leaving.eliminate_zeros()
    return leaving


def _likeliest_paths(moves: Any, end_states: Ints) -> tuple[Flags, Ints]:
    """Return which states have a path to `end_states`, and their successors on the likeliest one.

    That is the shortest path if a move costs -log(chance). One search by Dijkstra's algorithm,
    backwards from the ends, finds them all.
    """
    from scipy.sparse.csgraph import dijkstra

    backwards = moves.T.tocsr()
    # The chances become costs in place, since a large map has millions of them.
    np.log(backwards.data, out=backwards.data)
    np.subtract(_COST_PER_MOVE, backwards.data, out=backwards.data)
    cost, successor, _ = dijkstra(
        backwards, indices=end_states, return_predecessors=True, min_only=True
    )
    # SciPy gives -9999 for the successor of an end.
    return np.isfinite(cost), np.maximum(successor, _NO_STATE)


class _StageMoves(NamedTuple):
    """The moves that can happen in one stage of a plan, with an item for each."""

    source: Ints
    target: Ints
    chance: Floats


def route_by_stage(mdp: MDP, chosen: Ints) -> Ints:
    """Return the likeliest route of a plan that plays pair `chosen[t, s]` at stage `t`.

    It leads to a goal, to a hole or to where the horizon runs out, whichever is likeliest. It is
    found by the Viterbi algorithm, which keeps the likeliest path to each state, stage by stage.
    The route is empty unless the model has a map and one start, and the plan is not too large.
    """
    starts = np.flatnonzero(mdp.start)
    if len(starts) != 1 or mdp.layout is None or chosen.size > _MAX_FOLLOWED_DECISIONS:
        return starts[:0]
    # Per state: the chance of being there, and the log of the chance of the likeliest path there.
    chance = mdp.start
    path_score = np.where(mdp.start > 0, 0, -np.inf)
    predecessors_by_stage = []
    for pairs in chosen:
        moves = _stage_moves(mdp, pairs, is_reached=np.isfinite(path_score))
        flow = chance[moves.source] * moves.chance
        chance = np.bincount(moves.target, flow, mdp.n_states).astype(np.float64)
        path_score, predecessors = _extend_paths(path_score, moves)
        predecessors_by_stage.append(predecessors)

    mark_of_state = mdp.layout.marks[tuple(mdp.layout.cell_of.T)]
    likeliest_mark = np.bincount(mark_of_state, chance).argmax()
    last_state = int(np.argmax(np.where(mark_of_state == likeliest_mark, path_score, -np.inf)))
    return _trace_back(last_state, predecessors_by_stage)


def _stage_moves(mdp: MDP, pairs: Ints, is_reached: Flags) -> _StageMoves:
    """Return the moves out of the reached states. One that plays no pair stays where it is."""
    outcomes = _outcomes_in(mdp, pairs, np.flatnonzero((pairs >= 0) & is_reached))
    idle_states = np.flatnonzero((pairs < 0) & is_reached)
    return _StageMoves(
        source=np.append(np.repeat(outcomes.states, outcomes.counts), idle_states),
        target=np.append(mdp.dynamics.next_state[outcomes.positions], idle_states),
        chance=np.append(outcomes.chances, np.ones(len(idle_states))),
    )


def _extend_paths(path_score: Floats, moves: _StageMoves) -> tuple[Floats, Ints]:
    """Return each state's best score one stage later, and the state that its path comes from."""
    move_score = path_score[moves.source] + np.log(moves.chance)
    # The moves are written from the worst to the best, so each target is left with its best.
    order = np.argsort(move_score)
    targets = moves.target[order]
    next_score = np.full(len(path_score), -np.inf)
    next_score[targets] = move_score[order]
    predecessors = np.zeros(len(path_score), np.int32)
    predecessors[targets] = moves.source[order]
    return next_score, predecessors


def _trace_back(last_state: int, predecessors_by_stage: list[Ints]) -> Ints:
    """Return the path that ends in `last_state`, from its start, with each stay listed once."""
    route = [last_state]
    for predecessors in reversed(predecessors_by_stage):
        previous = int(predecessors[route[-1]])
        if previous != route[-1]:
            route.append(previous)
    return np.array(route[::-1])
