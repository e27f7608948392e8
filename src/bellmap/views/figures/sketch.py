"""Drawing a model that has not been solved: as its map, its graph or its transition matrix."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Arc, FancyArrowPatch
from matplotlib.text import Text

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import require_count
from bellmap.model.layout import Layout
from bellmap.model.mdp import MDP
from bellmap.model.plain import model_at_stage, model_of_steps
from bellmap.views.figures import style
from bellmap.views.figures.action_colours import legend_label
from bellmap.views.figures.maps import extent_of, starts_to_mark
from bellmap.views.figures.style import CellText
from bellmap.views.presenters.model import outcome_numbers, terminal_states
from bellmap.views.presenters.wording import number

_PALE_GREY = "#EEF1F5"
_GREEN = style.PALETTE[2]
# These two are indexed by `Mark`: free, wall, goal and hole.
_CELL_COLOURS = [_PALE_GREY, style.WALL, _GREEN, style.HOLE]
_CELL_LETTERS = ["", "", "G", "H"]
# With more cells than this on a side, letters in them could not be read.
_MAX_SIDE_FOR_LETTERS = 48
# A figure has fewer pixels across than this, so a larger map loses nothing by skipping cells.
_MAX_IMAGE_SIDE = 2000

# A graph with more states, more arrows or more labels on its arrows than these is a tangle.
_MOST_NODES = 16
_MOST_ARROWS = 120
_MOST_LABELLED_ARROWS = 24
# The states stand on an ellipse that is this many times as wide as high, like the figure.
_RING_ASPECT = 1.7
_LABEL_BACKGROUND = {"fc": "w", "ec": "none", "pad": 1, "alpha": 0.85}

# The states of a larger transition matrix are pooled, so that a single entry stays visible.
_MAX_MATRIX_SIDE = 300
# That many rows get about 300 outcomes each from a model that is too large to list.
_SAMPLED_PAIRS = 100_000
# A terminal state's row sums to 0, and is divided by this in its place.
_TINY = 1e-300


def draw_model(ax: Axes, mdp: MDP, stage: int | None = None) -> None:
    """Draw a model's map, or else its graph if that is small, or else its transition matrix.

    If it varies by stage, one stage is drawn. By default that is the first with the most pairs.
    """
    if mdp.unlisted is not None:
        _draw_sampled_moves(ax, mdp, stage or 0)
        return
    is_terminal = terminal_states(mdp)
    if mdp.staging is not None:
        last_stage = mdp.staging.n_stages - 1
        if stage is None:
            stage = int(np.diff(mdp.staging.row_offsets).argmax())
        mdp = model_at_stage(mdp, require_count("stage", stage, 0, last_stage))
        ax.set_title(f"Stage {stage:,}, of the stages 0 to {last_stage:,}")
    has_small_graph = (
        mdp.n_states <= _MOST_NODES
        and len(mdp.stored_dynamics.next_state) <= _MOST_ARROWS
        and mdp.n_actions <= len(style.PALETTE)
    )
    if mdp.layout:
        _draw_map(ax, mdp, mdp.layout)
    elif has_small_graph:
        _draw_graph(ax, mdp, is_terminal)
    else:
        _draw_transition_matrix(ax, model_of_steps(mdp))


def _draw_map(ax: Axes, mdp: MDP, layout: Layout) -> None:
    """Colour each cell by its mark, and if there is room, write its letter or its reward."""
    stride = 1 + max(layout.shape) // _MAX_IMAGE_SIDE
    colours = to_rgba_array(_CELL_COLOURS)
    ax.imshow(colours[layout.marks[::stride, ::stride]], extent=extent_of(layout))
    ax.spines[:].set_visible(False)
    ax.tick_params(which="both", length=0, colors=style.MUTED)
    ax.locator_params(integer=True, min_n_ticks=1)
    if max(layout.shape) > _MAX_SIDE_FOR_LETTERS:
        return

    n_rows, n_columns = layout.shape
    ax.set_xticks(np.arange(n_columns) - 0.5, minor=True)
    ax.set_yticks(np.arange(n_rows) - 0.5, minor=True)
    ax.grid(which="minor", color="w")
    texts = _cell_texts(mdp, layout)
    for y, x in np.argwhere(texts != ""):
        text = texts[y, x]
        ink = style.ink_on(colours[layout.marks[y, x]])
        ax.add_artist(CellText(x, y, text, height=0.4, char_width=0.8 / len(text), color=ink))


def _cell_texts(mdp: MDP, layout: Layout) -> Any:
    """Return for each row and column the reward from the map's legend, or a letter, or ""."""
    texts = np.array(_CELL_LETTERS, object)[layout.marks]
    start_rows, start_columns = layout.cell_of[starts_to_mark(layout, mdp.start)].T
    texts[start_rows, start_columns] = "S"
    if layout.own_rewards is not None:
        has_reward = ~np.isnan(layout.own_rewards)
        texts[has_reward] = [f"{reward:+g}" for reward in layout.own_rewards[has_reward]]
    return texts


def _draw_graph(ax: Axes, mdp: MDP, is_terminal: Flags) -> None:
    """Draw the states in a ring, with an arrow for each outcome.

    An arrow's colour is its action, and its width is its probability. Positions are complex
    numbers x + iy.
    """
    space = mdp.space
    dynamics = mdp.stored_dynamics
    numbers = outcome_numbers(mdp, np.arange(len(dynamics.next_state)))
    positions = _ring_positions(mdp.n_states)
    nodes = _draw_nodes(ax, mdp, positions, is_terminal)
    has_labels = len(dynamics.next_state) <= _MOST_LABELLED_ARROWS

    arrows_between: Counter[tuple[int, int]] = Counter()
    for outcome, pair in enumerate(dynamics.outcome_pair().tolist()):
        state = int(space.pair_state[pair])
        next_state = int(dynamics.next_state[outcome])
        probability = float(dynamics.probability[outcome])
        arrows_between[state, next_state] += 1
        rank = arrows_between[state, next_state]
        line_style = {
            "color": style.PALETTE[space.pair_action[pair]],
            "linewidth": 0.6 + 2.2 * probability,
        }
        if state == next_state:
            middle = _draw_loop(ax, positions[state], rank, line_style)
        else:
            middle = _draw_arrow(ax, nodes[state], nodes[next_state], rank, line_style)
        if has_labels:
            _label_arrow(ax, middle, numbers, outcome)

    entries = [
        Line2D([], [], color=style.PALETTE[action], label=legend_label(space, action))
        for action in range(mdp.n_actions)
    ]
    title = _arrow_text(*numbers) if has_labels else ""
    ax.legend(handles=entries, frameon=False, loc="upper left", title=title)
    ax.set(xlim=(-2.7, 2.7), ylim=(-1.5, 1.5), aspect="equal")
    ax.axis("off")


def _ring_positions(n_states: int) -> Any:
    """Return a position for each state, clockwise from the left. A lone state is in the middle."""
    if n_states == 1:
        return np.zeros(1, complex)
    angles = np.pi - 2 * np.pi * np.arange(n_states) / n_states
    circle = np.exp(1j * angles)
    return _RING_ASPECT * circle.real + 1j * circle.imag


def _draw_nodes(ax: Axes, mdp: MDP, positions: Any, is_terminal: Flags) -> list[Text]:
    """Write each state's name in a box, which is square if it is terminal and thick for a start."""
    nodes = []
    names = mdp.space.state_names(np.arange(mdp.n_states))
    for state, text in enumerate(style.escaped_apart(names, width=22)):
        box = {
            "boxstyle": "square,pad=0.4" if is_terminal[state] else "round,pad=0.5",
            "fc": _PALE_GREY,
            "lw": 2.5 if mdp.start[state] > 0 else 0.8,
        }
        x, y = _as_xy(positions[state])
        nodes.append(ax.text(x, y, text, ha="center", va="center", zorder=3, bbox=box))
    return nodes


def _draw_loop(ax: Axes, position: complex, rank: int, line_style: dict[str, Any]) -> complex:
    """Draw a circle from a state to itself, outside the ring, and return its furthest point.

    `rank` counts the state's loops from 1. Each is larger than the one before.
    """
    outwards = position / abs(position) if position != 0 else 1j
    diameter = 0.32 + 0.2 * rank
    centre = position + outwards * diameter / 2
    ax.add_patch(Arc(_as_xy(centre), diameter, diameter, **line_style))
    return position + outwards * diameter


def _draw_arrow(
    ax: Axes, source: Text, target: Text, rank: int, line_style: dict[str, Any]
) -> complex:
    """Draw a curved arrow from one state's box to another's, and return its middle.

    `rank` counts the arrows between the two from 1. Each bends more than the one before.
    """
    bend = 0.16 * rank - 0.04
    arrow = FancyArrowPatch(
        source.get_position(),
        target.get_position(),
        arrowstyle="-|>",
        mutation_scale=13,
        connectionstyle=f"arc3,rad={bend}",
        patchA=source.get_bbox_patch(),
        patchB=target.get_bbox_patch(),
        **line_style,
    )
    ax.add_patch(arrow)
    # The arc's middle lies to the right of the straight line's, by half of bend x its length.
    start = complex(*source.get_position())
    end = complex(*target.get_position())
    return (start + end) / 2 - 0.5j * bend * (end - start)


def _arrow_text(chance: str, reward: str, time: str = "") -> str:
    """Join the parts of an arrow's label, as in "0.5: +2 (3)". The last two may be empty."""
    text = f"{chance}: {reward}" if reward else chance
    return f"{text} ({time})" if time else text


def _label_arrow(ax: Axes, position: complex, numbers: dict[str, Floats], outcome: int) -> None:
    """Write one outcome's `outcome_numbers`, without a reward of 0."""
    chance, reward, *others = (float(column[outcome]) for column in numbers.values())
    sign = "+" if reward > 0 else ""
    reward_text = f"{sign}{number(reward)}" if reward != 0 else ""
    text = _arrow_text(number(chance, 3), reward_text, *map(number, others))
    x, y = _as_xy(position)
    ax.text(x, y, text, size=8, ha="center", va="center", color=style.INK, bbox=_LABEL_BACKGROUND)


def _as_xy(position: complex) -> tuple[float, float]:
    return position.real, position.imag


def _draw_transition_matrix(ax: Axes, mdp: MDP) -> None:
    """Draw the probability of each next state from each state, averaged over the actions."""
    dynamics = mdp.dynamics
    states = mdp.space.pair_state[dynamics.outcome_pair()]
    _draw_moves(ax, mdp.n_states, states, dynamics.next_state, dynamics.probability)


def _draw_sampled_moves(ax: Axes, mdp: MDP, stage: int) -> None:
    """Draw the same for a model that is too large to list, from a sample of its outcomes."""
    dynamics = mdp.unlisted
    assert dynamics is not None
    if dynamics.n_stages is not None:
        require_count("stage", stage, 0, dynamics.n_stages - 1)
    rng = np.random.default_rng(0)
    n_states = max(1, _SAMPLED_PAIRS // mdp.n_actions)
    sampled = rng.choice(np.flatnonzero(~mdp.space.terminal), n_states)
    rows, actions = dynamics.allowed(sampled, stage).nonzero()
    next_states, _, _ = dynamics.draw(sampled[rows], actions, rng, stage)
    _draw_moves(ax, mdp.n_states, sampled[rows], next_states, np.ones(len(rows)))
    when = "" if dynamics.n_stages is None else f" at stage {stage:,}"
    ax.set_title(f"A sample of {len(rows):,} outcomes{when}")


def _draw_moves(ax: Axes, n_states: int, states: Ints, next_states: Ints, weights: Floats) -> None:
    side = min(n_states, _MAX_MATRIX_SIDE)
    # The products are taken in 64 bits, since they could overflow in 32.
    rows = states.astype(np.int64) * side // n_states
    columns = next_states.astype(np.int64) * side // n_states
    totals = np.bincount(rows * side + columns, weights=weights, minlength=side**2)
    totals = totals.reshape(side, side)
    probabilities = totals / np.maximum(totals.sum(axis=1, keepdims=True), _TINY)

    image = ax.imshow(
        np.ma.masked_equal(probabilities, 0),
        cmap="viridis_r",
        extent=(-0.5, n_states - 0.5, n_states - 0.5, -0.5),
        interpolation="nearest",
    )
    ax.set(xlabel="next state, by position", ylabel="state, by position")
    ax.figure.colorbar(image, ax=ax, label="probability, over all actions")
