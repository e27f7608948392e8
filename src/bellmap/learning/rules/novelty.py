"""Deep exploration: seeking rarely tried pairs, even many steps away.

It goes by visits alone, so the scale of rewards cannot matter.

A second table E, the novelty, says how much that is untried lies ahead of each pair. It starts at
1, and after each step

    target = max(1 / (1 + visits), 0.99 x max over a' of E(s', a'))
    E(s, a) <- E(s, a) + 0.3 x (target - E(s, a))

where nothing lies ahead of a step that terminates. Play is divided into phases, usually of one
episode each. Exploring phases are greedy in E, and exploiting ones are epsilon-greedy in Q. They
alternate so that exploring gets its share of the steps. Both tables learn from every step.

An on-policy learner must not value the exploring phases. `on_policy` sees to that for the SARSA
learners, and for Monte Carlo those phases only lead to exploring starts (`observe_until_start`).
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.jit import inlined
from bellmap._util.records import Record
from bellmap.learning.rules.exploration import argmax_of, epsilon_greedy
from bellmap.learning.rules.learner_state import LearnerState, Step, max_of, uniform

# docs/benchmarks.md, under "Default settings", measures learning with these two round figures.
# A larger step size passes news back sooner, and makes E noisier in a random world.
STEP_SIZE = 0.3
# Being below 1, the discount makes near novelty beat distant novelty, and lets E fade on a cycle.
DISCOUNT = 0.99
# The chance at each step that a walk to an exploring start ends. Lower, it reaches deeper pairs.
START_CHANCE = 0.05


class ExplorationPhase(Record):
    """A record of the phase under way."""

    is_exploiting: bool
    steps: int
    """The steps of this phase so far."""
    exploring_deficit: float
    """The steps by which exploring has fallen short of its share, over all earlier phases."""


class Novelty(NamedTuple):
    """The scheme's memory."""

    e_minus_one: Floats
    """Per pair: E - 1. It starts at 0, so a pair that is never played takes no memory."""
    phase: ExplorationPhase
    max_phase_steps: int
    """A longer episode is split into several phases."""

    @staticmethod
    def empty(n_pairs: int, max_phase_steps: int) -> "Novelty":
        """Return the memory of a learner that has seen nothing. Its first phase explores."""
        return Novelty(np.zeros(n_pairs), ExplorationPhase.zeros(), max_phase_steps)


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Be epsilon-greedy in Q while exploiting, and greedy in E while exploring."""
    novelty: Novelty = learner.scheme_memory
    if novelty.phase.is_exploiting:
        return epsilon_greedy(learner, state)
    return argmax_of(learner, novelty.e_minus_one, state, uniform(learner))


@inlined
def observe(learner: LearnerState, step: Step) -> None:
    """Update E. If the phase is over, give the next to whichever kind is behind its share."""
    novelty: Novelty = learner.scheme_memory
    e_minus_one = novelty.e_minus_one
    novelty_ahead = 0.0
    if not step.terminated:
        novelty_ahead = DISCOUNT * (1 + max_of(learner, e_minus_one, step.next_state))
    novelty_here = 1 / (1.0 + learner.visits[step.pair])
    target = novelty_here if novelty_here > novelty_ahead else novelty_ahead
    e_minus_one[step.pair] += STEP_SIZE * (target - 1 - e_minus_one[step.pair])

    phase = novelty.phase
    phase.steps += 1
    if step.last or phase.steps >= novelty.max_phase_steps:
        close_phase(learner, phase)
        phase.is_exploiting = phase.exploring_deficit <= 0


@inlined
def observe_until_start(learner: LearnerState, step: Step) -> None:
    """Do as `observe` does, but let an exploring phase give way to an exploiting one at random.

    The pair that has already been chosen for the next step is then an exploring start.
    """
    observe(learner, step)
    phase = learner.scheme_memory.phase
    if not phase.is_exploiting and not step.last and uniform(learner) < START_CHANCE:
        close_phase(learner, phase)
        phase.is_exploiting = True


@inlined
def close_phase(learner: LearnerState, phase: ExplorationPhase) -> None:
    """Add the steps of a phase that is over to the deficit."""
    # Every step adds the share to the deficit, and an exploring step also takes 1 off it.
    deficit_per_step = learner.rates.exploring_share - 1
    if phase.is_exploiting:
        deficit_per_step += 1
    phase.exploring_deficit += phase.steps * deficit_per_step
    phase.steps = 0


@inlined
def cut_short(step: Step, next_pair: int) -> Step:
    """Return `step` as the last of an episode, after which Q(`next_pair`) stands for the rest."""
    return Step(
        step.state, step.pair, step.reward, step.next_state, next_pair, step.terminated, True
    )


@cache
def on_policy(rule: Callable[..., None]) -> Callable[..., None]:
    """Return a rule that looks ahead, changed so that it values only epsilon-greedy play.

    It is shown each exploring step as an episode of one step, with an epsilon-greedy next pair.
    """

    def update(learner: LearnerState, step: Step, *settings: Any) -> None:
        if not learner.scheme_memory.phase.is_exploiting and not step.terminated:
            step = cut_short(step, epsilon_greedy(learner, step.next_state))
        rule(learner, step, *settings)

    # Numba files its cache under this name.
    update.__name__ = f"{rule.__name__}_on_policy"
    update.__qualname__ = update.__name__
    return inlined(update)
