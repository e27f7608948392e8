"""What there is to say about each kind of result, in no particular medium.

A presenter (`base.py`) describes one result as sentences, tables and plots (`parts.py`). The
terminal, the figures and the pages draw those parts, so they all say the same.

A module here registers its presenter with `presents`. Every module is imported below, so a new
one needs no other entry.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
