"""Starting the search from the policy that one linear program proposes.

Column generation needs many more solves with each further budget, and the program does not. Its
policy becomes a column, with scores that are worked out afresh, and one solve at its prices gives
the bound. Nearly always that ends the search, and a fault of HiGHS can cost only time.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.mdp import MDP
from bellmap.planning.budgets.generation import ROUNDING_SHARE, ColumnGeneration
from bellmap.planning.budgets.long_run import steered
from bellmap.planning.budgets.master import Mixture
from bellmap.planning.budgets.mixing import probabilities_of
from bellmap.planning.budgets.occupation import Occupation, OccupationProgram
from bellmap.planning.budgets.pricing import PolicyColumn
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from bellmap.planning.unrolling import unrolled_entries
from bellmap.sources.policies.policy import Policy

# These round figures come from timing both methods on banded and on random models. Column
# generation takes about 10 solves for one budget, 35 for three and 130 for eight, while the
# program's time grows much faster than the model does.
_FEWEST_BUDGETS = 3
_MOST_ENTRIES_PER_BUDGET = 3000
# With this many, column generation may run out of solves, so far larger programs are worth it.
_MANY_BUDGETS = 16
_MOST_ENTRIES = 2_000_000
# A refusal offers limits that are the nearest to within this share, which is what it prints.
_NEAR_ENOUGH_SHARE = 1e-7


def suits_program(mdp: MDP, n_budgets: int) -> bool:
    """Whether the linear program is likely to be quicker than column generation alone."""
    n_entries = unrolled_entries(mdp)
    if n_budgets >= _MANY_BUDGETS:
        return n_entries <= _MOST_ENTRIES
    return n_budgets >= _FEWEST_BUDGETS and n_entries <= _MOST_ENTRIES_PER_BUDGET * n_budgets


def mixture_from_program(
    search: ColumnGeneration, precision: float, tracker: Tracker
) -> Mixture | None:
    """Return the best mixture, or None if the program proposes nothing of use.

    Raises:
        BudgetError: If the budgets are proved to be out of reach.
    """
    pricing = search.pricing
    program = OccupationProgram(pricing.constrained, pricing.usable, tracker)
    occupation = program.best(search.floors)
    if occupation is None and _give_way_or_refuse(search, program):
        occupation = program.best(search.floors)
    if occupation is None:
        return None
    columns = _add_columns(search, occupation, np.append(1, occupation.prices))
    if columns is None:
        return None

    priced, proposed = columns
    precision = max(precision, ROUNDING_SHARE)
    value = proposed.scores[0]
    # This is the bound that the prices give, but for the error of the solve.
    best_value = priced.scores[0] + occupation.prices @ (priced.scores[1:] - search.floors)
    is_best = best_value - value <= search.margin(value, precision)
    if is_best and search.is_rounding(search.floors - proposed.scores[1:]):
        shares = np.array([float(column is proposed) for column in search.columns])
        return Mixture(shares, occupation.prices, np.zeros(len(search.floors)))

    neighbours = _neighbours(pricing.problem, proposed.make_policy().weights)
    search.columns.extend(map(pricing.column_of, neighbours))
    search.meet_budgets()
    mixture = search.optimise(precision)
    # So few columns can leave the master's own prices undetermined.
    bounding_weights = search.bounding_column.weights
    return mixture._replace(prices=bounding_weights[1:] / bounding_weights[0])


def _give_way_or_refuse(search: ColumnGeneration, program: OccupationProgram) -> bool:
    """Lower the floors if only rounding keeps them out of reach, and return whether it does."""
    occupation = program.nearest(search.floors)
    if occupation is None or not occupation.prices.any():
        return False
    # The objective has no weight, and the weighted rewards are scaled to about 1.
    weights = np.append(0, occupation.prices)
    weights /= (weights * search.pricing.criterion_sizes).max()
    columns = _add_columns(search, occupation, weights)
    if columns is None:
        return False
    priced, proposed = columns
    scores = proposed.scores[1:]
    if search.is_rounding(search.floors - scores):
        search.floors = np.minimum(search.floors, scores)
        return True
    # The proposal comes nearest to the floors only if it is among the best at these weights.
    size = weights[1:] @ search.scales[1:]
    is_nearest = weights[1:] @ (priced.scores[1:] - scores) <= _NEAR_ENOUGH_SHARE * size
    if is_nearest and search.proves_unmet(priced):
        raise search.unmet_error(scores)
    return False


def _add_columns(
    search: ColumnGeneration, occupation: Occupation, weights: Floats
) -> tuple[PolicyColumn, PolicyColumn] | None:
    """Add and return the best column for `weights`, and the column of an occupation's policy.

    The first plays where the occupation never goes. The result is None if either is a loop.
    """
    pricing = search.pricing
    try:
        priced = search.add_best_column(weights)
    except ModelError:
        # A loop at gamma 1 defeats these weights, but the search may get by without them.
        return None
    weights_of = steered if pricing.constrained.kind == "average" else probabilities_of
    policy = Policy(weights_of(pricing.problem, occupation.plays, priced.make_policy().weights))
    proposed = pricing.column_of(lambda: policy)
    if priced.is_loop or proposed.is_loop:
        return None
    search.columns.append(proposed)
    return priced, proposed


def _neighbours(problem: Problem, weights: Floats) -> Iterator["partial[Policy]"]:
    """Yield the makers of the policies that settle one random decision of a policy.

    Their mixtures can shift each of its probabilities a little, and so mend HiGHS's rounding.
    """
    for pair in np.flatnonzero((weights > 0) & (weights < 1)).tolist():
        yield partial(_always_playing, problem, weights, pair)


def _always_playing(problem: Problem, weights: Floats, pair: int) -> Policy:
    new_weights = np.where(problem.pair_state == problem.pair_state[pair], 0.0, weights)
    new_weights[pair] = 1
    return Policy(new_weights)
