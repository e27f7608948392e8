"""`simulate`: play a policy on a model.

`episode_limits.py` chooses how long an episode may last, `episodes.py` plays the episodes, and
`simulated_value.py` gives the interval around their mean. This module assembles the result. The
log and the named totals are made when they are first read, by playing the same episodes again.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap._util.keywords import with_keyword_hints
from bellmap.analysis.episode_limits import Limits, default_limits
from bellmap.analysis.other_rewards import with_named_reward
from bellmap.analysis.simulated_value import EpisodeSample, simulated_value
from bellmap.model.mdp import MDP, require_model
from bellmap.results.endings import LastStates, last_reward_chances, last_rewards_can_tell
from bellmap.results.simulation import NamedSample, Simulation
from bellmap.results.steps import Draws, StepLog, Trajectory, UnlistedTrajectory
from bellmap.sources.bandit import with_listed_noise
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of

if TYPE_CHECKING:
    from bellmap.analysis.episodes import Episodes

# An episode's results take about 40 bytes, so this many take 400 MB.
MAX_EPISODES = 10_000_000


@with_keyword_hints
def simulate(
    mdp: MDP,
    policy: PolicyLike,
    episodes: int = 1000,
    *,
    seed: int = 0,
    episode_limit: int | None = None,
    trajectories: int = 10,
) -> Simulation:
    """Play a policy on a model, from its start distribution.

    The result's `interval` holds the policy's value 95% of the time. It allows for episodes that
    were cut short, for rare rewards that never showed, and for the time a chain takes to settle.

    If the model has durations or rates, real time passes. In continuous time a step's length is
    exponential, the reward rate accrues over it, and the event's reward is paid as it ends.

    Args:
        mdp: The model to play on.
        policy: Any policy that `evaluate` takes.
        episodes: How many episodes to play, up to 10 million.
        seed: The seed of the random draws. The same seed gives the same episodes.
        episode_limit: The steps after which an episode is cut short. By default it is the
            model's horizon or step limit, or else where the discount leaves nothing. At gamma 1
            it is 10,000, or enough to finish if the policy surely does. No episode outlasts a
            horizon.
        trajectories: How many episodes to keep move by move.

    Returns:
        A `Simulation`, with each episode's return, length and ending, the mean return with its
        interval, and the same for each named reward.

    Raises:
        BellmapError: If the policy cannot be read or a number is out of range. Also if no limit is
            set, and episodes last over a million steps on average, at gamma 1 or in a model with
            durations or rates.

    Example:
        >>> import bellmap as bm
        >>> rows = [("home", "walk", "park", 1, 1), ("park", "walk", "shop", 1, 2)]
        >>> mdp = bm.from_table(rows, start="home", terminal=["shop"], gamma=0.5)
        >>> simulation = bm.simulate(mdp, "uniform", episodes=3)
        >>> round(simulation.mean, 6), simulation.lengths.tolist()
        (2.0, [2, 2, 2])
        >>> [move.next_state for move in simulation.trajectories[0]]
        ['park', 'shop']
    """
    require_model(mdp, "simulate", may_be_unlisted=True)
    n_episodes = require_count("episodes", episodes, 1, MAX_EPISODES)
    n_logged = min(require_count("trajectories", trajectories, 0), n_episodes)
    played = policy_of(mdp, policy)
    if episode_limit is None:
        limits = default_limits(mdp, played)
    else:
        steps = require_count("episode_limit", episode_limit)
        limits = Limits(steps if mdp.horizon is None else min(steps, mdp.horizon))
    player = _Player(played, n_episodes, limits, require_seed(seed))
    return _run_simulation(with_listed_noise(mdp), player, n_logged)


class _Player(NamedTuple):
    """Plays the same episodes each time, in a model or in one that differs only in its rewards."""

    policy: Policy
    n_episodes: int
    limits: Limits
    seed: int

    def play(self, mdp: MDP, n_logged: int = 0) -> tuple["Episodes", Draws | StepLog]:
        """Return the episodes' results, and the steps of the first `n_logged`."""
        if mdp.unlisted is not None:
            from bellmap.analysis.unlisted_episodes import play_unlisted

            limit = self.limits.steps
            return play_unlisted(mdp, self.policy, self.n_episodes, limit, self.seed, n_logged)
        from bellmap.analysis.episodes import play_episodes  # This loads Numba.

        return play_episodes(mdp, self.policy, self.n_episodes, self.limits, self.seed, n_logged)

    def sample(self, mdp: MDP) -> EpisodeSample:
        """Return what the episodes earn."""
        episodes, _ = self.play(mdp)
        return _sample_of(mdp, episodes, self)

    def log(self, mdp: MDP) -> StepLog:
        """Return every step of the episodes."""
        _, draws = self.play(mdp, self.n_episodes)
        return draws if isinstance(draws, StepLog) else StepLog.of(mdp, draws)

    def named_samples(self, mdp: MDP) -> dict[str, NamedSample]:
        """Return what the episodes earn of each named reward."""
        samples = {}
        for name in mdp.rewards:
            model = with_named_reward(mdp, name)
            sample = self.sample(model)
            estimate = simulated_value(model, self.policy, sample)
            samples[name] = NamedSample(sample.returns, estimate)
        return samples


def _run_simulation(mdp: MDP, player: _Player, n_logged: int) -> Simulation:
    """Do the work of `simulate`, with arguments that have been checked."""
    episodes, draws = player.play(mdp, n_logged)
    sample = _sample_of(mdp, episodes, player)
    trajectories: list[Sequence[Any]] = []
    first_steps = np.append(0, np.cumsum(episodes.lengths[:n_logged]))
    for episode in range(n_logged):
        steps = slice(first_steps[episode], first_steps[episode + 1])
        if isinstance(draws, StepLog):
            trajectories.append(UnlistedTrajectory(mdp, draws.moves_of_episode(steps)))
        else:
            episode_draws = Draws(draws.outcome[steps], draws.duration[steps])
            trajectories.append(Trajectory(mdp, episode_draws))
    last_states = LastStates(
        player.policy.space or mdp.space, episodes.last_state, episodes.has_ended
    )
    return Simulation(
        objective=mdp.objective,
        returns=sample.returns,
        undiscounted_returns=sample.undiscounted_returns,
        lengths=episodes.lengths,
        cut_short=sample.cut_short,
        episode_limit=player.limits.steps,
        trajectories=trajectories,
        name=mdp.name,
        path=mdp.path,
        durations=None if mdp.timing is None else episodes.durations,
        time_limit=player.limits.time if math.isfinite(player.limits.time) else None,
        last_states=last_states,
        last_rewards=_last_rewards(mdp, episodes, last_states),
        known_log=partial(player.log, mdp),
        known_estimate=partial(simulated_value, mdp, player.policy, sample),
        known_named_samples=partial(player.named_samples, mdp),
    )


def _sample_of(mdp: MDP, episodes: "Episodes", player: _Player) -> EpisodeSample:
    """Count what the episodes earned as the model's objective does."""
    limit = player.limits.steps
    returns = episodes.returns
    undiscounted_returns = episodes.undiscounted_returns
    reached_limit = ~episodes.has_ended
    if limit == mdp.horizon:
        # An episode that lasts until the horizon is complete.
        cut_short = np.zeros(len(returns), bool)
        if mdp.final_values is not None:
            final_values = mdp.final_values[episodes.last_state[reached_limit]]
            returns[reached_limit] += mdp.gamma**limit * final_values
            undiscounted_returns[reached_limit] += final_values
    else:
        cut_short = reached_limit

    elapsed = episodes.lengths if mdp.timing is None else episodes.durations
    if mdp.objective.average:
        if not elapsed[cut_short].all():
            raise BellmapError(
                f"in some episodes no time passes within the limit of {limit:,}, so they have no "
                "average; give a larger episode_limit"
            )
        # An episode that has ended earns 0 for ever, so that is its long-run average.
        returns = np.zeros(len(returns))
        returns[cut_short] = undiscounted_returns[cut_short] / elapsed[cut_short]
    return EpisodeSample(
        returns=returns,
        undiscounted_returns=undiscounted_returns,
        lengths=episodes.lengths,
        elapsed=elapsed,
        cut_short=cut_short,
        first_state=episodes.first_state,
        last_state=episodes.last_state,
        limit=limit,
        replay=player.sample,
    )


def _last_rewards(mdp: MDP, episodes: "Episodes", last_states: LastStates) -> dict[float, float]:
    """Return the share of the episodes that ended with each reward, if that is any help."""
    if not last_rewards_can_tell(mdp, last_states.ended_shares):
        return {}
    ended_by_a_step = episodes.has_ended & (episodes.lengths > 0)
    outcomes, counts = np.unique(episodes.last_outcome[ended_by_a_step], return_counts=True)
    return last_reward_chances(mdp, outcomes, counts / len(episodes.lengths))
