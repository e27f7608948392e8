"""Small models in the form of those that are too large to list, to compare with listed ones."""

import contextlib
from unittest import mock

import numpy as np

import bellmap as bm
from bellmap.sources import variable_listing
from bellmap.sources.factored import plan


@contextlib.contextmanager
def small_blocks(size):
    """Within the block, plans cut the states until no table has more than `size` entries."""
    with mock.patch.object(plan, "MAX_TABLE_SIZE", size):
        yield


def unlisted(**arguments):
    """Call `from_variables` as if the model were too large to list."""
    with mock.patch.object(variable_listing, "MAX_OUTCOMES", 0):
        return bm.from_variables(**arguments)


def shop(**options):
    """A shop with a lead time of one day, whose rewards have names."""

    def step(state, order, demand):
        sold = np.minimum(state.stock, demand)
        stock = np.minimum(state.stock - sold + state.due, 6)
        return (stock, order), {"revenue": 5 * sold, "cost": 2 * order + 0.3 * stock}

    arguments = {
        "variables": {"stock": range(7), "due": range(4)},
        "actions": range(4),
        "events": {0: 0.2, 1: 0.3, 2: 0.3, 4: 0.2},
        "step": step,
        "reward": "revenue - cost",
        "start": (0, 0),
    }
    if not {"gamma", "horizon", "average"} & options.keys():
        arguments["gamma"] = 0.9
    return arguments | options


def random_arguments(seed, can_end=True, by_stage=False):
    """Return arguments of `from_variables`, in which each result looks up a few random things."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 5, rng.integers(1, 5)).tolist()
    n_actions = int(rng.integers(1, 5))
    has_probability_function = rng.random() < 0.3
    event_lengths = rng.integers(1, 4, 1 if has_probability_function else rng.integers(1, 4))
    shape = [*lengths, n_actions, *event_lengths.tolist()]
    n_pair_axes = len(lengths) + 1

    def random_function(draw, axes=None):
        if axes is None:
            axes = [axis for axis in range(len(shape)) if rng.random() < 0.4]
        table = draw([3, *(shape[axis] for axis in axes)])
        return lambda stage, *inputs: table[(stage % 3, *(inputs[axis] for axis in axes))]

    def inputs_of(state, action, event, stage=0):
        return [stage, *state, action, *(event if isinstance(event, tuple) else [event])]

    moves = [random_function(lambda size, n=n: rng.integers(n, size=size)) for n in lengths]
    revenue = random_function(lambda size: rng.normal(size=size))
    cost = random_function(rng.random)
    ends = random_function(lambda size: rng.random(size) < 0.2)
    has_ends = can_end and rng.random() < 0.3

    def step(*call):
        inputs = inputs_of(*call)
        next_state = [move(*inputs) for move in moves]
        rewards = {"revenue": revenue(*inputs), "cost": cost(*inputs)}
        return (next_state, rewards, ends(*inputs)) if has_ends else (next_state, rewards)

    arguments = {
        "variables": {f"x{index}": range(length) for index, length in enumerate(lengths)},
        "actions": range(n_actions),
        "events": {
            f"e{index}": dict(enumerate(rng.dirichlet(np.ones(length))))
            for index, length in enumerate(event_lengths)
        },
        "step": step,
        "reward": "revenue - 2 * cost" if rng.random() < 0.5 else "2 * cost - revenue",
        "by_stage": by_stage,
    }
    some_pair_axes = [axis for axis in range(n_pair_axes) if rng.random() < 0.5]
    if has_probability_function:

        def draw_chances(size):
            weights = rng.random(size) * (rng.random(size) < 0.7)
            weights[..., -1] += 0.1
            return weights / weights.sum(axis=-1, keepdims=True)

        chance = random_function(draw_chances, [*some_pair_axes, n_pair_axes])
        arguments["events"] = list(range(shape[-1]))
        arguments["probability"] = lambda *call: chance(*inputs_of(*call))
    if rng.random() < 0.4:
        is_open = random_function(lambda size: rng.random(size) < 0.6, some_pair_axes)
        arguments["allowed"] = lambda state, action, stage=0: (
            is_open(stage, *state, action) | (action == sum(state) % n_actions)
        )
    if can_end and rng.random() < 0.3 and lengths[0] > 1:
        arguments["terminal"] = lambda state: state.x0 == 1
    return arguments


OBJECTIVES = ["discounted", "average", "horizon", "by stage"]


def twins(seed, objective):
    """Return a random model that starts in one state, unlisted and listed."""
    arguments = random_arguments(seed, objective != "average", objective == "by stage")
    arguments["start"] = (0,) * len(arguments["variables"])
    if objective == "average":
        # Under a random model's policies, the gain would often differ between states.
        arguments = shop(average=True)
        arguments["allowed"] = lambda state, order: (order < 2) | ((state.stock + seed) % 3 > 0)
    elif objective == "discounted":
        arguments["gamma"] = 0.9
    else:
        arguments |= {"horizon": 4, "gamma": 0.9}
    return unlisted(**arguments), bm.from_variables(**arguments)
