"""A model or a live environment, as the compiled loop sees it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, ranges
from bellmap.learning.defaults import usual_episode_limit
from bellmap.learning.engine import samplers
from bellmap.learning.engine.loop import Advance
from bellmap.learning.learner import Job
from bellmap.learning.streams import Stream
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.results.run import Run
from bellmap.results.value_table import Scope, ValueTable

_WIDEST_UNROLLED = 8


class Task(ABC):
    """Something to step through. Its rewards are to be maximised: costs have changed sign.

    In the learner's numbering, a terminal state has pairs too. They stay 0, as in textbooks.
    """

    objective: Objective
    actions: Labels
    offsets: Ints
    width: tuple[int, ...] | None = None
    legal: Flags | None = None
    """Per pair: whether its state's latest action mask allows it."""
    advance: Advance
    world: Any
    episode_limit: int
    default_steps: int

    @property
    def states_in_use(self) -> int:
        """How many of the states that there is room for have a number so far."""
        return len(self.offsets) - 1

    @property
    def pairs_in_use(self) -> int:
        """How many pairs those have."""
        return int(self.offsets[self.states_in_use])

    @abstractmethod
    def scope(self) -> tuple[MDP | Scope, Ints]:
        """Return what a table is over in the user's terms, and the learner's pair for each."""

    @abstractmethod
    def label_of(self, state: int) -> Label:
        """Name a state that has been met."""

    @abstractmethod
    def actions_of(self, state: int) -> list[Label]:
        """Name the action of each pair of a state."""

    def table(self, q: Floats, informed: Flags) -> tuple[ValueTable, Ints]:
        """Return the greedy table of `q`, and its pairs. Those not `informed` are first guesses."""
        over, pairs = self.scope()
        visited = over.space.visits_by_state(informed[pairs]) > 0
        final = self._final(over) & ~visited
        values = self.objective.sign * np.where(final[over.space.pair_state], 0, q[pairs]) + 0.0
        return ValueTable.greedy(over, values, visited | final), pairs

    def _final(self, over: MDP | Scope) -> Flags:
        """Flag the states in which episodes end."""
        return over.space.terminal

    def expect(self, states: Iterable[Label]) -> None:
        """Give these states numbers, if states are numbered as they are met."""
        return

    def play(self, table: ValueTable, episodes: int) -> Floats:
        """Return the totals of some greedy episodes. A model is evaluated exactly instead."""
        return np.zeros(0)

    def tried_out(self, run: Run) -> Run:
        """Add the returns of greedy play to a finished run, if there is no model to grade it by."""
        return run

    def check(self) -> None:
        """Raise whatever stopped the world while the loop ran."""
        return


class ModelTask(Task):
    """A model, whose outcomes the compiled loop samples."""

    def __init__(self, mdp: MDP, job: Job) -> None:
        self._mdp, self.objective, self.actions, space = mdp, mdp.objective, mdp.actions, mdp.space
        counts = np.diff(space.pair_offsets)
        most = int(counts.max())
        if most <= _WIDEST_UNROLLED and (counts[counts > 0] == most).all():
            self.width = (0,) * most
        self.offsets = offsets_of(np.where(space.terminal, len(self.width or [0]), counts))
        self._pairs = ranges(self.offsets[:-1], self.offsets[:-1] + counts)
        usual = usual_episode_limit(mdp.n_states, mdp.objective)
        self.episode_limit = job.episode_limit or mdp.step_limit or usual
        self.default_steps = max(4_000_000, 2000 * space.n_pairs)
        start, seed = mdp.start * ~space.terminal, Stream.ENVIRONMENT.sequence(job.seed)
        world = samplers.ModelSampler.of(mdp, start, mdp.objective.sign, seed)
        lengths = np.zeros(self.offsets[-1], np.int32)
        lengths[self._pairs] = np.diff(mdp.dynamics.offsets)
        self.advance = samplers.sample
        self.world = world._replace(outcomes=world.outcomes._replace(offsets=offsets_of(lengths)))

    def scope(self) -> tuple[MDP, Ints]:
        return self._mdp, self._pairs

    def label_of(self, state: int) -> Label:
        return self._mdp.states[state]

    def actions_of(self, state: int) -> list[Label]:
        pairs = self._mdp.space.pairs_of(state)
        return self.actions.at(self._mdp.space.pair_action[pairs.start : pairs.stop])
