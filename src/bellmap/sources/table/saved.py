"""Giving a model that `save` wrote as a table what its settings and extra columns hold."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from bellmap._util.errors import ModelError
from bellmap.model.builder import END_ACTION
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Transitions
from bellmap.parsing.settings import LABEL_KINDS

Settings = Mapping[str, Any]


def objective_options(settings: Settings, given: ObjectiveOptions) -> ObjectiveOptions:
    """Return the saved objective as `given` changes it, having checked that there is one."""
    own: Any = {
        name: settings[name] for name in ObjectiveOptions.__annotations__ if name in settings
    }
    if not own.keys() - {"minimize"}:
        Objective.of(**given)
        return own | given  # type: ignore[no-any-return]
    goal = Objective.of(**own)
    if given.get("horizon") is not None and given.get("gamma") is None:
        given = given | {"gamma": goal.gamma}
    goal = goal.changed(given)
    changed: Any = {name: getattr(goal, name) for name in ObjectiveOptions.__annotations__}
    return changed  # type: ignore[no-any-return]


def restored(rows: Transitions, settings: Settings) -> Transitions:
    """Give the labels their types, and the actions their order."""
    if not settings:
        return rows
    order = Labels(settings.get("action_order", ()))
    actions = Labels(dict.fromkeys([*filter(rows.actions.__contains__, order), *rows.actions]))
    position = np.array([actions.index(each) for each in rows.actions], np.int32)
    return dataclasses.replace(
        rows,
        states=_typed(rows.states, settings.get("states", "text")),
        actions=_typed(actions, settings.get("actions", "text")),
        action=position[rows.action],
    )


def _typed(labels: Labels, kind: str) -> Labels:
    if kind not in LABEL_KINDS:
        raise ModelError(f"labels are {' or '.join(LABEL_KINDS)}, not {kind!r}")
    # An apostrophe protects text that a spreadsheet would run, or that would look like a comment.
    read = LABEL_KINDS[kind]
    return Labels(each if each is END_ACTION else read(each.removeprefix("'")) for each in labels)


def by_position(states: Labels, values: Mapping[Label, float]) -> Any:
    """Return a column of start probabilities or final values as an array."""
    found = np.zeros(len(states))
    found[[states.index(state) for state in values]] = list(values.values())
    return found


def completed(mdp: MDP, settings: Settings, final_values: Any) -> MDP:
    """Return the model with its step limit, the names of its variables and its final values."""
    if "variables" in settings:
        mdp = mdp.displayed(known_variable_names=tuple(map(str, settings["variables"])))
    if final_values is not None and (mdp.horizon or "horizon" not in settings):
        mdp = mdp.replace(final_values=final_values)
    mdp = mdp.as_fitted() if settings.get("fitted") else mdp
    return mdp.replace(step_limit=settings.get("step_limit"))
