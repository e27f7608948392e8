"""The values at which an update rule would settle, if it ran for ever.

Each is the optimum of a changed problem, so the solver finds it. They depend only on the model, and
are kept while it lives, so that the audits of a whole class share them.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap.analysis.diagnosis.intended import chances_of
from bellmap.analysis.diagnosis.targets import Update
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.planning.problem import Problem
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import solve_from_values

# Learned values are compared with these, so a few digits are enough.
_TOLERANCE = Tolerance(aim=1e-6)
# A changed problem can have many times the model's entries. It is not built beyond this many.
_MOST_ENTRIES = 20_000_000
# A model's fixed points are kept while they hold no more numbers than this, which is 32 MB.
_MOST_KEPT_VALUES = 4_000_000

_KEPT: WeakKeyDictionary[MDP, dict[tuple[Update, float], Floats | None]] = WeakKeyDictionary()


def fixed_point(mdp: MDP, update: Update, initial: float) -> Floats | None:
    """Return the Q that equals its own targets, or None if there is none or it is too costly.

    Rows that no episode acts in stay at the value `initial`.
    """
    if update.takes_argmax or (mdp.objective.average and update.gamma == 1):
        return None
    end_value = initial if update.after_end == "last state" else 0.0
    kept = _KEPT.setdefault(mdp, {})
    if (update, end_value) in kept:
        return kept[update, end_value]
    q = _solve(mdp, update, end_value)
    if (len(kept) + 1) * mdp.space.n_pairs <= _MOST_KEPT_VALUES:
        kept[update, end_value] = q
    return q


def _solve(mdp: MDP, update: Update, end_value: float) -> Floats | None:
    """Solve Q = r + gamma x P V, where V = (1 - epsilon) x max Q + epsilon x mean Q."""
    from scipy import sparse

    dynamics = mdp.dynamics
    space = mdp.space
    n_entries = len(dynamics.next_state)
    if update.epsilon:
        n_entries *= int(np.diff(space.pair_offsets).max())
    if update.after_end == "first state":
        n_entries += int(np.count_nonzero(dynamics.ending) * np.count_nonzero(mdp.start))
    if n_entries > _MOST_ENTRIES:
        return None

    all_outcomes = np.arange(len(dynamics.next_state))
    chances = chances_of(
        mdp, update.outcomes, np.arange(space.n_pairs), all_outcomes, dynamics.offsets
    )
    ending = dynamics.per_pair(chances * dynamics.terminated)
    reward = update.reward_scale * mdp.objective.sign * dynamics.per_pair(chances * dynamics.reward)
    reward += update.gamma * end_value * ending
    moves = sparse.csr_array(
        (chances * ~dynamics.terminated, dynamics.next_state.copy(), dynamics.offsets.copy()),
        shape=(space.n_pairs, mdp.n_states),
    )
    if update.after_end == "first state":
        moves = moves + sparse.csr_array(ending[:, None]) @ sparse.csr_array(mdp.start[None, :])
        ending = np.zeros(space.n_pairs)

    # V is the optimum of the problem in which a random action takes over with the chance epsilon.
    mixing = _mixing_matrix(mdp, update.epsilon)
    problem = _problem_of(mdp, mixing @ moves, mixing @ ending, mixing @ reward, update.gamma)
    kind = Objective(update.gamma).kind
    try:
        answer = solve_from_values(problem, kind, None, _TOLERANCE.aim_for(problem), Tracker())
    except (BellmapError, ArithmeticError):
        return None
    if not np.isfinite(answer.values).all():
        return None
    return np.asarray(reward + update.gamma * (moves @ answer.values))


def _mixing_matrix(mdp: MDP, epsilon: float) -> Any:
    """Return pairs x pairs: the chance that choosing one pair plays another, under exploration."""
    from scipy import sparse

    space = mdp.space
    identity = sparse.eye_array(space.n_pairs, format="csr")
    if epsilon == 0:
        return identity
    pairs = np.arange(space.n_pairs)
    membership = sparse.csr_array((np.ones(space.n_pairs), (pairs, space.pair_state)))
    shares = sparse.diags_array(epsilon / np.diff(space.pair_offsets)[space.pair_state])
    return sparse.csr_array((1 - epsilon) * identity + shares @ membership @ membership.T)


def _problem_of(mdp: MDP, moves: Any, ending: Floats, reward: Floats, gamma: float) -> Problem:
    """Make a problem of a sparse matrix. An empty row gets an entry, whose probability is 0."""
    is_empty = np.diff(moves.indptr) == 0
    empty_starts = moves.indptr[:-1][is_empty]
    return Problem(
        pair_offsets=mdp.space.pair_offsets,
        offsets=(moves.indptr + np.append(0, np.cumsum(is_empty))).astype(np.int32),
        next_state=np.insert(moves.indices, empty_starts, 0).astype(np.int32),
        probability=np.insert(moves.data, empty_starts, 0.0),
        ending=ending,
        reward=reward,
        reward_size=np.abs(reward),
        gamma=gamma,
    )
