"""A result as a notebook displays it."""

import base64
import html
import io
from typing import Any

from matplotlib.figure import Figure

from bellmap._util.spelling import escape_controls
from bellmap.views.figures import page
from bellmap.views.presenters.base import Presenter, present
from bellmap.views.presenters.wording import sentence

# The picture is stored inside the notebook, so it gets fewer dots per inch than a saved file.
_DPI = 80
# These classes keep MathJax from reading a label's dollar signs as a formula.
_NO_FORMULAS = 'class="tex2jax_ignore mathjax_ignore"'


def html_of(result: object) -> str:
    """Return HTML that holds a result's figure, which carries its verdict, above its notes."""
    presenter = present(result)
    image_url = _figure_as_data_url(presenter)
    verdict = _as_html(presenter.headline() or "")
    notes = "".join(f"<p>{_as_html(sentence(note))}</p>" for note in presenter.notes())
    return f'<div {_NO_FORMULAS}><img alt="{verdict}" src="{image_url}">{notes}</div>'


def _figure_as_data_url(presenter: Presenter[Any]) -> str:
    figure = Figure(layout="constrained")
    page.draw(figure, presenter, "auto")
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=_DPI)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _as_html(text: str) -> str:
    return html.escape(escape_controls(text))
