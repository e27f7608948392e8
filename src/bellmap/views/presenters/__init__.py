"""What there is to say about each kind of result, in no particular medium.

A module here registers its presenter with `presents`, and every view then draws that result.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
