"""How large a model may be. Sources check these limits before they allocate.

The sizes are round figures. They are meant to turn a model that would exhaust an ordinary
computer's memory into a clear refusal. They must stay below 2**31, since positions are int32.
"""

from bellmap._util.errors import ModelError

MAX_STATES = 10_000_000
MAX_OUTCOMES = 100_000_000
# This limits dense arrays, such as a Q-table of states x actions, to 800 MB of floats.
MAX_DENSE_ENTRIES = 100_000_000
# Larger rewards would overflow once they are summed and squared.
MAX_REWARD = 1e100


def check_size(*, states: int = 0, outcomes: int = 0) -> None:
    """Refuse a model with more states or outcomes than bellmap holds."""
    if states > MAX_STATES:
        raise ModelError(f"the model has {states:,} states; the limit is {MAX_STATES:,}")
    if outcomes > MAX_OUTCOMES:
        raise ModelError(f"the model has {outcomes:,} outcomes; the limit is {MAX_OUTCOMES:,}")
