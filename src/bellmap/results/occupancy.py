"""Where a policy spends its time, and how its episodes end."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.space import Space


@dataclass(frozen=True, eq=False, repr=False)
class Occupancy:
    """A policy's on-policy distribution, computed exactly from the start, without discounting.

    Shares are of the expected steps. If an episode may never end, they are those of the long run.
    If steps take time, they are shares of the time.

    Attributes:
        plays: For each pair, its share of the steps.
        endings: For each state, the probability that the episode ends there.
        steps: The expected length of an episode.
        unfinished: The probability that an episode never ends, or lasts until the horizon runs out.
        stages: Under a horizon, the probability of acting in each state, as stages x states.
        duration: If steps take time, the expected time of an episode.
        at_horizon: Under a horizon, for each state, the probability that it runs out there.
    """

    plays: Floats
    endings: Floats
    steps: float
    unfinished: float
    stages: Floats | None = None
    duration: float | None = None
    at_horizon: Floats | None = None

    def by_state(self, space: Space) -> Floats:
        """Return each state's share of the steps."""
        shares = np.bincount(space.pair_state, weights=self.plays, minlength=len(space.states))
        return shares.astype(np.float64)

    def by_action(self, space: Space) -> Floats:
        """Return each action's share of the steps."""
        shares = np.bincount(space.pair_action, weights=self.plays, minlength=len(space.actions))
        return shares.astype(np.float64)
