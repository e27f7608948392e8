"""The description of a model that has not been solved."""

from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError, ModelError, require_count
from bellmap._util.spelling import escape_controls
from bellmap.model.layout import Layout, Mark
from bellmap.model.mdp import MDP
from bellmap.model.plain import is_ordinary
from bellmap.views.presenters.base import Presenter, presents
from bellmap.views.presenters.parts import Plot, Ranges, Sketch, TextTable
from bellmap.views.presenters.shortening import short_action_name
from bellmap.views.presenters.wording import (
    LABEL_WIDTH,
    aligned_numbers,
    and_more,
    counted,
    number,
    short_state_names,
)

# This many outcomes fit on a screen, and are enough to check that a model was read as meant.
_MOST_OUTCOMES = 30
# A map with a longer side would not fit on a screen, so its outcomes are listed instead.
_LONGEST_MAP_SIDE = 64
# The letter of each `Mark`, in the order of their values.
_MARK_LETTERS = ".#GH"
# Two amounts that differ by less than this share of their size differ only by rounding.
_ROUNDING_SHARE = 1e-13


@presents(MDP)
class ModelPresenter(Presenter[MDP]):
    """Describes a model by its size, its map or its first outcomes, and a sketch."""

    first_stage = 0
    """If the model varies by stage, the stage with which its list of outcomes begins."""

    def at_stage(self, stage: int) -> Presenter[MDP]:
        """Return a description whose list of outcomes begins at this stage."""
        horizon = self.result.horizon
        if horizon is None:
            return super().at_stage(stage)
        presenter = ModelPresenter(self.result)
        presenter.first_stage = require_count("stage", stage, 0, horizon - 1)
        return presenter

    def verdict(self) -> str:
        """Give the numbers of states, actions and outcomes, and the start."""
        mdp = self.result
        if mdp.noise is not None:
            arms = counted(mdp.n_actions, "arm")
            return f"not solved yet: {arms}, whose {self.objective.noun}s are normal"
        states = counted(mdp.n_states, "state")
        n_terminal = np.count_nonzero(terminal_states(mdp))
        if n_terminal:
            states += f" ({n_terminal:,} terminal)"
        actions = counted(mdp.n_actions, "action")
        if mdp.unlisted is not None:
            outcomes = f"up to {mdp.unlisted.n_outcomes:,} outcomes, which are not listed"
        else:
            outcomes = counted(len(mdp.stored_dynamics.next_state), "outcome")
        if mdp.staging is not None:
            outcomes += f" over {counted(mdp.staging.n_stages, 'stage')}"
        if mdp.timing is not None:
            outcomes += " with rates" if mdp.timing.is_exponential else " with durations"

        starts = np.flatnonzero(mdp.start)
        if len(starts) == 1:
            (start,) = self._state_names(starts)
        else:
            start = f"one of {len(starts):,} states"
        return f"not solved yet: {states}, {actions} and {outcomes}, starting in {start}"

    def tables(self) -> list[TextTable]:
        if self.result.noise is not None:
            return [self._arms_table(self.result.noise)]
        if self.result.unlisted is not None:
            return [self._first_pair_table()]
        layout = self.result.layout
        if layout and is_ordinary(self.result) and max(layout.shape) <= _LONGEST_MAP_SIDE:
            return [self._map_table(layout)]
        return [self._outcomes_table()]

    def plots(self, kind: str) -> Sequence[Plot]:
        if kind not in ("auto", "learning"):
            raise BellmapError(f"a model has no {kind} plot until it is solved")
        if self.result.noise is not None:
            return [self._arm_ranges(self.result.noise)]
        return [Sketch(self.result)]

    def _arms_table(self, noise: Floats) -> TextTable:
        """List a bandit's first arms."""
        means = self.result.dynamics.expected_reward[:_MOST_OUTCOMES]
        cells: dict[str, Sequence[str]] = {
            "arm": [self.result.space.action_name(arm) for arm in range(len(means))],
            f"mean {self.objective.noun}": aligned_numbers(means),
            "standard deviation": aligned_numbers(noise[: len(means)]),
        }
        footer = and_more(len(noise) - len(means))
        return TextTable("Arms", cells, text_columns=["arm"], footer=footer)

    def _arm_ranges(self, noise: Floats) -> Ranges:
        """Plot the mean of each of a bandit's first arms, and a standard deviation on each side."""
        means = self.result.dynamics.expected_reward[:_MOST_OUTCOMES].tolist()
        names = [f"arm {self.result.space.action_name(arm)}" for arm in range(len(means))]
        ranges = [
            (mean, mean - deviation, mean + deviation)
            for mean, deviation in zip(means, noise.tolist(), strict=False)
        ]
        return Ranges(f"Mean {self.objective.noun}, and one standard deviation", names, ranges)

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
        staging = self.result.staging
        dynamics = self.result.stored_dynamics
        first_row = 0 if staging is None else staging.row_offsets[self.first_stage]
        first_outcome = int(dynamics.offsets[first_row])
        n_outcomes = len(dynamics.next_state) - first_outcome
        outcomes = first_outcome + np.arange(min(n_outcomes, _MOST_OUTCOMES))
        rows = np.searchsorted(dynamics.offsets, outcomes, "right") - 1
        pairs = rows if staging is None else staging.row_pair[rows]

        cells: dict[str, Sequence[str]] = {}
        if staging is not None:
            stages = np.searchsorted(staging.row_offsets, rows, "right") - 1
            cells["stage"] = list(map(str, stages.tolist()))
        actions = space.pair_action[pairs].tolist()
        next_states = self._state_names(dynamics.next_state[outcomes])
        for row in np.flatnonzero(dynamics.terminated[outcomes]):
            next_states[row] += " (ends)"
        cells["state"] = self._state_names(space.pair_state[pairs])
        cells["action"] = [short_action_name(space, action, LABEL_WIDTH) for action in actions]
        cells["next state"] = next_states
        for header, numbers in outcome_numbers(self.result, outcomes).items():
            cells[header] = list(map(number, numbers.tolist()))
        return TextTable(
            "Outcomes",
            cells,
            text_columns=["state", "action", "next state"],
            footer=and_more(n_outcomes - len(outcomes)),
        )

    def _first_pair_table(self) -> TextTable:
        """List the outcomes of one state's first action, for a model that is too large to list."""
        mdp = self.result
        assert mdp.unlisted is not None
        state = int(np.where(mdp.space.terminal, -1, mdp.start).argmax())
        action = int(mdp.unlisted.actions_of(state, 0)[0])
        (state_name,) = self._state_names(np.array([state]))
        title = f"Outcomes of action {mdp.space.action_name(action)} in state {state_name}"
        if mdp.unlisted.n_stages is not None:
            title += ", at stage 0"
        try:
            outcomes = mdp.unlisted.possible_outcomes(mdp.space, state, mdp.actions[action], 0)
        except ModelError as error:
            return TextTable(escape_controls(title), {}, footer=str(error))
        probability, next_state, reward, ends = (each[:_MOST_OUTCOMES] for each in outcomes)
        names = self._state_names(next_state)
        for row in np.flatnonzero(ends):
            names[row] += " (ends)"
        cells: dict[str, Sequence[str]] = {
            "next state": names,
            "probability": list(map(number, probability.tolist())),
            self.objective.noun: list(map(number, reward.tolist())),
        }
        footer = and_more(len(outcomes[0]) - len(names))
        return TextTable(escape_controls(title), cells, text_columns=["next state"], footer=footer)

    def _state_names(self, states: Ints) -> list[str]:
        return short_state_names(self.result.space, states, 2 * LABEL_WIDTH)


def terminal_states(mdp: MDP) -> Flags:
    """Flag the states in which episodes end."""
    return mdp.space.terminal if mdp.staging is None else mdp.staging.terminal


def outcome_numbers(mdp: MDP, outcomes: Ints) -> dict[str, Floats]:
    """Return the numbers of some outcomes as the user gave them, under their names.

    The first is the probability or the rate, and the second is the reward. Any third is the
    duration or the reward rate.
    """
    noun = mdp.objective.noun
    probabilities = mdp.stored_dynamics.probability_at(outcomes)
    rewards = mdp.stored_dynamics.reward[outcomes]
    if mdp.timing is None:
        return {"probability": probabilities, noun: rewards}
    durations = mdp.timing.duration[outcomes]
    if not mdp.timing.is_exponential:
        return {"probability": probabilities, noun: rewards, "duration": durations}

    reward_rates = np.zeros(len(outcomes))
    if mdp.timing.reward_rate is not None:
        reward_rates = mdp.timing.reward_rate.amounts[outcomes]
    paid_over_time = reward_rates * durations
    has_own_reward = ~np.isclose(rewards, paid_over_time, rtol=_ROUNDING_SHARE, atol=0)
    # A pair without events is stored as one that stays put at the rate 1, which is the same.
    is_idle = _stays_put(mdp, outcomes) & (probabilities == 1) & (durations == 1) & ~has_own_reward
    numbers = {
        "rate": np.where(is_idle, 0.0, probabilities / durations),
        noun: np.where(has_own_reward, rewards - paid_over_time, 0.0),
    }
    if mdp.timing.reward_rate is not None:
        numbers[f"{noun} rate"] = reward_rates
    return numbers


def _stays_put(mdp: MDP, outcomes: Ints) -> Flags:
    """Flag those of some outcomes that go on in the state that they come from."""
    dynamics = mdp.stored_dynamics
    pairs = np.searchsorted(dynamics.offsets, outcomes, "right") - 1
    is_same_state = dynamics.next_state[outcomes] == mdp.space.pair_state[pairs]
    return np.asarray(is_same_state & ~dynamics.terminated[outcomes])
