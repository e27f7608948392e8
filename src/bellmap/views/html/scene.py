"""The scene: everything that a page shows of a result, in a form that JSON can hold.

The JavaScript in assets/ reads a scene by its keys, so a key must be changed in both places.
The texts and tables are encoded here, the plots in `plots.py`, and the states in `states.py`.
"""

from typing import Any

from bellmap._util.spelling import escape_controls
from bellmap.views.html.plots import encode_curves, encode_graphic
from bellmap.views.html.states import encode_states
from bellmap.views.presenters.base import Presenter
from bellmap.views.presenters.glossary import glossary
from bellmap.views.presenters.parts import ChartSlice, TextTable
from bellmap.views.presenters.shortening import whole
from bellmap.views.presenters.stages import stage_changes_tables
from bellmap.views.presenters.wording import sentence

Scene = dict[str, Any]

# A page can scroll, so it lists far more of a plan's switches than the terminal does.
_MOST_SWITCH_ROWS = 1000


def scene_of(
    presenter: Presenter[Any],
    animated: bool = True,
    section: ChartSlice = ChartSlice(),  # noqa: B008
) -> Scene:
    """Return a result's scene, which opens on a `section` of its states.

    Unless it is `animated`, its replay has only the last frame.
    """
    view = presenter.states_in(section)
    replay = presenter.replay_in(section, animated)
    switch_tables = stage_changes_tables(view.table, _MOST_SWITCH_ROWS) if view else []

    verdict = presenter.headline()
    if not verdict:
        verdict = view.title if view else ""
    notes = [*presenter.summary(), *map(sentence, presenter.notes())]

    tables = [*presenter.tables(), *switch_tables]
    curves = presenter.curves(replay)
    figures = presenter.key_figures()
    texts = [verdict, *notes, *(name for name, _ in figures)]
    for table in tables:
        texts += [table.title, *table.cells, table.footer]
    for plot in curves:
        texts += [plot.title, plot.x_label, plot.y_label]
    terms = glossary("\n".join(texts), presenter.objective, view)

    scene = {
        "heading": presenter.heading(),
        "verdict": verdict,
        "notes": [escape_controls(note) for note in notes],
        "figures": figures,
        "glossary": [(term, whole(meaning)) for term, meaning in terms.items()],
        "tables": list(map(_encode_table, tables)),
        "charts": list(map(encode_curves, curves)),
        "graphics": [encode_graphic(plot) for plot in presenter.graphics()],
        "checkpoints": list(presenter.checkpoints()),
    }
    if view and replay:
        scene.update(encode_states(view, replay, section))
    return scene


def _encode_table(table: TextTable) -> dict[str, Any]:
    return {
        "title": table.title,
        "columns": [(name, list(map(whole, cells))) for name, cells in table.cells.items()],
        "footer": table.footer,
        "text": list(table.text_columns),
        "shown": table.shown,
    }
