"""The deep Q-network learner."""

from dataclasses import dataclass

from bellmap._util.extras import require_extra
from bellmap.deep.settings import DQNSettings
from bellmap.learning.learner import Job
from bellmap.results.run import Run


@dataclass(frozen=True, kw_only=True)
class DQN(DQNSettings):
    """Q-learning with a neural network, a replay buffer and a target network (Mnih et al., 2015).

    The network is fitted to the TD target r + gamma x Q'(s', argmax over a of Q(s', a)), where Q'
    is an earlier copy of it. It returns the policy that did best in periodic greedy play, not
    necessarily the last.
    """

    def train(self, job: Job) -> Run:
        require_extra("deep", "DQN", "torch")
        from bellmap.deep.training import train

        return train(self, job)
