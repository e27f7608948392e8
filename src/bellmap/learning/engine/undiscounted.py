"""What default learners do at gamma 1, where circling at no cost looks as good as arriving.

They learn under a discount that fades, fix the policy, and spend the rest of the budget on its
undiscounted values. Such a circle also preserves any overestimate, so on the way its values are
deflated to those of its best exit (Kelmendi et al., 2018). Only the learner's own steps show where
the circles are.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, group_argmax, offsets_of
from bellmap._util.sampling import AliasTable
from bellmap.learning.algorithm import Algorithm, Scheme
from bellmap.learning.engine.trainer import Trainer
from bellmap.learning.rules import exploration, learned_model, one_step
from bellmap.learning.rules.learned_model import LearnedModel
from bellmap.learning.schedules import Linear, curve_of

if TYPE_CHECKING:
    from bellmap.planning.problem import Problem

NOTE = "to rule out circling for ever, the policy was found under a fading discount"
SHARE_DISCOUNTED = 0.9
# One minus the discount.
_FIRST_LEAK, _LAST_LEAK = 1e-2, 1e-6
_ALPHA, _EPSILON = Linear(0.5, 0), 0.2
_DEFLATIONS = 20
SCHEDULE = (
    f"1 - gamma falls geometrically from {_FIRST_LEAK:g} to {_LAST_LEAK:g} over "
    f"{SHARE_DISCOUNTED:.0%} of the budget, while circles without rewards are deflated; then the "
    "policy is fixed and valued at gamma 1, with "
    f"alpha {_ALPHA} over the whole budget and epsilon {_EPSILON}"
)


class FreeCircles:
    """The maximal end components without rewards, among the steps that a learner has made."""

    def __init__(self, trainer: Trainer) -> None:
        from bellmap.planning.graph.reachability import maximal_end_components

        assert trainer.seen is not None
        offsets = trainer.task.offsets[: trainer.task.states_in_use + 1]
        seen, tried = _problem_of(trainer.seen, offsets)
        component, inside = maximal_end_components(seen, tried & (seen.reward == 0))
        owner = component[seen.pair_state]
        self._inside, self._exits = np.flatnonzero(inside), np.flatnonzero(~inside & (owner >= 0))
        self._of_inside, self._of_exit = owner[self._inside], owner[self._exits]
        self.count = int(component.max(initial=-1)) + 1

    def deflate(self, q: Floats) -> None:
        """Cap Q inside each at the highest Q that leaves it, or at the 0 of staying for ever."""
        best = np.zeros(self.count)
        np.maximum.at(best, self._of_exit, q[self._exits])
        q[self._inside] = np.minimum(q[self._inside], best[self._of_inside])


def run_discounted(trainer: Trainer, share: float, run_until: Callable[[float], None]) -> None:
    """Learn until `share` of the budget is gone, calling `run_until` with each share on the way."""
    leak = _FIRST_LEAK * (_LAST_LEAK / _FIRST_LEAK) ** (share / SHARE_DISCOUNTED)
    trainer.state = trainer.state._replace(gamma=1 - leak)
    if not trainer.steps or not (circles := FreeCircles(trainer)).count:
        run_until(share)
        return
    for stop in np.linspace(trainer.used * SHARE_DISCOUNTED, share, _DEFLATIONS + 1)[1:]:
        run_until(stop)
        circles.deflate(trainer.state.q)


def start_valuing(trainer: Trainer, preferences: Floats | None) -> Floats:
    """Fix the greedy policy and flag its pairs; from here on the run learns its values."""
    state, task = trainer.state, trainer.task
    offsets, used = task.offsets[: task.states_in_use + 1], task.pairs_in_use
    ranks = np.full(used, -np.inf)
    playable = task.scope()[1]
    ranks[playable] = (state.q if preferences is None else preferences)[playable]
    assert trainer.seen is not None
    seen, tried = _problem_of(trainer.seen, offsets)
    # A state that is met later plays its first action.
    policy = task.offsets[:-1].astype(np.int64)
    policy[: len(offsets) - 1] = _leaving_circles(
        seen, tried, state.q[:used], group_argmax(ranks, offsets)
    )
    played = np.zeros(len(state.q))
    played[policy] = 1
    trainer.seen = None
    trainer.state = state._replace(gamma=1.0, step_size_horizon=math.inf)
    following = Scheme(exploration.given_policy, memory=AliasTable.of(task.offsets, played))
    trainer.adopt(Algorithm(one_step.policy_q, policy), following)
    # This line reaches 0 at the end of the whole budget, not of its discounted share.
    fading = curve_of(_ALPHA)._replace(per_budget=SHARE_DISCOUNTED)
    trainer.plan = trainer.plan._replace(alpha=fading, exploration=curve_of(_EPSILON))
    return played


def _problem_of(seen: LearnedModel, pair_offsets: Ints) -> tuple["Problem", Flags]:
    """Return the steps that the learner has made as a problem, and which pairs they are of."""
    from bellmap.planning.problem import Problem

    size, rows = int(pair_offsets[-1]), slice(1, seen.sizes[learned_model.OUTCOMES] + 1)
    pair, next_state, count = seen.outcomes[rows, : learned_model.COUNT + 1].T
    trials = seen.pairs[:size, learned_model.TRIALS]
    chance, ends = count / trials[pair], next_state == learned_model.ENDED
    reward = np.bincount(pair, chance * seen.mean_reward[rows], size).astype(np.float64)
    # Every pair needs an entry, so each gets one of probability 0.
    owner = np.append(pair, np.arange(size))
    order = np.argsort(owner, kind="stable")
    problem = Problem(
        pair_offsets,
        offsets_of(np.bincount(owner)),
        np.pad(np.maximum(next_state, 0), (0, size)).astype(np.int32)[order],
        np.pad(chance * ~ends, (0, size))[order],
        np.bincount(pair, chance * ends, size).astype(np.float64),
        reward,
        np.abs(reward),
        1.0,
    )
    return problem, trials > 0


def _leaving_circles(seen: "Problem", tried: Flags, q: Floats, policy: Ints) -> Ints:
    """Where the policy never finishes, take the way out that gives up least.

    It stays only in a circle that costs nothing, from which no way out promises a prize.
    """
    from bellmap.planning.graph import reachability

    playing = seen.playing(policy)
    circling = reachability.never_finishing(seen, playing)
    if not (circling & seen.owning(tried)).any():
        return policy
    inside = reachability.maximal_end_components(seen, playing & tried)[1]
    costly = seen.owning((inside & (seen.reward < 0)) | (playing & ~tried))
    losing = reachability.steps_to(seen, playing, costly) >= 0
    cost = seen.shortfall(q) + 1e-12 * (np.abs(q).max() or 1)
    way_out = reachability.cheapest_way_out(seen, cost)
    return np.where(circling & (way_out >= 0) & (losing | (q[way_out] > 0)), way_out, policy)
