"""Playing episodes of a policy at compiled speed. Importing this module imports Numba.

The compiled loop makes a burst of steps and then returns, so that progress shows and Ctrl-C is
heard. A cursor records where it stopped, which may be in the middle of an episode.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import compiled
from bellmap._util.progress import Progress
from bellmap._util.records import Record
from bellmap._util.sampling import AliasTable, draw, new_stream
from bellmap.learning.engine.samplers import ModelSampler
from bellmap.model.mdp import MDP
from bellmap.sources.policies.policy import Policy

# The `last_state` of an episode that ended by itself.
ENDED = -1
# The cursor's state before an episode's first state has been drawn.
_UNSTARTED = -1
# At the 66 to 88 million steps a second of docs/benchmarks.md, a burst takes about 30 ms.
_STEPS_PER_BURST = 1 << 21
# A discount below this is set to 0, before it becomes subnormal and makes arithmetic very slow.
_SMALLEST_DISCOUNT = 1e-290


class Cursor(Record):
    """Where the play of episodes has got to."""

    episode: int
    """The episode that is being played."""
    state: int
    """The state that it is in, or _UNSTARTED."""
    discount: float
    """gamma^t, after t steps of it."""


class Episodes(NamedTuple):
    """The results of a simulation, with an entry for each episode."""

    returns: Floats
    undiscounted_returns: Floats
    lengths: Ints
    first_state: Ints
    last_state: Ints
    """The state in which the step limit stopped the episode, or `ENDED`."""


class PolicySampler(NamedTuple):
    """A policy, as tables from which compiled code can draw the pair to play."""

    choices: AliasTable
    """A row for each state, whose entries are its pairs. Then comes a row for each stage and state
    at which a plan plays at random, whose entries stand for `mixed_pairs`."""
    plan: Ints
    """Stages x states: the pair to play, or minus the row of `choices` to draw from. It is empty if
    the policy does not change over time."""
    mixed_pairs: Ints
    """The pairs of the plan's random decisions, one decision after the other."""

    @staticmethod
    def of(mdp: MDP, policy: Policy) -> "PolicySampler":
        """Return the tables of a policy."""
        offsets = mdp.space.pair_offsets
        weights = policy.weights
        plan = np.zeros((0, 0), np.int32)
        if policy.stages is not None:
            plan = policy.stages.astype(np.int32)
        mixes = policy.mixes
        if not mixes:
            return PolicySampler(AliasTable.of(offsets, weights), plan, np.zeros(0, np.int64))

        # The pairs of one random decision are consecutive in `mixes`.
        states = mdp.space.pair_state[mixes.pair]
        row_starts = np.flatnonzero(np.diff(mixes.stage * mdp.n_states + states, prepend=-1))
        row_ends = np.append(row_starts[1:], len(mixes.pair))
        rows = mdp.n_states + np.arange(len(row_starts))
        plan[mixes.stage[row_starts], states[row_starts]] = -rows
        offsets = np.append(offsets, len(weights) + row_ends).astype(np.int32)
        weights = np.append(weights, mixes.weight)
        return PolicySampler(AliasTable.of(offsets, weights), plan, mixes.pair.astype(np.int64))


def play_episodes(
    mdp: MDP, policy: Policy, n_episodes: int, limit: int, n_logged: int, seed: int
) -> tuple[Episodes, Ints]:
    """Play `n_episodes` episodes of up to `limit` steps each.

    Returns their results, and a log of the first `n_logged` of them: for each of their steps, the
    position of its outcome among the model's.
    """
    world = ModelSampler.of(mdp, mdp.start, 1.0, new_stream(np.random.SeedSequence(seed)))
    player = PolicySampler.of(mdp, policy)
    episodes = Episodes(
        returns=np.zeros(n_episodes),
        undiscounted_returns=np.zeros(n_episodes),
        lengths=np.zeros(n_episodes, np.int64),
        first_state=np.zeros(n_episodes, np.int64),
        last_state=np.full(n_episodes, ENDED),
    )
    cursor = Cursor.zeros()
    cursor.state = _UNSTARTED

    play_burst = compiled(_play_burst)
    burst_log = np.empty(_STEPS_PER_BURST, np.int32)
    logs = []
    with Progress("Simulating") as progress:
        while cursor.episode < n_episodes:
            log_length = play_burst(
                world, player, mdp.gamma, limit, n_logged, cursor, episodes, burst_log
            )
            logs.append(burst_log[:log_length].copy())
            latest_length = episodes.lengths[min(cursor.episode, n_episodes - 1)]
            progress.update((cursor.episode + latest_length / limit) / n_episodes)
    return episodes, np.concatenate(logs)


def _play_burst(
    world: ModelSampler,
    player: PolicySampler,
    gamma: float,
    limit: int,
    n_logged: int,
    cursor: Cursor,
    episodes: Episodes,
    log: Ints,
) -> int:
    """Go on from `cursor` for as many steps as `log` is long, or until the last episode is over.

    This updates `cursor` and `episodes`, and returns how many outcomes it has written to `log`.
    """
    choices, plan, mixed_pairs = player
    # As local variables, these can stay in registers.
    episode = cursor.episode
    state = np.int64(cursor.state)
    discount = cursor.discount
    log_length = 0
    for _ in range(len(log)):
        if state == _UNSTARTED:
            state = np.int64(world.start_states[draw(world.starts, 0, world.stream)])
            discount = 1.0
            episodes.first_state[episode] = state
        # An episode can start in a terminal state, which has no pairs.
        has_ended = choices.offsets[state] == choices.offsets[state + 1]
        if not has_ended:
            if len(plan) == 0:
                pair = np.int64(draw(choices, state, world.stream))
            else:
                pair = np.int64(plan[episodes.lengths[episode], state])
                if pair < 0:
                    n_pairs = choices.offsets[plan.shape[1]]
                    pair = mixed_pairs[draw(choices, -pair, world.stream) - n_pairs]
            outcome = draw(world.outcomes, pair, world.stream)
            state = np.int64(world.next_state[outcome])
            has_ended = world.terminated[outcome]
            episodes.returns[episode] += discount * world.reward[outcome]
            episodes.undiscounted_returns[episode] += world.reward[outcome]
            episodes.lengths[episode] += 1
            discount = discount * gamma if discount > _SMALLEST_DISCOUNT else 0.0
            if episode < n_logged:
                log[log_length] = outcome
                log_length += 1
        if has_ended or episodes.lengths[episode] == limit:
            episodes.last_state[episode] = ENDED if has_ended else state
            episode += 1
            state = np.int64(_UNSTARTED)
            if episode == len(episodes.lengths):
                break
    cursor.episode = episode
    cursor.state = int(state)
    cursor.discount = discount
    return log_length
