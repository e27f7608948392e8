"""The description of a model that has not been solved."""

from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError
from bellmap.model.layout import Layout, Mark
from bellmap.model.mdp import MDP
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Plot, Sketch, TextTable
from bellmap.views.presenters.wording import LABEL_WIDTH, and_more, counted, number, shortened

# This many outcomes fit on a screen, and are enough to check that a model was read as meant.
_MOST_OUTCOMES = 30
# A map with a longer side would not fit on a screen, so its outcomes are listed instead.
_LONGEST_MAP_SIDE = 64
# The letter of each `Mark`, in the order of their values.
_MARK_LETTERS = ".#GH"


@presents(MDP)
class ModelPresenter(Presenter[MDP]):
    """Describes a model by its size, its map or its first outcomes, and a sketch."""

    def verdict(self) -> str:
        """Give the numbers of states, actions and outcomes, and the start."""
        mdp = self.result
        states = counted(mdp.n_states, "state")
        n_terminal = np.count_nonzero(mdp.space.terminal)
        if n_terminal:
            states += f" ({n_terminal:,} terminal)"
        actions = counted(mdp.n_actions, "action")
        outcomes = counted(len(mdp.dynamics.next_state), "outcome")

        starts = np.flatnonzero(mdp.start)
        if len(starts) == 1:
            (start,) = self._state_names(starts)
        else:
            start = f"one of {len(starts):,} states"
        return f"not solved yet: {states}, {actions} and {outcomes}, starting in {start}"

    def tables(self) -> list[TextTable]:
        layout = self.result.layout
        if layout and max(layout.shape) <= _LONGEST_MAP_SIDE:
            return [self._map_table(layout)]
        return [self._outcomes_table()]

    def plots(self, kind: str) -> Sequence[Plot]:
        if kind not in ("auto", "learning"):
            raise BellmapError(f"a model has no {kind} plot until it is solved")
        return [Sketch(self.result)]

    def _map_table(self, layout: Layout) -> TextTable:
        """Write the map with a letter for each cell, or the reward that a legend gave it."""
        grid = np.array(list(_MARK_LETTERS), object)[layout.marks]
        starts = np.flatnonzero(self.result.start)
        # If an episode can start in any free cell, marking them all would say nothing.
        if len(starts) < np.count_nonzero(layout.marks == Mark.FREE):
            start_rows, start_columns = layout.cell_of[starts].T
            grid[start_rows, start_columns] = "S"
        if layout.own_rewards is not None:
            has_reward = ~np.isnan(layout.own_rewards)
            grid[has_reward] = [f"{reward:+g}" for reward in layout.own_rewards[has_reward]]

        cells: dict[str, Sequence[str]] = {"": [str(row) for row in range(len(grid))]}
        for position, column in enumerate(grid.T):
            cells[str(position)] = column.tolist()
        return TextTable("Map", cells, footer="S start; G goal; H hole; # wall")

    def _outcomes_table(self) -> TextTable:
        """List the model's first outcomes, one to a row."""
        space = self.result.space
        dynamics = self.result.dynamics
        n_outcomes = len(dynamics.next_state)
        outcomes = np.arange(min(n_outcomes, _MOST_OUTCOMES))
        pairs = np.searchsorted(dynamics.offsets, outcomes, "right") - 1

        actions = space.pair_action[pairs].tolist()
        next_states = self._state_names(dynamics.next_state[outcomes])
        for row in np.flatnonzero(dynamics.terminated[outcomes]):
            next_states[row] += " (ends)"
        cells: dict[str, Sequence[str]] = {
            "state": self._state_names(space.pair_state[pairs]),
            "action": [shortened(space.action_name(action), LABEL_WIDTH) for action in actions],
            "next state": next_states,
            "probability": list(map(number, dynamics.probability_at(outcomes).tolist())),
            self.objective.noun: list(map(number, dynamics.reward[outcomes].tolist())),
        }
        return TextTable(
            "Outcomes",
            cells,
            text_columns=["state", "action", "next state"],
            footer=and_more(n_outcomes - len(outcomes)),
        )

    def _state_names(self, states: Ints) -> list[str]:
        return [shortened(name, 2 * LABEL_WIDTH) for name in self.result.space.state_names(states)]
