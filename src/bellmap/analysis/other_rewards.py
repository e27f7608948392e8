"""A model with the same steps and other rewards.

No random draw depends on a reward, so from the same seed it plays the very same episodes.
"""

import dataclasses

from bellmap._util.arrays import Floats
from bellmap.model.mdp import MDP
from bellmap.model.payments import Payments


def with_rewards(mdp: MDP, payments: Payments, reward_rate: Payments | None = None) -> MDP:
    """Return the model that pays only `payments`, of which `reward_rate` accrues over time."""
    timing = mdp.timing
    if timing is not None:
        timing = dataclasses.replace(timing, reward_rate=reward_rate)
    dynamics = mdp.stored_dynamics.with_payments(payments)
    return dataclasses.replace(mdp, stored_dynamics=dynamics, timing=timing, final_values=None)


def with_named_reward(mdp: MDP, name: str) -> MDP:
    """Return the model that pays only one of its named rewards, and no final values."""
    if mdp.unlisted is not None:
        return with_rewards(mdp, Payments.of(mdp.unlisted.typical_payments.parts, {name: 1}))
    payments = mdp.stored_dynamics.payments
    reward_rate = None
    if mdp.timing is not None and mdp.timing.reward_rate is not None:
        reward_rate = Payments(mdp.timing.reward_rate.parts[name])
    return with_rewards(mdp, Payments(payments.parts[name], payments.per), reward_rate)


def with_reward_rate(mdp: MDP, per_state: Floats) -> MDP:
    """Return the model that pays only `per_state`, for each unit of time that is spent there."""
    assert mdp.timing is not None
    rate = per_state[mdp.space.pair_state[mdp.stored_dynamics.outcome_pair()]]
    reward_rate = Payments(rate) if mdp.timing.is_exponential else None
    return with_rewards(mdp, Payments(rate * mdp.timing.duration), reward_rate)
