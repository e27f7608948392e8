"""`warm_up`: compiling in advance all that ordinary use needs.

Numba compiles a function when it is first called with new types. So this module makes ordinary
calls, on models that are just large and varied enough to reach every kernel of the planner.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util import jit_cache, lazy_jit
from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.progress import diverting_notices
from bellmap._util.threads import using_threads
from bellmap.analysis.audit import audit
from bellmap.analysis.explain import explain
from bellmap.analysis.rule_lists.rules import rules
from bellmap.analysis.sensitivity import sensitivity
from bellmap.analysis.simulate import simulate
from bellmap.learning.learn import learn
from bellmap.learning.learners import TABULAR_LEARNERS
from bellmap.learning.tabular import TabularLearner
from bellmap.model.mdp import MDP
from bellmap.planning.kernels.wavefront import MAX_ROW_WIDTH
from bellmap.planning.solve import methods_for, solve
from bellmap.sources.arrays import from_pairs
from bellmap.sources.function import from_function
from bellmap.sources.maps.grid import gridworld

# Each step has a description, and a function that does its work.
WarmUpStep = tuple[str, Callable[[], object]]

_OBJECTIVES: dict[str, dict[str, Any]] = {
    "discounted reward": {"gamma": 0.9},
    "total reward": {"gamma": 1},
    "a horizon": {"gamma": 1, "horizon": 5},
    "average reward": {"average": True},
}
# A learner is compiled for each number of actions up to 8. All other models share the code for 9.
_ACTION_COUNTS = range(2, 10)
_LEARNING_STEPS = 100
_OUTCOMES_PER_PAIR = 8
_ENDING_AT_0: dict[str, Any] = {"terminal": [0], "terminal_rewards": "drop"}
_CACHE_HINT = "set NUMBA_CACHE_DIR to a folder that can be written"


@with_keyword_hints
def warm_up(*, learners: bool = True, quiet: bool = False) -> Path:
    """Compile the solver, the simulator and the usual learners, and save the code for later runs.

    This is for building a container image or preparing a cluster. Without it, a learner is compiled
    when it is first needed, and the solver once that pays. After it, the solver runs compiled for
    the rest of the process. Code that is saved already is only loaded, so a second call is quick.

    The code goes into the folder that the environment variable NUMBA_CACHE_DIR names, and by
    default beside bellmap's own files. It serves only the same model of processor, unless
    NUMBA_CPU_NAME is "generic" both here and in later runs.

    Args:
        learners: Whether to compile learners, which takes most of the time. They are the default
            learner for any model or live environment, and every tabular learner for a model
            with 4 actions, such as a map.
        quiet: Whether to print nothing. By default each step is printed, and then a summary.

    Returns:
        The folder under which the code is saved.

    Raises:
        BellmapError: If the code cannot be saved, or NUMBA_DISABLE_JIT is set.

    Example:
        >>> import bellmap as bm
        >>> bm.warm_up(learners=False, quiet=True).is_dir()
        True
    """
    _check_cache()
    steps = _planning_steps()
    if learners:
        steps += _learning_steps()
    record = jit_cache.record
    loaded_before = record.n_loaded
    compiled_before = record.n_compiled
    start_time = time.monotonic()

    lazy_jit.compile_from_now()
    # Some kernels serve only several threads, and the code may later run where there are cores for
    # them. The notices would only advise a warm-up.
    with using_threads(2), diverting_notices(lambda _: None):
        for number, (description, work) in enumerate(steps, start=1):
            if not quiet:
                print(f"[{number}/{len(steps)}] {description}", flush=True)
            work()
            if record.failure is not None:
                raise BellmapError(
                    f"compiled code cannot be saved: {record.failure}; {_CACHE_HINT}"
                )

    folder = Path(os.path.commonpath([folder.absolute() for folder in record.folders]))
    if not quiet:
        print(
            f"Compiled {record.n_compiled - compiled_before} functions and found "
            f"{record.n_loaded - loaded_before} ready, in {time.monotonic() - start_time:.0f} s.\n"
            f"The code is under {folder}\n"
            "To keep it elsewhere, set NUMBA_CACHE_DIR for the warm-up and for later runs.\n"
            f"{_describe_processor()}"
        )
    return folder


def _check_cache() -> None:
    """Refuse at once if the work would be lost, or would not go where the user has asked."""
    import numba

    config: Any = numba.config
    if config.DISABLE_JIT:
        raise BellmapError("nothing can be compiled while NUMBA_DISABLE_JIT is set")
    folder = jit_cache.writable_folder()
    if config.CACHE_DIR and (folder is None or not folder.is_relative_to(config.CACHE_DIR)):
        raise BellmapError(f"compiled code cannot be saved in {config.CACHE_DIR}; {_CACHE_HINT}")
    if folder is None:
        raise BellmapError(f"there is no folder in which to save compiled code; {_CACHE_HINT}")


def _describe_processor() -> str:
    import numba

    config: Any = numba.config
    if config.CPU_NAME:
        return f"It serves the runs that also have NUMBA_CPU_NAME={config.CPU_NAME}."
    return (
        "It serves this model of processor. To serve others, set NUMBA_CPU_NAME=generic likewise."
    )


def _planning_steps() -> list[WarmUpStep]:
    steps: list[WarmUpStep] = []
    for name, objective in _OBJECTIVES.items():
        steps.append((f"The solver, under {name}", partial(_plan_on_small_models, objective)))
    steps.append(("The solver, for large models", _plan_on_large_models))
    steps.append(("The solver, for models that vary by stage", _plan_by_stage))
    steps.append(("Rules and sensitivity", _explain_further))
    steps.append(("The simulator", _simulate_small_models))
    return steps


def _learning_steps() -> list[WarmUpStep]:
    steps: list[WarmUpStep] = []
    for n_actions in _ACTION_COUNTS:
        shape = "any other model" if n_actions == _ACTION_COUNTS[-1] else f"{n_actions} actions"
        steps.append((f"The default learner, for {shape}", partial(_learn_by_default, n_actions)))
    steps.append(("The default learner, for live environments", _learn_live))
    for learner_class in TABULAR_LEARNERS:
        steps.append((f"{learner_class.name}, for 4 actions", partial(_learn_map, learner_class())))
    return steps


def _open_map(side: int, **options: Any) -> MDP:
    """Return a slippery square with a start and a goal in opposite corners."""
    cells = "S" + "." * (side**2 - 2) + "G"
    lines = [cells[first : first + side] for first in range(0, len(cells), side)]
    return gridworld("\n".join(lines), slip=0.2, **options)


def _model_of(successors: Ints, rewards: Floats, n_states: int, **options: Any) -> MDP:
    """Return a model in which pair `i` leads to each of `successors[i]` with equal chances."""
    from scipy.sparse import csr_array

    n_pairs, width = successors.shape
    chances = np.full(successors.size, 1 / width)
    offsets = np.arange(0, successors.size + 1, width)
    P = csr_array((chances, successors.ravel(), offsets), (n_pairs, n_states))
    states = np.repeat(np.arange(n_states), n_pairs // n_states)
    return from_pairs(P, rewards, states, **options)


def _random_model(n_states: int, n_actions: int, n_rows: int | None = None, **options: Any) -> MDP:
    """Return a model in which each pair leads to a few random states, and pays from -1 to 0.

    With `n_rows`, the pairs share that many rows of outcomes.
    """
    generator = np.random.default_rng(0)
    n_pairs = n_states * n_actions
    rows = generator.integers(n_states, size=(n_rows or n_pairs, _OUTCOMES_PER_PAIR))
    successors = np.resize(rows, (n_pairs, _OUTCOMES_PER_PAIR))
    return _model_of(successors, -generator.random(n_pairs), n_states, **options)


def _corridor(n_states: int, width: int) -> MDP:
    """Return a line that ends at state 0, on which a move goes 1 to `width` places either way."""
    distances = np.arange(1, width + 1)
    positions = np.arange(n_states)[:, None, None] + [-distances, distances]
    successors = positions.clip(0, n_states - 1).reshape(-1, width)
    rewards = np.full(len(successors), -1.0)
    return _model_of(successors, rewards, n_states, gamma=0.99, **_ENDING_AT_0)


def _ring(n_states: int) -> MDP:
    """Return a cycle with random rewards, on which each action drifts one way."""
    drifts = np.array([[-1, -1, 1], [1, 1, -1]])
    successors = (np.arange(n_states)[:, None, None] + drifts).reshape(-1, 3) % n_states
    rewards = np.random.default_rng(0).random(len(successors))
    return _model_of(successors, rewards, n_states, gamma=0.9999)


def _plan(mdp: MDP) -> None:
    """Solve, evaluate, audit and explain, with the figures that are found only when asked for."""
    explain(mdp)
    explain(mdp, "uniform")
    grade = audit(mdp, policy="uniform")
    _ = grade.parts


def _plan_on_small_models(objective: dict[str, Any]) -> None:
    """Use every method on a map with free loops, a map of costs, and a model that mixes fast."""
    models = [
        gridworld("S..H\n.#..\n...G", slip=0.2, **objective),
        _open_map(6, step_reward=-1, **objective),
        _random_model(40, 3, **_ENDING_AT_0, **objective),
    ]
    for mdp in models:
        for method in methods_for(mdp):
            solve(mdp, method)
        _plan(mdp)


def _plan_on_large_models() -> None:
    """Reach the ways of solving that only a large model of some shape is worth."""
    # A wavefront solves a maze or a corridor, and is compiled for each width of row.
    _plan(_open_map(64, step_reward=-1, gamma=1))
    for width in range(1, MAX_ROW_WIDTH + 1):
        solve(_corridor(12_000, width))
    # Elimination evaluates the policies of a long ring.
    solve(_ring(40_000))
    # Random play on a wide map mixes so slowly that it is evaluated on two levels.
    _plan(_open_map(120, step_reward=-1, gamma=0.99999))
    # These have enough entries for two threads. One has shared rows, and one is swept in place.
    _plan(_random_model(5000, 6, n_rows=1000, gamma=0.99))
    _plan(_random_model(5000, 6, gamma=0.99, **_ENDING_AT_0))


def _plan_by_stage() -> None:
    solve(from_function(0, [0, 1], lambda *_: [(1, 0, 1)], by_stage=True, horizon=2))


def _explain_further() -> None:
    mdp = _open_map(4, step_reward=-1, gamma=0.9)
    rules(mdp, max_rules=1)
    sensitivity(mdp, gamma=(0.5, 0.9), points=3)


def _simulate_small_models() -> None:
    for objective in _OBJECTIVES.values():
        mdp = _open_map(3, step_reward=-1, **objective)
        simulate(mdp, solve(mdp), episodes=2)
        simulate(mdp, "uniform", episodes=2)


def _learn_by_default(n_actions: int) -> None:
    for gamma in (0.9, 1):
        mdp = _random_model(5, n_actions, gamma=gamma, **_ENDING_AT_0)
        learn(mdp, steps=_LEARNING_STEPS)
    learn(_random_model(5, n_actions, average=True), steps=_LEARNING_STEPS)


def _learn_live() -> None:
    import gymnasium

    for gamma in (0.9, 1):
        with gymnasium.make("FrozenLake-v1") as env:
            learn(env, gamma=gamma, steps=_LEARNING_STEPS)


def _learn_map(learner: TabularLearner) -> None:
    """Learn with the default settings, and with the textbook's epsilon-greedy exploration."""
    mdp = _open_map(3, gamma=0.9)
    learn(mdp, learner, steps=_LEARNING_STEPS)
    if "epsilon" in learner.settings:
        learn(mdp, learner.replace(epsilon=0.1), steps=_LEARNING_STEPS)
