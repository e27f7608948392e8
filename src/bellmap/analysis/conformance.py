"""`check_learner`: the tests that every learner must pass, on tasks with known answers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError, listing
from bellmap.learning.learn import learn
from bellmap.learning.request import learner_of
from bellmap.model.mdp import MDP
from bellmap.results.run import Run
from bellmap.sources.gym.adapter import to_gymnasium
from bellmap.sources.table.reader import from_table

_GAMMA, _STEPS = 0.9, 200_000
Train = Callable[..., Run]


def check_learner(learner: Any, steps: int = _STEPS) -> list[str]:
    """Return the checks that a learner passed, or raise a `BellmapError` naming each that failed.

    Args:
        learner: A learner, its class, or a plain Python agent's class.
        steps: The budget on each task.
    """
    checked = learner_of(learner)

    def train(source: Any, **options: Any) -> Run:
        usual: dict[str, Any] = {"steps": steps, "episode_limit": 50}
        return learn(source, checked, **usual | options)

    checks = _DISCOUNTED if "discounted" in checked.serves else _AVERAGE
    objective = {"gamma": _GAMMA} if "discounted" in checked.serves else {"average": True}
    faults = [f"{name}: {fault}" for name, check in checks.items() for fault in check(train)]
    faults += _of_experience(train, objective, min(steps, 5000))
    if faults:
        raise BellmapError(f"{checked.name} fails its checks; {listing(faults)}")
    return [*checks, "seeds", "experience only"]


def _model(rows: list[tuple[Any, ...]], **options: Any) -> MDP:
    return from_table(
        rows, start=0, **(options if "average" in options else {"gamma": _GAMMA} | options)
    )


def _expect(run: Run, state: int, value: float, hint: str) -> Iterator[str]:
    # A learner that has only a policy leaves its values at 0.
    if run.Q[np.isfinite(run.Q)].any() and abs(run.value(state) - value) > 0.05 * abs(value):
        yield f"a state worth {value:g} is valued at {run.value(state):.4g}; {hint}"


def _step_limit(train: Train) -> Iterator[str]:
    run = train(_model([(0, 0, 0, 1, 1)]), episode_limit=2)
    yield from _expect(run, 0, 1 / (1 - _GAMMA), "bootstrap unless step.terminated")


def _termination(train: Train) -> Iterator[str]:
    # The episode ends in a state that is worth much when it goes on from there.
    run = train(_model([(0, 0, 1, 1, 1, False), (1, 0, 0, 1, 2, True)]))
    yield from _expect(run, 1, 2, "nothing follows a step that is terminated")
    yield from _expect(run, 0, 1 + _GAMMA * 2, "discount what follows by learner.gamma")


def _costs(train: Train) -> Iterator[str]:
    rows = [(0, 0, 0, 1, 3), (0, 1, 1, 1, 4), (1, 0, 1, 1, 1), (1, 1, 1, 1, 2)]
    if (run := train(_model(rows, minimize=True))).policy != {0: 1, 1: 0}:
        yield f"it plays {run.policy}, not the cheapest; costs arrive as negative rewards"


def _chance(train: Train) -> Iterator[str]:
    # Ending at once pays 0.5. Going on is worth 0.9 x 2, although it most often pays less.
    rows: list[tuple[Any, ...]] = [(0, 0, 2, 1, 0.5, True), (0, 1, 1, 1, 0, False)]
    rows += [
        (1, a, 2, chance, pay - a, True) for a in (0, 1) for chance, pay in ((0.4, 5), (0.6, 0))
    ]
    if train(_model(rows)).action(0) != 1:
        yield "it takes 0.5 now instead of a gamble worth 1.8"


def _gain(train: Train) -> Iterator[str]:
    rows = [(0, 0, 0, 1, 1), (0, 1, 1, 1, 0), (1, 0, 0, 1, 4), (1, 1, 0, 1, 0)]
    run = train(_model(rows, average=True))
    if run.policy != {0: 1, 1: 0} or abs(run.start_value - 2) > 0.1:
        yield f"it plays {run.policy} for a gain of {run.start_value:.4g}, where 2 can be had"


def _of_experience(train: Train, objective: dict[str, Any], steps: int) -> Iterator[str]:
    def ring(prize: float, slip: float) -> MDP:
        moves = [(s, a, (s + a + 1) % 5, 1 - slip, s * a % 3) for s in range(5) for a in (0, 1)]
        slips = [(s, a, 0, slip, -1) for s in range(5) for a in (0, 1)]
        return _model([*moves, *slips, (5, 0, 0, 1, prize), (5, 1, 5, 1, 0)], **objective)

    first, again, other = (train(ring(0, 0.2), steps=steps, seed=seed) for seed in (1, 1, 2))
    if not _same(first, again):
        yield "seeds: one seed gave two results; draw with extend.uniform(learner)"
        return
    if _same(first, other):
        yield "seeds: two seeds gave one result"
    if not _same(first, train(ring(1000, 0.2), steps=steps, seed=1)):
        yield "experience only: a prize that no episode can reach changed what was learned"
    live = train(to_gymnasium(ring(0, 0)), steps=steps, **objective)
    if not _same(live, train(ring(0, 0), steps=steps)):
        yield "experience only: the same steps gave other values live than on the model"


def _same(one: Run, other: Run) -> bool:
    return np.array_equal(one.Q, other.Q) and np.array_equal(one.visits, other.visits)


_DISCOUNTED = {
    "step limits": _step_limit,
    "endings": _termination,
    "costs": _costs,
    "chance": _chance,
}
_AVERAGE = {"gain": _gain}
