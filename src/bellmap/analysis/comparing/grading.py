"""Grading a run exactly, against the optimum of a model."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.analysis import loss
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.policy_values import PolicyValues
from bellmap.results.audit import is_near, normalized_loss, relative_loss
from bellmap.results.comparison import Trial
from bellmap.results.run import Run
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import policy_of


@dataclass(frozen=True, eq=False)
class Reference:
    """A model under one objective, with what runs on it are measured against."""

    model: MDP
    optimal: Solution
    uniform_value: float | None
    gaps: Floats

    @classmethod
    def of(cls, model: MDP) -> "Reference":
        """Solve the model, and value the uniform policy."""
        optimal = loss.optimum_of(model)
        return cls(model, optimal, loss.uniform_value_of(model), loss.action_gaps(optimal))


class CheckpointGrader:
    """Follows one run from checkpoint to checkpoint."""

    def __init__(self, reference: Reference) -> None:
        self._reference, self._values = reference, PolicyValues(reference.model)
        self._latest: dict[bytes, float] = {}
        self._regrets: list[float] = []

    def loss_of(self, table: ValueTable, visits: Ints) -> float:
        """Return what the greedy policy gives up, and note the regret so far."""
        model, chosen, gaps = self._reference.model, table.chosen, self._reference.gaps
        if table.space is not model.space:
            chosen = np.full(model.n_states, -1)
            chosen[~model.space.terminal] = np.flatnonzero(policy_of(model, table).weights)
            pairs = table.space.pairs_in(model.space)
            gaps = np.where(pairs < 0, np.nan, gaps[pairs])
        self._regrets.append(float(visits[visits > 0] @ gaps[visits > 0]))
        if (key := chosen.tobytes()) not in self._latest:
            self._latest = {key: loss.loss_of(self._reference.optimal, self._values.of(chosen))}
        return self._latest[key]

    def completed(self, trial: Trial, run: Run, steps: Ints, curve: Floats, measure: str) -> Trial:
        """Add the grades to a trial, given the losses at its checkpoints."""
        reference, optimal = self._reference, self._reference.optimal
        # The final grade is the audit's own, so that `learn` reproduces it to the last digit.
        played = evaluate(reference.model, run, loss.AUDIT_TOLERANCE)
        losses = [*curve[:-1].tolist(), loss.loss_of(optimal, played.worth, played.errors)]
        relative = [relative_loss(each, optimal) for each in losses]
        normalized = [normalized_loss(each, optimal, reference.uniform_value) for each in losses]
        far = [
            at
            for at, shares in enumerate(zip(relative, normalized, strict=True))
            if not is_near(*shares)
        ]
        settled = far[-1] + 1 if far else 0
        # States that a function has merged or renamed have no gap of their own.
        has_regret = not getattr(run.states, "function", None) and not np.isnan(self._regrets).any()
        return dataclasses.replace(
            trial,
            loss=losses[-1],
            relative_loss=relative[-1],
            normalized_loss=normalized[-1],
            policy_value=played.start_value,
            optimal_value=optimal.start_value,
            steps_to_near=int(steps[settled]) if settled < len(steps) else None,
            curve=tuple(losses if measure == "loss" else relative),
            regrets=tuple(each - self._regrets[0] for each in self._regrets) if has_regret else (),
        )
