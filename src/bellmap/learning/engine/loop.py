"""The one loop that every tabular learner runs, on a model or on a live environment.

    until enough steps or episodes have passed:
        if no episode is under way: state = reset(world)
        pair = choose(learner, state)                            the scheme
        next state, reward, terminated = step(world, pair)       the world
        count the visit
        rule(learner, step)                                      the update
        observe(learner, step)                                   the scheme may learn too
        if the episode is over: log it

A rule that looks ahead, as SARSA does, has the next pair chosen before its update, and that pair
is then the one played. The loop can pause after any step and go on later, with the same result.

With features, the Q-values of a state are worked out when it is entered, and again once the rule
has changed the weights. For a table, the compiler drops those calls.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Index
from bellmap._util.jit import inlined
from bellmap._util.records import Record, RecordArray
from bellmap.learning import schedules
from bellmap.learning.algorithm import Rule
from bellmap.learning.engine.samplers import WorldFunctions
from bellmap.learning.rules.learned_model import LearnedModel, count_outcome
from bellmap.learning.rules.learner_state import NO_PAIR, LearnerState, Step, evaluate_q
from bellmap.learning.rules.linear import note_reward
from bellmap.learning.schedules import Curve

NO_STATE = -1
# No run reaches this count of steps or episodes.
UNLIMITED = 1 << 62
# Schedules are evaluated as each episode starts, and this often within a long one. That is seldom
# enough to cost nothing, and a power of 2 makes the test cheap.
_STEPS_PER_RATE_UPDATE = 1024

_schedule_value = inlined(schedules.value_at)


class LoopSettings(NamedTuple):
    """The schedules, and what moves them on."""

    alpha: Curve
    exploration: Curve
    exploring_share: Curve
    share_per_step: float
    """The share of the budget that a step uses; 0 if the budget is in episodes."""
    share_per_episode: float
    """The share of the budget that an episode uses; 0 if the budget is in steps."""
    earlier_episodes: int
    """The episodes of the runs that this one continues, which schedules count too."""
    episode_limit: int


class LoopPosition(Record):
    """A record of where a run stands, from which the loop goes on after a pause."""

    steps: int
    episodes: int
    """The episodes that are over."""
    terminated_episodes: int
    """Those that terminated, and were not cut short."""
    longest_episode: int
    state: int
    """The present state, or `NO_STATE` between episodes."""
    pair: int
    """The pair already chosen there for a rule that looks ahead, or else `NO_PAIR`."""
    episode_length: int
    """The steps of the episode under way."""
    episode_return: float
    """The undiscounted sum of its rewards."""


class HistoryEntry(Record):
    """A record of sums over a block of consecutive episodes."""

    return_sum: float
    length_sum: float
    epsilon_sum: float


class EpisodeHistory(NamedTuple):
    """The episodes that are over. Each entry sums 2**shift of them."""

    entries: RecordArray[HistoryEntry]
    shift: int


@cache
def loop_for(
    rule: Rule,
    looks_ahead: bool,
    choose: Callable[[LearnerState, int], int],
    observe: Callable[[LearnerState, Step], None],
    world_functions: WorldFunctions,
) -> Callable[..., None]:
    """Return the loop for one rule, one scheme and one kind of world, ready to be compiled."""
    reset_world, step_world = world_functions

    def run_loop(
        learner: LearnerState,
        rule_settings: tuple[Any, ...],
        world: Any,
        experience: LearnedModel | None,
        settings: LoopSettings,
        position: LoopPosition,
        history: EpisodeHistory,
        until_steps: int,
        until_episodes: int,
    ) -> None:
        """Learn until either count is reached, or a callback fails. Update `position`.

        If `experience` is given, it counts every step, as `undiscounted.py` needs.
        """
        # Local variables can stay in the processor's registers.
        steps = position.steps
        episodes = position.episodes
        state = position.state
        pair: Index = position.pair
        episode_length = position.episode_length
        episode_return = position.episode_return

        # A negative state or pair, from any of the three calls, means that a callback has failed.
        while steps < until_steps and episodes < until_episodes:
            # The length is 0 between episodes, so this branch also starts each one.
            if episode_length % _STEPS_PER_RATE_UPDATE == 0:
                _update_rates(learner, settings, steps, episodes)
                if state == NO_STATE:
                    state = reset_world(world)
                if state < 0:
                    break
                evaluate_q(learner.features, learner, state)
            if not looks_ahead or pair == NO_PAIR:
                pair = choose(learner, state)
            if pair < 0:
                break
            next_state, reward, terminated, truncated = step_world(world, pair)
            if next_state < 0:
                break

            steps += 1
            episode_length += 1
            episode_return += reward
            _count_visit(learner, pair, terminated)
            last = terminated or truncated or episode_length >= settings.episode_limit
            note_reward(learner.features, reward)
            evaluate_q(learner.features, learner, next_state)
            next_pair: Index = np.int64(NO_PAIR)
            if looks_ahead and not terminated:
                next_pair = choose(learner, next_state)

            step = Step(state, pair, reward, next_state, next_pair, terminated, last)
            rule(learner, step, *rule_settings)
            evaluate_q(learner.features, learner, next_state)
            observe(learner, step)
            if experience is not None:
                count_outcome(experience, step)

            state = next_state
            pair = next_pair
            if last:
                entry = history.entries[episodes >> history.shift]
                epsilon = learner.rates.exploration
                _log_episode(position, entry, episode_return, episode_length, epsilon, terminated)
                episodes += 1
                state = NO_STATE
                pair = NO_PAIR
                episode_length = 0
                episode_return = 0.0

        position.steps = steps
        position.episodes = episodes
        position.state = state
        position.pair = pair
        position.episode_length = episode_length
        position.episode_return = episode_return

    # Numba files its cache under this name.
    name = f"{rule.__name__}_{choose.__name__}_{step_world.__name__}"
    run_loop.__qualname__ = re.sub(r"\W", "", name)
    return run_loop


@inlined
def observe_nothing(learner: LearnerState, step: Step) -> None:
    """Stand in for the `observe` of a scheme that learns nothing from a step."""


@inlined
def _update_rates(learner: LearnerState, settings: LoopSettings, steps: int, episodes: int) -> None:
    """Set the learner's rates to the present values of their schedules."""
    budget_used = steps * settings.share_per_step + episodes * settings.share_per_episode
    episode = settings.earlier_episodes + episodes
    rates = learner.rates
    rates.budget_used = budget_used
    rates.alpha = _schedule_value(settings.alpha, episode, budget_used)
    rates.exploration = _schedule_value(settings.exploration, episode, budget_used)
    rates.exploring_share = _schedule_value(settings.exploring_share, episode, budget_used)


@inlined
def _count_visit(learner: LearnerState, pair: int, terminated: bool) -> None:
    learner.visits[pair] += 1
    if terminated:
        learner.endings[pair] += 1


@inlined
def _log_episode(
    position: LoopPosition,
    entry: HistoryEntry,
    episode_return: float,
    length: int,
    epsilon: float,
    terminated: bool,
) -> None:
    """Add an episode that is over to its entry of the history, and to the run's counts."""
    entry.return_sum += episode_return
    entry.length_sum += length
    entry.epsilon_sum += epsilon
    position.longest_episode = max(position.longest_episode, length)
    if terminated:
        position.terminated_episodes += 1
