"""The description of what happens under a policy, with its rules and sensitivity if it has them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.analysis.simulate import simulate
from bellmap.results.columns import Columns
from bellmap.results.explanation import Explanation
from bellmap.results.occupancy import Occupancy
from bellmap.results.replay import Replay
from bellmap.results.steps import units_of_time
from bellmap.views.presenters.base import Presenter, present, presents
from bellmap.views.presenters.decision import decision_clause, whole_policy_clause
from bellmap.views.presenters.endings import EndingChances
from bellmap.views.presenters.parts import Curves, Dims, Plot, Series, Shares, StatesView, TextTable
from bellmap.views.presenters.rules import RulesPresenter, exported_text
from bellmap.views.presenters.sensitivity import SensitivityPresenter
from bellmap.views.presenters.shortening import short_action_name
from bellmap.views.presenters.value_table import TablePresenter, with_printed_keys
from bellmap.views.presenters.wording import (
    ADVISED,
    GIVEN,
    LABEL_WIDTH,
    capitalised,
    counted,
    describe_play,
    largest_first,
    number,
    percent,
    sentences,
    shortened,
    start_notes,
    state_names,
    subject_after,
    values_noun,
    worth_clause,
)

# An explanation prints several tables, so each has few rows.
_MOST_ROWS = 6
# A stage's likeliest states, or actions, share one line of a table.
_NAMES_PER_STAGE = 3
_STAGE_NAME_WIDTH = 30
# A figure has room for this many plots beside the states, and a plot for this many lines.
_MOST_PLOTS = 2
_MOST_LINES = 6
# The episode of a GIF is cut here, so that one that never ends still makes a short film.
_MOST_EPISODE_STEPS = 200

_ACTIONS_TITLE = "How often each action comes up"


@presents(Explanation)
class ExplanationPresenter(TablePresenter[Explanation]):
    """Describes what to do, what will then happen, and how firm that advice is."""

    @property
    def _exact_occupancy(self) -> Occupancy:
        """Where the policy spends its time, which an explanation always knows."""
        assert self.result.occupancy is not None
        return self.result.occupancy

    @cached_property
    def _endings(self) -> EndingChances:
        occupancy = self._exact_occupancy
        return EndingChances(
            space=self.table.space,
            ended=occupancy.endings,
            unfinished=occupancy.unfinished,
            unfinished_name="the horizon runs out" if self.objective.horizon else "never",
            at_horizon=occupancy.at_horizon,
            last_rewards=self.result.last_rewards,
            noun=self.objective.noun,
        )

    def _attached_presenters(self) -> list[Presenter[Any]]:
        """Return the presenters of the rules and of the sensitivity, of those that it has."""
        attached = (self.result.rules, self.result.sensitivity)
        return [present(result) for result in attached if result is not None]

    @property
    def _policy_name(self) -> str:
        if self.result.is_optimal:
            return ADVISED
        return GIVEN if self.result.is_given else "the policy"

    def verdict(self) -> str:
        """Say what to do and what it is worth, and then how firm that is, or how episodes go."""
        explanation = self.result
        value = number(explanation.start_value)
        decision = self._decision_clause()
        rules_clause = self._rules_clause()
        if explanation.sensitivity is None:
            last_clause = self._episode_clause()
        else:
            just_named = None if rules_clause else self._policy_name
            last_clause = SensitivityPresenter(explanation.sensitivity).firmness_clause(just_named)
        worth = worth_clause(subject_after(decision, self._policy_name), self.objective, value)
        return sentences(decision, worth, rules_clause, last_clause)

    @property
    def _rules_are_the_policy(self) -> bool:
        """Whether there are rules, of the same origin as the policy and with the same value."""
        rules = self.result.rules
        if rules is None or rules.is_given != self.result.is_given:
            return False
        if self.result.is_optimal:
            return not rules.loss and not rules.poor_unreached
        return math.isclose(rules.start_value, self.result.start_value)

    def _decision_clause(self) -> str | None:
        """Give the advice, or say whether to keep a given policy, if its rules show that."""
        explanation = self.result
        rules = explanation.rules
        if rules is None or not self._rules_are_the_policy:
            return decision_clause(self.table) if explanation.is_optimal else None
        if explanation.is_optimal:
            return whole_policy_clause(self.table) or RulesPresenter(rules).advice_clause()
        return RulesPresenter(rules).keep_or_change_clause() if explanation.is_given else None

    def _rules_clause(self) -> str | None:
        """Compare the rules with the optimum, unless they are the advised policy itself."""
        rules = self.result.rules
        if rules is None or (self._rules_are_the_policy and self.result.is_optimal):
            return None
        subject = f"following the {counted(len(rules), 'rule')}"
        if self._rules_are_the_policy:
            subject = "that"
        return f"{subject} is {RulesPresenter(rules).loss_clause()}"

    def _episode_clause(self) -> str:
        """Say how long an episode lasts and how it ends, or else where most time is spent."""
        explanation = self.result
        if not explanation.endings:
            busiest = largest_first(explanation.shares)[:1]
            name = state_names(self.table, busiest)[0]
            share = percent(explanation.shares[busiest[0]])
            return f"the most time, {share}, is spent in state {name}"
        if math.isinf(explanation.steps):
            return f"an episode never ends {percent(explanation.unfinished)} of the time"
        steps = number(explanation.steps, 3)
        unit = "step" if steps == "1" else "steps"
        length = f"{steps} {unit}"
        if explanation.duration is not None:
            length = f"{units_of_time(explanation.duration)} ({length})"
        endings = self._endings.clause()
        if not endings:
            return f"an episode lasts {length} on average"
        return f"an episode lasts {length} on average, and ends {endings}"

    def notes(self) -> list[str]:
        """Give the notes of the rules and the sensitivity, and say what the tables leave out."""
        explanation = self.result
        notes = []
        for presenter in self._attached_presenters():
            notes += presenter.notes()
        if explanation.sensitivity is not None:
            # The verdict has no room for these beside the range in which it holds.
            worst_case = SensitivityPresenter(explanation.sensitivity).worst_case_clause()
            notes += filter(None, [worst_case, self._episode_clause()])
        rules = explanation.rules
        if rules and explanation.is_optimal and (rules.loss or rules.poor_unreached):
            notes.append(f"the tables after the rules describe {ADVISED}, and not the rules")
        step_limit = explanation.step_limit
        if step_limit and not self.objective.horizon:
            remedy = "simulate" if self.objective.timed else "a horizon"
            notes.append(f"the step limit of {step_limit:,} is left out; {remedy} counts it")
        return notes + start_notes(self.table)

    def key_figures(self) -> list[tuple[str, str]]:
        explanation = self.result
        figures = [(f"{self.objective.value_noun} from the start", number(explanation.start_value))]
        if math.isfinite(explanation.steps):
            figures.append(("steps an episode", number(explanation.steps, 3)))
            if explanation.duration is not None:
                figures.append(("units of time an episode", number(explanation.duration, 3)))
        if explanation.rules is not None:
            figures.append(("rules", f"{len(explanation.rules):,}"))
        return figures

    def tables(self) -> list[TextTable]:
        """Return the rules, then when the best action changes, then what happens."""
        explanation = self.result
        tables = []
        for presenter in self._attached_presenters():
            tables += presenter.tables()
        tables.append(self._time_table())
        if explanation.stage_shares is not None:
            tables.append(self._stages_table(explanation.stage_shares))
        tables += self._endings.tables()
        if len(self.table.space.actions) > 1:
            tables.append(self._actions_table())
            if explanation.stage_action_shares is not None:
                tables.append(self._stage_actions_table(explanation.stage_action_shares))
        return tables + super().tables()

    def _time_table(self) -> TextTable:
        """List the states in which the policy spends the most time."""
        table = self.table
        shares = self.result.shares
        states = largest_first(shares)[:_MOST_ROWS]
        cells: dict[str, Sequence[str]] = {"state": state_names(table, states)}
        cells["time spent there"] = list(map(percent, shares[states]))
        if table.stages is None:
            cells["action there"] = [describe_play(table, state) for state in states.tolist()]
        title = f"Where {self._policy_name} spends its time"
        if math.isinf(self.result.steps):
            title += " in the long run"
        footer = _remainder_text(shares, states, "state")
        return TextTable(title, cells, text_columns=("state", "action there"), footer=footer)

    def _stages_table(self, stage_shares: Floats) -> TextTable:
        """List some evenly spaced stages, with the chance of getting there, and in what state."""
        stages = _spaced_stages(len(stage_shares))
        cells: dict[str, Sequence[str]] = {
            "stage": list(map(str, stages)),
            "still going": [percent(stage_shares[stage].sum()) for stage in stages],
            "likeliest states": [self._likeliest_states(stage_shares[stage]) for stage in stages],
        }
        return TextTable("Stage by stage", cells, text_columns=["likeliest states"])

    def _likeliest_states(self, chances: Floats) -> str:
        states = largest_first(chances)[:_NAMES_PER_STAGE]
        return _names_with_chances(state_names(self.table, states), chances[states])

    def _stage_actions_table(self, stage_action_shares: Floats) -> TextTable:
        """List what the episodes that are still going play, at some evenly spaced stages."""
        n_reached = int(stage_action_shares.any(axis=1).sum())
        stages = _spaced_stages(max(n_reached, 1))
        plays = []
        for chances in stage_action_shares[stages]:
            actions = largest_first(chances)[:_NAMES_PER_STAGE]
            shares = chances[actions] / chances.sum()
            plays.append(_names_with_chances(self._action_names(actions), shares))
        cells: dict[str, Sequence[str]] = {
            "stage": list(map(str, stages)),
            "likeliest actions": plays,
        }
        title = "How often each action comes up, stage by stage"
        return TextTable(title, cells, text_columns=["likeliest actions"])

    def _actions_table(self) -> TextTable:
        shares = self._exact_occupancy.by_action(self.table.space)
        actions = largest_first(shares)[:_MOST_ROWS]
        header = "share of the time" if self.objective.timed else "share of all decisions"
        cells: dict[str, Sequence[str]] = {
            "action": self._action_names(actions),
            header: list(map(percent, shares[actions])),
        }
        footer = _remainder_text(shares, actions, "action")
        return TextTable(_ACTIONS_TITLE, cells, text_columns=["action"], footer=footer)

    def _action_names(self, actions: Ints) -> list[str]:
        space = self.table.space
        return [short_action_name(space, action, LABEL_WIDTH) for action in actions.tolist()]

    def states(self, dims: Dims = None) -> StatesView:
        qualifier = "Optimal" if self.result.is_optimal else f"{capitalised(self._policy_name)}'s"
        title = f"{qualifier} {values_noun(self.table)}"
        return StatesView(
            self.table, title, occupancy=self.occupancy, is_aside=True, colours_shares=True
        )

    def plots(self, kind: str) -> Sequence[Plot]:
        """Plot any rules and sensitivity, then the stages or actions, then the endings."""
        if kind != "auto":
            return []
        plots: list[Plot] = []
        for presenter in self._attached_presenters():
            plots += presenter.plots(kind)
        if self.result.stage_shares is None:
            plots.append(self._actions_plot())
        else:
            plots.append(self._stage_curves(self.result.stage_shares))
        plots += self._endings.plots()
        return plots[:_MOST_PLOTS]

    def _actions_plot(self) -> Shares:
        shares = self._exact_occupancy.by_action(self.table.space)
        actions = largest_first(shares)[:_MOST_ROWS]
        title = f"{_ACTIONS_TITLE}, by time" if self.objective.timed else _ACTIONS_TITLE
        return Shares(title, self._action_names(actions), shares[actions].tolist())

    def _stage_curves(self, stage_shares: Floats) -> Curves:
        """Plot the chance of each of the likeliest states against the stage."""
        states = largest_first(self.result.shares)[:_MOST_LINES]
        names = state_names(self.table, states)
        stages = np.arange(len(stage_shares))
        series = [
            Series(name, stages, chances)
            for name, chances in zip(names, stage_shares[:, states].T, strict=True)
        ]
        title = "The likeliest states"
        return Curves(title, "stage", "chance", series, scale="from zero", has_legend=True)

    def curves(self, replay: Replay | None) -> list[Curves]:
        curves = []
        for presenter in self._attached_presenters():
            curves += presenter.curves(None)
        if self.result.stage_shares is not None:
            curves.append(self._stage_curves(self.result.stage_shares))
        return curves

    def episode(self) -> Sequence[Any]:
        """Play one episode of the policy. A result from a file has no model to play it in."""
        model = self.table.model
        if model is None:
            return ()
        limit = _MOST_EPISODE_STEPS
        if model.step_limit:
            limit = min(model.step_limit, limit)
        return simulate(model, self.result, 1, episode_limit=limit).trajectories[0]

    def graded(self) -> Presenter[Any]:
        """Return this description as it is, since its values are already the true ones."""
        return self

    def columns(self) -> Columns:
        return self.result.columns()

    def about(self) -> dict[str, Any]:
        facts = super().about() | self._result_facts("start_value", "steps", "unfinished")
        if self.result.duration is not None:
            facts["duration"] = self.result.duration
        if self.result.rules is not None:
            facts["rules"] = exported_text(self.result.rules)
        return facts

    def document(self) -> dict[str, Any]:
        """Return the values and the shares, with null for each part that the explanation lacks."""
        explanation = self.result
        document = super().document() | self.about()
        document["shares"] = self._by_state(explanation.shares)
        document["stage_shares"] = None
        if explanation.stage_shares is not None:
            document["stage_shares"] = list(map(self._by_state, explanation.stage_shares))
        document["action_shares"] = with_printed_keys(explanation.action_shares)
        document["stage_action_shares"] = None
        if explanation.stage_action_shares is not None:
            document["stage_action_shares"] = [
                dict(zip(document["action_shares"], chances, strict=True))
                for chances in explanation.stage_action_shares.tolist()
            ]
        document |= self._endings.document()

        rules = explanation.rules
        document["rules"] = None if rules is None else list(map(str, rules))
        document["rules_loss"] = None if rules is None else rules.loss
        document["rules_poor_unreached"] = None if rules is None else rules.poor_unreached

        sensitivity = explanation.sensitivity
        document["breakpoints"] = None if sensitivity is None else sensitivity.breakpoints
        document["sensitivity"] = None if sensitivity is None else present(sensitivity).document()
        return document


def _spaced_stages(n_stages: int) -> list[int]:
    """Return as many evenly spaced stages as a table has rows for."""
    spaced = np.linspace(0, n_stages - 1, _MOST_ROWS)
    return list(np.unique(spaced.round().astype(int)).tolist())


def _names_with_chances(names: Sequence[str], chances: Floats) -> str:
    return "; ".join(
        f"{shortened(name, _STAGE_NAME_WIDTH)} ({percent(chance)})"
        for name, chance in zip(names, chances, strict=True)
    )


def _remainder_text(shares: Floats, listed: Ints, noun: str) -> str:
    """Sum up the shares that a table does not list, as in "and 12% in 3 other states"."""
    n_others = np.count_nonzero(shares) - len(listed)
    if not n_others:
        return ""
    remainder = np.delete(shares, listed).sum()
    return f"and {percent(remainder)} in {counted(n_others, f'other {noun}')}"
