"""Describing an audit, together with whatever was audited."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import printed
from bellmap.analysis.replay import drawn_table
from bellmap.model.mdp import MDP
from bellmap.planning.solution import ENDINGS_AVERAGE_ZERO, averages_endings, remaining_note
from bellmap.results.audit import Audit
from bellmap.results.replay import Replay
from bellmap.results.run import Run
from bellmap.views.presenters.base import Presenter, present, presents, presents_beside
from bellmap.views.presenters.parts import Curves, Dims, Plot, TextTable, ViewData
from bellmap.views.presenters.value_table import TablePresenter, totals_tables, values_noun
from bellmap.views.presenters.wording import (
    counted,
    number,
    percent,
    play_of,
    reading_notes,
    state_names,
    worth,
)

_MOST_DIGITS, _MISTAKES_SHOWN, _MISTAKES_LISTED, _ENDLESS_SHOWN = 12, 10, 5000, 20


@presents(Audit)
class AuditPresenter(Presenter[Audit]):
    """The verdict is the audit's. The values and curves are those of its `subject`."""

    def __init__(self, result: Audit, world: MDP | None = None, subject: object = None) -> None:
        self.result, self._is_beside = result, subject is not None
        self._take_scope(result.optimal.table)
        subject = subject or result.run or result.believed or result.played.table
        described = present(subject, result.optimal.table.model)
        if not isinstance(described, TablePresenter):
            raise BellmapError(f"an audit does not go with a {type(subject).__name__}")
        self._subject, self._wrong = described, result.wrong & result.reachable

    def summary(self) -> list[str]:
        return self._subject.summary()

    def verdict(self) -> str:
        audit = self.result
        if self._is_ungraded:
            earned = worth(self.objective, "0")
            return f"{earned}, which does not show that it is good: {ENDINGS_AVERAGE_ZERO}"
        clauses = [*self._loss_clauses(), self._wrong_clause()]
        if endless := np.count_nonzero(audit.endless & audit.reachable):
            clauses.append(f"it never finishes from {counted(endless, 'state')}")
        if success := audit.success:
            limit = f" within the {success.step_limit:,}-step limit" if success.step_limit else ""
            clauses.append(f"{success.verb} {percent(success.probability)} of the time{limit}")
        return "; ".join(clauses)

    @property
    def _is_ungraded(self) -> bool:
        """Whether the loss is 0 only because average reward counts every ending alike."""
        return averages_endings(self.result.optimal) and not self.result.loss

    def notes(self) -> list[str]:
        audit, run = self.result, self.result.run
        optimum_note = remaining_note(audit.optimal) if self._is_ungraded else audit.optimal.note
        found = (
            audit.note,
            run.note if run else None,
            optimum_note and f"the optimum: {optimum_note}",
            None if audit.played.converged else f"the policy: {audit.played.note}",
            self._advice(run) if run and not audit.is_near else None,
        )
        return [*filter(None, found), *reading_notes(audit.optimal.table)]

    def key_figures(self) -> list[tuple[str, str]]:
        audit, success = self.result, self.result.success
        return [
            (f"this policy's {self.objective.value_noun}", number(audit.policy_value)),
            ("the optimum", number(audit.optimal_value)),
            ("lost", number(audit.loss, 3)),
            ("states that choose worse", f"{np.count_nonzero(self._wrong):,}"),
            *([(success.verb, percent(success.probability))] if success else []),
        ]

    def states(self, dims: Dims = None) -> ViewData:
        audit, view = self.result, self._subject.states(dims)
        if (table := drawn_table(view.table, audit)) is audit.played.table:
            kind = "fitted" if self.objective.fitted else "true"
            view = ViewData(table, f"The policy's {kind} {values_noun(table)}")
        optimal = present(audit.optimal).states()
        faults = None if audit.stage_regret is None else self._faults
        view = dataclasses.replace(view, occupancy=lambda: audit.played.occupancy, is_aside=False)
        return dataclasses.replace(view, wrong=self._wrong, optimal=optimal, faults=faults)

    def tables(self) -> list[TextTable]:
        audit = self.result
        totals = {"this policy": audit.played.totals, "the optimum": audit.optimal.totals}
        own = totals_tables(audit.optimal.table, totals) or self._subject.tables()
        return [*self._mistakes(), *self._endless_states(), *own]

    def graphics(self) -> list[Plot]:
        return []

    def plots(self, kind: str) -> Sequence[Plot]:
        plots = self._subject.plots(kind)
        if plots and kind != "epsilon" and isinstance(self._subject.result, Run):
            return self.curves(self.replay())
        return plots

    def replay(self, animated: bool = True) -> Replay:
        return self._subject.replay(animated, self.result)

    def curves(self, replay: Replay | None) -> list[Curves]:
        return self._subject.curves(replay)

    def about(self) -> dict[str, Any]:
        facts = super().about() | self._fields("optimal_value policy_value loss normalized_loss")
        return facts | {"note": ENDINGS_AVERAGE_ZERO} if self._is_ungraded else facts

    def document(self) -> dict[str, Any]:
        audit, space = self.result, self.result.optimal.table.space
        own = self.about() | {
            "wrong_states": list(map(printed, audit.wrong_states)),
            "never_ends": list(map(printed, audit.never_ends)),
            "success": audit.success and audit.success.probability,
            "success_is_at_goal": audit.success and audit.success.at_goal,
            "actions": list(map(space.action_name, range(len(space.actions)))),
        }
        if audit.played.totals:
            own |= {"totals": audit.played.totals, "optimal_totals": audit.optimal.totals}
        return self._subject.document() | {"audit": own} if self._is_beside else own

    def _loss_clauses(self) -> list[str]:
        audit, digits = self.result, 4
        values = audit.policy_value, audit.optimal_value
        while (
            audit.loss
            and len({number(each, digits) for each in values}) == 1
            and digits < _MOST_DIGITS
        ):
            digits += 1
        earned = worth(self.objective, number(audit.policy_value, digits))
        best = "the optimum" if audit.optimal.converged else "the best policy found"
        if math.isinf(audit.optimal_value):
            some = np.isfinite(audit.optimal.V[audit.optimal.table.start > 0]).any()
            outcome = f"loses {number(audit.loss, 3)} against" if audit.loss else "matches"
            others = [f"from the starts that can avoid endless loss, it {outcome} {best}"]
            return [f"{earned}, as is every policy", *(others if some else [])]
        if audit.loss:
            share = self._shares()
            optimum = f"{best} is {number(audit.optimal_value, digits)}"
            return [earned, f"{optimum}, so it loses {number(audit.loss, 3)}{share}"]
        if audit.is_proved:
            return [f"{earned}, which is the optimum"]
        return [
            f"{earned}, as much as the best policy found, but no bound shows that to be optimal"
        ]

    def _shares(self) -> str:
        """Give the loss as a share of the optimum, and of random play's where that says more."""
        relative, normalized = self.result.relative_loss, self.result.normalized_loss
        shares = [percent(relative)] * (relative < 10)
        if normalized and (normalized > 2 * relative or not shares):
            much = (
                percent(normalized) + " of" if normalized < 10 else f"{number(normalized, 2)} times"
            )
            shares = [
                *(f"{each} of the optimum" for each in shares),
                f"{much} what random play loses",
            ]
        return f" ({', or '.join(shares)})" if shares else ""

    def _wrong_clause(self) -> str:
        audit = self.result
        wrong, unmet = (
            np.count_nonzero(self._wrong),
            np.count_nonzero(audit.wrong & ~audit.reachable),
        )
        if wrong:
            more = f", as do {unmet:,} that no episode can reach" if unmet else ""
            harmless = ", at no loss from the start" * (not audit.loss)
            return f"{counted(wrong, 'state', 'choose')} a worse action{harmless}{more}"
        if unmet:
            return f"only {counted(unmet, 'state')} that no episode can reach would choose worse"
        if audit.is_proved and not audit.loss:
            return "every state chooses a best action"
        return "no state can be shown to choose worse"

    def _mistakes(self) -> list[TextTable]:
        """List the states that lose most, by visits x regret, and then by regret alone."""
        audit, wrong = self.result, np.flatnonzero(self._wrong)
        if not len(wrong):
            return []
        parts = audit.loss_by_state
        order = np.lexsort(
            (-audit.regret[wrong], -(audit.regret if parts is None else parts)[wrong])
        )
        worst, rest = np.split(wrong[order], [_MISTAKES_LISTED])
        cells: dict[str, Sequence[str]] = {"state": state_names(audit.played.table, worst)}
        stages, *plays = self._at_worst_stage(worst)
        regrets = audit.regret[worst]
        if audit.stage_regret is not None:
            cells["worst stage"] = list(map(str, stages))
            regrets = audit.stage_regret[stages, worst]
        cells["plays"], cells["best"] = plays
        cells["loss each time"] = [number(regret, 3) for regret in regrets]
        more = f"an export lists another {len(rest):,}" if len(rest) else ""
        if parts is not None:
            cells["part of the loss"] = [number(part, 3) for part in parts[worst]]
            more += f", which lose {number(parts[rest].sum(), 3)}" if more else ""
        return [
            TextTable(
                "Where to change the policy",
                cells,
                ("state", "plays", "best"),
                more,
                _MISTAKES_SHOWN,
            )
        ]

    def _at_worst_stage(self, states: Ints) -> tuple[list[int], list[str], list[str]]:
        """Return the stage at which each state does worst, what it plays then, and the best."""
        audit, regret = self.result, self.result.stage_regret
        if regret is not None and audit.parts is not None:
            regret = np.where(audit.parts.any(axis=0), audit.parts, regret)
        stages = [0] * len(states) if regret is None else regret[:, states].argmax(axis=0).tolist()
        plays, best = (
            [play_of(each.table, *place) for place in zip(states, stages, strict=True)]
            for each in (audit.played, audit.optimal)
        )
        return stages, plays, best

    def _faults(self) -> dict[int, str]:
        audit, states = self.result, np.flatnonzero(self._wrong)
        assert audit.optimal.table.stages is not None
        assert audit.stage_regret is not None
        stages, plays, best = self._at_worst_stage(states)
        most = audit.optimal.table.stages.values[stages, states]
        own = most - self.objective.sign * audit.stage_regret[stages, states]
        texts = map(
            "at stage {} it plays {} (true Q-value {}), and the best is {} ({})".format,
            *(stages, plays, map(number, own), best, map(number, most)),
        )
        return dict(zip(states.tolist(), texts, strict=True))

    def _endless_states(self) -> list[TextTable]:
        states = np.flatnonzero(self.result.endless & self.result.reachable)
        names = state_names(self.result.played.table, states[:_ENDLESS_SHOWN])
        between = "; " if any(", " in name for name in names) else ", "
        listed = between.join([*names, *["..."] * (len(states) > _ENDLESS_SHOWN)])
        return [TextTable("Where it never finishes", {}, footer=listed)] if names else []

    def _advice(self, run: Run) -> str:
        settings = "alpha", "epsilon", "temperature", "bonus"
        tuned = [name for name in settings if name in run.given]
        tries = []
        if tuned and run.learner != "dqn":
            tries.append(f"leave out {' and '.join(tuned)}, whose defaults adapt to the task")
        tries.append(f"give it more steps, such as {4 * max(run.steps, 25_000):,}")
        if run.learner not in ("q-learning", "prioritized-sweeping", "differential-q", "psrl"):
            tries.append("use q-learning")
        audit = self.result
        unseen = np.count_nonzero(audit.reachable & ~run.table.visited) if audit.believed else 0
        cause = f" ({counted(unseen, 'reachable state')} went unvisited)" if unseen else ""
        return f"to close the gap{cause}, {', or '.join(tries)}"


@presents_beside(Audit)
def _beside(audit: Audit, result: object) -> AuditPresenter:
    return (
        AuditPresenter(result)
        if isinstance(result, Audit)
        else AuditPresenter(audit, subject=result)
    )
