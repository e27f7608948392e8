"""How large a model may be. Sources check these limits before they allocate.

The sizes are round figures. They are meant to turn a model that would exhaust an ordinary
computer's memory into a clear refusal. Those on what is stored must stay below 2**31, since
positions are int32.
"""

from bellmap._util.errors import ModelError

MAX_STATES = 25_000_000
MAX_OUTCOMES = 100_000_000
# Past that, `from_variables` takes its outcomes apart. What is left of them is worked through a
# block at a time. This many take a core about five hours, and one state's must fit in memory.
MAX_FACTORED_ENTRIES = 1_000_000_000_000
MAX_OUTCOMES_PER_STATE = 20_000_000
# This limits dense arrays, such as a Q-table of states x actions, to 800 MB of floats.
MAX_DENSE_ENTRIES = 100_000_000
# Larger rewards would overflow once they are summed and squared.
MAX_REWARD = 1e100
# Each stage takes time however few the states, so a longer horizon is more likely a slip.
MAX_HORIZON = 1_000_000
# A value and a choice take 12 bytes for each stage and state, so this many take 1.2 GB.
MAX_STAGE_ENTRIES = 100_000_000


def check_size(*, states: int = 0, outcomes: int = 0) -> None:
    """Refuse a model with more states or outcomes than bellmap holds."""
    if states > MAX_STATES:
        raise ModelError(f"the model has {states:,} states; the limit is {MAX_STATES:,}")
    if outcomes > MAX_OUTCOMES:
        raise ModelError(f"the model has {outcomes:,} outcomes; the limit is {MAX_OUTCOMES:,}")


def check_horizon(horizon: int, n_states: int) -> None:
    """Refuse a plan too large to hold."""
    if horizon > MAX_HORIZON or horizon * n_states > MAX_STAGE_ENTRIES:
        raise ModelError(
            f"a horizon of {horizon:,} over {n_states:,} states is too long; the limits are "
            f"{MAX_HORIZON:,} stages and {MAX_STAGE_ENTRIES:,} stages x states"
        )


def check_stage_table(horizon: int, n_pairs: int) -> None:
    """Refuse a horizon for which a Q-value at every stage would not fit in memory."""
    if horizon * n_pairs > MAX_DENSE_ENTRIES:
        raise ModelError(
            f"a horizon of {horizon:,} makes {horizon * n_pairs:,} Q-values, and the limit is "
            f"{MAX_DENSE_ENTRIES:,}; give a shorter horizon"
        )
