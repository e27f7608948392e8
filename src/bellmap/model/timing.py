"""How long each step takes, in a semi-Markov model or a model in continuous time.

Such a model keeps its real steps. `sources/timed.py` translates them for the solvers.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.payments import Payments


@dataclass(frozen=True, eq=False, repr=False)
class Timing:
    """The durations of a model's outcomes.

    In a semi-Markov model, a step takes exactly its duration, and pays its reward as it begins
    (Puterman, section 11.1). In continuous time, a step lasts until the first event, so its length
    is exponential, and the event's reward is paid as it ends (section 11.5).
    """

    duration: Floats
    """Per outcome: the mean time that its step takes."""
    is_exponential: bool = False
    """Whether the model is in continuous time. A pair's outcomes then have the same duration."""
    reward_rate: Payments | None = None
    """Per outcome: what is paid for each unit of time until the event.

    The model's own rewards include this, as reward rate x duration.
    """

    def select(self, outcomes: Ints | Flags) -> "Timing":
        """Return the timing of some outcomes, picked by position or by a flag for each."""
        reward_rate = self.reward_rate
        if reward_rate is not None:
            reward_rate = reward_rate.changed(lambda amounts: amounts[outcomes])
        return Timing(self.duration[outcomes], self.is_exponential, reward_rate)

    def following(self, old: Payments, new: Payments) -> "Timing":
        """Give the reward rates the weights and signs of `new`, which was made from `old`."""
        rates = self.reward_rate
        if rates is None:
            return self
        if not rates.parts:
            amounts = _with_same_change(rates.amounts, old.amounts, new.amounts)
            return dataclasses.replace(self, reward_rate=Payments(amounts))
        parts = {
            name: _with_same_change(part, old.parts[name], new.parts[name])
            for name, part in rates.parts.items()
        }
        return dataclasses.replace(self, reward_rate=Payments.of(parts, new.weights))


def _with_same_change(amounts: Floats, before: Floats, after: Floats) -> Floats:
    """Negate `amounts` if `before` was negated to give `after`, as a ledger's costs are."""
    if np.array_equal(before, after):
        return amounts
    return -amounts
