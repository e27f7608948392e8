"""Where a policy spends its time, and how its episodes end."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.space import Space


@dataclass(frozen=True, eq=False, repr=False)
class Occupancy:
    """Exact, from the start distribution, and without discounting.

    Shares are of the expected steps. If an episode may never end, they are those of the long run.
    """

    plays: Floats
    """Per pair: its share of the steps."""
    endings: Floats
    """Per state: the chance that the episode ends there."""
    steps: float
    """The expected length of an episode."""
    unfinished: float
    """The chance that it never ends, or under a horizon, that it lasts until that runs out."""
    stages: Floats | None = None
    """Under a horizon, stages x states: the chance of deciding there and then."""

    def by_state(self, space: Space) -> Floats:
        """Return each state's share of the steps."""
        return np.bincount(space.pair_state, self.plays, len(space.states)).astype(np.float64)

    def by_action(self, space: Space) -> Floats:
        """Return each action's share of the plays."""
        return np.bincount(space.pair_action, self.plays, len(space.actions)).astype(np.float64)
