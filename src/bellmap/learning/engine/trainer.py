"""Driving the compiled loop in short bursts, so that Python can report and be interrupted."""

import threading
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap._util.progress import Progress
from bellmap.learning.engine import loop
from bellmap.learning.engine.task import Task
from bellmap.learning.rules.learner_state import NO_PAIR, LearnerState

HISTORY_ENTRIES = 1 << 20
_BURST_SECONDS = 0.1
_UNLIMITED = 1 << 62


class Trainer:
    """A run in progress. Where it pauses makes no difference to its result."""

    def __init__(
        self, task: Task, state: LearnerState, plan: loop.Plan, rule: loop.Rule, memory: Any
    ) -> None:
        self.task, self.state, self.plan, self.rule, self.memory = task, state, plan, rule, memory
        counts = np.zeros(4, np.int64)
        counts[loop.PENDING_PAIR] = NO_PAIR
        self._log = loop.Log(counts, np.zeros(1), np.zeros((HISTORY_ENTRIES, 3)), 0)
        self._burst = 64
        self._entries: dict[loop.Rule, Callable[..., None]] = {}

    @property
    def steps(self) -> int:
        """The steps made so far."""
        return int(self._log.counts[loop.STEPS])

    @property
    def episodes(self) -> int:
        """The episodes finished so far."""
        return int(self._log.counts[loop.EPISODES])

    @property
    def used(self) -> float:
        """The share of the budget that is gone."""
        return self.steps * self.plan.share_per_step + self.episodes * self.plan.share_per_episode

    @property
    def episodes_per_entry(self) -> int:
        """How many episodes each entry of the history sums."""
        return 1 << self._log.shift

    def run_until(self, count: int, progress: Progress, cancel: threading.Event | None) -> None:
        """Learn until `count` steps, or episodes if the budget is in episodes, have passed."""
        steps, episodes = (count, _UNLIMITED) if self.plan.share_per_step else (_UNLIMITED, count)
        while self.steps < steps and self.episodes < episodes:
            if cancel and cancel.is_set():
                raise KeyboardInterrupt
            room = HISTORY_ENTRIES * self.episodes_per_entry
            if self.episodes == room:
                self._halve_history()
                continue
            began, before = time.perf_counter(), self.steps
            until = min(steps, before + self._burst), min(episodes, room)
            self._play(self.state, self.memory, self.task.world, self.plan, self._log, until)
            self.task.raise_if_failed()
            rate = (self.steps - before) / max(time.perf_counter() - began, 1e-6)
            self._burst = int(min(max(rate * _BURST_SECONDS, 1), 8 * self._burst))
            progress.update(self.used, f"{self.steps:,} steps")
        if not np.isfinite(self.state.q).all():
            raise BellmapError("the Q-values overflowed; lower alpha, or lam, or the rewards")

    def history(self) -> Floats:
        """Return the mean return, length and exploration of each entry, as three rows."""
        starts = np.arange(0, self.episodes, self.episodes_per_entry)
        sizes = np.diff(starts, append=self.episodes)
        return np.asarray(self._log.history[: len(starts)].T / sizes, order="C")

    def _play(self, *arguments: Any) -> None:
        # Numba takes as long to work out these types as to make 10,000 steps, so it does so once.
        if self.rule not in self._entries:
            compiled: Any = loop.compiled_for(self.rule, self.task.advance)
            if hasattr(compiled, "compile"):  # NUMBA_DISABLE_JIT leaves a plain function.
                compiled = compiled.compile(tuple(map(numba.typeof, arguments)))
            self._entries[self.rule] = compiled
        self._entries[self.rule](*arguments)

    def _halve_history(self) -> None:
        history = np.zeros_like(self._log.history)
        history[: HISTORY_ENTRIES // 2] = self._log.history[::2] + self._log.history[1::2]
        self._log = self._log._replace(history=history, shift=self._log.shift + 1)
