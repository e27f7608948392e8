"""Values and actions of states that have no map: in a chart, along a number, or by name."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.layout import Chart
from bellmap.results.value_table import ValueTable
from bellmap.views.figures import style
from bellmap.views.figures.style import CellText, escaped
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.wording import describe_play, number, numbers

_WRITTEN_UP_TO, _MOST_IN_KEY = 26, 14
MOST_BARS = 40


def action_colours(table: ValueTable) -> Floats:
    """Return a colour for each action: a ramp if they are many numbers, else distinct ones."""
    import matplotlib as mpl

    count, amounts = len(table.space.actions), _amounts(table)
    if amounts is None:
        few = count <= len(style.PALETTE)
        return (
            to_rgba_array(style.PALETTE)
            if few
            else np.asarray(mpl.colormaps["turbo"](np.linspace(0, 1, count)))
        )
    reach = np.abs(amounts).max()
    if amounts.min() < 0:
        return np.asarray(mpl.colormaps["RdBu_r"](0.5 + 0.45 * amounts / reach))
    return np.asarray(mpl.colormaps["cividis"](amounts / reach))


def action_key(table: ValueTable) -> list[Patch]:
    """Return legend entries for the actions that are played, or for a spread of them."""
    played, colours = np.unique(table.chosen_action[coloured_states(table)]), action_colours(table)
    if len(played) > _MOST_IN_KEY and (amounts := _amounts(table)) is not None:
        picks = np.linspace(0, len(played) - 1, _MOST_IN_KEY // 2).round().astype(int)
        played = played[np.argsort(amounts[played])][picks]
    names = (escaped(table.space.action_name(action), 24) for action in played)
    return [
        Patch(color=colours[action], label=f" {name}")
        for action, name in zip(played, names, strict=True)
    ]


def chart_panel(
    ax: Axes,
    table: ValueTable,
    chart: Chart,
    panel: int,
    scale: Normalize | None,
    *,
    written: str = "action",
    wrong: Flags | None = None,
) -> ScalarMappable:
    """Colour a panel by value on `scale`, or by action if that is None, and write in its cells."""
    state_at = chart.state_at[panel]
    shown = (state_at >= 0) & coloured_states(table)[state_at]
    states = state_at[shown]
    colours = np.full((*state_at.shape, 4), to_rgba(style.UNVISITED))
    colours[state_at < 0] = 0
    by_action = action_colours(table)[table.chosen_action[states]]
    colours[shown] = by_action if scale is None else style.VALUES(scale(table.V[states]))
    ax.imshow(colours, interpolation="nearest", aspect="auto")
    _label_axes(ax, chart, panel)
    if max(state_at.shape) <= _WRITTEN_UP_TO:
        names = chart.symbols or [
            escaped(table.space.action_name(a), 6) for a in range(len(table.space.actions))
        ]
        texts = (
            [names[a] for a in table.chosen_action[states]]
            if written == "action"
            else numbers(table.V[states], 2)
        )
        room = 0.55, 0.8 / max(map(len, texts), default=1)
        for (y, x), text, ink in zip(
            np.argwhere(shown), texts, style.ink_on(colours[shown]), strict=True
        ):
            ax.add_artist(CellText(x, y, text, room, color=ink))
    for row, column in chart.fences:
        ax.plot(
            [column + 0.5] * 2,
            [row - 0.5, row + 0.5],
            color="w",
            linewidth=2.5,
            scalex=False,
            scaley=False,
        )
    if wrong is not None:
        boxes = np.argwhere((state_at >= 0) & wrong[state_at])[:, None, ::-1] + 0.44 * style.SQUARE
        ax.add_collection(
            PolyCollection(
                boxes,
                facecolors="none",
                edgecolors=style.WRONG if scale else style.INK,
                linewidths=2,
            ),
            autolim=False,
        )
    return ScalarMappable(scale, style.VALUES)


def values_along(ax: Axes, table: ValueTable, x: Floats, label: str, colour: str) -> None:
    """Plot each state's value against its number."""
    states = _in_order(table, x)
    dots = "o" if len(states) <= 30 else ""
    ax.plot(x[states], table.V[states], marker=dots, color=colour, linewidth=2, label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def actions_along(
    ax: Axes, table: ValueTable, x: Floats, label: str, colour: str, ties: bool
) -> None:
    """Plot each state's action against its number, with tied actions as faint dots."""
    space, states = table.space, _in_order(table, x)
    amounts = _amounts(table)
    height = np.arange(len(space.actions)) if amounts is None else amounts
    tied = np.flatnonzero(table.shown & np.isin(space.pair_state, states))
    if (ties or table.weights is not None) and len(states) < len(tied) <= 50_000:
        ax.scatter(
            x[space.pair_state[tied]],
            height[space.pair_action[tied]],
            9,
            "#B4BAC4",
            label="as good" if table.weights is None else "also played",
        )
    dots = "o" if len(states) <= 30 else ""
    ax.plot(
        x[states],
        height[table.chosen_action[states]],
        drawstyle="steps-mid",
        marker=dots,
        color=colour,
        linewidth=2,
        label=label,
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    if amounts is None and len(height) <= 30:
        ax.set_yticks(
            height, [escaped(space.action_name(action), 20) for action in range(len(height))]
        )
        ax.set_ylim(-0.4, len(height) - 0.6)


def bars(ax: Axes, table: ValueTable, optimal: ValueTable | None, wrong: Flags | None) -> None:
    """Draw a bar for each state, coloured and labelled by its action. A tick marks the optimum."""
    states = np.flatnonzero(coloured_states(table))
    if len(states) > MOST_BARS:
        ranked = states[np.argsort(-table.V[states], kind="stable")]
        states = ranked[np.linspace(0, len(ranked) - 1, MOST_BARS).astype(int)]
        ax.set_ylabel(f"{MOST_BARS} of {len(ranked):,} states, evenly spaced by value")
    space, place = table.space, np.arange(len(states))
    lengths = np.where(np.isfinite(table.V[states]), table.V[states], 0)
    ax.barh(place, lengths, 0.7, color=action_colours(table)[table.chosen_action[states]])
    ax.set_yticks(place, [escaped(name, 30) for name in space.state_names(states)])
    ax.set_ylim(len(states) - 0.4, -0.6)
    for y, state in enumerate(states.tolist()):
        played = escaped(describe_play(table, state, width=24))
        text = f"{played}, {number(table.V[state])}"
        mistaken = optimal is not None and wrong is not None and wrong[state]
        if optimal is not None and mistaken:
            # Under a horizon the mistake may come at a later stage than the one drawn.
            later = optimal.stages is not None and optimal.is_best[table.chosen[state]]
            best = escaped(describe_play(optimal, state, width=24))
            text += (
                " (worse at a later stage)"
                if later and table.weights is None
                else f" (best: {best})"
            )
        ink = "#C23B00" if mistaken else style.INK
        ax.annotate(text, (1.01, y), xycoords=("axes fraction", "data"), va="center", color=ink)
    if optimal is not None:
        ax.scatter(optimal.V[states], place, 220, style.INK, marker="|", label="optimal", zorder=3)
    ax.grid(False, axis="y")


def _amounts(table: ValueTable) -> Floats | None:
    """Return the actions as numbers, if they are amounts rather than codes."""
    space = table.space
    amounts = space.action_amounts if len(space.actions) > 3 else None
    return None if amounts is None else amounts[0]


def _in_order(table: ValueTable, x: Floats) -> Ints:
    states = np.flatnonzero(coloured_states(table) & ~np.isnan(x))
    return states[np.argsort(x[states])]


def _label_axes(ax: Axes, chart: Chart, panel: int) -> None:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, colors=style.MUTED)
    if len(chart.titles) > 4:
        ax.set(xticks=[], yticks=[], aspect="equal")
        ax.set_title(chart.titles[panel], size=10, pad=3)
        return
    for axis, labels in (ax.xaxis, chart.columns), (ax.yaxis, chart.rows):
        stride = 1 if len(labels) <= 12 and len(labels[0]) < 4 else max(1, round(len(labels) / 5))
        stride = 1 if len(labels) <= 6 else stride
        axis.set_ticks(range(0, len(labels), stride), list(map(escaped, labels[::stride])))
    names = chart.column_name, chart.row_name, chart.titles[panel]
    ax.set(**dict(zip(("xlabel", "ylabel", "title"), map(escaped, names), strict=True)))
