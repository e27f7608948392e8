"""The description of advice from a log, which `improve` returns.

"Today's practice" is the policy that the log shows. A change is an action that the advice plays in
its place, and a trial is an action of which more data would help most.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.spelling import label_text
from bellmap.results.columns import Columns
from bellmap.results.improvement import Advice, Improvement, RareLoss
from bellmap.results.intervals import Interval
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Dims, Plot, Ranges, StatesView, TextTable
from bellmap.views.presenters.value_table import TablePresenter, with_printed_keys
from bellmap.views.presenters.wording import (
    ADVISED,
    GIVEN,
    LABEL_WIDTH,
    action_mixture,
    capitalised,
    counted,
    describe_play,
    from_the_start,
    joined,
    number,
    percent,
    period_phrase,
    places_in_prose,
    play_in_prose,
    rounded,
    sentences,
    shortened,
    state_names,
    values_noun,
    worth_verb,
)

# The largest changes come first. A figure has room for few, a screen for more, and a page scrolls.
_MOST_CHANGES_DRAWN = 8
_MOST_CHANGES_PRINTED = 20
_MOST_CHANGES_LISTED = 1000
# A verdict spells out the changes of up to this many states.
_MOST_CHANGES_IN_VERDICT = 3
# The table is wide, so it names only this many of the actions that a state plays today.
_MOST_ACTIONS_TODAY = 2
# However narrow its interval, an estimate is rounded as if that had this share of its size.
_LEAST_RELATIVE_WIDTH = 1e-6
# A number that is already rounded is written to this many digits, so that it loses none.
_ALL_DIGITS = 7

_TEXT_COLUMNS = ("state", "today", "change to", GIVEN, "try more of")
_SUMS_REMARK = (
    "These sums take the log's counts as they are. A state's own figure, and the advice above, "
    "also allow for luck, so they differ."
)
_ONE_UNIT = (
    "the figures are for one unit, such as one machine or customer, and not for all together"
)
_ASSUMPTION = "this assumes that the state holds all that drove both the decisions and the outcomes"


@presents(Improvement)
class ImprovementPresenter(TablePresenter[Improvement]):
    """Describes today's practice, the changes with their evidence, and the trials."""

    @property
    def _gain_noun(self) -> str:
        return "saving" if self.objective.minimize else "gain"

    @property
    def _gain_verb(self) -> str:
        return "saves" if self.objective.minimize else "gains"

    @property
    def _n_decided_states(self) -> int:
        """The number of states in which the log has a decision."""
        visits = self.table.space.visits_by_state(self.result.tries)
        return int(np.count_nonzero(visits))

    def heading(self) -> str:
        objective = str(self.objective).removesuffix(", in a fitted model")
        return f"{self.name}: {objective}"

    def summary(self) -> list[str]:
        steps = counted(int(self.result.tries.sum()), "logged step")
        states = counted(self._n_decided_states, "state")
        return [f"{steps} in {states}; the ranges are 95% intervals"]

    def full_verdict(self) -> str:
        """Return the verdict with no warning of a fitted model, which its intervals allow for."""
        return self.verdict()

    def verdict(self) -> str:
        """Say what to do, what that gains over today's practice, and how sure that is."""
        advice = self.result
        current = f"today's practice {worth_verb(self.objective)} {_interval_text(advice.current)}"
        period = period_phrase(self.objective)
        if not self._has_other_policy:
            decision = "keep to today's practice, since the log shows no change to be better"
            return sentences(decision, f"{from_the_start(self.objective, current)}, {period}")

        if advice.is_proposed:
            decision = self._proposal_decision()
            subject = GIVEN
        else:
            decision = self._changes_decision()
            subject = f"changing {counted(advice.n_changed_states, 'decision')}"
        gain = advice.gain
        verb = self._gain_verb
        if gain.estimate < 0:
            gain = -gain
            verb = "does worse by"
        estimate, low, high = _interval_numbers(gain)
        amount = from_the_start(self.objective, f"about {estimate}")
        has_gain = advice.changes and advice.gain.estimate > 0
        return sentences(
            decision,
            f"{subject} {verb} {amount}, {period}",
            f"the 95% interval is {low} to {high}{self._doubt_phrase()}",
            current,
            self._rare_loss_clause() if has_gain else None,
        )

    def _doubt_phrase(self) -> str:
        """Say if the interval reaches the other side of 0."""
        gain = self.result.gain
        if gain.estimate < 0:
            return ", so it may be better after all" if gain.high > 0 else ""
        if gain.low < 0:
            return f", so the {self._gain_noun} may be a loss"
        return f", so the {self._gain_noun} may be nothing" if gain.low == 0 else ""

    def _proposal_decision(self) -> str:
        gain = self.result.gain
        if gain.low > 0:
            return f"adopt {GIVEN}"
        if gain.high < 0:
            return f"keep to today's practice, which is better than {GIVEN}"
        return f"keep to today's practice for now, since the log does not show {GIVEN} to be better"

    def _changes_decision(self) -> str:
        """Name the changes if they are few, or else the largest, and say to keep the rest."""
        advice = self.result
        states = np.array(list(dict.fromkeys(self._state_positions(advice.changes).tolist())))
        named = states[:_MOST_CHANGES_IN_VERDICT]
        changes = [
            f"{play_in_prose(self.table, state)} in {place}"
            for state, place in zip(named.tolist(), places_in_prose(self.table, named), strict=True)
        ]
        is_sure = advice.gain.low > 0
        doubt = "" if is_sure else ", though the log cannot show that this pays"
        if len(states) > len(named):
            verb = "make" if is_sure else "consider"
            clauses = [f"{verb} the {len(states):,} advised changes{doubt}"]
            clauses.append(f"the largest is to choose {changes[0]}")
        else:
            verb = "choose" if is_sure else "consider choosing"
            clauses = [f"{verb} {joined(changes)}{doubt}"]
        if len(states) < self._n_decided_states:
            clauses.append("elsewhere keep to today's practice")
        return sentences(*clauses)

    def _rare_loss_clause(self) -> str:
        """Say how large a loss that is missing from the log would cancel the gain."""
        loss = self.result.rare_loss
        if loss is None:
            return f"a loss too rare to have shown in the log could cancel the {self._gain_noun}"
        (place,) = places_in_prose(self.table, self._state_positions([loss]))
        action = shortened(label_text(loss.action), LABEL_WIDTH)
        tries = "1 try" if loss.tries == 1 else f"{loss.tries:,} tries"
        size = number(float(f"{loss.size:.2g}"), _ALL_DIGITS)
        return (
            f"a mishap with a chance of {percent(loss.chance)} a try could be too rare to have "
            f"shown in the {tries} of {action} in {place}. If there is one, and it loses {size} "
            f"each time, it would cancel the {self._gain_noun}"
        )

    def notes(self) -> list[str]:
        return [_ONE_UNIT, *self.result.remarks, _ASSUMPTION]

    @property
    def _has_other_policy(self) -> bool:
        """Whether there is a policy to set beside today's practice."""
        return bool(self.result.changes) or self.result.is_proposed

    def _policy_values(self) -> dict[str, Interval]:
        """Return, by name, the start's value under today's practice and under any other policy."""
        advice = self.result
        values = {"today's practice": advice.current}
        if self._has_other_policy:
            values[GIVEN if advice.is_proposed else ADVISED] = advice.value
        return values

    def key_figures(self) -> list[tuple[str, str]]:
        figures = self._policy_values()
        if self._has_other_policy:
            figures[f"the {self._gain_noun}"] = self.result.gain
        return [(name, _interval_text(interval)) for name, interval in figures.items()]

    def tables(self) -> list[TextTable]:
        tables = []
        if self.result.changes:
            tables.append(self._changes_table())
        if self.result.trials:
            tables.append(self._trials_table())
        if self._has_other_policy:
            tables.append(self._figures_table())
        return tables

    def _changes_table(self) -> TextTable:
        changes = self.result.changes
        listed = changes[:_MOST_CHANGES_LISTED]
        plays = list(map(self._new_play_text, self._state_positions(listed).tolist()))
        title = "What to change"
        header = "change to"
        if self.result.is_proposed:
            title = f"Where {GIVEN} differs from today's practice"
            header = GIVEN
        cells = self._advice_cells(listed, header, plays, f"part of the {self._gain_noun}")
        footer = ""
        if len(listed) < len(changes):
            footer = f"An export lists all {len(changes):,}."
        return TextTable(title, cells, _TEXT_COLUMNS, footer, _MOST_CHANGES_PRINTED)

    def _new_play_text(self, state: int) -> str:
        """Name the new action, with "always" if it is today's usual one and so looks unchanged."""
        play = describe_play(self.table, state)
        pairs = np.array(self.table.space.pairs_of(state))
        usual_pair = pairs[self.result.tries[pairs].argmax()]
        is_only_play = self.table.weights_at(0)[usual_pair] == 1
        return f"always {play}" if is_only_play else play

    def _trials_table(self) -> TextTable:
        trials = self.result.trials
        actions = [shortened(label_text(trial.action), LABEL_WIDTH) for trial in trials]
        cells = self._advice_cells(trials, "try more of", actions, f"{self._gain_noun} if you knew")
        footer = (
            f"The last column is the further {self._gain_noun} to expect from learning what the "
            "action really does."
        )
        return TextTable("Where more data would help most", cells, _TEXT_COLUMNS, footer)

    def _advice_cells(
        self, rows: Sequence[Advice], action_header: str, actions: list[str], worth_header: str
    ) -> dict[str, Sequence[str]]:
        """Return the columns of a table of changes or of trials."""
        states = self._state_positions(rows)
        todays_plays = [
            action_mixture(self.table.space, state, self.result.tries, _MOST_ACTIONS_TODAY)
            for state in states.tolist()
        ]
        return {
            "state": state_names(self.table, states),
            "today": todays_plays,
            action_header: actions,
            "times tried": [f"{row.tries:,}" for row in rows],
            f"{self._gain_verb} each time": [_interval_text(row.advantage) for row in rows],
            worth_header: [number(row.worth, 2) for row in rows],
        }

    def _figures_table(self) -> TextTable:
        figures = dict(self.key_figures())
        cells: dict[str, Sequence[str]] = {
            "": list(figures),
            f"{self.objective.value_noun} from the start": list(figures.values()),
        }
        footer = f"A {self._gain_noun} below 0 is a loss." if self.result.gain.low < 0 else ""
        return TextTable("What it comes to", cells, text_columns=[""], footer=footer)

    def _state_positions(self, rows: Sequence[Advice | RareLoss]) -> Ints:
        states = self.table.space.states
        return np.array([states.index(row.state) for row in rows], np.int64)

    def states(self, dims: Dims = None) -> StatesView:
        policy = GIVEN if self.result.is_proposed else ADVISED
        title = f"{capitalised(policy)}'s {values_noun(self.table)} in the fitted model"
        return StatesView(
            self.table, title, occupancy=self.occupancy, is_aside=True, remark=_SUMS_REMARK
        )

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot the intervals of the policies' values, and those of the largest changes."""
        if kind != "auto":
            return []
        values = self._policy_values()
        title = f"{self.objective.value_noun.capitalize()} from the start"
        plots = [Ranges(title, list(values), list(map(_rounded_interval, values.values())))]
        if self.result.changes:
            plots.append(self._changes_plot())
        return plots

    def _changes_plot(self) -> Ranges:
        changes = self.result.changes[:_MOST_CHANGES_DRAWN]
        states = state_names(self.table, self._state_positions(changes))
        names = [
            f"{state}: {label_text(change.action)}"
            for state, change in zip(states, changes, strict=True)
        ]
        ranges = [_rounded_interval(change.advantage) for change in changes]
        subject = GIVEN if self.result.is_proposed else "a change"
        return Ranges(f"What {subject} {self._gain_verb} each time", names, ranges, has_zero=True)

    def graded(self) -> Presenter[Any]:
        """Return this description as it is, since there is no true model to audit it in."""
        return self

    def columns(self) -> Columns:
        return self.result.columns()

    def about(self) -> dict[str, Any]:
        facts = self._model_facts()
        facts.update(self.key_figures())
        facts["verdict"] = self.verdict()
        facts["note"] = _ASSUMPTION
        return facts

    def document(self) -> dict[str, Any]:
        """Return the intervals, the advised policy, and the evidence for each change and trial."""
        advice = self.result
        policy: dict[str, str | None] = {}
        probabilities = {}
        for state in advice.states:
            key = label_text(state)
            chances = advice.probabilities(state)
            probabilities[key] = with_printed_keys(chances)
            # A state has no chances if the log has no decision in it.
            policy[key] = label_text(max(chances, key=chances.__getitem__)) if chances else None

        rare_loss = None if advice.rare_loss is None else _row_document(advice.rare_loss)
        return self._model_facts() | {
            "value": asdict(advice.value),
            "current": asdict(advice.current),
            "gain": asdict(advice.gain),
            "policy": policy,
            "probabilities": probabilities,
            "changes": [_row_document(change) for change in advice.changes],
            "trials": [_row_document(trial) for trial in advice.trials],
            "rare_loss": rare_loss,
            "verdict": self.verdict(),
            "notes": self.notes(),
        }


def _row_document(row: Advice | RareLoss) -> dict[str, Any]:
    return asdict(row) | {"state": label_text(row.state), "action": label_text(row.action)}


def _rounded_interval(interval: Interval) -> tuple[float, float, float]:
    """Round an estimate and its two ends at the second digit of the interval's half-width."""
    width = max(interval.high - interval.low, _LEAST_RELATIVE_WIDTH * abs(interval.estimate))
    decimals = 0
    if 0 < width < math.inf:
        decimals = 1 - math.floor(math.log10(width / 2))
    return (
        rounded(interval.estimate, decimals),
        rounded(interval.low, decimals),
        rounded(interval.high, decimals),
    )


def _interval_numbers(interval: Interval) -> list[str]:
    return [number(value, _ALL_DIGITS) for value in _rounded_interval(interval)]


def _interval_text(interval: Interval) -> str:
    """Write an estimate with its interval, as in "410 (380 to 450)"."""
    estimate, low, high = _interval_numbers(interval)
    return f"{estimate} ({low} to {high})"
