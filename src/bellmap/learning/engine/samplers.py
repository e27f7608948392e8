"""Where the loop's steps come from: a model that is sampled, or an environment that is called.

Each kind of world has two functions, like Gymnasium's:

    reset(world) -> state
    step(world, pair) -> next state, reward, terminated, truncated

A negative state means that the world has failed.
"""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Index, Ints, freeze
from bellmap._util.jit import inlined
from bellmap._util.sampling import AliasTable, draw, next_normal
from bellmap.learning.engine.callback import CallbackRequest, Channel, ask
from bellmap.model.dynamics import Dynamics
from bellmap.model.mdp import MDP

# Every run on a model shares one table, which goes when the model does.
_alias_tables: weakref.WeakKeyDictionary[Dynamics, AliasTable] = weakref.WeakKeyDictionary()


class WorldFunctions(NamedTuple):
    """The two functions of one kind of world."""

    reset: Callable[[Any], int]
    step: Callable[[Any, int], tuple[int, float, bool, bool]]


class ModelSampler(NamedTuple):
    """A model, in the form that compiled code draws from."""

    outcomes: AliasTable
    """A row for each pair. An entry drawn from it is a position in the next three arrays."""
    next_state: Ints
    reward: Floats
    terminated: Flags
    starts: AliasTable
    """One row. An entry drawn from it is a position in `start_states`."""
    start_states: Ints
    stream: Ints
    """The state of its random numbers."""

    @staticmethod
    def of(mdp: MDP, start: Floats, sign: float, stream: Ints) -> "ModelSampler":
        """Return the sampler of `mdp` that pays `sign` x its rewards.

        Episodes begin in each state in proportion to its entry in `start`.
        """
        dynamics = mdp.dynamics
        if dynamics not in _alias_tables:
            _alias_tables[dynamics] = AliasTable.of(dynamics.offsets, dynamics.probability)
        start_states = np.flatnonzero(start)
        return ModelSampler(
            outcomes=_alias_tables[dynamics],
            next_state=dynamics.next_state,
            reward=rewards_of(mdp, sign),
            terminated=dynamics.terminated,
            starts=AliasTable.of(np.array([0, len(start_states)]), start[start_states]),
            start_states=start_states,
            stream=stream,
        )


def rewards_of(mdp: MDP, sign: float) -> Floats:
    """Return `sign` x the reward of each outcome."""
    if sign > 0:
        return mdp.dynamics.reward
    return freeze(-mdp.dynamics.reward)


@inlined
def reset_model(world: ModelSampler) -> Index:
    """Draw the first state of an episode."""
    return np.int64(world.start_states[draw(world.starts, 0, world.stream)])


@inlined
def step_model(world: ModelSampler, pair: int) -> tuple[Any, Any, Any, bool]:
    """Draw an outcome of `pair`. A model never truncates: the loop applies its step limit."""
    outcome = draw(world.outcomes, pair, world.stream)
    # Passing through an unsigned number tells the compiler that the state is not negative.
    next_state = np.int64(np.uint32(world.next_state[outcome]))
    return next_state, world.reward[outcome], world.terminated[outcome], False


class NoisySampler(NamedTuple):
    """A model whose rewards have normal noise."""

    model: ModelSampler
    noise: Floats
    """Per pair: the standard deviation."""


@inlined
def reset_noisy(world: NoisySampler) -> Index:
    """Draw the first state of an episode."""
    return reset_model(world.model)


@inlined
def step_noisy(world: NoisySampler, pair: int) -> tuple[Any, Any, Any, bool]:
    """Draw an outcome of `pair`, and add the noise to its reward."""
    next_state, reward, terminated, truncated = step_model(world.model, pair)
    noise = world.noise[pair] * next_normal(world.model.stream)
    return next_state, reward + noise, terminated, truncated


@inlined
def reset_live(world: Channel) -> int:
    """Have Python reset a live environment."""
    return ask(world, CallbackRequest.RESET)


@inlined
def step_live(world: Channel, pair: int) -> tuple[int, float, bool, bool]:
    """Have Python step a live environment."""
    message = world.message
    message.pair = pair
    next_state = ask(world, CallbackRequest.STEP)
    return next_state, message.reward, message.terminated, message.truncated


MODEL_FUNCTIONS = WorldFunctions(reset_model, step_model)
NOISY_FUNCTIONS = WorldFunctions(reset_noisy, step_noisy)
LIVE_FUNCTIONS = WorldFunctions(reset_live, step_live)
