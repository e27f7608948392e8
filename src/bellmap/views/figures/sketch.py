"""Drawing a model that has not been solved."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Arc, FancyArrowPatch

from bellmap.model.layout import Layout, Mark
from bellmap.model.mdp import MDP
from bellmap.views.figures import style
from bellmap.views.figures.style import CellText, escaped
from bellmap.views.presenters.wording import number

_MOST_NODES, _MOST_ARROWS, _MOST_LABELS, _PIXELS, _LETTERS_UP_TO = 16, 120, 24, 300, 48
_FREE = "#EEF1F5"


def draw_model(ax: Axes, mdp: MDP) -> None:
    """Draw its map; or its graph if that is small; or else which states can follow which."""
    if mdp.layout:
        _map(ax, mdp, mdp.layout)
    elif (
        mdp.n_states <= _MOST_NODES
        and len(mdp.dynamics.next_state) <= _MOST_ARROWS
        and mdp.n_actions <= len(style.PALETTE)
    ):
        _graph(ax, mdp)
    else:
        _pattern(ax, mdp)


def _map(ax: Axes, mdp: MDP, layout: Layout) -> None:
    stride = 1 + max(layout.shape) // 2000
    colours = to_rgba_array([_FREE, style.WALL, style.PALETTE[2], style.HOLE])
    rows, cols = layout.shape
    ax.imshow(
        colours[layout.marks[::stride, ::stride]], extent=(-0.5, cols - 0.5, rows - 0.5, -0.5)
    )
    ax.spines[:].set_visible(False)
    ax.tick_params(which="both", length=0, colors=style.MUTED)
    ax.locator_params(integer=True, min_n_ticks=1)
    if max(layout.shape) > _LETTERS_UP_TO:
        return
    ax.set_xticks(np.arange(cols) - 0.5, minor=True)
    ax.set_yticks(np.arange(rows) - 0.5, minor=True)
    ax.grid(which="minor", color="w")
    texts = np.array(["", "", "G", "H"], object)[layout.marks]
    if np.count_nonzero(mdp.start) < np.count_nonzero(layout.marks == Mark.FREE):
        texts[tuple(layout.cell_of[mdp.start > 0].T)] = "S"
    if layout.own_rewards is not None:
        pays = ~np.isnan(layout.own_rewards)
        texts[pays] = [f"{reward:+g}" for reward in layout.own_rewards[pays]]
    for y, x in np.argwhere(texts != ""):
        ink = style.ink_on(colours[layout.marks[y, x]])
        ax.add_artist(CellText(x, y, texts[y, x], (0.4, 0.8 / len(texts[y, x])), color=ink))


def _graph(ax: Axes, mdp: MDP) -> None:
    """States stand in a ring. An arrow's colour is its action, and its width its probability."""
    space, dynamics, n = mdp.space, mdp.dynamics, mdp.n_states
    places = np.exp(1j * (np.pi - 2 * np.pi * np.arange(n) / n)) * (n > 1)
    places = 1.7 * places.real + 1j * places.imag
    nodes = [
        ax.text(
            place.real,
            place.imag,
            escaped(name, 22),
            ha="center",
            va="center",
            zorder=3,
            bbox={
                "boxstyle": "square,pad=0.4" if ends else "round,pad=0.5",
                "fc": _FREE,
                "lw": 2.5 if starts else 0.8,
            },
        )
        for place, name, ends, starts in zip(
            places, space.state_names(np.arange(n)), space.terminal, mdp.start > 0, strict=True
        )
    ]
    drawn: dict[tuple[int, int], int] = defaultdict(int)
    for outcome, pair in enumerate(dynamics.outcome_pair().tolist()):
        source, target = int(space.pair_state[pair]), int(dynamics.next_state[outcome])
        drawn[source, target] += 1
        chance, rank = float(dynamics.probability[outcome]), drawn[source, target]
        look: Any = {
            "color": style.PALETTE[space.pair_action[pair]],
            "linewidth": 0.6 + 2.2 * chance,
        }
        a, b = places[source], places[target]
        if source == target:
            outwards, size = a / abs(a) if a else 1j, 0.32 + 0.2 * rank
            centre, middle = a + outwards * size / 2, a + outwards * size
            ax.add_patch(Arc((centre.real, centre.imag), size, size, **look))
        else:
            bend = 0.16 * rank - 0.04
            middle = (a + b) / 2 - 0.5j * bend * (b - a)
            ends: Any = {
                "patchA": nodes[source].get_bbox_patch(),
                "patchB": nodes[target].get_bbox_patch(),
            }
            ax.add_patch(
                FancyArrowPatch(
                    (a.real, a.imag),
                    (b.real, b.imag),
                    arrowstyle="-|>",
                    mutation_scale=13,
                    connectionstyle=f"arc3,rad={bend}",
                    **ends,
                    **look,
                )
            )
        if len(dynamics.next_state) <= _MOST_LABELS:
            reward = float(dynamics.reward[outcome])
            text = number(chance, 3) + f": {'+' * (reward > 0)}{number(reward)}" * bool(reward)
            ax.text(
                middle.real,
                middle.imag,
                text,
                size=8,
                ha="center",
                va="center",
                color=style.INK,
                bbox={"fc": "w", "ec": "none", "pad": 1, "alpha": 0.85},
            )
    key = [
        Line2D([], [], color=style.PALETTE[at], label=f" {escaped(space.action_name(at), 24)}")
        for at in range(mdp.n_actions)
    ]
    ax.legend(
        handles=key,
        frameon=False,
        loc="upper left",
        title=f"probability: {mdp.objective.noun}" * (len(dynamics.next_state) <= _MOST_LABELS),
    )
    ax.set(xlim=(-2.7, 2.7), ylim=(-1.5, 1.5), aspect="equal")
    ax.axis("off")


def _pattern(ax: Axes, mdp: MDP) -> None:
    space, dynamics, n = mdp.space, mdp.dynamics, mdp.n_states
    side = min(n, _PIXELS)
    source = space.pair_state[dynamics.outcome_pair()].astype(np.int64) * side // n
    target = dynamics.next_state.astype(np.int64) * side // n
    mass = np.bincount(source * side + target, dynamics.probability, side**2).reshape(side, side)
    shares = np.ma.masked_equal(mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-300), 0)
    image = ax.imshow(
        shares, "viridis_r", extent=(-0.5, n - 0.5, n - 0.5, -0.5), interpolation="nearest"
    )
    ax.set(xlabel="next state, by position", ylabel="state, by position")
    ax.figure.colorbar(image, ax=ax, label="probability, over all actions")
