"""A model or a live environment, as the compiled loop sees it.

The loop has its own numbering of pairs, in which a terminal state has pairs too. Their Q-values
stay 0, as in textbooks. A task translates between that numbering and the user's states and actions.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, ranges
from bellmap.learning.approximation import Approximation
from bellmap.learning.defaults import MIN_MODEL_STEPS, MODEL_STEPS_PER_PAIR, default_episode_limit
from bellmap.learning.engine.samplers import (
    MODEL_FUNCTIONS,
    NOISY_FUNCTIONS,
    ModelSampler,
    NoisySampler,
    WorldFunctions,
    rewards_of,
)
from bellmap.learning.learner import Job
from bellmap.learning.streams import Stream
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.results.run import Run
from bellmap.results.scope import Scope
from bellmap.results.value_table import ValueTable

# Up to this many actions, the loop is compiled for their number. Unrolling gains most on short
# loops, and each number costs another compilation.
_MAX_UNROLLED_ACTIONS = 8


class Task(ABC):
    """Something to step through. Its rewards are to be maximised: costs have changed sign."""

    objective: Objective
    actions: Labels
    offsets: Ints
    """In the loop's numbering, state `s` has the pairs `offsets[s]:offsets[s + 1]`."""
    width: tuple[int, ...] | None = None
    """See `LearnerState.width`."""
    legal: Flags | None = None
    """Per pair: whether its state's latest action mask allows it."""
    world_functions: WorldFunctions
    world: Any
    """What the loop passes to those functions."""
    episode_limit: int
    default_steps: int
    """Q-learning's budget, if none is given."""
    approximation: Approximation | None = None
    """The features of its states, if the learner has any."""
    counts_visits: bool = True
    """Whether a state keeps its number, so that the visits of its pairs mean something."""

    @property
    def states_in_use(self) -> int:
        """How many of the states that there is room for have a number so far."""
        return len(self.offsets) - 1

    @property
    def pairs_in_use(self) -> int:
        """How many pairs those states have."""
        return int(self.offsets[self.states_in_use])

    @abstractmethod
    def scope(self) -> tuple[MDP | Scope, Ints]:
        """Return the user's states and actions, and the loop's number for each of their pairs."""

    @abstractmethod
    def label_of(self, state: int) -> Label:
        """Return the label of a state that has been seen."""

    @abstractmethod
    def actions_of(self, state: int) -> list[Label]:
        """Return the action of each pair of a state."""

    def greedy_table(self, q: Floats, informed: Flags) -> tuple[ValueTable, Ints]:
        """Return `q` as a table in the user's terms, and the loop's number for each of its pairs.

        Both arguments are in the loop's numbering. A pair that is not `informed` still holds its
        first guess.
        """
        scope, pairs = self.scope()
        visited = scope.space.visits_by_state(informed[pairs]) > 0
        terminal = self._ending_states(scope) & ~visited
        values = np.where(terminal[scope.space.pair_state], 0, q[pairs])
        values = in_users_sign(values, self.objective)
        return ValueTable.greedy(scope, values, visited | terminal), pairs

    def _ending_states(self, scope: MDP | Scope) -> Flags:
        """Flag the states in which episodes end."""
        return scope.space.terminal

    def reserve_states(self, states: Iterable[Label]) -> None:
        """Give these states numbers, if states are numbered as they are seen."""
        return

    def greedy_returns(self, table: ValueTable, episodes: int) -> Floats:
        """Return the totals of some greedy episodes. A model is evaluated exactly instead."""
        return np.zeros(0)

    def with_greedy_trial(self, run: Run) -> Run:
        """Add the returns of greedy play to a finished run, if there is no model to grade it by."""
        return run

    def raise_failure(self) -> None:
        """Raise whatever stopped the world while the loop ran, if anything did."""
        return


class ModelTask(Task):
    """A model, whose outcomes the compiled loop samples."""

    def __init__(self, mdp: MDP, job: Job) -> None:
        self._mdp = mdp
        self.objective = mdp.objective
        self.actions = mdp.actions

        action_counts = np.diff(mdp.space.pair_offsets)
        max_actions = int(action_counts.max())
        is_rectangular = (action_counts[action_counts > 0] == max_actions).all()
        pairs_if_terminal = 1
        if is_rectangular and max_actions <= _MAX_UNROLLED_ACTIONS:
            self.width = (0,) * max_actions
            pairs_if_terminal = max_actions
        self.offsets = offsets_of(np.where(mdp.space.terminal, pairs_if_terminal, action_counts))
        self._pairs = ranges(self.offsets[:-1], self.offsets[:-1] + action_counts)

        usual_limit = default_episode_limit(mdp.n_states, mdp.objective)
        self.episode_limit = job.episode_limit or mdp.step_limit or usual_limit
        self.default_steps = max(MIN_MODEL_STEPS, MODEL_STEPS_PER_PAIR * mdp.space.n_pairs)
        self._exploring_starts = job.exploring_starts
        self._sampled = job.earlier_models[0][1] if job.earlier_models else mdp
        self._sampler = self._sampler_of(self._sampled, Stream.ENVIRONMENT.compiled(job.seed))
        self._set_world()

    def play_on(self, mdp: MDP) -> None:
        """Draw the steps from `mdp` from here on. It has the same states and pairs."""
        sampled = self._sampled
        if mdp.dynamics.continuing is sampled.dynamics.continuing and mdp.start is sampled.start:
            # Only the rewards differ, as among the thousands of bandits of an experiment.
            self._sampler = self._sampler._replace(reward=rewards_of(mdp, mdp.objective.sign))
        else:
            self._sampler = self._sampler_of(mdp, self._sampler.stream)
        self._sampled = mdp
        self._set_world()

    def restart(self, mdp: MDP, seed: int) -> None:
        """Draw from here on what a new task would, on a model with the same pairs and limits."""
        if mdp is not self._sampled:
            self.play_on(mdp)
        self._sampler.stream[:] = Stream.ENVIRONMENT.compiled(seed)

    def _sampler_of(self, mdp: MDP, stream: Ints) -> ModelSampler:
        """Return a sampler that takes the loop's pairs, and starts in no terminal state."""
        start = 1.0 if self._exploring_starts else mdp.start
        start = np.where(mdp.space.terminal, 0.0, start)
        sampler = ModelSampler.of(mdp, start, mdp.objective.sign, stream)
        # The pairs of terminal states get rows without outcomes.
        outcome_counts = np.zeros(self.offsets[-1], np.int32)
        outcome_counts[self._pairs] = np.diff(mdp.dynamics.offsets)
        outcomes = sampler.outcomes._replace(offsets=offsets_of(outcome_counts))
        return sampler._replace(outcomes=outcomes)

    def _set_world(self) -> None:
        """Give the loop the sampler, with the model's noise if it has any."""
        self.world = self._sampler
        self.world_functions = MODEL_FUNCTIONS
        if self._sampled.noise is not None:
            noise = np.zeros(self.offsets[-1])
            noise[self._pairs] = self._sampled.noise
            self.world = NoisySampler(self._sampler, noise)
            self.world_functions = NOISY_FUNCTIONS

    def scope(self) -> tuple[MDP, Ints]:
        return self._mdp, self._pairs

    def label_of(self, state: int) -> Label:
        return self._mdp.states[state]

    def actions_of(self, state: int) -> list[Label]:
        pairs = self._mdp.space.pairs_of(state)
        return self.actions.at(self._mdp.space.pair_action[pairs.start : pairs.stop])


def in_users_sign(values: Floats, objective: Objective) -> Floats:
    """Turn the loop's values, which are maximised, back into costs if the user gave costs."""
    # Adding 0 turns -0.0 into 0.0.
    return objective.sign * values + 0.0
