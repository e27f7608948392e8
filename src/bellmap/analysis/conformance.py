"""`check_learner`: the tests that every learner must pass, on tasks with known answers.

Each check trains the learner on a tiny model, and yields a sentence for each fault that it finds.
What causes a fault is left to the diagnosis of an audit, since one mistake can fail many checks.
A model is written as rows of (state, action, next state, probability, reward[, terminated]).
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError, list_problems
from bellmap.analysis.audit import audit
from bellmap.analysis.diagnosis.diagnose import mistake_in
from bellmap.learning.learn import learn
from bellmap.learning.python_agent import AgentLearner
from bellmap.learning.request import learner_of
from bellmap.model.mdp import MDP
from bellmap.results.audit import Finding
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

    A learner for discounted reward is tested on step limits, endings, costs, chance and the targets
    of its updates, and one for average reward on its gain. Either must repeat its result for a
    seed, and learn from experience alone.

    Args:
        learner: A learner, its class, or a plain Python agent's class.
        steps: The number of steps to train for on each task.

    Returns:
        The names of the checks, all of which were passed.

    Raises:
        BellmapError: If any check fails. The message names the failures, and any usual mistake
            that the learned values show.

    Example:
        >>> import bellmap as bm
        >>> bm.check_learner(bm.QLearning(), steps=20_000)
        ['step limits', 'endings', 'costs', 'chance', 'targets', 'seeds', 'experience only']
    """
    checked_learner = learner_of(learner)

    def train(
        source: Any, steps: int = steps, episode_limit: int = _EPISODE_LIMIT, **options: Any
    ) -> Run:
        return learn(source, checked_learner, steps=steps, episode_limit=episode_limit, **options)

    is_agent = isinstance(checked_learner, AgentLearner)
    objective: dict[str, Any]
    if "discounted" in checked_learner.serves:
        objective = {"gamma": _GAMMA}
        faults_by_check = _discounted_faults(train, is_agent)
    else:
        objective = {"average": True}
        faults_by_check = {"gain": list(_check_gain(train))}

    faults: list[str] = []
    for name, check_faults in faults_by_check.items():
        faults.extend(f"{name}: {fault}" for fault in check_faults)
    compared_steps = min(steps, _MAX_COMPARED_STEPS)
    faults.extend(_check_seeds_and_experience(train, objective, compared_steps, is_agent))
    if faults:
        raise BellmapError(f"{checked_learner.name} fails its checks; {list_problems(faults)}")
    return [*faults_by_check, "seeds", "experience only"]


def _discounted_faults(train: Train, is_agent: bool) -> dict[str, list[str]]:
    """Return the faults that each check finds. A guess at a cause is added only if it fits."""
    faults = {
        "step limits": list(_check_step_limit(train)),
        "endings": list(_check_endings(train)),
        "costs": list(_check_costs(train)),
        "chance": list(_check_chance(train)),
        "targets": [],
    }
    mistake = _mistake_in_targets(train)
    if mistake is not None and mistake.text is not None:
        faults["targets"].append(mistake.text[0].lower() + mistake.text[1:].removesuffix("."))
    elif faults["step limits"] and not faults["endings"]:
        # Its values are right where episodes end, and wrong only where they are cut short.
        flag = "terminated is True" if is_agent else "step.terminated"
        faults["step limits"][0] += f"; if it has had enough steps, bootstrap unless {flag}"
    return faults


def _has_values(run: Run) -> bool:
    """Whether a learner keeps values. One that has only a policy leaves them at 0."""
    return bool(run.Q[np.isfinite(run.Q)].any())


def _check_value(run: Run, state: int, true_value: float) -> Iterator[str]:
    """Yield a fault if a state's learned value is wrong."""
    if not _has_values(run):
        return
    learned_value = run.value(state)
    if abs(learned_value - true_value) > _RELATIVE_TOLERANCE * abs(true_value):
        yield f"a state worth {true_value:g} is valued at {learned_value:.4g}"


def _mistake_in_targets(train: Train) -> Finding | None:
    """Diagnose what is learned on a task in which each usual mistake leaves other values.

    Nothing in it is random, so a sound learner's values end exactly at their targets. An on-policy
    learner's are those of its own exploring, which is no fault.
    """
    rows = [
        (0, 0, 1, 1, 1, False),
        (0, 1, 2, 1, 2, False),
        (0, 2, 3, 1, -3, False),
        (1, 0, 2, 1, -4, False),
        (1, 1, 3, 1, 1, False),
        (1, 2, 0, 1, 3, True),
        (2, 0, 1, 1, -1, True),
        (2, 1, 0, 1, -6, False),
        (2, 2, 3, 1, 2, False),
        (3, 0, 0, 1, 10, True),
        (3, 1, 1, 1, -5, False),
        (3, 2, 2, 1, 4, True),
    ]
    mdp = from_table(rows, start=[0, 1, 2, 3], gamma=_GAMMA)
    run = train(mdp)
    if not _has_values(run):
        return None
    grade = audit(mdp, run)
    mistake = mistake_in(mdp, grade, run)
    if mistake is None or mistake.cause == "on-policy":
        return None
    return mistake


def _check_step_limit(train: Train) -> Iterator[str]:
    """Check that a state which pays 1 for ever keeps its value when episodes are cut short."""
    mdp = from_table([(0, 0, 0, 1, 1)], start=0, gamma=_GAMMA)
    run = train(mdp, episode_limit=2)
    yield from _check_value(run, 0, 1 / (1 - _GAMMA))


def _check_endings(train: Train) -> Iterator[str]:
    """Check that nothing is added after an ending, even in a state that is otherwise worth much."""
    rows = [
        (0, 0, 1, 1, 1, False),
        (1, 0, 0, 1, 2, True),
    ]
    run = train(from_table(rows, start=0, gamma=_GAMMA))
    yield from _check_value(run, 1, 2)
    yield from _check_value(run, 0, 1 + _GAMMA * 2)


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
    """Check that the learner goes by the mean of a gamble, not by its likeliest or best outcome.

    Ending at once pays 0.5. Going on is worth 0.9 x 2, although it most often pays nothing. In a
    second task, a gamble sometimes pays more than the sure action, but is worth far less.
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

    rows = [
        (0, 0, 1, 0.1, 3, True),
        (0, 0, 1, 0.9, -3, True),
        (0, 1, 1, 1, 2, True),
    ]
    run = train(from_table(rows, start=0, gamma=_GAMMA))
    if run.action(0) != 1:
        yield "it overestimates a gamble that is worth -2.4, and takes it instead of a sure 2"
    elif _has_values(run) and run.value(0) > 2 * (1 + _RELATIVE_TOLERANCE):
        yield f"it overestimates a state worth 2, at {run.value(0):.4g}"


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
    train: Train, objective: dict[str, Any], steps: int, is_agent: bool
) -> Iterator[str]:
    """Check that what is learned depends on the seed and the steps seen, and on nothing else."""

    def train_on_ring(seed: int, prize: float = 0) -> Run:
        return train(_ring(objective, prize=prize, slip=0.2), steps=steps, seed=seed)

    first_run = train_on_ring(seed=1)
    repeated_run = train_on_ring(seed=1)
    other_seed_run = train_on_ring(seed=2)
    if not _learned_the_same(first_run, repeated_run):
        source = "extend.uniform(learner)"
        if is_agent:
            source = "random, numpy.random or a generator that is an attribute of the agent"
        yield f"seeds: one seed gave two results; draw with {source}"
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
