"""Notebooks ask an object to display itself, though it lies below the views that can draw it."""

import importlib
from typing import Any


def in_notebook(item: object) -> Any:
    """Return the HTML that a notebook shows for a model, a result or an agent."""
    return importlib.import_module("bellmap.views.notebook").html_of(item)
