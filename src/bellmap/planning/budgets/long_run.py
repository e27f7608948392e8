"""Turning a mixture of policies into one policy, under average reward.

The mixture's long-run shares x(s, a) give the probabilities in the states where it stays, as in
`mixing.py`. Those states form one or more closed classes. The shares do not say what to do
elsewhere, yet that decides which class is entered (Hordijk and Kallenberg 1984). So each of these
is tried, until a policy earns what the mixture does:

1. The other states head for the classes. That is enough if there is only one.
2. They play as the mixture does on its way there, which can share the start out among classes.
3. The classes are joined by actions that cost nothing at the budgets' prices.
4. It keeps to one class and the pairs near it that cost nothing, in case they can do as well alone.

If all fail, the plan has to stay in a class on some runs and leave it on others. A policy over the
states could only come near that by leaving ever more rarely, so it is refused.
"""

from collections.abc import Iterator

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import ModelError
from bellmap.planning.budgets.endless import pairs_surely_reaching
from bellmap.planning.budgets.master import Mixture, mixture_favouring_last
from bellmap.planning.budgets.mixing import probabilities_of, used_columns
from bellmap.planning.budgets.occupation import OccupationProgram
from bellmap.planning.budgets.pricing import PolicyColumn, Pricing
from bellmap.planning.graph import reachability
from bellmap.planning.occupancy import StateVisits, spread_over_pairs
from bellmap.planning.policy_values import ReachedChain
from bellmap.planning.problem import Problem
from bellmap.planning.totals import long_run_shares
from bellmap.planning.tracker import Tracker
from bellmap.sources.policies.policy import Policy

# A smaller share than this round figure may be due to the tolerances of the master program alone.
_LEAST_JOINING_SHARE = 1e-6


def long_run_policies(
    pricing: Pricing, columns: list[PolicyColumn], mixture: Mixture, default: Policy, scales: Floats
) -> Iterator[Policy]:
    """Yield policies that may earn what a mixture of `columns` does, the simplest first."""
    yield from _policies_with_same_shares(pricing, columns, mixture, default)

    problem = pricing.problem
    floors = pricing.constrained.floors
    is_best = pricing.tied_pairs(np.append(1, mixture.prices))
    component, in_component = reachability.maximal_end_components(problem, is_best)
    joining_policy = _joining_policy(problem, is_best, in_component)
    more_columns = [*columns, pricing.column_of(lambda: joining_policy)]
    joined = mixture_favouring_last(more_columns, mixture, floors, scales)
    if joined is not None and joined.shares[-1] > _LEAST_JOINING_SHARE:
        yield from _policies_with_same_shares(pricing, more_columns, joined, default)

    pair_component = component[problem.pair_state]
    stays = in_component & (_shares_of(pricing, columns, mixture) > 0)
    for number in np.unique(pair_component[stays]):
        usable = in_component & (pair_component == number)
        occupation = OccupationProgram(pricing.constrained, usable, Tracker()).best(floors)
        if occupation is not None:
            yield Policy(steered(problem, occupation.plays, default.weights))


def _policies_with_same_shares(
    pricing: Pricing, columns: list[PolicyColumn], mixture: Mixture, default: Policy
) -> Iterator[Policy]:
    problem = pricing.problem
    shares = _shares_of(pricing, columns, mixture)
    yield Policy(steered(problem, shares, default.weights))

    passing_plays = np.zeros(problem.n_pairs)
    for share, column in used_columns(columns, mixture):
        policy = column.make_policy()
        visits = StateVisits(problem, policy.weights, pricing.constrained.start).passing
        passing_plays += share * spread_over_pairs(problem, policy, visits)
    stays_here = problem.states_with(shares > 0)[problem.pair_state]
    yield Policy(steered(problem, np.where(stays_here, shares, passing_plays), default.weights))


def _shares_of(pricing: Pricing, columns: list[PolicyColumn], mixture: Mixture) -> Floats:
    """Return each pair's share of a mixture's steps, in the long run."""
    shares = np.zeros(pricing.problem.n_pairs)
    for share, column in used_columns(columns, mixture):
        policy = column.make_policy()
        shares += share * long_run_shares(pricing.problem, policy, pricing.constrained.start)
    return shares


def steered(problem: Problem, plays: Floats, default_weights: Floats) -> Floats:
    """Return the probabilities that `plays` give, with the states that have none led to the rest.

    Such a state keeps its `default_weights` if they surely lead there, or if no policy does.
    """
    weights = probabilities_of(problem, plays, default_weights)
    is_played = weights > 0
    is_visited = problem.states_with(plays > 0)
    if not is_visited.any():
        return weights
    never_arrives = problem.acting & (reachability.steps_to(problem, is_played, is_visited) < 0)
    if not never_arrives.any():
        return weights

    on_the_way = is_played & ~is_visited[problem.pair_state]
    may_not_arrive = reachability.steps_to(problem, on_the_way, never_arrives) >= 0
    can_turn = pairs_surely_reaching(problem, plays > 0) & may_not_arrive[problem.pair_state]
    arrivals = is_played & ~may_not_arrive[problem.pair_state]
    heading = reachability.attractor_policy(problem, can_turn, arrivals)
    turns = may_not_arrive & (heading >= 0)
    return np.where(turns[problem.pair_state], problem.played_pairs(heading), weights)


def _joining_policy(problem: Problem, is_best: Flags, in_component: Flags) -> Policy:
    """Return the policy that plays all the best pairs alike, keeping to their end components."""
    has_component = problem.states_with(in_component)[problem.pair_state]
    is_played = np.where(has_component, in_component, is_best)
    return Policy(probabilities_of(problem, is_played.astype(np.float64), np.zeros(len(is_played))))


def can_settle_apart(problem: Problem, policy: Policy, start: Floats) -> bool:
    """Whether runs can differ in the closed class that they enter, or in whether they end."""
    chain = ReachedChain.of(problem, policy.weights, start).chain
    closed_class, _ = reachability.maximal_end_components(chain, np.ones(chain.n_pairs, bool))
    n_classes = int(closed_class.max()) + 1
    return n_classes + int(chain.can_end) > 1


def split_plan_error(pricing: Pricing, columns: list[PolicyColumn], mixture: Mixture) -> ModelError:
    """Return the refusal of a mixture that no policy can follow, naming where it stays."""
    shares = _shares_of(pricing, columns, mixture)
    problem = pricing.problem
    closed_class, _ = reachability.maximal_end_components(problem, shares > 0)
    state_shares = np.bincount(problem.pair_state, shares, problem.n_states)
    places = []
    for number in range(min(int(closed_class.max()) + 1, 2)):
        busiest_state = np.where(closed_class == number, state_shares, -1).argmax()
        state = pricing.constrained.mdp.space.describe_states(np.array([busiest_state]))
        places.append(f"in the closed class of {state}")
    if len(places) < 2:
        places.append("to end the episode")
    return ModelError(
        f"the best plan found within the budget decides by chance, once, whether to stay for ever "
        f"{' or '.join(places)}, which no policy over the states can do under average reward. "
        "Use a gamma below 1, such as 0.999"
    )
