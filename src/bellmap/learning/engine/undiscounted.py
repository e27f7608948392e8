"""What default learners do at gamma 1, where circling at no cost looks as good as arriving.

They learn under a discount that fades, fix the policy, and spend the rest of the budget on its
undiscounted values.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.arrays import Floats, Ints, group_argmax
from bellmap.learning.engine.task import ModelTask
from bellmap.learning.engine.trainer import Trainer
from bellmap.learning.rules import one_step
from bellmap.learning.schedules import Linear, curve_of

if TYPE_CHECKING:
    from bellmap.planning.problem import Problem

NOTE = "to rule out circling for ever, the policy was found under a fading discount"
SHARE_DISCOUNTED = 0.9
# One minus the discount. Without a model to tell circling by, more of it must stay.
_FIRST_LEAK, _LAST_LEAK, _LAST_LEAK_LIVE = 1e-2, 1e-5, 1e-3


def fade_discount(trainer: Trainer, share: float) -> None:
    """Set the discount for the stretch that ends at `share` of the budget."""
    last = _LAST_LEAK if isinstance(trainer.task, ModelTask) else _LAST_LEAK_LIVE
    leak = _FIRST_LEAK * (last / _FIRST_LEAK) ** (share / SHARE_DISCOUNTED)
    trainer.state = trainer.state._replace(gamma=1 - leak)


def start_valuing(trainer: Trainer) -> Ints:
    """Fix the greedy policy and return it; from here on the run learns its values at gamma 1."""
    state, task, space = trainer.state, trainer.task, trainer.task.space
    policy = group_argmax(np.where(task.playable(), state.q, -np.inf), space.pair_offsets)
    if isinstance(task, ModelTask):
        policy = _leaving_circles(task.seen(), state.q, policy)
    trainer.rule, trainer.memory = one_step.policy_q, policy
    trainer.state = state._replace(gamma=1.0, step_size_horizon=math.inf)
    # This line reaches 0 at the end of the whole budget, not of its discounted share.
    fading = curve_of(Linear(0.5, 0))._replace(per_budget=SHARE_DISCOUNTED)
    trainer.plan = trainer.plan._replace(alpha=fading)
    return policy


def _leaving_circles(seen: "Problem", q: Floats, policy: Ints) -> Ints:
    """Where the policy circles for ever yet expects a prize, take the way out that gives up least.

    Such actions are tied but for noise. Only the steps that the learner has `seen` count.
    """
    from bellmap.planning.graph.reachability import cheapest_way_out, never_finishing

    way_out = cheapest_way_out(seen, seen.shortfall(q) + 1e-12 * (np.abs(q).max() or 1))
    circling = never_finishing(seen, seen.playing(policy))
    return np.where(circling & (way_out >= 0) & (q[way_out] > 0), way_out, policy)
