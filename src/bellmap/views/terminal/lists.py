"""Results as lists: states by name, mistakes, and the course of learning."""

from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from bellmap._util.arrays import Ints
from bellmap.model.labels import in_prose
from bellmap.results.solution import Audit, Run
from bellmap.results.value_table import ValueTable
from bellmap.views.wording import counted, number, numbers, percent, play_of, shortened, visible

_LABEL_WIDTH = 40
_MOST_Q_COLUMNS = 12
_MISTAKES_SHOWN = 10
_BLOCKS = 10


def columns(table: dict[str, Sequence[str]], text_columns: Sequence[str] = ()) -> list[Text]:
    """Return a header and rows; numbers are flush right, and `text_columns` flush left."""
    widths = {name: max(map(cell_len, (name, *cells))) for name, cells in table.items()}

    def line(cells: Sequence[str], style: str = "") -> Text:
        gaps = (
            " " * (widths[name] - cell_len(cell)) for name, cell in zip(table, cells, strict=True)
        )
        padded = (
            cell + gap if name in text_columns else gap + cell
            for name, cell, gap in zip(table, cells, gaps, strict=True)
        )
        return Text(("  " + "  ".join(padded)).rstrip(), style)

    return [line(list(table), "dim"), *map(line, zip(*table.values(), strict=True))]


def state_list(table: ValueTable, states: Ints, with_q: bool) -> list[Text]:
    space = table.space
    seen = table.visited[states]
    cells: dict[str, Sequence[str]] = {
        "state": _state_names(table, states),
        "action": [
            name if known else "?"
            for name, known in zip(_action_names(table, states), seen, strict=True)
        ],
        "value": np.where(seen, numbers(table.V[states], 6), "?").tolist(),
    }
    if table.gain is not None:
        cells["bias"], cells["gain"] = cells.pop("value"), numbers(table.gain[states], 6)
    if with_q:
        pairs = np.flatnonzero(np.isin(space.pair_state, states[seen]))
        keys = zip(space.pair_state[pairs].tolist(), space.pair_action[pairs].tolist(), strict=True)
        texts = dict(zip(keys, numbers(table.pair_values[pairs]), strict=True))
        for action in range(min(len(space.actions), _MOST_Q_COLUMNS)):
            name = f"Q({visible(space.action_name(action))})"
            cells[name] = [texts.get((state, action), "") for state in states.tolist()]
    elif table.weights is None and any(ties := [_ties(table, state) for state in states]):
        cells["as good"] = ties
    return columns(cells, ("state", "action", "as good"))


def overview(table: ValueTable) -> list[Text]:
    """Sum up a table that is too long to list."""
    space = table.space
    acting = table.visited & ~space.terminal
    unvisited = np.count_nonzero(~table.visited)
    size = counted(len(table.V), "state") + (f", {unvisited:,} never visited" if unvisited else "")
    if not acting.any():
        return [Text(f"  {size}")]
    low, high = table.V[acting].min(), table.V[acting].max()
    counts = np.bincount(table.chosen_action[acting]).astype(np.float64)
    if table.weights is not None:
        counts = np.bincount(space.pair_action, table.weights).astype(np.float64)
    shares = (
        f"{shortened(space.action_name(action), 20)} {percent(counts[action] / counts.sum())}"
        for action in np.argsort(-counts, kind="stable")[
            : min(8, np.count_nonzero(counts))
        ].tolist()
    )
    return [
        Text(f"  {size}; values from {number(low)} to {number(high)}"),
        Text(f"  actions played most: {', '.join(shares)}"),
    ]


def stage_changes(table: ValueTable, states: Ints) -> list[Text]:
    """Return the actions of a finite-horizon plan at its first stages and its last."""
    assert table.stages is not None
    count = len(table.stages.chosen)
    cells: dict[str, Sequence[str]] = {"state": _state_names(table, states)}
    for stage in sorted({*range(min(count, 5)), *range(max(0, count - 3), count)}):
        cells[f"stage {stage}"] = _action_names(table, states, stage)
    return columns(cells, list(cells))


def mistakes(audit: Audit) -> list[Text]:
    """List the states that an episode can reach and that choose worst."""
    wrong = np.flatnonzero(audit.wrong & audit.reachable)
    worst = wrong[np.argsort(-audit.regret[wrong], kind="stable")][:_MISTAKES_SHOWN]
    cells: dict[str, Sequence[str]] = {"state": _state_names(audit.played.table, worst)}
    stages = [0] * len(worst)
    if audit.stage_regret is not None:
        stages = audit.stage_regret[:, worst].argmax(axis=0).tolist()
        cells["worst stage"] = list(map(str, stages))
    for name, table in ("plays", audit.played.table), ("best", audit.optimal.table):
        cells[name] = [play_of(table, *place) for place in zip(worst, stages, strict=True)]
    cells["loss each time"] = [number(regret, 3) for regret in audit.regret[worst]]
    more = [Text(f"  and {len(wrong) - len(worst):,} more", "dim")] * (len(wrong) > len(worst))
    return [*columns(cells, ("state", "plays", "best")), *more] if len(wrong) else []


def endless_states(audit: Audit) -> list[Text]:
    states = np.flatnonzero(audit.endless & audit.reachable)
    names = _state_names(audit.played.table, states[:20])
    return [Text(f"  {', '.join(names)}{', ...' * (len(states) > 20)}")] if names else []


def reward_blocks(run: Run) -> list[Text]:
    """Return the mean return of about ten blocks of episodes, of a round size."""
    returns = run.episode_returns
    least = max(1, -(-len(returns) // _BLOCKS))
    unit = 10 ** max(0, len(str(least)) - 2)
    firsts = np.arange(0, len(returns), -(-least // unit) * unit)
    means = np.add.reduceat(returns, firsts) / np.diff(firsts, append=len(returns))
    ends = np.append(firsts[1:] * run.episodes_per_entry, run.episodes)
    spans = (
        f"{first * run.episodes_per_entry + 1:,}-{end:,}"
        for first, end in zip(firsts, ends, strict=True)
    )
    floor = min(means.min(), 0)
    lengths = np.round(24 * (means - floor) / (means.max() - floor or 1)).astype(int)
    cells: dict[str, Sequence[str]] = {
        "episodes": list(spans),
        f"mean {run.objective.noun}": numbers(means),
        "": ["▇" * length for length in lengths],
    }
    return columns(cells, ("",))


def _state_names(table: ValueTable, states: Ints) -> list[str]:
    labels, layout = table.space.states.at(states), table.space.layout
    names = [shortened(in_prose(label), _LABEL_WIDTH) for label in labels]
    if layout is None or layout.shape[0] == 1 or isinstance(table.space.states[0], tuple):
        return names
    cells = layout.cell_of[states].tolist()
    return [f"{name} at {in_prose(tuple(cell))}" for name, cell in zip(names, cells, strict=True)]


def _action_names(table: ValueTable, states: Ints, stage: int = 0) -> list[str]:
    return [play_of(table, state, stage, _LABEL_WIDTH) for state in states.tolist()]


def _ties(table: ValueTable, state: int) -> str:
    space = table.space
    tied = [p for p in space.pairs_of(state) if table.is_best[p] and p != table.chosen[state]]
    names = ", ".join(space.action_name(space.pair_action[pair]) for pair in tied)
    return shortened(names, _LABEL_WIDTH) if table.visited[state] else ""
