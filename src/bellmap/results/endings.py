"""Where episodes end, for explanations and simulations."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.space import Space

# A few last rewards name kinds of ending, such as win, draw and loss. Many would only be clutter.
_MAX_LAST_REWARDS = 8


@dataclass(frozen=True, eq=False, repr=False)
class LastStates:
    """Where each of some simulated episodes stopped.

    Attributes:
        space: The model's states and actions.
        state: For each episode, the position of its last state.
        has_ended: For each episode, whether it ended there, and was not stopped by a horizon or
            a limit.
    """

    space: Space
    state: Ints
    has_ended: Flags

    @property
    def ended_shares(self) -> Floats:
        """For each state, the share of the episodes that ended there."""
        return self._shares(self.has_ended)

    @property
    def unfinished_shares(self) -> Floats:
        """For each state, the share of the episodes that were stopped there."""
        return self._shares(~self.has_ended)

    def _shares(self, episodes: Flags) -> Floats:
        counts = np.bincount(self.state[episodes], minlength=len(self.space.states))
        return np.asarray(counts / len(self.state), np.float64)


def likeliest_first(states: Labels, chances: Floats) -> dict[Label, float]:
    """Return a dictionary from each state whose chance is above 0 to that chance."""
    possible = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
    return dict(zip(states.at(possible), chances[possible].tolist(), strict=True))


def last_rewards_can_tell(mdp: MDP, endings: Floats) -> bool:
    """Whether the reward that an episode ends with may tell more than the state does.

    A terminal state tells by itself what happened. Only an ending in another state, as in
    Blackjack, needs its reward to tell a win from a loss. A reward that depends on the stage or
    on the time does not name a kind of ending.
    """
    if mdp.staging is not None or mdp.timing is not None or mdp.unlisted is not None:
        return False
    return bool(endings[~mdp.space.terminal].any())


def last_reward_chances(mdp: MDP, outcomes: Ints, chances: Floats) -> dict[float, float]:
    """Add up the chances of some ending outcomes by their reward, unless their states tell enough.

    The states tell too little if there are fewer of them than of rewards, or if most episodes end
    in the state in which their last step began.
    """
    dynamics = mdp.dynamics
    rewards, positions = np.unique(dynamics.reward[outcomes], return_inverse=True)
    if len(rewards) > _MAX_LAST_REWARDS:
        return {}
    pairs = np.searchsorted(dynamics.offsets, outcomes, "right") - 1
    last_states = dynamics.next_state[outcomes]
    stays_put = last_states == mdp.space.pair_state[pairs]
    mostly_moves = chances[stays_put].sum() < chances.sum() / 2
    if mostly_moves and len(np.unique(last_states)) >= len(rewards):
        return {}
    sums = np.bincount(positions, chances)
    return dict(zip(rewards.tolist(), sums.tolist(), strict=True))
