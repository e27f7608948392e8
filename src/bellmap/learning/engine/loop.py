"""The one loop that every tabular learner runs, on a model or on a live environment."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import compiled, inlined
from bellmap.learning import schedules
from bellmap.learning.algorithm import Rule
from bellmap.learning.rules.learned_model import LearnedModel, record
from bellmap.learning.rules.learner_state import (
    ALPHA,
    EXPLORATION,
    EXPLORING_SHARE,
    NO_PAIR,
    LearnerState,
    Step,
)
from bellmap.learning.schedules import Curve

Advance = Callable[[Any, int], tuple[int, float, bool, bool]]

# Positions in `Log.counts`, and columns of `Log.history`.
COUNTS = STEPS, EPISODES, ENDINGS, LONGEST, EPISODE_STEPS, STATE, PENDING_PAIR = range(7)
RETURN, LENGTH, EPSILON = range(3)
NO_STATE = -1
# Schedules move on with each episode, and this often within a long one.
_STEPS_PER_RATE = 1024

level = inlined(schedules.level)


class Plan(NamedTuple):
    """What stays fixed during a run. The share of the budget used is the sum of two products."""

    alpha: Curve
    exploration: Curve
    exploring_share: Curve
    share_per_step: float
    share_per_episode: float
    earlier_episodes: int
    """Those of the run that this one continues."""
    episode_limit: int


class Log(NamedTuple):
    """Where a run stands, so that it can pause at any step without changing its course."""

    counts: Ints
    earned: Floats
    """One number: the return of the episode under way."""
    history: Floats
    """Sums over blocks of 2**shift episodes."""
    shift: int


@inlined
def _set_rates(learner: LearnerState, plan: Plan, steps: int, episodes: int) -> None:
    used = steps * plan.share_per_step + episodes * plan.share_per_episode
    episodes += plan.earlier_episodes
    learner.rates[ALPHA] = level(plan.alpha, episodes, used)
    learner.rates[EXPLORATION] = level(plan.exploration, episodes, used)
    learner.rates[EXPLORING_SHARE] = level(plan.exploring_share, episodes, used)


@inlined
def ignore(learner: LearnerState, step: Step) -> None:
    """Stand in for a scheme that learns nothing from a step."""


@cache
def compiled_for(
    rule: Rule,
    looks_ahead: bool,
    choose: Callable[[LearnerState, int], int],
    observe: Callable[[LearnerState, Step], None],
    advance: Advance,
) -> Any:
    """Return the loop for one rule, one scheme and one kind of world, with all three inlined."""

    def play(
        learner: LearnerState,
        settings: tuple[Any, ...],
        world: Any,
        seen: LearnedModel | None,
        plan: Plan,
        log: Log,
        until: tuple[int, int],
    ) -> None:
        """Learn until the count of steps or of episodes reaches `until`, or a callback fails."""
        counts, earned = log.counts, log.earned[0]
        steps, episodes, length = counts[STEPS], counts[EPISODES], counts[EPISODE_STEPS]
        state, pair = counts[STATE], counts[PENDING_PAIR]
        while steps < until[0] and episodes < until[1]:
            if length % _STEPS_PER_RATE == 0:
                _set_rates(learner, plan, steps, episodes)
                state = advance(world, NO_PAIR)[0] if state == NO_STATE else state
                if state < 0:
                    break
            if not looks_ahead or pair == NO_PAIR:
                pair = choose(learner, state)
            if pair < 0:
                break
            next_state, reward, terminated, truncated = advance(world, pair)
            if next_state < 0:
                break
            steps, length, earned = steps + 1, length + 1, earned + reward
            learner.visits[pair] += 1
            if terminated:
                learner.endings[pair] += 1
            last = terminated or truncated or length >= plan.episode_limit
            next_pair = choose(learner, next_state) if looks_ahead and not terminated else NO_PAIR
            step = Step(state, pair, reward, next_state, np.int64(next_pair), terminated, last)  # type: ignore[arg-type]
            rule(learner, step, *settings)
            observe(learner, step)
            if seen is not None:
                record(seen, step)
            state, pair = next_state, next_pair
            if last:
                entry = episodes >> log.shift
                log.history[entry, RETURN] += earned
                log.history[entry, LENGTH] += length
                log.history[entry, EPSILON] += learner.rates[EXPLORATION]
                counts[ENDINGS] += terminated
                counts[LONGEST] = max(counts[LONGEST], length)
                episodes, state, pair, length, earned = episodes + 1, NO_STATE, NO_PAIR, 0, 0.0
        counts[STEPS], counts[EPISODES], counts[EPISODE_STEPS] = steps, episodes, length
        counts[STATE], counts[PENDING_PAIR], log.earned[0] = state, pair, earned

    # Numba files its cache under this name.
    play.__qualname__ = re.sub(
        r"\W", "", "_".join(each.__name__ for each in (rule, choose, advance))
    )
    return compiled(play)
