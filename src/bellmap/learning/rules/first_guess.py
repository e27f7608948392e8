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
    """Per pair: the share of its value that still comes from the first values."""
    share_memory: Any
    share_settings: tuple[Any, ...]


@cache
def tracking_shares(rule: Callable[..., None]) -> Callable[..., None]:
    """Return the rule that applies `rule` to the values and to the shares."""

    @inlined
    def apply_rule(
        learner: LearnerState, q: Floats, memory: Any, step: Step, settings: tuple[Any, ...]
    ) -> None:
        """Apply the rule to another table and memory. Numba has no `_replace`."""
        other_learner = LearnerState(
            q=q,
            visits=learner.visits,
            endings=learner.endings,
            gamma=learner.gamma,
            memory=memory,
            scheme_memory=learner.scheme_memory,
            rates=learner.rates,
            step_size_horizon=learner.step_size_horizon,
            prior_visits=learner.prior_visits,
            noise_limit=None,
            offsets=learner.offsets,
            width=learner.width,
            legal=learner.legal,
            last_greedy=learner.last_greedy,
            stream=learner.stream,
            features=None,
            weights=q,
        )
        rule(other_learner, step, *settings)

    def update(learner: LearnerState, step: Step) -> None:
        """Apply the rule to both of the `TwoTables` in the learner's memory."""
        tables: TwoTables = learner.memory
        apply_rule(learner, learner.q, tables.value_memory, step, tables.value_settings)
        unrewarded = Step(
            state=step.state,
            pair=step.pair,
            reward=0.0,
            next_state=step.next_state,
            next_pair=step.next_pair,
            terminated=step.terminated,
            last=step.last,
        )
        apply_rule(learner, tables.shares, tables.share_memory, unrewarded, tables.share_settings)

    # Numba files its cache under this name.
    update.__name__ = f"{rule.__name__}_with_shares"
    update.__qualname__ = update.__name__
    return inlined(update)
