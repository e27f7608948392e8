"""The states in which an audited policy goes wrong: it chooses a worse action, or never finishes.

A state's regret is what one play of the policy's action gives up there, V*(s) - Q*(s, a). Its part
of the loss is that times the policy's discounted visits. Only reachable states are listed.
"""

from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Ints
from bellmap.results.audit import Audit
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import TextTable
from bellmap.views.presenters.wording import (
    GIVEN,
    LEARNED,
    describe_play,
    number,
    places_in_prose,
    play_in_prose,
    state_names,
)

# The terminal prints the few worst mistakes. A page can scroll, so it lists many more.
_MOST_MISTAKES_PRINTED = 10
_MOST_MISTAKES_LISTED = 5000
# The states that never finish are named in one line of running text.
_MOST_ENDLESS_NAMED = 20


def policy_name(audit: Audit) -> str:
    """Call the audited policy by where it came from."""
    return GIVEN if audit.run is None and audit.believed is None else LEARNED


def _ranked_mistakes(audit: Audit) -> Ints:
    """Rank the wrong states by their part of the loss if that is known, and then by regret."""
    mistakes = np.flatnonzero(audit.wrong & audit.reachable)
    if len(mistakes) == 0:
        return mistakes
    first_key = audit.regret if audit.loss_by_state is None else audit.loss_by_state
    return mistakes[np.lexsort((-audit.regret[mistakes], -first_key[mistakes]))]


def first_change(audit: Audit) -> str | None:
    """Name the change that matters most, as in "from wait to offer in quiet", if there is one."""
    worst = _ranked_mistakes(audit)[:1]
    if len(worst) == 0:
        return None
    (stage,) = _worst_stages(audit, worst)
    best = play_in_prose(audit.optimal.table, worst[0], stage)
    (place,) = places_in_prose(audit.played.table, worst)
    if audit.stage_regret is not None:
        place += f" at stage {stage}"
    if audit.played.table.is_random:
        return f"to {best} in {place}"
    return f"from {play_in_prose(audit.played.table, worst[0], stage)} to {best} in {place}"


def mistakes_tables(audit: Audit) -> list[TextTable]:
    """Return a table of the states that choose a worse action, if there are any."""
    mistakes = _ranked_mistakes(audit)
    if len(mistakes) == 0:
        return []
    loss_by_state = audit.loss_by_state
    listed = mistakes[:_MOST_MISTAKES_LISTED]
    unlisted = mistakes[_MOST_MISTAKES_LISTED:]

    cells: dict[str, Sequence[str]] = {"state": state_names(audit.played.table, listed)}
    stages = _worst_stages(audit, listed)
    if audit.stage_regret is None:
        regrets = audit.regret[listed]
    else:
        regrets = audit.stage_regret[stages, listed]
        cells["worst stage"] = list(map(str, stages))
    cells["plays"] = _plays_at(audit.played.table, listed, stages)
    cells["best"] = _plays_at(audit.optimal.table, listed, stages)
    cells["loss each time"] = [
        "circles" if circles else number(regret, 3)
        for regret, circles in zip(regrets, audit.circling[listed], strict=True)
    ]
    if loss_by_state is not None:
        cells["part of the loss"] = [number(loss, 3) for loss in loss_by_state[listed]]

    footer = ""
    if len(unlisted):
        footer = f"an export lists another {len(unlisted):,}"
        if loss_by_state is not None:
            footer += f", which lose {number(loss_by_state[unlisted].sum(), 3)}"
    table = TextTable(
        f"Where to change {policy_name(audit)}",
        cells,
        text_columns=("state", "plays", "best"),
        footer=footer,
        shown=_MOST_MISTAKES_PRINTED,
    )
    return [table]


def worst_stage_faults(audit: Audit) -> dict[int, str]:
    """Under a horizon, say what each wrong state plays at its worst stage, by its position."""
    optimal_plan = audit.optimal.table.stages
    assert optimal_plan is not None
    assert audit.stage_regret is not None
    states = np.flatnonzero(audit.wrong & audit.reachable)
    stages = _worst_stages(audit, states)
    plays = _plays_at(audit.played.table, states, stages)
    best_plays = _plays_at(audit.optimal.table, states, stages)
    best_q = optimal_plan.values[stages, states]
    played_q = best_q - audit.optimal.objective.sign * audit.stage_regret[stages, states]

    faults = {}
    for row, state in enumerate(states.tolist()):
        faults[state] = (
            f"at stage {stages[row]} it plays {plays[row]} (true Q-value {number(played_q[row])}), "
            f"and the best is {best_plays[row]} ({number(best_q[row])})"
        )
    return faults


def _worst_stages(audit: Audit, states: Ints) -> list[int]:
    """Return the stage at which each state loses most, which is 0 if there is no horizon.

    A state that adds nothing to the loss at any stage gets the stage of its largest regret.
    """
    badness = audit.stage_regret
    if badness is None:
        return [0] * len(states)
    if audit.parts is not None:
        adds_to_loss = audit.parts.any(axis=0)
        badness = np.where(adds_to_loss, audit.parts, badness)
    stages: list[int] = badness[:, states].argmax(axis=0).tolist()
    return stages


def _plays_at(table: ValueTable, states: Ints, stages: Sequence[int]) -> list[str]:
    return [describe_play(table, state, stage) for state, stage in zip(states, stages, strict=True)]


def endless_states_tables(audit: Audit) -> list[TextTable]:
    """Name the states from which the policy never finishes, as a table that has only a footer."""
    states = np.flatnonzero(audit.endless & audit.reachable)
    if len(states) == 0:
        return []
    names = state_names(audit.played.table, states[:_MOST_ENDLESS_NAMED])
    separator = "; " if any(", " in name for name in names) else ", "
    if len(states) > _MOST_ENDLESS_NAMED:
        names.append("...")
    return [TextTable("Where it never finishes", {}, footer=separator.join(names))]
