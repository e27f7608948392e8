"""Where steps come from: a model that is sampled, or an environment that is called back.

Each has one function, which plays a pair, or starts an episode if given `NO_PAIR`. It returns
the next state (negative if the world has failed), the reward, terminated and truncated.
"""

import weakref
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen
from bellmap._util.jit import inlined
from bellmap._util.sampling import AliasTable, draw, new_stream
from bellmap.learning.engine.callback import ANSWER, Channel
from bellmap.learning.rules.learner_state import NO_PAIR
from bellmap.model.dynamics import Dynamics
from bellmap.model.mdp import MDP

# Positions in a live environment's mailbox, after the next state.
REWARD, TERMINATED, TRUNCATED = range(ANSWER + 1, ANSWER + 4)

_alias_tables: weakref.WeakKeyDictionary[Dynamics, AliasTable] = weakref.WeakKeyDictionary()


class ModelSampler(NamedTuple):
    """A model's outcomes, with a row of `outcomes` for each pair."""

    outcomes: AliasTable
    next_state: Ints
    reward: Floats
    terminated: Flags
    starts: AliasTable
    start_states: Ints
    stream: Ints

    @staticmethod
    def of(mdp: MDP, start: Floats, sign: float, seed: np.random.SeedSequence) -> "ModelSampler":
        """Return the sampler of `mdp` from `start`, which pays `sign` x its rewards."""
        dynamics, states = mdp.dynamics, np.flatnonzero(start)
        if dynamics not in _alias_tables:
            _alias_tables[dynamics] = AliasTable.of(dynamics.offsets, dynamics.probability)
        return ModelSampler(
            _alias_tables[dynamics],
            dynamics.next_state,
            dynamics.reward if sign > 0 else frozen(-dynamics.reward),
            dynamics.terminated,
            AliasTable.of(np.array([0, len(states)]), start[states]),
            states,
            new_stream(seed),
        )


@inlined
def sample(world: ModelSampler, pair: int) -> tuple[Any, Any, Any, bool]:
    """Draw an outcome of `pair`, or a start, from a model."""
    if pair == NO_PAIR:
        return np.int64(world.start_states[draw(world.starts, 0, world.stream)]), 0.0, False, False
    outcome = draw(world.outcomes, pair, world.stream)
    next_state = np.int64(np.uint32(world.next_state[outcome]))
    return next_state, world.reward[outcome], world.terminated[outcome], False


@inlined
def call(world: Channel, pair: int) -> tuple[int, float, bool, bool]:
    """Have Python step or reset a live environment."""
    mailbox = world.mailbox
    mailbox[ANSWER] = -1
    world.ask(pair)
    return int(mailbox[ANSWER]), mailbox[REWARD], mailbox[TERMINATED] != 0, mailbox[TRUNCATED] != 0
