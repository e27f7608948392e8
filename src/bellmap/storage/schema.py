"""The records of a saved result: each one's tag and fields. docs/formats.md lists the same table.

The tags and field names are the file format. A class or an attribute may be renamed freely, as
long as this table maps to it; any other change needs a new version in `migrations.py`.
"""

from dataclasses import dataclass

from bellmap.model.layout import Chart, Layout
from bellmap.model.objective import Objective
from bellmap.model.space import Space
from bellmap.results.audit import Audit, Success
from bellmap.results.budgets import Budget, BudgetedSolution
from bellmap.results.comparison import (
    Comparison,
    Entry,
    EntrySummary,
    MethodComparison,
    MethodTrial,
    Trial,
)
from bellmap.results.explanation import Explanation
from bellmap.results.improvement import Advice, Improvement, RareLoss
from bellmap.results.intervals import Interval
from bellmap.results.network import Network, NetworkRun
from bellmap.results.occupancy import Occupancy
from bellmap.results.rules import Rule, Rules
from bellmap.results.run import Run, Snapshots
from bellmap.results.sensitivity import Change, Sensitivity, Switch
from bellmap.results.simulation import Move, Simulation, StepLog
from bellmap.results.solution import Solution
from bellmap.results.value_table import Mixes, Stages, ValueTable


@dataclass(frozen=True)
class Record:
    """How one class is saved."""

    tag: str
    kind: type
    listed: str
    """The saved fields. `saved:argument` is one that the constructor takes under another name."""

    @property
    def fields(self) -> dict[str, str]:
        """For each saved field, which is read from the attribute of its name: its argument."""
        return {name.split(":")[0]: name.split(":")[-1] for name in self.listed.split()}


_PLAYED = "occupancy:known_occupancy totals:known_totals"
_SOLUTION = f"table method iterations converged error_bound note residuals state_bounds {_PLAYED}"
_RUN = (
    "table learner settings seed steps episodes episode_returns episode_lengths epsilons "
    "episodes_per_entry visits interrupted snapshots greedy_returns note given " + _PLAYED
)
# What a file may hold at its top.
RESULTS = (
    Record("Solution", Solution, _SOLUTION),
    Record("BudgetedSolution", BudgetedSolution, f"{_SOLUTION} budgets gap curve:known_curve"),
    Record(
        "Explanation",
        Explanation,
        f"table is_optimal step_limit last_rewards rules sensitivity {_PLAYED}",
    ),
    Record(
        "Rules",
        Rules,
        f"table rules loss optimal_value is_proved remarks optimal_pairs poor_unreached {_PLAYED}",
    ),
    Record(
        "Sensitivity",
        Sensitivity,
        "name objective parameter changes resolution points optimal_values kept_values today holds",
    ),
    Record(
        "Improvement",
        Improvement,
        "table tries value current gain changes trials is_proposed remarks rare_loss",
    ),
    Record("Run", Run, _RUN),
    Record("NetworkRun", NetworkRun, f"{_RUN} network extent"),
    Record(
        "Audit",
        Audit,
        "optimal played believed loss wrong regret endless reachable success run stage_regret "
        "note uniform_value:known_uniform_value parts:known_parts",
    ),
    Record(
        "Comparison",
        Comparison,
        "name objective measure unit checkpoints varied entries runs summary planned resumed",
    ),
    Record("MethodComparison", MethodComparison, "name objective runs"),
    Record(
        "Simulation",
        Simulation,
        "objective returns totals:undiscounted_returns lengths cut_short episode_limit "
        "trajectories name log:known_log estimate:known_estimate",
    ),
)
PARTS = (
    Record(
        "ValueTable",
        ValueTable,
        "space objective start V pair_values chosen is_best visited name route:known_route "
        "fingerprint:known_fingerprint gain stages weights reward",
    ),
    Record("Occupancy", Occupancy, "plays endings steps unfinished stages"),
    Record("Advice", Advice, "state action tries advantage worth"),
    Record("RareLoss", RareLoss, "state action tries chance size"),
    Record("Interval", Interval, "estimate low high"),
    Record("StepLog", StepLog, "states actions state action reward next_state terminated"),
    Record("Rule", Rule, "condition action share"),
    Record("Change", Change, "low high n_states switches"),
    Record("Switch", Switch, "state before after stage wording"),
    Record("Move", Move, "state action reward next_state terminated"),
    Record("Stages", Stages, "values chosen mixes"),
    Record("Mixes", Mixes, "stage pair weight"),
    Record("Budget", Budget, "name limit is_floor price"),
    Record("Objective", Objective, "gamma horizon average minimize fitted fitted_in_part"),
    Record(
        "Space",
        Space,
        "states actions pair_offsets pair_action layout action_names chart observed_as "
        "variable_names:known_variable_names decoded",
    ),
    Record("Layout", Layout, "state_at marks directions own_rewards"),
    Record("Chart", Chart, "state_at titles row_name rows column_name columns symbols fences"),
    Record("Snapshots", Snapshots, "steps episodes pair_values visits chosen"),
    Record("Network", Network, "weights biases"),
    Record("Success", Success, "probability at_goal step_limit"),
    Record("Entry", Entry, "label learner settings used"),
    Record(
        "Trial",
        Trial,
        "entry seed steps episodes loss relative_loss policy_value optimal_value greedy_return "
        "steps_to_near seconds error curve online normalized_loss online_return regrets",
    ),
    Record(
        "Standing",
        EntrySummary,
        "entry runs mean mean_interval iqm iqm_interval share_near steps_to_near seconds "
        "tied_with curve online regrets online_return median_curve",
    ),
    Record(
        "MethodTrial",
        MethodTrial,
        "method gamma tol iterations seconds error error_bound note residuals noise",
    ),
)
BY_TAG = {record.tag: record for record in (*RESULTS, *PARTS)}
_BY_KIND = {record.kind: record for record in BY_TAG.values()}


def record_of(item: object) -> Record | None:
    """Return the record of an item's class, or of its nearest base class that has one."""
    return next((_BY_KIND[kind] for kind in type(item).__mro__ if kind in _BY_KIND), None)
