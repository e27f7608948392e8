"""What default learners do at gamma 1.

Without a discount, a cycle that pays nothing can have the same Q-values as heading for the goal, so
a greedy policy may never finish.

1. For most of the budget they learn with a gamma below 1, which rises towards 1 (`run_discounted`).
2. Such a cycle also keeps any overestimate alive. So meanwhile its values are lowered to the value
   of its best exit, which is called deflating (Kelmendi et al., 2018).
3. Then they fix the policy, and spend the rest on its undiscounted values (`fix_policy`).

Only the learner's own steps show where the cycles are. The loop counts them in
`trainer.experience`, and the planner's graph algorithms are run on that model.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, group_argmax, offsets_of
from bellmap._util.sampling import AliasTable
from bellmap.learning.algorithm import Algorithm, Scheme
from bellmap.learning.engine.trainer import Trainer
from bellmap.learning.rules import exploration, one_step
from bellmap.learning.rules.learned_model import ENDED
from bellmap.learning.schedules import Linear, curve_of

if TYPE_CHECKING:
    from bellmap.planning.problem import Problem

# The constants are round figures. docs/benchmarks.md, under "Default settings", measures the
# policies that they lead to.

# Finding the policy is the harder part, so valuing it gets only the last tenth of the budget.
DISCOUNTED_SHARE = 0.9
# One minus the discount. At first it is large enough for arriving to stand out from circling, and
# at last small enough not to favour a short, risky way over a long, safe one.
_FIRST_LEAK = 1e-2
_LAST_LEAK = 1e-6
# Deflations between two checkpoints. More leave an overestimate less time to spread, and cost more.
_DEFLATIONS = 20
# While the policy is valued, the step size falls to 0 to average out noise. Some random play keeps
# the values of the other actions up to date.
_VALUING_ALPHA = Linear(0.5, 0)
_VALUING_EPSILON = 0.2
# A cost per step, as a share of the largest Q, so that the shortest of equal ways out is taken.
_TIE_BREAKING_COST = 1e-12

NOTE = "to rule out circling for ever, the policy was found under a fading discount"
SCHEDULE = (
    f"1 - gamma falls geometrically from {_FIRST_LEAK:g} to {_LAST_LEAK:g} over "
    f"{DISCOUNTED_SHARE:.0%} of the budget, while circles without rewards are deflated; then the "
    "policy is fixed and valued at gamma 1, with "
    f"alpha {_VALUING_ALPHA} over the whole budget and epsilon {_VALUING_EPSILON}"
)


def run_discounted(trainer: Trainer, share: float, run_until: Callable[[float], None]) -> None:
    """Learn under the discount that is due at `share` of the budget, until that share is gone.

    `run_until` makes the trainer learn until the share that it is given.
    """
    leak = _FIRST_LEAK * (_LAST_LEAK / _FIRST_LEAK) ** (share / DISCOUNTED_SHARE)
    trainer.learner = trainer.learner._replace(gamma=1 - leak)
    components = _RewardlessComponents(trainer) if trainer.steps > 0 else None
    if components is None or components.count == 0:
        run_until(share)
        return
    # The trainer counts its share of the discounted part, and not of the whole budget.
    share_so_far = trainer.budget_used * DISCOUNTED_SHARE
    for next_share in np.linspace(share_so_far, share, _DEFLATIONS + 1)[1:]:
        run_until(next_share)
        components.deflate(trainer.learner.q)


def fix_policy(trainer: Trainer, preferences: Floats | None) -> Floats:
    """Fix the policy, and make the trainer learn its undiscounted values from here on.

    The policy is greedy in `preferences`, or else in Q, except where that would never finish.
    The result has 1 for each pair that it plays, and 0 for the others.
    """
    task = trainer.task
    policy = _finishing_policy(trainer, preferences)
    played = np.zeros(len(trainer.learner.q))
    played[policy] = 1

    trainer.experience = None
    trainer.learner = trainer.learner._replace(gamma=1.0, step_size_horizon=math.inf)
    scheme = Scheme(exploration.given_policy, memory=AliasTable.of(task.offsets, played))
    trainer.set_algorithm(Algorithm(one_step.policy_q, memory=policy), scheme)
    # This line reaches 0 at the end of the whole budget, and not of its discounted part.
    alpha = curve_of(_VALUING_ALPHA)._replace(per_budget=DISCOUNTED_SHARE)
    trainer.loop_settings = trainer.loop_settings._replace(
        alpha=alpha, exploration=curve_of(_VALUING_EPSILON)
    )
    return played


class _RewardlessComponents:
    """The maximal end components without rewards, among the steps that a learner has made.

    An end component is a set of states that some of their pairs can circle for ever. Those pairs
    are inside it, and the other pairs of its states are its exits.
    """

    def __init__(self, trainer: Trainer) -> None:
        from bellmap.planning.graph.reachability import maximal_end_components

        problem, tried = _experienced_problem(trainer)
        state_component, is_inside = maximal_end_components(problem, tried & (problem.reward == 0))
        pair_component = state_component[problem.pair_state]
        self.count = int(state_component.max(initial=-1)) + 1
        self._inside_pairs = np.flatnonzero(is_inside)
        self._inside_components = pair_component[self._inside_pairs]
        self._exit_pairs = np.flatnonzero(~is_inside & (pair_component >= 0))
        self._exit_components = pair_component[self._exit_pairs]

    def deflate(self, q: Floats) -> None:
        """Cap Q inside each component at its best exit, or at the 0 of staying for ever."""
        caps = np.zeros(self.count)
        np.maximum.at(caps, self._exit_components, q[self._exit_pairs])
        q[self._inside_pairs] = np.minimum(q[self._inside_pairs], caps[self._inside_components])


def _experienced_problem(trainer: Trainer) -> tuple["Problem", Flags]:
    """Return the steps made so far as an undiscounted problem, and flag the pairs tried."""
    from bellmap.planning.problem import Problem

    experience = trainer.experience
    assert experience is not None
    n_pairs = trainer.task.pairs_in_use
    outcomes = experience.outcomes[1 : experience.n_outcomes.value + 1]
    pair = outcomes["pair"]
    trials = experience.pairs["trials"][:n_pairs]
    probability = outcomes["count"] / trials[pair]
    ends = outcomes["next_state"] == ENDED

    def sum_by_pair(per_outcome: Floats) -> Floats:
        return np.bincount(pair, per_outcome, n_pairs).astype(np.float64)

    # A problem needs an entry for every pair, so each gets a last one, of probability 0.
    entry_pair = np.append(pair, np.arange(n_pairs))
    by_pair = np.argsort(entry_pair, kind="stable")

    def as_entries(per_outcome: Ints | Floats) -> Ints | Floats:
        return np.pad(np.where(ends, 0, per_outcome), (0, n_pairs))[by_pair]

    reward = sum_by_pair(probability * outcomes["mean_reward"])
    problem = Problem(
        pair_offsets=trainer.task.offsets[: trainer.task.states_in_use + 1],
        offsets=offsets_of(np.bincount(entry_pair)),
        next_state=as_entries(outcomes["next_state"]).astype(np.int32),
        probability=as_entries(probability),
        ending=sum_by_pair(np.where(ends, probability, 0.0)),
        reward=reward,
        reward_size=np.abs(reward),
        gamma=1.0,
    )
    return problem, trials > 0


def _finishing_policy(trainer: Trainer, preferences: Floats | None) -> Ints:
    """Return the pair to play in each state that there is room for."""
    task = trainer.task
    q = trainer.learner.q
    if preferences is None:
        preferences = q
    _, playable = task.scope()
    playable_preferences = np.full(task.pairs_in_use, -np.inf)
    playable_preferences[playable] = preferences[playable]
    problem, tried = _experienced_problem(trainer)
    greedy = group_argmax(playable_preferences, problem.pair_offsets)

    # A state that is first seen later plays its first action.
    policy = task.offsets[:-1].astype(np.int64)
    policy[: task.states_in_use] = _leave_cycles(problem, tried, q[: task.pairs_in_use], greedy)
    return policy


def _leave_cycles(problem: "Problem", tried: Flags, q: Floats, policy: Ints) -> Ints:
    """Return `policy`, changed where it never finishes to the way out that gives up least Q.

    A state keeps its pair only if circling costs nothing and the way out promises no gain.
    """
    from bellmap.planning.graph import reachability

    played = problem.played_pairs(policy)
    never_finishes = reachability.never_finishing(problem, played)
    if not (never_finishes & problem.states_with(tried)).any():
        return policy

    _, on_cycle = reachability.maximal_end_components(problem, played & tried)
    is_costly = on_cycle & (problem.reward < 0)
    is_unknown = played & ~tried
    risky_states = problem.states_with(is_costly | is_unknown)
    may_lose = reachability.steps_to(problem, played, risky_states) >= 0

    q_scale = np.abs(q).max() or 1
    cost = problem.shortfall(q) + _TIE_BREAKING_COST * q_scale
    way_out = reachability.cheapest_ending_policy(problem, cost)
    has_way_out = way_out >= 0
    is_better_out = may_lose | (q[way_out] > 0)
    return np.where(never_finishes & has_way_out & is_better_out, way_out, policy)
