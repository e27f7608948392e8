"""Catching a table whose unnamed columns are in another program's order."""

import contextlib
import math

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.analysis.loss import AUDIT_TOLERANCE, loss_of
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.results.solution import Solution
from bellmap.sources.policies.order import order_of, other_orders, spelled
from bellmap.sources.policies.policy import Policy


def order_note(mdp: MDP, policy: Policy) -> str | None:
    """Say in which order unnamed actions were read, unless they are only numbers anyway."""
    own = order_of(mdp.space, None)
    names = spelled(mdp.space, own)
    if policy.reread is None or names.startswith(",".join(map(str, own[:12]))):
        return None
    return (
        f"the table does not name its actions, so they were read in the order "
        f"{names.replace(',', ', ')}; --actions gives another"
    )


def refuse_likelier_order(mdp: MDP, policy: Policy, optimal: Solution, loss: float) -> None:
    """Refuse a policy that is far better when its actions are read in another usual order.

    It must then lose less, and play a best action in many more states: by a sign test at three
    standard deviations, or three to one if that also halves the loss.
    """
    if policy.reread is None or loss == 0:
        return
    space = mdp.space

    def is_right(each: Policy) -> np.ndarray:
        return np.bincount(space.pair_state, each.weights * optimal.table.is_best, mdp.n_states)

    found = []
    for whose, order in other_orders(space).items():
        with contextlib.suppress(BellmapError):
            other = policy.reread(order)
            change = is_right(other) - is_right(policy)
            if policy.believed is not None:
                # A row of equal Q-values says nothing about the order.
                tied = np.bincount(space.pair_state, policy.believed.is_best, mdp.n_states)
                change[tied == np.diff(space.pair_offsets)] = 0
            gained, lost = change[change > 0].sum(), -change[change < 0].sum()
            if gained >= max(2, 3 * lost) or gained - lost > 3 * math.sqrt(gained + lost):
                played = evaluate(mdp, other, AUDIT_TOLERANCE)
                less = loss_of(optimal, played.worth, played.errors)
                sure = gained - lost > 3 * math.sqrt(gained + lost)
                if less < (loss if sure else loss / 2):
                    found.append((less, whose, order))
    if found:
        _, whose, order = min(found)
        raise BellmapError(
            f"the table does not name its actions, and fits the order of {whose} far better than "
            f"the model's. Say which it is: --actions {spelled(space, order)} or "
            f"--actions {spelled(space, order_of(space, None))} (in Python, actions=)"
        )
