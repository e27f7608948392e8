"""The target towards which an update rule drives each entry of a table.

For Q-learning it is r + gamma x max over a' of Q(s', a') (Sutton and Barto, section 6.5), or r
alone after an ending. An `Update` changes one part of that. The table's own values stand for Q.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, offsets_of, owners, ranges
from bellmap.analysis.diagnosis.estimates import Estimates
from bellmap.analysis.diagnosis.intended import Possible, chances_of


@dataclass(frozen=True)
class Update:
    """A one-step update rule. The defaults are those of Q-learning."""

    gamma: float
    epsilon: float = 0.0
    """The weight of the mean of the next state's values, beside that of their maximum."""
    samples_action: bool = False
    """Whether the next action is drawn, as in SARSA, which adds noise."""
    takes_argmax: bool = False
    """Whether the number of the best action stands in for its value."""
    reward_scale: float = 1.0
    outcomes: Possible = "all"
    """Which outcomes of a pair can happen."""
    after_end: Literal["nothing", "last state", "first state"] = "nothing"
    """Whose value is added to the reward of a step that ends the episode."""


class Targets(NamedTuple):
    """For each of some pairs, the mean of its target, and its standard deviation."""

    mean: Floats
    deviation: Floats


class Backups:
    """Some pairs of a table, with their outcomes and the table's values of what follows."""

    def __init__(self, estimates: Estimates, pairs: Ints) -> None:
        mdp = estimates.truth.mdp
        dynamics = mdp.dynamics
        self.estimates = estimates
        self.pairs = pairs
        self.q = estimates.q[pairs]

        first = dynamics.offsets[pairs]
        stop = dynamics.offsets[pairs + 1]
        self._mdp = mdp
        self._outcomes = ranges(first, stop)
        self._offsets = offsets_of(stop - first)
        self._owner = owners(self._offsets)
        self._probability = dynamics.probability[self._outcomes]
        self._reward = mdp.objective.sign * dynamics.reward[self._outcomes]
        self._next_state = dynamics.next_state[self._outcomes]
        self._terminated = dynamics.terminated[self._outcomes]

    @property
    def can_end(self) -> bool:
        """Whether any of the pairs can end an episode."""
        return bool(self._terminated.any())

    @property
    def is_random(self) -> bool:
        """Whether any of the pairs has several outcomes."""
        return len(self._outcomes) > len(self.pairs)

    def targets(self, update: Update) -> Targets:
        """Return the targets of an update.

        An entry's noise comes from the chance in its own step, and from the noise in the values
        that it is learned from. The deviation has both.
        """
        probability = chances_of(
            self._mdp, update.outcomes, self.pairs, self._outcomes, self._offsets
        )
        mean, variance = self._moments(update, probability)
        if update.outcomes == "all":
            inherited = self._sum(probability**2 * self._next_variance)
            variance = variance + update.gamma**2 * inherited
        if self._mdp.objective.average and update.gamma == 1:
            # The learner takes its estimate of the gain off every reward.
            mean = mean + np.median(self.q - mean)
        return Targets(mean, np.sqrt(variance))

    def _moments(self, update: Update, probability: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the variance of the target over one step."""
        best = self._next_best
        future = best
        if update.epsilon:
            future = best - update.epsilon * self._next_gaps[0]
        if update.takes_argmax:
            best_pairs = self.estimates.best_pairs[self._next_state]
            future = self._mdp.space.pair_action[best_pairs].astype(np.float64)
        future = np.where(self._terminated, self._value_after_end(update), future)
        target = update.reward_scale * self._reward + update.gamma * future
        mean = self._sum(probability * target)

        squares = (target - mean[self._owner]) ** 2
        if update.after_end == "first state":
            # The next episode's first state is drawn at random too.
            offsets = self.estimates.best_values - self._value_after_end(update)
            squares += self._terminated * update.gamma**2 * (self._mdp.start @ offsets**2)
        if update.samples_action:
            mean_gap, mean_square_gap = self._next_gaps
            by_action = update.epsilon * mean_square_gap - (update.epsilon * mean_gap) ** 2
            squares += np.where(self._terminated, 0, update.gamma**2 * np.maximum(by_action, 0))
        return mean, self._sum(probability * squares)

    def _sum(self, per_outcome: Floats) -> Floats:
        return np.add.reduceat(per_outcome, self._offsets[:-1])

    def _value_after_end(self, update: Update) -> Floats | float:
        estimates = self.estimates
        if update.after_end == "first state":
            return float(self._mdp.start @ estimates.best_values)
        if update.after_end == "last state":
            is_terminal = self._mdp.space.terminal[self._next_state]
            terminal_values = estimates.terminal_values[self._next_state]
            return np.where(is_terminal, terminal_values, self._next_best)
        return 0.0

    @cached_property
    def _next_best(self) -> Floats:
        """For each outcome, the value of the next state.

        Under a horizon, a table holds only the first stage, so the true second stage stands in.
        """
        stages = self.estimates.truth.optimal.stages
        if stages is not None:
            return np.asarray(self._mdp.objective.sign * stages.values[1][self._next_state])
        return np.asarray(self.estimates.best_values[self._next_state])

    @cached_property
    def _next_gaps(self) -> tuple[Floats, Floats]:
        """For each outcome, the mean and the mean square of max Q(s', .) - Q(s', a') over a'."""
        space = self._mdp.space
        gaps = self.estimates.best_values[space.pair_state] - self.estimates.q
        n_actions = np.maximum(np.diff(space.pair_offsets), 1)
        mean = np.bincount(space.pair_state, gaps, len(n_actions)) / n_actions
        mean_square = np.bincount(space.pair_state, gaps**2, len(n_actions)) / n_actions
        return mean[self._next_state], mean_square[self._next_state]

    @cached_property
    def _next_variance(self) -> Floats:
        """For each outcome, the variance of the target of the next state's best pair."""
        variance = np.zeros(len(self._outcomes))
        goes_on = ~self._terminated
        if goes_on.any():
            best_pairs = self.estimates.best_pairs[self._next_state[goes_on]]
            distinct_pairs, positions = np.unique(best_pairs, return_inverse=True)
            following = Backups(self.estimates, distinct_pairs)
            _, variances = following._moments(Update(self._mdp.gamma), following._probability)
            variance[goes_on] = variances[positions]
        return variance
