"""The public class of the deep Q-network learner."""

from dataclasses import dataclass

from bellmap._util.extras import require_extra
from bellmap.deep.settings import DQNSettings
from bellmap.learning.learner import Job
from bellmap.results.run import Run


@dataclass(frozen=True, kw_only=True)
class DQN(DQNSettings):
    """Q-learning with a neural network, a replay buffer and a target network (Mnih et al., 2015).

    The network Q is fitted to the TD target r + gamma x Q'(s', argmax over a of Q(s', a)), where Q'
    is an earlier copy of it. With `n` above 1, r is the discounted sum of n rewards, s' is the
    state after them, and the discount is gamma^n. A run returns the policy that did best in
    periodic greedy play, which need not be the last.

    Pass it to `learn` or `compare`. Training needs PyTorch, which the `deep` extra installs, and
    takes 100,000 steps unless another budget is given. Finite states are fed in one-hot, and the
    network's Q-values become an ordinary table. Continuous observations give a `NetworkRun`.

    Args:
        alpha: Adam's learning rate, as a number or a schedule. By default it falls from 0.002 to
            0.0001 over the budget.
        epsilon: The chance of a random action, as a number or a schedule. By default it falls from
            1 to 0.05 within the first tenth of the budget.
        width: The number of units in each hidden layer.
        layers: The number of hidden layers.
        n: The number of real rewards in each target. Above 1, the values include the cost of
            exploring.
        double: Whether Q picks the action that Q' values, as in double DQN. If not, Q' does both.
        batch: The number of transitions in each gradient step.
        buffer: How many of the latest transitions are kept for replay.
        warmup: The number of steps that are played before the first gradient step.
        train_every: The number of steps of play for each gradient step.
        target_every: The number of steps of play between copies of Q to Q'.
        device: Where PyTorch trains, such as "cuda". Small networks are quickest on the CPU.

    Raises:
        BellmapError: If a setting is unknown or out of range.

    Example:
        >>> import bellmap as bm
        >>> rows = [("a", "rest", "a", 1, 0), ("a", "work", "a", 1, 1)]
        >>> mdp = bm.from_table(rows, gamma=0.5)
        >>> run = bm.learn(mdp, bm.DQN(alpha=0.01, width=16, warmup=32), steps=1000)
        >>> run.action("a")
        'work'
    """

    def train(self, job: Job) -> Run:
        """Carry out one run. `learn` calls this, once it has checked its own arguments.

        Args:
            job: The model or the environment, with the objective, the budget and the seed.

        Returns:
            A `Run` if the states are finite, and otherwise a `NetworkRun`.

        Raises:
            BellmapError: If PyTorch is missing or cannot use the device, if the job has `bins` or a
                `state` function, if the spaces do not suit a network, if the buffer would be too
                large, or if the network diverges.

        Example:
            >>> import bellmap as bm
            >>> from bellmap.learning.learner import Job
            >>> mdp = bm.gridworld("SG", gamma=0.9)
            >>> bm.DQN(width=4).train(Job(mdp, mdp.objective, steps=10)).steps
            10
        """
        require_extra("deep", "DQN", "torch")
        from bellmap.deep.training import train  # This loads PyTorch.

        return train(self, job)
