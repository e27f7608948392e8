"""`check_learner`: the tests that every learner must pass, on tasks with known answers.

Each check trains the learner on a tiny model, and yields a sentence for each fault that it finds.
A model is written as rows of (state, action, next state, probability, reward[, terminated]).
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError, list_problems
from bellmap.learning.learn import learn
from bellmap.learning.request import learner_of
from bellmap.model.mdp import MDP
from bellmap.results.run import Run
from bellmap.sources.gym.adapter import to_gymnasium
from bellmap.sources.table.reader import from_table

# The answers below, and the messages that quote them, are worked out for this discount.
_GAMMA = 0.9
# More steps let slower learners converge, and make the checks take longer.
_DEFAULT_STEPS = 200_000
# Comparing two runs for equality needs no convergence, and a live environment is slow.
_MAX_COMPARED_STEPS = 5000
# Most of the tasks never end, so episodes are cut to bring the learner back to the start.
_EPISODE_LIMIT = 50
# A learned value or gain may be off by this share. That leaves room for noise, while the faults
# that are looked for are several times as large.
_RELATIVE_TOLERANCE = 0.05

# It takes a model or an environment and the options of `learn`, and runs the checked learner.
Train = Callable[..., Run]


def check_learner(learner: Any, steps: int = _DEFAULT_STEPS) -> list[str]:
    """Run the tests that every built-in learner passes, on tasks with known answers.

    A learner for discounted reward is tested on step limits, endings, costs and chance, and one for
    average reward on its gain. Either must repeat its result for a seed, and learn from experience
    alone.

    Args:
        learner: A learner, its class, or a plain Python agent's class.
        steps: The number of steps to train for on each task.

    Returns:
        The names of the checks, all of which were passed.

    Raises:
        BellmapError: If any check fails. The message names the failures and their usual causes.

    Example:
        >>> import bellmap as bm
        >>> bm.check_learner(bm.QLearning(), steps=20_000)
        ['step limits', 'endings', 'costs', 'chance', 'seeds', 'experience only']
    """
    checked_learner = learner_of(learner)

    def train(
        source: Any, steps: int = steps, episode_limit: int = _EPISODE_LIMIT, **options: Any
    ) -> Run:
        return learn(source, checked_learner, steps=steps, episode_limit=episode_limit, **options)

    objective: dict[str, Any]
    if "discounted" in checked_learner.serves:
        checks = _DISCOUNTED_CHECKS
        objective = {"gamma": _GAMMA}
    else:
        checks = _AVERAGE_CHECKS
        objective = {"average": True}

    faults = []
    for name, check in checks.items():
        for fault in check(train):
            faults.append(f"{name}: {fault}")
    faults.extend(_check_seeds_and_experience(train, objective, min(steps, _MAX_COMPARED_STEPS)))
    if faults:
        raise BellmapError(f"{checked_learner.name} fails its checks; {list_problems(faults)}")
    return [*checks, "seeds", "experience only"]


def _check_value(run: Run, state: int, true_value: float, hint: str) -> Iterator[str]:
    """Yield a fault, with a `hint` at its cause, if a state's learned value is wrong."""
    if not run.Q[np.isfinite(run.Q)].any():
        # A learner that has only a policy leaves its values at 0.
        return
    learned_value = run.value(state)
    if abs(learned_value - true_value) > _RELATIVE_TOLERANCE * abs(true_value):
        yield f"a state worth {true_value:g} is valued at {learned_value:.4g}; {hint}"


def _check_step_limit(train: Train) -> Iterator[str]:
    """Check that a state which pays 1 for ever keeps its value when episodes are cut short."""
    mdp = from_table([(0, 0, 0, 1, 1)], start=0, gamma=_GAMMA)
    run = train(mdp, episode_limit=2)
    yield from _check_value(run, 0, 1 / (1 - _GAMMA), "bootstrap unless step.terminated")


def _check_endings(train: Train) -> Iterator[str]:
    """Check that nothing is added after an ending, even in a state that is otherwise worth much."""
    rows = [
        (0, 0, 1, 1, 1, False),
        (1, 0, 0, 1, 2, True),
    ]
    run = train(from_table(rows, start=0, gamma=_GAMMA))
    yield from _check_value(run, 1, 2, "nothing follows a step that is terminated")
    yield from _check_value(run, 0, 1 + _GAMMA * 2, "discount what follows by learner.gamma")


def _check_costs(train: Train) -> Iterator[str]:
    """Check that the learner pays 4 once, to get from a cost of 3 a step to a cost of 1."""
    rows = [
        (0, 0, 0, 1, 3),
        (0, 1, 1, 1, 4),
        (1, 0, 1, 1, 1),
        (1, 1, 1, 1, 2),
    ]
    run = train(from_table(rows, start=0, gamma=_GAMMA, minimize=True))
    if run.policy != {0: 1, 1: 0}:
        yield f"it plays {run.policy}, not the cheapest; costs arrive as negative rewards"


def _check_chance(train: Train) -> Iterator[str]:
    """Check that the learner goes by the mean of a gamble, and not by its likeliest outcome.

    Ending at once pays 0.5. Going on is worth 0.9 x 2, although it most often pays nothing. This
    does not catch a learner that overestimates.
    """
    rows = [
        (0, 0, 2, 1, 0.5, True),
        (0, 1, 1, 1, 0, False),
        (1, 0, 2, 0.4, 5, True),
        (1, 0, 2, 0.6, 0, True),
        (1, 1, 2, 0.4, 4, True),
        (1, 1, 2, 0.6, -1, True),
    ]
    run = train(from_table(rows, start=0, gamma=_GAMMA))
    if run.action(0) != 1:
        yield "it takes 0.5 now instead of a gamble worth 1.8"


def _check_gain(train: Train) -> Iterator[str]:
    """Check that the learner prefers a loop that pays 4 every second step to 1 at every step."""
    rows = [
        (0, 0, 0, 1, 1),
        (0, 1, 1, 1, 0),
        (1, 0, 0, 1, 4),
        (1, 1, 0, 1, 0),
    ]
    best_gain = 2
    run = train(from_table(rows, start=0, average=True))
    gain = run.start_value
    if run.policy != {0: 1, 1: 0} or abs(gain - best_gain) > _RELATIVE_TOLERANCE * best_gain:
        yield f"it plays {run.policy} for a gain of {gain:.4g}, where {best_gain} can be had"


def _check_seeds_and_experience(
    train: Train, objective: dict[str, Any], steps: int
) -> Iterator[str]:
    """Check that what is learned depends on the seed and the steps seen, and on nothing else."""

    def train_on_ring(seed: int, prize: float = 0) -> Run:
        return train(_ring(objective, prize=prize, slip=0.2), steps=steps, seed=seed)

    first_run = train_on_ring(seed=1)
    repeated_run = train_on_ring(seed=1)
    other_seed_run = train_on_ring(seed=2)
    if not _learned_the_same(first_run, repeated_run):
        yield "seeds: one seed gave two results; draw with extend.uniform(learner)"
        # The remaining checks compare runs, which means nothing unless runs repeat.
        return
    if _learned_the_same(first_run, other_seed_run):
        yield "seeds: two seeds gave one result"
    if not _learned_the_same(first_run, train_on_ring(seed=1, prize=1000)):
        yield "experience only: a prize that no episode can reach changed what was learned"

    # Without slips, the environment and the model give the learner the same steps.
    live_run = train(to_gymnasium(_ring(objective, prize=0, slip=0)), steps=steps, **objective)
    model_run = train(_ring(objective, prize=0, slip=0), steps=steps)
    if not _learned_the_same(live_run, model_run):
        yield "experience only: the same steps gave other values live than on the model"


def _ring(objective: dict[str, Any], prize: float, slip: float) -> MDP:
    """Return a ring of states, and beside it a state that pays `prize` and cannot be reached.

    Action 0 moves one place on and action 1 two. With the chance `slip`, either falls back to 0.
    """
    size = 5
    moves = []
    slips = []
    for state in range(size):
        for action in (0, 1):
            next_state = (state + action + 1) % size
            reward = (state * action) % 3
            moves.append((state, action, next_state, 1 - slip, reward))
            slips.append((state, action, 0, slip, -1))
    unreachable = [(size, 0, 0, 1, prize), (size, 1, size, 1, 0)]
    return from_table([*moves, *slips, *unreachable], start=0, **objective)


def _learned_the_same(run: Run, other: Run) -> bool:
    return np.array_equal(run.Q, other.Q) and np.array_equal(run.visits, other.visits)


_DISCOUNTED_CHECKS = {
    "step limits": _check_step_limit,
    "endings": _check_endings,
    "costs": _check_costs,
    "chance": _check_chance,
}
_AVERAGE_CHECKS = {"gain": _check_gain}
