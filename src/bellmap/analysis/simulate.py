"""`simulate`: play a policy on a model.

`episodes.py` plays the episodes, and `simulated_value.py` gives the interval around their mean.
This module chooses how long an episode may last, and assembles the result.
"""

import math
from functools import partial

import numpy as np

from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap._util.keywords import with_keyword_hints
from bellmap.analysis.simulated_value import EpisodeSample, simulated_value
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.answer import Aim
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures
from bellmap.planning.tracker import Tracker
from bellmap.results.simulation import Simulation, StepLog, Trajectory
from bellmap.sources.bandit import with_listed_noise
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of

# An episode's results take 40 bytes, so this many take 400 MB.
MAX_EPISODES = 10_000_000
# An episode is cut where gamma^t falls to this. What follows is far below any sampling error.
_NEGLIGIBLE_DISCOUNT = 1e-9
# At gamma 1 an episode gets at least this many steps. More would let a slow chain settle further,
# but an episode that never ends takes them all.
_MIN_UNDISCOUNTED_LIMIT = 10_000
# An episode gets this many times its mean length. If the length is geometric, the chance of
# needing more is e^-30.
_LIMIT_IN_MEAN_LENGTHS = 30
# At this mean length, the default 1,000 episodes already take a billion steps.
_MAX_MEAN_LENGTH = 1_000_000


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
        A `Simulation`, with each episode's return and length, and their mean with its interval.

    Raises:
        BellmapError: If the policy cannot be read or a number is out of range. Also if no limit is
            set at gamma 1, and episodes last over a million steps on average.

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
    require_model(mdp, "simulate")
    n_episodes = require_count("episodes", episodes, 1, MAX_EPISODES)
    n_logged = min(require_count("trajectories", trajectories, 0), n_episodes)
    played = policy_of(mdp, policy)
    if episode_limit is None:
        episode_limit = _default_limit(mdp, played)
    limit = require_count("episode_limit", episode_limit)
    if mdp.horizon is not None:
        limit = min(limit, mdp.horizon)
    mdp = with_listed_noise(mdp)
    return _run_simulation(mdp, played, n_episodes, limit, n_logged, require_seed(seed))


def _run_simulation(
    mdp: MDP, policy: Policy, n_episodes: int, limit: int, n_logged: int, seed: int
) -> Simulation:
    """Do the work of `simulate`, with arguments that have been checked."""
    from bellmap.analysis.episodes import ENDED, play_episodes  # This loads Numba.

    episodes, log = play_episodes(mdp, policy, n_episodes, limit, n_logged, seed)
    # The piece after the last logged episode is empty.
    episode_logs = np.split(log, np.cumsum(episodes.lengths[:n_logged]))[:-1]

    returns = episodes.returns
    undiscounted_returns = episodes.undiscounted_returns
    reached_limit = episodes.last_state != ENDED
    if limit == mdp.horizon:
        # An episode that lasts until the horizon is complete.
        cut_short = np.zeros(n_episodes, bool)
        if mdp.final_values is not None:
            final_values = mdp.final_values[episodes.last_state[reached_limit]]
            returns[reached_limit] += mdp.gamma**limit * final_values
            undiscounted_returns[reached_limit] += final_values
    else:
        cut_short = reached_limit
    if mdp.objective.average:
        # An episode that has ended earns 0 for ever, so that is its long-run average.
        returns = np.where(cut_short, undiscounted_returns / limit, 0)

    sample = EpisodeSample(
        returns, undiscounted_returns, cut_short, episodes.first_state, episodes.last_state, limit
    )
    return Simulation(
        objective=mdp.objective,
        returns=returns,
        undiscounted_returns=undiscounted_returns,
        lengths=episodes.lengths,
        cut_short=cut_short,
        episode_limit=limit,
        trajectories=[Trajectory(mdp, outcomes) for outcomes in episode_logs],
        name=mdp.name,
        path=mdp.path,
        known_log=partial(_log_every_step, mdp, policy, n_episodes, limit, seed),
        known_estimate=partial(simulated_value, mdp, policy, sample),
    )


def _log_every_step(mdp: MDP, policy: Policy, n_episodes: int, limit: int, seed: int) -> StepLog:
    """Play the same episodes again from their seed, and this time log them all."""
    from bellmap.analysis.episodes import play_episodes

    _, log = play_episodes(mdp, policy, n_episodes, limit, n_logged=n_episodes, seed=seed)
    return StepLog.of(mdp, log)


def _default_limit(mdp: MDP, policy: Policy) -> int:
    """Return the number of steps that an episode gets if the user gives no limit."""
    if mdp.horizon:
        return mdp.horizon
    if mdp.step_limit:
        return mdp.step_limit
    if mdp.gamma == 0:
        return 1
    if mdp.gamma < 1:
        return math.ceil(math.log(_NEGLIGIBLE_DISCOUNT, mdp.gamma))
    limit = max(_MIN_UNDISCOUNTED_LIMIT, mdp.n_states)
    if mdp.objective.average:
        return limit
    return max(limit, _steps_to_finish(mdp, policy))


def _steps_to_finish(mdp: MDP, policy: Policy) -> int:
    """Return so many steps that an episode which is bound to end has all but surely done so."""
    # With a reward of -1 for each step, a state's value is minus its episodes' mean length.
    step_counting = Problem.of(mdp).with_rewards(-np.ones(mdp.space.n_pairs))
    with explaining_failures(mdp):
        answer = DRIVERS["total"].evaluate(step_counting, policy, Aim(1.0), Tracker())
    mean_lengths = -answer.values[mdp.start > 0]
    longest = float(mean_lengths[np.isfinite(mean_lengths)].max(initial=0))
    if longest > _MAX_MEAN_LENGTH:
        raise BellmapError(
            f"episodes last {longest:.3g} steps on average, which is too long to play out; "
            "give episode_limit to cut them short, or use evaluate"
        )
    return math.ceil(_LIMIT_IN_MEAN_LENGTHS * longest)
