"""Translates a model whose steps take time into an ordinary one, and its results back.

The ordinary model has the same states and pairs. Each outcome keeps a share of its probability, and
the rest of a pair's probability goes to one added outcome. Below, T is a step's mean duration.

Under a discount, a step is discounted by gamma^T, or in continuous time by 1 / (1 - T ln gamma)
(Puterman, sections 11.3 and 11.5). What that takes away is an added outcome that ends the episode.
V and Q need no change.

Under average reward, time is cut into ticks that are as long as the shortest step. A step then ends
in a given tick with the chance tick / T, and otherwise the added outcome stays put. A tick pays
r / T, so the gain is per unit of time (Schweitzer 1971; Puterman, section 11.4).

At gamma 1, time makes no difference to a total.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from bellmap._util.arrays import Floats, freeze, group_argmax, group_max
from bellmap._util.errors import ModelError
from bellmap.model.builder import make_dynamics
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.outcomes import Pairs
from bellmap.model.payments import Payments
from bellmap.model.plain import model_of_steps
from bellmap.results.solution import Solution
from bellmap.results.value_table import ValueTable

# The discount that all steps share becomes the ordinary model's gamma, which is quicker to solve.
# But a float nearer to 1 than this holds 1 - gamma too coarsely, and then endings do it all.
_LEAST_SHARED_DECAY = 1e-5
# A round figure, which ends the count of the steps in a row that take no time within seconds.
_MAX_TIMELESS_STEPS = 100_000


@dataclass(frozen=True, eq=False)
class Translation:
    """A model, and the ordinary one that has the same values."""

    original: MDP
    model: MDP

    def weights_for(self, weights: Floats) -> Floats:
        """Return the probabilities with which the ordinary model plays a policy of the original."""
        return weights

    def gaps_for(self, gaps: Floats) -> Floats:
        """Return each pair's V(s) - Q(s, a) in the ordinary model, from that in the original."""
        return gaps

    def put_back(self, table: ValueTable) -> ValueTable:
        """Return a table of the ordinary model in the terms of the original."""
        if self.original is self.model:
            return table
        return dataclasses.replace(table, model=self.original, objective=self.original.objective)

    def put_solution_back(self, solution: Solution) -> Solution:
        """Do as `put_back` does for a solution, and for any `policies` that led to it."""
        find_policies = solution.find_policies
        if find_policies is not None:
            find_policies = partial(self._policies_put_back, find_policies)
        table = self.put_back(solution.table)
        return dataclasses.replace(solution, table=table, find_policies=find_policies)

    def _policies_put_back(self, find: Callable[[], Iterator[Solution]]) -> Iterator[Solution]:
        return map(self.put_solution_back, find())


@dataclass(frozen=True, eq=False)
class Ticks(Translation):
    """The translation for average reward.

    Attributes:
        tick: The time that a step of the ordinary model stands for.
        duration: Per pair, its mean duration T.
        lead: Per state, the time that the steps into it lend to the steps out of it.
        shifted_duration: Per pair, T + lead(s) - the mean of lead(s'), which is above 0.
    """

    tick: float
    duration: Floats
    lead: Floats
    shifted_duration: Floats

    def weights_for(self, weights: Floats) -> Floats:
        """An action is chosen once for a whole step, so a longer one fills more of the ticks."""
        return self._normalized(weights * self.shifted_duration)

    def gaps_for(self, gaps: Floats) -> Floats:
        """What a step gives up is spread over the time that it takes."""
        return gaps / self.shifted_duration

    def put_back(self, table: ValueTable) -> ValueTable:
        """Also rescale the bias, with Q(s, a) = r - gain x T + the mean of V(s')."""
        assert table.gain is not None
        space = self.original.space
        steps = self.original.stored_dynamics
        values = self.tick * table.V + table.gain * self.lead
        next_values = steps.per_pair(steps.continuing * values[steps.next_state])
        time_charges = table.gain[space.pair_state] * self.duration
        pair_values = steps.expected_reward - time_charges + next_values
        # An action that lowers the gain for good stays infinitely bad.
        pair_values = np.where(np.isinf(table.pair_values), table.pair_values, pair_values)
        table = dataclasses.replace(
            super().put_back(table), V=freeze(values), pair_values=freeze(pair_values)
        )
        if table.weights is None:
            return table
        return with_weights(table, self._normalized(table.weights / self.shifted_duration))

    def _normalized(self, odds: Floats) -> Floats:
        pair_state = self.original.space.pair_state
        return np.asarray(odds / np.bincount(pair_state, odds)[pair_state])


def with_weights(table: ValueTable, weights: Floats) -> ValueTable:
    """Return the table of a random policy with other probabilities, and their likeliest pairs."""
    chosen = group_argmax(weights, table.space.pair_offsets)
    chosen_values = table.pair_values[chosen[table.space.pair_state]]
    is_best = (weights > 0) & (table.pair_values == chosen_values)
    return dataclasses.replace(
        table, weights=freeze(weights), chosen=freeze(chosen), is_best=freeze(is_best)
    )


def translate(mdp: MDP) -> Translation:
    """Return the translation for a model's own objective. One without time needs none."""
    if mdp.timing is None or mdp.objective.kind == "total":
        return Translation(mdp, model_of_steps(mdp))
    if mdp.objective.average:
        return in_ticks(mdp)
    return Translation(mdp, _discounted_model(mdp))


def _discounted_model(mdp: MDP) -> MDP:
    """Return the ordinary model in which each step's discount is exp(-decay)."""
    assert mdp.timing is not None
    steps = mdp.stored_dynamics
    decay = -math.log(mdp.gamma) * mdp.timing.duration
    reward_factor = np.ones(mdp.space.n_pairs)
    if mdp.timing.is_exponential:
        decay = np.log1p(decay)
        # Both an event's reward and a reward rate then have the discount of the whole step.
        reward_factor = np.exp(-decay[steps.offsets[:-1]])

    shared_decay = float(decay.min())
    if shared_decay < _LEAST_SHARED_DECAY:
        shared_decay = 0.0
    own_decay = decay - shared_decay
    return _rescaled_model(
        mdp,
        dataclasses.replace(mdp.objective, gamma=math.exp(-shared_decay), timed=False),
        kept=np.exp(-own_decay),
        added=steps.per_pair(steps.probability * -np.expm1(-own_decay)),
        added_ends=True,
        reward_factor=reward_factor,
    )


def in_ticks(mdp: MDP) -> Ticks:
    """Return the translation for average reward, whatever the model's own objective is."""
    assert mdp.timing is not None
    steps = mdp.stored_dynamics
    duration = steps.per_pair(steps.probability * mdp.timing.duration)
    lead = _lead_times(mdp, duration)
    shifted_duration = duration
    if lead.any():
        next_lead = steps.per_pair(steps.continuing * lead[steps.next_state])
        shifted_duration = duration + lead[mdp.space.pair_state] - next_lead
    tick = float(shifted_duration.min())
    chance_of_moving = tick / shifted_duration
    model = _rescaled_model(
        mdp,
        dataclasses.replace(mdp.objective, gamma=1.0, average=True, timed=False),
        kept=np.repeat(chance_of_moving, np.diff(steps.offsets)),
        added=1 - chance_of_moving,
        added_ends=False,
        reward_factor=1 / shifted_duration,
    )
    return Ticks(mdp, model, tick, duration, lead, shifted_duration)


def _lead_times(mdp: MDP, duration: Floats) -> Floats:
    """Return times to move from step to step, so that none is left that takes no time.

    Over any path, what is lent and what is borrowed cancel, so no policy's gain changes. A state's
    lead is in proportion to the most steps without time that are expected to follow it. Value
    iteration counts those, and a count that is short by half a step is good enough.
    """
    steps = mdp.stored_dynamics
    is_timeless = duration == 0
    counts = np.zeros(mdp.n_states)
    if not is_timeless.any():
        return counts
    for _ in range(_MAX_TIMELESS_STEPS):
        pair_counts = 1 + steps.per_pair(steps.continuing * counts[steps.next_state])
        new_counts = group_max(np.where(is_timeless, pair_counts, 0.0), mdp.space.pair_offsets)
        if (new_counts - counts).max() <= 1 / 2:
            # So no step lends more than half of its own time.
            return np.asarray(counts / counts.max() * duration[~is_timeless].min() / 2)
        counts = new_counts
    raise ModelError(
        f"over {_MAX_TIMELESS_STEPS:,} steps in a row can take no time, as from "
        f"{mdp.space.describe_states(np.array([counts.argmax()]))}; give them a duration above 0"
    )


def _rescaled_model(
    mdp: MDP,
    objective: Objective,
    *,
    kept: Floats,
    added: Floats,
    added_ends: bool,
    reward_factor: Floats,
) -> MDP:
    """Return an ordinary model with the pairs of `mdp`.

    Args:
        mdp: The model whose steps take time.
        objective: The ordinary model's objective.
        kept: Per outcome, the share of its probability that it keeps.
        added: Per pair, the probability of one more outcome, which stays in the same state.
        added_ends: Whether that outcome ends the episode.
        reward_factor: Per pair, what its expected reward is multiplied by.
    """
    space = mdp.space
    steps = mdp.stored_dynamics
    is_added = added > 0
    positions = steps.offsets[1:][is_added]
    parts = {name: part * reward_factor for name, part in steps.expected_parts.items()}
    payments = Payments(
        steps.expected_reward * reward_factor, "pair", parts, steps.payments.weights
    )
    rows = Pairs(
        states=space.states,
        actions=space.actions,
        state=space.pair_state,
        action=space.pair_action,
        offsets=steps.offsets + np.append(0, np.cumsum(is_added)).astype(np.int32),
        next_state=np.insert(steps.next_state, positions, space.pair_state[is_added]),
        probability=np.insert(steps.probability * kept, positions, added[is_added]),
        payments=payments,
        terminated=np.insert(steps.terminated, positions, added_ends),
    )
    dynamics = make_dynamics(rows.without_impossible(), space.terminal)
    # An expected reward may be the sum of larger terms that cancel, and it keeps their rounding.
    dynamics = dataclasses.replace(dynamics, reward_size=freeze(steps.reward_size * reward_factor))
    return dataclasses.replace(mdp, stored_dynamics=dynamics, objective=objective, timing=None)
