"""How much of each estimated value is still the value that the run started with.

A prediction rule is linear in the first values and in the rewards. So the same rule, started from
1 and shown the same steps without their rewards, gives the share of the first values that is left.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from bellmap._util.arrays import Floats
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import LearnerState, Step


class TwoTables(NamedTuple):
    """A rule's memory and settings for the values, and again for the shares."""

    value_memory: Any
    value_settings: tuple[Any, ...]
    shares: Floats
    """Per pair."""
    share_memory: Any
    share_settings: tuple[Any, ...]


@cache
def tracking_shares(rule: Callable[..., None]) -> Callable[..., None]:
    """Return the rule that applies `rule` to the values and to the shares."""

    def update(learner: LearnerState, step: Step) -> None:
        tables: TwoTables = learner.memory
        rule(_over(learner, learner.q, tables.value_memory), step, *tables.value_settings)
        unpaid = Step(
            step.state, step.pair, 0.0, step.next_state, step.next_pair, step.terminated, step.last
        )
        rule(_over(learner, tables.shares, tables.share_memory), unpaid, *tables.share_settings)

    # Numba files its cache under this name.
    update.__name__ = update.__qualname__ = f"{rule.__name__}_with_shares"
    return inlined(update)


@inlined
def _over(learner: LearnerState, q: Floats, memory: Any) -> LearnerState:
    """Return the learner with another table and memory. Numba has no `_replace`."""
    return LearnerState(
        q=q,
        visits=learner.visits,
        endings=learner.endings,
        gamma=learner.gamma,
        memory=memory,
        scheme_memory=learner.scheme_memory,
        rates=learner.rates,
        step_size_horizon=learner.step_size_horizon,
        prior_visits=learner.prior_visits,
        offsets=learner.offsets,
        width=learner.width,
        legal=learner.legal,
        last_greedy=learner.last_greedy,
        stream=learner.stream,
    )
