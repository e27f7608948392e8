"""Solve, learn, audit and show finite Markov decision processes.

Example:
    >>> import bellmap as bm
    >>> best = bm.solve(bm.load("forest"))
    >>> best.action(0), round(best.value(0), 3)
    ('wait', 26.244)
"""

import lazy_loader

from bellmap._util import notebook as _notebook

__version__ = "0.5.0"

# The public names are listed in __init__.pyi and load on first use, so start-up stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _html_of(item: object) -> str:
    """Draw an item for a notebook. The views load only then, since they need matplotlib."""
    from bellmap.views.notebook import html_of

    return html_of(item)


_notebook.set_renderer(_html_of)
