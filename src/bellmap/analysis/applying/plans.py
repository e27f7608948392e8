"""Turns whatever `apply` is given as a policy into a value table."""

import os
from collections.abc import Mapping
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label
from bellmap.planning.evaluate import evaluate
from bellmap.results.continuous import ContinuousRun
from bellmap.results.improvement import Improvement
from bellmap.results.result import Result
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable
from bellmap.sources.function import from_function
from bellmap.storage.archive import open_result


def table_to_apply(policy: Any) -> ValueTable:
    """Return the table that holds a policy, refusing a result that has no one policy to apply."""
    if isinstance(policy, str | os.PathLike):
        policy = open_result(policy)
    if isinstance(policy, ContinuousRun):
        raise BellmapError("this run has no list of states; call run.action on each observation")
    if isinstance(policy, Run) and policy.is_estimate:
        raise BellmapError("an estimate holds the values of a policy, and not its actions")
    if isinstance(policy, Result | Improvement):
        return policy.table
    if isinstance(policy, ValueTable):
        return policy
    if isinstance(policy, Mapping):
        return _table_of_mapping(policy)
    raise BellmapError(
        f"apply needs a solution, a run, rules, advice or a mapping from states to actions, "
        f"not {type(policy).__name__}"
    )


def _table_of_mapping(choices: Mapping[Label, Any]) -> ValueTable:
    """Read a mapping as `evaluate` does, on a model of its own states in which nothing happens."""

    def actions(state: Label) -> list[Label]:
        choice = choices[state]
        return list(choice) if isinstance(choice, Mapping) else [choice]

    still = from_function(
        set(choices),
        actions,
        lambda state, _: [(1, state, 0)],
        terminal=lambda state: choices[state] is None,
        max_states=max(len(choices), 1),
        gamma=0,
    )
    return evaluate(still, choices).table
