"""Grading a run against the optimum of a model: its checkpoints closely, its end exactly."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.analysis import loss
from bellmap.analysis.comparing.trials import PolicyGrades
from bellmap.analysis.loss_parts import gaps_by_stage
from bellmap.model.mdp import MDP
from bellmap.planning.policy_values import PolicyEvaluator
from bellmap.planning.problem import Problem
from bellmap.results.run import Run
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import policy_of

# A checkpoint's loss is found to this share of what it is measured against. That is far finer than
# a curve can show, and than the 1% within which a policy counts as near the optimum.
_CURVE_RTOL = 1e-6


@dataclass(frozen=True, eq=False)
class Reference:
    """A model under one objective, with what runs on it are measured against."""

    model: MDP
    optimal: Solution
    uniform_value: float | None
    """What uniformly random play is worth, which sets the scale of the normalized loss."""
    gaps: Floats
    """For each pair, what playing it gives up: V*(s) - Q*(s, a). A horizon adds rows by stage."""

    @classmethod
    def of(cls, model: MDP) -> "Reference":
        """Solve the model, and value the uniform policy."""
        optimal = loss.optimum_of(model)
        if model.horizon is None:
            gaps = loss.action_gaps(optimal)
        else:
            gaps = gaps_by_stage(loss.problem_of_steps(model), optimal)
        return cls(
            model=model,
            optimal=optimal,
            uniform_value=loss.uniform_value_of(model),
            gaps=gaps,
        )

    @property
    def curve_error(self) -> float:
        """The error to allow in a checkpoint's loss. It is never finer than the optimum's aim."""
        optimal_value = self.optimal.start_value
        # The relative loss is a share of the first of these, and the normalized of the second.
        scales = [abs(optimal_value)]
        if self.uniform_value is not None:
            scales.append(abs(optimal_value - self.uniform_value))
        scale = min((scale for scale in scales if 0 < scale < math.inf), default=0.0)
        finest_error = loss.AUDIT_TOLERANCE.aim_for(Problem.of(self.model)).error
        return max(_CURVE_RTOL * scale, finest_error)


class CheckpointGrader:
    """Grades one run at each of its checkpoints, and then as a whole.

    It keeps nothing from other runs, so a grade does not depend on which ran in the same process.
    """

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        # Each of these gains one number at each checkpoint.
        self._losses: list[float] = []
        self._regrets: list[float] = []
        self._optimal_steps: list[float] = []

    @cached_property
    def _policy_values(self) -> PolicyEvaluator:
        """What values the deterministic policies of a model without a horizon."""
        reference = self._reference
        return PolicyEvaluator(reference.model, reference.optimal.worth, reference.curve_error)

    def _evaluate(self, table: ValueTable) -> Solution:
        """Evaluate a table's policy as an audit does."""
        model = self._reference.model
        problem = loss.problem_of_steps(model)
        policy = policy_of(model, table)
        return loss.evaluate_against(model, problem, self._reference.optimal, policy)

    def grade_checkpoint(self, table: ValueTable, visits: Ints) -> float:
        """Return the loss of the greedy policy in `table`, and note it with the regret so far.

        The regret is the sum over pairs of visits(s, a) x (V*(s) - Q*(s, a)).
        """
        if table.stages is not None:
            assert table.stages.visits is not None
            visits = table.stages.visits
        gaps = self._gaps_of(table)
        # A gap may be infinite or unknown, which must not count if the pair was never played.
        played = visits > 0
        self._regrets.append(float(visits[played] @ gaps[played]))
        self._optimal_steps.append(float(visits[gaps == 0].sum()))

        policy_loss = loss.loss_of(self._reference.optimal, self._worth_of(table))
        self._losses.append(policy_loss)
        return policy_loss

    def _gaps_of(self, table: ValueTable) -> Floats:
        """Return the gap of each of the table's pairs, or NaN for a pair that the model lacks.

        The run may number its states and pairs otherwise than the model.
        """
        model = self._reference.model
        gaps = self._reference.gaps
        if table.space is model.space:
            return gaps
        model_pairs = table.space.pairs_in(model.space)
        return np.where(model_pairs < 0, np.nan, gaps[..., model_pairs])

    def _worth_of(self, table: ValueTable) -> Floats:
        """Return what the table's policy earns on the model, in the states that it can reach."""
        model = self._reference.model
        if model.horizon is not None or table.is_random:
            return self._evaluate(table).worth
        if table.space is model.space:
            return self._policy_values.of(table.chosen)
        chosen = np.full(model.n_states, -1)
        chosen[~model.space.terminal] = np.flatnonzero(policy_of(model, table).weights)
        return self._policy_values.of(chosen)

    def final_grades(self, run: Run) -> PolicyGrades:
        """Return the grades of the finished `run`, as those of a batch of one."""
        model = self._reference.model
        optimal = self._reference.optimal
        uniform_value = self._reference.uniform_value
        # The final grade is the audit's own, so that an audit of the same run agrees with it.
        final = self._evaluate(run.table)
        losses = [*self._losses[:-1], loss.loss_of(optimal, final.worth, final.errors)]
        finite_values = np.nan_to_num(optimal.worth, posinf=0, neginf=0)

        regrets = None
        optimal_steps = None
        # States that a function has merged or renamed have no gap of their own.
        if not getattr(run.states, "function", None) and not np.isnan(self._regrets).any():
            # A run that continues another starts with that one's visits.
            regrets = np.array([self._regrets]) - self._regrets[0]
            optimal_steps = np.array([self._optimal_steps]) - self._optimal_steps[0]
        return PolicyGrades(
            losses=np.array([losses]),
            regrets=regrets,
            optimal_steps=optimal_steps,
            policy_values=np.array([final.start_value]),
            optimal_values=np.array([optimal.start_value]),
            optimal_sizes=np.array([abs(model.start @ finite_values)]),
            uniform_values=np.array([math.nan if uniform_value is None else uniform_value]),
        )
