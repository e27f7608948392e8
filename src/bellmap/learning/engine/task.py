"""A model or a live environment, as the compiled loop sees it."""

import dataclasses
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, cumulative, frozen
from bellmap.learning.engine import samplers
from bellmap.learning.engine.loop import Advance
from bellmap.learning.streams import Stream
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.space import Space
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    from bellmap.planning.problem import Problem

_LONGEST_EPISODE = 1_000_000
# An ending's reward counts for no more than this many times its expected part.
_RARE = 10


class Task(ABC):
    """Something to step through. Its rewards are to be maximised: costs have changed sign."""

    space: Space
    objective: Objective
    legal: Flags | None = None
    """Per pair: whether its state's latest action mask allows it."""
    advance: Advance
    world: Any
    episode_limit: int
    most_outcomes: int
    """The room that a learned model needs."""
    default_steps: int
    span: float
    """About how many steps rewards matter for."""

    @property
    @abstractmethod
    def optimistic_value(self) -> float:
        """A value that no state is likely to exceed."""

    @property
    @abstractmethod
    def has_free_cycles(self) -> bool:
        """Whether play might go round for ever at no cost."""

    @abstractmethod
    def table(self, q: Floats, visits: Ints) -> tuple[ValueTable, Ints]:
        """Return the greedy table of `q` in the user's terms, and the pairs that it holds."""

    def playable(self) -> Flags:
        """Flag the pairs that a policy may choose."""
        return np.ones(self.space.n_pairs, bool)

    def play(self, table: ValueTable, episodes: int) -> Floats:
        """Return the totals of some greedy episodes. A model is evaluated exactly instead."""
        return np.zeros(0)

    def raise_if_failed(self) -> None:
        """Raise whatever stopped the world while the loop ran."""
        return

    def _visited(self, visits: Ints) -> Flags:
        return self.space.visits_by_state(visits) > 0


def usual_span(gamma: float) -> float:
    """Return the span of a task with endings, which cut it short whatever gamma is."""
    return 1 / max(1 - gamma, 0.01)


def usual_episode_limit(n_states: int) -> int:
    """Return the steps after which an episode restarts, when nothing else would end it."""
    return min(max(1000, 20 * n_states), _LONGEST_EPISODE)


class ModelTask(Task):
    """A model, whose outcomes the compiled loop samples."""

    def __init__(self, mdp: MDP, seed: int, episode_limit: int | None) -> None:
        self.mdp, self.space, self.objective = mdp, mdp.space, mdp.objective
        # With one start and a way to end, a restart shows nothing new, so it can wait longer.
        lone = np.count_nonzero(mdp.start) == 1 and mdp.dynamics.terminated.any()
        usual = max(usual_episode_limit(mdp.n_states), 10_000 if lone else 0)
        self.span = usual_span(mdp.gamma) if mdp.dynamics.terminated.any() else 1 / (1 - mdp.gamma)
        usual = min(max(usual, round(10 * self.span)), _LONGEST_EPISODE)
        self.episode_limit = episode_limit or mdp.step_limit or usual
        self.most_outcomes = len(mdp.dynamics.probability)
        self.default_steps = max(4_000_000, 2000 * mdp.space.n_pairs)
        dynamics, starts = mdp.dynamics, np.flatnonzero(mdp.start * ~mdp.space.terminal)
        self.advance = samplers.sample
        self.world = samplers.ModelSampler(
            dynamics.offsets,
            cumulative(dynamics.probability),
            dynamics.next_state,
            frozen(-dynamics.reward) if mdp.objective.minimize else dynamics.reward,
            dynamics.terminated,
            starts,
            cumulative(mdp.start[starts]),
            np.zeros(len(dynamics.probability), bool),
            Stream.ENVIRONMENT.generator(seed),
        )

    @cached_property
    def optimistic_value(self) -> float:
        dynamics, reward, gamma = self.mdp.dynamics, self.world.reward, self.objective.gamma
        prizes = np.minimum(reward, _RARE * dynamics.probability * reward)[dynamics.terminated]
        income = dynamics.per_pair(dynamics.continuing * reward).max(initial=0)
        return float(
            max(prizes.max(initial=0), income / (1 - gamma) if gamma < 1 else income * self.span)
        )

    @cached_property
    def has_free_cycles(self) -> bool:
        from bellmap.planning.graph.reachability import has_cycle
        from bellmap.planning.problem import Problem

        problem = Problem.of(self.mdp)
        return has_cycle(problem, (problem.reward == 0) & (problem.ending == 0))

    def seen(self) -> "Problem":
        """Return the outcomes that have been drawn so far, and no others."""
        from bellmap.planning.problem import Problem

        dynamics, seen = self.mdp.dynamics, self.world.seen
        ending = dynamics.per_pair(1.0 * (seen & dynamics.terminated))
        onward = 1.0 * (seen & ~dynamics.terminated)
        return dataclasses.replace(Problem.of(self.mdp), probability=onward, ending=ending)

    def table(self, q: Floats, visits: Ints) -> tuple[ValueTable, Ints]:
        visited = self._visited(visits) | self.space.terminal
        table = ValueTable.greedy(self.mdp, self.objective.sign * q + 0.0, visited)
        return table, np.arange(len(q))
