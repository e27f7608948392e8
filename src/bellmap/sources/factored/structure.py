"""Which axes each result of the user's functions depends on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from bellmap.sources.factored.tables import Axes, Shape, long_axes
from bellmap.sources.named_rewards import RewardName
from bellmap.sources.variable_step import StepResults, VectorisedStep


class ResultName(NamedTuple):
    """One of the arrays that the user's functions return."""

    kind: Literal["next", "reward", "terminated", "probability"]
    which: int | RewardName = None
    """The position of a variable, or the name of a reward."""


TERMINATED = ResultName("terminated")
PROBABILITY = ResultName("probability")


def results_by_name(results: StepResults) -> dict[ResultName, Any]:
    """Return all the arrays of some results."""
    arrays = {}
    for variable, values in enumerate(results.next_values):
        arrays[ResultName("next", variable)] = values
    for name, amounts in results.rewards.items():
        arrays[ResultName("reward", name)] = amounts
    if results.terminated is not None:
        arrays[TERMINATED] = results.terminated
    if results.probability is not None:
        arrays[PROBABILITY] = results.probability
    return arrays


def axis_lengths(step: VectorisedStep) -> Shape:
    """Return the length of each axis of a model's tables."""
    roundings = (2,) * step.variables.n_grids
    return (*step.variables.states.shape, len(step.actions.labels), *step.events.shape, *roundings)


@dataclass(frozen=True)
class Structure:
    """The axes that each result has been seen to depend on."""

    dependencies: Mapping[ResultName, Axes]
    why_plain: str | None = None
    """If the functions must be called with a row for each pair, what went wrong otherwise."""

    @property
    def is_plain(self) -> bool:
        """Whether the functions must be called with a row for each pair."""
        return self.why_plain is not None

    @property
    def advice(self) -> str:
        """A sentence on how to let the structure show, for a model that is slow or too large."""
        if self.why_plain is None:
            return (
                "Name independent events separately, and give rewards by name, so that each "
                "result of step depends on few things"
            )
        return (
            f"No structure was found, since with each variable on an axis of its own, "
            f"{self.why_plain}. Write x = x + y for x += y, use np.where in place of masks, and "
            "keep every index in range even for actions that are not allowed"
        )

    def including(self, tables: StepResults) -> "Structure":
        """Return this structure with any further dependencies that the shapes of `tables` show."""
        dependencies = dict(self.dependencies)
        for name, table in results_by_name(tables).items():
            dependencies[name] = dependencies.get(name, frozenset()) | long_axes(table)
        return Structure(dependencies, self.why_plain)

    def made_plain(self, step: VectorisedStep, why: str) -> "Structure":
        """Return the structure in which all these results, and the next state, depend on all."""
        n_variables = len(step.variables.axes)
        all_axes = frozenset(range(n_variables + 1 + len(step.events.axes)))
        names = [ResultName("next", variable) for variable in range(n_variables)]
        return Structure(dict.fromkeys([*names, *self.dependencies], all_axes), why)


class StructureError(Exception):
    """The user's functions do not have the structure that was assumed, but have this one."""

    def __init__(self, structure: Structure) -> None:
        super().__init__(structure)
        self.structure = structure
