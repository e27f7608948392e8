"""How large a model may be. Sources check these before they allocate."""

from bellmap._util.errors import ModelError

MAX_STATES = 10_000_000
MAX_OUTCOMES = 100_000_000
MAX_DENSE_ENTRIES = 100_000_000
# Larger rewards would overflow once they are summed and squared.
MAX_REWARD = 1e100


def check_size(*, states: int = 0, outcomes: int = 0) -> None:
    """Refuse a model with more states or outcomes than bellmap holds."""
    for what, count, limit in (
        ("states", states, MAX_STATES),
        ("outcomes", outcomes, MAX_OUTCOMES),
    ):
        if count > limit:
            raise ModelError(f"the model has {count:,} {what}; the limit is {limit:,}")
