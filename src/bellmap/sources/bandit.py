"""Makes a bandit: one decision, whose rewards are drawn from normal distributions."""

import dataclasses
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from bellmap._util.arrays import as_floats, freeze
from bellmap._util.errors import ModelError
from bellmap.model.builder import build
from bellmap.model.labels import Labels
from bellmap.model.limits import MAX_REWARD
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.outcomes import Transitions
from bellmap.model.payments import Payments

# Nothing follows a pull, so every gamma gives the same values.
_GAMMA = 0.0
# A simulation draws from this many equally likely rewards for each arm, or from fewer if the arms
# are so many that the model would be large. The farthest of them is 3.9 standard deviations out.
_MAX_REWARDS_PER_ARM = 10_000
_MIN_REWARDS_PER_ARM = 2
_LISTED_REWARDS = 1_000_000


def bandit(means: ArrayLike, noise: ArrayLike = 1.0, *, minimize: bool = False) -> MDP:
    """Make a bandit with normal rewards (Sutton and Barto, chapter 2). Each pull is an episode.

    The model has the state 0, whose actions are the arms 0, 1, 2 ..., and the terminal state 1.
    Learners and simulations see noisy rewards. Solving, audits and regret use the means.

    Args:
        means: The mean reward of each arm.
        noise: The standard deviation of a reward: one number, or one for each arm.
        minimize: Whether the rewards are costs.

    Returns:
        The model.

    Raises:
        ModelError: If `means` is not a list of finite numbers, or `noise` is negative or has
            another length.

    Example:
        >>> import bellmap as bm
        >>> arms = bm.bandit([0.2, 1.5, -0.3])
        >>> best = bm.solve(arms)
        >>> best.action(0), best.start_value
        (1, 1.5)
    """
    mean_rewards = as_floats("means", means).copy()
    if mean_rewards.ndim != 1 or len(mean_rewards) == 0:
        raise ModelError("means must be a list with a number for each arm")
    deviations = as_floats("noise", noise)
    if deviations.shape not in ((), mean_rewards.shape):
        raise ModelError(f"noise must be one number, or one for each of {len(mean_rewards):,} arms")
    # The comparisons are negated so that a NaN is refused too.
    if not np.abs(mean_rewards).max() <= MAX_REWARD:
        raise ModelError(f"every mean must be a number of at most {MAX_REWARD:g} in size")
    if not 0 <= deviations.min() <= deviations.max() <= MAX_REWARD:
        raise ModelError("noise must be a finite number of at least 0")

    # An experiment makes thousands of bandits, which differ only in their rewards.
    model = _bandit_without_rewards(len(mean_rewards), bool(minimize))
    return dataclasses.replace(
        model,
        stored_dynamics=model.dynamics.with_payments(Payments(mean_rewards, per="pair")),
        noise=freeze(np.full(len(mean_rewards), deviations)),
    )


@lru_cache(maxsize=4)
def _bandit_without_rewards(n_arms: int, minimize: bool) -> MDP:
    objective = Objective.of(gamma=_GAMMA, minimize=minimize)
    return _build_bandit(np.zeros((n_arms, 1)), objective)


def with_listed_noise(mdp: MDP) -> MDP:
    """Return a bandit in which each arm's noise is written out as many equally likely outcomes.

    They are quantiles of the normal distribution, stretched to have exactly its variance. A model
    without noise is returned as it is.
    """
    if mdp.noise is None:
        return mdp
    from scipy.special import ndtri

    count = _LISTED_REWARDS // mdp.n_actions
    count = min(max(count, _MIN_REWARDS_PER_ARM), _MAX_REWARDS_PER_ARM)
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    quantiles /= quantiles.std()
    rewards = mdp.dynamics.expected_reward[:, np.newaxis] + np.outer(mdp.noise, quantiles)
    listed = _build_bandit(rewards, mdp.objective)
    return dataclasses.replace(mdp, stored_dynamics=listed.dynamics, noise=None)


def _build_bandit(rewards: np.ndarray, objective: Objective) -> MDP:
    """Return the bandit whose arms pay the numbers in the rows of `rewards`, with equal chances."""
    n_arms, n_rewards = rewards.shape
    transitions = Transitions(
        states=Labels(range(2)),
        actions=Labels(range(n_arms)),
        state=np.zeros(rewards.size, np.int32),
        action=np.repeat(np.arange(n_arms), n_rewards),
        next_state=np.ones(rewards.size, np.int32),
        probability=np.full(rewards.size, 1 / n_rewards),
        payments=Payments(rewards.flatten()),
        terminated=np.ones(rewards.size, bool),
    )
    return build(transitions, objective, terminal=np.array([False, True]), name="bandit")
