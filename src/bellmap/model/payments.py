"""A model's rewards or costs, with their names and weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.weights import Reward, Weights, weights_of

# What one amount belongs to: an outcome, a pair, or the state that an outcome arrives in.
Per = Literal["outcome", "pair", "arrival"]


@dataclass(frozen=True, eq=False)
class Payments:
    """A model's rewards or costs, in the most compact form that its source has."""

    amounts: Floats
    """What is optimised. With named rewards, it is their weighted sum."""
    per: Per = "outcome"
    """Whether there is an amount for each outcome, each pair, or each state that is arrived in."""
    parts: Mapping[str, Floats] = field(default_factory=dict)
    """If the model has named rewards: each of them, shaped like `amounts`."""
    weights: Weights = field(default_factory=dict)
    """The weight of each part in `amounts`. A part that is only totalled has the weight 0."""

    @classmethod
    @np.errstate(invalid="ignore", over="ignore")
    def of(
        cls, parts: Mapping[str, Floats], reward: Reward | None, per: Per = "outcome"
    ) -> "Payments":
        """Add up named rewards with the weights that `reward` asks for.

        If `reward` is None, the only part is optimised, or else the one that is called "reward".
        """
        if reward is None:
            reward = {_default_reward_name(parts): 1}
        weights = weights_of(reward, parts)
        for name in parts:
            weights.setdefault(name, 0.0)

        first_part = next(iter(parts.values()))
        amounts = np.zeros(len(first_part))
        for name, weight in weights.items():
            # A part with the weight 0 is added too. If it is not finite, the sum then shows that.
            amounts += weight * parts[name]
        return cls(amounts, per, parts, weights)

    def changed(self, change: Callable[[Floats], Floats]) -> "Payments":
        """Return the payments with the same change made to the sum and to every part."""
        parts = {name: change(part) for name, part in self.parts.items()}
        return Payments(change(self.amounts), self.per, parts, self.weights)

    def magnitudes(self) -> "Payments":
        """Return amounts that are 0 only where nothing is paid, under any name."""
        total = np.abs(self.amounts)
        for part in self.parts.values():
            total = total + np.abs(part)
        return Payments(total, self.per)

    def per_outcome(self, offsets: Ints, next_state: Ints) -> Floats:
        """Return the reward of each outcome from `offsets[0]` up to `offsets[-1]`.

        Args:
            offsets: Where the outcomes of some consecutive pairs start, and where the last end.
                If the amounts are per pair, these must be all the pairs.
            next_state: The next state of every outcome of the model.
        """
        if self.per == "pair":
            return np.repeat(self.amounts, np.diff(offsets))
        outcomes = slice(offsets[0], offsets[-1])
        if self.per == "arrival":
            return self.amounts.take(next_state[outcomes])
        return self.amounts[outcomes]


def _default_reward_name(parts: Mapping[str, Floats]) -> str:
    """Return the named reward to optimise when the user has chosen none."""
    if "reward" in parts:
        return "reward"
    names = list(parts)
    if len(names) > 1:
        raise ModelError(
            f"there are several rewards, {', '.join(names)}; say what to optimise, "
            f'as with reward="{names[0]} - {names[1]}"'
        )
    return names[0] if names else ""
