"""Describing what happens under a policy, with its rules and its sensitivity if it has them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.spelling import printed
from bellmap.analysis.simulate import simulate
from bellmap.model.layout import Mark
from bellmap.results.columns import Columns
from bellmap.results.explanation import Explanation
from bellmap.results.occupancy import Occupancy
from bellmap.results.replay import Replay
from bellmap.views.presenters.base import Presenter, present, presents
from bellmap.views.presenters.parts import Curves, Dims, Plot, Series, Shares, TextTable, ViewData
from bellmap.views.presenters.rules import RulesPresenter
from bellmap.views.presenters.value_table import TablePresenter, values_noun
from bellmap.views.presenters.wording import (
    counted,
    number,
    percent,
    play_of,
    reading_notes,
    shortened,
    state_names,
    worth,
)

_ROWS, _LINES, _EPISODE_STEPS = 6, 6, 200


@presents(Explanation)
class ExplanationPresenter(TablePresenter[Explanation]):
    """What to do, what will then happen, and how firm that is."""

    @property
    def _known(self) -> Occupancy:
        assert self.result.occupancy is not None
        return self.result.occupancy

    def _parts(self) -> list[Presenter[Any]]:
        found = self.result
        return [present(each) for each in (found.rules, found.sensitivity) if each is not None]

    def verdict(self) -> str:
        story = self.result
        whose = "the optimal policy" if story.is_optimal else "the policy"
        earned = worth(self.objective, number(story.start_value))
        clauses = [f"{whose} {'' if self.objective.minimize else 'is '}{earned}", self._course()]
        if story.rules is not None:
            compared, count = RulesPresenter(story.rules).loss_clause(), len(story.rules)
            clauses.append(
                f"{'its rule is' if count == 1 else f'its {count:,} rules are'} {compared}"
            )
        if story.sensitivity is not None:
            clauses.append(str(present(story.sensitivity).verdict()))
        return "; ".join(clauses)

    def _course(self) -> str:
        story = self.result
        if story.endings and math.isinf(story.steps):
            return f"an episode never ends {percent(story.unfinished)} of the time"
        if story.endings:
            steps = number(story.steps, 3)
            return f"an episode lasts {steps} step{'s' * (steps != '1')} on average"
        busiest = _largest(story.shares)[:1]
        name = state_names(self.table, busiest)[0]
        return f"it spends the most time, {percent(story.shares[busiest[0]])}, in state {name}"

    def notes(self) -> list[str]:
        story, notes = self.result, [note for part in self._parts() for note in part.notes()]
        if story.rules and story.is_optimal and (story.rules.loss or story.rules.poor_unreached):
            notes.append(
                "the tables after the rules describe the optimal policy, and not the rules"
            )
        if story.step_limit and not self.objective.horizon:
            notes.append(f"the step limit of {story.step_limit:,} is left out; a horizon counts it")
        return notes + reading_notes(self.table)

    def key_figures(self) -> list[tuple[str, str]]:
        story = self.result
        figures = [(f"{self.objective.value_noun} from the start", number(story.start_value))]
        figures += [("steps an episode", number(story.steps, 3))] * math.isfinite(story.steps)
        return figures + ([("rules", f"{len(story.rules):,}")] if story.rules is not None else [])

    def tables(self) -> list[TextTable]:
        story = self.result
        rules, changes = (
            [] if each is None else present(each).tables()
            for each in (story.rules, story.sensitivity)
        )
        return [
            *rules,
            self._time(),
            *self._stages(),
            *self._endings(),
            *self._actions(),
            *super().tables(),
            *changes,
        ]

    def _time(self) -> TextTable:
        shares, table = self.result.shares, self.table
        top = _largest(shares)[:_ROWS]
        cells: dict[str, Sequence[str]] = {"state": state_names(table, top)}
        if table.stages is None:
            cells["plays"] = [play_of(table, state) for state in top.tolist()]
        cells["of the time"] = list(map(percent, shares[top]))
        title = "Where it spends its time" + " in the long run" * math.isinf(self.result.steps)
        return TextTable(title, cells, ("state", "plays"), _rest(shares, top, "state"))

    def _stages(self) -> list[TextTable]:
        if (stages := self.result.stage_shares) is None:
            return []
        shown = np.unique(np.linspace(0, len(stages) - 1, _ROWS).round().astype(int)).tolist()

        def likeliest(stage: int) -> str:
            top = _largest(stages[stage])[:3]
            parts = zip(state_names(self.table, top), stages[stage, top], strict=True)
            return "; ".join(f"{shortened(name, 30)} ({percent(share)})" for name, share in parts)

        cells: dict[str, Sequence[str]] = {
            "stage": list(map(str, shown)),
            "still going": [percent(stages[stage].sum()) for stage in shown],
            "likeliest states": list(map(likeliest, shown)),
        }
        return [TextTable("Stage by stage", cells, ["likeliest states"])]

    def _endings(self) -> list[TextTable]:
        story, chances, layout = self.result, self._known.endings, self.table.space.layout
        top = _largest(chances)[:_ROWS]
        names, shares, more = (
            state_names(self.table, top),
            [*chances[top]],
            _rest(chances, top, "ending"),
        )
        if layout:
            marks = layout.marks[tuple(layout.cell_of[top].T)].tolist()
            names = [
                name + f", a {Mark(mark).name.lower()}" * bool(mark)
                for name, mark in zip(names, marks, strict=True)
            ]
        elif len(story.last_rewards) > 1:
            names = [
                f"with a {self.objective.noun} of {number(each)}" for each in story.last_rewards
            ]
            shares, more = list(story.last_rewards.values()), ""
        if story.unfinished:
            names.append("the horizon runs out" if self.objective.horizon else "never")
            shares.append(story.unfinished)
        cells: dict[str, Sequence[str]] = {"ending": names, "chance": list(map(percent, shares))}
        return [TextTable("How an episode ends", cells, ["ending"], more)] * bool(len(top))

    def _action_shares(self) -> tuple[list[str], Floats, str]:
        space = self.table.space
        top = _largest(shares := self._known.by_action(space))[:_ROWS]
        names = [shortened(space.action_name(action), 40) for action in top.tolist()]
        return names, shares[top], _rest(shares, top, "action")

    def _actions(self) -> list[TextTable]:
        names, shares, more = self._action_shares()
        cells: dict[str, Sequence[str]] = {
            "action": names,
            "of the plays": list(map(percent, shares)),
        }
        return [TextTable("What it plays", cells, ["action"], more)] * (
            len(self.table.space.actions) > 1
        )

    def states(self, dims: Dims = None) -> ViewData:
        whose = "Optimal" if self.result.is_optimal else "The policy's"
        title = f"{whose} {values_noun(self.table)}"
        return ViewData(
            self.table, title, occupancy=self.occupancy, is_aside=True, colours_shares=True
        )

    def plots(self, kind: str) -> Sequence[Plot]:
        if kind != "auto":
            return []
        names, shares, _ = self._action_shares()
        own: list[Plot] = [*self._by_stage()] or [Shares("What it plays", names, shares.tolist())]
        return ([plot for part in self._parts() for plot in part.plots(kind)] + own)[:2]

    def _by_stage(self) -> list[Curves]:
        if (stages := self.result.stage_shares) is None:
            return []
        top = _largest(self.result.shares)[:_LINES]
        lines = zip(state_names(self.table, top), stages[:, top].T, strict=True)
        series = [Series(name, np.arange(len(stages)), chances) for name, chances in lines]
        return [Curves("The likeliest states", "stage", "chance", series, "from zero", True)]

    def curves(self, replay: Replay | None) -> list[Curves]:
        return [
            *(curve for part in self._parts() for curve in part.curves(None)),
            *self._by_stage(),
        ]

    def episode(self) -> Sequence[Any]:
        if (model := self.table.model) is None:
            return ()
        limit = min(model.step_limit or _EPISODE_STEPS, _EPISODE_STEPS)
        return simulate(model, self.result, 1, episode_limit=limit).trajectories[0]

    def graded(self) -> Presenter[Any]:
        return self

    def columns(self) -> Columns:
        return self.result.columns()

    def about(self) -> dict[str, Any]:
        rules = {} if self.result.rules is None else {"rules": str(self.result.rules)[:32_000]}
        return super().about() | self._fields("start_value steps unfinished") | rules

    def document(self) -> dict[str, Any]:
        story, rules = self.result, self.result.rules
        varied = None if story.sensitivity is None else present(story.sensitivity).document()
        stages = story.stage_shares
        return (
            super().document()
            | self.about()
            | {
                "shares": self._by_state(story.shares),
                "stage_shares": None if stages is None else list(map(self._by_state, stages)),
                "action_shares": {
                    printed(action): share for action, share in story.action_shares.items()
                },
                "endings": {printed(state): chance for state, chance in story.endings.items()},
                "rules": None if rules is None else list(map(str, rules)),
                "rules_loss": None if rules is None else rules.loss,
                "rules_poor_unreached": None if rules is None else rules.poor_unreached,
                "breakpoints": varied and varied["breakpoints"],
                "sensitivity": varied,
            }
        )


def _largest(shares: Floats) -> Ints:
    return np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]


def _rest(shares: Floats, shown: Ints, noun: str) -> str:
    others = np.count_nonzero(shares) - len(shown)
    left = np.delete(shares, shown).sum()
    return f"and {percent(left)} in {counted(others, f'other {noun}')}" if others else ""
