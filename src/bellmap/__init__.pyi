from .core.errors import BellmapError as BellmapError
