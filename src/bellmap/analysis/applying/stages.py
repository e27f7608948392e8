"""Finds the stage of a horizon that each unit is at."""

import numpy as np
import pandas

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError, require_count
from bellmap.analysis.applying.matching import distinct_texts, locate_column
from bellmap.analysis.applying.reasons import Reasons
from bellmap.parsing.headers import counts_time
from bellmap.parsing.names import cell_text, plain_name
from bellmap.parsing.numbers import read_number


def stages_of_rows(
    frame: pandas.DataFrame,
    horizon: int | None,
    given: int | str | None,
    state_columns: list[int],
    reasons: Reasons,
) -> tuple[Ints, str]:
    """Return each row's stage, and the words that say where it came from.

    Args:
        frame: The units.
        horizon: The number of stages, or None if the policy has none.
        given: The user's one stage for all rows, or the heading of the stages' column.
        state_columns: The columns that give the state, and so cannot give the stage.
        reasons: A row whose stage is not valid gets a reason here, and the stage 0.
    """
    if horizon is None:
        if given is not None:
            raise BellmapError("the policy has no horizon, and so no stages; leave out the stage")
        return np.zeros(len(frame), np.int64), ""
    if given is None:
        given = _default_stage(frame, state_columns)
    if not isinstance(given, str):
        stage = require_count("stage", given, 0, horizon - 1)
        return np.full(len(frame), stage), f" at stage {stage}"

    texts, text_of_row = distinct_texts(frame, locate_column(frame, given))
    numbers = np.array([read_number(text)[0] for text in texts])
    is_valid = (numbers >= 0) & (numbers < horizon) & (numbers == np.floor(numbers))
    reasons.add(~is_valid[text_of_row], f"its {given} is not one of the stages 0 to {horizon - 1}")
    stages = np.where(is_valid, numbers, 0).astype(np.int64)
    return stages[text_of_row], f" and {given}"


def _default_stage(frame: pandas.DataFrame, state_columns: list[int]) -> int | str:
    """Return the heading `stage`, or else 0 if no other column could be meant for the stage."""
    headings = [
        cell_text(cell) for index, cell in enumerate(frame.columns) if index not in state_columns
    ]
    for heading in headings:
        if plain_name(heading) == "stage":
            return heading
    for heading in headings:
        # A model of ageing has its age as the stage, although age may be a variable elsewhere.
        if counts_time(heading) or plain_name(heading) == "age":
            raise BellmapError(
                f"the policy depends on the stage, which the column {heading!r} may give. Say "
                f"--stage {heading} if it counts the decisions made so far, or --stage 0 if every "
                "unit is at the start (in Python, stage=)"
            )
    return 0
