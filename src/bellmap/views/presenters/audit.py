"""The description of an audit, together with whatever was audited.

The sentences are written in `audit_verdict.py`, and the tables of states in `audit_mistakes.py`.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import label_text
from bellmap.analysis.replay import optimum_to_draw, table_to_draw
from bellmap.model.mdp import MDP
from bellmap.planning.solution import ENDINGS_AVERAGE_ZERO
from bellmap.results.audit import Audit
from bellmap.results.replay import Replay
from bellmap.results.run import Run
from bellmap.results.staged_table import drawn_stages
from bellmap.views.presenters.audit_mistakes import (
    endless_states_tables,
    mistakes_tables,
    policy_name,
    worst_stage_faults,
)
from bellmap.views.presenters.audit_verdict import (
    audit_notes,
    audit_verdict,
    is_uninformative,
    telling_success,
)
from bellmap.views.presenters.base import Presenter, present, presents, presents_beside
from bellmap.views.presenters.parts import Curves, Dims, Plot, StatesView, TextTable
from bellmap.views.presenters.value_table import TablePresenter, totals_tables
from bellmap.views.presenters.wording import capitalised, number, percent, values_noun


@presents(Audit)
class AuditPresenter(Presenter[Audit]):
    """Describes an audit. The verdict is the audit's; the values and curves are its subject's."""

    def __init__(self, result: Audit, world: MDP | None = None, subject: object = None) -> None:
        """Describe an audit beside a `subject`, which by default is the run or table it graded."""
        self.result = result
        self._identify_model(result.optimal.table)
        self._is_beside_subject = subject is not None
        self._is_reachable_mistake = result.wrong & result.reachable

        if not subject:
            subject = _graded_subject(result)
        subject_presenter = present(subject, result.optimal.table.model)
        if not isinstance(subject_presenter, TablePresenter):
            raise BellmapError(f"an audit does not go with a {type(subject).__name__}")
        self._subject = subject_presenter

    def summary(self) -> list[str]:
        return self._subject.summary()

    def verdict(self) -> str:
        return audit_verdict(self.result)

    def notes(self) -> list[str]:
        return audit_notes(self.result)

    def key_figures(self) -> list[tuple[str, str]]:
        audit = self.result
        wrong_states_name = "states with a worse action"
        if (audit.circling & audit.reachable).any():
            wrong_states_name = "states to change"
        n_wrong = np.count_nonzero(self._is_reachable_mistake)
        if n_wrong == 1:
            wrong_states_name = wrong_states_name.replace("states", "state")
        figures = [
            (f"{policy_name(audit)}'s {self.objective.value_noun}", number(audit.policy_value)),
            ("the optimum", number(audit.optimal_value)),
            ("lost", number(audit.loss, 3)),
            (wrong_states_name, f"{n_wrong:,}"),
        ]
        if audit.value_error is not None:
            figures.append(("error of its Q-values", number(audit.value_error, 3)))
        success = telling_success(audit)
        if success:
            figures.append((success.verb, percent(success.probability)))
        return figures

    def states(self, dims: Dims = None) -> StatesView:
        """Return the subject's values or the policy's true ones, with the mistakes marked."""
        audit = self.result
        view = self._subject.states(dims)
        table = table_to_draw(view.table, audit)
        if table is audit.played.table:
            kind = "fitted" if self.objective.fitted else "true"
            owner = capitalised(policy_name(audit))
            view = StatesView(table, f"{owner}'s {kind} {values_noun(table)}")
        optimal = present(audit.optimal).states()
        stage = drawn_stages(view.table)
        if optimal is not None and stage is not None:
            title = f"Optimal {self.objective.value_noun}s at the same stages"
            optimal = dataclasses.replace(optimal, table=optimum_to_draw(audit, stage), title=title)
        faults = None
        if audit.stage_regret is not None:
            faults = functools.partial(worst_stage_faults, audit)
        if (audit.circling & audit.reachable).any():
            view = dataclasses.replace(view, wrong_meaning="an action that is worse, or circles")
        return dataclasses.replace(
            view,
            wrong=self._is_reachable_mistake,
            optimal=optimal,
            faults=faults,
            stage_regret=audit.stage_regret,
            occupancy=lambda: audit.played.occupancy,
            is_aside=False,
        )

    def tables(self) -> list[TextTable]:
        """List the mistakes, and then both policies' totals, or else the subject's own tables."""
        audit = self.result
        totals = {policy_name(audit): audit.played.totals, "the optimum": audit.optimal.totals}
        last_tables = totals_tables(audit.optimal.table, totals)
        if not last_tables:
            last_tables = self._subject.tables()
        return [*mistakes_tables(audit), *endless_states_tables(audit), *last_tables]

    def graphics(self) -> list[Plot]:
        return []

    def plots(self, kind: str) -> Sequence[Plot]:
        """Return the subject's plots. Those of a run's returns give way to its graded curves."""
        plots = self._subject.plots(kind)
        if plots and kind != "epsilon" and isinstance(self._subject.result, Run):
            return self.curves(self.replay())
        return plots

    def replay(self, animated: bool = True) -> Replay:
        return self._subject.replay(animated, self.result)

    def curves(self, replay: Replay | None) -> list[Curves]:
        return self._subject.curves(replay)

    def about(self) -> dict[str, Any]:
        facts = super().about()
        facts |= self._result_facts("optimal_value", "policy_value", "loss", "normalized_loss")
        if self.result.value_error is not None or self.result.diagnosis:
            facts |= self._result_facts("value_error", "cause", "diagnosis")
        if is_uninformative(self.result):
            facts["note"] = ENDINGS_AVERAGE_ZERO
        return facts

    def document(self) -> dict[str, Any]:
        """Return the audit's facts, under the key "audit" of the subject's if one was given."""
        audit = self.result
        space = audit.optimal.table.space
        success = audit.success
        document = self.about()
        document["wrong_states"] = list(map(label_text, audit.wrong_states))
        document["never_ends"] = list(map(label_text, audit.never_ends))
        document["success"] = success.probability if success else None
        document["success_is_at_goal"] = success.at_goal if success else None
        document["actions"] = space.exported_action_names()
        if audit.played.totals:
            document["totals"] = audit.played.totals
            document["optimal_totals"] = audit.optimal.totals
        if self._is_beside_subject:
            return self._subject.document() | {"audit": document}
        return document


def _graded_subject(audit: Audit) -> object:
    """Return the fullest record that an audit holds of what it graded."""
    if audit.run is not None:
        return audit.run
    if audit.believed is not None:
        return audit.believed
    return audit.played.table


@presents_beside(Audit)
def _present_with_audit(audit: Audit, result: object) -> AuditPresenter:
    if isinstance(result, Audit):
        return AuditPresenter(result)
    return AuditPresenter(audit, subject=result)
