"""Copy a run's tables at its checkpoints without leaving compiled code.

A short run takes less time than the calls from Python that would stop it at each checkpoint.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import compiled, inlined
from bellmap._util.records import MutableCount
from bellmap.learning.engine.loop import UNLIMITED, EpisodeHistory, LoopPosition, LoopSettings
from bellmap.learning.rules.learned_model import LearnedModel
from bellmap.learning.rules.learner_state import LearnerState


class Recording(NamedTuple):
    """Where and when to copy. From `preferences` on, each array's first axis is the checkpoint."""

    counts: Ints
    """The steps at each checkpoint, or the episodes if the budget is in episodes."""
    n_recorded: MutableCount
    source: Floats
    """Per pair: the numbers that the policy is greedy in, as the loop changes them."""
    preferences: Floats
    """The copies of `source`."""
    visits: Ints
    steps: Ints
    episodes: Ints
    return_sums: Floats
    """The sum of the returns of the episodes so far. Each must have its own entry of history."""
    length_sums: Floats


@cache
def compile_recording_loop(run_loop: Callable[..., None]) -> Any:
    """Return a loop that takes a `Recording` before the arguments of `run_loop`, and fills it."""
    inlined(run_loop)

    def run_and_record(
        recording: Recording,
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
        is_budget_in_steps = settings.share_per_step > 0
        while recording.n_recorded.value < len(recording.counts):
            count = recording.counts[recording.n_recorded.value]
            due_steps = count if is_budget_in_steps else UNLIMITED
            due_episodes = UNLIMITED if is_budget_in_steps else count
            stop_steps = min(due_steps, until_steps)
            stop_episodes = min(due_episodes, until_episodes)
            run_loop(
                learner,
                rule_settings,
                world,
                experience,
                settings,
                position,
                history,
                stop_steps,
                stop_episodes,
            )
            if position.steps < due_steps and position.episodes < due_episodes:
                return
            _record(recording, learner, position, history)

    # Numba files its cache under this name.
    run_and_record.__qualname__ = f"{run_loop.__qualname__}_recording"
    return compiled(run_and_record)


@inlined
def _record(
    recording: Recording, learner: LearnerState, position: LoopPosition, history: EpisodeHistory
) -> None:
    """Fill in the next checkpoint."""
    moment = recording.n_recorded.value
    for pair in range(len(recording.source)):
        recording.preferences[moment, pair] = recording.source[pair]
        recording.visits[moment, pair] = learner.visits[pair]

    # The sums go on from the checkpoint before. The first one reads its own zeros.
    before = max(moment - 1, 0)
    return_sum = recording.return_sums[before]
    length_sum = recording.length_sums[before]
    for episode in range(recording.episodes[before], position.episodes):
        return_sum += history.entries[episode].return_sum
        length_sum += history.entries[episode].length_sum
    recording.return_sums[moment] = return_sum
    recording.length_sums[moment] = length_sum
    recording.steps[moment] = position.steps
    recording.episodes[moment] = position.episodes
    recording.n_recorded.value += 1
