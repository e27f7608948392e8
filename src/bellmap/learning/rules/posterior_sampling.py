"""Posterior sampling (Osband, Russo and Van Roy, 2013): draw a model, and play its best policy.

A pair's next states have a Dirichlet posterior: the counts seen, plus `prior` on one unseen
outcome, which leads to any state visited. The mean reward of the outcomes seen is normal. The
reward of the unseen one is normal about the highest reward seen, and its deviation is the range of
the rewards seen, times

    1 + 1,000 x 0.5^trials (+ 10,000 x 0.7^trials, while some state has not been seen)

since a little experience says nothing about how large rewards can be. That still gives up too soon
on a pair whose reward is large and rare. So early in a run, the first term may be held up until a
pair has had some `patient_trials`.

A model is drawn again once it is stale, because a state is new or some pair's count has doubled,
or once it has been played for longer than the one before (Ouyang et al., 2017). Planning has an
allowance of backups, which each step adds to. While that is overdrawn and the model is stale, only
the pair that was played is drawn again and backed up.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap._util.records import Record, RecordArray
from bellmap.learning.rules.exploration import argmax_of
from bellmap.learning.rules.learned_model import ENDED, NO_ROW, LearnedModel, count_outcome
from bellmap.learning.rules.learner_state import LearnerState, Step, max_of, pairs_of, uniform

# The constants are round figures. docs/benchmarks.md gives the regret and speed that they yield.

# The two terms of the deviation above. Larger or slower ones explore for longer.
_UNTRIED_DEVIATION = 1e3
_UNTRIED_DECAY = 0.5
_UNSEEN_STATES_DEVIATION = 1e4
_UNSEEN_STATES_DECAY = 0.7
# Patience lasts for this share of the budget. The rest is needed to tell the best actions apart.
PATIENT_SHARE = 0.2

# What each step adds to the allowance. More lowers the regret in a large world, and costs time.
_BACKUPS_PER_STEP = 150
# The first allowance, which lets a small world plan freely early on, when its model changes most.
_INITIAL_BACKUPS = 30_000_000
# Roughly what a plan costs besides its backups: the draw, in sweeps, and each state, in backups.
_SWEEPS_PER_DRAW = 10
_BACKUPS_PER_STATE = 4

# A drawn model is noisy and soon replaced, so it is solved roughly. Tolerances are shares of the
# range of the rewards.
_ACTING_TOLERANCE = 1e-3
_MAX_ACTING_SWEEPS = 300
# A drawn model may pay for ever on some cycle, so it is discounted even at gamma 1.
_MAX_ACTING_GAMMA = 0.999
# The reported values are solved for only at checkpoints, so they can afford to be close.
_REPORTING_TOLERANCE = 1e-7
_MAX_REPORTING_SWEEPS = 3000
# Value iteration keeps this share of the old value, so that a periodic model converges too.
_DAMPING = 0.1


class StateStatus(IntEnum):
    """What the learner knows of a state."""

    UNSEEN = 0
    VISITED = 1
    """Actions can be taken in it, so the drawn model includes it."""
    TERMINAL = 2
    """It has been seen only at the end of an episode."""


class PosteriorSummary(Record):
    """A record of the single numbers that posterior sampling keeps."""

    n_visited: int
    """The states that are `VISITED`."""
    n_seen: int
    """The states that are `VISITED` or `TERMINAL`."""
    lowest_reward: float
    highest_reward: float
    has_seen_ending: bool
    model_age: int
    """The steps since the whole model was drawn."""
    previous_model_age: int
    """The steps for which the model before it was played."""
    is_stale: bool
    backup_allowance: int
    """The backups that planning may still make. It is negative when overdrawn."""


class DrawnPair(Record):
    """A record of one pair in the drawn model."""

    reward: float
    """Its expected reward."""
    unseen_probability: float
    """The probability of its unseen outcome."""
    unseen_next_state: int
    """Where that leads."""


class Posterior(NamedTuple):
    """The rule's memory: the experience, and the model that was last drawn from it."""

    experience: LearnedModel
    squared_rewards: Floats
    """Per pair: the sum of its squared rewards."""
    status: Ints
    """Per state: its `StateStatus`."""
    visited_states: Ints
    """The first `summary.n_visited` are the states that are `VISITED`."""
    summary: PosteriorSummary
    drawn_pairs: RecordArray[DrawnPair]
    drawn_probability: Floats
    """Per row of `experience.outcomes`: its probability in the drawn model."""
    trials_at_draw: Ints
    """Per pair: its trials when it was last drawn."""
    q: Floats
    """Per pair: its optimal value in the drawn model."""
    values: Floats
    """Per state: its optimal value in the drawn model."""
    generator: np.random.Generator

    @staticmethod
    def empty(experience: LearnedModel, generator: np.random.Generator) -> "Posterior":
        """Return the memory of a learner that has seen nothing."""
        n_states = len(experience.first_row_into)
        n_pairs = len(experience.pairs)
        summary = PosteriorSummary.zeros()
        summary.lowest_reward = np.inf
        summary.highest_reward = -np.inf
        summary.backup_allowance = _INITIAL_BACKUPS
        return Posterior(
            experience=experience,
            squared_rewards=np.zeros(n_pairs),
            status=np.zeros(n_states, np.int64),
            visited_states=np.zeros(n_states, np.int64),
            summary=summary,
            drawn_pairs=DrawnPair.array(n_pairs),
            drawn_probability=np.zeros(len(experience.outcomes)),
            trials_at_draw=np.zeros(n_pairs, np.int64),
            q=np.zeros(n_pairs),
            values=np.zeros(n_states),
            generator=generator,
        )

    def copy_for_report(self) -> "Posterior":
        """Return a memory that `report` can overwrite without changing the run."""
        return self._replace(
            drawn_pairs=self.drawn_pairs.copy(),
            drawn_probability=self.drawn_probability.copy(),
            values=self.values.copy(),
        )


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Play a best action of the drawn model."""
    return argmax_of(learner, learner.memory.q, state, uniform(learner))


@inlined
def update(learner: LearnerState, step: Step, prior: float, patient_trials: int) -> None:
    """Count the step, and draw and solve another model if one is due."""
    posterior: Posterior = learner.memory
    summary = posterior.summary
    _count_step(posterior, step)
    summary.model_age += 1
    summary.backup_allowance += _BACKUPS_PER_STEP

    if learner.rates.budget_used > PATIENT_SHARE:
        patient_trials = 0
    gamma = min(learner.gamma, _MAX_ACTING_GAMMA)
    is_due = summary.is_stale or summary.model_age > summary.previous_model_age
    if is_due and summary.backup_allowance >= 0:
        summary.previous_model_age = summary.model_age
        summary.model_age = 0
        summary.is_stale = False
        for state in posterior.visited_states[: summary.n_visited]:
            for pair in pairs_of(learner, state):
                _draw_pair(posterior, pair, prior, patient_trials)
        sweeps = _value_iteration(
            learner, posterior, posterior.q, gamma, _ACTING_TOLERANCE, _MAX_ACTING_SWEEPS
        )
        n_outcomes = posterior.experience.n_outcomes.value
        backups_per_sweep = n_outcomes + _BACKUPS_PER_STATE * summary.n_visited
        summary.backup_allowance -= (sweeps + _SWEEPS_PER_DRAW) * backups_per_sweep
    elif summary.is_stale:
        _draw_pair(posterior, step.pair, prior, patient_trials)
        posterior.q[step.pair] = _backup(posterior, step.pair, gamma)
        posterior.values[step.state] = max_of(learner, posterior.q, step.state)


def report(learner: LearnerState) -> None:
    """Set the learner's Q to the optimal values of the model that the counts themselves give.

    There, an untried action stays put and pays the lowest reward seen. This overwrites the drawn
    model, so the memory should come from `Posterior.copy_for_report`.
    """
    posterior: Posterior = learner.memory
    experience = posterior.experience
    for state in posterior.visited_states[: posterior.summary.n_visited]:
        for pair in pairs_of(learner, state):
            trials = experience.pairs[pair].trials
            drawn = posterior.drawn_pairs[pair]
            drawn.unseen_next_state = state
            if trials == 0:
                drawn.unseen_probability = 1.0
                drawn.reward = posterior.summary.lowest_reward
                continue
            drawn.unseen_probability = 0.0
            drawn.reward = 0.0
            row = experience.pairs[pair].first_row
            while row != NO_ROW:
                outcome = experience.outcomes[row]
                probability = outcome.count / trials
                posterior.drawn_probability[row] = probability
                drawn.reward += probability * outcome.mean_reward
                row = outcome.next_row_of_pair
    _value_iteration(
        learner, posterior, learner.q, learner.gamma, _REPORTING_TOLERANCE, _MAX_REPORTING_SWEEPS
    )


@inlined
def _count_step(posterior: Posterior, step: Step) -> None:
    """Add a step to the experience, and note whether that makes the drawn model stale."""
    summary = posterior.summary
    count_outcome(posterior.experience, step)
    posterior.squared_rewards[step.pair] += step.reward**2
    summary.lowest_reward = min(summary.lowest_reward, step.reward)
    summary.highest_reward = max(summary.highest_reward, step.reward)

    _mark_visited(posterior, step.state)
    if step.terminated:
        summary.has_seen_ending = True
        if posterior.status[step.next_state] == StateStatus.UNSEEN:
            posterior.status[step.next_state] = StateStatus.TERMINAL
            summary.n_seen += 1
    else:
        _mark_visited(posterior, step.next_state)

    if posterior.experience.pairs[step.pair].trials > 2 * posterior.trials_at_draw[step.pair]:
        summary.is_stale = True


@inlined
def _mark_visited(posterior: Posterior, state: int) -> None:
    """Add a state to those that the drawn model must include, if it is new."""
    if posterior.status[state] == StateStatus.VISITED:
        return
    summary = posterior.summary
    if posterior.status[state] == StateStatus.UNSEEN:
        summary.n_seen += 1
    posterior.status[state] = StateStatus.VISITED
    posterior.visited_states[summary.n_visited] = state
    summary.n_visited += 1
    summary.is_stale = True


@inlined
def _reward_range(summary: PosteriorSummary) -> float:
    """Return the range of the rewards seen. If they are all alike, return their size, or 1."""
    if summary.highest_reward != summary.lowest_reward:
        return summary.highest_reward - summary.lowest_reward
    if summary.highest_reward != 0:
        return abs(summary.highest_reward)
    return 1.0


@inlined
def _draw_pair(posterior: Posterior, pair: int, prior: float, patient_trials: int) -> None:
    """Draw one pair's probabilities and expected reward from the posterior."""
    experience = posterior.experience
    summary = posterior.summary
    generator = posterior.generator
    trials = experience.pairs[pair].trials
    posterior.trials_at_draw[pair] = trials

    # Gamma variates, divided by their sum, are a draw from the Dirichlet distribution.
    unseen_weight = generator.standard_gamma(prior) if trials > 0 else 1.0
    total_weight = unseen_weight
    reward_sum = 0.0
    row = experience.pairs[pair].first_row
    while row != NO_ROW:
        outcome = experience.outcomes[row]
        weight = generator.standard_gamma(outcome.count)
        posterior.drawn_probability[row] = weight
        total_weight += weight
        reward_sum += outcome.count * outcome.mean_reward
        row = outcome.next_row_of_pair
    row = experience.pairs[pair].first_row
    while row != NO_ROW:
        posterior.drawn_probability[row] /= total_weight
        row = experience.outcomes[row].next_row_of_pair
    unseen_probability = unseen_weight / total_weight

    deviation = 1 + _UNTRIED_DEVIATION * _UNTRIED_DECAY ** max(trials - patient_trials, 0)
    if summary.n_seen < len(posterior.status):
        deviation += _UNSEEN_STATES_DEVIATION * _UNSEEN_STATES_DECAY**trials
    deviation *= _reward_range(summary)
    unseen_reward = summary.highest_reward + deviation * generator.standard_normal()

    mean_reward = reward_sum / max(trials, 1)
    squared_errors = max(posterior.squared_rewards[pair] - reward_sum * mean_reward, 0.0)
    standard_error = math.sqrt(squared_errors) / max(trials, 1)
    seen_reward = mean_reward + standard_error * generator.standard_normal()

    drawn = posterior.drawn_pairs[pair]
    drawn.reward = (1 - unseen_probability) * seen_reward + unseen_probability * unseen_reward
    drawn.unseen_probability = unseen_probability
    drawn.unseen_next_state = posterior.visited_states[int(generator.random() * summary.n_visited)]


@inlined
def _backup(posterior: Posterior, pair: int, gamma: float) -> float:
    """Return r + gamma x the sum over s' of p(s' | pair) V(s'), in the drawn model."""
    drawn = posterior.drawn_pairs[pair]
    future = drawn.unseen_probability * posterior.values[drawn.unseen_next_state]
    row = posterior.experience.pairs[pair].first_row
    while row != NO_ROW:
        outcome = posterior.experience.outcomes[row]
        if outcome.next_state != ENDED:
            future += posterior.drawn_probability[row] * posterior.values[outcome.next_state]
        row = outcome.next_row_of_pair
    return float(drawn.reward + gamma * future)


@inlined
def _value_iteration(
    learner: LearnerState,
    posterior: Posterior,
    q: Floats,
    gamma: float,
    relative_tolerance: float,
    max_sweeps: int,
) -> int:
    """Solve the drawn model in `q`, until the span of the change is small. Return the sweeps.

    Where nothing ends, the change that all states share is then added up at once (Puterman,
    section 6.6.3). At gamma 1 that change is the gain, which goes into `learner.rates`.
    """
    states = posterior.visited_states[: posterior.summary.n_visited]
    can_end = posterior.summary.has_seen_ending
    tolerance = relative_tolerance * _reward_range(posterior.summary)
    for state in states:
        posterior.values[state] = max_of(learner, q, state)

    sweeps = 0
    lowest_change = 0.0
    highest_change = np.inf
    while sweeps < max_sweeps and highest_change - lowest_change > tolerance:
        for state in states:
            for pair in pairs_of(learner, state):
                q[pair] = _backup(posterior, pair, gamma)
        # An ending counts as a state whose value changes by 0.
        lowest_change = 0.0 if can_end else np.inf
        highest_change = 0.0 if can_end else -np.inf
        for state in states:
            change = max_of(learner, q, state) - posterior.values[state]
            posterior.values[state] += (1 - _DAMPING) * change
            lowest_change = min(lowest_change, change)
            highest_change = max(highest_change, change)
        sweeps += 1
    if len(states) == 0:
        return sweeps

    has_converged = sweeps > 0 and highest_change - lowest_change <= tolerance
    if has_converged and not can_end:
        if gamma < 1:
            shift = gamma / (1 - gamma) * (lowest_change + highest_change) / 2
        else:
            # Only differences of values have a meaning, so the first state's is made 0.
            shift = -posterior.values[states[0]]
        for state in states:
            for pair in pairs_of(learner, state):
                q[pair] += shift
    if gamma == 1:
        learner.rates.gain = (lowest_change + highest_change) / 2
    return sweeps
