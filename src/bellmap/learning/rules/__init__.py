"""Update rules and exploration: plain Python that Numba compiles.

Each module loads Numba, so each is imported only when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
