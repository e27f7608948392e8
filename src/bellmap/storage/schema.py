"""The records of a saved result: each one's tag and fields. docs/formats.md lists the same table.

The tags and field names are the file format. A class or an attribute may be renamed freely, as
long as this table maps to it; any other change needs a new version in `migrations.py`.
"""

from dataclasses import dataclass
from functools import cached_property

from bellmap.model.layout import Chart, Layout
from bellmap.model.objective import Objective
from bellmap.model.space import Space
from bellmap.results.audit import Audit, Finding, Success
from bellmap.results.budgets import Budget, BudgetedSolution
from bellmap.results.coarse_grid import CoarseGrid
from bellmap.results.comparison import (
    Comparison,
    Entry,
    EntrySummary,
    MethodComparison,
    MethodTrial,
    Trial,
)
from bellmap.results.endings import LastStates
from bellmap.results.explanation import Explanation
from bellmap.results.features import FunctionFeatures, TileFeatures, Tilings
from bellmap.results.grades import GradedFile, Grades
from bellmap.results.improvement import Advice, Improvement, RareLoss
from bellmap.results.intervals import Interval
from bellmap.results.linear import LinearRun
from bellmap.results.network import Network, NetworkRun
from bellmap.results.occupancy import Occupancy
from bellmap.results.rules import Rule, Rules
from bellmap.results.run import Run, Snapshots
from bellmap.results.sensitivity import Change, Sensitivity, Switch
from bellmap.results.simulation import NamedSample, Simulation
from bellmap.results.solution import Solution
from bellmap.results.stages import Mixes, Stages
from bellmap.results.steps import Move, StagedMove, StepLog, TimedMove
from bellmap.results.value_table import ValueTable


@dataclass(frozen=True)
class SavedClass:
    """How one class is saved."""

    tag: str
    """The name of the class in a file."""
    kind: type
    """The class."""
    field_list: str
    """The saved fields in order, with spaces between them.

    Each is read from the attribute of that name, and given back to the constructor under that name.
    If the constructor takes it under another, the entry is `field:argument`. For example,
    `totals:known_totals` saves a property that is worked out from the model, and restores it as a
    known value, since an opened result has no model.
    """

    @cached_property
    def fields(self) -> dict[str, str]:
        """For each saved field, the name of the constructor's argument that takes it."""
        argument_by_field = {}
        for entry in self.field_list.split():
            field, _, argument = entry.partition(":")
            argument_by_field[field] = argument if argument else field
        return argument_by_field


# Every result that has a policy saves where the policy goes, and the totals that it earns.
_POLICY_FIELDS = "occupancy:known_occupancy totals:known_totals"
_SOLUTION_FIELDS = (
    f"table method iterations converged error_bound note residuals state_bounds {_POLICY_FIELDS} "
    "coarse_grid:known_coarse_grid"
)
_RUN_FIELDS = (
    "table learner settings seed steps episodes episode_returns episode_lengths epsilons "
    "episodes_per_entry visits interrupted snapshots greedy_returns note given weights "
    f"actor_weights is_estimate {_POLICY_FIELDS}"
)

# A file holds one of these records at its top.
RESULTS = (
    SavedClass("Solution", Solution, _SOLUTION_FIELDS),
    SavedClass(
        "BudgetedSolution",
        BudgetedSolution,
        f"{_SOLUTION_FIELDS} budgets gap curve:known_curve unlimited_value:known_unlimited_value",
    ),
    SavedClass(
        "Explanation",
        Explanation,
        f"table is_optimal step_limit last_rewards rules sensitivity is_given {_POLICY_FIELDS}",
    ),
    SavedClass(
        "Rules",
        Rules,
        "table rules loss optimal_value is_proved remarks optimal_pairs poor_unreached is_given "
        f"{_POLICY_FIELDS}",
    ),
    SavedClass(
        "Sensitivity",
        Sensitivity,
        "name objective parameter changes resolution points optimal_values kept_values today holds "
        "is_given chosen weight switch_names",
    ),
    SavedClass(
        "Improvement",
        Improvement,
        "table tries value current gain changes trials is_proposed remarks rare_loss",
    ),
    SavedClass("Run", Run, _RUN_FIELDS),
    SavedClass("NetworkRun", NetworkRun, f"{_RUN_FIELDS} network extent"),
    SavedClass(
        "LinearRun", LinearRun, f"{_RUN_FIELDS} features extent start_value:known_start_value"
    ),
    SavedClass(
        "Audit",
        Audit,
        "optimal played believed loss wrong regret endless reachable success:known_success run "
        "stage_regret note uniform_value:known_uniform_value parts:known_parts "
        "value_error:known_value_error finding:known_finding",
    ),
    SavedClass("Grades", Grades, "name objective optimal_value is_proved rows left_out"),
    SavedClass(
        "Comparison",
        Comparison,
        "name objective measure unit checkpoints varied entries runs summary planned resumed",
    ),
    SavedClass("MethodComparison", MethodComparison, "name objective runs"),
    SavedClass(
        "Simulation",
        Simulation,
        "objective returns totals:undiscounted_returns lengths cut_short episode_limit "
        "trajectories name log:known_log estimate:known_estimate durations time_limit last_states "
        "last_rewards named_samples:known_named_samples is_optimal",
    ),
)

# These records occur only inside a result.
PARTS = (
    SavedClass(
        "ValueTable",
        ValueTable,
        "space objective start V pair_values chosen is_best visited name route:known_route "
        "fingerprint:known_fingerprint gain stages weights reward "
        "shaped_from:known_shaped_from has_only_played_pairs allowed_bits:known_allowed_bits",
    ),
    SavedClass("Occupancy", Occupancy, "plays endings steps unfinished stages duration at_horizon"),
    SavedClass("CoarseGrid", CoarseGrid, "start_value move largest_move totals note"),
    SavedClass("Advice", Advice, "state action tries advantage worth"),
    SavedClass("RareLoss", RareLoss, "state action tries chance size"),
    SavedClass("Interval", Interval, "estimate low high"),
    SavedClass(
        "StepLog",
        StepLog,
        "states actions state action reward next_state terminated duration by_stage",
    ),
    SavedClass("LastStates", LastStates, "space state has_ended"),
    SavedClass("NamedSample", NamedSample, "returns estimate"),
    SavedClass("Rule", Rule, "condition action share"),
    SavedClass("Change", Change, "low high n_states switches"),
    SavedClass("Switch", Switch, "state before after stage wording"),
    SavedClass("Move", Move, "state action reward next_state terminated"),
    SavedClass("StagedMove", StagedMove, "state action reward next_state terminated stage"),
    SavedClass("TimedMove", TimedMove, "state action reward next_state terminated time duration"),
    SavedClass("Stages", Stages, "values chosen mixes pair_values visited visits is_best"),
    SavedClass("Mixes", Mixes, "stage pair weight"),
    SavedClass("Budget", Budget, "name limit is_floor price stage amount"),
    SavedClass(
        "Objective", Objective, "gamma horizon average minimize fitted fitted_in_part timed on_grid"
    ),
    SavedClass(
        "Space",
        Space,
        "states actions pair_offsets pair_action layout action_names chart observed_as "
        "variable_names:known_variable_names decoded",
    ),
    SavedClass("Layout", Layout, "state_at marks directions own_rewards"),
    SavedClass("Chart", Chart, "state_at titles row_name rows column_name columns symbols fences"),
    SavedClass("Snapshots", Snapshots, "steps episodes pair_values visits chosen"),
    SavedClass("Network", Network, "weights biases"),
    SavedClass("TileFeatures", TileFeatures, "tilings keys"),
    SavedClass("Tilings", Tilings, "origin tiles_per_unit offsets multipliers"),
    SavedClass("FunctionFeatures", FunctionFeatures, "name"),
    SavedClass("Finding", Finding, "cause text has_wrong_values"),
    SavedClass(
        "GradedFile",
        GradedFile,
        "file kind feedback loss relative_loss policy_value n_wrong_states value_error cause page",
    ),
    SavedClass("Success", Success, "probability at_goal step_limit"),
    SavedClass("Entry", Entry, "label learner settings used"),
    SavedClass(
        "Trial",
        Trial,
        "entry seed steps episodes loss relative_loss policy_value optimal_value greedy_return "
        "steps_to_near seconds error curve online normalized_loss online_return regrets "
        "optimal_shares lengths totals",
    ),
    SavedClass(
        "Standing",
        EntrySummary,
        "entry runs mean mean_interval iqm iqm_interval share_near steps_to_near seconds "
        "tied_with curve online regrets online_return median_curve optimal_shares lengths totals",
    ),
    SavedClass(
        "MethodTrial",
        MethodTrial,
        "method gamma tol iterations seconds error error_bound note residuals noise",
    ),
)

BY_TAG = {record.tag: record for record in (*RESULTS, *PARTS)}
_BY_CLASS = {record.kind: record for record in BY_TAG.values()}


def record_of(item: object) -> SavedClass | None:
    """Return the record of an item's class, or of its nearest base class that has one."""
    for base in type(item).__mro__:
        if base in _BY_CLASS:
            return _BY_CLASS[base]
    return None
