"""How a result came about, moment by moment, for the report and the animation."""

from collections.abc import Sequence
from dataclasses import dataclass

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.results.value_table import ValueTable


@dataclass(frozen=True, eq=False)
class Frame:
    """One moment of a solve or of a run. Whatever is not known about it is None.

    Attributes:
        caption: The text that names the moment.
        position: Where it lies on the curves, as a sweep, a stage or a number of steps.
        table: The values and the policy at that moment.
        visits: For each state, how often the learner had acted there.
        wrong: For each state, whether the policy's action is not among the best.
        circling: For each state, whether it is wrong only because tied actions lead round for ever.
        worth: The exact value of the start under the policy.
        onward: For each state, the next one on the policy's likeliest path, or -1.
        route: Under a horizon, the likeliest path from the start, in place of `onward`.
        later: Under a horizon, the values of the next stage, from which the Q-values were computed.
        regret: After an audit, what playing the policy's action once gives up in each state.
        loss: After an audit, each state's part of the whole loss.
        true_worth: After an audit, what the policy really earns from each state. Under average
            reward it is per step.
        following: For a solver's unfinished values, a sentence that says what the next iteration
            does with these Q-values.
        stage: For a run under a horizon, the stage at which each state is shown.
    """

    caption: str
    position: float
    table: ValueTable
    visits: Ints | None = None
    wrong: Flags | None = None
    circling: Flags | None = None
    worth: float | None = None
    onward: Ints | None = None
    route: Ints | None = None
    later: Floats | None = None
    regret: Floats | None = None
    loss: Floats | None = None
    true_worth: Floats | None = None
    following: str | None = None
    stage: Ints | None = None


@dataclass(frozen=True, eq=False)
class Replay:
    """The moments of a result, in order.

    Attributes:
        frames: The moments. The last is the result itself.
        unit: What the frames' positions count, such as "steps".
        optimal: After an audit, the optimal solution to compare the frames with.
        residuals: For a solver, rows of (iteration, largest change of a value).
        start_values: For a solver, rows of (iteration or stage, value of the start), including the
            iterations that have no frame.
    """

    frames: Sequence[Frame]
    unit: str = ""
    optimal: Frame | None = None
    residuals: Floats | None = None
    start_values: Floats | None = None
