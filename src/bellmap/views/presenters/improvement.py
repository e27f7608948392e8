"""Describing advice from a log."""

import math
from collections.abc import Sequence
from dataclasses import asdict, astuple
from typing import Any

import numpy as np

from bellmap._util.spelling import printed
from bellmap.results.columns import Columns
from bellmap.results.improvement import Advice, Improvement, RareLoss
from bellmap.results.intervals import Interval
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Dims, Plot, Ranges, TextTable, ViewData
from bellmap.views.presenters.value_table import TablePresenter, values_noun
from bellmap.views.presenters.wording import (
    LABEL_WIDTH,
    counted,
    mixture,
    number,
    percent,
    play_of,
    shortened,
    state_names,
)

_MOST_DRAWN, _MOST_LISTED = 8, 1000
_AS_COUNTED = (
    "These sums take the log's counts as they are. A state's own figure, and the advice above, "
    "also allow for luck, so they differ."
)
ASSUMED = "this assumes that the state holds all that drove both the decisions and the outcomes"


def _rounded(interval: Interval) -> Any:
    """Return an estimate and its ends to the digits that the interval's width makes meaningful."""
    width = interval.high - interval.low
    size = max(width, 1e-6 * abs(interval.estimate))
    decimals = 1 - math.floor(math.log10(size / 2)) if 0 < size < math.inf else 0
    return tuple(round(each, decimals) + 0.0 for each in astuple(interval))


def _written(interval: Interval) -> str:
    return "{} ({} to {})".format(*(number(each, 7) for each in _rounded(interval)))


@presents(Improvement)
class ImprovementPresenter(TablePresenter[Improvement]):
    """Today's practice, the changes with their evidence, and where more data would help."""

    def heading(self) -> str:
        return f"{self.name}: {str(self.objective).removesuffix(', in a fitted model')}"

    def summary(self) -> list[str]:
        steps = counted(int(self.result.tries.sum()), "logged step")
        return [f"{steps} in {counted(self._decided(), 'state')}; the ranges are 95% intervals"]

    def full_verdict(self) -> str:
        return self.verdict()

    def verdict(self) -> str:
        result = self.result
        is_worth = "costs" if self.objective.minimize else "is worth"
        gains = "saves" if self.objective.minimize else "gains"
        parts = [f"today's practice {is_worth} {_written(result.current)}"]
        if result.is_proposed:
            effect = f"{gains} {_written(result.gain)}"
            if result.gain.estimate < 0:
                effect = f"is worse by {_written(-result.gain)}"
            parts.append(f"the given policy {is_worth} {_written(result.value)}, so it {effect}")
        elif result.changes:
            decisions = counted(result.n_changed_states, "decision")
            doubt = ", which may yet be nothing" if result.gain.low <= 0 else ""
            parts.append(f"changing {decisions} {gains} {_written(result.gain)}{doubt}")
            if result.n_changed_states < self._decided():
                parts.append("elsewhere the log shows nothing better, so keep to today's practice")
        else:
            parts.append("the log shows no change to be better, so keep to it")
        if result.changes and result.gain.estimate > 0:
            parts.append(self._rare_loss())
        return "; ".join(parts)

    def _rare_loss(self) -> str:
        """Say how large a loss that is missing from the log would cancel the gain."""
        loss, space = self.result.rare_loss, self.table.space
        noun = "saving" if self.objective.minimize else "gain"
        if loss is None:
            return f"a loss too rare to have shown in the log could cancel the {noun}"
        (state,) = state_names(self.table, np.array([space.states.index(loss.state)]))
        action = shortened(printed(loss.action), LABEL_WIDTH)
        tries = "1 try" if loss.tries == 1 else f"{loss.tries:,} tries"
        size = number(float(f"{loss.size:.2g}"), 7)
        return (
            f"a loss of {size} would cancel the {noun}, and could be too rare to have shown in "
            f"the {tries} of {action} in state {state} (a chance of {percent(loss.chance)} a try)"
        )

    def _decided(self) -> int:
        """Count the states in which the log has a decision."""
        return int(np.count_nonzero(self.table.space.visits_by_state(self.result.tries)))

    def notes(self) -> list[str]:
        return [*self.result.remarks, ASSUMED]

    def _figures(self) -> dict[str, Interval]:
        found = self.result
        figures = {"today's practice": found.current}
        if found.changes or found.is_proposed:
            figures["the given policy" if found.is_proposed else "with the changes"] = found.value
            figures["the saving" if self.objective.minimize else "the gain"] = found.gain
        return figures

    def key_figures(self) -> list[tuple[str, str]]:
        return [(name, _written(each)) for name, each in self._figures().items()]

    def tables(self) -> list[TextTable]:
        found, figures = self.result, self._figures()
        noun = "saving" if self.objective.minimize else "gain"
        changes = self._listed(found.changes[:_MOST_LISTED], "change to", f"part of the {noun}")
        trials = self._listed(found.trials, "try more of", "worth of knowing")
        worth: dict[str, Sequence[str]] = {
            "": list(figures),
            f"{self.objective.value_noun} from the start": list(map(_written, figures.values())),
        }
        more = f"An export lists all {len(found.changes):,}." * (len(found.changes) > _MOST_LISTED)
        text = "state", "today", "change to", "try more of"
        return [
            *[TextTable("What to change", changes, text, more, shown=20)] * bool(found.changes),
            *[TextTable("Where more data would help most", trials, text)] * bool(found.trials),
            *[TextTable("What it comes to", worth, [""])] * (len(figures) > 1),
        ]

    def _positions(self, listed: Sequence[Advice]) -> Any:
        return np.array([self.table.space.states.index(each.state) for each in listed], np.int64)

    def _listed(self, listed: Sequence[Advice], doing: str, worth: str) -> dict[str, Sequence[str]]:
        space, states = self.table.space, self._positions(listed)
        plays = [shortened(printed(each.action), LABEL_WIDTH) for each in listed]
        if doing == "change to":
            plays = [play_of(self.table, state) for state in states.tolist()]
        each_time = "saves each time" if self.objective.minimize else "gains each time"
        return {
            "state": state_names(self.table, states),
            "today": [
                mixture(space, state, self.result.tries, most=2) for state in states.tolist()
            ],
            doing: plays,
            "tried": [f"{each.tries:,}" for each in listed],
            each_time: [_written(each.advantage) for each in listed],
            worth: [number(each.worth, 2) for each in listed],
        }

    def states(self, dims: Dims = None) -> ViewData:
        title = f"{values_noun(self.table).capitalize()} in the fitted model"
        return ViewData(
            self.table, title, occupancy=self.occupancy, is_aside=True, remark=_AS_COUNTED
        )

    def plots(self, kind: str) -> Sequence[Plot]:
        if kind != "auto":
            return []
        figures, changes = (
            dict(list(self._figures().items())[:2]),
            self.result.changes[:_MOST_DRAWN],
        )
        title = f"{self.objective.value_noun.capitalize()} from the start"
        plots = [Ranges(title, list(figures), list(map(_rounded, figures.values())))]
        names = zip(state_names(self.table, self._positions(changes)), changes, strict=True)
        labels = [f"{name}: {printed(each.action)}" for name, each in names]
        title = f"What a change {'saves' if self.objective.minimize else 'gains'} each time"
        ranges = [_rounded(each.advantage) for each in changes]
        return plots + [Ranges(title, labels, ranges, has_zero=True)] * bool(changes)

    def graded(self) -> Presenter[Any]:
        return self

    def columns(self) -> Columns:
        return self.result.columns()

    def about(self) -> dict[str, Any]:
        figures = {name: _written(each) for name, each in self._figures().items()}
        return Presenter.about(self) | figures | {"verdict": self.verdict(), "note": ASSUMED}

    def document(self) -> dict[str, Any]:
        found = self.result

        def listed(advice: Sequence[Advice | RareLoss]) -> list[dict[str, Any]]:
            labels = ({"state": printed(a.state), "action": printed(a.action)} for a in advice)
            return [asdict(each) | named for each, named in zip(advice, labels, strict=True)]

        rare_loss = None
        if found.rare_loss is not None:
            (rare_loss,) = listed([found.rare_loss])
        chances = {printed(state): found.probabilities(state) for state in found.states}
        return Presenter.about(self) | {
            **{name: asdict(getattr(found, name)) for name in ("value", "current", "gain")},
            "policy": {
                state: printed(max(mix, key=mix.__getitem__)) if mix else None
                for state, mix in chances.items()
            },
            "probabilities": {
                state: {printed(action): chance for action, chance in mix.items()}
                for state, mix in chances.items()
            },
            "changes": listed(found.changes),
            "trials": listed(found.trials),
            "rare_loss": rare_loss,
            "verdict": self.verdict(),
            "notes": self.notes(),
        }
