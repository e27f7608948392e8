"""How models, results and agents display themselves in a notebook.

A notebook asks the object itself, through `_repr_html_`, but the views that can draw it are a
higher layer. So the package's `__init__`, which is above every layer, hands in the function to use.
"""

from collections.abc import Callable

Renderer = Callable[[object], str]

_renderer: Renderer | None = None


def set_renderer(renderer: Renderer) -> None:
    """Choose the function that turns a model, a result or an agent into HTML."""
    global _renderer
    _renderer = renderer


def in_notebook(item: object) -> str | None:
    """Return the HTML that a notebook shows for an item, or None to have it show the `repr`."""
    if _renderer is None:
        return None
    return _renderer(item)


def is_notebook_stream(stream: object) -> bool:
    """Whether what is written to `stream` appears under a cell of a Jupyter notebook.

    The stream itself is examined, since a notebook may have redirected it to a log.
    """
    return any(base.__module__.startswith("ipykernel.") for base in type(stream).__mro__)
