"""A result as a notebook displays it."""

import base64
import html
import io

from matplotlib.figure import Figure

from bellmap._util.spelling import visible
from bellmap.views.figures import page
from bellmap.views.presenters.base import present
from bellmap.views.presenters.wording import sentence


def html_of(result: object) -> str:
    """Return a result's figure, which carries its verdict, above its notes."""
    presenter, figure, picture = present(result), Figure(layout="constrained"), io.BytesIO()
    page.draw(figure, presenter, "auto")
    figure.savefig(picture, format="png", dpi=80)
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    verdict = html.escape(visible(presenter.headline() or ""))
    notes = "".join(f"<p>{html.escape(visible(sentence(note)))}</p>" for note in presenter.notes())
    # The class keeps MathJax from reading a label's dollar signs as a formula.
    plain = 'class="tex2jax_ignore mathjax_ignore"'
    return f'<div {plain}><img alt="{verdict}" src="{source}">{notes}</div>'
