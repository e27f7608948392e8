"""Counting the effort of a search. It is not timed, so that its results repeat on any machine."""

# NumPy's overhead makes even a pass over nothing cost about as much as this many items.
_PASS_OVERHEAD = 4000


class WorkCounter:
    """The number of array items that a search has passed over."""

    def __init__(self) -> None:
        self.total = 0

    def add(self, n_items: int, n_passes: int = 1) -> None:
        """Count some passes over an array."""
        self.total += n_passes * (n_items + _PASS_OVERHEAD)
