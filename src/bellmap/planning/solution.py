"""Turning a solver's answer, or its failure, into the user's own terms."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bellmap._util.arrays import Floats, frozen
from bellmap._util.errors import ModelError
from bellmap._util.spelling import in_prose, infinity
from bellmap.model.mdp import MDP
from bellmap.planning.answer import Answer
from bellmap.planning.graph.reachability import reachable_from
from bellmap.planning.objectives.total import NoTotalError
from bellmap.planning.occupancy import occupancy_if_cheap
from bellmap.planning.problem import Problem
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.totals import totals_if_known
from bellmap.planning.tracker import Tracker
from bellmap.results.solution import Solution
from bellmap.results.value_table import Stages, ValueTable

# A note that verdicts carry too.
ENDINGS_AVERAGE_ZERO = (
    "an episode that ends averages 0 a step whatever it earned, so this objective cannot tell "
    "apart the policies that end; to compare their totals, replace --average by --gamma, such as "
    "1 or 0.99"
)


def solution_of(
    mdp: MDP, answer: Answer, method: str, tol: Tolerance, tracker: Tracker
) -> Solution:
    """Give an answer the model's labels and signs, and say what is odd about it."""

    def signed(numbers: Floats) -> Floats:
        # Subtracting from 0 leaves no negative zeros.
        return frozen(0.0 - numbers if mdp.objective.minimize else numbers)

    table = ValueTable.over(
        mdp, signed(answer.values), signed(answer.pair_values), answer.chosen, answer.is_best
    )
    if answer.gain is not None:
        table = dataclasses.replace(table, gain=signed(answer.gain))
    if answer.stages is not None:
        stages = Stages(signed(answer.stages.values), answer.stages.chosen)
        table = dataclasses.replace(table, stages=stages)
    converged = tol.is_met(mdp, answer)
    notes = [answer.note] if answer.note else []
    if not converged and not notes:
        notes.append(
            f"rounding keeps the bound at {answer.bound:.1e}, above the tolerance {tol.absolute:g}"
        )
    if answer.correction > max(tol.absolute, 4 * (answer.bound or 0)) and method not in (
        "auto",
        "evaluation",
    ):
        notes.append(
            f"{method} was still {answer.correction:.2g} off after {tracker.iterations:,} "
            "iterations, so policy iteration finished the job"
        )
    if len(lost := np.flatnonzero(np.isinf(table.V))):
        example, worth = in_prose(mdp.states[int(lost[0])]), table.V[lost[0]]
        who = f"{len(lost):,} states, such as {example}," if len(lost) > 1 else f"state {example}"
        notes.append(f"{who} cannot avoid endless loss: the value is {infinity(worth)}")
    if converged and _gains_as_much_as_ending(mdp, answer):
        notes.append(ENDINGS_AVERAGE_ZERO)
    note = "; ".join(notes) or None
    return Solution(
        table,
        method,
        tracker.iterations,
        converged,
        answer.bound,
        note,
        tracker.residuals,
        answer.errors,
        known_occupancy=occupancy_if_cheap,
        known_totals=totals_if_known,
    )


def _gains_as_much_as_ending(mdp: MDP, answer: Answer) -> bool:
    """Whether under average reward every start gains 0, and an ending can be reached."""
    if answer.gain is None:
        return False
    starts = mdp.start > 0
    errors = answer.bound or 0.0 if answer.errors is None else answer.errors[starts]
    if (np.abs(answer.gain[starts]) > errors).any():
        return False
    problem = Problem.of(mdp)
    return bool((reachable_from(problem, starts) & problem.owning(problem.ending > 0)).any())


def averages_endings(solution: Solution) -> bool:
    """Whether the solution's gain is only the 0 that every policy which ends has too."""
    return ENDINGS_AVERAGE_ZERO in (solution.note or "")


def remaining_note(solution: Solution) -> str | None:
    """Return the solution's note without the part that verdicts carry."""
    return (solution.note or "").removesuffix(ENDINGS_AVERAGE_ZERO).removesuffix("; ") or None


@contextmanager
def explaining_failures(mdp: MDP) -> Iterator[None]:
    """Turn a solver's arithmetic errors into messages about the model."""
    try:
        yield
    except NoTotalError as error:
        state, noun = in_prose(mdp.states[error.state]), mdp.objective.noun
        gaining = "negative-cost" if mdp.objective.minimize else "positive-reward"
        cause = (
            f"unbounded value: {gaining} cycle at state {state}"
            if error.unbounded
            else f"total {noun} undefined: cycle with mixed-sign {noun}s at state {state}, "
            "whose sum has no limit"
        )
        advice = f"Use a gamma below 1, a horizon, or average {noun}"
        raise ModelError(f"{cause}. {advice}") from None
    except ArithmeticError as error:
        raise ModelError(
            f"{error}: some episodes are too long for floating point. Use a gamma below 1"
        ) from None
