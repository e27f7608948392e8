"""How long a simulated episode may last, if the user does not say."""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.analysis.other_rewards import with_rewards
from bellmap.model.mdp import MDP
from bellmap.model.payments import Payments
from bellmap.model.plain import model_of_steps
from bellmap.planning.answer import Aim
from bellmap.planning.evaluate import evaluate
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures
from bellmap.planning.tracker import Tracker
from bellmap.sources.policies.policy import Policy

# An episode is cut where gamma^t falls to this. What follows is far below any sampling error.
_NEGLIGIBLE_DISCOUNT = 1e-9
# At gamma 1 an episode gets at least this many steps. More would let a slow chain settle further,
# but an episode that never ends takes them all.
_MIN_UNDISCOUNTED_LIMIT = 10_000
# An episode gets this many times its mean length. If the length is geometric, the chance of
# needing more is e^-30.
_LIMIT_IN_MEAN_LENGTHS = 30
# At this mean length, the default 1,000 episodes already take a billion steps.
_MAX_MEAN_LENGTH = 1_000_000


class Limits(NamedTuple):
    """An episode is cut short after the first step that reaches either limit."""

    steps: int
    time: float = math.inf


def default_limits(mdp: MDP, policy: Policy) -> Limits:
    """Return the model's own limit, or one that leaves out nothing that matters."""
    if mdp.horizon:
        return Limits(mdp.horizon)
    if mdp.step_limit:
        return Limits(mdp.step_limit)
    if mdp.gamma == 0:
        return Limits(1)
    if mdp.unlisted is not None and mdp.gamma == 1:
        return Limits(_MIN_UNDISCOUNTED_LIMIT)
    least_steps = max(_MIN_UNDISCOUNTED_LIMIT, mdp.n_states)
    if mdp.objective.average:
        return Limits(least_steps)
    if mdp.gamma == 1:
        mean_length = _longest_mean_length(model_of_steps(mdp), policy)
        return Limits(max(least_steps, _enough_steps(mean_length)))

    time = math.log(_NEGLIGIBLE_DISCOUNT, mdp.gamma)
    if mdp.timing is None:
        return Limits(math.ceil(time))
    mean_length = _steps_until_discounted(mdp, policy)
    return Limits(max(least_steps, _enough_steps(mean_length)), time)


def _longest_mean_length(mdp: MDP, policy: Policy) -> float:
    """Return the largest mean length of an episode from any start at which it is bound to end."""
    # With a reward of -1 for each step, a state's value is minus its episodes' mean length.
    step_counting = Problem.of(mdp).with_rewards(-np.ones(mdp.space.n_pairs))
    with explaining_failures(mdp):
        answer = DRIVERS["total"].evaluate(step_counting, policy, Aim(1.0), Tracker())
    mean_lengths = -answer.values[mdp.start > 0]
    return float(mean_lengths[np.isfinite(mean_lengths)].max(initial=0))


def _steps_until_discounted(mdp: MDP, policy: Policy) -> float:
    """Return about how many steps it takes until the discount leaves nothing.

    At a steady pace, the discounted count of the steps is those taken while it falls by a factor e.
    """
    step_counting = with_rewards(mdp, Payments(np.ones(mdp.space.n_pairs), "pair"))
    discounted_steps = evaluate(step_counting, policy, tol=1.0).start_value
    return -math.log(_NEGLIGIBLE_DISCOUNT) * discounted_steps


def _enough_steps(mean_length: float) -> int:
    """Return so many steps that an episode of this mean length is all but surely over."""
    if mean_length > _MAX_MEAN_LENGTH:
        raise BellmapError(
            f"episodes last {mean_length:.3g} steps on average, which is too long to play out; "
            "give episode_limit to cut them short, or use evaluate"
        )
    return math.ceil(_LIMIT_IN_MEAN_LENGTHS * mean_length)
