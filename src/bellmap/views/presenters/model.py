"""Describing a model that has not been solved."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.model.layout import Layout, Mark
from bellmap.model.mdp import MDP
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Plot, Sketch, TextTable
from bellmap.views.presenters.wording import LABEL_WIDTH, counted, number, shortened

_MOST_ROWS, _LARGEST_MAP = 30, 64


@presents(MDP)
class ModelPresenter(Presenter[MDP]):
    """Its size, its map or its first outcomes, and a sketch."""

    def verdict(self) -> str:
        mdp, terminal = self.result, np.count_nonzero(self.result.space.terminal)
        states = counted(mdp.n_states, "state") + f" ({terminal:,} terminal)" * bool(terminal)
        sizes = f"{states}, {counted(mdp.n_actions, 'action')}"
        outcomes = counted(len(mdp.dynamics.next_state), "outcome")
        starts = np.flatnonzero(mdp.start)
        start = self._names(starts[:1])[0] if len(starts) == 1 else f"one of {len(starts):,} states"
        return f"not solved yet: {sizes} and {outcomes}, starting in {start}"

    def tables(self) -> list[TextTable]:
        layout = self.result.layout
        return [
            self._map(layout) if layout and max(layout.shape) <= _LARGEST_MAP else self._outcomes()
        ]

    def _map(self, layout: Layout) -> TextTable:
        cells = np.array(list(".#GH"), object)[layout.marks]
        starts = np.flatnonzero(self.result.start)
        if len(starts) < np.count_nonzero(layout.marks == Mark.FREE):
            cells[tuple(layout.cell_of[starts].T)] = "S"
        if layout.own_rewards is not None:
            pays = ~np.isnan(layout.own_rewards)
            cells[pays] = [f"{reward:+g}" for reward in layout.own_rewards[pays]]
        columns: dict[str, Sequence[str]] = {"": list(map(str, range(len(cells))))}
        columns |= {str(at): column.tolist() for at, column in enumerate(cells.T)}
        return TextTable("Map", columns, footer="S start; G goal; H hole; # wall")

    def _outcomes(self) -> TextTable:
        space, dynamics = self.result.space, self.result.dynamics
        shown = np.arange(min(len(dynamics.next_state), _MOST_ROWS))
        pairs = np.searchsorted(dynamics.offsets, shown, "right") - 1
        ends = np.where(dynamics.terminated[shown], " (ends)", "")
        cells: dict[str, Sequence[str]] = {
            "state": self._names(space.pair_state[pairs]),
            "action": [
                shortened(space.action_name(each), LABEL_WIDTH)
                for each in space.pair_action[pairs].tolist()
            ],
            "next state": list(
                map(str.__add__, self._names(dynamics.next_state[shown]), ends.tolist())
            ),
            "probability": list(map(number, dynamics.probability_at(shown).tolist())),
            self.objective.noun: list(map(number, dynamics.reward[shown].tolist())),
        }
        left = len(dynamics.next_state) - len(shown)
        return TextTable("Outcomes", cells, list(cells)[:3], f"and {left:,} more" * bool(left))

    def _names(self, states: Any) -> list[str]:
        return [shortened(name, 2 * LABEL_WIDTH) for name in self.result.space.state_names(states)]

    def plots(self, kind: str) -> Sequence[Plot]:
        if kind not in ("auto", "learning"):
            raise BellmapError(f"a model has no {kind} plot until it is solved")
        return [Sketch(self.result)]
