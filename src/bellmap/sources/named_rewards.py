"""Turns the rewards that a user's code gives, by name or as bare numbers, into `Payments`."""

from collections.abc import Mapping
from typing import Any

from bellmap._util.errors import ModelError
from bellmap.model.payments import Payments, Per
from bellmap.model.weights import Reward, weights_of

# A reward that has no name is kept under the key None.
RewardName = str | None


def named_rewards(reward: Any) -> Mapping[RewardName, Any]:
    """Return the rewards in a mapping or a named tuple by name, and a bare one under None."""
    if isinstance(reward, Mapping):
        return reward
    if hasattr(reward, "_asdict"):
        fields: Mapping[RewardName, Any] = reward._asdict()
        return fields
    return {None: reward}


def payments_of(parts: Mapping[Any, Any], reward: Reward | None, per: Per = "outcome") -> Payments:
    """Return the payments that optimise the sum `reward` of some arrays of rewards.

    `parts` has the arrays by name. Beside named ones, that under None is called "reward".
    """
    if not parts and reward is None:
        raise ModelError("the rewards are an empty mapping; give 0 where nothing is paid")
    named_parts = {str(name): part for name, part in parts.items() if name is not None}
    if not named_parts and reward is None:
        return Payments(parts[None], per)
    # Beside named rewards, a bare 0 only says that nothing is paid.
    has_bare_rewards = None in parts and (parts[None].any() or not named_parts)
    if has_bare_rewards:
        named_parts["reward"] = named_parts.get("reward", 0) + parts[None]
    payments = Payments.of(named_parts, reward, per)
    if has_bare_rewards and "reward" not in weights_of(reward or "reward", named_parts):
        raise ModelError(
            "some outcomes pay a bare number, which would count for nothing beside the named "
            'rewards. Give it a name too, or add it to the sum as "reward"'
        )
    return payments
