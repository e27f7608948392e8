"""The functions that a result calls only if it is asked for its occupancy or its totals.

They put off their imports until then, since those include all the readers of policies.
"""

from typing import TYPE_CHECKING

from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    from bellmap.results.occupancy import Occupancy


def occupancy_on_demand(table: ValueTable) -> "Occupancy | None":
    """Return where a table's policy spends its time, if that can be known."""
    from bellmap.planning.occupancy import occupancy_if_cheap

    return occupancy_if_cheap(table)


def totals_on_demand(table: ValueTable) -> dict[str, float]:
    """Return the total of each named reward under a table's policy, if those can be known."""
    if table.model is None or not table.model.rewards:
        return {}
    from bellmap.planning.totals import totals_if_known

    return totals_if_known(table)
