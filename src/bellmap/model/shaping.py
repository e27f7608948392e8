"""Works out new rewards from a user's function of each outcome, as for reward shaping."""

import inspect
import numbers
from collections.abc import Callable

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap._util.progress import Progress
from bellmap._util.spelling import in_prose
from bellmap.model.dynamics import Dynamics, chunks
from bellmap.model.limits import MAX_REWARD
from bellmap.model.payments import Payments
from bellmap.model.space import Space
from bellmap.model.staging import Staging
from bellmap.model.timing import Timing

# It takes (state, action, next_state, reward), and `terminated` if it has such a parameter.
RewardFunction = Callable[..., float]

# In a model with named rewards, the function's amounts get this name.
_SHAPED = "shaped"
# Checking for these types first is several times as quick as asking `numbers.Real` alone.
_NUMBER_TYPES = (float, int, np.bool_, numbers.Real)


def check_can_be_shaped(staging: Staging | None, timing: Timing | None) -> None:
    """Refuse a model whose rewards depend on more than a reward function is told."""
    if staging is None and timing is None:
        return
    unknown = "the stage" if timing is None else "how long a step takes"
    raise ModelError(
        f"a reward function is not told {unknown}, so it cannot replace this model's rewards; "
        "change them where the model is made, or give other weights to its named rewards"
    )


def shaped_payments(space: Space, dynamics: Dynamics, function: RewardFunction) -> Payments:
    """Return the payments that `function` gives. Named rewards stay, with the weight 0."""
    amounts = _call_on_outcomes(space, dynamics, function)
    old = dynamics.payments
    if not old.parts:
        return Payments(amounts)
    parts = {}
    for name, part in old.parts.items():
        parts[name] = Payments(part, old.per).per_outcome(dynamics.offsets, dynamics.next_state)
    parts[_SHAPED] = amounts
    return Payments.of(parts, {_SHAPED: 1})


def _call_on_outcomes(space: Space, dynamics: Dynamics, function: RewardFunction) -> Floats:
    """Return the function's amount for each outcome. Chunks keep the lists of labels short."""
    takes_terminated = _takes_terminated(function)
    amounts = np.empty(len(dynamics.next_state))
    states = list(map(space.with_field_names, space.states))
    actions = list(space.actions)
    with Progress("Shaping") as progress:
        for chunk in chunks(dynamics.offsets):
            n_outcomes = np.diff(chunk.offsets)
            outcomes = zip(
                np.repeat(space.pair_state[chunk.pairs], n_outcomes).tolist(),
                np.repeat(space.pair_action[chunk.pairs], n_outcomes).tolist(),
                dynamics.next_state[chunk.outcomes].tolist(),
                dynamics.reward[chunk.outcomes].tolist(),
                dynamics.terminated[chunk.outcomes].tolist(),
                strict=True,
            )
            chunk_amounts = []
            for state, action, next_state, reward, terminated in outcomes:
                arguments = (states[state], actions[action], states[next_state], reward)
                if takes_terminated:
                    amount = function(*arguments, terminated=terminated)
                else:
                    amount = function(*arguments)
                if not isinstance(amount, _NUMBER_TYPES) or not abs(float(amount)) <= MAX_REWARD:
                    raise _bad_amount_error(amount, *arguments[:3])
                chunk_amounts.append(amount)
            amounts[chunk.outcomes] = chunk_amounts
            progress.update(None)
    return amounts


def _takes_terminated(function: RewardFunction) -> bool:
    """Whether the function asks for `terminated`. One that cannot be called at all is refused."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        # Some functions that are written in C have no signature.
        return False
    keywords = {"terminated": False} if "terminated" in signature.parameters else {}
    try:
        signature.bind("state", "action", "next_state", "reward", **keywords)
    except TypeError:
        raise ModelError(
            "a reward function takes (state, action, next_state, reward), and may take a fifth "
            f"argument called terminated; this one takes {signature}"
        ) from None
    return bool(keywords)


def _bad_amount_error(
    amount: object, state: object, action: object, next_state: object
) -> ModelError:
    return ModelError(
        f"the reward function returned {amount!r} for state {in_prose(state)}, action "
        f"{in_prose(action)} and next state {in_prose(next_state)}; it must return one finite "
        f"number, of a size up to {MAX_REWARD:g}"
    )
