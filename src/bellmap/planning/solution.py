"""Turning a driver's answer, or its failure, into the user's labels, signs and words."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bellmap._util.arrays import Floats, freeze
from bellmap._util.errors import ModelError
from bellmap._util.spelling import in_prose, infinity
from bellmap.model.mdp import MDP
from bellmap.planning.answer import Answer, NoTotalError
from bellmap.planning.graph.reachability import reachable_from
from bellmap.planning.on_demand import occupancy_on_demand, totals_on_demand
from bellmap.planning.problem import Problem
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable

# This is always the last part of a solution's note. Views move it from there into their verdicts.
ENDINGS_AVERAGE_ZERO = (
    "an episode that ends averages 0 a step whatever it earned, so this objective cannot tell "
    "apart the policies that end; to compare their totals, replace --average by --gamma, such as "
    "1 or 0.99"
)
_NOTE_SEPARATOR = "; "

# A correction to a method's values is reported only if it is this many times the final bound. The
# factor is a round figure, which keeps a method from being blamed for what rounding explains.
_NOTABLE_CORRECTION_IN_BOUNDS = 4


def solution_of(
    mdp: MDP, answer: Answer, method: str, tol: Tolerance, tracker: Tracker
) -> Solution:
    """Give an answer the model's labels and signs, and note anything that is odd about it."""
    table = _value_table_of(mdp, answer)
    converged = tol.is_met(mdp, answer)

    notes = []
    if answer.note:
        notes.append(answer.note)
    elif not converged:
        notes.append(
            f"rounding keeps the bound at {answer.bound:.1e}, above the tolerance {tol.absolute:g}"
        )
    if _named_method_stalled(answer, method, tol):
        notes.append(
            f"{method} was still {answer.correction:.2g} off after {tracker.iterations:,} "
            "iterations, so policy iteration finished the job"
        )
    if np.isinf(table.V).any():
        notes.append(_endless_loss_note(mdp, table.V))
    if converged and _gains_as_much_as_ending(mdp, answer):
        notes.append(ENDINGS_AVERAGE_ZERO)

    return Solution(
        table=table,
        method=method,
        iterations=tracker.iterations,
        converged=converged,
        error_bound=answer.bound,
        note=_NOTE_SEPARATOR.join(notes) if notes else None,
        residuals=tracker.residuals,
        state_bounds=answer.errors,
        known_occupancy=occupancy_on_demand,
        known_totals=totals_on_demand,
    )


def _value_table_of(mdp: MDP, answer: Answer) -> ValueTable:
    """Return an answer's values and policy as a table, in which costs are costs again."""

    def with_model_sign(numbers: Floats) -> Floats:
        if mdp.objective.minimize:
            # Subtracting from 0, unlike negating, leaves no negative zeros.
            return freeze(0.0 - numbers)
        return freeze(numbers)

    values = with_model_sign(answer.values)
    pair_values = with_model_sign(answer.pair_values)
    table = ValueTable.over(mdp, values, pair_values, answer.chosen, answer.is_best)
    if answer.gain is not None:
        table = dataclasses.replace(table, gain=with_model_sign(answer.gain))
    if answer.stages is not None:
        stages = dataclasses.replace(answer.stages, values=with_model_sign(answer.stages.values))
        if stages.pair_values is not None:
            stages = dataclasses.replace(stages, pair_values=with_model_sign(stages.pair_values))
        table = dataclasses.replace(table, stages=stages)
    return table


def _named_method_stalled(answer: Answer, method: str, tol: Tolerance) -> bool:
    """Whether the user chose a method whose values the driver had to correct noticeably."""
    if method in ("auto", "evaluation"):
        return False
    bound = 0.0 if answer.bound is None else answer.bound
    return answer.correction > max(tol.absolute, _NOTABLE_CORRECTION_IN_BOUNDS * bound)


def _endless_loss_note(mdp: MDP, values: Floats) -> str:
    """Say which states have an infinite value. There must be at least one."""
    losing_states = np.flatnonzero(np.isinf(values))
    first_state = int(losing_states[0])
    example = in_prose(mdp.states[first_state])
    if len(losing_states) == 1:
        subject = f"state {example}"
    else:
        subject = f"{len(losing_states):,} states, such as {example},"
    return f"{subject} cannot avoid endless loss: the value is {infinity(values[first_state])}"


def _gains_as_much_as_ending(mdp: MDP, answer: Answer) -> bool:
    """Whether, under average reward, every start has a gain of 0 and an ending can be reached."""
    if answer.gain is None:
        return False
    is_start = mdp.start > 0
    errors: Floats | float = 0.0
    if answer.errors is not None:
        errors = answer.errors[is_start]
    elif answer.bound is not None:
        errors = answer.bound
    if (np.abs(answer.gain[is_start]) > errors).any():
        return False
    problem = Problem.of(mdp)
    is_reachable = reachable_from(problem, is_start)
    can_end_here = problem.states_with(problem.ending > 0)
    return bool((is_reachable & can_end_here).any())


def averages_endings(solution: Solution) -> bool:
    """Whether the solution's gain is only the 0 that every policy which ends has too."""
    return solution.note is not None and ENDINGS_AVERAGE_ZERO in solution.note


def note_without_endings(solution: Solution) -> str | None:
    """Return the solution's note without `ENDINGS_AVERAGE_ZERO`, or None if nothing is left."""
    if solution.note is None:
        return None
    note = solution.note.removesuffix(ENDINGS_AVERAGE_ZERO).removesuffix(_NOTE_SEPARATOR)
    return note or None


@contextmanager
def explaining_failures(mdp: MDP) -> Iterator[None]:
    """Turn a solver's arithmetic errors into a `ModelError` that speaks of the model."""
    try:
        yield
    except NoTotalError as error:
        raise ModelError(_describe_cycle(mdp, error)) from None
    except ArithmeticError as error:
        raise ModelError(
            f"{error}: some episodes are too long for floating point. Use a gamma below 1"
        ) from None


def _describe_cycle(mdp: MDP, error: NoTotalError) -> str:
    """Say which cycle leaves a model without an optimum at gamma 1, and what to do about it."""
    state = in_prose(mdp.states[error.state])
    noun = mdp.objective.noun
    if error.unbounded:
        kind_of_cycle = "negative-cost" if mdp.objective.minimize else "positive-reward"
        cause = f"unbounded value: {kind_of_cycle} cycle at state {state}"
    else:
        cause = (
            f"total {noun} undefined: cycle with mixed-sign {noun}s at state {state}, "
            "whose sum has no limit"
        )
    return f"{cause}. Use a gamma below 1, a horizon, or average {noun}"
