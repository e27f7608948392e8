"""Each command's arguments and help. The work is in `bellmap.cli.actions`."""

from collections.abc import Callable
from pathlib import Path

from bellmap.cli.options import BudgetOptions, LearnerOptions, OutputOptions, Source, SourceOptions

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
    tol: float = 1e-6,
    sweeps: int | None = None,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> None:
    """Find the optimal policy and values, with a proved error bound.

    Args:
        method: auto, value-iteration, gauss-seidel, policy-iteration, modified-policy-iteration
            or linear-program.
        tol: The largest error to allow in any value.
        sweeps: Stop after this many iterations, to watch values spread.
    """
    from bellmap.cli import actions

    actions.solve(source, options, out, method, tol, sweeps)


def learn(
    source: Source,
    /,
    *,
    learner: str = "q-learning",
    seed: int = 0,
    budget: BudgetOptions = _BUDGET,
    settings: LearnerOptions = _LEARNER,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> int:
    """Learn a policy by trial and error, and grade it against the optimum.

    Args:
        learner: q-learning, sarsa, expected-sarsa, double-q, n-step-sarsa, sarsa-lambda,
            q-lambda, monte-carlo, dyna-q or prioritized-sweeping.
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
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> None:
    """Say what a policy is really worth, and where it differs from the optimum.

    Args:
        q: A states x actions table (.npy, .csv, .xlsx). Its first best actions are graded.
        policy: A table with the columns state and action, or a map drawn in U, D, L and R.
        run: A result saved as .npz.
    """
    from bellmap.cli import actions

    actions.audit(source, options, out, q, policy, run)


def show(file: Path, /, *, out: OutputOptions = _OUTPUT) -> None:
    """Print, draw or export a saved result.

    Args:
        file: A result saved as .npz.
    """
    from bellmap.cli import actions

    actions.show(file, out)


def examples() -> None:
    """List the textbook models that a SOURCE can name."""
    from bellmap.catalog.examples import EXAMPLES

    for example in EXAMPLES.values():
        print(f"{example.name:<16}{example.about}\n{'':<16}from {example.credit}")


ALL: tuple[Callable[..., int | None], ...] = solve, learn, audit, show, examples
