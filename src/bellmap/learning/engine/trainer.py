"""Calling the compiled loop in short bursts, so that Python can report and be interrupted."""

import bisect
import math
import operator
import threading
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap._util.jit import compiled
from bellmap._util.progress import Progress
from bellmap.learning.algorithm import Algorithm, Scheme
from bellmap.learning.engine import loop
from bellmap.learning.engine.loop import (
    UNLIMITED,
    EpisodeHistory,
    HistoryEntry,
    LoopPosition,
    LoopSettings,
)
from bellmap.learning.engine.recording import Recording, compile_recording_loop
from bellmap.learning.engine.task import Task
from bellmap.learning.rules.learned_model import LearnedModel
from bellmap.learning.rules.learner_state import NO_PAIR, LearnerState
from bellmap.learning.user_code import compile_error

# This bounds the history at 24 MB. When it is full, neighbouring entries are merged.
HISTORY_ENTRIES = 1 << 20
# Ctrl-C seems immediate after this long, and Python's work between bursts is still negligible.
_BURST_SECONDS = 0.1
# The cost of a step is unknown at first, so bursts start short and grow by at most this factor.
_FIRST_BURST_STEPS = 64
_MAX_BURST_GROWTH = 8
# A coarse clock can measure no time at all, which must not be divided by.
_MIN_MEASURED_SECONDS = 1e-6


class Trainer:
    """A run in progress. Where it pauses makes no difference to its result.

    Between calls of `run_until`, `learner` and `loop_settings` may be replaced by others of the
    same types. Any other change needs a call of `set_algorithm`, as the first run does.

    Attributes:
        task: The model or environment.
        learner: The Q-values, and all else that the rule works on.
        loop_settings: The schedules.
        experience: If it is not None, the model in which the loop counts every step.
        recording: If it is not None, what the loop copies the tables to at each checkpoint.
    """

    def __init__(
        self,
        task: Task,
        learner: LearnerState,
        loop_settings: LoopSettings,
        experience: LearnedModel | None,
        max_episodes: int,
    ) -> None:
        self.task = task
        self.learner = learner
        self.loop_settings = loop_settings
        self.experience = experience
        self._position_record, self._position = LoopPosition.zeros_with_view()
        self._position.state = loop.NO_STATE
        self._position.pair = NO_PAIR
        self.recording: Recording | None = None
        n_entries = min(max_episodes + 1, HISTORY_ENTRIES)
        self._history = EpisodeHistory(HistoryEntry.array(n_entries), shift=0)
        self._events: list[tuple[int, Callable[[], None]]] = []
        self._burst_steps = _FIRST_BURST_STEPS
        self._compiled_loop: Callable[..., None] | None = None

    def set_algorithm(self, algorithm: Algorithm, scheme: Scheme) -> None:
        """Learn by `algorithm` and act by `scheme` from here on."""
        self.algorithm = algorithm
        self._scheme = scheme
        self.learner = self.learner._replace(memory=algorithm.memory, scheme_memory=scheme.memory)
        self._compiled_loop = None

    def reuse_loop_of(self, other: "Trainer") -> None:
        """Take the compiled loop and the pace of a run whose arguments had the same types."""
        self._compiled_loop = other._compiled_loop
        self._burst_steps = other._burst_steps

    def call_at(self, count: int, event: Callable[[], None]) -> None:
        """Have `run_until` pause for `event` after `count` steps or episodes, as it counts them."""
        bisect.insort(self._events, (count, event), key=operator.itemgetter(0))

    def forget_types(self) -> None:
        """Look up the loop again before the next step, since the task's world has been replaced."""
        self._compiled_loop = None

    @property
    def steps(self) -> int:
        """The steps made so far."""
        return self._position.steps

    @property
    def episodes(self) -> int:
        """The episodes finished so far."""
        return self._position.episodes

    @property
    def steps_per_ending(self) -> float:
        """The mean steps per terminated episode."""
        terminated_episodes = self._position.terminated_episodes
        if terminated_episodes == 0:
            return math.inf
        return self.steps / terminated_episodes

    @property
    def steps_between_endings(self) -> float:
        """The mean steps per terminated episode, or the longest episode if that is more."""
        return float(max(self.steps_per_ending, self._position.longest_episode))

    @property
    def budget_used(self) -> float:
        """The share of the budget that is gone, as the schedules count it."""
        settings = self.loop_settings
        return self.steps * settings.share_per_step + self.episodes * settings.share_per_episode

    @property
    def episodes_per_entry(self) -> int:
        """How many episodes each entry of the history sums."""
        return 1 << self._history.shift

    def run_until(self, count: int, progress: Progress, cancel: threading.Event | None) -> None:
        """Learn until `count` steps, or episodes if the budget is in episodes, have passed."""
        while self._events and self._events[0][0] <= count:
            event_count, event = self._events.pop(0)
            self._run_bursts(event_count, progress, cancel)
            event()
        self._run_bursts(count, progress, cancel)

    def _run_bursts(self, count: int, progress: Progress, cancel: threading.Event | None) -> None:
        is_budget_in_steps = self.loop_settings.share_per_step > 0
        until_steps = count if is_budget_in_steps else UNLIMITED
        until_episodes = UNLIMITED if is_budget_in_steps else count
        while self.steps < until_steps and self.episodes < until_episodes:
            if cancel is not None and cancel.is_set():
                raise KeyboardInterrupt
            if self.episodes == self._history_capacity:
                self._halve_history()
            self._run_burst(until_steps, min(until_episodes, self._history_capacity))
            progress.update(self.budget_used, f"{self.steps:,} steps")
        # With features, `divergence.py` watches the values.
        is_table = self.learner.features is None
        if is_table and not np.isfinite(self.learner.q[: self.task.pairs_in_use]).all():
            raise BellmapError(
                "the Q-values overflowed or became NaN; lower alpha, or lam, or the rewards"
            )

    @property
    def return_sums(self) -> Floats:
        """The sum of the returns of the episodes in each entry of the history."""
        return self._history.entries["return_sum"]

    def episode_means(self) -> tuple[Floats, Floats, Floats]:
        """Return the mean return, length and epsilon of the episodes in each entry."""
        first_episodes = np.arange(0, self.episodes, self.episodes_per_entry)
        sizes = np.diff(first_episodes, append=self.episodes)
        entries = self._history.entries[: len(sizes)]
        returns = entries["return_sum"] / sizes
        lengths = entries["length_sum"] / sizes
        epsilons = entries["epsilon_sum"] / sizes
        return returns, lengths, epsilons

    @property
    def _history_capacity(self) -> int:
        """The episodes that the history has room for."""
        return len(self._history.entries) * self.episodes_per_entry

    def _run_burst(self, until_steps: int, until_episodes: int) -> None:
        """Run the loop for one burst, and size the next by the speed of this one."""
        start_time = time.perf_counter()
        steps_before = self.steps
        self._call_loop(min(until_steps, steps_before + self._burst_steps), until_episodes)
        seconds = max(time.perf_counter() - start_time, _MIN_MEASURED_SECONDS)
        steps_per_second = (self.steps - steps_before) / seconds
        ideal_steps = max(steps_per_second * _BURST_SECONDS, 1)
        self._burst_steps = int(min(ideal_steps, _MAX_BURST_GROWTH * self._burst_steps))

    def _call_loop(self, until_steps: int, until_episodes: int) -> None:
        """Call the loop once, and raise whatever went wrong in its callbacks."""
        arguments: tuple[Any, ...] = (
            self.learner,
            self.algorithm.settings,
            self.task.world,
            self.experience,
            self.loop_settings,
            self._position_record,
            self._history,
            until_steps,
            until_episodes,
        )
        if self.recording is not None:
            arguments = (self.recording, *arguments)
        # Numba takes as long to work out these types as to make 30,000 steps, so it does so once.
        if self._compiled_loop is None:
            self._compiled_loop = self._compile_loop(arguments)
        with np.errstate(over="ignore"):  # Uncompiled, a stream's counter warns as it wraps.
            self._compiled_loop(*arguments)
        self.task.raise_failure()
        if self.algorithm.raise_failure is not None:
            self.algorithm.raise_failure()

    def _compile_loop(self, arguments: tuple[Any, ...]) -> Any:
        """Return the loop for the types of these arguments, which it will not check again."""
        rule = self.algorithm.rule
        choose = self._scheme.choose
        observe = self._scheme.observe or loop.observe_nothing
        run_loop = loop.loop_for(
            rule, self.algorithm.looks_ahead, choose, observe, self.task.world_functions
        )
        if self.recording is None:
            dispatcher = compiled(run_loop)
        else:
            dispatcher = compile_recording_loop(run_loop)
        if not hasattr(dispatcher, "compile"):  # NUMBA_DISABLE_JIT leaves a plain function.
            return dispatcher
        try:
            return dispatcher.compile(tuple(map(numba.typeof, arguments)))
        except (NumbaError, ValueError) as error:
            raise compile_error(error, [rule, choose]) from error

    def _halve_history(self) -> None:
        """Add neighbouring entries together, which frees half of them."""
        entries = self._history.entries
        merged = HistoryEntry.array(HISTORY_ENTRIES)
        for field in HistoryEntry.__annotations__:
            merged[field][: HISTORY_ENTRIES // 2] = entries[field][::2] + entries[field][1::2]
        self._history = EpisodeHistory(merged, self._history.shift + 1)
