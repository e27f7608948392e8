"""Catching a table whose unnamed columns are in another program's order.

Programs list a map's four moves in different orders. A good Q-table that is read in the wrong one
looks like a bad policy, so an audit also tries the other usual orders.
"""

import math

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap.analysis.loss import AUDIT_TOLERANCE, loss_of
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.results.solution import Solution
from bellmap.sources.policies.order import Order, order_as_text, order_of, other_orders
from bellmap.sources.policies.policy import Policy

# `order_as_text` writes out this many actions of an order, and abbreviates the rest.
_SPELLED_ACTIONS = 12
# The sign test asks for this many standard deviations, since a false alarm refuses a sound table.
_SIGN_TEST_DEVIATIONS = 3
# A small map has too few states for that test. There, the states that improve must outnumber those
# that get worse by this factor...
_CLEAR_MAJORITY = 3
# ...and be at least this many, since one state can improve by chance.
_MIN_IMPROVED_STATES = 2


def order_note(mdp: MDP, policy: Policy) -> str | None:
    """Say in which order unnamed actions were read, unless they are only numbers anyway."""
    model_order = order_of(mdp.space, None)
    names = order_as_text(mdp.space, model_order)
    positions = ",".join(map(str, model_order[:_SPELLED_ACTIONS]))
    if policy.reread is None or names.startswith(positions):
        return None
    return (
        f"the table does not name its actions, so they were read in the order "
        f"{names.replace(',', ', ')}; --actions gives another"
    )


def refuse_likelier_order(mdp: MDP, policy: Policy, optimal: Solution, loss: float) -> None:
    """Refuse a policy that is far better when its actions are read in another usual order."""
    order = likelier_order(mdp, policy, optimal, loss)
    if order is None:
        return
    space = mdp.space
    program = next(name for name, usual in other_orders(space).items() if usual == order)
    raise BellmapError(
        f"the table does not name its actions, and fits the order of {program} far better than "
        f"the model's. Say which it is: --actions {order_as_text(space, order)} or "
        f"--actions {order_as_text(space, order_of(space, None))} (in Python, actions=)"
    )


def likelier_order(mdp: MDP, policy: Policy, optimal: Solution, loss: float) -> Order | None:
    """Return another usual order of the actions in which a policy is far better, if there is one.

    `loss` is that of the policy as it was read.
    """
    if policy.reread is None or loss == 0:
        return None
    better_orders = []
    for order in other_orders(mdp.space).values():
        try:
            reordered = policy.reread(order)
            reordered_loss = _loss_if_far_better(mdp, optimal, policy, loss, reordered)
        except BellmapError:
            # In this order the table is no policy for the model, or has no value.
            continue
        if reordered_loss is not None:
            better_orders.append((reordered_loss, order))
    if not better_orders:
        return None
    _, order = min(better_orders)
    return order


def _loss_if_far_better(
    mdp: MDP, optimal: Solution, policy: Policy, loss: float, reordered: Policy
) -> float | None:
    """Return the loss of `reordered` if it is far better than `policy`, and otherwise None.

    It must lose less, and play a best action in many more states: by a sign test, or by a clear
    majority if it also halves the loss.
    """
    change = _chance_of_best(optimal, reordered) - _chance_of_best(optimal, policy)
    if policy.believed is not None:
        # A row of equal Q-values says nothing about the order.
        n_tied = np.bincount(mdp.space.pair_state, policy.believed.is_best, mdp.n_states)
        change[n_tied == np.diff(mdp.space.pair_offsets)] = 0
    improved = change[change > 0].sum()
    worsened = -change[change < 0].sum()

    if improved - worsened > _SIGN_TEST_DEVIATIONS * math.sqrt(improved + worsened):
        loss_to_beat = loss
    elif improved >= max(_MIN_IMPROVED_STATES, _CLEAR_MAJORITY * worsened):
        loss_to_beat = loss / 2
    else:
        return None
    played = evaluate(mdp, reordered, AUDIT_TOLERANCE)
    reordered_loss = loss_of(optimal, played.worth, played.errors)
    return reordered_loss if reordered_loss < loss_to_beat else None


def _chance_of_best(optimal: Solution, policy: Policy) -> Floats:
    """Return each state's chance that the policy plays an optimal action."""
    space = optimal.table.space
    best_weights = np.where(optimal.table.is_best, policy.weights, 0.0)
    return np.asarray(np.bincount(space.pair_state, best_weights, len(space.states)), np.float64)
