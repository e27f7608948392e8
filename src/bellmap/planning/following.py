"""Finds a policy's occupancy and totals, whether or not its model is listed."""

from bellmap.model.mdp import MDP
from bellmap.planning.occupancy import occupancy_of
from bellmap.planning.totals import totals_of
from bellmap.results.occupancy import Occupancy
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import Policy, policy_of

# A result with more states is printed and saved without its occupancy, which `explain` still gives.
# This round figure limits the time that is spent on something the user did not ask for.
_MOST_STATES_BY_DEFAULT = 500_000


def follow(mdp: MDP, policy: Policy) -> Occupancy:
    """Return a policy's occupancy. In an unlisted model, it is over the policy's own pairs."""
    if mdp.unlisted is None:
        return occupancy_of(mdp, policy)
    from bellmap.planning.unlisted_visits import UnlistedVisits

    return UnlistedVisits(mdp, policy).occupancy()


def occupancy_if_cheap(table: ValueTable) -> Occupancy | None:
    """Return the occupancy of a table's policy.

    The result is None if the table has no model or a very large one, or if the policy's equations
    cannot be solved.
    """
    if table.model is None or table.model.n_states > _MOST_STATES_BY_DEFAULT:
        return None
    try:
        return follow(table.model, policy_of(table.model, table))
    except ArithmeticError:
        return None


def totals_if_known(table: ValueTable) -> dict[str, float]:
    """Return the totals of a table's policy.

    The result is empty if the table has no model, or if the policy's equations cannot be solved.
    """
    mdp = table.model
    if mdp is None or not mdp.rewards:
        return {}
    policy = policy_of(mdp, table)
    try:
        if mdp.unlisted is None:
            return totals_of(mdp, policy)
        from bellmap.planning.unlisted_visits import UnlistedVisits

        return UnlistedVisits(mdp, policy).totals()
    except ArithmeticError:
        return {}
