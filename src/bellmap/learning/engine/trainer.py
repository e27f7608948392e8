"""Driving the compiled loop in short bursts, so that Python can report and be interrupted."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError
from bellmap._util.progress import Progress
from bellmap.learning.algorithm import Algorithm, Scheme
from bellmap.learning.engine import loop
from bellmap.learning.engine.task import Task
from bellmap.learning.rules.learned_model import LearnedModel
from bellmap.learning.rules.learner_state import NO_PAIR, LearnerState
from bellmap.learning.user_code import uncompilable

HISTORY_ENTRIES = 1 << 20
_BURST_SECONDS = 0.1
_UNLIMITED = 1 << 62


class Trainer:
    """A run in progress. Where it pauses makes no difference to its result."""

    def __init__(
        self, task: Task, state: LearnerState, plan: loop.Plan, seen: LearnedModel | None
    ) -> None:
        """`seen` gathers every step, if given."""
        self.task, self.state, self.plan, self.seen = task, state, plan, seen
        counts = np.zeros(len(loop.COUNTS), np.int64)
        counts[loop.STATE], counts[loop.PENDING_PAIR] = loop.NO_STATE, NO_PAIR
        self._log = loop.Log(counts, np.zeros(1), np.zeros((HISTORY_ENTRIES, 3)), 0)
        self._burst = 64

    def adopt(self, algorithm: Algorithm, scheme: Scheme) -> None:
        """Learn by `algorithm` and act by `scheme` from now on."""
        self.algorithm, self._scheme = algorithm, scheme
        self.state = self.state._replace(memory=algorithm.memory, scheme_memory=scheme.memory)
        self._entry: Callable[..., None] | None = None

    @property
    def steps(self) -> int:
        """The steps made so far."""
        return int(self._log.counts[loop.STEPS])

    @property
    def episodes(self) -> int:
        """The episodes finished so far."""
        return int(self._log.counts[loop.EPISODES])

    @property
    def reach(self) -> float:
        """How far apart endings have been: the longest episode, or the steps for each if more."""
        endings, longest = self._log.counts[[loop.ENDINGS, loop.LONGEST]].tolist()
        return float(max(self.steps / endings, longest)) if endings else math.inf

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
            self._play((min(steps, before + self._burst), min(episodes, room)))
            rate = (self.steps - before) / max(time.perf_counter() - began, 1e-6)
            self._burst = int(min(max(rate * _BURST_SECONDS, 1), 8 * self._burst))
            progress.update(self.used, f"{self.steps:,} steps")
        if not np.isfinite(self.state.q[: self.task.pairs_in_use]).all():
            raise BellmapError(
                "the Q-values overflowed or became NaN; lower alpha, or lam, or the rewards"
            )

    def history(self) -> Floats:
        """Return the mean return, length and exploration of each entry, as three rows."""
        starts = np.arange(0, self.episodes, self.episodes_per_entry)
        sizes = np.diff(starts, append=self.episodes)
        return np.asarray(self._log.history[: len(starts)].T / sizes, order="C")

    def _play(self, until: tuple[int, int]) -> None:
        algorithm, task = self.algorithm, self.task
        arguments = self.state, algorithm.settings, task.world, self.seen, self.plan, self._log
        # Numba takes as long to work out these types as to make 30,000 steps, so it does so once.
        self._entry = self._entry or self._compiled((*arguments, until))
        with np.errstate(over="ignore"):  # Uncompiled, a stream's counter warns as it wraps.
            self._entry(*arguments, until)
        task.check()
        if algorithm.check:
            algorithm.check()

    def _compiled(self, arguments: tuple[Any, ...]) -> Any:
        rule, choose, observe = self.algorithm.rule, self._scheme.choose, self._scheme.observe
        play = loop.compiled_for(
            rule, self.algorithm.looks_ahead, choose, observe or loop.ignore, self.task.advance
        )
        if not hasattr(play, "compile"):  # NUMBA_DISABLE_JIT leaves a plain function.
            return play
        try:
            return play.compile(tuple(map(numba.typeof, arguments)))
        except (NumbaError, ValueError) as error:
            raise uncompilable(error, [rule, choose]) from error

    def _halve_history(self) -> None:
        history = np.zeros_like(self._log.history)
        history[: HISTORY_ENTRIES // 2] = self._log.history[::2] + self._log.history[1::2]
        self._log = self._log._replace(history=history, shift=self._log.shift + 1)
