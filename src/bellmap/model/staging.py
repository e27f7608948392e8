"""How a model whose outcomes vary over a horizon is laid out.

Its space has every pair that exists at some stage. Its dynamics have a *row* for each stage and
each pair that exists then, in order of stage. `plain.py` cuts one stage's rows out as an ordinary
model. A state may have no actions at some stage, if nothing leads to it then.
"""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze, offsets_of, sizes_of_sorted
from bellmap._util.errors import ModelError, require_count, suggestion
from bellmap._util.spelling import in_prose
from bellmap.model.faults import outcome_fault
from bellmap.model.objective import Objective
from bellmap.model.outcomes import Pairs
from bellmap.model.space import Space
from bellmap.model.start import Start, start_distribution


@dataclass(frozen=True, eq=False, repr=False)
class Staging:
    """Which stage and pair each row of the dynamics belongs to."""

    row_offsets: Ints
    """The rows of stage `t` are `row_offsets[t]:row_offsets[t + 1]`."""
    row_pair: Ints
    """Per row: its pair. Within a stage, the pairs are in increasing order."""
    terminal: Flags
    """Per state: whether episodes end there.

    A state that is reached only as the horizon runs out has no actions either, but it is not
    terminal, and so it may have a final value.
    """

    @property
    def n_stages(self) -> int:
        """The number of stages that are described, which the horizon may not exceed."""
        return len(self.row_offsets) - 1

    def rows_at(self, stage: int) -> slice:
        """Return the rows of a stage."""
        return slice(int(self.row_offsets[stage]), int(self.row_offsets[stage + 1]))

    def rows_of(self, pairs: range, stage: int) -> slice:
        """Return the rows that some consecutive pairs have at a stage that the user gave."""
        rows = self.rows_at(require_count("stage", stage, 0, self.n_stages - 1))
        first, stop = np.searchsorted(self.row_pair[rows], [pairs.start, pairs.stop]).tolist()
        return slice(rows.start + first, rows.start + stop)

    def locate_row(self, space: Space, pair: int, stage: int | None) -> int:
        """Return the row of a pair at a stage that the user gave, or refuse it."""
        if stage is None:
            raise ModelError("the model varies by stage, so give the stage too")
        rows = self.rows_of(range(pair, pair + 1), stage)
        if rows.start == rows.stop:
            state = space.describe_states(space.pair_state[[pair]])
            action = space.action_name(space.pair_action[pair])
            raise ModelError(f"{state} has no action {action} at stage {stage}")
        return int(rows.start)

    def acting_at(self, space: Space, stage: int) -> Flags:
        """Flag the states that have actions at a stage."""
        is_acting = np.zeros(len(space.states), bool)
        is_acting[space.pair_state[self.row_pair[self.rows_at(stage)]]] = True
        return is_acting

    def start_distribution(self, space: Space, start: Start) -> Floats:
        """Read a start, which by default is any state that has actions at stage 0."""
        is_acting = self.acting_at(space, 0)
        if not is_acting.any():
            raise ModelError("no state has an action at stage 0; stages count from 0")
        if start is None:
            start = is_acting / is_acting.sum()
        distribution = start_distribution(space, start)
        absent_starts = np.flatnonzero((distribution > 0) & ~is_acting & ~self.terminal)
        if len(absent_starts) > 0:
            raise ModelError(
                f"an episode cannot start in {space.describe_states(absent_starts)}, "
                "for the model has no actions there at stage 0"
            )
        return distribution


def check_stages_cover(n_stages: int, objective: Objective) -> None:
    """Refuse an objective that has no horizon, or one of more than `n_stages`."""
    horizon = require_horizon(objective)
    if horizon > n_stages:
        raise ModelError(
            f"the model describes the stages 0 to {n_stages - 1:,}, which do not cover a "
            f"horizon of {horizon:,}"
        )


def require_horizon(objective: Objective, *, is_timed: bool = False) -> int:
    """Return the horizon of a model that varies by stage, refusing any other objective."""
    if is_timed:
        raise ModelError("a model may vary by stage, or have durations or rates, but not both")
    if objective.horizon is None:
        raise ModelError("the model varies by stage, so it needs a horizon: the number of stages")
    return objective.horizon


def distinct_pairs(rows: Pairs) -> tuple[Ints, Ints, Ints]:
    """Return the state and the action of each pair that some stage has, and each row's pair."""
    n_actions = len(rows.actions)
    row_keys = rows.state * np.int64(n_actions) + rows.action
    pair_keys = np.unique(row_keys)
    state, action = np.divmod(pair_keys, n_actions)
    return state, action, np.searchsorted(pair_keys, row_keys).astype(np.int32)


def staging_of(rows: Pairs, row_pair: Ints, space: Space, terminal: Flags, horizon: int) -> Staging:
    """Lay out valid, sorted rows, and refuse a step into a state that lacks the next stage.

    `terminal` flags the states that the user declared terminal.
    """
    assert rows.stage is not None
    n_stages = max(horizon, int(rows.stage[-1]) + 1)
    is_entered = np.zeros(len(space.states), bool)
    is_entered[rows.next_state[~rows.terminated]] = True
    staging = Staging(
        row_offsets=freeze(offsets_of(sizes_of_sorted(rows.stage, n_stages))),
        row_pair=freeze(row_pair),
        terminal=freeze(space.terminal & (terminal | ~is_entered)),
    )
    for stage in range(n_stages - 1):
        stage_rows = staging.rows_at(stage)
        outcomes = slice(rows.offsets[stage_rows.start], rows.offsets[stage_rows.stop])
        can_be_entered = staging.acting_at(space, stage + 1) | staging.terminal
        is_stuck = ~can_be_entered[rows.next_state[outcomes]] & ~rows.terminated[outcomes]
        if is_stuck.any():
            raise _dead_end_error(rows, space, outcomes.start + int(is_stuck.argmax()), stage + 1)
    return staging


def _dead_end_error(rows: Pairs, space: Space, outcome: int, next_stage: int) -> ModelError:
    state = int(rows.next_state[outcome])
    label = space.states[state]
    hint = ""
    if space.terminal[state] and isinstance(label, str):
        # A state that never has actions is often a misspelling of another.
        hint = suggestion(label, map(str, space.states.at(np.flatnonzero(~space.terminal))))
    fault = (
        f"leads to state {in_prose(label)}, which has no actions at stage {next_stage} "
        f"and is not terminal{hint}"
    )
    return ModelError(outcome_fault(rows, outcome, fault))
