"""The one loop that every tabular learner runs, on a model or on a live environment."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import compiled, inlined
from bellmap.learning import schedules
from bellmap.learning.rules.exploration import choose
from bellmap.learning.rules.learner_state import ALPHA, EXPLORATION, NO_PAIR, LearnerState, Step
from bellmap.learning.schedules import Curve

Rule = Callable[[LearnerState, Any, Step], None]
Advance = Callable[[Any, int], tuple[int, float, bool, bool]]

# Positions in `Log.counts`, and columns of `Log.history`.
STEPS, EPISODES, EPISODE_STEPS, PENDING_PAIR = range(4)
RETURN, LENGTH, EPSILON = range(3)

level = inlined(schedules.level)


class Plan(NamedTuple):
    """What stays fixed during a run. The share of the budget used is the sum of two products."""

    alpha: Curve
    exploration: Curve
    share_per_step: float
    share_per_episode: float
    episode_limit: int
    looks_ahead: bool
    """Whether the rule needs the next action before it can update."""


class Log(NamedTuple):
    """Where a run stands, so that it can pause at any step without changing its course."""

    counts: Ints
    earned: Floats
    """One number: the return of the episode under way."""
    history: Floats
    """Sums over blocks of 2**shift episodes."""
    shift: int


@inlined
def play(
    rule: Rule,
    advance: Advance,
    learner: LearnerState,
    memory: Any,
    world: Any,
    plan: Plan,
    log: Log,
    until: tuple[int, int],
) -> None:
    """Learn until the count of steps or of episodes reaches `until`."""
    steps, episodes = log.counts[STEPS], log.counts[EPISODES]
    length, pair, earned = log.counts[EPISODE_STEPS], log.counts[PENDING_PAIR], log.earned[0]
    while steps < until[0] and episodes < until[1]:
        if pair == NO_PAIR:
            used = steps * plan.share_per_step + episodes * plan.share_per_episode
            learner.rates[ALPHA] = level(plan.alpha, episodes, used)
            learner.rates[EXPLORATION] = level(plan.exploration, episodes, used)
            state = advance(world, NO_PAIR)[0]
            if state < 0:
                break
            length, pair, earned = 0, choose(learner, state), 0.0

        state, reward, terminated, truncated = advance(world, pair)
        if state < 0:
            break
        steps, length, earned = steps + 1, length + 1, earned + reward
        learner.visits[pair] += 1
        last = terminated or truncated or length >= plan.episode_limit
        next_pair = choose(learner, state) if plan.looks_ahead and not terminated else NO_PAIR
        rule(learner, memory, Step(pair, reward, state, next_pair, terminated, last))

        if last:
            entry = episodes >> log.shift
            log.history[entry, RETURN] += earned
            log.history[entry, LENGTH] += length
            log.history[entry, EPSILON] += learner.rates[EXPLORATION]
            episodes, pair = episodes + 1, NO_PAIR
        else:
            pair = next_pair if plan.looks_ahead else choose(learner, state)
    log.counts[STEPS], log.counts[EPISODES] = steps, episodes
    log.counts[EPISODE_STEPS], log.counts[PENDING_PAIR], log.earned[0] = length, pair, earned


@cache
def compiled_for(
    rule: Rule, advance: Advance
) -> Callable[[LearnerState, Any, Any, Plan, Log, tuple[int, int]], None]:
    """Return the loop for one rule and one kind of world, so that no other rule is compiled."""

    def loop(
        learner: LearnerState, memory: Any, world: Any, plan: Plan, log: Log, until: tuple[int, int]
    ) -> None:
        play(rule, advance, learner, memory, world, plan, log, until)

    # Numba files its cache under this name.
    loop.__qualname__ = re.sub(r"\W", "", f"{rule.__name__}_{advance.__name__}")
    return compiled(loop)  # type: ignore[no-any-return]
