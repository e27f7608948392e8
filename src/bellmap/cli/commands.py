"""Each command's arguments and help. The work is in `bellmap.cli.actions`."""

from collections.abc import Callable
from pathlib import Path

from bellmap.cli.options import (
    BudgetOptions,
    LearnerOptions,
    MaybeWhole,
    OutputOptions,
    Repeated,
    Source,
    SourceOptions,
    Whole,
)

_SOURCE, _OUTPUT, _LEARNER, _BUDGET = (
    SourceOptions(),
    OutputOptions(),
    LearnerOptions(),
    BudgetOptions(),
)


def solve(
    source: Source,
    /,
    *,
    method: str = "auto",
    tol: float | None = None,
    sweeps: MaybeWhole = None,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> None:
    """Find the optimal policy and values, with a proved error bound.

    Args:
        method: auto, value-iteration, gauss-seidel, policy-iteration, modified-policy-iteration
            or linear-program.
        tol: The largest error to allow in any value: 1e-6, or a billionth of a larger value.
        sweeps: Stop after this many iterations, to watch values spread.
    """
    from bellmap.cli import actions

    actions.solve(source, options, out, method, tol, sweeps)


def learn(
    source: Source,
    /,
    *,
    learner: str = "q-learning",
    seed: Whole = 0,
    budget: BudgetOptions = _BUDGET,
    settings: LearnerOptions = _LEARNER,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> int:
    """Learn a policy by trial and error, and grade it against the optimum.

    Args:
        learner: q-learning, sarsa, expected-sarsa, double-q, n-step-sarsa, sarsa-lambda,
            q-lambda, monte-carlo, dyna-q, prioritized-sweeping or dqn.
        seed: The same seed gives the same result.
    """
    from bellmap.cli import actions

    return actions.learn(source, options, out, learner, settings, budget, seed)


def audit(
    source: Source,
    /,
    *,
    q: Path | None = None,
    policy: Path | None = None,
    run: Path | None = None,
    actions: str | None = None,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> None:
    """Say what a policy is really worth, and where it differs from the optimum.

    Args:
        q: A states x actions table (.npy, .csv, .xlsx). Its first best actions are graded.
        policy: A table with the columns state and action, or a map drawn in U, D, L and R.
        run: A result saved as .npz.
        actions: What unnamed columns, or the numbers 0, 1, 2 ..., stand for: left,down,right,up.
    """
    from bellmap.cli.actions import audit

    audit(source, options, out, q, policy, run, actions)


def compare(
    source: Source,
    /,
    *,
    learner: Repeated = (),
    seeds: Whole = 20,
    vary: Repeated = (),
    method: Repeated = (),
    workers: MaybeWhole = None,
    cluster: str | None = None,
    journal: Path | None = None,
    budget: BudgetOptions = _BUDGET,
    settings: LearnerOptions = _LEARNER,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> int:
    """Rank learners and settings over many seeds, or compare solver methods.

    Args:
        learner: A learner's name; may repeat. The default is q-learning.
        seeds: How many seeds to run, counting from 0.
        vary: NAME=A,B,C to try several values of a setting or of gamma; may repeat.
        method: A solver method to compare instead of learners, or all; may repeat.
        workers: How many cores to use. The default is all.
        cluster: The address of a Dask scheduler to run on.
        journal: The folder that keeps finished runs, for resuming. The default is your cache.
    """
    from bellmap.cli import actions

    if method:
        return actions.compare_methods(source, options, out, method, vary, learner)
    where = {"seeds": seeds, "workers": workers, "cluster": cluster, "journal": journal or True}
    return actions.compare(source, options, out, learner, settings, budget, vary, where)


def show(file: Path, /, *, out: OutputOptions = _OUTPUT) -> None:
    """Print, draw or export a saved result.

    Args:
        file: A result saved as .npz.
    """
    from bellmap.cli import actions

    actions.show(file, out)


def play(
    map: Path | None = None,
    /,
    *,
    port: Whole = 0,
    no_browser: bool = False,
    gamma: float | None = None,
    slip: str | None = None,
    step_reward: float | None = None,
    goal_reward: float | None = None,
    hole_reward: float | None = None,
) -> None:
    """Open a local page to paint a map on, and watch it being solved and learned.

    Args:
        map: A map file to start from.
        port: The port to listen on; 0 takes a free one.
        no_browser: Only print the address.
        gamma: The discount to start from. The page can change it, and the next four.
        slip: The chance of veering to a side.
        step_reward: The reward of a move.
        goal_reward: The reward of arriving at G.
        hole_reward: The reward of arriving at H.
    """
    from bellmap.cli import actions

    options = SourceOptions(
        gamma=gamma,
        slip=slip,
        step_reward=step_reward,
        goal_reward=goal_reward,
        hole_reward=hole_reward,
    )
    actions.play(map, options, port, browser=not no_browser)


def examples() -> None:
    """List the textbook models that a SOURCE can name."""
    from bellmap.catalog.examples import EXAMPLES

    for example in EXAMPLES.values():
        print(f"{example.name:<16}{example.about}\n{'':<16}from {example.credit}")


ALL: tuple[Callable[..., int | None], ...] = solve, learn, audit, compare, show, play, examples
