"""Playing episodes of a policy at compiled speed. Importing this module imports Numba.

The compiled loop makes a burst of steps and then returns, so that progress shows and Ctrl-C is
heard. A cursor records where it stopped, which may be in the middle of an episode.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, owners
from bellmap._util.jit import compiled, inlined
from bellmap._util.progress import Progress
from bellmap._util.records import Record
from bellmap._util.sampling import AliasTable, draw, new_stream, next_uniform
from bellmap.analysis.episode_limits import Limits
from bellmap.learning.engine.samplers import ModelSampler
from bellmap.model.mdp import MDP
from bellmap.results.steps import Draws
from bellmap.sources.policies.policy import Policy

# The `last_outcome` of an episode that starts in a terminal state.
_NO_OUTCOME = -1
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
    """gamma^t, after t steps or units of time of it."""


class Episodes(NamedTuple):
    """The results of a simulation, with an entry for each episode."""

    returns: Floats
    undiscounted_returns: Floats
    lengths: Ints
    durations: Floats
    """The time that each took. It is empty unless the model has durations or rates."""
    first_state: Ints
    last_state: Ints
    last_outcome: Ints
    """The position of the last step's outcome among the model's, or -1 if there was no step."""
    has_ended: Flags
    """Whether the episode ended by itself, and was not stopped by a limit."""


class StepTimes(NamedTuple):
    """How time passes in a model with durations or rates, in the form that compiled code reads."""

    duration: Floats
    """Per outcome: the mean time that its step takes."""
    reward_rate: Floats
    """Per outcome: what accrues in each unit of time."""
    is_exponential: bool
    decay_rate: float
    """-ln gamma."""
    time_limit: float

    @staticmethod
    def of(mdp: MDP, time_limit: float) -> "StepTimes | None":
        """Return a model's times, or None if its steps do not take time."""
        timing = mdp.timing
        if timing is None:
            return None
        # The arrays are copied, since read-only ones would make the loop compile once more.
        duration = np.array(timing.duration, np.float64)
        reward_rate = np.zeros(len(duration))
        if timing.reward_rate is not None:
            reward_rate[:] = timing.reward_rate.amounts
        return StepTimes(
            duration, reward_rate, timing.is_exponential, -math.log(mdp.gamma), time_limit
        )


class PolicySampler(NamedTuple):
    """A policy, as tables from which compiled code can draw the pair to play."""

    choices: AliasTable
    """A row for each state, whose entries are its pairs. Then comes a row for each stage and state
    at which a plan plays at random, whose entries stand for `mixed_pairs`."""
    plan: Ints
    """Stages x states: the pair to play, or minus the row of `choices` to draw from. It is empty if
    the policy does not change over time. If the model varies by stage, it holds rows of the
    dynamics in place of pairs, and so does `mixed_pairs`."""
    mixed_pairs: Ints
    """The pairs of the plan's random decisions, one decision after the other."""

    @staticmethod
    def of(mdp: MDP, policy: Policy) -> "PolicySampler":
        """Return the tables of a policy."""
        offsets = mdp.space.pair_offsets
        weights = policy.weights
        plan = np.zeros((0, 0), np.int32)
        if policy.stages is not None:
            stages = np.arange(len(policy.stages))[:, np.newaxis]
            plan = _rows_of(mdp, stages, policy.stages).astype(np.int32)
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
        mixed_pairs = _rows_of(mdp, mixes.stage, mixes.pair).astype(np.int64)
        return PolicySampler(AliasTable.of(offsets, weights), plan, mixed_pairs)


def _rows_of(mdp: MDP, stages: Ints, pairs: Ints) -> Ints:
    """Return the row of the dynamics for each stage and pair. A pair of -1 is never played."""
    staging = mdp.staging
    if staging is None:
        return pairs
    n_pairs = np.int64(mdp.space.n_pairs)
    row_keys = owners(staging.row_offsets) * n_pairs + staging.row_pair
    return np.searchsorted(row_keys, stages * n_pairs + pairs)


def play_episodes(
    mdp: MDP, policy: Policy, n_episodes: int, limits: Limits, seed: int, n_logged: int = 0
) -> tuple[Episodes, Draws]:
    """Play `n_episodes` episodes. Return their results, and the steps of the first `n_logged`."""
    # The sampler draws from rows of outcomes, whatever their stages and times are.
    rows = dataclasses.replace(mdp, staging=None, timing=None)
    world = ModelSampler.of(rows, mdp.start, 1.0, new_stream(np.random.SeedSequence(seed)))
    player = PolicySampler.of(mdp, policy)
    clock = StepTimes.of(mdp, limits.time)
    episodes = Episodes(
        returns=np.zeros(n_episodes),
        undiscounted_returns=np.zeros(n_episodes),
        lengths=np.zeros(n_episodes, np.int64),
        durations=np.zeros(0 if clock is None else n_episodes),
        first_state=np.zeros(n_episodes, np.int32),
        last_state=np.zeros(n_episodes, np.int32),
        last_outcome=np.zeros(n_episodes, np.int32),
        has_ended=np.zeros(n_episodes, bool),
    )
    cursor = Cursor.zeros()
    cursor.state = _UNSTARTED

    play_burst = compiled(_play_burst)
    log = Draws(
        outcome=np.empty(_STEPS_PER_BURST, np.int32),
        duration=np.empty(0 if clock is None else _STEPS_PER_BURST),
    )
    outcomes = []
    durations = []
    with Progress("Simulating") as progress:
        while cursor.episode < n_episodes:
            log_length = play_burst(
                world, player, clock, mdp.gamma, limits.steps, n_logged, cursor, episodes, log
            )
            outcomes.append(log.outcome[:log_length].copy())
            durations.append(log.duration[:log_length].copy())
            latest_length = episodes.lengths[min(cursor.episode, n_episodes - 1)]
            progress.update((cursor.episode + latest_length / limits.steps) / n_episodes)
    return episodes, Draws(np.concatenate(outcomes), np.concatenate(durations))


@inlined
def _pass_time(
    clock: StepTimes, outcome: int, mean_reward: float, stream: Ints
) -> tuple[float, float, float, float]:
    """Draw how long a step takes.

    Returns:
        Its duration t, its reward, what that is worth as the step begins, and gamma^t. In
        continuous time the worth is rate x (1 - gamma^t) / -ln gamma + gamma^t x the event's reward
        (Puterman, section 11.5).
    """
    mean_duration = clock.duration[outcome]
    if not clock.is_exponential:
        step_discount = math.exp(-clock.decay_rate * mean_duration)
        return mean_duration, mean_reward, mean_reward, step_discount

    duration = -mean_duration * math.log(1 - next_uniform(stream))
    reward_rate = clock.reward_rate[outcome]
    event_reward = mean_reward - reward_rate * mean_duration
    reward = event_reward + reward_rate * duration
    if clock.decay_rate == 0:
        return duration, reward, reward, 1.0
    lost_share = -math.expm1(-clock.decay_rate * duration)
    step_discount = 1 - lost_share
    worth = reward_rate * lost_share / clock.decay_rate + step_discount * event_reward
    return duration, reward, worth, step_discount


def _play_burst(
    world: ModelSampler,
    player: PolicySampler,
    clock: StepTimes | None,
    gamma: float,
    limit: int,
    n_logged: int,
    cursor: Cursor,
    episodes: Episodes,
    log: Draws,
) -> int:
    """Go on from `cursor` for as many steps as `log` is long, or until the last episode is over.

    This updates `cursor` and `episodes`, and returns how many steps it has written to `log`.
    Without a clock, the compiler drops all that concerns time.
    """
    choices, plan, mixed_pairs = player
    # As local variables, these can stay in registers.
    episode = cursor.episode
    state = np.int64(cursor.state)
    discount = cursor.discount
    log_length = 0
    for _ in range(len(log.outcome)):
        if state == _UNSTARTED:
            state = np.int64(world.start_states[draw(world.starts, 0, world.stream)])
            discount = 1.0
            episodes.first_state[episode] = state
            episodes.last_outcome[episode] = _NO_OUTCOME
        # An episode can start in a terminal state, which has no pairs.
        has_ended = choices.offsets[state] == choices.offsets[state + 1]
        is_out_of_time = False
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
            reward = float(world.reward[outcome])
            worth = reward
            step_discount = gamma
            if clock is not None:
                duration, reward, worth, step_discount = _pass_time(
                    clock, outcome, reward, world.stream
                )
                episodes.durations[episode] += duration
                is_out_of_time = episodes.durations[episode] >= clock.time_limit
                log.duration[log_length] = duration
            episodes.returns[episode] += discount * worth
            episodes.undiscounted_returns[episode] += reward
            episodes.lengths[episode] += 1
            episodes.last_outcome[episode] = outcome
            discount = discount * step_discount if discount > _SMALLEST_DISCOUNT else 0.0
            if episode < n_logged:
                log.outcome[log_length] = outcome
                log_length += 1
        if has_ended or is_out_of_time or episodes.lengths[episode] == limit:
            episodes.last_state[episode] = state
            episodes.has_ended[episode] = has_ended
            episode += 1
            state = np.int64(_UNSTARTED)
            if episode == len(episodes.lengths):
                break
    cursor.episode = episode
    cursor.state = int(state)
    cursor.discount = discount
    return log_length
